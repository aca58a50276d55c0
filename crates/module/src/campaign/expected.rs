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
    /// Those of the used objects that a resource may make whose plan does not show its objects.
    in_doubt: BTreeSet<ObjectId>,
}

/// The objects that a trial uses and is not seen to make.
#[derive(Clone, Debug, Default)]
pub(super) struct Lacking {
    /// These are created first.
    pub sure: BTreeSet<ObjectId>,
    /// A chart may make these, so each is created only if the module stalls without it.
    pub on_demand: BTreeSet<ObjectId>,
}

impl Lacking {
    pub fn retain(&mut self, is_kept: impl Fn(&ObjectId) -> bool) {
        self.sure.retain(&is_kept);
        self.on_demand.retain(&is_kept);
    }

    pub fn join(mut self, other: &Self) -> Self {
        self.on_demand.extend(other.on_demand.iter().cloned());
        self.sure = &(&self.sure | &other.sure) - &self.on_demand;
        self
    }
}

/// The objects to create before these steps. The error is one that a step makes and another expects.
pub(super) fn before(steps: &[&Expected], is_a_revision: bool) -> Result<Lacking, ObjectId> {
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
    let is_in_doubt = |id: &ObjectId| steps.iter().any(|step| step.in_doubt.contains(id));
    let (on_demand, sure) = expected.into_iter().partition(is_in_doubt);
    Ok(Lacking { sure, on_demand })
}

/// Whether a resource may make an object although its plan does not say so.
fn may_make(block: &PlannedBlock, id: &ObjectId) -> bool {
    let planned = &block.planned;
    match block.resource_type.as_str() {
        // Helm keeps its record in the release's namespace before it creates any object.
        "helm_release" => !id.is_namespace() || planned["namespace"] != *id.name,
        "kubectl_manifest" => planned["kind"].as_str().is_none_or(|kind| kind == UNKNOWN),
        _ => false,
    }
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
            "kubernetes_manifest" if let Some(kind @ (ACCOUNT | "ConfigMap" | "Secret")) = at("/manifest/kind") => {
                let id =
                    |name| ObjectId::in_core_group(kind, at("/manifest/metadata/namespace").unwrap_or("default"), name);
                (at("/manifest/metadata/name").map(id), None)
            }
            "kubectl_manifest" if let Some(kind @ ("ConfigMap" | "Secret")) = at("/kind") => {
                let id = |name| ObjectId::in_core_group(kind, at("/namespace").unwrap_or("default"), name);
                (at("/name").map(id), None)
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
    all.in_doubt = all.used.iter().filter(|id| plan.blocks.iter().any(|block| may_make(block, id))).cloned().collect();
    all
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::json;

    use super::*;

    fn expected_names(blocks: &[(&str, Value)]) -> Vec<String> {
        let Lacking { sure, on_demand } = lacking(blocks);
        sure.union(&on_demand).map(|id| id.name.clone()).collect()
    }

    fn lacking(blocks: &[(&str, Value)]) -> Lacking {
        let block = |(resource_type, planned): &(&str, Value)| PlannedBlock {
            resource_type: (*resource_type).to_owned(),
            config: Value::Null,
            planned: planned.clone(),
        };
        let plan = of_plan(&FreshPlan { blocks: blocks.iter().map(block).collect(), ..FreshPlan::default() });
        before(&[&plan], false).unwrap()
    }

    #[rstest]
    #[case::nobody("kubernetes_pod_v1", json!({}), 2, 0)]
    #[case::a_chart_in_that_namespace("helm_release", json!({"namespace": "shop"}), 1, 1)]
    #[case::a_chart_elsewhere("helm_release", json!({}), 0, 2)]
    #[case::an_unknown_manifest("kubectl_manifest", json!({"kind": UNKNOWN}), 0, 2)]
    #[case::its_manifest("kubectl_manifest", json!({"kind": "ConfigMap", "namespace": "shop", "name": "m"}), 1, 0)]
    fn what_the_module_may_make_is_not_created_first(
        #[case] other: &str,
        #[case] planned: Value,
        #[case] sure: usize,
        #[case] on_demand: usize,
    ) {
        let editor = ("kubernetes_config_map_v1_data", json!({"metadata": [{"name": "m", "namespace": "shop"}]}));
        let lacking = lacking(&[editor, (other, planned)]);
        assert_eq!((lacking.sure.len(), lacking.on_demand.len()), (sure, on_demand));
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
