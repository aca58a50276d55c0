//! The scenarios of a user's module. They share its copy.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use tfconform_core::error::{Fault, Place};
use tfconform_core::hcl::{Config, File};
use tfconform_core::input::yaml::Document;
use tfconform_core::invariant::{Checks, Invariant};
use tfconform_core::modules::project::{INPUTS_FILE, Project};
use tfconform_core::object::ObjectId;
use tfconform_core::object::policy::Policy;
use tfconform_core::scenario::{Action, Expect, Plans, Requires, Scenario, Step};
use tfconform_core::spec::ProviderName;

use crate::edition::Edition;
use crate::variables::Values;
use crate::{Module, ModuleTrial, TAG, Trial, TrialKind};

impl ModuleTrial {
    /// Its scenario without the steps and the setup, which would cost their size again for each input.
    pub fn outline(&self) -> Scenario {
        self.module.outline(&self.trial)
    }
}

impl Module {
    pub(crate) fn outline(&self, trial: &Trial) -> Scenario {
        let mut providers = self.present.providers.clone();
        let earlier = &self.edition_at(trial, 0).providers;
        providers.extend(earlier.iter().filter(|it| !self.present.providers.contains(it)).cloned());
        providers.sort_by_key(ProviderName::is_utility);
        // What the optional checks find does not depend on a single input, so its trials would only repeat it.
        let only_checks = match trial.kind {
            TrialKind::Fresh => None,
            TrialKind::Change(_) => Some(Invariant::OPTIONAL.into_iter().filter(|it| it.looks_at_updates()).collect()),
            _ => Some(Checks::default()),
        };
        Scenario {
            id: trial.id.clone(),
            file: self.name.clone(),
            description: Some(trial.description.clone()),
            tags: vec![TAG.to_owned()],
            links: Vec::new(),
            requires: Requires::default(),
            checks: Default::default(),
            beside: Arc::default(),
            setup: Vec::new(),
            steps: Vec::new(),
            providers,
            has_own_values: false,
            only_checks,
            surroundings: Some(self.surroundings.clone()),
        }
    }

    /// A trial's scenario with these steps. It starts with the `expected` objects, which have nothing in them.
    pub(crate) fn scenario(&self, trial: &Trial, steps: Vec<Step>, expected: &BTreeSet<ObjectId>) -> Scenario {
        let mut setup: Vec<_> = expected.iter().map(ObjectId::empty_object).chain(self.setup.clone()).collect();
        setup.sort_by_key(|object| object["kind"] != "Namespace");
        Scenario { steps, setup, ..self.outline(trial) }
    }

    /// A trial's steps, one after the other.
    pub(crate) fn steps(&self, trial: &Trial) -> Result<Vec<Step>, Fault> {
        let mut steps: Vec<_> =
            (0..trial.steps.len()).map(|index| self.step(trial, index)).collect::<Result<_, _>>()?;
        if let Some(present) = steps.get_mut(1).filter(|_| trial.is_of_revisions()) {
            present.config = [present.config.clone(), parse(&self.migrations)?].into_iter().collect();
        }
        Ok(steps)
    }

    /// One step as it is from no state. `index` counts from 0.
    pub(crate) fn step(&self, trial: &Trial, index: usize) -> Result<Step, Fault> {
        let (edition, is_earlier) = (self.edition_at(trial, index), index == 0 && trial.is_of_revisions());
        let imports = if is_earlier { "" } else { &self.imports };
        let config = parse(&(inputs_text(edition, &trial.values(index)) + imports))?;
        Ok(Step { is_earlier, ..self.step_of(config, &edition.copy.project) })
    }

    pub(crate) fn step_of(&self, config: Config, project: &Arc<Project>) -> Step {
        Step {
            place: Place::file(&self.name),
            action: Action::Apply,
            plans: Plans::Always(1),
            config,
            project: Some(project.clone()),
            is_earlier: false,
            policy: Policy::READY,
            meanwhile: None,
            written: None,
            expect: Expect::default(),
            fault: None,
            waive: BTreeMap::new(),
        }
    }
}

/// A variable file with those of `values` that a revision declares.
pub(crate) fn inputs_text(edition: &Edition, values: &Values) -> String {
    let declared = values.iter().filter(|(name, _)| edition.variables.contains_key(*name));
    declared.map(|(name, value)| format!("{name} = {value}\n")).collect()
}

pub(crate) fn parse(text: &str) -> Result<Config, Fault> {
    let file = File::values(Document::new(INPUTS_FILE, text));
    Ok(file.map_err(|error| Fault::Scenario(format!("its inputs cannot be written: {}", error.message)))?.config)
}
