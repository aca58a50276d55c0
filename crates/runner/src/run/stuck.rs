//! Finds out whether a provider waited in vain for pods that the cluster would not run.

use crate::cluster::Cluster;
use crate::wire::Wire;
use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::Value;
use tfconform_core::error::Fault;
use tfconform_core::object::policy::Pods;
use tfconform_core::object::{ObjectId, items, readiness, text};
use tfconform_core::observation::{Call, Diagnostic};

use super::testbed::Testbed;

const WORKLOADS: [&str; 7] =
    ["Pod", "Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController", "Job"];
/// The kubelet's codes for a container whose image it cannot get.
const NO_IMAGE: [&str; 5] =
    ["ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName", "RegistryUnavailable"];

impl Testbed<'_> {
    /// Returns a `Fault` if a resource failed in the middle of its apply, and its workload's pods cannot run.
    pub(super) async fn check_pods(&self, call: &Call) -> Result<(), Fault> {
        let failed: Vec<_> = call.errors().filter_map(|it| it.address.as_ref()).collect();
        if self.policy.pods != Pods::Run || !failed.iter().any(|address| call.unfinished.contains(address)) {
            return Ok(());
        }
        let (writers, objects) = (self.wire.writers(), self.wire.snapshot().await?);
        let owners = self.workspace.state()?.owners(&objects);
        let is_awaited = |id: &ObjectId| {
            WORKLOADS.contains(&id.kind.as_str())
                && writers.contains_key(id)
                && owners.get(id).is_none_or(|owner| failed.contains(&owner))
        };
        for (id, workload) in objects.iter().filter(|(id, _)| is_awaited(id)) {
            if let Some(reason) = obstacle(self.cluster, id, workload).await? {
                return Err(Fault::PodsRefused { reason, workload: workload.clone().into() });
            }
        }
        Ok(())
    }
}

/// Returns when a provider has waited for an object for so long, and has written nothing meanwhile.
async fn until_waiting(wire: &Wire, length: Duration) {
    loop {
        let writes = wire.request_count();
        let was_waiting = wire.is_polled();
        tokio::time::sleep(if was_waiting { length } else { Duration::from_secs(1) }).await;
        if was_waiting && wire.is_polled() && writes == wire.request_count() {
            return;
        }
    }
}

/// A search halves a batch that runs out of time, so one endless wait would cost the whole limit several times.
pub(super) async fn end_a_long_wait(wire: &Wire) -> Fault {
    let limit = Duration::from_secs(20);
    until_waiting(wire, limit).await;
    Fault::Timeout { limit, doing: "the provider waited for an object".to_owned(), seen: Vec::new() }
}

/// Returns once a provider has waited a while for pods that the cluster refuses. Somebody's real configuration cannot be
/// given a shorter time limit, and the provider's own is many minutes.
pub(super) async fn end_a_vain_wait(cluster: &Cluster, wire: &Wire) -> Option<Fault> {
    /// In this time the apply has made whatever else the pods need.
    const PATIENCE: Duration = Duration::from_secs(10);
    if !cluster.simulates_nodes() {
        return None;
    }
    loop {
        until_waiting(wire, PATIENCE).await;
        for (id, workload) in wire.snapshot().await.ok()?.iter().filter(|(_, it)| readiness::pending(it).is_some()) {
            if let Some(reason) = obstacle(cluster, id, workload).await.ok()? {
                return Some(Fault::PodsRefused { reason, workload: workload.clone().into() });
            }
        }
    }
}

/// Returns a while after a provider has sent a create for one of the objects that it is `deleting`. Each of the two
/// resources may then wait for ever for what the other has undone.
pub(super) async fn end_a_race(wire: &Wire, deleting: &[ObjectId]) -> Call {
    /// In this time an apply that does not hang has ended.
    const PATIENCE: Duration = Duration::from_secs(10);
    while !deleting.iter().any(|id| wire.has_sent_a_create(id)) {
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
    tokio::time::sleep(PATIENCE).await;
    let summary = "the apply was ended, since one resource waited for an object that another had taken".to_owned();
    Call { diagnostics: vec![Diagnostic { summary, ..Diagnostic::default() }], ..Call::default() }
}

async fn obstacle(cluster: &Cluster, id: &ObjectId, workload: &Value) -> Result<Option<String>, Fault> {
    let mut lists = Vec::new();
    for (root, what) in
        [("api", "pods"), ("apis/apps", "replicasets"), ("api", "events?fieldSelector=reason%3DFailedCreate")]
    {
        lists.extend(cluster.api.get(&format!("/{root}/v1/namespaces/{}/{what}", id.namespace)).await?);
    }
    let why = why_stuck(workload, &Vec::from_iter(lists.iter().flat_map(|list| items(list, "/items"))));
    Ok(why.map(|why| format!("the cluster does not run the pods of {id}: {why}")))
}

/// `around` has the pods, the replica sets and the events about failed creates in the workload's namespace.
fn why_stuck(workload: &Value, around: &[&Value]) -> Option<String> {
    let mut family = BTreeSet::from([text(workload, "/metadata/uid")]);
    // A Deployment's pods are its grandchildren.
    for _ in 0..2 {
        let is_child =
            |it: &&&Value| items(it, "/metadata/ownerReferences").iter().any(|by| family.contains(text(by, "/uid")));
        let children: Vec<_> = around.iter().filter(is_child).map(|it| text(it, "/metadata/uid")).collect();
        family.extend(children);
    }
    let mut own = around.iter().filter(|it| family.contains(text(it, "/metadata/uid")));
    let has_pods = own.clone().any(|it| it.pointer("/status/phase").is_some());
    let refusal = around.iter().find(|event| {
        (!has_pods || readiness::pending(workload).is_some()) && family.contains(text(event, "/involvedObject/uid"))
    });
    own.find_map(|pod| why_pod_waits(pod)).or_else(|| Some(text(refusal?, "/message").to_owned()))
}

fn why_pod_waits(pod: &Value) -> Option<String> {
    let containers = ["/status/initContainerStatuses", "/status/containerStatuses"].map(|at| items(pod, at));
    let waits = containers.into_iter().flatten().map(|container| &container["state"]["waiting"]);
    let mut states = waits.chain(items(pod, "/status/conditions")).chain([&pod["status"]]);
    let is_the_cluster_s = |reason: &str| NO_IMAGE.contains(&reason) || matches!(reason, "Unschedulable" | "Evicted");
    let state = states.find(|state| is_the_cluster_s(text(state, "/reason")))?;
    Some(format!("{} {}", text(state, "/reason"), text(state, "/message")).trim().to_owned())
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::json;

    use super::*;

    fn child(uid: &str, of: &str, status: Value) -> Value {
        json!({"metadata": {"uid": uid, "ownerReferences": [{"uid": of}]}, "status": status})
    }

    fn waiting(reason: &str) -> Value {
        json!({"phase": "Pending", "containerStatuses": [{"state": {"waiting": {"reason": reason}}}]})
    }

    #[rstest]
    #[case::no_image(child("pod", "set", waiting("ImagePullBackOff")), Some("ImagePullBackOff"))]
    #[case::another_s_pod(child("pod", "other", waiting("ImagePullBackOff")), None)]
    #[case::its_own_crash(child("pod", "set", waiting("CrashLoopBackOff")), None)]
    #[case::no_node(child("pod", "set", json!({"conditions": [{"reason": "Unschedulable"}]})), Some("Unschedulable"))]
    #[case::refused(json!({"involvedObject": {"uid": "set"}, "message": "forbidden"}), Some("forbidden"))]
    fn only_the_cluster_s_trouble_with_its_own_pods_counts(#[case] beside: Value, #[case] why: Option<&str>) {
        let (workload, set) = (json!({"metadata": {"uid": "web"}}), child("set", "web", json!({})));
        assert_eq!(why_stuck(&workload, &[&beside, &set]).as_deref(), why);
    }
}
