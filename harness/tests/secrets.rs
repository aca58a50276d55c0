//! A planted secret is in no file of `--out` and not on the console, whichever command meets it, whatever the
//! configuration makes of it, and however the run ends.

#![allow(clippy::unwrap_used)]

mod support;

use std::fs;
use std::net::TcpListener;
use std::process::Stdio;

use base64::prelude::{BASE64_STANDARD, Engine};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::json;

use rustix::process::Signal;
use support::{Ran, Sandbox, fixture, signal, wait_for};

/// Words between characters that the engine, Go or JSON escape. No escaping hides a word, so the words are looked for.
struct Secret {
    text: String,
    words: Vec<String>,
}

/// The same ones in each run.
fn secrets<const N: usize>(skipped: usize) -> [Secret; N] {
    let marks = ["&", "<", ">", "\"", "\\", "'", " ", "\t", "\n", "é", "%", "+", "/", "\u{2028}", "😀"];
    let parts = proptest::collection::vec(("zq[a-z0-9]{10}", proptest::sample::select(marks.to_vec())), 3..7);
    let mut runner = TestRunner::deterministic();
    let mut all = std::iter::repeat_with(|| parts.new_tree(&mut runner).unwrap().current()).skip(skipped);
    std::array::from_fn(|_| {
        let parts = all.next().unwrap();
        let text = parts.iter().map(|(word, mark)| format!("{word}{mark}")).collect::<String>() + "end";
        Secret { text, words: parts.into_iter().map(|(word, _)| word).collect() }
    })
}

impl Secret {
    /// As a string of HCL, JSON or YAML.
    fn quoted(&self) -> String {
        json!(self.text).to_string()
    }
}

#[track_caller]
fn assert_hidden(sandbox: &Sandbox, ran: &Ran, secrets: &[Secret]) {
    let files = walkdir::WalkDir::new(sandbox.path("tfconform-out")).into_iter().flatten();
    let texts = files.filter_map(|it| Some((it.path().display().to_string(), fs::read(it.path()).ok()?)));
    let texts: Vec<_> = texts.chain([("the console".to_owned(), ran.text.clone().into_bytes())]).collect();
    assert!(texts.len() > 4, "the reports are there");
    for (name, bytes) in texts {
        let text = String::from_utf8_lossy(&bytes);
        let forms = secrets.iter().flat_map(|it| it.words.iter().cloned().chain([BASE64_STANDARD.encode(&it.text)]));
        assert_eq!(forms.into_iter().find(|form| text.contains(form)), None, "in {name}");
    }
}

/// Something to remove that stays, a value whose drift goes unseen, a Secret, and a sensitive variable in a place that is not secret by itself.
fn configuration(password: &str, key: &str) -> String {
    let secret = format!("data = {{ password = {password}, key = {key} }}");
    let web = fs::read_to_string(fixture("verdicts/fixtures/web.tf")).unwrap();
    let web = web.replace("container {", "container {\n security_context { allow_privilege_escalation = false }");
    format!(
        "{web}\nresource \"kubernetes_secret_v1\" \"s\" {{\n metadata {{ name = \"s\" }}\n {secret}\n}}\n\
         resource \"kubernetes_config_map_v1\" \"m\" {{\n metadata {{ name = \"m\" }}\n data = {{ url = \"db://${{var.token}}@host\" }}\n}}\n"
    )
}

#[test]
fn run_hides_them() {
    let (sandbox, secrets) = (Sandbox::new(), secrets::<4>(0));
    let [password, key, token, setup] = secrets.each_ref().map(Secret::quoted);
    let hcl =
        configuration(&password, &key) + &format!("variable \"token\" {{\n sensitive = true\n default = {token}\n}}");
    let steps =
        json!([{"apply": hcl}, {"remove": "kubernetes_deployment_v1.web.spec.template.spec.image_pull_secrets"}]);
    let setup = format!(
        r#"[{{"apiVersion": "v1", "kind": "Secret", "metadata": {{"name": "given"}}, "stringData": {{"a": {setup}}}}}]"#
    );
    sandbox.write("s.yaml", format!(r#"{{"setup": {setup}, "steps": {steps}}}"#).replace('\u{2028}', "\\u2028"));
    let ran = sandbox.run(&["run", "s.yaml", "--check", "faithful", "--check", "drift"]);
    assert_hidden(&sandbox, ran.assert_exit(1), &secrets);
    let removal = ran.result("s")["findings"].as_array().unwrap().iter().find(|it| it["invariant"] == "removal");
    assert_eq!(removal.unwrap()["actual"], json!([{"name": "registry"}]), "the plan prints it");

    let ran = sandbox.run(&["run", "s.yaml", "--check", "core", "--bundle"]);
    let plan = fs::read_to_string(sandbox.path("tfconform-out/s/step-1/plan.json")).unwrap();
    assert!(plan.contains(&secrets[0].words[0]) && !ran.text.contains(&secrets[0].words[0]));
}

#[test]
fn module_hides_them_and_copies_no_file_of_the_user_s() {
    let (sandbox, secrets) = (Sandbox::new(), secrets::<5>(4));
    let [password, key, token, beside, unused] = &secrets;
    let variables =
        "variable \"token\" { sensitive = true }\nvariable \"password\" {}\nvariable \"unused\" { sensitive = true }\n";
    let role = "resource \"kubernetes_cluster_role_v1\" \"r\" {\n metadata { name = \"r\" }\n \
        rule {\n api_groups = [\"\"]\n resources = [\"secrets\"]\n verbs = [\"get\"]\n }\n}\n";
    sandbox.write("app/main.tf", configuration("var.password", "file(\"${path.module}/key.txt\")") + variables + role);
    sandbox.write("app/key.txt", &key.text);
    sandbox.write("app/secrets/production.txt", &beside.text);
    sandbox.write("app/terraform.tfvars", format!("token = {}\nunused = {}", token.quoted(), unused.quoted()));
    let ran = sandbox.run(&["module", "app", "--check", "drift", "--var", &format!("password={}", password.text)]);
    assert_hidden(&sandbox, ran.assert_exit(1), &secrets);
}

#[test]
fn sweep_hides_those_of_its_hints() {
    let (sandbox, secrets) = (Sandbox::new(), secrets::<2>(9));
    let [one, other] = secrets.each_ref().map(|it| &it.text);
    let base = json!({"metadata": {"name": "{name}"}, "data": {"one": one, "other": other}});
    let hints = json!({"resources": [{"type": "kubernetes_secret_v1", "base": base}]});
    sandbox.write("hints.yaml", hints.to_string().replace('\u{2028}', "\\u2028"));
    let options = "sweep --jobs 1 --resource kubernetes_secret_v1 --field labels --case values --check neighbours --hints hints.yaml";
    let ran = sandbox.run(&Vec::from_iter(options.split(' ')));
    assert_hidden(&sandbox, ran.assert_exit(1), &secrets);
}

/// A function of the language, with `X` for its argument, and the same in Rust.
type Function = (&'static str, fn(&str) -> String);

const FUNCTIONS: [Function; 9] = [
    ("upper(X)", str::to_uppercase),
    ("strrev(X)", |text| text.chars().rev().collect()),
    ("substr(X, 2, -1)", |text| text[2..].to_owned()),
    ("base64encode(X)", |text| BASE64_STANDARD.encode(text)),
    ("join(\"k\", split(\"\", X))", |text| text.chars().map(String::from).collect::<Vec<_>>().join("k")),
    ("replace(X, \"/[0-9]/\", \"w\")", |text| text.replace(|c: char| c.is_ascii_digit(), "w")),
    ("jsondecode(jsonencode({ a = [X] })).a[0]", str::to_owned),
    ("yamldecode(yamlencode({ a = X })).a", str::to_owned),
    ("one([for it in [X] : \"${it}\"])", str::to_owned),
];

/// Where a secret comes from, with `S` for it: the expression, and the blocks that this needs.
const SOURCES: [(&str, &str); 3] = [
    ("var.a", "variable \"a\" {\n sensitive = true\n default = \"S\"\n}"),
    ("jsondecode(var.a).b", "variable \"a\" {\n sensitive = true\n default = \"{\\\"b\\\": \\\"S\\\"}\"\n}"),
    ("local.a", "locals { a = sensitive(format(\"%s\", \"S\")) }"),
];

/// The steps that make a run quote the value `X`, by the outcome that they have.
fn steps_with(blocks: &str, value: &str, sink: usize) -> (serde_json::Value, &'static str) {
    let map = |labels: &str, data: &str| {
        let metadata = format!("metadata {{\n name = \"m\"\n labels = {labels}\n}}");
        format!("{blocks}\nresource \"kubernetes_config_map_v1\" \"m\" {{\n {metadata}\n data = {data}\n}}")
    };
    let manifest = |rest: &str| {
        let object = format!("{{ apiVersion = \"v1\", kind = \"ConfigMap\", {rest} }}");
        format!("{blocks}\nresource \"kubernetes_manifest\" \"m\" {{ manifest = {object} }}")
    };
    let changed = json!({"patch": {"object": "ConfigMap/m", "merge": {"data": {"a": "other"}}}});
    match sink {
        0 => (json!([{"apply": map("{}", &format!("{{ a = cidrhost({value}, 1) }}"))}]), "error"),
        1 => (json!([{"apply": map(&format!("{{ \"${{{value}}} !\" = \"a\" }}"), "{}")}]), "fail"),
        2 => (json!([{"apply": map("{}", &format!("{{ \"${{{value}}} !\" = \"a\" }}"))}]), "fail"),
        3 => {
            let rest = format!("metadata = {{ name = \"${{{value}}} !\", namespace = \"default\" }}");
            (json!([{"apply": manifest(&rest)}]), "fail")
        }
        4 => {
            let rest = format!("metadata = {{ name = \"m\", namespace = \"default\" }}, data = {{ a = {value} }}");
            (json!([{"apply": manifest(&rest)}, changed]), "fail")
        }
        // Its pods are refused for a priority class that does not exist, and the apply waits for them.
        _ => {
            let web = fs::read_to_string(fixture("verdicts/fixtures/bare-web.tf")).unwrap();
            let class =
                format!("priority_class_name = lower(replace({value}, \"/[^a-zA-Z0-9]/\", \"\"))\ncontainer {{");
            let web = web.replace("replicas = 0", "").replace("wait_for_rollout = false", "");
            (json!([{"apply": format!("{blocks}\n{}", web.replace("container {", &class))}]), "error")
        }
    }
}

const WAITS: usize = 5;

/// Writes a scenario for each sink, with a secret that goes through random functions. Returns the pieces that must not
/// show, and each scenario's outcome.
fn plant(sandbox: &Sandbox, sinks: &[usize], runner: &mut TestRunner) -> (Secret, Vec<&'static str>) {
    let functions = proptest::collection::vec(proptest::sample::select(FUNCTIONS.to_vec()), 1..4);
    let choices = ("[a-z][0-9][a-z0-9]{18}", proptest::sample::select(SOURCES.to_vec()), functions);
    let mut pieces = Vec::new();
    let mut outcomes = Vec::new();
    for (index, sink) in sinks.iter().enumerate() {
        let (secret, (source, blocks), functions) = choices.new_tree(runner).unwrap().current();
        let mut expression = source.to_owned();
        let mut value = secret.clone();
        for (call, apply) in functions {
            expression = call.replace('X', &expression);
            value = apply(&value);
        }
        pieces.extend([&secret[4..12], &value[4..12], &value[4..12].to_lowercase()].map(str::to_owned));
        let (steps, outcome) = steps_with(&blocks.replace('S', &secret), &expression, *sink);
        sandbox.write(&format!("suite/s{index}.yaml"), json!({"steps": steps}).to_string());
        outcomes.push(outcome);
    }
    (Secret { text: pieces.concat(), words: pieces }, outcomes)
}

#[test]
fn what_functions_make_of_them_is_hidden_in_findings_faults_and_timeouts() {
    let sandbox = Sandbox::new();
    let (planted, outcomes) = plant(&sandbox, &[0, 0, 1, 1, 2, 2, 3, 3, 4, 4], &mut TestRunner::deterministic());
    let ran = sandbox.run(&["run", "suite", "--check", "core", "--jobs", "1"]);
    assert_hidden(&sandbox, &ran, &[planted]);
    let ended: Vec<_> = ran.results().iter().map(|result| &result["outcome"]).collect();
    assert_eq!(ended, outcomes, "{}", ran.text);

    let sandbox = Sandbox::new();
    let (planted, _) = plant(&sandbox, &[WAITS], &mut TestRunner::deterministic());
    let ran = sandbox.run(&["run", "suite", "--check", "core", "--timeout", "8s"]);
    assert_hidden(&sandbox, ran.assert_exit(3), &[planted]);
}

#[test]
fn they_are_hidden_wherever_a_signal_ends_the_run() {
    let mut runner = TestRunner::deterministic();
    for ending in [Signal::INT, Signal::KILL] {
        let sandbox = Sandbox::new();
        let mut sinks = proptest::collection::vec(0..WAITS, 3).new_tree(&mut runner).unwrap().current();
        sinks.push(WAITS);
        let (planted, _) = plant(&sandbox, &sinks, &mut runner);
        let ended = (0..3_usize).new_tree(&mut runner).unwrap().current();
        let mut command = sandbox.command(&["run", "suite", "--check", "core", "--jobs", "1"]);
        let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        wait_for("a scenario to end", || sandbox.path(&format!("tfconform-out/s{ended}")).exists());
        signal(child.id().try_into().unwrap(), ending);
        let ran = sandbox.read(child.wait_with_output().unwrap());
        assert_hidden(&sandbox, &ran, &[planted]);
        sandbox.assert_nothing_is_left();
    }
}

#[test]
fn the_api_server_dials_no_service_and_no_other_host_for_a_webhook() {
    let sandbox = Sandbox::new();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let service = json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "hook"},
        "spec": {"type": "ExternalName", "externalName": "localhost"}});
    let clients = [
        ("service", json!({"service": {"namespace": "default", "name": "hook", "port": port}}), "has no network"),
        ("url", json!({"url": "https://hook.invalid/"}), "has no network"),
    ];
    for (name, client, _) in &clients {
        let rule =
            json!({"apiGroups": [""], "apiVersions": ["v1"], "resources": ["limitranges"], "operations": ["CREATE"]});
        let webhook = json!({"name": "a.example.com", "clientConfig": client, "rules": [rule],
            "sideEffects": "None", "admissionReviewVersions": ["v1"]});
        let registration = json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration",
            "metadata": {"name": "hook"}, "webhooks": [webhook]});
        let apply = "resource \"kubernetes_limit_range_v1\" \"l\" {\n metadata { name = \"l\" }\n}";
        let scenario = json!({"setup": [service, registration], "steps": [{"apply": apply}]});
        sandbox.write(&format!("suite/{name}.yaml"), scenario.to_string());
    }
    let ran = sandbox.run(&["run", "suite", "--check", "core", "--jobs", "1"]);
    for (name, _, cause) in clients {
        assert!(ran.result(name).to_string().contains(cause), "{}", ran.text);
    }
    listener.set_nonblocking(true).unwrap();
    assert!(listener.accept().is_err(), "the API server dialled the Service");
}
