//! What a new build of a provider breaks and fixes in one scenario, against an old one.

use std::collections::BTreeSet;

use super::fact::Fact;
use super::outcome::{Ending, Gate};
use super::{Change, Direction, Finding, ScenarioResult};

/// Whether a finding of one build is that of the other.
pub type IsSame = fn(&Finding, &Finding) -> bool;

/// Compares the two results of a scenario. It marks every finding but a regression as known, so that every report
/// fails on regressions alone.
pub fn between([mut before, mut after]: [Option<&mut ScenarioResult>; 2], is_same: IsSame) -> Option<Change> {
    let [old, new] = ["the old build", "the new build"];
    let (change, detail) = match (&before, &mut after) {
        (Some(before), Some(after)) if before.is_whole() && !matches!(after.ending, Ending::NotApplicable(_)) => {
            judge(before, after, old, is_same)
        }
        _ => {
            if let Some(after) = &mut after {
                mark_known(after, |_| Some(format!("{old} gave no verdict to compare with")));
            }
            (Direction::NotCompared, why_not_compared([(old, before.as_deref()), (new, after.as_deref())]))
        }
    };
    if let Some(before) = &mut before {
        mark_known(before, |_| Some("this is the old build".to_owned()));
    }
    let ScenarioResult { scenario, engine, cluster, .. } = before.or(after)?;
    Some(Change { change, scenario: scenario.clone(), engine: engine.clone(), cluster: cluster.clone(), detail })
}

fn judge(before: &ScenarioResult, after: &mut ScenarioResult, old: &str, is_same: IsSame) -> (Direction, String) {
    let shows = |result: &ScenarioResult, finding: &Finding| result.findings.iter().any(|it| is_same(it, finding));
    let unmarked = after.clone();
    mark_known(after, |finding| {
        let also = shows(before, finding).then(|| format!("{old} has it too"));
        also.or_else(|| why_not_checked(before, finding, &unmarked).map(|why| format!("{old} {why}")))
    });
    let is_fixed = |finding: &&Finding| !shows(after, finding) && why_not_checked(after, finding, before).is_none();
    let regressed = list(after.findings.iter().filter(|finding| finding.known.is_none()));
    let fixed = list(before.findings.iter().filter(is_fixed));
    let left = list(after.findings.iter());
    let only_in = |one: &'_ ScenarioResult, other| list(one.findings.iter().filter(|finding| !shows(other, finding)));
    let one_sided: Vec<_> =
        [only_in(before, after), only_in(after, before)].into_iter().filter(|it| !it.is_empty()).collect();
    let lost = if regressed.is_empty() { lost(before, after) } else { None };
    after.gate = lost.map(|what| Gate::Worse(format!("{what}, unlike with {old}")));
    match () {
        () if !regressed.is_empty() => (Direction::Regressed, regressed),
        () if after.gate.is_some() => (Direction::Regressed, after.reason().unwrap_or_default()),
        () if !after.is_whole() => (Direction::NotCompared, after.reason().unwrap_or_default()),
        () if !fixed.is_empty() && left.is_empty() => (Direction::Fixed, fixed),
        () if !fixed.is_empty() => (Direction::Fixed, format!("{fixed}; still fails: {left}")),
        () if !one_sided.is_empty() => {
            (Direction::NotCompared, format!("only one of the two was checked for {}", one_sided.join(", ")))
        }
        () if left.is_empty() => (Direction::Unchanged, "both pass".to_owned()),
        () => (Direction::Unchanged, format!("both fail: {left}")),
    }
}

/// What the old provider could be checked on and the new one cannot. The configuration and the engine are the same.
fn lost(before: &ScenarioResult, after: &ScenarioResult) -> Option<String> {
    // A run that a finding ended says nothing about what would have followed.
    if before.progress.ended_at.is_some() {
        return None;
    }
    let had = before.facts();
    let has = after.facts();
    let gaps = has.difference(&had).filter(|fact| matches!(fact, Fact::Unchecked(_)) && before.would_show(fact));
    let gaps: Vec<_> = gaps.map(ToString::to_string).collect();
    match after.ending {
        Ending::Refused(..) | Ending::Rejected(..) => Some("the configuration is rejected".to_owned()),
        Ending::Finished if !gaps.is_empty() => Some(gaps.join(", ")),
        _ => None,
    }
}

/// Says why the run `other` could not have shown a finding, if it could not.
///
/// `own` is the run that did show the finding.
fn why_not_checked(other: &ScenarioResult, finding: &Finding, own: &ScenarioResult) -> Option<&'static str> {
    // Of the step that ended a scenario, only the engine's calls were judged.
    let ended_own_run = finding.invariant.is_fatal() && own.progress.ended_at == Some(finding.step);
    if other.progress.ended_at.is_some_and(|end| finding.step > end || (finding.step == end && !ended_own_run)) {
        Some("did not get this far")
    } else if finding.invariant.uses_twin() && other.progress.without_twin.contains(&finding.step) {
        Some("could not create this step from nothing")
    } else if !own.checks.includes(finding.invariant) {
        // A step showed it without the optional check of that name, as `delete` does for `drift`.
        None
    } else {
        (!other.looked_for(&finding.signature())).then_some("could not be checked for it")
    }
}

/// Marks as known each finding that `why` has a reason for.
fn mark_known(result: &mut ScenarioResult, why: impl Fn(&Finding) -> Option<String>) {
    for finding in &mut result.findings {
        finding.known = why(finding);
    }
}

fn list<'a>(findings: impl Iterator<Item = &'a Finding>) -> String {
    let signatures: BTreeSet<_> = findings.map(Finding::signature).collect();
    signatures.iter().map(|signature| format!("{signature:#}")).collect::<Vec<_>>().join(", ")
}

fn why_not_compared(sides: [(&str, Option<&ScenarioResult>); 2]) -> String {
    let why = sides.into_iter().find_map(|(label, result)| match result {
        None => Some(format!("it did not run with {label}")),
        Some(result) => result.reason().map(|reason| format!("{label}: {reason}")),
    });
    why.unwrap_or_default()
}
