//! The real provider with a defect planted in it, by a relay that rewrites its calls.
//!
//! The relay hides each defect from the engine: the state and every read have the configured value, so plans are empty.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::LazyLock;

use bytes::{BufMut, Bytes};
use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::client::conn::http2::{SendRequest, handshake};
use hyper_util::rt::{TokioExecutor, TokioIo};
use prost::Message;
use rmpv::Value as Packed;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::{UnixListener, UnixStream};

use crate::defects::{self, Defect, Kind};

/// An object of this name, with a number after it, has the defect of that number.
pub const PLANTED: &str = "planted-";
const GRPC_HEADER_BYTES: usize = 5;

static DEFECTS: LazyLock<Vec<Defect>> = LazyLock::new(defects::all);

type Body = BoxBody<Bytes, hyper::Error>;

#[derive(Clone, Message)]
struct DynamicValue {
    #[prost(bytes, tag = 1)]
    msgpack: Vec<u8>,
}

/// The start of a request to read or to apply.
#[derive(Message)]
struct Prior {
    #[prost(message, required, tag = 2)]
    state: DynamicValue,
}

#[derive(Message)]
struct Change {
    #[prost(message, required, tag = 3)]
    planned: DynamicValue,
    #[prost(message, required, tag = 4)]
    config: DynamicValue,
}

#[derive(Message)]
struct Answer {
    #[prost(message, required, tag = 1)]
    state: DynamicValue,
}

impl DynamicValue {
    fn unpack(&self) -> Packed {
        rmpv::decode::read_value(&mut &self.msgpack[..]).unwrap_or(Packed::Nil)
    }

    fn with(&self, path: &[Value], value: &Packed) -> Self {
        let (mut whole, mut msgpack) = (self.unpack(), Vec::new());
        at(&mut whole, path).into_iter().for_each(|place| place.clone_from(value));
        rmpv::encode::write_value(&mut msgpack, &whole).unwrap();
        Self { msgpack }
    }

    fn get(&self, path: &[Value]) -> Packed {
        at(&mut self.unpack(), path).map_or(Packed::Nil, |it| it.clone())
    }
}

fn at<'a>(whole: &'a mut Packed, path: &[Value]) -> Option<&'a mut Packed> {
    path.iter().try_fold(whole, |value, step| match value {
        Packed::Array(items) => items.get_mut(step.as_u64()? as usize),
        Packed::Map(members) => members.iter_mut().find(|(key, _)| key.as_str() == step.as_str()).map(|(_, it)| it),
        _ => None,
    })
}

fn pack(value: &Value) -> Packed {
    match value {
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => number.as_i64().unwrap().into(),
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => Packed::Array(items.iter().map(pack).collect()),
        _ => Packed::Nil,
    }
}

fn defect_of(state: &DynamicValue) -> Option<&'static Defect> {
    let name = state.get(&["metadata".into(), 0.into(), "name".into()]);
    DEFECTS.get(name.as_str()?.strip_prefix(PLANTED)?.parse::<usize>().ok()?)
}

/// A field that comes again in a protobuf message takes the place of the first.
fn overwritten(framed: &[u8], fields: impl Message) -> Bytes {
    let (message, mut framed) = ([&framed[GRPC_HEADER_BYTES..], &fields.encode_to_vec()].concat(), vec![0]);
    framed.put_u32(message.len() as u32);
    [framed, message].concat().into()
}

fn decode<M: Message + Default>(framed: &[u8]) -> M {
    M::decode(&framed[GRPC_HEADER_BYTES..]).unwrap()
}

/// What the relay does about one call.
enum Plant {
    Nothing,
    /// It sends this request, and puts this value into the state that comes back.
    Rewrite(Bytes, &'static Defect, Packed),
    /// It answers by itself that the resource is gone.
    Swallow,
}

fn plant(is_apply: bool, request: &Bytes) -> Plant {
    let prior = decode::<Prior>(request).state;
    if !is_apply {
        return match defect_of(&prior).filter(|it| !it.path.is_empty()) {
            Some(defect) => Plant::Rewrite(request.clone(), defect, prior.get(&defect.path)),
            None => Plant::Nothing,
        };
    }
    let Change { planned, config } = decode(request);
    let Some(defect @ Defect { path, .. }) = defect_of(&planned).or(defect_of(&prior)) else { return Plant::Nothing };
    let sent = match (defect.kind, prior.unpack().is_nil(), planned.unpack().is_nil()) {
        (Kind::DeleteDoesNothing, _, true) => return Plant::Swallow,
        (Kind::CreateSendsAnother, true, _) => pack(&defect.other),
        (Kind::CreateLeavesOut, true, _) => Packed::Nil,
        (Kind::UpdateKeeps | Kind::RemovalKeeps, false, false) => prior.get(path),
        _ => return Plant::Nothing,
    };
    let change = Change { planned: planned.with(path, &sent), config: config.with(path, &sent) };
    Plant::Rewrite(overwritten(request, change), defect, planned.get(path))
}

async fn pass(
    mut provider: SendRequest<Body>,
    request: http::Request<Incoming>,
) -> hyper::Result<http::Response<Body>> {
    let is_apply = request.uri().path().ends_with("/ApplyResourceChange");
    if !is_apply && !request.uri().path().ends_with("/ReadResource") {
        return Ok(provider.send_request(request.map(BodyExt::boxed)).await?.map(BodyExt::boxed));
    }
    let (head, body) = request.into_parts();
    let asked = body.collect().await?.to_bytes();
    let mut send = |body| provider.send_request(http::Request::from_parts(head.clone(), full(body)));
    let answer = match plant(is_apply, &asked) {
        Plant::Nothing => return Ok(send(asked).await?.map(BodyExt::boxed)),
        Plant::Swallow => overwritten(&[0; GRPC_HEADER_BYTES], Answer { state: decode::<Change>(&asked).planned }),
        Plant::Rewrite(request, defect, shown) => {
            let answer = send(request).await?.into_body().collect().await?.to_bytes();
            overwritten(&answer, Answer { state: decode::<Answer>(&answer).state.with(&defect.path, &shown) })
        }
    };
    let status = http::HeaderMap::from_iter([("grpc-status".parse().unwrap(), 0.into())]);
    let body = full(answer).with_trailers(std::future::ready(Some(Ok(status)))).boxed();
    Ok(http::Response::builder().header("content-type", "application/grpc").body(body).unwrap())
}

fn full(bytes: Bytes) -> Body {
    Full::new(bytes).map_err(|never| match never {}).boxed()
}

/// Starts the `real` provider, and greets in its place.
pub async fn serve(real: &Path) -> ! {
    let mut child = tokio::process::Command::new(real).stdout(Stdio::piped()).spawn().unwrap();
    let greeting = BufReader::new(child.stdout.as_mut().unwrap()).lines().next_line().await.unwrap().unwrap();
    let socket = PathBuf::from(greeting.split('|').nth(3).unwrap());
    let own = socket.with_file_name("planted");
    let listener = UnixListener::bind(&own).unwrap();
    println!("{}", greeting.replace(socket.to_str().unwrap(), own.to_str().unwrap()));
    loop {
        let (caller, _) = listener.accept().await.unwrap();
        let stream = TokioIo::new(UnixStream::connect(&socket).await.unwrap());
        let (provider, connection) = handshake(TokioExecutor::new(), stream).await.unwrap();
        let service = hyper::service::service_fn(move |request| pass(provider.clone(), request));
        tokio::spawn(connection);
        tokio::spawn(
            hyper::server::conn::http2::Builder::new(TokioExecutor::new())
                .serve_connection(TokioIo::new(caller), service),
        );
    }
}
