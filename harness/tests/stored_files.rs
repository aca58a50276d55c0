//! The API, the options and the files of the first release keep working. `first-release/` holds what its binary wrote.

#![allow(clippy::unwrap_used)]

mod support;

use std::fmt::Debug;
use std::fs;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::path::PathBuf;
use std::process::ExitCode;

use rstest::rstest;
use serde_json::Value;
use tfconform::Suite;

use support::{Sandbox, fixture};

/// This compiles only while every public item of the first release has its signature and its traits.
const _: fn() = || {
    fn has_its_traits<T: Debug + Send + Sync + Unpin + UnwindSafe + RefUnwindSafe>() {}
    has_its_traits::<Suite>();
    let _: fn(&'static str) -> Suite = Suite::at;
    let _: fn(PathBuf) -> Suite = Suite::at;
    let _: fn() -> Suite = Suite::built_in;
    let _: fn(Suite, &'static str) -> Suite = Suite::known_failures;
    let _: fn(Suite, PathBuf) -> Suite = Suite::known_failures;
    let _: fn(Suite) -> ExitCode = Suite::run;
    let _: fn() -> ExitCode = tfconform::main;
};

/// A working folder with a copy of the first release's files.
fn sandbox() -> Sandbox {
    let (sandbox, root) = (Sandbox::new(), fixture("first-release"));
    for file in walkdir::WalkDir::new(&root).into_iter().map(Result::unwrap).filter(|it| it.file_type().is_file()) {
        sandbox.write(file.path().strip_prefix(&root).unwrap().to_str().unwrap(), fs::read(file.path()).unwrap());
    }
    sandbox
}

fn read(sandbox: &Sandbox, file: &str) -> String {
    fs::read_to_string(sandbox.path(file)).unwrap()
}

/// Whether `new` has every key and value of `old`. It may have more keys, and a list may be in another order.
fn includes(new: &Value, old: &Value) -> bool {
    match (new, old) {
        (Value::Object(new), Value::Object(old)) => {
            old.iter().all(|(key, old)| new.get(key).is_some_and(|new| includes(new, old)))
        }
        (Value::Array(new), Value::Array(old)) => {
            new.len() == old.len() && old.iter().all(|old| new.iter().any(|new| includes(new, old)))
        }
        _ => new == old,
    }
}

#[test]
fn every_command_has_its_options() {
    let sandbox = sandbox();
    for line in read(&sandbox, "options.txt").lines() {
        let words: Vec<_> = line.split(' ').collect();
        let help = sandbox.run(&[words[0], "--help"]);
        let offered: Vec<_> = help.assert_exit(0).text.lines().flat_map(|it| it.split_whitespace().take(2)).collect();
        assert!(words[1..].iter().all(|option| offered.contains(option)), "{line}\n{}", help.text);
    }
}

#[rstest]
fn results_open_whole(#[values("run", "compare", "sweep")] folder: &str) {
    let sandbox = sandbox();
    let old: Value = serde_json::from_str(&read(&sandbox, &format!("{folder}/results.json"))).unwrap();
    let ran = sandbox.run(&["report", folder]);
    assert!(includes(&ran.assert_exit(0).report, &old), "{:#}", ran.report);
}

#[test]
fn its_reports_are_replaced_like_those_of_any_earlier_run() {
    let sandbox = sandbox();
    sandbox.write("run/notes.txt", "mine");
    sandbox.run(&["report", "sweep", "--out", "run"]).assert_exit(0);
    assert!(!read(&sandbox, "run/junit.xml").contains("no-crash"));
    assert_eq!(read(&sandbox, "run/notes.txt"), "mine");
}

#[test]
fn a_gate_is_green_after_one_blessing_that_keeps_its_reasons() {
    let sandbox = sandbox();
    let (before, gate) =
        (read(&sandbox, "known-failures.yaml"), ["run", "scenarios", "--known-failures", "known-failures.yaml"]);
    assert!(sandbox.run(&gate).assert_exit(1).text.contains("Run once with --bless"));
    sandbox.run(&[&gate[..], &["--bless"]].concat()).assert_exit(0);
    let ran = sandbox.run(&gate);
    let old: Value = serde_json::from_str(&read(&sandbox, "run/results.json")).unwrap();
    for result in old["results"].as_array().unwrap() {
        let new = ran.assert_exit(0).result(result["scenario"].as_str().unwrap());
        assert_eq!((&new["outcome"], &new["checks"]), (&result["outcome"], &Value::Null), "{}", ran.text);
    }
    let after = read(&sandbox, "known-failures.yaml");
    let mut kept = before.lines().filter(|line| ["#", "reason:", "link:"].iter().any(|it| line.trim().starts_with(it)));
    assert!(kept.all(|line| after.contains(line)) && !ran.text.contains("--bless"), "{after}");
}

#[rstest]
#[ignore = "slow: it sweeps a resource type"]
fn the_gate_of_a_sweep_is_green_after_one_blessing(#[values("first-release", "format-2")] folder: &str) {
    let (sandbox, before) =
        (Sandbox::new(), fs::read_to_string(fixture(&format!("{folder}/sweep-known-failures.yaml"))).unwrap());
    sandbox.write("known.yaml", before.replace("reason: rules on", "reason: Mine. rules on"));
    let gate = ["sweep", "--jobs", "1", "--resource", "kubernetes_cluster_role_v1", "--known-failures", "known.yaml"];
    sandbox.run(&[&gate[..], &["--bless"]].concat()).assert_exit(0);
    let ran = sandbox.run(&gate);
    for id in ["aggregation_rule.update-fails", "rule.not-removed"] {
        assert_eq!(ran.assert_exit(0).result(&format!("kubernetes_cluster_role_v1.{id}"))["outcome"], "known-failure");
    }
    assert!(read(&sandbox, "known.yaml").contains("reason: Mine."));
}
