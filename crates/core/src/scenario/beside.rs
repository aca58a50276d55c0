//! What lies beside a scenario's root module.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::error::InputError;
use crate::hcl::{Config, File, in_merging_order, is_configuration};
use crate::input::source::Source;

/// All by path from the work folder.
#[derive(Debug, Default)]
pub struct Beside {
    pub files: BTreeMap<PathBuf, Vec<u8>>,
    /// The configuration of each local module.
    pub modules: BTreeMap<PathBuf, Config>,
}

impl Beside {
    pub fn new(files: BTreeMap<PathBuf, Vec<u8>>) -> Result<Self, InputError> {
        let mut folders: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for path in files.keys().filter(|path| is_configuration(path)) {
            folders.entry(path.parent().map(PathBuf::from).unwrap_or_default()).or_default().push(path.clone());
        }
        let read = |path: PathBuf| Ok(File::configuration(files.document(&path)?)?.config);
        let module = |(folder, paths)| {
            Ok((folder, in_merging_order(paths, true).into_iter().map(read).collect::<Result<_, InputError>>()?))
        };
        let modules = folders.into_iter().map(module).collect::<Result<_, InputError>>()?;
        Ok(Self { files, modules })
    }
}
