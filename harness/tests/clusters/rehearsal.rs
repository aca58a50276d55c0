//! The shipped gate on a stand-in for the real nodes of kind and k3s, with the known failures that hold on `local`.

use http::Method;
use serde_json::{Value, json};

use crate::docker;
use crate::existing::ExistingCluster;
use crate::node::Node;
use crate::support::{Ran, Sandbox, fixture, wait_for};

fn gate(sandbox: &Sandbox, options: &[&str]) -> Ran {
    let known = fixture("../../results/known-failures.yaml");
    sandbox.run(&[&["run", "--known-failures", &known], options].concat())
}

/// A control plane on this machine, where the stand-in takes the place of the simulator's node.
pub fn the_scenarios_that_wait_pass_the_gate() {
    let cluster = ExistingCluster::start();
    let client = &cluster.client;
    client.call(Method::DELETE, "/api/v1/nodes", &Value::Null).unwrap();
    let _node = Node::join(client.kubeconfig.clone());

    let container = json!({"name": "app", "image": "example.invalid/app:1"});
    let pod = json!({"metadata": {"name": "absent"}, "spec": {"containers": [container]}});
    client.post("/api/v1/namespaces/default/pods", &pod);
    wait_for("the node to miss an image", || {
        let pod = client.get("/api/v1/namespaces/default/pods/absent").unwrap();
        pod["status"]["containerStatuses"][0]["state"]["waiting"]["reason"] == "ImagePullBackOff"
    });

    // The scenarios of `types` that wait make every check, so they are left to the whole rehearsal.
    let ids = ["deployment-rollout", "job-completes", "job-fails", "pod-label-added", "wait-for-"];
    let filters = ids.map(|id| ["--filter", id]).concat();
    let on_it = format!("--cluster=kubeconfig:{}", client.kubeconfig.display());
    let ran = gate(&Sandbox::new(), &[&filters[..], &[&on_it]].concat());
    let outcomes: Vec<_> = ran.assert_exit(0).results().iter().map(|result| &result["outcome"]).collect();
    assert_eq!(outcomes, ["pass"; 6], "{}", ran.text);
    // On `local` this one has known findings of `wait`.
    let unchecked = &ran.result("wait-for-a-daemon-set")["unchecked"][0];
    assert!(unchecked["check"] == "wait" && unchecked["by_cluster"] == true, "{unchecked}");
    assert!(ran.text.contains("real nodes cannot be made to stall"), "{}", ran.text);
}

/// The cases of `wait` have images that do not exist, so on real nodes they would only run out of time.
pub fn a_sweep_that_was_blessed_on_local_passes_its_gate_on_k3s() {
    let sandbox = Sandbox::new();
    let sweep = "sweep --field kubernetes_daemon_set_v1.spec.min_ready_seconds --case values --check wait --jobs 1";
    let sweep: Vec<_> = sweep.split(' ').chain(["--known-failures=k.yaml"]).collect();
    sandbox.run(&[&sweep[..], &["--bless"]].concat()).assert_exit(0);
    assert!(std::fs::read_to_string(sandbox.path("k.yaml")).unwrap().contains("invariant: wait"));
    let ran = sandbox.run(&[&sweep[..], &["--cluster", "k3s", "--image", &docker::stand_in_with_a_node()]].concat());
    assert!(ran.assert_exit(0).text.contains("real nodes cannot be made to stall"), "{}", ran.text);
    assert!(ran.results().iter().any(|result| result["unchecked"][0]["by_cluster"] == true), "{}", ran.text);
}

pub fn the_whole_suite_passes_the_gate_on_k3s() {
    let sandbox = Sandbox::new();
    let ran = gate(&sandbox, &["--cluster", "k3s", "--image", &docker::stand_in_with_a_node()]);
    let skipped: Vec<_> = ran.assert_exit(0).results().iter().filter(|result| result["outcome"] == "skip").collect();
    assert!(skipped.is_empty(), "{skipped:?}");
    assert_eq!(ran.verdict("job-fails"), "pass");
    sandbox.assert_nothing_is_left();
}

/// Prints the image's name, for a rehearsal by hand with other providers or engines.
pub fn the_image_builds() {
    let image = docker::stand_in_with_a_node();
    assert!(!docker::docker(&["images", "--quiet", &image]).is_empty());
    println!("--cluster k3s --image {image}");
}
