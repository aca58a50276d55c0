//! The API server as the provider sees it: a loopback server that hands each request to the [`Wire`].

use std::net::Ipv4Addr;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use http::header::{ACCEPT, ACCEPT_ENCODING, AUTHORIZATION, CONNECTION, HOST, TRANSFER_ENCODING, UPGRADE};
use http::{HeaderValue, Method, StatusCode};
use tfconform_core::error::Fault;
use tokio_util::task::TaskTracker;

use super::interceptors::Answer;
use super::server::{Response, Server, refuse};
use super::{Actor, Wire};
use crate::cluster::api::JSON;
use crate::sync::lock;
use crate::tls::new_token;

pub struct Proxy {
    server: Server,
    token: String,
    writes: TaskTracker,
    wire: Arc<Mutex<Arc<Wire>>>,
}

impl Proxy {
    pub async fn start(wire: &Arc<Wire>) -> Result<Self, Fault> {
        let (token, writes, wire) = (new_token(), TaskTracker::new(), Arc::new(Mutex::new(wire.clone())));
        let (current, prefix, tracker) = (wire.clone(), format!("Bearer {token}."), writes.clone());
        let answer = move |request: http::Request<Bytes>| {
            let credential = request.headers().get(AUTHORIZATION).and_then(|given| given.to_str().ok());
            let provider = credential.and_then(|given| given.strip_prefix(&prefix)).map(str::to_owned);
            let (wire, tracker) = (lock(&current).clone(), tracker.clone());
            async move {
                let Some(provider) = provider else {
                    return Some(refuse(StatusCode::UNAUTHORIZED, "this is not the run's token"));
                };
                forward(&wire, &tracker, provider, request).await.unwrap_or_else(|fault| Some(turn_down(&wire, fault)))
            }
        };
        Ok(Self { server: Server::start(Ipv4Addr::LOCALHOST.into(), "127.0.0.1", answer).await?, token, writes, wire })
    }

    /// Hands the requests from now on to another scenario's wire.
    pub fn lead_to(&self, wire: &Arc<Wire>) {
        *lock(&self.wire) = wire.clone();
    }

    /// The token ends in the provider's name, which is empty for the engine and its provisioners.
    pub fn kubeconfig(&self, provider: &str) -> String {
        self.server.authority.kubeconfig(self.server.port, &format!("{}.{provider}", self.token))
    }

    pub fn check(&self) -> Result<(), Fault> {
        if self.server.has_stopped() { Err(Fault::Cluster("the harness's proxy stopped".to_owned())) } else { Ok(()) }
    }

    /// Waits for the writes that are under way, so that the inventory is whole even if the provider has died.
    pub async fn settle(&self) {
        self.writes.close();
        self.writes.wait().await;
    }
}

async fn forward(
    wire: &Arc<Wire>,
    writes: &TaskTracker,
    provider: String,
    mut request: http::Request<Bytes>,
) -> Result<Option<Response>, Fault> {
    for header in [AUTHORIZATION, HOST, ACCEPT_ENCODING, CONNECTION, TRANSFER_ENCODING, UPGRADE] {
        request.headers_mut().remove(header);
    }
    let actor = if provider.is_empty() { Actor::Step } else { Actor::Provider };
    let answer = if matches!(*request.method(), Method::GET | Method::HEAD) {
        wire.pass(actor, &provider, request).await?
    } else {
        // Every client takes a JSON answer, and the inventory reads the object's identity from it.
        request.headers_mut().insert(ACCEPT, HeaderValue::from_static(JSON));
        let wire = wire.clone();
        let written = writes.spawn(async move { wire.pass(actor, &provider, request).await });
        written.await.map_err(Fault::doing("forward a write"))??
    };
    Ok(match answer {
        Answer::Streamed(response) => Some(response),
        Answer::Whole(response, _) | Answer::Injected(Some(response)) => Some(response.map(Into::into)),
        Answer::Injected(None) => None,
    })
}

/// Tells the provider, and leaves word that what follows is not its fault.
fn turn_down(wire: &Wire, fault: Fault) -> Response {
    let status = if matches!(fault, Fault::Foreign(_)) { StatusCode::FORBIDDEN } else { StatusCode::BAD_GATEWAY };
    let response = refuse(status, &fault.to_string());
    lock(&wire.inventory).incidents.fault.get_or_insert(fault);
    response
}
