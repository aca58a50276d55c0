//! Follows the tutorials as they are written, and then runs the workflow that they commit, as a pull request would.
//!
//! A page's `sh` blocks are run, and a command that ends in `# exits with N` has to. Each line of its `text` blocks has
//! to be printed, but for `…`.

// A test may panic.
#![allow(clippy::unwrap_used)]

mod support;

use std::fs;
use std::path::Path;
use std::process::Command;

use regex::Regex;
use serde_json::Value;
use support::{Ran, Sandbox, cached, fixture};

const DEFAULT_CHECKS: [&str; 9] =
    ["faithful", "drift", "import", "neighbours", "recovery", "unknown", "sensitive", "data-source", "wait"];

#[test]
#[ignore = "slow: each command starts a cluster"]
fn the_tutorials_for_a_provider_end_in_green_pull_requests() {
    let sandbox = sandbox();
    build_the_published_provider_in_place_of_go(&sandbox);
    let repository = sandbox.path("provider");
    shell(&sandbox, &sandbox.path(""), "git init -b main provider && git -C provider commit --allow-empty -m Start");

    for (page, scenarios) in [("gate-a-provider", 1), ("from-a-bug-report", 2)] {
        follow(&sandbox, &repository, page);
        let job = pull_request(&sandbox, &repository, "conformance");
        assert_eq!(job.results().len(), scenarios, "{}", job.text);
        for result in job.results() {
            assert_eq!(result["provider"], "kubernetes@dev");
            assert_checks(result, &DEFAULT_CHECKS);
            assert_checks(result, &["upgrade"]);
        }
    }
}

#[test]
#[ignore = "slow: each command starts a cluster"]
fn the_tutorial_for_a_module_ends_in_a_green_pull_request() {
    let sandbox = sandbox();
    follow(&sandbox, &sandbox.path(""), "check-a-module");
    let job = pull_request(&sandbox, &sandbox.path("demo"), "module");
    assert_checks(job.result("defaults"), &DEFAULT_CHECKS);
    let deployment = &job.result("defaults-from-earlier")["objects"][0];
    assert_eq!(deployment["fate"], "updated");
    assert_eq!(deployment["restarts_pods"], true);
}

#[test]
#[ignore = "slow: it runs every check on a module"]
fn the_readme_shows_real_output() {
    let sandbox = sandbox();
    let root = sandbox.path("");
    shell(&sandbox, &root, &format!("mkdir examples && cp -R '{}' examples", fixture("../../examples/module")));
    let example = blocks(&read("README.md"), "console");
    let (command, output) = example.strip_prefix("$ ").unwrap().split_once('\n').unwrap();
    assert_printed(output, &shell(&sandbox, &root, &format!("{command} || test $? = 1")));
}

/// A sandbox whose `bin` has `tfconform`.
fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.script("bin/tfconform", &format!("#!/bin/sh\nexec '{}' \"$@\"\n", env!("CARGO_BIN_EXE_tfconform")));
    sandbox.write("gitconfig", "[user]\nname = Reader\nemail = reader@example.invalid\n");
    sandbox
}

/// Makes `go build -o FILE .` copy kubernetes@3.1.0 to that file.
fn build_the_published_provider_in_place_of_go(sandbox: &Sandbox) {
    // Any run puts the provider into the tool cache.
    sandbox.run(&["run", "--filter", "config-map-keys", "--exact", "--provider", "kubernetes@3.1.0"]).assert_exit(0);
    let provider = cached("terraform-provider-kubernetes-3.1.0/terraform-provider-kubernetes");
    sandbox.script("bin/go", &format!("#!/bin/sh\ncp '{}' \"$3\"\n", provider.display()));
}

fn follow(sandbox: &Sandbox, folder: &Path, page: &str) {
    let page = read(&format!("docs/{page}.md"));
    let failing = Regex::new(r"(?m)^(.*?) +# exits with (\d)$").unwrap();
    let script = failing.replace_all(&blocks(&page, "sh"), "s=0; $1 || s=$$?; test $$s = $2").into_owned();
    assert_printed(&blocks(&page, "text"), &shell(sandbox, folder, &script));
}

/// Runs the job of a workflow in a clone of the repository's branch, so with only what was committed. It has to pass.
fn pull_request(sandbox: &Sandbox, repository: &Path, workflow: &str) -> Ran {
    let folder = tempfile::tempdir_in(sandbox.path("")).unwrap();
    let checkout = folder.path();
    shell(sandbox, checkout, &format!("git clone '{}' .", repository.display()));
    let file = fs::read_to_string(checkout.join(format!(".github/workflows/{workflow}.yml"))).unwrap();
    let file: Value = serde_saphyr::from_str(&file).unwrap();

    let mut text = String::new();
    for step in file["jobs"][workflow]["steps"].as_array().unwrap() {
        if let Some(script) = step["run"].as_str() {
            text += &shell(sandbox, checkout, script);
        } else if step["uses"] == "OWNER/tfconform/.github/actions/tfconform@TAG" {
            text += &shell(sandbox, checkout, &action(&step["with"]));
        }
    }
    let report = fs::read(checkout.join("tfconform-out/results.json")).unwrap();
    Ran { code: Some(0), text, report: serde_json::from_slice(&report).unwrap() }
}

/// A script that runs the action with these inputs, in a pull request against `main`.
fn action(inputs: &Value) -> String {
    let mut script = "export INPUT_BINARY=tfconform PULL_REQUEST_BASE=$(git rev-parse origin/main)\n".to_owned();
    for (name, value) in inputs.as_object().unwrap() {
        let variable = format!("INPUT_{}", name.to_uppercase().replace('-', "_"));
        let passed_on = format!("{variable}: ${{{{ inputs.{name} }}}}");
        assert!(read(".github/actions/tfconform/action.yml").contains(&passed_on), "the action has no input {name}");
        script += &format!("export {variable}='{}'\n", value.as_str().unwrap());
    }
    script + &format!("bash '{}'", fixture("../../.github/actions/tfconform/run.sh"))
}

/// Runs a script, which has to succeed, and returns what it printed.
fn shell(sandbox: &Sandbox, folder: &Path, script: &str) -> String {
    let mut command = Command::new("sh");
    command.args(["-ec", script]).current_dir(folder).env_remove("GITHUB_ACTIONS");
    command.env("TMPDIR", sandbox.temporary()).env("GIT_CONFIG_GLOBAL", sandbox.path("gitconfig"));
    command.env("PATH", format!("{}:{}", sandbox.path("bin").display(), std::env::var("PATH").unwrap()));
    let ran = sandbox.read(command.output().unwrap());
    ran.assert_exit(0);
    ran.text
}

/// A file of this repository.
fn read(file: &str) -> String {
    fs::read_to_string(fixture(&format!("../../{file}"))).unwrap()
}

/// The text of all of a page's code blocks in one language.
fn blocks(page: &str, language: &str) -> String {
    let block = Regex::new(&format!("(?s)```{language}\n(.*?)```")).unwrap();
    block.captures_iter(page).map(|found| found[1].to_owned()).collect()
}

#[track_caller]
fn assert_printed(shown: &str, printed: &str) {
    for line in shown.lines().filter(|line| line.trim() != "…") {
        assert!(printed.contains(line), "there is no {line:?} in:\n{printed}");
    }
}

#[track_caller]
fn assert_checks(result: &Value, checks: &[&str]) {
    let on = result["checks"].as_array().unwrap();
    for check in checks {
        assert!(on.iter().any(|name| name == check), "{check} is off in {}", result["scenario"]);
    }
}
