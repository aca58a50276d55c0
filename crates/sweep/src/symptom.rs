//! The ways in which a case can go wrong.

use std::fmt;

use serde::{Deserialize, Serialize};
use tfconform_core::checks::optional::Needs;
use tfconform_core::invariant::Invariant;

/// What went wrong, worst first: a user can see a crash or an error, but not a change that silently did not happen.
/// It is written as the end of a finding's id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Symptom {
    #[serde(rename = "not-removed")]
    SilentNonRemoval,
    #[serde(rename = "not-changed")]
    SilentNonUpdate,
    #[serde(rename = "inherited")]
    Inherited,
    #[serde(rename = "not-applied")]
    IgnoredChange,
    #[serde(rename = "crash")]
    Crash,
    #[serde(rename = "stray-value")]
    StrayValue,
    #[serde(rename = "inconsistent")]
    Inconsistent,
    #[serde(rename = "create-fails")]
    FailedCreate,
    #[serde(rename = "needs-optional")]
    NeedsOptional,
    #[serde(rename = "unusable")]
    Unusable,
    #[serde(rename = "update-fails")]
    FailedUpdate,
    #[serde(rename = "never-settles")]
    NeverSettles,
    #[serde(rename = "plans-a-change")]
    ChangedByMove,
    #[serde(rename = "replaced")]
    NeedlessReplacement,
    #[serde(rename = "survives")]
    Survives,
    /// Each optional check has one symptom, which has the check's name.
    #[serde(untagged)]
    Optional(Invariant),
}

impl fmt::Display for Symptom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl Symptom {
    pub fn describe(self) -> &'static str {
        match self {
            Self::SilentNonRemoval => "silently not removed",
            Self::SilentNonUpdate => "silently not changed",
            Self::Inherited => "takes over its neighbour's value",
            Self::NeedsOptional => "optional, but a create fails without it",
            Self::Unusable => "optional, but every create with it is refused",
            Self::IgnoredChange => "planned but not made",
            Self::Crash => "crashes the provider",
            Self::StrayValue => "differs from a fresh create",
            Self::Inconsistent => "inconsistent result",
            Self::FailedCreate => "fails after making the object",
            Self::FailedUpdate => "fails, though a fresh create works",
            Self::NeverSettles => "never settles",
            Self::ChangedByMove => "a move of its state plans a change",
            Self::NeedlessReplacement => "replaced without need",
            Self::Survives => "outlives destroy",
            Self::Optional(check) => check.about().map_or("breaks a check", |about| about.symptom),
        }
    }

    pub(crate) fn of_optional_check(check: Invariant) -> Option<Self> {
        check.is_optional().then_some(Self::Optional(check))
    }

    /// The optional check that shows it, if it takes one.
    pub(crate) fn optional_check(self) -> Option<Invariant> {
        if let Self::Optional(check) = self { Some(check) } else { None }
    }

    /// The optional check that the finding with this id is about, if it is about one.
    pub(crate) fn optional_check_of_id(id: &str) -> Option<Invariant> {
        Invariant::OPTIONAL.into_iter().find(|check| Self::Optional(*check).ends(id))
    }

    /// Whether the finding with this id has this symptom.
    pub(crate) fn ends(self, id: &str) -> bool {
        id.ends_with(&self.to_string())
    }

    /// Whether a fresh create cannot show it.
    pub(crate) fn needs_history(self) -> bool {
        self.is_live() || matches!(self, Self::FailedUpdate | Self::ChangedByMove | Self::NeedlessReplacement)
    }

    /// Whether it is a difference between the live object and its twin.
    pub fn is_live(self) -> bool {
        matches!(
            self,
            Self::SilentNonRemoval | Self::SilentNonUpdate | Self::IgnoredChange | Self::StrayValue | Self::Inherited
        )
    }

    /// Whether its finding points at the value that is wrong. The other symptoms are those of a whole change.
    pub(crate) fn names_a_value(self) -> bool {
        match self {
            Self::Optional(check) => {
                check.about().is_some_and(|it| matches!(it.needs, Needs::Create | Needs::EarlierProvider))
            }
            _ => matches!(self, Self::SilentNonRemoval | Self::SilentNonUpdate | Self::StrayValue | Self::NeverSettles),
        }
    }

    /// Whether it comes from a schema or a conversion, which types share. Each type has its own create, update and delete.
    pub(crate) fn spans_types(self) -> bool {
        self.names_a_value()
            || matches!(self, Self::Crash | Self::NeedlessReplacement | Self::NeedsOptional | Self::Unusable)
    }
}
