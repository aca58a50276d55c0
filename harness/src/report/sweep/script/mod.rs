//! Writes the shell script that shows a finding with only the engine and `kubectl`.

mod kubectl;
mod optional;

use tfconform_core::verdict::Finding;
use tfconform_sweep::{Circumstances, Symptom};

use kubectl::{json_path, kubectl_get, quote};
pub(super) use optional::EARLIER_VERSIONS;

/// The functions that every script has.
const PRELUDE: &str = include_str!("prelude.sh");

fn fails(command: &str, what: &str) -> String {
    format!("{command} || shown '{what} fails.'")
}

/// `steps` is how many configurations there are.
///
/// There is none for a finding that needs more than the two tools, such as a proxy that fails reads.
pub(super) fn script(symptom: Symptom, finding: &Finding, steps: usize, seen: &Circumstances) -> Option<String> {
    let lines = match finding.invariant.is_optional() {
        true => optional::lines(symptom, finding, steps, seen)?,
        false => of_the_nine(symptom, finding, steps, seen),
    };
    let made: String = seen.made.iter().map(|url| format!("will_make {}\n", quote(url))).collect();
    Some(format!("{PRELUDE}\n{made}{}\nnot_shown\n", lines.join("\n")))
}

fn of_the_nine(symptom: Symptom, finding: &Finding, steps: usize, seen: &Circumstances) -> Vec<String> {
    let mut lines = vec!["begin".to_owned()];
    lines.extend((1..steps).map(|step| format!("apply {step} || broken")));
    let (apply, get) = (format!("apply {steps}"), seen.object.as_ref().map(|object| kubectl_get(object, finding)));
    match (symptom, get) {
        (symptom, Some(get)) if symptom.is_live() => {
            let output =
                finding.path.as_deref().map_or("name".to_owned(), |path| format!("jsonpath={}", json_path(path)));
            lines.extend([
                format!("read_value() {{ {get} -o {}; }}", quote(&output)),
                format!("{apply} && updated=$(read_value) || broken"),
                format!("clear_away && set_up && {apply} && fresh=$(read_value) || broken"),
            ]);
            // A value that the server allocates differs between any two creates.
            if symptom == Symptom::Inherited && finding.actual.is_number() {
                lines.push(format!(r#"[ "$updated" = {} ] || not_shown"#, finding.actual));
            }
            lines.push(r#"[ "$updated" = "$fresh" ] || shown "the update leaves '$updated', and a fresh create gives '$fresh'.""#.to_owned());
        }
        (Symptom::NeedlessReplacement, Some(get)) => lines.extend([
            format!("read_uid() {{ {get} -o 'jsonpath={{.metadata.uid}}'; }}"),
            format!("before=$(read_uid) && {apply} && after=$(read_uid) || broken"),
            r#"[ "$before" = "$after" ] || shown 'the object was replaced.'"#.to_owned(),
        ]),
        (Symptom::NeverSettles, _) => lines.extend([
            format!("{apply} || broken"),
            "engine plan -detailed-exitcode -input=false".to_owned(),
            "case $? in 0) ;; 2) shown 'the plan after the apply is not empty.' ;; *) broken ;; esac".to_owned(),
        ]),
        // A move alone gives the exit code of a plan with changes.
        (Symptom::ChangedByMove, _) => lines.extend([
            format!(r#"cp "$here/step-{steps}/main.tf" . && engine plan -json -input=false >plan.json || broken"#),
            r#"grep '"type":"planned_change"' plan.json | grep -qvE '"action":"(move|noop)"' &&"#.to_owned(),
            "  shown 'the move plans a change.'".to_owned(),
        ]),
        (Symptom::Survives, get) => {
            lines.extend([format!("{apply} || broken"), fails("destroy", "the destroy")]);
            lines.extend(
                get.map(|get| format!(r#"[ -z "$({get} -o name)" ] || shown 'the object outlives the destroy.'"#)),
            );
        }
        (Symptom::FailedUpdate, _) => lines.extend([
            format!("{apply} && engine plan -input=false && not_shown"),
            format!("clear_away && set_up && {apply} || broken"),
            "shown 'the update fails, and a fresh create works.'".to_owned(),
        ]),
        _ => lines.extend([
            fails(&apply, "the apply"),
            fails("engine plan -input=false", "the next plan"),
            fails("destroy", "the destroy"),
        ]),
    }
    lines
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::PermissionsExt;
    use std::process::Command;

    use rstest::rstest;
    use serde_json::json;
    use tempfile::TempDir;
    use tfconform_core::invariant::Invariant;

    use super::*;

    /// Runs the script of a finding of two steps. `tofu` and `kubectl` are stand-ins, with these shell commands as their
    /// bodies. The one for `tofu` also notes in `history` each configuration that is applied, until a destroy.
    fn exit_code(symptom: Symptom, tofu: &str, kubectl: &str, kubeconfig: &str) -> Option<i32> {
        let seen = Circumstances::default();
        run(symptom, seen, tofu, &format!("[ \"$3\" = \"\\$(exit 9)'\" ] && {kubectl}"), kubeconfig).0
    }

    fn run(
        symptom: Symptom,
        seen: Circumstances,
        tofu: &str,
        kubectl: &str,
        kubeconfig: &str,
    ) -> (Option<i32>, TempDir) {
        let folder = tempfile::tempdir().unwrap();
        let finding = Finding { path: Some("/spec/it's".into()), ..Finding::of_error(Invariant::Removal, 2, "") };
        let object = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "$(exit 9)'"}});
        let notes = "case $1 in apply) cat main.tf >>history ;; destroy) : >history ;; esac";
        for (name, text) in [
            ("reproduce.sh", script(symptom, &finding, 2, &Circumstances { object: Some(object), ..seen }).unwrap()),
            ("tofu", format!("#!/bin/sh\n{notes}\n{tofu}")),
            ("kubectl", format!("#!/bin/sh\n{kubectl}")),
            ("config", String::new()),
            ("versions.tf", String::new()),
            ("step-1/main.tf", "1".to_owned()),
            ("step-2/main.tf", "2".to_owned()),
        ] {
            let path = folder.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(&path, text).unwrap();
            fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        }
        let mut command = Command::new("sh");
        command.arg("reproduce.sh").current_dir(&folder).env_clear().env("TMPDIR", folder.path());
        command.env("PATH", format!("{}:/usr/bin:/bin", folder.path().display())).env("KUBECONFIG", kubeconfig);
        command.envs([("KUBE_HOST", "https://production.invalid"), ("KUBE_CONFIG_PATHS", "production")]);
        (command.output().unwrap().status.code(), folder)
    }

    #[rstest]
    #[case::history_matters(Symptom::SilentNonRemoval, "true", "cat history", 1)]
    #[case::history_does_not_matter(Symptom::SilentNonRemoval, "true", "cat main.tf", 0)]
    #[case::the_read_fails(Symptom::SilentNonRemoval, "true", "false", 2)]
    #[case::replaced(Symptom::NeedlessReplacement, "true", "cat history", 1)]
    #[case::kept(Symptom::NeedlessReplacement, "true", "echo uid", 0)]
    #[case::plan_with_changes(Symptom::NeverSettles, "[ $1 != plan ] || exit 2", "true", 1)]
    #[case::move_updates(Symptom::ChangedByMove, r#"echo '"action":"update","type":"planned_change"'"#, "true", 1)]
    #[case::only_moves(Symptom::ChangedByMove, r#"echo '"action":"move","type":"planned_change"'"#, "true", 0)]
    #[case::plan_fails(Symptom::NeverSettles, "[ $1 != plan ]", "true", 2)]
    #[case::only_the_update_fails(Symptom::FailedUpdate, r#"[ "$(cat history)" != 12 ]"#, "true", 1)]
    #[case::its_plan_fails_in_a_destroy_too(
        Symptom::FailedUpdate,
        r#"[ "$(cat history)" != 12 ] && { [ $1 != destroy ] || [ "$4" = -refresh=false ]; }"#,
        "true",
        1
    )]
    #[case::the_create_fails_too(Symptom::FailedUpdate, "[ $1 != apply ] || grep 1 main.tf", "true", 2)]
    #[case::crash(Symptom::Crash, r#"[ "$(cat history)" != 12 ]"#, "true", 1)]
    #[case::no_crash(Symptom::Crash, "true", "true", 0)]
    fn the_exit_code_says_whether_the_defect_shows(
        #[case] symptom: Symptom,
        #[case] tofu: &str,
        #[case] kubectl: &str,
        #[case] expected: i32,
    ) {
        assert_eq!(exit_code(symptom, tofu, kubectl, "config"), Some(expected));
    }

    #[test]
    fn the_provider_is_told_of_no_other_cluster() {
        assert_eq!(exit_code(Symptom::Crash, r#"[ -z "$KUBE_HOST$KUBE_CONFIG_PATHS" ]"#, "true", "config"), Some(0));
    }

    /// The cluster is one file, which stands for the object.
    #[rstest]
    #[case::made_by_the_crash(r#"[ $1 != apply ] || { touch "$TMPDIR/object"; exit 1; }"#, "true", 2, false)]
    #[case::there_before("true", r#"touch "$TMPDIR/object""#, 2, true)]
    fn only_an_object_that_the_script_made_is_deleted(
        #[case] tofu: &str,
        #[case] first: &str,
        #[case] code: i32,
        #[case] stays: bool,
    ) {
        let seen =
            Circumstances { made: ["/api/v1/namespaces/default/pods/p".to_owned()].into(), ..Default::default() };
        let kubectl =
            format!(r#"{first}; if [ $1 = get ]; then [ -f "$TMPDIR/object" ]; else rm "$TMPDIR/object"; fi"#);
        let (exit, folder) = run(Symptom::Crash, seen, tofu, &kubectl, "config");
        assert_eq!((exit, folder.path().join("object").exists()), (Some(code), stays));
    }

    #[test]
    fn it_takes_no_cluster_by_default() {
        assert_eq!(exit_code(Symptom::Crash, "true", "true", ""), Some(2));
    }
}
