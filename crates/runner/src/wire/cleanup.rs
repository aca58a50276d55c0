//! Taking a scenario's objects off the cluster, and playing the controller of its finalizers.

use std::time::{Duration, Instant};

use http::{Method, StatusCode};
use serde_json::{Value, json};
use tfconform_core::error::Fault;
use tfconform_core::object::finalizers::is_built_in;
use tfconform_core::object::is_being_deleted;
use tfconform_core::object::{ObjectId, items, text};

use super::inventory::{Origin, Tracked};
use super::route::Route;
use super::{Actor, Wire};
use crate::cluster::api::{Api, JSON, JSON_PATCH};
use crate::sync::{Backoff, lock};

pub(super) const DELETE_SECONDS: u64 = 60;
const SLOW_FINALIZER: Duration = Duration::from_secs(3);
const RELEASE_PAUSE: Duration = Duration::from_millis(250);

#[derive(Clone, Copy)]
pub enum Clearing<'a> {
    All,
    /// Leaves the fixtures that nobody has changed, but for these.
    ForTwin(&'a [ObjectId]),
    /// By their stable ids.
    Only(&'a [ObjectId]),
}

impl Clearing<'_> {
    fn takes(self, tracked: &Tracked) -> bool {
        match self {
            Self::All => true,
            Self::ForTwin(unwanted) => {
                tracked.changed
                    || !matches!(tracked.origin, Origin::Made(Actor::Setup))
                    || unwanted.contains(&tracked.id)
            }
            Self::Only(ids) => ids.contains(&tracked.stable),
        }
    }
}

/// Takes some finalizers off an object that is being deleted. If it has changed meanwhile, a later call will.
async fn strip(api: &Api, url: &str, object: &Value, goes: impl Fn(&str) -> bool) -> Result<(), Fault> {
    let held = items(object, "/metadata/finalizers");
    let kept: Vec<_> = held.iter().filter(|finalizer| !goes(text(finalizer, ""))).collect();
    if kept.len() < held.len() && object.pointer("/metadata/deletionTimestamp").is_some() {
        let patch = json!([
            {"op": "test", "path": "/metadata/uid", "value": object["metadata"]["uid"]},
            {"op": "test", "path": "/metadata/finalizers", "value": held},
            {"op": "replace", "path": "/metadata/finalizers", "value": kept},
        ]);
        api.call(Method::PATCH, url, JSON_PATCH, &patch).await?;
    }
    Ok(())
}

/// Takes the object with this uid one stage nearer to being gone, and says what it still waits for.
pub async fn remove(api: &Api, url: &str, uid: &str, goes: impl Fn(&str) -> bool) -> Result<Option<String>, Fault> {
    let reply = api.delete(url, uid).await?;
    if reply.status == StatusCode::NOT_FOUND {
        return Ok(None);
    }
    let Some(object) = api.get(url).await?.filter(|object| object["metadata"]["uid"] == uid) else {
        return Ok(None);
    };
    strip(api, url, &object, goes).await?;
    let held = || format!("its finalizers are {}", object["metadata"]["finalizers"]);
    Ok(Some(reply.accepted().map_or_else(|refusal| refusal, |_| held())))
}

impl Wire {
    /// Releases the scenario's finalizers from objects that a namespace or an owner takes with it. Never returns.
    pub async fn release_finalizers(&self) -> Fault {
        loop {
            tokio::time::sleep(RELEASE_PAUSE).await;
            self.release_all().await;
        }
    }

    async fn release_all(&self) {
        // A webhook may also put one on in a controller's write.
        let may_be_held = |tracked: &&Tracked| tracked.has_finalizer || self.admission().is_some();
        let urls: Vec<_> = lock(&self.inventory).objects.iter().filter(may_be_held).map(|it| it.route.url()).collect();
        for url in urls {
            // A cluster in trouble is noticed by whoever waits for it.
            let _ = self.release(&url).await;
        }
    }

    /// Has each finalizer take some seconds during `work`, as a real controller's does. They have all ended afterwards.
    pub async fn with_slow_finalizers<T>(&self, work: impl Future<Output = T>) -> T {
        lock(&self.inventory).going_since = Some(Default::default());
        let done = work.await;
        lock(&self.inventory).going_since = None;
        self.release_all().await;
        done
    }

    fn is_still_finalizing(&self, url: &str) -> bool {
        match &mut lock(&self.inventory).going_since {
            Some(since) => since.entry(url.to_owned()).or_insert_with(Instant::now).elapsed() < SLOW_FINALIZER,
            None => false,
        }
    }

    pub(super) async fn release(&self, url: &str) -> Result<(), Fault> {
        let ours = lock(&self.inventory).finalizers.clone();
        if ours.is_empty() {
            return Ok(());
        }
        match self.connection.api.get(url).await? {
            Some(object) if is_being_deleted(&object) && self.is_still_finalizing(url) => Ok(()),
            Some(object) if self.connection.shared.is_none() || lock(&self.inventory).answers_for(&object) => {
                strip(&self.connection.api, url, &object, |finalizer| ours.contains(finalizer)).await
            }
            _ => Ok(()),
        }
    }

    /// Deletes what the scenario made, newest first, waits until it is gone, and puts back what it borrowed.
    pub async fn clear(&self, which: Clearing<'_>) -> Result<(), Fault> {
        let _served = self.connection.services.as_ref().map(|services| services.serve_all());
        let (mut made, mut borrowed) = (Vec::new(), Vec::new());
        for tracked in lock(&self.inventory).objects.iter().rev().filter(|tracked| which.takes(tracked)) {
            match &tracked.origin {
                Origin::Made(_) => made.push((tracked.route.clone(), tracked.uid.clone(), tracked.id.clone())),
                Origin::Borrowed(object) => borrowed.push((tracked.route.clone(), object.clone())),
            }
        }
        let ours = lock(&self.inventory).finalizers.clone();
        // On a shared cluster a real controller may have work to do first.
        let goes = |name: &str| ours.contains(name) || (self.connection.shared.is_none() && !is_built_in(name));
        let mut backoff = Backoff::seconds(DELETE_SECONDS);
        while !made.is_empty() {
            let mut left = Vec::new();
            let mut obstacle = String::new();
            for (route, uid, id) in made {
                if let Some(cause) = remove(&self.connection.api, &route.url(), &uid, goes).await? {
                    obstacle = format!("{id} is still there after {DELETE_SECONDS} s: {cause}");
                    left.push((route, uid, id));
                } else {
                    self.remove_recreated(&route).await?;
                    let mut inventory = lock(&self.inventory);
                    inventory.cleared.insert(route.key.clone());
                    inventory.api_epoch += u64::from(id.extends_api());
                    inventory.forget(&route.key);
                }
            }
            made = left;
            if !made.is_empty() && !backoff.wait().await {
                return Err(Fault::Cleanup(obstacle));
            }
        }
        if !matches!(which, Clearing::Only(_)) {
            let ever: Vec<_> = lock(&self.inventory).routes.keys().cloned().collect();
            let is_gone = |id: &ObjectId| lock(&self.inventory).objects.iter().all(|it| it.id != *id);
            self.remove_orphans_of(&Vec::from_iter(ever.into_iter().filter(is_gone))).await?;
        }
        for (route, object) in borrowed {
            self.restore(&route, object).await?;
            lock(&self.inventory).forget(&route.key);
        }
        Ok(())
    }

    /// A controller that writes by server-side apply can bring back an object that has just gone, with a new uid.
    ///
    /// On a shared cluster that cannot be told from someone else's, so it stays.
    pub(super) async fn remove_recreated(&self, route: &Route) -> Result<(), Fault> {
        let (api, url) = (&self.connection.api, route.url());
        if self.connection.shared.is_none()
            && let Some(object) = api.get(&url).await?
        {
            remove(api, &url, text(&object, "/metadata/uid"), |name| !is_built_in(name)).await?;
        }
        Ok(())
    }

    async fn restore(&self, route: &Route, mut object: Value) -> Result<(), Fault> {
        // What a controller made for the scenario's own objects goes with them.
        if self.connection.shared.is_some() {
            return Ok(());
        }
        let orphan = !items(&object, "/metadata/ownerReferences").is_empty();
        if let Some(metadata) = object["metadata"].as_object_mut() {
            metadata.retain(|key, _| !matches!(key.as_str(), "uid" | "resourceVersion" | "creationTimestamp"));
        }
        let reply = match self.connection.api.get(&route.url()).await? {
            Some(now) => {
                object["metadata"]["resourceVersion"] = now["metadata"]["resourceVersion"].clone();
                self.connection.api.call(Method::PUT, &route.url(), JSON, &object).await?
            }
            None if orphan => return Ok(()),
            None => self.connection.api.post(&route.collection(), &object).await?,
        };
        // Its namespace went, or a controller was quicker to make it again.
        if reply.status == StatusCode::NOT_FOUND || reply.body["reason"] == "AlreadyExists" {
            return Ok(());
        }
        let failed = |cause| Fault::Cleanup(format!("cannot put {} back as it was: {cause}", ObjectId::of(&object)));
        reply.accepted().map(drop).map_err(failed)
    }
}
