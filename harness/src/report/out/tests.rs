use std::collections::BTreeMap;

use rstest::rstest;
use tempfile::TempDir;
use tfconform_core::verdict::Exit;
use tfconform_runner::host;

use super::*;
use crate::report::samples::{result, run};

/// Every file but the ledger, with its text.
fn contents(folder: &Path) -> BTreeMap<String, String> {
    let files = walkdir::WalkDir::new(folder).into_iter().flatten().filter(|it| it.file_type().is_file());
    let read =
        |file: &Path| (file.strip_prefix(folder).unwrap().display().to_string(), fs::read_to_string(file).unwrap());
    files.map(|file| read(file.path())).filter(|(name, _)| name != ledger::NAME).collect()
}

fn without_reports(folder: &Path) -> Vec<String> {
    contents(folder).into_keys().filter(|name| !REPORTS.contains(&name.as_str())).collect()
}

fn exit_in(folder: &Path) -> Exit {
    serde_json::from_slice::<Results>(&fs::read(folder.join(RESULTS)).unwrap()).unwrap().exit()
}

fn file(name: &str) -> [(PathBuf, Vec<u8>); 1] {
    [(name.into(), b"ours".into())]
}

/// The folder after a run of a module that passed, with evidence and a saved finding.
fn after_a_run() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let out = OutFolder::open(folder.path(), &[Kind::ModuleFinding]).unwrap();
    let mut results = run([result("web", "kubernetes@dev", &[])]);
    out.save_evidence(&mut results.results[0], &[file("engine.log"), file("step-1/plan.json")].concat()).unwrap();
    out.save_finding(Kind::ModuleFinding, &file("web.yaml")).unwrap();
    out.write(&results).unwrap();
    folder
}

fn run_again(folder: &Path, replaces: &[Kind]) {
    OutFolder::open(folder, replaces).unwrap().remove_previous().unwrap();
}

#[test]
fn a_run_removes_what_the_last_one_wrote_and_nothing_that_the_user_added_copied_or_changed() {
    let folder = after_a_run();
    let at = |name: &str| folder.path().join(name);
    fs::copy(at("findings/web.yaml"), at("findings/copy.yaml")).unwrap();
    fs::write(at("web/engine.log"), "with my remarks").unwrap();
    fs::write(at("web/notes.txt"), "mine").unwrap();
    fs::write(at(SUMMARY), fs::read_to_string(at(SUMMARY)).unwrap() + "my remark").unwrap();

    run_again(folder.path(), &[Kind::SweepFinding]);
    let kept = ["findings/copy.yaml", "previous/summary.md", "web/engine.log", "web/notes.txt"];
    assert_eq!(without_reports(folder.path()), [&kept[..1], &["findings/web.yaml"], &kept[1..]].concat());
    run_again(folder.path(), &[Kind::ModuleFinding]);
    assert_eq!(without_reports(folder.path()), kept);
}

#[test]
fn a_finding_goes_beside_a_file_of_the_user_s_that_has_its_name() {
    let folder = tempfile::tempdir().unwrap();
    host::write(&folder.path().join("findings/web.yaml"), "mine").unwrap();
    let out = OutFolder::open(folder.path(), &[Kind::ModuleFinding]).unwrap();
    assert!(out.save_finding(Kind::ModuleFinding, &file("web.yaml")).unwrap().ends_with("findings-2"));
    assert!(out.save_finding(Kind::ModuleFinding, &file("other.yaml")).unwrap().ends_with("findings"));
    assert_eq!(contents(folder.path())["findings/web.yaml"], "mine");
}

#[test]
fn runs_that_do_not_end_leave_no_verdict_and_lose_nothing() {
    let folder = after_a_run();
    let before = contents(folder.path());
    assert_eq!(exit_in(folder.path()), Exit::Passed);
    for _ in 0..2 {
        drop(OutFolder::open(folder.path(), &[Kind::ModuleFinding]).unwrap());
        assert_eq!(
            (exit_in(folder.path()), contents(&folder.path().join(PREVIOUS))),
            (Exit::NoVerdict, before.clone())
        );
    }
    run_again(folder.path(), &[]);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), REPORTS.len() + 1);
}

#[test]
fn a_run_that_is_refused_changes_nothing() {
    for folder in [after_a_run(), tempfile::tempdir().unwrap()] {
        let before = contents(folder.path());
        OutFolder::open(folder.path(), &[Kind::ModuleFinding]).unwrap().restore().unwrap();
        assert_eq!(contents(folder.path()), before);
        assert_eq!(folder.path().join(ledger::NAME).exists(), !before.is_empty());
    }
}

#[test]
fn two_runs_cannot_share_a_folder() {
    let folder = tempfile::tempdir().unwrap();
    let _first = OutFolder::open(folder.path(), &[]).unwrap();
    assert!(OutFolder::open(folder.path(), &[]).unwrap_err().to_string().contains("another run is using it"));
}

#[test]
fn a_ledger_cannot_name_a_file_outside() {
    let above = after_a_run();
    let (out, ledger) = (above.path().join("out"), fs::read_to_string(above.path().join(ledger::NAME)).unwrap());
    let lines = ["../", "link/"].map(|start| ledger.replace(r#""path":""#, &format!(r#""path":"{start}"#)));
    host::write(&out.join(ledger::NAME), lines.concat()).unwrap();
    std::os::unix::fs::symlink(above.path(), out.join("link")).unwrap();
    run_again(&out, &[Kind::ModuleFinding]);
    assert!(["web/engine.log", "findings/web.yaml", RESULTS].iter().all(|name| above.path().join(name).exists()));
}

#[test]
fn without_a_ledger_reports_and_evidence_with_a_marker_of_its_name_are_replaced() {
    for (named, stays) in [("web", false), ("other", true)] {
        let folder = after_a_run();
        fs::remove_file(folder.path().join(ledger::NAME)).unwrap();
        let marker =
            format!("The next run of tfconform with this --out removes this folder, as long as it is named {named}.\n");
        fs::write(folder.path().join("web/.tfconform"), marker).unwrap();
        run_again(folder.path(), &[]);
        assert_eq!((exit_in(folder.path()), folder.path().join("web").exists()), (Exit::NoVerdict, stays));
    }
}

#[rstest]
#[case("../../up", "up")]
#[case("/etc/é x", "etc---x")]
#[case("..", "scenario")]
#[case("findings", "findings-2")]
#[case("JUnit.xml", "JUnit.xml-2")]
fn evidence_stays_inside(#[case] id: &str, #[case] name: &str) {
    let above = tempfile::tempdir().unwrap();
    let out = OutFolder::open(&above.path().join("out"), &[]).unwrap();
    let mut result = result(id, "kubernetes@dev", &["/a"]);
    out.save_evidence(&mut result, &file("../../escape")).unwrap();
    assert_eq!(result.folder.as_deref(), Some(name));
    assert_eq!(without_reports(out.path()), [format!("{name}/escape")]);
}

#[rstest]
#[case("index.html", "my site", "", "tfconform did not write it")]
#[case("index.html", "my site", "index.html/out", "cannot write to")]
#[case(".tfconform", "my settings", "", "tfconform did not write it")]
#[case("sweep.md", "# My sweep", "", "tfconform did not write it")]
#[case("results.json", r#"{"format": "csv", "rows": 3}"#, "", "tfconform did not write it")]
#[case("results.json", r#"{"format": 1, "results": [{"name": "mine"}]}"#, "", "tfconform did not write it")]
#[case("results.json", r#"{"format": 1, "results": []}"#, "", "tfconform did not write it")]
#[case("summary.md", "# My notes\n<!-- tfconform -->\n## tfconform", "", "tfconform did not write it")]
fn a_folder_with_the_user_s_file_in_the_way_is_refused_and_left_alone(
    #[case] name: &str,
    #[case] text: &str,
    #[case] below: &str,
    #[case] message: &str,
) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join(name), text).unwrap();
    let error = OutFolder::open(&folder.path().join(below), &[Kind::SweepFinding]).unwrap_err();
    assert!(matches!(error, Error::Input(_)) && error.to_string().contains(message), "{error}");
    assert_eq!(fs::read_to_string(folder.path().join(name)).unwrap(), text);
}
