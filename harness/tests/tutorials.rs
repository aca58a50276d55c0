//! Runs the shell blocks of the tutorials as they are written. A command that ends in `# exits with N` has to.

// A test may panic.
#![allow(clippy::unwrap_used)]

mod support;

use std::process::Command;

use regex::Regex;
use rstest::rstest;
use support::{Sandbox, fixture};

#[rstest]
#[case::provider("gate-a-provider")]
#[case::module("check-a-module")]
#[ignore = "slow: each command starts a cluster"]
fn a_tutorial_works_and_shows_real_output(#[case] name: &str) {
    let (sandbox, page) = (Sandbox::new(), std::fs::read_to_string(fixture(&format!("../../docs/{name}.md"))).unwrap());
    sandbox.script("bin/tfconform", &format!("#!/bin/sh\nexec '{}' \"$@\"\n", env!("CARGO_BIN_EXE_tfconform")));
    let blocks = |language: &str| {
        let block = Regex::new(&format!("(?s)```{language}\n(.*?)```")).unwrap();
        String::from_iter(block.captures_iter(&page).map(|it| it[1].to_owned()))
    };
    let script = blocks("sh");
    let script =
        Regex::new(r"(?m)^(.*?) +# exits with (\d)$").unwrap().replace_all(&script, "s=0; $1 || s=$$?; test $$s = $2");
    let mut command = Command::new("sh");
    command.args(["-ec", &script]).current_dir(sandbox.path("")).env("TMPDIR", sandbox.temporary());
    command.env("PATH", format!("{}:{}", sandbox.path("bin").display(), std::env::var("PATH").unwrap()));
    let output = command.output().unwrap();
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{printed}");
    for line in blocks("text").lines() {
        assert!(printed.contains(line), "there is no {line:?} in:\n{printed}");
    }
}
