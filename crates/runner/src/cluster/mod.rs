//! Four ways to get a cluster, behind one interface: a [`ClusterConfig`] starts a [`Cluster`].

pub mod api;
pub(crate) mod body;
mod containers;
pub mod discovery;
mod k3s;
mod kind;
pub mod kubeconfig;
mod local;
mod retry;
mod services;
mod sim;
mod spec;
mod trust;

use std::net::{IpAddr, Ipv4Addr};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;
use tfconform_core::error::{Error, Fault, InputError};
use tfconform_core::object::{items, text};
use tfconform_core::spec::version::Version;

use crate::host::Host;
use crate::host::docker::Mode;
use crate::sync::Backoff;
use crate::tools::Cache;
pub use api::Api;
pub use services::{Services, Serving};
pub use sim::Orders;
pub use spec::{ClusterSpec, DEFAULT_CLUSTER};

const DEFAULT_VERSION: semver::Version = semver::Version::new(1, 34, 3);
const READY_SECONDS: u64 = 180;
const HEALTH_LIMIT: Duration = Duration::from_secs(20);

/// The options that only some back ends take.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Clusters")]
pub struct ClusterOptions {
    /// The context to use with `kubeconfig:PATH`, in place of its current one
    #[arg(long, env = "TFCONFORM_CONTEXT")]
    pub context: Option<String>,
    /// The node image for `kind` or `k3s`, in place of the pinned one
    #[arg(long, env = "TFCONFORM_IMAGE")]
    pub image: Option<String>,
    /// The cluster file for `kind`: `single-node`, `multi-node`, or a path
    #[arg(long, env = "TFCONFORM_KIND_CONFIG", value_name = "FILE")]
    pub kind_config: Option<PathBuf>,
}

impl ClusterOptions {
    /// Refuses an option that none of the clusters would heed.
    pub fn check(&self, specs: &[ClusterSpec]) -> Result<(), InputError> {
        let count = |fits: fn(&ClusterSpec) -> bool| specs.iter().filter(|spec| fits(spec)).count();
        let problem = if self.context.is_some() && count(|spec| matches!(spec, ClusterSpec::Kubeconfig(_))) == 0 {
            "--context needs --cluster kubeconfig:PATH"
        } else if self.kind_config.is_some() && count(|spec| matches!(spec, ClusterSpec::Kind(_))) == 0 {
            "--kind-config needs --cluster kind"
        } else if self.image.is_some() && count(|spec| matches!(spec, ClusterSpec::Kind(_) | ClusterSpec::K3s(_))) != 1
        {
            "--image needs exactly one --cluster kind or k3s"
        } else {
            return Ok(());
        };
        Err(InputError::new(problem))
    }
}

/// The programs, images and options that start a cluster. They are already fetched and checked.
#[derive(Debug)]
pub struct ClusterConfig {
    /// Its name in results, such as `local@1.34.3`.
    pub label: String,
    backend: Backend,
}

#[derive(Debug)]
enum Backend {
    Local(local::Programs),
    Kind(kind::Kind),
    K3s(k3s::K3s),
    Kubeconfig(Box<kubeconfig::Existing>),
}

impl ClusterConfig {
    pub async fn new(spec: &ClusterSpec, options: &ClusterOptions, cache: &Cache) -> Result<Self, Error> {
        let (label, backend) = match spec {
            ClusterSpec::Local(wanted) => {
                let programs = local::Programs::fetch(wanted, cache).await?;
                (format!("local@{}", programs.version), Backend::Local(programs))
            }
            ClusterSpec::Kind(wanted) => {
                let kind = kind::Kind::prepare(wanted, options, cache).await?;
                (format!("kind@{}", kind.image.label), Backend::Kind(kind))
            }
            ClusterSpec::K3s(wanted) => {
                let k3s = k3s::K3s::prepare(wanted, options).await?;
                (format!("k3s@{}", k3s.image.label), Backend::K3s(k3s))
            }
            ClusterSpec::Kubeconfig(path) => {
                let existing = kubeconfig::Existing::read(path, options.context.as_deref())?;
                (format!("kubeconfig:{}", existing.context), Backend::Kubeconfig(Box::new(existing)))
            }
        };
        Ok(Self { label, backend })
    }

    /// Whether it is known beforehand that containers do not run.
    pub fn simulates_nodes(&self) -> bool {
        matches!(self.backend, Backend::Local(_))
    }

    /// Why it is known beforehand that the API server cannot call the harness's webhook, if it is.
    pub fn why_no_webhooks(&self) -> Option<&'static str> {
        let docker = match &self.backend {
            Backend::Kind(kind) => kind.docker,
            Backend::K3s(k3s) => k3s.docker,
            Backend::Local(_) | Backend::Kubeconfig(_) => return None,
        };
        (docker == Mode::Rootless).then_some("Docker is rootless, so its containers cannot reach the harness's webhook")
    }

    /// How many of these clusters to run at once for so many scenarios, if `--jobs` asked for `jobs`.
    pub fn workers(&self, jobs: Option<usize>, scenarios: usize) -> usize {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        // Starting a cluster takes about as long as 4 scenarios, or 40 in containers. A local one holds about 400 MB.
        let workers = match (&self.backend, jobs) {
            (Backend::Kubeconfig(_), _) => 1,
            (_, Some(jobs)) => jobs,
            // Scenarios wait for a quarter of their time, which one more worker fills in a long run.
            (Backend::Local(_), None) => (cores + usize::from(scenarios >= 100)).min(8).min(scenarios.div_ceil(4)),
            (_, None) => (cores / 2).min(4).min(scenarios.div_ceil(40)),
        };
        workers.min(scenarios).max(1)
    }

    pub async fn start(&self, host: &Arc<Host>) -> Result<Cluster, Failure> {
        let folder = host.folder("cluster-")?;
        let kubeconfig = folder.path().join("kubeconfig");
        let (api, running) = match &self.backend {
            Backend::Local(programs) => {
                let (api, plane) = programs.start(host, folder.path(), &kubeconfig).await?;
                (api, Running::Local(plane))
            }
            Backend::Kind(kind) => containers::start(host, &kubeconfig, kind).await?,
            Backend::K3s(k3s) => containers::start(host, &kubeconfig, k3s).await?,
            Backend::Kubeconfig(existing) => (existing.connect().await?, Running::Foreign(existing.clone())),
        };
        let mut cluster = Cluster { api, version: Version::Dev, kubeconfig, running, simulator: None, folder };
        let node = if let Backend::Local(programs) = &self.backend { Some(&programs.version) } else { None };
        match cluster.ready(node).await {
            Ok(()) => Ok(cluster),
            Err(fault) => {
                let logs = cluster.logs().await;
                cluster.stop().await?;
                let cause = if let Fault::Cluster(cause) = fault { cause } else { fault.to_string() };
                Err(Failure { fault: Fault::ClusterStart(cause), logs })
            }
        }
    }
}

/// A cluster's log files, each with its name.
pub type Logs = Vec<(PathBuf, Vec<u8>)>;

/// Why a cluster did not start, with what it logged.
#[derive(Clone, Debug)]
pub struct Failure {
    pub fault: Fault,
    pub logs: Logs,
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        Self { fault, logs: Vec::new() }
    }
}

/// Where a server of the harness's listens, and the name by which the API server reaches it.
#[derive(Clone, Debug)]
pub struct Callback {
    pub bind: IpAddr,
    pub host: String,
}

impl Callback {
    fn at(address: IpAddr) -> Self {
        Self { bind: address, host: address.to_string() }
    }
}

pub struct Cluster {
    pub api: Api,
    pub version: Version,
    kubeconfig: PathBuf,
    running: Running,
    /// `None` on a cluster that the run did not start.
    simulator: Option<sim::Simulator>,
    folder: TempDir,
}

enum Running {
    Local(local::ControlPlane),
    Containers(containers::Containers),
    Foreign(Box<kubeconfig::Existing>),
}

impl Cluster {
    /// The kubeconfig, if the cluster is not the run's own.
    pub fn foreign(&self) -> Option<&kubeconfig::Existing> {
        if let Running::Foreign(existing) = &self.running { Some(existing) } else { None }
    }

    pub fn callback(&self) -> Callback {
        match &self.running {
            Running::Containers(containers) => containers.callback.clone(),
            Running::Local(_) | Running::Foreign(_) => Callback::at(Ipv4Addr::LOCALHOST.into()),
        }
    }

    /// The stand-in for what pods would serve. Only `local` has one.
    pub fn services(&self) -> Option<&Arc<Services>> {
        if let Running::Local(plane) = &self.running { Some(&plane.services) } else { None }
    }

    pub fn serve(&self, serving: Serving) {
        if let Some(services) = self.services() {
            services.serve(serving);
        }
    }

    /// Whether the cluster does with pods what a policy says.
    pub fn simulates_nodes(&self) -> bool {
        self.simulator.as_ref().is_some_and(|simulator| simulator.has_node)
    }

    pub fn has_workload_controllers(&self) -> bool {
        !matches!(&self.running, Running::Local(plane) if !plane.has_workload_controllers())
    }

    /// Pauses the controllers of Deployments and their like, or returns once they are at work. Only `local` can pause.
    pub async fn run_workload_controllers(&self, are_wanted: bool) -> Result<(), Fault> {
        const PROBES: &str = "/api/v1/namespaces/kube-system/replicationcontrollers";
        let Running::Local(plane) = &self.running else { return Ok(()) };
        let is_start = are_wanted && !plane.has_workload_controllers();
        plane.run_workload_controllers(are_wanted)?;
        if !is_start {
            return Ok(());
        }
        let pod = json!({"metadata": {"labels": {"a": "b"}}, "spec": {"containers": [{"name": "a", "image": "a"}]}});
        let probe = json!({"metadata": {"generateName": "tfconform-"}, "spec": {"replicas": 0, "template": pod}});
        let probe = self.api.post(PROBES, &probe).await?.accepted().map_err(Fault::Cluster)?;
        let (url, mut backoff) =
            (format!("{PROBES}/{}", text(&probe, "/metadata/name")), Backoff::seconds(READY_SECONDS));
        while self.api.get(&url).await?.is_none_or(|it| it["status"]["observedGeneration"].is_null()) {
            plane.check()?;
            if !backoff.wait().await {
                return Err(Fault::Cluster("its workload controllers do not run".to_owned()));
            }
        }
        self.api.delete(&url, text(&probe, "/metadata/uid")).await.map(drop)
    }

    /// Has the simulator follow these orders, as far as there is one.
    pub async fn follow(&self, orders: Orders) -> Result<(), Fault> {
        match &self.simulator {
            Some(simulator) => simulator.follow(orders).await,
            None => Ok(()),
        }
    }

    /// Without a node nothing rolls out, so a cluster that has none gets one of the version `node`.
    async fn ready(&mut self, node: Option<&semver::Version>) -> Result<(), Fault> {
        if self.foreign().is_none() {
            self.simulator = Some(sim::Simulator::start(&self.api, node).await?);
        }
        let mut backoff = Backoff::seconds(READY_SECONDS);
        while self.foreign().is_none() {
            self.check_components().await?;
            match self.why_not_ready().await {
                Ok(None) => break,
                _ if backoff.wait().await => {}
                Ok(Some(reason)) => return Err(Fault::Cluster(format!("after {READY_SECONDS} s {reason}"))),
                Err(fault) => return Err(fault),
            }
        }
        // Reading the version needs no credentials, so this other request is what shows that they work.
        self.api.get("/api/v1").await?;
        let info = self.api.get("/version").await?.unwrap_or_default();
        // What a vendor appends, as in `v1.30.2-eks-1`, does not make it a pre-release.
        let release = text(&info, "/gitVersion").split(['-', '+']).next().unwrap_or_default();
        self.version = release.parse().map_err(|error| Fault::Cluster(format!("{error}")))?;
        Ok(())
    }

    /// Says why pods cannot run on a new cluster yet. A provider that waited for them in vain would get the blame.
    async fn why_not_ready(&self) -> Result<Option<String>, Fault> {
        if self.api.get("/api/v1/namespaces/default/serviceaccounts/default").await?.is_none() {
            return Ok(Some("its controllers do not run".to_owned()));
        }
        Ok(unready_node(&self.api.get("/api/v1/nodes").await?.unwrap_or_default()))
    }

    async fn check_components(&self) -> Result<(), Fault> {
        if self.simulator.as_ref().is_some_and(sim::Simulator::has_stopped) {
            return Err(Fault::Cluster("its simulator stopped".to_owned()));
        }
        match &self.running {
            Running::Local(plane) => plane.check(),
            Running::Containers(containers) => containers.check().await,
            Running::Foreign(_) => Ok(()),
        }
    }

    /// Checks that the cluster still works. No verdict is accepted until it has passed.
    pub async fn check_health(&self) -> Result<(), Fault> {
        self.check_components().await?;
        let asked = tokio::time::timeout(HEALTH_LIMIT, self.api.probe("/livez")).await;
        let reply = asked.map_err(|_| Fault::Cluster("the API server does not answer".to_owned()))??;
        if !reply.status.is_server_error() {
            return Ok(());
        }
        let message = reply.message();
        Err(Fault::Cluster(message.lines().filter(|line| !line.starts_with("[+]")).collect::<Vec<_>>().join("; ")))
    }

    /// Returns when one of the cluster's processes or containers has ended, so that no one waits for a client's retries.
    pub async fn died(&self) -> Fault {
        loop {
            if let Err(fault) = self.check_components().await {
                return fault;
            }
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
    }

    pub async fn logs(&self) -> Logs {
        match &self.running {
            Running::Local(plane) => plane.logs(),
            Running::Containers(containers) => containers.logs().await,
            Running::Foreign(_) => Vec::new(),
        }
    }

    pub async fn stop(self) -> Result<(), Fault> {
        match self.running {
            Running::Local(plane) => plane.stop().await,
            Running::Containers(containers) => containers.remove().await?,
            Running::Foreign(_) => {}
        }
        Ok(())
    }

    /// Leaves the cluster running, and returns its kubeconfig. Returns `None` for a cluster that the run did not start.
    pub fn keep(self) -> Option<PathBuf> {
        match self.running {
            Running::Local(plane) => plane.release(),
            Running::Containers(_) => {}
            Running::Foreign(_) => return None,
        }
        let _ = self.folder.keep();
        Some(self.kubeconfig)
    }
}

/// Says why a list of nodes is not ready, if it is not.
fn unready_node(nodes: &Value) -> Option<String> {
    let is_ready = |condition: &Value| condition["type"] == "Ready" && condition["status"] == "True";
    // A node under pressure is ready, and has a taint that keeps pods away.
    let is_pressure = |it: &&Value| text(it, "/type").ends_with("Pressure") && it["status"] == "True";
    let why_not = |node: &Value| {
        let (name, conditions) = (text(node, "/metadata/name"), items(node, "/status/conditions"));
        match conditions.iter().find(is_pressure) {
            Some(pressure) => Some(format!("its node {name} has {}", text(pressure, "/type"))),
            None => (!conditions.iter().any(is_ready)).then(|| format!("its node {name} is not ready")),
        }
    };
    let nodes = items(nodes, "/items");
    nodes.iter().find_map(why_not).or_else(|| nodes.is_empty().then(|| "it has no node".to_owned()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[rstest::rstest]
    #[case(&[], "False", Some("it has no node"))]
    #[case(&["True", "False"], "False", Some("its node False is not ready"))]
    #[case(&["True", "True"], "False", None)]
    #[case(&["True"], "True", Some("its node True has DiskPressure"))]
    fn every_node_has_to_be_ready(#[case] states: &[&str], #[case] pressure: &str, #[case] reason: Option<&str>) {
        let conditions =
            |state| json!([{"type": "DiskPressure", "status": pressure}, {"type": "Ready", "status": state}]);
        let node = |state| json!({"metadata": {"name": state}, "status": {"conditions": conditions(state)}});
        assert_eq!(
            super::unready_node(&json!({"items": states.iter().map(node).collect::<Vec<_>>()})).as_deref(),
            reason
        );
    }
}
