//! Stands between the engine and a provider's processes, and records what the provider answers.
//!
//! The engine opens one connection for each provider process that it would have started. The relay either gives each
//! connection a new process or, as a short cut, sends them all to one. As another short cut it answers the request for
//! the schema with the provider's own bytes, less the types that the scenario does not use: the engine asks in each
//! command, and spends most of its time on the 3 MB of the kubernetes provider.

mod spread;

use std::collections::{BTreeSet, HashMap};
use std::convert::Infallible;
use std::ffi::OsString;
use std::fs::File;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use http::{HeaderMap, HeaderValue};
use http_body_util::BodyExt;
use http_body_util::combinators::BoxBody;
use hyper::body::Incoming;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use serde_json::Value;
use tfconform_core::error::Fault;
use tokio::net::UnixListener;
use tokio::sync::OnceCell;
use tokio::task::JoinSet;
use tokio_util::task::AbortOnDropHandle;

use super::call_log::CallLog;
use super::confine::{self, Confined, Jail};
use super::plugin::{Connection, Plugin, StartError, full, grpc_request};
use super::schema::{Schema, Schemas};
use super::substitute::Substitutes;
use crate::host::Host;
use crate::sync::lock;
use spread::Spread;

pub(super) const GRPC_OK: &str = "0";
pub(super) const GRPC_UNIMPLEMENTED: &str = "12";
const GRPC_UNAVAILABLE: &str = "14";

type Body = BoxBody<Bytes, hyper::Error>;
type Response = http::Response<Body>;

/// All that it takes to start and to watch one provider.
pub(super) struct RelayOptions {
    pub host: Arc<Host>,
    pub binary: PathBuf,
    pub environment: Vec<(OsString, OsString)>,
    pub folder: PathBuf,
    pub stderr: PathBuf,
    /// Whether one process serves every connection.
    pub shares_process: bool,
    /// Whether further processes may take over some of that one's calls.
    pub spreads_calls: bool,
    /// The types to which the schema is cut down, if it is.
    pub types: Option<Arc<BTreeSet<String>>>,
    /// The only settings that the provider is configured with, if it does not get all.
    pub kept_settings: Option<&'static [&'static str]>,
    /// The only folder in which the provider may write what a configuration names.
    pub jail: Option<Jail>,
    pub substitutes: Substitutes,
    pub schemas: Schemas,
    pub log: Arc<Mutex<CallLog>>,
}

/// It stops serving, and ends its processes, when it is dropped.
pub(super) struct Relay {
    /// Its entry in `TF_REATTACH_PROVIDERS`.
    pub attachment: Value,
    pub protocol: u8,
    /// Set once the stand-in for the engine has configured the provider, to the task of [`Self::discard_output`].
    pub configured: OnceCell<AbortOnDropHandle<()>>,
    shared: Arc<Shared>,
    _serving: AbortOnDropHandle<()>,
}

struct Shared {
    options: RelayOptions,
    processes: Mutex<Vec<Plugin>>,
    /// The connection to the first process, for as long as it may be given out.
    first: Mutex<Option<Connection>>,
    cut_schema: OnceCell<Bytes>,
    /// The answer to each request to validate the provider's own settings that the shared process found no fault with.
    valid_settings: Mutex<HashMap<Bytes, Bytes>>,
    spread: Spread,
}

struct Answer {
    head: http::response::Parts,
    body: Bytes,
    trailers: Option<HeaderMap>,
    /// Whether it has no diagnostic and no other error.
    is_silent: bool,
}

impl RelayOptions {
    async fn launch(&self) -> Result<(Plugin, Connection), StartError> {
        let stderr = File::options().write(true).open(&self.stderr).map_err(Fault::file("open", &self.stderr))?;
        let mut command = self.host.command(&self.binary);
        command.envs(self.environment.iter().cloned()).current_dir(&self.folder).stderr(stderr);
        let plugin = Plugin::start(&self.host, &mut command).await?;
        let connection = plugin.connect().await?;
        Ok((plugin, connection))
    }
}

impl Relay {
    pub async fn start(options: RelayOptions) -> Result<Self, StartError> {
        let (plugin, connection) = options.launch().await?;
        let socket = plugin.folder.path().join("relay");
        let listener = UnixListener::bind(&socket).map_err(Fault::file("listen at", &socket))?;
        let (attachment, protocol) =
            (super::plugin::attachment(plugin.protocol, plugin.child.process.id(), &socket), plugin.protocol);
        let (processes, first) = (Mutex::new(vec![plugin]), Mutex::new(Some(connection)));
        let (cut_schema, valid_settings, spread) = Default::default();
        let shared = Arc::new(Shared { options, processes, first, cut_schema, valid_settings, spread });
        let serving = AbortOnDropHandle::new(tokio::spawn(serve(listener, shared.clone())));
        Ok(Self { attachment, protocol, configured: OnceCell::new(), shared, _serving: serving })
    }

    /// Makes a call of the harness's own, and returns the framed answer. `None` if the provider is gone.
    pub async fn ask(&self, method: &str, message: &[u8]) -> Option<Bytes> {
        let request = grpc_request(&format!("tfplugin{}.Provider/{method}", self.protocol), message)?;
        self.shared.call(self.shared.upstream().await?, method, request).await.map(|answer| answer.body)
    }

    /// Reads the first process's prints, for a caller that is no engine.
    pub async fn discard_output(&self) -> Option<AbortOnDropHandle<()>> {
        discard_output(self.shared.upstream().await?)
    }

    /// The provider's schema. It is asked for if it is not known, or if this process needs that before other calls.
    pub async fn whole_schema(&self) -> Option<Arc<Schema>> {
        let RelayOptions { schemas, binary, .. } = &self.shared.options;
        if let Some(known) = schemas.get(binary).filter(|schema| schema.is_optional() || self.configured.initialized())
        {
            return Some(known);
        }
        let framed = self.ask(if self.protocol == 5 { "GetSchema" } else { "GetProviderSchema" }, &[]).await?;
        schemas.insert(binary, Arc::new(Schema::parse(&framed, self.protocol == 6)?));
        schemas.get(binary)
    }

    /// The status of a process that has ended.
    pub fn exited(&self) -> Option<ExitStatus> {
        lock(&self.shared.processes).iter_mut().find_map(|plugin| plugin.child.exited())
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        lock(&self.shared.processes).clear();
    }
}

/// A provider's own prints go into a stream that an engine reads. With no reader, it blocks once that is full.
fn discard_output(mut provider: Connection) -> Option<AbortOnDropHandle<()>> {
    let answer = provider.send_request(grpc_request("plugin.GRPCStdio/StreamStdio", &[])?.map(full));
    Some(AbortOnDropHandle::new(tokio::spawn(async {
        let Ok(mut answer) = answer.await else { return };
        while let Some(Ok(_)) = answer.frame().await {}
    })))
}

async fn serve(listener: UnixListener, shared: Arc<Shared>) {
    let mut connections = JoinSet::new();
    while let Ok((stream, _)) = listener.accept().await {
        while connections.try_join_next().is_some() {}
        // The process starts with the first request, since the engine also connects just to see whether it can.
        let (shared, upstream) = (shared.clone(), Arc::new(OnceCell::new()));
        let service = service_fn(move |request| {
            let (shared, upstream) = (shared.clone(), upstream.clone());
            async move {
                let response = match upstream.get_or_init(|| shared.upstream()).await {
                    Some(provider) => shared.pass(provider.clone(), request).await,
                    None => None,
                };
                Ok::<_, Infallible>(response.unwrap_or_else(|| grpc(Bytes::new(), GRPC_UNAVAILABLE)))
            }
        });
        let server = hyper::server::conn::http2::Builder::new(TokioExecutor::new());
        connections.spawn(server.serve_connection(TokioIo::new(stream), service));
    }
}

impl Shared {
    async fn upstream(&self) -> Option<Connection> {
        let first = if self.options.shares_process { lock(&self.first).clone() } else { lock(&self.first).take() };
        if first.is_some() {
            return first;
        }
        let launched = self.options.launch().await;
        let (plugin, connection) = launched.map_err(|error| lock(&self.options.log).start_error = Some(error)).ok()?;
        lock(&self.processes).push(plugin);
        Some(connection)
    }

    /// `None` if the provider is gone.
    async fn pass(&self, mut provider: Connection, request: http::Request<Incoming>) -> Option<Response> {
        let path = request.uri().path().to_owned();
        let Some((service, method)) = path.strip_prefix("/tfplugin").and_then(|rest| rest.split_once('/')) else {
            // The plugin system's own streams last as long as the connection.
            return Some(provider.send_request(request.map(BodyExt::boxed)).await.ok()?.map(BodyExt::boxed));
        };
        let (head, body) = request.into_parts();
        let mut request = http::Request::from_parts(head, body.collect().await.ok()?.to_bytes());
        if let Some(kept) = self.options.kept_settings {
            *request.body_mut() = super::settings::with_only(kept, method, request.body())?;
        }
        let confined =
            self.options.jail.as_ref().map(|it| confine::request(it, &self.options.folder, method, request.body()));
        let confined: Option<Confined> = match confined.transpose() {
            Ok(confined) => confined.flatten(),
            Err(fault) => {
                lock(&self.options.log).start_error = Some(fault.into());
                return None;
            }
        };
        if let Some(confined) = &confined {
            *request.body_mut() = confined.request.clone();
        }
        if matches!(method, "GetSchema" | "GetProviderSchema") {
            return self.schema(provider, request, service.starts_with('6')).await;
        }
        // The legacy SDK checks the schema of every type in this call, and the engine makes it in each command.
        let is_repeated =
            self.options.shares_process && matches!(method, "PrepareProviderConfig" | "ValidateProviderConfig");
        let settings = is_repeated.then(|| request.body().clone());
        if let Some(known) = settings.as_ref().and_then(|it| lock(&self.valid_settings).get(it).cloned()) {
            return Some(grpc(known, GRPC_OK));
        }
        let Answer { head, body, trailers, is_silent } = if self.options.spreads_calls {
            self.spread.call(self, provider, method, request).await?
        } else {
            self.call(provider, method, request).await?
        };
        let body = confined.and_then(|confined| confined.answer(&body)).unwrap_or(body);
        lock(&self.valid_settings).extend(settings.filter(|_| is_silent).map(|it| (it, body.clone())));
        // An answer with no message has its status among the headers, and no trailers.
        Some(Response::from_parts(
            head,
            trailers.map_or_else(|| full(body.clone()), |it| with_trailers(body.clone(), it)),
        ))
    }

    async fn call(&self, mut provider: Connection, method: &str, mut request: http::Request<Bytes>) -> Option<Answer> {
        let asked = request.body().clone();
        let substitution = self.options.substitutes.in_call(method, &asked);
        if let Some(substitution) = &substitution {
            *request.body_mut() = substitution.request.clone();
        }
        tracing::debug!("provider {method}");
        lock(&self.options.log).open.push(method.to_owned());
        let exchange = async {
            let (head, body) = provider.send_request(request.map(full)).await?.into_parts();
            let body = body.collect().await?;
            let trailers = body.trailers().cloned();
            Ok::<_, hyper::Error>((head, body.to_bytes(), trailers))
        };
        let (head, body, trailers) =
            exchange.await.map_err(|_| lock(&self.options.log).is_connection_lost = true).ok()?;
        let body = substitution.and_then(|substitution| substitution.answer(&body)).unwrap_or(body);
        let header = |name| trailers.as_ref().unwrap_or(&head.headers).get(name).map(HeaderValue::as_bytes);
        let has_failed =
            header("grpc-status").is_some_and(|it| it != GRPC_OK.as_bytes() && it != GRPC_UNIMPLEMENTED.as_bytes());
        let error = header("grpc-message").filter(|it| has_failed && !it.is_empty());
        let error = error.map(|message| percent_encoding::percent_decode(message).decode_utf8_lossy().into_owned());
        let is_silent = lock(&self.options.log).record(method, &asked, &body, error);
        Some(Answer { head, body, trailers, is_silent })
    }

    async fn schema(
        &self,
        provider: Connection,
        request: http::Request<Bytes>,
        is_protocol_6: bool,
    ) -> Option<Response> {
        let RelayOptions { schemas, binary, types, shares_process, .. } = &self.options;
        let ask = async || {
            let framed = self.call(provider, "GetSchema", request).await?.body;
            let schema = Arc::new(Schema::parse(&framed, is_protocol_6)?);
            schemas.insert(binary, schema.clone());
            Some((schema, framed))
        };
        let Some(types) = types else { return Some(grpc(ask().await?.1, GRPC_OK)) };
        let cut = async || match schemas.get(binary).filter(|schema| schema.is_optional()) {
            Some(known) => known.cut(types).ok_or(()),
            None => ask().await.and_then(|(schema, _)| schema.cut(types)).ok_or(()),
        };
        // A provider that has to be asked has to be asked in each of its processes.
        let framed = if *shares_process { self.cut_schema.get_or_try_init(cut).await.cloned() } else { cut().await };
        Some(grpc(framed.ok()?, GRPC_OK))
    }
}

fn with_trailers(bytes: Bytes, trailers: HeaderMap) -> Body {
    full(bytes).with_trailers(std::future::ready(Some(Ok(trailers)))).boxed()
}

pub(super) fn grpc(message: Bytes, status: &'static str) -> Response {
    let status = (http::HeaderName::from_static("grpc-status"), HeaderValue::from_static(status));
    let mut response = Response::new(with_trailers(message, HeaderMap::from_iter([status])));
    response.headers_mut().insert(http::header::CONTENT_TYPE, HeaderValue::from_static("application/grpc"));
    response
}
