//! What the runner saw for the optional checks. It gathers that after the scenario, on fresh creates of its steps.

use std::collections::{BTreeMap, BTreeSet};

use super::situations::{Controlled, Exposure, ReadRun, StalledRun, UnknownRun, VanishedRun};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Applied, Call, FieldValue, Owners, Phase, Request, Snapshot};
use crate::excuse::{Excuse, Unchecked};
use crate::object::ObjectId;
use crate::outcome::Compared;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct OptionalObservations {
    /// What a rule or the configuration kept from being tried.
    pub excused: Vec<Excuse>,
    pub unchecked: Vec<Unchecked>,
    /// What was compared and left nothing else to record.
    pub compared: Compared,
    /// The requests of the fresh create that `questions` are about.
    pub requests: Vec<Request>,
    pub questions: Vec<Question>,
    /// For each manifest that led to no object, the attribute that holds it. The pointer is empty.
    pub missing: Vec<FieldValue>,
    pub drifts: Vec<DriftRound>,
    pub imports: Vec<ImportRun>,
    pub upgrades: Vec<UpgradeRun>,
    pub neighbours: Option<NeighboursRun>,
    /// The same with fewer things on the objects if that update failed, and the step's own change if that is no update.
    pub neighbours_apart: Vec<NeighboursRun>,
    pub faults: Vec<FaultedRun>,
    pub vanished: Vec<VanishedRun>,
    pub unknowns: Vec<UnknownRun>,
    pub exposures: Vec<Exposure>,
    pub reads: Vec<ReadRun>,
    pub stalls: Vec<StalledRun>,
}

impl FieldValue {
    pub fn top_attribute(&self) -> &str {
        self.attribute.split(['.', '[']).next().unwrap_or_default()
    }
}

/// A place where a create differs from its plan, with what the API server says about that.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Question {
    /// Its value is the configured one, or null if the provider added something by itself.
    #[serde(flatten)]
    pub field: FieldValue,
    pub sent: Value,
    pub live: Value,
    pub answer: DryRun,
}

/// What the API server makes of the provider's request and of the request that the plan promised.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum DryRun {
    Accepted {
        as_sent: Value,
        as_planned: Value,
    },
    /// It refuses the promised request, with this message.
    Refused(String),
    /// It refuses the provider's own request too.
    Unknown(String),
}

/// Changes to live objects, and the apply after them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DriftRound {
    pub drifts: Vec<Drift>,
    pub applied: Applied,
    pub requests: Vec<Request>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Drift {
    #[serde(flatten)]
    pub field: FieldValue,
    pub is_removal: bool,
    /// The live value after the change, and after the apply.
    pub to: Value,
    pub live: Value,
    /// Whether the plan's values show this very change.
    pub is_shown: bool,
    /// Whether the API server accepts the way back.
    pub is_reversible: bool,
    /// Whether an autoscaler set the value after the change.
    #[serde(default)]
    pub is_scaled: bool,
}

/// An apply that imports resources into a state that lacks them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ImportRun {
    pub resources: Vec<String>,
    /// The id that each of them was imported by.
    #[serde(default)]
    pub ids: BTreeMap<String, String>,
    /// Whether a rule gives the form of those ids.
    #[serde(default)]
    pub is_id_known: bool,
    /// Whether the provider took an id, and then said that there is no such object.
    #[serde(default)]
    pub is_not_found: bool,
    /// What was taken off the objects first, so that they are as another client would have made them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stripped: Vec<FieldValue>,
    /// Its plan has values if it replaces anything.
    pub applied: Applied,
    /// The values that the plan would set, although the objects have them.
    pub planned_again: Vec<FieldValue>,
    /// By resource, the same for attributes that are no fields, such as the values of a Helm release.
    #[serde(default)]
    pub unread: BTreeMap<String, Vec<String>>,
    pub before: Snapshot,
    pub after: Snapshot,
    pub owners: Owners,
    pub requests: Vec<Request>,
}

/// The plan for a state that an earlier provider made.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct UpgradeRun {
    /// `NAME@VERSION` of the earlier provider.
    pub from: String,
    pub resources: Vec<String>,
    pub plan: Call,
    /// The earlier provider's own plan. It is made only if the other is not empty.
    pub earlier_plan: Option<Call>,
}

/// An update of objects on which someone else has put something.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NeighboursRun {
    pub added: Vec<Added>,
    /// The values, as they were changed to, whose drift brought about the update if no step has one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub drifted: Vec<FieldValue>,
    pub applied: Applied,
    /// The objects that the plan said it would delete or replace.
    pub removed: BTreeSet<ObjectId>,
    pub after: Snapshot,
    pub requests: Vec<Request>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Added {
    /// Its pointer ends in `/-` for an item of a list.
    #[serde(flatten)]
    pub field: FieldValue,
    pub what: String,
    /// Whether it was written between the plan and the apply.
    #[serde(default)]
    pub is_late: bool,
    /// Whether the plan's values show a change to it.
    pub is_shown: bool,
}

/// Engine calls during which requests failed, and then one during which none did.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FaultedRun {
    pub phase: Phase,
    pub faulted: Vec<Attempt>,
    /// `None` after refreshes that left the state whole.
    pub recovery: Option<Attempt>,
    pub owners: Owners,
    #[serde(flatten)]
    pub end: Controlled,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Attempt {
    pub applied: Applied,
    pub requests: Vec<Request>,
    /// The live objects whose resource left the state.
    pub forgotten: BTreeSet<ObjectId>,
    /// The resources in the state afterwards.
    pub state: Vec<String>,
}
