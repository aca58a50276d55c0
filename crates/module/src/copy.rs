//! The copy of a module that the engine gets. Each file keeps its path, and each line its number.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tfconform_core::error::InputError;
use tfconform_core::hcl::{Config, File, Node, normalize, quote, relative};
use tfconform_core::input::source::Source;
use tfconform_core::input::yaml::Document;
use tfconform_core::modules::project::{Project, ProjectModule};

use crate::files::{self, Mentions};
use crate::tree::{Folder, PACKAGES, Tree, is_local};
use crate::{Request, mocks, providers};

const REQUIREMENTS: &str = "tfconform-providers.tf";
/// The name makes the engine merge it into the module's own blocks.
const OVERRIDES: &str = "zz-tfconform_override.tf";

#[derive(Debug, Default)]
pub(crate) struct Copied {
    pub project: Arc<Project>,
    /// The user's file behind each configuration file of the copy.
    pub originals: BTreeMap<PathBuf, File>,
    /// The `terraform` blocks that each module had, less its back end, by the path of the file that took their place.
    pub requirements: BTreeMap<PathBuf, String>,
    pub mentions: Mentions,
}

/// Whether a file of the copy is the harness's own, and would be written anew if the copy were tested.
pub(crate) fn is_generated(path: &Path) -> bool {
    path.ends_with(REQUIREMENTS) || path.ends_with(OVERRIDES)
}

/// `inputs` are the expressions that its inputs get. The module's own folder becomes `root`.
pub(crate) fn make(
    source: &dyn Source,
    [tree, as_written]: [&Tree; 2],
    inputs: &[&str],
    root: &Path,
    request: &Request,
) -> Result<Copied, InputError> {
    let place = |path: &Path| match tree.package_of(path) {
        Some((package, key)) => normalize(&Path::new(PACKAGES).join(key).join(relative(package, path))),
        None => normalize(&root.join(relative(&tree.root, path))),
    };
    let mut mentions = Mentions::of(tree, inputs);
    let files = files::gather(source, tree, &mut mentions, request.only_file.is_none())?;
    let files = files.into_iter().map(|(path, content)| (place(&path), content)).collect();
    let mut project = Project { files, root: root.to_owned(), modules: BTreeMap::new() };
    let (mut originals, mut own_requirements) = (BTreeMap::new(), BTreeMap::new());

    let in_use = providers::in_use(tree);
    for (path, mut folder) in tree.folders.clone() {
        let (at, is_root) = (place(&path), path == tree.root);
        let calls: BTreeMap<_, _> = folder.calls.iter().map(|(name, called)| (name.clone(), place(called))).collect();
        let own = Config::of(folder.blocks("terraform").map(|(_, block)| block.clone()));
        own_requirements.insert(at.join(REQUIREMENTS), own.to_string());
        let required = providers::take_requirements(&mut folder, &in_use);
        let requirements =
            providers::requirements_file(&required, &folder, is_root, request) + &mocks::declarations(&folder);
        let mut overrides = mocks::overrides(tree, &folder);
        if is_root {
            overrides += &outputs_for_a_root(&mut folder);
        }
        if is_root && !as_written.is_a_root() {
            keep_the_folder_s_name(&mut folder);
        }
        point_calls(&mut folder, &at, &calls);

        let generated = File::configuration(Document::new(REQUIREMENTS, &requirements))?.config;
        let module = ProjectModule {
            config: [folder.config(), generated].into_iter().collect(),
            changeable: if is_root { changeable(&folder) } else { Config::default() },
            calls,
            protected: protected(as_written, &path),
        };
        project.modules.insert(at.clone(), module);
        project.files.insert(at.join(REQUIREMENTS), requirements.into());
        if !overrides.is_empty() {
            project.files.insert(at.join(OVERRIDES), overrides.into());
        }
        for (name, file) in folder.files {
            project.files.insert(at.join(&name), file.text().into());
            originals.insert(at.join(name), file);
        }
    }
    Ok(Copied { project: Arc::new(project), originals, requirements: own_requirements, mentions })
}

/// Gives each call whose `source` does not lead to its module in the copy a local one that does.
fn point_calls(folder: &mut Folder, at: &Path, calls: &BTreeMap<String, PathBuf>) {
    let local_source = |trail: &[&Node]| {
        let [block, setting] = trail else { return None };
        let called =
            calls.get(&block.labels().join(".")).filter(|_| block.name == "module" && setting.name == "source")?;
        let leads_there = setting.string().is_some_and(|it| is_local(it) && normalize(&at.join(it)) == *called);
        (!leads_there).then(|| quote(&format!("./{}", relative(at, called).display())))
    };
    folder.remove(|trail| matches!(trail, [block, setting] if block.name == "module" && setting.name == "version"));
    for (_, file) in &mut folder.files {
        file.replace(local_source);
    }
}

/// A called module may give out a sensitive value unmarked, or an ephemeral one, and a root module may not. This takes
/// out the second kind, and returns the overrides that mark all others.
fn outputs_for_a_root(folder: &mut Folder) -> String {
    let is_ephemeral = |block: &Node| block.child("ephemeral").is_some_and(|it| it.reference() != Some("false"));
    folder.remove(|trail| matches!(trail, [block] if block.name == "output" && is_ephemeral(block)));
    let names: BTreeSet<_> = folder.blocks("output").map(|(_, block)| quote(&block.labels().join("."))).collect();
    names.iter().map(|name| format!("output {name} {{\n  sensitive = true\n}}\n")).collect()
}

/// In a root module `path.module` is `.`, where a called module has a path that ends in its folder's name.
fn keep_the_folder_s_name(folder: &mut Folder) {
    const NAME: &str = "basename(path.module)";
    let named = |trail: &[&Node]| {
        let source = trail.last()?.source().filter(|source| source.contains(NAME))?;
        Some(source.replace(NAME, "basename(abspath(path.module))"))
    };
    for (_, file) in &mut folder.files {
        file.replace(named);
    }
}

fn changeable(folder: &Folder) -> Config {
    let mut counts = BTreeMap::<_, usize>::new();
    for (_, block) in folder.nodes() {
        *counts.entry(block.symbol()).or_default() += 1;
    }
    let is_changeable = |(file, block): &(&File, &Node)| {
        let symbol = block.symbol();
        let is_real = block.name == "module" || (block.name == "resource" && !folder.mocked.contains(&symbol));
        is_real && !file.name().ends_with(".json") && counts.get(&symbol) == Some(&1)
    };
    Config::of(folder.nodes().filter(is_changeable).map(|(_, block)| block.clone()))
}

fn protected(as_written: &Tree, folder: &Path) -> BTreeSet<String> {
    let mut protected = BTreeSet::new();
    for (_, block) in as_written.folders.get(folder).into_iter().flat_map(|it| it.blocks("resource")) {
        match block.child("lifecycle").and_then(|it| it.child("prevent_destroy")).and_then(Node::reference) {
            Some("true") => protected.insert(block.symbol()),
            // An override comes later.
            Some(_) => protected.remove(&block.symbol()),
            None => false,
        };
    }
    protected
}
