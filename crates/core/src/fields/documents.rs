//! The attributes that hold whole manifests, as values or as YAML text.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::input::yaml::Document;
use crate::object::{ObjectId, text};
use crate::observation::Snapshot;

/// Each manifest among a resource's own attributes, with the name of the attribute.
pub(crate) fn among(attributes: &Value) -> Vec<(String, Value)> {
    let is_manifest = |it: &Value| it["apiVersion"].is_string() && it["kind"].is_string() && it["metadata"].is_object();
    let mut found = Vec::new();
    for (name, value) in attributes.as_object().into_iter().flatten() {
        let candidates = match value.as_str() {
            Some(text) if text.contains("apiVersion") => Document::new(name, text).parse_all().unwrap_or_default(),
            _ => vec![value.clone()],
        };
        found.extend(candidates.into_iter().filter(is_manifest).map(|manifest| (name.clone(), manifest)));
    }
    found
}

/// The object that a manifest describes. A setting of the resource may have put it in another namespace.
pub(super) fn object_of<'a>(
    manifest: &Value,
    address: &str,
    objects: &'a Snapshot,
    owners: &BTreeMap<ObjectId, String>,
) -> Option<&'a Value> {
    let wanted = ObjectId::stable(manifest);
    let is_named = |object: &Value| {
        let id = ObjectId::stable(object);
        (id.group, id.kind, id.name) == (wanted.group.clone(), wanted.kind.clone(), wanted.name.clone())
    };
    let namespace = Some(text(manifest, "/metadata/namespace")).filter(|it| !it.is_empty()).unwrap_or("default");
    let rank = |id: &ObjectId| {
        (owners.get(id).is_some_and(|owner| owner == address), id.namespace.is_empty() || id.namespace == namespace)
    };
    let named = objects.iter().filter(|(_, object)| is_named(object));
    named.max_by_key(|(id, _)| rank(id)).filter(|(id, _)| rank(id) != (false, false)).map(|(_, object)| object)
}
