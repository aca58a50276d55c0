//! A record of the files in an entry of the cache, by which a later run notices damage.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;
use std::time::SystemTime;

use ring::digest;
use serde::{Deserialize, Serialize};

const FILE: &str = ".seal.json";

#[derive(Serialize, Deserialize)]
struct Sealed {
    length: u64,
    modified: SystemTime,
    sha256: String,
}

pub(super) fn write(entry: &Path, names: &[&str]) -> io::Result<()> {
    let mut seal = BTreeMap::new();
    for name in names {
        let path = entry.join(name);
        let metadata = fs::metadata(&path)?;
        seal.insert(name, Sealed { length: metadata.len(), modified: metadata.modified()?, sha256: sha256(&path)? });
    }
    fs::write(entry.join(FILE), serde_json::to_vec(&seal)?)
}

/// Whether an entry is there and is as it was made. One that has no seal is taken on trust.
pub(super) fn is_whole(entry: &Path) -> bool {
    let Ok(bytes) = fs::read(entry.join(FILE)) else { return entry.exists() };
    let Ok(seal) = serde_json::from_slice::<BTreeMap<String, Sealed>>(&bytes) else { return false };
    seal.iter().all(|(name, sealed)| sealed.fits(&entry.join(name)).unwrap_or(false))
}

impl Sealed {
    /// Reading every tool would slow each run, so only a file that has been written or copied since is read.
    fn fits(&self, path: &Path) -> io::Result<bool> {
        let metadata = fs::metadata(path)?;
        Ok(metadata.len() == self.length && (metadata.modified()? == self.modified || sha256(path)? == self.sha256))
    }
}

fn sha256(path: &Path) -> io::Result<String> {
    let mut file = File::open(path)?;
    let mut hash = digest::Context::new(&digest::SHA256);
    let mut buffer = vec![0; 1 << 20];
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(hex::encode(hash.finish())),
            count => hash.update(&buffer[..count]),
        }
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::restored_from_a_copy(Some("program"), true)]
    #[case::overwritten(Some("pr0gram"), false)]
    #[case::cut_off(Some("pro"), false)]
    #[case::removed(None, false)]
    fn an_entry_is_whole_while_its_files_have_their_content(#[case] content: Option<&str>, #[case] expected: bool) {
        let entry = tempfile::tempdir().unwrap();
        let path = entry.path().join("tool");
        fs::write(&path, "program").unwrap();
        File::open(&path).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
        write(entry.path(), &["tool"]).unwrap();
        assert!(is_whole(entry.path()));
        match content {
            Some(content) => fs::write(&path, content).unwrap(),
            None => fs::remove_file(&path).unwrap(),
        }
        assert_eq!(is_whole(entry.path()), expected);
    }
}
