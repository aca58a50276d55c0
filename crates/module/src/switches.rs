//! The inputs that turn a part of a module on. The text only proposes them, and plans then show what each does.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::Trial;
use crate::constants::{node_of, with_field};
use crate::edition::Edition;
use crate::locate::{self, Uses};
use crate::types::Type;
use crate::variables::Values;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Switch {
    pub name: String,
    /// The value that it does not have by default.
    pub value: Arc<str>,
    pub is_made_up: bool,
    /// Whether it sets a boolean to true, or all booleans of an object.
    pub is_true: bool,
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

    /// Each boolean, also in an object, and each other input that decides how many there are of something, unless
    /// `given` has set it.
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
        let mut switches = Vec::new();
        for name in gates.iter().chain(others.difference(&gates)) {
            let Some(variable) = self.edition.variables.get(*name) else { continue };
            let current = given.get(*name).map(|value| &**value).or(variable.default.as_deref());
            let mut add = |value: String, is_made_up, is_true| {
                switches.push(Switch { name: (*name).clone(), value: value.into(), is_made_up, is_true });
            };
            let has_its_default = current == variable.default.as_deref();
            let made_up = (variable.is_empty_by_default() && has_its_default).then(|| variable.made_up(name));
            let is_an_object =
                current.is_some_and(|it| it.starts_with('{')) && matches!(variable.of, Type::Object(_) | Type::Any);
            if let Some(to) = variable.flipped().filter(|_| has_its_default) {
                add(to.to_string(), false, to);
            } else if let Some(value) = current.filter(|_| is_an_object).and_then(|it| all_true(it, &variable.of)) {
                add(value, false, true);
            } else if let Some(value) = made_up.filter(|_| gates.contains(name) && variable.choices.is_empty()) {
                add(all_true(&value, &variable.of).unwrap_or(value), true, false);
            } else if has_its_default && gates.contains(name) {
                for choice in variable.choices.iter().filter(|choice| Some(choice.as_str()) != current) {
                    add(choice.clone(), false, false);
                }
            }
        }
        switches
    }
}

impl Trial {
    /// The same trial with these switches on at each step.
    pub(crate) fn with_switches(&self, switches: &[Switch]) -> Self {
        let mut trial = self.clone();
        for Switch { name, value, is_made_up, .. } in switches {
            for edits in &mut trial.steps {
                edits.insert(name.clone(), Some(value.clone()));
            }
            trial.guessed.extend(is_made_up.then(|| name.clone()));
            if !trial.switches.contains(name) {
                trial.switches.push(name.clone());
            }
        }
        trial
    }
}

/// An object with each of its booleans true, also those that only its type has. `None` if that changes nothing.
fn all_true(object: &str, of: &Type) -> Option<String> {
    let was = node_of(object).filter(|node| node.is_object())?;
    let fields = if let Type::Object(fields) = of { &fields[..] } else { &[] };
    let mut now = was.clone();
    for field in fields.iter().filter(|field| field.of == Type::Bool) {
        now = with_field(&now, &field.name, "true");
    }
    for part in &was.children {
        let of = fields.iter().find(|field| field.name == part.name).map_or(&Type::Any, |field| &field.of);
        let value =
            if part.source() == Some("false") { Some("true".to_owned()) } else { all_true(&part.expression(), of) };
        now = value.map_or(now.clone(), |value| with_field(&now, &part.name, &value));
    }
    (now.literal() != was.literal()).then(|| now.expression())
}
