//! What a sweep of the real providers finds with each kind of case, and what it writes for a finding.

#![allow(clippy::unwrap_used)]

mod support;

use std::fs;
use std::process::Command;

use serde_json::json;

use support::{Ran, Sandbox, cached};

const PORT: &str = "kubernetes_service_v1.spec.port.inherited";

/// Sweeps with the core checks, and with the checks that `arguments` name.
fn sweep(sandbox: &Sandbox, arguments: &str) -> Ran {
    sandbox.run(
        &["sweep", "--jobs", "1", "--seed", "0", "--check", "removal"]
            .into_iter()
            .chain(arguments.split_whitespace())
            .collect::<Vec<_>>(),
    )
}

fn failures(ran: &Ran) -> Vec<&str> {
    let failed = ran.results().iter().filter(|result| result["outcome"] == "fail");
    failed.filter_map(|result| result["scenario"].as_str()).collect()
}

#[test]
fn a_port_that_takes_over_its_neighbours_node_port_is_a_defect_with_a_folder() {
    let sandbox = Sandbox::new();
    let ran = sweep(&sandbox, "--resource kubernetes_service_v1 --field port.node_port --case order");
    assert_eq!(failures(ran.assert_exit(1)), [PORT]);
    let finding = &ran.result(PORT)["findings"][0];
    let keys = ["class", "impact", "wrong", "actual"].map(|key| &finding[key]);
    assert_eq!(json!(keys), json!(["defect", "outage", "update", 30001]));
    let read = |name: &str| fs::read_to_string(sandbox.path(&format!("tfconform-out/findings/{PORT}/{name}"))).unwrap();
    assert!(read("step-1/main.tf").contains("node_port = 30001") && !read("step-2/main.tf").contains("node_port"));
    assert!(read("report.md").contains(&read("step-2/main.tf")) && read("reproduce.sh").contains("nodePort"));
}

#[test]
#[ignore = "slow: it sweeps the same fields twice"]
fn a_gate_of_zero_and_omitted_cases_holds_on_a_field_that_only_shows_anothers_defect() {
    let sandbox = Sandbox::new();
    let gate = "--resource kubernetes_horizontal_pod_autoscaler_v2 --known-failures known.yaml";
    let ran = sweep(&sandbox, &format!("{gate} --field scale_up.* --case zero --case omitted --bless"));
    let id =
        "kubernetes_horizontal_pod_autoscaler_v2.spec.behavior.scale_down.stabilization_window_seconds.stray-value";
    // A gate has only the cases of the whole sweep, where `omitted` goes to `scale_down`.
    assert_eq!(ran.assert_exit(0).results().len(), 1, "{}", ran.text);
    assert_eq!(ran.verdict(id), "known-failure removal");

    let ran = sweep(&sandbox, &format!("{gate} --field scale_up.stabilization_window_seconds"));
    assert_eq!(ran.assert_exit(0).verdict(id), "known-failure removal");
}

#[test]
#[ignore = "slow: each case has the cluster to itself"]
fn types_that_edit_an_object_or_take_a_manifest_are_swept() {
    let types = ["kubernetes_labels", "kubernetes_node_taint", "kubernetes_manifest"];
    let selection = format!("--resource {} --field labels|taint|manifest", types.join(" --resource "));
    let ran = sweep(&Sandbox::new(), &format!("{selection} --case edits --case manifest"));
    assert_eq!(types.map(|id| ran.assert_exit(0).verdict(id)), ["pass"; 3]);
    // Each is sound alone, but two of them on one object take off each other's fields.
    let ran = sweep(&Sandbox::new(), &selection);
    assert_eq!(ran.verdict("kubernetes_labels.beside-kubernetes_annotations-never-settles"), "fail zero-diff");
    assert!(failures(&ran).iter().all(|id| id.contains(".beside-")), "{}", ran.text);
    let ran = sweep(&Sandbox::new(), "--provider kubectl@2.1.3 --field yaml_body");
    assert_eq!(ran.assert_exit(0).verdict("kubectl_manifest"), "pass");
}

#[test]
fn a_value_that_the_provider_drops_makes_its_field_unusable() {
    let selection = "--resource kubernetes_env --field value_from.field_ref --case edits --case unusable";
    let ran = sweep(&Sandbox::new(), selection);
    assert_eq!(failures(ran.assert_exit(1)), ["kubernetes_env.env.value_from.field_ref.unusable"]);
}

#[test]
#[ignore = "slow: it needs every case of two blocks"]
fn the_fields_of_a_block_that_is_updated_in_one_piece_give_one_finding() {
    let types = "--resource kubernetes_stateful_set_v1 --resource kubernetes_job_v1 --case values";
    let fields = "--field kubernetes_stateful_set_v1.spec.volume_claim_template.spec.resources.requests --field on_exit_codes.container_name";
    let ran = sweep(&Sandbox::new(), &format!("{types} {fields}"));
    // A fresh create of a Job without `container_name` crashes, which is reported in place of the failed update.
    let expected = [
        "kubernetes_stateful_set_v1.spec.volume_claim_template.metadata.annotations.not-applied",
        "kubernetes_job_v1.spec.pod_failure_policy.crash",
    ];
    assert_eq!(failures(ran.assert_exit(1)), expected);
}

#[test]
#[ignore = "slow: it needs every case of a volume's source"]
fn ignored_parts_of_a_block_whose_other_parts_are_sent_give_a_finding_each() {
    let fields = "--field ceph_fs --field csi.volume_attributes --field csi.node_stage_secret_ref";
    let ran = sweep(&Sandbox::new(), &format!("--resource kubernetes_persistent_volume_v1 --case values {fields}"));
    let mut ignored = failures(ran.assert_exit(1));
    ignored.retain(|id| id.ends_with("not-applied"));
    let id = |field| format!("kubernetes_persistent_volume_v1.spec.persistent_volume_source.{field}.not-applied");
    assert_eq!(ignored, [id("csi.volume_attributes"), id("ceph_fs")]);
}

#[test]
#[ignore = "slow: it installs many releases"]
fn a_finding_of_a_release_brings_its_chart_along() {
    let (sandbox, id) = (Sandbox::new(), "helm_release.set.not-removed");
    let ran = sweep(&sandbox, "--provider helm@3.1.2 --field set|values");
    assert_eq!(failures(ran.assert_exit(1)), [id]);
    assert_eq!(ran.result(id)["findings"][0]["same_cause"], json!(["helm_release.values"]));
    assert_eq!(
        sandbox.run(&["run", "--check", "core", "tfconform-out/findings"]).assert_exit(1).verdict(id),
        "fail removal"
    );
}

#[test]
#[ignore = "slow: it downloads and runs about seven versions of a provider"]
fn a_finding_is_traced_to_the_first_version_that_has_it() {
    let selection = "--resource kubernetes_deployment_v1 --field spec.volume --case values";
    let ran = sweep(&Sandbox::new(), &format!("--provider kubernetes@2.18.1 {selection} --trace"));
    let id = "kubernetes_deployment_v1.spec.template.spec.volume.not-removed";
    // Earlier versions have no `kubernetes_deployment_v1`.
    assert_eq!(ran.assert_exit(1).result(id)["findings"][0]["since"], "2.7.0", "{}", ran.text);
}

#[test]
#[ignore = "slow: it makes the optional checks"]
fn an_update_that_takes_off_anothers_label_is_found_and_reproduced_by_run() {
    let (sandbox, id) = (Sandbox::new(), "kubernetes_namespace_v1.metadata.annotations.neighbours");
    let ran = sweep(&sandbox, "--resource kubernetes_namespace_v1 --field labels --check neighbours");
    assert_eq!(failures(ran.assert_exit(1)), [id]);
    assert_eq!(
        sandbox.run(&["run", "--check", "core", "tfconform-out/findings"]).assert_exit(1).verdict(id),
        "fail neighbours"
    );
}

#[test]
#[ignore = "slow: it sweeps with three versions of a provider"]
fn a_replacement_after_an_upgrade_is_found_in_the_release_that_has_it() {
    let options =
        "--upgrade-from kubernetes@2.24.0 --resource kubernetes_daemon_set_v1 --field min_ready_seconds --case values";
    let ran = sweep(&Sandbox::new(), &format!("--provider kubernetes@2.25.1 {options}"));
    assert!(matches!(failures(ran.assert_exit(1))[..], [id] if id.ends_with(".upgrade")), "{}", ran.text);
    sweep(&Sandbox::new(), &format!("--provider kubernetes@2.25.2 {options}")).assert_exit(0);
}

/// Removes the cluster that `--keep` left, however the test ends.
struct Kept(Sandbox);

impl Drop for Kept {
    fn drop(&mut self) {
        let _ = self.0.command(&["clean", "--kept"]).output();
    }
}

impl Kept {
    /// Runs the script of a finding on the cluster that `sweep` kept, with a provider from a local mirror.
    fn reproduce(&self, sweep: &Ran, id: &str) -> Ran {
        let Self(sandbox) = self;
        let (kubeconfig, _) = sweep.text.split_once("--kubeconfig '").unwrap().1.split_once('\'').unwrap();
        let plugin = sandbox.path("mirror/registry.opentofu.org/hashicorp/kubernetes/3.1.0/linux_amd64");
        if !plugin.exists() {
            fs::create_dir_all(&plugin).unwrap();
            let binary = cached("terraform-provider-kubernetes-3.1.0/terraform-provider-kubernetes");
            std::os::unix::fs::symlink(binary, plugin.join("terraform-provider-kubernetes_v3.1.0")).unwrap();
        }
        let mirror =
            format!("provider_installation {{\n  filesystem_mirror {{ path = {:?} }}\n}}\n", sandbox.path("mirror"));
        let mut command = Command::new("sh");
        command.arg(sandbox.path(&format!("tfconform-out/findings/{id}/reproduce.sh")));
        command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", sandbox.path(""));
        command.env("TMPDIR", sandbox.temporary()).env("TF_CLI_CONFIG_FILE", sandbox.write("tofurc", mirror));
        command.env("KUBECONFIG", kubeconfig).env("ENGINE", cached("opentofu-1.11.5/tofu"));
        sandbox.read(command.output().unwrap())
    }

    /// Replaces text in the first step of a finding.
    fn edit(&self, id: &str, from: &str, to: &str) {
        let path = self.0.path(&format!("tfconform-out/findings/{id}/step-1/main.tf"));
        fs::write(&path, fs::read_to_string(&path).unwrap().replace(from, to)).unwrap();
    }
}

#[test]
#[ignore = "slow: it runs the engine without a short cut, and needs kubectl on PATH"]
fn the_script_of_a_finding_shows_it_with_only_the_engine_and_kubectl() {
    let kept = Kept(Sandbox::new());
    let types = "--resource kubernetes_service_v1 --resource kubernetes_cluster_role_v1";
    let ran = sweep(&kept.0, &format!("{types} --field port.node_port --field aggregation_rule --keep"));
    let ids = failures(&ran);
    assert_eq!(ids.len(), 3, "{}", ran.text);
    ids.into_iter().for_each(|id| _ = kept.reproduce(&ran, id).assert_exit(1));

    // With no first port there is nothing to take over.
    let step = |number| kept.0.path(&format!("tfconform-out/findings/{PORT}/step-{number}/main.tf"));
    fs::copy(step(2), step(1)).unwrap();
    kept.reproduce(&ran, PORT).assert_exit(0);
}

#[test]
#[ignore = "slow: it makes the optional checks, and needs kubectl on PATH"]
fn the_checks_of_a_create_name_their_field_and_have_scripts_too() {
    let kept = Kept(Sandbox::new());
    let types = "--resource kubernetes_deployment_v1 --resource kubernetes_secret_v1";
    let fields = "--field container.security_context.allow_privilege_escalation --field binary_data --case values";
    let ran = sweep(&kept.0, &format!("{types} {fields} --check faithful --check drift --check import --keep"));
    let context = "kubernetes_deployment_v1.spec.template.spec.container.security_context";
    let [drift, faithful] =
        ["allow_privilege_escalation.drift", "run_as_non_root.faithful"].map(|end| format!("{context}.{end}"));
    let import = "kubernetes_secret_v1.binary_data.import".to_owned();
    for (id, from, to) in [
        (drift, "allow_privilege_escalation = false", "allow_privilege_escalation = true"),
        (faithful, r#"run_as_user = "2""#, "run_as_non_root = true"),
        (import, "binary_data", "data"),
    ] {
        assert!(failures(&ran).contains(&id.as_str()), "{id}\n{}", ran.text);
        kept.reproduce(&ran, &id).assert_exit(1);
        // A configuration that does not have the defect.
        kept.edit(&id, from, to);
        kept.reproduce(&ran, &id).assert_exit(0);
    }
}

#[test]
#[ignore = "slow: it makes the optional checks, and needs kubectl on PATH"]
fn the_checks_of_an_update_have_scripts_too() {
    let kept = Kept(Sandbox::new());
    let fields = "--field labels --field data_wo --case write-only";
    let ran =
        sweep(&kept.0, &format!("--resource kubernetes_secret_v1 {fields} --check neighbours --check recovery --keep"));
    let ids = ["kubernetes_secret_v1.binary_data.recovery", "kubernetes_secret_v1.metadata.annotations.neighbours"];
    assert!(ids.iter().all(|id| failures(&ran).contains(id)), "{}", ran.text);
    for id in ids {
        kept.reproduce(&ran, id).assert_exit(1);
        // With the same configuration in every step there is no update.
        let steps = fs::read_dir(kept.0.path(&format!("tfconform-out/findings/{id}"))).unwrap().flatten();
        let files: Vec<_> = steps.map(|it| it.path().join("main.tf")).filter(|it| it.exists()).collect();
        files[1..].iter().for_each(|file| _ = fs::copy(&files[0], file).unwrap());
        kept.reproduce(&ran, id).assert_exit(0);
    }
}
