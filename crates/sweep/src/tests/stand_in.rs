//! A stand-in for the engine and the provider, whose schema and defects a test makes up.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use tfconform_core::error::Fault;
use tfconform_core::event::Events;
use tfconform_core::executor::{JobReport, Purpose};
use tfconform_core::invariant::Checks;
use tfconform_core::object::ObjectId;
use tfconform_core::observation::{Behaviour, Observations, Probes, Snapshot, StepObservation};
use tfconform_core::verdict::excuse::Unchecked;
use tfconform_core::verdict::{Finding, ScenarioResult, Shard};

use crate::causes::groups::SeparateIds;
use crate::workers::Sweep;
use crate::{Bench, Cell, ScenarioFile, Seat, Selection, SweepResult};

pub(super) fn blank() -> ScenarioResult {
    let result = json!({"scenario": "", "provider": "", "engine": "", "cluster": "", "outcome": "pass", "seconds": 0});
    serde_json::from_value(result).unwrap()
}

pub(super) fn optional(r#type: impl Into<Value>) -> Value {
    json!({"type": r#type.into(), "optional": true})
}

/// A block that cannot repeat.
pub(super) fn single(min: u8, block: Value) -> Value {
    json!({"nesting_mode": "list", "min_items": min, "max_items": 1, "block": block})
}

pub(super) fn ids(result: &SweepResult) -> Vec<&str> {
    result.findings().iter().map(|found| found.confirmation.file.id.as_str()).collect()
}

#[derive(Clone, Copy)]
pub(super) struct StandIn {
    /// The resource types, by name.
    pub schema: fn() -> Value,
    /// What these checks find in a step from one configuration of an object to the next.
    pub findings: fn(&Checks, Option<&str>, &str) -> Vec<Finding>,
    /// The check that cannot be made on a configuration, given the name of its resource.
    pub unchecked: fn(&str, &str) -> Option<Unchecked>,
    pub workers: usize,
}

impl StandIn {
    pub fn sweep(&self, selection: &Selection, shard: Option<Shard>, separate: &SeparateIds) -> SweepResult {
        let sweep =
            Sweep { selection, shard, separate, budget: None, events: &Events::new(|_| {}), counts: &|_, _, _| true };
        futures::executor::block_on(sweep.run(self, Cell(0), |_, _| Ok(()))).unwrap().0
    }
}

impl Bench for StandIn {
    fn blank(&self, _: Cell) -> ScenarioResult {
        blank()
    }

    fn simulates_nodes(&self, _: Cell) -> bool {
        true
    }

    fn seats(&self, _: Cell, _: usize) -> usize {
        self.workers
    }

    fn say(&self, _: &str) {}

    async fn provider_schema(&self, _: Cell) -> Result<Value, Fault> {
        Ok(json!({"resource_schemas": (self.schema)()}))
    }

    async fn openapi(&self, _: Cell, _: &str) -> Result<Option<Value>, Fault> {
        Ok(None)
    }

    async fn run(&self, _: Seat, _: Cell, file: &ScenarioFile, _: Purpose) -> Result<JobReport, Fault> {
        tokio::task::yield_now().await;
        let (mut result, mut observed) =
            (ScenarioResult { scenario: file.id.clone(), ..blank() }, Observations::default());
        let (mut earlier, mut live) = (BTreeMap::new(), Snapshot::new());
        for (module, step) in file.modules.iter().zip(1..) {
            let before = live.clone();
            for resource in module.split("resource ").skip(1) {
                let name = resource.split('"').nth(3).unwrap();
                let previous = earlier.insert(name, resource);
                let found = (self.findings)(&file.checks, previous, resource);
                result.unchecked.extend((self.unchecked)(name, resource).filter(|it| file.checks.includes(it.check)));
                result.findings.extend(found.into_iter().map(|it| Finding {
                    step,
                    resource: Some(name.to_owned()),
                    ..it
                }));
                let object = json!({
                    "apiVersion": "v1", "kind": "Toy", "metadata": {"name": name}, "text": resource,
                    "behavior": {"down": {"window": resource.contains("up {").then_some(step)}},
                });
                live.insert(ObjectId::of(&object), object);
            }
            observed.steps.push(StepObservation { before, live: live.clone(), ..StepObservation::default() });
        }

        Ok(JobReport { observed, ..JobReport::of(result) })
    }

    async fn observe(
        &self,
        _: Seat,
        _: [(Cell, &ScenarioFile); 2],
        _: &Probes,
        _: Purpose,
    ) -> Result<[Behaviour; 2], Fault> {
        panic!("the sweep of one provider observes nothing")
    }
}
