//! Which providers a scenario runs with, and why it may not run at all.

use std::collections::BTreeSet;

use tfconform_core::error::{InputError, Place};
use tfconform_core::scenario::Scenario;
use tfconform_core::spec::{Origin, ProviderSpec};

pub(super) fn distinct<T: PartialEq>(all: &[T]) -> impl Iterator<Item = &T> {
    all.iter().enumerate().filter(|(at, one)| !all[..*at].contains(one)).map(|(_, one)| one)
}

/// Every way to pick one binary for each provider that a scenario uses. Given ones come first in each.
///
/// Where none is given, one of `wanted` comes before the default.
pub(super) fn choices(
    scenario: &Scenario,
    given: &[ProviderSpec],
    wanted: &[ProviderSpec],
) -> Result<Vec<Vec<ProviderSpec>>, InputError> {
    let mut choices = vec![Vec::new()];
    for name in &scenario.providers {
        let mut options: Vec<_> = distinct(given).filter(|spec| spec.name == *name).cloned().collect();
        if options.is_empty() {
            let unknown = || {
                let error =
                    InputError::new(format!("the scenario uses the provider `{name}`, and there is no default for it"));
                error.hint(format!("give --provider {name}=PATH or {name}@VERSION")).at(&Place::file(&scenario.file))
            };
            let unused = ProviderSpec {
                name: name.clone(),
                version: tfconform_core::spec::version::Version::Dev,
                origin: Origin::Channel,
            };
            let skipped = (!uses_any(scenario, given)).then_some(unused);
            let preferred = wanted.iter().find(|it| it.name == *name).cloned();
            options.push(preferred.or_else(|| ProviderSpec::default_for(name)).or(skipped).ok_or_else(unknown)?);
        }
        let extend = |choice: &Vec<_>| {
            options.iter().map(|spec| [&choice[..], std::slice::from_ref(spec)].concat()).collect::<Vec<_>>()
        };
        choices = choices.iter().flat_map(extend).collect();
    }
    choices.iter_mut().for_each(|choice| choice.sort_by_key(|spec| (spec.name.is_utility(), !given.contains(spec))));
    Ok(choices)
}

/// A note for each provider that is not the one that a user would expect. Another publisher's of the same name is an
/// error for a user's module, unless the user chose it.
pub(super) fn surprises(
    scenario: &Scenario,
    given: &[ProviderSpec],
    choice: &[ProviderSpec],
) -> Result<Vec<String>, InputError> {
    let declared = scenario.configs().flat_map(|config| config.declared_sources().into_values());
    let required: Vec<_> = match &scenario.surroundings {
        Some(around) => around
            .wanted
            .iter()
            .flat_map(|it| &it.sources)
            .map(|(source, place)| (source.as_str(), Some(place)))
            .collect(),
        None => declared.map(|source| (source, None)).collect(),
    };
    let mut notes = Vec::new();
    for (source, place) in required {
        let Some(spec) = choice.iter().find(|spec| spec.is_namesake_of(source)) else { continue };
        let own = spec.source().unwrap_or_default();
        match place.filter(|_| !given.contains(spec)) {
            Some(place) => {
                let error = InputError::new(format!(
                    "the module requires {source}, and the default for {} is {own}",
                    spec.name
                ));
                return Err(error
                    .at(place)
                    .hint(format!("give --provider registry:{source}@VERSION, or --provider {spec} to use {own}")));
            }
            None => notes.push(format!("The configuration requires {source}, and runs with {own}")),
        }
    }
    Ok(notes)
}

/// Whether the scenario uses a provider under test. Choosing the version of a utility provider does not put it under test.
fn uses_any(scenario: &Scenario, given: &[ProviderSpec]) -> bool {
    let mut under_test = given.iter().filter(|spec| !spec.name.is_utility()).peekable();
    under_test.peek().is_none() || under_test.any(|spec| scenario.providers.contains(&spec.name))
}

/// Why a scenario is skipped, as far as that is known without a cluster.
pub(super) fn skip_reason(
    scenario: &Scenario,
    given: &[ProviderSpec],
    choice: &[ProviderSpec],
    nodes_are_simulated: bool,
) -> Option<String> {
    if !uses_any(scenario, given) {
        let names: BTreeSet<_> = given.iter().map(|spec| spec.name.as_str()).collect();
        return Some(format!("it does not use {}", Vec::from_iter(names).join(" or ")));
    }
    let requires = &scenario.requires;
    for spec in choice {
        let first = requires.provider.as_ref().filter(|_| scenario.providers.first() == Some(&spec.name));
        let mut ranges = first.into_iter().chain(requires.providers.get(spec.name.as_str()));
        if let Some(reason) = ranges.find_map(|range| range.rules_out(spec.name.as_str(), &spec.version)) {
            return Some(reason);
        }
    }
    if scenario.needs_simulated_nodes() && !nodes_are_simulated {
        return Some("its `cluster` step needs the simulated node of `local`".to_owned());
    }
    (requires.nodes.is_some() && nodes_are_simulated).then(|| "it requires real nodes".to_owned())
}
