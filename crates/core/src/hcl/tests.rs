use proptest::prelude::*;
use rstest::rstest;

use super::change::Change;
use super::path::Segment;
use super::*;

const SAMPLE: &str = r#"
locals { size = 1 }
resource "k_pod" "web" { # a comment
  spec {
    container { name = "a" }
    container { name = "b" }
    dynamic "env" {
      for_each = var.on ? [1] : []
      content { name = "x" }
    }
  }
  manifest = { "kind" = "Pod", labels = { "a.b/c" : "d" }, items = [1, { x = 2 }] }
  values = [yamlencode({ colour = "red" })]
}
"#;

fn config(text: &str) -> Config {
    Config::parse(text).unwrap()
}

fn path(text: &str) -> Path {
    text.parse().unwrap()
}

#[rstest]
#[case(r#""$${not} %%{a} \"template\" é\n""#)]
#[case(r#""${var.a}-%{ if var.b }x%{ endif }""#)]
#[case("1 + 2 * -3 >= 4 && !false ? \"a\" : null")]
#[case("-var.a[0].b[*].c")]
#[case("[for k, v in var.m : \"${k}\" if v != null]")]
#[case("merge(var.a, { b = 1 })")]
#[case("<<-EOT\n    a: ${var.a}\n      b\n  EOT")]
#[case("1e3")]
fn expressions_reach_the_engine_as_written(#[case] expression: &str) {
    let parsed =
        config(&format!("locals {{\n a = {expression}\n b = [\n{expression}\n]\n c = {{\nk = {expression}\n}}\n}}"));
    let printed = parsed.to_string();
    assert_eq!(printed.matches(expression).count(), 3, "{printed}");
    assert_eq!(config(&printed), parsed);
}

#[rstest]
#[case("${a} %${b}", r#""$${a} %$${b}""#)]
#[case("%{a} $${b} $%{c}", r#""%%{a} $$${b} $%%{c}""#)]
#[case("{\"\\\n}", r#""{\"\\\n}""#)]
fn no_marker_of_a_template_is_left_in_quoted_text(#[case] text: &str, #[case] quoted: &str) {
    assert_eq!(quote(text), quoted);
}

#[test]
fn an_empty_heredoc_ends_at_its_own_mark() {
    let parsed = config("a = <<-E\n  E\nb {\n  c = <<-E\n    text\n  E\n}");
    assert_eq!(parsed.nodes().iter().map(|node| node.name.as_str()).collect::<Vec<_>>(), ["a", "b"]);
}

#[test]
fn edits_reach_blocks_objects_lists_and_calls() {
    let mut edited = config(SAMPLE);
    edited.add(Some(&path("k_pod.web.spec.container[1]")), "tty = true").unwrap();
    edited.add(Some(&path("k_pod.web.manifest.labels")), "\"x/y\" = 1, z = 2").unwrap();
    edited.add(Some(&path("k_pod.web.manifest.items")), "3").unwrap();
    edited.set(&path("k_pod.web.manifest.kind"), "\"Job\"").unwrap();
    edited.set(&path("local.size"), "{ a = 2 }").unwrap();
    let gone = [
        "spec.container[0]",
        "spec.env",
        "manifest.labels[\"a.b/c\"]",
        "manifest.items[0]",
        "manifest.items[1].x",
        "values[0].colour",
    ];
    edited.remove(&gone.map(|rest| path(&format!("k_pod.web.{rest}")))).unwrap();
    insta::assert_snapshot!(edited.to_string());
}

#[rstest]
#[case("k_pod.wob", "did you mean `k_pod.web`?")]
#[case("k_pod.web.spec.contaner", "did you mean `container`?")]
#[case("k_pod.web.spec.container", "matches 2 blocks")]
#[case("k_pod.web.spec.container.name", "matches 2 blocks")]
#[case("k_pod.web.spec.container[2]", "there are 2")]
#[case("k_pod.web.manifest.items[2]", "the list has 2 items")]
#[case("k_pod.web.manifest.kind.x", "nothing at that place")]
fn bad_paths_say_why(#[case] text: &str, #[case] message: &str) {
    let error = config(SAMPLE).remove(&[path(text)]).unwrap_err().to_string();
    assert!(error.contains(message), "{error}");
}

#[test]
fn a_key_cannot_be_added_twice_however_it_is_quoted() {
    let error = config(SAMPLE).add(Some(&path("k_pod.web.manifest")), "kind = 1");
    assert_eq!(error, Err(EditError::AlreadySet("kind".into())));
}

#[rstest]
#[case("a = 1\nb {}", "a = 1", Change::Removal)]
#[case("a = 1", "a = null", Change::Removal)]
#[case("b { x = 1 }\nb { x = 2 }", "b { x = 2 }", Change::Removal)]
#[case("a = [1, 2]", "a = []", Change::Removal)]
#[case("a = 1", "b {}\na = 1", Change::Addition)]
#[case("a = 1", "a = 2", Change::Mixed)]
#[case("a = [1, 2]", "a = [2, 1]", Change::Mixed)]
fn changes(#[case] old: &str, #[case] new: &str, #[case] change: Change) {
    assert_eq!(Change::between(&config(old), &config(new)), change);
}

#[test]
fn the_twin_keeps_what_ignore_changes_keeps() {
    let resource = |body: &str| {
        let ignore = r#"lifecycle { ignore_changes = [spec[0].n, labels["a"], gone] }"#;
        config(&format!("resource \"k_x\" \"y\" {{\n{ignore}\n{body}\n}}"))
    };
    let old = resource("spec { n = 1 }\nlabels = { a = 1, b = 1 }\ngone = 1");
    let new = resource("spec { n = 2 }\nlabels = { a = 2, b = 2 }");
    assert_eq!(new.with_ignored_from(&old, |_| true), resource("spec { n = 1 }\nlabels = { a = 1, b = 2 }\ngone = 1"));
    assert_eq!(new.with_ignored_from(&old, |_| false), new);
}

#[rstest]
#[case(r#"provider "kubernetes" { config_path = "~/.kube/config" }"#, false)]
#[case("provider \"helm\" {\nkubernetes { host = \"x\" }\n}", false)]
#[case(r#"provider "helm" { kubernetes = { "config_paths" = [] } }"#, false)]
#[case(r#"provider "helm" { kubernetes = local.connection }"#, false)]
#[case(r#"provider "helm" { kubernetes = { (local.key) = "x" } }"#, false)]
#[case("provider \"kubernetes\" {\ndynamic \"exec\" {}\n}", false)]
#[case(r#"module "m" { source = "git::https://example.invalid/m" }"#, false)]
#[case(r#"provider "kubernetes" { ignore_labels = ["a"] }"#, true)]
#[case(r#"provider "helm" { registries = [{ username = "u", password = "p" }] }"#, true)]
fn only_providers_that_stay_on_the_test_cluster_pass(#[case] text: &str, #[case] passes: bool) {
    assert_eq!(config(text).check(true).is_ok(), passes);
}

#[test]
fn the_engine_gets_the_harness_s_providers_and_no_back_end() {
    let pasted = config(
        r#"terraform {
          backend "s3" {}
          required_providers { k8s = { source = "hashicorp/kubernetes", version = "1.0.0" } }
        }
        provider "aws" { region = "x" }
        resource "kubernetes_pod" "p" {
          provider = k8s
          lifecycle { prevent_destroy = true }
        }"#,
    );
    assert_eq!(pasted.providers(), [("k8s".to_owned(), "kubernetes".to_owned())]);
    insta::assert_snapshot!(pasted.for_engine(&[("kubernetes".into(), "hashicorp/kubernetes".into())].into()));
}

#[rstest]
#[case::at_the_limit(format!("a = {}1{}", "[{a=(".repeat(21), ")}]".repeat(21)), true)]
#[case::brackets(format!("a = {}", "[".repeat(100_000)), false)]
#[case::prefixes(format!("a = {}true", "!".repeat(100_000)), false)]
#[case::conditionals(format!("a = {}1", "b ? 1 : ".repeat(100_000)), false)]
fn nesting_has_a_limit(#[case] text: String, #[case] parses: bool) {
    assert_eq!(Config::parse(&text).is_ok(), parses);
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn paths_print_and_parse_back(rest in prop::collection::vec(
        prop_oneof![".{0,6}".prop_map(Segment::Name), (0..99_usize).prop_map(Segment::Index)], 0..5,
    )) {
        let original = Path([vec![Segment::Name("r".into())], rest].concat());
        prop_assert_eq!(original.to_string().parse(), Ok(original));
    }

    #[test]
    fn any_text_is_refused_or_is_a_path_that_prints_as_itself(text in r#"[a-cé0-9.\[\]"'\\ ]{0,12}"#) {
        if let Ok(parsed) = text.parse::<Path>() {
            prop_assert_eq!(parsed.to_string().parse(), Ok(parsed));
        }
    }

    #[test]
    fn add_then_remove_restores_the_configuration(
        to in prop::sample::select(vec!["", ".spec", ".spec.container[1]", ".manifest", ".manifest.items[1]", ".values[0]"]),
        name in "new_[a-z]{1,4}",
        text in r#"[ -~é\n\t]{0,10}|[$%{}"\\]{0,6}"#,
    ) {
        let mut edited = config(SAMPLE);
        edited.add(Some(&path(&format!("k_pod.web{to}"))), &format!("{name} = {}", quote(&text))).unwrap();
        prop_assert_eq!(Change::between(&config(SAMPLE), &edited), Change::Addition);
        let mut reread = config(&edited.to_string());
        prop_assert_eq!(&reread, &edited);
        reread.remove(&[path(&format!("k_pod.web{to}.{name}"))]).unwrap();
        prop_assert_eq!(reread, config(SAMPLE));
    }
}
