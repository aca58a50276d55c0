//! A STAND-IN for a node of kind or k3s, with its scheduler and its default storage class. No container runs.
//!
//! It shares no code with the harness's simulator, and takes no orders from it. As a kubelet does, it names a container
//! runtime, pulls only images that exist, and ends a container as its command says. It provisions no volume.

mod pod;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::thread::JoinHandle;
use std::time::Duration;

use http::Method;
use kube::config::Kubeconfig;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use pod::{Pod, Wish};

/// With a kubeconfig's path in this variable, the test program is the node. That is how it runs in an image.
pub const KUBECONFIG_VARIABLE: &str = "STAND_IN_NODE_KUBECONFIG";
/// All that the node is made of, so that an image is built anew when it changes.
pub const SOURCE: &str = concat!(include_str!("mod.rs"), include_str!("pod.rs"));
const NAME: &str = "rehearsal";
const PAUSE: Duration = Duration::from_millis(200);

/// A node on a thread of the tests. It stops when it is dropped.
pub struct Node {
    stop: CancellationToken,
    thread: Option<JoinHandle<()>>,
}

impl Node {
    pub fn join(kubeconfig: PathBuf) -> Self {
        let stop = CancellationToken::new();
        let stopped = stop.clone();
        Self { stop, thread: Some(std::thread::spawn(move || run(&kubeconfig, &stopped))) }
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        self.stop.cancel();
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}

pub fn run(kubeconfig: &Path, stop: &CancellationToken) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(stop.run_until_cancelled(async {
        let mut config = kube::Config::try_from(Kubeconfig::read_from(kubeconfig).unwrap()).unwrap();
        config.proxy_url = None;
        let mut kubelet = Kubelet { client: kube::Client::try_from(config).unwrap(), pods: BTreeMap::new() };
        // The API server may still be starting.
        while kubelet.register().await.is_err() {
            tokio::time::sleep(PAUSE).await;
        }
        loop {
            if let Err(error) = kubelet.sync().await {
                eprintln!("the stand-in node tries again: {error}");
            }
            tokio::time::sleep(PAUSE).await;
        }
    }));
}

struct Kubelet {
    client: kube::Client,
    /// By uid.
    pods: BTreeMap<String, Pod>,
}

impl Kubelet {
    async fn send(&self, method: Method, url: &str, body: &Value) -> kube::Result<Value> {
        let format = if method == Method::PATCH { "application/merge-patch+json" } else { "application/json" };
        let body = if body.is_null() { Vec::new() } else { body.to_string().into() };
        let request = http::Request::builder().method(method).uri(format!("{url}?fieldManager=kubelet"));
        self.client.request(request.header("content-type", format).body(body).unwrap()).await
    }

    async fn ensure(&self, collection: &str, object: &Value) -> kube::Result<()> {
        let url = format!("{collection}/{}", object["metadata"]["name"].as_str().unwrap());
        if self.send(Method::GET, &url, &Value::Null).await.is_err() {
            self.send(Method::POST, collection, object).await?;
        }
        Ok(())
    }

    async fn register(&self) -> kube::Result<()> {
        let class = json!({
            "metadata": {"name": "standard", "annotations": {"storageclass.kubernetes.io/is-default-class": "true"}},
            "provisioner": "rancher.io/local-path",
            "reclaimPolicy": "Delete",
            "volumeBindingMode": "WaitForFirstConsumer",
        });
        self.ensure("/apis/storage.k8s.io/v1/storageclasses", &class).await?;
        let node = json!({
            "metadata": {"name": NAME, "labels": labels()},
            "status": {
                "conditions": [{"type": "Ready", "status": "True", "reason": "KubeletReady"}],
                "nodeInfo": {"containerRuntimeVersion": "containerd://2.2.0", "operatingSystem": "linux"},
            },
        });
        self.ensure("/api/v1/nodes", &node).await?;
        // Admission taints a new node as not ready, and the controller that would lift that is off.
        self.send(Method::PATCH, &format!("/api/v1/nodes/{NAME}"), &json!({"spec": {"taints": null}})).await?;
        Ok(())
    }

    async fn sync(&mut self) -> kube::Result<()> {
        let list = self.send(Method::GET, "/api/v1/pods", &Value::Null).await?;
        let objects = list["items"].as_array().unwrap();
        self.pods.retain(|uid, _| objects.iter().any(|object| object["metadata"]["uid"] == **uid));
        for object in objects {
            let [namespace, name, uid] =
                ["namespace", "name", "uid"].map(|key| object["metadata"][key].as_str().unwrap());
            let url = format!("/api/v1/namespaces/{namespace}/pods/{name}");
            if object["spec"]["nodeName"].is_null() {
                self.schedule(object, &url).await?;
                continue;
            }
            match self.pods.entry(uid.to_owned()).or_insert_with(Pod::arrived).advance(object) {
                Wish::Nothing => {}
                Wish::Report(status) => {
                    let patch = json!({"metadata": {"uid": uid}, "status": status});
                    self.send(Method::PATCH, &format!("{url}/status"), &patch).await?;
                }
                Wish::Go => {
                    let options = json!({"gracePeriodSeconds": 0, "preconditions": {"uid": uid}});
                    self.send(Method::DELETE, &url, &options).await?;
                }
            }
        }
        Ok(())
    }

    async fn schedule(&self, pod: &Value, url: &str) -> kube::Result<()> {
        let mut selector = pod["spec"]["nodeSelector"].as_object().into_iter().flatten();
        if selector.all(|(key, value)| labels()[key] == *value) {
            let binding =
                json!({"metadata": {"name": pod["metadata"]["name"]}, "target": {"kind": "Node", "name": NAME}});
            self.send(Method::POST, &format!("{url}/binding"), &binding).await?;
        } else if pod["status"]["conditions"].is_null() {
            let condition = json!({"type": "PodScheduled", "status": "False", "reason": "Unschedulable"});
            self.send(Method::PATCH, &format!("{url}/status"), &json!({"status": {"conditions": [condition]}})).await?;
        }
        Ok(())
    }
}

fn labels() -> Value {
    json!({"kubernetes.io/hostname": NAME, "kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64"})
}
