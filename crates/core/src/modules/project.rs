//! A tree of files with a root module in it, in which the engine runs as it would in the user's own folders.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use crate::hcl::{Address, Config};

/// The variable file in the root module's folder that has a step's inputs.
pub const INPUTS_FILE: &str = "tfconform.auto.tfvars";

/// Each path is absolute. The runner puts the whole tree below a folder of its own.
#[derive(Clone, Debug, Default)]
pub struct Project {
    pub files: BTreeMap<PathBuf, Content>,
    /// The folder in which the engine runs.
    pub root: PathBuf,
    /// By their folders.
    pub modules: BTreeMap<PathBuf, ProjectModule>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Content {
    pub bytes: Arc<[u8]>,
    pub is_program: bool,
}

impl From<String> for Content {
    fn from(text: String) -> Self {
        Self { bytes: text.into_bytes().into(), is_program: false }
    }
}

#[derive(Clone, Debug, Default)]
pub struct ProjectModule {
    pub config: Config,
    /// Those of its blocks that an override file can change: each is in native syntax, and has no override yet.
    pub changeable: Config,
    /// The folder of each module that it calls.
    pub calls: BTreeMap<String, PathBuf>,
    /// The `TYPE.NAME` of each resource that had `prevent_destroy`, which the files no longer have.
    pub protected: BTreeSet<String>,
}

impl Project {
    pub fn root_module(&self) -> Option<&ProjectModule> {
        self.modules.get(&self.root)
    }

    /// The module that declares a resource.
    pub fn module_of(&self, address: &Address) -> Option<&ProjectModule> {
        address.modules.iter().try_fold(self.root_module()?, |module, call| self.modules.get(module.calls.get(call)?))
    }

    pub fn protects(&self, address: &str) -> bool {
        Address::parse(address).is_some_and(|address| {
            let symbol = format!("{}.{}", address.resource_type, address.name);
            self.module_of(&address).is_some_and(|module| module.protected.contains(&symbol))
        })
    }
}
