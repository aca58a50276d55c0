//! What a change of a user's module does to each of its objects.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::error::Place;

/// From the most drastic to the mildest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fate {
    /// Its resource is gone, and another makes a new object of its name.
    DeletedAndMadeAgain,
    Deleted,
    Replaced,
    Updated,
    Added,
    Left,
}

impl Fate {
    pub fn is_loss(self) -> bool {
        self <= Self::Replaced
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ObjectFate {
    /// Counts from 1.
    pub step: usize,
    /// `Kind/namespace/name`, or the type of a resource that has no object on the cluster.
    pub object: String,
    /// The resource that stands for it after the step, or else the one that did.
    pub resource: Option<String>,
    pub fate: Fate,
    /// The attributes that force a replacement, or the pointers that an update changes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub why: Vec<String>,
    /// The line of the first attribute that forces a replacement.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub place: Option<Place>,
    /// For an update, the values at the pointers in `why`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<ChangedValue>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub restarts_pods: bool,
}

/// Null stands for absence.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ChangedValue {
    pub path: String,
    pub before: Value,
    pub after: Value,
}

/// The earlier revision of a module that a scenario starts from.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Revision {
    /// As `--from` was given.
    pub from: String,
    pub dropped_inputs: Vec<String>,
    pub newly_required_inputs: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub dropped_outputs: Vec<String>,
}

/// What one scenario tried of a user's module.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Exercised {
    /// The inputs that it changed, and the resources that it made.
    pub inputs: BTreeSet<String>,
    pub resources: BTreeSet<String>,
    /// The optional inputs, and the resources for a cluster. Only a scenario of one step has these and `made_up`.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub all_inputs: BTreeSet<String>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub all_resources: BTreeSet<String>,
    /// The mock's values that reached the cluster.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub made_up: Vec<crate::modules::made_up::MadeUp>,
    /// What took the place of the things that a real cluster would have.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub stand_ins: BTreeSet<crate::modules::stand_in::StandIn>,
}
