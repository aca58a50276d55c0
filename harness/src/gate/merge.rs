//! The results of shards and of the parts of a matrix, as those of one run.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use tfconform_core::error::InputError;
use tfconform_core::invariant::Invariant;
use tfconform_core::verdict::{Coverage, Outcome, Results, ScenarioResult};

/// What one `--out` folder held.
pub(crate) struct Part {
    pub folder: PathBuf,
    pub results: Results,
}

/// Returns the merged results, and for each result the part that it came from.
///
/// A result's `folder` still names a folder in that part.
pub(crate) fn merge(parts: &[Part]) -> Result<(Results, Vec<&Part>), InputError> {
    let mut chosen = BTreeMap::<_, (&ScenarioResult, &Part)>::new();
    for (result, part) in parts.iter().flat_map(|part| part.results.results.iter().map(move |result| (result, part))) {
        match chosen.entry(result.key()) {
            Entry::Vacant(free) => _ = free.insert((result, part)),
            Entry::Occupied(mut taken) => {
                let (other, others) = *taken.get();
                if other.outcome() == Outcome::Skip {
                    taken.insert((result, part));
                } else if result.outcome() != Outcome::Skip
                    && (result.outcome(), result.signatures()) != (other.outcome(), other.signatures())
                {
                    let (one, two) = (others.folder.display(), part.folder.display());
                    let message = format!("{one} and {two} disagree about {}", result.key().join(" "));
                    return Err(InputError::new(message).hint("leave out the folder of the earlier run"));
                }
            }
        }
    }
    let mut chosen: Vec<_> = chosen.into_values().collect();
    let coverage = coverage(parts);
    if coverage.is_some() {
        // A sweep ranks by class and impact, and within those puts silent non-removal first.
        chosen.sort_by_key(|(result, _)| {
            let rank = result.findings.first().and_then(|it| it.triage.as_ref()).map(|it| (it.class, it.impact));
            (rank.is_none(), rank, result.findings.iter().all(|finding| finding.invariant != Invariant::Removal))
        });
    }
    let all = || parts.iter().map(|part| &part.results);
    let incomplete = parts
        .iter()
        .flat_map(|part| part.results.incomplete.iter().map(|why| format!("{}: {why}", part.folder.display())));
    let matrices: BTreeSet<_> = all().map(|results| &results.matrix).collect();
    let whole = Results {
        results: chosen.iter().map(|(result, _)| (*result).clone()).collect(),
        coverage,
        matrix: matrices.first().filter(|_| matrices.len() == 1).map(|matrix| matrix.to_string()).unwrap_or_default(),
        left_out: Vec::from_iter(all().flat_map(|results| results.left_out.clone()).collect::<BTreeSet<_>>()),
        incomplete: missing_shards(parts).into_iter().chain(incomplete).collect(),
        changes: all().flat_map(|results| results.changes.clone()).collect::<BTreeSet<_>>().into_iter().collect(),
        builds: only(all().map(|results| results.builds.clone())),
        known_failures: only(all().map(|results| results.known_failures.clone())),
        bundle: all().any(|results| results.bundle),
        ..Results::default()
    };
    Ok((whole, chosen.into_iter().map(|(_, part)| part).collect()))
}

/// The value that every part has, if they agree.
fn only<T: Ord>(values: impl Iterator<Item = Option<T>>) -> Option<T> {
    let mut values: BTreeSet<_> = values.collect();
    if values.len() == 1 { values.pop_first().flatten() } else { None }
}

fn missing_shards(parts: &[Part]) -> Vec<String> {
    /// At most this many missing shards of a run are named.
    const MOST: usize = 20;
    let mut runs = BTreeMap::<_, BTreeSet<usize>>::new();
    for results in parts.iter().map(|part| &part.results) {
        if let Some(shard) = results.shard {
            runs.entry((&results.matrix, shard.count)).or_default().insert(shard.index);
        }
    }
    let mut missing = Vec::new();
    for ((matrix, count), present) in runs {
        let of = if matrix.is_empty() { String::new() } else { format!(" of {matrix}") };
        let mut absent = (1..=count).filter(|index| !present.contains(index));
        missing.extend(absent.by_ref().take(MOST).map(|index| format!("shard {index}/{count}{of} is missing")));
        missing.extend(absent.next().map(|_| format!("more shards{of} are missing")));
    }
    missing
}

/// Each shard of a sweep counts its own fields, so they add up. A shard that is given twice counts once.
fn coverage(parts: &[Part]) -> Option<Coverage> {
    let by_shard: BTreeMap<_, _> = (parts.iter().map(|part| &part.results))
        .filter_map(|results| {
            Some(((&results.matrix, results.shard.map(|shard| shard.index)), results.coverage.clone()?))
        })
        .collect();
    let mut total = by_shard.into_values().reduce(|one, other| Coverage {
        fields: one.fields.saturating_add(other.fields),
        exercised: one.exercised.saturating_add(other.exercised),
        skipped: [one.skipped, other.skipped].concat(),
    })?;
    total.skipped.sort();
    Some(total)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::samples::{ended, result, run};
    use tfconform_core::verdict::Exit;

    fn part(matrix: &str, shard: &str, results: impl IntoIterator<Item = ScenarioResult>) -> Part {
        let coverage = Some(Coverage { fields: 3, exercised: 2, skipped: Vec::new() });
        let results = Results { shard: shard.parse().ok(), matrix: matrix.into(), coverage, ..run(results) };
        Part { folder: format!("{matrix}-{shard}").into(), results }
    }

    fn passed(id: &str) -> ScenarioResult {
        result(id, "helm@3.1.2", &[])
    }

    #[test]
    fn shards_add_up_in_order_even_if_one_is_given_twice() {
        let parts = [part("m", "2/2", [passed("b")]), part("m", "1/2", [passed("a")]), part("m", "2/2", [passed("b")])];
        let (whole, from) = merge(&parts).unwrap();
        assert_eq!((whole.exit(), whole.coverage.unwrap().fields), (Exit::Passed, 6));
        assert_eq!(whole.results, [passed("a"), passed("b")]);
        assert_eq!(from[0].folder, parts[1].folder);
    }

    #[test]
    fn a_shard_of_another_run_does_not_fill_a_gap() {
        let (whole, _) = merge(&[part("kind", "1/2", [passed("a")]), part("k3s", "2/2", [passed("b")])]).unwrap();
        assert_eq!(whole.incomplete, ["shard 1/2 of k3s is missing", "shard 2/2 of kind is missing"]);
        assert_eq!(whole.exit(), Exit::NoVerdict);
    }

    #[test]
    fn a_part_that_broke_off_leaves_the_whole_without_a_verdict() {
        let mut broken = part("m", "1/1", [passed("a")]);
        broken.results.incomplete.push("interrupted".into());
        assert_eq!(merge(&[broken]).unwrap().0.incomplete, ["m-1/1: interrupted"]);
    }

    #[test]
    fn two_errors_of_one_invariant_agree_only_if_they_are_the_same_error() {
        let failed = |message| {
            let findings = vec![tfconform_core::verdict::Finding::of_error(Invariant::Applies, 1, message)];
            part("m", "", [ScenarioResult { findings, ..passed("a") }])
        };
        assert!(merge(&[failed("refused after 3s"), failed("refused after 4s")]).is_ok());
        assert!(merge(&[failed("refused after 3s"), failed("not found")]).is_err());
    }

    #[test]
    fn a_skip_yields_to_a_verdict_but_two_verdicts_must_agree() {
        let (failed, skipped) = (
            result("a", "helm@3.1.2", &["/a"]),
            ended(passed("a"), tfconform_core::verdict::outcome::Ending::NotApplicable, "not asked for"),
        );
        let parts = [skipped.clone(), failed.clone(), skipped].map(|result| part("m", "", [result]));
        assert_eq!(merge(&parts).unwrap().0.results, std::slice::from_ref(&failed));
        let error = merge(&[part("x", "", [failed]), part("y", "", [passed("a")])]).err().unwrap();
        assert!(error.message.starts_with("x- and y- disagree about a helm@3.1.2"), "{error}");
    }
}
