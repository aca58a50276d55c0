//! Writes each nested field of a resource as a block or as an attribute, whichever its provider takes.

use std::collections::BTreeMap;

use super::{Config, Extent, Node, Shape};

/// The fields of a resource or of a nested field that have fields of their own, by name.
pub type Forms = BTreeMap<String, Form>;

#[derive(Clone, Debug)]
pub struct Form {
    pub syntax: Syntax,
    pub inner: Forms,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    /// `name { ... }`
    Block,
    /// `name = { ... }`
    Object,
    /// `name = [{ ... }]`
    Objects,
}

impl Config {
    /// What is not written out, such as a `dynamic` block or a reference, stays as it is.
    pub fn in_syntax(&self, forms_of: impl Fn(&str) -> Option<Forms>) -> Self {
        let mut config = self.clone();
        let mut by_type = BTreeMap::new();
        for node in config.0.iter_mut().filter(|node| node.name == "resource") {
            let Some(r#type) = node.labels().first().cloned() else { continue };
            if let Some(forms) = by_type.entry(r#type).or_insert_with_key(|r#type| forms_of(r#type)) {
                node.children = rewritten(&node.children, forms);
            }
        }
        config
    }
}

fn rewritten(members: &[Node], forms: &Forms) -> Vec<Node> {
    let mut all: Vec<Node> = Vec::new();
    for member in members {
        let (Some(form), Some(bodies)) = (forms.get(&member.name), bodies_of(member)) else {
            all.push(member.clone());
            continue;
        };
        let shaped = |body: &Node, shape| Node::new(shape, rewritten(&body.children, &form.inner), Extent::default());
        let named = |node: Node| node.renamed(&member.name, &member.name);
        match form.syntax {
            Syntax::Block => all.extend(bodies.iter().map(|it| named(shaped(it, Shape::Block { labels: Vec::new() })))),
            Syntax::Object => all.extend(bodies.iter().map(|it| named(shaped(it, Shape::Object)))),
            Syntax::Objects => {
                let items = bodies.iter().map(|it| shaped(it, Shape::Object));
                match all.iter_mut().find(|earlier| earlier.name == member.name) {
                    Some(list) => list.children.extend(items),
                    None => all.push(named(Node::new(Shape::List, items.collect(), Extent::default()))),
                }
            }
        }
    }
    all
}

fn bodies_of(member: &Node) -> Option<&[Node]> {
    match &member.shape {
        Shape::Block { labels } if labels.is_empty() => Some(std::slice::from_ref(member)),
        Shape::Object => Some(std::slice::from_ref(member)),
        Shape::List if member.children.iter().all(Node::is_object) => Some(&member.children),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BLOCKS: &str = r#"resource "pod" "a" {
        container {
            name = var.name
            resources { limits = { cpu = "1" } }
        }
        secrets { name = "a" }
        secrets { name = "b" }
    }"#;

    const ATTRIBUTES: &str = r#"resource "pod" "a" {
        container {
            name = var.name
            resources = { limits = { cpu = "1" } }
        }
        secrets = [{ name = "a" }, { name = "b" }]
    }"#;

    fn written(text: &str, resources: Syntax, secrets: Syntax) -> String {
        let leaf = |syntax| Form { syntax, inner: Forms::new() };
        let container = Form { syntax: Syntax::Block, inner: [("resources".to_owned(), leaf(resources))].into() };
        let forms: Forms = [("container".to_owned(), container), ("secrets".to_owned(), leaf(secrets))].into();
        Config::parse(text).unwrap().in_syntax(|_| Some(forms.clone())).to_string()
    }

    #[test]
    fn blocks_become_attributes_and_attributes_become_blocks() {
        for text in [BLOCKS, ATTRIBUTES] {
            assert_eq!(written(text, Syntax::Block, Syntax::Block), Config::parse(BLOCKS).unwrap().to_string());
            assert_eq!(written(text, Syntax::Object, Syntax::Objects), Config::parse(ATTRIBUTES).unwrap().to_string());
        }
    }

    #[test]
    fn an_expression_stays_as_it_is() {
        let text = r#"resource "pod" "a" { secrets = var.secrets }"#;
        assert_eq!(written(text, Syntax::Block, Syntax::Block), Config::parse(text).unwrap().to_string());
    }
}
