//! A scenario's `setup` objects, and the definitions that are missing from them.

use http::{Method, StatusCode};
use serde_json::{Value, json};
use tfconform_core::checks::undefined;
use tfconform_core::error::Fault;
use tfconform_core::object::diff::missing;
use tfconform_core::object::{KindName, ObjectId, items, text};
use tfconform_core::observation::{Call, StepObservation, WantedKind};

use super::testbed::Testbed;
use crate::cluster::api::{JSON, JSON_PATCH, MERGE_PATCH};
use crate::sync::Backoff;
use crate::wire::Actor;

const READY_SECONDS: u64 = 30;

fn is_made_by_every_cluster(id: &ObjectId) -> bool {
    match (id.qualified_kind().as_str(), id.name.as_str()) {
        ("Service", "kubernetes") => id.namespace == "default",
        ("ServiceAccount", "default") | ("ConfigMap", "kube-root-ca.crt") => true,
        ("Namespace", name) => matches!(name, "default" | "kube-system" | "kube-public" | "kube-node-lease"),
        _ => false,
    }
}

impl Testbed<'_> {
    /// Creates, in order, those that are not there, but for `unwanted`.
    pub async fn create_fixtures(&self, unwanted: &[ObjectId]) -> Result<(), Fault> {
        let (api, made) = (&self.cluster.api, self.wire.made_by(Actor::Setup));
        for object in &self.scenario.setup {
            let mut id = ObjectId::of(object);
            let unserved =
                || Fault::Scenario(format!("the cluster does not serve {} {}", text(object, "/apiVersion"), id.kind));
            let Some(kind) = api.kind_of(object).await? else {
                // Its definition may be among the unwanted.
                if unwanted.iter().any(ObjectId::is_crd) { continue } else { return Err(unserved()) }
            };
            let collection = kind.collection(Some(&id.namespace));
            match (kind.namespaced, id.namespace.is_empty()) {
                (true, true) => id.namespace = "default".to_owned(),
                (false, _) => id.namespace.clear(),
                _ => {}
            }
            let url = format!("{collection}/{}", id.name);
            if unwanted.contains(&id) || (made.contains(&id) && api.get(&url).await?.is_some()) {
                continue;
            }
            if is_made_by_every_cluster(&id) && self.adopt(&id, &url, object).await? {
                continue;
            }
            let mut backoff = Backoff::seconds(5);
            let created = loop {
                let reply = self.wire.send(Actor::Setup, Method::POST, &collection, JSON, object).await?;
                // A new kind is listed a moment before it is served, and a new namespace gets its account late.
                let early =
                    reply.status == StatusCode::NOT_FOUND || reply.message().contains("looking up service account");
                if !early || !backoff.wait().await {
                    break reply.accepted();
                }
            };
            // A controller may have been quicker.
            if created.is_err() && is_made_by_every_cluster(&id) && self.adopt(&id, &url, object).await? {
                continue;
            }
            created.map_err(|cause| Fault::Scenario(format!("cannot create {id}: {cause}")))?;
            if id.is_crd() {
                self.await_definition(&url, object).await?;
            }
        }
        Ok(())
    }

    /// Gives an object that the cluster makes by itself the values of a setup object. Returns whether it is there.
    async fn adopt(&self, id: &ObjectId, url: &str, object: &Value) -> Result<bool, Fault> {
        let Some(live) = self.cluster.api.get(url).await? else { return Ok(false) };
        // The cluster's certificate and the API server's address are not the scenario's to choose.
        if !matches!(id.kind.as_str(), "ConfigMap" | "Service") && !missing(&live, object).is_empty() {
            let reply = self.wire.send(Actor::Setup, Method::PATCH, url, MERGE_PATCH, object).await?;
            reply.accepted().map_err(|cause| Fault::Scenario(format!("cannot change {id}: {cause}")))?;
        }
        Ok(true)
    }

    /// The kinds that a step failed over because nobody defined them.
    pub async fn undefined_kinds(&self, observed: &StepObservation) -> Result<Vec<WantedKind>, Fault> {
        let mut all = Vec::new();
        // A module or a sweep tries values of its own, which a provider is right to reject.
        if self.scenario.has_own_values || self.scenario.surroundings.is_some() {
            return Ok(all);
        }
        for error in observed.calls().flat_map(Call::errors).filter(|error| error.from_provider) {
            for wanted in undefined::suspects(self.scenario, &self.workspace.given_blocks()?, error) {
                let served = self.cluster.api.kinds_of(&wanted.api_version).await?;
                if !served.iter().any(|it| it.name == wanted.kind) {
                    all.push(wanted);
                }
            }
        }
        Ok(all)
    }

    /// Waits until clients can find a new definition's kind.
    pub async fn await_definition(&self, url: &str, definition: &Value) -> Result<(), Fault> {
        let api = &self.cluster.api;
        let name = KindName {
            kind: text(definition, "/spec/names/kind").into(),
            group: Some(text(definition, "/spec/group").into()),
        };
        let served = items(definition, "/spec/versions").iter().filter(|version| version["served"] == true);
        let samples = served.map(|version| {
            json!({"apiVersion": format!("{}/{}", text(definition, "/spec/group"), text(version, "/name")), "kind": name.kind})
        });
        let mut backoff = Backoff::seconds(READY_SECONDS);
        for sample in samples {
            while api.kind_of(&sample).await?.is_none() || api.kind(&name).await?.is_none() {
                if !backoff.wait().await {
                    let conditions = &api.get(url).await?.unwrap_or_default()["status"]["conditions"];
                    return Err(Fault::Scenario(format!("{name} is not served after {READY_SECONDS} s: {conditions}")));
                }
            }
        }
        if self.cluster.foreign().is_some() || self.context.settings.fresh_provider {
            return Ok(());
        }
        // The API server holds back each create by 2 s while a definition is new, for its peers' sake. It has none here.
        let live = api.get(url).await?.unwrap_or_default();
        let dated = |index| json!({"op": "add", "path": format!("/status/conditions/{index}/lastTransitionTime"), "value": "2000-01-01T00:00:00Z"});
        let patch = (0..items(&live, "/status/conditions").len()).map(dated).collect();
        api.call(Method::PATCH, &format!("{url}/status"), JSON_PATCH, &patch).await.map(drop)
    }
}
