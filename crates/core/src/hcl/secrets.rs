//! The strings in a configuration that are secret, for a run in which no plan was made that could say so.

use std::collections::{BTreeMap, BTreeSet};

use hcl_edit::expr::{Expression, Traversal, TraversalOperator};
use hcl_edit::visit::{self, Visit};
use hcl_edit::{Decorated, Formatted, Number, Spanned};

use super::{Config, Node, Shape};

/// For each resource type, the names that lead to each attribute that its schema calls sensitive or write-only.
pub type SecretAttributes = BTreeMap<String, Vec<Vec<String>>>;

/// What some secret expressions are made of.
#[derive(Debug, Default)]
pub struct SecretParts {
    pub strings: BTreeSet<String>,
    /// The variables that they refer to, whose values may come from a variable file.
    pub variables: BTreeSet<String>,
    locals: BTreeSet<String>,
}

impl Visit for SecretParts {
    fn visit_string(&mut self, node: &Decorated<String>) {
        self.strings.insert(node.value().clone());
    }

    fn visit_number(&mut self, node: &Formatted<Number>) {
        self.strings.insert(node.value().to_string());
    }

    fn visit_literal(&mut self, node: &Spanned<String>) {
        self.strings.insert(node.value().clone());
    }

    fn visit_traversal(&mut self, node: &Traversal) {
        if let Some(TraversalOperator::GetAttr(name)) = node.operators.first().map(Decorated::value) {
            match node.expr.as_variable().map(|root| root.as_str()) {
                Some("var") => _ = self.variables.insert(name.to_string()),
                Some("local") => _ = self.locals.insert(name.to_string()),
                _ => {}
            }
        }
        visit::visit_traversal(self, node);
    }
}

impl SecretParts {
    fn add(&mut self, node: &Node) {
        let sources = node.descendants().into_iter().filter_map(Node::source);
        sources
            .filter_map(|source| format!("({source}\n)").parse::<Expression>().ok())
            .for_each(|it| self.visit_expr(&it));
    }
}

impl Config {
    /// What stands in the `attributes` of its resources and in its Secret manifests, through locals and variables.
    pub fn secret_parts(&self, attributes: &SecretAttributes) -> SecretParts {
        let mut parts = SecretParts::default();
        for resource in &self.0 {
            for path in resource.labels().first().and_then(|name| attributes.get(name)).into_iter().flatten() {
                // Most of a manifest in `yamlencode` is public, and a Secret's data is found below.
                at_path(resource, path)
                    .into_iter()
                    .filter(|node| !matches!(node.shape, Shape::Call(_)))
                    .for_each(|node| parts.add(node));
            }
        }
        let manifests = self
            .0
            .iter()
            .flat_map(Node::descendants)
            .filter(|node| node.child("kind").and_then(Node::string) == Some("Secret"));
        manifests
            .flat_map(|it| ["data", "stringData"].map(|key| it.child(key)))
            .flatten()
            .for_each(|node| parts.add(node));

        let mut followed = BTreeSet::new();
        while let Some(name) = parts.locals.difference(&followed).next().cloned() {
            self.0
                .iter()
                .filter(|node| node.name == "locals")
                .filter_map(|it| it.child(&name))
                .for_each(|node| parts.add(node));
            followed.insert(name);
        }
        let variables = parts.variables.clone();
        let declared =
            self.0.iter().filter(|node| node.name == "variable" && variables.contains(&node.labels().join(".")));
        declared.filter_map(|variable| variable.child("default")).for_each(|node| parts.add(node));
        parts
    }

    /// The variables that are declared as sensitive or ephemeral.
    pub fn secret_variables(&self) -> impl Iterator<Item = String> {
        let is_secret = |node: &&Node| {
            ["sensitive", "ephemeral"].iter().any(|flag| node.child(flag).and_then(Node::source) == Some("true"))
        };
        self.0.iter().filter(|node| node.name == "variable").filter(is_secret).map(|node| node.labels().join("."))
    }

    /// The strings that a variable file gives for `variables`, or that a `module` block passes for them.
    pub fn strings_given_for(&self, variables: &BTreeSet<String>) -> BTreeSet<String> {
        let mut parts = SecretParts::default();
        let arguments = self.0.iter().filter(|node| node.name == "module").flat_map(|call| &call.children);
        self.0
            .iter()
            .chain(arguments)
            .filter(|node| !node.is_block() && variables.contains(&node.name))
            .for_each(|node| parts.add(node));
        parts.strings
    }
}

/// The nodes that `path` leads to, through lists, repeated blocks and `dynamic` blocks.
fn at_path<'a>(node: &'a Node, path: &[String]) -> Vec<&'a Node> {
    let Some((name, rest)) = path.split_first() else { return vec![node] };
    let below = |child: &'a Node| match child.effective_name() {
        own if own == name => at_path(child, rest),
        "" | "content" => at_path(child, path),
        _ => Vec::new(),
    };
    node.children.iter().flat_map(below).collect()
}
