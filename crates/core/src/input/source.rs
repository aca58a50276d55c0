//! Where the files that a scenario names come from. This crate does no I/O, so its caller supplies them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::error::InputError;
use crate::input::yaml::Document;

/// A tree of files, such as the disk or the suite that is built into the binary.
pub trait Source {
    fn bytes(&self, path: &Path) -> Result<Vec<u8>, InputError>;

    /// Lists the files at or below `path` in name order, without the files and folders that `skip` accepts.
    fn files(&self, path: &Path, skip: &dyn Fn(&Path) -> bool) -> Result<Vec<PathBuf>, InputError>;

    /// The files and folders in a folder.
    fn entries(&self, _folder: &Path) -> Vec<PathBuf> {
        Vec::new()
    }

    /// What is at a path, or at the end of the link there.
    fn entry_at(&self, _path: &Path) -> Option<Entry> {
        None
    }

    /// Like [`Self::bytes`], for a caller that has its own limit on the size.
    fn all_bytes(&self, path: &Path) -> Result<Vec<u8>, InputError> {
        self.bytes(path)
    }

    /// Finds a module whose `source` is no plain local path.
    fn module(&self, call: &ModuleCall) -> Result<ModuleFolder, InputError> {
        Err(InputError::new(format!("module \"{}\" is not local", call.key)))
    }

    fn document(&self, path: &Path) -> Result<Document, InputError> {
        Document::decode(path.display().to_string(), &self.bytes(path)?)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Entry {
    File {
        size: u64,
        is_program: bool,
    },
    /// With its path that has no link in it.
    Folder(PathBuf),
}

pub struct ModuleCall {
    /// The names of the calls that lead to it, with dots between.
    pub key: String,
    /// `None` if only the engine can work it out.
    pub source: Option<String>,
    pub version: Option<String>,
}

pub struct ModuleFolder {
    pub folder: PathBuf,
    /// The folder of all that was downloaded with it, if it was.
    pub package: Option<PathBuf>,
}

/// Files in memory, for scenarios that are generated.
impl Source for BTreeMap<PathBuf, Vec<u8>> {
    fn bytes(&self, path: &Path) -> Result<Vec<u8>, InputError> {
        self.get(path).cloned().ok_or_else(|| missing(path))
    }

    fn files(&self, path: &Path, skip: &dyn Fn(&Path) -> bool) -> Result<Vec<PathBuf>, InputError> {
        let is_listed =
            |file: &&PathBuf| file.starts_with(path) && !file.ancestors().take_while(|it| *it != path).any(skip);
        let files: Vec<_> = self.keys().filter(is_listed).cloned().collect();
        if files.is_empty() { Err(missing(path)) } else { Ok(files) }
    }

    fn entries(&self, folder: &Path) -> Vec<PathBuf> {
        let names = self.keys().filter_map(|file| file.strip_prefix(folder).ok()?.iter().next());
        let mut entries: Vec<_> = names.map(|name| folder.join(name)).collect();
        entries.dedup();
        entries
    }

    fn entry_at(&self, path: &Path) -> Option<Entry> {
        match self.get(path) {
            Some(bytes) => Some(Entry::File { size: bytes.len() as u64, is_program: false }),
            None => self.keys().any(|file| file.starts_with(path)).then(|| Entry::Folder(path.to_owned())),
        }
    }
}

fn missing(path: &Path) -> InputError {
    InputError::new(format!("cannot read {}: there is no such file", path.display()))
}
