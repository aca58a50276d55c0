//! Gating on real providers: 2.18.1 leaves a Deployment's last volume behind, and 2.19.0 does not.

#![allow(clippy::unwrap_used)]

mod github;
mod known;
mod suite;
#[path = "../support/mod.rs"]
mod support;

use std::fs;
use std::process::{Command, ExitCode};

use libtest_mimic::{Arguments, Trial};
use serde_json::{Value, json};

use github::{action, install, step};
use support::{Ran, Sandbox};

const BINARY: &str = env!("CARGO_BIN_EXE_tfconform");
const BROKEN: &str = "kubernetes@2.18.1";
const FIXED: &str = "kubernetes@2.19.0";
/// With this set, the test binary plays another crate's, whose `main` runs a `Suite`.
const AS_SUITE: &str = "GATING_AS_SUITE";

const VOLUME: &str = r#"steps:
  - apply: |
      resource "kubernetes_deployment" "web" {
        wait_for_rollout = false
        metadata { name = "web" }
        spec {
          selector { match_labels = { app = "web" } }
          template {
            metadata { labels = { app = "web" } }
            spec {
              container {
                name  = "app"
                image = "demo.invalid/app:1"
              }
              volume {
                name = "scratch"
                empty_dir {}
              }
            }
          }
        }
      }
  - remove: kubernetes_deployment.web.spec.template.spec.volume
"#;
const HEALTHY: &str = r#"requires: { provider: ">=2.19" }
steps:
  - apply: |
      resource "kubernetes_config_map" "app" {
        metadata { name = "app" }
      }
"#;

fn main() -> ExitCode {
    if std::env::var_os(AS_SUITE).is_some() {
        return suite::main();
    }
    macro_rules! tests {
        ($($test:path),* $(,)?) => {
            vec![$(Trial::test(stringify!($test), || {
                $test(&sandbox());
                Ok(())
            })),*]
        };
    }
    let slow = tests![
        two_shards_merged_equal_one_whole_run,
        bisect_prints_the_version_with_the_fix,
        known::a_catalogued_defect_is_known_only_where_nobody_asked_for_its_check
    ];
    let mut tests = tests![
        only_a_regression_fails_a_comparison,
        known::a_blessed_failure_passes_until_it_is_fixed,
        known::an_entry_whose_scenario_is_gone_fails_a_gate_of_the_whole_suite,
        suite::the_methods_name_what_is_tested_unless_a_variable_does,
        suite::a_scenario_that_is_gone_is_a_test_that_fails,
        github::the_slow_tier_has_a_job_for_each_part,
        github::the_matrix_needs_no_index,
        suite::cargo_test_has_a_test_for_each_scenario,
        suite::cargo_test_never_passes_without_a_verdict,
        suite::the_methods_and_the_variables_both_turn_checks_on,
        bad_usage_is_refused_before_a_cluster_starts,
        report_copies_nothing_from_outside_a_part,
        github::the_action_installs_a_release_whose_checksum_is_right,
        known::a_run_makes_the_checks_that_its_file_was_blessed_with,
        github::no_workflow_uses_what_github_retires,
        github::the_tool_cache_is_saved_when_it_grows_even_if_the_gate_is_red,
        known::a_blessed_error_is_the_same_under_both_engines_and_covers_no_other,
        github::a_release_is_packed_only_under_its_own_version,
    ];
    tests.extend(slow.into_iter().map(|test| test.with_ignored_flag(true)));
    libtest_mimic::run(&Arguments::from_args(), tests).exit_code()
}

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("my scenarios/volume.yaml", VOLUME);
    sandbox.write("my scenarios/healthy.yaml", HEALTHY);
    sandbox
}

fn finish(sandbox: &Sandbox, command: &mut Command, variables: &[(&str, &str)]) -> Ran {
    command.current_dir(sandbox.path("")).env("TMPDIR", sandbox.temporary()).envs(variables.iter().copied());
    sandbox.read(command.output().unwrap())
}

fn read(sandbox: &Sandbox, file: &str) -> String {
    fs::read_to_string(sandbox.path(file)).unwrap()
}

fn outcomes(ran: &Ran) -> Vec<&str> {
    ran.results().iter().map(|result| result["outcome"].as_str().unwrap()).collect()
}

fn two_shards_merged_equal_one_whole_run(sandbox: &Sandbox) {
    let providers = format!("{BROKEN}\n{FIXED}\n");
    let shard = |shard, out| action(sandbox, &[("provider", &providers), ("shard", shard), ("out", out)]);
    let merge = || step(sandbox, ["conformance", "report", "merge"], &[]);
    install(sandbox, "bin/tfconform");

    shard("1/2", "parts/one").assert_exit(0);
    assert!(merge().assert_exit(3).text.contains("shard 2/2 of kubernetes@2.18.1"));
    assert!(read(sandbox, "conformance/junit.xml").contains("is missing"));
    shard("2/2", "parts/two").assert_exit(1);
    merge().assert_exit(1);

    let whole = action(sandbox, &[("provider", &providers)]);
    assert_eq!(outcomes(whole.assert_exit(1)), ["skip", "pass", "fail", "pass"]);
    let annotations: Vec<_> = whole.text.lines().filter(|line| line.starts_with("::")).collect();
    assert!(
        matches!(annotations[..], [one] if one.starts_with("::error file=my scenarios/volume.yaml,line=23,")),
        "{}",
        whole.text
    );

    let [merged, whole] = ["conformance", "tfconform-out"].map(|out| {
        let mut report: Value = serde_json::from_str(&read(sandbox, &format!("{out}/results.json"))).unwrap();
        report["results"].as_array_mut().unwrap().iter_mut().for_each(|result| result["seconds"] = Value::Null);
        let files = walkdir::WalkDir::new(sandbox.path(out)).min_depth(1).sort_by_file_name().into_iter();
        (report, files.map(|entry| entry.unwrap().file_name().to_owned()).collect::<Vec<_>>())
    });
    assert_eq!(merged, whole);
    step(sandbox, ["conformance", "report", "summary"], &[("GITHUB_STEP_SUMMARY", "job.md")]).assert_exit(0);
    assert_eq!(read(sandbox, "job.md"), read(sandbox, "tfconform-out/summary.md"));
}

fn only_a_regression_fails_a_comparison(sandbox: &Sandbox) {
    for (old, new, exit, change) in [(FIXED, BROKEN, 1, "regressed"), (BROKEN, FIXED, 0, "fixed")] {
        let ran = action(sandbox, &[("baseline", old), ("provider", new)]);
        assert!(ran.text.contains("Checks left out: faithful, drift, import, upgrade, neighbours, recovery"));
        let changes = ran.assert_exit(exit).report["changes"].as_array().unwrap().iter();
        let changes: Vec<_> = changes.map(|one| json!([one["scenario"], one["change"]])).collect();
        assert_eq!(json!(changes), json!([["volume", change], ["healthy", "not-compared"]]));
        assert_eq!(read(sandbox, "tfconform-out/junit.xml").contains("<failure"), exit == 1);
        assert_eq!(ran.text.contains("::error"), exit == 1);
        assert!(read(sandbox, "tfconform-out/summary.md").contains("- volume: removal at /spec/template/spec/volumes"));
    }
}

fn bisect_prints_the_version_with_the_fix(sandbox: &Sandbox) {
    let output = sandbox
        .command(&["bisect", "my scenarios/volume.yaml", "--from", "2.18.1", "--to", "2.20.0", "--verbose"])
        .output()
        .unwrap();
    let last = String::from_utf8_lossy(&output.stdout).lines().last().map(str::to_owned);
    let ran = sandbox.read(output);
    assert_eq!(outcomes(ran.assert_exit(0)), ["fail", "pass", "pass"]);
    assert_eq!(last.as_deref(), Some("2.19.0"));
    assert_eq!(ran.text.matches("is ready after").count(), 1, "{}", ran.text);
    sandbox.assert_nothing_is_left();
}

fn bad_usage_is_refused_before_a_cluster_starts(sandbox: &Sandbox) {
    sandbox.write("v.yaml", VOLUME);
    sandbox.write("part/results.json", r#"{"format": 1, "results": []}"#);
    sandbox.write("newer/results.json", r#"{"format": 2, "results": []}"#);
    sandbox.write("late.yaml", HEALTHY);
    let earlier = json!({"format": 1, "results": [{"scenario": "a", "provider": "p", "engine": "e", "cluster": "c", "seconds": 1, "outcome": "fail", "folder": "a"}]});
    let earlier = [("results.json", earlier.to_string()), ("a/.tfconform", String::new())];
    let earlier = earlier.map(|(name, text)| sandbox.write(&format!("tfconform-out/{name}"), text));
    sandbox.write("cut/results.json", "{\"format\": 1,\n\"results\": [");
    for (command, message) in [
        ("compare --old kubernetes@3.1.0 --new helm@3.1.2", "--old is kubernetes, but --new is helm"),
        ("compare --old kubernetes@3.1.0 --new kubernetes@3.1.0", "the same provider"),
        ("compare --old helm@3.1.2 --new helm=./missing", "cannot use ./missing"),
        ("bisect v.yaml --from 2.18.9 --to 3.1.0", "try 2.18.1 or 2.19.0"),
        ("bisect v.yaml --from 2.19.0 --to 3.1.0 --provider helm", "does not use that --provider"),
        ("run v.yaml --known-failures missing.yaml", "there is no file missing.yaml"),
        ("run v.yaml --known-failures new.yaml --bless --fail-fast", "cannot be used with"),
        ("run v.yaml --provider kubernetes=./missing", "cannot use ./missing"),
        ("run v.yaml --upgrade-from kubernetes=./missing", "cannot use ./missing"),
        ("run v.yaml --provider helm@3.1.2", "no scenario uses `helm`"),
        ("run v.yaml --check upgrade", "give --upgrade-from"),
        ("run v.yaml --upgrade-from helm@3.1.2", "--upgrade-from checks nothing"),
        ("compare v.yaml --old kubernetes@2.19.0 --new kubernetes@3.1.0 --upgrade-from helm@3.1.2", "checks nothing"),
        ("bisect v.yaml --from 2.18.1 --to 2.19.0 --upgrade-from helm@3.1.2", "checks nothing"),
        ("sweep --resource kubernetes_secrt_v1", "did you mean"),
        ("bisect late.yaml --from 2.19.0 --to 2.18.1", "is skipped on 2.18.1"),
        ("report missing", "cannot read missing/results.json"),
        ("report newer", "reads format 1, not 2"),
        ("report cut", "cut/results.json:2:"),
        ("report part --out part/.", "both read and written"),
    ] {
        let ran = sandbox.run(&command.split(' ').collect::<Vec<_>>());
        assert!(ran.assert_exit(2).text.contains(message) && !ran.text.contains("is ready"), "{command}: {}", ran.text);
        assert!(earlier.iter().all(|file| file.exists()), "{command} removed the last run's files");
    }
    assert!(sandbox.run(&["report", "part"]).assert_exit(2).text.contains("Nothing ran"));
    assert!(action(sandbox, &[]).assert_exit(2).text.contains("'provider' is empty"));
}

fn report_copies_nothing_from_outside_a_part(sandbox: &Sandbox) {
    let private = sandbox.write("private/key", "secret");
    sandbox.write("part/c/log", "evidence");
    std::os::unix::fs::symlink(private.parent().unwrap(), sandbox.path("part/b")).unwrap();
    std::os::unix::fs::symlink(&private, sandbox.path("part/c/key")).unwrap();
    let results = [("a", "../private"), ("b", "b"), ("c", "c")].map(|(scenario, folder)| {
        json!({"scenario": scenario, "folder": folder, "provider": "p", "engine": "e", "cluster": "c", "outcome": "fail", "seconds": 1})
    });
    sandbox.write("part/results.json", format!("\u{feff}{}", json!({"format": 1, "results": results})));
    let ran = sandbox.run(&["report", "part"]);
    let folders: Vec<_> = ran.assert_exit(1).results().iter().map(|result| result["folder"].as_str()).collect();
    assert_eq!(folders, [None, None, Some("c")]);
    assert_eq!(read(sandbox, "tfconform-out/c/log"), "evidence");
    assert!(!sandbox.path("tfconform-out/c/key").exists());
}
