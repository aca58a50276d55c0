//! The values that a configuration gives its resources and modules, and the variants of it that checks apply.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Config, Node, Shape};
use crate::hcl::instance::is_instance_of;

/// What the engine keeps for itself.
const META: [&str; 10] = [
    "count",
    "for_each",
    "iterator",
    "provider",
    "providers",
    "depends_on",
    "lifecycle",
    "provisioner",
    "connection",
    "timeouts",
];

/// One expression of a `resource` or `module` block that has no parts.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Setting {
    /// The block's address.
    pub block: String,
    /// The blocks, attributes and keys that lead to it, without list positions.
    pub names: Vec<String>,
    pub source: String,
    pub is_text: bool,
    pub references: BTreeSet<String>,
    position: Vec<usize>,
}

/// How much the engine knows of a value that it does not know.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Unknown {
    /// Its type, as of another resource's attribute.
    Typed,
    /// Nothing, as of what `jsondecode` makes of such an attribute.
    Untyped,
}

impl Config {
    pub fn settings(&self) -> Vec<Setting> {
        let mut all = Vec::new();
        for (index, block) in self.0.iter().enumerate().filter(|(_, it)| matches!(&*it.name, "resource" | "module")) {
            let start = Setting {
                block: block.symbol(),
                names: Vec::new(),
                source: String::new(),
                is_text: false,
                references: BTreeSet::new(),
                position: vec![index],
            };
            collect(block, &start, &mut all);
        }
        all
    }

    /// With the same values, which the engine learns only at the apply. `timestamp()` is unknown in every plan.
    pub fn with_unknown(&self, settings: &[Setting], how: Unknown) -> Self {
        let mut config = self.clone();
        for Setting { source, position, .. } in settings {
            let source = match how {
                Unknown::Untyped => format!("[{source}\n][length(timestamp()) * 0]"),
                // The engine knows the result of a choice between two equal numbers.
                Unknown::Typed if source.parse::<f64>().is_ok() => format!("length(timestamp()) * 0 + {source}"),
                Unknown::Typed => format!("(timestamp() == \"\" ? ({source}\n) : ({source}\n))"),
            };
            if let Some(node) = config.node_mut(position) {
                node.shape = Shape::Leaf { source, string: None };
            }
        }
        config
    }

    /// Puts the settings in `hcl` in the place of a resource's own of those names. `None` if there is no such block.
    pub fn with_settings(&self, address: &str, hcl: &str) -> Option<Self> {
        let (mut config, new) = (self.clone(), super::parse::body(hcl).ok()?);
        let is_it = |it: &&mut Node| it.name == "resource" && is_instance_of(address, &it.symbol());
        let own = &mut config.0.iter_mut().find(is_it)?.children;
        own.retain(|old| new.iter().all(|it| it.name != old.effective_name()));
        own.extend(new);
        Some(config)
    }
}

fn collect(parent: &Node, at: &Setting, all: &mut Vec<Setting>) {
    let has_meta = at.position.len() == 1 || (parent.is_block() && parent.name == "dynamic");
    for (index, node) in parent.children.iter().enumerate() {
        let name = node.effective_name();
        let is_call_s = at.position.len() == 1 && parent.name == "module" && matches!(name, "source" | "version");
        if (has_meta && META.contains(&name)) || is_call_s || node.source() == Some("null") {
            continue;
        }
        let mut here = at.clone();
        here.position.push(index);
        here.names.extend((!name.is_empty() && parent.name != "dynamic").then(|| name.to_owned()));
        match node.source() {
            Some(source) => all.push(Setting {
                source: source.to_owned(),
                is_text: node.string().is_some(),
                references: node.own_references(),
                ..here
            }),
            None => collect(node, &here, all),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HCL: &str = r#"resource "a_b" "c" {
        count = 2
        data = { count = 1, gone = null, text = <<-END
          x
        END
        }
        dynamic "port" {
          for_each = [1]
          content { name = port.value }
        }
        timeouts { create = "9m" }
    }"#;

    #[test]
    fn only_what_the_provider_gets_is_made_unknown() {
        let config = Config::parse(HCL).unwrap();
        let names: Vec<_> = config.settings().iter().map(|it| it.names.join(".")).collect();
        assert_eq!(names, ["data.count", "data.text", "port.name"]);
        for how in [Unknown::Typed, Unknown::Untyped] {
            let text = config.with_unknown(&config.settings(), how).to_string();
            assert_eq!(text.matches("timestamp()").count(), 3);
            Config::parse(&text).unwrap();
        }
    }

    #[test]
    fn a_new_block_takes_the_place_of_the_old() {
        let config = Config::parse(HCL).unwrap();
        let text = config.with_settings("a_b.c[1]", "timeouts { update = \"2s\" }").unwrap().to_string();
        assert!(text.contains("2s") && !text.contains("9m"));
        assert_eq!(config.with_settings("module.m.a_b.c", "x = 1"), None);
    }
}
