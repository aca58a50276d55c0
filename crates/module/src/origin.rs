//! What the runner and the checks ask of a module's scenario.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use tfconform_core::error::InputError;
use tfconform_core::invariant::{Checks, Invariant};
use tfconform_core::made_up::MadeUp;
use tfconform_core::mock::Mock;
use tfconform_core::object::ObjectId;
use tfconform_core::observation::{Observations, ResourceChange};
use tfconform_core::outcome::Ending;
use tfconform_core::scenario::origin::{Expected, FreshPlan, Origin, Relation, Surroundings};
use tfconform_core::scenario::{Beside, Scenario};
use tfconform_core::verdict::ScenarioResult;

use crate::{ModuleTrial, TrialKind, code, expected, providers, reach};

impl Origin for ModuleTrial {
    fn relation(&self) -> Relation {
        match self.trial.kind {
            TrialKind::Fresh => Relation::Base,
            TrialKind::Revision => Relation::Revision,
            _ => Relation::Change,
        }
    }

    fn surroundings(&self) -> Surroundings<'_> {
        let (module, mut mocks) = (&self.module, BTreeMap::<_, Mock>::new());
        for mock in module.mocks.iter().chain(module.earlier.iter().flat_map(|it| &it.mocks)) {
            mocks.entry(&mock.name).or_insert_with(|| mock.clone()).types.extend(mock.types.iter().cloned());
        }
        Surroundings {
            mocks: mocks.into_values().collect(),
            mock_values: &module.request.mocks,
            workspace: module.request.workspace.as_deref(),
            kept_settings: providers::KEPT,
            preferred: module.preferred.as_ref(),
            sources: &module.sources,
            notes: &module.notes,
        }
    }

    /// What these checks find does not depend on a single input, so the trials of single inputs would only repeat it.
    /// A change between two files adds the updates that it makes.
    fn checks(&self, asked: &Checks) -> Checks {
        let is_made = |check: &Invariant| match self.trial.kind {
            TrialKind::Fresh => true,
            TrialKind::Change(_) => check.looks_at_updates(),
            _ => false,
        };
        asked.iter().filter(is_made).collect()
    }

    fn scenario(&self, expected: &BTreeSet<ObjectId>) -> Result<Scenario, InputError> {
        self.with_objects(expected).configured()
    }

    /// Two revisions may differ in a file that both read from the root.
    fn files_at(&self, step: usize) -> Option<&Beside> {
        self.earlier_at(0).map(|_| &*self.earlier_at(step).unwrap_or(&self.module).beside)
    }

    fn expected_by(&self, step: usize, changes: &[ResourceChange], open_types: &BTreeSet<String>) -> Expected {
        let module = self.earlier_at(step).unwrap_or(&self.module);
        Expected { code: code::in_plan(&module.tree, &module.hooks, changes), ..expected::of_plan(changes, open_types) }
    }

    fn expected_objects(
        &self,
        plans: &[FreshPlan],
        made_up: &[MadeUp],
        result: &mut ScenarioResult,
    ) -> Option<BTreeSet<ObjectId>> {
        self.objects_to_create(plans, made_up, result)
    }

    fn reach(&self, plans: &[FreshPlan]) -> Option<Vec<String>> {
        let is_of_inputs = matches!(self.trial.kind, TrialKind::Without | TrialKind::Flip { .. } | TrialKind::MadeUp);
        reach::of(&self.module.tree, plans).filter(|_| is_of_inputs)
    }

    fn has_guessed_inputs(&self) -> bool {
        self.trial.is_found || !self.trial.made_up.is_empty() || matches!(self.trial.kind, TrialKind::Flip { .. })
    }

    fn without_base(&self) -> Ending {
        self.skipped_with_its_base()
    }

    fn protects(&self, address: &str) -> bool {
        self.module.protects(address)
    }

    fn attribute(&self, result: &mut ScenarioResult, observed: &Observations) {
        self.restate(result, observed);
    }

    fn control(&self, result: &ScenarioResult) -> Option<Arc<dyn Origin>> {
        self.control_step(result).map(|step| self.step_alone(step))
    }

    fn compare_with_control(&self, result: &mut ScenarioResult, control: ScenarioResult) {
        self.excuse_as_in_control(result, control);
    }

    fn blame_the_upgrade(&self, earlier: &str, result: &mut ScenarioResult, observed: &Observations) {
        self.restate_as_upgrade(earlier, result, observed);
    }

    fn step_alone(&self, step: usize) -> Arc<dyn Origin> {
        Arc::new(self.alone(step))
    }
}
