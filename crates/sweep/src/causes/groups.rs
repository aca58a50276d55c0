//! Collects the candidates with one cause in a group, and confirms one of each group alone.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use tfconform_core::checks::optional::Experiments;
use tfconform_core::invariant::Invariant;
use tfconform_core::observation::Observations;
use tfconform_core::verdict::{Finding, ScenarioResult};

use crate::cases::case::CaseKind;
use crate::cases::scenario_file::ScenarioFile;
use crate::cases::target::Target;
use crate::causes::circumstances::Circumstances;

use crate::causes::reduce::{self, Reproduction};
use crate::causes::resolve::Cause;
use crate::causes::triage::triage;
use crate::schema::hints::Hints;
use crate::schema::path::names;
use crate::search::candidate::{Candidate, excuse, identity};
use crate::search::outcome::ObjectOutcome;
use crate::symptom::Symptom;

/// Ids that must not disappear into another finding.
#[derive(Default)]
pub(crate) struct SeparateIds {
    /// The ids of known failures. Each gets a verdict of its own.
    pub known: BTreeSet<String>,
    /// The ids of the candidates in the sweep of another provider. New candidates do not join these.
    pub earlier: BTreeSet<String>,
}

/// A candidate in a group.
#[derive(Debug)]
pub(crate) struct Member {
    /// Its cause within its own target.
    pub(crate) cause: Cause,
    /// The name of the field at fault.
    pub(crate) field: String,
    pub(crate) candidate: Rc<Candidate>,
    /// The name of the field whose case showed it.
    pub(crate) shown_by: String,
    /// The scenarios that are yet to be tried, shortest first. Only the candidate that stands for its cause has any.
    reproductions: Vec<Reproduction>,
}

impl Member {
    fn new(target: &Target, cause: Cause, candidate: Rc<Candidate>) -> Self {
        let stands_for_it = Rc::ptr_eq(&cause.candidate, &candidate);
        Self {
            reproductions: if stands_for_it {
                reduce::reproductions(target, &cause.field, &candidate)
            } else {
                Vec::new()
            },
            field: target.field_name(&cause.field),
            shown_by: target.field_name(&candidate.built.case.path),
            cause,
            candidate,
        }
    }

    /// The name of the field that a user meets it in. For a check of updates, that is the one which was changed.
    pub(crate) fn concerns(&self) -> &str {
        match self.candidate.symptom {
            Symptom::Optional(Invariant::Neighbours | Invariant::Recovery) => &self.shown_by,
            _ => &self.field,
        }
    }
}

/// A scenario that showed a candidate alone.
#[derive(Debug)]
pub struct Confirmation {
    pub file: ScenarioFile,
    pub symptom: Symptom,
    /// Its first finding is the one that the candidate was about.
    pub result: ScenarioResult,
    pub circumstances: Circumstances,
}

/// The candidates with one cause.
#[derive(Debug, Default)]
pub(crate) struct Group {
    pub(crate) members: Vec<Member>,
    pub(crate) confirmation: Option<Confirmation>,
    /// How many members showed nothing alone. The next is being tried, or gave the confirmation.
    refuted: usize,
    running: bool,
}

impl Group {
    pub(crate) fn is_among(&self, ids: &BTreeSet<String>) -> bool {
        self.members.first().is_some_and(|it| ids.contains(&it.cause.id))
    }

    fn next_file(&self) -> Option<&ScenarioFile> {
        let member = self.members.get(self.refuted).filter(|_| self.confirmation.is_none())?;
        Some(&member.reproductions.first()?.file)
    }

    /// The members that the confirmation stands for, its own first.
    pub(crate) fn confirmed(&self) -> &[Member] {
        self.confirmation.as_ref().map_or(&[], |_| &self.members[self.refuted..])
    }

    /// Moves on to the next member that has a scenario to try. One that had none of its own gets some now.
    fn skip_refuted(&mut self, targets: &[&Target]) {
        while self.confirmation.is_none()
            && self.members.get(self.refuted).is_some_and(|it| it.reproductions.is_empty())
        {
            self.refuted += 1;
            if let Some(Member { cause, candidate, reproductions, .. }) = self.members.get_mut(self.refuted) {
                *reproductions = reduce::reproductions(targets[cause.target], &cause.field, candidate);
            }
        }
    }
}

/// All groups, in the order in which their first members came.
#[derive(Default)]
pub(crate) struct Groups {
    pub(crate) all: Vec<Group>,
    pub(crate) ids: BTreeSet<String>,
    by_id: BTreeMap<String, usize>,
}

impl Groups {
    /// Adds a candidate, with its `own` cause and the origin of that in the `first` copy of its field.
    pub(crate) fn admit(
        &mut self,
        targets: &[&Target],
        candidate: &Rc<Candidate>,
        [own, first]: [Cause; 2],
        separate: &SeparateIds,
    ) {
        let is_separate = separate.known.contains(&own.id)
            || separate.earlier.contains(&own.id) != separate.earlier.contains(&first.id);
        let head = if is_separate { own.clone() } else { first };
        self.ids.extend([own.id.clone(), head.id.clone()]);
        let group = self.group(head.id.clone());
        for (cause, candidate) in [(&head, &head.candidate), (&own, candidate)] {
            if !group.members.iter().any(|member| Rc::ptr_eq(&member.candidate, candidate)) {
                group.members.push(Member::new(targets[cause.target], cause.clone(), candidate.clone()));
            }
        }
    }

    fn group(&mut self, id: String) -> &mut Group {
        let index = *self.by_id.entry(id).or_insert(self.all.len());
        if index == self.all.len() {
            self.all.push(Group::default());
        }
        &mut self.all[index]
    }

    /// The next scenario to run, with its group.
    pub(crate) fn take(
        &mut self,
        targets: &[&Target],
        is_wanted: impl Fn(&Group) -> bool,
    ) -> Option<(usize, ScenarioFile)> {
        self.all.iter_mut().enumerate().filter(|(_, group)| !group.running && is_wanted(group)).find_map(
            |(index, group)| {
                group.skip_refuted(targets);
                let file = group.next_file()?.clone();
                group.running = true;
                Some((index, file))
            },
        )
    }

    /// The groups that have no confirmation, and have not run out of scenarios.
    pub(crate) fn open(&self) -> impl Iterator<Item = &Group> {
        let has_more = |group: &Group| group.next_file().is_some() || group.refuted + 1 < group.members.len();
        self.all.iter().filter(move |group| group.confirmation.is_none() && has_more(group))
    }

    /// The member whose scenario [`Self::take`] gave out for a group.
    pub(crate) fn being_confirmed(&self, group: usize) -> Option<&Member> {
        self.all.get(group).and_then(|group| group.members.get(group.refuted))
    }

    /// Takes in what that scenario showed, and returns the confirmation if it is one.
    pub(crate) fn absorb(
        &mut self,
        group: usize,
        target: &Target,
        mut result: ScenarioResult,
        (outcome, observed, experiments): (&ObjectOutcome, &Observations, &Experiments),
        hints: &Hints,
    ) -> Option<&Confirmation> {
        let group = self.all.get_mut(group)?;
        group.running = false;
        let member = group.members.get_mut(group.refuted).filter(|member| !member.reproductions.is_empty())?;
        let (reproduction, candidate) = (member.reproductions.remove(0), &member.candidate);
        // Only the last step is the candidate's. A failure before it, such as a refused create, proves nothing.
        let shown = result.findings.iter().enumerate().filter(|(_, finding)| {
            is_like(finding, &candidate.finding)
                && (finding.invariant.is_optional() || finding.step == reproduction.file.modules.len())
                && excuse(finding, &hints.equivalent).is_none()
        });
        // A value that stayed says more than a default that is missing because of it.
        let symptom = |finding| match candidate.symptom {
            Symptom::Unusable => Symptom::Unusable,
            _ => Symptom::of(finding, outcome, &candidate.built, candidate.finding.step),
        };
        let worst = shown.map(|(index, finding)| (symptom(finding), finding.actual.is_null(), index)).min();
        let is_valid = !outcome.was_refused()
            || candidate.symptom == Symptom::Unusable
            || candidate.built.case.kind == CaseKind::Omitted;
        let (symptom, _, index) = worst.filter(|_| is_valid)?;
        result.findings[..=index].rotate_right(1);
        let triage = triage(target, &member.cause.field, symptom, &result.findings[0], &reproduction, &hints.impact);
        for finding in &mut result.findings {
            finding.field = Some(member.field.clone());
            (finding.same_cause, finding.triage) = (Some(Vec::new()), Some(triage.clone()));
        }
        let circumstances = Circumstances::of(&result.findings[0], observed, experiments);
        Some(group.confirmation.insert(Confirmation { file: reproduction.file, symptom, result, circumstances }))
    }
}

/// Whether a finding of a case alone is the one that it had in a batch.
fn is_like(alone: &Finding, in_batch: &Finding) -> bool {
    match (alone.invariant, in_batch.invariant) {
        (Invariant::ZeroDiff, Invariant::ZeroDiff) => {
            let [a, b] = [alone, in_batch].map(|finding| names(finding.path.as_deref().unwrap_or_default()));
            a.iter().zip(&b).all(|(a, b)| a == b)
        }
        // A message may name the resource, which has another name in a batch.
        (a, b) if a.is_optional() => a == b && (in_batch.path.is_none() || identity(alone) == identity(in_batch)),
        // A batch mixes its changes, so it may have called a removal an update.
        (a, b) => a == b || (a.uses_twin() && b.uses_twin()),
    }
}
