//! Reads the user's files from the disk.

use std::fs::File;
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tfconform_core::error::InputError;
use tfconform_core::input::source::{Entry, Source};
use tfconform_core::input::yaml::Document;

/// The largest scenario, HCL, fixture or known-failures file.
pub const MAX_FILE_BYTES: u64 = 16 << 20;

pub fn read_bytes(path: &Path) -> Result<Vec<u8>, InputError> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| InputError::new(format!("cannot read {}: {error}", path.display())))?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        let limit = MAX_FILE_BYTES >> 20;
        return Err(InputError::new(format!("{} is larger than the limit of {limit} MiB", path.display())));
    }
    Ok(bytes)
}

/// Reads a text file.
pub fn read_document(path: &Path) -> Result<Document, InputError> {
    Disk.document(path)
}

/// Whether a file's name starts with a dot, as do those that editors and macOS leave beside the user's files.
pub fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

/// The file system, as a source of scenarios.
pub struct Disk;

impl Source for Disk {
    fn bytes(&self, path: &Path) -> Result<Vec<u8>, InputError> {
        read_bytes(path)
    }

    fn entries(&self, folder: &Path) -> Vec<PathBuf> {
        std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
    }

    fn entry_at(&self, path: &Path) -> Option<Entry> {
        let facts = path.metadata().ok()?;
        if facts.is_dir() {
            return path.canonicalize().ok().map(Entry::Folder);
        }
        facts.is_file().then(|| Entry::File { size: facts.len(), is_program: facts.permissions().mode() & 0o100 != 0 })
    }

    fn all_bytes(&self, path: &Path) -> Result<Vec<u8>, InputError> {
        std::fs::read(path).map_err(|error| InputError::new(format!("cannot read {}: {error}", path.display())))
    }

    fn files(&self, path: &Path, skip: &dyn Fn(&Path) -> bool) -> Result<Vec<PathBuf>, InputError> {
        let mut files = Vec::new();
        let walk = walkdir::WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
        // An editor's lock, such as `.#a.yaml`, is a link to nothing, which fails before the filter sees it.
        let is_passed_over = |error: &walkdir::Error| {
            error.depth() > 0 && error.path().is_some_and(|path| skip(path) || (is_hidden(path) && !path.exists()))
        };
        let entries = walk.filter_entry(|entry| entry.depth() == 0 || !skip(entry.path()));
        for entry in entries.filter(|entry| !entry.as_ref().is_err_and(is_passed_over)) {
            let entry = entry.map_err(|error| {
                let cause = error.io_error().map_or_else(|| error.to_string(), ToString::to_string);
                InputError::new(format!("cannot read {}: {cause}", error.path().unwrap_or(path).display()))
            })?;
            if entry.file_type().is_file() {
                files.push(entry.into_path());
            }
        }
        Ok(files)
    }
}
