//! The providers of one workspace. The harness starts them, and the engine attaches to them through a relay.
//!
//! That needs no `init` and no registry, and it shows which errors are the provider's own answers.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use serde_json::{Map, Value};
use tfconform_core::error::Fault;
use tfconform_core::hcl::secrets::SecretAttributes;
use tfconform_core::spec::{Origin, ProviderName};

use super::call_log::{CallLog, Exchange};
use super::direct::Peer;
use super::messages::DynamicValue;
use super::plugin::{StartError, check_not_killed};
use super::relay::{Relay, RelayOptions};
use super::schema::{Schema, Schemas, Secrets};
use super::stderr::Stderr;
use crate::host::Host;
use crate::sync::{Backoff, lock};
use crate::tools::Provider;

/// The variables by which the kubernetes, helm and kubectl providers find their cluster.
const KUBECONFIG_VARIABLES: [&str; 3] = ["KUBE_CONFIG_PATH", "KUBE_CONFIG", "KUBECONFIG"];

pub(super) type Environment = Vec<(OsString, OsString)>;

/// The ways to save the cost of starting a provider and reading its schema. The default takes none.
#[derive(Clone, Default)]
pub struct ShortCuts {
    /// One process serves every command. It holds one configuration, and does not see kinds that come later.
    pub keeps_provider: bool,
    /// The engine gets only the schemas of these types.
    pub types: Option<Arc<BTreeSet<String>>>,
}

pub(super) struct Providers {
    host: Arc<Host>,
    root: PathBuf,
    /// The address of each provider, by name.
    pub sources: BTreeMap<String, String>,
    chosen: Vec<Arc<Provider>>,
    /// Every binary that has been among `chosen`.
    used: BTreeMap<PathBuf, ProviderName>,
    short_cuts: ShortCuts,
    schemas: Schemas,
    running: Vec<Relay>,
    /// The providers that were chosen before, if they still run.
    parked: Parked,
    /// Whether providers keep running while others are chosen. A comparison goes back and forth between two.
    pub parks: bool,
    /// Whether a provider that keeps running gets more processes when it is slow.
    pub spreads_calls: bool,
    pub mocks: Vec<super::mock::MockServer>,
    /// Whether the configuration is the earlier revision's, which may have mocks of its own.
    pub is_earlier: bool,
    pub kept_settings: Option<&'static [&'static str]>,
    pub jail: Option<super::confine::Jail>,
    pub substitutes: super::Substitutes,
    logs: BTreeMap<ProviderName, Arc<Mutex<CallLog>>>,
    /// Each block that a provider was given, by its type, or by the provider's name for its own block.
    configs: HashSet<(String, DynamicValue)>,
    pub stderr: Stderr,
}

#[derive(Default)]
struct Parked {
    providers: Vec<Arc<Provider>>,
    relays: Vec<Relay>,
}

fn are_the_same(these: &[Arc<Provider>], those: &[Arc<Provider>]) -> bool {
    these.iter().map(|it| &it.binary).eq(those.iter().map(|it| &it.binary))
}

/// Each provider has a kubeconfig of its own, so that the proxy can tell who writes. The empty name is the engine's.
pub(super) fn kubeconfig_path(root: &Path, provider: &str) -> PathBuf {
    root.join(format!("kubeconfig-{provider}"))
}

pub(super) fn kubeconfig_variables(root: &Path, provider: &str) -> Environment {
    KUBECONFIG_VARIABLES.map(|name| (name.into(), kubeconfig_path(root, provider).into())).into()
}

impl StartError {
    /// Only a provider under test can be blamed for not starting.
    pub(super) fn of(self, name: &ProviderName) -> Self {
        match self {
            Self::Provider(error) if name.is_utility() => Fault::Utility { provider: name.to_string(), error }.into(),
            other => other,
        }
    }

    /// A release that does not even start has been damaged since it was fetched, or does not fit this machine.
    fn of_first_start(self, provider: &Provider) -> Self {
        match self {
            Self::Provider(error) if !matches!(provider.spec.origin, Origin::Path(_)) => {
                let cause = format!("{error}; if the file is damaged, remove its folder to have it fetched again");
                Fault::Io { action: format!("run {}", provider.binary.display()), cause }.into()
            }
            other => other.of(&provider.spec.name),
        }
    }
}

impl Providers {
    pub fn new(
        host: &Arc<Host>,
        root: &Path,
        sources: BTreeMap<String, String>,
        schemas: &Schemas,
        short_cuts: ShortCuts,
    ) -> Result<Self, Fault> {
        Ok(Self {
            host: host.clone(),
            root: root.into(),
            sources,
            chosen: Vec::new(),
            used: BTreeMap::new(),
            short_cuts,
            schemas: schemas.clone(),
            running: Vec::new(),
            parked: Parked::default(),
            parks: false,
            spreads_calls: false,
            mocks: Vec::new(),
            is_earlier: false,
            kept_settings: None,
            jail: None,
            substitutes: super::Substitutes::default(),
            logs: BTreeMap::new(),
            configs: HashSet::new(),
            stderr: Stderr::new(root.join("stderr"))?,
        })
    }

    /// Returns whether they are others than before.
    pub fn choose(&mut self, providers: &[Arc<Provider>]) -> bool {
        let are_others = !are_the_same(&self.chosen, providers);
        if are_others {
            let earlier = std::mem::take(&mut self.parked);
            let relays = std::mem::take(&mut self.running);
            if self.parks {
                self.parked = Parked { providers: self.chosen.clone(), relays };
            }
            if are_the_same(&earlier.providers, providers) {
                self.running = earlier.relays;
            }
            self.chosen = providers.to_vec();
            self.used.extend(providers.iter().map(|provider| (provider.binary.clone(), provider.spec.name.clone())));
        }
        are_others
    }

    /// Ends the running providers, so that the next command gets new ones.
    pub fn stop(&mut self) {
        self.running.clear();
        self.parked = Parked::default();
    }

    /// Starts what is not running, and returns the value for `TF_REATTACH_PROVIDERS`.
    pub async fn attach(&mut self, environment: &Environment, folder: &Path) -> Result<String, StartError> {
        if !self.short_cuts.keeps_provider {
            self.stop();
        }
        for provider in self.chosen.iter().skip(self.running.len()) {
            let options = RelayOptions {
                host: self.host.clone(),
                binary: provider.binary.clone(),
                environment: [environment.clone(), kubeconfig_variables(&self.root, provider.spec.name.as_str())]
                    .concat(),
                folder: folder.to_owned(),
                stderr: self.stderr.path.clone(),
                shares_process: self.short_cuts.keeps_provider,
                spreads_calls: self.spreads_calls && self.short_cuts.keeps_provider,
                types: self.short_cuts.types.clone(),
                kept_settings: self.kept_settings,
                jail: self.jail.clone(),
                substitutes: self.substitutes.clone(),
                schemas: self.schemas.clone(),
                log: self.logs.entry(provider.spec.name.clone()).or_default().clone(),
            };
            self.running.push(Relay::start(options).await.map_err(|error| error.of_first_start(provider))?);
        }
        let source = |provider: &Provider| self.sources.get(provider.spec.name.as_str()).cloned().unwrap_or_default();
        let attachments =
            self.chosen.iter().zip(&self.running).map(|(it, relay)| (source(it), relay.attachment.clone()));
        let mut attachments: Map<_, _> = attachments.collect();
        for mock in &self.mocks {
            if mock.is_earlier == self.is_earlier || !attachments.contains_key(&mock.source) {
                attachments.insert(mock.source.clone(), mock.attachment.clone());
            }
        }
        Ok(Value::from(attachments).to_string())
    }

    /// The schemas of those that start. The next command reports one that does not.
    pub async fn schemas(&mut self, environment: &Environment, folder: &Path) -> Vec<Arc<Schema>> {
        let is_unread = self.chosen.iter().any(|provider| self.schemas.get(&provider.binary).is_none());
        if is_unread {
            self.attach(environment, folder).await.ok();
            for relay in &self.running {
                relay.whole_schema().await;
            }
        }
        self.chosen.iter().filter_map(|provider| self.schemas.get(&provider.binary)).collect()
    }

    /// The running provider, if there is exactly one.
    pub fn only(&self) -> Option<Peer<'_>> {
        match (&self.chosen[..], &self.running[..]) {
            ([provider], [relay]) => Some(Peer { relay, binary: &provider.binary }),
            _ => None,
        }
    }

    pub fn has_data_source(&self, name: &str) -> bool {
        self.chosen.iter().filter_map(|it| self.schemas.get(&it.binary)).any(|schema| schema.has_data_source(name))
    }

    pub fn open_calls(&self) -> Vec<String> {
        let of = |(name, log): (&ProviderName, &Arc<Mutex<CallLog>>)| {
            Vec::from_iter(
                lock(log).open.iter().map(|method| format!("The provider {name} had not answered {method}.")),
            )
        };
        BTreeSet::from_iter(self.logs.iter().flat_map(of)).into_iter().collect()
    }

    /// Forgets what an earlier scenario sent.
    pub fn forget_configs(&mut self) {
        self.configs.clear();
    }

    /// What each provider has been asked since the last call.
    pub fn take_logs(&mut self) -> Result<BTreeMap<ProviderName, CallLog>, Fault> {
        let logs: BTreeMap<_, _> =
            self.logs.iter().map(|(name, log)| (name.clone(), std::mem::take(&mut *lock(log)))).collect();
        for (name, log) in &logs {
            self.configs.extend(log.exchanges.iter().filter_map(|exchange| match exchange {
                Exchange::Configured(settings) => Some((name.to_string(), settings.clone())),
                Exchange::Validated(request) => Some((request.subject.clone(), request.config.clone())),
                _ => None,
            }));
        }
        match logs.iter().find_map(|(name, log)| Some((name, log.unreadable.clone()?))) {
            Some((name, cause)) => Err(Fault::Io { action: format!("follow the calls to {name}"), cause }),
            None => Ok(logs),
        }
    }

    /// How a provider under test died during the last command, if one did.
    pub async fn death(&mut self, is_connection_lost: bool) -> Result<Option<String>, Fault> {
        // Its sockets close a moment before its end can be seen.
        let mut backoff = Backoff::seconds(if is_connection_lost { 5 } else { 0 });
        let ended = loop {
            let status = self
                .chosen
                .iter()
                .zip(&self.running)
                .find_map(|(it, relay)| Some((it.spec.name.clone(), relay.exited()?)));
            if status.is_some() || !backoff.wait().await {
                break status;
            }
        };
        // The engine says only that the plugin did not respond. The stack is on the provider's standard error.
        let panic = self.stderr.take_panic().await?;
        match ended {
            Some((name, status)) => {
                self.running.clear();
                if panic.is_none() {
                    check_not_killed(status)?;
                }
                let error = panic.unwrap_or_else(|| format!("it ended without a panic ({status})"));
                if name.is_utility() {
                    Err(Fault::Utility { provider: name.to_string(), error })
                } else {
                    Ok(Some(error))
                }
            }
            None if is_connection_lost => {
                Err(Fault::Engine("it lost its connection to a provider that still runs".to_owned()))
            }
            None => Ok(None),
        }
    }

    /// The sensitive and write-only attributes of `types` and of the providers' own blocks, in every provider that was used.
    pub fn secret_attributes(&self, types: &BTreeSet<String>, which: Secrets) -> Result<SecretAttributes, Fault> {
        let mut attributes = SecretAttributes::new();
        for (name, schema) in self.used.iter().filter_map(|(binary, name)| Some((name, self.schemas.get(binary)?))) {
            let own = schema.secret_attributes(name.as_str(), types, which);
            for (name, paths) in own.map_err(Fault::doing("read a provider's schema"))? {
                attributes.entry(name).or_default().extend(paths);
            }
        }
        Ok(attributes)
    }

    /// Each block that a provider was given, by its type or the provider's name.
    pub fn given(&self) -> Result<Vec<(String, Value)>, Fault> {
        self.configs.iter().map(|(subject, config)| Ok((subject.clone(), config.value()?))).collect()
    }
}
