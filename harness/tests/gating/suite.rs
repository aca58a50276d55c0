//! `Suite`, as another crate's `cargo test` runs it.

use std::fs;
use std::process::{Command, ExitCode};

use serde_json::json;

use crate::support::{Ran, Sandbox};
use crate::{AS_SUITE, BROKEN, FIXED, finish, outcomes};

/// The other crate's `main`.
pub fn main() -> ExitCode {
    let suite = tfconform::Suite::at("my scenarios");
    match std::env::var(AS_SUITE).unwrap().as_str() {
        "with checks" => suite.check("import").upgrade_from(FIXED).run(),
        "gated" => suite.known_failures("k.yaml").run(),
        "of a module" => {
            let module = tfconform::Suite::at("app").var_file("in.tfvars").check("core");
            module.provider(FIXED).engine("terraform@1.15.5").cluster("local@1.0").run()
        }
        _ => suite.run(),
    }
}

fn cargo_test(sandbox: &Sandbox, provider: &str, arguments: &[&str]) -> Ran {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(arguments).env_remove("NEXTEST");
    finish(
        sandbox,
        &mut command,
        &[
            (AS_SUITE, "1"),
            ("TFCONFORM_CHECK", "core"),
            ("TFCONFORM_PROVIDER", provider),
            ("TFCONFORM_OUT", "tfconform-out"),
        ],
    )
}

pub fn cargo_test_has_a_test_for_each_scenario(sandbox: &Sandbox) {
    let listed = cargo_test(sandbox, "kubernetes=./not-needed", &["--list", "--format", "terse"]);
    assert_eq!(listed.assert_exit(0).text, "healthy: test\nvolume: test\n");

    let ran = cargo_test(sandbox, &format!("{BROKEN}, {FIXED}"), &[]);
    assert_eq!(outcomes(ran.assert_exit(101)), ["skip", "pass", "fail", "pass"]);
    assert!(ran.text.contains("1 passed; 1 failed") && ran.text.contains("volumes is still on"), "{}", ran.text);

    let filtered = cargo_test(sandbox, BROKEN, &["heal"]);
    assert_eq!(outcomes(filtered.assert_exit(0)), ["skip"]);
    assert!(filtered.text.contains("1 ignored; 0 measured; 1 filtered out"), "{}", filtered.text);
    sandbox.assert_nothing_is_left();
}

pub fn the_methods_and_the_variables_both_turn_checks_on(sandbox: &Sandbox) {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.arg("healthy").env_remove("NEXTEST");
    let variables = [(AS_SUITE, "with checks"), ("TFCONFORM_CHECK", "drift"), ("TFCONFORM_OUT", "tfconform-out")];
    let ran = finish(sandbox, &mut command, &variables);
    assert_eq!(ran.assert_exit(0).result("healthy")["checks"], json!(["drift", "import", "upgrade"]));

    // A run that is refused leaves those results, even where its one test would only be ignored.
    let refused = cargo_test(sandbox, "helm@3.1.2", &["--exact", "volume"]);
    assert_eq!(refused.assert_exit(2).report, ran.report);
}

pub fn cargo_test_never_passes_without_a_verdict(sandbox: &Sandbox) {
    for (provider, message) in [
        ("kubernetes@new", "`new` is not a version"),
        ("kubernetes=./missing", "cannot use ./missing"),
        ("helm@3.1.2", "no scenario uses `helm`"),
    ] {
        let ran = cargo_test(sandbox, provider, &[]);
        assert!(ran.assert_exit(2).text.contains(message), "{}", ran.text);
    }
    let mut command = Command::new(std::env::current_exe().unwrap());
    let ran = finish(
        sandbox,
        &mut command,
        &[(AS_SUITE, "1"), ("TFCONFORM_CHECK", "drift, upgrade"), ("TFCONFORM_OUT", "out")],
    );
    assert!(ran.assert_exit(2).text.contains("`upgrade` needs an earlier provider"), "{}", ran.text);
    fs::remove_file(sandbox.path("my scenarios/volume.yaml")).unwrap();
    assert!(cargo_test(sandbox, BROKEN, &[]).assert_exit(2).text.contains("every scenario was skipped"));
    fs::remove_dir_all(sandbox.path("my scenarios")).unwrap();
    sandbox.write("my scenarios/README.md", "");
    assert!(cargo_test(sandbox, FIXED, &[]).assert_exit(2).text.contains("there is no .yaml"));
}

pub fn the_methods_name_what_is_tested_unless_a_variable_does(sandbox: &Sandbox) {
    let resource = "resource \"kubernetes_config_map\" \"it\" {\n  metadata { name = var.name }\n}\n";
    sandbox.write("app/main.tf", format!("variable \"name\" {{}}\n{resource}"));
    sandbox.write("in.tfvars", "name = \"mine\"\n");
    let cargo_test = |cluster: &str| {
        let variables = [(AS_SUITE, "of a module"), ("TFCONFORM_CLUSTER", cluster), ("TFCONFORM_OUT", "tfconform-out")];
        finish(sandbox, Command::new(std::env::current_exe().unwrap()).env_remove("NEXTEST"), &variables)
    };
    let refused = cargo_test("");
    assert!(refused.assert_exit(2).text.contains("that Kubernetes version is not among"), "{}", refused.text);

    let ran = cargo_test("local");
    let result = &ran.assert_exit(0).results()[0];
    assert_eq!(
        [&result["provider"], &result["engine"], &result["cluster"]],
        [FIXED, "terraform@1.15.5", "local@1.34.3"]
    );
    assert!(result["description"].to_string().contains("in.tfvars"), "{result}");
}

pub fn a_scenario_that_is_gone_is_a_test_that_fails(sandbox: &Sandbox) {
    sandbox.write("k.yaml", crate::known::GONE);
    let ran = finish(sandbox, Command::new(std::env::current_exe().unwrap()).arg("renamed"), &[(AS_SUITE, "gated")]);
    assert!(ran.assert_exit(101).text.contains("there is no such scenario"), "{}", ran.text);
}
