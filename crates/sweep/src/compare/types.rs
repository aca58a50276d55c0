//! What two builds' schemas have in common, from which their shared cases are made, and what only the new one has.

use std::collections::{BTreeMap, BTreeSet};

use crate::cases::config::{Body, Item};
use crate::cases::target::Target;
use crate::schema::field::{Field, Shape};
use crate::schema::provider::Declared;

pub(super) type Types = BTreeMap<String, Declared>;

/// A resource type that both builds have.
#[derive(Clone)]
pub(super) struct SharedType {
    /// With the fields that both have, in the new build's syntax.
    pub target: Target,
    /// As the old build declares it. A custom resource has the same fields in both.
    pub old_root: Option<Field>,
    /// The paths of the attributes that the old build computes and the new one still has.
    pub computed: Vec<Vec<String>>,
    /// Whether the builds declare it differently.
    pub has_changed: bool,
}

impl SharedType {
    /// A configuration as the old build takes it, and as the new one does.
    pub fn in_each_syntax(&self, body: &Body) -> [Body; 2] {
        let old = self.old_root.as_ref().map_or_else(|| body.clone(), |root| written_for(root, body));
        [old, body.clone()]
    }
}

fn written_for(block: &Field, body: &Body) -> Body {
    let mut written = Body::default();
    for (name, item) in &body.0 {
        let item = match (item, block.child(name)) {
            (Item::After(..) | Item::Aside(_), _) => item.clone(),
            (_, None) => continue,
            (Item::Blocks(_, slots), Some(field)) => match field.block() {
                Some(own) => {
                    Item::Blocks(own.syntax, slots.iter().map(|(at, it)| (*at, written_for(field, it))).collect())
                }
                None => Item::Value(item.to_json()),
            },
            (Item::Value(_), Some(_)) => item.clone(),
        };
        written.0.insert(name.clone(), item);
    }
    written
}

/// The types that both builds have, each cut down to what a configuration can say to both.
pub(super) fn shared(old: &Types, new: &Types) -> Types {
    let mut shared = new.clone();
    shared.retain(|name, _| old.contains_key(name));
    for (name, declared) in &mut shared {
        narrow(&mut declared.root, &old[name].root);
    }
    shared
}

fn narrow(new: &mut Field, old: &Field) {
    new.required |= old.required;
    match (&mut new.shape, &old.shape) {
        (Shape::Block(block), Shape::Block(before)) => {
            block.repeats &= before.repeats;
            // The new build takes no configuration without a field that it requires.
            block
                .fields
                .retain(|field| field.required || before.field(&field.name).is_some_and(|it| are_alike(it, field)));
            for field in &mut block.fields {
                if let Some(before) = before.field(&field.name) {
                    narrow(field, before);
                }
            }
        }
        // The question is whether the values that the old build took are still valid.
        (Shape::Attribute(r#type), Shape::Attribute(before)) => r#type.clone_from(before),
        _ => {}
    }
}

fn are_alike(one: &Field, other: &Field) -> bool {
    one.block().is_some() == other.block().is_some()
}

/// The types and fields of either build, against which the user's names are checked.
pub(super) fn either(old: &Types, new: &Types) -> Types {
    fn widen(new: &mut Field, old: &Field) {
        let Shape::Block(block) = &mut new.shape else { return };
        for before in old.children() {
            match block.fields.iter_mut().find(|field| field.name == before.name) {
                Some(field) => widen(field, before),
                None => block.fields.push(before.clone()),
            }
        }
    }
    let mut all = new.clone();
    for (name, before) in old {
        widen(&mut all.entry(name.clone()).or_insert_with(|| before.clone()).root, &before.root);
    }
    all
}

/// The paths of the attributes that are computed in the `old` declaration of a type, and are in the `new` one.
pub(super) fn computed(old: Option<&Field>, new: Option<&Field>) -> Vec<Vec<String>> {
    let (Some(old), Some(new)) = (old, new) else { return Vec::new() };
    let mut paths = old.paths(&|field| field.flags.computed && field.block().is_none());
    paths.retain(|path| new.chain(path).is_some());
    paths
}

/// The paths of the optional fields that only the new build has in a type, or has in a shape that the old one cannot take.
pub(super) fn added_fields(old: Option<&Declared>, new: &Target) -> BTreeSet<Vec<String>> {
    let is_new = |path: &Vec<String>| {
        let before = old.and_then(|old| old.root.chain(path)?.pop());
        before.zip(new.chain(path).pop()).is_none_or(|(before, now)| !are_alike(before, now))
    };
    new.root.optional_paths().into_iter().filter(is_new).collect()
}
