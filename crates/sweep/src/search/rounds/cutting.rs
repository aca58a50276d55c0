//! Ends the search of a target when its budget runs out.
//!
//! A finding must keep the id that a whole sweep gives it, or a gate would take it for a new one. So the cases that
//! were not reached can still be selected, as those that `--field` leaves out can.

use std::mem::take;

use super::{Base, TargetSearch};
use crate::cases::batch::Batch;
use crate::cases::case::{Case, CaseKind};
use crate::cases::check_group::CheckGroup;
use crate::search::ending::CaseEnding;
use crate::search::review::Settled;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Time {
    Enough,
    /// What has not begun is given up once the batches that are out are back.
    Late,
    /// Only the cases that are needed to name a cause still run.
    Naming,
    Over,
}

impl TargetSearch<'_> {
    /// Takes back the batches that have not begun. With `may_name`, it goes on with what a cause's name depends on.
    pub(crate) fn cut(&mut self, queued: impl Iterator<Item = Batch>, may_name: bool) {
        if !may_name {
            self.unselected.clear();
        }
        self.batches.extend(queued);
        self.time = if may_name { Time::Late } else { Time::Over };
    }

    pub(crate) fn is_cut(&self) -> bool {
        self.time != Time::Enough
    }

    pub(super) fn wind_up(&mut self) {
        if self.time == Time::Naming {
            return;
        }
        let found = self.sequences.finish(&self.coverage.shown);
        self.coverage.keep(&self.target.label, Settled::of(found));
        let left = self.abandon();
        if self.time == Time::Late {
            let shown = Vec::from_iter(self.coverage.candidates.iter().map(|it| it.built.case.checks));
            let may_matter = |case: &Case| case.checks == CheckGroup::Invariants || shown.contains(&case.checks);
            self.unselected.extend(left.into_iter().filter(may_matter));
            self.time = Time::Naming;
        }
    }

    /// Gives up every case that waits, and returns them.
    pub(super) fn abandon(&mut self) -> Vec<Case> {
        let packs = take(&mut self.packs).into_iter().chain(take(&mut self.batches).into_iter().flat_map(|it| it.0));
        let built = packs.flat_map(|it| it.cases).chain(take(&mut self.failed_updates).into_iter().map(|it| it.1));
        let loose = take(&mut self.loose).into_values().flatten();
        let mut cases = Vec::from_iter(built.map(|it| it.case).chain(take(&mut self.held)).chain(loose));
        cases.retain(|it| !matches!(it.kind, CaseKind::FreshCreate(_) | CaseKind::Sequence(_)));
        cases.iter().for_each(|case| self.coverage.end(case, CaseEnding::NotReached));
        self.coverage.is_cut |= !cases.is_empty() && self.base != Base::Fails;
        // The base runs of itself before any other case.
        cases.retain(|it| it.kind != CaseKind::Base);
        cases
    }
}
