//! Where scenario files come from: the disk, or the suite built into the binary.

use std::path::{Component, Path, PathBuf};

use include_dir::{Dir, DirEntry, include_dir};

use crate::error::InputError;
use crate::yaml::{self, Document};

static BUILT_IN: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/scenarios");
/// The name under which the built-in suite appears in paths, which is also its folder in the repository.
pub(super) const BUILT_IN_ROOT: &str = "scenarios";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Source {
    Disk,
    BuiltIn,
}

impl Source {
    pub fn bytes(self, path: &Path) -> Result<Vec<u8>, InputError> {
        match self {
            Self::Disk => yaml::read_bytes(path),
            Self::BuiltIn => {
                let file = BUILT_IN.get_file(inside_built_in(path)).ok_or_else(|| not_built_in(path))?;
                Ok(file.contents().to_vec())
            }
        }
    }

    pub fn document(self, path: &Path) -> Result<Document, InputError> {
        Document::decode(path.display().to_string(), &self.bytes(path)?)
    }

    /// The files at or below `path`, in name order, without entering folders that `skip` accepts.
    pub fn files(self, path: &Path, skip: impl Fn(&Path) -> bool) -> Result<Vec<PathBuf>, InputError> {
        let mut files = Vec::new();
        if self == Self::Disk {
            let walk = walkdir::WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
            for entry in walk.filter_entry(|entry| entry.depth() == 0 || !skip(entry.path())) {
                let entry = entry.map_err(|error| {
                    let cause = error.io_error().map_or_else(|| error.to_string(), ToString::to_string);
                    InputError::new(format!("cannot read {}: {cause}", error.path().unwrap_or(path).display()))
                })?;
                if entry.file_type().is_file() {
                    files.push(entry.into_path());
                }
            }
            return Ok(files);
        }
        let root = inside_built_in(path);
        let mut pending: Vec<_> = match BUILT_IN.get_entry(&root) {
            Some(DirEntry::File(_)) => return Ok(vec![path.to_owned()]),
            Some(DirEntry::Dir(folder)) => folder.entries().iter().collect(),
            None if root.as_os_str().is_empty() => BUILT_IN.entries().iter().collect(),
            None => return Err(not_built_in(path)),
        };
        while let Some(entry) = pending.pop() {
            match entry {
                _ if skip(entry.path()) => {}
                DirEntry::Dir(folder) => pending.extend(folder.entries()),
                DirEntry::File(file) => files.extend(file.path().strip_prefix(&root).map(|rest| path.join(rest))),
            }
        }
        files.sort();
        Ok(files)
    }
}

fn not_built_in(path: &Path) -> InputError {
    InputError::new(format!("{} is not in the built-in suite", path.display()))
}

fn inside_built_in(path: &Path) -> PathBuf {
    let mut inside = PathBuf::new();
    for component in path.components().skip(1) {
        match component {
            Component::ParentDir => _ = inside.pop(),
            other => inside.push(other),
        }
    }
    inside
}
