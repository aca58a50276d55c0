//! Has the engine create, refresh, update and destroy while the providers' requests fail.

use std::collections::BTreeSet;

use tfconform_core::checks::recovery::needs_control;
use tfconform_core::error::Fault;
use tfconform_core::object::is_being_deleted;
use tfconform_core::observation::{
    Applied, Attempt, Controlled, FaultedRun, Owners, Phase, PlanKind, Request, Snapshot,
};
use tfconform_core::spec::Role;

use super::OptionalChecks;
use super::baseline::Baseline;
use crate::engine::{Mode, State};
use crate::run::destroy;
use crate::run::fresh_create::FreshCreate;
use crate::run::optional::Task;
use crate::wire::Injection;

/// Each call gets one level further down the resources' dependencies.
const MOST_FAULTED_CALLS: usize = 20;

impl OptionalChecks<'_, '_> {
    pub(super) async fn recovery(&mut self, task: &Task<'_>, baseline: &mut Baseline) -> Result<(), Fault> {
        let mut changes = self.observed.steps[task.create.index].plan.iter().flat_map(|plan| &plan.changes);
        if task.is_first || changes.any(|it| it.kind == PlanKind::Create) {
            self.refresh_under_faults(baseline).await?;
        }
        match task.next {
            Some(next) => {
                self.update_under_faults(baseline, next, Injection::each_once(false)).await?;
                let updated = self.updated_at(next.index);
                if self.is_untried("update", updated.clone()) {
                    self.update_under_faults(baseline, next, Injection::reads_after_writes()).await?;
                    self.delete_before_update(baseline, next, &updated).await?;
                }
                Ok(())
            }
            None if task.is_last => self.destroy_under_faults(baseline).await,
            None => Ok(()),
        }
    }

    pub(super) fn updated_at(&self, index: usize) -> Vec<String> {
        let changes = self.observed.steps[index].plan.iter().flat_map(|plan| &plan.changes);
        changes
            .filter(|it| it.kind == PlanKind::Update && self.testbed.scenario.role_of(&it.address) == Role::UnderTest)
            .map(|it| it.address.clone())
            .collect()
    }

    pub(super) async fn create_under_failing_reads(&mut self, create: &FreshCreate) -> Result<(), Fault> {
        let step = &self.observed.steps[create.index];
        let (expected, resources) = (step.live.clone(), Vec::from_iter(step.owners.values().cloned()));
        if !self.is_untried("failing reads", resources) {
            return Ok(());
        }
        self.testbed.reset(create).await?;
        let mut run =
            self.under_faults((Phase::Create, Injection::reads_after_writes()), Owners::new(), expected).await?;
        // An object that stayed out of the state is known by the scenario's own run.
        for (id, owner) in &self.observed.steps[create.index].owners {
            run.owners.entry(id.clone()).or_insert_with(|| owner.clone());
        }
        while needs_control(self.observed, &run) {
            self.testbed.reset(create).await?;
            run.end.controls.push(self.control(&Mode::Normal).await?);
        }
        self.notes(create.index).faults.push(run);
        Ok(())
    }

    /// Returns a baseline if the failed calls left nothing, so that the last one was a fresh create.
    pub(super) async fn create_under_faults(&mut self, create: &FreshCreate) -> Result<Option<Baseline>, Fault> {
        self.testbed.reset(create).await?;
        let expected = self.observed.steps[create.index].live.clone();
        let mut run = self.under_faults((Phase::Create, Injection::each_once(false)), Owners::new(), expected).await?;
        let mut baseline = None;
        if let Some(last) = run.recovery.as_ref().filter(|last| last.applied.succeeded())
            && run.faulted.iter().all(|it| it.state.is_empty() && it.requests.iter().all(|request| request.injected))
        {
            baseline =
                Some(self.baseline(create, self.testbed.workspace.applied_values()?, last.requests.clone()).await?);
        }
        while needs_control(self.observed, &run) {
            self.testbed.reset(create).await?;
            run.end.controls.push(self.control(&Mode::Normal).await?);
        }
        self.notes(create.index).faults.push(run);
        Ok(baseline)
    }

    async fn refresh_under_faults(&mut self, baseline: &mut Baseline) -> Result<(), Fault> {
        self.restore(baseline).await?;
        let (created, mut faulted, mut reached) = (&baseline.created, Vec::new(), BTreeSet::new());
        self.testbed.wire.inject(Injection::each_once(true));
        while faulted.len() < MOST_FAULTED_CALLS && created.resources.iter().any(|it| !reached.contains(&it.address)) {
            let attempt = self.attempt(&Mode::RefreshOnly, &mut created.owners.clone()).await?;
            if !attempt.requests.iter().any(|request| request.injected) {
                break;
            }
            reached.extend(attempt.applied.last().errors().filter_map(|error| error.address.clone()));
            reached.extend(attempt.forgotten.iter().filter_map(|id| created.owners.get(id).cloned()));
            // A provider that is kept running may have cached the error of a list, such as that of the definitions.
            if attempt.requests.iter().any(|request| request.object.is_none()) {
                self.testbed.workspace.restart_providers();
            }
            faulted.push(attempt);
        }
        self.testbed.wire.inject(Injection::None);
        let mut owners = created.owners.clone();
        let has_forgotten = faulted.iter().any(|attempt| !attempt.forgotten.is_empty());
        let recovery = if has_forgotten { Some(self.attempt(&Mode::Normal, &mut owners).await?) } else { None };
        let (objects, expected) = (self.testbed.wire.snapshot().await?, created.objects.clone());
        let run = FaultedRun {
            phase: Phase::Refresh,
            faulted,
            recovery,
            owners,
            end: Controlled { objects, expected, controls: Vec::new() },
        };
        self.notes(created.index).faults.push(run);
        Ok(())
    }

    async fn update_under_faults(
        &mut self,
        baseline: &mut Baseline,
        next: &FreshCreate,
        injection: Injection,
    ) -> Result<(), Fault> {
        self.restore(baseline).await?;
        self.configure_for(next).await?;
        let expected = self.observed.steps[next.index].live.clone();
        let mut run = self.under_faults((Phase::Update, injection), baseline.created.owners.clone(), expected).await?;
        while needs_control(self.observed, &run) {
            self.restore(baseline).await?;
            self.configure_for(next).await?;
            run.end.controls.push(self.control(&Mode::Normal).await?);
        }
        self.notes(next.index).faults.push(run);
        Ok(())
    }

    async fn destroy_under_faults(&mut self, baseline: &mut Baseline) -> Result<(), Fault> {
        self.restore(baseline).await?;
        // Once this destroy has taken the objects away, a plan from before it meets them gone.
        let overtaken = self.plan_destroy(baseline).await?;
        let mut run = self
            .under_faults(
                (Phase::Destroy, Injection::each_once(false)),
                baseline.created.owners.clone(),
                Snapshot::new(),
            )
            .await?;
        while needs_control(self.observed, &run) {
            self.restore(baseline).await?;
            run.end.controls.push(self.control(&Mode::Destroy).await?);
        }
        self.notes(baseline.created.index).faults.push(run);
        self.destroy_what_is_gone(overtaken).await
    }

    /// Applies while each request that the injection names fails once, until an apply meets no fault.
    async fn under_faults(
        &mut self,
        (phase, injection): (Phase, Injection),
        mut owners: Owners,
        expected: Snapshot,
    ) -> Result<FaultedRun, Fault> {
        let (mut faulted, mode) = (Vec::new(), if phase == Phase::Destroy { &Mode::Destroy } else { &Mode::Normal });
        self.testbed.wire.inject(injection);
        let recovery = loop {
            let attempt = self.attempt(mode, &mut owners).await?;
            if !attempt.requests.iter().any(|request| request.injected) {
                break attempt;
            }
            faulted.push(attempt);
            if faulted.len() == MOST_FAULTED_CALLS {
                self.testbed.wire.inject(Injection::None);
            }
        };
        self.testbed.wire.inject(Injection::None);
        let objects = self.objects_after(mode, recovery.applied.succeeded()).await?;
        // With no fault before it, the last apply says nothing about recovery.
        let recovery = Some(recovery).filter(|_| !faulted.is_empty());
        Ok(FaultedRun { phase, faulted, recovery, owners, end: Controlled { objects, expected, controls: Vec::new() } })
    }

    pub(super) async fn control(&mut self, mode: &Mode) -> Result<Option<Snapshot>, Fault> {
        for config in self.testbed.scenario.configs() {
            self.testbed.let_time_pass(config).await;
        }
        let has_succeeded = self.apply(mode).await?.succeeded();
        Ok(Some(self.objects_after(mode, has_succeeded).await?).filter(|_| has_succeeded))
    }

    async fn objects_after(&self, mode: &Mode, has_succeeded: bool) -> Result<Snapshot, Fault> {
        match *mode == Mode::Destroy {
            true => destroy::survivors(self.testbed, has_succeeded).await,
            false => self.testbed.wire.snapshot().await,
        }
    }

    /// Runs one apply, and adds to `owners` the objects that come into the state.
    pub(super) async fn attempt(&mut self, mode: &Mode, owners: &mut Owners) -> Result<Attempt, Fault> {
        let earlier = self.testbed.workspace.state()?;
        let applied = self.apply(mode).await?;
        self.as_attempt(applied, self.testbed.wire.take_requests(), &earlier, owners).await
    }

    /// Looks at what the last apply did to the state, which was `earlier` before it.
    pub(super) async fn as_attempt(
        &self,
        applied: Applied,
        requests: Vec<Request>,
        earlier: &State,
        owners: &mut Owners,
    ) -> Result<Attempt, Fault> {
        let (state, live) = (self.testbed.workspace.state()?, self.testbed.wire.snapshot().await?);
        let gone = self.testbed.workspace.read_as_gone(earlier)?;
        let has_left = |address: &String| {
            (state.has_lost(address, earlier) || gone.contains(address)) && !applied.plan.forgotten.contains(address)
        };
        let is_live = |id| live.get(id).is_some_and(|object| !is_being_deleted(object));
        let forgotten =
            owners.iter().filter(|(id, address)| is_live(id) && has_left(address)).map(|(id, _)| id.clone()).collect();
        for (id, address) in self.owners(&state, &live) {
            owners.entry(id).or_insert(address);
        }
        Ok(Attempt { applied, requests, forgotten, state: state.addresses() })
    }
}
