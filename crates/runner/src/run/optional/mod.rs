//! Gathers the observations of the optional checks, one file for each, after the scenario itself has run.
//!
//! They work on a fresh create of each of the scenario's configurations, with the providers under test and with no
//! webhook in force. One create serves several checks for as long as they leave its objects as they were.

mod baseline;
mod data_source;
mod drift;
mod faithful;
mod import;
mod live_changes;
mod neighbours;
mod recovery;
mod replay;
mod sensitive;
mod unknown;
mod upgrade;
mod vanished;
mod wait;

use std::collections::{BTreeMap, BTreeSet};

use tfconform_core::attribute::ResourceValues;
use tfconform_core::checks::{Need, needs};
use tfconform_core::error::Fault;
use tfconform_core::excuse::Unchecked;
use tfconform_core::invariant::{Checks, Invariant};
use tfconform_core::observation::{Applied, Observations, OptionalObservations, PlanKind};
use tfconform_core::policy::Pods;
use tfconform_core::scenario::Expect;

use super::Job;
use super::fresh_create::FreshCreate;
use super::step_environment::StepRecord;
use super::testbed::Testbed;
use crate::engine::Mode;
use baseline::Baseline;

pub(super) struct OptionalChecks<'r, 'a> {
    testbed: &'r mut Testbed<'a>,
    job: &'r Job,
    observed: &'r mut Observations,
    records: &'r [StepRecord],
    /// A step's `fault` turns on `recovery` for that fault alone, so it is not among these.
    asked: Checks,
    /// The resource, the pointer and the value of everything that `drift` has tried.
    drifted: BTreeSet<[String; 3]>,
    /// What has been brought about already, by a name for the situation and for its subject.
    tried: BTreeSet<(&'static str, String)>,
}

/// The work on a baseline. What leaves its objects as they were comes first.
const ORDER: [Need; 8] = [
    Need::CreateDryRuns,
    Need::DataSources,
    Need::Drift,
    Need::Import,
    Need::Neighbours,
    Need::UnknownValues,
    Need::Stalls,
    Need::Faults,
];

/// What is to be done with one configuration.
struct Task<'c> {
    create: &'c FreshCreate,
    /// Whether no earlier step had this configuration.
    is_new: bool,
    /// Whether no update leads to it, so that only a create can.
    is_first: bool,
    is_last: bool,
    /// The configuration that the scenario changes it to.
    next: Option<&'c FreshCreate>,
    /// Whether the scenario has no update at all, so that `neighbours` has to bring one about.
    needs_an_update: bool,
}

impl<'r, 'a> OptionalChecks<'r, 'a> {
    pub fn new(
        testbed: &'r mut Testbed<'a>,
        job: &'r Job,
        observed: &'r mut Observations,
        records: &'r [StepRecord],
    ) -> Self {
        let asked = job.checks(&testbed.context.settings);
        Self { testbed, job, observed, records, asked, drifted: BTreeSet::new(), tried: BTreeSet::new() }
    }

    pub async fn run_all(&mut self) -> Result<(), Fault> {
        let limit = self.testbed.context.settings.timeout;
        let late = |index: usize| {
            move |_| Fault::Timeout {
                limit,
                doing: format!("making the optional checks of step {}", index + 1),
                seen: Vec::new(),
            }
        };
        if !self.observed.checks.is_empty() {
            self.testbed.cluster.check_health().await?;
            self.observed.are_steps_sound = true;
        }
        for index in self.steps_that_met_a_fault() {
            tokio::time::timeout(limit, self.recover_from_step(index)).await.map_err(late(index))??;
        }
        if self.asked.is_empty() {
            return Ok(());
        }
        let creates = self.creates();
        if creates.is_empty() && self.observed.steps.iter().all(|step| step.stall.is_none()) {
            // If the scenario expects the error, then no provider would have got further.
            let is_inherent = self.testbed.scenario.steps.iter().any(|step| step.expect.error.is_some());
            for check in self.asked.clone().iter() {
                let unchecked = Unchecked::new(check, None, "no step's configuration was applied");
                self.notes(0).unchecked.push(Unchecked { is_inherent, ..unchecked });
            }
        }
        let tasks = self.tasks(&creates);
        let mut open: Vec<_> = tasks.iter().filter(|task| task.is_new || task.next.is_some() || task.is_last).collect();
        let twin = self.testbed.live_twin.take().filter(|_| !self.testbed.context.settings.fresh_provider);
        let mut drift_is_due = None;
        if let Some(twin) = twin.filter(|_| !self.checks_on_a_baseline().is_empty())
            && let Some(task) =
                open.pop_if(|task| !(task.is_first && self.needs(Need::Faults)) && task.create.is_like(&twin.create))
        {
            // The scenario's last twin is the last baseline. Its `drift` waits if it can skip what others will try.
            let is_alone = open.is_empty();
            let mut baseline = self.baseline(task.create, twin.resources, twin.requests).await?;
            let checked = self.check(task, &mut baseline, is_alone);
            tokio::time::timeout(limit, checked).await.map_err(late(task.create.index))??;
            drift_is_due = Some(baseline).filter(|_| !is_alone && task.is_new && self.needs(Need::Drift));
        }
        for task in open {
            tokio::time::timeout(limit, self.run(task)).await.map_err(late(task.create.index))??;
        }
        if let Some(baseline) = &mut drift_is_due {
            let late = late(baseline.create.index);
            tokio::time::timeout(limit, self.drift(baseline)).await.map_err(late)??;
        }
        for Task { create, .. } in
            tasks.iter().filter(|task| task.is_new && self.asked.includes(Invariant::Upgrade)).collect::<Vec<_>>()
        {
            tokio::time::timeout(limit, self.upgrade(create)).await.map_err(late(create.index))??;
        }
        if self.needs(Need::Exposures) { self.sensitive() } else { Ok(()) }
    }

    /// The configurations that the scenario applied, in order.
    fn creates(&self) -> Vec<FreshCreate> {
        let mut creates = FreshCreate::of_steps(self.testbed.scenario, &self.testbed.wire, self.observed, self.records);
        for create in &mut creates {
            (create.environment.webhooks, create.environment.providers) = (0, self.job.target.providers.clone());
            create.environment.policy.pods = Pods::Run;
        }
        creates.dedup_by(|later, earlier| later.is_like(earlier));
        creates
    }

    fn tasks<'c>(&self, creates: &'c [FreshCreate]) -> Vec<Task<'c>> {
        let plans = |create: &FreshCreate, kind| {
            self.observed.steps[create.index].plan.iter().flat_map(|plan| &plan.changes).any(|it| it.kind == kind)
        };
        let leads_to = |at: usize| creates.get(at + 1).filter(|next| next.has_setup_of(&creates[at]));
        let has_update = (0..creates.len()).filter_map(leads_to).any(|next| plans(next, PlanKind::Update));
        let task = |(at, create): (usize, &'c FreshCreate)| {
            let was_made = |next: &FreshCreate| {
                creates[..=at].windows(2).any(|pair| pair[0].is_like(create) && pair[1].is_like(next))
            };
            Task {
                create,
                is_new: !creates[..at].iter().any(|earlier| earlier.is_like(create)),
                is_first: at.checked_sub(1).and_then(leads_to).is_none(),
                is_last: at + 1 == creates.len(),
                next: leads_to(at).filter(|next| !was_made(next)),
                needs_an_update: !has_update && at + 1 == creates.len(),
            }
        };
        creates.iter().enumerate().map(task).collect()
    }

    fn needs(&self, need: Need) -> bool {
        needs::among(&self.asked, need)
    }

    fn checks_on_a_baseline(&self) -> Vec<Invariant> {
        self.asked.iter().filter(|check| !matches!(check, Invariant::Upgrade | Invariant::Sensitive)).collect()
    }

    async fn run(&mut self, task: &Task<'_>) -> Result<(), Fault> {
        let (create, has_faults) = (task.create, self.needs(Need::Faults));
        if self.checks_on_a_baseline().is_empty() {
            return Ok(());
        }
        let made_anyway = if has_faults && task.is_first { self.create_under_faults(create).await? } else { None };
        let made = match made_anyway {
            Some(baseline) => Ok(baseline),
            None => self.create(create).await?,
        };
        let mut baseline = match made {
            Ok(baseline) => baseline,
            Err(error) => {
                let reason = format!("step {}'s configuration cannot be applied alone: {error}", create.index + 1);
                self.could_not(create.index, self.checks_on_a_baseline(), &reason);
                return Ok(());
            }
        };
        self.check(task, &mut baseline, true).await
    }

    async fn check(&mut self, task: &Task<'_>, baseline: &mut Baseline, with_drift: bool) -> Result<(), Fault> {
        for need in ORDER {
            if !self.needs(need) {
                continue;
            }
            tracing::info!("{need:?} for step {}", task.create.index + 1);
            match need {
                Need::CreateDryRuns if task.is_new => self.faithful(baseline).await?,
                Need::DataSources if task.is_new => self.data_sources(baseline).await?,
                Need::Drift if task.is_new && with_drift => self.drift(baseline).await?,
                Need::Import if task.is_new => self.import(baseline).await?,
                Need::Neighbours if task.next.is_some() || task.needs_an_update => {
                    self.neighbours(baseline, task.next).await?
                }
                Need::UnknownValues => self.unknown_update(baseline, task.next).await?,
                Need::Stalls => self.stalled_update(baseline, task.next).await?,
                Need::Faults => self.recovery(task, baseline).await?,
                _ => {}
            }
        }
        // These start from nothing, so they end the baseline.
        if task.is_new && self.needs(Need::Faults) {
            self.create_under_failing_reads(task.create).await?;
        }
        if task.is_new && self.needs(Need::Stalls) {
            self.stalled_create(task.create).await?;
        }
        if task.is_new && self.needs(Need::UnknownValues) {
            self.unknown_create(task.create).await?;
        }
        Ok(())
    }

    /// Whether any of `subjects` meets a situation for the first time.
    fn is_untried(&mut self, situation: &'static str, subjects: impl IntoIterator<Item = String>) -> bool {
        let known = self.tried.len();
        self.tried.extend(subjects.into_iter().map(|subject| (situation, subject)));
        self.tried.len() > known
    }

    /// The resources as the scenario had last applied them by a step.
    fn values_at(&self, index: usize) -> Vec<ResourceValues> {
        let applied = self.records.iter().take(index + 1).flat_map(|record| &record.values);
        BTreeMap::from_iter(applied.map(|it| (&it.address, it))).into_values().cloned().collect()
    }

    /// The resources that a provider chose to replace at a step.
    fn replaced_at(&self, index: usize) -> Vec<String> {
        let changes = self.observed.steps[index].plan.iter().flat_map(|plan| &plan.changes);
        changes.filter(|it| it.kind == PlanKind::Replace && !it.ordered).map(|it| it.address.clone()).collect()
    }

    /// The stand-in for the engine takes only literal resources, so some situations need the engine itself.
    fn needs_engine(&self, what: &str) -> Result<(), Fault> {
        if self.testbed.workspace.has_engine() { Ok(()) } else { Err(Fault::NeedsEngine(what.to_owned())) }
    }

    fn notes(&mut self, index: usize) -> &mut OptionalObservations {
        self.observed.steps[index].optional.get_or_insert_default()
    }

    fn could_not(&mut self, index: usize, checks: impl IntoIterator<Item = Invariant>, reason: &str) {
        let unchecked = checks.into_iter().map(|check| Unchecked::new(check, None, reason));
        self.notes(index).unchecked.extend(unchecked);
    }

    /// Plans and applies. What the harness's own requests met before it is not held against the cluster.
    async fn apply(&mut self, mode: &Mode) -> Result<Applied, Fault> {
        self.testbed.wire.take_incidents();
        self.testbed.wire.take_requests();
        let applied = self.testbed.apply_at_once(mode, &Expect::default()).await;
        self.testbed.note_writers(self.observed);
        applied
    }
}
