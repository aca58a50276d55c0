//! A user's own module: reading it, the copy that the engine gets, its inputs, and findings in its terms.

mod assets;
mod attribution;
mod copy;
mod excuses;
mod failures;
mod inputs;
mod locate;
mod lock_file;
mod moved;
mod namespaces;
mod origin;
mod providers;
mod refusals;
mod revision;
mod tree;
mod trials;
mod unused;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::error::{Error, InputError, Place};
use crate::fate::Revision;
use crate::hcl::Address;
use crate::moves::Moves;
use crate::observation::Diagnostic;
use crate::source::Source;
use crate::spec::ProviderName;
pub use inputs::Assignment;
pub use namespaces::{Namespaces, namespace};
pub use origin::Origin;
use providers::Constraint;
pub use revision::{Earlier, EarlierRevision};
use tree::Tree;
pub use trials::{Trial, TrialKind};

/// The name of the `module` block by which a generated root module calls the user's.
const CALL: &str = "under_test";

/// The tag of every scenario that is generated from a module.
pub const TAG: &str = "module";

/// What the user asks to have tested.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// The module's folder, as the user wrote it.
    pub folder: PathBuf,
    /// The same folder from the root of the file system.
    pub absolute: PathBuf,
    /// The name of one file in the folder that stands for the whole module and is applied once.
    pub only_file: Option<PathBuf>,
    pub var_files: Vec<PathBuf>,
    pub vars: Vec<Assignment>,
    /// Files of Kubernetes objects that the module expects to exist.
    pub setup: Vec<PathBuf>,
    /// The earlier revision, as `--from` was given.
    pub from: Option<EarlierRevision>,
    /// Whether provisioners and the like may run.
    pub allow_code: bool,
    /// The providers for which the user has named a binary or a version.
    pub providers: Vec<ProviderName>,
    /// Whether a finding is saved with copies of the module and its inputs.
    pub bundle: bool,
    /// Whether it comes from a saved finding.
    pub is_repeat: bool,
}

impl Request {
    /// Whether its findings take the place of those that were saved before.
    pub fn saves_findings(&self) -> bool {
        self.bundle || !self.is_repeat
    }
    fn name(&self) -> String {
        self.only_file.iter().fold(self.folder.clone(), |folder, file| folder.join(file)).display().to_string()
    }
}

/// A module that is ready to be tested.
#[derive(Debug)]
pub struct Module {
    /// Its folder or its only file, as messages name it.
    pub name: String,
    pub request: Request,
    tree: Tree,
    /// Before anything was taken out of it.
    as_written: Tree,
    earlier: Option<Box<Module>>,
    revision: Revision,
    moves: Moves,
    variables: inputs::Variables,
    /// The copy for the engine, by path from the generated root module.
    pub files: BTreeMap<PathBuf, Vec<u8>>,
    pub trials: Vec<Trial>,
    /// What the user should know about how the module was read.
    pub notes: Vec<String>,
    constraints: Vec<Constraint>,
    /// The source address of each provider that it requires, with the place that says so.
    pub sources: Vec<(String, Place)>,
    call: copy::Call,
    /// The user's file behind each configuration file of the copy.
    originals: BTreeMap<PathBuf, crate::hcl::File>,
}

impl Module {
    pub fn read(source: &dyn Source, request: &Request, earlier: Option<&Earlier<'_>>) -> Result<Self, Error> {
        let tree = Tree::read(source, request)?;
        let declared = inputs::variables(&tree);
        let Some((earlier, from)) = earlier.zip(request.from.as_ref()) else {
            let mut module = Self::of_tree(tree, [source; 2], request, &declared, copy::FOLDER)?;
            module.notes.extend(
                request
                    .from
                    .iter()
                    .map(|from| format!("{from} has no module in {}, so there is nothing to start from", module.name)),
            );
            return Ok(module);
        };
        let its_request = earlier.request(request);
        let its_tree = Tree::read(earlier.source, &its_request)?;
        let its_declared = inputs::variables(&its_tree);
        let of_both = its_declared.clone().into_iter().chain(declared.clone()).collect();
        let mut module = Self::of_tree(tree, [source; 2], request, &of_both, copy::FOLDER)?;
        let of_both = declared.clone().into_iter().chain(its_declared.clone()).collect();
        let earlier = Self::of_tree(its_tree, [earlier.source, source], &its_request, &of_both, copy::EARLIER_FOLDER)?;
        module.trials.extend(revision::trials(&earlier, &module));
        module.originals.extend(earlier.originals.clone());
        module.revision = revision::describe(from.to_string(), [&its_declared, &declared]);
        Ok(Self { earlier: Some(earlier.into()), ..module })
    }

    fn of_tree(
        mut tree: Tree,
        [source, given]: [&dyn Source; 2],
        request: &Request,
        declared: &inputs::Variables,
        folder: &'static str,
    ) -> Result<Self, Error> {
        let (as_written, constraints, sources) =
            (tree.clone(), providers::constraints(&tree), providers::sources(&tree));
        providers::disconnect(&mut tree);
        unused::remove(&mut tree, &request.providers);
        all_or_errors(refusals::of(&tree, request))?;
        let inputs = inputs::Inputs::read([source, given], request, declared, inputs::variables(&tree))?;
        let mut trials = trials::of(&inputs, request);
        let copy::Copied { files, call, originals } = copy::make(source, &tree, &mut trials, folder)?;
        let mut notes = inputs.notes;

        notes.extend(lock_file::note(source, &tree));
        Ok(Self {
            name: request.name(),
            moves: moved::of(&as_written),
            as_written,
            earlier: None,
            revision: Revision::default(),
            tree,
            variables: inputs.variables,
            files,
            trials,
            notes,
            originals,
            request: request.clone(),
            sources,
            constraints,
            call,
        })
    }

    /// The absolute path of its folder.
    pub fn folder(&self) -> &Path {
        &self.tree.root
    }

    pub fn is_sensitive(&self, input: &str) -> bool {
        // An input that only served the connection is no longer among them, and may be a credential.
        self.variables.get(input).is_none_or(|variable| variable.is_sensitive)
    }

    /// Whether the resource at an address from the generated root module has `prevent_destroy`.
    pub(crate) fn protects(&self, address: &str) -> bool {
        let own = address.strip_prefix(&format!("module.{CALL}.")).and_then(Address::parse);
        own.is_some_and(|address| locate::is_protected(&self.as_written, &address))
    }

    /// The files of the copy that stand for the user's own.
    pub fn copy(&self) -> impl Iterator<Item = (&PathBuf, &Vec<u8>)> {
        self.files.iter().filter(|(path, _)| path.starts_with(copy::FOLDER))
    }

    /// The place in the user's files that the engine points at.
    fn place_of(&self, error: &Diagnostic) -> Option<Place> {
        let Place { file, line, column, .. } = error.place.as_ref()?;
        Some(self.originals.get(Path::new(file))?.place_at(*line, *column))
    }

    /// An error of the engine's or a provider's, with the user's own files and addresses in place of the copy's.
    fn describe(&self, error: &Diagnostic) -> String {
        let mut text = error.text();
        for (copy, original) in &self.originals {
            text = text.replace(&format!(" {}:", copy.display()), &format!(" {}:", original.name()));
        }
        let place = self.place_of(error);
        text.extend(error.address.iter().map(|address| format!("\nAbout {address}")));
        text.extend(place.iter().map(|place| format!("\nAt {place}")));
        let line = place.iter().map(|place| place.text.trim()).filter(|line| line.len() <= Place::LONGEST_TEXT);
        text.extend(line.map(|line| format!(": {line}")));
        text.replace(&format!("module.{CALL}."), "")
    }
}

fn all_or_errors(errors: Vec<InputError>) -> Result<(), Error> {
    if errors.is_empty() { Ok(()) } else { Err(Error::Input(errors)) }
}

#[cfg(test)]
mod tests;
