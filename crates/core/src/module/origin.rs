//! One trial of one module, and which of its checks and namespaces follow from that.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::Value;

use super::{Module, Namespaces, Trial, TrialKind, namespace};
use crate::invariant::{Checks, Invariant};
use crate::observation::Diagnostic;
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
            TrialKind::Without | TrialKind::Flip { .. } | TrialKind::Revision | TrialKind::Control => false,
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

    /// The namespaces to create, by each step's plan from no state, or else the reason to skip the trial.
    pub fn expected_namespaces(&self, plans: &[Result<Namespaces, Diagnostic>]) -> Result<BTreeSet<String>, Ending> {
        let (mut steps, is_revision) = (Vec::new(), self.trial.kind == TrialKind::Revision);
        for (index, plan) in plans.iter().enumerate() {
            match plan {
                Ok(namespaces) => steps.push(namespaces),
                // The run itself will show why, with the evidence.
                Err(_) if self.trial.kind == TrialKind::Fresh => {}
                Err(_) if index == 0 && is_revision => return Ok(BTreeSet::new()),
                Err(_) if index == 0 => return Err(self.without_base()),
                Err(error) => return Err(self.refusal_of_inputs(error)),
            }
        }
        let mut expected: BTreeSet<_> = steps.iter().flat_map(|step| step.expected()).cloned().collect();
        if let Some(earlier) = steps.first().filter(|_| is_revision) {
            // Its users have what the earlier revision made, and the new one has to cope with that.
            expected.retain(|name| !earlier.made.contains(name));
        } else if let Some(name) = expected.iter().find(|name| steps.iter().any(|step| step.made.contains(*name))) {
            return Err(Ending::NotApplicable(format!(
                "the module makes the namespace {name} at one step and expects it to exist at another"
            )));
        }
        expected
            .retain(|name| !self.setup.iter().any(|it| it["kind"] == "Namespace" && it["metadata"]["name"] == *name));
        Ok(expected)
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

    /// The same, with these namespaces before its other setup objects.
    pub fn with_namespaces(&self, names: &BTreeSet<String>) -> Self {
        Self {
            setup: names.iter().map(|name| namespace(name)).chain(self.setup.iter().cloned()).collect(),
            ..self.clone()
        }
    }
}
