//! A stand-in for each provider of a module that is neither under test nor a utility.
//!
//! It has the real provider's schema, and serves the plugin protocol from this process. So it reaches no service.

mod remote_state;
mod source;
mod values;

use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use prost::Message;
use serde_json::Value;
use tempfile::TempDir;
use tfconform_core::error::{Error, Fault};
use tfconform_core::modules::made_up::MadeUp;
use tfconform_core::modules::mock;
use tfconform_core::modules::mock::{Mock, MockValues};
use tokio::net::UnixListener;
use tokio::task::JoinSet;
use tokio_util::task::AbortOnDropHandle;

use super::messages::{
    ApplyRequest, ApplyResponse, DataRequest, DataResponse, DynamicValue, EphemeralResponse, PlanRequest, PlanResponse,
    ReadRequest, ReadResponse, SchemaAddition, SchemaResponse, UpgradeRequest,
};
use super::relay::{GRPC_OK, GRPC_UNIMPLEMENTED, grpc};
use super::schema::Schema;
use super::{messages, protocol};
use crate::host::Host;
use crate::tools::{Engine, Tools};
use source::Found;
use values::{Filler, Members};

/// All that a mock needs of the real provider.
#[derive(Debug)]
pub struct MockSchema {
    /// Such as `aws@6.0.0`.
    pub label: String,
    name: String,
    version: Option<semver::Version>,
    is_earlier: bool,
    protocol: u8,
    framed: Bytes,
    /// By `TYPE`, `data.TYPE` or `ephemeral.TYPE`.
    types: BTreeMap<String, Members>,
    /// The type that each function returns, as the protocol spells it.
    functions: BTreeMap<String, Value>,
}

impl MockSchema {
    pub async fn fetch(mock: &Mock, tools: &Tools, host: &Host, engine: &Engine) -> Result<Self, Error> {
        let Found { label, version, protocol, framed: whole } = match mock.name.as_str() {
            mock::REMOTE_STATE_MOCK => Found {
                label: mock::REMOTE_STATE.to_owned(),
                version: None,
                protocol: 5,
                framed: remote_state::schema(),
            },
            _ => source::schema(mock, tools, host, engine).await?,
        };
        let attribute = messages::Attribute {
            name: mock::ADDRESS.into(),
            r#type: "\"string\"".into(),
            optional: true,
            ..Default::default()
        };
        let addition = SchemaAddition { block: messages::Block { attributes: vec![attribute], blocks: Vec::new() } };
        let cut = || {
            let framed = Schema::parse(&whole, protocol == 6)?.for_mock(&mock.types, &addition.encode_to_vec())?;
            let SchemaResponse { resources, data_sources, ephemeral_resources, functions, .. } =
                SchemaResponse::decode(protocol::unframe(&framed)?).ok()?;
            let all = [("", resources), ("data.", data_sources), ("ephemeral.", ephemeral_resources)];
            let entries = all.into_iter().flat_map(|(mode, entries)| entries.into_iter().map(move |it| (mode, it)));
            let types = entries
                .map(|(mode, it)| Some((format!("{mode}{}", it.type_name), values::members(it.schema, protocol)?)));
            let functions = functions.into_iter().map(|it| {
                Some((
                    it.type_name,
                    serde_json::from_str(&messages::Function::decode(it.schema).ok()?.returns.r#type).ok()?,
                ))
            });
            Some((types.collect::<Option<_>>()?, functions.collect::<Option<_>>()?, framed))
        };
        let (types, functions, framed) =
            cut().ok_or_else(|| Fault::Engine(format!("the schema of {label} cannot be read")))?;
        Ok(Self {
            label,
            name: mock.name.clone(),
            version,
            is_earlier: mock.is_earlier,
            protocol,
            framed,
            types,
            functions,
        })
    }

    /// Whether it is that mock's provider, in a version that the mock allows.
    pub fn serves(&self, mock: &Mock) -> bool {
        self.name == mock.name && self.version.as_ref().is_some_and(|version| source::is_allowed(mock, version))
    }

    pub fn source(&self) -> String {
        format!("{}/{}", mock::NAMESPACE, self.name)
    }
}

/// What the mocks of one workspace have answered.
#[derive(Default)]
pub struct Log {
    pub made_up: BTreeSet<MadeUp>,
    /// The address of each instance that they were asked about.
    pub instances: BTreeSet<String>,
}

pub type SharedLog = Arc<Mutex<Log>>;

/// It stops serving when it is dropped.
pub struct MockServer {
    pub source: String,
    /// Its entry in `TF_REATTACH_PROVIDERS`.
    pub attachment: Value,
    /// Whether it takes the place of the other one of its source, for the earlier revision.
    pub is_earlier: bool,
    _serving: AbortOnDropHandle<()>,
    _folder: TempDir,
}

struct Answers {
    schema: Arc<MockSchema>,
    given: MockValues,
    log: SharedLog,
}

impl MockServer {
    pub fn start(host: &Host, schema: &Arc<MockSchema>, given: &MockValues, log: &SharedLog) -> Result<Self, Fault> {
        let folder = host.socket_folder()?;
        let socket = folder.path().join("mock");
        let listener = UnixListener::bind(&socket).map_err(Fault::file("listen at", &socket))?;
        let answers = Arc::new(Answers { schema: schema.clone(), given: given.clone(), log: log.clone() });
        let serving = tokio::spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((stream, _)) = listener.accept().await {
                while connections.try_join_next().is_some() {}
                let answers = answers.clone();
                let service = service_fn(move |request| {
                    let answers = answers.clone();
                    async move {
                        let answer = answers.to_request(request).await;
                        Ok::<_, Infallible>(
                            answer.map_or_else(|| grpc(Bytes::new(), GRPC_UNIMPLEMENTED), |it| grpc(it, GRPC_OK)),
                        )
                    }
                });
                connections.spawn(
                    hyper::server::conn::http2::Builder::new(TokioExecutor::new())
                        .serve_connection(TokioIo::new(stream), service),
                );
            }
        });
        let attachment = super::plugin::attachment(schema.protocol, Some(std::process::id()), &socket);
        Ok(Self {
            source: schema.source(),
            attachment,
            is_earlier: schema.is_earlier,
            _serving: AbortOnDropHandle::new(serving),
            _folder: folder,
        })
    }
}

impl Answers {
    async fn to_request(&self, request: http::Request<Incoming>) -> Option<Bytes> {
        let method = request.uri().path().strip_prefix("/tfplugin")?.split_once('/')?.1.to_owned();
        if matches!(method.as_str(), "GetSchema" | "GetProviderSchema") {
            return Some(self.schema.framed.clone());
        }
        let message = protocol::unframe(&request.into_body().collect().await.ok()?.to_bytes())?;
        protocol::frame(&self.to_call(&method, message)?)
    }

    fn filler<'a>(&'a self, kind: &'a str) -> Option<Filler<'a>> {
        Some(Filler { kind, members: self.schema.types.get(kind)?, given: &self.given, log: &self.log })
    }

    fn to_call(&self, method: &str, message: Bytes) -> Option<Vec<u8>> {
        // With the legacy type system the engine lets a provider fill in a default.
        let legacy_type_system = true;
        Some(match method {
            "PlanResourceChange" => {
                let PlanRequest { type_name, prior, proposed, .. } = PlanRequest::decode(message).ok()?;
                let planned = self.filler(&type_name)?.planned(&proposed, prior.is_null())?;
                PlanResponse { planned, legacy_type_system, ..PlanResponse::default() }.encode_to_vec()
            }
            "ApplyResourceChange" => {
                let ApplyRequest { type_name, planned, .. } = ApplyRequest::decode(message).ok()?;
                let state = self.filler(&type_name)?.complete(&planned, false)?;
                ApplyResponse { state, legacy_type_system, ..ApplyResponse::default() }.encode_to_vec()
            }
            "ReadResource" => {
                ReadResponse { state: ReadRequest::decode(message).ok()?.state, ..ReadResponse::default() }
                    .encode_to_vec()
            }
            "UpgradeResourceState" => {
                let UpgradeRequest { type_name, raw_state, .. } = UpgradeRequest::decode(message).ok()?;
                let mut state = serde_json::from_slice(raw_state.json.as_ref()).ok()?;
                values::fit(&mut state, self.schema.types.get(&type_name)?);
                let json = Some(state.to_string().into());
                ReadResponse { state: DynamicValue { msgpack: Bytes::new(), json }, ..ReadResponse::default() }
                    .encode_to_vec()
            }
            "ReadDataSource" => {
                let DataRequest { type_name, config } = DataRequest::decode(message).ok()?;
                let state = match type_name.as_str() {
                    mock::REMOTE_STATE => remote_state::read(&config, &self.given, &self.log)?,
                    _ => self.filler(&format!("data.{type_name}"))?.complete(&config, true)?,
                };
                DataResponse { state }.encode_to_vec()
            }
            "OpenEphemeralResource" => {
                let DataRequest { type_name, config } = DataRequest::decode(message).ok()?;
                EphemeralResponse { result: self.filler(&format!("ephemeral.{type_name}"))?.complete(&config, true)? }
                    .encode_to_vec()
            }
            "CallFunction" => {
                let messages::FunctionRequest { name, arguments } = messages::FunctionRequest::decode(message).ok()?;
                let result = values::result(self.schema.functions.get(&name)?, &name, &arguments, &self.log);
                messages::FunctionResponse { result: Some(result?), error: None }.encode_to_vec()
            }
            // Every validation and the configuration succeed with nothing to say.
            _ => Vec::new(),
        })
    }
}
