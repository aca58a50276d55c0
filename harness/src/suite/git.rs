//! The files as they would be after a checkout of a git revision. The user's checkout and its index are not touched.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;
use tfconform_core::error::InputError;
use tfconform_core::hcl::normalize;
use tfconform_core::input::source::{Entry, Source};
use tfconform_runner::files::Disk;

/// Each file has the absolute path that it would have in the checkout.
pub(super) struct GitRevision {
    top: PathBuf,
    /// Where git has checked the revision out.
    checkout: PathBuf,
    /// The files that a checkout would leave as they are, whatever line ends it gives a new one.
    unchanged: BTreeSet<PathBuf>,
    /// The files and folders that git ignores, which serve every revision.
    ignored: BTreeSet<PathBuf>,
    /// The submodules whose files at that revision are not at hand.
    absent: BTreeSet<PathBuf>,
    temporary: TempDir,
}

fn failed(cause: impl std::fmt::Display) -> InputError {
    InputError::new(format!("--from git: {cause}"))
}

/// Runs git with the repository's own index, or with another.
fn git(folder: &Path, index: Option<&Path>, arguments: &[&str]) -> Result<Vec<u8>, InputError> {
    let mut command = Command::new("git");
    command
        .current_dir(folder)
        .args(["-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false"])
        .args(arguments);
    command.envs(index.map(|index| ("GIT_INDEX_FILE", index))).stdin(Stdio::null());
    let output = command.output().map_err(|error| failed(format!("cannot run git: {error}")))?;
    if output.status.success() {
        Ok(output.stdout)
    } else {
        Err(failed(String::from_utf8_lossy(&output.stderr).trim()))
    }
}

fn records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|byte| *byte == 0).filter(|record| !record.is_empty())
}

/// The mode, the object's id and the path of each entry that `ls-files --stage` prints.
fn staged(output: &[u8]) -> impl Iterator<Item = (&str, &str, &Path)> {
    records(output).filter_map(|record| {
        let (facts, path) = record.split_at(record.iter().position(|byte| *byte == b'\t')?);
        let mut facts = str::from_utf8(facts).ok()?.split(' ');
        Some((facts.next()?, facts.next()?, Path::new(OsStr::from_bytes(path.get(1..)?))))
    })
}

impl GitRevision {
    /// `folder` is any absolute path in the checkout.
    pub fn open(folder: &Path, revision: &str) -> Result<Self, InputError> {
        let up = git(folder, None, &["rev-parse", "--show-cdup"])?;
        let top = normalize(&folder.join(OsStr::from_bytes(up.trim_ascii())));
        let tree = git(&top, None, &["rev-parse", "--verify", "--end-of-options", &format!("{revision}^{{tree}}")])
            .map_err(|_| {
                failed(format!("there is no revision {revision}")).hint("in a shallow clone, fetch the revision first")
            })?;
        let temporary = TempDir::with_prefix("tfconform-git-").map_err(failed)?;
        let checkout = temporary.path().canonicalize().map_err(failed)?.join("files");
        let (unchanged, ignored, absent) = Default::default();
        let mut revision = Self { top: top.clone(), checkout, unchanged, ignored, absent, temporary };
        revision.check_out(&top, String::from_utf8_lossy(&tree).trim())?;
        Ok(revision)
    }

    fn check_out(&mut self, repository: &Path, tree: &str) -> Result<(), InputError> {
        const SUBMODULE: &str = "160000";
        let folder = TempDir::new_in(self.temporary.path()).map_err(failed)?;
        let index = folder.path().join("index");
        let run = |arguments: &[&str]| git(repository, Some(&index), arguments);
        let paths = |output: &[u8]| -> BTreeSet<_> {
            records(output).map(|it| repository.join(OsStr::from_bytes(it))).collect()
        };
        run(&["read-tree", tree])?;
        run(&["checkout-index", "--all", &format!("--prefix={}/", self.in_checkout(repository).display())])?;
        // It fails if any file differs, which is the next command's business.
        let _ = run(&["update-index", "-q", "--refresh"]);
        let changed = paths(&run(&["diff-files", "--name-only", "--ignore-submodules", "-z"])?);
        let ignored = ["ls-files", "--others", "--ignored", "--exclude-standard", "--directory", "-z"];
        self.ignored.extend(paths(&git(repository, None, &ignored)?));

        let present = git(repository, None, &["ls-files", "--stage", "-z"])?;
        for (mode, id, name) in staged(&run(&["ls-files", "--stage", "-z"])?) {
            let path = repository.join(name);
            if mode != SUBMODULE {
                self.unchanged.extend(Some(path).filter(|path| !changed.contains(path)));
            } else if path.join(".git").exists() {
                if self.check_out(&path, id).is_err() {
                    self.absent.insert(path);
                }
            // One that was never checked out, and has not moved, is as empty as it is now.
            } else if !staged(&present).any(|entry| entry == (mode, id, name)) {
                self.absent.insert(path);
            }
        }
        Ok(())
    }

    fn in_checkout(&self, path: &Path) -> PathBuf {
        path.strip_prefix(&self.top).map_or_else(|_| path.to_owned(), |below| self.checkout.join(below))
    }

    fn in_repository(&self, path: PathBuf) -> PathBuf {
        path.strip_prefix(&self.checkout).map(|below| self.top.join(below)).unwrap_or(path)
    }

    /// Where on the disk a path's file or folder is.
    fn locate(&self, path: &Path) -> PathBuf {
        let own = self.in_checkout(path);
        if let Ok(real) = own.canonicalize() {
            let original = self.in_repository(real.clone());
            return if self.unchanged.contains(&original) { original } else { real };
        }
        // A link that leads nowhere here may lead out of the repository, or to a file that git ignores.
        let is_shared = |path: &Path| self.ignored.contains(path) || self.in_checkout(path).is_symlink();
        let is_above_one = self.ignored.range(path.to_owned()..).next().is_some_and(|next| next.starts_with(path));
        if path.ancestors().any(is_shared) || is_above_one || path.ends_with(".git") { path.to_owned() } else { own }
    }

    fn refuse_absent(&self, path: &Path) -> Result<(), InputError> {
        match self.absent.iter().find(|submodule| path.starts_with(submodule)) {
            Some(submodule) => {
                Err(failed(format!("the submodule {} is not there at that revision", submodule.display()))
                    .hint("check it out, and fetch its commit"))
            }
            None => Ok(()),
        }
    }
}

impl Source for GitRevision {
    fn bytes(&self, path: &Path) -> Result<Vec<u8>, InputError> {
        self.refuse_absent(path).and_then(|()| Disk.bytes(&self.locate(path)))
    }

    fn all_bytes(&self, path: &Path) -> Result<Vec<u8>, InputError> {
        self.refuse_absent(path).and_then(|()| Disk.all_bytes(&self.locate(path)))
    }

    fn files(&self, path: &Path, skip: &dyn Fn(&Path) -> bool) -> Result<Vec<PathBuf>, InputError> {
        self.refuse_absent(path)?;
        let (mut files, mut open) = (Vec::new(), vec![path.to_owned()]);
        let mut seen = BTreeSet::new();
        while let Some(path) = open.pop() {
            match self.entry_at(&path) {
                Some(Entry::File { .. }) => files.push(path),
                Some(Entry::Folder(real)) if seen.insert(real.clone()) => {
                    open.extend(self.entries(&path).into_iter().filter(|it| !skip(it)));
                }
                Some(Entry::Folder(_)) | None => {}
            }
        }
        files.sort();
        Ok(files)
    }

    fn entries(&self, folder: &Path) -> Vec<PathBuf> {
        let both = [Disk.entries(&self.in_checkout(folder)), Disk.entries(folder)].concat();
        let paths: BTreeSet<_> = both.iter().filter_map(|path| Some(folder.join(path.file_name()?))).collect();
        paths.into_iter().filter(|path| self.entry_at(path).is_some()).collect()
    }

    fn entry_at(&self, path: &Path) -> Option<Entry> {
        // As a file that cannot be read, it stops only a module that reaches it.
        if self.absent.contains(path) {
            return Some(Entry::File { size: 0, is_program: false });
        }
        match Disk.entry_at(&self.locate(path))? {
            Entry::Folder(real) => Some(Entry::Folder(self.in_repository(real))),
            file => Some(file),
        }
    }
}
