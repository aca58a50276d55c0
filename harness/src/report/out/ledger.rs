//! The list of the files that tfconform wrote in `--out`. Only a file that is on it, and is unchanged, is ever removed.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io::{self, Seek, Write};
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::replace;

pub(super) const NAME: &str = ".tfconform";

/// Which later run takes a file away.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Kind {
    /// A report or evidence, which every run replaces.
    Report,
    /// The next sweep replaces it. Other runs leave it, since its scenarios are there to be run.
    SweepFinding,
    /// The same for the next run of a module.
    ModuleFinding,
    /// It is set aside until a run gets to its end.
    Previous,
}

/// One line of the list. It is written before its file, so that a killed run leaves nothing that is not listed.
#[derive(Debug, Serialize, Deserialize)]
struct Line {
    path: PathBuf,
    kind: Kind,
    sha256: String,
}

#[derive(Debug)]
pub(super) struct Ledger {
    root: PathBuf,
    /// Locked for as long as the run lasts.
    list: File,
    /// Each file's kind, and the digest of everything that was written to it.
    files: BTreeMap<PathBuf, (Kind, Vec<String>)>,
}

fn digest(contents: &[u8]) -> String {
    hex::encode(Sha256::digest(contents))
}

impl Ledger {
    pub fn open(root: &Path) -> io::Result<Self> {
        let path = root.join(NAME);
        let foreign = || io::Error::other(format!("{NAME} is in the way, and tfconform did not write it"));
        if path.is_symlink() {
            return Err(foreign());
        }
        let list = File::options().read(true).append(true).create(true).open(&path)?;
        list.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => io::Error::other("another run is using it"),
            TryLockError::Error(error) => error,
        })?;
        let (text, mut files) = (io::read_to_string(&list)?, BTreeMap::<_, (Kind, Vec<String>)>::new());
        if !text.is_empty() && !text.starts_with('{') {
            return Err(foreign());
        }
        for Line { path, kind, sha256 } in text.lines().filter_map(|line| serde_json::from_str(line).ok()) {
            let listed = files.entry(path).or_insert((kind, Vec::new()));
            listed.0 = kind;
            listed.1.push(sha256);
        }
        let mut ledger = Self { root: root.to_owned(), list, files };
        ledger.compact()?;
        Ok(ledger)
    }

    /// Leaves one line for each listed file that is still there.
    fn compact(&mut self) -> io::Result<()> {
        let mut lines = Vec::new();
        for (path, (kind, digests)) in std::mem::take(&mut self.files) {
            let Some(now) = self.digest_of(&path) else { continue };
            let written = if digests.contains(&now) { Some(now) } else { digests.last().cloned() };
            lines.extend(written.map(|sha256| Line { path, kind, sha256 }));
        }
        self.list.set_len(0)?;
        self.list.rewind()?;
        lines.into_iter().try_for_each(|line| self.enter(line))
    }

    fn enter(&mut self, line: Line) -> io::Result<()> {
        self.list.write_all(format!("{}\n", serde_json::to_string(&line)?).as_bytes())?;
        let listed = self.files.entry(line.path).or_insert((line.kind, Vec::new()));
        listed.0 = line.kind;
        listed.1.push(line.sha256);
        Ok(())
    }

    /// Whether a path stays inside the folder. The list may come from a stranger's pull request.
    fn is_inside(&self, path: &Path) -> bool {
        path.components().all(|part| matches!(part, Component::Normal(_)))
            && path.ancestors().all(|above| above.as_os_str().is_empty() || !self.root.join(above).is_symlink())
    }

    fn digest_of(&self, path: &Path) -> Option<String> {
        let file = self.root.join(path);
        if self.is_inside(path) && file.is_file() { fs::read(file).ok().map(|bytes| digest(&bytes)) } else { None }
    }

    pub fn owns(&self, path: &Path) -> bool {
        self.files.get(path).is_some_and(|(_, digests)| self.digest_of(path).is_some_and(|now| digests.contains(&now)))
    }

    /// Whether writing there would lose nothing of the user's.
    pub fn is_free(&self, path: &Path) -> bool {
        let is_absent = self.root.join(path).symlink_metadata().is_err_and(|it| it.kind() == io::ErrorKind::NotFound);
        self.is_inside(path) && (is_absent || self.owns(path))
    }

    /// Lists a file that is known by other means to be tfconform's.
    pub fn adopt(&mut self, path: &Path, kind: Kind) -> io::Result<()> {
        match self.digest_of(path) {
            Some(sha256) if !self.files.contains_key(path) => self.enter(Line { path: path.into(), kind, sha256 }),
            _ => Ok(()),
        }
    }

    pub fn write(&mut self, path: &Path, kind: Kind, contents: &[u8]) -> io::Result<()> {
        if !self.is_free(path) {
            return Err(io::Error::other("it is in the way, and tfconform did not write it"));
        }
        self.enter(Line { path: path.into(), kind, sha256: digest(contents) })?;
        let file = self.root.join(path);
        fs::create_dir_all(file.parent().unwrap_or(&self.root))?;
        replace(&file, contents)
    }

    /// The listed files of one kind, changed or not.
    pub fn listed(&self, kind: Kind) -> Vec<PathBuf> {
        self.files.iter().filter(|(_, (own, _))| *own == kind).map(|(path, _)| path.clone()).collect()
    }

    /// Moves a listed file. If it was changed, it still counts as changed.
    pub fn rename(&mut self, from: &Path, to: &Path, kind: Kind) -> io::Result<()> {
        for sha256 in self.files.remove(from).map(|(_, digests)| digests).into_iter().flatten() {
            self.enter(Line { path: to.into(), kind, sha256 })?;
        }
        let file = self.root.join(to);
        fs::create_dir_all(file.parent().unwrap_or(&self.root))?;
        fs::rename(self.root.join(from), file)?;
        self.prune(from);
        Ok(())
    }

    pub fn remove_all(&mut self, kind: Kind) -> io::Result<()> {
        for path in self.listed(kind) {
            if self.owns(&path) {
                fs::remove_file(self.root.join(&path))?;
                self.prune(&path);
            }
            self.files.remove(&path);
        }
        self.compact()
    }

    /// Removes the folders that a file has left empty.
    fn prune(&self, path: &Path) {
        for folder in path.ancestors().skip(1).filter(|folder| !folder.as_os_str().is_empty()) {
            if fs::remove_dir(self.root.join(folder)).is_err() {
                break;
            }
        }
    }
}

impl Drop for Ledger {
    fn drop(&mut self) {
        if self.list.metadata().is_ok_and(|list| list.len() == 0) {
            let _ = fs::remove_file(self.root.join(NAME));
        }
        // A child process that is just being started has a copy of the descriptor, which would keep the lock.
        let _ = self.list.unlock();
    }
}
