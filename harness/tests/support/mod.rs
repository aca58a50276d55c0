//! Runs the real binary in a folder of its own, and reads what it leaves.

// Each test binary uses its own part of this, and a test may panic.
#![allow(dead_code, clippy::unwrap_used, clippy::expect_used)]

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

/// A working folder, with its own temporary folder beside it.
pub struct Sandbox {
    root: TempDir,
}

/// What a command left.
#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    /// Standard output, then standard error.
    pub text: String,
    /// `tfconform-out/results.json`, or null.
    pub report: Value,
}

impl Sandbox {
    pub fn new() -> Self {
        let sandbox = Self { root: TempDir::with_prefix("test-").unwrap() };
        fs::create_dir(sandbox.path("")).unwrap();
        fs::create_dir(sandbox.temporary()).unwrap();
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().join("cwd").join(name)
    }

    pub fn temporary(&self) -> PathBuf {
        self.root.path().join("tmp")
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    pub fn script(&self, name: &str, text: &str) -> PathBuf {
        let path = self.write(name, text);
        fs::set_permissions(&path, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
        path
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tfconform"));
        command.args(arguments).current_dir(self.path("")).env("TMPDIR", self.temporary()).env_remove("GITHUB_ACTIONS");
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        self.read(self.command(arguments).output().unwrap())
    }

    pub fn read(&self, output: Output) -> Ran {
        let report =
            fs::read(self.path("tfconform-out/results.json")).map(|bytes| serde_json::from_slice(&bytes).unwrap());
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        Ran { code: output.status.code(), text, report: report.unwrap_or_default() }
    }

    /// The ids and command lines of the processes that work in this sandbox's temporary folder.
    pub fn processes(&self) -> Vec<(i32, String)> {
        let ours = |entry: fs::DirEntry| {
            let id = entry.file_name().to_str()?.parse().ok()?;
            fs::read_link(entry.path().join("cwd")).ok().filter(|folder| folder.starts_with(self.temporary()))?;
            Some((id, String::from_utf8_lossy(&fs::read(entry.path().join("cmdline")).ok()?).replace('\0', " ")))
        };
        fs::read_dir("/proc").unwrap().flatten().filter_map(ours).collect()
    }

    pub fn assert_nothing_is_left(&self) {
        wait_for("the run's processes to end", || self.processes().is_empty());
        wait_for("the run's folder to go", || fs::read_dir(self.temporary()).unwrap().next().is_none());
    }
}

impl Ran {
    pub fn results(&self) -> &[Value] {
        self.report["results"].as_array().unwrap_or_else(|| panic!("there is no results.json:\n{}", self.text))
    }

    pub fn result(&self, scenario: &str) -> &Value {
        let found = self.results().iter().find(|result| result["scenario"] == scenario);
        found.unwrap_or_else(|| panic!("there is no result for {scenario}:\n{}", self.text))
    }

    /// A scenario's outcome, and then the invariant of each finding: `fail removal`.
    pub fn verdict(&self, scenario: &str) -> String {
        let result = self.result(scenario);
        let invariants = result["findings"].as_array().unwrap().iter().map(|finding| &finding["invariant"]);
        [&result["outcome"]]
            .into_iter()
            .chain(invariants)
            .map(|word| word.as_str().unwrap())
            .collect::<Vec<_>>()
            .join(" ")
    }

    #[track_caller]
    pub fn assert_exit(&self, code: i32) -> &Self {
        assert_eq!(self.code, Some(code), "{}", self.text);
        self
    }
}

/// A file below `harness/tests`.
pub fn fixture(name: &str) -> String {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(name).display().to_string()
}

/// A file or folder in the tool cache, by the end of its path.
pub fn cached(entry: &str) -> PathBuf {
    let cache =
        std::env::var_os("TFCONFORM_CACHE").map(Into::into).or(dirs::cache_dir().map(|all| all.join("tfconform")));
    let entries = walkdir::WalkDir::new(cache.unwrap()).into_iter().flatten();
    entries.map(walkdir::DirEntry::into_path).find(|path| path.ends_with(entry)).expect("it is in the cache")
}

/// Waits for something that must come. The limit only keeps a broken test from hanging.
#[track_caller]
pub fn wait_for(what: &str, mut has_come: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(300);
    while !has_come() {
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// Signals one process that the test, or the run that it started, began.
pub fn signal(process: i32, signal: rustix::process::Signal) {
    rustix::process::kill_process(rustix::process::Pid::from_raw(process).unwrap(), signal).unwrap();
}
