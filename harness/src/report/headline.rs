//! The verdict of a whole run, in a line.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;

use tfconform_core::verdict::{Direction, Exit, Outcome, Results, ScenarioResult};

use super::causes::{Cause, Kind};
use super::text::{self, plural};

/// So many reasons for skips are given, each cut to so many characters.
const MOST_REASONS: usize = 3;
const LONGEST_REASON: usize = 90;

pub(super) struct Headline {
    /// Such as `1 new finding; 116 as expected, 1 skipped`.
    pub counts: String,
    /// Why, if most of the run was skipped.
    pub skipped: Option<String>,
}

impl fmt::Display for Headline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.counts)?;
        self.skipped.iter().try_for_each(|why| write!(f, ". {why}"))
    }
}

pub(super) fn headline(results: &Results, causes: &[Cause<'_>]) -> Headline {
    let skipped = mostly_skipped(results);
    let parts = [trouble(results, causes), rest(results)];
    let counts: Vec<_> = parts.iter().filter(|part| !part.is_empty()).map(|part| part.join(", ")).collect();
    let counts = counts.join("; ");
    let verdict = match results.exit() {
        Exit::Broken => "",
        Exit::Passed if skipped.is_some() => "Passed, but mostly skipped",
        Exit::Passed => "Passed",
        Exit::BadInput => "Nothing ran",
        Exit::NoVerdict | Exit::Interrupted => "No verdict",
    };
    let colon = if verdict.is_empty() || counts.is_empty() { "" } else { ": " };
    Headline { counts: format!("{verdict}{colon}{counts}"), skipped }
}

/// What makes the run red.
fn trouble(results: &Results, causes: &[Cause<'_>]) -> Vec<String> {
    let has_new = |result: &&ScenarioResult| result.findings.iter().any(|finding| finding.known.is_none());
    let with_new = results.results.iter().filter(has_new).count();
    let new = causes.iter().filter(|cause| cause.kind == Kind::Finding).count();
    let mut parts = Vec::new();
    if new > 0 {
        let noun = if results.changes.is_empty() { "new finding" } else { "regression" };
        let spread = if with_new == new { String::new() } else { format!(" in {}", plural(with_new, "result")) };
        parts.push(plural(new, noun) + &spread);
    }
    parts.extend(counted([
        (results.count(Outcome::Fail).saturating_sub(with_new), "worse than expected"),
        (results.count(Outcome::UnexpectedPass), "fixed but still listed as known"),
    ]));
    if results.count(Outcome::Error) > 0 {
        parts.push(plural(results.count(Outcome::Error), "error"));
    }
    parts
}

/// What does not.
fn rest(results: &Results) -> Vec<String> {
    if !results.changes.is_empty() {
        let count = |direction| results.changes.iter().filter(|one| one.change == direction).count();
        return counted([
            (count(Direction::Fixed), "fixed"),
            (count(Direction::Unchanged), "unchanged"),
            (count(Direction::NotCompared), "not compared"),
            (skipped_beside_a_comparison(results).count(), "skipped"),
        ]);
    }
    let count = |outcome| subjects(results).filter(|result| result.outcome() == outcome).count();
    let known = count(Outcome::KnownFailure);
    let expected = match results.exit() {
        Exit::Passed if known > 0 => format!("as expected ({known} known to fail)"),
        _ => "as expected".to_owned(),
    };
    counted([(count(Outcome::Pass) + known, &expected), (count(Outcome::Skip), "skipped")])
}

/// The results, less those of a comparison's old build.
fn subjects(results: &Results) -> impl Iterator<Item = &ScenarioResult> {
    results.results.iter().filter(|result| !results.is_of_old_build(result))
}

/// The scenarios that use neither build, and so are no change.
fn skipped_beside_a_comparison(results: &Results) -> impl Iterator<Item = &ScenarioResult> {
    subjects(results).filter(|result| {
        let is_of_neither = results.builds.as_ref().is_some_and(|builds| !builds.is_new(&result.provider));
        is_of_neither && result.outcome() == Outcome::Skip
    })
}

fn counted<const N: usize>(counts: [(usize, &str); N]) -> Vec<String> {
    counts.iter().filter(|(count, _)| *count > 0).map(|(count, words)| format!("{count} {words}")).collect()
}

/// A sentence with the reasons, if more than half of a sweep's fields or of the scenarios were not judged.
fn mostly_skipped(results: &Results) -> Option<String> {
    let (all, what, reasons): (_, _, Vec<String>) = if let Some(coverage) = &results.coverage {
        (coverage.fields, "fields were skipped", coverage.skipped.iter().map(|field| field.reason.clone()).collect())
    } else if !results.changes.is_empty() {
        let left = results.changes.iter().filter(|one| one.change == Direction::NotCompared);
        let skipped: Vec<_> = skipped_beside_a_comparison(results).filter_map(ScenarioResult::reason).collect();
        let all = results.changes.len() + skipped.len();
        (all, "were not compared", left.map(|one| one.detail.clone()).chain(skipped).collect())
    } else {
        let skipped = subjects(results).filter(|result| result.outcome() == Outcome::Skip);
        (subjects(results).count(), "were skipped", skipped.map(|result| result.reason().unwrap_or_default()).collect())
    };
    if reasons.len() <= all / 2 {
        return None;
    }
    let mut counts = BTreeMap::<_, usize>::new();
    for reason in &reasons {
        *counts.entry(reason.lines().next().unwrap_or_default().trim_end_matches('.')).or_default() += 1;
    }
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_by_key(|(_, count)| Reverse(*count));
    let mut parts = Vec::new();
    for (reason, count) in counts.iter().take(MOST_REASONS) {
        parts.push(format!("{} ({count})", text::truncate(&text::one_line(reason), LONGEST_REASON)));
    }
    if counts.len() > MOST_REASONS {
        parts.push(plural(counts.len() - MOST_REASONS, "other reason"));
    }
    Some(format!("{} of {all} {what}: {}", reasons.len(), parts.join("; ")))
}
