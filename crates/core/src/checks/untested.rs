//! Finds the scenarios whose pass would mean nothing, because a part of them was never put to the test.

use crate::error::Fault;
use crate::observation::{Observations, PlanKind};
use crate::scenario::{Action, Scenario};
use crate::spec::Role;

/// Says what a scenario that ran to its end did not test.
pub(super) fn find(scenario: &Scenario, observed: &Observations) -> Option<Fault> {
    unwatched_create(scenario, observed).or_else(|| uncalled_webhook(scenario, observed))
}

/// The provider's writes may have gone to another cluster.
fn unwatched_create(scenario: &Scenario, observed: &Observations) -> Option<Fault> {
    let applied = observed.steps.iter().filter(|step| step.applied()).flat_map(|step| &step.plan);
    let created = applied
        .flat_map(|plan| &plan.changes)
        .find(|it| it.kind == PlanKind::Create && scenario.role_of(&it.address) == Role::UnderTest)?;
    let is_unwatched = observed.steps.iter().all(|step| step.requests.is_empty());
    is_unwatched.then(|| Fault::Scenario(format!("{} was created, yet no write reached the cluster", created.address)))
}

fn uncalled_webhook(scenario: &Scenario, observed: &Observations) -> Option<Fault> {
    let webhooks = scenario.steps.iter().filter_map(|step| match &step.action {
        Action::Webhook(webhook) => Some((&step.place, webhook)),
        _ => None,
    });
    let ((place, webhook), _) = webhooks.zip(&observed.webhook_calls).find(|(_, calls)| **calls == 0)?;
    let operations: Vec<_> = webhook.operations.iter().map(|it| format!("{it:?}").to_uppercase()).collect();
    let (operations, kind) = (operations.join(" or "), &webhook.kind);
    Some(Fault::Webhook(format!(
        "the one at {place} was never called, so it tested nothing: no later step sent a {operations} of a {kind}"
    )))
}
