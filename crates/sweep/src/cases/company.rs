//! Which fields can be set in one object without getting in each other's way, going by the hints.

use serde_json::Value;

use crate::cases::target::Target;
use crate::schema::hint::Isolation;

/// What setting one field asks of the rest of its object.
struct Demands<'a> {
    path: &'a [String],
    /// The other fields that are set along with it, each with its value.
    companions: Vec<(Vec<String>, &'a Value)>,
    /// Each block of which it takes one alternative, with the name of that.
    choices: Vec<(&'a [String], &'a str)>,
    /// The blocks that it cannot share with a sibling of the named child.
    own_blocks: Vec<(&'a [String], &'a str)>,
    group: Option<&'a str>,
    needs_own_object: bool,
}

impl<'a> Demands<'a> {
    fn of(target: &'a Target, path: &'a [String]) -> Self {
        let mut demands = Self {
            path,
            companions: Vec::new(),
            choices: Vec::new(),
            own_blocks: Vec::new(),
            group: None,
            needs_own_object: false,
        };
        for (depth, pair) in target.chain(path).windows(2).enumerate() {
            let [parent, field] = *pair else { continue };
            let block = &path[..depth];
            for (relative, value) in field.hint.with.iter().flatten() {
                let name = relative.trim_start_matches("../");
                let levels = relative.matches("../").count();
                demands.companions.push(([&block[..depth.saturating_sub(levels)], &[name.to_owned()]].concat(), value));
            }
            if parent.offers(field) {
                demands.choices.push((block, &field.name));
                // Such a choice, as of a generated name, changes what the object is.
                demands.needs_own_object |= field.hint.update_checks == Some(false);
            }
            match field.hint.own {
                Some(Isolation::Block) => demands.own_blocks.push((block, &field.name)),
                Some(Isolation::Object | Isolation::Cluster) => demands.needs_own_object = true,
                None => {}
            }
            demands.group = field.hint.group.as_deref().or(demands.group);
        }
        demands
    }

    fn leaves_room_for(&self, other: &Self) -> bool {
        let sets_it = self.companions.iter().any(|(path, value)| {
            let disagrees = |(theirs, wanted): &(Vec<String>, &Value)| theirs == path && wanted != value;
            are_nested(path, other.path) || other.companions.iter().any(disagrees)
        });
        let chooses_otherwise = self.choices.iter().any(|(block, name)| {
            other.choices.iter().any(|(their_block, their_name)| their_block == block && their_name != name)
        });
        let shares_a_block = self.own_blocks.iter().any(|(block, name)| {
            other.path.starts_with(block) && other.path.get(block.len()).is_some_and(|theirs| theirs != name)
        });
        let is_apart = !are_nested(self.path, other.path) && self.group == other.group;
        is_apart && !self.needs_own_object && !sets_it && !chooses_otherwise && !shares_a_block
    }

    fn gets_on_with(&self, other: &Self) -> bool {
        self.leaves_room_for(other) && other.leaves_room_for(self)
    }
}

/// Whether the hints ask for a field along with this one that the schema does not have, so that it may be refused.
pub(crate) fn lacks_a_companion(target: &Target, path: &[String]) -> bool {
    Demands::of(target, path).companions.iter().any(|(companion, _)| target.root.chain(companion).is_none())
}

/// Whether one path is at or below the other.
pub(crate) fn are_nested(one: &[String], other: &[String]) -> bool {
    one.starts_with(other) || other.starts_with(one)
}

/// Shares the fields at `paths` out among objects of at most `most` fields. Each object is a list of indices into
/// `paths`, in their order, and the first has the first path.
pub(crate) fn objects(target: &Target, paths: &[&[String]], most: usize) -> Vec<Vec<usize>> {
    let demands: Vec<Demands<'_>> = paths.iter().map(|path| Demands::of(target, path)).collect();
    let mut objects: Vec<Vec<usize>> = Vec::new();
    for (index, own) in demands.iter().enumerate() {
        let has_room =
            |object: &&mut Vec<usize>| object.len() < most && object.iter().all(|at| own.gets_on_with(&demands[*at]));
        match objects.iter_mut().find(has_room) {
            Some(object) => object.push(index),
            None => objects.push(vec![index]),
        }
    }
    objects
}
