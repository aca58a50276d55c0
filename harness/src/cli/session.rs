//! Collects the results of a command, keeps the reports up to date, and turns them into an exit code.

use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use tfconform_core::error::{Error, Fault, InputError, suggest};
use tfconform_core::event::Event;
use tfconform_core::invariant::{Checks, Invariant};
use tfconform_core::scenario::Scenario;
use tfconform_core::spec::{ProviderName, ProviderSpec};
use tfconform_core::verdict::fact::Fact;
use tfconform_core::verdict::{Exit, Outcome, Results, ScenarioResult};
use tfconform_runner::run::{Context, Finished, Matrix, Planned, Settings, Target};
use tokio_util::sync::CancellationToken;

use super::checks::CheckOptions;
use super::jobs::{Unavoidable, run_all};
use super::options::{Reporting, Setup};
use crate::gate::types::{finding_of_passed_type, fold_passed_types};
use crate::known::{Catalogue, KnownFailures, Scope, WholeSuite};
use crate::report::{Blessing, Console, Kind, Legend, OutFolder, needs_attention, saved, withheld};
use crate::suite::Trials;

/// Reports are rewritten as results come in, so that a killed run leaves them. Each rewrite is followed by a pause
/// that is this many times as long.
const REWRITE_SHARE: u32 = 50;

// For the commands that take no known failures.
#[derive(clap::Args)]
pub(super) struct Out {
    /// The folder for reports and evidence
    #[arg(long, value_name = "DIR", default_value = "tfconform-out", help_heading = super::help::REPORTS)]
    pub out: PathBuf,
}

impl Out {
    pub fn session(&self, trials: Trials, console: &Console) -> Result<Session, Error> {
        Session::of(trials, &Reporting { out: self.out.clone(), known_failures: None, bless: false }, console)
    }
}

pub(crate) struct Session {
    pub out: Arc<OutFolder>,
    pub known: Option<KnownFailures>,
    /// What the run looks for, which `--bless` adds to the file. A sweep sets its `sweep_cases` after `context`.
    pub scope: Scope,
    /// What says which findings are known where there is no file. Only `run` and `cargo test` have it.
    pub catalogue: Option<Catalogue>,
    /// All the scenarios at the run's paths, if it was given scenario files.
    pub suite: Option<WholeSuite>,
    pub results: Results,
    pub trials: Arc<Trials>,
    console: Console,
    reporting: Reporting,
    next_write: Instant,
    blessing: Option<Blessing>,
}

impl Session {
    /// A session whose scenarios of modules have these `trials`.
    pub fn of(trials: Trials, reporting: &Reporting, console: &Console) -> Result<Self, Error> {
        let saves_findings = trials.values().any(|it| it.module.request.saves_findings());
        let replaces = Vec::from_iter(saves_findings.then_some(Kind::ModuleFinding));
        Ok(Self { trials: Arc::new(trials), ..Self::open(reporting, &replaces, console)? })
    }

    /// It `replaces` the last run's reports, and its findings of these kinds. End it with [`Self::finish`].
    pub fn open(reporting: &Reporting, replaces: &[Kind], console: &Console) -> Result<Self, Error> {
        let known =
            reporting.known_failures.as_deref().map(|path| KnownFailures::load(path, reporting.bless)).transpose()?;
        let out = Arc::new(OutFolder::open(&reporting.out, replaces)?);
        let known_failures = reporting.known_failures.as_ref().map(|path| path.display().to_string());
        let (console, reporting) = (console.clone(), reporting.clone());
        Ok(Self {
            out,
            known,
            scope: Scope::default(),
            catalogue: None,
            suite: None,
            results: Results { known_failures, ..Results::default() },
            trials: Arc::default(),
            console,
            reporting,
            next_write: Instant::now(),
            blessing: None,
        })
    }

    /// The context for a run that makes the checks of the known-failures file and of the options.
    /// `default` applies where neither says.
    pub fn context(
        &mut self,
        setup: &Setup,
        checks: &CheckOptions,
        default: Checks,
        cancel: CancellationToken,
    ) -> Result<Context, Error> {
        self.scope = checks.scope(&self.blessed(), default)?;
        let on = self.scope.all_checks();
        self.results.left_out = Invariant::OPTIONAL.into_iter().filter(|check| !on.includes(*check)).collect();
        let (rules, named_checks, bundle) = (checks.rules()?, checks.asked(), self.results.bundle);
        let settings = Settings { rules, named_checks, bundle, ..setup.settings(&self.scope) };
        Context::new(settings, self.console.events(), cancel)
    }

    /// What the known-failures file says to look for.
    pub fn blessed(&self) -> Scope {
        self.known.as_ref().map(|known| known.scope().clone()).unwrap_or_default()
    }

    /// The matrix and the checks in words, which the shards of one run share.
    pub fn describe(&self, matrix: &Matrix, providers: &[ProviderSpec]) -> String {
        let checks = self.scope.all_checks();
        let checks = checks.iter().map(|check| format!(" +{check}"));
        let earlier = self.scope.upgrade_from.iter().map(|earlier| format!(" from {}", earlier.spec));
        matrix.describe(providers) + &checks.chain(earlier).collect::<String>()
    }

    /// Refuses a run in which no scenario uses a given provider, as after a mistake in its name.
    ///
    /// A shard is not refused, since another shard may have the scenarios that use it.
    pub fn refuse_unused(
        &self,
        planned: &Planned,
        given: &[ProviderSpec],
        scenarios: &[Arc<Scenario>],
    ) -> Result<(), InputError> {
        let used = providers_of(scenarios);
        let has_work = !planned.jobs.is_empty() || given.iter().any(|spec| used.contains(spec.name.as_str()));
        match given.first().filter(|_| !has_work && self.results.shard.is_none()) {
            Some(ProviderSpec { name, .. }) => {
                Err(InputError::new(format!("nothing ran, since no scenario uses `{name}`"))
                    .hint(suggest(name.as_str(), used)))
            }
            None => self.refuse_unused_upgrade(scenarios),
        }
    }

    /// Refuses `--upgrade-from` if no scenario uses any of its providers, since the check would pass untried.
    ///
    /// The providers of a known-failures file are not refused, because the run may cover only a part of the file.
    pub fn refuse_unused_upgrade(&self, scenarios: &[Arc<Scenario>]) -> Result<(), InputError> {
        let (used, earlier) = (providers_of(scenarios), &self.scope.upgrade_from);
        let blessed = self.blessed();
        let added: Vec<_> = earlier.iter().filter(|it| !blessed.upgrade_from.contains(it)).collect();
        let is_tried = self.results.shard.is_some() || added.iter().any(|it| used.contains(it.spec.name.as_str()));
        match added.first().filter(|_| !is_tried).map(|it| &it.spec.name) {
            Some(name) => {
                Err(InputError::new(format!("--upgrade-from checks nothing, since no scenario uses `{name}`"))
                    .hint(suggest(name.as_str(), used)))
            }
            None => Ok(()),
        }
    }

    /// Says what the results that follow run on. Of those that are `not_run`, the skips do not count.
    pub fn begin<'a>(&self, targets: impl IntoIterator<Item = &'a Target>, not_run: &[ScenarioResult]) {
        let mut legend = Legend::new(self.results.builds.clone());
        for Target { providers, engine, cluster_config } in targets {
            legend.add(providers.iter().map(|provider| provider.label.as_str()), &engine.label, &cluster_config.label);
        }
        legend.add_results(not_run);
        self.console.begin(legend);
    }

    /// Judges a result by the known failures, saves its evidence and shows it.
    pub fn record(&mut self, mut report: Finished) -> Outcome {
        if let Some(known) = &self.known {
            known.judge(&mut report.result);
        } else if let Some(catalogue) = &self.catalogue {
            catalogue.judge(&mut report.result);
        }
        if let Some(trial) = self.trials.get(&report.result.scenario)
            && let Err(fault) = saved::keep(&self.out, trial, &mut report)
        {
            self.results.incomplete.push(fault.to_string());
        }
        if report.is_withheld {
            report.evidence.push(withheld::note(&report.result, self.again(&report.result)));
        }
        let Finished { mut result, evidence, .. } = report;
        if !evidence.is_empty()
            && let Err(fault) = self.out.save_evidence(&mut result, &evidence)
        {
            self.results.incomplete.push(fault.to_string());
        }
        if finding_of_passed_type(&self.results.results, &result).is_none() {
            self.console.result(&result, &self.results, self.reporting.bless);
        }
        let outcome = result.outcome();
        self.results.results.push(result.into_inner());
        let began = Instant::now();
        if began >= self.next_write {
            // If this write fails, so will the final one, which reports the error.
            let _ = self.out.write_so_far(&mut self.results);
            self.next_write = began + began.elapsed() * REWRITE_SHARE;
        }
        outcome
    }

    /// Judges the recorded results again, after `learn` has added to each. One whose outcome changes is shown again.
    pub fn judge_again(&mut self, learn: impl Fn(&KnownFailures, &mut ScenarioResult)) {
        let Some(known) = &self.known else { return };
        let mut changed = Vec::new();
        for (position, result) in self.results.results.iter_mut().enumerate() {
            let before = result.outcome();
            learn(known, result);
            known.judge(result);
            if result.outcome() != before {
                changed.push(position);
            }
        }
        for position in changed {
            self.console.result(&self.results.results[position], &self.results, self.reporting.bless);
        }
    }

    /// Runs jobs and records their results. `fail_fast` starts no more after the first that would fail the run.
    pub async fn run(&mut self, context: &Context, planned: Planned, fail_fast: bool) -> Result<(), Error> {
        self.begin(planned.jobs.iter().map(|job| &job.target), &planned.not_run);
        planned.not_run.into_iter().for_each(|result| _ = self.record(Finished::of(result)));
        let trials = self.trials.clone();
        let left = run_all(context, planned.jobs, &trials, Unavoidable::Excused, |report| match self.record(report) {
            Outcome::Fail | Outcome::UnexpectedPass | Outcome::Error if fail_fast => ControlFlow::Break(()),
            _ => ControlFlow::Continue(()),
        })
        .await;
        if context.cancel.is_cancelled() {
            return Err(Fault::Interrupted.into());
        }
        if left > 0 {
            self.console.events().send(Event::Note(&format!("--fail-fast left {left} not run")));
        }
        Ok(())
    }

    /// Writes the reports, whatever way the work `ended`.
    pub fn finish(self, ended: Result<(), Error>) -> Result<Exit, Error> {
        let is_in_order = ended.is_ok();
        match self.close(ended)? {
            Exit::BadInput if is_in_order => Err(InputError::new("nothing ran").into()),
            exit => Ok(exit),
        }
    }

    /// Like [`Self::finish`], for a caller that decides whether it is an error if nothing ran.
    pub fn close(mut self, ended: Result<(), Error>) -> Result<Exit, Error> {
        if matches!(ended, Err(Error::Input(_))) && self.results.results.is_empty() {
            self.out.restore()?;
            return ended.map(|()| Exit::BadInput);
        }
        self.results.incomplete.extend(ended.as_ref().err().map(ToString::to_string));
        let blessed = if self.reporting.bless && ended.is_ok() { self.bless() } else { Ok(()) };
        if let Some(known) = &self.known {
            if ended.is_ok()
                && let Some(suite) = &self.suite
            {
                for result in known.results_for_gone(suite, &self.results) {
                    self.console.result(&result, &self.results, self.reporting.bless);
                    self.results.results.push(result);
                }
            }
            for hint in known.hints(&self.results.results, self.suite.as_ref()) {
                self.console.events().send(Event::Note(&hint));
            }
        }
        if let Some(known) = self.known.as_ref().filter(|_| self.results.coverage.is_none())
            && let Some(note) = known.unmade_checks(&self.results.results)
        {
            self.console.events().send(Event::Note(&note));
        }
        fold_passed_types(&mut self.results.results);
        self.add_commands();
        // A sweep ranks its own results.
        if self.results.coverage.is_none() {
            self.results.results.sort_by(|a, b| a.key().cmp(&b.key()));
        }
        self.results.changes.sort();
        let mut written = self.out.write(&self.results);
        if written.is_ok() && ended.is_ok() {
            written = self.out.remove_previous();
        } else if let Some(previous) = self.out.previous() {
            self.console.events().send(Event::Note(&format!("The last run's reports are in {}", previous.display())));
        }
        self.console.annotate_results(&self.results);
        self.console.summary(&self.results, self.out.path(), self.blessing.as_ref());
        written?;
        blessed?;
        Ok(ended.map_or_else(|error| error.exit(), |()| self.results.exit()))
    }

    fn bless(&mut self) -> Result<(), Error> {
        let (Some(known), Some(path)) = (&self.known, &self.reporting.known_failures) else { return Ok(()) };
        let blessed = known.bless(&self.results.results, &self.scope, self.suite.as_ref());
        let revised = KnownFailures::load(path, true)?;
        let mut blessing = Blessing::default();
        for result in &mut self.results.results {
            let before = known.facts_for(result);
            let after = revised.facts_for(result);
            blessing.recorded.extend(after.difference(&before).map(|fact| in_words(result, fact)));
            blessing.removed.extend(before.difference(&after).map(|fact| in_words(result, fact)));
            revised.judge(result);
        }
        for id in self.suite.iter().flat_map(|suite| known.gone(suite).into_keys()) {
            blessing.removed.insert(format!("{id}: there is no such scenario"));
        }
        if blessed.is_ok() || !blessing.recorded.is_empty() {
            self.blessing = Some(blessing);
        }
        self.known = Some(revised);
        blessed
    }

    /// Gives each result that fails the run the command that repeats it.
    fn add_commands(&mut self) {
        for position in 0..self.results.results.len() {
            let result = &self.results.results[position];
            if needs_attention(result.outcome()) {
                self.results.results[position].again = self.again(result);
            }
        }
    }

    fn again(&self, result: &ScenarioResult) -> Option<String> {
        let earlier: Vec<_> = self.scope.upgrade_from.iter().map(|provider| provider.written.as_str()).collect();
        self.console.invocation().again(result, &self.results, &earlier)
    }
}

/// A fact of a known-failures file, by the message of its finding if the result has that.
fn in_words(result: &ScenarioResult, fact: &Fact) -> String {
    match result.findings.iter().find(|finding| Fact::Finding(finding.signature()) == *fact) {
        Some(finding) => format!("{}: {}: {}", result.scenario, finding.invariant, finding.message),
        None => format!("{}: {fact}", result.scenario),
    }
}

fn providers_of(scenarios: &[Arc<Scenario>]) -> BTreeSet<&str> {
    scenarios.iter().flat_map(|scenario| &scenario.providers).map(ProviderName::as_str).collect()
}
