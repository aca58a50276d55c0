//! The shipped suite gives its known findings: a sample of it, all of it without short cuts, and with every check.

mod support;

use support::{Sandbox, fixture};

#[test]
fn the_smoke_scenarios_give_the_known_findings() {
    let known = fixture("../../results/known-failures.yaml");
    let ran = Sandbox::new().run(&["run", "--tag", "smoke", "--known-failures", &known]);
    let has = |outcome: &str| ran.results().iter().any(|result| result["outcome"] == outcome);
    ran.assert_exit(0);
    assert!(has("pass") && has("known-failure"), "{}", ran.text);
}

/// The known failures match on invariant and path, so a finding more or less fails the run.
#[test]
#[ignore = "slow: the whole suite with every short cut off"]
fn a_fresh_provider_gives_the_known_findings() {
    let known = fixture("../../results/known-failures.yaml");
    let ran = Sandbox::new().run(&["run", "--fresh-provider", "--known-failures", &known]);
    let count = |outcome: &str| ran.results().iter().filter(|result| result["outcome"] == outcome).count();
    ran.assert_exit(0);
    assert!(count("known-failure") >= 5 && count("pass") + count("known-failure") >= 80, "{}", ran.text);
}

#[test]
#[ignore = "slow: it also plans the states of an earlier provider"]
fn every_check_gives_its_known_findings() {
    let known = fixture("../../results/known-failures.yaml");
    let options = [&fixture("../../scenarios/checks"), "--upgrade-from", "kubernetes@2.19.0"];
    let ran = Sandbox::new().run(&[&["run", "--known-failures", &known], &options[..]].concat());
    for check in ["faithful", "drift", "import", "upgrade", "neighbours", "recovery"] {
        let mut tagged = ran
            .assert_exit(0)
            .results()
            .iter()
            .filter(|it| it["file"].to_string().contains("checks/") && it["tags"][0] == check);
        let has_it = |result: &serde_json::Value| {
            result["findings"].as_array().unwrap().iter().any(|it| it["invariant"] == check)
        };
        let (one, other) = (tagged.next().unwrap(), tagged.next().unwrap());
        assert_ne!(has_it(one), has_it(other), "{check} has a defect and a control");
    }
}
