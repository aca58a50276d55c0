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

const RULE: &str = "apiVersion: c.example/v1\nkind: Rule\nmetadata: {name: r}";
const RULES: &str = "apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: rules.c.example}
spec:
  group: c.example
  scope: Namespaced
  names: {kind: Rule, plural: rules}
  versions:
    - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object}}}}}";
const SETTINGS: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\ndata: {a: b}";

/// Writes a chart with these files, and returns its release. `more` are further settings.
fn release(sandbox: &Sandbox, name: &str, files: &[(&str, &str)], more: &str) -> String {
    sandbox.write(&format!("app/{name}/Chart.yaml"), format!("apiVersion: v2\nname: {name}\nversion: 1.0.0"));
    for (path, text) in files {
        sandbox.write(&format!("app/{name}/{path}"), text);
    }
    format!("resource \"helm_release\" \"{name}\" {{\n name = \"{name}\"\n chart = \"./{name}\"\n {more}\n}}\n")
}

#[track_caller]
fn assert_says(ran: &Ran, words: &str) {
    assert!(ran.text.split_whitespace().collect::<Vec<_>>().join(" ").contains(words), "{}", ran.text);
}

#[rstest]
#[case("crds/rules.yaml")]
#[case("templates/rules.yaml")]
#[ignore = "slow: it applies the module several times"]
fn a_stand_in_does_not_hide_a_definition_that_comes_after_its_objects(#[case] path: &str) {
    let sandbox = Sandbox::new();
    let main = release(&sandbox, "user", &[("templates/rule.yaml", RULE)], "")
        + &release(&sandbox, "definer", &[(path, RULES)], "depends_on = [helm_release.user]");
    let ran = run(&sandbox, &main, "--check core");
    assert_findings(ran.assert_exit(1), &["order definition helm_release.user module"]);
    assert_says(&ran, "Take that dependency off helm_release.definer");
}

#[test]
#[ignore = "slow: it applies the module several times"]
fn a_stand_in_for_one_kind_does_not_hide_the_two_stages_of_another() {
    let sandbox = Sandbox::new();
    let monitor = manifest("a.example/v1", "Monitor", r#"name = "m", namespace = "default""#);
    let rule = manifest("c.example/v1", "Rule", r#"name = "r", namespace = "default""#).replace("size = 3", "");
    let files = [("crds/rules.yaml", RULES), ("templates/NOTES.txt", "")];
    let main = release(&sandbox, "definer", &files, "depends_on = [kubernetes_manifest.m]")
        + &format!("resource \"kubernetes_manifest\" \"m\" {{ manifest = {monitor} }}\n")
        + &format!("resource \"kubernetes_manifest\" \"r\" {{ manifest = {rule} }}");
    let ran = run(&sandbox, &main, "--check core");
    assert_findings(ran.assert_exit(1), &["order two-stages kubernetes_manifest.r module"]);
    assert_stand_ins(&ran, "defaults", &["kind Monitor.a.example"]);
}

#[rstest]
#[case::no_dependency("", &["order read-too-early data.kubernetes_config_map_v1.d module"])]
#[case::awaited("helm_release.app", &[])]
#[ignore = "slow: it applies the module several times"]
fn a_data_source_that_the_apply_reads_waits_for_its_object(#[case] after: &str, #[case] findings: &[&str]) {
    let sandbox = Sandbox::new();
    let namespace = "namespace = kubernetes_namespace_v1.n.id";
    let more = format!(
        r#"resource "kubernetes_namespace_v1" "n" {{
          metadata {{ name = "shop" }}
        }}
        data "kubernetes_config_map_v1" "d" {{
          depends_on = [{after}]
          metadata {{
            name = "settings"
            {namespace}
          }}
        }}
        resource "kubernetes_config_map_v1" "copy" {{
          metadata {{ name = "copy" }}
          data = {{ a = data.kubernetes_config_map_v1.d.data["a"] }}
        }}"#
    );
    let main = release(&sandbox, "app", &[("templates/a.yaml", SETTINGS)], namespace) + &more;
    assert_findings(run(&sandbox, &main, "--check core").assert_exit(i32::from(!findings.is_empty())), findings);
}

#[test]
#[ignore = "slow: it applies the module several times"]
fn an_object_waits_for_one_of_the_releases_that_bring_its_definition() {
    let sandbox = Sandbox::new();
    let files = [("crds/rules.yaml", RULES), ("templates/NOTES.txt", "")];
    let releases = release(&sandbox, "definer", &files, r#"for_each = toset(["a", "b"])"#);
    let main = releases.replace(r#"name = "definer""#, "name = each.key")
        + &format!("resource \"kubectl_manifest\" \"r\" {{ yaml_body = {RULE:?} }}")
            .replace("r}", "r, namespace: default}");
    let ran = run(&sandbox, &main, "--check core");
    assert_findings(ran.assert_exit(1), &["order definition kubectl_manifest.r module"]);
}

#[test]
#[ignore = "slow: it applies the module several times"]
fn only_the_release_whose_subchart_has_a_definition_is_named() {
    let sandbox = Sandbox::new();
    let mut main = String::new();
    for (name, path, text) in [("definer", "crds/rules.yaml", RULES), ("another", "templates/a.yaml", SETTINGS)] {
        let part = "apiVersion: v2\nname: part\nversion: 1.0.0";
        let chart = format!("{}\ndependencies: [{{name: part, version: 1.0.0}}]", part.replace("part", name));
        let files = [("Chart.yaml", &*chart), ("charts/part/Chart.yaml", part), (&format!("charts/part/{path}"), text)];
        main += &release(&sandbox, name, &files, "");
    }
    let rule = manifest("c.example/v1", "Rule", r#"name = "r", namespace = "default""#).replace("size = 3", "");
    main += &format!("resource \"kubernetes_manifest\" \"r\" {{ manifest = {rule} }}");
    let ran = run(&sandbox, &main, "--check core");
    assert_eq!(ran.assert_exit(1).result("defaults")["findings"].as_array().unwrap().len(), 1, "{}", ran.text);
    assert_says(&ran, "-target=helm_release.definer");
}

#[test]
#[ignore = "slow: it applies the module several times"]
fn a_namespace_that_comes_after_its_objects_is_a_finding() {
    let sandbox = Sandbox::new();
    let more = "namespace = \"shop\"\n create_namespace = true\n depends_on = [kubernetes_secret_v1.s]";
    let main = release(&sandbox, "app", &[("templates/a.yaml", SETTINGS)], more)
        + "resource \"kubernetes_secret_v1\" \"s\" {\n metadata {\n name = \"s\"\n namespace = \"shop\"\n }\n}";
    let ran = run(&sandbox, &main, "--check core");
    assert_findings(ran.assert_exit(1), &["order namespace kubernetes_secret_v1.s module"]);
    assert_says(&ran, "Take that dependency off helm_release.app");
}

#[rstest]
#[case::awaited("settings", "helm_release.app", &[])]
#[case::no_dependency("settings", "", &["order object kubernetes_config_map_v1_data.e module"])]
#[case::of_nobody("other", "", &[])]
#[ignore = "slow: it applies the module several times"]
fn what_a_chart_makes_is_not_created_first(#[case] name: &str, #[case] after: &str, #[case] findings: &[&str]) {
    let sandbox = Sandbox::new();
    let namespace = "apiVersion: v1\nkind: Namespace\nmetadata: {name: shop}";
    let settings = SETTINGS.replace("settings", "settings, namespace: shop");
    let edited = if name == "settings" { "shop" } else { "elsewhere" };
    let main = release(&sandbox, "app", &[("templates/a.yaml", &settings), ("templates/n.yaml", namespace)], "")
        + &format!(
            "resource \"kubernetes_config_map_v1_data\" \"e\" {{\n depends_on = [{after}]\n data = {{ c = \"d\" }}\n \
             metadata {{\n name = \"{name}\"\n namespace = \"{edited}\"\n }}\n}}"
        );
    let ran = run(&sandbox, &main, "--check core");
    assert_findings(ran.assert_exit(i32::from(!findings.is_empty())), findings);
    assert_eq!(ran.text.contains("which the module expects to exist"), name == "other", "{}", ran.text);
}

#[test]
#[ignore = "slow: it applies the module several times"]
fn a_chart_that_meets_its_own_webhook_is_a_finding() {
    let sandbox = Sandbox::new();
    let server = std::fs::read_to_string(fixture("module/add-ons/charts/operator/templates/server.yaml")).unwrap();
    let webhook = "apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: rules}
webhooks:
  - name: rules.c.example
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {service: {name: operator, namespace: default}}
    rules: [{apiGroups: [c.example], apiVersions: [v1], operations: [CREATE], resources: [rules]}]";
    let templates = [&*server, webhook, &RULE.replace("Rule", "Zone")].join("\n---\n").replace("[rules]", "[zones]");
    let zones = RULES.replace("Rule", "Zone").replace("rules", "zones");
    let main = release(&sandbox, "app", &[("crds/zones.yaml", &zones), ("templates/all.yaml", &templates)], "");
    assert_findings(run(&sandbox, &main, "--check core").assert_exit(1), &["order webhook helm_release.app module"]);
}

#[test]
#[ignore = "slow: it applies the module several times"]
fn a_module_that_needs_a_second_apply_for_an_unknown_reason_is_a_finding() {
    let sandbox = Sandbox::new();
    let guard = r#"{{ if not (lookup "v1" "ConfigMap" "default" "late") }}{{ fail "it is too early" }}{{ end }}"#;
    let main = release(&sandbox, "app", &[("templates/a.yaml", &format!("{guard}\n{SETTINGS}"))], "")
        + &release(&sandbox, "first", &[("templates/NOTES.txt", "")], "")
        + &release(&sandbox, "second", &[("templates/NOTES.txt", "")], "depends_on = [helm_release.first]")
        + "resource \"kubernetes_config_map_v1\" \"late\" {\n depends_on = [helm_release.second]\n metadata { name = \"late\" }\n}";
    assert_findings(
        run(&sandbox, &main, "--check core").assert_exit(1),
        &["order second-apply helm_release.app module"],
    );
}

#[rstest]
#[case("tofu@1.11.5")]
#[case("terraform@1.15.5")]
#[ignore = "slow: it starts a cluster"]
fn instances_that_only_an_apply_tells_take_two_stages(#[case] engine: &str) {
    let main = r#"resource "terraform_data" "d" {}
    resource "kubernetes_config_map_v1" "m" {
      for_each = toset([terraform_data.d.id])
      metadata { name = each.key }
    }"#;
    let ran = run(&Sandbox::new(), main, &format!("--check core --engine {engine}"));
    assert_findings(ran.assert_exit(1), &["order two-stages kubernetes_config_map_v1.m module"]);
}

#[rstest]
#[case::a_call("override_module { target = module.part[\"typo\"] }", "no instance `module.part[\"typo\"]`")]
#[case::a_deferred_read("override_data { target = data.http.late[1] }", "no instance `data.http.late[1]`")]
#[ignore = "slow: it starts a cluster"]
fn a_key_that_no_instance_has_is_refused(#[case] block: &str, #[case] message: &str) {
    let sandbox = Sandbox::new();
    sandbox.write("app/part/main.tf", "output \"id\" { value = 1 }");
    sandbox.write("mocks.hcl", format!("override_module {{ target = module.part }}\n{block}"));
    let main = r#"module "part" {
      source   = "./part"
      for_each = toset(["a"])
    }
    resource "kubernetes_config_map_v1" "m" {
      metadata { name = "m" }
    }
    data "http" "late" {
      count = 1
      url   = "https://example.invalid/${kubernetes_config_map_v1.m.id}"
    }
    output "all" { value = [module.part, data.http.late] }"#;
    assert_says(run(&sandbox, main, "--check core --mocks mocks.hcl").assert_exit(2), message);
}

#[test]
#[ignore = "slow: it fetches two schemas"]
fn each_revision_has_the_schema_of_a_version_that_it_allows() {
    let module = |version: &str, attribute: &str| {
        format!(
            "terraform {{\n required_providers {{ http = {{ version = \"{version}\" }} }}\n}}\n\
             data \"http\" \"h\" {{ url = \"https://example.invalid\" }}\n\
             resource \"kubernetes_config_map_v1\" \"m\" {{\n metadata {{ name = \"m\" }}\n \
             data = {{ a = data.http.h.{attribute} }}\n}}"
        )
    };
    let sandbox = Sandbox::new();
    // Only the later of the two versions has this attribute.
    sandbox.write("old/main.tf", module("~> 3.5", "response_body_base64"));
    let ran = run(&sandbox, &module("< 3.3", "response_body"), "--check core --from old --filter earlier");
    assert_eq!(ran.assert_exit(0).verdict("defaults-from-earlier"), "pass");
}
