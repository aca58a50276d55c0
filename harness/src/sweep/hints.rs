//! The data files that say how to build a valid object: bases, hints per field, and values per format.
//!
//! Nothing here can change a verdict, except that a rule under `equivalent` turns a leftover into a note.

use std::collections::BTreeMap;

use regex::Regex;
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

use super::pattern::Pattern;
use super::schema::Field;

/// The files that ship in the binary, in the order in which they apply.
pub(crate) const BUILT_IN: [(&str, &str); 5] = [
    ("formats.yaml", include_str!("../../data/sweep/formats.yaml")),
    ("bases.yaml", include_str!("../../data/sweep/bases.yaml")),
    ("pod-spec.yaml", include_str!("../../data/sweep/pod-spec.yaml")),
    ("fields.yaml", include_str!("../../data/sweep/fields.yaml")),
    ("equivalent.yaml", include_str!("../../data/sweep/equivalent.yaml")),
];

/// One hints file, or several merged.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Hints {
    pub(crate) resources: Vec<Base>,
    pub(crate) fields: Vec<Hint>,
    /// Values by OpenAPI format, or by the name of an OpenAPI type.
    pub(crate) formats: BTreeMap<String, Vec<Value>>,
    pub(crate) messages: Vec<Message>,
    pub(crate) equivalent: Vec<Equivalence>,
}

/// The least that makes a valid resource of one type, beyond what its schema requires.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Base {
    pub(crate) r#type: String,
    /// Other names of the type, to which its base and hints apply too.
    #[serde(default)]
    pub(crate) aliases: Vec<String>,
    /// The object that it manages, as `GROUP/VERSION/Kind`, whose OpenAPI schema supplies values.
    pub(crate) kind: Option<String>,
    #[serde(default)]
    pub(crate) base: Map<String, Value>,
}

/// What is known about the fields that match `at`. A later hint overrides an earlier one key by key.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Hint {
    at: Pattern,
    /// Valid values, of which the first should not be the default. For a list or map, its elements.
    pub(crate) values: Option<Vec<Value>>,
    /// The keys of a map.
    pub(crate) keys: Option<Vec<String>>,
    /// Optional children that a valid block must have.
    pub(crate) needs: Option<Vec<String>>,
    /// Children of which a valid block has exactly one; `*` stands for every other child block.
    pub(crate) one_of: Option<Vec<String>>,
    /// The children to choose from where the block would be empty.
    pub(crate) prefer: Option<Vec<String>>,
    /// Other fields to set along with this one, by paths from its parent.
    pub(crate) with: Option<Map<String, Value>>,
    /// Kubernetes objects that must exist first.
    pub(crate) setup: Option<Vec<Value>>,
    /// The field cannot be taken out once `with` is set.
    pub(crate) keep: Option<bool>,
    /// The block is not tried empty, because that would disturb the cluster.
    pub(crate) never_empty: Option<bool>,
    /// One block or element is all that is valid, whatever the provider's schema allows.
    pub(crate) single: Option<bool>,
    /// The block's children do not affect each other, so their cases may share an object.
    pub(crate) independent: Option<bool>,
    /// The field's cases share objects only with those of the same group. This saves time where a field forces a
    /// replacement, after which its neighbours would have to run again.
    pub(crate) group: Option<String>,
    /// How much room the field's cases need.
    pub(crate) own: Option<Room>,
    /// Why the field, and all below it, cannot be swept.
    pub(crate) skip: Option<String>,
}

/// What a case cannot share with another.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Room {
    Object,
    Cluster,
}

/// Values to try for a field that was rejected with a matching message.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Message {
    #[serde(deserialize_with = "regex")]
    pub(crate) matches: Regex,
    pub(crate) values: Vec<Value>,
}

/// A live value that means the same as no value.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Equivalence {
    /// The keys that lead to it in the live object, list indices left out.
    pub(crate) at: Pattern,
    pub(crate) value: Value,
    pub(crate) reason: String,
}

fn regex<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Regex, D::Error> {
    Regex::new(&String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
}

impl Hint {
    fn overlay(&mut self, other: &Self) {
        macro_rules! take {
            ($($key:ident),*) => { $(if other.$key.is_some() { self.$key.clone_from(&other.$key); })* };
        }
        take!(
            values,
            keys,
            needs,
            one_of,
            prefer,
            with,
            setup,
            keep,
            never_empty,
            single,
            independent,
            group,
            own,
            skip
        );
    }

    pub(crate) fn needs(&self, child: &str) -> bool {
        self.needs.iter().flatten().any(|name| name == child)
    }

    /// Whether `child` is one of the alternatives of this block.
    pub(crate) fn offers(&self, child: &Field) -> bool {
        self.one_of.iter().flatten().any(|name| *name == child.name || (name == "*" && child.block().is_some()))
    }
}

impl Hints {
    /// Adds a later file. Its base for a type replaces an earlier one.
    pub(crate) fn extend(&mut self, later: Self) {
        for base in later.resources {
            match self.resources.iter_mut().find(|known| known.r#type == base.r#type) {
                Some(known) => *known = base,
                None => self.resources.push(base),
            }
        }
        self.fields.extend(later.fields);
        self.formats.extend(later.formats);
        self.messages.splice(0..0, later.messages);
        self.equivalent.extend(later.equivalent);
    }

    /// The base of a resource type, and its place in the order of the sweep.
    pub(crate) fn base(&self, name: &str) -> Option<(usize, &Base)> {
        let mut bases = self.resources.iter().enumerate();
        bases.find(|(_, base)| base.r#type == name || base.aliases.iter().any(|alias| alias == name))
    }

    /// Lays the hints over the fields of a resource type that the patterns know as `name`.
    pub(crate) fn annotate(&self, name: &str, root: &mut Field) {
        self.annotate_at(&mut vec![name.to_owned()], root);
    }

    fn annotate_at(&self, path: &mut Vec<String>, field: &mut Field) {
        for hint in self.fields.iter().filter(|hint| hint.at.matches(path)) {
            field.hint.overlay(hint);
        }
        for child in field.children_mut() {
            path.push(child.name.clone());
            self.annotate_at(path, child);
            path.pop();
        }
    }
}
