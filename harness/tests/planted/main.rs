//! Plants one defect at a time in the real kubernetes provider, in its create, update, read or delete.
//!
//! A defect is found if its scenario has a finding of the right invariant that the same scenario lacks without it.

#![allow(clippy::unwrap_used, clippy::expect_used)]

mod defects;
mod provider;
#[path = "../support/relay.rs"]
mod relay;
#[path = "../support/mod.rs"]
mod support;

use std::collections::BTreeMap;
use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};
use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::TestRunner;
use serde_json::Value;

use defects::Defect;
use support::Sandbox;

fn main() -> ExitCode {
    relay::serve_if_asked(|_| provider::plant);
    let all: Vec<_> = defects::all().into_iter().enumerate().collect();
    // Two of each kind, and the same ones each time.
    let shuffled = proptest::strategy::Just(all.clone()).prop_shuffle().new_tree(&mut TestRunner::deterministic());
    let mut sample = Vec::<(usize, Defect)>::new();
    for (number, defect) in shuffled.unwrap().current() {
        if sample.iter().filter(|(_, it)| it.kind == defect.kind).count() < 2 {
            sample.push((number, defect));
        }
    }
    let trials = vec![
        Trial::test("a_sample_of_the_planted_defects_is_found", move || all_are_found(&sample)),
        Trial::test("every_planted_defect_is_found", move || all_are_found(&all)).with_ignored_flag(true),
    ];
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn all_are_found(defects: &[(usize, Defect)]) -> Result<(), libtest_mimic::Failed> {
    let sandbox = Sandbox::new();
    relay::install(&sandbox, "");

    // Many defects have the same control.
    let mut controls = BTreeMap::new();
    for (number, defect) in defects {
        let scenario = defect.scenario(&format!("{}{number}", provider::PLANTED));
        sandbox.write(&format!("scenarios/{}.yaml", defect.id()), scenario.to_string());
        controls.entry(defect.scenario("control").to_string()).or_insert(format!("control-{number}"));
    }
    controls.iter().for_each(|(text, id)| _ = sandbox.write(&format!("scenarios/{id}.yaml"), text));
    let ran = sandbox.run(&["run", "scenarios", "--check", "core", "--provider", relay::PROVIDER]);
    sandbox.assert_nothing_is_left();

    let is_found = |defect: &Defect| {
        let paths = |id: &str| -> Vec<&Value> {
            let findings = ran.result(id)["findings"].as_array().unwrap().iter();
            findings.filter(|it| it["invariant"] == defect.invariant()).map(|it| &it["path"]).collect()
        };
        // The real provider has one of the defects by itself: it never reads `paused`.
        let is_its_own = |path: &Value| {
            path.as_str().and_then(|it| it.rsplit('/').next()) == defect.path.last().and_then(Value::as_str)
        };
        let control = &controls[&defect.scenario("control").to_string()];
        ran.verdict(control) != "error"
            && paths(&defect.id()).iter().any(|path| !paths(control).contains(path) || is_its_own(path))
    };
    let missed = defects.iter().map(|(_, defect)| defect).filter(|defect| !is_found(defect));
    let missed: Vec<_> = missed.map(|it| format!("{}: {}", it.id(), ran.verdict(&it.id()))).collect();
    println!("{} of {} planted defects are found", defects.len() - missed.len(), defects.len());
    if missed.is_empty() { Ok(()) } else { Err(format!("missed:\n{}", missed.join("\n")).into()) }
}
