//! Notes the answers that could make a provider fail through no fault of its own.

use http::StatusCode;

use super::chain::{ApiRequest, Handled, Next};
use crate::cluster::api::Reply;
use crate::sync::lock;
use crate::wire::{Actor, Wire};

pub(super) fn intercept<'a>(wire: &'a Wire, request: &'a ApiRequest, next: Next<'a>) -> Handled<'a> {
    Box::pin(async move {
        let answer = next.run(wire, request).await?;
        // Discovery fails for any API service that is down, and clients go on without it.
        let Some(route) = &request.route else { return Ok(answer) };
        let (path, key) = (request.http.uri().path().to_owned(), &route.key);
        let status = answer.reply().map_or(StatusCode::OK, |reply| reply.status).as_u16();
        // An object's name may be a secret.
        tracing::debug!(provider = request.provider, "{} {} {status}", request.http.method(), key.plural);
        let mut inventory = lock(&wire.inventory);
        if answer.reply().is_none() && request.actor == Actor::Provider && !route.subresource {
            inventory.read.insert(path.clone());
            inventory.polls.entry(key.clone()).and_modify(|count| *count += 1);
        }
        if answer.reply().is_none()
            && !key.name.is_empty()
            && key.plural != "namespaces"
            && inventory.get(key).is_none()
        {
            inventory.incidents.preexisting.insert(key.name.clone(), path.clone());
        }
        let absent = answer.reply().filter(|reply| reply.status == StatusCode::NOT_FOUND);
        if absent.is_some() && request.is_read() && request.actor == Actor::Provider {
            inventory.missed.0.insert(key.clone());
        }
        let absent = absent.map(|reply| &reply.body["details"]).filter(|details| details["kind"] == "namespaces");
        inventory.absent_namespaces.extend(absent.and_then(|details| details["name"].as_str()).map(str::to_owned));
        let incidents = &mut inventory.incidents;
        match answer.reply().filter(|reply| is_about_the_cluster(reply)) {
            Some(reply) => {
                incidents.cluster_errors.insert(path, format!("it answered {}: {}", reply.status, reply.message()))
            }
            None => incidents.cluster_errors.remove(&path),
        };
        let is_policy =
            |it: &&Reply| it.status == StatusCode::FORBIDDEN && it.message().contains("violates PodSecurity");
        incidents.forbidden_pod =
            incidents.forbidden_pod.take().or(answer.reply().filter(is_policy).map(Reply::message));
        let is_refusal = |reply: &Reply| !reply.status.is_success() && reply.status != StatusCode::CONFLICT;
        incidents.is_write_refused |= !request.is_read() && answer.reply().is_some_and(is_refusal);
        drop(inventory);
        Ok(answer)
    })
}

/// Whether an answer speaks of the cluster's state and not of the request.
///
/// The API server also answers 403 and 500 to some invalid objects, with the same `reason`, so only its message tells.
fn is_about_the_cluster(reply: &Reply) -> bool {
    let says = |words: &[&str]| words.iter().any(|word| reply.message().contains(word));
    match reply.status.as_u16() {
        401 | 429 | 502..=504 => true,
        403 => says(&["is forbidden: User ", "attempting to grant RBAC permissions"]),
        500 => says(&["etcd", "failed calling webhook", "rpc error", "context deadline", "no space left"]),
        _ => false,
    }
}
