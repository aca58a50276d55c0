//! Has a test binary play a provider: it stands in front of the real kubernetes@3.1.0, and rewrites its calls.

// Each test binary uses its own part of this.
#![allow(dead_code)]

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::{Arc, LazyLock};

use bytes::{BufMut, Bytes};
use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::client::conn::http2::{SendRequest, handshake};
use hyper::server::conn::http2::Builder;
use hyper_util::rt::{TokioExecutor, TokioIo};
use prost::Message;
use rmpv::Value as Packed;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::{UnixListener, UnixStream};

use crate::support::{Sandbox, cached, fixture};

/// The provider that [`install`] makes, as `--provider` takes it.
pub const PROVIDER: &str = "./terraform-provider-kubernetes";
/// With this, the real provider's path and any arguments of its own, the test binary is the relay.
const AS_PROVIDER: &str = "--as-provider";
const SERVICE: &str = "/tfplugin6.Provider/";
const GRPC_HEADER_BYTES: usize = 5;

type Body = BoxBody<Bytes, hyper::Error>;

/// Takes a call's method and its message, without gRPC's frame.
type Handler = Arc<dyn Fn(&str, Bytes) -> Handling + Send + Sync>;

/// What the relay does about one call.
pub enum Handling {
    Pass,
    /// It answers by itself.
    Answer(Bytes),
    /// It makes this call in the place of the engine's, and changes the answer.
    Rewrite {
        method: String,
        request: Bytes,
        answer: Box<dyn FnOnce(Bytes) -> Bytes + Send>,
    },
}

impl Handling {
    pub fn rewrite(method: &str, request: Bytes, answer: impl FnOnce(Bytes) -> Bytes + Send + 'static) -> Self {
        Self::Rewrite { method: method.to_owned(), request, answer: Box::new(answer) }
    }
}

#[derive(Clone, Message)]
pub struct DynamicValue {
    #[prost(bytes, tag = 1)]
    msgpack: Vec<u8>,
}

impl DynamicValue {
    pub fn of(value: &Packed) -> Self {
        let mut msgpack = Vec::new();
        rmpv::encode::write_value(&mut msgpack, value).unwrap();
        Self { msgpack }
    }

    pub fn unpack(&self) -> Packed {
        rmpv::decode::read_value(&mut &self.msgpack[..]).unwrap_or(Packed::Nil)
    }
}

/// Puts [`PROVIDER`] into the sandbox. The relay gets `arguments`.
pub fn install(sandbox: &Sandbox, arguments: &str) {
    static REAL: LazyLock<PathBuf> = LazyLock::new(|| {
        // This puts the real provider into the tool cache.
        Sandbox::new().run(&["run", &fixture("verdicts/healthy.yaml"), "--check", "core"]).assert_exit(0);
        cached("terraform-provider-kubernetes-3.1.0/terraform-provider-kubernetes")
    });
    let own = std::env::current_exe().unwrap();
    sandbox.script(PROVIDER, &format!("#!/bin/sh\nexec {own:?} {AS_PROVIDER} {:?} {arguments}\n", *REAL));
}

/// Does not return if this process was started as the provider. `handler` gets the arguments given to [`install`].
pub fn serve_if_asked<H>(handler: impl FnOnce(&[String]) -> H)
where
    H: Fn(&str, Bytes) -> Handling + Send + Sync + 'static,
{
    let all: Vec<String> = std::env::args().collect();
    if let [_, flag, real, arguments @ ..] = &all[..]
        && flag == AS_PROVIDER
    {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        runtime.block_on(serve(real.as_ref(), Arc::new(handler(arguments))));
    }
}

/// Starts the `real` provider, and greets in its place.
async fn serve(real: &Path, handler: Handler) -> ! {
    let mut child = tokio::process::Command::new(real).stdout(Stdio::piped()).spawn().unwrap();
    let mut output = BufReader::new(child.stdout.take().unwrap()).lines();
    let greeting = output.next_line().await.unwrap().unwrap();
    let socket = PathBuf::from(greeting.split('|').nth(3).unwrap());
    let own = socket.with_file_name("rewritten");
    let listener = UnixListener::bind(&own).unwrap();
    println!("{}", greeting.replace(socket.to_str().unwrap(), own.to_str().unwrap()));
    // A crash of the real provider is to look like one of this process.
    tokio::spawn(async move { std::process::exit(child.wait().await.unwrap().code().unwrap_or(1)) });
    loop {
        let (caller, _) = listener.accept().await.unwrap();
        let stream = TokioIo::new(UnixStream::connect(&socket).await.unwrap());
        let (provider, connection) = handshake(TokioExecutor::new(), stream).await.unwrap();
        let handler = handler.clone();
        let service = hyper::service::service_fn(move |request| pass(provider.clone(), handler.clone(), request));
        tokio::spawn(connection);
        tokio::spawn(Builder::new(TokioExecutor::new()).serve_connection(TokioIo::new(caller), service));
    }
}

async fn pass(
    mut provider: SendRequest<Body>,
    handler: Handler,
    request: http::Request<Incoming>,
) -> hyper::Result<http::Response<Body>> {
    let Some(method) = request.uri().path().strip_prefix(SERVICE).map(str::to_owned) else {
        return Ok(provider.send_request(request.map(BodyExt::boxed)).await?.map(BodyExt::boxed));
    };
    let (mut head, body) = request.into_parts();
    let asked = body.collect().await?.to_bytes().slice(GRPC_HEADER_BYTES..);
    let answer = match handler(&method, asked.clone()) {
        Handling::Pass => {
            let answer = provider.send_request(http::Request::from_parts(head, framed(&asked))).await;
            return Ok(or_wait_for_the_end(answer).await.map(BodyExt::boxed));
        }
        Handling::Answer(answer) => answer,
        Handling::Rewrite { method, request, answer } => {
            head.uri = format!("http://localhost{SERVICE}{method}").parse().unwrap();
            let given = provider.send_request(http::Request::from_parts(head, framed(&request))).await;
            let given = or_wait_for_the_end(given).await;
            // A call that fails as a whole has its status among the headers, and no message.
            if given.headers().contains_key("grpc-status") {
                return Ok(given.map(BodyExt::boxed));
            }
            answer(given.into_body().collect().await?.to_bytes().slice(GRPC_HEADER_BYTES..))
        }
    };
    let mut status = http::HeaderMap::new();
    status.insert("grpc-status", 0.into());
    let body = framed(&answer).with_trailers(std::future::ready(Some(Ok(status)))).boxed();
    Ok(http::Response::builder().header("content-type", "application/grpc").body(body).unwrap())
}

/// A call breaks only if the real provider has died, and this process is then about to end too.
async fn or_wait_for_the_end<T>(answer: hyper::Result<T>) -> T {
    match answer {
        Ok(answer) => answer,
        Err(_) => std::future::pending().await,
    }
}

fn framed(message: &[u8]) -> Body {
    let mut framed = vec![0];
    framed.put_u32(message.len() as u32);
    framed.extend(message);
    Full::new(framed.into()).map_err(|never| match never {}).boxed()
}
