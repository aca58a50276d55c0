//! Trouble never gives a pass or blames the provider, and a run leaves nothing behind, however it ends.
//!
//! The misbehaving providers here are stand-ins: shell scripts around the real one.

// Its helpers may panic, as its tests do.
#![allow(clippy::expect_used)]

mod support;

use std::fs;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use rstest::rstest;
use rustix::process::Signal;

use support::{Ran, Sandbox, cached, fixture, signal, wait_for};

const HEALTHY: &str = r#"
steps:
  - apply: |
      resource "kubernetes_config_map_v1" "a" {
        metadata { name = "a" }
      }
"#;

/// Its provider waits for ever, for a claim that nothing will bind.
const ENDLESS: &str = r#"
steps:
  - apply: |
      resource "kubernetes_persistent_volume_claim_v1" "a" {
        metadata { name = "a" }
        spec {
          access_modes = ["ReadWriteOnce"]
          resources { requests = { storage = "1Gi" } }
        }
      }
"#;

/// Starts three scenarios on one cluster, and returns once the second, which never ends, is being applied.
fn start_and_stall(sandbox: &Sandbox, options: &[&str]) -> Child {
    for (name, text) in [("1-before.yaml", HEALTHY), ("2-endless.yaml", ENDLESS), ("3-after.yaml", HEALTHY)] {
        sandbox.write(&format!("suite/{name}"), text);
    }
    let mut command = sandbox.command(&[&["run", "--check", "core", "suite", "--jobs", "1"], options].concat());
    let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().expect("the binary starts");
    let results = || std::fs::read_to_string(sandbox.path("tfconform-out/results.json")).unwrap_or_default();
    wait_for("the first result", || results().contains("1-before"));
    wait_for("the second apply", || process(sandbox, " apply ").is_some());
    child
}

fn process(sandbox: &Sandbox, words: &str) -> Option<i32> {
    sandbox.processes().into_iter().find(|(_, line)| line.contains(words)).map(|(id, _)| id)
}

fn finish(sandbox: &Sandbox, child: Child) -> Ran {
    let ran = sandbox.read(child.wait_with_output().expect("the run ends"));
    sandbox.assert_nothing_is_left();
    ran
}

/// Fetches the engine and the provider, and returns the provider's path.
fn real_provider(sandbox: &Sandbox) -> String {
    sandbox.write("skip.yaml", format!("requires: {{ provider: '<1' }}{HEALTHY}"));
    sandbox.run(&["run", "skip.yaml", "--provider", "kubernetes@3.1.0"]).assert_exit(2);
    cached("terraform-provider-kubernetes-3.1.0/terraform-provider-kubernetes").display().to_string()
}

#[rstest]
#[case::api_server("/kube-apiserver ")]
#[ignore = "slow: a second way for the cluster to die"]
#[case::etcd("/etcd ")]
fn a_cluster_that_dies_gives_an_error_and_is_replaced(#[case] victim: &str) {
    let sandbox = Sandbox::new();
    let child = start_and_stall(&sandbox, &[]);
    signal(process(&sandbox, victim).unwrap(), Signal::KILL);
    let ran = finish(&sandbox, child);
    ran.assert_exit(3);
    assert_eq!(["1-before", "2-endless", "3-after"].map(|name| ran.verdict(name)), ["pass", "error", "pass"]);
    assert!(ran.result("2-endless")["reason"].as_str().unwrap().starts_with("the cluster failed"));
}

#[rstest]
#[ignore = "slow: runs three scenarios around a stalled one"]
#[case::engine(" apply ")]
#[ignore = "slow: runs three scenarios around a stalled one"]
#[case::provider("terraform-provider-kubernetes")]
fn a_kill_from_outside_is_not_the_provider_s_fault(#[case] victim: &str) {
    let sandbox = Sandbox::new();
    let child = start_and_stall(&sandbox, &[]);
    signal(process(&sandbox, victim).unwrap(), Signal::KILL);
    let ran = finish(&sandbox, child);
    assert_eq!(["2-endless", "3-after"].map(|name| ran.assert_exit(3).verdict(name)), ["error", "pass"]);
}

#[rstest]
#[case::interrupt(Signal::INT, Some(130))]
#[ignore = "slow: a second signal that is handled alike"]
#[case::terminate(Signal::TERM, Some(130))]
#[case::kill(Signal::KILL, None)]
fn a_signal_keeps_finished_results_and_leaves_nothing(#[case] sent: Signal, #[case] code: Option<i32>) {
    let sandbox = Sandbox::new();
    let child = start_and_stall(&sandbox, &[]);
    signal(child.id().try_into().unwrap(), sent);
    let ran = finish(&sandbox, child);
    assert_eq!((ran.code, ran.results().len(), ran.verdict("1-before").as_str()), (code, 1, "pass"), "{}", ran.text);
    assert!(ran.report["incomplete"][0].is_string());
    assert!(fs::read_to_string(sandbox.path("tfconform-out/junit.xml")).unwrap().contains("<error"));
}

#[test]
#[ignore = "slow: waits for a timeout"]
fn an_object_that_will_not_delete_times_out_and_spares_the_next_scenario() {
    let sandbox = Sandbox::new();
    // Kubernetes holds a claim for as long as a pod uses it.
    let stuck = r#"
setup:
  - apiVersion: v1
    kind: Pod
    metadata: { name: user }
    spec:
      containers: [{ name: app, image: example.invalid/app }]
      volumes: [{ name: disk, persistentVolumeClaim: { claimName: a } }]
steps:
  - apply: |
      resource "kubernetes_persistent_volume_claim_v1" "a" {
        wait_until_bound = false
        metadata { name = "a" }
        spec {
          access_modes = ["ReadWriteOnce"]
          resources { requests = { storage = "1Gi" } }
        }
      }
"#;
    sandbox.write("suite/1-stuck.yaml", stuck);
    sandbox.write("suite/2-after.yaml", HEALTHY);
    let ran = sandbox.run(&["run", "--check", "core", "suite", "--jobs", "1", "--timeout", "30s"]);
    assert_eq!(["1-stuck", "2-after"].map(|name| ran.assert_exit(3).verdict(name)), ["error", "pass"]);
    assert!(ran.text.contains("no verdict after 30s"), "{}", ran.text);
    sandbox.assert_nothing_is_left();
}

/// Each stand-in behaves on its first start, which is the check that it is a provider at all.
#[rstest]
#[ignore = "slow: waits for a timeout"]
#[case::hangs("exec sleep 600", "5s", "error")]
#[case::is_killed_as_it_starts("kill -KILL $$", "5m", "error")]
#[case::exits_at_once("exit 7", "5m", "fail no-crash")]
#[ignore = "slow: reads 100 MB of output"]
#[case::floods("head -c 100000000 /dev/zero >&2; yes flood | head -n 300000 >&2", "5m", "pass")]
fn a_misbehaving_provider(
    #[case] behaviour: &str,
    #[case] timeout: &str,
    #[case] verdict: &str,
    #[values(false, true)] fresh: bool,
) {
    let sandbox = Sandbox::new();
    let (real, marker) = (real_provider(&sandbox), sandbox.path("started").display().to_string());
    let once_only = if verdict == "pass" { format!("mkdir '{marker}/again'") } else { "true".to_owned() };
    let script = format!("#!/bin/sh\nif ! mkdir '{marker}' && {once_only}; then {behaviour}; fi\nexec '{real}'\n");
    sandbox.script("terraform-provider-kubernetes", &script);
    sandbox.write("a.yaml", HEALTHY);
    let mut arguments =
        vec!["run", "--check", "core", "a.yaml", "--provider", "./terraform-provider-kubernetes", "--timeout", timeout];
    arguments.extend(fresh.then_some("--fresh-provider"));
    let ran = sandbox.run(&arguments);
    assert_eq!(ran.verdict("a"), verdict, "{}", ran.text);
    sandbox.assert_nothing_is_left();
}

/// A stand-in for a full disk: the engine runs with its plans and its state going to /dev/full.
#[test]
fn a_full_disk_is_an_error() {
    let sandbox = Sandbox::new();
    real_provider(&sandbox);
    let real = cached("opentofu-1.11.5/tofu").display().to_string();
    let script = format!("#!/bin/sh\n[ \"$1\" = plan ] && ln -sf /dev/full ../replan.plan\nexec '{real}' \"$@\"\n");
    sandbox.script("tofu", &script);
    sandbox.write("a.yaml", HEALTHY);
    let ran = sandbox.run(&["run", "a.yaml", "--engine", "./tofu"]);
    assert_eq!(ran.assert_exit(3).verdict("a"), "error");
    assert!(ran.text.contains("no space left"), "{}", ran.text);
}

#[rstest]
#[case::short_cuts(false)]
#[ignore = "slow: every short cut is off"]
#[case::fresh_provider(true)]
fn the_caller_s_settings_and_odd_paths_change_nothing(#[case] fresh: bool) {
    let sandbox = Sandbox::new();
    let real = real_provider(&sandbox);
    let cache = std::path::Path::new(&real).ancestors().nth(3).unwrap();
    let temporary = sandbox.temporary().join("très long ${x} \"q\" ".repeat(6));
    fs::create_dir(&temporary).unwrap();
    let broken = sandbox.write("home/.terraformrc", "not { valid");
    sandbox.write("home/.kube/config", "not: [valid");
    let notes = sandbox.write("tfconform-out/notes.txt", "mine");
    sandbox.write("mes scénarios/à b.yaml", HEALTHY);
    let crash = fixture("verdicts/no-crash.yaml");
    let helm = fixture("verdicts/asked-of-helm.yaml");

    let mut command = sandbox.command(&["run", "--check", "core", "mes scénarios", &crash, &helm, "--jobs", "1"]);
    // The first run of the helm scenario may have to download, which the proxy below would stop.
    sandbox.run(&["run", "skip.yaml", "--provider", "helm@3.1.2"]).assert_exit(2);
    command.args(fresh.then_some("--fresh-provider")).env("TFCONFORM_CACHE", cache).env("TMPDIR", &temporary);
    command
        .env("HOME", sandbox.path("home"))
        .envs(["TF_CLI_CONFIG_FILE", "KUBECONFIG", "KUBE_CONFIG_PATH"].map(|name| (name, &broken)));
    let nonsense = [
        "TF_CLI_ARGS",
        "TF_REATTACH_PROVIDERS",
        "TF_WORKSPACE",
        "KUBE_HOST",
        "KUBE_TOKEN",
        "HELM_DRIVER",
        "HELM_NAMESPACE",
    ];
    command.envs(nonsense.map(|name| (name, "-nonsense"))).env("TF_LOG", "trace");
    let deaf = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    command.envs(
        ["HTTPS_PROXY", "http_proxy", "ALL_PROXY"].map(|name| (name, format!("http://{}", deaf.local_addr().unwrap()))),
    );
    let ran = sandbox.read(command.output().unwrap());

    assert_eq!(
        ["à b", "no-crash", "asked-of-helm"].map(|name| ran.assert_exit(1).verdict(name)),
        ["pass", "fail no-crash", "pass"]
    );
    assert_eq!(fs::read_to_string(notes).unwrap(), "mine");
    fs::remove_dir(temporary).unwrap();
    sandbox.assert_nothing_is_left();
}

/// Where the tests run as root, this one runs as `nobody`, with copies of what it needs.
#[test]
#[ignore = "slow: copies the tool cache"]
fn a_user_who_is_not_root_can_run() {
    const NOBODY: u32 = 65534;
    let sandbox = Sandbox::new();
    sandbox.write("a.yaml", HEALTHY);
    let real = real_provider(&sandbox);
    let platform = std::path::Path::new(&real).ancestors().nth(2).unwrap();
    let cache = sandbox.path("cache").join(platform.file_name().unwrap());
    fs::create_dir_all(&cache).unwrap();
    let entries = ["terraform-provider-kubernetes-3.1.0", "opentofu-1.11.5", "kubernetes-server-1.34.3", "etcd-3.4.16"];
    let copied = Command::new("cp").arg("-R").args(entries.map(|entry| platform.join(entry))).arg(&cache).status();
    assert!(copied.unwrap().success());
    fs::copy(env!("CARGO_BIN_EXE_tfconform"), sandbox.path("tfconform")).unwrap();

    let mut command = Command::new(sandbox.path("tfconform"));
    command.args(["run", "a.yaml", "--offline"]).current_dir(sandbox.path("")).env_clear();
    command.env("PATH", "/usr/bin:/bin").env("TMPDIR", sandbox.temporary()).env("TFCONFORM_CACHE", "cache");
    if rustix::process::geteuid().is_root() {
        let root = sandbox.temporary().with_file_name("");
        assert!(Command::new("chown").args(["-R", &NOBODY.to_string()]).arg(root).status().unwrap().success());
        command.uid(NOBODY).gid(NOBODY);
    }
    assert_eq!(sandbox.read(command.output().unwrap()).assert_exit(0).verdict("a"), "pass");
    sandbox.assert_nothing_is_left();
}

#[test]
fn an_injected_error_that_names_an_object_of_the_cluster_is_no_name_clash() {
    let sandbox = Sandbox::new();
    let hcl = r#"resource "kubernetes_default_service_account_v1" "a" {
      metadata { namespace = "kube-public" }
    }"#;
    sandbox.write("a.yaml", serde_json::json!({"steps": [{"apply": hcl}]}).to_string());
    let ran = sandbox.run(&["run", "a.yaml", "--check", "recovery"]);
    assert_eq!(ran.assert_exit(0).verdict("a"), "pass");
}

#[test]
fn a_request_for_a_token_does_not_own_its_service_account() {
    let sandbox = Sandbox::new();
    let request = |seconds: u32| {
        let spec = format!("spec {{ expiration_seconds = {seconds} }}");
        let hcl = format!("resource \"kubernetes_token_request_v1\" \"a\" {{\nmetadata {{ name = \"a\" }}\n{spec}\n}}");
        serde_json::json!({"apply": hcl})
    };
    let account = serde_json::json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "a"}});
    sandbox
        .write("a.yaml", serde_json::json!({"setup": [account], "steps": [request(1800), request(7200)]}).to_string());
    let ran = sandbox.run(&["run", "a.yaml", "--check", "recovery"]);
    assert_eq!(ran.assert_exit(0).verdict("a"), "pass");
}
