//! `order`: a module applies from nothing in one go, in every order that its dependencies allow.
//!
//! The objects of an apply show what each needs, and the state shows what the engine waits for. A need without a
//! dependency is only a suspect. The runner forces that order once, and only a failure makes it a [`Breach`].

mod applied;
mod graph;
mod needs;
#[cfg(test)]
mod tests;
mod webhooks;

use std::collections::BTreeSet;

use super::foreign_kinds::ForeignKinds;
use crate::object::ObjectId;
use crate::observation::Diagnostic;
pub use crate::observation::order::{Need, Needed, Survey};
use crate::verdict::excuse::Unchecked;
pub use applied::{AppliedModule, Written, is_an_editor};
pub use graph::{Graph, Resource, block_of};
pub use webhooks::service_at;

impl Need {
    pub fn is_of_a_webhook(&self) -> bool {
        matches!(self.needed, Needed::Webhook { .. })
    }

    /// Whether the two are about instances of the same blocks, so that one change to the module mends both.
    pub fn is_like(&self, other: &Self) -> bool {
        let is_same_need = match (&self.needed, &other.needed) {
            (Needed::Kind(_), Needed::Kind(_)) | (Needed::Webhook { .. }, Needed::Webhook { .. }) => true,
            (own, theirs) => own == theirs,
        };
        is_same_need
            && block_of(&self.resource) == block_of(&other.resource)
            && block_of(&self.first) == block_of(&other.first)
    }
}

/// A need over which a plan or an apply has failed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Breach {
    pub need: Need,
    pub flaw: Flaw,
    pub error: String,
}

/// Why a need is not met.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Flaw {
    /// The first plan has the need already.
    AtPlan,
    /// `first` gets its turn only after a resource that has the need, so no apply gets through.
    Circle,
    NoDependency,
    /// The resource depends on `first`, which does not wait for its pods.
    NoWait,
}

/// Those of the breaches that each need a change of their own: mending them mends the rest.
pub fn without_repeats(mut breaches: Vec<Breach>, graph: &Graph) -> Vec<Breach> {
    let is_mended_by_a_dependency = |it: &Breach| it.flaw == Flaw::NoDependency && it.need.resource != it.need.first;
    breaches.sort_by(|one, other| (one.flaw, &one.need).cmp(&(other.flaw, &other.need)));
    for index in (0..breaches.len()).rev() {
        let breach = breaches.remove(index);
        let mended = graph.with(breaches.iter().map(|other| &other.need));
        let follows = is_mended_by_a_dependency(&breach) && mended.waits_for(&breach.need.resource, &breach.need.first);
        if !follows && !breaches[..index].iter().any(|other| other.need.is_like(&breach.need)) {
            breaches.insert(index, breach);
        }
    }
    breaches
}

/// What is known of one choice of inputs, and how to apply it so that chance has no part.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Arrangement {
    /// Whether it was found with these very inputs. Otherwise a run ends at a suspect that is not `known`.
    pub is_explored: bool,
    pub known: BTreeSet<Need>,
    pub breaches: Vec<Breach>,
    /// The error of each first apply that a second one gets past, if no breach accounts for it.
    pub unexplained: Option<Diagnostic>,
    pub unchecked: Vec<Unchecked>,
    /// Resources to create stage by stage before all others, and to delete in the reverse order.
    pub stages: Vec<Vec<String>>,
    /// The Services whose webhooks are to answer before their pods are ready.
    pub answered_early: BTreeSet<ObjectId>,
    /// The kinds that nobody defines.
    pub foreign_kinds: ForeignKinds,
    /// The objects that the module uses, and that none of its charts has turned out to make.
    pub expected: BTreeSet<ObjectId>,
    /// The kinds that the module defines itself, as `Kind.group`.
    pub own_kinds: BTreeSet<String>,
}

impl Arrangement {
    /// Whether a step's survey has a suspect that has yet to be tried.
    pub fn lacks(&self, survey: &Survey) -> bool {
        !self.is_explored && !survey.suspects.is_subset(&self.known)
    }

    /// Whether a run with it goes as one without.
    pub fn changes_nothing(&self) -> bool {
        self.stages.is_empty()
            && self.answered_early.is_empty()
            && self.foreign_kinds.is_empty()
            && self.expected.is_empty()
    }

    /// The stages that have to be applied before the rest.
    pub fn early_stages(&self) -> &[Vec<String>] {
        self.stages.split_last().map_or(&[], |(_, early)| early)
    }

    /// The stages that have to be deleted before the rest, in that order.
    pub fn late_stages(&self) -> impl Iterator<Item = &Vec<String>> {
        self.stages.iter().skip(1).rev()
    }
}
