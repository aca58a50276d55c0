//! The few things that the container back ends and `clean` ask of Docker.

use std::collections::HashMap;
use std::net::IpAddr;
use std::time::Duration;

use futures::TryStreamExt;
use testcontainers::bollard::errors::Error;
use testcontainers::bollard::models::{
    ContainerSummary, ContainerSummaryStateEnum, NetworkCreateRequest, SystemInfoCgroupDriverEnum,
};
use testcontainers::bollard::query_parameters::{CreateImageOptions, ListContainersOptions, RemoveContainerOptions};
use testcontainers::bollard::{self};
use tfconform_core::error::{Fault, causes};

const ALTERNATIVE: &str = "`--cluster local` needs no Docker and no image";
const MTU: &str = "com.docker.network.driver.mtu";
const PING_LIMIT: Duration = Duration::from_secs(5);
/// The pause before each further try at a pull.
const PULL_PAUSES: [Duration; 3] = [Duration::from_secs(1), Duration::from_secs(2), Duration::from_secs(4)];

#[derive(Clone)]
pub struct Docker(bollard::Docker);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Rootful,
    /// Its containers are in a user namespace, and its networks in a namespace that has no way back to this machine.
    Rootless,
}

/// The fault for a kind or k3s cluster that did not start. It also says what to use instead.
pub fn start_failure(cause: impl std::fmt::Display) -> Fault {
    Fault::ClusterStart(format!("{cause}\n{ALTERNATIVE}"))
}

/// Splits an image's reference at its last colon. A digest counts as a tag, and a registry's port does not.
pub fn name_and_tag(reference: &str) -> (&str, &str) {
    reference.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).unwrap_or((reference, "latest"))
}

impl Docker {
    pub async fn connect() -> Result<Self, Fault> {
        let absent = |cause: String| start_failure(format!("Docker does not answer: {cause}"));
        let client =
            testcontainers::core::client::docker_client_instance().await.map_err(|error| absent(causes(&error)))?;
        let ping = tokio::time::timeout(PING_LIMIT, client.ping()).await.map_err(|error| absent(causes(&error)))?;
        ping.map_err(|error| absent(causes(&error)))?;
        Ok(Self(client))
    }

    /// Pulls an image unless it is there, and returns its labels.
    pub async fn image(&self, reference: &str) -> Result<HashMap<String, String>, Fault> {
        let failed = |error: Error| {
            start_failure(format!("cannot pull the image {reference}: {}; --image names another", causes(&error)))
        };
        if self.0.inspect_image(reference).await.is_err() {
            self.pull(reference).await.map_err(failed)?;
        }
        let config = self.0.inspect_image(reference).await.map_err(failed)?.config;
        Ok(config.and_then(|config| config.labels).unwrap_or_default())
    }

    /// Tries again unless the registry has said that there is no such image, or none for this user.
    async fn pull(&self, reference: &str) -> Result<(), Error> {
        // With no tag, the engine would pull them all.
        let (name, tag) = name_and_tag(reference);
        let options = CreateImageOptions { from_image: Some(format!("{name}:{tag}")), ..Default::default() };
        let mut pauses = PULL_PAUSES.into_iter();
        loop {
            let pulled = self.0.create_image(Some(options.clone()), None, None).try_for_each(async |_| Ok(())).await;
            match (&pulled, pauses.next()) {
                (Ok(()) | Err(Error::DockerResponseServerError { status_code: 400..=404, .. }), _) | (_, None) => {
                    return pulled;
                }
                (Err(_), Some(pause)) => tokio::time::sleep(pause).await,
            }
        }
    }

    /// How the engine runs. It is a fault if no node could start on it.
    pub async fn mode(&self) -> Result<Mode, Fault> {
        let failed = |error: Error| start_failure(format!("Docker does not answer: {}", causes(&error)));
        let info = self.0.info().await.map_err(failed)?;
        if !info.security_options.iter().flatten().any(|option| option == "name=rootless") {
            return Ok(Mode::Rootful);
        }
        // A rootless engine has a driver only on cgroup v2 with systemd.
        if info.cgroup_driver == Some(SystemInfoCgroupDriverEnum::NONE) {
            return Err(start_failure(
                "Docker is rootless and has no cgroups, without which no node starts; it needs cgroup v2 with systemd",
            ));
        }
        Ok(Mode::Rootless)
    }

    /// Creates a bridge network, and returns the engine's own address on it.
    pub async fn create_network(&self, name: &str) -> Result<Option<IpAddr>, Fault> {
        let failed = |error: Error| start_failure(format!("Docker cannot create a network: {}", causes(&error)));
        // A new network does not inherit a smaller packet size, and without it the nodes' image pulls would hang.
        let mut options = self.0.inspect_network("bridge", None).await.ok().and_then(|bridge| bridge.options);
        options.iter_mut().for_each(|options| options.retain(|option, _| option == MTU));
        let request = NetworkCreateRequest { name: name.to_owned(), options, ..Default::default() };
        self.0.create_network(request).await.map_err(failed)?;
        let ranges = self.0.inspect_network(name, None).await.map_err(failed)?.ipam.and_then(|ipam| ipam.config);
        Ok(ranges.into_iter().flatten().filter_map(|range| range.gateway?.parse().ok()).find(IpAddr::is_ipv4))
    }

    pub async fn remove_network(&self, name: &str) -> Result<(), Fault> {
        unless_gone(self.0.remove_network(name).await).map_err(Fault::doing("remove a Docker network"))
    }

    async fn containers(&self, label: &str) -> Result<Vec<ContainerSummary>, Fault> {
        let filters = Some(HashMap::from([("label".to_owned(), vec![label.to_owned()])]));
        let options = ListContainersOptions { all: true, filters, ..Default::default() };
        self.0.list_containers(Some(options)).await.map_err(Fault::doing("list containers"))
    }

    /// Fails unless there are containers with this label, and all of them run.
    pub async fn check_containers(&self, label: &str) -> Result<(), Fault> {
        let containers = self.containers(label).await?;
        match containers.iter().find(|container| container.state != Some(ContainerSummaryStateEnum::RUNNING)) {
            Some(ended) => {
                Err(Fault::Cluster(format!("a node ended: {}", ended.status.as_deref().unwrap_or_default())))
            }
            None if containers.is_empty() => Err(Fault::Cluster("its containers are gone".to_owned())),
            None => Ok(()),
        }
    }

    pub async fn remove_containers(&self, label: &str) -> Result<(), Fault> {
        for id in self.containers(label).await?.into_iter().filter_map(|container| container.id) {
            let options = RemoveContainerOptions { force: true, v: true, link: false };
            unless_gone(self.0.remove_container(&id, Some(options)).await)
                .map_err(Fault::doing("remove a container"))?;
        }
        Ok(())
    }
}

fn unless_gone(result: Result<(), Error>) -> Result<(), Error> {
    match result {
        Err(Error::DockerResponseServerError { status_code: 404, .. }) => Ok(()),
        other => other,
    }
}

#[cfg(test)]
mod tests {
    #[rstest::rstest]
    #[case("rancher/k3s", ("rancher/k3s", "latest"))]
    #[case("mirror:5000/k3s", ("mirror:5000/k3s", "latest"))]
    #[case("mirror:5000/k3s:v1", ("mirror:5000/k3s", "v1"))]
    #[case("k3s:v1@sha256:ab", ("k3s:v1@sha256", "ab"))]
    fn references(#[case] reference: &str, #[case] parts: (&str, &str)) {
        assert_eq!(super::name_and_tag(reference), parts);
    }
}
