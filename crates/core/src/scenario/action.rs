//! A loaded step: what the runner has to do, and what it has to observe afterwards.

use std::collections::BTreeMap;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::expect::Expect;
use super::fault::InjectedFault;
use super::mutation::Mutation;
use crate::error::Place;
use crate::hcl::Config;
use crate::invariant::Invariant;
use crate::modules::project::Project;
use crate::object::policy::Policy;
use crate::object::{KindName, ObjectName};
use crate::spec::ProviderSpec;

#[derive(Clone, Debug)]
pub struct Step {
    pub place: Place,
    pub action: Action,
    pub plans: Plans,
    /// The configuration from this step on. With a `project` it has only the inputs, as attributes, and the blocks
    /// that are added to the project's root module.
    pub config: Config,
    pub project: Option<Arc<Project>>,
    /// Whether it stands for an earlier revision, and so gets the earlier providers.
    pub is_earlier: bool,
    /// What the cluster does from this step on.
    pub policy: Policy,
    /// A `patch` or a `delete` between the step's plan and its apply.
    pub meanwhile: Option<Action>,
    /// The configuration as the user wrote it, on a step that gives all of it.
    pub written: Option<String>,
    pub expect: Expect,
    pub fault: Option<InjectedFault>,
    pub waive: BTreeMap<Invariant, String>,
}

#[derive(Clone, Debug)]
pub enum Action {
    /// `apply`, `add`, `set` and `remove`, which differ only in how they arrive at the configuration.
    Apply,
    /// For a step that only plans.
    Nothing,
    /// It sets the step's `policy`.
    Cluster,
    Webhook(Webhook),
    Patch(ObjectName, Mutation),
    Delete(ObjectName),
    Import {
        to: String,
        id: String,
    },
    /// `None` goes back to the providers under test.
    Provider(Option<ProviderSpec>),
}

#[derive(Clone, Debug)]
pub struct Webhook {
    pub kind: KindName,
    pub operations: Vec<Operation>,
    pub response: Response,
}

#[derive(Clone, Debug)]
pub enum Response {
    Mutate(Mutation),
    Deny(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Operation {
    Create,
    Update,
    Delete,
}

/// How often the runner plans after a step's action.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Plans {
    Always(usize),
    /// Once, if the step's `expect` asks about a plan, an error or a warning.
    IfExpected,
    /// The same, and also if there is any state.
    IfStateOrExpected,
}

impl Step {
    pub fn plan_count(&self, has_state: bool) -> usize {
        match self.plans {
            Plans::Always(count) => count,
            Plans::IfExpected => usize::from(self.expect.needs_engine()),
            Plans::IfStateOrExpected => usize::from(has_state || self.expect.needs_engine()),
        }
    }
}

impl Action {
    /// Whether the engine gets the step's configuration.
    pub fn sets_config(&self) -> bool {
        matches!(self, Self::Apply | Self::Import { .. })
    }
}
