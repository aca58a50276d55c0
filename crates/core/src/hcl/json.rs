//! The JSON syntax of configurations and variable files, as the same tree that native syntax gives.

use std::ops::Range;

use hcl_edit::expr::Expression;
use hcl_edit::template::{StringTemplate, Template};
use serde::de::IgnoredAny;
use serde_json::Value;

use super::{Config, Extent, Node, Shape, SyntaxError, quote};

/// How the strings and the top-level keys of a file are to be read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Contents {
    /// Blocks, whose strings are templates.
    Configuration,
    /// Attributes, whose strings are plain text.
    Values,
}

pub(super) fn parse(text: &str, contents: Contents) -> Result<Config, SyntaxError> {
    let invalid =
        |message: &str, line, column| SyntaxError { message: format!("in JSON syntax, {message}"), line, column };
    serde_json::from_str::<Value>(text).map_err(|error| {
        invalid(error.to_string().split(" at line ").next().unwrap_or_default(), error.line(), error.column())
    })?;
    let root = Scanner { text, at: 0, contents }.value();
    let bodies = if root.shape == Shape::List { root.children.clone() } else { vec![root] };
    if bodies.iter().any(|body| body.shape != Shape::Object) {
        return Err(invalid("a file holds one object", 1, 1));
    }
    let members = bodies.into_iter().flat_map(|body| body.children.clone()).filter(|member| member.name != "//");
    Ok(Config(match contents {
        Contents::Configuration => members.flat_map(|member| structures(None, member)).collect(),
        Contents::Values => members.collect(),
    }))
}

/// Reads text that is known to be valid JSON, and keeps what `serde_json` loses: places, order and repeated keys.
struct Scanner<'a> {
    text: &'a str,
    at: usize,
    contents: Contents,
}

impl Scanner<'_> {
    /// Moves to the next value or closing bracket, and returns the text from there.
    fn rest(&mut self) -> &str {
        let rest = self.text[self.at..].trim_start_matches([' ', '\t', '\r', '\n', ',', ':']);
        self.at = self.text.len() - rest.len();
        rest
    }

    fn value(&mut self) -> Node {
        let opening = self.rest().chars().next();
        let (start, mut children) = (self.at, Vec::new());
        let shape = if matches!(opening, Some('{' | '[')) {
            self.at += 1;
            while !self.rest().starts_with(['}', ']']) {
                children.push(if opening == Some('{') { self.member() } else { self.value() });
            }
            self.at += 1;
            if opening == Some('{') { Shape::Object } else { Shape::List }
        } else {
            self.scalar()
        };
        let extent = Extent { whole: start..self.at, value: start..self.at };
        Node::new(shape, children, extent)
    }

    fn member(&mut self) -> Node {
        let (key, mut member) = (self.value(), self.value());
        member.name = serde_json::from_str(&self.text[key.extent.value.clone()]).unwrap_or_default();
        member.spelling = key.source().unwrap_or_default().to_owned();
        member.extent.whole.start = key.extent.whole.start;
        member
    }

    fn scalar(&mut self) -> Shape {
        let rest = &self.text[self.at..];
        let mut values = serde_json::Deserializer::from_str(rest).into_iter::<IgnoredAny>();
        values.next();
        let written = &rest[..values.byte_offset()];
        self.at += written.len();
        let Ok(string) = serde_json::from_str::<String>(written) else {
            return Shape::Leaf { source: written.to_owned(), string: None };
        };
        let has_template = self.contents == Contents::Configuration && (string.contains("${") || string.contains("%{"));
        match has_template.then(|| string.parse::<Template>()) {
            Some(Ok(template)) => {
                Shape::Leaf { source: Expression::from(StringTemplate::from(template)).to_string(), string: None }
            }
            _ => Shape::Leaf { source: quote(&string), string: Some(string) },
        }
    }
}

/// How many labels a block has, for the blocks that the harness looks into. Only a schema could tell the others.
fn label_count(parent: Option<&str>, name: &str) -> Option<usize> {
    match (parent, name) {
        (None, "resource" | "data" | "ephemeral" | "action") | (Some("check"), "data") => Some(2),
        (None, "provider" | "variable" | "output" | "module" | "check") => Some(1),
        (None, "mock_provider" | "run") | (None | Some("mock_provider"), "mock_resource" | "mock_data") => Some(1),
        (Some("mock_provider" | "run"), "override_resource" | "override_data" | "override_module") => Some(0),
        (None, _) | (Some("resource"), "lifecycle") | (Some("terraform"), "required_providers") => Some(0),
        _ => None,
    }
}

/// The blocks that one member of a body stands for, or the member itself.
fn structures(parent: Option<&str>, member: Node) -> Vec<Node> {
    let Some(count) = label_count(parent, &member.name) else { return vec![member] };
    let mut blocks = Vec::new();
    unpack(&member.name.clone(), count, Vec::new(), member, &mut blocks);
    blocks
}

fn unpack(name: &str, count: usize, labels: Vec<String>, node: Node, blocks: &mut Vec<Node>) {
    match node.shape {
        Shape::List => {
            for item in &node.children {
                unpack(name, count, labels.clone(), item.clone(), blocks);
            }
        }
        Shape::Object if labels.len() < count => {
            for member in node.children.iter().cloned() {
                unpack(name, count, [&labels[..], std::slice::from_ref(&member.name)].concat(), member, blocks);
            }
        }
        Shape::Object => {
            let members = node.children.iter().filter(|member| member.name != "//").cloned();
            let children = members.flat_map(|member| structures(Some(name), member)).collect();
            blocks.push(Node::new(Shape::Block { labels }, children, node.extent.clone()).renamed(name, name));
        }
        _ if node.source() == Some("null") => {}
        // `Config::check` refuses it as something that is no block.
        _ => blocks.push(node.clone().renamed(name, &node.spelling)),
    }
}

/// Writes a tree that was parsed from `text` as JSON again, each value on the line where it was.
///
/// `patches` has the expressions, in native syntax, that take the place of some values.
pub(super) fn write(config: &Config, text: &str, patches: &[(Range<usize>, String)]) -> String {
    let mut writer = Writer { text, patches, at: 0, out: String::new() };
    writer.children(&config.0, false);
    writer.out + "\n"
}

struct Writer<'a> {
    text: &'a str,
    patches: &'a [(Range<usize>, String)],
    at: usize,
    out: String,
}

impl Writer<'_> {
    fn children(&mut self, nodes: &[Node], is_list: bool) {
        self.out.push(if is_list { '[' } else { '{' });
        for (index, node) in nodes.iter().enumerate() {
            self.out += if index == 0 { "" } else { "," };
            let passed = self.text.get(self.at..node.extent.whole.start).unwrap_or_default();
            self.out.extend(passed.matches('\n'));
            self.at += passed.len();
            if !is_list {
                self.out += &format!("{}:", Value::from(node.name.as_str()));
            }
            node.labels().iter().for_each(|label| self.out += &format!("{{{}:", Value::from(label.as_str())));
            match self.patches.iter().find(|(range, _)| *range == node.extent.value) {
                Some((_, text)) if serde_json::from_str::<String>(text).is_ok_and(|it| !it.contains('{')) => {
                    self.out += text
                }
                Some((_, expression)) => self.out += &Value::from(format!("${{{expression}}}")).to_string(),
                None if node.source().is_some() => self.out += &self.text[node.extent.value.clone()],
                None => self.children(&node.children, node.shape == Shape::List),
            }
            self.out += &"}".repeat(node.labels().len());
        }
        self.out.push(if is_list { ']' } else { '}' });
    }
}
