//! A planted secret is in no file of `--out` and not on the console, whichever command meets it.

#![allow(clippy::unwrap_used)]

mod support;

use std::fs;

use base64::prelude::{BASE64_STANDARD, Engine};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::json;

use support::{Ran, Sandbox, fixture};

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
    assert!(texts.len() > 10, "a finding has evidence");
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
