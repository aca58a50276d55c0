//! A stand-in for what a test cluster lacks: a kubelet with its scheduler, a volume provisioner and a load balancer.
//!
//! Each controller is a pure function from an object and the policy to one write, which causes the event for the next.

mod claims;
mod load_balancers;
mod namespaces;
mod pods;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::stream;
use futures::stream::{BoxStream, StreamExt};
use k8s_openapi::api::core::v1::{Namespace, PersistentVolume, PersistentVolumeClaim, Pod, Service};
use k8s_openapi::api::networking::v1::Ingress;
use kube::api::{ApiResource, DynamicObject};
use kube::runtime::{WatchStreamExt, watcher};
use serde_json::{Value, json};
use tfconform_core::error::Fault;
use tfconform_core::object::policy::Policy;
use tfconform_core::object::{items, text};
use tokio_util::task::AbortOnDropHandle;

use super::Api;
use crate::sync::lock;

/// So that `managedFields` gives its writes to a controller.
const AS_SIMULATOR: &str = "fieldManager=tfconform-simulator";
const WRITES_AT_ONCE: usize = 16;

#[derive(Debug, PartialEq)]
enum Write {
    Create { collection: String, object: Value, after: Duration },
    Status(Value),
    Delete { after: Duration },
    Finalize,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Orders {
    pub policy: Policy,
    /// Whether to empty a namespace at once, for which the real controller waits 5 s.
    pub hastens_namespaces: bool,
}

/// It stops when it is dropped.
pub(super) struct Simulator {
    player: Player,
    pub has_node: bool,
    watching: AbortOnDropHandle<()>,
}

#[derive(Clone)]
struct Player {
    api: Api,
    kinds: Vec<ApiResource>,
    orders: Arc<Mutex<Orders>>,
}

impl Simulator {
    /// With the version of a `node` to play, it also runs the pods.
    pub async fn start(api: &Api, node: Option<&semver::Version>) -> Result<Self, Fault> {
        let mut kinds = vec![
            ApiResource::erase::<Namespace>(&()),
            ApiResource::erase::<PersistentVolume>(&()),
            ApiResource::erase::<PersistentVolumeClaim>(&()),
            ApiResource::erase::<Service>(&()),
            ApiResource::erase::<Ingress>(&()),
        ];
        if let Some(version) = node {
            api.post("/api/v1/nodes", &pods::node(version)).await?.accepted().map_err(Fault::Cluster)?;
            kinds.push(ApiResource::erase::<Pod>(&()));
        }
        let client = api.client()?;
        let watch = |kind: &ApiResource| -> BoxStream<'static, _> {
            let (all, kind) = (kube::Api::<DynamicObject>::all_with(client.clone(), kind), kind.clone());
            watcher(all, watcher::Config::default())
                .default_backoff()
                .applied_objects()
                .map(move |it| (kind.clone(), it))
                .boxed()
        };
        let events = stream::select_all(kinds.iter().map(watch));
        let player = Player { api: api.clone(), kinds, orders: Arc::default() };
        let playing = player.clone();
        let watching = tokio::spawn(events.for_each_concurrent(WRITES_AT_ONCE, move |(kind, object)| {
            let player = playing.clone();
            async move {
                // A write fails on a conflict with another, whose event then follows. The health check notices a dead server.
                if let Some(object) = object.ok().and_then(|it| serde_json::to_value(it).ok()) {
                    let _ = player.advance(&kind, &object).await;
                }
            }
        }));
        Ok(Self { player, has_node: node.is_some(), watching: AbortOnDropHandle::new(watching) })
    }

    pub fn has_stopped(&self) -> bool {
        self.watching.is_finished()
    }

    /// Takes on new orders, and gives the objects that were held back what they now allow.
    pub async fn follow(&self, orders: Orders) -> Result<(), Fault> {
        let Player { api, kinds, .. } = &self.player;
        if std::mem::replace(&mut *lock(&self.player.orders), orders).policy == orders.policy {
            return Ok(());
        }
        for kind in kinds {
            for object in items(&api.get(&url(kind, &Value::Null)).await?.unwrap_or_default(), "/items") {
                self.player.advance(kind, object).await?;
            }
        }
        Ok(())
    }
}

impl Player {
    async fn advance(&self, kind: &ApiResource, object: &Value) -> Result<(), Fault> {
        let (Orders { policy, hastens_namespaces }, api) = (*lock(&self.orders), &self.api);
        let (url, uid) = (url(kind, object), text(object, "/metadata/uid"));
        let write = match kind.kind.as_str() {
            "Pod" => pods::advance(object, &url, policy.pods),
            "PersistentVolumeClaim" => claims::provide(object, policy.claims),
            "PersistentVolume" => claims::reclaim(object),
            "Namespace" => (hastens_namespaces && namespaces::is_due(object)).then_some(Write::Finalize),
            _ => load_balancers::provide(object, &kind.kind, policy.load_balancers),
        };
        match write {
            Some(Write::Create { collection, object, after }) => {
                tokio::time::sleep(after).await;
                let is_still_due =
                    after.is_zero() || api.get(&url).await?.is_some_and(|it| it["metadata"]["uid"] == uid);
                if is_still_due {
                    api.post(&format!("{collection}?{AS_SIMULATOR}"), &object).await?;
                }
            }
            Some(Write::Status(status)) => {
                api.merge(
                    &format!("{url}/status?{AS_SIMULATOR}"),
                    &json!({"metadata": {"uid": uid}, "status": status}),
                )
                .await?;
            }
            Some(Write::Delete { after }) => {
                tokio::time::sleep(after).await;
                api.delete(&url, uid).await?;
            }
            Some(Write::Finalize) => namespaces::finalize(api, &url, uid).await?,
            None => {}
        }
        Ok(())
    }
}

/// The address of an object, or for null that of all of its kind.
fn url(kind: &ApiResource, object: &Value) -> String {
    let root = if kind.group.is_empty() { "api" } else { "apis" };
    let part = |lead: &str, pointer| match text(object, pointer) {
        "" => String::new(),
        name => format!("{lead}/{name}"),
    };
    format!(
        "/{root}/{}{}/{}{}",
        kind.api_version,
        part("/namespaces", "/metadata/namespace"),
        kind.plural,
        part("", "/metadata/name")
    )
}
