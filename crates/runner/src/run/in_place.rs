//! Asks the API server whether an object that was replaced could have been changed in place.
//!
//! The question needs the old object and the new values at once, so it is asked afterwards, among the twin's objects:
//! the old object is made again, and the change is sent as a dry run.

use http::Method;
use serde_json::{Value, json};
use tfconform_core::error::Fault;
use tfconform_core::object::compare::Scope;
use tfconform_core::object::diff::differences;
use tfconform_core::object::volatile::{Provenance, steady};
use tfconform_core::object::{ObjectId, is_being_deleted};
use tfconform_core::observation::{InPlace, PlanKind, PlannedChange, StepObservation};

use super::testbed::Testbed;
use crate::cluster::api::{JSON, JSON_PATCH};
use crate::wire::admission::Answering;
use crate::wire::{Actor, Clearing};

pub(super) struct Replacement {
    pub id: ObjectId,
    old_name: String,
    old: Value,
    new: Value,
    provenance: Provenance,
}

/// The objects that a step's provider chose to make anew.
pub(super) fn replacements(observed: &StepObservation, scope: &Scope) -> Vec<Replacement> {
    let uid = |object: &Value| object["metadata"]["uid"].clone();
    let is_new = |object: &Value| !observed.before.values().any(|old| uid(old) == uid(object));
    let is_gone =
        |object: &Value| !is_being_deleted(object) && !observed.live.values().any(|now| uid(now) == uid(object));
    let is_chosen =
        |change: &PlannedChange| matches!(change.kind, PlanKind::Update | PlanKind::Replace) && !change.ordered;
    let replacement = |(id, new): (&ObjectId, &Value)| {
        let is_alike = |old: &Value| ObjectId::stable(old) == ObjectId::stable(new);
        let (old_id, old) = observed.before.iter().find(|(_, old)| is_alike(old) && is_gone(old))?;
        let mut changes = observed.plan.iter().flat_map(|plan| &plan.changes);
        changes
            .find(|change| observed.owners.get(id).is_none_or(|owner| *owner == change.address) && is_chosen(change))?;
        let provenance = scope.0.get(id).cloned().unwrap_or_default();
        let (old, mut new) = (steady(old, &provenance)?, steady(new, &provenance)?);
        new["metadata"]["name"] = old_id.name.as_str().into();
        Some(Replacement { id: id.clone(), old_name: old_id.name.clone(), old, new, provenance })
    };
    observed.live.iter().filter(|(_, object)| is_new(object)).filter_map(replacement).collect()
}

impl Testbed<'_> {
    pub async fn try_in_place(&mut self, replacement: &Replacement, webhooks: usize) -> Result<InPlace, Fault> {
        self.live_twin = None;
        let Replacement { id, old_name, old, new, provenance } = replacement;
        let Some(kind) = self.cluster.api.kind_of(old).await? else {
            return Ok(InPlace::Unknown("its kind is gone".to_owned()));
        };
        let mut collection = kind.collection(Some(&id.namespace));
        self.enforce_webhooks(0, Answering::Denials);
        self.wire.clear(Clearing::Only(&[ObjectId::stable(old)])).await?;
        let mut again = old.clone();

        // The owner that it names no longer exists.
        again["metadata"]["ownerReferences"] = Value::Null;
        let mut made = match self.wire.send(Actor::Step, Method::POST, &collection, JSON, &again).await?.accepted() {
            Ok(made) => made,
            Err(refusal) => return Ok(InPlace::Unknown(refusal)),
        };
        let mut old = old.clone();
        // It is the same object under another version of its API, and the server converts it.
        if old["apiVersion"] != new["apiVersion"] {
            let Some(kind) = self.cluster.api.kind_of(new).await? else {
                return Ok(InPlace::Unknown("its new version is gone".to_owned()));
            };
            collection = kind.collection(Some(&id.namespace));
            made = self.cluster.api.get(&format!("{collection}/{old_name}")).await?.unwrap_or_default();
            let Some(converted) = steady(&made, provenance) else {
                return Ok(InPlace::Unknown("it cannot be read in its new version".to_owned()));
            };
            old = converted;
        }
        let patch = json_patch::diff(&old, new);
        if let Err(error) = json_patch::patch(&mut made, &patch) {
            return Ok(InPlace::Unknown(error.to_string()));
        }
        self.enforce_webhooks(webhooks, Answering::Denials);
        let url = format!("{collection}/{old_name}?dryRun=All");
        let reply = self.wire.send(Actor::Step, Method::PATCH, &url, JSON_PATCH, &json!(patch)).await?;
        let has_changed =
            |changed: Value| differences(&old, new).iter().all(|it| changed.pointer(&it.path) == new.pointer(&it.path));
        Ok(match reply.status.as_u16() {
            200 if steady(&reply.body, provenance).is_some_and(has_changed) => InPlace::Accepted,
            // The server may also accept a change and leave the field as it was.
            200 | 400 | 403 | 422 => InPlace::Refused,
            _ => InPlace::Unknown(reply.message()),
        })
    }
}
