//! The engines that an entry is for.

use std::collections::BTreeMap;
use std::fmt;

use serde::Deserialize;
use tfconform_core::spec::version::{Range, Version};
use tfconform_core::verdict::ScenarioResult;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
enum EngineName {
    Terraform,
    Tofu,
}

/// Versions by engine. An entry that names none is for all of them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
pub(super) struct Engines(BTreeMap<EngineName, Range>);

impl Engines {
    /// Exactly the engines of these results.
    pub fn of<'a>(results: impl IntoIterator<Item = &'a ScenarioResult>) -> Self {
        let mut engines = BTreeMap::new();
        for (name, version) in results.into_iter().filter_map(engine_of) {
            engines.entry(name).or_insert_with(|| Range::only(&version)).insert(&version);
        }
        Self(engines)
    }

    pub fn is_any(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether it names the engine of a result, in any version.
    pub fn names_that_of(&self, result: &ScenarioResult) -> bool {
        engine_of(result).is_some_and(|(name, _)| self.0.contains_key(&name))
    }

    /// The part that is for other engines and versions than those of these results. `None` if there is no such part.
    pub fn without<'a>(&self, results: impl IntoIterator<Item = &'a ScenarioResult>) -> Option<Self> {
        let mut rest = self.0.clone();
        for (name, version) in results.into_iter().filter_map(engine_of) {
            rest.entry(name).and_modify(|range| range.remove(&version));
        }
        rest.retain(|_, range| !range.is_empty());
        if rest.is_empty() { None } else { Some(Self(rest)) }
    }

    pub fn covers(&self, result: &ScenarioResult) -> bool {
        match engine_of(result) {
            _ if self.is_any() => true,
            Some((name, version)) => self.0.get(&name).is_some_and(|range| range.contains(&version)),
            None => false,
        }
    }
}

fn engine_of(result: &ScenarioResult) -> Option<(EngineName, Version)> {
    let (name, version) = result.engine.split('#').next()?.split_once('@')?;
    let name = match name {
        "terraform" => EngineName::Terraform,
        "tofu" => EngineName::Tofu,
        _ => return None,
    };
    Some((name, version.parse().ok()?))
}

/// As a file has it: `{ terraform: ">=1.12" }`.
impl fmt::Display for Engines {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pair = |(name, range): (&EngineName, &Range)| match name {
            EngineName::Terraform => format!("terraform: \"{range}\""),
            EngineName::Tofu => format!("tofu: \"{range}\""),
        };
        write!(f, "{{ {} }}", self.0.iter().map(pair).collect::<Vec<_>>().join(", "))
    }
}
