//! Judges the observations in `recorded/` again. They are of the scenarios in `harness/tests/verdicts`, whose tags are
//! their right verdicts. `.ci/record` saves them anew.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use rstest::rstest;

use crate::checks::optional::Experiments;
use crate::checks::{Judgement, conclude, judge};
use crate::error::Fault;
use crate::input::yaml::Document;
use crate::observation::Observations;
use crate::scenario::{Scenario, Source};
use crate::verdict::excuse::Rule;

const RECORDED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/recorded");
const SCENARIOS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../harness/tests/verdicts");

static FILES: LazyLock<BTreeMap<PathBuf, Vec<u8>>> = LazyLock::new(|| {
    let files = walkdir::WalkDir::new(SCENARIOS).into_iter().flatten().filter(|entry| entry.file_type().is_file());
    files
        .map(|file| (file.path().strip_prefix(SCENARIOS).unwrap().to_owned(), fs::read(file.path()).unwrap()))
        .collect()
});

pub(super) fn text(name: &str) -> String {
    FILES.document(Path::new(&format!("{name}.yaml"))).unwrap().text
}

pub(super) fn scenario(text: &str) -> Scenario {
    Scenario::from_document(&*FILES, Path::new("s.yaml"), &Document::new("s.yaml", text)).unwrap()
}

pub(super) fn observations(name: &str) -> Observations {
    serde_json::from_slice(&fs::read(format!("{RECORDED}/{name}.json")).unwrap()).unwrap()
}

pub(super) fn experiments(name: &str) -> Experiments {
    let all: serde_json::Value = serde_json::from_slice(&fs::read(format!("{RECORDED}/{name}.json")).unwrap()).unwrap();
    serde_json::from_value::<Option<Experiments>>(all["experiments"].clone()).unwrap().unwrap_or_default()
}

pub(super) fn judged(name: &str) -> Judgement {
    judge(&scenario(&text(name)), &observations(name), &experiments(name))
}

pub(super) fn judge_steps(scenario: &Scenario, observed: &Observations) -> Judgement {
    judge(scenario, observed, &Experiments::default())
}

fn verdict(judgement: &Judgement) -> Vec<String> {
    let outcome = match (judgement.findings.is_empty(), &judgement.inconclusive) {
        (false, _) => "fail",
        (true, Some(_)) => "error",
        (true, None) => "pass",
    };
    std::iter::once(outcome.to_owned()).chain(judgement.findings.iter().map(|it| it.invariant.to_string())).collect()
}

#[test]
fn every_recorded_run_gets_its_right_verdict() {
    let files: Vec<_> = fs::read_dir(RECORDED).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(files.len() > 30);
    for name in files.iter().map(|file| file.file_stem().unwrap().to_str().unwrap()) {
        let judgement = judged(name);
        assert_eq!(verdict(&judgement), scenario(&text(name)).tags, "{name}: {judgement:#?}");
    }
}

#[rstest]
#[case("removal-after-a-patch", 4)]
#[case("removal-after-a-waiver", 5)]
#[case("allocated-values", 3)]
#[case("output-stale", 4)]
fn the_finding_is_at_the_step_where_the_excuse_ends(#[case] name: &str, #[case] step: usize) {
    assert_eq!(judged(name).findings.iter().map(|finding| finding.step).collect::<Vec<_>>(), [step]);
}

#[rstest]
#[case("allocated-values", Rule::Volatile, 2, Some("/spec/ports/1/nodePort"))]
#[case("removal-after-a-waiver", Rule::Waiver, 2, Some("/spec/template/spec/imagePullSecrets"))]
#[case("removal-after-a-waiver", Rule::Waiver, 3, Some("/spec/template/spec/imagePullSecrets"))]
#[case("pending", Rule::ExpectedError, 3, None)]
#[case("pending", Rule::Pending, 4, Some("data.one"))]
#[case("forgotten", Rule::Forgotten, 2, None)]
#[case("ignored-in-a-module", Rule::IgnoreChanges, 2, Some("/data/one"))]
#[case("values-that-vary", Rule::IgnoreChanges, 2, Some("spec[0].selector"))]
#[case("output-excused", Rule::OtherWriter, 3, None)]
#[case("output-excused", Rule::VaryingOutput, 4, None)]
fn what_is_set_aside_has_its_rule(
    #[case] name: &str,
    #[case] rule: Rule,
    #[case] step: usize,
    #[case] path: Option<&str>,
) {
    let excused = judged(name).excused;
    assert!(excused.iter().any(|it| (it.rule, it.step, it.path.as_deref()) == (rule, step, path)), "{excused:#?}");
}

#[test]
fn a_diff_that_a_step_expects_is_excused_only_until_the_next_apply() {
    let (text, mut observed) = (text("zero-diff"), observations("zero-diff"));
    let drifted = observed.steps[1].clone();
    let applied = observed.steps[0].clone();
    observed.steps.truncate(2);
    observed
        .steps
        .extend([drifted.clone(), crate::observation::StepObservation { replans: drifted.replans, ..applied }]);
    let mut scenario = scenario(&format!("{}\n  - replan: 1\n  - apply: {{ file: fixtures/map.tf }}", text.trim_end()));
    scenario.steps.drain(2..scenario.steps.len() - 2);
    scenario.steps[1].expect.plan = Some(crate::observation::PlanKind::Update);
    let judgement = judge_steps(&scenario, &observed);
    assert_eq!(judgement.findings.iter().map(|finding| finding.step).collect::<Vec<_>>(), [4]);
    assert!(judgement.excused.iter().any(|excuse| (excuse.rule, excuse.step) == (Rule::Pending, 3)));
}

#[rstest]
#[case("open-beside-a-timestamp", "object.spec.parts")]
#[case("output-stale-beside-a-timestamp", "would change output.version")]
fn a_value_that_varies_excuses_only_what_follows_from_it(#[case] name: &str, #[case] end: &str) {
    let judgement = judged(name);
    assert!(matches!(&judgement.findings[..], [only] if only.message.ends_with(end)), "{judgement:#?}");
    assert_eq!(judgement.unchecked, []);
}

#[test]
fn a_kind_that_nobody_defined_points_to_setup() {
    let fault = judged("error-undefined-kind").inconclusive.unwrap().to_string();
    assert!(fault.contains("Nothing in none.example/v1") && fault.contains("`setup:`"), "{fault}");
}

#[rstest]
#[case::in_an_optional_check(true)]
#[case::in_a_step(false)]
fn trouble_keeps_the_findings_of_steps_that_had_ended(#[case] are_steps_sound: bool) {
    let observed = Observations { are_steps_sound, ..observations("removal") };
    let fault = Fault::Engine("it was killed".to_owned());
    let (result, fault) =
        conclude(Default::default(), &scenario(&text("removal")), &observed, &Experiments::default(), Some(fault));
    assert_eq!((!result.findings.is_empty(), fault.is_some()), (are_steps_sound, true));
}
