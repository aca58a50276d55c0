//! Whether an object is ready, by its status.

use serde_json::Value;

use super::{ObjectId, items, text};
use crate::object::policy::Awaited;

/// What an object needs from the cluster. `None` if it is ready by itself, or if no client could wait for it.
pub fn awaited(object: &Value) -> Option<Awaited> {
    let spec = &object["spec"];
    // With as many unavailable pods allowed as there are, a rollout counts as available from its start.
    let allowed = &spec["strategy"]["rollingUpdate"]["maxUnavailable"];
    let is_lenient = *allowed == "100%" || allowed.as_i64().is_some_and(|it| it >= number(object, "/spec/replicas"));
    match ObjectId::of(object).qualified_kind().as_str() {
        _ if spec["paused"] == true || spec["suspend"] == true || spec["replicas"] == 0 || spec["parallelism"] == 0 => {
            None
        }
        _ if spec["updateStrategy"]["type"] == "OnDelete" || is_lenient => None,
        "Deployment.apps" | "StatefulSet.apps" | "DaemonSet.apps" | "Job.batch" | "Pod" => Some(Awaited::Pods),
        "PersistentVolumeClaim" => Some(Awaited::Volume),
        "Service" if spec["type"] == "LoadBalancer" => Some(Awaited::Address),
        "Ingress.networking.k8s.io" => Some(Awaited::Address),
        _ => None,
    }
}

/// Whether its controller has yet to see its last change, so that its status says nothing.
pub fn is_lagging(object: &Value) -> bool {
    ObjectId::of(object).group == "apps"
        && awaited(object).is_some()
        && number(object, "/status/observedGeneration") < number(object, "/metadata/generation")
}

/// Why an object is not ready, if it is not.
pub fn pending(object: &Value) -> Option<String> {
    awaited(object).filter(|_| !is_lagging(object))?;
    let (status, phase) = (|name: &str| number(object, &format!("/status/{name}")), text(object, "/status/phase"));
    let short =
        |has: i64, wanted: i64, what: &str| (has < wanted).then(|| format!("{has} of {wanted} pods are {what}"));
    let replicas = number(object, "/spec/replicas");
    match text(object, "/kind") {
        "Deployment" => short(status("updatedReplicas"), replicas.max(status("replicas")), "updated")
            .or_else(|| short(status("availableReplicas"), replicas, "available")),
        "StatefulSet" => {
            let due = replicas - number(object, "/spec/updateStrategy/rollingUpdate/partition");
            short(status("readyReplicas"), replicas, "ready")
                .or_else(|| short(status("updatedReplicas"), due, "updated"))
        }
        "DaemonSet" => short(status("updatedNumberScheduled"), status("desiredNumberScheduled"), "updated")
            .or_else(|| short(status("numberAvailable"), status("desiredNumberScheduled"), "available")),
        "Job" => (!has_condition(object, "Complete", "True")).then(|| "it is not complete".to_owned()),
        "Pod" | "PersistentVolumeClaim" => matches!(phase, "Pending" | "Failed").then(|| format!("it is {phase}")),
        _ => items(object, "/status/loadBalancer/ingress").is_empty().then(|| "it has no address".to_owned()),
    }
}

pub fn has_condition(object: &Value, kind: &str, status: &str) -> bool {
    items(object, "/status/conditions").iter().any(|it| it["type"] == kind && it["status"] == status)
}

fn number(object: &Value, pointer: &str) -> i64 {
    object.pointer(pointer).and_then(Value::as_i64).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::json;

    use super::*;

    #[rstest]
    #[case::rolled_out(json!({"replicas": 1}), [2, 1, 1], None)]
    #[case::an_old_pod_is_left(json!({"replicas": 1}), [2, 2, 1], Some("1 of 2 pods are updated"))]
    #[case::not_started(json!({"replicas": 1}), [2, 1, 0], Some("0 of 1 pods are available"))]
    #[case::not_seen_yet(json!({"replicas": 1}), [1, 1, 0], None)]
    #[case::paused(json!({"replicas": 1, "paused": true}), [2, 1, 0], None)]
    fn a_deployment_is_pending_until_only_new_pods_run(
        #[case] spec: Value,
        #[case] counts: [i64; 3],
        #[case] why: Option<&str>,
    ) {
        let [seen, pods, available] = counts;
        let status =
            json!({"observedGeneration": seen, "replicas": pods, "updatedReplicas": 1, "availableReplicas": available});
        let object = json!({
            "apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"generation": 2}, "spec": spec, "status": status
        });
        assert_eq!(pending(&object).as_deref(), why);
    }
}
