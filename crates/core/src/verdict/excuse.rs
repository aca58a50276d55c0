//! What a result says beside its findings: the differences that were set aside, and the checks that were not made.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::location::Location;
use crate::invariant::Invariant;

/// A difference that is no finding, with the rule that set it aside.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Excuse {
    /// Counts from 1.
    pub step: usize,
    /// `Kind/namespace/name`, or a resource's address where the difference is in a plan or an error.
    pub object: Option<String>,
    pub path: Option<Location>,
    pub rule: Rule,
    /// Why the rule applies here, in a sentence.
    pub reason: String,
}

impl Excuse {
    /// `index` is that of the step, from 0. An empty `path` is the whole object.
    pub(crate) fn at(index: usize, rule: Rule, object: impl ToString, path: &str, reason: impl Into<String>) -> Self {
        let path = Location::of(path);
        Self { step: index + 1, object: Some(object.to_string()), path, rule, reason: reason.into() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Rule {
    /// A rule in `volatile.yaml` says that the value differs between any two creations.
    Volatile,
    /// The value differs between two fresh creates of one configuration.
    VariesBetweenTwins,
    /// A webhook, a `patch` step, a controller or the maker of an imported object wrote the value.
    OtherWriter,
    IgnoreChanges,
    Waiver,
    ExpectedError,
    /// The step's `fault` caused the error.
    InjectedFault,
    /// The change was refused or foreseen at an earlier step, and nothing has applied it since.
    Pending,
    /// The configuration told the engine to forget the object without destroying it.
    Forgotten,
    /// An output changes for a reason in the configuration, such as `timestamp()` or a data source.
    VaryingOutput,
    /// The value means the same as no value.
    Equivalent,
    /// The API server does not let the value be changed back.
    Irreversible,
    /// The setting exists only in Terraform.
    TerraformOnly,
    /// The plan announced the change.
    Planned,
    /// The earlier provider gives the same plan.
    SameAsEarlier,
    /// The provider does not claim to do what the check asks for.
    NotClaimed,
    /// A user's module had the difference before its inputs changed, and another of its scenarios reports that.
    BeforeTheChange,
    /// The configuration gave the provider another value at each plan, as `timestamp()` does, or none until the apply.
    VaryingValue,
    /// A setting of the resource asks for it.
    AskedFor,
    /// Helm renders the chart differently for the same values, as for `.Release.Revision`.
    RenderedByChart,
    /// The resource belongs to a provider such as `random`, which is not under test.
    NotUnderTest,
    /// A user's module has not been seen to work with those inputs, so its error says nothing about the provider.
    InputsRefused,
    /// The change of a module's input alters no plan, so there is nothing to apply.
    NoEffect,
    /// Two resources of a module race for one object, which a finding of `keeps` reports.
    Race,
    /// A known fault of the provider that no module can avoid.
    Unavoidable,
    /// The cluster let an object that the resource waits for never get ready, so an error is right.
    Stalled,
    /// The object is of a kind whose definition is a stand-in, and the real one may give another result.
    StandIn,
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// A check that was asked for and could not be made. It does not count as held.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Unchecked {
    pub check: Invariant,
    /// `None` if it could not be made for any resource.
    pub resource: Option<String>,
    /// The one configured value that the check passed over.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<Location>,
    pub reason: String,
    /// Whether no provider could be checked on it, as on a value that the API server lets nobody change.
    #[serde(rename = "inherent", default, skip_serializing_if = "std::ops::Not::not")]
    pub is_inherent: bool,
    /// Whether this kind of cluster cannot make the check, as real nodes cannot stall. Another kind may.
    #[serde(rename = "by_cluster", default, skip_serializing_if = "std::ops::Not::not")]
    pub is_by_cluster: bool,
}

impl Unchecked {
    pub fn new(check: Invariant, resource: Option<&str>, reason: impl Into<String>) -> Self {
        Self {
            check,
            resource: resource.map(str::to_owned),
            path: None,
            reason: reason.into(),
            is_inherent: false,
            is_by_cluster: false,
        }
    }

    /// One value of one resource.
    pub fn at(check: Invariant, resource: &str, path: &str, reason: impl Into<String>) -> Self {
        Self { path: Some(path.into()), ..Self::new(check, Some(resource), reason) }
    }

    /// Whether it leaves a finding at `path` untried. What a cluster keeps from being tried goes with its whole block.
    pub(super) fn covers(&self, path: Option<&Location>) -> bool {
        match (&self.path, path) {
            (None, _) => true,
            (Some(_), None) => false,
            (Some(own), Some(path)) if self.is_by_cluster => own == path || own.is_within(path) || path.is_within(own),
            (Some(own), Some(path)) => own == path,
        }
    }

    pub fn inherent(self) -> Self {
        Self { is_inherent: true, ..self }
    }

    pub fn by_cluster(self) -> Self {
        Self { is_by_cluster: true, ..self }
    }
}
