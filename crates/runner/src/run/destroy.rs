//! The destroy after a scenario's last step.

use serde_json::Value;
use tfconform_core::error::Fault;
use tfconform_core::hcl::Config;
use tfconform_core::object::{is_being_deleted, items};
use tfconform_core::observation::{Applied, Call, DestroyObservation, Observations, Snapshot};
use tfconform_core::scenario::{Action, Expect};

use super::step_environment::StepRecord;
use super::testbed::Testbed;
use crate::engine::Mode;
use crate::sync::Backoff;
use crate::wire::Actor;
use crate::wire::admission::Answering;

/// How long the garbage collector gets for an object whose owner is gone.
const COLLECTION_SECONDS: u64 = 10;

pub(super) async fn run(
    testbed: &mut Testbed<'_>,
    observed: &Observations,
    records: &[StepRecord],
) -> Result<DestroyObservation, Fault> {
    testbed.enforce_webhooks(records.last().map_or(0, |last| last.environment.webhooks), Answering::Mutations);
    // A step may have brought a configuration that is expected not to plan.
    let planned = testbed.scenario.steps.iter().zip(&observed.steps).rposition(|(step, observed)| match step.action {
        Action::Apply => observed.plan.as_ref().is_some_and(Call::succeeded),
        Action::Import { .. } => observed.calls().all(Call::succeeded),
        _ => false,
    });
    match planned {
        Some(index) => testbed.configure_step(index).await?,
        None => testbed.workspace.configure(&Config::default()).await?,
    }
    let Applied { plan, apply } = match testbed.destroy_late_stages(planned.unwrap_or_default()).await? {
        Some(failed) => failed,
        None => testbed.apply_at_once(&Mode::Destroy, &Expect::default()).await?,
    };
    let call = Call { forgotten: plan.forgotten.clone(), ..apply.unwrap_or(plan) };
    let survivors = survivors(testbed, call.succeeded()).await?;
    Ok(DestroyObservation { call, requests: testbed.wire.take_requests(), survivors })
}

/// What a provider created that is still there, and is not on its way out.
pub(super) async fn survivors(testbed: &Testbed<'_>, waits_for_collection: bool) -> Result<Snapshot, Fault> {
    let mut backoff = Backoff::seconds(COLLECTION_SECONDS);
    loop {
        let mut survivors = testbed.wire.snapshot().await?;
        let emptied = survivors.iter().filter(|(id, object)| id.is_namespace() && is_being_deleted(object));
        let emptied: Vec<_> = emptied.map(|(id, _)| id.name.clone()).collect();
        survivors.retain(|id, it| {
            testbed.wire.is_made_by(Actor::Provider, it) && !is_being_deleted(it) && !emptied.contains(&id.namespace)
        });
        let is_owned = |object: &Value| !items(object, "/metadata/ownerReferences").is_empty();
        if !(waits_for_collection && survivors.values().any(is_owned) && backoff.wait().await) {
            return Ok(survivors);
        }
    }
}
