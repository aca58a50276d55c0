//! What a new provider breaks and fixes, against an old one.

use tfconform_core::spec::ProviderSpec;
use tfconform_core::verdict::{Builds, Change, ScenarioResult, change};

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

    /// Compares the two results of a scenario, and marks every finding but a regression as known.
    pub fn compare(&self, results: [Option<&mut ScenarioResult>; 2]) -> Option<Change> {
        change::between(results, |one, other| one.step == other.step && one.signature() == other.signature())
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use tfconform_core::verdict::Direction::{self, *};
    use tfconform_core::verdict::Finding;
    use tfconform_core::verdict::outcome::Ending;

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
