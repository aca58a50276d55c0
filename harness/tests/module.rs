//! `tfconform module` and `tfconform run FILE.tf`, with a real engine, provider and cluster.

// A test may panic.
#![allow(clippy::unwrap_used)]

mod support;

use std::collections::BTreeMap;
use std::fs;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::json;
use support::{Ran, Sandbox, fixture};

fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let files = walkdir::WalkDir::new(folder).into_iter().flatten().filter(|entry| entry.file_type().is_file());
    files.map(|file| (file.path().strip_prefix(folder).unwrap().to_owned(), fs::read(file.path()).unwrap())).collect()
}

/// A sandbox with a copy of a folder as `app`.
fn with_copy_of(folder: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    for (path, bytes) in contents(fixture(folder).as_ref()) {
        sandbox.write(&format!("app/{}", path.display()), bytes);
    }
    sandbox
}

const EXAMPLE: &str = "../../examples/module";

fn run(sandbox: &Sandbox, arguments: &str) -> Ran {
    sandbox.run(&arguments.split_whitespace().chain(["--jobs", "1"]).collect::<Vec<_>>())
}

#[track_caller]
fn assert_says(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "there is no {part:?} in:\n{text}"));
}

#[test]
fn an_input_that_stays_is_named_with_its_line_and_nothing_of_the_user_s_is_touched() {
    let (sandbox, production) = (with_copy_of(EXAMPLE), TcpListener::bind("127.0.0.1:0").unwrap());
    let host = production.local_addr().unwrap();
    let root =
        format!("provider \"kubernetes\" {{ host = \"http://{host}\" }}\nterraform {{\n backend \"local\" {{}}\n}}\n");
    sandbox.write("app/root.tf", root);
    sandbox.write("app/terraform.tfstate", "not a state");
    let before = contents(&sandbox.path("app"));

    let ran = run(&sandbox, "module app --var-file app/production.tfvars --check removal --filter without");
    ran.assert_exit(1);
    assert_eq!(ran.verdict("production-without-settings"), "pass");
    assert_eq!(ran.verdict("production-without-pull_secrets"), "fail removal");
    let finding = &ran.result("production-without-pull_secrets")["findings"][0];
    assert_eq!(finding["inputs"], json!(["pull_secrets"]));
    assert_eq!(finding["resource"], "kubernetes_deployment_v1.worker");
    let answer = "NEW removal: `pull_secrets` cannot be removed: imagePullSecrets is still on";
    assert_says(&ran.text, &["Creating the namespace jobs", answer, "app/main.tf:24:11"]);
    let evidence = contents(&sandbox.path("tfconform-out/production-without-pull_secrets"));
    assert!(
        evidence.keys().all(|path| path.extension().is_none_or(|it| it != "tf" && it != "tfvars")),
        "{:?}",
        evidence.keys()
    );
    assert_says(&String::from_utf8_lossy(&evidence[Path::new("finding.txt")]), &["app/main.tf:24:11"]);

    assert_eq!(contents(&sandbox.path("app")), before);
    production.set_nonblocking(true).unwrap();
    assert!(production.accept().is_err(), "the user's own cluster was contacted");

    let again = run(&sandbox, "run tfconform-out/findings --check core");
    assert_eq!(again.assert_exit(1).verdict("production-without-pull_secrets"), "fail removal");
}

#[test]
fn a_bundle_runs_without_the_module_and_a_file_of_the_user_s_among_the_findings_stays() {
    let sandbox = with_copy_of(EXAMPLE);
    let own = sandbox.write("tfconform-out/findings/production-without-pull_secrets.yaml", "# Mine.");
    let ran = run(&sandbox, "module app --var-file app/production.tfvars --check core --filter pull_secrets --bundle");
    assert_says(&ran.assert_exit(1).text, &["unmasked"]);
    assert_eq!(fs::read_to_string(own).unwrap(), "# Mine.");
    fs::remove_dir_all(sandbox.path("app")).unwrap();
    let again = run(&sandbox, "run tfconform-out/findings-2 --check core");
    assert_eq!(again.assert_exit(1).verdict("production-without-pull_secrets"), "fail removal");
}

#[test]
fn a_module_that_makes_no_object_does_not_pass() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "app/main.tf",
        "variable \"apps\" { default = {} }\n\
         resource \"kubernetes_config_map_v1\" \"m\" {\n for_each = var.apps\n metadata { name = each.key }\n}",
    );
    assert_says(&run(&sandbox, "module app").assert_exit(2).text, &["makes no object", "only a generated value"]);
}

#[test]
fn another_publisher_s_provider_does_not_stand_in_unasked() {
    let sandbox = Sandbox::new();
    let required = "terraform {\n required_providers { kubectl = { source = \"gavinbunney/kubectl\" } }\n}\n";
    sandbox.write("app/main.tf", format!("{required}resource \"kubectl_manifest\" \"m\" {{ yaml_body = \"\" }}"));
    assert_says(&run(&sandbox, "module app").assert_exit(2).text, &["app/main.tf:2:", "registry:gavinbunney/kubectl"]);
}

#[test]
fn a_module_with_a_cloud_and_remote_modules_runs_with_nothing_written() {
    let sandbox = Sandbox::new();
    let account = r#"variable "role" {}
    resource "kubernetes_config_map_v1" "m" {
      metadata { name = "m" }
      data = { role = var.role }
    }"#;
    sandbox.write("upstream/main.tf", account);
    for arguments in ["init -q", "add .", "-c user.name=t -c user.email=t@example.invalid commit -qm first"] {
        assert!(
            Command::new("git")
                .args(arguments.split(' '))
                .current_dir(sandbox.path("upstream"))
                .status()
                .unwrap()
                .success()
        );
    }
    sandbox.write("packed/main.tf", "output \"suffix\" { value = \"a\" }");
    assert!(
        Command::new("tar")
            .args(["czf", "../packed.tar.gz", "."])
            .current_dir(sandbox.path("packed"))
            .status()
            .unwrap()
            .success()
    );
    let main = r#"variable "name" { type = string }
module "packed" { source = "file://UPSTREAM/../packed.tar.gz" }
    data "http" "role" { url = "https://${var.name}.invalid" }
    module "account" {
      source = "git::file://UPSTREAM"
      role   = "${data.http.role.id}-${module.packed.suffix}"
    }"#;
    sandbox.write("app/main.tf", main.replace("UPSTREAM", &sandbox.path("upstream").to_string_lossy()));
    let before = contents(&sandbox.path("app"));
    let ran = run(&sandbox, "module app --check core");
    assert_eq!(ran.assert_exit(0).verdict("defaults"), "pass");
    assert_says(&ran.text, &["Mocking http", "Generating the required input name", "data.http.role"]);
    assert_eq!(contents(&sandbox.path("app")), before);
}

#[test]
#[ignore = "slow: it runs seven providers"]
fn a_root_module_is_tested_without_its_cloud_and_nobody_is_blamed_for_bad_inputs() {
    let sandbox = with_copy_of("module/platform");
    let before = contents(&sandbox.path("app"));
    let ran = run(&sandbox, "module app/infra --check core --provider kubectl@2.1.3");
    ran.assert_exit(1);
    let verdicts = ["", "-with-chart-false", "-with-public-false", "-with-misnamed-true", "-with-monitoring-true"]
        .map(|suffix| ran.verdict(&format!("defaults{suffix}")));
    assert_eq!(verdicts, ["pass", "pass", "fail applies", "fail applies", "pass"]);
    // Nothing defines the kind that this switch brings, so it gets a stand-in.
    let stand_ins = ran.result("defaults-with-monitoring-true")["exercised"]["stand_ins"].to_string();
    assert!(stand_ins.contains("ServiceMonitor"), "{stand_ins}");
    // An output reads the load balancer's address, which the plan of an update takes to stay absent.
    assert_eq!(ran.result("defaults-with-public-false")["findings"][0]["whose"], "module");
    let notes = ["Using kubernetes@2.38.0, which the lock file has", "excludes tofu@", "svc/main.tf.json:3:"];
    assert_says(&ran.text, &notes);
    assert_eq!(contents(&sandbox.path("app")), before);
}

#[test]
#[ignore = "slow: it applies 21 resources several times"]
fn inputs_of_different_resources_are_tried_together_and_a_finding_alone() {
    let sandbox = Sandbox::new();
    let main = r#"variable "labels" { default = {} }
variable "rules" { default = [] }
resource "kubernetes_config_map_v1" "m" {
  count = 20
  metadata {
    name   = "m${count.index}"
    labels = count.index == 0 ? var.labels : {}
  }
}
resource "kubernetes_cluster_role_v1" "r" {
  metadata { name = "r" }
  dynamic "rule" {
    for_each = var.rules
    content {
      non_resource_urls = [rule.value]
      verbs             = ["get"]
    }
  }
}"#;
    sandbox.write("app/main.tf", main);
    sandbox.write("in.tfvars", "labels = { a = 1 }\nrules = [\"/a\"]");
    let ran = run(&sandbox, "module app --var-file in.tfvars --check core --filter without");
    let ids = ["in-without-labels", "in-without-rules"];
    assert_eq!(ids.map(|id| ran.verdict(id)), ["pass", "fail removal"]);
    assert_eq!(ids.map(|id| ran.result(id)["compared"]["destroy"]["objects"].clone()), [21, 21]);
}

#[test]
#[ignore = "slow: it waits for pods that never come"]
fn a_made_up_account_is_created_and_pods_that_the_cluster_refuses_end_the_wait() {
    let sandbox = Sandbox::new();
    let settings = "service_account_name = var.account\npriority_class_name = var.priority\ncontainer {";
    let inputs = "\nvariable \"account\" { default = \"\" }\nvariable \"priority\" { default = \"\" }";
    // The provider's wait for a DaemonSet ends at once if it looks before the controller has.
    let deployment = DAEMON_SET.replace("daemon_set", "deployment");
    sandbox.write("app/main.tf", deployment.replace("container {", settings) + inputs);
    let ran = run(&sandbox, "module app --check core --filter with-");
    assert_eq!(ran.verdict("defaults-with-priority"), "skip");
    assert_says(&ran.text, &["Creating ServiceAccount/default/", "`account` cannot be removed", "no PriorityClass"]);
}

const WIDGET: &str = r#"resource "kubernetes_manifest" "w" {
  manifest = { apiVersion = "example.com/v1", kind = "Widget", metadata = { name = "w", namespace = "shop" } }
}"#;

const WIDGET_DEFINITION: &str = "apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: { name: widgets.example.com }
spec:
  group: example.com
  scope: Namespaced
  names: { kind: Widget, plural: widgets }
  versions: [{ name: v1, served: true, storage: true, schema: { openAPIV3Schema: { type: object } } }]";

#[test]
#[ignore = "slow: it starts two clusters"]
fn what_a_module_expects_comes_from_setup() {
    let sandbox = Sandbox::new();
    sandbox.write("app/main.tf", WIDGET);
    sandbox.write("crd.yaml", WIDGET_DEFINITION);
    assert_says(&run(&sandbox, "module app --check core").assert_exit(0).text, &["stand-in for the kind", "--setup"]);
    let ran = run(&sandbox, "run app/main.tf --setup crd.yaml --check core");
    assert_eq!(ran.assert_exit(0).verdict("main"), "pass");
    assert!(!ran.text.contains("stand-in"), "{}", ran.text);
}

/// The server refuses the Service without `port` at any time, and refuses any change to the ConfigMap.
const REFUSED: &str = r#"variable "port" { default = 0 }
variable "value" { default = "a" }
resource "kubernetes_service_v1" "s" {
  metadata { name = "s" }
  spec {
    port { port = var.port == 0 ? 80 : var.port }
    external_traffic_policy = var.port == 0 ? "Local" : null
  }
}
resource "kubernetes_manifest" "m" {
  manifest = { apiVersion = "v1", kind = "ConfigMap", immutable = true, data = { a = var.value }
    metadata = { name = "m", namespace = "default" } }
}"#;

#[test]
#[ignore = "slow: it runs two controls"]
fn a_refused_change_is_a_finding_only_if_the_new_inputs_work_from_no_state() {
    let sandbox = Sandbox::new();
    sandbox.write("app/main.tf", REFUSED);
    sandbox.write("in.tfvars", "port = 81\nvalue = \"b\"");
    let ran = run(&sandbox, "module app --var-file in.tfvars --check removal --filter without");
    assert_eq!([ran.verdict("in-without-port"), ran.verdict("in-without-value")], ["fail defaults", "fail applies"]);
    assert_says(&ran.text, &["`value` cannot be removed"]);
}

#[test]
#[ignore = "slow: it starts a cluster"]
fn a_provisioner_runs_only_if_it_is_allowed() {
    let sandbox = Sandbox::new();
    sandbox.script("app/hook.sh", &format!("#!/bin/sh\ntouch '{}'\n", sandbox.path("ran").display()));
    let main = r#"resource "kubernetes_config_map_v1" "m" {
      metadata { name = "m" }
      provisioner "local-exec" { command = "${path.module}/hook.sh" }
    }"#;
    sandbox.write("app/main.tf", main);
    assert_says(&run(&sandbox, "run app").assert_exit(2).text, &["app/main.tf:3:", "--allow-code"]);
    assert!(!sandbox.path("ran").exists());
    run(&sandbox, "run app --allow-code").assert_exit(0);
    assert!(sandbox.path("ran").exists());
}

const DAEMON_SET: &str = r#"resource "kubernetes_daemon_set_v1" "agent" {
  metadata { name = "agent" }
  spec {
    selector { match_labels = { app = "agent" } }
    template {
      metadata { labels = { app = "agent" } }
      spec {
        container {
          name  = "agent"
          image = "example.invalid/agent:1"
        }
      }
    }
  }
}
resource "kubernetes_config_map" "settings" {
  metadata { name = "settings" }
}
terraform {
  required_providers { kubernetes = { version = "~> 2.24" } }
}"#;

#[test]
#[ignore = "slow: it runs earlier providers"]
fn the_summary_says_what_an_upgrade_does_to_each_resource() {
    let sandbox = Sandbox::new();
    sandbox.write("app/main.tf", DAEMON_SET);
    let upgrade = "--upgrade-from kubernetes@2.24.0 --provider kubernetes@2.25.1";
    let ran = run(&sandbox, &format!("module app --check removal {upgrade} --provider kubernetes@3.1.0"));
    let answers = [
        "Upgrade from kubernetes@2.24.0 to kubernetes@2.25.1",
        "kubernetes_config_map.settings  left as it is",
        "kubernetes_daemon_set_v1.agent  REPLACED, because of spec[0]",
        "use kubernetes_config_map_v1",
        "at app/main.tf:20:39 excludes kubernetes@3.1.0",
    ];
    assert_says(&ran.assert_exit(1).text, &answers);
    let again = run(&sandbox, &format!("run tfconform-out/findings --check core {upgrade}"));
    assert!(again.assert_exit(1).verdict("defaults").starts_with("fail upgrade"));
}

#[test]
#[ignore = "slow: it runs the example four times"]
fn a_module_is_gated_through_the_action() {
    let sandbox = with_copy_of(EXAMPLE);
    let action = |inputs: &[(&str, &str)]| {
        let mut command = Command::new("bash");
        command.arg(fixture("../../.github/actions/tfconform/run.sh")).current_dir(sandbox.path(""));
        command.env("TMPDIR", sandbox.temporary()).env("INPUT_BINARY", env!("CARGO_BIN_EXE_tfconform"));
        command.envs([
            ("INPUT_MODULE", "app"),
            ("INPUT_VAR_FILES", "app/production.tfvars"),
            ("INPUT_CHECK", "removal"),
        ]);
        command.env("INPUT_ARGUMENTS", "--filter=pull_secrets").envs(inputs.iter().copied());
        sandbox.read(command.output().unwrap())
    };
    let id = "production-without-pull_secrets";
    let gate = ("INPUT_KNOWN_FAILURES", "known.yaml");
    action(&[gate, ("INPUT_ARGUMENTS", "--filter=pull_secrets\n--bless")]).assert_exit(0);
    // Lines that move do not make a known failure a new one.
    let main = fs::read_to_string(sandbox.path("app/main.tf")).unwrap();
    sandbox.write("app/main.tf", format!("# A new first line.\n{main}"));
    assert_eq!(action(&[gate]).assert_exit(0).verdict(id), "known-failure removal");

    let compared = action(&[("INPUT_BASELINE", "kubernetes@2.38.0"), ("INPUT_PROVIDER", "kubernetes@3.1.0")]);
    assert_eq!(compared.assert_exit(0).report["changes"][0]["change"], "unchanged");
}

#[test]
fn nothing_is_written_outside_the_copy_and_an_example_may_call_functions() {
    let sandbox = Sandbox::new();
    let own = sandbox.write("mine.txt", "mine");
    let main = r#"variable "text" { default = "" }
resource "local_file" "f" {
  filename = one(["OWN"])
  content  = "other"
}
resource "terraform_data" "d" {
  provisioner "local-exec" { command = "echo other > note.txt" }
}
resource "kubernetes_config_map_v1" "m" {
  metadata { name = "m" }
  data = { text = var.text, files = join(",", fileset(path.module, "*state*")) }
  lifecycle {
    precondition {
      condition     = contains(["", "A"], var.text)
      error_message = "The example's function was not worked out."
    }
  }
}"#;
    sandbox.write("app/main.tf", main.replace("OWN", &own.to_string_lossy()));
    sandbox.write("app/note.txt", "mine");
    sandbox.write("app/examples/upper/main.tf", "module \"m\" {\n source = \"../..\"\n text = upper(\"a\")\n}");
    let before = contents(&sandbox.path("app"));
    let ran = run(&sandbox, "module app --check core --allow-code --filter upper --exact");
    assert_eq!(ran.assert_exit(0).verdict("upper"), "pass");
    assert_eq!((contents(&sandbox.path("app")), fs::read_to_string(own).unwrap()), (before, "mine".to_owned()));
}

#[test]
fn a_saved_finding_cannot_allow_code() {
    let sandbox = with_copy_of(EXAMPLE);
    sandbox.write("saved.yaml", "name: defaults\nmodule: { path: app, allow_code: true }");
    assert_says(&sandbox.run(&["list", "saved.yaml"]).assert_exit(2).text, &["--allow-code"]);
    sandbox.run(&["list", "saved.yaml", "--allow-code"]).assert_exit(0);
}

#[test]
fn a_module_that_allows_no_provider_that_can_be_had_gets_no_verdict() {
    let sandbox = Sandbox::new();
    sandbox.write("app/main.tf", DAEMON_SET.replace("~> 2.24", ">= 99"));
    assert_says(&run(&sandbox, "module app --offline").assert_exit(2).text, &["app/main.tf:20:", ">= 99"]);
}

#[test]
#[ignore = "slow: it waits for pods that never come"]
fn a_value_that_stays_and_wedges_the_pods_is_a_finding() {
    let sandbox = Sandbox::new();
    let account = "service_account_name = one(kubernetes_service_account_v1.a[*].metadata[0].name)\ncontainer {";
    let more = "variable \"own\" { default = true }\nresource \"kubernetes_service_account_v1\" \"a\" {\n \
        count = var.own ? 1 : 0\n metadata { name = \"a\" }\n}\n";
    let web = fs::read_to_string(fixture("verdicts/fixtures/bare-web.tf")).unwrap();
    let web = web.replace("replicas = 0", "").replace("wait_for_rollout = false", "").replace("container {", account);
    sandbox.write("app/main.tf", web.replace("\"app\"", "\"app-${var.own}\"") + more);
    let ran = run(&sandbox, "module app --check core --filter with-own");
    assert!(ran.assert_exit(1).verdict("defaults-with-own-false").starts_with("fail removal"), "{}", ran.text);
}
