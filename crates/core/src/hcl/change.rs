//! What a step did to the configuration, and what its fresh twin is made from.

use super::path::Segment;
use super::{Config, Node, Path};

/// Decides whether a difference from the twin is called `removal` or `update`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    /// Only took things out.
    Removal,
    /// Only put things in, or changed nothing.
    Addition,
    Mixed,
}

impl Change {
    pub fn between(old: &Config, new: &Config) -> Self {
        // An empty input takes the place of a default, so to give it takes something out.
        let empties = |one: &Config, other: &Config| {
            let is_empty =
                |node: &Node| node.string() == Some("") || (node.is_collection() && node.children.is_empty());
            one.0.iter().any(|node| is_empty(node) && other.0.iter().all(|it| it.name != node.name))
        };
        match (are_within(&old.0, &new.0), are_within(&new.0, &old.0)) {
            (true, _) if empties(new, old) && new.0.len() == old.0.len() + 1 => Self::Removal,
            (_, true) if empties(old, new) && old.0.len() == new.0.len() + 1 => Self::Addition,
            (true, _) => Self::Addition,
            (false, true) => Self::Removal,
            (false, false) => Self::Mixed,
        }
    }
}

/// Whether `part` is `whole` with things taken out. Nodes of one name keep their order, and `null` is absence.
fn are_within(part: &[Node], whole: &[Node]) -> bool {
    let same_place = |a: &Node, b: &Node| a.name == b.name && a.labels() == b.labels();
    let mut used: Vec<usize> = Vec::new();
    part.iter().filter(|node| node.source() != Some("null")).all(|node| {
        let from = used.iter().rfind(|index| same_place(&whole[**index], node)).map_or(0, |index| index + 1);
        let fits = |other: &Node| {
            same_place(node, other) && node.shape == other.shape && are_within(&node.children, &other.children)
        };
        whole.iter().skip(from).position(fits).map(|offset| used.push(from + offset)).is_some()
    })
}

impl Config {
    /// The addresses of its resources, without instance keys.
    pub fn resources(&self) -> Vec<String> {
        let address = |node: &Node| match node.name.as_str() {
            "resource" => Some(node.labels().join(".")),
            "module" => Some(format!("module.{}", node.labels().join("."))),
            _ => None,
        };
        self.0.iter().filter_map(address).collect()
    }

    pub fn has_imports(&self) -> bool {
        self.0.iter().any(|node| node.name == "import")
    }

    /// Without the `resource` blocks at these addresses.
    pub fn without_resources(&self, addresses: &[String]) -> Config {
        let is_kept = |node: &&Node| node.name != "resource" || !addresses.contains(&node.labels().join("."));
        Config(self.0.iter().filter(is_kept).cloned().collect())
    }

    /// Without the blocks that speak of an earlier state.
    pub fn without_history(&self) -> Config {
        Config(
            self.0
                .iter()
                .filter(|node| !matches!(node.name.as_str(), "import" | "moved" | "removed"))
                .cloned()
                .collect(),
        )
    }

    /// Puts back, from `old`, what `ignore_changes` tells the engine not to update, in the resources that `kept` accepts.
    ///
    /// There history is meant to matter, so the twin has to be made with the old values.
    pub fn with_ignored_from(&self, old: &Config, kept: impl Fn(&str) -> bool) -> Config {
        let mut twin = self.clone();
        for (index, resource) in self.0.iter().enumerate().filter(|(_, node)| node.name == "resource") {
            let ignored = resource.child("lifecycle").and_then(|lifecycle| lifecycle.child("ignore_changes"));
            let earlier = old.0.iter().find(|node| node.name == "resource" && node.labels() == resource.labels());
            let (Some(ignored), Some(earlier), true) = (ignored, earlier, kept(&resource.labels().join("."))) else {
                continue;
            };
            if ignored.source() == Some("all") {
                twin.0[index] = earlier.clone();
            }
            for entry in ignored.children.iter().filter_map(|entry| entry.string().or(entry.source())) {
                let Ok(Path(inside)) = entry.parse() else { continue };
                let address = resource.labels().iter().cloned().map(Segment::Name);
                let legacy_index = |segment| match segment {
                    Segment::Name(name) if let Ok(index) = name.parse() => Segment::Index(index),
                    other => other,
                };
                twin.copy_from(old, &Path(address.chain(inside.into_iter().map(legacy_index)).collect()));
            }
        }
        twin
    }
}
