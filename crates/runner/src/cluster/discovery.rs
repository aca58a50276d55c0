//! Which kinds a cluster serves, and at which addresses.
//!
//! `kube::discovery` does not serve here. Its plain form fails altogether while any one API service is down, and its
//! aggregated form needs Kubernetes 1.30.

use http::Method;
use http::header::{ACCEPT, HeaderValue};
use serde_json::Value;
use tfconform_core::error::Fault;
use tfconform_core::object::{KindName, ObjectName, items, text};

use super::api::{self, Api, JSON, Reply};
use crate::sync::Backoff;

const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,\
    application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,application/json";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Kind {
    pub name: String,
    pub group: String,
    pub version: String,
    pub plural: String,
    pub namespaced: bool,
}

fn root(group: &str, version: &str) -> String {
    if group.is_empty() { format!("/api/{version}") } else { format!("/apis/{group}/{version}") }
}

impl Kind {
    /// Where its objects are listed and created. No namespace means `default`.
    pub fn collection(&self, namespace: Option<&str>) -> String {
        let scope = format!("/namespaces/{}", namespace.filter(|name| !name.is_empty()).unwrap_or("default"));
        format!("{}{}/{}", root(&self.group, &self.version), if self.namespaced { &scope } else { "" }, self.plural)
    }
}

impl Api {
    /// Finds a kind in its preferred version. `None` if the cluster does not serve it.
    pub async fn kind(&self, name: &KindName) -> Result<Option<Kind>, Fault> {
        let mut found: Vec<Kind> = Vec::new();
        for kind in self.kinds().await? {
            let fits = kind.name == name.kind && name.group.as_ref().is_none_or(|group| *group == kind.group);
            if fits && !found.iter().any(|other| other.group == kind.group) {
                found.push(kind);
            }
        }
        if let [first, second, ..] = &found[..] {
            let named = |kind: &Kind| format!("{name}.{}", if kind.group.is_empty() { "core" } else { &kind.group });
            return Err(Fault::Scenario(format!("`{name}` is ambiguous: write {} or {}", named(first), named(second))));
        }
        Ok(found.pop())
    }

    /// The address of an object. A kind that is not served is a fault, since the server answers 404 for it just as
    /// for an object that is gone. A new custom resource definition takes a moment to be served.
    pub async fn locate(&self, object: &ObjectName) -> Result<String, Fault> {
        let mut backoff = Backoff::seconds(3);
        let kind = loop {
            match self.kind(&object.kind).await? {
                Some(kind) => break kind,
                None if backoff.wait().await => {}
                None => return Err(Fault::Scenario(format!("the cluster serves no kind `{}`", object.kind))),
            }
        };
        if object.namespace.is_some() && !kind.namespaced {
            return Err(Fault::Scenario(format!("`{object}` names a namespace, and a {} is in none", kind.name)));
        }
        Ok(format!("{}/{}", kind.collection(object.namespace.as_deref()), object.name))
    }

    /// The kind of an object in the object's own version.
    pub async fn kind_of(&self, object: &Value) -> Result<Option<Kind>, Fault> {
        let kinds = self.kinds_of(text(object, "/apiVersion")).await?;
        Ok(kinds.into_iter().find(|kind| kind.name == text(object, "/kind")))
    }

    /// The kinds that are served under an `apiVersion`.
    pub async fn kinds_of(&self, api_version: &str) -> Result<Vec<Kind>, Fault> {
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        self.kinds_in(group, version).await
    }

    async fn kinds_in(&self, group: &str, version: &str) -> Result<Vec<Kind>, Fault> {
        let list = self.get(&root(group, version)).await?.unwrap_or_default();
        let kind = |resource: &Value| Kind {
            name: text(resource, "/kind").to_owned(),
            group: group.to_owned(),
            version: version.to_owned(),
            plural: text(resource, "/name").to_owned(),
            namespaced: resource["namespaced"] == true,
        };
        Ok(items(&list, "/resources").iter().map(kind).filter(|kind| !kind.plural.contains('/')).collect())
    }

    /// All kinds, with each group's versions in order of preference.
    pub async fn kinds(&self) -> Result<Vec<Kind>, Fault> {
        let mut request = api::request(Method::GET, "/apis", JSON, &Value::Null)?;
        request.headers_mut().insert(ACCEPT, HeaderValue::from_static(AGGREGATED));
        let response = self.exchange(request).await?;
        let list = Reply::new(response.status(), response.body()).accepted().map_err(Fault::Cluster)?;
        let mut kinds = self.kinds_in("", "v1").await?;
        for group in items(&list, "/items") {
            for version in items(group, "/versions") {
                kinds.extend(items(version, "/resources").iter().map(|resource| Kind {
                    name: text(resource, "/responseKind/kind").to_owned(),
                    group: text(group, "/metadata/name").to_owned(),
                    version: text(version, "/version").to_owned(),
                    plural: text(resource, "/resource").to_owned(),
                    namespaced: resource["scope"] == "Namespaced",
                }));
            }
        }
        // Before 1.27 each group has to be asked.
        for group in items(&list, "/groups") {
            for version in items(group, "/versions") {
                let (group, version) = (text(group, "/name"), text(version, "/version"));
                // An API service that is down answers 503, and serves nothing.
                if self.probe(&root(group, version)).await?.status != http::StatusCode::SERVICE_UNAVAILABLE {
                    kinds.extend(self.kinds_in(group, version).await?);
                }
            }
        }
        Ok(kinds)
    }
}
