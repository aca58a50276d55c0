//! What a new provider breaks and fixes, against an old one.

use std::collections::BTreeSet;

use tfconform_core::spec::ProviderSpec;
use tfconform_core::verdict::fact::Fact;
use tfconform_core::verdict::outcome::{Ending, Gate};
use tfconform_core::verdict::{Builds, Change, Direction};
use tfconform_core::verdict::{Finding, ScenarioResult};

/// The labels of the old provider and the new.
pub(crate) struct ProviderPair(pub [String; 2]);

impl ProviderPair {
    /// Gives the two the labels that they have in a matrix, where the second of two equal ones ends in `#2`.
    pub fn new(old: &ProviderSpec, new: &ProviderSpec) -> Self {
        let [old, new] = [old, new].map(ToString::to_string);
        let new = if new == old { new + "#2" } else { new };
        Self([old, new])
    }

    pub fn builds(&self) -> Builds {
        let [old, new] = self.0.clone();
        Builds { old, new }
    }

    /// Returns the key that a result shares with the other provider's, and 0 for the old provider or 1 for the new.
    ///
    /// Returns `None` for a result of some other provider.
    pub fn side_of(&self, result: &ScenarioResult) -> Option<([String; 4], usize)> {
        let (subject, others) = result.provider.split_once('+').unwrap_or((&result.provider, ""));
        let side = self.0.iter().position(|label| label == subject)?;
        Some(([&result.scenario, &result.engine, &result.cluster, others].map(str::to_owned), side))
    }

    /// Compares the two results of a scenario. It marks every finding but a regression as known, so that every report
    /// fails on regressions alone.
    pub fn compare(&self, [mut before, mut after]: [Option<&mut ScenarioResult>; 2]) -> Option<Change> {
        let [old, new] = ["the old build", "the new build"];
        let (change, detail) = match (&before, &mut after) {
            (Some(before), Some(after)) if before.is_whole() && !matches!(after.ending, Ending::NotApplicable(_)) => {
                judge(before, after, old)
            }
            _ => {
                after
                    .iter_mut()
                    .for_each(|after| mark_known(after, |_| Some(format!("{old} gave no verdict to compare with"))));
                (Direction::NotCompared, why_not_compared([(old, before.as_deref()), (new, after.as_deref())]))
            }
        };
        before.iter_mut().for_each(|before| mark_known(before, |_| Some("this is the old build".to_owned())));
        let ScenarioResult { scenario, engine, cluster, .. } = before.or(after)?;
        Some(Change { change, scenario: scenario.clone(), engine: engine.clone(), cluster: cluster.clone(), detail })
    }
}

fn judge(before: &ScenarioResult, after: &mut ScenarioResult, old: &str) -> (Direction, String) {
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
    after.gate = lost(before, after)
        .filter(|_| regressed.is_empty())
        .map(|what| Gate::Worse(format!("{what}, unlike with {old}")));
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
    let (had, has) = (before.facts(), after.facts());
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

fn shows(result: &ScenarioResult, finding: &Finding) -> bool {
    let signature = finding.signature();
    result.findings.iter().any(|other| other.step == finding.step && other.signature() == signature)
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

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::Direction::*;
    use super::*;
    use crate::report::samples::{ended, result, run};
    use tfconform_core::invariant::Invariant;
    use tfconform_core::invariant::Invariant::{Applies, Destroy, Import, NoCrash, Removal, ZeroDiff};
    use tfconform_core::verdict::excuse::Unchecked;
    use tfconform_core::verdict::outcome::Refuser;
    use tfconform_core::verdict::{Exit, Progress, Results};

    const OLD: &str = "kubernetes@2.0.0";
    const NEW: &str = "kubernetes@dev";

    fn compared(mut old: ScenarioResult, mut new: ScenarioResult) -> (Direction, Exit) {
        let change = ProviderPair([OLD.into(), NEW.into()]).compare([Some(&mut old), Some(&mut new)]).unwrap();
        (change.change, Results { changes: vec![change], ..run([old, new]) }.exit())
    }

    #[test]
    fn two_builds_of_one_version_are_told_apart() {
        let providers = ProviderPair::new(&"helm=./a".parse().unwrap(), &"helm=./b".parse().unwrap());
        let side_of = |label| providers.side_of(&result("s", label, &[]));
        let (key, side) = side_of("helm@dev+kubernetes@3.1.0").unwrap();
        assert_eq!(
            (side, side_of("helm@dev#2+kubernetes@3.1.0"), side_of("kubernetes@3.1.0")),
            (0, Some((key, 1)), None)
        );
    }

    #[rstest]
    #[case(&[], &[], Unchanged)]
    #[case(&["/a"], &["/a"], Unchanged)]
    #[case(&["/a"], &[], Fixed)]
    #[case(&["/a", "/b"], &["/a"], Fixed)]
    #[case(&[], &["/a"], Regressed)]
    #[case(&["/a"], &["/a", "/b"], Regressed)]
    #[case(&["/a"], &["/b"], Regressed)]
    fn only_a_new_finding_is_red(#[case] old: &[&str], #[case] new: &[&str], #[case] change: Direction) {
        let exit = if change == Regressed { Exit::Broken } else { Exit::Passed };
        assert_eq!(compared(result("s", OLD, old), result("s", NEW, new)), (change, exit));
    }

    /// Where a finding of a two-step scenario was made.
    enum At {
        Step(usize),
        Twin(usize),
        TheEnd,
    }

    #[rstest]
    #[case::gets_further((Applies, At::Step(1)), (Removal, At::Step(2)), Fixed)]
    #[case::finishes_the_step((NoCrash, At::Step(2)), (Removal, At::Step(2)), Fixed)]
    #[case::reaches_destroy((Applies, At::Step(2)), (NoCrash, At::TheEnd), Fixed)]
    #[case::ends_sooner((Applies, At::Step(2)), (Applies, At::Step(1)), Regressed)]
    #[case::crashes_instead((Applies, At::Step(2)), (NoCrash, At::Step(2)), Regressed)]
    #[case::never_reaches_the_old_defect((Removal, At::Step(2)), (Applies, At::Step(1)), Regressed)]
    #[case::old_panics_in_destroy((NoCrash, At::TheEnd), (Removal, At::Step(2)), Regressed)]
    #[case::both_fail_to_destroy((NoCrash, At::TheEnd), (Destroy, At::TheEnd), Regressed)]
    #[case::old_panics_in_an_earlier_twin((NoCrash, At::Twin(1)), (Removal, At::Step(2)), Regressed)]
    #[case::a_diff_needs_no_twin((NoCrash, At::Twin(2)), (ZeroDiff, At::Step(2)), Regressed)]
    #[case::old_has_no_twin((NoCrash, At::Twin(2)), (Removal, At::Step(2)), Fixed)]
    fn steps_count(#[case] old: (Invariant, At), #[case] new: (Invariant, At), #[case] change: Direction) {
        let failed = |label, (invariant, at): (Invariant, At)| {
            let (step, progress) = match at {
                At::Step(step) => {
                    (step, Progress { ended_at: invariant.is_fatal().then_some(step), ..Progress::default() })
                }
                At::Twin(step) => (step, Progress { without_twin: vec![step], ..Progress::default() }),
                At::TheEnd => (2, Progress::default()),
            };
            ScenarioResult {
                findings: vec![Finding::of_error(invariant, step, "it failed")],
                progress,
                ..result("s", label, &["/a"])
            }
        };
        assert_eq!(compared(failed(OLD, old), failed(NEW, new)).0, change);
    }

    #[rstest]
    #[case("refused by 127.0.0.1:2", Unchanged)]
    #[case("it timed out", Regressed)]
    fn another_error_at_the_same_step_is_a_regression(#[case] new: &str, #[case] change: Direction) {
        let failed = |label, message| ScenarioResult {
            findings: vec![Finding::of_error(Applies, 1, message)],
            progress: Progress { ended_at: Some(1), ..Progress::default() },
            ..result("s", label, &["/a"])
        };
        assert_eq!(compared(failed(OLD, "refused by 127.0.0.1:1"), failed(NEW, new)).0, change);
    }

    #[test]
    fn a_check_that_only_the_old_provider_allows_is_a_regression_and_never_a_fix() {
        let checked = |label| ScenarioResult { checks: vec![Import].into(), ..result("s", label, &[]) };
        let failed = |label| ScenarioResult { findings: vec![Finding::of_error(Import, 1, "no")], ..checked(label) };
        let unchecked =
            |label| ScenarioResult { unchecked: vec![Unchecked::new(Import, None, "no id")], ..checked(label) };
        assert_eq!(compared(failed(OLD), checked(NEW)).0, Fixed);
        assert_eq!(compared(failed(OLD), unchecked(NEW)).0, Regressed);
        assert_eq!(compared(checked(OLD), unchecked(NEW)), (Regressed, Exit::Broken));
        assert_eq!(compared(unchecked(OLD), unchecked(NEW)), (Unchanged, Exit::Passed));
        assert_eq!(compared(unchecked(OLD), failed(NEW)).0, NotCompared);
    }

    #[test]
    fn a_deletion_that_a_step_shows_to_go_unnoticed_counts_without_the_optional_check() {
        let findings = vec![Finding::of_error(Invariant::Drift, 2, "the next plan is empty")];
        let blind = |label| ScenarioResult { findings: findings.clone(), ..result("s", label, &[]) };
        assert_eq!(compared(result("s", OLD, &[]), blind(NEW)), (Regressed, Exit::Broken));
        assert_eq!(compared(blind(OLD), result("s", NEW, &[])).0, Fixed);
    }

    #[test]
    fn a_fault_on_either_side_is_neither_a_fix_nor_a_regression() {
        let broke = |label, paths| ended(result("s", label, paths), Ending::CutShort, "etcd died");
        for (old, new) in [
            (broke(OLD, &[]), result("s", NEW, &["/a"])),
            (broke(OLD, &["/a"]), result("s", NEW, &["/a", "/b"])),
            (result("s", OLD, &["/a"]), broke(NEW, &[])),
            (result("s", OLD, &["/a", "/b"]), broke(NEW, &["/a"])),
        ] {
            assert_eq!(compared(old, new), (NotCompared, Exit::NoVerdict));
        }
    }

    #[rstest]
    #[case(Ending::Refused(Refuser::Provider, "no".into()))]
    #[case(Ending::Rejected(Refuser::Engine, "no such argument".into()))]
    fn what_only_the_new_provider_turns_down_is_a_regression(#[case] ending: Ending) {
        let turned_down = |label| ScenarioResult { ending: ending.clone(), ..result("s", label, &[]) };
        assert_eq!(compared(result("s", OLD, &[]), turned_down(NEW)), (Regressed, Exit::Broken));
        assert_eq!(compared(turned_down(OLD), turned_down(NEW)).0, NotCompared);
    }

    #[test]
    fn what_the_old_provider_skips_cannot_regress() {
        let skipped = ended(result("s", OLD, &[]), Ending::NotApplicable, "it needs 2.7");
        assert_eq!(compared(skipped, result("s", NEW, &["/a"])), (NotCompared, Exit::BadInput));
    }
}
