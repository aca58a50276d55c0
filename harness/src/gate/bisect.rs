//! Finds the version at which a scenario's verdict changes, in as few runs as halving allows.

use std::collections::BTreeSet;

use tfconform_core::spec::version::Version;
use tfconform_core::verdict::{ScenarioResult, Signature};

use super::halving::{Halving, Tried};

/// What a version's run found. A pass found nothing.
type Verdict = BTreeSet<Signature>;

/// Whether a result says if a finding is there. A check that could not be made does not count as held.
fn decides(result: &ScenarioResult, signature: &Signature) -> bool {
    result.looked_for(signature) || result.signatures().contains(signature)
}

pub(crate) struct Search {
    versions: Halving<Version>,
    first: Verdict,
    /// The findings that one end has and the other lacks.
    differences: Verdict,
    /// The findings of one end that the other could not be checked for. They say nothing about a change.
    ignored: Verdict,
    /// Where one end passes and the other fails, a change in how the scenario fails is not the one that is sought.
    by_outcome: bool,
    rising: bool,
}

impl Search {
    /// `versions` runs from one end to the other. There is nothing to find if the ends have one verdict.
    pub fn new(versions: Vec<Version>, ends: [&ScenarioResult; 2]) -> Option<Self> {
        let mut ignored = &ends[0].signatures() | &ends[1].signatures();
        ignored.retain(|signature| !ends.iter().all(|end| decides(end, signature)));
        let [first, last] = ends.map(|end| &end.signatures() - &ignored);
        if first == last {
            return None;
        }
        let by_outcome = first.is_empty() != last.is_empty();
        let rising = versions.is_sorted();
        let differences = &first ^ &last;
        Some(Self { versions: Halving::new(versions), first, differences, ignored, by_outcome, rising })
    }

    /// The version to run next, until the answer is known.
    pub fn next(&self) -> Option<&Version> {
        self.versions.next()
    }

    /// How many more runs the search can take at most.
    pub fn runs_left(&self) -> usize {
        self.versions.tries_left()
    }

    /// Takes the result on the version that `next` gave, or `None` if the scenario was skipped there.
    pub fn record(&mut self, result: Option<&ScenarioResult>) {
        self.versions.record(result.map_or(Tried::Undecided, |result| self.judge(result)));
    }

    fn judge(&self, result: &ScenarioResult) -> Tried {
        if !self.differences.iter().all(|signature| decides(result, signature)) {
            return Tried::Undecided;
        }
        let verdict = &result.signatures() - &self.ignored;
        let is_alike =
            if self.by_outcome { verdict.is_empty() == self.first.is_empty() } else { verdict == self.first };
        if is_alike { Tried::LikeTheFirst } else { Tried::Different }
    }

    /// The last version with the first verdict, and the first with another.
    pub fn found(&self) -> Option<(&Version, &Version)> {
        self.versions.found()
    }

    /// The versions between those two that were skipped or could not be checked, any of which may be where the change was made.
    pub fn undecided(&self) -> Vec<&Version> {
        let Some((from, to)) = self.found() else { return Vec::new() };
        let between = if self.rising { from..to } else { to..from };
        self.versions.undecided().iter().filter(|version| between.contains(version)).collect()
    }
}

#[cfg(test)]
mod tests {
    use tfconform_core::invariant::Invariant;
    use tfconform_core::verdict::Finding;
    use tfconform_core::verdict::excuse::Unchecked;

    use super::*;
    use crate::report::samples::result;

    fn version(minor: usize) -> Version {
        format!("2.{minor}.0").parse().unwrap()
    }

    fn passes() -> ScenarioResult {
        ScenarioResult { checks: vec![Invariant::Import].into(), ..result("s", "helm@2.0.0", &[]) }
    }

    fn fails(invariant: Invariant) -> ScenarioResult {
        ScenarioResult { findings: vec![Finding::of_error(invariant, 1, "it failed")], ..passes() }
    }

    fn search(count: usize, verdict: impl Fn(&Version) -> Option<ScenarioResult>) -> (Search, usize) {
        let ends = [0, count - 1].map(|minor| verdict(&version(minor)).unwrap());
        let mut search = Search::new((0..count).map(version).collect(), ends.each_ref()).unwrap();
        let mut runs = 0;
        while let Some(next) = search.next() {
            search.record(verdict(next).as_ref());
            runs += 1;
        }
        (search, runs)
    }

    #[test]
    fn every_change_among_up_to_65_versions_is_found_in_six_runs_after_the_ends() {
        for (count, change) in (2..=65).flat_map(|count| (1..count).map(move |change| (count, change))) {
            let (search, runs) =
                search(count, |v| Some(if *v < version(change) { fails(Invariant::Removal) } else { passes() }));
            assert_eq!(search.found(), Some((&version(change - 1), &version(change))));
            assert!(runs <= 6, "{runs} runs for {change} of {count}");
        }
    }

    #[test]
    fn another_way_to_fail_counts_only_where_both_ends_fail() {
        let history = |v: &Version| match v {
            _ if *v < version(3) => Some(fails(Invariant::Applies)),
            _ if *v < version(8) => Some(fails(Invariant::Removal)),
            _ => Some(passes()),
        };
        assert_eq!(search(10, history).0.found().unwrap().1, &version(8));
        assert_eq!(search(7, history).0.found().unwrap().1, &version(3));
    }

    #[test]
    fn skipped_versions_beside_the_change_are_named() {
        let skipped = [version(2), version(5)];
        let verdict = |v: &Version| if *v < version(5) { passes() } else { fails(Invariant::Update) };
        let (search, _) = search(10, |v| (!skipped.contains(v)).then(|| verdict(v)));
        assert_eq!((search.found().unwrap().1, search.undecided()), (&version(6), vec![&version(5)]));
    }

    #[test]
    fn ends_that_agree_leave_nothing_to_find() {
        assert!(Search::new(vec![version(0), version(1)], [&passes(), &passes()]).is_none());
    }

    #[test]
    fn a_check_that_could_not_be_made_is_not_taken_for_a_pass() {
        let unchecked = vec![Unchecked::new(Invariant::Import, None, "no id")];
        let unchecked = ScenarioResult { unchecked, ..passes() };
        assert!(Search::new(vec![version(0), version(1)], [&fails(Invariant::Import), &unchecked]).is_none());

        let history = |v: &Version| match v {
            _ if *v == version(5) => Some(unchecked.clone()),
            _ if *v < version(8) => Some(fails(Invariant::Import)),
            _ => Some(passes()),
        };
        assert_eq!(search(10, history).0.found().unwrap().1, &version(8));
    }
}
