//! One trial of one module, and which of its checks and namespaces follow from that.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::Value;

use super::{Module, Trial, TrialKind};
use crate::beside::Beside;
use crate::invariant::{Checks, Invariant};
use crate::module::expected::Expected;
use crate::module::mocks::Mock;
use crate::module::{code, expected};
use crate::object::ObjectId;
use crate::observation::ResourceChange;
use crate::outcome::Ending;

/// What a scenario was generated from.
#[derive(Clone, Debug)]
pub struct Origin {
    pub module: Arc<Module>,
    pub trial: Trial,
    /// The objects to create first, namespaces before their contents.
    pub setup: Vec<Value>,
}

impl Origin {
    /// Those of the optional checks that this trial makes. What they find does not depend on a single input, so the
    /// trials of single inputs would only repeat it. A change between two files adds the updates that it makes.
    pub fn checks(&self, asked: &Checks) -> Checks {
        let is_made = |check: &Invariant| match self.trial.kind {
            TrialKind::Fresh => true,
            TrialKind::Change(_) => check.looks_at_updates(),
            TrialKind::Without
            | TrialKind::Flip { .. }
            | TrialKind::MadeUp
            | TrialKind::Revision
            | TrialKind::Control => false,
        };
        asked.iter().filter(is_made).collect()
    }

    /// Why this trial is skipped when its first step fails.
    pub fn without_base(&self) -> Ending {
        Ending::NotApplicable(format!(
            "it starts as the scenario `{}` does, and that could not be applied",
            self.trial.base
        ))
    }

    /// What a plan from no state expects of the cluster.
    pub fn expected_by(&self, index: usize, changes: &[ResourceChange]) -> Expected {
        let module = self.earlier_at(index).unwrap_or(&self.module);
        Expected { code: code::in_plan(&module.tree, &module.hooks, changes), ..Expected::of_plan(changes) }
    }

    pub fn beside(&self) -> &Arc<Beside> {
        self.module
            .beside_earlier
            .as_ref()
            .filter(|_| self.trial.kind == TrialKind::Revision)
            .unwrap_or(&self.module.beside)
    }

    /// The mocks of both revisions.
    pub fn mocks(&self) -> Vec<Mock> {
        let mut all = BTreeMap::<_, Mock>::new();
        for mock in self.module.mocks.iter().chain(self.module.earlier.iter().flat_map(|it| &it.mocks)) {
            all.entry(&mock.name).or_insert_with(|| mock.clone()).types.extend(mock.types.iter().cloned());
        }
        all.into_values().collect()
    }

    /// The root module for each step.
    pub fn steps(&self) -> Vec<String> {
        let root = |(index, values)| self.earlier_at(index).unwrap_or(&self.module).call.with(values);
        self.trial.steps.iter().enumerate().map(root).collect()
    }

    /// The earlier revision, if a step applies that one. `index` counts from 0.
    pub fn earlier_at(&self, index: usize) -> Option<&Module> {
        self.module.earlier.as_deref().filter(|_| index == 0 && self.trial.kind == TrialKind::Revision)
    }

    /// The same, with these objects, which have nothing in them, beside its other setup objects.
    pub fn with_objects(&self, ids: &BTreeSet<ObjectId>) -> Self {
        let mut setup = Vec::from_iter(ids.iter().map(expected::empty).chain(self.setup.iter().cloned()));
        setup.sort_by_key(|object| object["kind"] != "Namespace");
        Self { setup, ..self.clone() }
    }
}
