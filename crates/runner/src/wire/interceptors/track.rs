//! Keeps the inventory of objects up to date from the writes that succeed.

use http::{Method, StatusCode};
use tfconform_core::object::{items, text};

use super::chain::{ApiRequest, Handled, Next};
use crate::sync::lock;
use crate::wire::Wire;
use crate::wire::inventory::{Effect, Origin};

pub(super) fn intercept<'a>(wire: &'a Wire, request: &'a ApiRequest, next: Next<'a>) -> Handled<'a> {
    Box::pin(async move {
        let answer = next.run(wire, request).await?;
        let written = request.write_route().zip(answer.reply()).filter(|(_, reply)| reply.status.is_success());
        let Some((route, reply)) = written else { return Ok(answer) };
        // What is posted below an object, such as a request for a token, is no write of that object.
        if route.subresource && request.http.method() == Method::POST {
            return Ok(answer);
        }
        // Server-side apply creates with a PATCH. A review, such as `may I?`, is answered with 201 too, and has no uid.
        let is_created =
            reply.status == StatusCode::CREATED && !route.subresource && !text(&reply.body, "/metadata/uid").is_empty();
        let route = if is_created { route.named(text(&reply.body, "/metadata/name")) } else { route.clone() };
        let mut inventory = lock(&wire.inventory);
        inventory.field_managers.insert(request.field_manager());
        if is_created {
            let first = items(&reply.body, "/metadata/managedFields").iter().map(|it| text(it, "/manager").to_owned());
            inventory.field_managers.extend(first);
            let record = wire.connection.journal(&route.url(), &reply.body, &inventory.finalizers)?;
            inventory.enter(route.clone(), &reply.body, Origin::Made(request.actor), record);
        }
        let effect = if request.http.method() == Method::DELETE { Effect::Deleted } else { Effect::Changed };
        inventory.wrote(
            request.actor,
            &request.provider,
            &route,
            if is_created { Effect::Created } else { effect },
            &reply.body,
        );
        if reply.body["kind"] == "Secret" {
            inventory.secrets.push(reply.body.clone());
        }
        drop(inventory);
        Ok(answer)
    })
}
