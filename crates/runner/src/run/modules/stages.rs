//! Applies a module that lacks a dependency in the order that works, so that chance decides no other check.

use tfconform_core::add_ons::order::Arrangement;
use tfconform_core::error::Fault;
use tfconform_core::observation::{Applied, Call, PlanKind, StepObservation};
use tfconform_core::scenario::Expect;

use crate::cluster::Serving;
use crate::engine::{Mode, SavedPlan};
use crate::run::testbed::Testbed;

impl<'a> Testbed<'a> {
    /// That of a step, which counts from 0.
    pub(in crate::run) fn arrangement(&self, index: usize) -> Option<&'a Arrangement> {
        self.scenario.surroundings.as_ref()?.arrangements.get(index)
    }

    /// A module's webhooks answer once their pods are ready. Where `order` has found a race, the webhook wins it.
    pub(in crate::run) fn serve_webhooks(&self) {
        self.cluster.serve(match &self.scenario.surroundings {
            Some(around) => {
                let early = around.arrangements.iter().flat_map(|it| it.answered_early.iter().cloned());
                Serving::OnceReady { early: early.collect() }
            }
            None => Serving::Nothing,
        });
    }

    /// Ends a run whose step has a need that was never tried, since chance may have decided all that follows.
    pub(in crate::run) fn check_order(&self, index: usize, step: &StepObservation) -> Result<(), Fault> {
        match (self.arrangement(index), &step.order) {
            (Some(arrangement), Some(survey)) if arrangement.lacks(survey) => {
                Err(Fault::Scenario("the order of its resources has yet to be tried".to_owned()))
            }
            _ => Ok(()),
        }
    }

    pub(in crate::run) fn early_stages(&self, index: usize) -> &'a [Vec<String>] {
        self.arrangement(index).map_or(&[], Arrangement::early_stages)
    }

    /// What to apply before the rest of a step's plan: its deletes from the last stage on, and then its creates.
    pub(in crate::run) fn stages_in(&self, index: usize, plan: &Call) -> Result<Vec<Vec<String>>, Fault> {
        let only = |stage: &Vec<String>, is_due: &dyn Fn(&String) -> bool| {
            stage.iter().filter(|address| is_due(address)).cloned().collect::<Vec<_>>()
        };
        let mut stages = Vec::new();
        if let Some(before) = index.checked_sub(1).and_then(|index| self.arrangement(index)) {
            let is_deleted = |address: &String| plan.kind_of(address) == PlanKind::Delete;
            stages.extend(before.late_stages().map(|stage| only(stage, &is_deleted)));
        }
        let existing = self.workspace.state()?.addresses();
        let is_created = |address: &String| match plan.kind_of(address) {
            PlanKind::Create | PlanKind::Replace => true,
            _ => !plan.succeeded() && !existing.contains(address),
        };
        stages.extend(self.early_stages(index).iter().map(|stage| only(stage, &is_created)));
        stages.retain(|stage| !stage.is_empty());
        Ok(stages)
    }

    /// Applies a saved plan, or the same changes in these stages if there are any.
    pub(in crate::run) async fn apply_plan(
        &mut self,
        saved: &SavedPlan,
        stages: Vec<Vec<String>>,
        expect: &Expect,
    ) -> Result<Call, Fault> {
        if stages.is_empty() {
            self.apply(saved, expect).await
        } else {
            Ok(self.apply_in_stages(stages).await?.into_last())
        }
    }

    /// Applies each stage and then the rest, and returns that as one plan and one apply.
    pub(in crate::run) async fn apply_in_stages(&mut self, stages: Vec<Vec<String>>) -> Result<Applied, Fault> {
        let mut changes = Vec::new();
        let mut finished = Vec::new();
        let mut last = Applied::default();
        for (index, mode) in stages.into_iter().map(Mode::Targeted).chain([Mode::Normal]).enumerate() {
            if index > 0 {
                self.workspace.continue_apply();
            }
            last = self.apply_at_once(&mode, &Expect::default()).await?;
            // The engine refuses targets that leave out a `moved` resource, and the whole plan may still work.
            let Some(apply) = &last.apply else { continue };
            changes.extend(last.plan.changes.iter().cloned());
            finished.extend(apply.finished.iter().cloned());
            if !apply.succeeded() {
                break;
            }
        }
        if let Some(apply) = &mut last.apply {
            apply.finished = finished;
            last.plan.changes = changes;
        }
        Ok(last)
    }

    /// Destroys what has to go before the rest of a step's resources. Returns the call that failed, if one did.
    pub(in crate::run) async fn destroy_late_stages(&mut self, index: usize) -> Result<Option<Applied>, Fault> {
        for stage in self.arrangement(index).into_iter().flat_map(Arrangement::late_stages) {
            let applied = self.apply_at_once(&Mode::DestroyOnly(stage.clone()), &Expect::default()).await?;
            if !applied.succeeded() {
                return Ok(Some(applied));
            }
        }
        Ok(None)
    }
}
