//! Clusters from the k3s image, through testcontainers.
//!
//! The ready-made k3s module of testcontainers is not used. It does not run the container privileged, and it leaves the
//! kubeconfig pointing at the container's own port.

use std::rc::Rc;
use std::time::Duration;

use futures::FutureExt;
use testcontainers::bollard::models::PortBinding;
use testcontainers::core::ContainerPort;
use testcontainers::runners::AsyncRunner;
use testcontainers::{ContainerAsync, GenericImage, ImageExt, ReuseDirective, TestcontainersError};
use tfconform_core::error::{Error, Fault, causes};

use super::containers::{Image, LaunchOptions, Launcher, LogSource};
use super::spec::RequestedVersion;
use super::{ClusterOptions, Failure};
use crate::host;
use crate::host::docker::{Docker, Mode, name_and_tag, start_failure};
use crate::sync::Backoff;

const IMAGES: &[(&str, &str)] = &[
    ("1.31.14", "rancher/k3s:v1.31.14-k3s1"),
    ("1.32.11", "rancher/k3s:v1.32.11-k3s1"),
    ("1.33.7", "rancher/k3s:v1.33.7-k3s1"),
    ("1.34.3", "rancher/k3s:v1.34.3-k3s1"),
    ("1.35.0", "rancher/k3s:v1.35.0-k3s1"),
];
const PORT: u16 = 6443;
/// k3s's network plug-in logs this line, and it is the last part to start.
const READY_LINE: &str = "Node controller sync successful";
const KUBECONFIG: &str = "/etc/rancher/k3s/k3s.yaml";
const START_SECONDS: u64 = 180;
/// An image that runs no pods can say with this label that it needs no privileges.
const UNPRIVILEGED: &str = "tfconform.unprivileged";
/// With no egress selector the API server dials a webhook itself, and not through the agent's tunnel.
const ARGUMENTS: [&str; 7] = [
    "server",
    "--snapshotter=native",
    "--disable=traefik,servicelb,metrics-server,coredns,local-storage",
    "--disable-helm-controller",
    "--disable-network-policy",
    "--egress-selector-mode=disabled",
    // A CI runner's disk is nearly full from the start, and by default the node would then run no pod.
    "--kubelet-arg=eviction-hard=nodefs.available<1%",
];
/// Without this the kubelet gives up when it may not open `/dev/kmsg`. kind sets it by itself.
const IN_A_USER_NAMESPACE: &str = "--kubelet-arg=feature-gates=KubeletInUserNamespace=true";

#[derive(Debug)]
pub(super) struct K3s {
    pub image: Image,
    pub docker: Mode,
}

impl K3s {
    pub async fn prepare(wanted: &RequestedVersion, options: &ClusterOptions) -> Result<Self, Error> {
        let image = match (wanted, &options.image) {
            (RequestedVersion::Exact(version), None) => {
                Image { reference: format!("rancher/k3s:v{version}-k3s1"), label: version.to_string() }
            }
            (_, chosen) => Image::choose(wanted, chosen.as_ref(), IMAGES)?,
        };
        Ok(Self { image, docker: Docker::connect().await?.mode().await? })
    }

    async fn run(&self, options: &LaunchOptions<'_>) -> Result<ContainerAsync<GenericImage>, TestcontainersError> {
        let (name, tag) = name_and_tag(&self.image.reference);
        let on_loopback = PortBinding { host_ip: Some("127.0.0.1".to_owned()), host_port: None };
        let mut request = GenericImage::new(name, tag)
            .with_exposed_port(ContainerPort::Tcp(PORT))
            .with_cmd(ARGUMENTS.into_iter().chain((self.docker == Mode::Rootless).then_some(IN_A_USER_NAMESPACE)))
            .with_container_name(options.name)
            .with_network(options.name)
            .with_label(Self::LABEL, options.name)
            .with_startup_timeout(Duration::from_secs(START_SECONDS))
            // The journal removes it, or `--keep` keeps it, so testcontainers must not when the handle drops.
            .with_reuse(ReuseDirective::Always)
            .with_host_config_modifier(move |config| {
                config.tmpfs = Some(["/run", "/var/run"].map(|path| (path.to_owned(), String::new())).into());
                // k3s moves itself out of the root cgroup, as its kubelet needs on cgroup v2, only if it is process 1.
                // An engine may be set up to put its own init there.
                config.init = Some(false);
                config.publish_all_ports = Some(false);
                config.port_bindings = Some([(format!("{PORT}/tcp"), Some(vec![on_loopback.clone()]))].into());
            });
        if !options.image_labels.contains_key(UNPRIVILEGED) {
            // It does not get the host's cgroups, in which one kubelet would end another's pods.
            request = request.with_privileged(true).with_userns_mode("host");
        }
        request.start().await
    }
}

async fn log(container: &ContainerAsync<GenericImage>) -> Vec<u8> {
    [container.stdout_to_vec().await.unwrap_or_default(), container.stderr_to_vec().await.unwrap_or_default()].concat()
}

fn failed(error: TestcontainersError) -> Fault {
    start_failure(format!("the k3s container failed: {}", causes(&error)))
}

/// Waits for the ready line, and returns the kubeconfig, with the mapped port in place of the one that k3s writes.
async fn kubeconfig(container: &ContainerAsync<GenericImage>) -> Result<String, Fault> {
    let mut backoff = Backoff::seconds(START_SECONDS);
    loop {
        let running = container.is_running().await.map_err(failed)?;
        let log = String::from_utf8_lossy(&log(container).await).into_owned();
        if running && log.contains(READY_LINE) {
            break;
        }
        if !running || !backoff.wait().await {
            return Err(start_failure(format!(
                "k3s did not become ready; it last said: {}",
                log.lines().last().unwrap_or("nothing")
            )));
        }
    }
    let written = container.copy_file_from(KUBECONFIG, Vec::new()).await.map_err(failed)?;
    let port = container.get_host_port_ipv4(PORT).await.map_err(failed)?;
    Ok(String::from_utf8_lossy(&written).replace(&format!("127.0.0.1:{PORT}"), &format!("127.0.0.1:{port}")))
}

impl Launcher for K3s {
    const LABEL: &str = "tfconform.cluster";

    fn image(&self) -> &Image {
        &self.image
    }

    async fn launch(&self, options: &LaunchOptions<'_>) -> Result<LogSource, Failure> {
        let container = Rc::new(self.run(options).await.map_err(failed)?);
        let written = kubeconfig(&container).await.and_then(|text| host::write(options.kubeconfig, text));
        let logs: LogSource = Box::new(move || {
            let container = container.clone();
            async move { vec![("k3s.log".into(), log(&container).await)] }.boxed_local()
        });
        match written {
            Ok(()) => Ok(logs),
            Err(fault) => Err(Failure { fault, logs: logs().await }),
        }
    }
}
