//! The inputs that turn a part of a module on. The text only proposes them, and plans then show what each does.

use std::collections::BTreeSet;
use std::sync::Arc;

use tfconform_core::hcl::Node;

use crate::Trial;
use crate::edition::Edition;
use crate::locate::{self, Uses};
use crate::tree::Tree;
use crate::variables::Values;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Switch {
    pub name: String,
    /// The value that it does not have by default.
    pub value: Arc<str>,
    pub is_made_up: bool,
}

/// Which inputs go into each block of a module.
pub(crate) struct Wiring<'a> {
    edition: &'a Edition,
    blocks: Vec<Uses>,
}

impl<'a> Wiring<'a> {
    pub fn of(edition: &'a Edition) -> Self {
        Self { edition, blocks: locate::uses(&edition.tree) }
    }

    /// Each boolean, and each empty input that decides how many there are of something, unless `given` has it.
    pub fn all(&self, given: &Values) -> Vec<Switch> {
        self.among(self.blocks.iter().collect(), given)
    }

    /// Those of the blocks that use one of `inputs`. The ones that decide whether a block exists come first.
    pub fn related(&self, inputs: &[&str], given: &Values) -> Vec<Switch> {
        let blocks = self.blocks.iter().filter(|block| inputs.iter().any(|name| block.anywhere.contains(*name)));
        let mut switches = self.among(blocks.collect(), given);
        switches.retain(|switch| !inputs.contains(&switch.name.as_str()));
        switches
    }

    fn among(&self, blocks: Vec<&Uses>, given: &Values) -> Vec<Switch> {
        let gates: BTreeSet<_> = blocks.iter().flat_map(|block| &block.in_counts).collect();
        let others: BTreeSet<_> = blocks.iter().flat_map(|block| &block.anywhere).collect();
        let switch = |name: &&String| {
            let variable = self.edition.variables.get(*name)?;
            if given.get(*name).is_some_and(|value| Some(&**value) != variable.default.as_deref()) {
                return None;
            }
            let (value, is_made_up) = match variable.flipped() {
                Some(to) => (to.to_string(), false),
                None if variable.is_empty_by_default() && gates.contains(name) => (variable.made_up(name), true),
                None => return None,
            };
            Some(Switch { name: (*name).clone(), value: value.into(), is_made_up })
        };
        gates.iter().chain(others.difference(&gates)).filter_map(switch).collect()
    }
}

impl Trial {
    /// The same trial with these switches on at each step.
    pub(crate) fn with_switches(&self, switches: &[Switch]) -> Self {
        let mut trial = self.clone();
        for Switch { name, value, is_made_up } in switches {
            for edits in &mut trial.steps {
                edits.insert(name.clone(), Some(value.clone()));
            }
            trial.guessed.extend(is_made_up.then(|| name.clone()));
            trial.switches.push(name.clone());
        }
        trial
    }
}

/// The inputs that the module compares with the empty text.
pub(crate) fn tested_for_emptiness(tree: &Tree) -> BTreeSet<String> {
    let Ok(test) = regex::Regex::new(r#"\bvar\.([\w-]+)\s*[!=]=\s*""|\blength\(var\.([\w-]+)\)\s*(?:>|[!=]=)\s*0"#)
    else {
        return BTreeSet::new();
    };
    let blocks = tree.root().nodes().filter(|(_, block)| block.name != "variable");
    let sources = blocks.flat_map(|(_, block)| block.descendants()).filter(|it| it.name != "condition");
    let found = sources.filter_map(Node::source).flat_map(|text| test.captures_iter(text));
    found.filter_map(|it| Some(it.get(1).or(it.get(2))?.as_str().to_owned())).collect()
}
