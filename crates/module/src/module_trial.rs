//! One trial of one module.

use std::any::Any;
use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::Value;
use tfconform_core::object::ObjectId;
use tfconform_core::outcome::Ending;
use tfconform_core::scenario::Beside;
use tfconform_core::scenario::origin::Origin;

use crate::{Module, Trial, TrialKind};

/// What a scenario was made from.
#[derive(Clone, Debug)]
pub struct ModuleTrial {
    pub module: Arc<Module>,
    pub trial: Trial,
    /// The objects to create first, namespaces before their contents.
    pub setup: Arc<[Value]>,
}

impl ModuleTrial {
    pub fn of(origin: &dyn Origin) -> Option<&Self> {
        (origin as &dyn Any).downcast_ref()
    }

    pub(crate) fn skipped_with_its_base(&self) -> Ending {
        Ending::NotApplicable(format!(
            "it starts as the scenario `{}` does, and that could not be applied",
            self.trial.base
        ))
    }

    pub(crate) fn beside(&self) -> &Arc<Beside> {
        self.module
            .beside_earlier
            .as_ref()
            .filter(|_| self.trial.kind == TrialKind::Revision)
            .unwrap_or(&self.module.beside)
    }

    /// The trial that applies one step's inputs from no state. `index` counts from 0.
    pub(crate) fn alone(&self, index: usize) -> Self {
        let steps = Vec::from_iter(self.trial.steps.get(index).cloned());
        let left_out = if index == 1 { self.trial.left_out.clone() } else { Vec::new() };
        Self { trial: Trial { kind: TrialKind::Control, steps, left_out, ..self.trial.clone() }, ..self.clone() }
    }

    /// The root module for each step.
    pub(crate) fn steps(&self) -> Vec<String> {
        let root = |(index, values)| self.earlier_at(index).unwrap_or(&self.module).call.with(values);
        self.trial.steps.iter().enumerate().map(root).collect()
    }

    /// The earlier revision, if a step applies that one. `index` counts from 0.
    pub fn earlier_at(&self, index: usize) -> Option<&Module> {
        self.module.earlier.as_deref().filter(|_| index == 0 && self.trial.kind == TrialKind::Revision)
    }

    /// The same, with these objects, which have nothing in them, beside its other setup objects.
    pub(crate) fn with_objects(&self, ids: &BTreeSet<ObjectId>) -> Self {
        if ids.is_empty() {
            return self.clone();
        }
        let mut setup = Vec::from_iter(ids.iter().map(ObjectId::empty_object).chain(self.setup.iter().cloned()));
        setup.sort_by_key(|object| object["kind"] != "Namespace");
        Self { setup: setup.into(), ..self.clone() }
    }
}
