//! A stand-in for the scheduler and one kubelet. No container runs: pods are only said to.

use futures::StreamExt;
use k8s_openapi::api::core::v1::Pod;
use kube::runtime::{WatchStreamExt, watcher};
use serde_json::{Value, json};
use tfconform_core::error::Fault;
use tfconform_core::object::{items, text};
use tokio_util::task::AbortOnDropHandle;

use super::Api;

const NAME: &str = "simulated";
/// This address is reserved for documentation, so it reaches nothing.
const ADDRESS: &str = "192.0.2.1";
const PODS_AT_ONCE: usize = 8;

pub(super) async fn simulate(api: &Api, version: &semver::Version) -> Result<AbortOnDropHandle<Fault>, Fault> {
    let capacity = json!({"cpu": "64", "memory": "256Gi", "pods": "10000"});
    let node = json!({
        "metadata": {"name": NAME, "labels": {"kubernetes.io/hostname": NAME, "kubernetes.io/os": "linux"}},
        "status": {
            "capacity": capacity,
            "addresses": [{"type": "InternalIP", "address": ADDRESS}],
            "conditions": [{"type": "Ready", "status": "True"}],
            "nodeInfo": {"kubeletVersion": format!("v{version}")},
        },
    });
    api.post("/api/v1/nodes", &node).await?.accepted().map_err(Fault::Cluster)?;
    let pods =
        watcher(kube::Api::<Pod>::all(api.client()?), watcher::Config::default()).default_backoff().applied_objects();
    let api = api.clone();
    Ok(AbortOnDropHandle::new(tokio::spawn(async move {
        // A write fails on a conflict with another, whose event then follows. The health check notices a dead server.
        let advance = async |pod: Result<Pod, _>| {
            if let Some(pod) = pod.ok().and_then(|pod| serde_json::to_value(pod).ok()) {
                let _ = advance(&api, &pod).await;
            }
        };
        pods.for_each_concurrent(PODS_AT_ONCE, advance).await;
        Fault::Cluster("the watch on pods ended".to_owned())
    })))
}

/// Binds a pod, starts it or finishes its deletion, whichever is due. That write causes the event for the next step.
async fn advance(api: &Api, pod: &Value) -> Result<(), Fault> {
    let (name, uid) = (text(pod, "/metadata/name"), text(pod, "/metadata/uid"));
    let url = format!("/api/v1/namespaces/{}/pods/{name}", text(pod, "/metadata/namespace"));
    if pod.pointer("/metadata/deletionTimestamp").is_some() {
        if pod["metadata"]["deletionGracePeriodSeconds"] != 0 {
            api.delete(&url, uid).await?;
        }
    } else if text(pod, "/spec/nodeName").is_empty() {
        let binding = json!({"metadata": {"name": name, "uid": uid}, "target": {"kind": "Node", "name": NAME}});
        api.post(&format!("{url}/binding"), &binding).await?;
    } else if text(pod, "/status/phase") == "Pending" {
        api.merge(&format!("{url}/status"), &json!({"metadata": {"uid": uid}, "status": status(pod)})).await?;
    }
    Ok(())
}

fn status(pod: &Value) -> Value {
    let is_hook =
        !text(pod, "/metadata/annotations/helm.sh~1hook").is_empty() && pod["spec"]["restartPolicy"] != "Always";
    let finished = is_hook || items(pod, "/metadata/ownerReferences").iter().any(|owner| owner["kind"] == "Job");
    let now = &pod["metadata"]["creationTimestamp"];
    let containers = |pointer: &str, done: bool| {
        let state = match done {
            true => json!({"terminated": {"exitCode": 0, "reason": "Completed", "startedAt": now, "finishedAt": now}}),
            false => json!({"running": {"startedAt": now}}),
        };
        let one = |container: &Value| json!({"name": container["name"], "image": container["image"], "ready": !done, "state": state});
        items(pod, pointer).iter().map(one).collect::<Vec<_>>()
    };
    let ready = if finished { "False" } else { "True" };
    let conditions = [("PodScheduled", "True"), ("Initialized", "True"), ("ContainersReady", ready), ("Ready", ready)];
    json!({
        "phase": if finished { "Succeeded" } else { "Running" },
        "startTime": now,
        "hostIP": ADDRESS,
        "podIP": ADDRESS,
        "conditions": conditions.map(|(kind, status)| json!({"type": kind, "status": status, "lastTransitionTime": now})),
        "initContainerStatuses": containers("/spec/initContainers", true),
        "containerStatuses": containers("/spec/containers", finished),
    })
}
