//! Findings in the user's terms, and the namespaces of a plan.

use std::sync::Arc;
use tfconform_core::scenario::origin::{Expected, Origin};

use rstest::rstest;
use serde_json::{Value, json};

use super::*;
use crate::ModuleTrial;
use tfconform_core::invariant::{Checks, Invariant};
use tfconform_core::verdict::{Finding, Outcome, ScenarioResult};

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
    let resource = Some("module.under_test.module.web.kubernetes_pod.p[0]".to_owned());
    Finding { resource, path: Some(path.to_owned()), ..Finding::new(invariant, step, "it stays") }
}

fn origin(id: &str) -> ModuleTrial {
    let files = [
        ("main.tf", MAIN),
        ("web/main.tf", WEB),
        ("all.tfvars", "limits = {}\nlabels = { a = 1 }"),
        ("none.tfvars", ""),
    ];
    let module = read_with(
        &files,
        &Request { var_files: vec![vec!["all.tfvars".into()], vec!["none.tfvars".into()]], ..request() },
    )
    .unwrap();
    let trial = module.trials.iter().find(|trial| trial.id == id).unwrap().clone();
    ModuleTrial { module: Arc::new(module), trial, setup: Arc::default() }
}

fn failed(findings: &[Finding]) -> ScenarioResult {
    let result = json!({
        "scenario": "s", "provider": "kubernetes@3.1.0", "engine": "tofu@1.11.5", "cluster": "local",
        "outcome": "fail", "seconds": 0, "findings": findings,
    });
    serde_json::from_value(result).unwrap()
}

fn attributed(id: &str, findings: &[Finding]) -> ScenarioResult {
    attributed_with(id, findings, json!({}))
}

fn attributed_with(id: &str, findings: &[Finding], observed: Value) -> ScenarioResult {
    let mut result = failed(findings);
    origin(id).attribute(&mut result, &serde_json::from_value(observed).unwrap());
    result
}

#[rstest]
#[case("all-without-limits", Invariant::Removal, "`limits` cannot be taken out: it stays")]
#[case("all-to-none", Invariant::Removal, "`limits` cannot be changed from all to none: it stays")]
#[case("all-without-limits", Invariant::ZeroDiff, "with `limits` taken out: it stays")]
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
    let place = json!({"file": "module/web/main.tf", "line": 4, "column": 3, "text": ""});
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
    let error =
        json!({"summary": summary, "place": {"file": "module/web/main.tf", "line": 4, "column": 1, "text": ""}});
    let result = attributed_with("all", &[], json!({"steps": [{"plan": {"diagnostics": [error]}}]}));
    assert_eq!(result.reason().unwrap().contains("--provider"), is_suggested);
}

#[test]
fn no_input_is_blamed_for_a_destroy_that_is_as_bad_without_a_change() {
    let (origin, left) =
        (origin("all-without-labels"), [finding(Invariant::Destroy, 2, "a"), finding(Invariant::Destroy, 2, "b")]);
    let mut result = failed(&left);
    assert_eq!(ModuleTrial::of(&*origin.control(&result).unwrap()).unwrap().trial.steps, origin.trial.steps[..1]);
    origin.compare_with_control(&mut result, failed(&left[..1]));
    assert_eq!((&result.findings[..], result.excused.len()), (&left[1..], 1));
}

#[test]
fn the_trials_of_single_inputs_do_not_repeat_the_optional_checks() {
    let count = |id| origin(id).checks(&Checks::all()).iter().count();
    assert_eq!(
        ["all", "all-to-none", "all-without-limits"].map(count),
        [Checks::all().iter().count(), Checks::all().iter().filter(|it| it.looks_at_updates()).count(), 0]
    );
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
fn a_namespace_is_expected_unless_the_plan_makes_it() {
    let changes = [
        ("kubernetes_namespace_v1", json!({"metadata": [{"name": "own"}]})),
        ("kubernetes_pod_v1", json!({"metadata": [{"namespace": "own"}]})),
        ("kubernetes_pod_v1", json!({"metadata": [{"namespace": "a"}]})),
        ("kubernetes_manifest", json!({"manifest": {"metadata": {"namespace": "b"}}})),
        ("helm_release", json!({"namespace": "c", "create_namespace": false})),
        ("helm_release", json!({"namespace": "helm-s", "create_namespace": true})),
    ];
    let changes =
        changes.map(|(kind, after)| json!({"address": format!("module.m.{kind}.x"), "change": {"after": after}}));
    let changes = changes.map(|change| serde_json::from_value(change).unwrap());
    let expected = crate::expected::of_plan(&changes, &Default::default());
    assert_eq!(expected.used.difference(&expected.made).map(|id| &id.name).collect::<Vec<_>>(), ["a", "b", "c"]);
}

#[rstest]
#[case::absent("kubernetes_config_map_v1", true)]
#[case::made("kubernetes_service_account_v1", false)]
#[case::perhaps_in_a_chart("helm_release", false)]
fn a_workload_s_account_is_expected_unless_the_plan_may_make_it(#[case] other: &str, #[case] is_expected: bool) {
    let changes = json!([
        {"address": "kubernetes_pod_v1.p", "change": {"after": {"spec": [{"service_account_name": "a"}]}}},
        {"address": format!("{other}.o"), "change": {"after": {"metadata": [{"name": "a"}]}}},
    ]);
    let plan = crate::expected::of_plan(&serde_json::from_value::<Vec<_>>(changes).unwrap(), &Default::default());
    assert_eq!(plan.used.difference(&plan.made).any(|id| id.kind == "ServiceAccount"), is_expected);
}

/// The plan of so many ConfigMaps and one Secret. The first ConfigMap has this value.
fn plan(count: usize, first: &str, open_types: &[&str]) -> Expected {
    let maps = (0..count).map(|at| (format!("map.m[{at}]"), if at == 0 { first } else { "" }));
    let change = |(address, value)| json!({"address": address, "change": {"after": {"value": value}}});
    let changes = Value::from_iter(maps.chain([("secret.s".to_owned(), "")]).map(change));
    let open_types = open_types.iter().map(ToString::to_string).collect();
    origin("all").expected_by(0, &serde_json::from_value::<Vec<_>>(changes).unwrap(), &open_types)
}

#[rstest]
#[case::changed([plan(30, "a", &[]), plan(30, "b", &[])], Some("map.m[0]"))]
#[case::taken_out([plan(30, "a", &[]), plan(29, "a", &[])], Some("map.m[29]"))]
#[case::unknown([plan(30, "a", &["secret"]), plan(30, "b", &["secret"])], Some("map.m[0] secret.s"))]
#[case::most([plan(30, "a", &[]), plan(30, "a", &["map"])], None)]
#[case::none([plan(30, "a", &[]), plan(30, "a", &[])], None)]
#[case::small([plan(5, "a", &[]), plan(5, "b", &[])], None)]
fn an_input_of_a_large_module_is_tried_on_the_resources_that_it_can_reach(
    #[case] plans: [Expected; 2],
    #[case] reached: Option<&str>,
) {
    let plans = plans.map(Ok);
    assert_eq!(origin("all-without-labels").reach(&plans).map(|it| it.join(" ")).as_deref(), reached);
    assert_eq!(origin("all-to-none").reach(&plans), None);
}

/// A change to one of 30 resources, and one more resource that is in the first step only, or in both.
fn reach_beside(address: &str, after: Value, stays: bool) -> Option<Vec<String>> {
    let step = |first: &str, has_it: bool| {
        let change = |address: &str, after: &Value| json!({"address": address, "change": {"after": after}});
        let mut changes = Vec::from_iter((1..30).map(|at| change(&format!("map.m[{at}]"), &json!({}))));
        changes.push(change("map.m[0]", &json!({"value": first})));
        changes.push(change("kubernetes_pod_v1.p", &json!({"spec": [{"service_account_name": "worker"}]})));
        if has_it {
            changes.push(change(address, &after));
        }
        let changes: Vec<_> = serde_json::from_value(changes.into()).unwrap();
        origin("all").expected_by(0, &changes, &Default::default())
    };
    origin("all-without-labels").reach(&[step("a", true), step("b", stays)].map(Ok))
}

#[rstest]
#[case::editor("kubernetes_config_map_v1_data.x", json!({}), true, false)]
#[case::typed_policy("kubernetes_limit_range_v1.x", json!({}), true, false)]
#[case::manifest_policy("kubernetes_manifest.x", json!({"manifest": {"kind": "ResourceQuota"}}), true, false)]
#[case::unknown_kind("kubectl_manifest.x", json!({}), true, false)]
#[case::chart("helm_release.x", json!({}), true, false)]
#[case::account_goes("kubernetes_service_account_v1.x", json!({"metadata": [{"name": "worker"}]}), false, false)]
#[case::account_stays("kubernetes_service_account_v1.x", json!({"metadata": [{"name": "worker"}]}), true, true)]
#[case::unused_account_goes("kubernetes_service_account_v1.x", json!({"metadata": [{"name": "idle"}]}), false, true)]
#[case::plain_manifest("kubectl_manifest.x", json!({"kind": "ConfigMap"}), true, true)]
fn a_large_module_is_applied_whole_if_a_resource_bears_on_another_without_a_reference(
    #[case] address: &str,
    #[case] after: Value,
    #[case] stays: bool,
    #[case] is_cut: bool,
) {
    assert_eq!(reach_beside(address, after, stays).is_some(), is_cut);
}
