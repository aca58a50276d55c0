//! The verdicts on real runs of `recorded/main.tf`, which `.ci/record` has saved.

use std::fs;
use std::path::Path;

use rstest::rstest;
use tfconform_core::checks::conclude;
use tfconform_core::executor::JobReport;
use tfconform_core::verdict::{Finding, ScenarioResult};

use super::*;
use crate::verdict::{Control, control, verdict};

fn recorded(name: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("recorded").join(name)).unwrap()
}

/// Judges the observations of these steps of a trial again.
fn replay(case: &Case<'_>, steps: &[usize], file: &str) -> JobReport {
    let steps = steps.iter().map(|step| case.module.step(case.trial, *step).unwrap()).collect();
    let scenario = case.module.scenario(case.trial, steps, &Default::default());
    let observed = serde_json::from_str(&recorded(&format!("{}.{file}.json", case.trial.id))).unwrap();
    let blank = ScenarioResult { provider: "kubernetes@3.1.0".to_owned(), ..ScenarioResult::default() };
    let (result, fault) = conclude(blank, &scenario, &observed, &Default::default(), None);
    JobReport { observed, fault, ..JobReport::of(result) }
}

#[rstest]
#[case("defaults", "pass")]
#[case("defaults-with-paths-empty", "fail; removal of the Provider at line 13")]
#[case("defaults-with-changed-true", "fail; applies of the Provider at line 50")]
#[case("defaults-with-invalid-true", "fail; applies of the Module at line 32")]
#[case("defaults-with-stamped-true", "fail; zero-diff of the Module at line 24")]
#[case("defaults-with-swapped-true", "fail; keeps of the Module at line 28")]
#[case("defaults-with-policy", "skip")]
fn a_recorded_run_has_its_verdict(#[case] id: &str, #[case] expected: &str) {
    let module = read(&[("main.tf", &recorded("main.tf"))]).unwrap();
    let case = module.case(id);
    let run = replay(&case, &Vec::from_iter(0..case.trial.steps.len()), "observations");
    let control = control(&case, &run).map(|control| match control {
        Control::Alone(step) => replay(&case, &[step], "control"),
        other => panic!("{other:?} was not recorded"),
    });
    let result = verdict(&case, &run, control.as_ref());
    let words = |it: &Finding| {
        format!("; {} of the {:?} at line {}", it.invariant, it.whose.unwrap(), it.place.as_ref().unwrap().line)
    };
    assert_eq!(format!("{}{}", result.outcome(), String::from_iter(result.findings.iter().map(words))), expected);
}
