//! A stand-in for the engine, which speaks the plugin protocol to a running provider. No verdict rests on it.
//!
//! It takes literal configurations of resources and data sources. Unless a type is built with the legacy SDK, it holds
//! its plans and results to what the engine demands. Whatever else it meets is a [`Fault::NeedsEngine`], and never a
//! guess at what the engine would say.

mod change;
mod client;
mod conformity;
mod schema;
mod stored;
mod values;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use bytes::Bytes;
use futures::{StreamExt, stream};
use serde_json::Value;
use tfconform_core::error::Fault;
use tfconform_core::hcl::{Config, LiteralResource};
use tfconform_core::observation::{Call, Diagnostic, PlanKind, PlannedChange, ResourceChange};

use super::mode::Mode;
use super::relay::Relay;
use super::state::State;
use crate::sync::lock;
use change::Change;
use client::{Client, KnownAnswers, Stop};
use schema::Schema;
use stored::{Address, Instance};

/// More than the engine's 10, so that the providers' pauses for all objects of a batch overlap.
const PARALLELISM: usize = 32;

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
    /// The bodies of the data sources beside it.
    readers: BTreeMap<Address, Value>,
    /// The id to import for each address.
    pub imports: BTreeMap<String, String>,
    state: State,
    /// What the last plan read of each resource. A plan that follows it at once does not read again.
    refreshed: Mutex<BTreeMap<Address, Instance>>,
    learnt: Learnt,
}

/// What is known of the binary that was last asked.
#[derive(Default)]
struct Learnt {
    binary: PathBuf,
    resources: BTreeMap<String, Schema>,
    data_sources: BTreeMap<String, Schema>,
    /// What it has answered where it was given nothing but a configuration.
    answers: KnownAnswers,
}

#[derive(Default)]
pub(super) struct Plan {
    /// A change, or none, for each resource of the state and the configuration.
    changes: BTreeMap<Address, Change>,
    /// What each data source gave.
    read: BTreeMap<Address, Value>,
}

impl Plan {
    pub fn values(&self) -> Vec<ResourceChange> {
        let changes = self.changes.iter().filter(|(_, change)| change.kind != PlanKind::None);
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
fn report(call: &mut Call, address: &str, stop: Stop) -> Result<(), Fault> {
    match stop {
        Stop::Refused(errors) => {
            call.diagnostics.extend(errors.into_iter().map(|it| Diagnostic { address: Some(address.to_owned()), ..it }))
        }
        Stop::Lost => {}
        Stop::NotModelled(reason) => return Err(needs_engine(reason)),
    }
    Ok(())
}

fn by_address(blocks: Option<Vec<LiteralResource>>) -> Result<BTreeMap<Address, Value>, Fault> {
    let blocks = blocks.ok_or_else(|| needs_engine("the configuration is not literal"))?;
    let entry = |LiteralResource { resource_type, name, body }| (Address { resource_type, name }, body);
    Ok(blocks.into_iter().map(entry).collect())
}

impl Direct {
    pub fn new(engine: semver::Version) -> Self {
        Self {
            engine,
            config: BTreeMap::new(),
            readers: BTreeMap::new(),
            imports: BTreeMap::new(),
            state: State::default(),
            refreshed: Mutex::default(),
            learnt: Learnt::default(),
        }
    }

    pub fn state(&self) -> &State {
        &self.state
    }

    pub fn set_state(&mut self, state: State) {
        (self.state, self.refreshed) = (state, Mutex::default());
    }

    /// Keeps what a plan read for the next plan. The caller must not change the objects in between.
    pub fn keep_reads(&self, plan: &Plan) {
        let read = plan.changes.iter().filter_map(|(address, change)| Some((address.clone(), change.prior.clone()?)));
        *lock(&self.refreshed) = read.collect();
    }

    pub fn configure(&mut self, config: &Config) -> Result<(), Fault> {
        self.config = by_address(config.literal_resources())?;
        Ok(())
    }

    pub fn set_readers(&mut self, hcl: &str) -> Result<(), Fault> {
        self.readers = by_address(Config::parse(hcl).ok().and_then(|config| config.literal_data_sources()))?;
        Ok(())
    }

    /// Configures a provider that is new, and reads the schemas of the configuration's types.
    pub async fn prepare(&mut self, peer: Peer<'_>) -> Result<(), Fault> {
        let unreadable = || needs_engine("the provider's schema cannot be read");
        let decode =
            |bytes: Option<Bytes>| bytes.and_then(|it| Schema::decode(it, peer.relay.protocol)).ok_or_else(unreadable);
        let all = peer.relay.whole_schema().await.ok_or_else(unreadable)?;
        let configure = async || {
            let Peer { relay, binary } = peer;
            let (schema, known) = (&decode(Some(all.provider()))?, &KnownAnswers::default());
            let client = Client { relay, binary, engine: &self.engine, type_name: "", schema, known };
            let draining = relay.discard_output().await;
            client.configure().await.ok().and(draining).ok_or_else(|| needs_engine("the provider cannot be configured"))
        };
        peer.relay.configured.get_or_try_init(configure).await?;
        if self.learnt.binary != peer.binary {
            self.learnt = Learnt { binary: peer.binary.to_owned(), ..Learnt::default() };
        }
        for Address { resource_type, .. } in self.config.keys() {
            if !self.learnt.resources.contains_key(resource_type) {
                self.learnt.resources.insert(resource_type.clone(), decode(all.resource(resource_type))?);
            }
        }
        for Address { resource_type, .. } in self.readers.keys() {
            if !self.learnt.data_sources.contains_key(resource_type) {
                self.learnt.data_sources.insert(resource_type.clone(), decode(all.data_source(resource_type))?);
            }
        }
        Ok(())
    }

    fn client<'a>(
        &'a self,
        Peer { relay, binary }: Peer<'a>,
        address: &'a Address,
        schemas: &'a BTreeMap<String, Schema>,
    ) -> Result<Client<'a>, Stop> {
        let type_name = &address.resource_type;
        let schema = schemas.get(type_name).ok_or(Stop::NotModelled("a type is not configured"))?;
        Ok(Client { relay, binary, engine: &self.engine, type_name, schema, known: &self.learnt.answers })
    }

    async fn read_data_source(&self, peer: Peer<'_>, address: &Address, body: &Value) -> Result<Value, Stop> {
        let client = self.client(peer, address, &self.learnt.data_sources)?;
        let config = client.schema.block.config(body).ok_or(Stop::NotModelled("a body does not fit its schema"))?;
        client.read_data_source(&config).await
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
                Ok(change) => _ = plan.changes.insert(address.clone(), change),
                Err(stop) => report(&mut call, &address.to_string(), stop)?,
            }
        }
        for (address, Change { kind, prior, .. }) in
            plan.changes.iter().filter(|(_, change)| change.kind != PlanKind::None)
        {
            let ordered = prior.as_ref().is_some_and(|it| it.is_tainted);
            call.changes.push(PlannedChange { address: address.to_string(), kind: *kind, ordered });
        }
        for (address, body) in &self.readers {
            match self.read_data_source(peer, address, body).await {
                Ok(attributes) => _ = plan.read.insert(address.clone(), attributes),
                Err(stop) => report(&mut call, &format!("data.{address}"), stop)?,
            }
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
        let client = self.client(peer, address, &self.learnt.resources)?;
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
            (Mode::Targeted(_) | Mode::DestroyOnly(_), _) => return Err(Stop::NotModelled("the apply has targets")),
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
            let ended =
                async { change.apply(&self.client(peer, address, &self.learnt.resources)?, &mut stored).await }.await;
            (address.clone(), (change.kind, stored, ended))
        };
        let applied: BTreeMap<_, _> =
            stream::iter(&plan.changes).map(one).buffer_unordered(PARALLELISM).collect().await;
        let instances = applied.iter().filter_map(|(address, (_, it, _))| Some((address, it.as_ref()?)));
        self.set_state(stored::write(instances, &plan.read));
        let mut call = Call::default();
        for (address, (_, _, ended)) in applied.into_iter().filter(|(_, (kind, ..))| *kind != PlanKind::None) {
            if ended.is_ok() { &mut call.finished } else { &mut call.unfinished }.push(address.to_string());
            ended.or_else(|stop| report(&mut call, &address.to_string(), stop))?;
        }
        Ok(call)
    }
}
