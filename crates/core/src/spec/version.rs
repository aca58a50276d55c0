//! Versions, and ranges of them as Terraform users write them.

use std::fmt;
use std::str::FromStr;

use semver::{Comparator, Op};
use serde::{Deserialize, Serialize};

/// A release, or a build that names none and so counts as newer than every release.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Version {
    Release(semver::Version),
    Dev,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum VersionError {
    #[error("`{0}` is not a version such as 3.1.0")]
    Version(String),
    #[error("`{0}` is not a version range such as \">=2.7, <3\"")]
    Range(String),
}

impl FromStr for Version {
    type Err = VersionError;

    fn from_str(text: &str) -> Result<Self, VersionError> {
        match text {
            "dev" => Ok(Self::Dev),
            _ => text.trim_start_matches('v').parse().map(Self::Release).or(Err(VersionError::Version(text.into()))),
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Release(version) => version.fmt(f),
            Self::Dev => f.write_str("dev"),
        }
    }
}

/// Alternatives joined by `||`, each of them conditions joined by commas.
///
/// A condition means what it means in Terraform's `required_providers`, with one exception: after `=`, `!=` or no
/// operator, a short version such as `2.25` stands for all its releases. Terraform takes it for 2.25.0 alone, by
/// which `requires: { kubernetes: "1.34" }` would skip its scenario on nearly every cluster.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Range(Vec<Vec<Condition>>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Condition {
    written: String,
    negated: bool,
    /// All of these have to match. An empty list stands for `dev`.
    comparators: Vec<Comparator>,
}

impl Condition {
    fn parse(written: &str) -> Option<Self> {
        let (operator, number) = split(written)?;
        let comparator = |operator: &str| format!("{operator}{number}").parse::<Comparator>().ok();
        let comparators = match (operator, number) {
            ("" | "=" | "!=", "dev") => Vec::new(),
            ("", "*") => vec![">=0".parse().ok()?],
            ("" | "=" | "!=", _) => vec![comparator("=")?],
            // Only the last number that is written may rise, and the major version never does.
            ("~>", _) if number.matches('.').count() < 2 => {
                let least = comparator(">=")?;
                vec![format!("={}", least.major).parse().ok()?, least]
            }
            ("~>", _) => vec![comparator("~")?],
            // The numbers that are left out are zero, where the `semver` crate takes them for any.
            (">" | "<=", _) => {
                let short = comparator(operator)?;
                vec![Comparator { minor: short.minor.or(Some(0)), patch: short.patch.or(Some(0)), ..short }]
            }
            _ => vec![comparator(operator)?],
        };
        Some(Self { written: written.to_owned(), negated: operator == "!=", comparators })
    }

    fn holds(&self, version: &Version) -> bool {
        let matches = |comparator: &Comparator| match version {
            Version::Dev => matches!(comparator.op, Op::Greater | Op::GreaterEq),
            // Vendors put their name where a pre-release goes (`1.31.4-eks-2d5f260`), so it is compared only if asked for.
            Version::Release(v) if comparator.pre.is_empty() => {
                comparator.matches(&semver::Version::new(v.major, v.minor, v.patch))
            }
            Version::Release(v) => comparator.matches(v),
        };
        let is_dev = *version == Version::Dev;
        self.negated != if self.comparators.is_empty() { is_dev } else { self.comparators.iter().all(matches) }
    }
}

/// A condition's operator and its version.
fn split(written: &str) -> Option<(&str, &str)> {
    let (operator, number) = written.split_at(written.find(|c: char| c.is_alphanumeric() || c == '*')?);
    Some((operator.trim(), number.trim_start_matches('v')))
}

impl Range {
    pub fn only(version: &Version) -> Self {
        let mut range = Self(Vec::new());
        range.insert(version);
        range
    }

    pub fn contains(&self, version: &Version) -> bool {
        self.0.iter().any(|all| all.iter().all(|condition| condition.holds(version)))
    }

    /// Why a scenario that requires this range of `what` does not run on `version`, if it does not.
    pub fn rules_out(&self, what: &str, version: &Version) -> Option<String> {
        (!self.contains(version)).then(|| format!("it requires {what} {self}"))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Adds one version and no other.
    pub fn insert(&mut self, version: &Version) {
        for all in &mut self.0 {
            if all.len() > 1 {
                all.retain(|condition| condition.written != format!("!={version}"));
            }
        }
        if !self.contains(version) {
            self.0.push(Condition::parse(&version.to_string()).into_iter().collect());
        }
    }

    /// Takes out one version and no other.
    pub fn remove(&mut self, version: &Version) {
        let exact = Condition::parse(&version.to_string()).map(|condition| condition.comparators);
        self.0.retain(|all| !all.iter().any(|c| !c.negated && Some(&c.comparators) == exact.as_ref()));
        for all in &mut self.0 {
            if all.iter().all(|condition| condition.holds(version)) {
                all.extend(Condition::parse(&format!("!={version}")));
            }
        }
    }
}

impl TryFrom<String> for Range {
    type Error = VersionError;

    fn try_from(text: String) -> Result<Self, VersionError> {
        let conditions = |all: &str| all.split(',').map(|one| Condition::parse(one.trim())).collect();
        text.split("||").map(conditions).collect::<Option<_>>().map(Self).ok_or(VersionError::Range(text))
    }
}

impl fmt::Display for Range {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let all = |all: &Vec<Condition>| all.iter().map(|c| c.written.as_str()).collect::<Vec<_>>().join(", ");
        f.write_str(&self.0.iter().map(all).collect::<Vec<_>>().join(" || "))
    }
}

impl From<Range> for String {
    fn from(range: Range) -> Self {
        range.to_string()
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    fn range(text: &str) -> Range {
        text.to_owned().try_into().unwrap()
    }

    #[rstest]
    #[case(">=2.7", "2.7.0", "2.6.1")]
    #[case(">= 2.7, < 3", "2.38.0", "dev")]
    #[case(">=2.7", "dev", "1.0.0")]
    #[case("2.23.0 || 3.1", "3.1.4", "2.24.0")]
    #[case("~> 2.7", "2.38.0", "3.0.0")]
    #[case("~> 2.7.1", "2.7.9", "2.8.0")]
    #[case("> 2.25", "2.25.2", "2.25.0")]
    #[case("> 3", "3.1.0", "3.0.0")]
    #[case("<= 2.25", "2.25.0", "2.25.2")]
    #[case("~> 0.5", "0.9.0", "1.0.0")]
    #[case("~> 0.5", "0.5.0", "0.4.9")]
    #[case("~> 2", "2.38.0", "dev")]
    #[case("= 3.1", "3.1.2", "3.2.0")]
    #[case("!= 3.1", "3.2.0", "3.1.2")]
    #[case("*, !=dev", "3.0.0", "dev")]
    #[case(">=1.31", "v1.31.0-eks-2d5f260", "v1.30.9+k3s1")]
    fn ranges(#[case] text: &str, #[case] inside: Version, #[case] outside: Version) {
        assert!(range(text).contains(&inside));
        assert!(!range(text).contains(&outside));
    }

    #[rstest]
    fn nonsense_is_refused(#[values("", "latest", ">=2 <3", "=>2", ">dev", "2,")] text: &str) {
        assert!(Range::try_from(text.to_owned()).is_err());
    }

    #[rstest]
    #[case(">=2", "2.5.0", ">=2, !=2.5.0")]
    #[case("1.0.0 || 2.5.0", "2.5.0", "1.0.0")]
    #[case(">=2", "dev", ">=2, !=dev")]
    fn one_version_goes_and_comes_back(#[case] text: &str, #[case] version: Version, #[case] without: &str) {
        let mut changed = range(text);
        changed.remove(&version);
        assert_eq!(changed.to_string(), without);
        changed.insert(&version);
        assert_eq!(changed, range(text));
    }
}
