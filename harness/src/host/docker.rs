//! The few things that the container back ends and `clean` ask of Docker.

use std::collections::HashMap;
use std::net::IpAddr;
use std::time::Duration;

use futures::TryStreamExt;
use testcontainers::bollard::errors::Error;
use testcontainers::bollard::models::NetworkCreateRequest;
use testcontainers::bollard::query_parameters::{CreateImageOptions, ListContainersOptions, RemoveContainerOptions};
use testcontainers::bollard::{self};

use crate::error::{Fault, causes};

const ALTERNATIVE: &str = "`--cluster local` needs no Docker and no image";
const PING_LIMIT: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub(crate) struct Docker(bollard::Docker);

/// Why a cluster in containers did not start, and what to use instead.
pub(crate) fn refusal(cause: impl std::fmt::Display) -> Fault {
    Fault::ClusterStart(format!("{cause}\n{ALTERNATIVE}"))
}

impl Docker {
    pub async fn connect() -> Result<Self, Fault> {
        let absent = |cause: String| refusal(format!("Docker does not answer: {cause}"));
        let client =
            testcontainers::core::client::docker_client_instance().await.map_err(|error| absent(causes(&error)))?;
        let ping = tokio::time::timeout(PING_LIMIT, client.ping()).await.map_err(|error| absent(causes(&error)))?;
        ping.map_err(|error| absent(causes(&error)))?;
        Ok(Self(client))
    }

    /// Pulls an image unless it is there, and returns its labels.
    pub async fn image(&self, name: &str) -> Result<HashMap<String, String>, Fault> {
        let failed =
            |error: Error| refusal(format!("cannot pull the image {name}: {}; --image names another", causes(&error)));
        if self.0.inspect_image(name).await.is_err() {
            let options = CreateImageOptions { from_image: Some(name.to_owned()), ..Default::default() };
            self.0.create_image(Some(options), None, None).try_for_each(async |_| Ok(())).await.map_err(failed)?;
        }
        Ok(self
            .0
            .inspect_image(name)
            .await
            .map_err(failed)?
            .config
            .and_then(|config| config.labels)
            .unwrap_or_default())
    }

    /// Creates a bridge network, and returns the engine's own address on it.
    pub async fn create_network(&self, name: &str) -> Result<Option<IpAddr>, Fault> {
        let failed = |error: Error| refusal(format!("Docker cannot create a network: {}", causes(&error)));
        self.0
            .create_network(NetworkCreateRequest { name: name.to_owned(), ..Default::default() })
            .await
            .map_err(failed)?;
        let ranges = self.0.inspect_network(name, None).await.map_err(failed)?.ipam.and_then(|ipam| ipam.config);
        Ok(ranges.into_iter().flatten().filter_map(|range| range.gateway?.parse().ok()).find(IpAddr::is_ipv4))
    }

    pub async fn remove_network(&self, name: &str) -> Result<(), Fault> {
        unless_gone(self.0.remove_network(name).await).map_err(Fault::doing("remove a Docker network"))
    }

    pub async fn remove_containers(&self, label: &str) -> Result<(), Fault> {
        let filters = Some(HashMap::from([("label".to_owned(), vec![label.to_owned()])]));
        let listed =
            self.0.list_containers(Some(ListContainersOptions { all: true, filters, ..Default::default() })).await;
        for id in listed.map_err(Fault::doing("list containers"))?.into_iter().filter_map(|container| container.id) {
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
