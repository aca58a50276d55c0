//! The calls to one running provider about one resource type.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Mutex;

use bytes::Bytes;
use prost::Message;
use serde_json::Value;
use tfconform_core::observation::{Diagnostic, Severity};

use super::schema::Schema;
use super::stored::Instance;
use crate::engine::messages::{
    self, ApplyRequest, ApplyResponse, ClientCapabilities, ConfigRequest, DataRequest, DynamicValue,
};
use crate::engine::messages::{DiagnosticsFirst, ImportRequest, ImportResponse, PlanRequest, PlanResponse};
use crate::engine::messages::{RawState, ReadRequest, ReadResponse, UpgradeRequest};
use crate::engine::protocol;
use crate::engine::relay::Relay;
use crate::sync::lock;

/// Why the work on one resource ended early.
pub(super) enum Stop {
    /// The provider answered with these errors.
    Refused(Vec<Diagnostic>),
    /// The provider is gone.
    Lost,
    /// Only a real engine can tell what follows.
    NotModelled(&'static str),
}

/// Framed answers, by method and request.
pub(super) type KnownAnswers = Mutex<HashMap<(&'static str, Vec<u8>), Bytes>>;

pub(super) struct Client<'a> {
    pub relay: &'a Relay,
    pub binary: &'a Path,
    /// The version of the engine that the stand-in acts for.
    pub engine: &'a semver::Version,
    pub type_name: &'a str,
    pub schema: &'a Schema,
    pub known: &'a KnownAnswers,
}

pub(super) fn value_of(value: &DynamicValue) -> Result<Value, Stop> {
    value.value().map_err(|_| Stop::NotModelled("a value of the provider's cannot be read"))
}

/// The errors among a provider's diagnostics, if there are any.
pub(super) fn check(diagnostics: &[messages::Diagnostic]) -> Result<(), Stop> {
    let error = |it: &messages::Diagnostic| Diagnostic {
        severity: Severity::Error,
        summary: it.summary.clone(),
        detail: it.detail.clone(),
        from_provider: true,
        has_range: true,
        ..Diagnostic::default()
    };
    let errors: Vec<_> =
        diagnostics.iter().filter(|it| it.severity() == messages::diagnostic::Severity::Error).map(error).collect();
    if errors.is_empty() { Ok(()) } else { Err(Stop::Refused(errors)) }
}

fn decode<A: Message + Default>(framed: &Bytes) -> Result<A, Stop> {
    let answer = protocol::unframe(framed).and_then(|message| A::decode(message).ok());
    answer.ok_or(Stop::NotModelled("a call to the provider failed"))
}

impl Client<'_> {
    async fn call<A: Message + Default>(&self, method: &str, request: impl Message) -> Result<A, Stop> {
        decode(&self.relay.ask(method, &request.encode_to_vec()).await.ok_or(Stop::Lost)?)
    }

    /// Like [`Self::call`], but a request that was made before gets the same answer.
    async fn call_once<A: Message + Default>(&self, method: &'static str, request: impl Message) -> Result<A, Stop> {
        let key = (method, request.encode_to_vec());
        if let Some(framed) = lock(self.known).get(&key) {
            return decode(framed);
        }
        let framed = self.relay.ask(method, &key.1).await.ok_or(Stop::Lost)?;
        decode(lock(self.known).entry(key).or_insert(framed))
    }

    fn has_release(&self, minor: u64) -> bool {
        (self.engine.major, self.engine.minor) >= (1, minor)
    }

    /// Both engines keep a resource's identity from 1.12 on, and the provider then holds it to that.
    fn identity(&self, identity: &Option<Vec<u8>>) -> Option<Vec<u8>> {
        identity.clone().filter(|_| self.has_release(12))
    }

    async fn send_config(&self, [in_5, in_6]: [&'static str; 2], subject: String, config: &Value) -> Result<(), Stop> {
        let capabilities = ClientCapabilities { write_only_attributes_allowed: self.has_release(11) };
        let method = if self.relay.protocol == 5 { in_5 } else { in_6 };
        let request = ConfigRequest { subject, config: DynamicValue::of(config), capabilities };
        check(&self.call_once::<DiagnosticsFirst>(method, request).await?.diagnostics)
    }

    /// Configures the provider as an absent `provider` block does. The schema has to be the provider's own.
    pub async fn configure(&self) -> Result<(), Stop> {
        let config = self.schema.block.config(&Value::Object(Default::default()));
        let config = config.ok_or(Stop::NotModelled("the provider needs settings"))?;
        self.send_config(["Configure", "ConfigureProvider"], self.engine.to_string(), &config).await
    }

    pub async fn validate(&self, config: &Value) -> Result<(), Stop> {
        let methods = ["ValidateResourceTypeConfig", "ValidateResourceConfig"];
        self.send_config(methods, self.type_name.to_owned(), config).await
    }

    /// `None` if the state is null.
    pub fn instance(
        &self,
        state: &DynamicValue,
        private: Vec<u8>,
        identity: Option<Vec<u8>>,
    ) -> Result<Option<Instance>, Stop> {
        let Some(mut attributes) = Some(value_of(state)?).filter(|it| !it.is_null()) else { return Ok(None) };
        self.schema.block.normalize(&mut attributes);
        let (schema_version, written_by) = (self.schema.version, self.binary.to_owned());
        Ok(Some(Instance { attributes, private, identity, schema_version, written_by, is_tainted: false }))
    }

    /// `None` if the provider says that the resource is gone.
    pub async fn read(&self, stored: &Instance) -> Result<Option<Instance>, Stop> {
        let state = if stored.written_by == self.binary {
            DynamicValue::of(&stored.attributes)
        } else {
            let (version, raw_state) = (stored.schema_version, RawState { json: stored.attributes.to_string() });
            let request = UpgradeRequest { type_name: self.type_name.to_owned(), version, raw_state };
            let upgraded: ReadResponse = self.call("UpgradeResourceState", request).await?;
            check(&upgraded.diagnostics).map(|()| upgraded.state)?
        };
        let (private, identity) = (stored.private.clone(), self.identity(&stored.identity));
        let request = ReadRequest { type_name: self.type_name.to_owned(), state, private, identity };
        let ReadResponse { state, diagnostics, private, identity } = self.call("ReadResource", request).await?;
        check(&diagnostics)?;
        Ok(self.instance(&state, private, identity)?.map(|it| Instance { is_tainted: stored.is_tainted, ..it }))
    }

    /// The attributes that a data source gives.
    pub async fn read_data_source(&self, config: &Value) -> Result<Value, Stop> {
        let methods = ["ValidateDataSourceConfig", "ValidateDataResourceConfig"];
        self.send_config(methods, self.type_name.to_owned(), config).await?;
        let request = DataRequest { type_name: self.type_name.to_owned(), config: DynamicValue::of(config) };
        let answer: ReadResponse = self.call("ReadDataSource", request).await?;
        check(&answer.diagnostics)?;
        let read = self.instance(&answer.state, Vec::new(), None)?;
        Ok(read.ok_or(Stop::NotModelled("a data source gives nothing"))?.attributes)
    }

    pub async fn import(&self, id: &str) -> Result<Instance, Stop> {
        let request = ImportRequest { type_name: self.type_name.to_owned(), id: id.to_owned() };
        let ImportResponse { mut resources, diagnostics } = self.call("ImportResourceState", request).await?;
        check(&diagnostics)?;
        let only = resources.pop().filter(|_| resources.is_empty());
        let imported = only.map(|it| self.instance(&it.state, it.private, it.identity)).transpose()?.flatten();
        let imported = imported.ok_or(Stop::NotModelled("an import does not give one resource"))?;
        self.read(&imported).await?.ok_or(Stop::NotModelled("an imported resource is gone"))
    }

    pub async fn plan(&self, prior: Option<&Instance>, config: &Value) -> Result<PlanResponse, Stop> {
        let attributes = prior.map_or(&Value::Null, |it| &it.attributes);
        let request = PlanRequest {
            type_name: self.type_name.to_owned(),
            prior: DynamicValue::of(attributes),
            proposed: DynamicValue::of(&self.schema.block.proposed(attributes, config)),
            config: DynamicValue::of(config),
            private: prior.map(|it| it.private.clone()).unwrap_or_default(),
            identity: prior.and_then(|it| self.identity(&it.identity)),
        };
        let plan: PlanResponse = match prior {
            Some(_) => self.call("PlanResourceChange", request).await?,
            None => self.call_once("PlanResourceChange", request).await?,
        };
        check(&plan.diagnostics)?;
        if !plan.legacy_type_system && !self.schema.block.is_valid_plan(attributes, config, &value_of(&plan.planned)?) {
            return Err(Stop::NotModelled("a plan is one that the engine may refuse"));
        }
        Ok(plan)
    }

    /// With no plan and a null configuration, it deletes.
    pub async fn apply(
        &self,
        prior: Option<&Instance>,
        plan: Option<&PlanResponse>,
        config: &Value,
    ) -> Result<ApplyResponse, Stop> {
        let request = ApplyRequest {
            type_name: self.type_name.to_owned(),
            prior: DynamicValue::of(prior.map_or(&Value::Null, |it| &it.attributes)),
            planned: plan.map_or_else(|| DynamicValue::of(&Value::Null), |it| it.planned.clone()),
            config: DynamicValue::of(config),
            private: plan.map(|it| &it.private).or(prior.map(|it| &it.private)).cloned().unwrap_or_default(),
            identity: plan.and_then(|it| self.identity(&it.identity)),
        };
        self.call("ApplyResourceChange", request).await
    }
}
