//! Follows a value back through local values, arguments and outputs to the mock's attributes that go into it.
//!
//! It reads the text, so it only proposes: which outputs of a remote state to make up, and which lines to suggest.

use std::collections::BTreeSet;

use regex::Regex;
use serde_json::{Value, json};
use tfconform_core::hcl::Node;

use crate::tree::{Folder, Tree};

/// A local value that refers to itself would make a path grow for ever.
const LONGEST_PATH: usize = 8;
/// A value whose name ends so is taken for a list.
const LISTS: [&str; 8] = ["ids", "arns", "names", "subnets", "zones", "azs", "cidrs", "cidr_blocks"];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Step {
    Attribute(String),
    /// A quoted key in brackets.
    Key(String),
    /// Any other index, or a splat.
    Item,
}

/// A reference to a block, with the steps that follow it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Read {
    /// The names of the calls that lead to the block's module.
    pub calls: Vec<String>,
    pub symbol: String,
    pub path: Vec<Step>,
}

pub(crate) struct Tracer<'a> {
    tree: &'a Tree,
    seen: BTreeSet<Read>,
    /// Those of mocked blocks, without the key of an instance.
    pub found: BTreeSet<Read>,
}

impl<'a> Tracer<'a> {
    pub fn new(tree: &'a Tree) -> Self {
        Self { tree, seen: BTreeSet::new(), found: BTreeSet::new() }
    }

    /// Follows the references in a node of the module at `calls`. `rest` is what its reader takes from its value.
    pub fn follow(&mut self, calls: &[String], node: &Node, rest: &[Step]) {
        if let [Step::Attribute(name) | Step::Key(name), deeper @ ..] = rest
            && let Some(child) = node.child(name)
        {
            return self.follow(calls, child, deeper);
        }
        for child in node.children.iter().filter(|child| child.name != "depends_on") {
            self.follow(calls, child, &[]);
        }
        let source = node.source().unwrap_or_default();
        for symbol in node.own_references() {
            let is_the_value = source.trim_start_matches("try(").trim_start().starts_with(&symbol);
            for mut path in paths_after(source, &symbol) {
                if is_the_value {
                    path.extend_from_slice(rest);
                }
                self.resolve(Read { calls: calls.to_vec(), symbol: symbol.clone(), path });
            }
        }
    }

    fn resolve(&mut self, read: Read) {
        let Some(folder) = self.tree.folder_at(&read.calls) else { return };
        if read.path.len() > LONGEST_PATH || self.seen.contains(&read) {
            return;
        }
        self.seen.insert(read.clone());
        let Read { calls, symbol, path } = &read;
        match symbol.split_once('.').unwrap_or_default() {
            ("local", name) => {
                for value in folder.blocks("locals").filter_map(|(_, block)| block.child(name)) {
                    self.follow(calls, value, path);
                }
            }
            ("var", name) => {
                if let Some((call, outer)) = calls.split_last()
                    && let Some((_, argument)) = self.tree.folder_at(outer).and_then(|it| it.setting(call, name))
                {
                    self.follow(outer, argument, path);
                }
            }
            ("module", name) if !self.tree.calls_a_stand_in(folder, name) => {
                self.follow_outputs(&[&calls[..], &[name.to_owned()]].concat(), without_key(path));
            }
            _ if folder.mocked.contains(symbol) => {
                self.found.insert(Read { path: without_key(path).to_vec(), ..read.clone() });
            }
            _ => {
                for (_, block) in folder.nodes().filter(|(_, block)| block.symbol() == *symbol) {
                    self.follow(calls, block, &[]);
                }
            }
        }
    }

    fn follow_outputs(&mut self, calls: &[String], path: &[Step]) {
        for (_, output) in self.tree.folder_at(calls).into_iter().flat_map(|folder| folder.blocks("output")) {
            match (output.child("value"), path) {
                (Some(value), []) => self.follow(calls, value, &[]),
                (Some(value), [Step::Attribute(name), rest @ ..]) if output.labels() == [name.as_str()] => {
                    self.follow(calls, value, rest);
                }
                _ => {}
            }
        }
    }
}

fn without_key(path: &[Step]) -> &[Step] {
    if let [Step::Key(_) | Step::Item, rest @ ..] = path { rest } else { path }
}

/// The steps after each mention of a symbol in an expression.
fn paths_after(source: &str, symbol: &str) -> Vec<Vec<Step>> {
    let Ok(step) = Regex::new(r#"^(?:\.([A-Za-z_][\w-]*)|\["([^"$]*)"\]|\.[\d*]+|\[[^\]]*\])"#) else {
        return Vec::new();
    };
    let mut paths = Vec::new();
    for (at, _) in source.match_indices(symbol) {
        let mut rest = &source[at + symbol.len()..];
        if rest.starts_with(|it: char| it.is_alphanumeric() || "_-".contains(it)) {
            continue;
        }
        let mut path = Vec::new();
        while let Some(found) = step.captures(rest) {
            path.push(match (found.get(1), found.get(2)) {
                (Some(name), _) => Step::Attribute(name.as_str().to_owned()),
                (_, Some(key)) => Step::Key(key.as_str().to_owned()),
                _ => Step::Item,
            });
            rest = &rest[found[0].len()..];
        }
        paths.push(path);
    }
    paths
}

/// The names of the outputs that a module takes from one of its calls.
pub(super) fn outputs_taken(caller: &Folder, call: &str) -> BTreeSet<String> {
    let sources = caller.nodes().flat_map(|(_, block)| block.descendants()).filter_map(Node::source);
    let mut names = BTreeSet::new();
    for source in sources.filter(|source| source.contains(call)) {
        for path in paths_after(source, &format!("module.{call}")) {
            if let [Step::Attribute(name), ..] = without_key(&path) {
                names.insert(name.clone());
            }
        }
    }
    names
}

/// The smallest object that has each of these paths, with null at their ends.
pub(crate) fn shape<'a>(paths: impl IntoIterator<Item = &'a [Step]>) -> Value {
    fn add(value: &mut Value, path: &[Step]) {
        match path {
            [] => {}
            [Step::Item, rest @ ..] => {
                if !value.is_array() {
                    *value = json!([null]);
                }
                add(&mut value[0], rest);
            }
            [Step::Attribute(name) | Step::Key(name), rest @ ..] => {
                if !value.is_object() {
                    *value = json!({});
                }
                let inside = &mut value[name];
                if inside.is_null() && LISTS.iter().any(|ending| name.ends_with(ending)) {
                    *inside = json!([null]);
                }
                add(inside, rest);
            }
        }
    }
    let mut whole = json!({});
    for path in paths.into_iter().filter(|path| path.first() != Some(&Step::Item)) {
        add(&mut whole, path);
    }
    whole
}
