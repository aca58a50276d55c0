//! Carries out one step's action, and observes what follows from it.

use std::sync::Arc;

use futures::future::try_join_all;
use tfconform_core::checks::needs;
use tfconform_core::error::Fault;
use tfconform_core::observation::{Applied, Call, Observations, PlanKind, StepObservation};
use tfconform_core::scenario::{Action, InjectedFault, Step, Verb};
use tfconform_core::spec::ProviderSpec;

use super::step_environment::{StepEnvironment, StepRecord};
use super::testbed::Testbed;
use super::{Job, stuck};
use crate::engine::Mode;
use crate::sync::Backoff;
use crate::tools::Provider;
use crate::wire::admission::Answering;
use crate::wire::{Actor, Injection};

/// How long controllers get to bring about what `expect.live` asks for.
const SETTLE_SECONDS: u64 = 5;

pub(super) struct StepRun<'r, 'a> {
    testbed: &'r mut Testbed<'a>,
    job: &'r Job,
    step: &'r Step,
    earlier: &'r Observations,
    observed: StepObservation,
    record: StepRecord,
    /// Whether the step's `fault` and the webhooks that deny are in force.
    has_faults: bool,
}

impl<'r, 'a> StepRun<'r, 'a> {
    pub async fn new(
        testbed: &'r mut Testbed<'a>,
        job: &'r Job,
        step: &'r Step,
        earlier: &'r Observations,
        records: &[StepRecord],
    ) -> Result<Self, Fault> {
        let environment = match records.last() {
            Some(last) => last.environment.clone(),
            None => StepEnvironment { providers: job.target.providers.clone(), ..StepEnvironment::default() },
        };
        let before = match earlier.steps.last() {
            Some(last) => last.live.clone(),
            None => testbed.wire.snapshot().await?,
        };
        let observed = StepObservation { before, fresh: testbed.workspace.state()?.is_empty(), ..Default::default() };
        let record = StepRecord { environment, ..StepRecord::default() };
        Ok(Self { testbed, job, step, earlier, observed, record, has_faults: true })
    }

    /// The same step as a control: no request of it is failed or denied.
    pub fn without_faults(self) -> Self {
        Self { has_faults: false, ..self }
    }

    pub async fn execute(mut self) -> Result<(StepObservation, StepRecord), Fault> {
        let step = self.step;
        self.prepare().await?;
        let answering = if self.has_faults { Answering::All } else { Answering::Mutations };
        self.testbed.enforce_webhooks(self.record.environment.webhooks, answering);
        self.testbed.workspace.use_providers(&self.record.environment.providers);
        let may_have_other_providers =
            matches!(step.action, Action::Apply | Action::Import { .. } | Action::Provider(_));
        if may_have_other_providers && self.testbed.scenario.takes_any_syntax() {
            self.testbed.configure_step(self.earlier.steps.len()).await?;
        }
        let fault = step.fault.as_ref().filter(|_| self.has_faults);
        self.inject(fault).await?;
        match &step.action {
            Action::Apply => self.apply().await?,
            Action::Import { to, id } => self.observed.change = Some(self.testbed.import(to, id, &step.expect).await?),
            _ => {}
        }
        while self.observed.replans.len() < step.plan_count(!self.observed.fresh)
            && self.observed.calls().all(Call::succeeded)
        {
            self.observed.replans.push(self.testbed.plan_with_values(&step.expect).await?);
        }
        self.inject(None).await?;
        self.read_expected_objects().await?;
        self.observe().await?;
        Ok((self.observed, self.record))
    }

    async fn inject(&mut self, fault: Option<&InjectedFault>) -> Result<(), Fault> {
        // A provider that is kept running would not read again what it has cached, and may cache an error.
        if self.step.fault.as_ref().is_some_and(|fault| fault.on == Verb::Read) {
            self.testbed.workspace.restart_providers();
        }
        let resource = match fault.and_then(|fault| fault.kind.as_ref()) {
            Some(name) => match self.testbed.cluster.api.kind(name).await? {
                Some(kind) => Some((kind.group, kind.plural)),
                None => return Err(Fault::Scenario(format!("the cluster serves no kind `{name}` for the `fault`"))),
            },
            None => None,
        };
        let injection = fault.map(|fault| Injection::OfStep { fault: fault.clone(), resource, met: 0 });
        self.testbed.wire.inject(injection.unwrap_or_default());
        Ok(())
    }

    /// Does the part of the action that needs no engine.
    async fn prepare(&mut self) -> Result<(), Fault> {
        let (testbed, environment) = (&mut *self.testbed, &mut self.record.environment);
        let index = self.earlier.steps.len();
        if self.step.is_earlier || environment.is_earlier {
            environment.providers = self.job.providers_of(self.step);
        }
        environment.is_earlier = self.step.is_earlier;
        environment.policy = self.step.policy;
        testbed.follow(self.step.policy).await?;
        match &self.step.action {
            Action::Apply | Action::Import { .. } => testbed.configure_step(index).await?,
            Action::Nothing | Action::Cluster => {}
            Action::Webhook(_) => {
                if testbed.wire.admission().is_none() {
                    testbed.wire.serve(testbed.scenario.webhooks(), testbed.cluster.callback()).await?;
                }
                environment.webhooks += 1;
            }
            Action::Patch(..) | Action::Delete(_) => {
                testbed.enforce_webhooks(environment.webhooks, Answering::Mutations);
                let hit = testbed.change_externally(&self.step.action, &mut self.observed.edits).await?;
                self.record.changed_externally = hit.filter(|id| !testbed.wire.made_by(Actor::Provider).contains(id));
            }
            Action::Provider(spec) => environment.providers = switched(self.job, &environment.providers, spec.as_ref()),
        }
        Ok(())
    }

    async fn apply(&mut self) -> Result<(), Fault> {
        let (testbed, expect) = (&mut *self.testbed, &self.step.expect);
        let index = self.earlier.steps.len();
        // With no state nothing can be replaced, so no one needs to look at the plan before it is applied. If that
        // fails before it changes anything, only the two commands apart show whether the plan or the apply failed.
        if self.observed.fresh
            && self.step.fault.is_none()
            && self.step.meanwhile.is_none()
            && !testbed.context.settings.fresh_provider
            && testbed.early_stages(index).is_empty()
            && let Applied { plan, apply: Some(apply) } = testbed.apply_at_once(&Mode::Normal, expect).await?
        {
            (self.observed.plan, self.observed.change) = (Some(plan), Some(apply));
            return Ok(());
        }
        let (mut plan, saved) = testbed.plan(&format!("step-{}", index + 1), expect).await?;
        let stages = testbed.stages_in(index, &plan)?;
        if plan.succeeded() {
            // `keeps` has to see what a created resource stands for, and where a deleted one has moved from.
            let deletes = plan.changes.iter().any(|it| it.kind == PlanKind::Delete);
            if plan.kind() == PlanKind::Replace
                || plan.has_moved
                || (deletes && testbed.scenario.surroundings.is_some())
            {
                testbed.workspace.show(&saved, &mut plan).await?;
            }
            if let Some(action) = &self.step.meanwhile {
                self.observed.hit_meanwhile = testbed.change_externally(action, &mut self.observed.edits).await?;
            }
            let owners = self.earlier.steps.last().into_iter().flat_map(|step| &step.owners);
            let deleting = owners.filter(|(_, owner)| plan.kind_of(owner) == PlanKind::Delete);
            let deleting: Vec<_> = deleting.map(|(id, _)| id.clone()).collect();
            let (wire, may_race) = (testbed.wire.clone(), testbed.scenario.surroundings.is_some());
            self.observed.change = Some(tokio::select! {
                change = testbed.apply_plan(&saved, stages, expect) => change?,
                ended = stuck::end_a_race(&wire, &deleting), if may_race => {
                    testbed.workspace.restart_providers();
                    ended
                }
            });
            self.record.plan = Some(saved);
        } else if !stages.is_empty() {
            Applied { plan, apply: self.observed.change } = testbed.apply_in_stages(stages).await?;
        }
        self.observed.plan = Some(plan);
        Ok(())
    }

    async fn read_expected_objects(&mut self) -> Result<(), Fault> {
        let (api, expect) = (&self.testbed.cluster.api, &self.step.expect);
        if !needs::expected_objects(self.earlier, self.step, &self.observed) {
            return Ok(());
        }
        let urls = try_join_all(expect.live.iter().map(|live| api.locate(&live.object))).await?;
        let mut backoff = Backoff::seconds(SETTLE_SECONDS);
        loop {
            self.observed.asked = try_join_all(urls.iter().map(|url| api.get(url))).await?;
            if !needs::more_time(expect, &self.observed.asked) || !backoff.wait().await {
                return Ok(());
            }
        }
    }

    async fn observe(&mut self) -> Result<(), Fault> {
        let (wire, observed, environment) = (&self.testbed.wire, &mut self.observed, &mut self.record.environment);
        observed.live = wire.snapshot().await?;
        observed.requests = wire.take_requests();
        observed.edits.extend(wire.take_webhook_edits());
        observed.written_by_others = wire.written_by_others(&observed.live);

        let state = self.testbed.workspace.state()?;
        observed.in_state = observed.live.iter().filter(|(_, it)| state.holds(it)).map(|(id, _)| id.clone()).collect();
        if matches!(self.step.action, Action::Import { .. }) || self.step.config.has_imports() {
            let mut imported = &wire.made_by(Actor::Setup) & &observed.in_state;
            imported.retain(|id| !environment.imported.contains(id));
            environment.imported.extend(imported);
        }
        let writers = wire.writers();
        observed.owners = state.owners(&observed.live);
        observed.owners.retain(|id, _| writers.contains_key(id) || environment.imported.contains(id));
        environment.utilities = state.only_utilities();
        observed.values_in_state = state.values_under_test();
        observed.asks = state.asks(&self.earlier.rules);
        observed.random_words = state.random_words(&observed.live);
        observed.undefined_kinds = self.testbed.undefined_kinds(observed).await?;
        self.testbed.survey(observed, &state)?;
        observed.stall = self.testbed.stall(observed, &state).await?;
        if observed.plan.is_some() && observed.change.is_some() && !self.earlier.checks.is_empty() {
            self.record.values = self.testbed.workspace.applied_values()?;
        }
        self.record.state = state;
        self.record.rewritten.clone_from(&self.testbed.workspace.rewritten);
        self.record.log = self.testbed.workspace.take_log();
        Ok(())
    }
}

/// The providers after a `provider` step, which names one of them or goes back to those under test.
fn switched(job: &Job, current: &[Arc<Provider>], spec: Option<&ProviderSpec>) -> Vec<Arc<Provider>> {
    match job.switches.iter().find(|provider| Some(&provider.spec) == spec) {
        Some(new) => {
            current.iter().map(|old| if old.spec.name == new.spec.name { new } else { old }).cloned().collect()
        }
        None => job.target.providers.clone(),
    }
}
