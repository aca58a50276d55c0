//! A provider process that the harness starts and the engine attaches to.

use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};

use bytes::Bytes;
use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Full};
use hyper::client::conn::http2;
use hyper_util::rt::{TokioExecutor, TokioIo};
use rustix::process::Signal;
use serde_json::{Value, json};
use tempfile::TempDir;
use tfconform_core::error::{Error, Fault, InputError};
use tokio::net::UnixStream;
use tokio::process::Command;
use tokio::sync::oneshot;
use tokio_util::task::AbortOnDropHandle;

use super::protocol;
use crate::host::{Child, Host, Tail};

/// The constant by which a plug-in knows that it was started on purpose. It is no secret.
const COOKIE: &str = "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2";
const GREETING_LIMIT: std::time::Duration = std::time::Duration::from_secs(60);

/// Where a provider that was built with `go build -cover` writes which of its code ran.
const COVERAGE: &str = "GOCOVERDIR";
const SHUTDOWN_LIMIT: std::time::Duration = std::time::Duration::from_secs(5);

pub(super) type Connection = http2::SendRequest<BoxBody<Bytes, hyper::Error>>;

pub(super) struct Plugin {
    pub child: Child,
    pub socket: PathBuf,
    pub protocol: u8,
    pub folder: TempDir,
    _draining: AbortOnDropHandle<()>,
}

/// Why a provider did not come up.
#[derive(Clone)]
pub(super) enum StartError {
    /// It ended, or said something else than where it listens.
    Provider(String),
    Harness(Fault),
}

impl From<Fault> for StartError {
    fn from(fault: Fault) -> Self {
        Self::Harness(fault)
    }
}

impl Plugin {
    /// A provider prints the protocol version and the socket that it has chosen as its first line. It ignores SIGINT.
    pub async fn start(host: &Host, command: &mut Command) -> Result<Self, StartError> {
        let folder = host.socket_folder()?;
        command.env("TF_PLUGIN_MAGIC_COOKIE", COOKIE).env("PLUGIN_PROTOCOL_VERSIONS", "5,6");
        command.envs(coverage_folder().map(|folder| (COVERAGE, folder)));
        let mut child = host.spawn(command.env("TMPDIR", folder.path()).stdout(Stdio::piped()))?;
        let (sender, greeting) = oneshot::channel();
        let mut sender = Some(sender);
        let draining = AbortOnDropHandle::new(tokio::spawn(Tail::read(child.process.stdout.take(), move |line| {
            sender.take().map(|sender| sender.send(line.chars().take(300).collect::<String>()));
        })));
        let Ok(greeting) = greeting.await else {
            let status = child.process.wait().await.map_err(Fault::doing("wait for the provider"))?;
            check_not_killed(status)?;
            return Err(StartError::Provider(format!("it ended as it started ({status})")));
        };
        match greeting.trim().split('|').collect::<Vec<_>>()[..] {
            ["1", protocol, "unix", socket, "grpc", ..] if let Ok(protocol) = protocol.parse() => {
                Ok(Self { child, socket: socket.into(), protocol, folder, _draining: draining })
            }
            _ => Err(StartError::Provider(format!("it said `{greeting}` in place of a plug-in's greeting"))),
        }
    }

    /// Opens a gRPC connection to the provider.
    pub async fn connect(&self) -> Result<Connection, Fault> {
        let stream =
            UnixStream::connect(&self.socket).await.map_err(Fault::file("reach the provider at", &self.socket))?;
        let handshake = http2::handshake(TokioExecutor::new(), TokioIo::new(stream));
        let (sender, connection) = handshake.await.map_err(Fault::doing("greet the provider"))?;
        // It ends with the provider's process.
        tokio::spawn(connection);
        Ok(sender)
    }
}

/// Returns a `Fault` for a signal that only another process or the kernel sends. A provider's own faults raise others.
pub(super) fn check_not_killed(status: ExitStatus) -> Result<(), Fault> {
    let from_outside = [Signal::KILL, Signal::TERM, Signal::HUP, Signal::INT];
    if from_outside.iter().any(|signal| status.signal() == Some(signal.as_raw())) {
        let cause = format!("it was killed from outside ({status}), as happens when the machine runs out of memory");
        return Err(Fault::Io { action: "keep the provider running".to_owned(), cause });
    }
    Ok(())
}

fn coverage_folder() -> Option<PathBuf> {
    std::path::absolute(std::env::var_os(COVERAGE)?).ok()
}

impl Drop for Plugin {
    /// A Go program writes its coverage only as it ends by itself, so it is asked to before it is killed.
    fn drop(&mut self) {
        let shut_down = async |plugin: &mut Self| {
            let request = shutdown_request()?;
            // The answer is cut short by the end of the process.
            let _ = plugin.connect().await.ok()?.send_request(request).await;
            while plugin.child.exited().is_none() {
                tokio::time::sleep(SHUTDOWN_LIMIT / 500).await;
            }
            Some(())
        };
        if coverage_folder().is_some() {
            let wait = || {
                let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().ok()?;
                runtime.block_on(async { tokio::time::timeout(SHUTDOWN_LIMIT, shut_down(self)).await.ok()? })
            };
            std::thread::scope(|scope| _ = scope.spawn(wait).join());
        }
    }
}

/// An entry in `TF_REATTACH_PROVIDERS`. `Test` keeps the engine from ending the process.
pub(super) fn attachment(protocol: u8, pid: Option<u32>, socket: &Path) -> Value {
    let address = json!({"Network": "unix", "String": socket.to_string_lossy()});
    json!({"Protocol": "grpc", "ProtocolVersion": protocol, "Pid": pid, "Test": true, "Addr": address})
}

/// Refuses a file that does not greet as a provider does.
pub async fn check_provider(host: &Host, binary: &Path) -> Result<(), Error> {
    let folder = host.folder("check-")?;
    let mut command = host.command(binary);
    command.envs(crate::host::inherited()).current_dir(folder.path()).stderr(Stdio::null());
    let cause = match tokio::time::timeout(GREETING_LIMIT, Plugin::start(host, &mut command)).await {
        Ok(Ok(_)) => return Ok(()),
        Ok(Err(StartError::Provider(cause))) => cause,
        Ok(Err(StartError::Harness(Fault::Io { action, cause }))) if action.starts_with("start") => cause,
        Ok(Err(StartError::Harness(fault))) => return Err(fault.into()),
        Err(_) => format!("it did not greet in {} s", GREETING_LIMIT.as_secs()),
    };
    Err(InputError::new(format!("{} is not a working provider: {cause}", binary.display())).into())
}

pub(super) fn grpc_request(method: &str, message: &[u8]) -> Option<http::Request<Bytes>> {
    let request = http::Request::post(format!("http://localhost/{method}"));
    let request = request.header(http::header::CONTENT_TYPE, "application/grpc").header(http::header::TE, "trailers");
    request.body(protocol::frame(message)?).ok()
}

pub(super) fn full(bytes: Bytes) -> BoxBody<Bytes, hyper::Error> {
    Full::new(bytes).map_err(|never| match never {}).boxed()
}

fn shutdown_request() -> Option<http::Request<BoxBody<Bytes, hyper::Error>>> {
    Some(grpc_request("plugin.GRPCController/Shutdown", &[])?.map(full))
}
