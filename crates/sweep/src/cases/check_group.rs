//! Which of the optional checks a case is run for.
//!
//! A case is judged by the nine invariants once. When its configurations are known to be valid, each group of optional
//! checks applies only the steps that it needs, with no twin and no destroy.

use tfconform_core::checks::optional::Needs;
use tfconform_core::invariant::{Checks, Invariant};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum CheckGroup {
    /// The nine invariants.
    #[default]
    Invariants,
    /// The checks that need only a fresh create. Every field gets them, and cases may share an object.
    OnCreate,
    /// `upgrade`, on the same cases. It runs apart, since an earlier provider may lack a field.
    OnUpgrade,
    /// The checks of how a type updates its object. A few fields of each type get them, in an object each.
    OnUpdate,
    /// The checks that need the engine itself. The same fields get them, on the last change of their case.
    OnEngine,
    /// `wait`, on the configurations that the hints give for it.
    OnStall,
}

impl CheckGroup {
    pub(crate) fn of(check: Invariant) -> Self {
        match check.about().map(|about| about.needs) {
            None => Self::Invariants,
            Some(Needs::Create) => Self::OnCreate,
            Some(Needs::EarlierProvider) => Self::OnUpgrade,
            Some(Needs::Update) => Self::OnUpdate,
            Some(Needs::Engine | Needs::Steps) => Self::OnEngine,
            Some(Needs::Stall) => Self::OnStall,
        }
    }

    /// Those of the `enabled` checks that are in this group.
    pub(crate) fn among(self, enabled: &Checks) -> Checks {
        enabled.iter().filter(|check| Self::of(*check) == self).collect()
    }

    /// The steps of a case that it needs, counted from 0.
    pub(crate) fn steps(self) -> std::ops::Range<usize> {
        match self {
            Self::Invariants | Self::OnUpdate | Self::OnStall => 0..usize::MAX,
            Self::OnCreate | Self::OnUpgrade => 0..1,
            Self::OnEngine => 2..usize::MAX,
        }
    }

    pub(crate) fn needs_engine(self) -> bool {
        self >= Self::OnEngine
    }
}
