//! Which trials are applied, and which together. The executor is a stand-in with neither an engine nor a cluster.

use futures::executor::block_on;
use serde_json::json;
use tfconform_core::error::Fault;
use tfconform_core::executor::{Executor, Explored, FreshPlan, FreshPlans, JobReport, PlannedBlock, Purpose};
use tfconform_core::invariant::{Checks, Invariant};
use tfconform_core::object::ObjectId;
use tfconform_core::observation::{PlanKind, PlannedChange};
use tfconform_core::scenario::{Scenario, Step};
use tfconform_core::verdict::{Finding, ScenarioResult};

use super::*;
use crate::Campaign;

/// Each resource's name, with the inputs that it uses. `hidden` exists only with `on`.
const RESOURCES: [(&str, &[&str]); 4] =
    [("a", &["a"]), ("b", &["b", "shared"]), ("bad", &["bad"]), ("hidden", &["hidden"])];

#[derive(Default)]
struct StandIn {
    takes_short_cuts: bool,
    /// The inputs of the second step of each run that has one.
    applied: Vec<String>,
}

fn inputs(step: &Step) -> Vec<&str> {
    step.config.nodes().iter().map(|node| node.name.as_str()).collect()
}

fn plan(step: &Step) -> FreshPlan {
    let (mut plan, given) = (FreshPlan::default(), inputs(step));
    for (name, uses) in RESOURCES.iter().filter(|(name, _)| *name != "hidden" || given.contains(&"on")) {
        let config = json!([name, uses.iter().filter(|input| given.contains(input)).collect::<Vec<_>>()]);
        plan.blocks.push(PlannedBlock { resource_type: "kubernetes_x".into(), config, planned: json!({"name": name}) });
        let address = format!("kubernetes_x.{name}");
        plan.call.changes.push(PlannedChange { address, kind: PlanKind::Create, ordered: false });
    }
    plan
}

impl Executor for StandIn {
    async fn run(&mut self, scenario: Scenario, _: Purpose) -> JobReport {
        let second = scenario.steps.get(1).map(inputs).unwrap_or_default();
        self.applied.extend((!second.is_empty()).then(|| second.join("+")));
        let finding = Finding {
            resource: Some("kubernetes_x.bad".into()),
            object: Some("X/default/bad".into()),
            ..Finding::of_error(Invariant::Removal, 3, "it stays")
        };
        let findings = Vec::from_iter(second.contains(&"bad").then_some(finding));
        let step = json!({"plan": {}, "change": {}, "requests": [{"method": "POST", "url": "/", "status": 201}]});
        let observed = serde_json::from_value(json!({"steps": vec![step; scenario.steps.len()]})).unwrap();
        JobReport {
            observed,
            ..JobReport::of(ScenarioResult { scenario: scenario.id, findings, ..Default::default() })
        }
    }

    async fn plan(&mut self, scenario: Scenario) -> Result<FreshPlans, Fault> {
        Ok(FreshPlans { steps: scenario.steps.iter().map(plan).collect(), ..FreshPlans::default() })
    }

    async fn explore(&mut self, _: Scenario) -> Result<Explored, Fault> {
        panic!("a run that shows no need and no error is not explored")
    }

    fn checks(&self) -> Checks {
        Checks::default()
    }

    async fn has(&mut self, _: &ObjectId) -> Result<bool, Fault> {
        Ok(true)
    }

    fn say(&self, _: &str) {}

    fn takes_short_cuts(&self) -> bool {
        self.takes_short_cuts
    }
}

/// Each result's id, its outcome and the inputs that it exercised.
fn results(executor: &mut StandIn) -> Vec<String> {
    let mut main = "variable \"on\" { default = false }\n".to_owned();
    for name in ["a", "b", "bad", "hidden", "idle", "shared"] {
        main += &format!("variable \"{name}\" {{ default = null }}\n");
    }
    for (name, uses) in RESOURCES {
        let count = if name == "hidden" { "var.on ? 1 : 0" } else { "1" };
        main += &format!(
            "resource \"kubernetes_x\" \"{name}\" {{\n count = {count}\n all = [var.{}]\n}}\n",
            uses.join(", var.")
        );
    }
    let Read { module, trials } = read(&[("main.tf", &main)]).unwrap();
    let campaign = Campaign::new(module, ScenarioResult::default(), None, true);
    let (mut tasks, mut lines) = (Campaign::tasks(trials), Vec::new());
    while !tasks.is_empty() {
        let progress = block_on(campaign.work(tasks.remove(0), executor));
        tasks.extend(progress.next);
        for JobReport { result, .. } in progress.reports {
            let exercised = Vec::from_iter(result.exercised.iter().flat_map(|it| it.inputs.clone()));
            lines.push(format!("{} {} {}", result.scenario, result.outcome(), exercised.join("+")).trim().to_owned());
        }
    }
    lines.sort();
    lines
}

#[test]
fn inputs_of_different_resources_are_applied_together_and_the_verdicts_are_those_of_single_runs() {
    let (mut quick, mut plain) = (StandIn { takes_short_cuts: true, ..StandIn::default() }, StandIn::default());
    let expected = [
        "defaults pass",
        "defaults-with-a pass a",
        "defaults-with-b pass b",
        "defaults-with-bad fail bad",
        "defaults-with-hidden pass hidden",
        "defaults-with-idle pass",
        "defaults-with-on-true pass on",
        "defaults-with-shared pass shared",
    ];
    assert_eq!(results(&mut quick), expected);
    assert_eq!(results(&mut plain), expected);
    assert_eq!(quick.applied, ["a+b+bad", "hidden+on", "on", "shared", "bad", "a+b"]);
    assert_eq!(plain.applied, ["a", "b", "bad", "hidden+on", "idle", "on", "shared"]);
}
