//! The scripts of the action and the workflows, run as GitHub would run them, with variables for its inputs.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::support::{Ran, Sandbox};
use crate::{BINARY, finish};

fn github(file: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../.github").join(file)
}

/// Runs the action's script with the variables that `action.yml` makes of these inputs.
pub fn action(sandbox: &Sandbox, inputs: &[(&str, &str)]) -> Ran {
    let action = yaml("actions/tfconform/action.yml");
    let variables =
        action["runs"]["steps"].as_array().unwrap().iter().filter_map(|step| step["env"].as_object()).flatten();
    let mut command = Command::new("bash");
    command.arg(github("actions/tfconform/run.sh"));
    for (input, value) in [("scenarios", "my scenarios\n"), ("check", "core")].iter().chain(inputs) {
        let expression = format!("${{{{ inputs.{input} }}}}");
        command.env(variables.clone().find(|(_, it)| **it == expression).unwrap().0, value);
    }
    let workspace = sandbox.path("").display().to_string();
    finish(
        sandbox,
        &mut command,
        &[("INPUT_BINARY", BINARY), ("GITHUB_ACTIONS", "true"), ("GITHUB_WORKSPACE", &workspace)],
    )
}

/// Runs the script of a workflow's step.
pub fn step(sandbox: &Sandbox, [workflow, job, id]: [&str; 3], variables: &[(&str, &str)]) -> Ran {
    let workflow = yaml(&format!("workflows/{workflow}.yml"));
    let step = workflow["jobs"][job]["steps"].as_array().unwrap().iter().find(|step| step["id"] == id).unwrap();
    finish(sandbox, Command::new("bash").args(["-e", "-c", step["run"].as_str().unwrap()]), variables)
}

fn yaml(file: &str) -> Value {
    serde_saphyr::from_str(&fs::read_to_string(github(file)).unwrap()).unwrap()
}

pub fn install(sandbox: &Sandbox, path: &str) {
    sandbox.script(path, &format!("#!/bin/sh\nexec '{BINARY}' \"$@\"\n"));
}

pub fn a_release_is_packed_only_under_its_own_version(sandbox: &Sandbox) {
    install(sandbox, "target/release/tfconform");
    let pack = |tag| step(sandbox, ["release", "build", "pack"], &[("GITHUB_REF_NAME", tag)]);
    pack("v999.0.0").assert_exit(1);
    assert!(!sandbox.path("dist").exists());
    let tag = concat!("v", env!("CARGO_PKG_VERSION"));
    pack(tag).assert_exit(0);
    assert!(sandbox.path(&format!("dist/tfconform-{tag}-linux-{}.tar.gz", std::env::consts::ARCH)).is_file());
}

/// `gh` is a stand-in here, which copies the files that the release workflow's own step packed.
pub fn the_action_installs_a_release_whose_checksum_is_right(sandbox: &Sandbox) {
    let tag = concat!("v", env!("CARGO_PKG_VERSION"));
    install(sandbox, "target/release/tfconform");
    step(sandbox, ["release", "build", "pack"], &[("GITHUB_REF_NAME", tag)]).assert_exit(0);
    finish(sandbox, Command::new("sh").args(["-c", "cd dist && sha256sum -- *.tar.gz > SHA256SUMS"]), &[])
        .assert_exit(0);
    sandbox.script("bin/gh", &format!("#!/bin/sh\n[ \"$3\" = {tag} ] && cp {:?}/* .\n", sandbox.path("dist")));
    let path = format!("{}:{}", sandbox.path("bin").display(), std::env::var("PATH").unwrap());
    let download = |revision: &str, folder: &str| {
        let mut command = Command::new("bash");
        command.arg(github("actions/tfconform/download.sh")).args(["acme/tfconform", revision, folder]);
        (finish(sandbox, &mut command, &[("PATH", &path)]).code, sandbox.path(folder).join("bin/tfconform").exists())
    };
    assert_eq!(download(tag, "release"), (Some(0), true));
    assert_eq!([download("main", "branch"), download("v999.0.0", "unreleased")], [(Some(0), false); 2]);
    sandbox.write(&format!("dist/tfconform-{tag}-linux-{}.tar.gz", std::env::consts::ARCH), "damaged");
    assert_eq!(download(tag, "damaged"), (Some(1), false));
}

/// GitHub's own part cannot run here, so this holds the files to the versions that are known to use Node.js 24.
pub fn no_workflow_uses_what_github_retires(_: &Sandbox) {
    let oldest = [
        ("checkout", 5),
        ("cache", 5),
        ("upload-artifact", 6),
        ("download-artifact", 7),
        ("setup-go", 6),
        ("setup-micromamba", 3),
    ];
    let uses = regex::Regex::new(r"uses: [\w-]+/([\w-]+)\S*@v(\d+)\s").unwrap();
    for file in [
        "workflows/ci.yml",
        "workflows/conformance.yml",
        "workflows/release.yml",
        "actions/tfconform/action.yml",
        "../docs/gating.md",
    ] {
        let text = fs::read_to_string(github(file)).unwrap();
        assert!(uses.is_match(&text) && !text.contains("ubuntu-22.04"), "{file}");
        for (line, [name, version]) in uses.captures_iter(&text).map(|found| found.extract()) {
            assert!(
                oldest.iter().any(|(it, least)| *it == name && version.parse::<u32>().unwrap() >= *least),
                "{file}: {line}"
            );
        }
    }
}

/// GitHub's cache cannot run here, so this runs the step that makes its key, and reads the conditions of the others.
pub fn the_tool_cache_is_saved_when_it_grows_even_if_the_gate_is_red(sandbox: &Sandbox) {
    let action = yaml("actions/tfconform/action.yml");
    let steps = action["runs"]["steps"].as_array().unwrap();
    let make_key = steps.iter().find(|step| step["id"] == "fetched").unwrap();
    let save = steps.iter().find(|step| step["with"]["key"] == "${{ steps.fetched.outputs.key }}").unwrap();
    // A step whose condition has no status function runs only while every step before it has passed.
    assert!([make_key, save].iter().all(|step| step["if"].as_str().unwrap().starts_with("${{ !cancelled()")));
    assert!(save["uses"].as_str().unwrap().starts_with("actions/cache/save@"));

    let key_after = |file: &str| {
        sandbox.write(&format!("temp/tfconform-tools/linux-64/{file}"), "");
        let (output, mut command) = (sandbox.write("output", ""), Command::new("bash"));
        command.args(["-e", "-o", "pipefail", "-c", make_key["run"].as_str().unwrap()]);
        let variables = [("RUNNER_TEMP", "temp"), ("GITHUB_OUTPUT", "output"), ("PREFIX", "tools-")];
        finish(sandbox, &mut command, &variables).assert_exit(0);
        fs::read_to_string(output).unwrap()
    };
    let [nothing, one, unchanged, two] = [".staging/a.lock", "a/a", ".staging/b.lock", "b/b"].map(key_after);
    assert!(nothing.is_empty() && one.starts_with("key=tools-") && one == unchanged && one != two, "{one} {two}");
}

/// `cargo` is a stand-in here, which prints the target that it is given. PATH has nothing that could install.
pub fn the_slow_tier_has_a_job_for_each_part(sandbox: &Sandbox) {
    sandbox.script("bin/cargo", "#!/bin/sh\necho \"$5\"\n");
    sandbox.script("bin/kubectl", "");
    let dirname = tfconform_runner::tools::on_path("dirname".as_ref()).unwrap();
    std::os::unix::fs::symlink(dirname, sandbox.path("bin/dirname")).unwrap();
    let targets = |options: &[&str]| {
        let mut command = Command::new(tfconform_runner::tools::on_path("bash".as_ref()).unwrap());
        command.arg(github("../.ci/slow")).args(options).env("PATH", sandbox.path("bin"));
        finish(sandbox, &mut command, &[]).assert_exit(0).text.lines().map(str::to_owned).collect::<Vec<_>>()
    };
    let workflow = yaml("workflows/conformance.yml");
    let parts = workflow["jobs"]["slow-tests"]["strategy"]["matrix"]["part"].as_array().unwrap();
    let mut in_parts: Vec<_> = parts.iter().flat_map(|part| targets(&["--part", part.as_str().unwrap()])).collect();
    let mut all = targets(&[]);
    in_parts.sort();
    all.sort();
    assert!(all.iter().any(|name| name == "gating") && all.iter().any(|name| name == "suite"), "{all:?}");
    assert_eq!(in_parts, all);
}

pub fn the_matrix_needs_no_index(_: &Sandbox) {
    let job = &yaml("workflows/conformance.yml")["jobs"]["run"];
    let listed = |key: &str| job["strategy"]["matrix"][key].as_array().unwrap().iter().filter_map(|it| it.as_str());
    let providers = job["steps"].as_array().unwrap().iter().find_map(|step| step["with"]["provider"].as_str());
    let mut packages: Vec<_> = listed("kubernetes").map(|minor| format!("kubernetes-server-{minor}.")).collect();
    packages.extend(listed("engine").map(|engine| format!("{engine}-").replace("tofu", "opentofu")));
    packages.extend(providers.unwrap().lines().map(|provider| format!("terraform-provider-{provider}-")));

    let pins = fs::read_to_string(github("../crates/runner/data/packages.yaml")).unwrap();
    for package in packages {
        assert!(pins.contains(&format!("file: {}", package.replace('@', "-"))), "{package} is not pinned");
    }
}
