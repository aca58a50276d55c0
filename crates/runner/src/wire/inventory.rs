//! The objects that a scenario has made or changed, learnt from the writes that went by.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use tfconform_core::add_ons::foreign_kinds::plural;
use tfconform_core::error::Fault;
use tfconform_core::object::{ObjectId, items, text};
use tfconform_core::observation::Request;

use super::route::{Key, Route};
use crate::host::Record;

/// Who sends a write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Actor {
    Provider,
    Setup,
    /// A `patch` or `delete` step, a provisioner, or the harness as it asks the API server something.
    Step,
}

#[derive(Clone, Debug)]
pub enum Origin {
    Made(Actor),
    /// It was there before, like this.
    Borrowed(Value),
}

#[derive(Debug)]
pub struct Tracked {
    pub route: Route,
    pub id: ObjectId,
    pub stable: ObjectId,
    pub uid: String,
    pub origin: Origin,
    /// The name of the provider that created it, if one did.
    pub creator: Option<String>,
    /// Whether it was written to after it was made.
    pub changed: bool,
    /// Whether it had a finalizer after the last write that went by.
    pub has_finalizer: bool,
    /// Its `resourceVersion` after a provider's last write, if there was one.
    pub provider_s_version: String,
    /// Its entry in the journal, on a cluster that outlives the run.
    pub record: Option<Record>,
}

#[derive(Debug, Default)]
pub struct Inventory {
    /// While the finalizers take their time: since when each object, by its address, has been seen to be going.
    pub going_since: Option<BTreeMap<String, std::time::Instant>>,
    /// In order of appearance.
    pub objects: Vec<Tracked>,
    /// The address of everything that was ever among `objects`.
    pub routes: BTreeMap<ObjectId, Route>,
    /// What the scenario made and the harness has cleared away.
    pub cleared: BTreeSet<Key>,
    pub requests: Vec<Request>,
    /// Each object that a provider wrote to, with the names of those providers.
    pub writers: BTreeMap<ObjectId, BTreeSet<String>>,
    /// The names in `managedFields` of all whose writes went by.
    pub field_managers: BTreeSet<String>,
    /// The finalizers whose controller the harness plays.
    pub finalizers: BTreeSet<String>,
    /// The fixtures that the provider deleted, and so must have taken for its own.
    pub claimed: BTreeSet<ObjectId>,
    pub secrets: Vec<Value>,
    /// The body of each write that the API server refused.
    pub refused: Vec<Value>,
    /// The paths of the objects and lists that a provider has read.
    pub read: BTreeSet<String>,
    /// For each object that a provider has written to in this engine call, how often it has read it since.
    pub polls: BTreeMap<Key, usize>,
    /// Goes up whenever the set of served kinds may have changed.
    pub api_epoch: u64,
    pub incidents: Incidents,
    /// The namespaces of which the server has said that they do not exist.
    pub absent_namespaces: BTreeSet<String>,
    pub missed: Missed,
}

/// The objects that a provider asked for, and that were not there.
#[derive(Debug, Default)]
pub struct Missed(pub(super) BTreeSet<Key>);

impl Missed {
    pub fn has(&self, id: &ObjectId) -> bool {
        let ObjectId { group, kind, namespace, name } = id.clone();
        self.0.contains(&Key { group, plural: plural(&kind), namespace, name })
    }

    pub fn has_any_in(&self, namespace: &str) -> bool {
        self.0.iter().any(|key| key.namespace == namespace)
    }
}

/// What went wrong on the wire through no fault of the provider's.
#[derive(Clone, Debug, Default)]
pub struct Incidents {
    /// Why the proxy did not pass a request on.
    pub fault: Option<Fault>,
    /// By path, the answers that speak of the cluster's state and not of the request, unless a retry got through.
    pub cluster_errors: BTreeMap<String, String>,
    /// The names of objects that the provider met and that the scenario did not make, each with its address.
    pub preexisting: BTreeMap<String, String>,
    /// Whether the API server refused a write for another reason than a conflict.
    pub is_write_refused: bool,
    /// Why Pod Security admission refused a pod. Its status has no cause, so only the message tells.
    pub forbidden_pod: Option<String>,
    /// Why a webhook of a module gave no answer, although there was time for its pods to get ready.
    pub unserved: Option<String>,
    /// Whether the proxy failed a request on purpose.
    pub has_injected: bool,
}

impl Inventory {
    pub fn get(&self, key: &Key) -> Option<&Tracked> {
        self.objects.iter().find(|tracked| tracked.route.key == *key)
    }

    /// Whether the scenario made an object, its owner or its namespace.
    pub fn answers_for(&self, object: &Value) -> bool {
        let owners = items(object, "/metadata/ownerReferences").iter().map(|owner| text(owner, "/uid"));
        let uids: Vec<_> = owners.chain([text(object, "/metadata/uid")]).collect();
        self.objects.iter().filter(|tracked| matches!(tracked.origin, Origin::Made(_))).any(|tracked| {
            uids.contains(&tracked.uid.as_str())
                || (tracked.id.is_namespace() && tracked.id.name == text(object, "/metadata/namespace"))
        })
    }

    /// Enters an object, in place of any earlier one of its name.
    pub fn enter(&mut self, route: Route, object: &Value, origin: Origin, record: Option<Record>) {
        self.forget(&route.key);
        let (id, stable) = (ObjectId::of(object), ObjectId::stable(object));
        self.routes.insert(id.clone(), route.clone());
        let uid = text(object, "/metadata/uid").to_owned();
        self.objects.push(Tracked {
            route,
            id,
            stable,
            uid,
            origin,
            creator: None,
            changed: false,
            has_finalizer: false,
            provider_s_version: String::new(),
            record,
        });
    }

    pub fn forget(&mut self, key: &Key) {
        let gone = self.objects.extract_if(.., |tracked| tracked.route.key == *key);
        gone.filter_map(|tracked| tracked.record).for_each(|record| record.close());
    }

    /// Notes a write that succeeded.
    pub fn wrote(&mut self, actor: Actor, provider: &str, route: &Route, effect: Effect, object: &Value) {
        let Some(tracked) = self.objects.iter_mut().find(|tracked| tracked.route.key == route.key) else { return };
        tracked.changed |= effect != Effect::Created;
        // The reply for a subresource, such as a scale, need not show the object's finalizers.
        let may_be_hidden = tracked.has_finalizer && route.subresource;
        tracked.has_finalizer = may_be_hidden || !items(object, "/metadata/finalizers").is_empty();
        self.api_epoch += u64::from(tracked.id.extends_api());
        if actor != Actor::Provider {
            return;
        }
        if effect == Effect::Created {
            tracked.creator = Some(provider.to_owned());
        }
        self.polls.insert(route.key.clone(), 0);
        tracked.route.version.clone_from(&route.version);
        text(object, "/metadata/resourceVersion").clone_into(&mut tracked.provider_s_version);
        self.writers.entry(tracked.id.clone()).or_default().insert(provider.to_owned());
        if effect == Effect::Deleted && matches!(tracked.origin, Origin::Made(Actor::Setup)) {
            self.claimed.insert(tracked.id.clone());
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Created,
    Changed,
    Deleted,
}
