//! The record of what a run has outside its folder.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use rustix::process::{Pid, Signal, kill_process_group};
use serde::{Deserialize, Serialize};
use tfconform_core::error::Fault;

use super::{Host, PREFIX, RUN_VARIABLE, short_root, write};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Entry {
    Group(i32),
    /// The containers that have this `KEY=VALUE` label.
    Containers(String),
    Network(String),
    Object(ForeignObject),
}

/// An object that the run created on a cluster that is not its own.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ForeignObject {
    pub kubeconfig: PathBuf,
    pub context: String,
    pub url: String,
    pub uid: String,
    /// Text that names the finalizers whose controller the run played.
    pub finalizers: String,
}

/// An entry in the journal. It stays there until it is closed, so that dropping it loses nothing.
#[derive(Debug)]
pub struct Record(PathBuf);

impl Record {
    pub fn close(&self) {
        let _ = fs::remove_file(&self.0);
    }
}

impl Host {
    pub fn record(&self, entry: &Entry) -> Result<Record, Fault> {
        // `cleanup.sh` reads these file names.
        let name = match entry {
            Entry::Group(id) => format!("group.{id}"),
            Entry::Containers(label) => format!("containers.{label}"),
            Entry::Network(name) => format!("network.{name}"),
            Entry::Object(object) => format!("object.{}", hex::encode(&object.uid)),
        };
        let path = self.root.join("journal").join(name);
        write(&path, serde_json::to_vec(entry).map_err(Fault::doing("write the journal"))?)?;
        Ok(Record(path))
    }
}

/// The folder of a run of this user's that has ended.
pub struct DeadRun {
    pub root: PathBuf,
    id: String,
    _lock: File,
}

/// Empty if there is no such process.
fn environment_of(process: i32) -> Vec<u8> {
    if cfg!(target_os = "linux") {
        return fs::read(format!("/proc/{process}/environ")).unwrap_or_default();
    }
    let listed = std::process::Command::new("ps").args(["-Eww", "-o", "command=", "-p", &process.to_string()]).output();
    listed.map(|it| it.stdout).unwrap_or_default()
}

impl DeadRun {
    pub fn all() -> Result<Vec<Self>, Fault> {
        let temporary = std::env::temp_dir();
        let dead = |entry: fs::DirEntry| {
            let id = entry.file_name().to_str()?.strip_prefix(PREFIX)?.to_owned();
            let mine = entry.metadata().is_ok_and(|m| m.is_dir() && m.uid() == rustix::process::geteuid().as_raw());
            let is_run = mine && id.len() == 12 && hex::decode(&id).is_ok() && entry.path().join("journal").is_dir();
            let lock = File::open(entry.path().join("lock")).ok().filter(|lock| is_run && lock.try_lock().is_ok())?;
            Some(Self { root: entry.path(), id, _lock: lock })
        };
        Ok(fs::read_dir(&temporary).map_err(Fault::file("read", &temporary))?.flatten().filter_map(dead).collect())
    }

    pub fn is_kept(&self) -> bool {
        self.root.join("kept").exists()
    }

    /// The journal's entries, in the order in which they can be removed.
    pub fn entries(&self) -> Vec<(Entry, Record)> {
        let files = fs::read_dir(self.root.join("journal")).into_iter().flatten().flatten();
        let read = |file: fs::DirEntry| {
            Some((serde_json::from_slice(&fs::read(file.path()).ok()?).ok()?, Record(file.path())))
        };
        let mut entries: Vec<(Entry, Record)> = files.filter_map(read).collect();
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        entries
    }

    /// Kills a process group if it still belongs to this run. The system may have reused its id.
    ///
    /// Returns false once the group's leader has exited.
    pub fn end_group(&self, group: i32) -> bool {
        let mark = format!("{RUN_VARIABLE}={}", self.id);
        environment_of(group).split(|byte| b"\0 \n".contains(byte)).any(|variable| variable == mark.as_bytes())
            && Pid::from_raw(group).is_some_and(|pid| kill_process_group(pid, Signal::KILL).is_ok())
    }

    pub fn remove(&self) -> Result<(), Fault> {
        let _ = fs::remove_dir_all(short_root(&self.id));
        // The run's `cleanup.sh` may be removing the folder at the same time.
        let removed = fs::remove_dir_all(&self.root);
        if self.root.exists() { removed.map_err(Fault::file("remove", &self.root)) } else { Ok(()) }
    }
}
