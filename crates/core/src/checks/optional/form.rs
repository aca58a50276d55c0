//! The form that every optional check has.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::created::Created;

/// What the runner, the sweep, `module` and the reports have to know of a check.
pub struct About {
    /// What a finding means, in a few words.
    pub symptom: &'static str,
    /// The words for a finding's actual and expected value.
    pub sides: [&'static str; 2],
    pub needs: Needs,
    /// Whether it has something to see in a change of configuration, beside the create of each.
    pub looks_at_updates: bool,
}

/// The least that a check's experiments take. A sweep runs the checks that need the same together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Needs {
    /// A fresh create, and only calls that the stand-in for the engine can make.
    Create,
    /// The same, and an update of it.
    Update,
    /// A fresh create and the real engine.
    Engine,
    /// A cluster that holds objects back.
    Stall,
    /// A create by an earlier provider.
    EarlierProvider,
    /// Only the scenario's own steps, on the real engine.
    Steps,
}

/// One experiment in the record.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry<R> {
    /// The index of the step whose configuration it applied.
    pub step: usize,
    /// The position of the fresh create that it started from, if its judge needs that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) create: Option<usize>,
    pub run: R,
}

/// One check's experiments, as its judge gets them for one step.
pub struct Seen<'a, R> {
    step: usize,
    entries: &'a [Entry<R>],
    creates: &'a [Arc<Created>],
}

impl<'a, R> Seen<'a, R> {
    pub(super) fn new(step: usize, entries: &'a [Entry<R>], creates: &'a [Arc<Created>]) -> Self {
        Self { step, entries, creates }
    }

    pub fn runs(&self) -> impl Iterator<Item = &'a R> {
        self.entries.iter().filter(|entry| entry.step == self.step).map(|entry| &entry.run)
    }

    /// Those that were recorded with a fresh create.
    pub fn on_creates(&self) -> impl Iterator<Item = (&'a Created, &'a R)> {
        let own = self.entries.iter().filter(|entry| entry.step == self.step);
        own.filter_map(|entry| Some((&**self.creates.get(entry.create?)?, &entry.run)))
    }

    /// Those of the steps before this one.
    pub fn earlier(&self) -> impl Iterator<Item = &'a R> {
        self.entries.iter().filter(|entry| entry.step < self.step).map(|entry| &entry.run)
    }
}
