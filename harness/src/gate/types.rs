//! A sweep's result for a whole type, where the type also has findings.
//!
//! A gate needs that result, since it lists the checks that could not be run on the type. To a reader it would say
//! that the type passed.

use tfconform_core::verdict::{Outcome, ScenarioResult};

/// If `result` is the pass of a type, the position of the first result that has a finding in that type.
pub(crate) fn finding_of_passed_type(all: &[ScenarioResult], result: &ScenarioResult) -> Option<usize> {
    if !result.file.is_empty() || result.outcome() != Outcome::Pass {
        return None;
    }
    // The name of a shard may follow the type's.
    let prefix = format!("{}.", result.scenario.split(' ').next()?);
    all.iter().position(|other| {
        let is_alongside =
            other.provider == result.provider && other.engine == result.engine && other.cluster == result.cluster;
        let is_of_type = other.members.iter().chain([&other.scenario]).any(|id| id.starts_with(&prefix));
        is_alongside && is_of_type && !other.findings.is_empty()
    })
}

/// Removes each such pass, once the gate is done with it. What it did not check goes to the type's first finding.
pub(crate) fn fold_passed_types(all: &mut Vec<ScenarioResult>) {
    for position in (0..all.len()).rev() {
        if let Some(finding) = finding_of_passed_type(all, &all[position]) {
            let unchecked = std::mem::take(&mut all[position].unchecked);
            all[finding].unchecked.extend(unchecked);
            all.remove(position);
        }
    }
}

#[cfg(test)]
mod tests {
    use tfconform_core::invariant::Invariant;
    use tfconform_core::verdict::excuse::Unchecked;
    use tfconform_core::verdict::outcome::{Ending, Gate};

    use super::*;
    use crate::report::samples::{ended, result};

    #[test]
    fn only_the_pass_of_a_type_with_findings_goes_and_its_gaps_stay() {
        let whole = |name: &str, provider| ScenarioResult {
            file: String::new(),
            unchecked: vec![Unchecked::new(Invariant::Import, Some(name), "no id")],
            ..result(name, provider, &[])
        };
        let members = ["b.x.lost", "c.x.lost", "d.x.lost"].map(str::to_owned).into();
        let mut all = vec![
            whole("a (shard 1/2)", "k@2"),
            ScenarioResult { members, ..result("a.x.lost", "k@2", &["/x"]) },
            whole("a", "k@1"),
            whole("a_v1", "k@2"),
            whole("b", "k@2"),
            ended(whole("c", "k@2"), Ending::CutShort, "etcd died"),
            ScenarioResult { gate: Some(Gate::Worse("a new gap".into())), ..whole("d", "k@2") },
        ];
        fold_passed_types(&mut all);
        let left: Vec<_> = all.iter().map(|result| result.scenario.as_str()).collect();
        assert_eq!(left, ["a.x.lost", "a", "a_v1", "c", "d"]);
        assert_eq!(all[0].unchecked.len(), 2);
    }
}
