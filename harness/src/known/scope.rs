//! What a run looks for. A known-failures file records it, so that a gate stays green when tfconform gains a check.

use std::collections::BTreeSet;
use std::str::FromStr;

use serde::Deserialize;
use tfconform_core::error::InputError;
use tfconform_core::invariant::{Checks, Invariant};
use tfconform_core::spec::ProviderSpec;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Scope {
    /// The optional checks but `upgrade`, which follows from `upgrade_from`. `None` if a file does not say.
    pub checks: Option<Checks>,
    pub upgrade_from: Vec<EarlierProvider>,
    /// The kinds of sweep case, by the names that the sweep gives them. Empty if a file does not say.
    pub sweep_cases: BTreeSet<String>,
}

impl Scope {
    /// The optional checks that are on.
    pub fn all_checks(&self) -> Checks {
        let upgrade = self.upgrade_from.first().map(|_| Invariant::Upgrade);
        self.checks.iter().flat_map(Checks::iter).chain(upgrade).collect()
    }

    /// Everything that either of the two looks for.
    pub fn union(&self, other: &Self) -> Self {
        let added = other.upgrade_from.iter().filter(|provider| !self.upgrade_from.contains(provider));
        let upgrade_from: Vec<_> = self.upgrade_from.iter().chain(added).cloned().collect();
        let both = [&self.checks, &other.checks].into_iter().flatten().flat_map(Checks::iter);
        let checks = both.filter(|check| *check != Invariant::Upgrade).collect();
        Self {
            checks: (self.checks.is_some() || other.checks.is_some()).then_some(checks),
            upgrade_from,
            sweep_cases: &self.sweep_cases | &other.sweep_cases,
        }
    }
}

/// A provider for the `upgrade` check. It keeps the user's text, since its label does not say where it comes from.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct EarlierProvider {
    pub written: String,
    pub spec: ProviderSpec,
}

impl FromStr for EarlierProvider {
    type Err = InputError;

    fn from_str(text: &str) -> Result<Self, InputError> {
        Ok(Self { written: text.to_owned(), spec: text.parse()? })
    }
}

impl TryFrom<String> for EarlierProvider {
    type Error = InputError;

    fn try_from(text: String) -> Result<Self, InputError> {
        text.parse()
    }
}
