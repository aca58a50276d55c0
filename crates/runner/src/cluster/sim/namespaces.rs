//! The namespace controller's work, without the 5 s that it waits first. It still runs, and finishes what is left here.

use futures::future::try_join_all;
use http::{Method, StatusCode};
use serde_json::{Value, json};
use tfconform_core::error::Fault;
use tfconform_core::object::{is_being_deleted, items};

use crate::cluster::Api;
use crate::cluster::api::JSON;
use crate::sync::Backoff;
use tfconform_core::object::text;

pub(super) fn is_due(namespace: &Value) -> bool {
    is_being_deleted(namespace) && namespace["spec"]["finalizers"] == json!(["kubernetes"])
}

pub(super) async fn finalize(api: &Api, url: &str, uid: &str) -> Result<(), Fault> {
    let (kinds, mut backoff) = (api.kinds().await?, Backoff::seconds(4));
    while let Some(namespace) = api.get(url).await?.filter(|it| is_due(it) && it["metadata"]["uid"] == uid) {
        let name = Some(text(&namespace, "/metadata/name"));
        let collections = kinds.iter().filter(|kind| kind.namespaced).map(|kind| kind.collection(name));
        if !try_join_all(collections.map(|url| empty(api, url))).await?.contains(&false) {
            // Its `resourceVersion` keeps this from hitting a later namespace of the same name.
            let finalized = json!({"metadata": namespace["metadata"], "spec": {"finalizers": []}});
            api.call(Method::PUT, &format!("{url}/finalize"), JSON, &finalized).await?;
        }
        if !backoff.wait().await {
            break;
        }
    }
    Ok(())
}

/// Deletes the objects of a collection, waits a little for them to go, and says whether it was empty already.
async fn empty(api: &Api, url: String) -> Result<bool, Fault> {
    if is_empty(api, &url).await? {
        return Ok(true);
    }
    api.call(Method::DELETE, &url, JSON, &json!({"propagationPolicy": "Background"})).await?;
    let mut backoff = Backoff::seconds(1);
    while !is_empty(api, &url).await? && backoff.wait().await {}
    Ok(false)
}

async fn is_empty(api: &Api, url: &str) -> Result<bool, Fault> {
    let list = api.call(Method::GET, &format!("{url}?limit=1"), JSON, &Value::Null).await?;
    // Kinds such as `Binding` can only be created, and are never stored.
    Ok(list.status == StatusCode::METHOD_NOT_ALLOWED
        || (list.status.is_success() && items(&list.body, "/items").is_empty()))
}
