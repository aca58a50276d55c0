//! Known-failures files, from a blessing to the runs that they gate.

use serde_json::json;

use crate::github::action;
use crate::support::{self, Sandbox};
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

/// A blessing is refused if the two engines disagree about a signature.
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
    assert!(blessed.contains("a<random>") && blessed.contains(" in kubernetes.expandContainerEnvFrom"), "{blessed}");

    refused("another key");
    let ran = run(&[&crash, "--fresh-provider"]);
    assert_eq!(outcomes(ran.assert_exit(1)), ["known-failure", "fail"]);
}
