//! Each invariant passes and fails on a real engine, provider and API server.
//!
//! The tags of each scenario in `verdicts/` are its right verdict: the outcome, then the invariant of each finding.

mod support;

use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use support::{Ran, Sandbox, fixture};

/// The report of one run over all of them, and the text of every file that it wrote.
static RUN: LazyLock<(Ran, Vec<(String, String)>)> = LazyLock::new(|| {
    let sandbox = Sandbox::new();
    let ran = sandbox.run(&["run", "--check", "core", &fixture("verdicts")]);
    sandbox.assert_nothing_is_left();
    let out = sandbox.path("tfconform-out");
    let read = |file: walkdir::DirEntry| {
        Some((file.path().strip_prefix(&out).ok()?.display().to_string(), std::fs::read_to_string(file.path()).ok()?))
    };
    (ran, walkdir::WalkDir::new(&out).into_iter().flatten().filter_map(read).collect())
});

fn assert_right(ran: &Ran) {
    for result in ran.results() {
        let wanted: Vec<_> = result["tags"].as_array().into_iter().flatten().filter_map(Value::as_str).collect();
        assert_eq!(ran.verdict(result["scenario"].as_str().unwrap_or_default()), wanted.join(" "), "{result:#}");
    }
}

fn finding(scenario: &str) -> &'static Value {
    &RUN.0.result(scenario)["findings"][0]
}

#[test]
fn every_verdict_is_right() {
    assert_right(RUN.0.assert_exit(3));
    for invariant in
        ["applies", "no-crash", "consistent", "zero-diff", "removal", "update", "in-place", "destroy", "expect"]
            .into_iter()
            .chain([
                "faithful",
                "drift",
                "import",
                "neighbours",
                "recovery",
                "unknown",
                "sensitive",
                "data-source",
                "wait",
            ])
    {
        assert_eq!(finding(invariant)["invariant"], invariant);
    }
}

#[test]
fn a_timeout_names_the_resource_the_open_call_and_the_pods() {
    let (sandbox, hcl) = (Sandbox::new(), std::fs::read_to_string(fixture("verdicts/fixtures/bare-web.tf")).unwrap());
    let hcl = hcl.replace("replicas = 0", "").replace("wait_for_rollout = false", "");
    sandbox.write("s.yaml", json!({"steps": [{"cluster": {"pods": "stall"}}, {"apply": hcl}]}).to_string());
    let ran = sandbox.run(&["run", "s.yaml", "--timeout", "15s", "--verbose"]);
    for said in
        [".web was still being applied", "not answered ApplyResourceChange", "ContainerCreating", "engine apply"]
    {
        assert!(ran.assert_exit(3).text.contains(said), "{said}: {}", ran.text);
    }
}

#[test]
fn terraform_gives_the_same_verdicts() {
    let mut arguments = vec!["run", "--check", "core", "--engine", "terraform@1.15.5"];
    let files = [
        "healthy",
        "no-crash",
        "consistent",
        "removal-after-import",
        "pasted",
        "error-bad-reference",
        "import",
        "recovery",
    ];
    let files = files.map(|name| fixture(&format!("verdicts/{name}.yaml")));
    arguments.extend(files.iter().map(String::as_str));
    let ran = Sandbox::new().run(&arguments);
    assert_eq!(ran.results().len(), files.len());
    assert_right(&ran);
}

#[test]
fn a_plan_that_fails_in_part_gives_the_same_findings_without_short_cuts() {
    let ran = Sandbox::new().run(&[
        "run",
        "--check",
        "core",
        "--fresh-provider",
        &fixture("verdicts/plan-fails-in-part.yaml"),
    ]);
    let signatures = |ran: &Ran| {
        let findings = ran.result("plan-fails-in-part")["findings"].as_array().unwrap().iter();
        findings.map(|finding| finding["signature"].clone()).collect::<Vec<_>>()
    };
    assert_eq!(signatures(ran.assert_exit(1)), signatures(&RUN.0));
}

#[test]
fn an_upgrade_that_replaces_a_resource_fails_and_its_fix_passes() {
    let file = fixture("../../scenarios/checks/daemon-set-after-an-upgrade.yaml");
    let providers = ["--provider", "kubernetes@2.25.1", "--provider", "kubernetes@2.25.2"];
    let ran = Sandbox::new()
        .run(&[&["run", "--check", "core", &file, "--upgrade-from", "kubernetes@2.24.0"], &providers[..]].concat());
    let [broken, fixed] = ran.assert_exit(1).results() else { panic!("{}", ran.text) };
    assert_eq!([&broken["findings"][0]["invariant"], &broken["upgrades"][0]["action"]], ["upgrade", "replace"]);
    assert_eq!([&fixed["outcome"], &fixed["upgrades"][0]["action"]], ["pass", "none"]);
}

/// The later provider has more attributes, which must not look like a configuration that changes by itself.
#[test]
fn a_replacement_after_a_provider_step_is_not_excused() {
    let sandbox = Sandbox::new();
    let hcl = std::fs::read_to_string(fixture("verdicts/fixtures/bare-web.tf")).unwrap();
    let hcl = hcl.replace("deployment", "daemon_set").replace("replicas = 0", "");
    let steps = json!([{"provider": "kubernetes@2.24.0"}, {"apply": hcl}, {"provider": "current"}]);
    sandbox.write("s.yaml", json!({"steps": steps}).to_string());
    let ran = sandbox.run(&["run", "s.yaml", "--check", "core", "--provider", "kubernetes@2.25.1"]);
    assert!(ran.verdict("s").starts_with("fail zero-diff"), "{}", ran.text);
}

#[test]
fn a_rule_of_the_user_s_comes_before_the_built_in_ones() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "rules.yaml",
        "\u{feff}resources:\r\n- { types: secret, reason: A wrong form., import_id: ['{type}/x/y'] }\r\n",
    );
    let ran = sandbox.run(&["run", &fixture("verdicts/import.yaml"), "--rules", "rules.yaml", "--check", "core"]);
    assert!(ran.verdict("import") == "fail import" && ran.text.contains("Opaque/x/y"), "{}", ran.text);
}

#[test]
fn every_check_is_made_by_default_and_an_empty_known_failures_file_turns_none_off() {
    let sandbox = Sandbox::new();
    sandbox.write("known.yaml", "");
    let ran = sandbox.run(&["run", &fixture("verdicts/deleted-by-a-step.yaml"), "--known-failures", "known.yaml"]);
    assert_eq!(
        ran.results()[0]["checks"],
        json!(["faithful", "drift", "import", "neighbours", "recovery", "unknown", "sensitive", "data-source", "wait"])
    );
}

#[test]
fn an_error_says_whose_it_is() {
    for (scenario, words) in [
        ("error-of-a-utility", "the provider local, which is not under test"),
        ("error-pod-security", "policy forbids the pod"),
        ("error-pods-refused", "does not run the pods of Deployment/strict/web"),
        ("error-created-before-destroy", "create_before_destroy"),
    ] {
        assert!(RUN.0.result(scenario)["reason"].to_string().contains(words), "{:#}", RUN.0.result(scenario));
    }
}

#[test]
fn claims_do_not_outlive_their_scenario() {
    let files = ["claims-left", "claims-made-afterwards"].map(|name| fixture(&format!("verdicts/{name}.yaml")));
    Sandbox::new().run(&["run", "--check", "core", "--jobs", "1", &files[0], &files[1]]).assert_exit(0);
}

#[test]
fn a_healthy_run_leaves_no_check_unmade() {
    let result = RUN.0.result("healthy-with-every-check");
    assert_eq!(result["checks"].as_array().map(Vec::len), Some(9));
    for check in ["zero-diff", "destroy", "faithful", "drift", "import", "neighbours", "recovery"] {
        assert!(result["compared"][check]["objects"].as_u64() > Some(0), "{check}: {result:#}");
    }
    assert!(result["unchecked"].as_array().into_iter().flatten().all(|it| it["inherent"] == true), "{result:#}");
}

#[test]
fn a_removal_names_its_place_and_both_values() {
    let found = finding("removal");
    assert_eq!(found["path"], "/spec/template/spec/imagePullSecrets");
    assert_eq!((&found["actual"], &found["expected"]), (&json!([{"name": "registry"}]), &Value::Null));
    assert_eq!((&found["step"], &found["place"]["line"]), (&json!(2), &json!(5)));
    assert_eq!(found["resource"], "kubernetes_deployment_v1.web");
    assert_eq!(found["object"], "Deployment/default/web");
}

#[test]
fn a_diff_names_its_attribute_and_both_values() {
    let found = finding("zero-diff");
    assert_eq!([&found["path"], &found["actual"], &found["expected"]], ["data.one", "drifted", "1"]);
}

#[test]
fn a_crash_carries_its_panic_and_top_frames() {
    let detail = finding("no-crash")["detail"].as_str().unwrap();
    assert!(detail.starts_with("panic: ") && detail.contains("expandContainerEnvFrom"), "{detail}");
}

#[test]
fn a_failure_has_its_folder() {
    let has = |name: &str| RUN.1.iter().any(|(path, _)| path == name);
    for name in ["step-1/main.tf", "step-1/plan.json", "step-1/requests.json", "step-2/twin.json", "engine.log"] {
        assert!(has(&format!("removal/{name}")), "{name}");
    }
    assert!(!RUN.1.iter().any(|(path, _)| path.starts_with("healthy/")));
}

#[test]
fn secrets_show_nowhere() {
    let secrets = [
        "given",
        "variable",
        "typed",
        "manifest",
        "joined",
        "second",
        "drift",
        "other",
        "wrong",
        "unplanned",
        "writeonly",
        "varfile",
        "long",
        "before",
        "rotated",
    ];
    let forms = secrets.map(|word| format!("{word}-hush")).map(|plain| [BASE64_STANDARD.encode(&plain), plain]);
    let console = ("the console".to_owned(), RUN.0.text.clone());
    for (path, text) in RUN.1.iter().chain([&console]) {
        let shown = forms.iter().flatten().find(|form| text.contains(form.as_str()));
        assert_eq!(shown, None, "in {path}");
    }
    let of_secrets: Vec<_> = RUN.1.iter().filter(|(path, _)| path.starts_with("secrets/")).collect();
    assert!(matches!(of_secrets[..], [(_, note)] if note.contains("--bundle")), "{of_secrets:?}");
}
