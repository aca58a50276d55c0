//! The known-failures file: which findings are expected of which provider versions, and why.

mod bless;
mod catalogue;
mod engines;
mod format;
mod hints;
mod layout;
mod migration;
mod renames;
mod revise;
mod rewrite;
mod scope;
mod suite;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use tfconform_core::error::{Error, InputError, Place};
use tfconform_core::invariant::Invariant;
use tfconform_core::spec::version::Version;
use tfconform_core::verdict::fact::Fact;
use tfconform_core::verdict::outcome::Gate;
use tfconform_core::verdict::{Results, ScenarioResult};

pub(crate) use catalogue::Catalogue;
use format::{Contents, Entry, FORMAT, id_of, is_gated, stands_for};
pub(crate) use scope::{EarlierProvider, Scope};
pub(crate) use suite::WholeSuite;

#[derive(Debug)]
pub(crate) struct KnownFailures {
    path: PathBuf,
    contents: Contents,
    format: u32,
}

impl KnownFailures {
    /// Reads the file. One that is there to be blessed need not exist yet, but its folder must.
    pub fn load(path: &Path, may_be_missing: bool) -> Result<Self, InputError> {
        let (contents, format) = match path.try_exists() {
            Ok(false) if !may_be_missing => {
                return Err(InputError::new(format!("there is no file {}", path.display())).hint("--bless makes it"));
            }
            Ok(false) if !bless::folder_of(path).is_dir() => {
                return Err(InputError::new("its folder does not exist").at(&Place::file(path.display().to_string())));
            }
            Ok(false) => (Contents::default(), FORMAT),
            _ => format::parse(&tfconform_runner::files::read_document(path)?)?,
        };
        Ok(Self { path: path.to_owned(), contents, format })
    }

    /// What the file was blessed with.
    pub fn scope(&self) -> &Scope {
        &self.contents.scope
    }

    /// The scenarios that are known to fail with one version of a provider.
    pub fn ids_for(&self, provider: &str, version: &Version) -> Vec<&str> {
        let all = self.contents.scenarios.iter();
        let fails = |entry: &Entry| {
            entry.covers(provider, version) && entry.facts.iter().any(|fact| matches!(fact, Fact::Finding(_)))
        };
        let failing = all.filter(|(_, entries)| entries.iter().any(fails));
        failing.map(|(id, _)| id.as_str()).collect()
    }

    /// Rewrites the file so that it expects exactly what a run with `scope` showed. `self` stays as it was loaded.
    pub fn bless(&self, results: &[ScenarioResult], scope: &Scope, suite: Option<&WholeSuite>) -> Result<(), Error> {
        bless::bless(&self.path, results, scope, suite)
    }

    /// The scenarios that the file lists and that no longer exist, each with the sentence that says so.
    pub fn gone(&self, suite: &WholeSuite) -> BTreeMap<String, String> {
        let file = self.path.display();
        let explained = |id: &str| {
            (
                id.to_owned(),
                format!(
                    "{file} lists `{id}`, but there is no such scenario. --bless on the whole suite removes its entries."
                ),
            )
        };
        self.contents.gone_from(suite, &bless::home_of(&self.path)).into_iter().map(explained).collect()
    }

    /// A result that fails the gate for each scenario that is gone, in the first cell of the run's matrix.
    pub fn results_for_gone(&self, suite: &WholeSuite, run: &Results) -> Vec<ScenarioResult> {
        let Some(first) = run.results.iter().min_by_key(|result| result.key()) else { return Vec::new() };
        let result = |(scenario, reason)| ScenarioResult {
            scenario,
            provider: first.provider.clone(),
            engine: first.engine.clone(),
            cluster: first.cluster.clone(),
            gate: Some(Gate::Better(reason)),
            ..ScenarioResult::default()
        };
        self.gone(suite).into_iter().map(result).collect()
    }

    /// Says so if the file lists findings of a check that their scenario does not make, since nothing then holds them.
    pub fn unmade_checks(&self, results: &[ScenarioResult]) -> Option<String> {
        let is_unmade = |result: &&ScenarioResult| {
            // `upgrade` is made by each run that has an earlier provider, whatever the scenario's checks.
            let is_made = |check: Invariant| check == Invariant::Upgrade || result.checks.includes(check);
            let is_of_another_check = |fact: &Fact| matches!(fact, Fact::Finding(it) if !is_made(it.invariant));
            result.is_whole() && result.exercised.is_none() && self.listed(result).keys().any(is_of_another_check)
        };
        let ids: BTreeSet<_> = results.iter().filter(is_unmade).map(|result| &result.scenario).collect();
        Some(format!(
            "{} lists findings of a check that their scenario does not run, as for `{}`. \
             Add the check to the scenario's `checks`, or delete the entry.",
            self.path.display(),
            ids.first()?
        ))
    }

    fn entries_of(&self, result: &ScenarioResult) -> &[Entry] {
        self.contents.scenarios.get(id_of(result)).map_or(&[], Vec::as_slice)
    }

    /// Each fact that the file lists for a result's scenario, provider version and engine, with its entry.
    fn listed(&self, result: &ScenarioResult) -> BTreeMap<Fact, &Entry> {
        let found = result.signatures();
        let mut listed = BTreeMap::new();
        for entry in self.entries_of(result).iter().filter(|entry| entry.covers_result(result)) {
            for fact in &entry.facts {
                let mut fact = fact.clone().moved(&result.moves);
                if let Fact::Finding(signature) = &mut fact
                    && !found.contains(signature)
                    && let Some(whole) = found.iter().find(|whole| stands_for(result, signature, whole))
                {
                    signature.clone_from(whole);
                }
                listed.entry(fact).or_insert(entry);
            }
        }
        listed
    }

    pub fn facts_for(&self, result: &ScenarioResult) -> BTreeSet<Fact> {
        self.listed(result).into_keys().collect()
    }

    /// Marks the findings that the file expects, and says how else the two differ. It can be done again.
    pub fn judge(&self, result: &mut ScenarioResult) {
        let (listed, found, file) = (self.listed(result), result.facts(), self.path.display());
        for finding in &mut result.findings {
            finding.known = listed.get(&Fact::Finding(finding.signature())).map(|entry| entry.explanation());
        }
        let new: Vec<_> = found.iter().filter(|fact| !listed.contains_key(fact)).collect();
        let gone: Vec<_> = listed.keys().filter(|it| !found.contains(it) && result.would_show(it)).collect();
        let list = |facts: &[&Fact]| facts.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
        result.gate = if !is_gated(result) || new.iter().any(|fact| matches!(fact, Fact::Finding(_))) {
            None
        } else if !new.is_empty() {
            Some(Gate::Worse(format!("{file} does not list this: {}. --bless accepts it.", list(&new))))
        } else if !gone.is_empty() {
            Some(Gate::Better(format!("{file} lists what no longer shows: {}. --bless updates it.", list(&gone))))
        } else {
            None
        };
    }
}

#[cfg(test)]
mod tests;
