//! The files beside its configuration that a module reads, such as templates and charts.
//!
//! Only what the configuration mentions is copied, so a kubeconfig or a key that lies in the folder is in no bundle.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::tree::Tree;
use tfconform_core::hcl::expression::{Base, PathMention};
use tfconform_core::hcl::{Node, is_configuration, normalize};
use tfconform_core::source::Source;

/// Absolute paths of files.
#[derive(Default)]
pub(crate) struct Assets {
    pub all: BTreeSet<PathBuf>,
    /// Those that are named from the working directory.
    pub from_root: BTreeSet<PathBuf>,
    mentioned: BTreeSet<(bool, bool, PathBuf)>,
    /// The local values and variables that go into a path which is read, in any module of the tree.
    path_symbols: BTreeSet<String>,
}

/// The symbol to which the node at the end of `trail` gives a value.
fn defined(trail: &[&Node]) -> Option<String> {
    match trail {
        [block, value, ..] if block.name == "locals" => Some(format!("local.{}", value.name)),
        [block, argument, ..] if block.name == "module" => Some(format!("var.{}", argument.name)),
        [block, ..] if block.name == "variable" => Some(block.symbol()),
        // An input, which is a file of one attribute.
        [input, ..] if !input.is_block() => Some(format!("var.{}", input.name)),
        [_, setting, ..] if setting.name == "for_each" => Some("each.value".to_owned()),
        _ => None,
    }
}

impl Assets {
    pub fn new(tree: &Tree) -> Self {
        let (mut path_symbols, mut definitions) = (BTreeSet::new(), Vec::new());
        for (_, block) in tree.folders.values().flat_map(|folder| folder.nodes()) {
            block.walk(&mut |trail| {
                let Some(node) = trail.last() else { return };
                path_symbols.extend(node.path_references().into_iter().map(|it| it.replace("each.key", "each.value")));
                definitions.extend(defined(trail).map(|symbol| (symbol, node.own_references())));
            });
        }
        while let Some(at) = definitions.iter().position(|(symbol, _)| path_symbols.contains(symbol)) {
            path_symbols.extend(definitions.swap_remove(at).1);
        }
        Self { path_symbols, ..Self::default() }
    }
    /// Adds the files that `node` mentions. It stands in the module at `folder`, and the engine would run in `root`.
    pub fn add(&mut self, source: &dyn Source, node: &Node, folder: &Path, root: &Path) {
        let is_prose = |trail: &[&Node]| match trail {
            [block, setting, ..] => {
                matches!((block.name.as_str(), setting.name.as_str()), (_, "description") | ("module", "source"))
            }
            _ => false,
        };
        let mut mentions = Vec::new();
        node.walk(&mut |trail| {
            if let Some(node) = trail.last().filter(|_| !is_prose(trail)) {
                let is_read = defined(trail).is_some_and(|symbol| self.path_symbols.contains(&symbol));
                mentions.extend(
                    node.path_mentions().into_iter().map(|it| PathMention { is_word: it.is_word && !is_read, ..it }),
                );
            }
        });
        for PathMention { base, path, is_word } in mentions.into_iter().filter(|it| Path::new(&it.path).is_relative()) {
            let path = normalize(&if base == Base::Root { root } else { folder }.join(path));
            if !self.mentioned.insert((base == Base::Root, is_word, path.clone())) {
                continue;
            }
            // A word may name a file, and takes nothing from a folder of its name.
            // Most strings are no paths, and the engine says so if one that is leads nowhere.
            let mut files = source.files(&path, &|file| is_word || is_private(file)).unwrap_or_default();
            files.retain(|file| {
                !is_configuration(file)
                    && !is_state(file.strip_prefix(folder).unwrap_or(file.file_name().unwrap_or_default().as_ref()))
            });
            self.from_root.extend(files.iter().filter(|_| base == Base::Root).cloned());
            self.all.extend(files);
        }
    }
}

fn is_state(path: &Path) -> bool {
    path.iter()
        .any(|name| name.to_string_lossy().contains(".tfstate") || name.to_string_lossy().starts_with(".terraform"))
}

/// What is left out of a folder that the module mentions as a whole.
pub(crate) fn is_private(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    is_state(name.as_ref().as_ref())
        || matches!(&*name, ".git" | ".kube" | ".env" | "kubeconfig" | "tfconform-out")
        || name.ends_with(".kubeconfig")
        || name.trim_end_matches(".json").ends_with(".tfvars")
}
