//! The line of a module that is behind a finding: where the resource uses the input that was changed.

use std::collections::{BTreeMap, BTreeSet};

use super::tree::{Folder, Tree};
use tfconform_core::error::Place;
use tfconform_core::hcl::{Address, File, Node};

pub(crate) struct Location {
    /// The resource's block.
    pub block: Place,
    /// The setting in it that fits the finding best.
    pub setting: Place,
    /// The changed inputs that this setting depends on.
    pub inputs: BTreeSet<String>,
}

/// For each symbol of one module, the changed inputs of the module under test that it depends on.
#[derive(Clone)]
struct Dependents(BTreeMap<String, BTreeSet<String>>);

impl Dependents {
    fn of(&self, symbols: &BTreeSet<String>) -> BTreeSet<String> {
        symbols.iter().filter_map(|symbol| self.0.get(symbol)).flatten().cloned().collect()
    }

    fn of_inputs(tree: &Tree) -> Self {
        Self(tree.root().blocks("variable").map(|(_, it)| (it.symbol(), [it.labels().join(".")].into())).collect())
    }

    /// Lets each mocked block and each data source depend on its own address.
    fn add_outside_values(&mut self, folder: &Folder) {
        let symbols = folder.mocked.iter().cloned().chain(folder.blocks("data").map(|(_, block)| block.symbol()));
        self.0.extend(symbols.map(|symbol| (symbol.clone(), [folder.address(&symbol)].into())));
    }

    /// Adds the local values of a module, and with `through_blocks` its resources, data sources and modules too.
    fn spread(&mut self, folder: &Folder, through_blocks: bool) {
        let locals = folder.blocks("locals").flat_map(|(_, block)| &block.children);
        let blocks =
            folder.nodes().filter(|(_, it)| through_blocks && matches!(&*it.name, "resource" | "data" | "module"));
        let definitions: Vec<_> = locals
            .map(|value| (format!("local.{}", value.name), value.references()))
            .chain(blocks.map(|(_, block)| (block.symbol(), block.references())))
            .collect();
        let mut grew = true;
        while std::mem::take(&mut grew) {
            for (symbol, references) in &definitions {
                for input in self.of(references) {
                    grew |= self.0.entry(symbol.clone()).or_default().insert(input);
                }
            }
        }
    }
}

/// `path` is a JSON pointer into the resource's object or an attribute path, and may be empty.
pub(crate) fn locate(tree: &Tree, address: &Address, path: &str, changed: &[&str]) -> Option<Location> {
    // A resource that uses the input itself is a better answer than one that uses another resource that does.
    let direct = search(tree, address, path, changed, false)?;
    if direct.inputs.is_empty() && !changed.is_empty() {
        search(tree, address, path, changed, true)
    } else {
        Some(direct)
    }
}

/// The inputs that go into one block of the module under test.
pub(crate) struct Uses {
    pub anywhere: BTreeSet<String>,
    /// Those in a `count`, a `for_each` or an `enabled`. What a called module does with its arguments is not looked at, so all count.
    pub in_counts: BTreeSet<String>,
}

pub(crate) fn uses(tree: &Tree) -> Vec<Uses> {
    let mut dependents = Dependents::of_inputs(tree);
    dependents.spread(tree.root(), false);
    let uses = |block: &Node| {
        let is_a_count = |node: &&Node| block.name == "module" || matches!(&*node.name, "count" | "for_each");
        let enabled = block.child("lifecycle").and_then(|it| it.child("enabled"));
        let counts =
            block.descendants().into_iter().filter(is_a_count).chain(enabled).flat_map(Node::references).collect();
        let mut references = block.references();
        // A data source may carry an input to the block.
        let read = tree.root().blocks("data").filter(|(_, it)| references.contains(&it.symbol()));
        references.extend(read.flat_map(|(_, it)| it.references()).collect::<Vec<_>>());
        Uses { anywhere: dependents.of(&references), in_counts: dependents.of(&counts) }
    };
    tree.root().nodes().filter(|(_, it)| matches!(&*it.name, "resource" | "module")).map(|(_, it)| uses(it)).collect()
}

/// A resource's block, and what depends on the `seeds` in its module. They start in the module under test.
fn resource<'a>(
    tree: &'a Tree,
    address: &Address,
    seeds: &Dependents,
    through_blocks: bool,
) -> Option<(&'a File, &'a Node, Dependents)> {
    let (folder, dependents) = descend(tree, &address.modules, seeds, through_blocks, |_, _| {})?;
    let (file, block) = folder.files.iter().find_map(|(_, file)| Some((file, file.config.resource(address)?)))?;
    Some((file, block, dependents))
}

/// What the value on a line depends on.
#[derive(Debug, Default)]
pub(crate) struct Behind {
    /// Of the module under test.
    pub inputs: BTreeSet<String>,
    /// The addresses of mocked blocks.
    pub mocked: BTreeSet<String>,
    /// Whether a real data source is among it.
    pub reads: bool,
}

pub(crate) fn behind(tree: &Tree, file_name: &str, line: usize) -> Behind {
    let found = || {
        let (own, file) = tree
            .folders
            .values()
            .find_map(|it| Some((it, &it.files.iter().find(|(_, file)| file.name() == file_name)?.1)))?;
        let (_, dependents) =
            descend(tree, &own.key, &Dependents::of_inputs(tree), true, Dependents::add_outside_values)?;
        let trail = file.trail_at(line);
        let mut references = trail.last()?.references();
        references.extend(trail.first().filter(|block| block.name == "variable").map(|block| block.symbol()));
        Some(inputs_of(&dependents, &trail, &references))
    };
    let is_mocked =
        |address: &String| tree.folders.values().any(|it| it.mocked.iter().any(|one| it.address(one) == *address));
    let (blocks, inputs): (BTreeSet<_>, _) = found().unwrap_or_default().into_iter().partition(|it| it.contains('.'));
    let (mocked, read): (BTreeSet<_>, BTreeSet<_>) = blocks.into_iter().partition(is_mocked);
    Behind { inputs, mocked, reads: !read.is_empty() }
}

/// The module at the end of these calls, and what depends there on the `seeds`. `add_seeds` adds each module's own.
fn descend<'a>(
    tree: &'a Tree,
    calls: &[String],
    seeds: &Dependents,
    through_blocks: bool,
    add_seeds: fn(&mut Dependents, &Folder),
) -> Option<(&'a Folder, Dependents)> {
    let (mut folder, mut dependents) = (tree.root(), seeds.clone());
    add_seeds(&mut dependents, folder);
    dependents.spread(folder, through_blocks);
    for name in calls {
        let (_, call) = folder.blocks("module").find(|(_, block)| block.labels() == [name.as_str()])?;
        let mut inner = Dependents(BTreeMap::new());
        for argument in &call.children {
            inner.0.insert(
                format!("var.{}", argument.name),
                inputs_of(&dependents, &[call, argument], &argument.references()),
            );
        }
        folder = tree.folders.get(folder.calls.get(name)?)?;
        dependents = inner;
        add_seeds(&mut dependents, folder);
        dependents.spread(folder, through_blocks);
    }
    Some((folder, dependents))
}

fn search(tree: &Tree, address: &Address, path: &str, changed: &[&str], through_blocks: bool) -> Option<Location> {
    let seeds = Dependents(changed.iter().map(|name| (format!("var.{name}"), [(*name).to_owned()].into())).collect());
    let ((file, block, dependents), wanted) = (resource(tree, address, &seeds, through_blocks)?, words(path));
    let (mut best, mut best_rank) = ((block, BTreeSet::new()), (false, 0, 0));
    block.walk(&mut |trail| {
        let Some(&node) = trail.last() else { return };
        let inputs = inputs_of(&dependents, trail, &node.own_references());
        let names: Vec<_> = trail[1..].iter().map(|node| word(node.effective_name())).collect();
        // The end of a path says the most, since much of a resource shares its start.
        let deepest = wanted.iter().rposition(|word| names.contains(word)).map_or(0, |index| index + 1);
        let rank = (!inputs.is_empty(), deepest, wanted.iter().filter(|word| names.contains(word)).count());
        if rank > best_rank {
            (best, best_rank) = ((node, inputs), rank);
        }
    });
    Some(Location { block: file.place(block), setting: file.whole_place(best.0), inputs: best.1 })
}

/// The changed inputs behind `references`, which stand at the end of `trail` and may go through `each` or an iterator.
fn inputs_of(dependents: &Dependents, trail: &[&Node], references: &BTreeSet<String>) -> BTreeSet<String> {
    let mut all = references.clone();
    for node in trail.iter().rev() {
        let Some(collection) = node.child("for_each") else { continue };
        let iterator = match node.name.as_str() {
            "dynamic" => node.child("iterator").and_then(Node::reference).unwrap_or(node.effective_name()),
            _ => "each",
        };
        if all.iter().any(|symbol| symbol.split('.').next() == Some(iterator)) {
            all.extend(collection.references());
        }
    }
    dependents.of(&all)
}

fn words(path: &str) -> Vec<String> {
    path.replace("~1", "/").split(['/', '.', '[', ']', '"']).map(word).filter(|word| !word.is_empty()).collect()
}

/// A name in the form that `image_pull_secrets` and `imagePullSecrets`, or `container` and `containers`, share.
fn word(name: &str) -> String {
    name.to_lowercase().replace('_', "").trim_end_matches('s').trim_matches(|c: char| c.is_ascii_digit()).to_owned()
}
