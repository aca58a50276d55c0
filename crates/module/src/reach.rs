//! Which resources a change of inputs can reach. In a large module the others need not be applied again for each input.

use std::collections::BTreeSet;

use serde_json::Value;
use tfconform_core::scenario::origin::{Expected, FreshPlan};

use crate::tree::Tree;

/// With fewer resources than this, all of them cost little more than one.
const MANY: usize = 20;

/// The types that edit an object which they did not make.
const EDITORS: [&str; 7] =
    ["annotations", "config_map_v1_data", "default_service_account", "env", "labels", "node_taint", "secret_v1_data"];

/// The kinds by which the API server admits, completes or serves other objects.
const GOVERNING_KINDS: [&str; 13] = [
    "APIService",
    "CustomResourceDefinition",
    "IngressClass",
    "LimitRange",
    "MutatingAdmissionPolicy",
    "MutatingWebhookConfiguration",
    "PersistentVolume",
    "PriorityClass",
    "ResourceQuota",
    "RuntimeClass",
    "StorageClass",
    "ValidatingAdmissionPolicy",
    "ValidatingWebhookConfiguration",
];

/// Whether a resource with these planned values may bear on the objects of others. One whose kind no plan shows may.
pub(crate) fn acts_on_others(resource_type: &str, planned: &Value) -> bool {
    let governs = |kind: &str| GOVERNING_KINDS.iter().any(|it| it.eq_ignore_ascii_case(kind));
    match (resource_type, resource_type.strip_prefix("kubernetes_")) {
        ("helm_release", _) => true,
        ("kubectl_manifest", _) => planned["kind"].as_str().is_none_or(governs),
        ("kubernetes_manifest", _) => planned["manifest"]["kind"].as_str().is_none_or(governs),
        (_, Some(name)) => {
            let name = name.trim_end_matches("_v1");
            EDITORS.contains(&name) || governs(&name.replace('_', ""))
        }
        (_, None) => false,
    }
}

/// The resources whose plans from no state differ between the steps, or that may differ where they are unknown.
pub(crate) fn of(tree: &Tree, plans: &[FreshPlan]) -> Option<Vec<String>> {
    let plans: Vec<&Expected> = plans.iter().map(|plan| plan.as_ref().ok()).collect::<Option<_>>()?;
    // Such as an account that an input takes away, while a workload still names it.
    let comes_and_goes =
        |id| plans.iter().any(|it| it.made.contains(id)) && !plans.iter().all(|it| it.made.contains(id));
    if plans.iter().any(|plan| plan.acts_on_others || plan.used.iter().any(comes_and_goes)) {
        return None;
    }
    let steps = Vec::from_iter(plans.iter().map(|plan| &plan.resources));
    let all = BTreeSet::from_iter(steps.iter().flat_map(|step| step.keys()));
    let is_steady = |address: &String| {
        let first = steps.first().and_then(|step| *step.get(address)?);
        first.is_some() && steps.iter().all(|step| step.get(address) == Some(&first))
    };
    let reached = Vec::from_iter(all.iter().copied().filter(|it| !is_steady(it)).cloned());
    // No plan from no state shows what such a setting replaces.
    let has_trigger = || {
        let mut blocks = tree.folders.values().flat_map(|folder| folder.blocks("resource"));
        blocks.any(|(_, it)| it.descendants().iter().any(|it| it.name == "replace_triggered_by"))
    };
    (all.len() >= MANY && (1..=all.len() / 2).contains(&reached.len()) && !has_trigger()).then_some(reached)
}
