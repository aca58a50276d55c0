//! Runs the scenario's own steps again.

use tfconform_core::error::Fault;
use tfconform_core::observation::{Observations, StepObservation};

use super::lab::Lab;
use crate::engine::State;
use crate::run::fresh_create::FreshCreate;
use crate::run::step_environment::StepEnvironment;
use crate::run::steps::StepRun;

impl Lab<'_, '_> {
    pub(super) async fn reset_for_a_replay(&mut self) -> Result<(), Fault> {
        let first = self.records.iter().map(|record| &record.environment.utilities).find(|it| !it.is_empty());
        let environment = StepEnvironment {
            providers: self.job.target.providers.clone(),
            utilities: first.cloned().unwrap_or_default(),
            ..StepEnvironment::default()
        };
        self.testbed.reset(&FreshCreate::of_nothing(environment)).await.map(drop)
    }

    /// Runs the steps up to `last`, and returns the state before that step with its observation.
    pub(super) async fn replay(&mut self, last: usize, has_faults: bool) -> Result<(State, StepObservation), Fault> {
        let mut observed = Observations::default();
        let mut records = Vec::new();
        let mut state = State::default();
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
