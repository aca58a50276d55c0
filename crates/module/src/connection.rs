//! Takes out of a module what leads to the user's own cluster, cloud or state, and what would stop the final destroy.
//!
//! The relay keeps the connection from the provider. It goes here too, since to work it out the engine would read the
//! user's credentials or need their cloud.

use std::collections::BTreeSet;

use tfconform_core::hcl::{Config, Node};
use tfconform_core::spec::ProviderName;

use crate::providers::{Diverted, is_mocked};
use crate::tree::{Folder, Tree};
use crate::{Engines, Request};

/// The only settings that reach a provider. Any other might name a cluster, a registry or a folder of the user's.
pub(crate) const KEPT: &[&str] = &[
    "alias",
    "apply_retry_count",
    "burst_limit",
    "experiments",
    "for_each",
    "ignore_annotations",
    "ignore_labels",
    "qps",
];

pub(crate) fn cut(tree: &mut Tree, request: &Request) {
    for (path, folder) in &mut tree.folders {
        let config = folder.config();
        let is_mock = |block: &Node| is_mocked(&config.provider_name(&block.labels().join(".")), request);
        let reaches_out = |block: &Node| Diverted::of(block).is_some();
        let is_unwanted = |trail: &[&Node]| match trail {
            _ if request.engines == Engines::Tofu && is_of_a_later_tofu(trail) => true,
            // No override can hand a data source inside a `check` block to the mock.
            [block] if block.name == "check" => block.children.iter().any(reaches_out),
            [block] => block.name == "import",
            [block, setting] if block.name == "terraform" => setting.name != "required_providers",
            [block, setting] if block.name == "provider" && is_mock(block) => {
                !matches!(&*setting.name, "alias" | "for_each")
            }
            [block, setting] if block.name == "provider" => !KEPT.contains(&setting.name.as_str()),
            [_, lifecycle, setting] => {
                lifecycle.name == "lifecycle" && lifecycle.is_block() && setting.name == "prevent_destroy"
            }
            _ => false,
        };
        let mut served = BTreeSet::new();
        for block in config.nodes().iter().filter(|block| block.name != "import") {
            block.walk(&mut |trail| {
                served.extend(trail.last().filter(|_| is_unwanted(trail)).into_iter().flat_map(|it| it.references()));
            });
        }
        folder.remove(is_unwanted);
        // A nested module's caller may set any of its variables.
        cut_servants(folder, served, *path == tree.root, request);
    }
}

/// What OpenTofu has from 1.12 on, and earlier versions refuse. None of it changes an object, but for
/// `destroy = false`, which would keep the final destroy from being tried.
fn is_of_a_later_tofu(trail: &[&Node]) -> bool {
    let names: Vec<_> = trail.iter().map(|node| node.name.as_str()).collect();
    matches!(names[..], ["language"] | ["variable", "const"] | ["resource", "lifecycle", "destroy"])
}

/// Removes each of the `served` symbols that nothing else mentions, and so on with those that it refers to.
fn cut_servants(folder: &mut Folder, mut served: BTreeSet<String>, with_variables: bool, request: &Request) {
    while !served.is_empty() {
        let config = folder.config();
        let all = definitions(&config);
        let can_go = |(symbol, node): &&(String, &Node)| {
            let is_of_its_kind = match symbol.split('.').next() {
                Some("var") => with_variables,
                Some("local") => true,
                Some("data" | "ephemeral") => is_outside_lookup(&config, node, request),
                _ => false,
            };
            let is_mentioned = || all.iter().any(|(other, node)| other != symbol && mentions(node, symbol));
            served.contains(symbol) && is_of_its_kind && !is_mentioned()
        };
        let gone: Vec<_> = all.iter().filter(can_go).collect();
        if gone.is_empty() {
            return;
        }
        let is_gone = |symbol: String| gone.iter().any(|(it, _)| *it == symbol);
        folder.remove(|trail| match trail {
            [block] => is_gone(block.symbol()),
            [block, value] => block.name == "locals" && is_gone(format!("local.{}", value.name)),
            _ => false,
        });
        served.extend(gone.iter().flat_map(|(_, node)| node.references()));
    }
}

/// Each block and each local value, by its symbol.
fn definitions(config: &Config) -> Vec<(String, &Node)> {
    let mut all = Vec::new();
    for block in config.nodes() {
        match block.name.as_str() {
            "locals" => all.extend(block.children.iter().map(|value| (format!("local.{}", value.name), value))),
            _ => all.push((block.symbol(), block)),
        }
    }
    all
}

/// It goes by the text, since a reference that our parser misses would break a module that the engine takes.
fn mentions(node: &Node, symbol: &str) -> bool {
    let text = node.expression();
    let goes_on = |rest: &str| rest.starts_with(|it: char| it.is_alphanumeric() || "_-".contains(it));
    let name = symbol.rsplit('.').next().unwrap_or_default();
    text.match_indices(symbol).any(|(at, _)| !goes_on(&text[at + symbol.len()..]))
        || (text.contains(name) && node.references().contains(symbol))
}

/// Whether a block reads from somewhere other than the cluster.
fn is_outside_lookup(config: &Config, block: &Node, request: &Request) -> bool {
    let provider = config.provider_name(block.provider().unwrap_or_default());
    Diverted::of(block).is_some()
        || is_mocked(&provider, request)
        || provider.parse().is_ok_and(|name: ProviderName| name.is_utility())
}
