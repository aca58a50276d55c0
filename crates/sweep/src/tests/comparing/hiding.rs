//! What must not hide a regression: a fix, a failure that comes and goes, and the end of the budget.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;

use tfconform_core::observation::{ResourceChange, Snapshot, Values};
use tfconform_core::verdict::{Kind, Location};

use super::*;
use crate::tests::stand_in::single;

fn leaves_its_object(file: &ScenarioFile, report: &mut JobReport) {
    let finding = Finding::of_error(Invariant::Destroy, file.modules.len(), "it survives");
    report.result.findings.push(finding);
}

fn sets_the_size(file: &ScenarioFile) -> bool {
    file.modules[0].contains("size") && !has(file, "awaited")
}

fn rejection() -> Call {
    let error = Diagnostic { from_provider: true, is_from_validation: true, ..Diagnostic::default() };
    Call { diagnostics: vec![error], ..Call::default() }
}

fn crashes_in_the_destroy(file: &ScenarioFile, report: &mut JobReport) {
    let kind = Kind::CRASH.within(Kind::ON_DESTROY);
    report.result.findings.push(Finding::new(Invariant::NoCrash, file.modules.len(), kind, "it died"));
}

#[rstest]
fn a_fix_of_the_destroy_does_not_excuse_a_new_default(
    #[values(leaves_its_object, crashes_in_the_destroy)] reports: fn(&ScenarioFile, &mut JobReport),
) {
    let sends = |sent: &mut Value, _: Option<&Value>| {
        if sent["mode"].is_null() {
            sent["mode"] = "Fast".into();
        }
    };
    let compared = compare_with([Build { reports, ..SOUND }, Build { sends, ..SOUND }], None, false);
    assert_eq!(failures(&compared), ["toy.mode.compatible"]);
}

#[test]
fn a_defect_of_the_destroy_does_not_excuse_a_value_that_is_now_rejected() {
    let behaves = |file: &ScenarioFile, behaviour: &mut Behaviour| {
        if sets_the_size(file) {
            behaviour.records[0].plan = rejection();
        }
    };
    let reports = |file: &ScenarioFile, report: &mut JobReport| {
        if sets_the_size(file) {
            report.observed.steps[0].plan = Some(rejection());
        }
    };
    let found = verdicts(Build { reports: leaves_its_object, ..SOUND }, Build { behaves, reports, ..SOUND });
    assert_eq!(found, ["Regressed toy.size.refused"]);
}

#[test]
fn a_base_that_fails_once_is_run_again_and_that_is_listed() {
    static HAS_FAILED: AtomicBool = AtomicBool::new(false);
    let behaves = |_: &ScenarioFile, behaviour: &mut Behaviour| {
        if !HAS_FAILED.swap(true, Ordering::Relaxed) {
            behaviour.records[0].plan = rejection();
        }
    };
    let compared = compare_with([SOUND, Build { behaves, sends: keeps_the_size, ..SOUND }], None, false);
    assert_eq!(failures(&compared), ["toy.size.not-removed"]);
    assert!(compared.harmless.iter().any(|(_, what)| what.ends_with("not in each run")), "{:?}", compared.harmless);
}

#[test]
fn a_full_object_that_uses_up_the_budget_on_the_old_build_is_no_pass() {
    const BUDGET: Duration = Duration::from_millis(500);
    let behaves = |file: &ScenarioFile, behaviour: &mut Behaviour| {
        if has(file, "size") && has(file, "labels") {
            std::thread::sleep(BUDGET);
            behaviour.fault = Some(Fault::Engine("it took too long".to_owned()));
        }
    };
    let builds = [Build { behaves, ..SOUND }, Build { sends: keeps_the_size, ..SOUND }];
    let compared = compare_with(builds, Some(Budget::new(Instant::now(), BUDGET)), false);
    // On a busy machine the budget may end even sooner, which gives no verdict.
    let is_red = |outcome| matches!(outcome, Outcome::Fail | Outcome::Error);
    assert!(compared.verdicts.iter().any(|it| is_red(it.results[1].outcome())));
}

#[test]
fn a_type_whose_schema_has_changed_is_moved_before_its_edge_cases() {
    static HAS_MOVED: AtomicBool = AtomicBool::new(false);
    static EMPTY_BLOCKS: AtomicUsize = AtomicUsize::new(0);
    let behaves = |file: &ScenarioFile, _: &mut Behaviour| {
        HAS_MOVED.fetch_or(has(file, "moved"), Ordering::Relaxed);
        let first: String = file.modules[0].split_whitespace().collect();
        if first.contains("limits{}") {
            EMPTY_BLOCKS.fetch_add(1, Ordering::Relaxed);
            assert!(HAS_MOVED.load(Ordering::Relaxed));
        }
    };
    let old = Build { declares: declare_an_alias, ..SOUND };
    let schema = |block: &mut Value| block["attributes"]["size"]["description"] = "Reworded.".into();
    compare_with([old, Build { schema, behaves, ..old }], None, false);
    assert!(EMPTY_BLOCKS.load(Ordering::Relaxed) > 0);
}

#[rstest]
#[case::never_settles(true, &["toy.size.error-swallowed"])]
#[case::is_as_configured(false, &[])]
fn an_error_that_is_no_longer_reported_is_a_regression_unless_it_did_no_harm(
    #[case] does_harm: bool,
    #[case] expected: &[&str],
) {
    let behaves = |file: &ScenarioFile, behaviour: &mut Behaviour| {
        if sets_the_size(file) {
            behaviour.records[0].plan = rejection();
        }
    };
    fn meets_a_refusal(_: &ScenarioFile, report: &mut JobReport) {
        let request = json!({"method": "PUT", "url": "/toy", "status": 422, "refusal": "it is too large"});
        report.observed.steps[0].requests.push(serde_json::from_value(request).unwrap());
        report.observed.steps[0].change = Some(Call::default());
    }
    let never_settles = |file: &ScenarioFile, report: &mut JobReport| {
        meets_a_refusal(file, report);
        report.result.findings.push(Finding::new(Invariant::ZeroDiff, 1, "wrong-value", "it plans again"));
    };
    let new = Build { reports: if does_harm { never_settles } else { meets_a_refusal }, ..SOUND };
    assert_eq!(
        failures(&compare_with([Build { behaves, reports: meets_a_refusal, ..SOUND }, new], None, true)),
        expected
    );
}

#[test]
fn an_allowed_break_in_a_situation_does_not_hide_a_like_one_in_a_field() {
    let behaves = |file: &ScenarioFile, behaviour: &mut Behaviour| {
        let first: String = file.modules[0].split_whitespace().collect();
        if has(file, "awaited") || first.contains("limits{}") {
            behaviour.records[0].plan = rejection();
        }
    };
    // With one seat, the break in the situation is known before the other shows.
    let compared = compare_with([SOUND, Build { behaves, seats: 1, ..SOUND }], None, true);
    let breaks: Vec<&str> = compared.verdicts.iter().filter(|it| it.is_breaking()).map(|it| &*it.field).collect();
    assert_eq!(breaks, ["toy", "toy.limits"]);
}

#[test]
fn a_confirmed_fault_of_the_old_fields_does_not_excuse_an_unconfirmed_one_of_a_new_field() {
    const BUDGET: Duration = Duration::from_secs(2);
    // The new field in `limits` shows this fault of its block, which is confirmed first.
    fn strays(sent: &mut Value, before: Option<&Value>) {
        if before.is_some_and(|it| it["limits"] != sent["limits"]) {
            sent["mode"] = "stray".into();
        }
    }
    let schema = |block: &mut Value| {
        block["block_types"]["limits"]["block"]["attributes"]["memory"] = optional("string");
        block["block_types"]["zone"] = single(0, json!({"attributes": {"size": optional("string")}}));
    };
    let sends = |sent: &mut Value, before: Option<&Value>| {
        strays(sent, before);
        if let Some(zone) = sent.pointer_mut("/zone/0") {
            keeps_the_size(zone, before.and_then(|it| it.pointer("/zone/0")));
        }
    };
    let reports = |file: &ScenarioFile, _: &mut JobReport| {
        if file.id.starts_with("toy.limits") {
            std::thread::sleep(BUDGET);
        }
    };
    let builds = [Build { sends: strays, ..SOUND }, Build { schema, sends, reports, ..SOUND }];
    let compared = compare_with(builds, Some(Budget::new(Instant::now(), BUDGET)), false);
    let outcomes: Vec<Outcome> = compared.verdicts.iter().map(|verdict| verdict.results[1].outcome()).collect();
    assert_eq!(outcomes, [Outcome::Error]);
}

/// Has the plan of each apply replace the objects in which the value at `pointer` changes.
fn replace_for(pointer: &str, behaviour: &mut Behaviour) {
    let path: Vec<Value> = pointer.split('/').skip(1).filter(|name| *name != "0").map(Value::from).collect();
    let mut before = Snapshot::new();
    for record in behaviour.records.iter_mut().filter(|record| record.occasion == Occasion::Apply) {
        for (id, object) in &record.live {
            if before.get(id).is_some_and(|it| it.pointer(pointer) != object.pointer(pointer)) {
                let address = format!("toy.{}", id.name);
                let change = Values { replace_paths: vec![path.clone()], ..Values::default() };
                let plan = &mut record.plan;
                plan.changes.push(PlannedChange { address: address.clone(), kind: PlanKind::Replace, ordered: false });
                plan.values.push(ResourceChange { address, action_reason: None, previous_address: None, change });
            }
        }
        before.clone_from(&record.live);
    }
}

#[test]
fn a_field_that_forces_a_replacement_does_not_hide_the_update_of_one_in_the_same_object() {
    const ZONES: &str = "/a/0/b/0/c/0/zones";
    const TAG: &str = "/a/0/b/0/c/0/tags/sweep.invalid~1a";
    let schema = |block: &mut Value| {
        let map = optional(json!(["map", "string"]));
        let c = single(0, json!({"attributes": {"tags": map, "zones": map}}));
        let b = single(0, json!({"block_types": {"c": c}}));
        block["block_types"]["a"] = single(0, json!({"block_types": {"b": b}}));
    };
    let sends = |sent: &mut Value, before: Option<&Value>| {
        let updated = before.filter(|it| it.pointer(ZONES) == sent.pointer(ZONES));
        if let Some((now, was)) = sent.pointer_mut(TAG).zip(updated.and_then(|it| it.pointer(TAG))) {
            *now = was.clone();
        }
    };
    let old = Build { schema, behaves: |_, behaviour| replace_for(ZONES, behaviour), ..SOUND };
    assert_eq!(verdicts(old, Build { sends, ..old }), ["Regressed toy.a.b.c.tags.sequence-not-changed"]);
}

#[test]
fn a_case_that_follows_from_a_repeated_one_may_fail_once_too() {
    static HAVE_FAILED: Mutex<BTreeSet<bool>> = Mutex::new(BTreeSet::new());
    // The full object fails once, and so does the one that follows from it with the mode held.
    let behaves = |file: &ScenarioFile, behaviour: &mut Behaviour| {
        replace_for("/mode", behaviour);
        if let [first, _, _, last] = &file.modules[..]
            && first.contains("size")
            && first.contains("labels")
            && !last.contains("size")
            && HAVE_FAILED.lock().unwrap().insert(last.contains("mode"))
        {
            behaviour.records[0].plan = rejection();
        }
    };
    let old = Build { behaves: |_, behaviour| replace_for("/mode", behaviour), ..SOUND };
    assert_eq!(verdicts(old, Build { behaves, ..SOUND }), ["Unchanged toy"]);
    assert_eq!(HAVE_FAILED.lock().unwrap().len(), 2);
}

#[test]
fn a_base_that_fails_once_is_run_again_although_the_builds_differ_in_something_else() {
    static HAS_FAILED: AtomicBool = AtomicBool::new(false);
    let keeps_nothing = |_: &ScenarioFile, behaviour: &mut Behaviour| {
        behaviour.records.push(Record::new(0, Occasion::FailedApply, Call::default()));
    };
    let behaves = |file: &ScenarioFile, behaviour: &mut Behaviour| {
        let mut failed = Record::new(0, Occasion::FailedApply, Call::default());
        if file.modules.len() == 1 {
            failed.state.insert("toy.subject".into(), json!({}));
        }
        behaviour.records.push(failed);
        if !HAS_FAILED.swap(true, Ordering::Relaxed) {
            behaviour.records[0].plan = rejection();
        }
    };
    let builds = [Build { behaves: keeps_nothing, ..SOUND }, Build { behaves, sends: keeps_the_size, ..SOUND }];
    assert_eq!(failures(&compare_with(builds, None, false)), ["toy.size.not-removed"]);
}

#[test]
fn the_rejection_of_a_value_that_never_worked_does_not_hide_that_of_one_that_did() {
    fn creates(file: &ScenarioFile, text: &str) -> bool {
        let first: String = file.modules[0].split_whitespace().collect();
        first.contains(text)
    }
    let never_settles = |file: &ScenarioFile, report: &mut JobReport| {
        if creates(file, "cpu=") {
            report.result.findings.push(Finding::new(Invariant::ZeroDiff, 1, "wrong-value", "it plans again"));
        }
    };
    let behaves = |file: &ScenarioFile, behaviour: &mut Behaviour| {
        if creates(file, "limits{") {
            behaviour.records[0].plan = rejection();
        }
    };
    let reports = |file: &ScenarioFile, report: &mut JobReport| {
        if creates(file, "limits{") {
            report.observed.steps[0].plan = Some(rejection());
        }
    };
    let builds = [Build { reports: never_settles, ..SOUND }, Build { behaves, reports, ..SOUND }];
    assert_eq!(failures(&compare_with(builds, None, false)), ["toy.limits.cpu.refused"]);
}

#[test]
fn an_old_build_that_hangs_is_given_up_when_the_budget_ends() {
    const BUDGET: Duration = Duration::from_millis(500);
    static HANGS: AtomicUsize = AtomicUsize::new(0);
    let behaves = |file: &ScenarioFile, behaviour: &mut Behaviour| {
        if file.modules.len() > 1 {
            if HANGS.fetch_add(1, Ordering::Relaxed) == 0 {
                std::thread::sleep(BUDGET * 2);
            }
            behaviour.fault = Some(Fault::Engine("it took too long".to_owned()));
        }
    };
    let compared = compare_with([Build { behaves, ..SOUND }, SOUND], Some(Budget::new(Instant::now(), BUDGET)), false);
    assert!(HANGS.load(Ordering::Relaxed) <= 2, "{HANGS:?}");
    assert_eq!(compared.verdicts[0].results[1].outcome(), Outcome::Error);
}

#[test]
fn a_rejected_create_that_an_update_makes_up_for_is_no_swallowed_error() {
    fn write(report: &mut JobReport, method: &str, url: &str, refusal: Option<&str>) {
        let status = if refusal.is_some() { 409 } else { 200 };
        let request = json!({"method": method, "url": url, "status": status, "object": "Toy/x", "refusal": refusal});
        report.observed.steps[0].requests.push(serde_json::from_value(request).unwrap());
    }
    let behaves = |file: &ScenarioFile, behaviour: &mut Behaviour| {
        if sets_the_size(file) {
            behaviour.records[0].plan = rejection();
        }
    };
    let fails = |_: &ScenarioFile, report: &mut JobReport| {
        write(report, "POST", "/toys", Some("it exists"));
        report.result.findings.push(Finding::of_error(Invariant::Applies, 1, "it exists"));
        report.result.progress.ended_at = Some(1);
    };
    let adopts = |_: &ScenarioFile, report: &mut JobReport| {
        write(report, "POST", "/toys", Some("it exists"));
        write(report, "PUT", "/toys/x", None);
        report.observed.steps[0].change = Some(Call::default());
        let finding = Finding::new(Invariant::ZeroDiff, 1, "wrong-value", "it plans again");
        report.result.findings.push(Finding { path: Location::of("name"), ..finding });
    };
    let builds = [Build { behaves, reports: fails, ..SOUND }, Build { reports: adopts, ..SOUND }];
    assert_eq!(failures(&compare_with(builds, None, false)), [""; 0]);
}

#[test]
fn a_failure_that_shows_once_at_the_end_of_the_budget_does_not_hide_a_steady_difference_of_its_case() {
    const BUDGET: Duration = Duration::from_secs(1);
    static HAS_FAILED: AtomicBool = AtomicBool::new(false);
    fn is_the_case(file: &ScenarioFile) -> bool {
        file.modules.len() == 1 && has(file, "awaited")
    }
    let keeps_nothing = |_: &ScenarioFile, behaviour: &mut Behaviour| {
        behaviour.records.push(Record::new(0, Occasion::FailedApply, Call::default()));
    };
    let behaves = |file: &ScenarioFile, behaviour: &mut Behaviour| {
        let mut failed = Record::new(0, Occasion::FailedApply, Call::default());
        if is_the_case(file) {
            failed.state.insert("toy.subject".into(), json!({}));
            if !HAS_FAILED.swap(true, Ordering::Relaxed) {
                std::thread::sleep(BUDGET);
                behaviour.records[0].plan = rejection();
            }
        }
        behaviour.records.push(failed);
    };
    let reports = |file: &ScenarioFile, report: &mut JobReport| {
        if is_the_case(file) && file.checks.includes(Invariant::Recovery) {
            report.result.findings.push(Finding::new(Invariant::ZeroDiff, 1, "wrong-value", "it plans again"));
        }
    };
    let builds = [Build { behaves: keeps_nothing, ..SOUND }, Build { behaves, reports, ..SOUND }];
    let compared = compare_with(builds, Some(Budget::new(Instant::now(), BUDGET)), false);
    // On a busy machine the budget may end before that case.
    if HAS_FAILED.load(Ordering::Relaxed) {
        assert_eq!(failures(&compared), ["toy.never-settles"]);
    }
}
