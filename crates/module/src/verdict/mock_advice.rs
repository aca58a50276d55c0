//! Names the mock's values that an error may come from, and writes the lines for `--mocks` that give others.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use tfconform_core::add_ons::order::block_of;
use tfconform_core::hcl::{Address, quote};
use tfconform_core::modules::made_up::{Instance, MadeUp};
use tfconform_core::modules::target::Target;

use super::Case;
use super::failure::{Failure, SHORTEST_QUOTED};
use crate::mocks::reads::{Read, Step, Tracer, shape};
use crate::mocks::{STAND_IN_FILE, Subject};
use crate::tree::address_of;

/// The paths that are read from each mocked block, by its address.
type Suspects = BTreeMap<String, BTreeSet<Vec<Step>>>;

impl Case<'_> {
    /// `None` if the error comes from no value of the mock's.
    pub(super) fn mock_advice(&self, failure: &Failure<'_>) -> Option<String> {
        if self.place_of(failure).is_some_and(|place| place.file == STAND_IN_FILE) {
            return Some(
                "\nEach instance of a call needs an override_module whose outputs can be worked out.".to_owned(),
            );
        }
        let mut suspects = quoted(failure);
        if suspects.is_empty() {
            let blocks = self.behind(failure).mocked;
            if blocks.is_empty() {
                return None;
            }
            suspects = self.traced(failure);
        }
        let mut names = Vec::new();
        let mut lines = String::new();
        for (address, paths) in &suspects {
            let Some(target) = Target::parse(address) else { continue };
            let subject = match Address::parse(address) {
                Some(_) => Subject::Block(target),
                None if address.starts_with("module.") => Subject::Module(target),
                None => continue,
            };
            names.extend(paths.iter().map(|path| format!("{address}{}", spelt(path))));
            let own: Vec<_> =
                failure.made_up.iter().filter(|it| it.block == *address || block_of(&it.block) == *address).collect();
            lines += &subject.block(&written(&shape(paths.iter().map(Vec::as_slice)), "", &own, 1));
        }
        if names.is_empty() {
            return Some("\nThat may come from a value of the mock's.".to_owned());
        }
        let names = names.join(", ");
        Some(format!(
            "\nThat may come from the mock's value of {names}. Give the right one in a file for --mocks:\n{}",
            lines.trim_end()
        ))
    }

    /// What the line of the error reads from the mock.
    fn traced(&self, failure: &Failure<'_>) -> Suspects {
        let tree = &self.edition(failure).tree;
        let mut tracer = Tracer::new(tree);
        let place = self.place_of(failure).unwrap_or_default();
        let failed = failure.error.address.as_deref().and_then(Address::parse).map(|address| address.modules);
        for folder in tree.folders.values() {
            let Some((_, file)) = folder.files.iter().find(|(_, file)| file.name() == place.file) else { continue };
            let calls = failed.as_ref().filter(|it| tree.folder_at(it).is_some_and(|it| it.key == folder.key));
            let trail = file.trail_at(place.line);
            for node in trail.iter().filter_map(|node| node.child("for_each")).chain(trail.last().copied()) {
                tracer.follow(calls.unwrap_or(&folder.key), node, &[]);
            }
        }
        let mut suspects = Suspects::new();
        for Read { calls, symbol, path } in tracer.found {
            let address = format!("{}.{symbol}", address_of(&calls));
            suspects.entry(address.trim_start_matches('.').to_owned()).or_default().insert(path);
        }
        suspects
    }
}

/// The made-up values that the error quotes.
fn quoted(failure: &Failure<'_>) -> Suspects {
    let text = failure.error.text();
    let mut suspects = Suspects::new();
    for made_up in failure.made_up.iter().filter(|it| it.value.len() >= SHORTEST_QUOTED && text.contains(&it.value)) {
        let path = made_up.attribute.split('.').map(|name| Step::Attribute(name.to_owned())).collect();
        suspects.entry(made_up.block.clone()).or_default().insert(path);
    }
    suspects
}

fn spelt(path: &[Step]) -> String {
    let step = |step: &Step| match step {
        Step::Attribute(name) => format!(".{name}"),
        Step::Key(key) => format!("[{}]", quote(key)),
        Step::Item => "[0]".to_owned(),
    };
    path.iter().map(step).collect()
}

/// A shape as HCL. It has the mock's own text for each null, or one like it. `path` has the names that lead to it.
fn written(shape: &Value, path: &str, made_up: &[&MadeUp], depth: usize) -> String {
    match shape {
        Value::Object(members) => {
            let indent = "  ".repeat(depth);
            let mut text = "{\n".to_owned();
            for (name, inside) in members {
                let is_bare =
                    name.starts_with(char::is_alphabetic) && name.chars().all(|it| it.is_alphanumeric() || it == '_');
                let value = written(inside, format!("{path}.{name}").trim_start_matches('.'), made_up, depth + 1);
                text += &format!("{indent}  {} = {value}\n", if is_bare { name.clone() } else { quote(name) });
            }
            text + &indent + "}"
        }
        Value::Array(_) => format!("[{}]", written(&shape[0], path, made_up, depth)),
        _ => match made_up.iter().find(|it| it.attribute == path) {
            Some(own) => quote(&own.value),
            None => quote(&Instance::default().text(path.rsplit('.').next().unwrap_or(path))),
        },
    }
}
