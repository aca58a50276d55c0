//! What must not hide a regression: a fix, a failure that comes and goes, and the end of the budget.

use std::sync::atomic::AtomicBool;

use tfconform_core::verdict::Kind;

use super::*;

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
    let compared = compare_with([SOUND, Build { behaves, ..SOUND }], None, true);
    let breaks: Vec<&str> = compared.verdicts.iter().filter(|it| it.is_breaking()).map(|it| &*it.field).collect();
    assert_eq!(breaks, ["toy", "toy.limits"]);
}
