//! Works out which field of which object each of a resource's values stands for, for any provider.
//!
//! An attribute that holds a whole manifest has the object's own keys. Other attributes are matched with the fields of
//! the API's schema by name, then by the user's and the built-in rules, and last by their value.

mod documents;
pub mod openapi;
mod walk;

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::object::diff::is_within;
use crate::object::{ObjectId, is_zero, leaves, plain, strings};
use crate::observation::{FieldValue, Snapshot};
use crate::plan::attribute::ResourceValues;
use crate::rules::Rules;
pub(crate) use documents::among as manifests;
pub use openapi::{ApiSchemas, OpenApi};
use walk::Walk;

/// The parts of an object that no configuration sets.
const NOT_CONFIGURED: [&str; 2] = ["/status", "/metadata/managedFields"];

/// Maps values to a set of live objects.
#[derive(Clone, Copy)]
pub struct Mapper<'a> {
    pub rules: &'a Rules,
    pub schemas: &'a ApiSchemas,
    pub objects: &'a Snapshot,
    pub owners: &'a BTreeMap<ObjectId, String>,
}

/// A value with what the API's schema says about its field.
#[derive(Clone, Debug)]
pub struct Mapped {
    pub field: FieldValue,
    /// Whether the live object has this value there.
    pub is_live: bool,
    /// Whether it is the key by which the API server tells the items of a list apart.
    pub is_key: bool,
    /// Whether the field was found only by having the same value.
    pub is_guess: bool,
    /// Whether the API takes the field in base64.
    pub is_base64: bool,
    /// The values that the field can have, if the API lists them. For an empty list or block, some to fill it with.
    pub choices: Vec<Value>,
}

/// A value for which the object has no field.
#[derive(Clone, Debug)]
pub struct Unmapped {
    pub attribute: String,
    /// The pointer of the block that it is in. It is empty for a setting of the resource itself.
    pub parent: String,
    pub value: Value,
}

#[derive(Debug, Default)]
pub struct Mapping {
    pub values: Vec<Mapped>,
    /// The empty maps and the empty lists of plain values, for which a provider rightly sends nothing.
    pub empty: Vec<Mapped>,
    pub unmapped: Vec<Unmapped>,
    /// The live values for which an attribute has room and nothing: a null, or a list or a map that lacks a member.
    pub omitted: Vec<FieldValue>,
    /// The manifests for which there is no object, each with the attribute that holds it.
    pub missing: Vec<(String, ObjectId)>,
    pub has_manifests: bool,
}

impl Mapper<'_> {
    /// Maps `attributes`, which are the resource's prior, planned or configured ones. `None` if it has no known object.
    pub fn map(&self, resource: &ResourceValues, attributes: &Value) -> Option<Mapping> {
        let mut mapping = self.map_with_status(resource, attributes)?;
        mapping.values.retain(|it| !NOT_CONFIGURED.iter().any(|part| is_within(&it.field.pointer, part)));
        Some(mapping)
    }

    /// The same, with the parts that no configuration sets.
    pub fn map_with_status(&self, resource: &ResourceValues, attributes: &Value) -> Option<Mapping> {
        let manifests = documents::among(attributes);
        let mut mapping = Mapping { has_manifests: !manifests.is_empty(), ..Mapping::default() };
        for (name, manifest) in manifests {
            match documents::object_of(&manifest, &resource.address, self.objects, self.owners) {
                Some(object) => Walk::new(self, resource, object).manifest(&name, &manifest, attributes, &mut mapping),
                None => mapping.missing.push((name, ObjectId::stable(&manifest))),
            }
        }
        if !mapping.has_manifests {
            let object = self.main_object(resource)?;
            Walk::new(self, resource, object).attributes(attributes, &mut mapping);
            mapping.match_by_value(&resource.address, object);
        }
        Some(mapping)
    }

    /// The values in `new` that `old` does not have in the same attribute. The order of a set's items does not count.
    pub fn changes(&self, resource: &ResourceValues, old: &Value, new: &Value) -> Vec<Mapped> {
        let [old, new] = [old, new].map(|attributes| self.map(resource, attributes).unwrap_or_default().values);
        let is_same = |one: &FieldValue, other: &FieldValue| {
            (&one.pointer, &one.value, one.top_attribute()) == (&other.pointer, &other.value, other.top_attribute())
        };
        new.into_iter().filter(|one| !old.iter().any(|other| is_same(&one.field, &other.field))).collect()
    }

    fn main_object(&self, resource: &ResourceValues) -> Option<&Value> {
        let owned: Vec<_> =
            self.objects.iter().filter(|(id, _)| self.owners.get(id) == Some(&resource.address)).collect();
        let words = strings(&resource.planned);
        let named = owned.iter().filter(|(id, _)| owned.len() == 1 || words.contains(&id.name.as_str()));
        match named.collect::<Vec<_>>()[..] {
            [(_, only)] => Some(only),
            _ => None,
        }
    }
}

impl Mapping {
    /// Finds the values that stand under another name, or in another item of a list, than their attribute suggests.
    fn match_by_value(&mut self, address: &str, object: &Value) {
        let taken: BTreeSet<_> =
            self.values.iter().filter(|it| it.is_live).map(|it| it.field.pointer.clone()).collect();
        let mut free = leaves(object);
        free.retain(|(pointer, _)| !taken.contains(pointer));
        free.retain(|(pointer, _)| !NOT_CONFIGURED.iter().any(|part| is_within(pointer, part)));
        let mut claim = |value: &Value, fits: &dyn Fn(&str) -> bool| {
            let at = free.iter().position(|(pointer, live)| plain(live) == plain(value) && fits(pointer))?;
            Some(free.remove(at))
        };
        let shape = |pointer: &str| pointer.replace(|c: char| c.is_ascii_digit(), "");
        // A provider may spread one block over several items, and then the block's own item lacks the value.
        for moved in self.values.iter_mut().filter(|it| !it.is_live && !is_zero(&it.field.value)) {
            let wanted = shape(&moved.field.pointer);
            let is_absent = object.pointer(&moved.field.pointer).is_none() || taken.contains(&moved.field.pointer);
            if let Some((pointer, _)) = claim(&moved.field.value, &|it| is_absent && shape(it) == wanted) {
                (moved.field.pointer, moved.is_live) = (pointer, true);
            }
        }
        for unmapped in std::mem::take(&mut self.unmapped) {
            // A flag or a number of the resource itself, such as a time limit, could equal a field by chance.
            let is_telling = !unmapped.parent.is_empty() || unmapped.value.is_string();
            match claim(&unmapped.value, &|pointer| is_telling && is_within(pointer, &unmapped.parent)) {
                Some((pointer, value)) => {
                    let (resource, object, value) = (address.to_owned(), ObjectId::of(object), value.clone());
                    let field = FieldValue { resource, attribute: unmapped.attribute, object, pointer, value };
                    self.values.push(Mapped {
                        field,
                        is_live: true,
                        is_key: false,
                        is_guess: true,
                        is_base64: false,
                        choices: Vec::new(),
                    });
                }
                None => self.unmapped.push(unmapped),
            }
        }
    }
}

#[cfg(test)]
mod tests;
