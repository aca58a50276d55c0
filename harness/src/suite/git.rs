//! The files of one git revision, read from the repository's objects. The checkout and its index are not touched.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tfconform_core::error::InputError;
use tfconform_core::hcl::normalize;
use tfconform_core::scenario::Source;
use tfconform_runner::files::MAX_FILE_BYTES;

const MOST_LINKS: usize = 40;

struct Blob {
    id: String,
    size: u64,
    is_link: bool,
}

/// Each file has the absolute path that it would have in the checkout.
pub(super) struct GitRevision {
    top: PathBuf,
    revision: String,
    blobs: BTreeMap<PathBuf, Blob>,
}

fn git(folder: &Path, arguments: &[&str]) -> Result<Vec<u8>, InputError> {
    let output = Command::new("git").current_dir(folder).args(arguments).stdin(Stdio::null()).output();
    let output = output.map_err(|error| InputError::new(format!("--from git: cannot run git: {error}")))?;
    match output.status.success() {
        true => Ok(output.stdout),
        false => Err(InputError::new(format!("--from git: {}", String::from_utf8_lossy(&output.stderr).trim()))),
    }
}

impl GitRevision {
    /// `folder` is any absolute path in the checkout.
    pub fn open(folder: &Path, revision: &str) -> Result<Self, InputError> {
        let up = git(folder, &["rev-parse", "--show-cdup"])?;
        let top = normalize(&folder.join(OsStr::from_bytes(up.trim_ascii())));
        let listing = git(&top, &["ls-tree", "-r", "-l", "-z", "--end-of-options", revision])
            .map_err(|error| error.hint("in a shallow clone, fetch the revision first"))?;
        let blob = |line: &[u8]| {
            let (facts, name) = line.split_at(line.iter().position(|byte| *byte == b'\t')?);
            let [mode, "blob", id, size] = Vec::from_iter(str::from_utf8(facts).ok()?.split_whitespace())[..] else {
                return None;
            };
            Some((
                top.join(OsStr::from_bytes(&name[1..])),
                Blob { id: id.to_owned(), size: size.parse().ok()?, is_link: mode == "120000" },
            ))
        };
        Ok(Self {
            blobs: listing.split(|byte| *byte == 0).filter_map(blob).collect(),
            top,
            revision: revision.to_owned(),
        })
    }

    fn unreadable(&self, path: &Path, why: &str) -> InputError {
        InputError::new(format!(
            "cannot read {}:{}: {why}",
            self.revision,
            path.strip_prefix(&self.top).unwrap_or(path).display()
        ))
    }

    /// The path without any link in it.
    fn resolve(&self, path: &Path) -> Result<PathBuf, InputError> {
        let mut real = normalize(path);
        for _ in 0..MOST_LINKS {
            let link = real.ancestors().find_map(|it| Some((it, self.blobs.get(it).filter(|blob| blob.is_link)?)));
            let Some((link, blob)) = link else { return Ok(real) };
            let target = link.with_file_name(OsStr::from_bytes(&git(&self.top, &["cat-file", "blob", &blob.id])?));
            real = normalize(&target.join(real.strip_prefix(link).unwrap_or(&real)));
        }
        Err(self.unreadable(path, "its links go round in a circle"))
    }

    fn list(&self, path: &Path, skip: &dyn Fn(&Path) -> bool, depth: usize) -> Result<Vec<PathBuf>, InputError> {
        let (real, mut files) = (self.resolve(path)?, Vec::new());
        for (file, blob) in self.blobs.range(real.clone()..).take_while(|(file, _)| file.starts_with(&real)) {
            let named: PathBuf = path.iter().chain(file.strip_prefix(&real).unwrap_or(file)).collect();
            match named.ancestors().take_while(|it| *it != path).any(skip) {
                true => {}
                false if !blob.is_link => files.push(named),
                false if depth < MOST_LINKS => files.extend(self.list(&named, skip, depth + 1)?),
                false => return Err(self.unreadable(path, "its links go round in a circle")),
            }
        }
        Ok(files)
    }
}

impl Source for GitRevision {
    fn bytes(&self, path: &Path) -> Result<Vec<u8>, InputError> {
        match self.blobs.get(&self.resolve(path)?) {
            Some(blob) if blob.size <= MAX_FILE_BYTES => git(&self.top, &["cat-file", "blob", &blob.id]),
            Some(_) => {
                Err(self.unreadable(path, &format!("it is larger than the limit of {} MiB", MAX_FILE_BYTES >> 20)))
            }
            None => Err(self.unreadable(path, "there is no such file")),
        }
    }

    fn files(&self, path: &Path, skip: &dyn Fn(&Path) -> bool) -> Result<Vec<PathBuf>, InputError> {
        self.list(path, skip, 0)
    }
}
