//! Everything that passes between one scenario and its cluster.
//!
//! A provider's requests come through the [`proxy`], and the harness's own writes through [`Wire::send`]. Both pass
//! the same chain of interceptors, which keeps the inventory from which snapshots and the clean-up are made.

pub mod admission;
mod cleanup;
mod connection;
mod injection;
mod interceptors;
mod inventory;
mod orphans;
pub mod proxy;
mod route;
mod server;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, OnceLock};

use futures::{StreamExt, TryStreamExt};
use http::Method;
use serde_json::Value;
use tfconform_core::add_ons::order::Written;
use tfconform_core::error::Fault;
use tfconform_core::object::foreign::Edit;
use tfconform_core::object::{ObjectId, text};
use tfconform_core::observation::{Request, Snapshot};

use crate::cluster::Cluster;
use crate::cluster::api::{self, Reply};
use crate::host::Host;
use crate::sync::lock;
use admission::Admission;
pub use cleanup::{Clearing, remove};
use connection::Connection;
pub use injection::Injection;
use interceptors::{Answer, ApiRequest};
pub use inventory::{Actor, Incidents, Missed};
use inventory::{Inventory, Origin, Tracked};
use route::Route;

const READS_AT_ONCE: usize = 8;

pub struct Wire {
    connection: Connection,
    inventory: Mutex<Inventory>,
    injection: Mutex<Injection>,
    admission: OnceLock<Admission>,
}

impl Wire {
    /// The harness plays the controller of `finalizers`.
    pub fn new(cluster: &Cluster, host: &Arc<Host>, finalizers: BTreeSet<String>) -> Arc<Self> {
        let connection = Connection {
            api: cluster.api.clone(),
            host: host.clone(),
            shared: cluster.foreign().cloned(),
            services: cluster.services().cloned(),
        };
        Self::over(connection, finalizers)
    }

    fn over(connection: Connection, finalizers: BTreeSet<String>) -> Arc<Self> {
        let inventory = Mutex::new(Inventory { finalizers, ..Inventory::default() });
        Arc::new(Self { connection, inventory, injection: Mutex::default(), admission: OnceLock::new() })
    }

    pub fn inject(&self, injection: Injection) {
        *lock(&self.injection) = injection;
    }

    /// Tells the wire that an engine call has ended.
    pub fn end_call(&self) {
        lock(&self.injection).end_call();
        lock(&self.inventory).polls.clear();
    }

    /// Whether a provider reads an object again and again in one engine call, as it does while it waits.
    pub fn is_polled(&self) -> bool {
        const MOST_WITHOUT_A_WAIT: usize = 3;
        lock(&self.inventory).polls.values().any(|count| *count > MOST_WITHOUT_A_WAIT)
    }

    /// The address of an object that the scenario has made or changed.
    pub fn route(&self, id: &ObjectId) -> Result<Route, Fault> {
        let route = lock(&self.inventory).routes.get(id).cloned();
        route.ok_or_else(|| Fault::Scenario(format!("{id} is not among the scenario's objects")))
    }

    /// A write of the harness's own.
    pub async fn send(
        &self,
        actor: Actor,
        method: Method,
        url: &str,
        kind: &str,
        body: &Value,
    ) -> Result<Reply, Fault> {
        match self.pass(actor, "", api::request(method, url, kind, body)?).await? {
            Answer::Whole(_, reply) => Ok(reply),
            _ => Err(Fault::Cluster(format!("a write to {url} got no answer"))),
        }
    }

    async fn pass(&self, actor: Actor, provider: &str, request: http::Request<bytes::Bytes>) -> Result<Answer, Fault> {
        interceptors::pass(self, &ApiRequest::new(actor, provider, request, self.connection.shared.is_some())).await
    }

    /// What the webhooks have changed since the last call.
    pub fn take_webhook_edits(&self) -> Vec<Edit> {
        self.admission().map(Admission::take_edits).unwrap_or_default()
    }

    /// Those of `objects` that are no longer as a provider's last write left them.
    pub fn written_by_others(&self, objects: &Snapshot) -> BTreeSet<ObjectId> {
        let inventory = lock(&self.inventory);
        let is_untouched = |id: &ObjectId, object: &Value| {
            inventory
                .objects
                .iter()
                .any(|it| it.id == *id && it.provider_s_version == text(object, "/metadata/resourceVersion"))
        };
        objects.iter().filter(|(id, object)| !is_untouched(id, object)).map(|(id, _)| id.clone()).collect()
    }

    /// The fixtures and whatever the scenario wrote to, as they are now.
    pub async fn snapshot(&self) -> Result<Snapshot, Fault> {
        self.snapshot_like(&Snapshot::new()).await
    }

    /// A snapshot that can be compared with `other`: it also looks for that one's objects, in their API versions.
    pub async fn snapshot_like(&self, other: &Snapshot) -> Result<Snapshot, Fault> {
        let urls: BTreeSet<_> = {
            let inventory = lock(&self.inventory);
            let alike = other.iter().filter_map(|(id, object)| {
                let version = text(object, "/apiVersion").rsplit('/').next()?.to_owned();
                Some(Route { version, ..inventory.routes.get(id)?.clone() })
            });
            let rest = inventory.objects.iter().filter(|tracked| !other.contains_key(&tracked.id));
            alike.chain(rest.map(|tracked| tracked.route.clone())).map(|route| route.url()).collect()
        };
        let read = futures::stream::iter(&urls).map(|url| self.connection.api.get(url)).buffer_unordered(READS_AT_ONCE);
        let objects: Vec<_> = read.try_collect().await?;
        Ok(objects.into_iter().flatten().map(|object| (ObjectId::of(&object), object)).collect())
    }

    /// The objects that `actor` created.
    pub fn made_by(&self, actor: Actor) -> BTreeSet<ObjectId> {
        let inventory = lock(&self.inventory);
        let made = inventory.objects.iter().filter(|tracked| matches!(tracked.origin, Origin::Made(by) if by == actor));
        made.map(|tracked| tracked.id.clone()).collect()
    }

    /// The objects that the providers created, from the oldest on.
    pub fn written(&self) -> Vec<Written> {
        let written = |tracked: &Tracked| {
            let is_by_helm = tracked.creator.as_ref()? == "helm";
            Some(Written { id: tracked.id.clone(), plural: tracked.route.key.plural.clone(), is_by_helm })
        };
        lock(&self.inventory).objects.iter().filter_map(written).collect()
    }

    /// What the providers have looked for in vain since the last call.
    pub fn take_missed(&self) -> Missed {
        std::mem::take(&mut lock(&self.inventory).missed)
    }

    /// Those of the missed objects that the scenario has made at any time.
    pub fn ever_made(&self, missed: &Missed) -> BTreeSet<ObjectId> {
        let inventory = lock(&self.inventory);
        inventory.routes.iter().filter(|(_, route)| missed.0.contains(&route.key)).map(|(id, _)| id.clone()).collect()
    }

    /// Whether `actor` created this very object, and not only one of its name.
    pub fn is_made_by(&self, actor: Actor, object: &Value) -> bool {
        let is_it = |tracked: &Tracked| tracked.uid == text(object, "/metadata/uid");
        lock(&self.inventory).objects.iter().any(|it| is_it(it) && matches!(it.origin, Origin::Made(by) if by == actor))
    }

    pub fn has_borrowed(&self) -> bool {
        lock(&self.inventory).objects.iter().any(|tracked| matches!(tracked.origin, Origin::Borrowed(_)))
    }

    /// The provider's writes since the last call.
    pub fn take_requests(&self) -> Vec<Request> {
        std::mem::take(&mut lock(&self.inventory).requests)
    }

    /// The same, which stay to be taken.
    pub fn requests(&self) -> Vec<Request> {
        lock(&self.inventory).requests.clone()
    }

    /// Whether a provider has sent a create for an object since the last [`Self::take_requests`].
    pub fn has_sent_a_create(&self, id: &ObjectId) -> bool {
        let name = id.to_string();
        lock(&self.inventory).requests.iter().any(|it| it.method == "POST" && it.object.as_ref() == Some(&name))
    }

    /// How many requests [`Self::take_requests`] would give.
    pub fn request_count(&self) -> usize {
        lock(&self.inventory).requests.len()
    }

    /// The paths that a provider has read since the last call.
    pub fn take_reads(&self) -> BTreeSet<String> {
        std::mem::take(&mut lock(&self.inventory).read)
    }

    pub fn take_incidents(&self) -> Incidents {
        std::mem::take(&mut lock(&self.inventory).incidents)
    }

    /// The namespaces that requests have missed since the last call.
    pub fn take_absent_namespaces(&self) -> BTreeSet<String> {
        std::mem::take(&mut lock(&self.inventory).absent_namespaces)
    }

    pub fn writers(&self) -> BTreeMap<ObjectId, BTreeSet<String>> {
        lock(&self.inventory).writers.clone()
    }

    pub fn field_managers(&self) -> BTreeSet<String> {
        lock(&self.inventory).field_managers.clone()
    }

    pub fn claimed(&self) -> BTreeSet<ObjectId> {
        lock(&self.inventory).claimed.clone()
    }

    /// Every Secret that a write returned.
    pub fn secrets(&self) -> Vec<Value> {
        lock(&self.inventory).secrets.clone()
    }

    /// The body of every write that the API server refused.
    pub fn refused(&self) -> Vec<Value> {
        lock(&self.inventory).refused.clone()
    }

    pub fn api_epoch(&self) -> u64 {
        lock(&self.inventory).api_epoch
    }
}
