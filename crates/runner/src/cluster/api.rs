//! Requests to an API server, with objects as plain JSON.

use std::net::IpAddr;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_TYPE};
use http::{Method, StatusCode};
use kube::client::Body;
use kube::config::{KubeConfigOptions, Kubeconfig};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use serde_json::{Value, json};
use tfconform_core::error::{Fault, causes};
use tfconform_core::object::text;

use super::trust::Trust;
use crate::sync::lock;

pub const JSON: &str = "application/json";
pub const MERGE_PATCH: &str = "application/merge-patch+json";
pub const JSON_PATCH: &str = "application/json-patch+json";
/// kube has no read timeout by default. This one is longer than the API server's own, so that its message comes first.
const ANSWER_LIMIT: Duration = Duration::from_secs(70);
const CONNECT_LIMIT: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct Api {
    config: Arc<kube::Config>,
    client: Arc<Mutex<kube::Client>>,
    trust: Option<Arc<Trust>>,
}

#[derive(Debug)]
pub struct Reply {
    pub status: StatusCode,
    /// The parsed JSON, or a string if the body was not JSON.
    pub body: Value,
}

impl Reply {
    pub fn new(status: StatusCode, bytes: &[u8]) -> Self {
        Self { status, body: serde_json::from_slice(bytes).unwrap_or_else(|_| String::from_utf8_lossy(bytes).into()) }
    }

    pub fn message(&self) -> String {
        match self.body.as_str().unwrap_or(text(&self.body, "/message")) {
            "" => self.status.to_string(),
            message => message.trim().to_owned(),
        }
    }

    /// The body of a success, or else the server's message.
    pub fn accepted(self) -> Result<Value, String> {
        if self.status.is_success() { Ok(self.body) } else { Err(self.message()) }
    }
}

fn cluster_fault(error: impl std::error::Error) -> Fault {
    let mut message = causes(&error);
    // kube goes on to quote all that a credential plug-in printed.
    message.truncate(message.find(": Output {").unwrap_or(message.len()));
    Fault::Cluster(message)
}

/// A request with a JSON body, or with none if `body` is null.
pub fn request(method: Method, url: &str, content_type: &str, body: &Value) -> Result<http::Request<Bytes>, Fault> {
    let bytes = if body.is_null() { Bytes::new() } else { body.to_string().into() };
    let builder =
        http::Request::builder().method(method).uri(url).header(ACCEPT, JSON).header(CONTENT_TYPE, content_type);
    builder.body(bytes).map_err(|error| Fault::Scenario(format!("`{url}` is no address of an object: {error}")))
}

impl Api {
    /// Connects to a cluster that the run started, without the caller's proxy variables.
    ///
    /// The configuration is built by hand because kube's own loader applies `HTTPS_PROXY` to loopback too.
    pub fn own(kubeconfig: &Path) -> Result<Self, Fault> {
        let parsed = Kubeconfig::read_from(kubeconfig).map_err(cluster_fault)?;
        let cluster = parsed.clusters.into_iter().find_map(|named| named.cluster).unwrap_or_default();
        let mut config = kube::Config::new(cluster.server.unwrap_or_default().parse().map_err(cluster_fault)?);
        let pem =
            BASE64_STANDARD.decode(cluster.certificate_authority_data.unwrap_or_default()).map_err(cluster_fault)?;
        config.root_cert = Some(CertificateDer::pem_slice_iter(&pem).flatten().map(|der| der.to_vec()).collect());
        config.auth_info = parsed.auth_infos.into_iter().find_map(|named| named.auth_info).unwrap_or_default();
        config.tls_server_name = cluster.tls_server_name;
        Self::new(config)
    }

    /// Connects to an existing cluster as kubectl would.
    pub async fn foreign(kubeconfig: Kubeconfig, context: &str) -> Result<Self, Fault> {
        let options = KubeConfigOptions { context: Some(context.to_owned()), ..Default::default() };
        let named: Vec<_> =
            kubeconfig.clusters.iter().filter_map(|it| it.cluster.as_ref()?.proxy_url.clone()).collect();
        let mut config = kube::Config::from_custom_kubeconfig(kubeconfig, &options).await.map_err(cluster_fault)?;
        if let Some(proxy) = config.proxy_url.take_if(|proxy| !named.iter().any(|url| *proxy == url.as_str())) {
            // This proxy is from HTTPS_PROXY. kubectl never uses that for loopback, and accepts it without a scheme.
            let host = config.cluster_url.host().unwrap_or_default().trim_matches(['[', ']']);
            if host != "localhost" && !host.parse().is_ok_and(|address: IpAddr| address.is_loopback()) {
                let scheme = if proxy.scheme().is_none() { "http://" } else { "" };
                config.proxy_url = Some(format!("{scheme}{proxy}").parse().map_err(cluster_fault)?);
            }
        }
        Self::new(config)
    }

    fn new(mut config: kube::Config) -> Result<Self, Fault> {
        // The provider has to see each answer of the server, and watches may be silent for long.
        (config.default_retry, config.read_timeout, config.connect_timeout) = (false, None, Some(CONNECT_LIMIT));
        let client = config.clone().try_into().map_err(cluster_fault)?;
        Ok(Self { config: Arc::new(config), client: Arc::new(Mutex::new(client)), trust: None })
    }

    pub(super) fn with_trust(self, trust: Arc<Trust>) -> Self {
        Self { trust: Some(trust), ..self }
    }

    /// A stand-in for an API server, which answers each request with the status and the body that `answer` gives.
    #[cfg(test)]
    pub fn scripted(answer: impl Fn(&Method, &str) -> (u16, Value) + Send + 'static) -> Self {
        let service = tower::service_fn(move |request: http::Request<Body>| {
            let (status, body) = answer(request.method(), request.uri().path());
            std::future::ready(http::Response::builder().status(status).body(Body::from(body.to_string().into_bytes())))
        });
        let config = Arc::new(kube::Config::new(http::Uri::from_static("https://scripted.invalid")));
        Self { config, client: Arc::new(Mutex::new(kube::Client::new(service, "default"))), trust: None }
    }

    /// A client whose certificate, if a credential plug-in issued it, has not run out.
    pub fn client(&self) -> Result<kube::Client, Fault> {
        let mut client = lock(&self.client);
        if client.valid_until().is_some_and(|end| end <= k8s_openapi::jiff::Timestamp::now()) {
            *client = (*self.config).clone().try_into().map_err(cluster_fault)?;
        }
        Ok(client.clone())
    }

    /// Sends a request, and returns as soon as the answer begins.
    pub async fn stream(&self, mut request: http::Request<Bytes>) -> Result<http::Response<Body>, Fault> {
        let trust = self.trust.as_ref().map(|trust| (trust, trust.add(&mut request)));
        let response = self.client()?.send(request.map(Body::from)).await.map_err(cluster_fault)?;
        match trust {
            Some((trust, true)) => trust.remove(response).await,
            _ => Ok(response),
        }
    }

    /// Sends a request of the harness's own, and again for as long as the server asks for that.
    pub async fn exchange(&self, request: http::Request<Bytes>) -> Result<http::Response<Bytes>, Fault> {
        super::retry::until_answered(request, |request| self.exchange_once(request)).await
    }

    /// Asks a health endpoint, for which an error is an answer.
    pub async fn probe(&self, url: &str) -> Result<Reply, Fault> {
        let response = self.exchange_once(request(Method::GET, url, JSON, &Value::Null)?).await?;
        Ok(Reply::new(response.status(), response.body()))
    }

    pub async fn exchange_once(&self, request: http::Request<Bytes>) -> Result<http::Response<Bytes>, Fault> {
        let exchange = async {
            let (head, body) = self.stream(request).await?.into_parts();
            Ok(http::Response::from_parts(head, body.collect_bytes().await.map_err(cluster_fault)?))
        };
        let silent = |_| Fault::Cluster(format!("no answer in {} s", ANSWER_LIMIT.as_secs()));
        tokio::time::timeout(ANSWER_LIMIT, exchange).await.map_err(silent)?
    }

    pub async fn call(&self, method: Method, url: &str, content_type: &str, body: &Value) -> Result<Reply, Fault> {
        let response = self.exchange(request(method, url, content_type, body)?).await?;
        Ok(Reply::new(response.status(), response.body()))
    }

    /// Reads an object. Returns `None` for a 404, and a fault for any other error.
    pub async fn get(&self, url: &str) -> Result<Option<Value>, Fault> {
        match self.call(Method::GET, url, JSON, &Value::Null).await? {
            reply if reply.status == StatusCode::NOT_FOUND => Ok(None),
            reply => {
                reply.accepted().map(Some).map_err(|message| Fault::Cluster(format!("cannot read {url}: {message}")))
            }
        }
    }

    pub async fn post(&self, url: &str, object: &Value) -> Result<Reply, Fault> {
        self.call(Method::POST, url, JSON, object).await
    }

    pub async fn merge(&self, url: &str, patch: &Value) -> Result<Reply, Fault> {
        self.call(Method::PATCH, url, MERGE_PATCH, patch).await
    }

    /// Deletes the object at `url` without a grace period, but only if it is the one with that uid.
    pub async fn delete(&self, url: &str, uid: &str) -> Result<Reply, Fault> {
        let options =
            json!({"preconditions": {"uid": uid}, "propagationPolicy": "Background", "gracePeriodSeconds": 0});
        self.call(Method::DELETE, url, JSON, &options).await
    }
}
