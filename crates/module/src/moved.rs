//! Reads the `moved` blocks of a module and of those that it calls.

use std::path::Path;

use super::tree::Tree;
use tfconform_core::hcl::Node;
use tfconform_core::modules::moves::Moves;

pub(crate) fn of(tree: &Tree) -> Moves {
    Moves(within(tree, &tree.root, ""))
}

fn within(tree: &Tree, path: &Path, prefix: &str) -> Vec<[String; 2]> {
    let Some(folder) = tree.folders.get(path) else { return Vec::new() };
    let address =
        |end: &Node| format!("{prefix}{}", end.string().map_or_else(|| end.expression(), str::to_owned).trim());
    let own = folder.blocks("moved").filter_map(|(_, it)| Some([it.child("from")?, it.child("to")?].map(address)));
    let of_call = |call: &Node| {
        let path = folder.calls.get(&call.labels().join("."))?;
        Some(within(tree, path, &format!("{prefix}module.{}.", call.labels().join("."))))
    };
    own.chain(folder.blocks("module").filter_map(|(_, call)| of_call(call)).flatten()).collect()
}
