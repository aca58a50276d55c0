//! Records each of a provider's writes, with its body as JSON, and each request that met an injected fault.

use tfconform_core::object::{ObjectId, text};
use tfconform_core::observation::Request;

use super::chain::{Answer, ApiRequest, Handled, Next};
use crate::sync::lock;
use crate::wire::Wire;
use crate::wire::inventory::Actor;

pub(super) fn intercept<'a>(wire: &'a Wire, request: &'a ApiRequest, next: Next<'a>) -> Handled<'a> {
    Box::pin(async move {
        let answer = next.run(wire, request).await?;
        let (status, reply) = match &answer {
            Answer::Injected(response) => (response.as_ref().map_or(0, |it| it.status().as_u16()), None),
            Answer::Whole(_, reply) if request.write_route().is_some() => (reply.status.as_u16(), Some(reply)),
            _ => return Ok(answer),
        };
        if reply.is_some_and(|reply| !reply.status.is_success()) {
            lock(&wire.inventory).refused.push(request.body.clone());
        }
        let (Actor::Provider, Some(route)) = (request.actor, &request.route) else { return Ok(answer) };
        let route = match reply.filter(|_| route.key.name.is_empty()) {
            Some(reply) => route.named(text(&reply.body, "/metadata/name")),
            None => route.clone(),
        };
        let mut inventory = lock(&wire.inventory);
        let never_made = || {
            let id = ObjectId { namespace: route.key.namespace.clone(), ..ObjectId::stable(&request.body) };
            (reply.is_none() && !id.kind.is_empty() && !id.name.is_empty()).then_some(id)
        };
        let object = inventory.get(&route.key).map(|tracked| tracked.id.clone()).or_else(never_made);
        inventory.requests.push(Request {
            method: request.http.method().to_string(),
            url: request.http.uri().to_string(),
            status,
            object: object.map(|id| id.to_string()),
            body: request.body.clone(),
            refusal: reply.filter(|reply| !reply.status.is_success()).map(|reply| reply.message()),
            injected: reply.is_none(),
        });
        drop(inventory);
        Ok(answer)
    })
}
