//! What a sweep of one provider came to: its findings in rank order, its coverage, and results for the reports.

use crate::cases::case::CaseKind;
use crate::search::candidate::Candidate;
use std::collections::BTreeSet;
use std::rc::Rc;

use tfconform_core::invariant::Checks;
use tfconform_core::verdict::excuse::Unchecked;
use tfconform_core::verdict::outcome::Ending;
use tfconform_core::verdict::triage::{Class, Impact, Triage};
use tfconform_core::verdict::{Coverage, ScenarioResult, SkippedField};

use crate::CaseEnding;
use crate::cases::target::Target;
use crate::causes::groups::{Confirmation, Group, Groups, Member};
use crate::search::coverage::{BaseFailure, FieldStatus, TargetCoverage};
use crate::symptom::Symptom;

/// A confirmed finding.
pub struct SweepFinding<'a> {
    pub confirmation: &'a Confirmation,
    /// The name of the field at fault.
    pub field: &'a str,
    /// The other fields that have the same fault, by what they showed in a batch.
    pub same_cause: BTreeSet<&'a str>,
    pub(crate) members: &'a [Member],
    parts: &'a [(Target, TargetCoverage)],
}

impl SweepFinding<'_> {
    pub fn triage(&self) -> Option<&Triage> {
        self.confirmation.result.findings.first()?.triage.as_ref()
    }

    /// The id that each type and field with this cause would have alone, and `ID-at-step-N` for each later step at which
    /// its object differs from a fresh create too. So a gate sees a fault that only looks as if it followed from this one.
    pub fn ids(&self) -> BTreeSet<String> {
        let mut ids = BTreeSet::new();
        for Member { cause, candidate, .. } in self.members {
            let (case, step) = (&candidate.built.case, candidate.finding.step);
            let is_later =
                |it: &&Rc<Candidate>| it.symptom.is_live() && it.finding.step > step && it.built.case.is_like(case);
            let is_ordinary = candidate.symptom.is_live() && case.kind == CaseKind::Values;
            let later = self.parts[cause.target].1.shown.iter().filter(|_| is_ordinary).filter(is_later);
            ids.extend(later.map(|it| format!("{}-at-step-{}", cause.id, it.finding.step)).chain([cause.id.clone()]));
        }
        ids
    }

    /// A lower one is worse.
    pub fn rank(&self) -> (Option<(Class, Impact)>, Symptom) {
        (self.triage().map(|it| (it.class, it.impact)), self.confirmation.symptom)
    }
}

/// All that the sweep of one provider came to.
pub struct SweepResult {
    pub(crate) parts: Vec<(Target, TargetCoverage)>,
    groups: Groups,
}

impl SweepResult {
    pub(crate) fn new(mut parts: Vec<(Target, TargetCoverage)>, groups: Groups) -> Self {
        for member in groups.all.iter().flat_map(Group::confirmed) {
            parts[member.cause.target].1.credit(&member.candidate.built.case.path);
        }
        Self { parts, groups }
    }

    /// By rank, and within a rank the one that most fields share.
    pub fn findings(&self) -> Vec<SweepFinding<'_>> {
        let mut found: Vec<_> = (self.groups.all.iter())
            .filter_map(|group| {
                let (first, others) = group.confirmed().split_first()?;
                let same_cause = others.iter().map(Member::concerns).filter(|it| *it != first.field).collect();
                Some(SweepFinding {
                    confirmation: group.confirmation.as_ref()?,
                    field: &first.field,
                    same_cause,
                    members: group.confirmed(),
                    parts: &self.parts,
                })
            })
            .collect();
        found.sort_by_key(|it| (it.rank(), std::cmp::Reverse(it.same_cause.len()), it.field));
        found
    }

    /// The field and symptom of each candidate that showed nothing alone, or was not tried.
    pub fn unconfirmed(&self) -> impl Iterator<Item = (&str, Symptom)> {
        let members = self.groups.all.iter().flat_map(|it| &it.members[..it.members.len() - it.confirmed().len()]);
        members.map(|member| (member.shown_by.as_str(), member.candidate.symptom))
    }

    /// The ids of all candidates, confirmed or not.
    pub fn candidate_ids(&self) -> &BTreeSet<String> {
        &self.groups.ids
    }

    /// The targets of which a field was selected.
    fn selected(&self) -> impl Iterator<Item = &(Target, TargetCoverage)> {
        self.parts.iter().filter(|(_, coverage)| !coverage.fields.is_empty())
    }

    /// The label of each target, with the number of its optional fields and of those that were exercised.
    pub fn coverage_by_target(&self) -> impl Iterator<Item = (&str, usize, usize)> {
        self.selected().map(|(target, coverage)| (target.label.as_str(), coverage.fields.len(), coverage.exercised()))
    }

    /// The label of each target, with how many of its cases had each ending. A case counts once more for each group of
    /// optional checks that it is run for.
    pub fn endings(&self) -> impl Iterator<Item = (&str, [usize; CaseEnding::ALL.len()])> {
        self.selected().map(|(target, coverage)| {
            let count = |ending| coverage.endings.values().filter(|it| **it == ending).count();
            (target.label.as_str(), CaseEnding::ALL.map(count))
        })
    }

    /// How many of the optional fields belong to types that the cluster does not serve.
    pub fn unserved_fields(&self) -> usize {
        let unserved = self.parts.iter().filter(|(target, coverage)| !target.is_served && coverage.exercised() == 0);
        unserved.map(|(_, coverage)| coverage.fields.len()).sum()
    }

    /// Each field where a rule in the hints excused something, with the reason.
    pub fn notes(&self) -> impl Iterator<Item = (&str, &str)> {
        self.parts.iter().flat_map(|(_, coverage)| &coverage.notes).map(|it| (it.field.as_str(), it.reason.as_str()))
    }

    /// For each target, the optional checks that could not be made on some of its fields. `resource` is its label.
    pub fn unchecked(&self) -> impl Iterator<Item = Unchecked> {
        self.selected().flat_map(unchecked)
    }

    pub fn coverage(&self) -> Coverage {
        let mut total = Coverage::default();
        for (target, coverage) in &self.parts {
            total.fields += coverage.fields.len();
            total.exercised += coverage.exercised();
            let skipped =
                |(path, reason): (_, &str)| SkippedField { field: target.field_name(path), reason: reason.into() };
            total.skipped.extend(coverage.skipped().map(skipped));
        }
        total
    }

    /// The fields that an `earlier` sweep exercised, and this one has and did not.
    pub fn lost_since(&self, earlier: &Self) -> Vec<SkippedField> {
        let exercised = earlier.parts.iter().flat_map(|(target, coverage)| {
            coverage
                .fields
                .iter()
                .filter(|(_, it)| **it == FieldStatus::Exercised)
                .map(|(path, _)| target.field_name(path))
        });
        let exercised: BTreeSet<_> = exercised.collect();
        self.coverage().skipped.into_iter().filter(|skipped| exercised.contains(&skipped.field)).collect()
    }

    /// Whether another sweep's finding can be tried here: this one has the field of its case, and exercised a field
    /// that showed it there.
    pub fn can_try(&self, other: &Self, finding: &SweepFinding<'_>) -> bool {
        let namesake =
            |member: &Member| self.parts.iter().find(|(it, _)| it.label == other.parts[member.cause.target].0.label);
        let has_field = |member: &Member| {
            namesake(member).is_some_and(|(it, _)| it.root.chain(&member.candidate.built.case.path).is_some())
        };
        let was_exercised = |member: &Member| {
            namesake(member).is_some_and(|part| is_exercised(part, &member.candidate.built.case.path))
        };
        finding.members.first().is_some_and(has_field) && finding.members.iter().any(was_exercised)
    }

    /// The targets that the cluster serves and whose base could not be created, by label.
    pub fn base_failures(&self) -> impl Iterator<Item = (&str, &BaseFailure)> {
        self.selected().filter_map(|(target, coverage)| Some((target.label.as_str(), coverage.base_failure.as_ref()?)))
    }

    /// A result for each target that has no finding, had a fault, could not be created, or could not be checked.
    ///
    /// `blank` names the provider, engine and cluster, and `suffix` tells this shard's targets from another's.
    pub fn without_findings(&self, blank: &ScenarioResult, suffix: &str) -> Vec<ScenarioResult> {
        let blamed: BTreeSet<usize> =
            self.groups.all.iter().flat_map(Group::confirmed).map(|it| it.cause.target).collect();
        let whole = self.parts.iter().enumerate().filter_map(|(index, part @ (target, coverage))| {
            // Which checks it got to depends on the machine, so a gate must not go by them.
            let unchecked = if coverage.is_cut { Vec::new() } else { unchecked(part) };
            let ending = match coverage.faults.first() {
                Some((field, fault)) => Ending::CutShort(format!("{field}: {fault}")),
                None if coverage.fields.is_empty() => return None,
                // Nothing of it was tested. A known failure of its base must not turn that into a pass.
                None if let Some(failure) = &coverage.base_failure => Ending::CutShort(failure.reason.clone()),
                None if (blamed.contains(&index) && unchecked.is_empty())
                    || !(coverage.is_complete || coverage.is_cut) =>
                {
                    return None;
                }
                None if coverage.exercised() > 0 => Ending::Finished,
                None => Ending::NotApplicable(coverage.main_reason().unwrap_or_default().to_owned()),
            };
            let description =
                Some(format!("{} of {} optional fields exercised.", coverage.exercised(), coverage.fields.len()));
            let scenario = format!("{}{suffix}", target.label);
            let checks = if coverage.is_cut { Checks::default() } else { target.checks.clone() };
            let compared = Some(coverage.compared.clone());
            // What the cluster cannot check is a gap of every type.
            let unchecked = [&blank.unchecked[..], &unchecked].concat();
            Some(ScenarioResult { scenario, ending, compared, description, checks, unchecked, ..blank.clone() })
        });
        whole.collect()
    }

    /// A pass for each known failure whose field was exercised and did not show it.
    pub fn fixed(&self, blank: &ScenarioResult) -> Vec<ScenarioResult> {
        let found: BTreeSet<_> = self.groups.all.iter().flat_map(Group::confirmed).map(|it| &it.cause.id).collect();
        let mut results = Vec::new();
        for part @ (target, coverage) in &self.parts {
            for (id, field) in coverage.known.iter().filter(|(id, _)| !found.contains(id)) {
                if was_tried(part, id, field) {
                    let (checks, compared) = (target.checks.clone(), Some(coverage.compared.clone()));
                    results.push(ScenarioResult { scenario: id.clone(), checks, compared, ..blank.clone() });
                }
            }
        }
        results
    }

    /// Whether every field of a member's type was swept, and no case was a candidate for it.
    pub fn has_ruled_out(&self, id: &str) -> bool {
        let tried = |part @ (target, coverage): &(Target, TargetCoverage)| {
            let is_whole = || target.root.optional_paths().iter().all(|it| coverage.is_selected(it));
            target.field_of_id(id).is_some_and(|field| was_tried(part, id, &field) && is_whole())
        };
        !self.groups.ids.contains(id) && self.parts.iter().any(tried)
    }
}

/// Whether the field that an id names was exercised with no fault, and under the check that the id names.
fn was_tried(part @ (target, coverage): &(Target, TargetCoverage), id: &str, field: &[String]) -> bool {
    let has_fault = coverage.faults.iter().any(|(name, _)| *name == target.field_name(field));
    let was_left_out = |check| {
        let mut left_out = coverage.unchecked.keys().filter(|(it, _)| *it == check);
        !target.checks.includes(check) || left_out.any(|(_, path)| field.starts_with(path))
    };
    let was_checked = !Symptom::optional_check_of_id(id).is_some_and(was_left_out);
    is_exercised(part, target.optional_part(field)) && !has_fault && was_checked
}

/// One entry for each optional check that could not be made on some selected field of a target.
fn unchecked((target, coverage): &(Target, TargetCoverage)) -> Vec<Unchecked> {
    let entry = |check| {
        let mut all = coverage.unchecked.iter().filter(|((it, path), _)| *it == check && coverage.is_selected(path));
        let ((_, path), reason) = all.next()?;
        let others = match all.count() {
            0 => String::new(),
            count => format!(" and {count} more"),
        };
        let reason = format!("for {}{others}: {reason}", target.field_name(path));
        Some(Unchecked::new(check, Some(&target.label), reason))
    };
    target.checks.iter().filter_map(entry).collect()
}

/// Whether the optional field at `path`, or with an empty path the base, was exercised with no fault.
fn is_exercised((target, coverage): &(Target, TargetCoverage), path: &[String]) -> bool {
    let is_base = path.is_empty() && coverage.owns_base && coverage.exercised() > 0;
    coverage.is_complete
        && coverage.faults.iter().all(|(field, _)| *field != target.field_name(path))
        && (is_base || coverage.fields.get(path) == Some(&FieldStatus::Exercised))
}
