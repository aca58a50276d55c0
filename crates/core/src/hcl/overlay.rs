//! What a step adds to a root module that is in files of its own.

use super::{Config, Node};

/// The texts of three files.
#[derive(Debug, PartialEq, Eq)]
pub struct Overlay {
    pub inputs: String,
    pub blocks: String,
    pub overrides: String,
}

impl Config {
    pub fn of(nodes: impl IntoIterator<Item = Node>) -> Self {
        Self(nodes.into_iter().collect())
    }

    /// Its attributes are inputs. A block that `root` has too becomes an override of the settings in which it differs.
    pub fn over(&self, root: &Config) -> Overlay {
        let (mut inputs, mut blocks, mut overrides) = (Vec::new(), Vec::new(), Vec::new());
        for node in &self.0 {
            if !node.is_block() {
                inputs.push(node.clone());
            } else if let Some(own) = root.0.iter().find(|it| it.name == node.name && it.labels() == node.labels()) {
                let mut changed = node.clone();
                // An override's nested blocks take the place of all those of their name.
                changed.children.retain(|it| named(own, it.effective_name()).ne(named(node, it.effective_name())));
                overrides.extend(Some(changed).filter(|it| !it.children.is_empty()));
            } else {
                blocks.push(node.clone());
            }
        }
        let [inputs, blocks, overrides] = [inputs, blocks, overrides].map(|nodes| Config(nodes).to_string());
        Overlay { inputs, blocks, overrides }
    }
}

fn named<'a>(block: &'a Node, name: &'a str) -> impl Iterator<Item = &'a Node> {
    block.children.iter().filter(move |child| child.effective_name() == name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_settings_that_differ_are_overridden() {
        let block =
            |port| format!("resource \"a\" \"b\" {{\n  name = 1\n  port {{ n = 1 }}\n  port {{ n = {port} }}\n}}\n");
        let step = Config::parse(&format!("size = 2\nimport {{}}\n{}", block(3))).unwrap();
        let Overlay { inputs, blocks, overrides } = step.over(&Config::parse(&block(2)).unwrap());
        assert_eq!((&*inputs, &*blocks), ("size = 2\n", "import {}\n"));
        assert!(overrides.contains("n = 1") && overrides.contains("n = 3") && !overrides.contains("name"));
    }
}
