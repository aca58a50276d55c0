//! The facts about a result by which a gate compares it with a known-failures file, or with another provider's.

use std::fmt;

use serde::Deserialize;

use crate::invariant::Invariant;
use crate::modules::moves::Moves;
use crate::verdict::excuse::Unchecked;
use crate::verdict::{Location, Signature};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fact {
    Finding(Signature),
    /// In a sweep, a type and field that shows the result's cause, by the id that it would have alone.
    Member(String),
    Unchecked(Gap),
    /// The scenario's inputs were turned down, so nothing was checked.
    Refused,
}

/// A check that could not be made, without the reason, whose words vary.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Gap {
    pub check: Invariant,
    pub resource: Option<String>,
    pub path: Option<Location>,
}

impl Unchecked {
    /// `None` if no provider could be checked on it, at least on this kind of cluster.
    pub fn gap(&self) -> Option<Gap> {
        if self.is_inherent || self.is_by_cluster {
            return None;
        }
        Some(Gap { check: self.check, resource: self.resource.clone(), path: self.path.clone() })
    }
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.check)?;
        self.resource.iter().try_for_each(|resource| write!(f, " of {resource}"))?;
        self.path.iter().try_for_each(|path| write!(f, " at {path}"))
    }
}

impl Fact {
    /// The same fact about a resource that has `moves` behind it.
    pub fn moved(mut self, moves: &Moves) -> Self {
        let (resource, error) = match &mut self {
            Self::Finding(signature) => (signature.resource.as_mut(), signature.error.as_mut()),
            Self::Unchecked(gap) => (gap.resource.as_mut(), None),
            Self::Member(_) | Self::Refused => (None, None),
        };
        if let Some(resource) = resource {
            let now = moves.follow(resource);
            error.into_iter().for_each(|error| *error = error.replace(resource.as_str(), &now));
            *resource = now;
        }
        self
    }
}

impl fmt::Display for Fact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Finding(signature) => write!(f, "{signature:#}"),
            Self::Member(id) => write!(f, "the same cause in {id}"),
            Self::Unchecked(gap) => write!(f, "{gap} could not be checked"),
            Self::Refused => f.write_str("the inputs were refused"),
        }
    }
}
