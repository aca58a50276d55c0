//! Sweeps the types and the fields that only the new build has. With nothing to compare, each finding is a regression.

use std::collections::{BTreeMap, BTreeSet};

use tfconform_core::error::{Error, Fault};
use tfconform_core::executor::Evidence;
use tfconform_core::verdict::{Direction, ScenarioResult};

use super::types::{self, Types};
use super::verdict::Verdict;
use crate::bench::{Bench, Cell};
use crate::cases::target::Target;
use crate::causes::blame::fingerprint;
use crate::causes::groups::{Confirmation, Member};
use crate::result::SweepResult;
use crate::search::candidate::{Candidate, identity};
use crate::search::coverage::TargetCoverage;
use crate::selection::{Addition, Selection};
use crate::workers::Sweep;

/// The selection of what is new among the types with these names. `None` if nothing is.
pub(super) fn selection(whole: &Selection, names: &[String], [old, new]: [&Types; 2]) -> Option<Selection> {
    let mut additions = BTreeMap::new();
    for (name, declared) in names.iter().filter_map(|name| new.get_key_value(name)) {
        let target = whole.target(name, declared, None);
        let mut fields: BTreeSet<Vec<String>> = types::added_fields(old.get(name), &target);
        fields.retain(|path| whole.wants_field(name, path));
        if !fields.is_empty() {
            additions.insert(name.clone(), Addition { fields, is_whole_type: !old.contains_key(name) });
        }
    }
    // The other types stay, since a finding in a new field may repeat a cause that one of theirs has.
    let types = names.iter().filter(|name| new.contains_key(*name)).cloned().collect();
    (!additions.is_empty()).then(|| whole.of_additions(types, additions))
}

/// Whether a member's case has a new field, and its fault is not one that the old fields show by themselves.
pub(super) fn is_to_blame(selection: &Selection, target: &Target, coverage: &TargetCoverage, member: &Member) -> bool {
    let is_new = |path: &Vec<String>| selection.is_addition(&target.label, path);
    let has_a_new_field = |candidate: &Candidate| candidate.built.case.fields().iter().any(is_new);
    let shows_without = coverage.candidates.iter().any(|it| !has_a_new_field(it) && is_alike(it, &member.candidate));
    has_a_new_field(&member.candidate) && (is_new(&member.cause.field) || !shows_without)
}

fn is_alike(one: &Candidate, other: &Candidate) -> bool {
    identity(&one.finding) == identity(&other.finding) && fingerprint(one) == fingerprint(other)
}

/// Returns the regressions, the whole sweep, and the fault that ended it early.
pub(super) async fn sweep(
    sweep: Sweep<'_>,
    bench: &impl Bench,
    cells: [Cell; 2],
) -> Result<(Vec<Verdict>, SweepResult, Option<Fault>), Error> {
    let mut evidence: BTreeMap<String, Evidence> = BTreeMap::new();
    let keep = |confirmation: &Confirmation, files| {
        evidence.insert(confirmation.file.id.clone(), files);
        Ok(())
    };
    let (result, fault) = sweep.run(bench, cells[1], keep).await?;
    let blanks = cells.map(|cell| bench.blank(cell));
    let mut verdicts = Vec::new();
    for found in result.findings() {
        let Some(first) = found.members.first() else { continue };
        let (target, coverage) = &result.parts[first.cause.target];
        if !is_to_blame(sweep.selection, target, coverage, first) {
            continue;
        }
        let Confirmation { file, symptom, result, circumstances } = found.confirmation;
        let mut new = result.clone();
        found.describe(&mut new);
        let old = ScenarioResult { scenario: file.id.clone(), ..blanks[0].clone() };
        let detail = format!("{}, and only the new build has it", symptom.describe());
        let mut verdict = Verdict::plain([old, new], found.field.to_owned(), Direction::Regressed, detail);
        verdict.evidence[1] = evidence.remove(&file.id).unwrap_or_default();
        verdict.file = Some(file.clone());
        verdict.shown = Some((*symptom, circumstances.clone()));
        verdicts.push(verdict);
    }
    for (label, failure) in result.base_failures() {
        let is_reported = verdicts.iter().any(|verdict| verdict.field == label);
        if sweep.selection.is_addition(label, &[]) && !failure.findings.is_empty() && !is_reported {
            verdicts.push(Verdict::regression(
                &blanks,
                &format!("{label}.create-fails"),
                label,
                failure.findings.clone(),
            ));
        }
    }
    Ok((verdicts, result, fault))
}
