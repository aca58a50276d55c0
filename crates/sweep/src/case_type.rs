//! The kinds of case that a sweep can be asked for.

use std::fmt;
use std::str::FromStr;

use serde::Deserialize;
use tfconform_core::error::{InputError, suggest};

/// A kind of case that can be turned on, as `--case` and a known-failures file name it.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(rename_all = "kebab-case")]
pub enum CaseType {
    /// Ordinary values are set, changed and removed.
    Values,
    /// A block is left empty. A field of a custom resource also gets `null` and its zero value.
    Empty,
    /// An attribute gets `0`, `false` or `""`.
    Zero,
    /// Of two blocks, the first is removed, or the two are swapped.
    Order,
    /// A child that the hints add only for the provider's sake is left out.
    Omitted,
    /// The resource types that edit an object of someone else's are swept.
    Edits,
    /// `kubernetes_manifest` is swept with a built-in kind as its manifest.
    Manifest,
    /// A write-only attribute changes along with its revision.
    WriteOnly,
    /// The resource types that send a request and leave no object are swept.
    Requests,
    /// A field with which every create is refused, through the provider's fault, is a finding and not a skip.
    Unusable,
    /// A type that edits an object of someone else's is pointed at another object, or at another part of it.
    Retarget,
    /// An attribute gets each value that its schema or a convention of Kubernetes singles out.
    Particular,
    /// A list gets equal items, and two lists of different lengths. Two types edit one object.
    Together,
    /// Random edits of several fields.
    Sequence,
    /// A field changes while its siblings hold values.
    Siblings,
    /// An attribute goes from each member of its enum to the others, and between values that are nearly equal.
    Transitions,
    /// A number gets the largest value that is accepted.
    Bounds,
    /// The whole configurations of the hints, such as those with provider settings, and a `moved` block for each alias.
    Situations,
    /// Each create is read back through the type's data source.
    ReadBack,
}

impl CaseType {
    pub const ALL: [Self; 19] = [
        Self::Values,
        Self::Empty,
        Self::Zero,
        Self::Order,
        Self::Omitted,
        Self::Edits,
        Self::Manifest,
        Self::WriteOnly,
        Self::Requests,
        Self::Unusable,
        Self::Retarget,
        Self::Particular,
        Self::Together,
        Self::Sequence,
        Self::Siblings,
        Self::Transitions,
        Self::Bounds,
        Self::Situations,
        Self::ReadBack,
    ];
    /// What these find depends on all that the other cases of the type have shown.
    pub(crate) const SEQUENCES: [Self; 3] = [Self::Sequence, Self::Siblings, Self::Transitions];
    /// Every sweep has these.
    pub const BASIC: [Self; 2] = [Self::Values, Self::Empty];

    fn name(self) -> &'static str {
        match self {
            Self::Values => "values",
            Self::Empty => "empty",
            Self::Zero => "zero",
            Self::Order => "order",
            Self::Omitted => "omitted",
            Self::Edits => "edits",
            Self::Manifest => "manifest",
            Self::WriteOnly => "write-only",
            Self::Requests => "requests",
            Self::Unusable => "unusable",
            Self::Retarget => "retarget",
            Self::Particular => "particular",
            Self::Together => "together",
            Self::Sequence => "sequence",
            Self::Siblings => "siblings",
            Self::Transitions => "transitions",
            Self::Bounds => "bounds",
            Self::Situations => "situations",
            Self::ReadBack => "read-back",
        }
    }
}

impl fmt::Display for CaseType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for CaseType {
    type Err = InputError;

    fn from_str(text: &str) -> Result<Self, InputError> {
        Self::ALL.into_iter().find(|it| it.name() == text).ok_or_else(|| {
            InputError::new(format!("`{text}` is no kind of sweep case")).hint(suggest(text, Self::ALL.map(Self::name)))
        })
    }
}
