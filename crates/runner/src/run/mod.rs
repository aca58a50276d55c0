//! Runs scenarios. Only this module talks to the tool cache, the cluster, the wire and the engine.

mod api_schema;
mod attempt;
mod destroy;
mod evidence;
mod external_change;
mod fixtures;
mod fresh_create;
mod fresh_plans;
mod in_place;
pub mod leftovers;
mod matrix;
mod modules;
mod observe;
mod optional;
mod pool;
mod recreate;
mod replaced;
mod scenario_run;
mod stalls;
mod step_environment;
mod steps;
mod stuck;
mod testbed;
mod twins;
mod worker;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::Value;
use std::collections::BTreeSet;
use tfconform_core::error::{Error, Fault};
use tfconform_core::event::Events;
use tfconform_core::fields::OpenApi;
use tfconform_core::hcl::Config;
use tfconform_core::invariant::{Checks, Invariant};
use tfconform_core::rules::Rules;
use tfconform_core::scenario::{Scenario, Step};
use tfconform_core::spec::ProviderSpec;
use tfconform_core::verdict::ScenarioResult;
use tfconform_core::verdict::outcome::Ending;
use tokio_util::sync::CancellationToken;

use crate::cluster::{ClusterConfig, Failure};
pub use crate::engine::Driver;
use crate::engine::{MockSchema, Schemas, Workspace, WorkspaceOptions};
use crate::host::Host;
use crate::tools::{Cache, Engine, Provider, Tools};
pub use matrix::{Matrix, Planned};

pub use pool::{Task, Worked, run_tasks};
pub use tfconform_core::executor::{Evidence, Finished, JobReport};
pub use worker::Worker;

#[derive(Clone, Debug)]
pub struct Settings {
    /// How many clusters run at once. `None` leaves it to the back end.
    pub jobs: Option<usize>,
    /// For each scenario.
    pub timeout: Duration,
    /// Turns off every short cut.
    pub fresh_provider: bool,
    pub keep: bool,
    pub offline: bool,
    /// Whether the evidence of a scenario with secrets is written all the same.
    pub bundle: bool,
    /// The optional checks to make beside those that a scenario names itself, unless it names `core`.
    pub checks: Checks,
    /// Those of them that `--check` names, which every scenario makes.
    pub named_checks: Checks,
    /// The earlier providers for the `upgrade` check, from which each job takes those that its scenario uses.
    pub upgrade_from: Vec<ProviderSpec>,
    /// The user's own rules for the optional checks.
    pub rules: Rules,
}

/// What all workers of a run share.
pub struct Context {
    pub settings: Settings,
    pub events: Events,
    pub cancel: CancellationToken,
    pub tools: Tools,
    host: Arc<Host>,
    schemas: Schemas,
    /// The OpenAPI document of Kubernetes' own kinds, by the cluster's label and the `apiVersion`.
    api_schemas: Mutex<BTreeMap<(String, String), Arc<OpenApi>>>,
    /// The clusters that did not start, by label, so that each later scenario need not try again.
    unstartable: Mutex<BTreeMap<String, Failure>>,
}

impl Context {
    pub fn new(settings: Settings, events: Events, cancel: CancellationToken) -> Result<Self, Error> {
        // It fails only if the program that embeds the harness has made its own choice.
        let _ = crate::tls::crypto().install_default();
        let host = Arc::new(Host::new()?);
        let tools = Tools::new(Cache::new(settings.offline, events.clone())?, host.clone());
        Ok(Self {
            settings,
            events,
            cancel,
            tools,
            host,
            schemas: Schemas::default(),
            api_schemas: Mutex::default(),
            unstartable: Mutex::default(),
        })
    }

    /// Runs `work` until it ends or the run is interrupted.
    pub async fn interruptible<T, E: From<Fault>>(&self, work: impl Future<Output = Result<T, E>>) -> Result<T, E> {
        self.cancel.run_until_cancelled(work).await.unwrap_or_else(|| Err(Fault::Interrupted.into()))
    }

    /// One provider's entry in the engine's `providers schema -json`.
    pub async fn provider_schema(&self, engine: &Engine, provider: &Arc<Provider>) -> Result<Value, Fault> {
        let name = provider.spec.name.to_string();
        let sources = [(name.clone(), format!("hashicorp/{name}"))].into();
        let mut workspace = Workspace::new(
            &self.host,
            WorkspaceOptions {
                engine,
                driver: Driver::Engine,
                kubeconfig: &|_| String::new(),
                sources,
                schemas: &self.schemas,
                short_cuts: Default::default(),
            },
        )?;
        workspace.use_providers(std::slice::from_ref(provider));
        workspace.configure(&Config::default()).await?;
        let mut all = self.interruptible(workspace.schemas()).await?;
        let only = all["provider_schemas"].as_object_mut().and_then(|schemas| schemas.values_mut().next());
        only.map(Value::take).ok_or_else(|| Fault::Engine(format!("it shows no schema for {name}")))
    }
}

/// One cell of the matrix.
#[derive(Clone, Debug)]
pub struct Target {
    /// One for each provider that the scenario uses, the one under test first.
    pub providers: Vec<Arc<Provider>>,
    pub engine: Arc<Engine>,
    pub cluster_config: Arc<ClusterConfig>,
}

#[derive(Clone, Debug)]
pub struct Job {
    pub scenario: Arc<Scenario>,
    pub target: Target,
    /// The providers that its `provider` steps name.
    pub switches: Vec<Arc<Provider>>,
    /// The earlier providers whose state the `upgrade` check plans. Any one of them turns that check on.
    pub upgrade_from: Vec<Arc<Provider>>,
    /// The providers that its earlier steps get in place of the target's of the same name.
    pub earlier: Vec<Arc<Provider>>,
    pub mocks: Vec<Arc<MockSchema>>,
    pub focus: Focus,
}

/// The part of a scenario that is of interest.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Focus {
    #[default]
    Whole,
    /// The optional checks, since the steps have been judged before. So has `drift` of the attributes in `checked`,
    /// which are names with dots between them.
    OptionalChecks { checked: BTreeSet<String> },
}

impl Job {
    /// The optional checks that the run or the scenario asks for.
    fn checks(&self, settings: &Settings) -> Checks {
        let upgrade = (!self.upgrade_from.is_empty()).then_some(Invariant::Upgrade);
        let asked = self.scenario.checks.in_run(&settings.checks, &settings.named_checks);
        let can_be_made = |check: &Invariant| self.scenario.only_checks.as_ref().is_none_or(|it| it.includes(*check));
        asked.iter().chain(upgrade).filter(can_be_made).collect()
    }

    /// The providers for a step that is earlier.
    pub fn earlier_providers(&self) -> Vec<Arc<Provider>> {
        let earlier =
            |own: &Arc<Provider>| self.earlier.iter().find(|it| it.spec.name == own.spec.name).unwrap_or(own).clone();
        self.target.providers.iter().map(earlier).collect()
    }

    fn providers_of(&self, step: &Step) -> Vec<Arc<Provider>> {
        if step.is_earlier { self.earlier_providers() } else { self.target.providers.clone() }
    }

    /// Its result before anything is known.
    pub fn result(&self, ending: Ending) -> ScenarioResult {
        let Target { providers, engine, cluster_config } = &self.target;
        let providers: Vec<_> = providers.iter().map(|provider| provider.label.as_str()).collect();
        blank_result(&self.scenario, [&providers.join("+"), &engine.label, &cluster_config.label], ending)
    }
}

fn blank_result(scenario: &Scenario, labels: [&str; 3], ending: Ending) -> ScenarioResult {
    let [provider, engine, cluster] = labels.map(str::to_owned);
    let has_fault = scenario.steps.iter().any(|step| step.fault.is_some());
    ScenarioResult {
        scenario: scenario.id.clone(),
        own_checks: scenario.checks.named.iter().chain(has_fault.then_some(Invariant::Recovery)).collect(),
        provider,
        engine,
        cluster,
        ending,
        file: scenario.file.clone(),
        description: scenario.description.clone(),
        tags: scenario.tags.clone(),
        links: scenario.links.clone(),
        ..ScenarioResult::default()
    }
}

/// How much care a trial takes over its findings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Depth {
    /// For a verdict: a difference is checked against a second twin, and evidence is gathered.
    Confirm,
    /// For candidates that will be confirmed later: one twin, and no evidence.
    Search(Driver),
}

impl Depth {
    fn driver(self) -> Driver {
        match self {
            Self::Confirm => Driver::Engine,
            Self::Search(driver) => driver,
        }
    }
}
