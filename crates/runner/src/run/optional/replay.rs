//! Sees whether a provider recovers from a step's own `fault`, or from a webhook's refusal.
//!
//! The scenario goes on from the failed step as it is written, so the apply that has to recover runs in a replay.

use tfconform_core::checks::{Need, needs, recovery};
use tfconform_core::error::Fault;
use tfconform_core::invariant::Invariant;
use tfconform_core::observation::{Applied, Controlled, FaultedRun, Observations, Phase, PlanKind, StepObservation};

use super::OptionalChecks;
use crate::engine::{Mode, State};
use crate::run::fresh_create::FreshCreate;
use crate::run::step_environment::StepEnvironment;
use crate::run::steps::StepRun;
use crate::wire::admission::Answering;

impl OptionalChecks<'_, '_> {
    pub(super) fn steps_that_met_a_fault(&self) -> Vec<usize> {
        let met = |index: &usize| recovery::met_a_fault(self.testbed.scenario, &self.observed.steps[*index]);
        (0..self.observed.steps.len()).filter(|index| needs::any(self.observed, Need::Faults) && met(index)).collect()
    }

    pub(super) async fn recover_from_step(&mut self, index: usize) -> Result<(), Fault> {
        let (earlier, step) = self.replay(index, true).await?;
        if !recovery::met_a_fault(self.testbed.scenario, &step) {
            self.could_not(
                index,
                [Invariant::Recovery],
                &format!("step {} met no fault when it was run again", index + 1),
            );
            return Ok(());
        }
        let (plan, mut owners) = (step.plan.unwrap_or_default(), self.owners(&earlier, &step.before));
        let phase = match plan.kind() {
            _ if step.requests.iter().any(|request| request.injected && request.method == "GET") => Phase::Refresh,
            PlanKind::Create => Phase::Create,
            _ => Phase::Update,
        };
        let faulted =
            vec![self.as_attempt(Applied { plan, apply: step.change }, step.requests, &earlier, &mut owners).await?];
        self.testbed.enforce_webhooks(self.records[index].environment.webhooks, Answering::Mutations);
        let recovery = Some(self.attempt(&Mode::Normal, &mut owners).await?);
        let objects = self.testbed.wire.snapshot().await?;

        let (_, control) = self.replay(index, false).await?;
        let controls = vec![control.applied().then(|| control.live.clone())];
        let mut run = FaultedRun {
            phase,
            faulted,
            recovery,
            owners,
            end: Controlled { objects, expected: control.live, controls },
        };
        while recovery::needs_control(self.observed, &run) {
            let (_, control) = self.replay(index, false).await?;
            run.end.controls.push(control.applied().then_some(control.live));
        }
        self.notes(index).faults.push(run);
        Ok(())
    }

    /// Runs the scenario again up to the step `last`, and returns the state before that step with its observation.
    async fn replay(&mut self, last: usize, has_faults: bool) -> Result<(State, StepObservation), Fault> {
        let first = self.records.iter().map(|record| &record.environment.utilities).find(|it| !it.is_empty());
        let (providers, utilities) = (self.job.target.providers.clone(), first.cloned().unwrap_or_default());
        self.testbed
            .reset(&FreshCreate::of_nothing(StepEnvironment { providers, utilities, ..StepEnvironment::default() }))
            .await?;
        let (mut observed, mut records, mut state) = (Observations::default(), Vec::new(), State::default());
        for (index, step) in self.testbed.scenario.steps.iter().enumerate().take(last + 1) {
            state = self.testbed.workspace.state()?;
            let run = StepRun::new(self.testbed, self.job, step, &observed, &records).await?;
            let (step, record) = if has_faults || index < last { run } else { run.without_faults() }.execute().await?;
            observed.steps.push(step);
            records.push(record);
        }
        self.observed.writers = self.testbed.wire.writers();
        Ok((state, observed.steps.pop().unwrap_or_default()))
    }
}
