//! The scheduler and one kubelet. No container runs: pods are only said to.

use std::time::Duration;

use serde_json::{Value, json};
use tfconform_core::object::policy::Pods;
use tfconform_core::object::{helm, is_being_deleted, items, text};

use super::Write;

const NODE: &str = "simulated";
/// This address is reserved for documentation, so it reaches nothing.
const ADDRESS: &str = "192.0.2.1";
/// More than a Job allows by default, so that its controller gives up at once.
const RESTARTS: u32 = 7;

/// A DaemonSet counts an old pod as ready while it ends. If that took no time, chance would decide whether a wait sees it.
const TERMINATION: Duration = Duration::from_secs(2);

pub(super) fn node(version: &semver::Version) -> Value {
    json!({
        "metadata": {"name": NODE, "labels": {"kubernetes.io/hostname": NODE, "kubernetes.io/os": "linux"}},
        "status": {
            "capacity": {"cpu": "64", "memory": "256Gi", "pods": "10000"},
            "addresses": [{"type": "InternalIP", "address": ADDRESS}],
            "conditions": [{"type": "Ready", "status": "True"}],
            "nodeInfo": {"kubeletVersion": format!("v{version}")},
        },
    })
}

/// What has become of a container.
#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Creating,
    Running,
    Completed,
    Failed,
    CrashLoop,
}

/// Binds a pod, starts it or finishes its deletion, whichever is due.
pub(super) fn advance(pod: &Value, url: &str, policy: Pods) -> Option<Write> {
    if is_being_deleted(pod) {
        let is_slow = policy == Pods::Stall && is_owned_by(pod, "DaemonSet") && text(pod, "/status/phase") == "Running";
        let after = if is_slow { TERMINATION } else { Duration::ZERO };
        return (pod["metadata"]["deletionGracePeriodSeconds"] != 0).then_some(Write::Delete { after });
    }
    if text(pod, "/spec/nodeName").is_empty() {
        let metadata = json!({"name": pod["metadata"]["name"], "uid": pod["metadata"]["uid"]});
        let object = json!({"metadata": metadata, "target": {"kind": "Node", "name": NODE}});
        return Some(Write::Create { collection: format!("{url}/binding"), object, after: Duration::ZERO });
    }
    let waiting = text(pod, "/status/containerStatuses/0/state/waiting/reason");
    let restart = text(pod, "/spec/restartPolicy");
    let is_task = helm::is_hook(pod) || is_owned_by(pod, "Job");
    let state = match (policy, text(pod, "/status/phase")) {
        (Pods::Stall, "Pending") if waiting.is_empty() => State::Creating,
        (Pods::Fail, "Pending") if restart == "Never" => State::Failed,
        (Pods::Fail, "Pending") => State::CrashLoop,
        (Pods::Run, phase) if phase != "Pending" && waiting.is_empty() => return None,
        (Pods::Run, _) if is_task && restart != "Always" => State::Completed,
        (Pods::Run, _) => State::Running,
        _ => return None,
    };
    Some(Write::Status(status(pod, state)))
}

fn is_owned_by(pod: &Value, kind: &str) -> bool {
    items(pod, "/metadata/ownerReferences").iter().any(|owner| owner["kind"] == kind)
}

fn status(pod: &Value, main: State) -> Value {
    let now = &pod["metadata"]["creationTimestamp"];
    let container = |container: &Value, state: State, is_init: bool| {
        let ended = |code: u8, reason| json!({"terminated": {"exitCode": code, "reason": reason, "startedAt": now, "finishedAt": now}});
        json!({
            "name": container["name"],
            "image": container["image"],
            "started": state == State::Running,
            "ready": state == State::Running || (is_init && state == State::Completed),
            "restartCount": if state == State::CrashLoop { RESTARTS } else { 0 },
            "state": match state {
                State::Creating => json!({"waiting": {"reason": "ContainerCreating"}}),
                State::CrashLoop => json!({"waiting": {"reason": "CrashLoopBackOff"}}),
                State::Running => json!({"running": {"startedAt": now}}),
                State::Completed => ended(0, "Completed"),
                State::Failed => ended(1, "Error"),
            },
        })
    };
    // A sidecar runs for as long as the pod's own containers do.
    let init = |it: &Value| match (main, it["restartPolicy"] == "Always") {
        (State::Creating, _) => container(it, main, true),
        (State::Running | State::CrashLoop, true) => container(it, State::Running, false),
        (_, is_sidecar) => container(it, State::Completed, !is_sidecar),
    };
    let (is_ready, has_started) = (main == State::Running, main != State::Creating);
    let is_initialized = has_started || items(pod, "/spec/initContainers").is_empty();
    let conditions =
        [("PodScheduled", true), ("Initialized", is_initialized), ("ContainersReady", is_ready), ("Ready", is_ready)];
    let condition = |(kind, holds)| json!({"type": kind, "status": if holds { "True" } else { "False" }, "lastTransitionTime": now});
    json!({
        "phase": match main {
            State::Creating => "Pending",
            State::Running | State::CrashLoop => "Running",
            State::Completed => "Succeeded",
            State::Failed => "Failed",
        },
        "startTime": now,
        "hostIP": ADDRESS,
        "podIP": has_started.then_some(ADDRESS),
        "conditions": conditions.map(condition),
        "initContainerStatuses": Vec::from_iter(items(pod, "/spec/initContainers").iter().map(init)),
        "containerStatuses": Vec::from_iter(items(pod, "/spec/containers").iter().map(|it| container(it, main, false))),
    })
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    /// The pod's status after the kubelet has come to rest under each of the policies.
    fn after(policies: &[Pods], restart: &str, annotations: Value) -> Value {
        let init = json!([{"name": "first"}, {"name": "sidecar", "restartPolicy": "Always"}]);
        let spec = json!({"nodeName": NODE, "restartPolicy": restart, "initContainers": init, "containers": [{"name": "app"}]});
        let mut pod = json!({"metadata": {"annotations": annotations}, "spec": spec, "status": {"phase": "Pending"}});
        for policy in policies {
            if let Some(Write::Status(status)) = advance(&pod, "", *policy) {
                pod["status"] = status;
            }
            assert_eq!(advance(&pod, "", *policy), None);
        }
        pod["status"].take()
    }

    #[rstest]
    #[case(&[Pods::Run], "Always", "Running", "running running terminated")]
    #[case(&[Pods::Stall], "Always", "Pending", "waiting waiting waiting")]
    #[case(&[Pods::Fail], "Always", "Running", "waiting running terminated")]
    #[case(&[Pods::Fail, Pods::Run], "Never", "Failed", "terminated terminated terminated")]
    #[case(&[Pods::Stall, Pods::Fail, Pods::Run], "Always", "Running", "running running terminated")]
    #[case(&[Pods::Run, Pods::Stall, Pods::Fail], "Always", "Running", "running running terminated")]
    fn each_container_gets_a_kubelet_s_state(
        #[case] policies: &[Pods],
        #[case] restart: &str,
        #[case] phase: &str,
        #[case] states: &str,
    ) {
        let status = after(policies, restart, json!({}));
        let state = |at: &str| status.pointer(at).unwrap()["state"].as_object().unwrap().keys().next().unwrap().clone();
        let seen =
            ["/containerStatuses/0", "/initContainerStatuses/1", "/initContainerStatuses/0"].map(state).join(" ");
        assert_eq!((text(&status, "/phase"), seen.as_str()), (phase, states));
    }

    #[test]
    fn a_helm_hook_ends() {
        assert_eq!(after(&[Pods::Run], "Never", json!({"helm.sh/hook": "pre-install"}))["phase"], "Succeeded");
    }
}
