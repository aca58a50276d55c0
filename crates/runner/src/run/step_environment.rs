//! The circumstances of a step that its twin has to share.

use std::sync::Arc;

use tfconform_core::hcl::Config;
use tfconform_core::object::ObjectId;
use tfconform_core::object::policy::Policy;
use tfconform_core::plan::attribute::ResourceValues;

use crate::engine::{SavedPlan, State};
use crate::tools::Provider;

/// The providers, webhooks and imports in force at a step. Its twin is created with the same ones.
#[derive(Clone, Default)]
pub(super) struct StepEnvironment {
    pub providers: Vec<Arc<Provider>>,
    /// How many of the scenario's webhooks are in force.
    pub webhooks: usize,
    pub policy: Policy,
    pub is_earlier: bool,
    /// The setup objects that have been imported, up to this step.
    pub imported: Vec<ObjectId>,
    /// The resources in the state after the step that belong to providers such as `random`.
    pub utilities: State,
}

/// What the runner keeps of a step beside its observations.
#[derive(Default)]
pub(super) struct StepRecord {
    pub environment: StepEnvironment,
    /// What a `patch` or `delete` step hit, if the provider did not make that.
    pub changed_externally: Option<ObjectId>,
    /// The configuration as the engine got it, if its syntax was changed for the providers.
    pub rewritten: Option<Config>,
    pub plan: Option<SavedPlan>,
    /// The resources that the step applied, if a check needs them, and the state after it.
    pub values: Vec<ResourceValues>,
    pub state: State,
    pub log: String,
}
