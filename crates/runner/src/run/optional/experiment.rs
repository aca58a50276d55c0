//! The form of an experiment: go to a [`Start`], disturb, apply, and make controls if the result needs them.

use tfconform_core::checks::optional::control::{self, Controlled};
use tfconform_core::error::Fault;
use tfconform_core::observation::{Applied, Phase, Snapshot};

use super::baseline::Baseline;
use super::lab::Lab;
use crate::engine::Mode;
use crate::run::destroy;
use crate::run::fresh_create::FreshCreate;

/// Where an apply starts, and so what it does.
pub(super) enum Start<'s> {
    /// No state and no object.
    Create(&'s FreshCreate),
    /// A fresh create, with the next configuration.
    Update(&'s mut Baseline, &'s FreshCreate),
    Destroy(&'s mut Baseline),
    /// The scenario's own history, up to the step with this index.
    Step(usize),
}

impl Start<'_> {
    /// The index of the step whose configuration is applied.
    pub fn index(&self) -> usize {
        match self {
            Self::Create(create) => create.index,
            Self::Update(_, next) => next.index,
            Self::Destroy(baseline) => baseline.create.index,
            Self::Step(index) => *index,
        }
    }

    pub fn phase(&self) -> Phase {
        match self {
            Self::Create(_) => Phase::Create,
            Self::Update(..) | Self::Step(_) => Phase::Update,
            Self::Destroy(_) => Phase::Destroy,
        }
    }

    pub fn mode(&self) -> Mode {
        if self.phase() == Phase::Destroy { Mode::Destroy } else { Mode::Normal }
    }
}

impl Lab<'_, '_> {
    /// Puts the objects, the state and the configuration as they are at a start.
    pub(super) async fn go_to(&mut self, start: &mut Start<'_>) -> Result<(), Fault> {
        match start {
            Start::Create(create) => self.testbed.reset(create).await.map(drop),
            Start::Update(baseline, next) => {
                self.restore(baseline).await?;
                // Unlike that of its fresh create, the step's own configuration has its `moved` and `removed` blocks.
                self.testbed.workspace.configure(&self.testbed.scenario.steps[next.index].config).await
            }
            Start::Destroy(baseline) => self.restore(baseline).await,
            Start::Step(_) => self.reset_for_a_replay().await,
        }
    }

    /// The objects after the disturbed apply, beside those that the scenario itself had there.
    pub(super) async fn end_of(&self, start: &Start<'_>, applied: &Applied) -> Result<Controlled, Fault> {
        let expected = match start {
            Start::Destroy(_) => Snapshot::new(),
            _ => self.observed.steps[start.index()].live.clone(),
        };
        Ok(Controlled { objects: self.objects_after(start, applied).await?, expected, controls: Vec::new() })
    }

    /// Makes as many controls as it takes to judge a disturbed apply. That is none if it ended as expected.
    pub(super) async fn add_controls(
        &mut self,
        start: &mut Start<'_>,
        applied: &Applied,
        end: &mut Controlled,
    ) -> Result<(), Fault> {
        while control::is_needed(self.observed, applied, end) {
            end.controls.push(self.control(start).await?);
        }
        Ok(())
    }

    /// The objects after the same apply with no disturbance. `None` if that fails too.
    pub(super) async fn control(&mut self, start: &mut Start<'_>) -> Result<Option<Snapshot>, Fault> {
        self.go_to(start).await?;
        if let Start::Step(index) = start {
            let (_, step) = self.replay(*index, false).await?;
            return Ok(step.applied().then_some(step.live));
        }
        for config in self.testbed.scenario.configs() {
            self.testbed.let_time_pass(config).await;
        }
        let applied = self.apply(&start.mode()).await?;
        if applied.succeeded() { self.objects_after(start, &applied).await.map(Some) } else { Ok(None) }
    }

    async fn objects_after(&self, start: &Start<'_>, applied: &Applied) -> Result<Snapshot, Fault> {
        match start {
            Start::Destroy(_) => destroy::survivors(self.testbed, applied.succeeded()).await,
            _ => self.testbed.wire.snapshot().await,
        }
    }
}
