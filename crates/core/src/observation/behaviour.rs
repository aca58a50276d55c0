//! What one build of a provider does with a scenario's configurations, recorded to be compared with another build's.
//!
//! No check judges it. A resource that fails takes no part in the later steps, and the others go on.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::{Call, Request, Snapshot};
use crate::error::Fault;
use crate::invariant::Checks;
use crate::object::ObjectId;

/// What the provider was asked to do, in the order in which a difference is most telling.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Occasion {
    Apply,
    /// The plan after an apply.
    Replan,
    /// The new build plans with the old build's state. It is among the old build's records.
    Handover,
    Import,
    /// The state and the configuration of the step before are planned against this step's objects.
    Drift,
    DataSource,
    /// An apply whose writes fail.
    FailedApply,
    /// A refresh whose reads fail.
    FailedRefresh,
    Destroy,
    /// A destroy whose writes fail.
    FailedDestroy,
    /// A plan for objects that are gone.
    Deleted,
}

/// What to record beside each step's apply and the plan after it.
#[derive(Clone, Debug, Default)]
pub struct Probes {
    /// Of these, `import`, `drift`, `recovery` and `data-source` each turn on the occasions that they are about.
    pub checks: Checks,
    pub hands_over: bool,
    pub destroys: bool,
    /// Whether each resource stands alone. Otherwise the first that fails ends the recording.
    pub has_independent_resources: bool,
}

#[derive(Clone, Debug)]
pub struct Record {
    /// Counts from 0.
    pub step: usize,
    pub occasion: Occasion,
    /// With its values.
    pub plan: Call,
    pub apply: Option<Call>,
    /// Whether an error kept the resources that it is not about from being planned.
    pub is_blocked: bool,
    pub requests: Vec<Request>,
    /// After an apply, the attributes of each resource and data source, by address.
    pub state: BTreeMap<String, Value>,
    /// After an apply or a destroy that met no injected fault.
    pub live: Snapshot,
}

impl Record {
    pub fn new(step: usize, occasion: Occasion, plan: Call) -> Self {
        Self {
            step,
            occasion,
            plan,
            apply: None,
            is_blocked: false,
            requests: Vec::new(),
            state: BTreeMap::new(),
            live: Snapshot::new(),
        }
    }

    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        std::iter::once(&self.plan).chain(&self.apply)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Behaviour {
    pub records: Vec<Record>,
    /// Each object that a provider wrote to, with the names of those providers.
    pub writers: BTreeMap<ObjectId, BTreeSet<String>>,
    /// What ended the recording early, such as a wait without an end.
    pub fault: Option<Fault>,
}

impl Behaviour {
    /// Whether something happened that cannot be put down to one of several resources.
    pub fn is_unattributable(&self) -> bool {
        let is_nameless = |call: &Call| call.crash.is_some() || call.errors().any(|error| error.address.is_none());
        self.fault.is_some() || self.records.iter().flat_map(Record::calls).any(is_nameless)
    }
}
