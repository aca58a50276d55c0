//! The attributes of a resource: how a plan changes them, and how their names relate to the fields of an object.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::hcl::{Path, Segment};
use crate::object::diff::{Difference, child, differences, keys, overlaps};
use crate::object::{is_zero, plain};
use crate::plan::Values;
use crate::plan::marks::{self, HIDDEN};
use crate::spec::ProviderName;

/// Stands for a value that a plan leaves open.
pub const UNKNOWN: &str = "(known after apply)";

/// The attributes of one resource instance as the engine sent them to the provider to be applied.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ResourceValues {
    pub address: String,
    pub resource_type: String,
    /// As the refresh left them. Null for a create.
    pub prior: Value,
    /// With [`UNKNOWN`] where the plan leaves a value open.
    pub planned: Value,
    /// Only what the configuration sets, write-only values included.
    pub config: Value,
}

impl ResourceValues {
    /// Whether it belongs to a provider such as `random`, which makes no object.
    pub fn is_utility(&self) -> bool {
        ProviderName::of_type(&self.resource_type).is_some_and(|name| name.is_utility())
    }
}

/// One attribute that a plan changes, with sensitive values hidden.
#[derive(Clone, Debug, PartialEq)]
pub struct AttributeChange {
    pub attribute: String,
    pub before: Value,
    pub after: Value,
}

/// The JSON pointer for a path as the engine's JSON plan gives it.
pub fn pointer(path: &[Value]) -> String {
    path.iter().fold(String::new(), |at, key| child(&at, &plain(key)))
}

fn name(pointer: &str, values: &Values) -> String {
    Path::of_pointer(pointer, &[&values.before, &values.after]).to_string()
}

/// The attributes that force a replacement.
pub fn forcing(values: &Values) -> Vec<String> {
    values.replace_paths.iter().map(|path| name(&pointer(path), values)).collect()
}

/// The changes that tell why a resource is updated or replaced.
pub fn changes(values: &Values) -> Vec<AttributeChange> {
    let mut all = differences(&values.before, &with_unknowns(&values.after, &values.after_unknown));
    let forced: Vec<_> = values.replace_paths.iter().map(|path| pointer(path)).collect();
    // A change drags along whatever is computed, and a replacement turns each empty value into null.
    narrow(&mut all, |found| forced.iter().any(|at| overlaps(&found.path, at)));
    narrow(&mut all, |found| !found.expected.as_ref().is_some_and(|value| value == UNKNOWN));
    narrow(&mut all, |found| [&found.actual, &found.expected].into_iter().flatten().any(|value| !is_zero(value)));
    described(all, values)
}

/// The attributes that a plan leaves open.
pub fn left_open(values: &Values) -> Vec<AttributeChange> {
    let mut all = differences(&values.before, &with_unknowns(&values.after, &values.after_unknown));
    all.retain(|found| found.expected.as_ref().is_some_and(|value| value == UNKNOWN));
    described(all, values)
}

fn described(all: Vec<Difference>, values: &Values) -> Vec<AttributeChange> {
    let masked = marks::plan_values(values);
    let change = |found: Difference| {
        let is_hidden = masked.before.pointer(&found.path) != values.before.pointer(&found.path)
            || masked.after.pointer(&found.path) != values.after.pointer(&found.path);
        let shown = |value: Option<Value>| {
            value.map(|v| if is_hidden && !v.is_null() { HIDDEN.into() } else { v }).unwrap_or_default()
        };
        AttributeChange {
            attribute: name(&found.path, values),
            before: shown(found.actual),
            after: shown(found.expected),
        }
    };
    all.into_iter().map(change).collect()
}

/// Keeps what `telling` accepts, unless that is nothing.
fn narrow(all: &mut Vec<Difference>, telling: impl Fn(&Difference) -> bool) {
    if all.iter().any(&telling) {
        all.retain(telling);
    }
}

/// The planned value, with [`UNKNOWN`] where the plan leaves it open.
fn with_unknowns(after: &Value, unknown: &Value) -> Value {
    match (after, unknown) {
        (_, Value::Bool(true)) => UNKNOWN.into(),
        (Value::Object(known), Value::Object(open)) => {
            let keys = known.keys().chain(open.iter().filter(|(_, open)| **open == true).map(|(key, _)| key));
            keys.map(|key| (key.clone(), with_unknowns(&after[key], &unknown[key]))).collect()
        }
        (Value::Array(known), Value::Array(_)) => {
            known.iter().enumerate().map(|(index, item)| with_unknowns(item, &unknown[index])).collect()
        }
        _ => after.clone(),
    }
}

/// How well an attribute's name fits a field's: `image_pull_secret` stands for `imagePullSecrets`. Less is better.
pub fn name_distance(attribute: &str, field: &str) -> Option<u8> {
    // Each attribute of a pod spec is held against each field beside it, so this allocates nothing.
    fn letters(name: &str) -> impl Iterator<Item = u8> + Clone {
        name.bytes().filter(|it| !matches!(it, b'_' | b'-')).map(|it| it.to_ascii_lowercase())
    }
    let (attribute, field) = (letters(attribute), letters(field));
    let shared = attribute.clone().zip(field.clone()).take_while(|(a, b)| a == b).count();
    let ends_are =
        |a: &str, b: &str| attribute.clone().skip(shared).eq(a.bytes()) && field.clone().skip(shared).eq(b.bytes());
    if ends_are("", "") {
        return Some(0);
    }
    let plurals = [("s", ""), ("es", ""), ("ies", "y")];
    plurals.iter().any(|(many, one)| ends_are(many, one) || ends_are(one, many)).then_some(1)
}

/// Whether the field at `pointer` is at or below what an attribute path stands for, going by their names.
pub fn covers(attribute: &[Segment], pointer: &str) -> bool {
    fn walk(attribute: &[Segment], keys: &[String]) -> bool {
        match (attribute, keys) {
            ([], _) => true,
            ([Segment::Index(index), rest @ ..], [key, below @ ..]) => match key.parse::<usize>() {
                Ok(at) => at == *index && walk(rest, below),
                // A block that can stand only once is a list to Terraform, and no list in the object.
                Err(_) => walk(rest, keys),
            },
            ([Segment::Name(name), rest @ ..], [key, below @ ..]) => {
                name_distance(name, key).is_some() && walk(rest, below)
            }
            (rest, []) => rest == [Segment::Index(0)],
        }
    }
    walk(attribute, &keys(pointer))
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("spec[0].replicas", "/spec/replicas", true)]
    #[case("spec[0].template[0].spec[0].container[1].image", "/spec/template/spec/containers/1/image", true)]
    #[case("spec[0].template[0].spec[0].container[1].image", "/spec/template/spec/containers/0/image", false)]
    #[case("metadata[0].labels", "/metadata/labels/a", true)]
    #[case("metadata[0].labels[\"a\"]", "/metadata/labels", false)]
    #[case("spec[0].host_pid", "/spec/hostPID", true)]
    #[case("spec[0].policy", "/spec/policies/0", true)]
    #[case("data", "/binaryData", false)]
    fn an_attribute_covers_its_own_field(#[case] attribute: Path, #[case] pointer: &str, #[case] expected: bool) {
        assert_eq!(covers(attribute.segments(), pointer), expected);
    }
}
