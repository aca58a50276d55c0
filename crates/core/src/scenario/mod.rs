//! Scenarios, checked and with every step's configuration worked out, so that bad input shows before a cluster starts.

mod action;
mod beside;
mod expect;
mod fault;
mod format;
mod ignore_changes;
mod load;
mod mutation;
mod secrets;
mod steps;
mod surroundings;
mod text_or;

use std::sync::{Arc, LazyLock};

use serde_json::Value;

use crate::hcl::{Address, Config};
use crate::invariant::Checks;
use crate::invariant::ScenarioChecks;
use crate::modules::project::Project;
use crate::object::policy::Policy;
use crate::spec::{ProviderName, Role};

pub use crate::input::source::Source;
pub use crate::scenario::beside::Beside;
pub use action::{Action, Operation, Plans, Response, Step, Webhook};
pub use expect::{Expect, Live};
pub use fault::{FaultAnswer, InjectedFault, Verb};
pub use format::Requires;
pub use load::setup_objects;
pub use mutation::Mutation;
pub use surroundings::{Surroundings, Wanted};

#[derive(Clone, Debug)]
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
    /// The only optional checks that it can make, if not all.
    pub only_checks: Option<Checks>,
    pub surroundings: Option<Arc<Surroundings>>,
}

impl Scenario {
    /// Whether its nested fields are to be written as blocks or as attributes, whichever the provider takes.
    pub fn takes_any_syntax(&self) -> bool {
        self.tags.iter().any(|tag| tag == "any-syntax")
    }

    pub fn webhooks(&self) -> impl Iterator<Item = &Webhook> {
        self.steps.iter().filter_map(|step| match &step.action {
            Action::Webhook(webhook) => Some(webhook),
            _ => None,
        })
    }

    /// Whether a `cluster` step asks for something that real nodes cannot be made to do.
    pub fn needs_simulated_nodes(&self) -> bool {
        let is_stalled = |step: &Step| matches!(step.action, Action::Cluster) && step.policy != Policy::READY;
        self.steps.iter().any(|step| is_stalled(step) || step.policy.pods != crate::object::policy::Pods::Run)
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

    /// The projects of its steps. Steps in a row that share one count once.
    pub fn projects(&self) -> Vec<&Project> {
        let mut all: Vec<_> = self.steps.iter().filter_map(|step| step.project.as_deref()).collect();
        all.dedup_by(|one, other| std::ptr::eq(*one, *other));
        all
    }

    /// The files beside its configurations.
    pub fn files(&self) -> impl Iterator<Item = (&std::path::Path, &[u8])> {
        let of_projects = self.projects().into_iter().flat_map(|project| &project.files);
        let of_projects = of_projects.map(|(path, content)| (path.as_path(), &*content.bytes));
        self.beside.files.iter().map(|(path, bytes)| (path.as_path(), bytes.as_slice())).chain(of_projects)
    }

    /// The root module at each step, and the other modules.
    pub fn configs(&self) -> impl Iterator<Item = &Config> {
        let of_projects = self.projects().into_iter().flat_map(|it| it.modules.values()).map(|it| &it.config);
        self.steps.iter().map(|step| &step.config).chain(self.beside.modules.values()).chain(of_projects)
    }

    /// What the provider of the resource at an address is in this scenario.
    pub fn role_of(&self, address: &str) -> Role {
        let Some(Address { resource_type, .. }) = Address::parse(address) else { return Role::UnderTest };
        let mut mocks = self.surroundings.iter().flat_map(|around| &around.mocks);
        if mocks.any(|mock| mock.types.contains(&resource_type)) {
            return Role::Mock;
        }
        ProviderName::of_type(&resource_type).map_or(Role::UnderTest, |name| name.role())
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
