//! Findings in the user's terms, from runs that are written out here.

use rstest::rstest;
use serde_json::{Value, json};
use tfconform_core::executor::JobReport;
use tfconform_core::invariant::{Checks, Invariant};
use tfconform_core::verdict::{Finding, Outcome, ScenarioResult};

use super::*;
use crate::verdict::{Control, control, verdict};

const MAIN: &str = r#"variable "limits" { default = null }
variable "labels" { default = {} }
terraform {
  required_providers { kubernetes = { version = "~> 2.30" } }
}
locals { container = { limits = var.limits } }
module "web" {
  source = "./web"
  spec   = local.container
  labels = var.labels
}"#;

const WEB: &str = r#"variable "spec" {}
variable "labels" {}
resource "kubernetes_pod" "p" {
  metadata { labels = merge(var.labels, { limited = var.spec != null }) }
  spec {
    dynamic "container" {
      for_each = [var.spec]
      content {
        resources { limits = container.value.limits }
      }
    }
  }
}"#;

fn finding(invariant: Invariant, step: usize, path: &str) -> Finding {
    let resource = Some("module.web.kubernetes_pod.p[0]".to_owned());
    Finding { resource, path: Some(path.into()), ..Finding::of_error(invariant, step, "it stays") }
}

fn module() -> Read {
    let files = [
        ("main.tf", MAIN),
        ("web/main.tf", WEB),
        ("all.tfvars", "limits = {}\nlabels = { a = 1 }"),
        ("none.tfvars", ""),
    ];
    let var_files = vec![vec!["all.tfvars".into()], vec!["none.tfvars".into()]];
    read_with(&files, &Request { var_files, ..request() }).unwrap()
}

fn run(findings: &[Finding], observed: Value) -> JobReport {
    let result = json!({
        "scenario": "s", "provider": "kubernetes@3.1.0", "engine": "tofu@1.11.5", "cluster": "local",
        "outcome": if findings.is_empty() { "pass" } else { "fail" }, "seconds": 0, "findings": findings,
    });
    let observed = serde_json::from_value(observed).unwrap();
    JobReport { observed, ..JobReport::of(serde_json::from_value(result).unwrap()) }
}

fn made_an_object() -> Value {
    json!({"steps": [{"requests": [{"method": "POST", "url": "/", "status": 201}]}]})
}

fn attributed(id: &str, findings: &[Finding]) -> ScenarioResult {
    attributed_with(id, findings, made_an_object())
}

fn attributed_with(id: &str, findings: &[Finding], observed: Value) -> ScenarioResult {
    verdict(&module().case(id), &run(findings, observed), None)
}

fn refused(summary: &str, line: usize) -> Value {
    let place = json!({"file": "web/main.tf", "line": line, "column": 1, "text": ""});
    json!({"steps": [{"plan": {"diagnostics": [{"summary": summary, "has_range": true, "place": place}]}}]})
}

#[rstest]
#[case("all-without-limits", Invariant::Removal, "`limits` cannot be removed: it stays")]
#[case("all-to-none", Invariant::Removal, "`limits` cannot be changed from all to none: it stays")]
#[case("all-without-limits", Invariant::ZeroDiff, "with `limits` removed: it stays")]
#[case("all-without-labels", Invariant::Destroy, "it stays")]
fn a_finding_names_the_input_and_the_line_that_uses_it(
    #[case] id: &str,
    #[case] check: Invariant,
    #[case] message: &str,
) {
    let result = attributed(id, &[finding(check, 2, "/spec/containers/0/resources/limits")]);
    let Finding { message: said, place, resource, .. } = &result.findings[0];
    assert_eq!(said, message);
    assert_eq!(place.as_ref().unwrap().to_string(), "app/web/main.tf:9:21");
    assert_eq!(resource.as_deref(), Some("module.web.kubernetes_pod.p[0]"));
}

#[test]
fn no_input_is_blamed_for_what_was_wrong_before_it_changed() {
    let endless = [finding(Invariant::ZeroDiff, 1, "spec"), finding(Invariant::ZeroDiff, 2, "spec")];
    let result = attributed("all-without-labels", &endless);
    assert_eq!((result.outcome(), result.findings.len(), result.excused.len()), (Outcome::Pass, 0, 2));
    assert_eq!(attributed("all", &endless[..1]).outcome(), Outcome::Fail);
    let another = attributed("all-without-labels", &[endless[0].clone(), finding(Invariant::ZeroDiff, 2, "metadata")]);
    assert_eq!((another.outcome(), &another.findings[0].inputs[..]), (Outcome::Fail, &["labels".to_owned()][..]));
}

#[rstest]
#[case("all", Invariant::Applies, Outcome::Error)]
#[case("all", Invariant::Consistent, Outcome::Fail)]
#[case("all-without-limits", Invariant::Applies, Outcome::Skip)]
fn a_module_that_never_applied_says_nothing_of_the_provider(
    #[case] id: &str,
    #[case] check: Invariant,
    #[case] outcome: Outcome,
) {
    let place = json!({"file": "web/main.tf", "line": 4, "column": 3, "text": ""});
    let error = json!({"summary": "refused", "from_provider": true, "place": place});
    let result = attributed_with(id, &[finding(check, 1, "")], json!({"steps": [{"plan": {"diagnostics": [error]}}]}));
    assert_eq!((result.outcome(), result.findings.is_empty()), (outcome, outcome != Outcome::Fail));
    let is_placed = result.reason().unwrap_or_default().contains("refused\nAt app/web/main.tf:4:3");
    assert_eq!(is_placed, outcome == Outcome::Error);
}

#[rstest]
#[case("Invalid index", false)]
#[case("Unsupported argument", true)]
fn another_provider_version_is_suggested_only_for_an_error_about_the_schema(
    #[case] summary: &str,
    #[case] is_suggested: bool,
) {
    let result = attributed_with("all", &[], refused(summary, 4));
    assert_eq!(result.reason().unwrap().contains("--provider"), is_suggested);
}

#[rstest]
#[case::unknown("derived from resource attributes that cannot be determined until apply", true)]
#[case::of_another_type("must be a map, or set of strings", false)]
fn instances_that_only_an_apply_tells_take_two_stages(#[case] detail: &str, #[case] is_of_order: bool) {
    let main = "resource \"aws_iam_role\" \"r\" {}\nresource \"kubernetes_x\" \"x\" {\n for_each = toset([aws_iam_role.r.arn])\n}";
    let place = json!({"file": "main.tf", "line": 3, "column": 1, "text": ""});
    let error = json!({"summary": "Invalid for_each argument", "detail": detail, "has_range": true, "place": place});
    let run = run(&[], json!({"steps": [{"plan": {"diagnostics": [error]}}]}));
    let result = verdict(&read(&[("main.tf", main)]).unwrap().case("defaults"), &run, None);
    let is_found = |it: &Finding| it.invariant == Invariant::Order && it.resource.as_deref() == Some("kubernetes_x.x");
    assert_eq!(result.findings.iter().any(is_found), is_of_order);
    assert_eq!(result.reason().is_some_and(|reason| reason.contains("--mocks")), !is_of_order);
}

#[test]
fn no_input_is_blamed_for_a_destroy_that_is_as_bad_without_a_change() {
    let (module, left) = (module(), [finding(Invariant::Destroy, 2, "a"), finding(Invariant::Destroy, 2, "b")]);
    let (case, own) = (module.case("all-without-labels"), run(&left, made_an_object()));
    assert!(matches!(control(&case, &own), Some(Control::Alone(0))));
    let result = verdict(&case, &own, Some(&run(&left[..1], made_an_object())));
    assert_eq!((result.findings.len(), result.findings[0].path.as_deref(), result.excused.len()), (1, Some("b"), 1));
}

#[rstest]
#[case::a_value_mends_it(json!({"steps": [{"plan": {}}]}), Outcome::Fail)]
#[case::none_does(refused("Invalid index", 9), Outcome::Error)]
fn the_user_s_error_is_a_default_s_only_if_a_value_for_that_input_mends_it(
    #[case] with_it: Value,
    #[case] outcome: Outcome,
) {
    let (module, own) = (module(), run(&[], refused("Invalid index", 9)));
    let case = module.case("none");
    assert!(matches!(control(&case, &own), Some(Control::Planned(trial)) if trial.values(0).contains_key("limits")));
    assert_eq!(verdict(&case, &own, Some(&run(&[], with_it))).outcome(), outcome);
}

#[test]
fn a_second_plan_that_fails_is_the_base_s_finding_alone() {
    let mut observed = refused("Invalid index", 4);
    observed["steps"][0] = json!({"plan": {}, "change": {}, "replans": [observed["steps"][0]["plan"]]});
    let outcomes = ["all", "all-without-labels"].map(|id| attributed_with(id, &[], observed.clone()).outcome());
    assert_eq!(outcomes, [Outcome::Fail, Outcome::Skip]);
}

#[test]
fn the_trials_of_single_inputs_do_not_repeat_the_optional_checks() {
    let module = module();
    let checks = |id| module.module.outline(module.trial(id)).only_checks;
    let of_updates: Vec<_> = Checks::all().iter().filter(|it| it.looks_at_updates()).collect();
    assert_eq!((checks("all"), checks("all-without-limits")), (None, Some(Checks::default())));
    assert!(of_updates.into_iter().all(|check| checks("all-to-none").unwrap().includes(check)));
}

#[test]
fn a_constraint_that_excludes_the_provider_is_a_warning() {
    let summaries: Vec<_> = attributed("all", &[]).warnings.into_iter().map(|warning| warning.summary).collect();
    assert_eq!(
        summaries,
        ["The module's version constraint \"~> 2.30\" at app/main.tf:4:39 excludes kubernetes@3.1.0"]
    );
}

#[test]
fn an_example_that_sets_an_input_which_is_gone_is_a_finding() {
    let example = "module \"m\" {\n source = \"../..\"\n gone = 1\n}";
    let module = read(&[("main.tf", MAP), ("examples/old/main.tf", example)]).unwrap();
    let result = verdict(&module.case("old"), &run(&[], made_an_object()), None);
    assert_eq!(result.findings[0].place.as_ref().unwrap().line, 3);
}

#[rstest]
#[case::its_own_port("spec.ports[0].port: Invalid value: 0", Outcome::Fail)]
#[case::the_made_up_name("metadata.name: Invalid value: \"NAME\"", Outcome::Skip)]
#[case::the_cluster_s_network("spec.ipFamilies[0]: Invalid value: \"IPv6\"", Outcome::Skip)]
fn a_switch_that_the_server_refuses_is_a_finding_unless_something_else_may_be_the_cause(
    #[case] refusal: &str,
    #[case] outcome: Outcome,
) {
    let main = "variable \"name\" {}\nvariable \"on\" { default = false }\n\
        resource \"kubernetes_x\" \"x\" {\n count = var.on ? 1 : 0\n name = var.name\n}";
    let module = read(&[("main.tf", main)]).unwrap();
    let case = module.case("defaults-with-on-true");
    let name = case.trial.set.values["name"].replace('"', "");
    let summary = format!("Service \"NAME\" is invalid: {refusal}").replace("NAME", &name);
    let error = json!({"summary": summary, "from_provider": true, "place": {"file": "main.tf", "line": 3, "column": 1, "text": ""}});
    let request = json!({"method": "POST", "url": "/", "status": 422, "refusal": summary});
    let failed = json!({"plan": {}, "change": {"diagnostics": [error]}, "requests": [request]});
    let own = run(&[], json!({"steps": [{"plan": {}, "change": {}}, failed]}));
    assert_eq!(verdict(&case, &own, Some(&run(&[], json!({"steps": [failed]})))).outcome(), outcome);
}
