//! Sweeps a few small parts of the real provider, on a real cluster.

#![allow(clippy::unwrap_used)]

mod support;

use std::fs;
use std::process::Stdio;

use rstest::rstest;
use rustix::process::Signal;
use serde_json::json;

use support::{Ran, Sandbox, cached, signal, wait_for};

const RULE: &str = "kubernetes_cluster_role_v1.rule.not-removed";
const POD: &str = "kubernetes_deployment_v1.spec.template.spec";

/// Sweeps with the core checks alone.
fn sweep(sandbox: &Sandbox, arguments: &str) -> Ran {
    sandbox.run(
        &["sweep", "--jobs", "1", "--seed", "0", "--check", "removal"]
            .into_iter()
            .chain(arguments.split_whitespace())
            .collect::<Vec<_>>(),
    )
}

fn ids(ran: &Ran) -> Vec<&str> {
    ran.results().iter().filter_map(|result| result["scenario"].as_str()).collect()
}

#[test]
fn findings_are_ranked_folded_and_reproduced_by_run() {
    let sandbox = Sandbox::new();
    let types = "--resource kubernetes_deployment_v1 --resource kubernetes_daemon_set_v1";
    let ran = sweep(
        &sandbox,
        &format!("{types} --field image_pull_secrets --field kubernetes_deployment_v1.**.container.env_from"),
    );
    let expected = [format!("{POD}.image_pull_secrets.not-removed"), format!("{POD}.container.env_from.empty-crash")];
    assert_eq!(ids(ran.assert_exit(1)), expected);
    let finding = &ran.result(&expected[0])["findings"][0];
    assert_eq!(finding["field"], format!("{POD}.image_pull_secrets"));
    assert_eq!(finding["same_cause"], json!(["kubernetes_daemon_set_v1.spec.template.spec.image_pull_secrets"]));

    let again = sandbox.run(&["run", "--check", "core", "--fresh-provider", "tfconform-out/findings"]);
    assert_eq!(expected.map(|id| again.verdict(&id)), ["fail removal", "fail no-crash"]);
}

/// Sweeps once with the stand-in for the engine and once without, and returns the findings that both must have.
fn searched_both_ways(selection: &str) -> Vec<String> {
    let search = |option: &str| {
        let sandbox = Sandbox::new();
        let (calls, engine) = (sandbox.path("calls"), cached("opentofu-1.11.5/tofu"));
        sandbox.script("tofu", &format!("#!/bin/sh\necho >>{calls:?}\nexec {engine:?} \"$@\"\n"));
        sweep(&sandbox, &format!("--engine ./tofu {selection} {option}")).assert_exit(1);
        let read = |name: &str| fs::read_to_string(sandbox.path(name)).unwrap_or_default();
        // The API server allocates another node port each time.
        let node_port = regex::Regex::new(r"`3\d{4}`").unwrap();
        (node_port.replace_all(&read("tfconform-out/sweep.md"), "").into_owned(), read("calls").len())
    };
    // The tool cache has to hold the engine.
    Sandbox::new().run(&["sweep", "--resource", "none"]).assert_exit(2);
    let ((page, calls), (page_of_engine, calls_of_engine)) = (search(""), search("--engine-only"));
    // The page also has the coverage, the notes, and the candidates that were not confirmed.
    assert_eq!(page, page_of_engine);
    assert!(calls < calls_of_engine, "the stand-in saved none of {calls} calls");
    page.split('`')
        .filter(|word| word.starts_with("kubernetes_") || word.starts_with("helm_"))
        .map(str::to_owned)
        .collect()
}

#[test]
fn the_stand_in_for_the_engine_finds_what_the_engine_finds() {
    let types = "--resource kubernetes_storage_class_v1 --resource kubernetes_resource_quota_v1";
    let found =
        searched_both_ways(&format!("{types} --field reclaim_policy|mount_options|match_expression --case values"));
    for symptom in ["not-applied", "replaced", "crash", "never-settles"] {
        assert!(found.iter().any(|id| id.ends_with(symptom)), "{symptom}: {found:?}");
    }
}

#[rstest]
#[case::blocks_in_lists_and_sets("--resource kubernetes_service_v1 --resource kubernetes_endpoints_v1")]
#[case::replacements("--resource kubernetes_pod_v1 --field container.resources|port.**")]
#[case::secrets("--resource kubernetes_secret_v1 --upgrade-from kubernetes@2.38.0")]
#[case::plugin_framework("--provider helm@3.1.2 --field values|set|namespace --field set.**")]
#[case::shared_objects("--resource kubernetes_deployment_v1 --field container.security_context|resources.**")]
#[ignore = "slow: it makes every check, twice"]
fn the_stand_in_for_the_engine_agrees_with_it_under_every_check(#[case] selection: &str) {
    assert!(!searched_both_ways(&format!("{selection} --check all")).is_empty());
}

#[test]
#[ignore = "slow: it searches on the engine"]
fn a_replacement_in_a_batch_on_the_engine_does_not_hide_what_an_update_removes() {
    let selection = "--resource kubernetes_secret_v1 --field labels --field data_wo --case write-only";
    let found = searched_both_ways(&format!("{selection} --check neighbours"));
    assert!(found.iter().any(|id| id == "kubernetes_secret_v1.metadata.annotations.neighbours"), "{found:?}");
}

#[test]
fn coverage_counts_only_what_reached_the_cluster() {
    let sandbox = Sandbox::new();
    sandbox.write("hints.yaml", "fields: [{ at: metadata.labels, keys: ['not a key'] }]");
    sandbox.write("tfconform-out/findings/mine.yaml", "# the user's own");
    let ran = sweep(&sandbox, "--resource kubernetes_config_map_v1 --field id|data|labels --hints hints.yaml");
    assert_eq!(ran.assert_exit(0).verdict("kubernetes_config_map_v1"), "pass");
    let coverage = &ran.report["coverage"];
    assert_eq!((&coverage["fields"], &coverage["exercised"]), (&json!(3), &json!(1)));
    assert_eq!(coverage["skipped"][1]["field"], "kubernetes_config_map_v1.metadata.labels");
    assert!(coverage["skipped"][1]["reason"].to_string().contains("rejected on a fresh create"), "{coverage}");
    assert!(sandbox.path("tfconform-out/findings/mine.yaml").exists());
}

#[test]
fn a_known_failure_is_accepted_and_one_that_is_gone_is_not() {
    let sandbox = Sandbox::new();
    let gone = "kubernetes_cluster_role_v1.metadata.labels.not-removed";
    let finding = |path| json!({"invariant": "removal", "resource": "kubernetes_cluster_role_v1.subject", "object": "ClusterRole/subject", "path": path});
    let entry = |id: &str, path| json!([{"provider": "kubernetes", "versions": "3.1.0", "reason": "known", "findings": [finding(path)], "members": [id]}]);
    sandbox.write(
        "known.yaml",
        json!({"format": 3, "scenarios": {RULE: entry(RULE, "/rules"), gone: entry(gone, "/metadata/labels")}})
            .to_string(),
    );
    let ran = sweep(&sandbox, "--resource kubernetes_cluster_role_v1 --field rule|labels --known-failures known.yaml");
    assert_eq!([RULE, gone].map(|id| ran.assert_exit(1).verdict(id)), ["known-failure removal", "unexpected-pass"]);
}

#[test]
fn a_known_cause_does_not_cover_another_type_that_starts_to_show_it() {
    let (sandbox, gate) = (Sandbox::new(), "--field image_pull_secrets --case values --known-failures known.yaml");
    let (one, both) = (
        "--resource kubernetes_deployment_v1",
        "--resource kubernetes_deployment_v1 --resource kubernetes_stateful_set_v1",
    );
    sweep(&sandbox, &format!("{one} {gate} --bless")).assert_exit(0);
    assert!(sweep(&sandbox, &format!("{both} {gate}")).assert_exit(1).text.contains("kubernetes_stateful_set_v1.spec"));
    sweep(&sandbox, &format!("{both} {gate} --bless")).assert_exit(0);
    sweep(&sandbox, &format!("{one} {gate}")).assert_exit(0);
}

/// The API server refuses this name, so the base of a Secret cannot be created.
const BAD_BASE: &str =
    "resources: [{ type: kubernetes_secret_v1, kind: v1/Secret, base: { metadata: { name: A_B } } }]";

#[test]
fn a_type_that_cannot_be_created_has_no_verdict_unless_its_kind_is_not_served() {
    let sandbox = Sandbox::new();
    sandbox.write("hints.yaml", BAD_BASE);
    let types = ["kubernetes_config_map_v1", "kubernetes_secret_v1", "kubernetes_horizontal_pod_autoscaler_v2beta2"];
    let ran = sweep(&sandbox, &format!("--resource {} --field labels --hints hints.yaml", types.join(" --resource ")));
    assert_eq!(types.map(|id| ran.assert_exit(3).verdict(id)), ["pass", "error", "skip"]);
}

#[test]
fn blessing_a_base_that_fails_does_not_make_its_type_pass() {
    let sandbox = Sandbox::new();
    // The provider makes a Pod with a generated name, and then fails.
    let base =
        json!({"target_state": ["Pending"], "metadata": {"generate_name": "a-"}, "spec": {"container": {"name": "a"}}});
    sandbox.write("hints.yaml", json!({"resources": [{"type": "kubernetes_pod_v1", "base": base}]}).to_string());
    let options =
        "--resource kubernetes_pod_v1 --field hostname --hints hints.yaml --known-failures known.yaml --bless";
    let ran = sweep(&sandbox, options);
    let verdicts = ["kubernetes_pod_v1.create-fails", "kubernetes_pod_v1"].map(|id| ran.assert_exit(3).verdict(id));
    assert_eq!(verdicts, ["known-failure applies", "error"]);
}

/// The ids of the changes in one direction.
fn changed<'a>(ran: &'a Ran, direction: &str) -> Vec<&'a str> {
    let changes = ran.report["changes"].as_array().unwrap().iter().filter(|it| it["change"] == direction);
    changes.filter_map(|it| it["scenario"].as_str()).collect()
}

#[test]
fn going_back_past_a_fix_is_a_regression_and_going_forward_is_none() {
    let selection = "--resource kubernetes_storage_class_v1 --field allow_volume_expansion --case values";
    let back = sweep(&Sandbox::new(), &format!("--old kubernetes@2.18.0 --new kubernetes@2.17.0 {selection}"));
    let id = "kubernetes_storage_class_v1.allow_volume_expansion.not-applied";
    assert_eq!(changed(back.assert_exit(1), "regressed"), [id], "{}", back.text);
    let forward = sweep(&Sandbox::new(), &format!("--old kubernetes@2.17.0 --new kubernetes@2.18.0 {selection}"));
    assert_eq!(changed(forward.assert_exit(0), "fixed"), [id], "{}", forward.text);
}

#[test]
fn a_comparison_whose_budget_ends_before_the_quick_pass_has_no_verdict() {
    let ran = sweep(&Sandbox::new(), "--old kubernetes@2.38.0 --new kubernetes@3.1.0 --budget 1s");
    assert!(ran.assert_exit(3).text.contains("give a larger --budget"), "{}", ran.text);
}

#[test]
#[ignore = "slow: every type, for five minutes"]
fn a_build_against_a_copy_of_itself_is_green_with_every_type_reached() {
    let sandbox = Sandbox::new();
    sandbox.run(&["sweep", "--resource", "none"]).assert_exit(2);
    let binary = cached("terraform-provider-kubernetes-3.1.0/terraform-provider-kubernetes");
    fs::copy(binary, sandbox.path("terraform-provider-kubernetes")).unwrap();
    let builds = ["--old", "kubernetes@3.1.0", "--new", "./terraform-provider-kubernetes"];
    let ran = sandbox.run(&[&["sweep", "--jobs", "2", "--budget", "5m"][..], &builds].concat());
    assert!(changed(ran.assert_exit(0), "unchanged").len() > 40, "{}", ran.text);
}

#[test]
#[ignore = "slow: a sweep of its own"]
fn a_move_to_the_plugin_framework_is_one_break_for_each_block_and_its_fields_are_still_compared() {
    let selection = "--old helm@2.17.0 --new helm@3.1.2 --field set.** --field set --case values";
    let ran = sweep(&Sandbox::new(), selection);
    // The data source has the block too, and the old build's state gives a plan for `set_wo_revision`.
    let breaks = ["data.helm_template.set.compatible", "helm_release.compatible", "helm_release.set.compatible"];
    assert_eq!(changed(ran.assert_exit(1), "regressed"), breaks, "{}", ran.text);
    assert!(ran.report["coverage"]["exercised"].as_u64() > Some(0));
    sweep(&Sandbox::new(), &format!("{selection} --allow-breaking")).assert_exit(0);
}

#[test]
fn a_type_that_neither_provider_can_create_leaves_a_comparison_without_a_verdict() {
    let sandbox = Sandbox::new();
    sandbox.write("hints.yaml", BAD_BASE);
    let selection = "--resource kubernetes_secret_v1 --field labels --hints hints.yaml";
    let ran = sweep(&sandbox, &format!("--old kubernetes@2.19.0 --new kubernetes@3.1.0 {selection}"));
    // The old build's result comes first, and the error is counted once.
    let outcomes: Vec<_> = ran.assert_exit(3).results().iter().map(|result| &result["outcome"]).collect();
    assert_eq!(outcomes, ["skip", "error"], "{}", ran.text);
    assert!(ran.text.contains("the base does not apply"), "{}", ran.text);
}

#[test]
#[ignore = "slow: a sweep of its own"]
fn a_provider_that_gives_no_schema_has_regressed() {
    let sandbox = Sandbox::new();
    // This stand-in greets as a provider does when it is first started, and fails from then on.
    let script = format!("#!/bin/sh\nmkdir {:?} && echo '1|5|unix|/nowhere|grpc'\n", sandbox.path("started"));
    sandbox.script("terraform-provider-kubernetes", &script);
    let providers = "--old kubernetes@3.1.0 --new ./terraform-provider-kubernetes";
    let ran = sweep(&sandbox, &format!("{providers} --resource kubernetes_config_map_v1 --field immutable"));
    assert_eq!(ran.assert_exit(1).report["changes"][0]["scenario"], "schema", "{}", ran.text);
}

#[test]
#[ignore = "slow: two sweeps of two releases"]
fn comparing_finds_the_last_volume_in_the_old_release_only() {
    let providers = "--old kubernetes@2.19.0 --new kubernetes@2.18.1";
    let ran = sweep(&Sandbox::new(), &format!("{providers} --resource kubernetes_deployment_v1 --field spec.volume"));
    let changes = ran.assert_exit(1).report["changes"].as_array().unwrap().iter();
    let regressed: Vec<_> = changes.filter(|it| it["change"] == "regressed").map(|it| &it["scenario"]).collect();
    assert_eq!(regressed, [&json!(format!("{POD}.volume.not-removed"))], "{}", ran.text);
}

#[test]
#[ignore = "slow: a sweep of its own"]
fn a_custom_resource_is_swept_from_its_definition() {
    let sandbox = Sandbox::new();
    let spec = json!({"type": "object", "properties": {"size": {"type": "integer", "minimum": 10}}});
    let schema = json!({"openAPIV3Schema": {"type": "object", "required": ["spec"], "properties": {"spec": spec}}});
    let definition = json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": "widgets.example.test"},
        "spec": {
            "group": "example.test", "scope": "Namespaced", "names": {"kind": "Widget", "plural": "widgets"},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
        },
    });
    sandbox.write("crd.yaml", definition.to_string());
    let ran = sweep(&sandbox, "--crd crd.yaml");
    assert_eq!(ran.report["coverage"], json!({"fields": 1, "exercised": 1, "skipped": []}), "{}", ran.text);
}

#[test]
fn an_interrupted_sweep_keeps_what_it_has_confirmed() {
    let sandbox = Sandbox::new();
    let arguments = "sweep --jobs 1 --resource kubernetes_cluster_role_v1 --resource kubernetes_network_policy_v1 --field rule \
        --check removal --field kubernetes_network_policy_v1.**";
    let mut command = sandbox.command(&arguments.split_whitespace().collect::<Vec<_>>());
    let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    wait_for("a finding", || sandbox.path(&format!("tfconform-out/findings/{RULE}.yaml")).exists());
    signal(child.id() as i32, Signal::INT);
    let ran = sandbox.read(child.wait_with_output().unwrap());
    assert_eq!(ids(ran.assert_exit(130)), [RULE], "the type that was not swept must not pass");
    assert!(ran.report["coverage"]["skipped"].to_string().contains("the sweep ended before it got there"));
    assert!(fs::read_to_string(sandbox.path("tfconform-out/sweep.md")).unwrap().contains(RULE));
    sandbox.assert_nothing_is_left();
}

#[rstest]
#[case::unknown_type("--resource kubernetes_secrt_v1", "did you mean `kubernetes_secret_v1`?")]
#[case::unknown_field("--resource kubernetes_secret_v1 --field dta", "matches no optional field")]
#[case::missing_file("--crd none.yaml", "cannot read none.yaml")]
#[case::shared_cluster("--cluster kubeconfig:none", "needs one of its own")]
#[case::upgrade_of_another("--upgrade-from helm@2.17.0", "is no version of the swept provider")]
#[case::two_providers("--old kubernetes@3.1.0 --new helm@3.1.2", "versions of one provider")]
fn bad_usage_is_refused_before_a_cluster_starts(#[case] arguments: &str, #[case] expected: &str) {
    let ran = sweep(&Sandbox::new(), arguments);
    assert!(ran.assert_exit(2).text.contains(expected) && !ran.text.contains("is ready"), "{}", ran.text);
}

#[test]
fn the_action_compares_the_builds_of_the_base_and_the_head() {
    let sandbox = Sandbox::new();
    let mut command = std::process::Command::new("bash");
    command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/../.github/actions/tfconform/run.sh"));
    command.current_dir(sandbox.path("")).env("TMPDIR", sandbox.temporary());
    command.envs([
        ("INPUT_BINARY", env!("CARGO_BIN_EXE_tfconform")),
        ("INPUT_BASELINE", "kubernetes@2.18.0"),
        ("INPUT_PROVIDER", "kubernetes@2.17.0"),
        ("INPUT_BUDGET", "5m"),
        ("INPUT_ALLOW_BREAKING", "true"),
        ("INPUT_CHECK", "core"),
        ("INPUT_ARGUMENTS", "--resource=kubernetes_storage_class_v1\n--field=allow_volume_expansion\n--case=values"),
    ]);
    let ran = sandbox.read(command.output().unwrap());
    assert_eq!(changed(ran.assert_exit(1), "regressed").len(), 1, "{}", ran.text);
}

#[test]
#[ignore = "slow: two releases of helm"]
fn a_scenario_of_any_syntax_runs_whether_its_field_is_a_block_or_an_attribute() {
    let options = "compare --old helm@2.17.0 --new helm@3.1.2 --check core --filter helm-value-one-of-two";
    let ran = Sandbox::new().run(&options.split(' ').collect::<Vec<_>>());
    assert_eq!(changed(ran.assert_exit(0), "unchanged"), ["helm-value-one-of-two"], "{}", ran.text);
}
