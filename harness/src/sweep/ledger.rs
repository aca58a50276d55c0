//! What is known so far about the fields of one target: which were exercised, which not and why, and what they showed.

use std::collections::BTreeMap;

use super::review::Settled;
use super::symptom::Suspect;
use super::target::Target;

const NOT_REACHED: &str = "the sweep ended before it got there";

/// Where one field stands. A better standing replaces a worse one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Standing {
    Waiting,
    Skipped(String),
    /// A configuration with it was applied and changed the live object, or gave a confirmed finding.
    Exercised,
}

/// A leftover that means the same as absence.
#[derive(Clone, Debug)]
pub(crate) struct Note {
    pub(crate) field: String,
    pub(crate) reason: String,
}

#[derive(Debug, Default)]
pub(crate) struct Ledger {
    pub(crate) fields: BTreeMap<Vec<String>, Standing>,
    pub(crate) suspects: Vec<Suspect>,
    pub(crate) notes: Vec<Note>,
    /// Cases that the harness could not judge, by field, with the fault.
    pub(crate) faults: Vec<(String, String)>,
    /// Whether what the base shows by itself is this shard's to report.
    pub(crate) owns_base: bool,
    /// Whether every case was settled and every suspect tried.
    pub(crate) is_complete: bool,
}

impl Ledger {
    /// A ledger for the fields at `paths`, with those that the hints leave out already skipped.
    pub(crate) fn new(target: &Target, paths: &[Vec<String>], owns_base: bool) -> Self {
        let standing =
            |path: &[String]| target.skipped(path).map_or(Standing::Waiting, |it| Standing::Skipped(it.into()));
        Self { fields: paths.iter().map(|path| (path.clone(), standing(path))).collect(), owns_base, ..Self::default() }
    }

    /// Gives the reason for a field that has none yet.
    pub(crate) fn skip(&mut self, path: &[String], reason: &str) {
        if let Some(standing @ Standing::Waiting) = self.fields.get_mut(path) {
            *standing = Standing::Skipped(reason.to_owned());
        }
    }

    pub(crate) fn skip_all(&mut self, reason: &str) {
        let waiting = self.fields.values_mut().filter(|standing| **standing == Standing::Waiting);
        waiting.for_each(|standing| *standing = Standing::Skipped(reason.to_owned()));
    }

    pub(crate) fn credit(&mut self, path: &[String]) {
        if let Some(standing) = self.fields.get_mut(path) {
            *standing = Standing::Exercised;
        }
    }

    /// Keeps the suspects and the notes of a case.
    pub(crate) fn keep(&mut self, field: &str, settled: Settled) {
        self.suspects.extend(settled.suspects);
        let note = |reason| Note { field: field.to_owned(), reason };
        self.notes.extend(settled.notes.into_iter().map(note));
    }

    pub(crate) fn exercised(&self) -> usize {
        self.fields.values().filter(|standing| **standing == Standing::Exercised).count()
    }

    /// The reason that most of the skipped fields share.
    pub(crate) fn main_reason(&self) -> Option<&str> {
        let mut counts = BTreeMap::new();
        self.skipped().for_each(|(_, reason)| *counts.entry(reason).or_insert(0_usize) += 1);
        counts.into_iter().max_by_key(|(_, count)| *count).map(|(reason, _)| reason)
    }

    /// The fields that were not exercised, each with its reason.
    pub(crate) fn skipped(&self) -> impl Iterator<Item = (&[String], &str)> {
        self.fields.iter().filter_map(|(path, standing)| match standing {
            Standing::Waiting => Some((path.as_slice(), NOT_REACHED)),
            Standing::Skipped(reason) => Some((path.as_slice(), reason.as_str())),
            Standing::Exercised => None,
        })
    }
}
