//! A stand-in for the engine, which speaks the plugin protocol to a running provider. No verdict rests on it.
//!
//! It takes literal configurations of legacy-SDK resources, whose plans and results the engine does not hold to the
//! configuration. Whatever else it meets is a [`Fault::NeedsEngine`], and never a guess at what the engine would say.

mod change;
mod client;

mod stored;
mod values;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Mutex;

use bytes::Bytes;
use futures::{StreamExt, stream};
use prost::Message;
use serde_json::Value;
use tfconform_core::error::Fault;
use tfconform_core::hcl::{Config, LiteralResource};
use tfconform_core::observation::{Call, Diagnostic, PlanKind, PlannedChange, ResourceChange};

use super::messages::Schema;
use super::mode::Mode;
use super::relay::Relay;
use super::state::State;
use crate::sync::lock;
use change::Change;
use client::{Client, KnownAnswers, Stop};
use stored::{Address, Instance};

/// The engine's default.
const PARALLELISM: usize = 10;

/// The running provider.
#[derive(Clone, Copy)]
pub(super) struct Peer<'a> {
    pub relay: &'a Relay,
    pub binary: &'a Path,
}

pub(super) struct Direct {
    /// The version of the engine that it acts for.
    engine: semver::Version,
    config: BTreeMap<Address, Value>,
    /// The id to import for each address.
    pub imports: BTreeMap<String, String>,
    state: State,
    /// What the last plan read of each resource. A plan that follows it at once does not read again.
    refreshed: Mutex<BTreeMap<Address, Instance>>,
    /// The schemas of the resource types, from the binary that was last asked.
    schemas: (std::path::PathBuf, BTreeMap<String, Schema>),
    /// What this binary has answered where it was given nothing but a configuration.
    known: KnownAnswers,
}

/// A change, or none, for each resource of the state and the configuration.
#[derive(Default)]
pub(super) struct Plan(BTreeMap<Address, Change>);

impl Plan {
    pub fn values(&self) -> Vec<ResourceChange> {
        let changes = self.0.iter().filter(|(_, change)| change.kind != PlanKind::None);
        let shown = |(address, change): (&Address, &Change)| ResourceChange {
            address: address.to_string(),
            action_reason: None,
            previous_address: None,
            change: change.values(),
        };
        changes.map(shown).collect()
    }
}

pub(super) fn needs_engine(reason: &str) -> Fault {
    Fault::NeedsEngine(reason.to_owned())
}

/// Adds a resource's errors to a call. A provider that is gone has none, since its crash is reported.
fn report(call: &mut Call, address: &Address, stop: Stop) -> Result<(), Fault> {
    match stop {
        Stop::Refused(errors) => call
            .diagnostics
            .extend(errors.into_iter().map(|it| Diagnostic { address: Some(address.to_string()), ..it })),
        Stop::Lost => {}
        Stop::NotModelled(reason) => return Err(needs_engine(reason)),
    }
    Ok(())
}

impl Direct {
    pub fn new(engine: semver::Version) -> Self {
        let (config, imports, state, refreshed, schemas, known) = Default::default();
        Self { engine, config, imports, state, refreshed, schemas, known }
    }

    pub fn state(&self) -> &State {
        &self.state
    }

    pub fn set_state(&mut self, state: State) {
        (self.state, self.refreshed) = (state, Mutex::default());
    }

    /// Keeps what a plan read for the next plan. The caller must not change the objects in between.
    pub fn keep_reads(&self, plan: &Plan) {
        let read = plan.0.iter().filter_map(|(address, change)| Some((address.clone(), change.prior.clone()?)));
        *lock(&self.refreshed) = read.collect();
    }

    pub fn configure(&mut self, config: &Config) -> Result<(), Fault> {
        let resources = config.literal_resources().ok_or_else(|| needs_engine("the configuration is not literal"))?;
        let entry = |LiteralResource { resource_type, name, body }| (Address { resource_type, name }, body);
        self.config = resources.into_iter().map(entry).collect();
        Ok(())
    }

    /// Configures a provider that is new, and reads the schemas of the configuration's types.
    pub async fn prepare(&mut self, peer: Peer<'_>) -> Result<(), Fault> {
        let unreadable = || needs_engine("the provider's schema cannot be read");
        let decode = |bytes: Option<Bytes>| bytes.and_then(|it| Schema::decode(it).ok()).ok_or_else(unreadable);
        let all = peer.relay.whole_schema().await.ok_or_else(unreadable)?;
        let configure = async || {
            let Peer { relay, binary } = peer;
            let (schema, known) = (&decode(Some(all.provider()))?, &KnownAnswers::default());
            let client = Client { relay, binary, engine: &self.engine, type_name: "", schema, known };
            let draining = relay.discard_output().await;
            client.configure().await.ok().and(draining).ok_or_else(|| needs_engine("the provider cannot be configured"))
        };
        peer.relay.configured.get_or_try_init(configure).await?;
        if self.schemas.0 != peer.binary {
            (self.schemas, self.known) = ((peer.binary.to_owned(), BTreeMap::new()), Mutex::default());
        }
        for Address { resource_type, .. } in self.config.keys() {
            if !self.schemas.1.contains_key(resource_type) {
                self.schemas.1.insert(resource_type.clone(), decode(all.resource(resource_type))?);
            }
        }
        Ok(())
    }

    fn client<'a>(&'a self, Peer { relay, binary }: Peer<'a>, address: &'a Address) -> Result<Client<'a>, Stop> {
        let schema = self.schemas.1.get(&address.resource_type).ok_or(Stop::NotModelled("a type is not configured"))?;
        Ok(Client {
            relay,
            binary,
            engine: &self.engine,
            type_name: &address.resource_type,
            schema,
            known: &self.known,
        })
    }

    /// Unlike the engine, it goes on with the other resources after one fails to validate.
    pub async fn plan(&self, peer: Peer<'_>, mode: &Mode) -> Result<(Call, Plan), Fault> {
        let (stored, mut call, mut plan) = (stored::read(&self.state)?, Call::default(), Plan::default());
        let addresses: BTreeSet<_> = stored.keys().chain(self.config.keys()).collect();
        let one = async |address| (address, self.plan_resource(peer, address, stored.get(address), mode).await);
        let planned: BTreeMap<&Address, _> =
            stream::iter(addresses).map(one).buffer_unordered(PARALLELISM).collect().await;
        for (address, change) in planned {
            match change {
                Ok(change) => _ = plan.0.insert(address.clone(), change),
                Err(stop) => report(&mut call, address, stop)?,
            }
        }
        for (address, Change { kind, prior, .. }) in plan.0.iter().filter(|(_, change)| change.kind != PlanKind::None) {
            let ordered = prior.as_ref().is_some_and(|it| it.is_tainted);
            call.changes.push(PlannedChange { address: address.to_string(), kind: *kind, ordered });
        }
        Ok((call, plan))
    }

    async fn plan_resource(
        &self,
        peer: Peer<'_>,
        address: &Address,
        stored: Option<&Instance>,
        mode: &Mode,
    ) -> Result<Change, Stop> {
        let client = self.client(peer, address)?;
        let refreshed = lock(&self.refreshed).remove(address).filter(|it| it.written_by == peer.binary);
        let prior = match (stored, self.imports.get(&address.to_string())) {
            (Some(_), _) if refreshed.is_some() => refreshed,
            (Some(stored), _) => client.read(stored).await?,
            (None, Some(id)) => Some(client.import(id).await?),
            (None, None) => None,
        };
        let body = match (mode, self.config.get(address)) {
            (Mode::RefreshOnly, _) => return Ok(Change::none(prior)),
            (Mode::Destroy, _) | (Mode::Normal, None) => return Ok(Change::delete(prior)),
            (Mode::Targeted(_), _) => return Err(Stop::NotModelled("the apply has targets")),
            (Mode::Normal, Some(body)) => body,
        };
        let config = client.schema.block.config(body).ok_or(Stop::NotModelled("a body does not fit its schema"))?;
        client.validate(&config).await?;
        Change::plan(&client, prior, config).await
    }

    /// Unlike the engine, it does not plan again first: nothing that a literal configuration holds can have changed.
    pub async fn apply(&mut self, peer: Peer<'_>, plan: &Plan) -> Result<Call, Fault> {
        let one = async |(address, change): (&Address, &Change)| {
            let mut stored = change.prior.clone();
            let ended = async { change.apply(&self.client(peer, address)?, &mut stored).await }.await;
            (address.clone(), (change.kind, stored, ended))
        };
        let applied: BTreeMap<_, _> = stream::iter(&plan.0).map(one).buffer_unordered(PARALLELISM).collect().await;
        self.set_state(stored::write(applied.iter().filter_map(|(address, (_, it, _))| Some((address, it.as_ref()?)))));
        let mut call = Call::default();
        for (address, (_, _, ended)) in applied.into_iter().filter(|(_, (kind, ..))| *kind != PlanKind::None) {
            if ended.is_ok() { &mut call.finished } else { &mut call.unfinished }.push(address.to_string());
            ended.or_else(|stop| report(&mut call, &address, stop))?;
        }
        Ok(call)
    }
}
