//! Comparisons of two stand-ins for a provider.

mod blocks;
mod hiding;
mod toy;

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use rstest::rstest;
use serde_json::{Value, json};
use tfconform_core::error::Fault;
use tfconform_core::executor::JobReport;
use tfconform_core::invariant::Invariant;
use tfconform_core::observation::{Behaviour, Call, Diagnostic, Occasion, PlanKind, PlannedChange, Record};
use tfconform_core::verdict::{Finding, Outcome};

use super::stand_in::optional;
use crate::{Budget, ScenarioFile};
use toy::{Build, SOUND, compare_with, failures, verdicts};

fn keeps_the_size(sent: &mut Value, before: Option<&Value>) {
    if let Some(before) = before
        && sent["size"].is_null()
    {
        sent["size"] = before["size"].clone();
    }
}

#[test]
fn a_build_that_does_the_same_is_unchanged_whatever_its_defects() {
    let flawed = Build { sends: keeps_the_size, ..SOUND };
    assert_eq!(verdicts(SOUND, SOUND), ["Unchanged toy"]);
    assert_eq!(verdicts(flawed, flawed), ["Unchanged toy"]);
}

#[test]
fn a_defect_is_one_regression_and_its_repair_is_a_fix() {
    let flawed = Build { sends: keeps_the_size, ..SOUND };
    assert_eq!(verdicts(SOUND, flawed), ["Regressed toy.size.not-removed"]);
    assert_eq!(verdicts(flawed, SOUND), ["Fixed toy.size.not-removed", "Unchanged toy"]);
}

#[test]
fn a_new_default_is_named_after_its_field_though_every_case_shows_it() {
    let sends = |sent: &mut Value, _: Option<&Value>| {
        if sent["mode"].is_null() {
            sent["mode"] = "Fast".into();
        }
    };
    let builds = [SOUND, Build { sends, ..SOUND }];
    assert_eq!(verdicts(builds[0], builds[1]), ["Regressed toy.mode.compatible"]);
    let allowed = compare_with(builds, None, true);
    assert!(allowed.verdicts[0].is_breaking() && !allowed.verdicts.iter().any(|verdict| verdict.fails()));
}

#[test]
fn an_update_that_wipes_another_field_is_found() {
    let sends = |sent: &mut Value, before: Option<&Value>| {
        if before.is_some_and(|it| it["size"] != sent["size"] && it["mode"] == sent["mode"]) {
            sent["mode"] = Value::Null;
        }
    };
    assert_eq!(verdicts(SOUND, Build { sends, ..SOUND }), ["Regressed toy.mode.stray-value"]);
}

#[test]
fn the_value_of_a_key_with_a_slash_is_changed() {
    let sends = |sent: &mut Value, before: Option<&Value>| {
        let pointer = "/labels/sweep.invalid~1a";
        if let Some((now, was)) = sent.pointer_mut(pointer).zip(before.and_then(|it| it.pointer(pointer))) {
            *now = was.clone();
        }
    };
    assert_eq!(verdicts(SOUND, Build { sends, ..SOUND }), ["Regressed toy.labels.sequence-not-changed"]);
}

#[rstest]
#[case::gone(|block: &mut Value| _ = block["attributes"].as_object_mut().unwrap().remove("size"), "size")]
#[case::required(|block: &mut Value| block["attributes"]["size"] = json!({"type": "string", "required": true}), "size")]
#[case::exposed(|block: &mut Value| block["attributes"]["token"] = optional("string"), "token")]
#[case::other_type(|block: &mut Value| block["attributes"]["labels"] = optional("string"), "labels")]
fn a_schema_that_takes_less_or_hides_less_is_one_finding(#[case] schema: fn(&mut Value), #[case] field: &str) {
    assert_eq!(verdicts(SOUND, Build { schema, ..SOUND }), [format!("Regressed toy.{field}.compatible")]);
}

#[test]
fn a_block_that_has_become_an_attribute_is_still_compared() {
    let schema = |block: &mut Value| {
        let nested = json!({"nesting_mode": "single", "attributes": {"cpu": optional("string")}});
        block["attributes"]["limits"] = json!({"nested_type": nested, "optional": true});
        block["block_types"] = json!({});
    };
    assert_eq!(verdicts(SOUND, Build { schema, ..SOUND }), ["Regressed toy.limits.compatible"]);
    let sends = |sent: &mut Value, _: Option<&Value>| {
        if let Some(cpu) = sent.pointer_mut("/limits/cpu") {
            *cpu = "0".into();
        }
    };
    let both = ["Regressed toy.limits.compatible", "Regressed toy.limits.cpu.compatible"];
    assert_eq!(verdicts(SOUND, Build { schema, sends, ..SOUND }), both);
}

#[test]
fn a_defect_in_a_new_field_is_a_regression() {
    let old = Build { schema: |block| _ = block["attributes"].as_object_mut().unwrap().remove("size"), ..SOUND };
    assert_eq!(verdicts(old, SOUND), ["Unchanged toy"]);
    assert_eq!(verdicts(old, Build { sends: keeps_the_size, ..SOUND }), ["Regressed toy.size.not-removed"]);
}

#[test]
fn a_budget_that_ends_before_the_quick_pass_gives_no_verdict() {
    let compared = compare_with([SOUND; 2], Some(Budget::new(Instant::now(), Duration::ZERO)), false);
    let outcomes: Vec<Outcome> = compared.verdicts.iter().map(|verdict| verdict.results[1].outcome()).collect();
    assert_eq!(outcomes, [Outcome::Error]);
}

fn has(file: &ScenarioFile, text: &str) -> bool {
    file.modules.iter().any(|module| module.contains(text))
}

fn plan_an_update(plan: &mut Call) {
    plan.changes.push(PlannedChange { address: "toy.subject".to_owned(), kind: PlanKind::Update, ordered: false });
}

fn remove_the_size(block: &mut Value) {
    block["attributes"].as_object_mut().unwrap().remove("size");
}

#[test]
fn an_allowed_break_does_not_hide_another_difference_of_its_step() {
    let sends = |sent: &mut Value, _: Option<&Value>| {
        if !sent["mode"].is_null() {
            sent["mode"] = "other".into();
        }
    };
    // With one optional field, only one trial hands over a state that has it.
    let schema = |block: &mut Value| {
        *block = json!({"attributes": {"name": {"type": "string", "required": true}, "mode": optional("string")}});
    };
    let takes_over = |file: &ScenarioFile, plan: &mut Call| {
        if has(file, "mode") {
            plan.crash = Some("panic: no such state".to_owned());
        }
    };
    let compared = compare_with([Build { schema, ..SOUND }, Build { schema, sends, takes_over, ..SOUND }], None, true);
    assert_eq!(failures(&compared), ["toy.mode.crash"]);
}

#[test]
fn a_fix_that_uses_up_the_budget_does_not_hide_a_regression_in_the_same_object() {
    const BUDGET: Duration = Duration::from_millis(500);
    let keeps_the_mode = |sent: &mut Value, before: Option<&Value>| {
        if let Some(before) = before
            && sent["mode"].is_null()
        {
            sent["mode"] = before["mode"].clone();
        }
    };
    let old = Build { sends: keeps_the_mode, reports: |_, _| std::thread::sleep(BUDGET), ..SOUND };
    let new = Build { sends: keeps_the_size, ..SOUND };
    let compared = compare_with([old, new], Some(Budget::new(Instant::now(), BUDGET)), false);
    // On a busy machine the budget may end even sooner.
    if compared.types[0].is_reached {
        assert_eq!(failures(&compared), ["toy.size.not-removed"]);
    } else {
        assert!(compared.verdicts.iter().any(|it| it.results[1].outcome() == Outcome::Error));
    }
}

#[test]
fn a_wait_that_now_crashes_is_a_regression() {
    let reports = |file: &ScenarioFile, report: &mut JobReport| {
        if has(file, "awaited") {
            report.result.findings.push(Finding::of_error(Invariant::NoCrash, 1, "the provider died"));
        }
    };
    assert_eq!(verdicts(SOUND, Build { reports, ..SOUND }), ["Regressed toy.crash"]);
}

#[test]
fn the_state_of_an_object_that_was_waited_for_is_handed_over() {
    let takes_over = |file: &ScenarioFile, plan: &mut Call| {
        if has(file, "awaited") {
            assert_eq!(file.text.matches("load_balancers: ready").count(), 1, "{}", file.text);
            plan_an_update(plan);
        }
    };
    assert_eq!(verdicts(SOUND, Build { takes_over, ..SOUND }), ["Regressed toy.compatible"]);
}

fn declare_an_alias(schema: &mut Value) {
    schema["resource_schemas"]["toy_old"] = schema["resource_schemas"]["toy"].clone();
}

#[test]
fn a_defect_in_a_move_that_only_the_new_build_makes_is_a_regression() {
    fn refusal() -> Call {
        Call { diagnostics: vec![Diagnostic { from_provider: true, ..Diagnostic::default() }], ..Call::default() }
    }
    let behaves = |file: &ScenarioFile, behaviour: &mut Behaviour| {
        for record in behaviour.records.iter_mut().filter(|it| it.step == 1 && has(file, "moved")) {
            record.plan = refusal();
        }
    };
    let reports = |file: &ScenarioFile, report: &mut JobReport| {
        if has(file, "moved") {
            report.observed.steps[1].plan = Some(refusal());
            report.result.findings.push(Finding::of_error(Invariant::Applies, 2, "it cannot move"));
            report.result.progress.ended_at = Some(2);
        }
    };
    let never_settles = |file: &ScenarioFile, report: &mut JobReport| {
        if has(file, "moved") {
            report.result.findings.push(Finding::new(Invariant::ZeroDiff, 2, "wrong-value", "it plans again"));
        }
    };
    let moving = Build { declares: declare_an_alias, ..SOUND };
    let refusing = Build { behaves, reports, ..moving };
    assert_eq!(failures(&compare_with([refusing, moving], None, false)), [""; 0]);
    let compared = compare_with([refusing, Build { reports: never_settles, ..moving }], None, false);
    assert!(matches!(failures(&compared)[..], [id] if id.ends_with("never-settles")), "{:?}", failures(&compared));
}

#[test]
fn a_block_that_has_become_a_plain_list_is_swept_as_a_new_field() {
    let schema = |block: &mut Value| {
        block["attributes"]["limits"] = optional(json!(["list", ["object", {"cpu": "string"}]]));
        block["block_types"] = json!({});
    };
    let sends = |sent: &mut Value, before: Option<&Value>| {
        if let Some(before) = before
            && sent["limits"].is_null()
        {
            sent["limits"] = before["limits"].clone();
        }
    };
    let compared = compare_with([SOUND, Build { schema, sends, ..SOUND }], None, true);
    assert_eq!(failures(&compared), ["toy.limits.not-removed"]);
}

#[test]
fn a_new_field_whose_update_wipes_an_old_one_is_a_regression() {
    let sends = |sent: &mut Value, before: Option<&Value>| {
        if before.is_some_and(|it| it["size"] != sent["size"]) {
            sent["mode"] = Value::Null;
        }
    };
    let found = verdicts(Build { schema: remove_the_size, ..SOUND }, Build { sends, ..SOUND });
    assert_eq!(found, ["Regressed toy.mode.sequence-stray-value"]);
}

#[test]
fn a_new_field_that_the_update_of_an_old_one_wipes_is_a_regression() {
    let sends = |sent: &mut Value, before: Option<&Value>| {
        if before.is_some_and(|it| it["mode"] != sent["mode"]) {
            sent["size"] = Value::Null;
        }
    };
    let found = verdicts(Build { schema: remove_the_size, ..SOUND }, Build { sends, ..SOUND });
    assert_eq!(found, ["Regressed toy.size.sequence-stray-value"]);
}

#[test]
fn a_new_field_is_not_blamed_for_what_the_update_of_an_old_one_does_too() {
    let sends = |sent: &mut Value, before: Option<&Value>| {
        if before.is_some_and(|it| it["size"] != sent["size"] || it["token"] != sent["token"]) {
            sent["mode"] = Value::Null;
        }
    };
    let found = verdicts(Build { schema: remove_the_size, sends, ..SOUND }, Build { sends, ..SOUND });
    assert_eq!(found, ["Unchanged toy"]);
}

#[test]
fn what_is_not_run_is_named_and_has_its_declaration_compared() {
    fn declare_all(schema: &mut Value) {
        declare_an_alias(schema);
        schema["ephemeral_resource_schemas"] = json!({"key": {"block": {"attributes": {"ttl": optional("number")}}}});
        schema["functions"] = json!({"decode": {"parameters": [{"type": "string"}], "return_type": "dynamic"}});
    }
    let declares = |schema: &mut Value| {
        declare_all(schema);
        schema["ephemeral_resource_schemas"]["key"]["block"] = json!({});
        schema["functions"]["decode"]["parameters"] = json!([{"type": "string"}, {"type": "bool"}]);
    };
    let compared = compare_with([Build { declares: declare_all, ..SOUND }, Build { declares, ..SOUND }], None, false);
    assert_eq!(failures(&compared), ["ephemeral.key.ttl.compatible", "function.decode.parameter_2.compatible"]);
    assert_eq!(compared.not_run, ["ephemeral.key", "function.decode", "toy_old"]);
}

#[test]
fn a_value_that_varies_is_noise_only_if_the_old_build_varies_it_too() {
    static RUNS: AtomicUsize = AtomicUsize::new(0);
    let behaves = |_: &ScenarioFile, behaviour: &mut Behaviour| {
        let stamp = RUNS.fetch_add(1, Ordering::Relaxed) + 1;
        for object in behaviour.records.iter_mut().flat_map(|record| record.live.values_mut()) {
            object["stamp"] = stamp.into();
        }
    };
    let restless = Build { behaves, ..SOUND };
    assert_eq!(verdicts(restless, restless), ["Unchanged toy"]);
    assert_eq!(verdicts(SOUND, restless), ["Regressed toy.compatible"]);
}

#[test]
fn a_fault_in_the_second_look_at_a_difference_gives_no_verdict() {
    static RUNS: AtomicUsize = AtomicUsize::new(0);
    let behaves = |_: &ScenarioFile, behaviour: &mut Behaviour| {
        if RUNS.fetch_add(1, Ordering::Relaxed) == 1 {
            behaviour.fault = Some(Fault::Engine("it did not start".to_owned()));
        }
    };
    let takes_over = |file: &ScenarioFile, plan: &mut Call| {
        if !has(file, "size") && !has(file, "mode") {
            plan_an_update(plan);
        }
    };
    let compared = compare_with([SOUND, Build { behaves, takes_over, ..SOUND }], None, false);
    let outcomes: Vec<Outcome> = compared.verdicts.iter().map(|verdict| verdict.results[1].outcome()).collect();
    assert_eq!(outcomes, [Outcome::Error]);
}

#[test]
fn a_computed_attribute_that_is_no_longer_filled_is_a_break() {
    fn store(behaviour: &mut Behaviour, uid: &str) {
        for record in &mut behaviour.records {
            record.state = record.live.keys().map(|id| (format!("toy.{}", id.name), json!({"uid": uid}))).collect();
        }
    }
    let schema = |block: &mut Value| block["attributes"]["uid"] = json!({"type": "string", "computed": true});
    let old = Build { schema, behaves: |_, behaviour| store(behaviour, "one"), ..SOUND };
    assert_eq!(verdicts(old, Build { behaves: |_, behaviour| store(behaviour, "another"), ..old }), ["Unchanged toy"]);
    let emptied = Build { behaves: |_, behaviour| store(behaviour, ""), ..old };
    assert_eq!(verdicts(old, emptied), ["Regressed toy.uid.compatible"]);
}

#[test]
fn a_crash_on_the_old_state_is_no_break_that_can_be_allowed() {
    let takes_over = |_: &ScenarioFile, plan: &mut Call| plan.crash = Some("panic: no such state".to_owned());
    let compared = compare_with([SOUND, Build { takes_over, ..SOUND }], None, true);
    assert_eq!(failures(&compared), ["toy.crash"]);
    assert_eq!(compared.verdicts[0].results[1].findings[0].invariant, Invariant::NoCrash);
}

#[test]
fn an_id_that_is_only_computed_now_is_no_break() {
    let old =
        |block: &mut Value| block["attributes"]["id"] = json!({"type": "string", "optional": true, "computed": true});
    let new = |block: &mut Value| block["attributes"]["id"] = json!({"type": "string", "computed": true});
    assert_eq!(verdicts(Build { schema: old, ..SOUND }, Build { schema: new, ..SOUND }), ["Unchanged toy"]);
}

/// Adds a read of a data source after each apply, which gives a value for each object.
fn read_back(behaviour: &mut Behaviour, value_of: fn(&Value) -> Value) {
    for applied in behaviour.records.clone().iter().filter(|it| it.occasion == Occasion::Apply) {
        let mut record = Record::new(applied.step, Occasion::DataSource, Call::default());
        for (id, object) in &applied.live {
            record.state.insert(format!("data.toy.{}", id.name), json!({"measure": value_of(object)}));
        }
        behaviour.records.push(record);
    }
}

#[test]
fn a_data_source_has_to_give_what_it_gave_and_may_give_more() {
    let gives_a = Build { behaves: |_, it| read_back(it, |_| json!("a")), ..SOUND };
    let gives_b = Build { behaves: |_, it| read_back(it, |_| json!("b")), ..SOUND };
    let gives_nothing = Build { behaves: |_, it| read_back(it, |_| Value::Null), ..SOUND };
    assert_eq!(verdicts(gives_a, gives_b), ["Regressed toy.compatible"]);
    assert_eq!(verdicts(gives_a, gives_nothing), ["Regressed toy.compatible"]);
    assert_eq!(verdicts(gives_nothing, gives_a), ["Unchanged toy"]);
}

#[test]
fn a_new_attribute_of_the_resource_does_not_hide_its_data_source() {
    let old = |_: &ScenarioFile, behaviour: &mut Behaviour| {
        behaviour.records[0].state.insert("toy.subject".into(), json!({}));
        read_back(behaviour, |_| json!("a"));
    };
    let new = |_: &ScenarioFile, behaviour: &mut Behaviour| {
        behaviour.records[0].state.insert("toy.subject".into(), json!({"extra": "x"}));
        read_back(behaviour, |_| json!("b"));
    };
    let builds = [Build { behaves: old, ..SOUND }, Build { behaves: new, ..SOUND }];
    assert_eq!(failures(&compare_with(builds, None, false)), ["toy.compatible"]);
}

#[test]
fn a_data_source_that_gives_a_constant_is_a_break() {
    let old = Build { behaves: |_, it| read_back(it, |object| object["size"].clone()), ..SOUND };
    let new = Build { behaves: |_, it| read_back(it, |_| json!("fixed")), ..SOUND };
    assert_eq!(failures(&compare_with([old, new], None, false)), ["toy.size.compatible"]);
}

#[test]
fn a_data_source_that_only_follows_a_repair_is_no_break() {
    let behaves = |_: &ScenarioFile, it: &mut Behaviour| read_back(it, |object| object["size"].clone());
    let builds = [Build { behaves, sends: keeps_the_size, ..SOUND }, Build { behaves, ..SOUND }];
    assert_eq!(failures(&compare_with(builds, None, false)), [""; 0]);
}
