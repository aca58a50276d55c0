//! `module --from`, `keeps` and the catalogue of known defects, with a real engine, provider and cluster.

#![allow(clippy::unwrap_used)]

mod support;

use std::fs;
use std::process::Command;

use serde_json::json;
use support::{Ran, Sandbox, fixture};

fn run(sandbox: &Sandbox, arguments: &str) -> Ran {
    sandbox.run(&arguments.split_whitespace().chain(["--jobs", "1"]).collect::<Vec<_>>())
}

fn git(sandbox: &Sandbox, arguments: &str) -> String {
    let mut command = Command::new("git");
    command.args(["-c", "user.name=test", "-c", "user.email=test@example.invalid"]).args(arguments.split(' '));
    let output = command.current_dir(sandbox.path("")).env("GIT_CONFIG_GLOBAL", "/dev/null").output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

fn map(label: &str, name: &str, rest: &str) -> String {
    format!("resource \"kubernetes_config_map_v1\" \"{label}\" {{\n  metadata {{ name = \"{name}\" }}\n  {rest}\n}}\n")
}

fn secret(kind: &str) -> String {
    format!(
        "resource \"kubernetes_secret_v1\" \"s\" {{\n  metadata {{ name = \"s\" }}\n  type = \"example.com/{kind}\"\n}}\n"
    )
}

fn moved(from: &str, to: &str) -> String {
    format!("moved {{\n  from = {from}\n  to = {to}\n}}\n")
}

#[test]
fn each_object_s_fate_is_in_the_table_and_the_checkout_stays_as_it_is() {
    let sandbox = Sandbox::new();
    let same = map("left", "left", "") + &map("read", "read", "data = { text = file(\"text.txt\") }");
    let gone = map("a", "moved", "") + &map("b", "renamed", "") + &map("c", "dropped", "");
    sandbox.write("app/main.tf", secret("one") + &same + &gone);
    sandbox.write("shared.tf", "variable \"old\" {}");
    std::os::unix::fs::symlink("../shared.tf", sandbox.path("app/variables.tf")).unwrap();
    sandbox.write("app/text.txt", "one");
    sandbox.write(".gitignore", "tfconform-out");
    ["init --quiet", "add --all", "commit --quiet --message first"].iter().for_each(|it| _ = git(&sandbox, it));
    let new = map("x", "moved", "") + &map("y", "renamed", "") + &map("z", "added", "");
    sandbox.write(
        "app/main.tf",
        secret("two") + &same + &new + &moved("kubernetes_config_map_v1.a", "kubernetes_config_map_v1.x"),
    );
    sandbox.write("shared.tf", "variable \"new\" {}");
    sandbox.write("app/text.txt", "two");
    let status = git(&sandbox, "status --porcelain");

    let ran = run(&sandbox, "module app --from git:HEAD --var old=1 --var new=2 --check core --filter earlier");
    let result = ran.assert_exit(1).result("defaults-from-earlier");
    let mut fates: Vec<_> =
        result["objects"].as_array().unwrap().iter().map(|it| format!("{} {}", it["object"], it["fate"])).collect();
    fates.sort();
    let expected = "added added,dropped deleted,left left,moved left,read updated,renamed deleted-and-made-again,Secret/default/s replaced";
    assert_eq!(fates.join(",").replace('"', "").replace("ConfigMap/default/", ""), expected);
    assert_eq!(ran.verdict("defaults-from-earlier"), "fail keeps keeps");
    assert_eq!(result["findings"][0]["whose"], "module");
    assert_eq!(
        result["revision"],
        json!({"from": "git:HEAD", "dropped_inputs": ["old"], "newly_required_inputs": ["new"]})
    );
    let read =
        |name: &str| fs::read_to_string(sandbox.path(&format!("tfconform-out/{name}"))).unwrap().replace('\\', "");
    for report in [ran.text.clone(), read("summary.md"), read("index.html").replace("&#x2f;", "/")] {
        assert!(report.contains("type at app/main.tf:3:3") && report.contains("Dropped inputs: old"), "{report}");
    }
    assert_eq!(git(&sandbox, "status --porcelain"), status);
    assert_eq!(
        run(&sandbox, "run tfconform-out/findings --check core").verdict("defaults-from-earlier"),
        "fail keeps keeps"
    );
    assert!(run(&sandbox, "module app --from git:absent --var new=2").assert_exit(2).text.contains("absent"));
}

#[test]
fn an_input_may_replace_an_object_unless_that_is_protected_and_a_known_failure_follows_moved() {
    let sandbox = Sandbox::new();
    let module = |label: &str| {
        let resource = |label: &str, name: &str, rest: &str| map(label, &format!("{name}-${{var.{name}}}"), rest);
        resource(label, "kept", "lifecycle { prevent_destroy = true }")
            + &resource("free", "free", "")
            + "variable \"kept\" { default = \"a\" }\nvariable \"free\" { default = \"a\" }\n"
    };
    sandbox.write("app/main.tf", module("first"));
    let gate = "module app --var kept=b --var free=b --check core --filter without --known-failures known.yaml";
    let ran = run(&sandbox, &format!("{gate} --bless"));
    let verdicts = ["kept", "free"].map(|input| ran.assert_exit(0).verdict(&format!("defaults-without-{input}")));
    assert_eq!(verdicts, ["known-failure keeps", "pass"]);
    assert_eq!(ran.result("defaults-without-free")["objects"][0]["fate"], "replaced");

    sandbox.write(
        "app/main.tf",
        module("second") + &moved("kubernetes_config_map_v1.first", "kubernetes_config_map_v1.second"),
    );
    run(&sandbox, gate).assert_exit(0);
}

const RELEASE: &str =
    "resource \"helm_release\" \"a\" {\n  name = \"a\"\n  chart = \"${path.module}/chart\"\n  SET\n}\n";
const SET_IN_HELM_2: &str = "set {\n    name = \"colour\"\n    value = \"red\"\n  }";

fn write_release(sandbox: &Sandbox, folder: &str, set: &str) {
    sandbox.write(&format!("{folder}/main.tf"), RELEASE.replace("SET", set));
    for file in ["Chart.yaml", "templates/map.yaml"] {
        sandbox.write(
            &format!("{folder}/chart/{file}"),
            fs::read(fixture(&format!("verdicts/fixtures/chart/{file}"))).unwrap(),
        );
    }
}

#[test]
#[ignore = "slow: it runs two versions of the helm provider"]
fn syntax_that_the_new_provider_rejects_is_the_answer_and_a_revision_that_mends_it_passes() {
    let sandbox = Sandbox::new();
    write_release(&sandbox, "old", SET_IN_HELM_2);
    write_release(&sandbox, "new", "set = [{ name = \"colour\", value = \"red\" }]");
    let ran = run(&sandbox, "module old --check core --upgrade-from helm@2.17.0");
    assert_eq!(ran.assert_exit(1).verdict("defaults"), "fail upgrade");
    assert!(ran.text.contains("old/main.tf:4:3"), "{}", ran.text);
    let ran = run(&sandbox, "module new --from old --check core --upgrade-from helm@2.17.0");
    assert_eq!(ran.assert_exit(0).result("defaults-from-earlier")["objects"][0]["fate"], "left");
}

#[test]
fn a_fault_that_no_module_can_avoid_is_excused_and_a_gate_keeps_its_entry() {
    let sandbox = Sandbox::new();
    sandbox.write("app/main.tf", fs::read(fixture("verdicts/fixtures/bare-web.tf")).unwrap());
    let finding = json!({"invariant": "neighbours", "resource": "kubernetes_deployment_v1.web", "path": "/spec/template/spec/setHostnameAsFQDN"});
    let entry = json!({"provider": "kubernetes", "versions": "*", "reason": "Mine.", "findings": [finding]});
    sandbox.write(
        "known.yaml",
        json!({"format": 2, "checks": ["neighbours"], "scenarios": {"defaults": [entry]}}).to_string(),
    );
    let ran = run(&sandbox, "module app --known-failures known.yaml --bless");
    assert_eq!(ran.assert_exit(0).verdict("defaults"), "pass");
    assert_eq!(ran.text.matches("No module can avoid that").count(), 1, "{}", ran.text);
    assert!(fs::read_to_string(sandbox.path("known.yaml")).unwrap().contains("Mine."));
}

#[test]
#[ignore = "slow: it runs each defect and its remedy"]
fn each_remedy_of_the_catalogue_works() {
    let ran = Sandbox::new().run(&["run", "--check", "core", &fixture("remedies")]);
    let catalogue = fs::read_to_string(fixture("../../crates/core/data/defects.yaml")).unwrap();
    let catalogue: Vec<serde_json::Value> = serde_saphyr::from_str(&catalogue).unwrap();
    for id in catalogue.iter().filter(|entry| entry["remedy"].is_string()).map(|entry| entry["id"].as_str().unwrap()) {
        assert_eq!(ran.result(id)["findings"][0]["defect"]["id"], id, "{}", ran.text);
        assert_eq!(ran.verdict(&format!("{id}-remedied")), "pass", "{}", ran.text);
    }
}

#[test]
fn the_action_starts_from_the_base_of_the_pull_request() {
    let sandbox = Sandbox::new();
    sandbox.write("origin/app/main.tf", "");
    for command in
        ["init --quiet", "add --all", "commit --quiet --message base", "commit --quiet --allow-empty --message head"]
    {
        git(&sandbox, &format!("-C origin {command}"));
    }
    git(&sandbox, &format!("clone --quiet --depth=1 file://{} checkout", sandbox.path("origin").display()));
    let base = git(&sandbox, "-C origin rev-parse HEAD~");
    let arguments = |from: &str| {
        let mut command = Command::new("bash");
        command.arg(fixture("../../.github/actions/tfconform/run.sh")).current_dir(sandbox.path("checkout"));
        command.envs([
            ("INPUT_BINARY", "echo"),
            ("INPUT_MODULE", "app"),
            ("INPUT_FROM", from),
            ("PULL_REQUEST_BASE", &base),
        ]);
        sandbox.read(command.output().unwrap()).text
    };
    assert_eq!(arguments("none"), "module --module -- app\n");
    assert_eq!(arguments("git:v1"), "module --module --from=git:v1 -- app\n");
    assert_eq!(arguments(""), format!("module --module --from=git:{base} -- app\n"));
    assert_eq!(git(&sandbox, &format!("-C checkout cat-file -t {base}")), "commit");
}

#[test]
fn a_revision_is_read_as_a_checkout_gives_it_and_is_tried_with_its_switches_on() {
    let sandbox = Sandbox::new();
    let claim = |label: &str| {
        let spec = "spec {\n access_modes = [\"ReadWriteOnce\"]\n resources { requests = { storage = \"1Gi\" } }\n}";
        let rest = format!("count = var.disk ? 1 : 0\n{spec}");
        map(label, "disk", &rest).replace("config_map", "persistent_volume_claim")
    };
    let name = "${var.name}-${md5(file(\"a.conf\"))}-${length(fileset(\"${path.module}/../more\", \"*\"))}";
    let same = map("m", name, "") + "variable \"name\" { default = \"a\" }\nvariable \"disk\" { default = false }\n";
    sandbox.write("app/main.tf", claim("old") + &same + "output \"gone\" { value = 1 }");
    sandbox.write("app/a.conf", "one\r\n");
    sandbox.write("app/terraform.tfvars", "name = \"b\"");
    sandbox.write("more/a.txt", "");
    sandbox.write(".gitattributes", "*.conf text eol=crlf");
    sandbox.write(".gitignore", "*.tfvars\ntfconform-out");
    ["init --quiet", "add --all", "commit --quiet --message first"].iter().for_each(|it| _ = git(&sandbox, it));
    sandbox.write("app/main.tf", claim("new") + &same);

    let ran = run(&sandbox, "module app --from git:HEAD --check core --filter earlier");
    let verdicts = ["defaults", "switches"].map(|set| ran.verdict(&format!("{set}-from-earlier")));
    assert_eq!(verdicts, ["pass", "fail keeps"], "{}", ran.text);
    assert!(ran.text.contains("Dropped outputs: gone"), "{}", ran.text);
}
