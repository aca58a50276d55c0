//! What the engine's copy has and lacks, and which modules are refused.

use rstest::rstest;

use super::*;

fn text(module: &Module, path: &str) -> String {
    String::from_utf8_lossy(&module.beside.files[&PathBuf::from(path)]).into_owned()
}

fn names(module: &Module) -> Vec<&str> {
    module
        .beside
        .files
        .keys()
        .filter_map(|path| path.to_str())
        .filter(|path| !path.ends_with("-providers.tf"))
        .collect()
}

const ROOT_MODULE: &str = r#"terraform {
  required_version = ">= 99"
  backend "s3" { bucket = "LIVE" }
}
variable "LIVE_cluster" {}
data "aws_eks_cluster" "LIVE" { name = var.LIVE_cluster }
locals { LIVE_host = data.aws_eks_cluster.LIVE.endpoint }
provider "aws" { region = "LIVE" }
provider "kubernetes" {
  host = local.LIVE_host
  exec {
    command = "LIVE"
  }
  ignore_labels = ["kept"]
}
provider "helm" {
  kubernetes = { config_path = "LIVE.kubeconfig" }
}
import {
  to = kubernetes_config_map_v1.m
  id = "LIVE"
}
resource "helm_release" "r" { chart = "x" }
resource "kubernetes_config_map_v1" "m" {
  lifecycle { prevent_destroy = "LIVE" }
}
"#;

const ROOT_MODULE_IN_JSON: &str = r#"{
  "//": "a comment",
  "terraform": [{"backend": {"s3": {"bucket": "LIVE"}}}],
  "variable": {"LIVE_cluster": {}},
  "data": {"aws_eks_cluster": {"LIVE": {"name": "${lower(\"${var.LIVE_cluster}\")}"}}},
  "provider": {
    "aws": {"region": "LIVE"},
    "kubernetes": [{"host": "${data.aws_eks_cluster.LIVE.endpoint}", "exec": {"command": "LIVE"}, "ignore_labels": ["kept"]}]
  },
  "resource": {
    "kubernetes_config_map_v1": {"m": {"lifecycle": [{"prevent_destroy": "LIVE"}]}}
  }
}"#;

#[rstest]
#[case::native("main.tf", ROOT_MODULE.to_owned())]
#[case::saved_on_windows("main.tf", format!("\u{feff}{}", ROOT_MODULE.replace('\n', "\r\n")))]
#[case::json("main.tf.json", ROOT_MODULE_IN_JSON.to_owned())]
fn nothing_that_leads_to_the_user_s_cluster_or_state_is_copied(#[case] name: &str, #[case] written: String) {
    let module =
        read(&[(name, &written), ("LIVE.kubeconfig", ""), ("terraform.tfstate", ""), (".terraform.lock.hcl", "")])
            .unwrap();
    assert_eq!(names(&module), [format!("module/{name}")]);
    let copy = text(&module, &format!("module/{name}"));
    assert!(!copy.contains("LIVE") && copy.contains("kept"), "{copy}");
    let line = |text: &str| {
        text.lines().collect::<Vec<_>>().iter().rposition(|line| line.contains("kubernetes_config_map_v1\""))
    };
    assert_eq!(line(&copy), line(&written), "the engine's messages have to give the user's line numbers");
    tfconform_core::hcl::File::configuration(tfconform_core::yaml::Document::new(name, &copy))
        .unwrap()
        .config
        .check(false)
        .unwrap();
}

#[test]
fn siblings_and_the_files_that_are_mentioned_keep_their_places() {
    let main = r#"module "lib" { source = "../lib" }
        resource "helm_release" "r" {
          chart  = "../charts/web"
          values = [file("values.yaml"), templatefile("${path.module}/env/${terraform.workspace}.yaml", {}), split(".", "/")]
        }"#;
    let lib = r#"resource "kubernetes_config_map_v1" "m" { data = { for f in fileset(path.module, "*") : f => f } }"#;
    let mut files = vec![("main.tf", main), ("../lib/main.tf", lib), ("examples/main.tf", "not { HCL")];
    let others = [
        "values.yaml",
        "env/dev.yaml",
        "key.pem",
        "../charts/web/Chart.yaml",
        "../lib/a.txt",
        "../lib/x.tfvars",
        "../lib/x.tfstate",
    ];
    files.extend(others.map(|name| (name, "")));
    let module = read(&files).unwrap();
    let copied =
        ["app/env/dev.yaml", "app/main.tf", "app/values.yaml", "charts/web/Chart.yaml", "lib/a.txt", "lib/main.tf"];
    assert_eq!(
        names(&module),
        [&copied.map(|name| format!("module/{name}"))[..], &["values.yaml".to_owned()]].concat()
    );
    let copy = text(&module, "module/app/main.tf");
    assert!(copy.contains(r#"source = "../lib/""#) && copy.contains(r#""./module/app/../charts/web""#), "{copy}");
}

#[test]
fn the_caller_passes_the_aliases_that_the_module_asks_for() {
    let main = r#"terraform {
          required_providers { k8s = { source = "HashiCorp/kubernetes", configuration_aliases = [k8s.a] } }
        }
        provider "k8s" {
          alias = "b"
          host  = "x"
        }
        resource "kubernetes_config_map_v1" "m" { provider = k8s.b }"#;
    let module = read(&[("main.tf", main)]).unwrap();
    assert!(
        module
            .call
            .with(&module.trials[0].steps[0])
            .contains("k8s.a = kubernetes\n    k8s.b = kubernetes\n    k8s = kubernetes\n")
    );
}

#[rstest]
#[case::remote(r#"module "eks" { source = "a/eks/aws" }"#, "app/more.tf:1:16: module \"eks\" is not local")]
#[case::no_such_folder(r#"module "m" { source = "./gone" }"#, "app/more.tf:1:14: cannot read")]
#[case::recursion(r#"module "m" { source = "../app" }"#, "calls itself")]
#[case::state(r#"data "terraform_remote_state" "s" {}"#, "reads the state of another configuration")]
#[case::syntax("\nresource {{", "app/more.tf:2:")]
#[case::no_block(r#"resorce "a" "b" {}"#, "did you mean `resource`?")]
fn what_cannot_be_tested_is_named(#[case] more: &str, #[case] message: &str) {
    let main = format!("{MAP}output \"s\" {{ value = try(data.terraform_remote_state.s, 0) }}");
    let error = read(&[("main.tf", &main), ("more.tf", more)]).unwrap_err();
    assert!(error.contains(message), "{error}");
}

#[rstest]
#[case("data \"local_command\" \"c\" {}\noutput \"o\" { value = data.local_command.c }")]
#[case(
    "data \"helm_template\" \"h\" { postrender = { binary_path = \"x\" } }\noutput \"o\" { value = data.helm_template.h }"
)]
fn what_would_run_code_at_plan_needs_the_user_s_word(#[case] nested: &str) {
    let main = format!("{MAP}module \"n\" {{ source = \"./n\" }}");
    let files = [("main.tf", main.as_str()), ("n/a.tf", nested)];
    assert!(read(&files).unwrap_err().contains("--allow-code"));
    read_with(&files, &Request { allow_code: true, ..request() }).unwrap();
}

#[rstest]
#[case("a.tf", "resource \"null_resource\" \"n\" {\n provisioner \"local-exec\" {}\n}")]
#[case("a.tf.json", r#"{"resource": {"terraform_data": {"n": {"provisioner": [{"local-exec": {}}]}}}}"#)]
fn a_provisioner_is_copied_only_if_the_user_allows_it(#[case] name: &str, #[case] written: &str) {
    let has_it = |allow_code| {
        let module = read_with(&[("main.tf", MAP), (name, written)], &Request { allow_code, ..request() }).unwrap();
        text(&module, &format!("module/{name}")).contains("local-exec")
    };
    assert_eq!([false, true].map(has_it), [false, true]);
}

#[rstest]
#[case("resource \"aws_iam_role\" \"r\" {}", "aws")]
#[case("data \"google_x\" \"d\" {}\noutput \"o\" { value = data.google_x.d }", "google")]
#[case("data \"external\" \"e\" {}\noutput \"o\" { value = data.external.e }", "external")]
#[case("check \"c\" {\n data \"external\" \"e\" {}\n}", "external")]
fn a_provider_that_would_reach_out_is_mocked(#[case] more: &str, #[case] provider: &str) {
    let module = read(&[("main.tf", MAP), ("more.tf", more)]).unwrap();
    assert_eq!(module.mocks.iter().map(|it| &it.name).collect::<Vec<_>>(), [provider]);
    assert_eq!(module.providers.iter().map(ToString::to_string).collect::<Vec<_>>(), ["kubernetes"]);
}

#[test]
fn a_single_file_has_to_declare_what_it_uses() {
    let files = [
        ("main.tf", "resource \"kubernetes_x\" \"x\" { a = var.a }"),
        ("variables.tf", "variable \"a\" { default = 1 }"),
    ];
    let error = read_with(&files, &Request { only_file: Some("main.tf".into()), ..request() }).unwrap_err();
    assert!(error.contains("`var.a` is not declared") && error.contains("tfconform module DIR"), "{error}");
}
