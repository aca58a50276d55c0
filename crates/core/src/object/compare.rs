//! Compares two sets of live objects that were created apart, such as a step's objects and its twin's.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::diff::{Difference, differences, is_within, overlaps};
use super::foreign::Edit;
use super::volatile::{Dropped, Provenance, split};
use super::{ObjectId, is_being_deleted, leaves};

type Objects = BTreeMap<ObjectId, Value>;
type BySharedId = BTreeMap<ObjectId, Vec<Prepared>>;

/// One difference between the two sets. With an empty path, one of them lacks the whole object.
#[derive(Clone, Debug)]
pub struct Mismatch {
    /// The id that the object has in both sets, in which a generated name is cut to its prefix.
    pub shared_id: ObjectId,
    /// Its id in the actual set, or else in the expected one.
    pub id: ObjectId,
    pub difference: Difference,
}

impl Mismatch {
    /// The object that it is about, in one of the two sets.
    pub fn object_in<'a>(&self, objects: &'a Objects) -> Option<&'a Value> {
        let names = GeneratedNames::of(objects);
        let namesake = || objects.iter().find(|(id, _)| names.shared_id(id) == self.shared_id).map(|(_, it)| it);
        objects.get(&self.id).or_else(namesake).filter(|object| !is_being_deleted(object))
    }
    pub fn overlaps(&self, other: &Self) -> bool {
        self.shared_id == other.shared_id && overlaps(&self.difference.path, &other.difference.path)
    }

    pub fn is_within(&self, other: &Self) -> bool {
        self.shared_id == other.shared_id && is_within(&self.difference.path, &other.difference.path)
    }
}

#[derive(Debug, Default)]
pub struct Comparison {
    pub mismatches: Vec<Mismatch>,
    /// The volatile values in which the two sets differ.
    pub volatile: Vec<(ObjectId, Dropped)>,
    /// The objects of the actual set that were compared, and the values in them.
    pub objects: usize,
    pub values: usize,
}

/// The objects that count in a comparison, which are those that a provider wrote to.
#[derive(Debug, Default)]
pub struct Scope(pub BTreeMap<ObjectId, Provenance>);

/// An object without what is volatile.
struct Prepared {
    id: ObjectId,
    steady: Value,
}

impl Scope {
    pub fn compare(&self, actual: &Objects, expected: &Objects) -> Comparison {
        let ((mut actual, actual_dropped), (mut expected, expected_dropped)) =
            (self.prepare(actual), self.prepare(expected));
        let sizes: Vec<_> = actual.values().flatten().map(|it| leaves(&it.steady).len()).collect();
        let mut comparison = Comparison { objects: sizes.len(), values: sizes.iter().sum(), ..Comparison::default() };
        for (one, other) in [(&actual_dropped, &expected_dropped), (&expected_dropped, &actual_dropped)] {
            let is_in_other = |shared, dropped| other.iter().any(|(it, value)| it == shared && value == dropped);
            let differing = one.iter().filter(|(shared, dropped)| !is_in_other(shared, dropped));
            comparison.volatile.extend(differing.map(|(shared, dropped)| (shared.clone(), dropped.clone())));
        }
        for shared_id in actual.keys().chain(expected.keys()).cloned().collect::<BTreeSet<_>>() {
            let [mut actual, mut expected] =
                [&mut actual, &mut expected].map(|side| side.remove(&shared_id).unwrap_or_default());
            // Objects with generated names share an id, so equal ones cancel and the rest pair up in order.
            actual.retain(|one| {
                expected.iter().position(|it| it.steady == one.steady).map(|at| expected.remove(at)).is_none()
            });
            actual.sort_by_cached_key(|it| it.steady.to_string());
            expected.sort_by_cached_key(|it| it.steady.to_string());
            for index in 0..actual.len().max(expected.len()) {
                let (actual, expected) = (actual.get(index), expected.get(index));
                let id = actual.or(expected).map_or(&shared_id, |it| &it.id);
                let differing = match [actual, expected].map(|side| side.map(|it| &it.steady)) {
                    [Some(actual), Some(expected)] => differences(actual, expected),
                    [actual, expected] => {
                        vec![Difference { path: String::new(), actual: actual.cloned(), expected: expected.cloned() }]
                    }
                };
                let mismatch = |difference| Mismatch { shared_id: shared_id.clone(), id: id.clone(), difference };
                comparison.mismatches.extend(differing.into_iter().map(mismatch));
            }
        }
        comparison
    }

    /// Groups the objects that count by their shared id, and returns beside them what the volatile rules left out.
    fn prepare(&self, objects: &Objects) -> (BySharedId, Vec<(ObjectId, Dropped)>) {
        let names = GeneratedNames::of(objects);
        let (mut grouped, mut all_dropped) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
        for (id, object) in objects.iter().filter(|(_, object)| !is_being_deleted(object)) {
            let Some(provenance) = self.0.get(id) else { continue };
            let shared_id = names.shared_id(id);
            let (steady, dropped) = split(object, provenance);
            all_dropped.extend(dropped.into_iter().map(|dropped| (shared_id.clone(), dropped)));
            let prepared = steady.map(|steady| Prepared { id: id.clone(), steady: names.cut_in(steady) });
            grouped.entry(shared_id).or_default().extend(prepared);
        }
        (grouped, all_dropped)
    }
}

/// The names that the API server generated in one set of objects, each with the prefix that it was given.
pub struct GeneratedNames(Vec<(String, String)>);

impl GeneratedNames {
    pub fn of(objects: &Objects) -> Self {
        let pairs = objects.iter().map(|(id, object)| (id.name.clone(), ObjectId::stable(object).name));
        Self(pairs.filter(|(name, prefix)| name != prefix).collect())
    }

    pub fn shared_id(&self, id: &ObjectId) -> ObjectId {
        ObjectId { namespace: self.cut(&id.namespace), name: self.cut(&id.name), ..id.clone() }
    }

    /// Each ends in `*`.
    pub fn into_prefixes(self) -> Vec<String> {
        self.0.into_iter().map(|(_, prefix)| prefix).collect()
    }

    fn cut(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, (name, prefix)| text.replace(name, prefix))
    }

    /// Cuts them wherever they stand, as in an object's namespace or in a reference to another object.
    fn cut_in(&self, value: Value) -> Value {
        match value {
            _ if self.0.is_empty() => value,
            Value::String(text) => self.cut(&text).into(),
            Value::Array(list) => list.into_iter().map(|item| self.cut_in(item)).collect(),
            Value::Object(map) => map.into_iter().map(|(key, member)| (self.cut(&key), self.cut_in(member))).collect(),
            other => other,
        }
    }
}

/// The objects without whatever is left of `edits`.
pub fn without_edits(objects: &Objects, edits: &[Edit]) -> Objects {
    let undone = |object: &Value| {
        edits.iter().rev().filter(|edit| edit.is_of(object)).fold(object.clone(), |now, edit| edit.undo(&now))
    };
    objects.iter().map(|(id, object)| (id.clone(), undone(object))).collect()
}
