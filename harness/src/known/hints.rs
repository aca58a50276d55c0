//! What to tell someone whose gate may be red, or green, only because of how its file is written.

use std::collections::BTreeSet;

use tfconform_core::verdict::fact::Fact;
use tfconform_core::verdict::{Outcome, ScenarioResult, Signature};

use super::bless::home_of;
use super::{KnownFailures, WholeSuite};

/// The first format that lists all the facts of a result.
const WHOLE_FORMAT: u32 = 3;
const MOST_IDS: usize = 3;

impl KnownFailures {
    pub fn hints(&self, results: &[ScenarioResult], suite: Option<&WholeSuite>) -> Vec<String> {
        let mut hints = self.near_misses(results);
        hints.extend(self.says_too_little(results));
        hints.extend(suite.and_then(|suite| self.may_be_gone(suite)));
        hints
    }

    fn says_too_little(&self, results: &[ScenarioResult]) -> Option<String> {
        let has_loose_entry = |result: &ScenarioResult| {
            let new = new_signatures(result);
            let is_loose = |fact: &Fact| matches!(fact, Fact::Finding(it) if new.iter().any(|new| it.is_part_of(new)));
            self.listed(result).keys().any(is_loose)
        };
        let is_red = |result: &ScenarioResult| matches!(result.outcome(), Outcome::Fail | Outcome::UnexpectedPass);
        let why = if results.iter().any(has_loose_entry) {
            "has entries that are too loose to tell one failure from another, so they cover nothing"
        } else if self.format < WHOLE_FORMAT && results.iter().any(is_red) {
            "is in an earlier format, which lists less"
        } else {
            return None;
        };
        let file = self.path.display();
        Some(format!("{file} {why}. Run once with --bless, which keeps its reasons, links and comments."))
    }

    /// One hint for all the new findings that are listed for other versions, and one for those listed for other engines.
    fn near_misses(&self, results: &[ScenarioResult]) -> Vec<String> {
        let mut by_version = NearMisses::default();
        let mut by_engine = NearMisses::default();
        for result in results {
            let Some((provider, version)) = result.subject() else { continue };
            let new: BTreeSet<_> = new_signatures(result).into_iter().map(Fact::Finding).collect();
            let entries = self.entries_of(result).iter();
            for entry in entries.filter(|it| it.provider == provider && !it.facts.is_disjoint(&new)) {
                if !entry.versions.contains(&version) {
                    by_version.add(
                        result,
                        format!("{provider} \"{}\"", entry.versions),
                        format!("{provider}@{version}"),
                    );
                } else if !entry.engines.covers(result) {
                    by_engine.add(result, entry.engines.to_string(), result.engine.clone());
                }
            }
        }
        let file = self.path.display().to_string();
        [by_version.hint(&file, "versions"), by_engine.hint(&file, "engines")].into_iter().flatten().collect()
    }

    /// Where the file does not say which suite it is for, a scenario that the run lacks may only be elsewhere.
    fn may_be_gone(&self, suite: &WholeSuite) -> Option<String> {
        let recorded = &self.contents.suite;
        let home = home_of(&self.path);
        if !suite.has_a_folder() || suite.spans(recorded, &home) || suite.is_part_of(recorded, &home) {
            return None;
        }
        let missing = self.contents.missing_from(suite);
        if missing.is_empty() {
            return None;
        }
        let file = self.path.display();
        let ids = some_of(missing);
        Some(format!(
            "{file} lists scenarios that this run does not have: {ids}. Remove the entries of any that are gone."
        ))
    }
}

/// New findings that an entry would cover but for one of its keys.
#[derive(Default)]
struct NearMisses {
    scenarios: BTreeSet<String>,
    listed_for: BTreeSet<String>,
    ran_with: BTreeSet<String>,
}

impl NearMisses {
    fn add(&mut self, result: &ScenarioResult, listed_for: String, ran_with: String) {
        self.scenarios.insert(result.scenario.clone());
        self.listed_for.insert(listed_for);
        self.ran_with.insert(ran_with);
    }

    fn hint(&self, file: &str, key: &str) -> Option<String> {
        if self.scenarios.is_empty() {
            return None;
        }
        let [scenarios, listed_for, ran_with] = [&self.scenarios, &self.listed_for, &self.ran_with]
            .map(|all| some_of(all.iter().map(String::as_str).collect()));
        Some(format!(
            "{file} lists the same findings of {scenarios} for {listed_for}, but not for {ran_with}. \
             If they are expected there too, widen `{key}` or run with --bless."
        ))
    }
}

fn new_signatures(result: &ScenarioResult) -> Vec<Signature> {
    result.findings.iter().filter(|it| it.known.is_none()).map(|it| it.signature()).collect()
}

fn some_of(all: Vec<&str>) -> String {
    match all.split_at_checked(MOST_IDS) {
        Some((first, rest)) if !rest.is_empty() => format!("{} and {} more", first.join(", "), rest.len()),
        _ => all.join(", "),
    }
}
