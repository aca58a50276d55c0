//! What one provider's search showed and another's did not, case by case and step by step.
//!
//! This looks at what was seen before any of it was folded into causes, so that a fault which both providers have cannot
//! hide one beside it.

use std::collections::BTreeSet;

use crate::search::ending::Refusal;
use tfconform_core::invariant::Invariant;

use crate::cases::build::State;
use crate::cases::case::{CaseKey, CaseKind};
use crate::cases::scenario_file::ScenarioFile;
use crate::causes::reduce;
use crate::result::SweepResult;
use crate::search::candidate::{Candidate, identity};
use crate::search::coverage::TargetCoverage;

/// A case, the change that its step makes, and what was wrong there.
fn fact(Candidate { built, finding, .. }: &Candidate) -> (CaseKey, Vec<State>, Invariant, String) {
    let change = built.states.iter().take(finding.step).skip(finding.step.saturating_sub(2)).cloned().collect();
    // A batch mixes its changes, so it may have called a removal an update.
    let invariant = if finding.invariant.uses_twin() { Invariant::Update } else { finding.invariant };
    (built.case.key(), change, invariant, identity(finding).1)
}

fn has_run(coverage: &TargetCoverage, case: &CaseKey) -> bool {
    coverage.endings.get(case).is_some_and(|ending| ending.has_run())
}

impl SweepResult {
    /// A scenario for each step that went wrong or was refused here, and not in the `old` sweep. What the findings with
    /// the ids in `regressed` stand for is left out.
    pub fn differences_from(&self, old: &Self, regressed: &BTreeSet<String>) -> Vec<ScenarioFile> {
        let findings = self.findings();
        let covered =
            findings.iter().filter(|it| regressed.contains(&it.confirmation.file.id)).flat_map(|it| it.members);
        let covered = BTreeSet::from_iter(covered.map(|it| (it.cause.target, it.candidate.built.case.key())));
        let (mut files, mut seen, mut steps) = (Vec::new(), BTreeSet::new(), BTreeSet::new());
        for (index, (target, coverage)) in self.parts.iter().enumerate() {
            let Some((_, before)) = old.parts.iter().find(|(it, _)| it.label == target.label) else { continue };
            let known = Vec::from_iter(before.shown.iter().map(|it| fact(it)));
            for candidate in &coverage.shown {
                let (fact, case) = (fact(candidate), &candidate.built.case);
                // Each provider has sequences of its own.
                let is_comparable = has_run(before, &fact.0) || matches!(case.kind, CaseKind::Sequence(_));
                let is_new = is_comparable && !known.contains(&fact) && !covered.contains(&(index, case.key()));
                // One scenario shows all that the nine find at a step, and one copy of a field stands for the others.
                let (step, check) = (candidate.finding.step, candidate.symptom.optional_check());
                if is_new
                    && seen.insert((index, case.path.last(), step, fact.2, fact.3))
                    && steps.insert((index, fact.0, step, check))
                {
                    files.extend(reduce::whole_case(target, candidate));
                }
            }
            let is_new = |it: &&Refusal| {
                has_run(before, &it.case)
                    && !before.refusals.iter().any(|old| (&old.case, &old.state) == (&it.case, &it.state))
            };
            files.extend(coverage.refusals.iter().filter(is_new).map(|it| it.file.clone()));
        }
        let mut ids = BTreeSet::new();
        for file in &mut files {
            let id = (1..).map(|n| if n == 1 { file.id.clone() } else { format!("{}-{n}", file.id) });
            if let Some(id) = { id }.find(|it| ids.insert(it.clone())) {
                file.rename(id);
            }
        }
        files
    }
}
