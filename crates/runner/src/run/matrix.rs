//! From the options of a run to its jobs. All that they need is fetched and checked before a cluster starts.

mod choices;
mod versions;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures::future::try_join_all;
use tfconform_core::error::{Error, Fault, Place};
use tfconform_core::event::Event;
use tfconform_core::modules::mock::Mock;
use tfconform_core::scenario::{Action, Scenario};
use tfconform_core::spec::{EngineSpec, Origin, ProviderSpec};
use tfconform_core::verdict::ScenarioResult;
use tfconform_core::verdict::outcome::Ending;

use super::{Context, Job, Target, blank_result};
use crate::cluster::{ClusterConfig, ClusterOptions, ClusterSpec};
use crate::engine::{MockSchema, check_provider};
use crate::tools::{Engine, Provider};
use choices::{choices, distinct, skip_reason, surprises};
use versions::Versions;

/// Engines and clusters, ready for use with any providers.
pub struct Matrix {
    engines: Vec<Fetched<Engine>>,
    clusters: Vec<Fetched<ClusterConfig>>,
}

/// A tool, or why it cannot be had. The scenarios that need such a tool get no verdict, and the others run.
struct Fetched<T> {
    label: String,
    tool: Result<Arc<T>, Error>,
}

impl Fetched<ClusterConfig> {
    fn why_no_webhooks_for(&self, scenario: &Scenario) -> Option<String> {
        scenario.webhooks().next()?;
        self.tool.as_ref().ok()?.why_no_webhooks().map(str::to_owned)
    }
}

#[derive(Debug, Default)]
pub struct Planned {
    pub jobs: Vec<Job>,
    /// The results that are known already: skips, and errors for lack of a tool.
    pub not_run: Vec<ScenarioResult>,
}

/// A scenario with one choice of providers, one engine and one cluster.
struct Combination<'a> {
    scenario: &'a Arc<Scenario>,
    providers: Vec<ProviderSpec>,
    /// Those that its earlier steps get in their place.
    earlier: Vec<ProviderSpec>,
    engine: &'a Fetched<Engine>,
    cluster: &'a Fetched<ClusterConfig>,
}

/// Each provider with the label of the engine that it is for, since that engine installs it from a registry.
type Providers<'a> = BTreeMap<(&'a ProviderSpec, &'a str), Result<Arc<Provider>, Error>>;

/// Puts `#2` after the second of equal labels.
fn number<'a>(labels: impl Iterator<Item = &'a mut String>) {
    let mut counts = BTreeMap::new();
    for label in labels {
        let count = counts.entry(label.clone()).and_modify(|count| *count += 1).or_insert(1);
        if *count > 1 {
            *label += &format!("#{count}");
        }
    }
}

/// Lets a mistake in an option refuse the whole run, and keeps any other failure for the scenarios that it concerns.
fn refuse_bad_usage<T>(fetched: Result<T, Error>) -> Result<Result<T, Error>, Error> {
    match fetched {
        Err(error @ (Error::Input(_) | Error::Fault(Fault::Interrupted))) => Err(error),
        other => Ok(other),
    }
}

/// Gives each tool a label of its own. It is an error if none of them could be had.
fn labelled<T>(
    mut tools: Vec<(String, Result<T, Error>)>,
    label_of: fn(&mut T) -> &mut String,
) -> Result<Vec<Fetched<T>>, Error> {
    if let Some((_, Err(error))) = tools.first().filter(|_| tools.iter().all(|(_, tool)| tool.is_err())) {
        return Err(error.clone());
    }
    number(tools.iter_mut().map(|(asked_for, tool)| tool.as_mut().map_or(asked_for, label_of)));
    let fetched = |(asked_for, mut tool): (String, Result<T, Error>)| Fetched {
        label: tool.as_mut().map_or(asked_for, |tool| label_of(tool).clone()),
        tool: tool.map(Arc::new),
    };
    Ok(tools.into_iter().map(fetched).collect())
}

impl Matrix {
    pub async fn new(
        context: &Context,
        engines: &[EngineSpec],
        clusters: &[ClusterSpec],
        options: &ClusterOptions,
    ) -> Result<Self, Error> {
        options.check(clusters)?;
        let engines = try_join_all(distinct(engines).map(async |spec| {
            refuse_bad_usage(context.tools.engine(spec).await).map(|engine| (spec.to_string(), engine))
        }));
        let clusters = try_join_all(distinct(clusters).map(async |spec| {
            let cluster = ClusterConfig::new(spec, options, &context.tools.cache).await;
            refuse_bad_usage(cluster).map(|cluster| (spec.to_string(), cluster))
        }));
        let (engines, clusters) = context.interruptible(async { tokio::try_join!(engines, clusters) }).await?;
        for cluster in clusters.iter().filter_map(|(_, cluster)| cluster.as_ref().ok()) {
            if let Some(reason) = cluster.why_no_webhooks() {
                let note = format!("{reason}. Scenarios with a webhook are skipped on {}.", cluster.label);
                context.events.send(Event::Note(&note));
            }
        }
        Ok(Self {
            engines: labelled(engines, |engine| &mut engine.label)?,
            clusters: labelled(clusters, |cluster| &mut cluster.label)?,
        })
    }

    /// The whole matrix in words, which the shards of one run share.
    pub fn describe(&self, providers: &[ProviderSpec]) -> String {
        let (engines, clusters) = (self.engines.iter().map(|it| &it.label), self.clusters.iter().map(|it| &it.label));
        providers.iter().map(ToString::to_string).chain(engines.chain(clusters).cloned()).collect::<Vec<_>>().join(" ")
    }

    /// Each scenario with each choice among the `given` providers, each engine and each cluster.
    ///
    /// A tool that cannot be had is an error of the whole run only if that leaves nothing to run.
    pub async fn plan(
        &self,
        context: &Context,
        given: &[ProviderSpec],
        scenarios: &[Arc<Scenario>],
    ) -> Result<Planned, Error> {
        let mut labels: Vec<_> = distinct(given).map(|spec| (spec, spec.to_string())).collect();
        number(labels.iter_mut().map(|(_, label)| label));
        let label = |spec: &ProviderSpec| {
            labels.iter().find(|(it, _)| *it == spec).map_or(spec.to_string(), |(_, label)| label.clone())
        };
        let result = |one: &Combination<'_>, ending| {
            let providers = one.providers.iter().map(label).collect::<Vec<_>>().join("+");
            blank_result(one.scenario, [&providers, &one.engine.label, &one.cluster.label], ending)
        };

        let (mut planned, mut combinations, mut notes) = (Planned::default(), Vec::new(), BTreeSet::new());
        let mut versions = Versions::new(context, given);
        for scenario in scenarios {
            let [wanted, earlier] = context.interruptible(versions.of(scenario, &mut notes)).await?;
            for providers in choices(scenario, given, &wanted)? {
                notes.extend(surprises(scenario, given, &providers)?);
                for (cluster, engine) in self.clusters.iter().flat_map(|it| self.engines.iter().map(move |e| (it, e))) {
                    let one = Combination {
                        scenario,
                        providers: providers.clone(),
                        earlier: earlier.clone(),
                        engine,
                        cluster,
                    };
                    let nodes_are_simulated = cluster.tool.as_ref().is_ok_and(|cluster| cluster.simulates_nodes());
                    let reason = skip_reason(scenario, given, &providers, nodes_are_simulated);
                    match reason.or_else(|| cluster.why_no_webhooks_for(scenario)) {
                        None => combinations.push(one),
                        Some(reason) => planned.not_run.push(result(&one, Ending::NotApplicable(reason))),
                    }
                }
            }
        }

        notes.iter().for_each(|note| context.events.send(Event::Note(note)));
        let providers = self.fetch_providers(context, given, &combinations, label).await?;
        let mut errors: Vec<_> = providers.values().filter_map(|provider| provider.as_ref().err().cloned()).collect();
        let mut mocks = Vec::new();
        for one in &combinations {
            match one.job(&providers, &context.settings.upgrade_from) {
                Ok(job) => {
                    let mocks = context.interruptible(fetch_mocks(context, &job, &mut mocks)).await?;
                    planned.jobs.push(Job { mocks, ..job });
                }
                Err(error) => {
                    planned
                        .not_run
                        .push(result(one, Ending::CutShort(format!("a tool that it needs is missing: {error}"))));
                    errors.push(error);
                }
            }
        }
        if let Some(error) = errors.first().filter(|_| planned.jobs.is_empty()) {
            return Err(error.clone());
        }
        for error in errors.iter().map(ToString::to_string).collect::<BTreeSet<_>>() {
            context.events.send(Event::Note(&format!("The run goes on without one of its tools: {error}")));
        }
        Ok(planned)
    }

    async fn fetch_providers<'a>(
        &'a self,
        context: &'a Context,
        given: &'a [ProviderSpec],
        combinations: &'a [Combination<'a>],
        label: impl Fn(&ProviderSpec) -> String,
    ) -> Result<Providers<'a>, Error> {
        // A provider that no scenario uses is still fetched, so that a mistake in its name or path shows.
        let options = || given.iter().chain(&context.settings.upgrade_from);
        let of_options = self.engines.iter().flat_map(|engine| options().map(move |spec| (spec, engine, None)));
        let of_scenarios = combinations.iter().flat_map(|one| {
            let chosen = one.providers.iter().chain(&one.earlier).map(|spec| (spec, one.engine, None));
            chosen.chain(switches(one.scenario).map(|(spec, place)| (spec, one.engine, Some(place))))
        });
        let mut wanted = BTreeMap::new();
        for (spec, engine, place) in of_options.chain(of_scenarios) {
            if let Ok(tool) = &engine.tool {
                wanted.entry((spec, engine.label.as_str())).or_insert((tool, place));
            }
        }
        let fetches = wanted.into_iter().map(async |(key @ (spec, _), (engine, place))| {
            let provider = fetch(context, spec, label(spec), engine).await.map_err(|error| at(error, place));
            let is_the_user_s_to_fix = options().any(|option| option == spec) || matches!(spec.origin, Origin::Path(_));
            Ok::<_, Error>((key, if is_the_user_s_to_fix { refuse_bad_usage(provider)? } else { provider }))
        });
        Ok(context.interruptible(try_join_all(fetches)).await?.into_iter().collect())
    }

    /// The targets for scenarios that are yet to be made, and that use only this provider. Every tool has to be there.
    pub async fn targets(&self, context: &Context, spec: &ProviderSpec) -> Result<Vec<Target>, Error> {
        let mut targets = Vec::new();
        for engine in &self.engines {
            let engine = engine.tool.clone()?;
            let providers = vec![context.interruptible(fetch(context, spec, spec.to_string(), &engine)).await?];
            for cluster in &self.clusters {
                let cluster_config = cluster.tool.clone()?;
                targets.push(Target { providers: providers.clone(), engine: engine.clone(), cluster_config });
            }
        }
        Ok(targets)
    }
}

impl Combination<'_> {
    /// The job, or the error of the first of its tools that is missing.
    fn job(&self, providers: &Providers<'_>, upgrade_from: &[ProviderSpec]) -> Result<Job, Error> {
        let (engine, cluster_config) = (self.engine.tool.clone()?, self.cluster.tool.clone()?);
        let fetched = |specs: &mut dyn Iterator<Item = &ProviderSpec>| {
            specs.filter_map(|spec| providers.get(&(spec, &self.engine.label)).cloned()).collect::<Result<Vec<_>, _>>()
        };
        Ok(Job {
            scenario: self.scenario.clone(),
            focus: super::Focus::Whole,
            earlier: fetched(&mut self.earlier.iter())?,
            mocks: Vec::new(),
            target: Target { providers: fetched(&mut self.providers.iter())?, engine, cluster_config },
            switches: fetched(&mut switches(self.scenario).map(|(spec, _)| spec))?,
            upgrade_from: fetched(
                &mut distinct(upgrade_from).filter(|spec| self.scenario.providers.contains(&spec.name)),
            )?,
        })
    }
}

/// `known` has the schemas that earlier jobs have.
async fn fetch_mocks(
    context: &Context,
    job: &Job,
    known: &mut Vec<(Mock, Arc<MockSchema>)>,
) -> Result<Vec<Arc<MockSchema>>, Error> {
    let mut all: Vec<Arc<MockSchema>> = Vec::new();
    for mock in job.scenario.surroundings.iter().flat_map(|around| &around.mocks) {
        if mock.is_earlier && all.iter().any(|present| present.serves(mock)) {
            continue;
        }
        if let Some((_, schema)) = known.iter().find(|(other, _)| other == mock) {
            all.push(schema.clone());
            continue;
        }
        let schema = Arc::new(MockSchema::fetch(mock, &context.tools, &context.host, &job.target.engine).await?);
        if known.iter().all(|(_, other)| other.label != schema.label) {
            context.events.send(Event::Note(&format!("Mocking {}, with the schema of {}", mock.name, schema.label)));
        }
        known.push((mock.clone(), schema.clone()));
        all.push(schema);
    }
    Ok(all)
}

async fn fetch(context: &Context, spec: &ProviderSpec, label: String, engine: &Engine) -> Result<Arc<Provider>, Error> {
    let binary = context.tools.provider(spec, engine).await?;
    if matches!(spec.origin, Origin::Path(_)) {
        check_provider(&context.host, &binary).await?;
    }
    Ok(Arc::new(Provider { spec: spec.clone(), label, binary }))
}

fn at(error: Error, place: Option<&Place>) -> Error {
    match (error, place) {
        (Error::Input(errors), Some(place)) => Error::Input(errors.into_iter().map(|error| error.at(place)).collect()),
        (other, _) => other,
    }
}

fn switches(scenario: &Scenario) -> impl Iterator<Item = (&ProviderSpec, &Place)> {
    scenario.steps.iter().filter_map(|step| match &step.action {
        Action::Provider(Some(spec)) => Some((spec, &step.place)),
        _ => None,
    })
}
