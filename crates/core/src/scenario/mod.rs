//! Scenarios, checked and with every step's configuration worked out, so that bad input shows before a cluster starts.

mod action;
mod expect;
mod fault;
mod format;
mod ignore_changes;
mod load;
mod mutation;
pub mod origin;
mod secrets;
mod steps;
mod text_or;

use std::sync::{Arc, LazyLock};

use serde_json::Value;

use crate::hcl::Config;
use crate::invariant::ScenarioChecks;
use crate::policy::Policy;
use crate::spec::ProviderName;

pub use crate::beside::Beside;
pub use crate::source::Source;
pub use action::{Action, Operation, Plans, Response, Step, Webhook};
pub use expect::{Expect, Live};
pub use fault::{FaultAnswer, InjectedFault, Verb};
pub use format::Requires;
pub use load::setup_objects;
pub use mutation::Mutation;

#[derive(Debug)]
pub struct Scenario {
    pub id: String,
    /// The scenario's file, as messages name it.
    pub file: String,
    pub description: Option<String>,
    pub tags: Vec<String>,
    pub links: Vec<String>,
    pub requires: Requires,
    pub checks: ScenarioChecks,
    pub beside: Arc<Beside>,
    pub setup: Vec<Value>,
    pub steps: Vec<Step>,
    /// The providers that its resources use, in order of first use. Never empty.
    pub providers: Vec<ProviderName>,
    /// Whether tfconform chose all its values, as in the built-in suite. None of them is then a secret.
    pub has_own_values: bool,

    /// The user's module that it was made from, if it was. Its steps get their configurations only when it is to run.
    pub origin: Option<Arc<dyn origin::Origin>>,
}

impl Scenario {
    pub fn webhooks(&self) -> impl Iterator<Item = &Webhook> {
        self.steps.iter().filter_map(|step| match &step.action {
            Action::Webhook(webhook) => Some(webhook),
            _ => None,
        })
    }

    /// Whether a `cluster` step asks for something that real nodes cannot be made to do.
    pub fn needs_simulated_nodes(&self) -> bool {
        let is_stalled = |step: &Step| matches!(step.action, Action::Cluster) && step.policy != Policy::READY;
        self.steps.iter().any(|step| is_stalled(step) || step.policy.pods != crate::policy::Pods::Run)
    }

    /// The finalizers that its setup objects, `patch` steps and webhooks put on objects.
    pub fn added_finalizers(&self) -> std::collections::BTreeSet<String> {
        let mutations =
            self.steps.iter().flat_map(|step| step.meanwhile.iter().chain([&step.action])).filter_map(|action| {
                match action {
                    Action::Patch(_, mutation)
                    | Action::Webhook(Webhook { response: Response::Mutate(mutation), .. }) => Some(mutation),
                    _ => None,
                }
            });
        let patches = mutations.map(|mutation| match mutation {
            Mutation::Merge(patch) => patch.clone(),
            Mutation::Patch(patch) => serde_json::json!(patch),
            Mutation::DropEmpty(_) => Value::Null,
        });
        patches
            .chain(self.setup.iter().cloned())
            .flat_map(|value| crate::object::finalizers::named_in(&value))
            .collect()
    }

    /// The types of resource and data source that any step or module names.
    pub fn resource_types(&self) -> std::collections::BTreeSet<String> {
        self.configs().flat_map(Config::resource_types).collect()
    }

    /// The files beside its configurations.
    pub fn files(&self) -> impl Iterator<Item = (&std::path::Path, &[u8])> {
        self.beside.files.iter().map(|(path, bytes)| (path.as_path(), bytes.as_slice()))
    }

    /// The root module at each step, and the local modules.
    pub fn configs(&self) -> impl Iterator<Item = &Config> {
        self.steps.iter().map(|step| &step.config).chain(self.beside.modules.values())
    }
}

/// The JSON Schema of a scenario file.
pub fn json_schema() -> String {
    let generator = schemars::generate::SchemaSettings::draft07().into_generator();
    format!("{:#}\n", generator.into_root_schema_for::<format::File>().to_value())
}

/// The keys and the fixed values of a scenario file.
pub(crate) fn keywords() -> &'static [String] {
    static ALL: LazyLock<Vec<String>> = LazyLock::new(|| {
        let schema = schemars::schema_for!(format::File).to_value();
        let leaves = crate::object::leaves(&schema).into_iter().filter(|(at, _)| !at.ends_with("/description"));
        leaves.flat_map(|(at, leaf)| [at, crate::object::plain(leaf)]).collect()
    });
    &ALL
}

#[cfg(test)]
mod tests;
