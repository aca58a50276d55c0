//! What keeps a module from being tested: a block that no engine knows, and nothing to judge.

use std::collections::BTreeSet;

use super::tree::{Folder, Tree};
use super::{Request, providers};
use tfconform_core::error::{InputError, Place};
use tfconform_core::spec::ProviderName;

pub(crate) fn of(tree: &Tree, request: &Request) -> Vec<InputError> {
    let mut errors = Vec::new();
    for folder in tree.folders.values() {
        for (_, file) in &folder.files {
            errors.extend(file.config.check_blocks().err().map(|it| InputError::new(it).at(&Place::file(file.name()))));
        }
    }
    errors.extend(undeclared(tree.root()).filter(|_| request.only_file.is_some()));
    let is_utility = |name: &String| {
        providers::is_mocked(name, request) || name.parse().is_ok_and(|name: ProviderName| name.is_utility())
    };
    if errors.is_empty() && providers::in_use(tree).iter().all(is_utility) {
        errors.push(InputError::new(format!(
            "{} has no resource for a cluster, so there is nothing to judge",
            request.name()
        )));
    }
    errors
}

/// The first variable or local value that a file on its own uses and does not declare.
fn undeclared(folder: &Folder) -> Option<InputError> {
    let locals = folder.blocks("locals").flat_map(|(_, block)| &block.children).map(|it| format!("local.{}", it.name));
    let declared: BTreeSet<_> = folder.blocks("variable").map(|(_, block)| block.symbol()).chain(locals).collect();
    let is_missing =
        |symbol: &String| (symbol.starts_with("var.") || symbol.starts_with("local.")) && !declared.contains(symbol);
    folder.nodes().flat_map(|(file, block)| block.descendants().into_iter().map(move |node| (file, node))).find_map(
        |(file, node)| {
            let symbol = node.own_references().into_iter().find(is_missing)?;
            let error = InputError::new(format!("`{symbol}` is not declared in this file"));
            Some(
                error
                    .hint("for a module of several files, give its folder: tfconform module DIR")
                    .at(&file.place(node)),
            )
        },
    )
}
