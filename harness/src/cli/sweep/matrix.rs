//! Sweeps each target of a matrix, tries each target's findings in the others, and fills in the session's results.

mod differences;

use std::collections::BTreeMap;
use std::sync::Arc;

use tfconform_core::checks::optional::wait::NEEDS_THE_SIMULATOR;
use tfconform_core::error::{Error, Fault};
use tfconform_core::event::Event;
use tfconform_core::invariant::Invariant;
use tfconform_core::spec::ProviderSpec;
use tfconform_core::verdict::fact::Fact;
use tfconform_core::verdict::outcome::Ending;
use tfconform_core::verdict::{Outcome, ScenarioResult, Shard, SkippedField};
use tfconform_runner::run::{Context, Driver, Finished, Matrix, Target};
use tfconform_runner::tools::Provider;
use tfconform_sweep::{Budget, CaseEnding, CaseType};
use tfconform_sweep::{Confirmation, Selection, SeparateIds, Sweep, SweepFinding, SweepResult};

use super::executor::RunnerExecutor;
use super::recorder::Recorder;

use super::trace::Tracer;
use crate::cli::session::Session;
use crate::gate::compare::ProviderPair;
use crate::report::Legend;
use crate::report::sweep::{Store, Summary};

/// What the sweeps of all providers, engines and clusters of one command share.
pub(super) struct MatrixSweep<'a> {
    pub context: &'a Context,
    pub matrix: &'a Matrix,
    pub selection: &'a Selection,
    pub upgrade_from: &'a [ProviderSpec],
    pub shard: Option<Shard>,
    pub store: &'a Store,
    /// Whether the findings are about to become known failures.
    pub is_blessing: bool,
    pub trace: bool,
    /// When it began, and how long it may take.
    pub budget: Option<(std::time::Instant, std::time::Duration)>,
    /// What to search with.
    pub driver: Driver,
}

/// The sweep of one provider with one engine and one kind of cluster.
struct Swept<'a> {
    target: &'a Target,
    /// A result with the target's labels and nothing else.
    blank: ScenarioResult,
    provider: &'a ProviderSpec,
    upgrade_from: Vec<Arc<Provider>>,
    sweep: SweepResult,
    /// The first version with each finding, by id.
    since: BTreeMap<String, String>,
}

impl Swept<'_> {
    /// Adds to a finding's result what only the end of the sweep knows.
    fn describe(&self, found: &SweepFinding<'_>, result: &mut ScenarioResult) {
        result.members = found.ids();
        if let Some(first) = result.findings.first_mut() {
            first.same_cause = Some(found.same_cause.iter().map(ToString::to_string).collect());
            first.triage.iter_mut().for_each(|triage| triage.since = self.since.get(&result.scenario).cloned());
        }
    }

    fn owns(&self, result: &ScenarioResult) -> bool {
        result.key()[1..] == self.blank.key()[1..]
    }
}

impl MatrixSweep<'_> {
    /// Whatever way it ends, the session and `sweep.md` have all that was confirmed. The coverage is the last target's.
    pub(crate) async fn run(
        &self,
        targets: &[Target],
        comparison: Option<&ProviderPair>,
        session: &mut Session,
    ) -> Result<(), Error> {
        let (mut all, mut recorder) = (Vec::new(), Recorder::new(session, comparison));
        if self.selection.case_types.contains(&CaseType::Sequence) {
            self.note(&format!("The random sequences have --seed {}", self.selection.seed));
        }
        let mut ended = self.sweep_each(targets, comparison.is_some(), &mut recorder, &mut all).await;
        if ended.is_ok() {
            ended = self.cross_check(&all, &mut recorder).await.map_err(Error::from);
        }
        if ended.is_ok() && comparison.is_some() {
            ended = self.compare_steps(&all, &mut recorder).await.map_err(Error::from);
        }
        if ended.is_ok() && self.trace {
            ended = self.trace(&mut all).await;
        }
        let mut ranks = BTreeMap::new();
        let mut described = vec![Vec::new(); all.len()];
        for (swept, described) in all.iter().zip(&mut described).rev() {
            for found in swept.sweep.findings() {
                let (id, mut result) = (&found.confirmation.file.id, found.confirmation.result.clone());
                recorder
                    .results()
                    .filter(|it| it.scenario == *id && swept.owns(it))
                    .for_each(|it| swept.describe(&found, it));
                swept.describe(&found, &mut result);
                let result = self.store.mask().result(result).into_inner();
                // Of several targets with one finding, the last gives it its rank and its files.
                if !ranks.contains_key(id) {
                    ranks.insert(id, (found.rank(), ranks.len()));
                    ended =
                        ended.and(self.store.save(found.confirmation, &result, swept.provider).map_err(Error::from));
                }
                described.push((found.confirmation.symptom, result));
            }
        }
        let suffix = self.shard.map(|shard| format!(" (shard {}/{})", shard.index, shard.count)).unwrap_or_default();
        if comparison.is_some() {
            differences::newly_uncreatable(&all, &suffix)
                .into_iter()
                .for_each(|result| recorder.take(self.store.finished(result, Vec::new())));
        }
        recorder.release();
        session.judge_again(|known, result| {
            if let Some(swept) = all.iter().find(|swept| swept.owns(result) && !result.findings.is_empty()) {
                result.untried = known.facts_for(result);
                result.untried.retain(|fact| matches!(fact, Fact::Member(id) if !swept.sweep.has_ruled_out(id)));
            }
        });
        let legend = Legend::new(session.results.builds.clone());
        let mut pages = Vec::new();
        for (swept, findings) in all.iter().zip(&described) {
            let mut others = swept.sweep.fixed(&swept.blank);
            others.extend(swept.sweep.without_findings(&swept.blank, &suffix));
            others.retain(|new| session.results.results.iter().all(|old| old.key() != new.key()));
            for (label, _) in swept.sweep.base_failures().filter(|_| !self.is_blessing) {
                // The finding of a base that crashes the provider already fails the run, and says more.
                let is_of_base = |id: &str| id.rsplit_once('.').is_some_and(|(subject, _)| subject == label);
                let mut recorded = session.results.results.iter().filter(|it| swept.owns(it));
                if recorded.any(|it| it.outcome() == Outcome::Fail && is_of_base(&it.scenario)) {
                    others.retain(|it| it.scenario != format!("{label}{suffix}"));
                }
            }
            for mut result in others {
                if let Some(known) = session.known.as_ref().filter(|_| self.is_partial()) {
                    result.untried = known.facts_for(&result);
                    result.untried.retain(|fact| matches!(fact, Fact::Unchecked(_)));
                }
                session.record(self.store.finished(result, Vec::new()));
            }
            let ScenarioResult { provider, engine, cluster, .. } = &swept.blank;
            let title = format!("{}, {engine}, {cluster}{suffix}", legend.provider(provider));
            pages.push(Summary { title: &title, findings, sweep: &swept.sweep }.to_string());
        }
        session.results.results.sort_by_cached_key(|result| {
            let rank = ranks.get(&result.scenario).copied();
            (rank.is_none(), rank, result.key().map(str::to_owned))
        });
        if let Some(last) = all.last() {
            let coverage = session.results.coverage.insert(last.sweep.coverage());
            for skipped in &mut coverage.skipped {
                skipped.reason = self.store.mask().text(&skipped.reason);
            }
            let counts = (0..CaseEnding::ALL.len()).map(|at| last.sweep.endings().map(|(_, it)| it[at]).sum::<usize>());
            let counts = counts.zip(CaseEnding::ALL).filter(|(count, _)| *count > 0);
            let counts = Vec::from_iter(counts.map(|(count, ending)| format!("{count} {}", ending.describe())));
            self.note(&format!("Cases with {}: {}", legend.provider(&last.blank.provider), counts.join(", ")));
            let page = self.store.summarise(&pages.join("\n"))?;
            self.note(&format!("Findings by rank and coverage by type: {}", page.display()));
        }
        ended
    }

    /// Whether it takes only some of the fields of its types.
    fn is_partial(&self) -> bool {
        self.shard.is_some() || self.budget.is_some() || !self.selection.fields.is_empty()
    }

    fn executor<'e>(&'e self, target: &'e Target, upgrade_from: &'e [Arc<Provider>]) -> RunnerExecutor<'e> {
        let Self { context, store, driver, .. } = *self;
        RunnerExecutor { context, target, upgrade_from, store, driver, drivers: Default::default() }
    }

    fn note(&self, text: &str) {
        self.context.events.send(Event::Note(&self.store.mask().text(text)));
    }

    async fn sweep_each<'c>(
        &self,
        targets: &'c [Target],
        is_comparison: bool,
        recorder: &mut Recorder<'_>,
        all: &mut Vec<Swept<'c>>,
    ) -> Result<(), Error> {
        for (target, provider) in targets.iter().filter_map(|it| Some((it, &it.providers.first()?.spec))) {
            let blank = blank(target);

            let listed =
                recorder.session.known.as_ref().zip(blank.subject()).map(|(known, it)| known.ids_for(it.0, &it.1));
            let separate = SeparateIds {
                known: listed.into_iter().flatten().map(str::to_owned).collect(),
                earlier: all.last().map(|swept| swept.sweep.candidate_ids().clone()).unwrap_or_default(),
            };
            let Self { context, shard, store, .. } = *self;
            let selection = &self.selection_for(target);
            let found = |confirmation: &Confirmation, evidence| {
                let mut finished = store.finished(confirmation.result.clone(), evidence);
                let result = &mut finished.result;
                store.save(confirmation, result, provider)?;
                // Which other members its cause has is known only at the end.
                if let Some(known) = &recorder.session.known {
                    result.untried = known.facts_for(result);
                    result.untried.retain(|fact| matches!(fact, Fact::Member(_)));
                }
                recorder.take(finished);
                Ok(())
            };
            let budget = self.budget_of(all.len(), targets.len(), is_comparison);
            let sweep = Sweep { selection, shard, budget, separate: &separate, events: &context.events };
            let upgrade_from = self.earlier_providers(target).await?;
            let swept = sweep.run(&&self.executor(target, &upgrade_from), found).await;
            if let Err(Error::Fault(Fault::NoSchema(cause))) = &swept
                && let Some(pair) = differences::without_schema(all, &blank, cause).filter(|_| is_comparison)
            {
                pair.into_iter().for_each(|result| recorder.take(self.store.finished(result, Vec::new())));
                continue;
            }
            let (sweep, fault) = swept?;
            if let Some(earlier) = all.last().filter(|_| fault.is_none() && budget.is_none())
                && let lost @ [first, ..] = sweep.lost_since(&earlier.sweep).as_slice()
            {
                let legend = Legend::new(recorder.session.results.builds.clone());
                let [old, new] = [&earlier.blank, &blank].map(|result| legend.provider(&result.provider));
                let count = lost.len();
                let SkippedField { field, reason } = first;
                self.note(&format!(
                    "Fields exercised with {old} and not with {new}: {count}, such as {field} ({reason})"
                ));
            }
            all.push(Swept { target, blank, provider, upgrade_from, sweep, since: BTreeMap::new() });
            fault.map_or(Ok(()), Err)?;
        }
        Ok(())
    }

    /// The cases of `wait` have pods that only the simulator can hold back, or run.
    fn selection_for(&self, target: &Target) -> Selection {
        let mut selection = self.selection.clone();
        if selection.checks.includes(Invariant::Wait) && !target.cluster_config.simulates_nodes() {
            selection.checks = selection.checks.iter().filter(|check| *check != Invariant::Wait).collect();
            self.note(&format!("Not checked on {}: wait: {NEEDS_THE_SIMULATOR}", target.cluster_config.label));
        }
        selection
    }

    /// Each sweep has an equal share of the time. In a comparison those of the old provider come first.
    fn budget_of(&self, index: usize, count: usize, is_comparison: bool) -> Option<Budget> {
        let (start, length) = self.budget?;
        let share = |sweeps: usize| length.mul_f64(sweeps as f64 / count as f64);
        Some(match is_comparison {
            true => Budget::compared(start, share(index + 1), index + 1 == count),
            false => Budget::alone(start + share(index), share(1)),
        })
    }

    /// The providers for `upgrade`, as the engine of `target` installs them.
    async fn earlier_providers(&self, target: &Target) -> Result<Vec<Arc<Provider>>, Error> {
        let mut providers = Vec::new();
        for spec in self.upgrade_from {
            let mut targets = self.matrix.targets(self.context, spec).await?.into_iter();
            providers.extend(
                targets.find(|it| Arc::ptr_eq(&it.engine, &target.engine)).into_iter().flat_map(|it| it.providers),
            );
        }
        Ok(providers)
    }

    /// A finding that cannot be traced goes without a version, and its verdict stands.
    async fn trace(&self, all: &mut [Swept<'_>]) -> Result<(), Error> {
        for Swept { target, provider, sweep, since, .. } in all {
            let (findings, mut tracer) =
                (sweep.findings(), Tracer::new(self.context, self.matrix, target, provider).await?);
            for (done, found) in findings.iter().enumerate().take_while(|_| !self.context.cancel.is_cancelled()) {
                let Confirmation { file, result, .. } = found.confirmation;
                // It lies between two versions that the user chose.
                if file.checks.includes(Invariant::Upgrade) {
                    continue;
                }
                let (Ok(scenario), Some(finding)) = (self.store.scenario(file), result.findings.first()) else {
                    continue;
                };
                self.context.events.send(Event::Progress { done, total: findings.len(), doing: &file.id });
                match tracer.since(Arc::new(scenario), finding).await {
                    Ok(version) => _ = since.insert(file.id.clone(), version.to_string()),
                    Err(error) => self.note(&format!("Could not trace {}: {error}", file.id)),
                }
            }
            tracer.close().await;
        }
        if self.context.cancel.is_cancelled() { Err(Fault::Interrupted.into()) } else { Ok(()) }
    }

    /// Gives every finding a verdict in every target that has its field.
    async fn cross_check(&self, all: &[Swept<'_>], recorder: &mut Recorder<'_>) -> Result<(), Fault> {
        let findings = all.iter().flat_map(|swept| swept.sweep.findings().into_iter().map(move |found| (swept, found)));
        let by_id: BTreeMap<_, _> =
            findings.map(|(swept, found)| (&found.confirmation.file.id, (swept, found))).collect();
        let mut jobs = Vec::new();
        for (source, found) in by_id.into_values() {
            let file = &found.confirmation.file;
            for swept in all {
                if recorder.results().any(|it| it.scenario == file.id && swept.owns(it)) {
                    continue;
                }
                let Swept { target, upgrade_from, .. } = swept;
                let job = self.executor(target, upgrade_from).job(file)?;
                if file.checks.includes(Invariant::Wait) && !target.cluster_config.simulates_nodes() {
                    recorder.take(Finished::of(job.result(Ending::NotApplicable(NEEDS_THE_SIMULATOR.to_owned()))));
                } else if swept.sweep.can_try(&source.sweep, &found) {
                    jobs.push(job);
                } else {
                    recorder.take(Finished::of(
                        job.result(Ending::NotApplicable("its field was not exercised".to_owned())),
                    ));
                }
            }
        }
        recorder.run(self.context, jobs).await
    }
}

fn blank(target: &Target) -> ScenarioResult {
    ScenarioResult {
        provider: target.providers.iter().map(|provider| provider.label.as_str()).collect::<Vec<_>>().join("+"),
        engine: target.engine.label.clone(),
        cluster: target.cluster_config.label.clone(),
        tags: vec!["sweep".to_owned()],
        ..ScenarioResult::default()
    }
}
