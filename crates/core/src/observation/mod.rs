//! What the runner saw, as plain data that can be saved and judged again. Nothing in it is masked yet.

mod behaviour;
mod call;
pub mod order;
mod request;
mod stall;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::invariant::Checks;
use crate::object::ObjectId;
use crate::object::foreign::Edit;
pub use crate::plan::{PlanKind, Values};
use crate::rules::{Ask, Rules};
pub use behaviour::{Behaviour, Occasion, Probes, Record};
pub use call::{
    Applied, Call, Diagnostic, OutputChange, PlannedChange, RefreshedValue, Refuser, ResourceChange, Severity,
    Unsettled,
};
pub use request::Request;
pub use stall::{Hang, Held, Stall};

/// Live objects as the API server returns them.
pub type Snapshot = BTreeMap<ObjectId, Value>;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Observations {
    /// The optional checks for which the run gathered observations.
    pub checks: Checks,
    #[serde(skip_serializing_if = "Rules::is_empty")]
    pub rules: Rules,
    /// One for each step that ran, in order.
    pub steps: Vec<StepObservation>,
    pub destroy: Option<DestroyObservation>,
    /// Whether the steps, their twins and the destroy had ended on a healthy cluster before the optional checks began.
    pub are_steps_sound: bool,
    /// Of the step that did not end.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub hangs: Vec<Hang>,
    /// Each object that a provider wrote to, in the scenario or in a twin, with the names of those providers.
    pub writers: BTreeMap<ObjectId, BTreeSet<String>>,
    /// The names under which the providers and the harness stand in `managedFields`. Any other is a controller's.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub field_managers: BTreeSet<String>,
    /// How often the API server called each of the scenario's webhooks, from the first step to the end of the destroy.
    pub webhook_calls: Vec<usize>,
    #[serde(skip)]
    pub made_up: Vec<crate::modules::made_up::MadeUp>,
    /// How a provider died, each time that one did.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub crashes: BTreeSet<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct StepObservation {
    /// The plan that the step applied, if it applies.
    pub plan: Option<Call>,
    /// The apply or the import.
    pub change: Option<Call>,
    /// The plans after the step. Those that are not empty have `values`.
    pub replans: Vec<Call>,
    /// Whether there was no state before the step, so that it needs no twin.
    pub fresh: bool,
    /// The setup objects and the provider's objects, before and after the step.
    pub before: Snapshot,
    pub live: Snapshot,
    /// The resource address behind each object, where the state shows it.
    pub owners: BTreeMap<ObjectId, String>,
    /// The objects whose uid, or whose kind and name, the state holds after the step.
    pub in_state: BTreeSet<ObjectId>,
    /// How many values the state holds for the providers under test.
    pub values_in_state: usize,
    /// What the settings of each resource ask for, if anything.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub asks: BTreeMap<String, BTreeSet<Ask>>,
    /// The parts of the objects' names that a provider such as `random` made up.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub random_words: BTreeSet<String>,
    /// The objects that are no longer as the provider's last write left them.
    pub written_by_others: BTreeSet<ObjectId>,
    pub requests: Vec<Request>,
    /// What webhooks or a `patch` changed during this step.
    pub edits: Vec<Edit>,
    /// How the objects that this step imported differ from a fresh create of its configuration.
    pub imported_values: Vec<Edit>,
    /// The objects that `expect.live` names, in its order.
    pub asked: Vec<Option<Value>>,
    /// A second twin is made only where the first differs from the live objects.
    pub twins: Vec<Twin>,
    /// The call that failed to make a twin.
    pub failed_twin: Option<Call>,
    /// For each replaced object, what the API server says to the same change in place.
    pub replacements: BTreeMap<ObjectId, InPlace>,
    /// Only if the cluster's policy holds back an object of the step.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stall: Option<Stall>,
    /// The kinds that an error of the step names, that nobody defined and that the cluster does not serve.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub undefined_kinds: Vec<WantedKind>,
    /// The object that the step's `meanwhile` hit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hit_meanwhile: Option<ObjectId>,
    /// Only for a user's module that was applied.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub order: Option<order::Survey>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub stand_ins: Vec<crate::modules::stand_in::StandIn>,
}

impl StepObservation {
    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        self.plan.iter().chain(&self.change).chain(&self.replans)
    }

    pub fn applied(&self) -> bool {
        self.plan.is_some() && self.change.as_ref().is_some_and(Call::succeeded)
    }

    pub fn asks_for(&self, address: &str, ask: Ask) -> bool {
        self.asks.get(address).is_some_and(|asks| asks.contains(&ask))
    }

    /// The objects that a resource stands for.
    pub fn objects_of<'a>(&'a self, address: &'a str) -> impl Iterator<Item = &'a ObjectId> {
        self.owners.iter().filter(move |(_, owner)| *owner == address).map(|(id, _)| id)
    }
}

/// A kind that a configuration asks for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WantedKind {
    pub api_version: String,
    pub kind: String,
}

impl WantedKind {
    pub fn is_named_in(&self, error: &Diagnostic) -> bool {
        let text = error.text();
        text.split(|c: char| !c.is_alphanumeric()).any(|word| word == self.kind)
            || (self.api_version.contains('/') && text.contains(&self.api_version))
    }
}

impl std::fmt::Display for WantedKind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} in {}", self.kind, self.api_version)
    }
}

/// What applying a step's configuration alone leaves.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Twin {
    pub objects: Snapshot,
    pub edits: Vec<Edit>,
    pub requests: Vec<Request>,
}

/// The API server's answer to a dry run of the change that a provider made by replacing the object.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum InPlace {
    Accepted,
    Refused,
    /// The dry run could not be sent, for this reason.
    Unknown(String),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct DestroyObservation {
    pub call: Call,
    pub requests: Vec<Request>,
    /// What the provider created that is still there, and is not being deleted.
    pub survivors: Snapshot,
}

/// One of a resource's values, at the field that it stands for and spelt as the API takes it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FieldValue {
    pub resource: String,
    /// Empty where no attribute stands for the field.
    pub attribute: String,
    pub object: ObjectId,
    pub pointer: String,
    pub value: Value,
}

impl FieldValue {
    pub fn top_attribute(&self) -> &str {
        self.attribute.split(['.', '[']).next().unwrap_or_default()
    }
}

/// The resource address behind each object, where the state shows it.
pub type Owners = BTreeMap<ObjectId, String>;

/// What the engine was doing while requests failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Phase {
    Create,
    Refresh,
    Update,
    Destroy,
}

impl std::fmt::Display for Phase {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}
