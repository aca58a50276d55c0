//! The objects that a configuration makes and those that it expects, read from a plan of it from no state.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::hcl::Address;
use crate::object::ObjectId;
use crate::observation::ResourceChange;

fn core_object(kind: &str, namespace: &str, name: &str) -> ObjectId {
    ObjectId { group: String::new(), kind: kind.to_owned(), namespace: namespace.to_owned(), name: name.to_owned() }
}

pub fn namespace(name: &str) -> ObjectId {
    core_object("Namespace", "", name)
}

/// An object of the core group with nothing in it.
pub fn empty(id: &ObjectId) -> Value {
    let mut object = json!({"apiVersion": "v1", "kind": id.kind, "metadata": {"name": id.name}});
    if !id.namespace.is_empty() {
        object["metadata"]["namespace"] = id.namespace.as_str().into();
    }
    object
}

#[derive(Clone, Debug, Default)]
pub struct Expected {
    pub made: BTreeSet<ObjectId>,
    /// The namespaces that its objects are in, and the objects of which it sets only a part.
    pub used: BTreeSet<ObjectId>,
    /// Why it must not be applied, if it would run code.
    pub code: Option<String>,
}

impl Expected {
    pub fn of_plan(changes: &[ResourceChange]) -> Self {
        let mut all = Self::default();
        for change in changes {
            let Some(address) = Address::parse(&change.address).filter(|address| !address.is_data) else { continue };
            let at = |pointer: &str| {
                change.change.after.pointer(pointer).and_then(Value::as_str).filter(|it| !it.is_empty())
            };
            let named = |kind| {
                Some(core_object(kind, at("/metadata/0/namespace").unwrap_or("default"), at("/metadata/0/name")?))
            };
            let (made, used) = match address.resource_type.trim_end_matches("_v1") {
                "kubernetes_namespace" => (at("/metadata/0/name").map(namespace), None),
                "kubernetes_manifest" if at("/manifest/kind") == Some("Namespace") => {
                    (at("/manifest/metadata/name").map(namespace), None)
                }
                "kubectl_manifest" if at("/kind") == Some("Namespace") => (at("/name").map(namespace), None),
                "helm_release" if change.change.after["create_namespace"] == true => {
                    (at("/namespace").map(namespace), None)
                }
                "kubernetes_config_map" => (named("ConfigMap"), None),
                "kubernetes_secret" => (named("Secret"), None),
                "kubernetes_config_map_v1_data" => (None, named("ConfigMap")),
                "kubernetes_secret_v1_data" => (None, named("Secret")),
                _ => (None, None),
            };
            let is_of_a_cluster =
                ["kubernetes_", "kubectl_", "helm_"].iter().any(|start| address.resource_type.starts_with(start));
            let inside =
                ["/metadata/0/namespace", "/manifest/metadata/namespace", "/namespace"].into_iter().find_map(at);
            all.made.extend(made);
            all.used.extend(used.into_iter().chain(inside.filter(|_| is_of_a_cluster).map(namespace)));
        }
        all
    }

    /// Those that have to exist before the configuration is applied.
    pub fn missing(&self) -> impl Iterator<Item = &ObjectId> {
        self.used.difference(&self.made)
    }
}
