//! What a configuration shows of its secrets before anything has run, and which of its words are no secret.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use hcl_edit::visit::Visit;
use hcl_edit::{Decorated, Formatted, Ident, Number, Spanned};
use regex::Regex;

use super::{Config, Node, Shape, expression};

/// For each resource type, the names that lead to each attribute that its schema calls sensitive or write-only.
pub type SecretAttributes = BTreeMap<String, Vec<Vec<String>>>;

static MARKING_CALL: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"\bsensitive\s*\(").ok());
/// A Secret with its data, in YAML, JSON or HCL.
static SECRET_MANIFEST: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let (kind, data) = (r#"\bkind\W{1,12}Secret\b"#, r#"\b(data|stringData)[\\"' ]*[:=]"#);
    Regex::new(&format!("(?s){kind}.*{data}|{data}.*{kind}")).ok()
});

static SECRET_WORD: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"\bSecret\b|kubernetes_secret|sensitive|ephemeral|password|_wo\b").ok());

/// Whether a text that cannot be parsed has any of the words by which a secret comes into play.
pub fn may_have_a_secret(text: &str) -> bool {
    SECRET_WORD.as_ref().is_none_or(|word| word.is_match(text))
}

/// What some expressions are made of.
#[derive(Default)]
struct Tokens {
    literals: BTreeSet<String>,
    identifiers: BTreeSet<String>,
}

impl Visit for Tokens {
    fn visit_string(&mut self, node: &Decorated<String>) {
        self.literals.insert(node.value().clone());
    }

    fn visit_number(&mut self, node: &Formatted<Number>) {
        self.literals.insert(node.value().to_string());
    }

    fn visit_literal(&mut self, node: &Spanned<String>) {
        self.literals.insert(node.value().clone());
    }

    fn visit_ident(&mut self, node: &Decorated<Ident>) {
        self.identifiers.insert(node.value().to_string());
    }
}

impl Tokens {
    fn of<'a>(nodes: impl IntoIterator<Item = &'a Node>) -> Self {
        let mut tokens = Self::default();
        for node in nodes {
            if let Some(text) = node.string() {
                tokens.literals.insert(text.to_owned());
            } else if let Some(parsed) = node.source().and_then(expression::parse) {
                tokens.visit_expr(&parsed);
            }
        }
        tokens
    }
}

impl Node {
    /// The strings and numbers that are written out in it and below it.
    pub fn literals(&self) -> BTreeSet<String> {
        Tokens::of(self.descendants()).literals
    }

    fn calls_sensitive(&self) -> bool {
        match &self.shape {
            Shape::Call(function) => function == "sensitive",
            Shape::Leaf { source, string: None } => MARKING_CALL.as_ref().is_none_or(|call| call.is_match(source)),
            _ => false,
        }
    }

    /// Whether a `variable` or an `output` block is declared as sensitive or ephemeral.
    pub fn is_declared_secret(&self) -> bool {
        let is_set = |flag: &&str| self.child(flag).is_some_and(|it| it.reference() != Some("false"));
        ["sensitive", "ephemeral"].iter().any(is_set)
    }

    fn spells_out_a_secret(&self) -> bool {
        let text = self.expression();
        text.contains("Secret") && SECRET_MANIFEST.as_ref().is_none_or(|manifest| manifest.is_match(&text))
    }

    /// The nodes of this block that stand at one of its type's secret attributes.
    fn secret_nodes(&self, attributes: &SecretAttributes) -> Vec<&Node> {
        let paths = self.labels().first().and_then(|name| attributes.get(name)).into_iter().flatten();
        let mut nodes: Vec<_> = paths.flat_map(|path| at_path(self, path)).collect();
        nodes.retain(|node| node.source() != Some("null"));
        nodes
    }
}

impl Config {
    /// Whether it gives any value a mark of its own accord.
    pub fn marks_a_value(&self) -> bool {
        self.0.iter().any(|block| match block.name.as_str() {
            "ephemeral" => true,
            "variable" | "output" if block.is_declared_secret() => true,
            _ => block.descendants().into_iter().any(Node::calls_sensitive),
        })
    }

    /// Whether a block sets one of these attributes, or may.
    pub fn sets_any(&self, attributes: &SecretAttributes) -> bool {
        self.typed_blocks().chain(self.blocks("provider")).any(|block| !block.secret_nodes(attributes).is_empty())
    }

    /// Whether it has a Secret's manifest, which need not ever be sent.
    pub fn spells_out_a_secret(&self) -> bool {
        self.0.iter().flat_map(|block| &block.children).any(Node::spells_out_a_secret)
    }

    /// Whether it may take a chart that is not among its files.
    pub fn has_remote_chart(&self) -> bool {
        let is_local = |chart: &Node| chart.source().is_some_and(|it| it.starts_with("\".") || it.contains("path."));
        self.typed_blocks().filter_map(|block| block.child("chart")).any(|chart| !is_local(chart))
    }

    /// The names of its blocks, attributes, keys, symbols and functions.
    pub fn identifiers(&self) -> BTreeSet<String> {
        let nodes: Vec<_> = self.0.iter().flat_map(Node::descendants).collect();
        let mut all = Tokens::of(nodes.iter().copied()).identifiers;
        for node in nodes {
            all.extend(node.labels().iter().chain([&node.name]).cloned());
            if let Shape::Call(function) = &node.shape {
                all.insert(function.clone());
            }
        }
        all
    }

    /// The literals that its resources give to attributes which are not secret. A plan would print them.
    pub fn open_literals(&self, attributes: &SecretAttributes) -> BTreeSet<String> {
        let mut open = Vec::new();
        for block in self.typed_blocks().filter(|block| block.name != "ephemeral") {
            let secret = block.secret_nodes(attributes);
            let is_secret = |node: &&Node| node.calls_sensitive() || secret.iter().any(|it| std::ptr::eq(*it, *node));
            // A `dynamic` block's collection may end up in any of its attributes.
            let is_a_source = |node: &&Node| node.name == "for_each" && !secret.is_empty();
            for setting in block.children.iter().filter(|it| !it.spells_out_a_secret()) {
                setting.walk(&mut |trail| {
                    if !trail.iter().any(|node| is_secret(node) || is_a_source(node)) {
                        open.extend(trail.last());
                    }
                });
            }
        }
        Tokens::of(open).literals
    }

    /// The messages of its conditions that have no template in them.
    pub fn error_messages(&self) -> impl Iterator<Item = &str> {
        self.0.iter().flat_map(Node::descendants).filter(|it| it.name == "error_message").filter_map(Node::string)
    }

    /// The variables that are declared as sensitive or ephemeral.
    pub fn secret_variables(&self) -> impl Iterator<Item = String> {
        self.blocks("variable").filter(|it| it.is_declared_secret()).map(|it| it.labels().join("."))
    }

    /// The strings that a variable file gives for the `wanted` variables, or that a `module` block passes for them.
    pub fn strings_given_for(&self, wanted: impl Fn(&str) -> bool) -> BTreeSet<String> {
        let arguments = self.blocks("module").flat_map(|call| &call.children);
        let values = self.0.iter().chain(arguments).filter(|node| !node.is_block() && wanted(&node.name));
        values.flat_map(Node::literals).collect()
    }
}

/// The nodes that `path` leads to, through lists, repeated blocks and `dynamic` blocks. An expression on the way counts.
fn at_path<'a>(node: &'a Node, path: &[String]) -> Vec<&'a Node> {
    let Some((name, rest)) = path.split_first() else { return vec![node] };
    if node.source().is_some() {
        return vec![node];
    }
    let below = |child: &'a Node| match child.effective_name() {
        own if own == name => at_path(child, rest),
        "" | "content" => at_path(child, path),
        _ => Vec::new(),
    };
    node.children.iter().flat_map(below).collect()
}
