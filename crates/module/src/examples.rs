//! The sets of inputs that a module's examples and tests give it.

use std::collections::BTreeSet;
use std::path::Path;

use super::constants::Constants;
use super::tree::Folder;
use super::variables::{Values, Variables};
use super::{Engines, Request, tree};
use tfconform_core::error::Place;
use tfconform_core::hcl::{File, Node, is_configuration, normalize, quote, relative};
use tfconform_core::input::source::Source;

/// How far above a module its repository's examples may be.
const HIGHEST: usize = 3;
/// OpenTofu reads such a file in place of the `.tftest.hcl` of the same name.
const TOFU_TEST: &str = ".tofutest.hcl";

pub(crate) struct Example {
    pub name: String,
    /// Its folder or file, as messages name it.
    pub shown: String,
    pub values: Values,
    /// The inputs whose values could not be worked out, and so are made up or left out.
    pub guessed: BTreeSet<String>,
    /// The arguments of a local call for which the module has no variable.
    pub stale: Vec<(String, Place)>,
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// A test file's name without its ending, if an engine of the run reads it.
fn test_name(path: &Path, request: &Request) -> Option<String> {
    let name = name_of(path);
    let of_tofu = if request.engines == Engines::Terraform { None } else { name.strip_suffix(TOFU_TEST) };
    of_tofu.or(name.strip_suffix(".tftest.hcl")).map(str::to_owned)
}

/// What cannot be read is passed over, since the user has not asked for it.
pub(crate) fn of(source: &dyn Source, request: &Request, variables: &Variables) -> Vec<Example> {
    let (root, mut all) = (&request.absolute, Vec::new());
    let mut files = Vec::new();
    for (height, top) in root.ancestors().take(HIGHEST + 1).enumerate() {
        let is_for_examples = |name: &str| name.starts_with("example") || (name.starts_with("test") && height == 0);
        let is_skipped = |path: &Path| {
            let name = name_of(path);
            name.starts_with('.')
                || (path.parent() == Some(top) && !is_for_examples(&name))
                || path.iter().count() > top.iter().count() + 4
        };
        let skip = |path: &Path| is_skipped(path) && !(height == 0 && test_name(path, request).is_some());
        files.extend(source.files(top, &skip).unwrap_or_default());
        if source.entries(top).iter().any(|it| it.ends_with(".git")) {
            break;
        }
    }
    for folder in BTreeSet::from_iter(files.iter().filter(|it| is_configuration(it)).filter_map(|it| it.parent())) {
        if let Some(module) = tree::read_folder(source, folder, folder, request).ok().filter(|_| folder != root) {
            all.extend(of_folder(source, request, variables, folder, &module));
        }
    }
    for path in &files {
        let Some(name) = test_name(path, request) else { continue };
        let for_tofu = path.with_file_name(format!("{name}{TOFU_TEST}"));
        let is_shadowed = *path != for_tofu && files.contains(&for_tofu) && request.engines != Engines::Terraform;
        if !is_shadowed && let Ok(file) = source.document(path).and_then(File::configuration) {
            all.extend(of_test(&file, &name, &name_of(path)));
        }
    }
    all.iter_mut().for_each(|it| it.values.retain(|name, _| variables.contains_key(name)));
    all.retain(|it| !it.values.is_empty() || !it.stale.is_empty());
    all
}

fn of_folder(
    source: &dyn Source,
    request: &Request,
    variables: &Variables,
    folder: &Path,
    module: &Folder,
) -> Vec<Example> {
    let from_root = relative(&request.absolute, folder);
    let is_it = |call: &Node| match call.child("source").and_then(Node::string) {
        Some(local) if tree::is_local(local) => normalize(&folder.join(local)) == request.absolute,
        // An example often calls its own module by the address under which that is published.
        Some(address) => match request.source_for(address) {
            Some((_, given)) => given == request.absolute,
            None => {
                folder.starts_with(&request.absolute)
                    && arguments(call).count() > 0
                    && arguments(call).all(|it| variables.contains_key(&it.name))
            }
        },
        None => false,
    };
    let calls = Vec::from_iter(module.blocks("module").filter(|(_, call)| is_it(call)));
    let files = source.files(folder, &|path| !name_of(path).ends_with(".tfvars")).unwrap_or_default();
    let files = files.iter().filter_map(|path| File::values(source.document(path).ok()?).ok());
    let given = files.flat_map(|file| {
        Vec::from_iter(file.config.nodes().iter().map(|it| (it.name.clone(), it.expression().into())))
    });
    let (own_name, own_path) = (quote(&name_of(folder)), from_root.to_string_lossy());
    let placed = |text: &str| text.replace("basename(path.cwd)", &own_name).replace("${path.module}", &own_path);
    let constants = Constants::of(module, &given.collect()).map(placed);
    let example = |(file, call): &(&File, &Node)| {
        let name =
            if calls.len() == 1 { name_of(folder) } else { format!("{}-{}", name_of(folder), call.labels().join("-")) };
        let shown = normalize(&request.folder.join(&from_root)).display().to_string();
        // What only an apply would give is made up as text, which cannot stand for a collection. Its default can.
        let fits = |name: &str, value: &str| {
            let default = variables.get(name).and_then(|it| it.default.as_ref());
            !(value.starts_with('"') && default.is_some_and(|it| it.starts_with(['{', '['])))
        };
        let mut example = Example { name, shown, values: Values::new(), guessed: BTreeSet::new(), stale: Vec::new() };
        // A call by a published address may be of another version.
        let is_local = call.child("source").and_then(Node::string).is_some_and(tree::is_local);
        for argument in arguments(call) {
            if is_local && !variables.contains_key(&argument.name) {
                example.stale.push((argument.name.clone(), Place { text: String::new(), ..file.place(argument) }));
            }
            let value = constants.expression(&placed(&argument.expression())).filter(|it| fits(&argument.name, it));
            if constants.has_made_up.take() || value.is_none() {
                example.guessed.insert(argument.name.clone());
            }
            example.values.extend(value.map(|value| (argument.name.clone(), value.into())));
        }
        example
    };
    calls.iter().map(example).collect()
}

pub(crate) fn arguments(call: &Node) -> impl Iterator<Item = &Node> {
    call.children
        .iter()
        .filter(|it| !matches!(&*it.name, "source" | "version" | "providers" | "count" | "for_each" | "depends_on"))
}

/// `shared` with the values of the `variables` blocks among the nodes of a test file or of one of its runs.
pub(crate) fn test_variables(nodes: &[Node], shared: &Values) -> Values {
    let constants = Constants::of(&Folder::default(), shared);
    let own = nodes.iter().filter(|it| it.name == "variables").flat_map(|it| &it.children);
    let own = own.filter_map(|it| Some((it.name.clone(), constants.expression(&it.expression())?.into())));
    shared.clone().into_iter().chain(own).collect()
}

/// Whether a `run` is of the module itself, and is meant to succeed.
pub(crate) fn is_meant_to_work(run: &Node) -> bool {
    run.child("module").is_none() && run.child("expect_failures").is_none()
}

fn of_test(file: &File, test: &str, file_name: &str) -> Vec<Example> {
    let shared = test_variables(file.config.nodes(), &Values::new());
    let runs = file.config.blocks("run").filter(|run| is_meant_to_work(run));
    let example = |run: &Node| {
        let values = test_variables(&run.children, &shared);
        let blocks = file.config.nodes().iter().chain(&run.children).filter(|it| it.name == "variables");
        let names = blocks.flat_map(|it| &it.children).map(|it| it.name.clone());
        Example {
            name: format!("{test}-{}", run.labels().join("-")),
            shown: file_name.to_owned(),
            guessed: names.filter(|name| !values.contains_key(name)).collect(),
            stale: Vec::new(),
            values,
        }
    };
    let mut all = Vec::from_iter(runs.map(example));
    all.dedup_by(|one, other| one.values == other.values);
    all
}
