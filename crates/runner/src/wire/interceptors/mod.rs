//! What happens to a request between its sender and the API server, one file for each concern.

mod chain;
mod finalizers;
mod guard;
mod incidents;
mod inject;
mod record;
mod track;
mod webhooks;

use super::Wire;
pub(super) use chain::{Answer, ApiRequest};
use chain::{Handled, Interceptor, Next};

/// A request passes them from first to last, and its answer from last to first.
const CHAIN: &[Interceptor] = &[
    record::intercept,
    inject::intercept,
    guard::intercept,
    finalizers::intercept,
    track::intercept,
    webhooks::intercept,
    incidents::intercept,
];

pub(super) fn pass<'a>(wire: &'a Wire, request: &'a ApiRequest) -> Handled<'a> {
    Next(CHAIN).run(wire, request)
}
