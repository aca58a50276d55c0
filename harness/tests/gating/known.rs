//! Known-failures files, from a blessing to the runs that they gate.

use serde_json::json;

use crate::github::action;
use crate::support::{self, Ran, Sandbox};
use crate::{BROKEN, FIXED, outcomes, read};

pub fn a_blessed_failure_passes_until_it_is_fixed(sandbox: &Sandbox) {
    let known = ("known-failures", "known.yaml");
    let blessed = action(sandbox, &[("provider", BROKEN), known, ("arguments", "--bless")]);
    assert_eq!(blessed.assert_exit(0).verdict("volume"), "known-failure removal");

    sandbox.write("known.yaml", read(sandbox, "known.yaml").replace("\"2.18.1\"", "\">=2.18\""));
    let ran = action(sandbox, &[("provider", &format!("{BROKEN}\n{FIXED}")), known, ("arguments", "--filter\nvolume")]);
    assert_eq!(outcomes(ran.assert_exit(1)), ["known-failure", "unexpected-pass"]);
}

pub fn a_run_makes_the_checks_that_its_file_was_blessed_with(sandbox: &Sandbox) {
    let inputs =
        [("provider", "kubernetes@3.1.0"), ("scenarios", "my scenarios/healthy.yaml"), ("known-failures", "k.yaml")];
    let more = [("check", "import"), ("upgrade-from", FIXED), ("arguments", "--bless")];
    action(sandbox, &[inputs, more].concat()).assert_exit(0);
    assert!(read(sandbox, "k.yaml").contains("checks: [import]\nupgrade_from: [\"kubernetes@2.19.0\"]\n"));

    let ran = action(sandbox, &inputs);
    assert_eq!(ran.assert_exit(0).result("healthy")["checks"], json!(["import", "upgrade"]));
    assert!(ran.text.contains("Checks left out: faithful, drift, neighbours, recovery"), "{}", ran.text);
}

pub fn a_blessed_error_is_the_same_under_both_engines_and_covers_no_other(sandbox: &Sandbox) {
    let refused = |key: &str| {
        let hcl = format!(
            "resource \"kubernetes_config_map_v1\" \"a\" {{\n metadata {{ generate_name = \"a\" }}\n data = {{ \"{key}\" = 1 }}\n}}"
        );
        sandbox.write("refused.yaml", json!({"steps": [{"apply": hcl}]}).to_string());
    };
    let crash = support::fixture("verdicts/no-crash.yaml");
    let run = |options: &[&str]| {
        sandbox.run(&[&["run", "--check=core", "refused.yaml", "--known-failures=k.yaml"], options].concat())
    };
    refused("no key");
    let ran = run(&[&crash, "--bless", "--engine=tofu@1.11.5", "--engine=terraform@1.15.5"]);
    assert_eq!(outcomes(ran.assert_exit(0)), ["known-failure"; 4]);
    assert_eq!(ran.result("refused")["ended_at"], 1);
    let blessed = read(sandbox, "k.yaml");
    assert!(!blessed.contains("engines:"), "{blessed}");
    assert!(blessed.contains("a<random>") && blessed.contains(" in kubernetes.expandContainerEnvFrom"), "{blessed}");

    refused("another key");
    let ran = run(&[&crash, "--fresh-provider"]);
    assert_eq!(outcomes(ran.assert_exit(1)), ["known-failure", "fail"]);
}

/// An update of an Ingress drops what others have put on it, which the catalogue has as a defect of every Ingress.
const INGRESS: &str = r#"steps:
  - apply: |
      resource "kubernetes_ingress_v1" "site" {
        metadata { name = "site" }
        spec {
          rule { host = "a.example" }
        }
      }
"#;

pub fn a_catalogued_defect_is_known_only_where_nobody_asked_for_its_check(sandbox: &Sandbox) {
    sandbox.write("ingress/unasked.yaml", INGRESS);
    sandbox.write("ingress/asked.yaml", format!("checks: [core, neighbours]\n{INGRESS}"));
    sandbox.write("ingress/core.yaml", format!("checks: core\n{INGRESS}"));
    let is_known = |ran: &Ran, id: &str| {
        let findings = ran.result(id)["findings"].as_array().unwrap();
        findings.iter().find(|it| it["invariant"] == "neighbours").map(|it| it["known"].is_string())
    };
    let ran = sandbox.run(&["run", "ingress", "--jobs=1"]);
    assert_eq!(["unasked", "asked", "core"].map(|id| is_known(&ran, id)), [Some(true), Some(false), None]);
    assert_eq!(ran.result("asked")["checks"], json!(["neighbours"]));

    let ran = sandbox.run(&["run", "ingress/core.yaml", "--check=neighbours"]);
    assert_eq!(is_known(ran.assert_exit(1), "core"), Some(false));
    sandbox.write("k.yaml", "format: 4\nchecks: [neighbours]\n");
    let ran = sandbox.run(&["run", "ingress/unasked.yaml", "--known-failures=k.yaml"]);
    assert_eq!(is_known(ran.assert_exit(1), "unasked"), Some(false));
}

pub fn an_entry_whose_scenario_is_gone_fails_a_gate_of_the_whole_suite(sandbox: &Sandbox) {
    let run = |options: &[&str]| sandbox.run(&[&["run", "--known-failures=k.yaml", "--jobs=1"], options].concat());
    sandbox.write("k.yaml", GONE);
    run(&["my scenarios/healthy.yaml"]).assert_exit(0);
    let ran = run(&["my scenarios"]);
    assert_eq!(ran.assert_exit(1).verdict("renamed"), "unexpected-pass");
    assert!(ran.text.contains("there is no such scenario"), "{}", ran.text);
    run(&["my scenarios", "--bless"]).assert_exit(0);
    assert!(!read(sandbox, "k.yaml").contains("renamed"));
}

pub const GONE: &str = "format: 4\nchecks: []\nsuite: [my scenarios]\nscenarios:\n  renamed:\n    \
    - { provider: kubernetes, versions: '*', reason: Mine., findings: [{ invariant: destroy }] }\n";
