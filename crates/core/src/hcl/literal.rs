//! Reads a configuration that needs no evaluation.

use serde_json::{Map, Value};

use super::{Config, Node, Shape};

/// A `resource` block whose values are all written out.
#[derive(Clone, Debug, PartialEq)]
pub struct LiteralResource {
    pub resource_type: String,
    pub name: String,
    /// The blocks of one name are a list of objects.
    pub body: Value,
}

impl Config {
    /// `None` if it has anything but resources, or any expression that is no literal.
    pub fn literal_resources(&self) -> Option<Vec<LiteralResource>> {
        self.literal_blocks("resource")
    }

    /// The same for a configuration of `data` blocks.
    pub fn literal_data_sources(&self) -> Option<Vec<LiteralResource>> {
        self.literal_blocks("data")
    }

    fn literal_blocks(&self, keyword: &str) -> Option<Vec<LiteralResource>> {
        let resource = |node: &Node| match node.labels() {
            [resource_type, name] if node.name == keyword => {
                Some(LiteralResource { resource_type: resource_type.clone(), name: name.clone(), body: value(node)? })
            }
            _ => None,
        };
        self.0.iter().map(resource).collect()
    }
}

impl Node {
    /// `None` if any part of it needs evaluation.
    pub fn literal(&self) -> Option<Value> {
        value(self)
    }
}

fn value(node: &Node) -> Option<Value> {
    match &node.shape {
        Shape::Leaf { string: Some(text), .. } => Some(text.as_str().into()),
        Shape::Leaf { source, .. } => serde_json::from_str(source).ok().filter(|it: &Value| !it.is_string()),
        Shape::List => node.children.iter().map(value).collect(),
        Shape::Block { .. } | Shape::Object => members(&node.children).map(Value::Object),
        Shape::Call(_) => None,
    }
}

fn members(nodes: &[Node]) -> Option<Map<String, Value>> {
    let mut members = Map::new();
    for node in nodes {
        if !node.labels().is_empty() || !node.own_references().is_empty() {
            return None;
        }
        if node.is_block() {
            members.entry(&node.name).or_insert(Value::Array(Vec::new())).as_array_mut()?.push(value(node)?);
        } else {
            members.insert(node.name.clone(), value(node)?);
        }
    }
    Some(members)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::json;

    use super::*;

    #[test]
    fn blocks_of_one_name_become_a_list() {
        let text = "resource \"t\" \"n\" {\n a = { \"k.1\" = [-1, true, null, \"$${x}\"] }\n b {}\n b { c = \"\" }\n}";
        let body = json!({"a": {"k.1": [-1, true, null, "${x}"]}, "b": [{}, {"c": ""}]});
        let expected = LiteralResource { resource_type: "t".into(), name: "n".into(), body };
        assert_eq!(Config::parse(text).unwrap().literal_resources(), Some(vec![expected]));
    }

    #[rstest]
    #[case("resource \"t\" \"n\" { a = var.x }")]
    #[case("resource \"t\" \"n\" { a = \"${1}\" }")]
    #[case("resource \"t\" \"n\" { a = jsonencode({}) }")]
    #[case("resource \"t\" \"n\" { a = { (var.k) = 1 } }")]
    #[case("resource \"t\" \"n\" {\n dynamic \"b\" {}\n}")]
    #[case("data \"t\" \"n\" {}")]
    fn what_needs_evaluation_is_not_literal(#[case] text: &str) {
        assert_eq!(Config::parse(text).unwrap().literal_resources(), None);
    }
}
