//! Sends the dry runs of `faithful`.

use serde_json::Value;
use tfconform_core::checks::optional::faithful::{self, DryRun, Question, Requests, Run};
use tfconform_core::error::Fault;
use tfconform_core::object::diff::{put, take};
use tfconform_core::object::{ObjectId, text};

use super::baseline::Baseline;
use super::lab::Lab;
use super::stage::Stage;
use crate::wire::{Actor, Clearing};

/// A create of a name that is taken gets no object in reply, even as a dry run.
const SPARE_NAME: &str = "tfconform-dry-run";

pub(super) async fn run(lab: &mut Lab<'_, '_>, stage: &mut Stage<'_>) -> Result<(), Fault> {
    let Stage::Created(_, Baseline { created, .. }) = stage else { return Ok(()) };
    let mut questions = Vec::new();
    for Requests { object, as_sent, as_planned } in faithful::dry_runs(created) {
        let live = created.objects.get(&object).unwrap_or(&Value::Null);
        let mut name = SPARE_NAME;
        let mut sent = dry_run(lab, &object, &as_sent, name).await?;
        // The kind may prescribe the name, or the object may hold something that only one can, such as a node port.
        if sent.is_err() && lab.testbed.wire.is_made_by(Actor::Provider, live) {
            lab.testbed.wire.clear(Clearing::Only(&[ObjectId::stable(live)])).await?;
            (name, sent) = (&object.name, dry_run(lab, &object, &as_sent, &object.name).await?);
        }
        for (field, request) in as_planned {
            // A name that differs from the plan's has to stay in the request.
            let planned_name = if field.pointer == "/metadata/name" { text(&request, &field.pointer) } else { name };
            let answer = match (&sent, dry_run(lab, &object, &request, planned_name).await?) {
                (Err(cause), _) => DryRun::Unknown(cause.clone()),
                (_, Err(cause)) => DryRun::Refused(cause),
                (Ok(sent), Ok(planned)) => {
                    let both = Value::from(vec![as_sent.clone(), request]);
                    let [as_sent, as_planned] = [sent, &planned].map(|it| faithful::without_volatile(it, &both));
                    DryRun::Accepted { as_sent, as_planned }
                }
            };
            let [sent, live] = [&as_sent, live].map(|it| it.pointer(&field.pointer).cloned().unwrap_or_default());
            questions.push(Question { field, sent, live, answer });
        }
    }
    lab.experiments.record_on(created.index, created, Run { questions });
    Ok(())
}

/// The object that the API server would make, or its refusal.
async fn dry_run(
    lab: &Lab<'_, '_>,
    id: &ObjectId,
    request: &Value,
    name: &str,
) -> Result<Result<Value, String>, Fault> {
    let mut request = request.clone();
    put(&mut request, "/metadata/name", name.into());
    take(&mut request, "/metadata/resourceVersion");
    let url = format!("{}?dryRun=All", lab.testbed.wire.route(id)?.collection());
    Ok(lab.testbed.cluster.api.post(&url, &request).await?.accepted())
}
