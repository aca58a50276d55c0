//! Terraform configurations as a tree that steps can edit and the harness can compare.

mod address;
pub mod change;
mod edit;
pub mod expression;
mod file;
pub mod instance;
mod json;
mod literal;
pub mod module;
mod overlay;
mod parse;
mod path;
mod retyped;
mod scan;
pub mod secrets;
pub mod settings;
pub mod syntax;

use std::fmt::{self, Write};
use std::ops::{Deref, DerefMut, Range};
use std::sync::Arc;

pub use address::{Address, in_merging_order, is_configuration, normalize, relative};
pub use edit::EditError;
pub use file::File;
pub use literal::LiteralResource;
pub use overlay::Overlay;
pub use path::{Path, Segment};
pub use retyped::Retyped;

/// A root module. Two that differ only in layout and comments are equal.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Config(Vec<Node>);

/// A block, an attribute, an object's key, or an item of a list.
///
/// Each step has its own configuration, so copies share a node until one of them changes it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Node(Arc<NodeParts>);

impl Deref for Node {
    type Target = NodeParts;

    fn deref(&self) -> &NodeParts {
        &self.0
    }
}

impl DerefMut for Node {
    fn deref_mut(&mut self) -> &mut NodeParts {
        Arc::make_mut(&mut self.0)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NodeParts {
    /// Without quotes, and empty for an item.
    pub name: String,
    /// The name as written.
    spelling: String,
    shape: Shape,
    pub children: Vec<Node>,
    extent: Extent,
}

/// The bytes of a node, and of its value, in the text that it was parsed from. They play no part in equality.
#[derive(Clone, Debug, Default, Eq)]
struct Extent {
    whole: Range<usize>,
    value: Range<usize>,
}

impl PartialEq for Extent {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Config {
    pub fn nodes(&self) -> &[Node] {
        &self.0
    }
}

/// The files of one module, as one configuration.
impl FromIterator<Config> for Config {
    fn from_iter<T: IntoIterator<Item = Config>>(files: T) -> Self {
        Self(files.into_iter().flat_map(|file| file.0).collect())
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Shape {
    Block {
        labels: Vec<String>,
    },
    Object,
    List,
    /// A function of one object or list, such as `yamlencode({...})`, which paths see through.
    Call(String),
    /// Any other expression, as written, with its value if it is a plain string.
    Leaf {
        source: String,
        string: Option<String>,
    },
}

impl Node {
    /// One without a name.
    fn new(shape: Shape, children: Vec<Node>, extent: Extent) -> Self {
        Self(Arc::new(NodeParts { name: String::new(), spelling: String::new(), shape, children, extent }))
    }

    fn renamed(mut self, name: &str, spelling: &str) -> Self {
        name.clone_into(&mut self.name);
        spelling.clone_into(&mut self.spelling);
        self
    }

    pub fn labels(&self) -> &[String] {
        match &self.shape {
            Shape::Block { labels } => labels,
            _ => &[],
        }
    }

    pub fn is_block(&self) -> bool {
        matches!(self.shape, Shape::Block { .. })
    }

    pub fn is_object(&self) -> bool {
        self.shape == Shape::Object
    }

    pub fn is_collection(&self) -> bool {
        matches!(self.shape, Shape::Object | Shape::List)
    }

    /// The name, or for a `dynamic` block the name of the blocks that it makes.
    pub fn effective_name(&self) -> &str {
        match self.labels() {
            [made] if self.name == "dynamic" => made,
            _ => &self.name,
        }
    }

    pub fn source(&self) -> Option<&str> {
        match &self.shape {
            Shape::Leaf { source, .. } => Some(source),
            _ => None,
        }
    }

    pub fn string(&self) -> Option<&str> {
        match &self.shape {
            Shape::Leaf { string, .. } => string.as_deref(),
            _ => None,
        }
    }

    /// A reference as written, bare or in quotes as JSON syntax and old configurations have it.
    pub fn reference(&self) -> Option<&str> {
        self.string().or(self.source())
    }

    pub fn child(&self, name: &str) -> Option<&Node> {
        self.children.iter().find(|child| child.name == name)
    }

    /// This node and all below it.
    pub fn descendants(&self) -> Vec<&Node> {
        std::iter::once(self).chain(self.children.iter().flat_map(Node::descendants)).collect()
    }

    /// Calls `visit` for this node and each one below it, with the nodes that lead there. The last is the one visited.
    pub fn walk<'a>(&'a self, visit: &mut dyn FnMut(&[&'a Node])) {
        fn below<'a>(trail: &mut Vec<&'a Node>, node: &'a Node, visit: &mut dyn FnMut(&[&'a Node])) {
            trail.push(node);
            visit(trail);
            node.children.iter().for_each(|child| below(trail, child, visit));
            trail.pop();
        }
        below(&mut Vec::new(), self, visit);
    }

    /// An attribute's value as an expression in native syntax.
    pub fn expression(&self) -> String {
        let mut text = String::new();
        // Writing to a string cannot fail.
        let _ = self.write_value(&mut text, 1);
        text
    }

    fn write(&self, out: &mut impl Write, depth: usize) -> fmt::Result {
        write!(out, "{}{}", "  ".repeat(depth), self.spelling)?;
        for label in self.labels() {
            write!(out, " {}", quote(label))?;
        }
        if !self.spelling.is_empty() {
            out.write_str(if self.is_block() { " " } else { " = " })?;
        }
        self.write_value(out, depth)?;
        if self.spelling.is_empty() {
            // Nothing may follow the end of a heredoc on its line.
            out.write_str(if self.source().is_some_and(|source| source.contains('\n')) { "\n," } else { "," })?;
        }
        out.write_char('\n')
    }

    fn write_value(&self, out: &mut impl Write, depth: usize) -> fmt::Result {
        let (open, close) = match &self.shape {
            Shape::Leaf { source, .. } => return out.write_str(source),
            Shape::Call(function) => {
                write!(out, "{function}(")?;
                self.children.iter().try_for_each(|argument| argument.write_value(out, depth))?;
                return out.write_char(')');
            }
            Shape::List => ('[', ']'),
            Shape::Block { .. } | Shape::Object => ('{', '}'),
        };
        if self.children.is_empty() {
            return write!(out, "{open}{close}");
        }
        writeln!(out, "{open}")?;
        self.children.iter().try_for_each(|child| child.write(out, depth + 1))?;
        write!(out, "{}{close}", "  ".repeat(depth))
    }
}

impl fmt::Display for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|node| node.write(f, 0))
    }
}

/// `text` as an HCL string that holds no template.
pub fn quote(text: &str) -> String {
    // `hcl_edit` misses a later marker that follows a `$` or a `%`, so it is given the text between the braces.
    let escaped = |part: &str| {
        let quoted = hcl_edit::expr::Expression::from(part).to_string();
        quoted[1..quoted.len() - 1].to_owned()
    };
    let inside = text.split('{').map(escaped).collect::<Vec<_>>().join("{");
    format!("\"{}\"", inside.replace("${", "$${").replace("%{", "%%{"))
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("invalid HCL: {message}")]
pub struct SyntaxError {
    pub message: String,
    pub line: usize,
    pub column: usize,
}

#[cfg(test)]
mod tests;
