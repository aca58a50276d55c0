//! What one scenario acts on: its share of a cluster, its proxy, and its workspace.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use tfconform_core::checks::needs;
use tfconform_core::checks::optional::neighbours;
use tfconform_core::error::Fault;
use tfconform_core::hcl::Config;
use tfconform_core::invariant::Invariant;
use tfconform_core::object::policy::Policy;
use tfconform_core::observation::{Applied, Call, Observations};
use tfconform_core::rules::Rules;
use tfconform_core::scenario::{Action, Expect, Scenario, Step};

use super::fresh_create::LiveTwin;
use super::{Context, Depth, Job};
use crate::cluster::{Cluster, Orders};
use crate::engine::{Driver, Mode, SavedPlan, ShortCuts, Substitutes, Workspace, WorkspaceOptions};
use crate::wire::admission::Answering;
use crate::wire::proxy::Proxy;
use crate::wire::{Clearing, Incidents, Wire};

/// The resource type whose provider limits its own requests in each process.
const RATE_LIMITED_TYPE: &str = "kubernetes_manifest";

/// Every engine command goes through here, so that no check sees a failure that the cluster caused.
pub(super) struct Testbed<'a> {
    pub context: &'a Context,
    pub cluster: &'a Cluster,
    pub scenario: &'a Scenario,
    pub wire: Arc<Wire>,
    pub workspace: Workspace,
    pub live_twin: Option<LiveTwin>,
    /// What the cluster does now.
    pub policy: Policy,
    /// How a provider died, each time that one did.
    pub crashes: BTreeSet<String>,
    proxy: Proxy,
    /// The value of [`Wire::api_epoch`] when the providers were last started.
    api_epoch: u64,
}

/// A workspace with its proxy. After a search by the stand-in, they serve the next such search on the same cluster.
pub(super) struct Spare {
    workspace: Workspace,
    proxy: Proxy,
}

impl Spare {
    async fn start(context: &Context, job: &Job, driver: Driver, wire: &Arc<Wire>) -> Result<Self, Fault> {
        let (scenario, proxy) = (&job.scenario, Proxy::start(wire).await?);
        let options = WorkspaceOptions {
            engine: &job.target.engine,
            driver,
            kubeconfig: &|provider| proxy.kubeconfig(provider),
            sources: sources(scenario),
            schemas: &context.schemas,
            short_cuts: if context.settings.fresh_provider {
                ShortCuts::default()
            } else {
                short_cuts(scenario, &context.settings.rules)
            },
        };
        let mut workspace = Workspace::new(&context.host, options)?;
        if let Some(around) = &scenario.surroundings {
            workspace.keep_only_settings(around.kept_settings);
            let skips_sleeps = job.target.cluster_config.simulates_nodes();
            workspace.substitute(Substitutes { charts: around.chart_sources.clone(), skips_sleeps });
            if let Some(name) = &around.workspace {
                workspace.select(name);
            }
            for schema in &job.mocks {
                workspace.mock(schema, &around.mock_values)?;
            }
        }
        Ok(Self { workspace, proxy })
    }
}

impl<'a> Testbed<'a> {
    pub async fn new(
        context: &'a Context,
        cluster: &'a Cluster,
        job: &'a Job,
        driver: Driver,
        spare: Option<Spare>,
    ) -> Result<Self, Fault> {
        let scenario = &*job.scenario;
        let is_plain =
            |step: &Step| matches!(step.action, Action::Apply) && step.fault.is_none() && step.meanwhile.is_none();
        if driver == Driver::Protocol && !scenario.steps.iter().all(is_plain) {
            return Err(Fault::NeedsEngine("a step does more than apply".to_owned()));
        }
        let mut finalizers = scenario.added_finalizers();
        if job.checks(&context.settings).includes(Invariant::Neighbours) {
            finalizers.extend(neighbours::finalizers(&context.settings.rules));
        }
        let wire = Wire::new(cluster, &context.host, finalizers);
        let Spare { mut workspace, proxy } = match spare {
            Some(spare) => {
                spare.proxy.lead_to(&wire);
                spare
            }
            None => Spare::start(context, job, driver, &wire).await?,
        };
        workspace.takes_any_syntax = scenario.takes_any_syntax();
        workspace.add_files(&scenario.beside.files)?;
        let policy = scenario.steps.first().map(|step| step.policy).unwrap_or_default();
        let mut testbed = Self {
            context,
            cluster,
            scenario,
            wire,
            workspace,
            live_twin: None,
            policy,
            crashes: BTreeSet::new(),
            proxy,
            api_epoch: 0,
        };
        testbed.serve_webhooks();
        testbed.follow(policy).await?;
        Ok(testbed)
    }

    /// Takes the short cut that only a search may take, since the real engine gives a command's calls to one process.
    pub fn prepare_for(&mut self, depth: Depth) {
        if depth == Depth::Search(Driver::Engine) && self.scenario.resource_types().contains(RATE_LIMITED_TYPE) {
            self.workspace.spread_calls();
        }
    }

    pub async fn follow(&mut self, policy: Policy) -> Result<(), Fault> {
        self.policy = policy;
        self.cluster.follow(self.orders(policy)).await
    }

    pub fn orders(&self, policy: Policy) -> Orders {
        Orders { policy, hastens_namespaces: !self.context.settings.fresh_provider }
    }

    /// The workspace, with providers that know the cluster's kinds as they are now.
    fn engine(&mut self) -> &mut Workspace {
        if std::mem::replace(&mut self.api_epoch, self.wire.api_epoch()) != self.api_epoch {
            self.workspace.restart_providers();
        }
        &mut self.workspace
    }

    /// Brings up to date who has written to which object.
    pub fn note_writers(&self, observed: &mut Observations) {
        (observed.writers, observed.field_managers) = (self.wire.writers(), self.wire.field_managers());
    }

    /// Two applies show that a value follows the clock only if they are not in the same second.
    pub async fn let_time_pass(&self, config: &Config) {
        if self.scenario.surroundings.is_some() || config.literal_resources().is_none() {
            self.workspace.clock.next_second().await;
        }
    }

    pub async fn configure_step(&mut self, index: usize) -> Result<(), Fault> {
        self.configure(index, &self.scenario.steps[index].config).await
    }

    /// Takes on a variant of a step's configuration.
    pub async fn configure(&mut self, index: usize, config: &Config) -> Result<(), Fault> {
        if let Some(project) = &self.scenario.steps[index].project {
            self.workspace.use_project(project)?;
            self.workspace.use_earlier_mocks(self.scenario.steps[index].is_earlier);
        }
        self.workspace.configure(config).await
    }

    /// Puts the scenario's first `count` webhooks in force.
    pub fn enforce_webhooks(&self, count: usize, answering: Answering) {
        self.wire.admission().iter().for_each(|admission| admission.enforce(count, answering));
    }

    pub async fn plan(&mut self, name: &str, expect: &Expect) -> Result<(Call, SavedPlan), Fault> {
        self.plan_for(&Mode::Normal, name, expect).await
    }

    pub async fn plan_for(&mut self, mode: &Mode, name: &str, expect: &Expect) -> Result<(Call, SavedPlan), Fault> {
        let (mut plan, saved) = self.engine().plan(name, mode).await?;
        if self.scenario.surroundings.as_ref().is_some_and(|around| !around.has_outputs) {
            plan.outputs.clear();
        }
        self.attribute_failure(&plan, expect).await?;
        Ok((plan, saved))
    }

    /// Plans, and reads the plan's values unless it is empty.
    pub async fn plan_with_values(&mut self, expect: &Expect) -> Result<Call, Fault> {
        let (mut plan, saved) = self.plan("replan", expect).await?;
        if plan.succeeded() && plan.changes.len() + plan.outputs.len() > 0 {
            self.workspace.show(&saved, &mut plan).await?;
            self.workspace.clock.is_watched |= !plan.unsettled.is_empty();
        }
        Ok(plan)
    }

    pub async fn apply(&mut self, plan: &SavedPlan, expect: &Expect) -> Result<Call, Fault> {
        let call = self.engine().apply(plan).await?;
        self.attribute_failure(&call, expect).await?;
        Ok(call)
    }

    pub async fn apply_at_once(&mut self, mode: &Mode, expect: &Expect) -> Result<Applied, Fault> {
        let applied = self.engine().apply_at_once(mode).await?;
        self.attribute_failure(applied.last(), expect).await?;
        Ok(applied)
    }

    pub async fn import(&mut self, to: &str, id: &str, expect: &Expect) -> Result<Call, Fault> {
        let call = self.engine().import(to, id).await?;
        self.attribute_failure(&call, expect).await?;
        Ok(call)
    }

    /// Returns a `Fault` if the cluster, the proxy or the webhook caused this engine call to fail.
    async fn attribute_failure(&mut self, call: &Call, expect: &Expect) -> Result<(), Fault> {
        self.crashes.extend(call.crash.clone());
        self.proxy.settle().await;
        self.wire.end_call();
        self.proxy.check()?;
        self.wire.admission().map_or(Ok(()), |admission| admission.check())?;
        let mut incidents = self.wire.take_incidents();
        incidents.fault.take().map_or(Ok(()), Err)?;
        if !needs::cause_of_failure(expect, call) {
            return Ok(());
        }
        if let Some(reason) = incidents.unserved {
            return Err(Fault::Scenario(format!("a webhook gives no answer, since {reason}")));
        }
        if let Some((_, answer)) = incidents.cluster_errors.pop_first() {
            return Err(Fault::Cluster(answer));
        }
        if let Some(refusal) = incidents.forbidden_pod {
            return Err(Fault::Scenario(format!("the namespace's policy forbids the pod: {refusal}")));
        }
        self.check_name_clash(call, &incidents)?;
        if incidents.is_write_refused || incidents.has_injected { Ok(()) } else { self.check_pods(call).await }
    }

    /// Returns a `Fault` if a resource failed over an object that was on the cluster before the scenario.
    fn check_name_clash(&self, call: &Call, incidents: &Incidents) -> Result<(), Fault> {
        let is_shared = self.cluster.foreign().is_some();
        for error in call.errors().filter(|_| !incidents.is_write_refused && !incidents.has_injected) {
            let Some(address) = error.address.as_ref().filter(|address| call.unfinished.contains(address)) else {
                continue;
            };
            let text = error.text();
            let words = || text.split(|c: char| !c.is_alphanumeric() && !"-_.".contains(c));
            let is_named = |name: &str| words().any(|word| word == name) || text.contains(&format!("\"{name}\""));
            match incidents.preexisting.iter().find(|(name, _)| is_named(name)) {
                Some((_, object)) if is_shared => return Err(Fault::Foreign(object.clone())),
                Some((_, object)) => return Err(Fault::Scenario(format!("{object} is on the cluster from the start"))),
                // Helm finds a release by listing its records, so no request names it, and only the error tells.
                None if is_shared
                    && text.contains("a name that is still in use")
                    && self.workspace.state()?.is_empty() =>
                {
                    return Err(Fault::Foreign(format!("what has the name of {address}")));
                }
                None => {}
            }
        }
        Ok(())
    }

    /// Ends the providers, unless they can serve again, and returns the work that leaves the cluster as it was found.
    pub fn tear_down(self, job: &Job, has_ended: bool) -> impl Future<Output = Result<Option<Spare>, Fault>> + use<> {
        let Self { wire, proxy, workspace, .. } = self;
        // A provider may still be at work after a fault, and it remembers which kinds the cluster served.
        let workspace = workspace.emptied(&job.target.engine).filter(|_| has_ended && wire.api_epoch() == 0);
        async move {
            proxy.settle().await;
            let spare = workspace.map(|workspace| Spare { workspace, proxy });
            let withdrawn = match wire.admission() {
                Some(admission) => admission.withdraw().await,
                None => Ok(()),
            };
            wire.clear(Clearing::All).await.and(withdrawn).map(|()| spare)
        }
    }
}

fn short_cuts(scenario: &Scenario, rules: &Rules) -> ShortCuts {
    // A running provider holds one configuration. An alias is a second, and so is a module's own `provider` block.
    let has_several = scenario.configs().any(Config::has_provider_alias)
        || scenario.beside.modules.values().any(|module| !module.provider_settings().is_empty())
        || scenario.projects().iter().any(|project| {
            project.modules.iter().any(|(at, it)| *at != project.root && !it.config.provider_settings().is_empty())
        });
    let types = scenario.resource_types();
    let readers = BTreeSet::from_iter(types.iter().filter_map(|name| Some(rules.read_by(name)?.0.to_owned())));
    ShortCuts { keeps_provider: !has_several, types: Some(Arc::new(&types | &readers)) }
}

/// The address of each provider. It only has to agree with what the scenario's modules declare.
fn sources(scenario: &Scenario) -> BTreeMap<String, String> {
    let declared = scenario.beside.modules.values().flat_map(|module| module.declared_sources().into_values());
    let declared: Vec<_> = declared.collect();
    let source = |name: &str| {
        let declared = declared.iter().find(|source| source.rsplit('/').next() == Some(name));
        declared.map_or_else(|| format!("hashicorp/{name}"), |source| (*source).to_owned())
    };
    scenario.providers.iter().map(|name| (name.to_string(), source(name.as_str()))).collect()
}
