//! What a mask hides and what it leaves, given what a run has seen.

use base64::prelude::{BASE64_STANDARD, Engine};
use proptest::prelude::*;
use rstest::rstest;
use serde_json::{Value, json};

use super::*;
use crate::error::Place;
use crate::invariant::Invariant;
use crate::observation::{Diagnostic, Observations, Request, StepObservation, Values};
use crate::plan::marks::plan_values;
use crate::scenario::Scenario;
use crate::verdict::{Finding, ScenarioResult};

const MAP: &str = "resource \"kubernetes_config_map_v1\" \"m\" {\n data = { mode = \"fast\" }\n}\n";
const MARKED: &str = "variable \"token\" {\n sensitive = true\n default = null\n}\n";

fn scenario(hcl: &str) -> Scenario {
    Scenario::parse("s.yaml".as_ref(), &json!({"steps": [{"apply": hcl}]}).to_string()).unwrap()
}

/// The mask of a run whose only step was applied.
fn mask(hcl: &str, seen: Seen) -> Mask {
    let observed = Observations { steps: vec![StepObservation::default()], ..Observations::default() };
    Mask::of_run(&scenario(hcl), &observed, &seen)
}

fn stored(resource_type: &str, attributes: Value, marked: &[&str]) -> Stored {
    let marked = marked.iter().map(ToString::to_string).collect();
    Stored { resource_type: resource_type.to_owned(), attributes, marked, is_printed: true }
}

fn masked(mask: &Mask, finding: Finding) -> Finding {
    mask.result(ScenarioResult { findings: vec![finding], ..ScenarioResult::default() }).findings[0].clone()
}

fn hiding(secrets: &[&str]) -> Mask {
    let mut mask = Mask::default();
    for secret in secrets {
        mask.learn(secret);
    }
    mask
}

#[rstest]
#[case::nothing("", false)]
#[case::a_word("locals { a = [\"secrets\", nonsensitive(1)] }", false)]
#[case::variable(MARKED, true)]
#[case::call("locals { a = \"x-${upper(sensitive(file(\"f\")))}\" }", true)]
#[case::ephemeral("ephemeral \"random_password\" \"p\" {}", true)]
#[case::typed("resource \"kubernetes_secret_v1\" \"s\" { data = local.a }", true)]
#[case::heredoc("locals {\n a = <<-Y\n kind: Secret\n stringData: { a: b }\n Y\n}", true)]
#[case::reference("locals { a = { kind = \"Secret\", name = \"tls\" } }", false)]
fn a_configuration_shows_before_it_runs_whether_it_has_secrets(#[case] more: &str, #[case] has_secrets: bool) {
    assert_eq!(mask(&format!("{MAP}{more}"), Seen::default()).has_secrets(), has_secrets);
}

#[rstest]
#[case::sent("\"remote\"", true, false)]
#[case::never_sent("\"remote\"", false, true)]
#[case::local_without_a_secret("\"./chart\"", false, false)]
fn a_chart_that_was_not_seen_to_render_may_have_secrets(
    #[case] chart: &str,
    #[case] has_run: bool,
    #[case] has_secrets: bool,
) {
    let scenario = scenario(&format!("resource \"helm_release\" \"r\" {{ chart = {chart} }}"));
    let steps = if has_run { vec![StepObservation::default()] } else { Vec::new() };
    let observed = Observations { steps, ..Observations::default() };
    assert_eq!(Mask::of_run(&scenario, &observed, &Seen::default()).has_secrets(), has_secrets);
}

#[rstest]
#[case("ConfigMap", json!(null), false)]
#[case("ConfigMap", json!(["data.key"]), true)]
#[case("Secret", json!(null), true)]
fn a_kubectl_manifest_is_secret_by_what_is_in_it(#[case] kind: &str, #[case] fields: Value, #[case] is_secret: bool) {
    let body = format!("apiVersion: v1\nkind: {kind}\nmetadata: {{ name: cert-manager }}\ndata: {{ key: hunter2 }}");
    let config = json!({"yaml_body": body, "sensitive_fields": fields});
    let seen = Seen {
        attributes: [("kubectl_manifest".to_owned(), vec![vec!["yaml_body".to_owned()]])].into(),
        given: vec![("kubectl_manifest".to_owned(), config.clone())],
        stored: vec![stored("kubectl_manifest", config, &["/yaml_body"])],
        ..Seen::default()
    };
    let mask = mask("resource \"kubectl_manifest\" \"m\" { yaml_body = file(\"f\") }", seen);
    let key = if is_secret { HIDDEN } else { "hunter2" };
    assert_eq!(mask.has_secrets(), is_secret);
    assert_eq!(mask.text("webhook.cert-manager.io: hunter2"), format!("webhook.cert-manager.io: {key}"));
}

#[test]
fn a_value_is_shown_only_if_a_plan_prints_it_unmarked() {
    let attributes = json!({"printed": "registry", "port": 80, "marked": "x1", "copy": "x1"});
    let seen = Seen { stored: vec![stored("k_map", attributes, &["/marked"])], ..Seen::default() };
    let finding = Finding {
        actual: json!({"a": ["registry", 80, true, "fast", "x1", "never seen", 81]}),
        requests: vec![Request::default()],
        ..Finding::of_error(Invariant::Removal, 1, "")
    };
    let shown = masked(&mask(&format!("{MAP}{MARKED}"), seen), finding.clone());
    assert_eq!(shown.actual, json!({"a": ["registry", 80, true, "fast", HIDDEN, HIDDEN, HIDDEN]}));
    assert_eq!(shown.requests, []);
    assert_eq!(masked(&mask(MAP, Seen::default()), finding.clone()), finding);
}

#[test]
fn a_document_that_a_provider_computes_from_a_marked_value_is_not_public() {
    let notes = "Log in with\n2retnuh";
    let attributes = json!({"values": ["password: hunter2"], "metadata": {"notes": notes}});
    let seen = Seen { stored: vec![stored("helm_release", attributes, &["/values/0"])], ..Seen::default() };
    let mask = mask(MAP, seen);
    let finding = Finding { actual: notes.into(), ..Finding::of_error(Invariant::ZeroDiff, 1, "bad hunter2") };
    let shown = masked(&mask, finding);
    assert_eq!((shown.actual, shown.message.as_str()), (HIDDEN.into(), "bad (sensitive)"));
}

#[test]
fn a_secret_that_is_equal_to_a_name_changes_no_signature() {
    let account = stored("k_account", json!({"metadata": [{"name": "postgres"}]}), &[]);
    let secret = json!({"kind": "Secret", "stringData": {"user": "postgres", "key": "data"}});
    let mask = mask(MAP, Seen { stored: vec![account], secrets: vec![secret], ..Seen::default() });
    let finding = Finding {
        object: Some("ServiceAccount/default/postgres".into()),
        ..Finding::of_error(Invariant::Applies, 1, "the data of \"postgres\" is refused")
    };
    assert!(mask.has_secrets());
    assert_eq!(masked(&mask, finding.clone()).signature(), finding.signature());
}

#[test]
fn a_name_or_a_key_that_is_marked_is_hidden() {
    let attributes = json!({"metadata": [{"name": "hush-name"}], "data": {"hush-key": "1", "mode": "2"}});
    let seen = Seen { stored: vec![stored("k_map", attributes, &["/metadata/0/name", "/data"])], ..Seen::default() };
    let finding = Finding {
        object: Some("ConfigMap/default/hush-name".into()),
        path: Some("/data/mode/hush-key".into()),
        ..Finding::of_error(Invariant::Removal, 1, "hush-key is still on ConfigMap/default/hush-name")
    };
    assert_eq!(
        json!(masked(&mask(MAP, seen), finding.clone())),
        serde_json::from_str::<Value>(
            &json!(finding).to_string().replace("hush-name", HIDDEN).replace("hush-key", HIDDEN)
        )
        .unwrap()
    );
}

#[test]
fn what_a_provider_was_given_is_hidden_in_its_error_if_no_plan_has_printed_it() {
    let given = vec![("k_map".to_owned(), json!({"a": "2RETNUH", "mode": "fast", "verb": "apply"}))];
    let mask = mask(&format!("{MAP}{MARKED}"), Seen { given, ..Seen::default() });
    assert_eq!(
        mask.text("cannot apply \"fast\", \"apply\" or 2retnuh"),
        "cannot apply \"fast\", \"apply\" or (sensitive)"
    );
}

#[rstest]
#[case("Error in function call", "invalid CIDR address: 2retnuh", "(left out, since it may quote a secret)")]
#[case("Invalid index", "There is no \"2retnuh\" in \"data\".", "There is no \"(sensitive)\" in \"data\".")]
fn an_error_of_the_engine_s_shows_no_result_of_a_function(
    #[case] summary: &str,
    #[case] detail: &str,
    #[case] shown: &str,
) {
    let error = Diagnostic { summary: summary.into(), detail: detail.into(), ..Diagnostic::default() };
    let seen = || Seen { engine_said: vec![error.clone()], ..Seen::default() };
    assert_eq!(mask(&format!("{MAP}{MARKED}"), seen()).text(&error.line()), format!("{summary}: {shown}"));
    assert_eq!(mask(MAP, seen()).text(&error.line()), error.line());
}

#[rstest]
#[case("- remove: kubernetes_config_map_v1.m.data.mode", true)]
#[case("mode = \"fast\"", true)]
#[case("mode = join(\"\", [\"hun\", \"ter\"])", false)]
#[case("mode = var.token # was hunter", false)]
fn a_source_line_is_shown_only_if_each_word_of_it_is_public(#[case] line: &str, #[case] is_shown: bool) {
    let place = Some(Place { text: line.into(), ..Place::default() });
    let finding = Finding { place, ..Finding::of_error(Invariant::Removal, 1, "") };
    let shown = masked(&mask(&format!("{MAP}{MARKED}"), Seen::default()), finding);
    assert_eq!(shown.place.unwrap().text, if is_shown { line } else { "" });
}

#[test]
fn an_input_is_saved_only_if_it_is_printed_and_no_secret_has_it() {
    let printed = stored("k_map", json!({"name": "shop-web", "pin": "4473"}), &[]);
    let secret = json!({"kind": "Secret", "stringData": {"url": "db://app:4473@db"}});
    let mask = mask(MAP, Seen { stored: vec![printed], secrets: vec![secret], ..Seen::default() });
    assert_eq!(["true", "shop", "unseen"].map(|it| mask.is_public_input(it)), [true, false, false]);
}

/// What Go's `encoding/json`, Go's `%q`, HCL and YAML make of a text.
fn quoted(text: &str, way: usize) -> String {
    let json = Value::from(text).to_string();
    match way {
        0 => json.replace('&', "\\u0026").replace('<', "\\u003c").replace('>', "\\u003e"),
        1 => json.replace("\\u0001", "\\x01"),
        2 => json.replace("${", "$${").replace("%{", "%%{"),
        3 => format!("'{}'", text.replace('\'', "''").replace(' ', "\n    ")),
        _ => json.replace('é', "\\u00E9").replace('🔑', "\\U0001F511"),
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_secret_is_hidden_however_often_it_is_quoted(
        middle in r#"[a-z0-9&<>"'\\ $%{}/+é🔑\n\t\x01]{0,12}"#,
        ways in prop::collection::vec(0..5_usize, 0..4),
    ) {
        let secret = format!("HEAD{middle}TAIL");
        let text = ways.iter().fold(format!("before={secret};after"), |text, way| quoted(&text, *way));
        let masked = hiding(&[&secret]).text(&text);
        prop_assert!(masked.contains("before=(sensitive);after"), "{} in {}", masked, text);
    }
}

#[test]
fn a_secret_is_hidden_in_a_url_in_bytes_and_inside_other_base64() {
    let mask = hiding(&["a&b c/hunter2", "Go!!", "40417"]);
    for text in ["a%26b+c%2Fhunter2", "a&b%20c%2Fhunter2", "0x47, 0x6f, 0x21, 0x21", "71 111 33 33"] {
        assert_eq!(mask.text(text), HIDDEN);
    }
    for user in ["me:", "you:", "they:"] {
        assert!(mask.text(&BASE64_STANDARD.encode(format!("{user}a&b c/hunter2@host"))).contains(HIDDEN));
    }
    assert_eq!(mask.numbered("Go!! 40417"), "sensitive-2 sensitive-1");
}

#[rstest]
#[case::leaf("user: app\npassword: swordfish", "no swordfish here", "no (sensitive) here")]
#[case::nested_json(r#"{"a": "{\"b\": [\"Zq7-x\"]}"}"#, "Zq7-x", HIDDEN)]
#[case::in_a_url("postgres://app:Zq7x@db/app", "postgres refuses zq7X", "postgres refuses (sensitive)")]
#[case::shortened("correcthorsebattery", "cannot read `correct...`", "cannot read `(sensitive)...`")]
#[case::not_a_word_of_prose("the server is down\nfor now", "the server refuses", "the server refuses")]
fn a_part_of_a_secret_is_hidden(#[case] secret: &str, #[case] text: &str, #[case] shown: &str) {
    assert_eq!(hiding(&[secret]).text(text), shown);
}

#[test]
fn a_secret_that_is_longer_than_a_line_or_has_several_is_hidden() {
    let long = "hush".repeat(1000);
    let key = format!("BEGIN\n{}\n{}\nEND", "a1".repeat(32), "b2".repeat(32));
    let text = hiding(&[&long, &key]).text(&format!("bad value {long}\n  {}\n{}", "b2".repeat(32), "x".repeat(3000)));
    assert_eq!(text, format!("bad value (sensitive)\n  (sensitive)\n{}", "x".repeat(2000)));
}

#[test]
fn a_short_secret_is_hidden_by_its_place() {
    let finding = Finding {
        object: Some("Secret/default/s".into()),
        path: Some("/data".into()),
        actual: json!({"pin": "MQ=="}),
        ..Finding::of_error(Invariant::Removal, 1, "")
    };
    assert_eq!(masked(&Mask::default(), finding).actual, json!({"pin": HIDDEN}));

    let (before, after_sensitive) = (json!({"pin": [1], "name": "n"}), json!({"pin": true}));
    let masked = plan_values(&Values { before, after_sensitive, ..Values::default() });
    assert_eq!(masked.before, json!({"pin": [HIDDEN], "name": "n"}));
}

#[test]
fn an_address_keeps_its_label_and_loses_a_secret_in_its_key() {
    let user =
        "variable \"user\" {\n sensitive = true\n default = \"app_user\"\n}\nresource \"k_account\" \"app_user\" {}";
    let mut mask = mask(user, Seen::default());
    mask.learn("hunter-22");
    let shown = |address: &str| {
        let finding = Finding { resource: Some(address.to_owned()), ..Finding::of_error(Invariant::Applies, 1, "") };
        masked(&mask, finding).resource.unwrap()
    };
    assert_eq!(shown("k_account.app_user"), "k_account.app_user");
    assert_eq!(shown("k_manifest.all[\"password: hunter-22\"]"), "k_manifest.all[\"password: (sensitive)\"]");
}

#[test]
fn a_condition_s_message_shows_only_if_it_is_written_out() {
    let said = |detail: &str| Diagnostic {
        summary: "Resource precondition failed".to_owned(),
        detail: detail.to_owned(),
        ..Diagnostic::default()
    };
    let hcl = format!("{MAP}{MARKED}check \"c\" {{\n assert {{ error_message = \"It is too short.\" }}\n}}");
    let mask = mask(&hcl, Seen { engine_said: vec![said("It is too short."), said("abc is weak")], ..Seen::default() });
    assert_eq!(mask.text("It is too short."), "It is too short.");
    assert!(!mask.text("abc is weak").contains("abc"));
}

#[rstest]
#[case::of_the_scenario_s_words("fast-m", true)]
#[case::from_elsewhere("fast-zq81x", false)]
fn beside_marks_a_refused_object_s_name_shows_only_if_it_is_accounted_for(#[case] name: &str, #[case] shows: bool) {
    let refused = vec![json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}})];
    let mask = mask(&format!("{MAP}{MARKED}"), Seen { refused, ..Seen::default() });
    assert_eq!(mask.text(&format!("Service \"{name}\" is invalid")).contains(name), shows);
}

#[test]
fn a_secret_in_capitals_is_not_a_word_of_a_sentence() {
    assert_eq!(hiding(&["REQUIRED"]).text("Required value; mode REQUIRED"), "Required value; mode (sensitive)");
}
