//! Changes the scenario's live objects as another writer would, as far as the API server accepts that.

use std::collections::BTreeSet;

use http::{Method, StatusCode};
use serde_json::{Value, json};
use tfconform_core::checks::optional::LiveChange;
use tfconform_core::error::Fault;
use tfconform_core::object::diff::{is_within, put, take};
use tfconform_core::object::{ObjectId, items};
use tfconform_core::observation::{FieldValue, Snapshot};

use super::lab::Lab;
use crate::cluster::api::{JSON_PATCH, MERGE_PATCH, Reply};
use crate::wire::Actor;

const MANAGED_FIELDS: &str = "/metadata/managedFields";
const KEPT_BY_THE_SERVER: [&str; 3] = ["/metadata/resourceVersion", "/metadata/generation", "/status"];

/// Who the API server says has written the values afterwards.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ownership {
    /// The other writer.
    Taken,
    /// Still the provider. Server-side apply refuses, by design, to overwrite a field that someone else manages.
    Left,
}

/// A value that was set, or taken out if it is `None`.
pub(super) type Written = (FieldValue, Option<Value>);

fn edited(object: &Value, changes: &[Written]) -> Value {
    let mut object = object.clone();
    for (field, value) in changes {
        match value {
            Some(value) => put(&mut object, &field.pointer, value.clone()),
            None => take(&mut object, &field.pointer),
        }
    }
    object
}

/// Whether the server kept a change. It may put a default back, or drop a field that it does not know.
fn took_effect((field, value): &Written, before: &Value, after: &Value) -> bool {
    match field.pointer.strip_suffix("/-") {
        Some(list) => value.as_ref().is_some_and(|value| items(after, list).contains(value)),
        None => before.pointer(&field.pointer) != after.pointer(&field.pointer),
    }
}

impl Lab<'_, '_> {
    /// Makes as many of the changes as go together, and returns those.
    pub(super) async fn change_live(
        &self,
        changes: &[LiveChange],
        ownership: Ownership,
    ) -> Result<Vec<Written>, Fault> {
        let mut all = Vec::new();
        for id in changes.iter().map(|change| &change.field.object).collect::<BTreeSet<_>>() {
            let url = self.testbed.wire.route(id)?.url();
            let Some(before) = self.testbed.cluster.api.get(&url).await? else { continue };
            let own = changes.iter().filter(|change| change.field.object == *id && !change.options.is_empty());
            let accepted = self.accepted(id, &before, own.cloned().collect()).await?;
            if accepted.is_empty() {
                continue;
            }
            let failed =
                |cause| Fault::Scenario(format!("cannot change {id}, although the dry run succeeded: {cause}"));
            let reply = self.write(&url, &before, &edited(&before, &accepted), ownership).await?;
            // A controller may delete an object at any time, as it does a Job that has ended.
            if reply.status != StatusCode::NOT_FOUND {
                reply.accepted().map_err(failed)?;
                all.extend(accepted);
            }
        }
        Ok(all)
    }

    /// Puts the provider's objects back as they `were`, as far as the API server accepts that.
    pub(super) async fn roll_back(&self, were: &Snapshot, are: &Snapshot) -> Result<(), Fault> {
        let wire = &self.testbed.wire;
        for (id, now) in are.iter().filter(|(_, object)| wire.is_made_by(Actor::Provider, object)) {
            let Some(mut wanted) = were.get(id).cloned() else { continue };
            for pointer in KEPT_BY_THE_SERVER {
                now.pointer(pointer).into_iter().for_each(|value| put(&mut wanted, pointer, value.clone()));
            }
            if wanted != *now {
                // The caller compares the objects again.
                self.write(&wire.route(id)?.url(), now, &wanted, Ownership::Left).await?;
            }
        }
        Ok(())
    }

    /// Changes an object as another writer. If the fields are left to the
    /// provider, their managers are those in `wanted`.
    async fn write(&self, url: &str, now: &Value, wanted: &Value, ownership: Ownership) -> Result<Reply, Fault> {
        let (wire, mut patch) = (&self.testbed.wire, json_patch::diff(now, wanted));
        patch.0.retain(|operation| !is_within(operation.path().as_str(), MANAGED_FIELDS));
        let as_other = format!("{url}?fieldManager=tfconform-other-writer");
        let mut reply = wire.send(Actor::Step, Method::PATCH, &as_other, JSON_PATCH, &json!(patch)).await?;
        if ownership == Ownership::Left && reply.status.is_success() {
            let patch = json!({"metadata": {"managedFields": wanted.pointer(MANAGED_FIELDS)}});
            reply = wire.send(Actor::Step, Method::PATCH, url, MERGE_PATCH, &patch).await?;
        }
        Ok(reply)
    }

    /// Tries all changes at once, and halves a batch that is refused.
    async fn accepted(&self, id: &ObjectId, object: &Value, changes: Vec<LiveChange>) -> Result<Vec<Written>, Fault> {
        let (mut accepted, mut batches) = (Vec::new(), vec![changes]);
        while let Some(mut batch) = batches.pop() {
            batch.retain(|change| !change.options.is_empty());
            let new: Vec<Written> =
                batch.iter().filter_map(|it| Some((it.field.clone(), it.options.first()?.clone()))).collect();
            if new.is_empty() {
                continue;
            }
            match self.try_change(id, object, &[accepted.clone(), new.clone()].concat()).await? {
                Some(after) => {
                    for (mut change, written) in batch.into_iter().zip(new) {
                        if took_effect(&written, object, &after) {
                            accepted.push(written);
                        } else {
                            change.options.remove(0);
                            batches.push(vec![change]);
                        }
                    }
                }
                None if let [only] = &mut batch[..] => {
                    only.options.remove(0);
                    batches.push(batch);
                }
                None => batches.extend([batch.split_off(batch.len() / 2), batch]),
            }
        }
        // One change can make another void, as a new type of Service does its node ports.
        let after = self.try_change(id, object, &accepted).await?;
        accepted.retain(|it| after.as_ref().is_some_and(|after| took_effect(it, object, after)));
        Ok(accepted)
    }

    /// The object after a dry run of the changes. `None` if the API server refuses them.
    pub(super) async fn try_change(
        &self,
        id: &ObjectId,
        object: &Value,
        changes: &[Written],
    ) -> Result<Option<Value>, Fault> {
        let (url, patch) =
            (self.testbed.wire.route(id)?.url(), json!(json_patch::diff(object, &edited(object, changes))));
        let reply =
            self.testbed.cluster.api.call(Method::PATCH, &format!("{url}?dryRun=All"), JSON_PATCH, &patch).await?;
        Ok(reply.accepted().ok())
    }
}
