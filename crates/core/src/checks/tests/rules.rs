//! The rules that real providers seldom reach. `tests/verdicts.rs` shows each invariant on real binaries.

use std::path::Path;

use rstest::rstest;
use serde_json::{Value, json};

use super::recorded::judge_steps;
use crate::object::ObjectId;
use crate::observation::PlanKind;
use crate::observation::{Call, PlannedChange, ResourceChange, Snapshot, Twin, Values};
use crate::observation::{Observations, StepObservation};
use crate::scenario::Scenario;
use crate::verdict::Finding;

fn scenario(second_step: &str) -> Scenario {
    let text = format!("steps:\n  - apply: 'resource \"k_x\" \"y\" {{ m = {{ a = 1, b = 2 }} }}'\n  - {second_step}");
    Scenario::parse(Path::new("s.yaml"), &text).unwrap()
}

fn objects(spec: Value) -> Snapshot {
    let object = json!({"apiVersion": "v1", "kind": "X", "metadata": {"name": "y"}, "spec": spec});
    [(ObjectId::of(&object), object)].into()
}

fn applied() -> StepObservation {
    StepObservation { plan: Some(Call::default()), change: Some(Call::default()), ..StepObservation::default() }
}

fn findings(second_step: &str, second: StepObservation) -> Vec<Finding> {
    let writers = objects(Value::Null).into_keys().map(|id| (id, ["k".to_owned()].into())).collect();
    judge_steps(&scenario(second_step), &Observations { steps: vec![applied(), second], writers, ..Default::default() })
        .findings
}

fn against_twins(step: &str, live: Value, twins: &[Value]) -> Vec<String> {
    let twins = twins.iter().map(|spec| Twin { objects: objects(spec.clone()), ..Twin::default() }).collect();
    findings(step, StepObservation { live: objects(live), twins, ..applied() })
        .iter()
        .map(|it| it.signature().to_string())
        .collect()
}

#[rstest]
#[case::only_removed("remove: k_x.y.m.a", ["removal at /spec/left", "removal at /spec/other"])]
#[case::only_added("add: { to: k_x.y.m, hcl: c = 3 }", ["update at /spec/left", "update at /spec/other"])]
#[case::mixed("set: { at: k_x.y.m, hcl: '{ b = 3 }' }", ["removal at /spec/left", "update at /spec/other"])]
fn the_step_names_the_difference(#[case] step: &str, #[case] expected: [&str; 2]) {
    assert_eq!(against_twins(step, json!({"left": {}, "other": 1}), &[json!({"other": 2})]), expected);
}

#[test]
fn what_varies_between_twins_hides_only_itself() {
    let twins = [json!({"id": 2, "kept": {"id": 2}}), json!({"id": 3, "kept": {"id": 3}})];
    let found = against_twins("remove: k_x.y.m.a", json!({"id": 1, "left": 1}), &twins);
    assert_eq!(found, ["removal at /spec/kept", "removal at /spec/left"]);
}

fn replanned(kind: PlanKind, values: Value) -> Vec<Finding> {
    let change: Values = serde_json::from_value(values).unwrap();
    let values = vec![ResourceChange { address: "k_x.y".into(), action_reason: None, previous_address: None, change }];
    let changes = vec![PlannedChange { address: "k_x.y".into(), kind, ordered: false }];
    findings(
        "replan: 1",
        StepObservation { replans: vec![Call { changes, values, ..Call::default() }], ..StepObservation::default() },
    )
}

#[test]
fn a_replacement_is_told_by_what_forces_it() {
    let values = json!({
        "before": {"id": "1", "note": "", "spec": [{"size": 1}]},
        "after": {"note": null, "spec": [{"size": 2}]},
        "after_unknown": {"id": true},
        "replace_paths": [["spec", 0, "size"]],
    });
    let [found] = &replanned(PlanKind::Replace, values)[..] else { panic!("there should be one finding") };
    assert_eq!((found.path.as_deref(), &found.actual, &found.expected), (Some("spec[0].size"), &json!(1), &json!(2)));
    assert_eq!(found.detail.as_deref(), Some("Forces replacement: spec[0].size."));
}

#[rstest]
#[case::nothing_visible(json!({"before": {"a": 1}, "after": {"a": 1}}), None, Value::Null)]
#[case::only_unknown(json!({"before": {"a": 1}, "after": {}, "after_unknown": {"a": true}}), Some("a"), json!("(known after apply)"))]
#[case::only_blank(json!({"before": {"a": null}, "after": {"a": []}}), Some("a"), json!([]))]
#[case::sensitive(json!({"before": {"a": 1}, "after": {"a": 2}, "before_sensitive": {"a": true}}), Some("a"), json!("(sensitive)"))]
fn any_planned_change_is_a_finding(#[case] values: Value, #[case] path: Option<&str>, #[case] planned: Value) {
    let found = replanned(PlanKind::Update, values);
    assert_eq!(found.iter().map(|it| (it.path.as_deref(), &it.expected)).collect::<Vec<_>>(), [(path, &planned)]);
}
