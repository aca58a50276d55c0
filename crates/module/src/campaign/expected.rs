//! The objects that a configuration makes and those that it expects, read from a plan of it from no state.

use std::collections::BTreeSet;

use serde_json::Value;
use tfconform_core::executor::{FreshPlan, PlannedBlock};
use tfconform_core::object::ObjectId;
use tfconform_core::plan::attribute::UNKNOWN;

const ACCOUNT: &str = "ServiceAccount";

#[derive(Clone, Debug, Default)]
pub(super) struct Expected {
    made: BTreeSet<ObjectId>,
    /// The namespaces that its objects are in, and the objects of which it sets only a part.
    used: BTreeSet<ObjectId>,
}

/// The objects to create before these steps. The error is one that a step makes and another expects.
pub(super) fn before(steps: &[&Expected], is_a_revision: bool) -> Result<BTreeSet<ObjectId>, ObjectId> {
    let mut expected: BTreeSet<_> = steps.iter().flat_map(|step| step.used.difference(&step.made)).cloned().collect();
    // A workload can be applied without its account, which cannot be made first if the module makes its place.
    let is_made = |id: &ObjectId| steps.iter().any(|step| step.made.contains(id));
    expected.retain(|id| id.kind != ACCOUNT || !(is_made(id) || is_made(&ObjectId::of_namespace(&id.namespace))));
    if let Some(earlier) = steps.first().filter(|_| is_a_revision) {
        // Its users have what the earlier revision made, and the new one has to cope with that.
        expected.retain(|id| !earlier.made.contains(id));
    } else if let Some(id) = expected.iter().find(|id| is_made(id)) {
        return Err(id.clone());
    }
    Ok(expected)
}

pub(super) fn of_plan(plan: &FreshPlan) -> Expected {
    let (mut all, namespace) = (Expected::default(), ObjectId::of_namespace);
    all.used.extend(plan.namespaces.iter().map(|name| namespace(name)));
    // No plan shows which objects these make.
    let has_opaque = plan.blocks.iter().any(|it| matches!(&*it.resource_type, "helm_release" | "kubectl_manifest"));
    for PlannedBlock { resource_type, planned, .. } in &plan.blocks {
        let at =
            |pointer: &str| planned.pointer(pointer).and_then(Value::as_str).filter(|it| !matches!(*it, "" | UNKNOWN));
        let named = |kind| {
            Some(ObjectId::in_core_group(
                kind,
                at("/metadata/0/namespace").unwrap_or("default"),
                at("/metadata/0/name")?,
            ))
        };
        let (made, used) = match resource_type.trim_end_matches("_v1") {
            "kubernetes_namespace" => (at("/metadata/0/name").map(namespace), None),
            "kubernetes_manifest" if at("/manifest/kind") == Some("Namespace") => {
                (at("/manifest/metadata/name").map(namespace), None)
            }
            "kubectl_manifest" if at("/kind") == Some("Namespace") => (at("/name").map(namespace), None),
            "helm_release" if planned["create_namespace"] == true => (at("/namespace").map(namespace), None),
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
        let is_of_a_cluster = ["kubernetes_", "kubectl_", "helm_"].iter().any(|start| resource_type.starts_with(start));
        let inside = ["/metadata/0/namespace", "/manifest/metadata/namespace", "/namespace"].into_iter().find_map(at);
        all.made.extend(made);
        all.used.extend(used.into_iter().chain(inside.filter(|_| is_of_a_cluster).map(namespace)));
    }
    all
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::json;

    use super::*;

    fn expected_names(blocks: &[(&str, Value)]) -> Vec<String> {
        let block = |(resource_type, planned): &(&str, Value)| PlannedBlock {
            resource_type: (*resource_type).to_owned(),
            config: Value::Null,
            planned: planned.clone(),
        };
        let plan = of_plan(&FreshPlan { blocks: blocks.iter().map(block).collect(), ..FreshPlan::default() });
        before(&[&plan], false).unwrap().into_iter().map(|id| id.name).collect()
    }

    #[test]
    fn a_namespace_is_expected_unless_the_plan_makes_it() {
        let blocks = [
            ("kubernetes_namespace_v1", json!({"metadata": [{"name": "own"}]})),
            ("kubernetes_pod_v1", json!({"metadata": [{"namespace": "own"}]})),
            ("kubernetes_pod_v1", json!({"metadata": [{"namespace": UNKNOWN}]})),
            ("kubernetes_pod_v1", json!({"metadata": [{"namespace": "a"}]})),
            ("kubernetes_manifest", json!({"manifest": {"metadata": {"namespace": "b"}}})),
            ("helm_release", json!({"namespace": "c", "create_namespace": false})),
            ("helm_release", json!({"namespace": "helm-s", "create_namespace": true})),
        ];
        assert_eq!(expected_names(&blocks), ["a", "b", "c"]);
    }

    #[rstest]
    #[case::absent("kubernetes_config_map_v1", true)]
    #[case::made("kubernetes_service_account_v1", false)]
    #[case::perhaps_in_a_chart("helm_release", false)]
    fn a_workload_s_account_is_expected_unless_the_plan_may_make_it(#[case] other: &str, #[case] is_expected: bool) {
        let pod = ("kubernetes_pod_v1", json!({"spec": [{"service_account_name": "a"}]}));
        assert_eq!(expected_names(&[pod, (other, json!({"metadata": [{"name": "a"}]}))]) == ["a"], is_expected);
    }
}
