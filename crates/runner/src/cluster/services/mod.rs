//! A stand-in for the webhooks and the APIs that a module's pods would serve. No container runs on `local`.
//!
//! The API server sends every call that leaves loopback here, and nothing goes on from here. So its own rules decide
//! which objects a webhook sees.

mod answers;
mod tunnel;

use std::collections::BTreeSet;
use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

use tempfile::TempDir;
use tfconform_core::error::Fault;
use tfconform_core::object::ObjectId;
use tokio::net::{TcpListener, UnixListener};
use tokio::task::JoinSet;
use tokio_util::task::AbortOnDropHandle;

use super::api::Api;
use super::trust::Trust;
use crate::host::Host;
use crate::sync::lock;
use crate::tls::Authority;

/// Which Services answer.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Serving {
    /// A written scenario gets the cluster as it is, so each call fails at once.
    #[default]
    Nothing,
    /// Those that have a ready pod, and the `early` ones in any case.
    OnceReady {
        early: BTreeSet<ObjectId>,
    },
    All,
    /// As if this one's pods were not ready yet.
    AllBut(ObjectId),
}

/// The calls that got no answer.
#[derive(Clone, Debug, Default)]
pub struct Refusals {
    pub count: u64,
    /// Why the last one got none.
    pub reason: String,
}

/// It stops serving when it is dropped.
pub struct Services {
    /// Where the API server's connections to Services lead.
    pub(super) socket: PathBuf,
    /// The port on loopback that it has for its proxy.
    pub(super) port: u16,
    shared: Arc<Shared>,
    _accepting: AbortOnDropHandle<()>,
    _folder: TempDir,
}

struct Shared {
    authority: Authority,
    trust: Arc<Trust>,
    api: OnceLock<Api>,
    serving: Mutex<Serving>,
    refusals: Mutex<Refusals>,
}

/// Every Service answers until it is dropped.
pub struct AllServed<'a> {
    services: &'a Services,
    before: Serving,
}

impl Services {
    pub(super) async fn start(host: &Host) -> Result<Self, Fault> {
        let folder = host.socket_folder()?;
        let socket = folder.path().join("services");
        let unix = UnixListener::bind(&socket).map_err(Fault::file("listen at", &socket))?;
        let tcp = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.map_err(Fault::doing("listen"))?;
        let port = tcp.local_addr().map_err(Fault::doing("listen"))?.port();
        let authority = Authority::new()?;
        let shared = Arc::new(Shared {
            trust: Arc::new(Trust::new(&authority.pem())),
            authority,
            api: OnceLock::new(),
            serving: Mutex::default(),
            refusals: Mutex::default(),
        });
        let accepting = AbortOnDropHandle::new(tokio::spawn(accept(unix, tcp, shared.clone())));
        Ok(Self { socket, port, shared, _accepting: accepting, _folder: folder })
    }

    /// The certificate by which the API server is to know the stand-in.
    pub(super) fn certificate(&self) -> String {
        self.shared.authority.pem()
    }

    /// Learns where to look for pods, and returns the client through which all else has to reach the cluster.
    pub(super) fn attach(&self, api: Api) -> Api {
        self.shared.api.get_or_init(|| api).clone().with_trust(self.shared.trust.clone())
    }

    pub fn serve(&self, serving: Serving) {
        self.shared.trust.turn(serving != Serving::Nothing);
        *lock(&self.shared.serving) = serving;
    }

    pub fn serving(&self) -> Serving {
        lock(&self.shared.serving).clone()
    }

    /// For work of the harness's own, which no webhook is to hold up. A written scenario's webhooks stay unserved.
    pub fn serve_all(&self) -> AllServed<'_> {
        let before = self.serving();
        if before != Serving::Nothing {
            self.serve(Serving::All);
        }
        AllServed { services: self, before }
    }

    pub fn refusals(&self) -> Refusals {
        lock(&self.shared.refusals).clone()
    }
}

impl Drop for AllServed<'_> {
    fn drop(&mut self) {
        self.services.serve(std::mem::take(&mut self.before));
    }
}

async fn accept(unix: UnixListener, tcp: TcpListener, shared: Arc<Shared>) {
    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            Ok((stream, _)) = unix.accept() => connections.spawn(tunnel::serve(stream, shared.clone())),
            Ok((stream, _)) = tcp.accept() => connections.spawn(tunnel::serve(stream, shared.clone())),
            else => return,
        };
        while connections.try_join_next().is_some() {}
    }
}
