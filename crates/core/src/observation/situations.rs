//! What the runner saw in the situations that it brings about: unknown values, stalls and objects that go.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Applied, Call, FieldValue, Owners, Phase, Request, Snapshot};
use crate::hcl::settings::Unknown;
use crate::object::ObjectId;

/// The objects after an apply under odd circumstances, and what they should be.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Controlled {
    pub objects: Snapshot,
    /// As the scenario itself left them.
    pub expected: Snapshot,
    /// After the same calls in plain circumstances, or `None` if those fail too. They are made only if needed.
    pub controls: Vec<Option<Snapshot>>,
}

/// A create or an update whose values were unknown at plan.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct UnknownRun {
    pub phase: Phase,
    pub how: Unknown,
    /// The attributes that were unknown, by the address of their block.
    pub attributes: BTreeMap<String, Vec<String>>,
    pub applied: Applied,
    pub requests: Vec<Request>,
    pub owners: Owners,
    #[serde(flatten)]
    pub end: Controlled,
}

/// A place where a secret stands in the open.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Exposure {
    pub resource: Option<String>,
    /// The attribute that was given the secret.
    pub source: String,
    pub is_write_only: bool,
    pub place: Exposed,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Exposed {
    Attribute(String),
    /// Its whole text.
    Diagnostic(String),
}

/// A refresh that reads data sources.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ReadRun {
    /// The data sources that the harness added.
    pub added: BTreeMap<String, ObjectId>,
    pub applied: Applied,
    pub misreads: Vec<Misread>,
}

/// A field for which a data source gives another value, or null for none.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Misread {
    #[serde(flatten)]
    pub field: FieldValue,
    pub live: Value,
}

/// How far an apply had got while the cluster held its objects back.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Stall {
    pub held: Vec<Held>,
    /// The resources whose change had succeeded.
    pub finished: Vec<String>,
    /// The resources that were still at work long after their own time limit.
    pub overdue: Vec<String>,
    /// The resources in the state after the apply.
    pub state: Vec<String>,
}

/// An object that the apply made or changed, and that is not ready.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Held {
    pub object: ObjectId,
    pub resource: Option<String>,
    pub why: String,
    /// The setting that tells its resource to wait for it, if one does.
    pub told_by: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StalledRun {
    pub phase: Phase,
    pub applied: Applied,
    pub requests: Vec<Request>,
    pub stall: Stall,
    /// The plan after an update that failed, while the stall lasted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next_plan: Option<Call>,
}

/// An update that was still waiting when time ran out, although its object had long been ready.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Hang {
    /// Of the step, from 0.
    pub index: usize,
    pub resource: String,
    pub object: ObjectId,
    /// The setting that tells the resource to wait.
    pub told_by: String,
}

/// When the objects of a [`VanishedRun`] went.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Moment {
    BeforePlan,
    /// Between the plan and the apply, here and in the next.
    BeforeUpdate,
    BeforeDestroy,
}

/// An apply after someone else has deleted objects.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct VanishedRun {
    pub moment: Moment,
    pub deleted: Owners,
    /// For an update, which may fail, the apply after it. Only if it crashed is it the update's own.
    pub applied: Applied,
    /// The resources that have an object afterwards.
    pub with_object: BTreeSet<String>,
    pub requests: Vec<Request>,
}
