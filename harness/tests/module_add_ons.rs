//! Modules that install an operator or use other people's kinds, and the mock, with real engines and providers.

// A test may panic.
#![allow(clippy::unwrap_used)]

mod support;

use std::collections::BTreeSet;

use rstest::rstest;
use serde_json::Value;
use support::{Ran, Sandbox, fixture};

const REPOSITORY: &str = "https://charts.example.invalid";

/// The chart has three admission webhooks and a kind with a conversion webhook. `more` are further settings.
fn operator(more: &str) -> String {
    format!(
        "resource \"helm_release\" \"operator\" {{\n name = \"operator\"\n repository = \"{REPOSITORY}\"\n \
         chart = \"operator\"\n version = \"1.2.0\"\n {more}\n}}\n"
    )
}

/// A config map that one of the chart's webhooks sees.
fn checked(name: &str, webhook: &str, after: &str) -> String {
    format!(
        "resource \"kubernetes_config_map_v1\" \"{name}\" {{\n depends_on = [{after}]\n \
         metadata {{\n name = \"{name}\"\n labels = {{ checked-by = \"{webhook}\" }}\n }}\n}}\n"
    )
}

fn manifest(api_version: &str, kind: &str, metadata: &str) -> String {
    format!(
        "{{ apiVersion = \"{api_version}\", kind = \"{kind}\", metadata = {{ {metadata} }}, spec = {{ size = 3 }} }}"
    )
}

/// Runs the module in `app`, whose main file has this text.
fn run(sandbox: &Sandbox, main: &str, options: &str) -> Ran {
    sandbox.write("app/main.tf", main);
    let source = format!("{REPOSITORY}={}", fixture("module/add-ons/charts"));
    let arguments = ["module", "app", "--jobs", "1", "--source", &source].into_iter().chain(options.split_whitespace());
    sandbox.run(&arguments.collect::<Vec<_>>())
}

/// These members of each item of a list, with spaces between them.
fn rows(list: &Value, members: &[&str]) -> BTreeSet<String> {
    let row =
        |item: &Value| members.iter().map(|name| item[name].as_str().unwrap_or("-")).collect::<Vec<_>>().join(" ");
    list.as_array().into_iter().flatten().map(row).collect()
}

#[track_caller]
fn assert_findings(ran: &Ran, expected: &[&str]) {
    let found = rows(&ran.result("defaults")["findings"], &["invariant", "kind", "resource", "whose"]);
    assert_eq!(found.iter().collect::<Vec<_>>(), expected, "{}", ran.text);
}

#[track_caller]
fn assert_stand_ins(ran: &Ran, scenario: &str, expected: &[&str]) {
    let named = rows(&ran.result(scenario)["exercised"]["stand_ins"], &["for", "name"]);
    assert!(expected.iter().all(|it| named.contains(*it)), "{named:?}");
}

#[test]
fn only_what_does_not_wait_for_the_pods_of_a_webhook_is_a_finding() {
    let main = [
        operator(""),
        checked("early", "service", ""),
        checked("early-by-url", "url", ""),
        checked("lenient", "lenient", ""),
        checked("late", "service", "helm_release.operator"),
    ];
    let ran = run(&Sandbox::new(), &main.concat(), "--check core");
    let early =
        ["early module", "early-by-url module"].map(|it| format!("order webhook kubernetes_config_map_v1.{it}"));
    assert_findings(ran.assert_exit(1), &[&early[0], &early[1]]);
    assert!(ran.text.contains("Add depends_on = [helm_release.operator] to"), "{}", ran.text);
    assert_stand_ins(&ran, "defaults", &["webhook service.operator.example", &format!("repository {REPOSITORY}")]);
    let unchecked = rows(&ran.result("defaults")["unchecked"], &["check", "resource"]);
    assert!(unchecked.contains("applies kubernetes_config_map_v1.late"), "{unchecked:?}");
}

#[rstest]
#[case("tofu@1.11.5")]
#[case("terraform@1.15.5")]
fn each_call_and_each_instance_has_its_own_override(#[case] engine: &str) {
    let module = fixture("module/add-ons/mocked");
    let mocks = format!("{module}/mocks.hcl");
    let ran = Sandbox::new().run(&["module", &module, "--mocks", &mocks, "--engine", engine, "--check", "core"]);
    assert_eq!(ran.assert_exit(0).verdict("defaults"), "pass");
    assert!(ran.text.contains("data.terraform_remote_state.other.outputs.cluster.name"), "{}", ran.text);
}

#[rstest]
#[case("tofu@1.11.5")]
#[case("terraform@1.15.5")]
#[ignore = "slow: it starts three clusters"]
fn the_lines_for_a_value_that_breaks_something_can_be_pasted(#[case] engine: &str) {
    let main = r#"data "http" "settings" {
      count = 1
      url   = "https://example.invalid"
    }
    locals { answer = data.http.settings[0] }
    resource "kubernetes_config_map_v1" "m" {
      metadata { name = "m" }
      data = jsondecode(local.answer.response_body).data
    }"#;
    let sandbox = Sandbox::new();
    let options = format!("--check core --engine {engine}");
    let ran = run(&sandbox, main, &options);
    let reason = ran.assert_exit(3).result("defaults")["reason"].as_str().unwrap();
    assert!(reason.contains("data.http.settings.response_body"), "{reason}");
    let lines = &reason[reason.find("override_data").unwrap()..];
    let made_up = lines.split('"').nth(1).unwrap();

    let options = format!("{options} --mocks mocks.hcl");
    sandbox.write("mocks.hcl", lines.replace(made_up, r#"{\"data\": {}}"#));
    run(&sandbox, main, &options).assert_exit(0);
    sandbox.write("mocks.hcl", lines.replace("settings", "settings[1]"));
    assert!(run(&sandbox, main, &options).assert_exit(2).text.contains("no instance `data.http.settings[1]`"));
}

#[test]
#[ignore = "slow: it makes every check"]
fn a_module_that_waits_for_its_operator_passes_every_check() {
    let queue = manifest("operator.example/v2", "Queue", r#"name = "q", namespace = "default""#);
    let more = format!(
        "resource \"time_sleep\" \"pause\" {{\n depends_on = [helm_release.operator]\n create_duration = \"1h\"\n}}\n\
         resource \"kubectl_manifest\" \"q\" {{\n depends_on = [time_sleep.pause]\n yaml_body = yamlencode({queue})\n}}\n"
    );
    let main = [operator("values = [\"api: true\"]"), checked("late", "service", "helm_release.operator"), more];
    let ran = run(&Sandbox::new(), &main.concat(), "");
    let expected = ["webhook queues.operator.example", "api v1.metrics.operator.example", "sleep time_sleep.pause"];
    assert_stand_ins(ran.assert_exit(0), "defaults", &expected);
}

#[test]
#[ignore = "slow: it applies the module several times"]
fn a_dependency_on_a_release_that_does_not_wait_is_not_enough() {
    let main = operator("wait = false") + &checked("late", "service", "helm_release.operator");
    let ran = run(&Sandbox::new(), &main, "--check core");
    assert_findings(ran.assert_exit(1), &["order webhook kubernetes_config_map_v1.late module"]);
    assert!(ran.text.contains("does not wait for them"), "{}", ran.text);
}

#[test]
#[ignore = "slow: it applies the module several times"]
fn a_kind_that_the_module_defines_needs_two_stages_or_a_dependency() {
    let [first, second] = ["a", "b"]
        .map(|it| manifest("operator.example/v1", "Queue", &format!("name = \"{it}\", namespace = \"default\"")));
    let more = format!(
        "resource \"kubernetes_manifest\" \"q\" {{\n depends_on = [helm_release.operator]\n manifest = {first}\n}}\n\
         resource \"kubectl_manifest\" \"q\" {{ yaml_body = yamlencode({second}) }}\n"
    );
    let ran = run(&Sandbox::new(), &(operator("") + &more), "--check core");
    let expected = ["order definition kubectl_manifest.q module", "order two-stages kubernetes_manifest.q module"];
    assert_findings(ran.assert_exit(1), &expected);
    assert!(ran.text.contains("-target=helm_release.operator"), "{}", ran.text);
}

#[test]
#[ignore = "slow: it makes every check"]
fn a_namespace_is_awaited_through_a_call_and_the_provider_is_not_blamed() {
    let sandbox = Sandbox::new();
    let map =
        "resource \"kubernetes_config_map_v1\" \"m\" {\n metadata {\n name = var.name\n namespace = \"shop\"\n }\n}";
    sandbox.write("app/part/main.tf", format!("variable \"name\" {{}}\n{map}"));
    let main = r#"resource "kubernetes_namespace_v1" "shop" {
      metadata { name = "shop" }
    }
    module "early" {
      source   = "./part"
      for_each = toset(["a", "b"])
      name     = each.key
    }
    module "late" {
      source     = "./part"
      name       = "late"
      depends_on = [kubernetes_namespace_v1.shop]
    }"#;
    let ran = run(&sandbox, main, "");
    assert_findings(ran.assert_exit(1), &[r#"order namespace module.early["a"].kubernetes_config_map_v1.m module"#]);
    assert!(ran.text.contains("[kubernetes_namespace_v1.shop] to module.early"), "{}", ran.text);
    assert!(rows(&ran.result("defaults")["unchecked"], &["check", "resource"]).contains("recovery -"));
}

#[test]
#[ignore = "slow: it applies the module several times"]
fn a_kind_that_nobody_defines_gets_a_stand_in_whoever_makes_the_object() {
    let sandbox = Sandbox::new();
    sandbox.write("app/chart/Chart.yaml", "apiVersion: v2\nname: chart\nversion: 1.0.0");
    sandbox.write("app/chart/templates/a.yaml", "apiVersion: c.example/v1\nkind: Rule\nmetadata: {name: r}");
    let monitor = manifest("a.example/v1", "Monitor", r#"name = "m", namespace = "default""#);
    let policy = manifest("b.example/v1beta1", "Policy", r#"name = "p""#);
    let main = format!(
        "resource \"kubernetes_manifest\" \"m\" {{ manifest = {monitor} }}\n\
         resource \"kubectl_manifest\" \"p\" {{ yaml_body = yamlencode({policy}) }}\n\
         resource \"helm_release\" \"r\" {{\n name = \"r\"\n chart = \"./chart\"\n}}"
    );
    let ran = run(&sandbox, &main, "--check core");
    assert_stand_ins(
        ran.assert_exit(0),
        "defaults",
        &["kind Monitor.a.example", "kind Policy.b.example", "kind Rule.c.example"],
    );
    assert_eq!(rows(&ran.result("defaults")["unchecked"], &["resource"]).len(), 3);
}

#[rstest]
#[case::an_undefined_class("", 0)]
#[case::a_class_that_cannot_expand("--setup class.yaml", 1)]
#[ignore = "slow: it starts a cluster"]
fn a_claim_grows_unless_its_real_class_forbids_that(#[case] setup: &str, #[case] exit: i32) {
    let sandbox = Sandbox::new();
    sandbox.write(
        "class.yaml",
        "{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: fast}, provisioner: a}",
    );
    sandbox.write("small.tfvars", "size = \"1Gi\"");
    let main = r#"variable "size" { default = "2Gi" }
    resource "kubernetes_persistent_volume_claim_v1" "c" {
      metadata { name = "c" }
      spec {
        access_modes       = ["ReadWriteOnce"]
        storage_class_name = "fast"
        resources { requests = { storage = var.size } }
      }
    }"#;
    let ran = run(&sandbox, main, &format!("--check core --var-file small.tfvars --filter without {setup}"));
    assert_eq!(ran.assert_exit(exit).text.contains("stand-in for the storage class fast"), exit == 0, "{}", ran.text);
}
