//! Chooses the versions of the providers that a configuration's own users get, where the options name none.

use std::collections::BTreeSet;

use tfconform_core::error::{Error, InputError};
use tfconform_core::scenario::{Scenario, Wanted};
use tfconform_core::spec::version::Version;
use tfconform_core::spec::{Origin, ProviderSpec};

use crate::run::Context;

pub(super) struct Versions<'a> {
    context: &'a Context,
    given: &'a [ProviderSpec],
    chosen: Vec<(Wanted, Option<ProviderSpec>)>,
}

impl<'a> Versions<'a> {
    pub fn new(context: &'a Context, given: &'a [ProviderSpec]) -> Self {
        Self { context, given, chosen: Vec::new() }
    }

    /// The providers that a scenario wants, and those for its earlier steps.
    pub async fn of(
        &mut self,
        scenario: &Scenario,
        notes: &mut BTreeSet<String>,
    ) -> Result<[Vec<ProviderSpec>; 2], Error> {
        let Some(around) = &scenario.surroundings else { return Ok(Default::default()) };
        let upgrade_from = &self.context.settings.upgrade_from;
        let mut all = [Vec::new(), upgrade_from.clone()];
        for (specs, wanted) in all.iter_mut().zip([&around.wanted, &around.wanted_earlier]) {
            // With an earlier provider, the upgrade to the default is the question.
            let is_open = |it: &&Wanted| self.given.iter().chain(upgrade_from).all(|spec| spec.name != it.name);
            for wanted in Vec::from_iter(wanted.iter().filter(is_open).filter(|it| !it.name.is_utility())) {
                if !self.chosen.iter().any(|(known, _)| known == wanted) {
                    let spec = self.choose(wanted, notes).await?;
                    self.chosen.push((wanted.clone(), spec));
                }
                specs.extend(self.chosen.iter().find(|(known, _)| known == wanted).and_then(|(_, spec)| spec.clone()));
            }
        }
        Ok(all)
    }

    async fn choose(&self, wanted: &Wanted, notes: &mut BTreeSet<String>) -> Result<Option<ProviderSpec>, Error> {
        let Some(default) = ProviderSpec::default_for(&wanted.name) else { return Ok(None) };
        let is_allowed = |version: &Version| wanted.limits.iter().all(|(range, _)| range.contains(version));
        let takes_its_syntax = |version: &Version| wanted.by_syntax.as_ref().is_none_or(|it| it.contains(version));
        // The engine refuses a lock that the limits have left behind, and its user then upgrades.
        let locked = wanted.locked.as_ref().filter(|version| is_allowed(version));
        if locked
            .map_or(is_allowed(&default.version) && takes_its_syntax(&default.version), |it| *it == default.version)
        {
            return Ok(Some(default));
        }
        let published = self.context.tools.published(&wanted.name).await?;
        let allowed: Vec<_> = published.iter().filter(|version| is_allowed(version)).collect();
        let newest = allowed.iter().rfind(|version| takes_its_syntax(version)).or(allowed.last()).copied();
        let (version, reason) = match (locked, newest) {
            (Some(version), _) => (version, "which the lock file has"),
            (None, Some(version)) if is_allowed(&default.version) => {
                (version, "the newest that takes the module's syntax")
            }
            (None, Some(version)) => (version, "the newest that the module allows"),
            (None, None) => return Err(none_fits(wanted).into()),
        };
        let origin =
            if published.contains(version) { Origin::Channel } else { Origin::Registry(wanted.name.usual_source()) };
        let spec = ProviderSpec { version: version.clone(), origin, ..default };
        notes.insert(format!("Using {spec}, {reason}"));
        Ok(Some(spec))
    }
}

fn none_fits(Wanted { name, limits, .. }: &Wanted) -> InputError {
    let ranges: Vec<_> = limits.iter().map(|(range, _)| format!("\"{range}\"")).collect();
    let error = InputError::new(format!("no version of {name} that can be had here fits {}", ranges.join(" and ")));
    let error = error.hint(format!("give --provider registry:{}@VERSION, or a binary's path", name.usual_source()));
    limits.iter().fold(error, |error, (_, place)| error.at(place))
}
