//! One run of a scenario, from its setup objects to its twins.

use tfconform_core::checks::needs;
use tfconform_core::checks::optional::Experiments;
use tfconform_core::checks::optional::wait::{self, AtWork};
use tfconform_core::error::Fault;
use tfconform_core::hcl::Address;
use tfconform_core::invariant::Invariant;
use tfconform_core::observation::Observations;

use super::Focus;
use super::fresh_create::{FreshCreate, LiveTwin};
use super::optional::{self, Lab};
use super::stalls::Standstill;
use super::step_environment::StepRecord;
use super::steps::StepRun;
use super::testbed::{Spare, Testbed};
use super::twins::TwinMaker;
use super::{Context, Depth, Job, destroy};
use crate::cluster::Cluster;

/// What was observed stays here if the run is cut short, as by a timeout.
pub(super) struct ScenarioRun<'a> {
    pub testbed: Testbed<'a>,
    pub observed: Observations,
    pub experiments: Experiments,
    /// One for each of `observed.steps`.
    pub records: Vec<StepRecord>,
    /// For the message after a timeout.
    doing: String,
    pub job: &'a Job,
    depth: Depth,
}

impl<'a> ScenarioRun<'a> {
    pub async fn new(
        context: &'a Context,
        cluster: &'a Cluster,
        job: &'a Job,
        depth: Depth,
        spare: Option<Spare>,
    ) -> Result<Self, Fault> {
        let testbed = Testbed::new(context, cluster, job, depth.driver(), spare).await?;
        let has_fault = job.scenario.steps.iter().any(|step| step.fault.is_some());
        let checks = job.checks(&context.settings).iter().chain(has_fault.then_some(Invariant::Recovery)).collect();
        let observed = Observations { checks, rules: context.settings.rules.clone(), ..Observations::default() };
        Ok(Self {
            testbed,
            observed,
            experiments: Experiments::default(),
            records: Vec::new(),
            doing: String::new(),
            job,
            depth,
        })
    }

    /// The scenario has the time limit to itself, and so has each configuration in the optional checks.
    pub async fn execute(&mut self) -> Result<(), Fault> {
        match self.run_all().await {
            Err(Fault::Timeout { limit, doing, seen }) if seen.is_empty() => {
                Err(Fault::Timeout { limit, doing, seen: self.testbed.under_way().await })
            }
            ended => ended,
        }
    }

    async fn run_all(&mut self) -> Result<(), Fault> {
        let limit = self.testbed.context.settings.timeout;
        let wire = self.testbed.wire.clone();
        let activity = self.testbed.workspace.activity.clone();
        let looks_for_hangs = self.observed.checks.includes(Invariant::Wait);
        let mut standstill = Standstill::default();
        let ended = tokio::select! {
            ended = tokio::time::timeout(limit, self.run_steps_and_twins()) => ended,
            never = standstill.watch(&wire, &activity), if looks_for_hangs => match never {},
        };
        let Ok(ended) = ended else {
            // To look for hangs takes the providers' open calls away.
            let seen = self.testbed.under_way().await;
            if standstill.is_long() {
                self.note_hangs(&standstill);
            }
            return Err(Fault::Timeout { limit, doing: self.doing.clone(), seen });
        };
        ended?;
        // The optional checks take pods away, and `order` has judged what waits for them.
        let _served = self.testbed.cluster.services().map(|services| services.serve_all());
        let Self { testbed, observed, records, experiments, job, .. } = self;
        optional::run_all(&mut Lab::new(testbed, job, observed, records, experiments)).await
    }

    fn note_hangs(&mut self, standstill: &Standstill) {
        let scenario = self.testbed.scenario;
        // After a step that ends the scenario, it is a twin that was being made.
        if !needs::next_step(scenario, &self.observed) || self.observed.steps.len() == scenario.steps.len() {
            return;
        }
        let requests = self.testbed.wire.requests();
        // The verdict does not need these, since the timeout stands without them.
        let planned = self.testbed.workspace.planned_when_cut_short().unwrap_or_default();
        for address in &standstill.resources {
            let resource_type = Address::parse(address).map(|it| it.resource_type).unwrap_or_default();
            let of_type = planned.iter().filter(|it| it.resource_type == resource_type).map(|it| &it.planned);
            // The plugin protocol does not say which of a type's plans is this resource's.
            let candidates = match self.records.last().and_then(|last| last.state.attributes(address)) {
                Some(stored) => vec![stored],
                None => of_type.collect(),
            };
            let hang = candidates.into_iter().find_map(|attributes| {
                let at_work = AtWork { address, attributes, objects: &standstill.objects, requests: &requests };
                wait::hang(scenario, &self.observed, &at_work)
            });
            self.observed.hangs.extend(hang);
        }
    }

    /// The optional checks can then start from its objects.
    fn take_the_only_create_for_a_twin(&mut self) {
        let Self { testbed, observed, records, .. } = self;
        if let ([step], [record]) = (&observed.steps[..], &records[..]) {
            let (resources, requests) = (record.values.clone(), step.requests.clone());
            let create = FreshCreate::of_steps(testbed.scenario, &testbed.wire, observed, records).pop();
            testbed.live_twin = create.map(|create| LiveTwin { create, resources, requests });
        }
    }

    async fn run_steps_and_twins(&mut self) -> Result<(), Fault> {
        let scenario = self.testbed.scenario;
        self.doing = "creating the setup objects".to_owned();
        self.testbed.create_fixtures(&[]).await?;
        for (index, step) in scenario.steps.iter().enumerate() {
            self.doing = format!("running step {}", index + 1);
            tracing::info!("{}", self.doing);
            let run = StepRun::new(&mut self.testbed, self.job, step, &self.observed, &self.records).await?;
            let (observed, record) = run.execute().await?;
            self.observed.steps.push(observed);
            self.records.push(record);
            self.testbed.note_writers(&mut self.observed);
            self.testbed.check_order(index, &self.observed.steps[index])?;
            if !needs::next_step(scenario, &self.observed) {
                break;
            }
        }
        if let Focus::OptionalChecks { .. } = self.job.focus {
            self.take_the_only_create_for_a_twin();
            return Ok(());
        }
        if needs::next_step(scenario, &self.observed) {
            self.doing = "destroying".to_owned();
            let destroyed = destroy::run(&mut self.testbed, &self.observed, &self.records).await?;
            self.observed.webhook_calls = self.testbed.wire.admission().map(|it| it.calls()).unwrap_or_default();
            self.observed.destroy = Some(destroyed);
        }
        let Self { testbed, observed, records, doing, depth, .. } = self;
        TwinMaker { testbed, observed, records, depth: *depth }.make_all(doing).await
    }
}
