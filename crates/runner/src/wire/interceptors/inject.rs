//! Fails a provider's requests on purpose. The harness's own requests, discovery and dry runs never meet a fault.

use std::collections::BTreeMap;

use bytes::Bytes;
use http::header::{CONTENT_TYPE, RETRY_AFTER};
use http::{Method, StatusCode};
use serde_json::{Value, json};
use tfconform_core::error::Fault;
use tfconform_core::object::volatile::{Provenance, steady};
use tfconform_core::scenario::{FaultAnswer, InjectedFault, Verb};

use super::chain::{Answer, ApiRequest, Handled, Next};
use crate::cluster::api::JSON;
use crate::sync::lock;
use crate::wire::Wire;
use crate::wire::injection::Injection;
use crate::wire::inventory::Actor;
use crate::wire::route::Route;

/// What `recovery` answers by itself. Clients do not retry it, and it says nothing about the object.
const SERVER_ERROR: FaultAnswer = FaultAnswer::Status(500);
/// A provider that retries gets through after this many failures, and does not wait for its own time limit.
const MOST_IN_A_CALL: u32 = 10;

pub(super) fn intercept<'a>(wire: &'a Wire, request: &'a ApiRequest, next: Next<'a>) -> Handled<'a> {
    Box::pin(async move {
        let is_armed = request.actor == Actor::Provider && !matches!(*lock(&wire.injection), Injection::None);
        let answer = match request.route.as_ref().filter(|route| is_armed && !route.dry_run) {
            Some(route) => choose(wire, request, route).await?,
            None => None,
        };
        let Some(answer) = answer else { return next.run(wire, request).await };
        lock(&wire.inventory).incidents.has_injected = true;
        match answer {
            FaultAnswer::Lost => next.run(wire, request).await.map(|_| Answer::Injected(None)),
            FaultAnswer::Status(code) => Ok(Answer::Injected(Some(refusal(code, verb_of_method(request))?))),
        }
    })
}

async fn choose(wire: &Wire, request: &ApiRequest, route: &Route) -> Result<Option<FaultAnswer>, Fault> {
    let is_about_one = !request.is_read() && !request.is_post && !route.key.name.is_empty();
    let live = if is_about_one { wire.connection.api.get(&route.url()).await? } else { None };
    let verb = match verb_of_method(request) {
        // Server-side apply creates with a PATCH.
        Verb::Update if live.is_none() && request.http.method() == Method::PATCH => Verb::Create,
        verb => verb,
    };
    Ok(match &mut *lock(&wire.injection) {
        Injection::None => None,
        Injection::OfStep { fault: InjectedFault { on, answer, times, after, .. }, resource, met } => {
            let is_of_kind = resource
                .as_ref()
                .is_none_or(|(group, plural)| (group, plural) == (&route.key.group, &route.key.plural));
            let (is_alike, earlier) = (*on == verb && is_of_kind, *met);
            *met = met.saturating_add(is_alike.into());
            let is_due =
                earlier.checked_sub(*after).is_some_and(|failed| times.is_none_or(|times| failed < times.get()));
            (is_alike && is_due).then_some(*answer)
        }
        Injection::ReadsAfterWrites { failures, is_helm_spared } => {
            let key = (route.key.clone(), Verb::Read);
            if matches!(verb, Verb::Create | Verb::Update)
                && !route.key.name.is_empty()
                && !is_bookkeeping(request, live.as_ref())
            {
                failures.entry(key.clone()).or_default();
            }
            let is_of_helm = request.provider == "helm";
            if verb != Verb::Read || !failures.contains_key(&key) || (is_of_helm && *is_helm_spared) {
                return Ok(None);
            }
            *is_helm_spared |= is_of_helm && failures.get(&key) == Some(&MOST_IN_A_CALL);
            count(failures, key).then_some(SERVER_ERROR)
        }
        Injection::EachOnce { reads, failures } => {
            let meets = *reads == (verb == Verb::Read) && !is_bookkeeping(request, live.as_ref());
            (meets && count(failures, (route.key.clone(), verb))).then_some(SERVER_ERROR)
        }
    })
}

fn count<K: Ord>(failures: &mut BTreeMap<K, u32>, key: K) -> bool {
    let count = failures.entry(key).or_default();
    *count = count.saturating_add(1);
    *count <= MOST_IN_A_CALL
}

/// Whether a write goes to an object that no check compares, such as Helm's record of a release.
fn is_bookkeeping(request: &ApiRequest, live: Option<&Value>) -> bool {
    let provenance = Provenance { writers: [request.provider.clone()].into(), ..Provenance::default() };
    !request.is_read() && steady(live.unwrap_or(&request.body), &provenance).is_none()
}

fn verb_of_method(request: &ApiRequest) -> Verb {
    match *request.http.method() {
        _ if request.is_read() => Verb::Read,
        _ if request.is_post => Verb::Create,
        Method::DELETE => Verb::Delete,
        _ => Verb::Update,
    }
}

/// Clients go by the `reason`, so it is the one that the API server gives with that code.
fn refusal(code: u16, verb: Verb) -> Result<http::Response<Bytes>, Fault> {
    let reason = match code {
        400 => "BadRequest",
        401 => "Unauthorized",
        403 => "Forbidden",
        404 => "NotFound",
        409 if verb == Verb::Create => "AlreadyExists",
        409 => "Conflict",
        422 => "Invalid",
        429 => "TooManyRequests",
        500 => "InternalError",
        503 => "ServiceUnavailable",
        504 => "Timeout",
        _ => "",
    };
    let message = format!("tfconform failed this request on purpose, with {code}");
    let status = json!({"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": code, "reason": reason, "message": message});
    let response = http::Response::builder().status(code).header(CONTENT_TYPE, JSON);
    let response = if code == StatusCode::TOO_MANY_REQUESTS { response.header(RETRY_AFTER, 1) } else { response };
    response.body(status.to_string().into()).map_err(Fault::doing("inject a fault"))
}
