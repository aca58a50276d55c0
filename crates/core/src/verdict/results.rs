//! All that a run found, which is also the format of `results.json`.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::outcome::Outcome;
use super::scenario_result::ScenarioResult;
use crate::error::{Error, Fault};
use crate::invariant::Invariant;

/// How much of a provider's schema a sweep tried.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Coverage {
    pub fields: usize,
    pub exercised: usize,
    pub skipped: Vec<SkippedField>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SkippedField {
    pub field: String,
    pub reason: String,
}

/// One of `count` parts of a run, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    pub index: usize,
    pub count: usize,
}

impl Shard {
    /// Whether the item at `position` in a sorted list is this shard's.
    pub fn takes(self, position: usize) -> bool {
        position % self.count + 1 == self.index
    }
}

impl std::str::FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers = text.split_once('/').and_then(|(index, count)| Some((index.parse().ok()?, count.parse().ok()?)));
        match numbers {
            Some((index, count)) if (1..=count).contains(&index) => Ok(Self { index, count }),
            _ => Err("write I/N with I from 1 to N, such as 1/4".to_owned()),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Direction {
    Regressed,
    Fixed,
    /// One of the two was skipped, or has no verdict.
    NotCompared,
    Unchanged,
}

impl fmt::Display for Direction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Regressed => "Regressed",
            Self::Fixed => "Fixed",
            Self::NotCompared => "Not compared",
            Self::Unchanged => "Unchanged",
        })
    }
}

/// How one scenario fares with the new provider, on one engine and cluster.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Change {
    pub change: Direction,
    pub scenario: String,
    pub engine: String,
    pub cluster: String,
    pub detail: String,
}

/// The labels of the two providers of a comparison. The second of two equal ones ends in `#2`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Builds {
    pub old: String,
    pub new: String,
}

impl Builds {
    /// `providers` is the `provider` of a result, here and below.
    pub fn is_old(&self, providers: &str) -> bool {
        providers.split('+').next() == Some(&self.old)
    }

    pub fn is_new(&self, providers: &str) -> bool {
        providers.split('+').next() == Some(&self.new)
    }

    /// The providers for a reader, such as `new kubernetes@dev`.
    pub fn name(&self, providers: &str) -> String {
        if self.is_old(providers) {
            format!("old {providers}")
        } else if self.is_new(providers) {
            format!("new {}", providers.replacen(&self.new, self.new.trim_end_matches("#2"), 1))
        } else {
            providers.to_owned()
        }
    }
}

/// All of `results.json`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Results {
    pub format: u32,
    pub results: Vec<ScenarioResult>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub coverage: Option<Coverage>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<Shard>,
    /// The options that made the matrix, by which `report` tells the shards of one run from those of another.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub matrix: String,
    /// The optional checks that the run did not turn on.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left_out: Vec<Invariant>,
    /// Why results are missing, if any are.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub incomplete: Vec<String>,
    /// Where two providers were compared, how each scenario fared with the new one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<Change>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub builds: Option<Builds>,
    /// The known-failures file that the run was held to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub known_failures: Option<String>,
    /// Whether the folder has unmasked copies of the user's module and inputs.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub bundle: bool,
}

impl Results {
    pub const FORMAT: u32 = 1;

    pub fn count(&self, outcome: Outcome) -> usize {
        self.results.iter().filter(|result| result.outcome() == outcome).count()
    }

    pub fn is_of_old_build(&self, result: &ScenarioResult) -> bool {
        self.builds.as_ref().is_some_and(|builds| builds.is_old(&result.provider))
    }

    pub fn exit(&self) -> Exit {
        let any = |outcome| self.count(outcome) > 0;
        if any(Outcome::Error) || !self.incomplete.is_empty() {
            Exit::NoVerdict
        } else if any(Outcome::Fail) || any(Outcome::UnexpectedPass) {
            Exit::Broken
        } else if !self.changes.is_empty() && self.changes.iter().all(|one| one.change == Direction::NotCompared) {
            Exit::BadInput
        } else if any(Outcome::Pass)
            || any(Outcome::KnownFailure)
            || self.coverage.as_ref().is_some_and(|c| c.exercised > 0)
        {
            Exit::Passed
        } else {
            Exit::BadInput
        }
    }
}

impl Default for Results {
    fn default() -> Self {
        Self {
            format: Self::FORMAT,
            results: Vec::new(),
            coverage: None,
            shard: None,
            matrix: String::new(),
            left_out: Vec::new(),
            incomplete: Vec::new(),
            changes: Vec::new(),
            builds: None,
            known_failures: None,
            bundle: false,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Passed = 0,
    Broken = 1,
    /// Also when nothing ran.
    BadInput = 2,
    NoVerdict = 3,
    Interrupted = 130,
}

impl Error {
    pub fn exit(&self) -> Exit {
        match self {
            Self::Input(_) => Exit::BadInput,
            Self::Fault(Fault::Interrupted) => Exit::Interrupted,
            Self::Fault(_) => Exit::NoVerdict,
        }
    }
}
