//! The objects that a configuration makes and those that it expects, read from a plan of it from no state.

use std::collections::BTreeSet;

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use serde_json::Value;
use tfconform_core::scenario::origin::Expected;

use tfconform_core::hcl::Address;
use tfconform_core::object::ObjectId;
use tfconform_core::observation::ResourceChange;

use crate::reach;

pub(crate) const ACCOUNT: &str = "ServiceAccount";

pub(crate) fn of_plan(changes: &[ResourceChange], open_types: &BTreeSet<String>) -> Expected {
    let (mut all, namespace) = (Expected::default(), ObjectId::of_namespace);
    // No plan shows which objects these make.
    let is_opaque = |it: &Address| matches!(&*it.resource_type, "helm_release" | "kubectl_manifest");
    let addresses = Vec::from_iter(changes.iter().map(|it| Address::parse(&it.address)));
    let has_opaque = addresses.iter().flatten().any(is_opaque);
    for (change, address) in changes.iter().zip(addresses) {
        let is_known = address.as_ref().is_some_and(|it| !open_types.contains(&it.resource_type));
        let values = (&change.change.after, &change.change.after_unknown, &change.change.after_sensitive);
        let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(values);
        all.resources.insert(change.address.clone(), is_known.then_some(hash));
        let Some(address) = address.filter(|address| !address.is_data) else { continue };
        all.acts_on_others |= reach::acts_on_others(&address.resource_type, &change.change.after);
        let at =
            |pointer: &str| change.change.after.pointer(pointer).and_then(Value::as_str).filter(|it| !it.is_empty());
        let named = |kind| {
            Some(ObjectId::in_core_group(
                kind,
                at("/metadata/0/namespace").unwrap_or("default"),
                at("/metadata/0/name")?,
            ))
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
            "kubernetes_service_account" => (named(ACCOUNT), None),
            "kubernetes_manifest" if at("/manifest/kind") == Some(ACCOUNT) => {
                let id = |name| {
                    ObjectId::in_core_group(ACCOUNT, at("/manifest/metadata/namespace").unwrap_or("default"), name)
                };
                (at("/manifest/metadata/name").map(id), None)
            }
            "kubernetes_deployment"
            | "kubernetes_stateful_set"
            | "kubernetes_daemonset"
            | "kubernetes_daemon_set"
            | "kubernetes_job"
            | "kubernetes_pod"
                if !has_opaque =>
            {
                let name = at("/spec/0/template/0/spec/0/service_account_name").or(at("/spec/0/service_account_name"));
                let id =
                    |name| ObjectId::in_core_group(ACCOUNT, at("/metadata/0/namespace").unwrap_or("default"), name);
                (None, name.filter(|it| *it != "default").map(id))
            }
            "kubernetes_config_map_v1_data" => (None, named("ConfigMap")),
            "kubernetes_secret_v1_data" => (None, named("Secret")),
            _ => (None, None),
        };
        let is_of_a_cluster =
            ["kubernetes_", "kubectl_", "helm_"].iter().any(|start| address.resource_type.starts_with(start));
        let inside = ["/metadata/0/namespace", "/manifest/metadata/namespace", "/namespace"].into_iter().find_map(at);
        all.made.extend(made);
        all.used.extend(used.into_iter().chain(inside.filter(|_| is_of_a_cluster).map(namespace)));
    }
    all
}
