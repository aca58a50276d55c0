//! Comparisons of two stand-ins for a provider, each of which is a function from a configuration to an object.

mod hiding;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use rstest::rstest;
use serde_json::{Value, json};
use tfconform_core::error::Fault;
use tfconform_core::event::Events;
use tfconform_core::executor::{JobReport, Purpose};
use tfconform_core::hcl::Config;
use tfconform_core::input::yaml::Document;
use tfconform_core::invariant::Invariant;
use tfconform_core::object::ObjectId;
use tfconform_core::object::diff::differences;
use tfconform_core::observation::{
    Behaviour, Call, Diagnostic, Occasion, PlanKind, PlannedChange, Probes, Record, Snapshot, StepObservation,
};
use tfconform_core::verdict::{Finding, Location, Outcome, ScenarioResult};

use super::stand_in::{blank, optional, single};
use crate::{Bench, Budget, CaseType, Cell, Compared, Comparison, ScenarioFile, Seat, Selection};

#[derive(Clone, Copy)]
struct Build {
    /// Changes the block of the type `toy`.
    schema: fn(&mut Value),
    /// Changes the fields that it sends, given those that the object had.
    sends: fn(&mut Value, Option<&Value>),
    /// Changes the provider's whole schema.
    declares: fn(&mut Value),
    /// Changes what is recorded of it.
    behaves: fn(&ScenarioFile, &mut Behaviour),
    /// Changes its plan for the old build's state.
    takes_over: fn(&ScenarioFile, &mut Call),
    /// Changes what the checks report.
    reports: fn(&ScenarioFile, &mut JobReport),
}

const SOUND: Build = Build {
    schema: |_| {},
    sends: |_, _| {},
    declares: |_| {},
    behaves: |_, _| {},
    takes_over: |_, _| {},
    reports: |_, _| {},
};

const HINTS: &str = r#"
resources: [{ type: toy, aliases: [toy_old], base: { name: "{name}" } }]
waiting: { toy: [{ name: "{name}", size: awaited }] }
"#;

impl Build {
    /// The objects after each step. Without `history`, each step is a fresh create.
    fn apply(&self, file: &ScenarioFile, has_history: bool) -> Vec<Snapshot> {
        let mut steps: Vec<Snapshot> = Vec::new();
        for module in &file.modules {
            let mut live = Snapshot::new();
            for mut resource in Config::parse(module).unwrap().without_history().literal_resources().unwrap() {
                let mut object = json!({"apiVersion": "v1", "kind": "Toy", "metadata": {"name": resource.name}});
                let id = ObjectId::of(&object);
                let before = if has_history { steps.last().and_then(|it| it.get(&id)) } else { None };
                if let Some(block) = resource.body.pointer("/limits/0").cloned() {
                    resource.body["limits"] = block;
                }
                (self.sends)(&mut resource.body, before);
                for (name, value) in resource.body.as_object().unwrap().iter().filter(|(_, it)| !it.is_null()) {
                    object[name] = value.clone();
                }
                live.insert(id, object);
            }
            steps.push(live);
        }
        steps
    }
}

struct Builds([Build; 2]);

impl Bench for Builds {
    fn blank(&self, cell: Cell) -> ScenarioResult {
        ScenarioResult { provider: format!("toy@{}", cell.0), ..blank() }
    }

    fn simulates_nodes(&self, _: Cell) -> bool {
        true
    }

    fn seats(&self, _: Cell, _: usize) -> usize {
        2
    }

    fn say(&self, _: &str) {}

    async fn provider_schema(&self, cell: Cell) -> Result<Value, Fault> {
        let attributes = json!({
            "name": {"type": "string", "required": true}, "size": optional("string"), "mode": optional("string"),
            "labels": optional(json!(["map", "string"])), "token": {"type": "string", "optional": true, "sensitive": true},
        });
        let limits = single(0, json!({"attributes": {"cpu": optional("string")}}));
        let mut block = json!({"attributes": attributes, "block_types": {"limits": limits}});
        (self.0[cell.0].schema)(&mut block);
        let mut schema = json!({"resource_schemas": {"toy": {"block": block}}});
        (self.0[cell.0].declares)(&mut schema);
        Ok(schema)
    }

    async fn openapi(&self, _: Cell, _: &str) -> Result<Option<Value>, Fault> {
        Ok(None)
    }

    /// It checks only that an update leaves what a fresh create does.
    async fn run(&self, _: Seat, cell: Cell, file: &ScenarioFile, _: Purpose) -> Result<JobReport, Fault> {
        let build = self.0[cell.0];
        let mut report = JobReport::of(ScenarioResult { scenario: file.id.clone(), ..self.blank(cell) });
        for (index, (live, fresh)) in build.apply(file, true).into_iter().zip(build.apply(file, false)).enumerate() {
            for (id, object) in &live {
                for difference in differences(object, &fresh[id]) {
                    let mut finding = Finding::new(Invariant::Update, index + 1, "wrong-value", "it differs");
                    finding.path = Location::of(&difference.path);
                    finding.resource = Some(id.name.clone());
                    report.result.findings.push(finding);
                }
            }
            let before = report.observed.steps.last().map_or(Snapshot::new(), |step| step.live.clone());
            report.observed.steps.push(StepObservation { before, live, ..StepObservation::default() });
        }
        (build.reports)(file, &mut report);
        Ok(report)
    }

    async fn observe(
        &self,
        _: Seat,
        builds: [(Cell, &ScenarioFile); 2],
        probes: &Probes,
        _: Purpose,
    ) -> Result<[Behaviour; 2], Fault> {
        tokio::task::yield_now().await;
        Ok(builds.map(|(cell, file)| {
            let mut writers = BTreeMap::new();
            let mut records = Vec::new();
            for (step, live) in self.0[cell.0].apply(file, true).into_iter().enumerate() {
                writers.extend(live.keys().map(|id| (id.clone(), ["toy".to_owned()].into())));
                records.push(Record { live, ..Record::new(step, Occasion::Apply, Call::default()) });
            }
            records.push(Record::new(0, Occasion::Replan, Call::default()));
            if probes.hands_over && cell.0 == 0 {
                let mut plan = Call::default();
                (self.0[1].takes_over)(file, &mut plan);
                records.push(Record::new(0, Occasion::Handover, plan));
            }
            let mut behaviour = Behaviour { records, writers, fault: None };
            (self.0[cell.0].behaves)(file, &mut behaviour);
            behaviour
        }))
    }
}

fn compare_with(builds: [Build; 2], budget: Option<Budget>, allows_breaking: bool) -> Compared {
    let hints = Document::new("hints", HINTS);
    let mut selection = Selection::parse(&[], &[], &[hints]).unwrap();
    selection.case_types = CaseType::ALL.into();
    selection.checks = [Invariant::Wait].into_iter().collect();
    let events = &Events::new(|_| {});
    let comparison =
        Comparison { selection: &selection, cells: [Cell(0), Cell(1)], shard: None, budget, allows_breaking, events };
    let (compared, error) = futures::executor::block_on(comparison.run(&Builds(builds))).unwrap();
    assert!(error.is_none());
    compared
}

/// Each verdict as its direction and its id.
fn verdicts(old: Build, new: Build) -> Vec<String> {
    let compared = compare_with([old, new], None, false);
    compared.verdicts.iter().map(|it| format!("{:?} {}", it.change.change, it.change.scenario)).collect()
}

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

/// The ids of the verdicts that fail.
fn failures(compared: &Compared) -> Vec<&str> {
    compared.verdicts.iter().filter(|it| it.fails()).map(|it| it.change.scenario.as_str()).collect()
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
