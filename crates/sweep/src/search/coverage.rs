//! What is known so far about the fields of one target: which were exercised, which not and why, and what they showed.

use std::collections::BTreeMap;
use std::rc::Rc;

use tfconform_core::invariant::Invariant;
use tfconform_core::verdict::Finding;
use tfconform_core::verdict::outcome::Compared;

use crate::CaseEnding;
use crate::cases::case::{Case, CaseKey};
use crate::cases::target::Target;
use crate::search::candidate::Candidate;
use crate::search::review::Settled;

const NOT_REACHED: &str = "the sweep ended before it got there";

/// How far one field has got. A better status replaces a worse one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum FieldStatus {
    Waiting,
    Skipped(String),
    /// A configuration with it was applied and changed the live object, or gave a confirmed finding.
    Exercised,
}

/// Something that a rule in the hints excuses.
#[derive(Clone, Debug)]
pub(crate) struct Note {
    pub(crate) field: String,
    pub(crate) reason: String,
}

/// Why the base of a target could not be created, so that none of its cases ran.
#[derive(Debug)]
pub struct BaseFailure {
    pub reason: String,
    /// What the provider did wrong, if it was the provider that failed.
    pub findings: Vec<Finding>,
}

#[derive(Debug, Default)]
pub(crate) struct TargetCoverage {
    /// `None` too if the cluster does not serve the target's kind.
    pub(crate) base_failure: Option<BaseFailure>,
    pub(crate) fields: BTreeMap<Vec<String>, FieldStatus>,
    pub(crate) candidates: Vec<Rc<Candidate>>,
    /// Every finding of every step, also those that only follow from a candidate.
    pub(crate) shown: Vec<Rc<Candidate>>,
    pub(crate) endings: BTreeMap<CaseKey, CaseEnding>,
    /// Whether a budget kept it from being complete.
    pub(crate) is_cut: bool,
    /// The known failures whose fields are selected, by id, each with the path of its field.
    pub(crate) known: BTreeMap<String, Vec<String>>,
    pub(crate) notes: Vec<Note>,
    /// Why an optional check could not be made, by the check and the path of the field.
    pub(crate) unchecked: BTreeMap<(Invariant, Vec<String>), String>,
    /// What the checks looked at, in all batches together.
    pub(crate) compared: Compared,
    /// Cases that the harness could not judge, by field, with the fault.
    pub(crate) faults: Vec<(String, String)>,
    /// Whether what the base shows by itself is this shard's to report.
    pub(crate) owns_base: bool,
    /// Whether every case was settled and every candidate tried.
    pub(crate) is_complete: bool,
}

impl TargetCoverage {
    /// The coverage of the fields at `paths`, with those that the hints leave out already skipped.
    pub(crate) fn new(target: &Target, paths: &[Vec<String>], owns_base: bool) -> Self {
        let status =
            |path: &[String]| target.skipped(path).map_or(FieldStatus::Waiting, |it| FieldStatus::Skipped(it.into()));
        Self { fields: paths.iter().map(|path| (path.clone(), status(path))).collect(), owns_base, ..Self::default() }
    }

    /// Whether the optional field at `path`, or with an empty path the base, is this sweep's to judge.
    pub(crate) fn is_selected(&self, path: &[String]) -> bool {
        if path.is_empty() { self.owns_base } else { self.fields.contains_key(path) }
    }

    /// Gives the reason for a field that has none yet.
    pub(crate) fn skip(&mut self, path: &[String], reason: &str) {
        if let Some(status @ FieldStatus::Waiting) = self.fields.get_mut(path) {
            *status = FieldStatus::Skipped(reason.to_owned());
        }
    }

    pub(crate) fn skip_all(&mut self, reason: &str) {
        let waiting = self.fields.values_mut().filter(|status| **status == FieldStatus::Waiting);
        waiting.for_each(|status| *status = FieldStatus::Skipped(reason.to_owned()));
    }

    pub(crate) fn end(&mut self, case: &Case, ending: CaseEnding) {
        self.endings.entry(case.key()).and_modify(|it| *it = ending.min(*it)).or_insert(ending);
    }

    pub(crate) fn credit(&mut self, path: &[String]) {
        if let Some(status) = self.fields.get_mut(path) {
            *status = FieldStatus::Exercised;
        }
    }

    /// Keeps the note of a candidate that a rule excuses. It is also the reason if the field was not exercised.
    pub(crate) fn excuse(&mut self, path: &[String], note: Note) {
        if let Some(FieldStatus::Skipped(reason)) = self.fields.get_mut(path) {
            reason.clone_from(&note.reason);
        }
        self.notes.push(note);
    }

    /// Keeps the first reason for each check.
    pub(crate) fn could_not(&mut self, checks: impl IntoIterator<Item = Invariant>, path: &[String], reason: &str) {
        for check in checks {
            self.unchecked.entry((check, path.to_vec())).or_insert_with(|| reason.to_owned());
        }
    }

    /// Keeps the candidates and the notes of a case.
    pub(crate) fn keep(&mut self, field: &str, settled: Settled) {
        self.candidates.extend(settled.candidates);
        self.shown.extend(settled.shown);
        let note = |reason| Note { field: field.to_owned(), reason };
        self.notes.extend(settled.notes.into_iter().map(note));
    }

    pub(crate) fn exercised(&self) -> usize {
        self.fields.values().filter(|status| **status == FieldStatus::Exercised).count()
    }

    /// The reason that most of the skipped fields share.
    pub(crate) fn main_reason(&self) -> Option<&str> {
        let mut counts = BTreeMap::new();
        self.skipped().for_each(|(_, reason)| *counts.entry(reason).or_insert(0_usize) += 1);
        counts.into_iter().max_by_key(|(_, count)| *count).map(|(reason, _)| reason)
    }

    /// The fields that were not exercised, each with its reason.
    pub(crate) fn skipped(&self) -> impl Iterator<Item = (&[String], &str)> {
        self.fields.iter().filter_map(|(path, status)| match status {
            FieldStatus::Waiting => Some((path.as_slice(), NOT_REACHED)),
            FieldStatus::Skipped(reason) => Some((path.as_slice(), reason.as_str())),
            FieldStatus::Exercised => None,
        })
    }
}
