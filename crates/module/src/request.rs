//! What the user asks to have tested.

use std::path::PathBuf;
use std::str::FromStr;

use tfconform_core::error::InputError;
use tfconform_core::hcl::normalize;
use tfconform_core::spec::{EngineSpec, ProviderName};

use crate::MockFile;

#[derive(Clone, Debug, Default)]
pub struct Request {
    /// The module's folder, as the user wrote it.
    pub folder: PathBuf,
    /// The same folder from the root of the file system.
    pub absolute: PathBuf,
    /// The name of one file in the folder that stands for the whole module and is applied once.
    pub only_file: Option<PathBuf>,
    /// For each set of inputs, its files from the lowest layer up.
    pub var_files: Vec<Vec<PathBuf>>,
    pub vars: Vec<Assignment>,
    /// What `TF_VAR_` variables give.
    pub environment: Vec<Assignment>,
    /// Files of Kubernetes objects that the module expects to exist.
    pub setup: Vec<PathBuf>,
    /// The earlier revision, as `--from` was given.
    pub from: Option<EarlierRevision>,
    pub mocks: MockFile,
    pub mocks_file: Option<PathBuf>,
    /// The absolute path of a folder for each address of a remote module or of a chart repository.
    pub sources: Vec<(String, PathBuf)>,
    pub workspace: Option<String>,
    pub engines: Engines,
    /// The engine that fetches remote modules. `None` if nothing may be fetched.
    pub fetcher: Option<EngineSpec>,
    /// Whether provisioners and the like may run.
    pub allow_code: bool,
    /// The providers for which the user has named a binary or a version.
    pub providers: Vec<ProviderName>,
    /// Whether a finding is saved with copies of the module and its inputs.
    pub bundle: bool,
    /// Whether it comes from a saved finding.
    pub is_repeat: bool,
}

/// Which engines are to read the module. Only OpenTofu reads `.tofu` files.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Engines {
    #[default]
    Tofu,
    Terraform,
    Both,
}

impl Request {
    /// Whether its findings take the place of those that were saved before.
    pub fn saves_findings(&self) -> bool {
        self.bundle || !self.is_repeat
    }

    pub(crate) fn name(&self) -> String {
        self.only_file.iter().fold(self.folder.clone(), |folder, file| folder.join(file)).display().to_string()
    }

    /// The folder that `--source` gives for an address, and that of the module, since the address may go on with a
    /// subfolder or a query.
    pub(crate) fn source_for(&self, address: &str) -> Option<(&PathBuf, PathBuf)> {
        self.sources.iter().find_map(|(given, folder)| {
            let rest = address.strip_prefix(given.as_str())?.split('?').next()?;
            (rest.is_empty() || rest.starts_with("//"))
                .then(|| (folder, normalize(&folder.join(rest.trim_start_matches('/')))))
        })
    }
}

/// `NAME=VALUE`, as `--var` takes it.
#[derive(Clone, Debug)]
pub struct Assignment {
    pub name: String,
    pub value: String,
}

impl FromStr for Assignment {
    type Err = InputError;

    fn from_str(text: &str) -> Result<Self, InputError> {
        let (name, value) = text.split_once('=').ok_or_else(|| InputError::new("write NAME=VALUE"))?;
        Ok(Self { name: name.trim().to_owned(), value: value.to_owned() })
    }
}

/// What `--from` takes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum EarlierRevision {
    Folder(PathBuf),
    Git(String),
}

impl std::str::FromStr for EarlierRevision {
    type Err = InputError;

    fn from_str(text: &str) -> Result<Self, InputError> {
        match text.strip_prefix("git:") {
            _ if text.is_empty() || text == "git:" => Err(InputError::new("write a folder, or git:REVISION")),
            Some(revision) => Ok(Self::Git(revision.to_owned())),
            None => Ok(Self::Folder(text.into())),
        }
    }
}

impl std::fmt::Display for EarlierRevision {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Folder(folder) => write!(f, "{}", folder.display()),
            Self::Git(revision) => write!(f, "git:{revision}"),
        }
    }
}
