//! Applies that wait: for an object that the cluster holds back, or for nothing.

use serde::{Deserialize, Serialize};

use crate::object::ObjectId;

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

/// A change that was still waiting when time ran out, although its object had long been ready.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Hang {
    /// Of the step, from 0.
    pub index: usize,
    pub resource: String,
    pub object: ObjectId,
    /// The setting that tells the resource to wait.
    pub told_by: String,
}
