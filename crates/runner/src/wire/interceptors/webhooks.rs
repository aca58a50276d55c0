//! Sends a request again while a module's own webhook is about to get ready.
//!
//! Real pods take far longer than a request, and simulated ones about as long, so chance would decide such a race.
//! `order` judges it instead, with the webhook held back on purpose. Its registration is then answered only once it is
//! in force, so that the next object is sure to meet it.

use http::StatusCode;
use serde_json::{Value, json};
use tfconform_core::error::Fault;
use tfconform_core::object::{ObjectId, items, text};

use super::chain::{ApiRequest, Handled, Next};
use crate::cluster::{Api, Serving};
use crate::sync::{Backoff, lock};
use crate::wire::Wire;

const PATIENCE_SECONDS: u64 = 10;
const CANARY: &str = "canary.order.tfconform.invalid";

pub(super) fn intercept<'a>(wire: &'a Wire, request: &'a ApiRequest, next: Next<'a>) -> Handled<'a> {
    Box::pin(async move {
        let Some(services) = &wire.connection.services else { return next.run(wire, request).await };
        let mut backoff = Backoff::seconds(PATIENCE_SECONDS);
        loop {
            let before = services.refusals().count;
            let answer = Next(next.0).run(wire, request).await?;
            let refusals = services.refusals();
            if let Serving::AllBut(withheld) = services.serving()
                && let Some((route, reply)) = request.write_route().zip(answer.reply())
                && reply.status == StatusCode::CREATED
                && route.key.plural.ends_with("webhookconfigurations")
            {
                await_uptake(&wire.connection.api, &route.collection(), &reply.body, &withheld).await?;
            }
            if refusals.count == before || !answer.reply().is_some_and(|reply| reply.status.is_server_error()) {
                return Ok(answer);
            }
            match services.serving() {
                Serving::Nothing | Serving::All => return Ok(answer),
                Serving::OnceReady { .. } if backoff.wait().await => continue,
                Serving::OnceReady { .. } => lock(&wire.inventory).incidents.unserved = Some(refusals.reason),
                Serving::AllBut(_) => {}
            }
            lock(&wire.inventory).incidents.cluster_errors.remove(request.http.uri().path());
            return Ok(answer);
        }
    })
}

/// Returns once the API server has loaded a new configuration of webhooks, whatever objects its rules are about.
///
/// The server loads those of one `collection` in order. So this adds one more, which calls the `withheld` Service about
/// a marked dry run, and waits until that is refused.
async fn await_uptake(api: &Api, collection: &str, configuration: &Value, withheld: &ObjectId) -> Result<(), Fault> {
    let name = format!("tfconform-{}", text(configuration, "/metadata/uid"));
    let webhook = format!("{name}.{CANARY}");
    let canary = json!({"metadata": {"name": name}, "webhooks": [{
        "name": webhook,
        "clientConfig": {"service": {"namespace": withheld.namespace, "name": withheld.name}},
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["podtemplates"], "operations": ["CREATE"]}],
        "objectSelector": {"matchLabels": {CANARY: name}},
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
    }]});
    let made = api.post(collection, &canary).await?.accepted().map_err(Fault::Webhook)?;
    let pod = json!({"spec": {"containers": [{"name": "none", "image": "none"}]}});
    let marked = json!({"metadata": {"name": name, "labels": {CANARY: name}}, "template": pod});
    let own = items(configuration, "/webhooks").iter().map(|it| text(it, "/name"));
    let names: Vec<_> = own.chain([webhook.as_str()]).collect();
    let mut backoff = Backoff::seconds(PATIENCE_SECONDS);
    // A webhook that sees everything and was there before hides both, so running out of time is no fault.
    loop {
        let said = api.post("/api/v1/namespaces/default/podtemplates?dryRun=All", &marked).await?.message();
        if names.iter().any(|name| said.contains(&format!("\"{name}\""))) || !backoff.wait().await {
            break;
        }
    }
    api.delete(&format!("{collection}/{name}"), text(&made, "/metadata/uid")).await.map(drop)
}
