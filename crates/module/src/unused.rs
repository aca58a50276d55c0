//! Removes what only served the module's connection, such as a cloud's data source and the inputs for a host and token.

use std::collections::{BTreeMap, BTreeSet};

use super::tree::{Folder, Tree};
use tfconform_core::hcl::{Config, Node};
use tfconform_core::spec::{ProviderName, ProviderSpec};

/// Whether the harness has the provider with this own name, by default or because the user `named` it.
pub(crate) fn is_available(name: &str, named: &[ProviderName]) -> bool {
    name.parse().is_ok_and(|name| named.contains(&name) || ProviderSpec::default_for(&name).is_some())
}

pub(crate) fn remove(tree: &mut Tree, named: &[ProviderName]) {
    for (path, folder) in &mut tree.folders {
        // A nested module's caller may set any of its variables.
        let unused = unused_symbols(folder, named, *path == tree.root);
        folder.remove(|trail| match trail {
            [block] => unused.contains(&block.symbol()),
            [block, value] => block.name == "locals" && unused.contains(&format!("local.{}", value.name)),
            _ => false,
        });
    }
}

fn unused_symbols(folder: &Folder, named: &[ProviderName], with_variables: bool) -> BTreeSet<String> {
    let config = folder.config();
    let mut removable: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    let mut needed = Vec::new();
    for block in config.nodes() {
        match block.name.as_str() {
            "locals" => {
                for value in &block.children {
                    removable.entry(format!("local.{}", value.name)).or_default().extend(value.references());
                }
            }
            "provider" if !is_available(&config.provider_name(&block.labels().join(".")), named) => {}
            kind if (kind == "variable" && with_variables) || is_outside_lookup(&config, block, named) => {
                removable.entry(block.symbol()).or_default().extend(block.references());
            }
            _ => needed.extend(block.references()),
        }
    }
    while let Some(symbol) = needed.pop() {
        needed.extend(removable.remove(&symbol).into_iter().flatten());
    }
    removable.into_keys().collect()
}

/// Whether a block reads from somewhere other than the cluster.
fn is_outside_lookup(config: &Config, block: &Node, named: &[ProviderName]) -> bool {
    let provider = config.provider_name(block.provider().unwrap_or_default());
    matches!(block.name.as_str(), "data" | "ephemeral")
        && (!is_available(&provider, named) || provider.parse().is_ok_and(|name: ProviderName| name.is_utility()))
}
