//! What the engine's copy has and lacks, and which modules are refused.

use std::path::Path;

use rstest::rstest;
use tfconform_core::error::InputError;
use tfconform_core::input::source::{Entry, Source};

use super::*;

fn text(read: &Read, path: &str) -> String {
    let path = tfconform_core::hcl::normalize(&read.module.folder().join(path));
    String::from_utf8_lossy(&read.module.present.copy.project.files[&path].bytes).into_owned()
}

/// From `/repo`, without the generated files.
fn names(read: &Read) -> Vec<&str> {
    let paths = read.module.present.copy.project.files.keys().filter_map(|path| path.to_str());
    paths.filter(|path| !path.contains("tfconform")).map(|path| path.trim_start_matches("/repo/")).collect()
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
    assert_eq!(names(&module), [format!("app/{name}")]);
    let copy = text(&module, name);
    assert!(!copy.contains("LIVE") && copy.contains("kept"), "{copy}");
    let line = |text: &str| {
        text.lines().collect::<Vec<_>>().iter().rposition(|line| line.contains("kubernetes_config_map_v1\""))
    };
    assert_eq!(line(&copy), line(&written), "the engine's messages have to give the user's line numbers");
    tfconform_core::hcl::File::configuration(tfconform_core::input::yaml::Document::new(name, &copy))
        .unwrap()
        .config
        .check(false)
        .unwrap();
}

#[rstest]
#[case::no_step_up("file(\"values.yaml\")", "app/key.pem app/main.tf app/values.yaml lib/a.txt lib/main.tf")]
#[case::a_computed_path(
    "file(format(\"%s/../%s-charts/a\", path.module, terraform.workspace))",
    "app/key.pem app/main.tf app/values.yaml dev-charts/a lib/a.txt lib/main.tf"
)]
#[case::a_hidden_file_by_name(
    "file(\"../.env\")",
    ".env app/key.pem app/main.tf app/values.yaml dev-charts/a lib/a.txt lib/main.tf"
)]
fn the_copy_has_the_module_s_folders_and_what_a_relative_path_can_reach(#[case] value: &str, #[case] copied: &str) {
    let main = format!("{MAP}module \"lib\" {{ source = \"../lib\" }}\nlocals {{ a = {value} }}\n");
    let mut files = vec![("main.tf", main.as_str()), ("../lib/main.tf", MAP)];
    let others = ["values.yaml", "key.pem", "terraform.tfvars", "a.tftest.hcl", ".terraform/a", "../dev-charts/a"];
    files.extend(others.into_iter().chain(["../lib/a.txt", "../lib/x.tfstate", "../.env"]).map(|name| (name, "")));
    let module = read(&files).unwrap();
    assert_eq!(names(&module).join(" "), copied);
    assert_eq!(text(&module, "main.tf"), main);
}

#[test]
fn a_folder_past_the_limit_is_refused() {
    struct Huge(BTreeMap<PathBuf, Vec<u8>>);
    impl Source for Huge {
        fn bytes(&self, path: &Path) -> Result<Vec<u8>, InputError> {
            self.0.bytes(path)
        }

        fn files(&self, path: &Path, skip: &dyn Fn(&Path) -> bool) -> Result<Vec<PathBuf>, InputError> {
            self.0.files(path, skip)
        }

        fn entries(&self, folder: &Path) -> Vec<PathBuf> {
            self.0.entries(folder)
        }

        fn entry_at(&self, path: &Path) -> Option<Entry> {
            let huge = Entry::File { size: 1 << 30, is_program: false };
            if path.ends_with("disk.img") { Some(huge) } else { self.0.entry_at(path) }
        }
    }
    let read = |name| Module::read(&Huge(source(&[("main.tf", MAP), (name, "")], &request())), &request(), None);
    assert!(read("disk.img").unwrap_err().to_string().contains("256 MiB"));
    read("../disk.img").unwrap();
}

#[test]
fn a_variable_stays_unless_it_only_served_the_connection() {
    let main = r#"variable "host" {}
        variable "shared" {}
        variable "idle" {}
        provider "kubernetes" { host = "${var.host}${var.shared}" }
        resource "kubernetes_config_map_v1" "m" { data = "%{ for it in var.shared }${it}%{ endfor }" }"#;
    let read = read(&[("main.tf", main)]).unwrap();
    assert_eq!(read.module.present.variables.keys().collect::<Vec<_>>(), ["idle", "shared"]);
}

#[test]
fn the_root_gets_a_provider_for_each_alias_that_it_asks_a_caller_for() {
    let main = r#"terraform {
          required_providers { k8s = { source = "HashiCorp/kubernetes", configuration_aliases = [k8s.a] } }
        }
        resource "kubernetes_config_map_v1" "m" { provider = k8s.a }"#;
    let requirements = text(&read(&[("main.tf", main)]).unwrap(), "tfconform-providers.tf");
    assert!(requirements.starts_with("provider \"k8s\" {\n  alias = \"a\"\n}\n"), "{requirements}");
}

#[test]
fn a_check_that_would_reach_the_network_is_left_out() {
    let main = format!("{MAP}check \"c\" {{\n data \"tls_certificate\" \"t\" {{}}\n}}\ncheck \"kept\" {{}}\n");
    let copy = text(&read(&[("main.tf", &main)]).unwrap(), "main.tf");
    assert!(!copy.contains("tls_certificate") && copy.contains("kept"), "{copy}");
}

#[test]
fn an_installed_provider_gives_its_schema_only_if_code_may_run() {
    let files = [
        ("main.tf", MAP),
        ("a.tf", "resource \"aws_a\" \"a\" {}"),
        (".terraform/providers/terraform-provider-aws", ""),
    ];
    let is_used = |allow_code| {
        read_with(&files, &Request { allow_code, ..request() }).unwrap().module.present.mocks[0].installed.is_some()
    };
    assert_eq!([false, true].map(is_used), [false, true]);
}

#[test]
fn the_lock_file_and_the_limits_say_which_provider_is_wanted() {
    let main = format!("{MAP}terraform {{\n required_providers {{ kubernetes = {{ version = \"2.30\" }} }}\n}}");
    let lock = "provider \"example.invalid/hashicorp/kubernetes\" {\n version = \"2.30.0\"\n}";
    let read = read(&[("main.tf", &main), (".terraform.lock.hcl", lock)]).unwrap();
    let wanted = &read.module.surroundings.wanted[0];
    assert_eq!(wanted.locked, "2.30.0".parse().ok());
    assert_eq!(["2.30.0", "2.30.1"].map(|it| wanted.limits[0].0.contains(&it.parse().unwrap())), [true, false]);
}

#[rstest]
#[case::remote(r#"module "eks" { source = "a/eks/aws" }"#, "app/more.tf:1:16: module \"eks\" is not local")]
#[case::no_such_folder(r#"module "m" { source = "./gone" }"#, "app/more.tf:1:14: cannot read")]
#[case::recursion(r#"module "m" { source = "../app" }"#, "calls itself")]
#[case::syntax("\nresource {{", "app/more.tf:2:")]
#[case::no_block(r#"resorce "a" "b" {}"#, "did you mean `resource`?")]
fn what_cannot_be_tested_is_named(#[case] more: &str, #[case] message: &str) {
    let error = read(&[("main.tf", MAP), ("more.tf", more)]).unwrap_err();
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
#[case(r#"{ binary_path = "", args = ["a"] }"#, false)]
#[case(r#"{ binary_path = "", binary_path = "x" }"#, true)]
#[case(r#"{ binary_path = "", "binary_path" = "x" }"#, true)]
#[case(r#"{ binary_path = "", (local.args) = "x" }"#, true)]
#[case(r#"{ binary_path = "", "${local.args}" = "x" }"#, true)]
fn a_post_renderer_is_harmless_only_if_no_key_can_give_it_a_path(#[case] postrender: &str, #[case] is_code: bool) {
    let main = format!(
        "{MAP}data \"helm_template\" \"h\" {{ postrender = {postrender} }}\noutput \"o\" {{ value = data.helm_template.h }}"
    );
    assert_eq!(read(&[("main.tf", &main)]).is_err_and(|error| error.contains("--allow-code")), is_code);
}

#[rstest]
#[case("a.tf", "resource \"null_resource\" \"n\" {\n provisioner \"local-exec\" {}\n}")]
#[case("a.tf.json", r#"{"resource": {"terraform_data": {"n": {"provisioner": [{"local-exec": {}}]}}}}"#)]
fn a_provisioner_is_copied_only_if_the_user_allows_it(#[case] name: &str, #[case] written: &str) {
    let has_it = |allow_code| {
        let module = read_with(&[("main.tf", MAP), (name, written)], &Request { allow_code, ..request() }).unwrap();
        text(&module, name).contains("local-exec")
    };
    assert_eq!([false, true].map(has_it), [false, true]);
}

#[rstest]
#[case("resource \"aws_iam_role\" \"r\" {}", "aws")]
#[case("data \"google_x\" \"d\" {}\noutput \"o\" { value = data.google_x.d }", "google")]
#[case("data \"terraform_remote_state\" \"s\" {}", "remote-state")]
#[case("data \"external\" \"e\" {}\noutput \"o\" { value = data.external.e }", "external")]
#[case("check \"c\" {\n data \"external\" \"e\" {}\n}", "external")]
fn a_provider_that_would_reach_out_is_mocked(#[case] more: &str, #[case] provider: &str) {
    let module = read(&[("main.tf", MAP), ("more.tf", more)]).unwrap();
    assert_eq!(module.module.present.mocks.iter().map(|it| &it.name).collect::<Vec<_>>(), [provider]);
    assert_eq!(module.module.present.providers.iter().map(ToString::to_string).collect::<Vec<_>>(), ["kubernetes"]);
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
