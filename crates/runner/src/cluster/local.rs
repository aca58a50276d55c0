//! etcd, the API server and the controller manager as plain processes.

use std::collections::BTreeSet;
use std::fs;
use std::fs::File;
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::Mutex;

use serde_json::json;
use tfconform_core::error::{Error, Fault, InputError};

use super::spec::RequestedVersion;
use super::{Api, DEFAULT_VERSION, Failure, Logs, Services};
use crate::host::{Child, Host, Tail};
use crate::sync::{Backoff, lock};
use crate::tls::Authority;
use crate::tools::{Cache, Package};
use crate::{host, tls};

const ALTERNATIVE: &str = "use --cluster kind, k3s or kubeconfig:PATH";
/// Those for which conda-forge has `kubernetes-server`.
const PLATFORMS: [(&str, &str); 2] = [("linux", "x86_64"), ("macos", "aarch64")];
const ETCD: &str = "etcd";
const API_SERVER: &str = "kube-apiserver";
const CONTROLLERS: &str = "kube-controller-manager";
const START_SECONDS: u64 = 120;
/// etcd's socket, in the cluster's private folder. TLS on a port would double the cost of a start.
/// etcd requires a port in every URL, hence the `:0`.
const ETCD_SOCKET: &str = "etcd:0";
/// The API server cannot be given port 0, so another program may take a chosen port first.
const PORT_ATTEMPTS: usize = 3;

/// The file with the only certificate that the API server trusts where a webhook names none.
const TRUSTED: &str = "services.crt";

#[derive(Debug)]
pub(super) struct Programs {
    pub version: semver::Version,
    etcd: PathBuf,
    kubernetes: PathBuf,
}

/// The controllers that answer each change of a pod template with writes of their own.
const OF_WORKLOADS: [&str; 7] =
    ["cronjob", "daemonset", "deployment", "job", "replicaset", "replicationcontroller", "statefulset"];

/// Where those controllers run.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Workloads {
    WithTheOthers,
    Nowhere,
    /// In the last of the processes.
    Apart,
}

pub(super) struct ControlPlane {
    pub services: Arc<Services>,
    host: Arc<Host>,
    kubernetes: PathBuf,
    workloads: Mutex<Workloads>,
    folder: PathBuf,
    processes: Mutex<Vec<(&'static str, Child)>>,
}

impl Programs {
    pub async fn fetch(wanted: &RequestedVersion, cache: &Cache) -> Result<Self, Error> {
        let platform = (std::env::consts::OS, std::env::consts::ARCH);
        if !PLATFORMS.contains(&platform) {
            let (system, processor) = platform;
            let error = format!(
                "the cluster `local` cannot run on {processor} {system}, for which there is no build of the API server"
            );
            return Err(InputError::new(error).hint(ALTERNATIVE).into());
        }
        let server =
            Package { name: "kubernetes-server", programs: &[API_SERVER, CONTROLLERS], alternative: ALTERNATIVE };
        let etcd = Package { name: ETCD, programs: &[ETCD], alternative: ALTERNATIVE };
        let version = match wanted {
            RequestedVersion::Default => DEFAULT_VERSION,
            RequestedVersion::Exact(version) => version.clone(),
            // The index is large, so it is fetched only for a release that the cache has not heard of.
            RequestedVersion::Minor(..) => match wanted.pick(&DEFAULT_VERSION, &cache.known_versions(&server)) {
                Ok(version) => version,
                Err(error) if cache.is_offline() => {
                    return Err(error.hint("the cache knows no others; run once without --offline").into());
                }
                Err(_) => wanted.pick(&DEFAULT_VERSION, &cache.versions(&server).await?)?,
            },
        };
        let etcd_version = cache.default_version(&etcd).await?;
        let (kubernetes, etcd) =
            tokio::try_join!(cache.package(&server, &version), cache.package(&etcd, &etcd_version))?;
        Ok(Self { version, etcd, kubernetes })
    }

    pub async fn start(
        &self,
        host: &Arc<Host>,
        folder: &Path,
        kubeconfig: &Path,
    ) -> Result<(Api, ControlPlane), Failure> {
        let mut attempts = 1;
        loop {
            let mut plane = ControlPlane {
                services: Arc::new(Services::start(host).await?),
                host: host.clone(),
                kubernetes: self.kubernetes.clone(),
                workloads: Mutex::new(Workloads::WithTheOthers),
                folder: folder.to_owned(),
                processes: Mutex::default(),
            };
            match self.boot(&mut plane, kubeconfig).await {
                Ok(api) => return Ok((plane.services.attach(api), plane)),
                Err(Fault::Cluster(cause)) if cause.contains("address already in use") && attempts < PORT_ATTEMPTS => {
                    plane.stop().await;
                    let _ = fs::remove_dir_all(folder.join("data"));
                    attempts += 1;
                }
                Err(Fault::Cluster(cause)) => {
                    return Err(Failure { fault: Fault::ClusterStart(cause), logs: plane.logs() });
                }
                Err(fault) => return Err(fault.into()),
            }
        }
    }

    async fn boot(&self, plane: &mut ControlPlane, kubeconfig: &Path) -> Result<Api, Fault> {
        let (api_port, authority, token) = (free_port()?, Authority::new()?, tls::new_token());
        let (serving, signing) = (authority.issue("127.0.0.1")?, tls::new_key()?);
        for (name, contents) in [
            ("ca.crt", authority.pem()),
            ("ca.key", authority.key_pem()),
            ("api.crt", serving.certificate.pem()),
            ("api.key", serving.key.serialize_pem()),
            ("accounts.pub", signing.public_key_pem()),
            ("accounts.key", signing.serialize_pem()),
            ("tokens.csv", format!("{token},tfconform,tfconform,system:masters\n")),
            ("egress.json", egress(&plane.services.socket)),
            (TRUSTED, plane.services.certificate()),
        ] {
            host::write(&plane.folder.join(name), contents)?;
        }
        host::write(kubeconfig, authority.kubeconfig(api_port, &token))?;

        // The data lasts for one run, so etcd need not sync it. A single member needs no long election.
        let flags = format!(
            "--data-dir=data --unsafe-no-fsync --logger=zap --log-level=warn --election-timeout=500
            --listen-client-urls=unix://{ETCD_SOCKET} --advertise-client-urls=unix://{ETCD_SOCKET} --enable-grpc-gateway=false
            --listen-peer-urls=unix://peer:0 --initial-advertise-peer-urls=unix://peer:0 --initial-cluster=default=unix://peer:0"
        );
        let socket = plane.folder.join(ETCD_SOCKET);
        let _ = fs::remove_file(&socket);
        plane.spawn(&self.etcd, ETCD, &flags)?;
        plane.wait(ETCD, async || socket.exists()).await?;

        // The API server accepts a loopback address to advertise only with the endpoint reconciler off. Its certificate
        // is a leaf below a CA, because rustls refuses a self-signed CA certificate as a server's own.
        let flags = format!(
            "--bind-address=127.0.0.1 --advertise-address=127.0.0.1 --secure-port={api_port} --endpoint-reconciler-type=none
            --etcd-servers=unix://{ETCD_SOCKET}
            --tls-cert-file=api.crt --tls-private-key-file=api.key --client-ca-file=ca.crt --token-auth-file=tokens.csv
            --authorization-mode=RBAC --service-account-issuer=https://kubernetes.default.svc
            --service-account-key-file=accounts.pub --service-account-signing-key-file=accounts.key
            --service-cluster-ip-range=10.96.0.0/16 --allow-privileged --disable-admission-plugins=TaintNodesByCondition
            --enable-priority-and-fairness=false --profiling=false --egress-selector-config-file=egress.json"
        );
        plane.spawn(&self.kubernetes, API_SERVER, &flags)?;
        let api = Api::own(kubeconfig)?;
        plane
            .wait(API_SERVER, async || api.probe("/readyz").await.is_ok_and(|reply| reply.status.is_success()))
            .await?;

        plane.spawn_controllers(&[], true)?;

        Ok(api)
    }
}

/// No Service and no pod of this cluster has an address, and on the host's network a real cluster may have theirs. So
/// the API server's connections to them, as for a webhook or an aggregated API, end at the stand-in's socket.
fn egress(socket: &Path) -> String {
    let transport = json!({"uds": {"udsName": socket.to_string_lossy()}});
    let selection = json!({"name": "cluster", "connection": {"proxyProtocol": "HTTPConnect", "transport": transport}});
    let kind = "EgressSelectorConfiguration";
    json!({"apiVersion": "apiserver.k8s.io/v1beta1", "kind": kind, "egressSelections": [selection]}).to_string()
}

/// A port that is free now, and that no other cluster of this run was given.
fn free_port() -> Result<u16, Fault> {
    static GIVEN: Mutex<BTreeSet<u16>> = Mutex::new(BTreeSet::new());
    loop {
        let address = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).and_then(|listener| listener.local_addr());
        let port = address.map_err(Fault::doing("find a free port"))?.port();
        if lock(&GIVEN).insert(port) {
            return Ok(port);
        }
    }
}

impl ControlPlane {
    /// Starts all controllers but these, or else only these.
    fn spawn_controllers(&self, names: &[&str], all_but: bool) -> Result<(), Fault> {
        // The node never reports, so the controller that would evict its pods is off.
        let controllers = match all_but {
            true => names.iter().fold("*,-nodelifecycle".to_owned(), |all, name| format!("{all},-{name}")),
            false => names.join(","),
        };
        let flags = format!(
            "--kubeconfig=kubeconfig --secure-port=0 --leader-elect=false --controllers={controllers}
             --service-account-private-key-file=accounts.key --root-ca-file=ca.crt
             --cluster-signing-cert-file=ca.crt --cluster-signing-key-file=ca.key
             --kube-api-qps=500 --kube-api-burst=1000 --flex-volume-plugin-dir=volumes"
        );
        self.spawn(&self.kubernetes, CONTROLLERS, &flags)
    }

    pub fn has_workload_controllers(&self) -> bool {
        *lock(&self.workloads) != Workloads::Nowhere
    }

    /// A controller manager cannot drop a controller as it runs, so from the first pause on these get their own.
    pub fn run_workload_controllers(&self, are_wanted: bool) -> Result<(), Fault> {
        let mut workloads = lock(&self.workloads);
        match (*workloads, are_wanted) {
            (Workloads::Nowhere, true) => self.spawn_controllers(&OF_WORKLOADS, false)?,
            (Workloads::Nowhere, false) | (_, true) => return Ok(()),
            (was, false) => {
                // It is killed as it is dropped.
                lock(&self.processes).pop();
                if was == Workloads::WithTheOthers {
                    self.spawn_controllers(&OF_WORKLOADS, true)?;
                }
            }
        }
        *workloads = if are_wanted { Workloads::Apart } else { Workloads::Nowhere };
        Ok(())
    }

    fn spawn(&self, programs: &Path, name: &'static str, flags: &str) -> Result<(), Fault> {
        let (host, path) = (&self.host, self.log(name));
        let log = File::options().create(true).append(true).open(&path).map_err(Fault::file("write", &path))?;
        let mut command = host.command(programs.join(name));
        command.args(flags.split_whitespace()).current_dir(&self.folder).env("GOGC", "200");
        // A webhook with a `url` does not go by the socket. Unless it is on loopback, it ends at the stand-in this way.
        command.env("HTTPS_PROXY", format!("http://127.0.0.1:{}", self.services.port)).env("SSL_CERT_FILE", TRUSTED);
        command.stdout(log.try_clone().map_err(Fault::file("write", &path))?).stderr(log);
        lock(&self.processes).push((name, host.spawn(&mut command)?));
        Ok(())
    }

    async fn wait(&self, name: &str, ready: impl AsyncFn() -> bool) -> Result<(), Fault> {
        let mut backoff = Backoff::seconds(START_SECONDS);
        while !ready().await {
            self.check()?;
            if !backoff.wait().await {
                return Err(Fault::Cluster(format!("{name} was not ready after {START_SECONDS} s")));
            }
        }
        Ok(())
    }

    fn log(&self, name: &str) -> PathBuf {
        self.folder.join(format!("{name}.log"))
    }

    fn tail(&self, name: &str) -> String {
        let mut tail = Tail::default();
        String::from_utf8_lossy(&fs::read(self.log(name)).unwrap_or_default()).lines().for_each(|line| tail.push(line));
        tail.to_string()
    }

    pub fn check(&self) -> Result<(), Fault> {
        match lock(&self.processes).iter_mut().find_map(|(name, child)| Some((*name, child.exited()?))) {
            Some((name, status)) => {
                let log = self.tail(name);
                let last_line = log.lines().last().filter(|_| status.code().is_some()).unwrap_or_default();
                Err(Fault::Cluster(format!("{name} ended ({status}) {last_line}").trim().to_owned()))
            }
            None => Ok(()),
        }
    }

    pub fn logs(&self) -> Logs {
        [ETCD, API_SERVER, CONTROLLERS].map(|name| (format!("{name}.log").into(), self.tail(name).into_bytes())).into()
    }

    pub async fn stop(self) {
        let mut processes = std::mem::take(&mut *lock(&self.processes));
        processes.iter_mut().for_each(|(_, child)| child.kill());
        for (_, child) in &mut processes {
            let _ = child.process.wait().await;
        }
    }

    pub fn release(self) {
        lock(&self.processes).iter_mut().for_each(|(_, child)| child.release());
    }
}
