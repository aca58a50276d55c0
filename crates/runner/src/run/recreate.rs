//! Applies a step's configuration alone, on a cluster that has been put back to the setup objects.

use tfconform_core::error::Fault;
use tfconform_core::object::foreign::Edit;
use tfconform_core::observation::{Call, Snapshot, Twin};
use tfconform_core::plan::attribute::ResourceValues;
use tfconform_core::scenario::{Expect, Step};

use super::fresh_create::{FreshCreate, LiveTwin};
use super::testbed::Testbed;
use crate::engine::Mode;
use crate::wire::Clearing;
use crate::wire::admission::Answering;

/// How a fresh create went.
pub(super) struct Made {
    /// The last engine call.
    pub call: Call,
    /// What the replayed `patch` steps changed.
    pub edits: Vec<Edit>,
    pub resources: Vec<ResourceValues>,
}

impl Testbed<'_> {
    /// Makes a twin that can be compared with `live`, or returns the call that failed.
    pub async fn make_twin(&mut self, create: &FreshCreate, live: &Snapshot) -> Result<Result<Twin, Call>, Fault> {
        let Made { call, mut edits, resources } = self.create_afresh(create).await?;
        let requests = self.wire.take_requests();
        if !call.succeeded() {
            return Ok(Err(call));
        }
        edits.extend(self.wire.take_webhook_edits());
        self.live_twin = Some(LiveTwin { create: create.clone(), resources, requests: requests.clone() });
        Ok(Ok(Twin { objects: self.wire.snapshot_like(live).await?, edits, requests }))
    }

    /// Applies the configuration from nothing, in stages if it cannot be applied at once.
    pub async fn create_afresh(&mut self, create: &FreshCreate) -> Result<Made, Fault> {
        let stages = self.stages(create);
        let made = self.create_in_stages(create, self.early_stages(create.index)).await?;
        if made.call.succeeded() || made.call.crash.is_some() || stages.is_empty() {
            return Ok(made);
        }
        self.create_in_stages(create, &stages).await
    }

    /// Goes back to the setup objects and to no state, ready to apply. Returns what the replayed `patch` steps changed.
    pub async fn reset(&mut self, create: &FreshCreate) -> Result<Vec<Edit>, Fault> {
        self.live_twin = None;
        self.enforce_webhooks(0, Answering::Mutations);
        self.wire.clear(Clearing::ForTwin(&create.unwanted)).await?;
        self.create_fixtures(&create.unwanted).await?;
        self.wire.take_webhook_edits();
        self.wire.take_requests();
        let mut edits = Vec::new();
        for earlier in &create.external_changes {
            self.change_externally(&self.scenario.steps[*earlier].action, &mut edits).await?;
        }
        self.workspace.set_state(&create.environment.utilities)?;
        self.switch_to(create).await?;
        Ok(edits)
    }

    /// Takes on a step's configuration, providers and webhooks, and keeps the state and the objects.
    pub async fn switch_to(&mut self, create: &FreshCreate) -> Result<(), Fault> {
        self.enforce_webhooks(create.environment.webhooks, Answering::Mutations);
        self.follow(create.environment.policy).await?;
        self.workspace.use_providers(&create.environment.providers);
        self.configure(create.index, &create.config).await
    }

    /// Applies the configuration from nothing, first only for each of `stages`.
    async fn create_in_stages(&mut self, create: &FreshCreate, stages: &[Vec<String>]) -> Result<Made, Fault> {
        let mut made = Made { call: Call::default(), edits: self.reset(create).await?, resources: Vec::new() };
        for mode in stages.iter().cloned().map(Mode::Targeted).chain([Mode::Normal]) {
            made.call = self.apply_at_once(&mode, &Expect::default()).await?.into_last();
            if !made.call.succeeded() {
                break;
            }
            made.resources.extend(self.workspace.applied_values()?.into_iter().filter(|it| it.prior.is_null()));
        }
        Ok(made)
    }

    /// The resources of a twin as the earlier steps brought them in. A custom resource cannot be planned along with
    /// its definition, and it is no fault of history that the scenario had to make that first.
    fn stages(&self, create: &FreshCreate) -> Vec<Vec<String>> {
        let all = create.config.resources();
        let among = |step: &Step| step.config.resources().into_iter().filter(|it| all.contains(it)).collect();
        let mut stages: Vec<Vec<String>> = self.scenario.steps[..create.index].iter().map(among).collect();
        stages.retain(|stage| !stage.is_empty() && stage.len() < all.len());
        stages.dedup();
        stages
    }
}
