//! The shipped suite gives its known findings: a sample of it, all of it without short cuts, and with every check.

mod support;

use std::collections::BTreeSet;
use std::sync::Mutex;

use rstest::rstest;
use serde_json::Value;
use support::{Ran, Sandbox, fixture};
use tfconform_core::invariant::ScenarioChecks;
use tfconform_core::scenario::{Scenario, Source};
use tfconform_runner::files::Disk;

/// A long run fills every core by itself, so these take turns.
fn run_alone(sandbox: &Sandbox, arguments: &[&str]) -> Ran {
    static MACHINE: Mutex<()> = Mutex::new(());
    let _turn = MACHINE.lock();
    sandbox.run(arguments)
}

#[test]
fn the_smoke_scenarios_give_the_known_findings() {
    let known = fixture("../../results/known-failures.yaml");
    let ran = Sandbox::new().run(&["run", "--tag", "smoke", "--known-failures", &known]);
    let has = |outcome: &str| ran.results().iter().any(|result| result["outcome"] == outcome);
    ran.assert_exit(0);
    assert!(has("pass") && has("known-failure"), "{}", ran.text);
}

/// So each type meets each check once, and no scenario repeats that.
#[test]
fn each_resource_type_has_one_scenario_with_every_check_and_all_others_name_theirs() {
    let mut used = BTreeSet::new();
    let mut covered = Vec::new();
    for entry in walkdir::WalkDir::new(fixture("../../scenarios")).min_depth(2).max_depth(2) {
        let path = entry.unwrap().into_path();
        let folder = path.parent().unwrap();
        if path.is_dir() || folder.ends_with("fixtures") {
            continue;
        }
        let scenario = Scenario::from_document(&Disk, &path, &Disk.document(&path).unwrap()).unwrap();
        used.extend(scenario.resource_types());
        if folder.ends_with("types") {
            assert_eq!(scenario.checks, ScenarioChecks::default(), "{}", scenario.id);
            covered.extend(scenario.resource_types());
        } else {
            assert!(scenario.checks.is_exclusive, "{} needs `checks: core`", scenario.id);
        }
    }
    covered.sort();
    assert_eq!(covered, used.into_iter().collect::<Vec<_>>());
}

/// The known failures match on invariant and path, so a finding more or less fails the run.
#[test]
#[ignore = "slow: the whole suite without short cuts"]
fn a_fresh_provider_gives_the_known_findings() {
    // `types` takes most of the time, so the next test makes the optional checks, on a defect and a control for each.
    let (sandbox, known) =
        (Sandbox::new(), std::fs::read_to_string(fixture("../../results/known-failures.yaml")).unwrap());
    let checks = known.lines().find(|line| line.starts_with("checks:")).unwrap();
    sandbox.write("known.yaml", known.replace(checks, "checks: []"));
    let ran = run_alone(&sandbox, &["run", "--fresh-provider", "--known-failures", "known.yaml"]);
    let count = |outcome: &str| ran.results().iter().filter(|result| result["outcome"] == outcome).count();
    ran.assert_exit(0);
    assert!(count("known-failure") >= 5 && count("pass") + count("known-failure") >= 80, "{}", ran.text);
}

#[rstest]
#[case::with_short_cuts(&[])]
#[case::fresh_provider(&["--fresh-provider"])]
#[ignore = "slow: it also plans the states of an earlier provider"]
fn every_check_gives_its_known_findings(#[case] mode: &[&str]) {
    let known = fixture("../../results/known-failures.yaml");
    let options = [&fixture("../../scenarios/checks"), "--upgrade-from", "kubernetes@2.19.0"];
    let ran = run_alone(&Sandbox::new(), &[&["run", "--known-failures", &known], &options[..], mode].concat());
    for check in "faithful drift import upgrade neighbours recovery unknown sensitive data-source wait".split(' ') {
        let mut tagged = ran
            .assert_exit(0)
            .results()
            .iter()
            .filter(|it| it["file"].to_string().contains("checks/") && it["tags"][0] == check);
        // The control for `wait` is a Deployment, which waits rightly and then stores an update whose wait has failed.
        let is_its_own = |it: &Value| it["invariant"] == check && it["kind"] != "after-failed-wait/empty-plan";
        let has_it = |result: &Value| result["findings"].as_array().unwrap().iter().any(is_its_own);
        let (one, other) = (tagged.next().unwrap(), tagged.next().unwrap());
        assert_ne!(has_it(one), has_it(other), "{check} has a defect and a control");
    }
}
