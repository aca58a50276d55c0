//! A control plane that was started apart from the run under test, and the tests' own line to a cluster.

use std::collections::BTreeSet;
use std::path::PathBuf;

use http::Method;
use kube::config::Kubeconfig;
use serde_json::Value;

use crate::setup::{QUICK, Setup};
use crate::support::Sandbox;

pub const CONFIG_MAPS: &str = "/api/v1/namespaces/default/configmaps";

pub struct Client {
    pub kubeconfig: PathBuf,
}

impl Client {
    pub fn new(kubeconfig: PathBuf) -> Self {
        Self { kubeconfig }
    }

    pub fn call(&self, method: Method, url: &str, body: &Value) -> kube::Result<Value> {
        tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
            let mut config = kube::Config::try_from(Kubeconfig::read_from(&self.kubeconfig).unwrap()).unwrap();
            config.proxy_url = None;
            let request = http::Request::builder().method(method).uri(url).header("content-type", "application/json");
            let body = if body.is_null() { Vec::new() } else { body.to_string().into() };
            kube::Client::try_from(config)?.request(request.body(body).unwrap()).await
        })
    }

    pub fn get(&self, url: &str) -> kube::Result<Value> {
        self.call(Method::GET, url, &Value::Null)
    }

    pub fn post(&self, url: &str, object: &Value) -> Value {
        self.call(Method::POST, url, object).unwrap()
    }

    /// The objects of the kinds that the scenarios make, each with its revision, so that any write shows.
    pub fn inventory(&self) -> BTreeSet<String> {
        let lists = [
            CONFIG_MAPS,
            "/api/v1/namespaces",
            "/api/v1/secrets",
            "/apis/apps/v1/deployments",
            "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations",
        ];
        let list = |url: &'static str| {
            let items = self.get(url).unwrap()["items"].as_array().unwrap().clone();
            items
                .into_iter()
                .map(move |it| format!("{url} {} {}", it["metadata"]["name"], it["metadata"]["resourceVersion"]))
        };
        lists.into_iter().flat_map(list).collect()
    }
}

/// What `--keep` left in a sandbox of its own.
pub struct ExistingCluster {
    pub client: Client,
    pub at_first: BTreeSet<String>,
    sandbox: Sandbox,
}

impl ExistingCluster {
    pub fn start() -> Self {
        let sandbox = Sandbox::new();
        sandbox.write("quick.yaml", QUICK);
        let ran = sandbox.run(&["run", "--check=core", "quick.yaml", "--keep"]);
        let mut existing = Self { client: Setup::kept(&ran).expect(&ran.text), at_first: BTreeSet::new(), sandbox };
        existing.at_first = existing.client.inventory();
        existing
    }
}

impl Drop for ExistingCluster {
    fn drop(&mut self) {
        let _ = self.sandbox.command(&["clean", "--kept"]).output();
    }
}
