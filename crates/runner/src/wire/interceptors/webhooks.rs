//! Sends a request again while a module's own webhook is about to get ready.
//!
//! Real pods take far longer than a request, and simulated ones about as long, so chance would decide such a race.
//! `order` judges it instead, with the webhook held back on purpose.

use super::chain::{ApiRequest, Handled, Next};
use crate::cluster::Serving;
use crate::sync::{Backoff, lock};
use crate::wire::Wire;

const PATIENCE_SECONDS: u64 = 10;

pub(super) fn intercept<'a>(wire: &'a Wire, request: &'a ApiRequest, next: Next<'a>) -> Handled<'a> {
    Box::pin(async move {
        let Some(services) = &wire.connection.services else { return next.run(wire, request).await };
        let mut backoff = Backoff::seconds(PATIENCE_SECONDS);
        loop {
            let before = services.refusals().count;
            let answer = Next(next.0).run(wire, request).await?;
            let refusals = services.refusals();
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
