//! Works out the inputs that call a function, as an example's may. A variable file cannot hold such a call.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::Value;
use tfconform_core::error::Fault;
use tfconform_core::executor::Executor;
use tfconform_core::hcl::is_configuration;
use tfconform_core::modules::project::{Project, ProjectModule};
use tfconform_core::scenario::{Scenario, Surroundings};

use super::Campaign;
use crate::constants::node_of;
use crate::inputs::InputSet;
use crate::{Trial, scenarios};

impl Campaign {
    /// The trials with plain values. An input that the engine cannot work out stays, and counts as made up.
    pub(super) async fn evaluate(&self, trials: Vec<Trial>, executor: &mut impl Executor) -> Result<Vec<Trial>, Fault> {
        let Some(first) = trials.first() else { return Ok(trials) };
        let edited = trials.iter().flat_map(|trial| &trial.steps).flat_map(|edits| edits.values().flatten());
        let all: BTreeSet<_> = first.set.values.values().chain(edited).filter(|it| calls_a_function(it)).collect();
        if all.is_empty() {
            return Ok(trials);
        }
        let new: Vec<_> = all.into_iter().filter(|it| !self.evaluated.borrow().contains_key(*it)).cloned().collect();
        if !new.is_empty() {
            let plans = executor.plan(self.scenario_of_outputs(first, &new)?).await?;
            let values =
                plans.steps.iter().map(|plan| plan.outputs.get("value").and_then(|it| it.get(0)).map(expression));
            self.evaluated.borrow_mut().extend(new.into_iter().zip(values));
        }

        let evaluated = self.evaluated.borrow();
        let put_in = |name: &String, value: &mut Arc<str>, guessed: &mut BTreeSet<String>| match evaluated.get(value) {
            Some(Some(plain)) => *value = plain.clone(),
            Some(None) => _ = guessed.insert(name.clone()),
            None => {}
        };
        let mut set = InputSet::clone(&first.set);
        for (name, value) in &mut set.values {
            put_in(name, value, &mut set.made_up);
        }
        let (set, mut trials) = (Arc::new(set), trials);
        for trial in &mut trials {
            trial.set = set.clone();
            for (name, value) in trial.steps.iter_mut().flatten().filter_map(|(name, it)| Some((name, it.as_mut()?))) {
                put_in(name, value, &mut trial.guessed);
            }
        }
        Ok(trials)
    }

    /// One step for each expression, in the module's folder without the module.
    pub(super) fn scenario_of_outputs(&self, trial: &Trial, expressions: &[Arc<str>]) -> Result<Scenario, Fault> {
        let Project { files, root, .. } = &*self.module.present.copy.project;
        let mut files = files.clone();
        files.retain(|path, _| !(is_configuration(path) && path.parent() == Some(root)));
        let modules = [(root.clone(), ProjectModule::default())].into();
        let project = Arc::new(Project { files, root: root.clone(), modules });
        let mut steps = Vec::new();
        for expression in expressions {
            // In a list, since an output of null is no output.
            let output = format!("output \"value\" {{\n  sensitive = true\n  value = [{expression}\n]\n}}\n");
            steps.push(self.module.step_of(scenarios::parse(&output)?, &project));
        }
        let surroundings = Surroundings { has_outputs: true, ..Surroundings::clone(&self.module.surroundings) };
        Ok(Scenario { steps, surroundings: Some(Arc::new(surroundings)), ..self.module.outline(trial) })
    }
}

fn calls_a_function(expression: &str) -> bool {
    expression.contains('(') && node_of(expression).is_some_and(|node| node.calls_a_function())
}

/// JSON is HCL, but for the two ways to open a template.
fn expression(value: &Value) -> Arc<str> {
    value.to_string().replace("${", "$${").replace("%{", "%%{").into()
}
