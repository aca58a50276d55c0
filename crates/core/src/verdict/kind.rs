//! What went wrong, as a name that stays the same when a message is reworded.

use std::borrow::Cow;
use std::fmt;

use serde::{Deserialize, Serialize};

/// Such as `survives`, or with its situation `after-failed-create/error`. Each check names its own kinds.
///
/// Known-failures files hold these names, so renaming one makes their entries stop matching.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Kind(Cow<'static, str>);

impl Kind {
    /// The provider or the engine reported an error.
    pub const ERROR: Self = Self(Cow::Borrowed("error"));
    pub const CRASH: Self = Self(Cow::Borrowed("crash"));
    pub const WRONG_VALUE: Self = Self(Cow::Borrowed("wrong-value"));
    pub const EXTRA_OBJECT: Self = Self(Cow::Borrowed("extra-object"));
    pub const MISSING_OBJECT: Self = Self(Cow::Borrowed("missing-object"));
    /// A state was moved to another type, and that alone plans a change.
    pub const CHANGED_BY_MOVE: Self = Self(Cow::Borrowed("changed-by-move"));
    /// The situation of what is found in the destroy. Such a finding has the number of the last step.
    pub const ON_DESTROY: &str = "destroy";

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn within(&self, situation: &str) -> Self {
        format!("{situation}/{self}").into()
    }

    pub fn is_of_the_destroy(&self) -> bool {
        self.0.split_once('/').is_some_and(|(situation, _)| situation == Self::ON_DESTROY)
    }
}

impl From<&'static str> for Kind {
    fn from(name: &'static str) -> Self {
        Self(Cow::Borrowed(name))
    }
}

impl From<String> for Kind {
    fn from(name: String) -> Self {
        Self(Cow::Owned(name))
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Circumstances that the harness brought about.
#[derive(Clone, Debug)]
pub struct Situation {
    /// For the kind of a finding.
    pub name: String,
    /// For the start of its message.
    pub lead: String,
}

impl Situation {
    pub fn new(name: impl Into<String>, lead: impl Into<String>) -> Self {
        Self { name: name.into(), lead: lead.into() }
    }
}
