//! A user's own module: reading it, the copy that the engine gets, its inputs, and findings in its terms. Nothing here
//! does I/O.
//!
//! This crate is a part of tfconform and has no stable API of its own. Depend on `tfconform`.

mod assets;
mod attribution;
mod code;
mod constants;
mod copy;
mod defaults;
mod examples;
mod excuses;
mod expected;
mod failures;
mod inputs;
mod layout;
mod locate;
mod lock_file;
mod mocks;
mod module_trial;
mod moved;
mod origin;
mod providers;
mod reach;
mod refusals;
mod request;
mod revision;
mod scenarios;
mod tree;
mod trials;
mod types;
mod unused;
mod variables;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

use providers::Constraint;
use tfconform_core::error::{Error, InputError, Place};
use tfconform_core::fate::Revision;
use tfconform_core::hcl::{Address, Node, quote};
use tfconform_core::moves::Moves;
use tfconform_core::object::text;
use tfconform_core::observation::Diagnostic;
use tfconform_core::scenario::Beside;
use tfconform_core::source::Source;
use tfconform_core::spec::{ProviderName, ProviderSpec};
use tree::Tree;

pub use module_trial::ModuleTrial;
pub use request::{Assignment, EarlierRevision, Engines, Request};
pub use revision::Earlier;
pub use scenarios::{of_module, saved_files};
pub use trials::{Trial, TrialKind};

/// The name of the `module` block by which a generated root module calls the user's.
const CALL: &str = "under_test";

/// The tag of every scenario that is generated from a module.
pub const TAG: &str = "module";

/// A text with each address as the user's module has it, without the generated root's call.
fn own_address(text: &str) -> String {
    text.replace(&format!("module.{CALL}."), "")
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
    variables: variables::Variables,
    /// The copy for the engine, and the same with that of the earlier revision.
    pub beside: Arc<Beside>,
    beside_earlier: Option<Arc<Beside>>,
    /// Those that really run, in order of first use.
    pub providers: Vec<ProviderName>,
    /// A version that its syntax asks for in place of the default.
    pub preferred: Option<ProviderSpec>,
    mocks: Vec<tfconform_core::mock::Mock>,
    hooks: Vec<code::Hook>,
    pub trials: Vec<Trial>,
    /// What the user should know about how the module was read.
    pub notes: Vec<String>,
    constraints: Vec<Constraint>,
    /// The source address of each provider that it requires, with the place that says so.
    pub sources: Vec<(String, Place)>,
    call: copy::Call,
    /// The user's file behind each configuration file of the copy.
    originals: BTreeMap<PathBuf, tfconform_core::hcl::File>,
}

impl Module {
    pub fn read(source: &dyn Source, request: &Request, earlier: Option<&Earlier<'_>>) -> Result<Self, Error> {
        let tree = Tree::read(source, request)?;
        let declared = variables::variables(&tree);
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
        let its_declared = variables::variables(&its_tree);
        let of_both = its_declared.clone().into_iter().chain(declared.clone()).collect();
        let mut module = Self::of_tree(tree, [source; 2], request, &of_both, copy::FOLDER)?;
        let of_both = declared.clone().into_iter().chain(its_declared.clone()).collect();
        let earlier = Self::of_tree(its_tree, [earlier.source, source], &its_request, &of_both, copy::EARLIER_FOLDER)?;
        module.trials.extend(revision::trials(&earlier, &module));
        module.originals.extend(earlier.originals.clone());
        module.revision = revision::describe(from.to_string(), [&its_declared, &declared]);
        let both = [&earlier.beside, &module.beside];
        let (files, links) =
            (both.iter().flat_map(|it| it.files.clone()).collect(), both.iter().flat_map(|it| it.links.clone()));
        let links = links
            .filter(|(place, _)| place.starts_with(copy::FOLDER) || place.starts_with(copy::EARLIER_FOLDER))
            .collect();
        let beside_earlier = Some(Arc::new(Beside::new(files, links)?));
        Ok(Self { earlier: Some(earlier.into()), beside_earlier, ..module })
    }

    fn of_tree(
        mut tree: Tree,
        [source, given]: [&dyn Source; 2],
        request: &Request,
        declared: &variables::Variables,
        folder: &'static str,
    ) -> Result<Self, Error> {
        let (as_written, constraints, sources) =
            (tree.clone(), providers::constraints(&tree), providers::sources(&tree));
        providers::disconnect(&mut tree, request);
        let (hooks, mut errors) = if request.allow_code { Default::default() } else { code::disarm(&mut tree) };
        unused::remove(&mut tree, &request.providers);
        let mocks = mocks::of(source, &mut tree, &as_written, request);
        errors.extend(refusals::of(&tree, request).into_iter().chain(providers::second_cluster(&as_written, request)));
        errors.extend(mocks::stray_targets(&request.mocks, &tree).into_iter().filter(|_| folder == copy::FOLDER));
        all_or_errors(errors)?;
        let inputs = inputs::Inputs::read([source, given], request, declared, variables::variables(&tree))?;
        let mut trials = trials::of(&inputs, request);
        let copy::Copied { files, links, call, originals } = copy::make(source, &tree, &mut trials, folder, request)?;
        let mut providers: Vec<ProviderName> = Vec::new();
        for (_, name) in tree
            .folders
            .values()
            .flat_map(|it| it.config().providers())
            .filter(|(_, name)| !providers::is_mocked(name, request))
        {
            providers.extend(Some(name.parse()?).filter(|it| !providers.contains(it)));
        }
        let preferred = providers::by_syntax(&tree).filter(|spec| !request.providers.contains(&spec.name));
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
            beside: Arc::new(Beside::new(files, links)?),
            beside_earlier: None,
            providers,
            preferred,
            mocks,
            hooks,
            trials,
            notes,
            originals,
            request: request.clone(),
            sources,
            constraints,
            call,
        })
    }

    /// Keeps the `import` blocks whose objects are among `setup`, and says that the others are left out.
    pub(crate) fn keep_imports_of(&mut self, setup: &[Value]) {
        let first = self.trials.first().and_then(|trial| trial.steps.first()).cloned().unwrap_or_default();
        let constants = constants::Constants::of(self.as_written.root(), &first);
        for (file, block) in self.as_written.root().blocks("import") {
            let (to, id) = (
                block.child("to").and_then(Node::reference),
                block.child("id").and_then(|it| constants.text(&it.expression())),
            );
            let is_there = |id: &String| {
                setup.iter().any(|it| {
                    id.split(['/', ',', '=']).any(|word| word == text(it, "/metadata/name"))
                        && (it["kind"] != "Namespace" || !id.contains('/'))
                })
            };
            match to.zip(id.filter(is_there)) {
                Some((to, id)) => {
                    self.call.imports += &format!("import {{\n  to = module.{CALL}.{to}\n  id = {}\n}}\n", quote(&id))
                }
                None => self.notes.push(format!(
                    "Leaving out the import at {}, since --setup does not give its object",
                    file.place(block)
                )),
            }
        }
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

    /// Whether its copy runs as an ordinary scenario, which has no mock and no workspace.
    pub fn stands_alone(&self) -> bool {
        self.mocks.is_empty() && self.request.workspace.is_none() && self.earlier.iter().all(|it| it.stands_alone())
    }

    /// The files of the copy that stand for the user's own.
    pub fn copy(&self) -> impl Iterator<Item = (&PathBuf, &Vec<u8>)> {
        self.beside.files.iter().filter(|(path, _)| path.starts_with(copy::FOLDER))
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
        own_address(&text)
    }
}

fn all_or_errors(errors: Vec<InputError>) -> Result<(), Error> {
    if errors.is_empty() { Ok(()) } else { Err(Error::Input(errors)) }
}

#[cfg(test)]
mod tests;
