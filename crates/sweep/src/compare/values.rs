//! Compares the attributes of a resource as two builds have them, whichever is a block and whichever an object.

use std::collections::BTreeSet;

use serde_json::Value;
use tfconform_core::object::is_zero;
use tfconform_core::observation::Values;
use tfconform_core::plan::attribute::UNKNOWN;

/// The names that lead to a value, without positions.
pub(super) type Names = Vec<String>;

/// A place where two sets of attributes differ.
pub(super) struct Unequal<'a> {
    pub path: Names,
    pub one: &'a Value,
    pub other: &'a Value,
}

/// The legacy SDK does not tell null from a zero or an empty value, so neither does this.
pub(super) fn unequal<'a>(one: &'a Value, other: &'a Value) -> Vec<Unequal<'a>> {
    let mut found = Vec::new();
    walk(&mut Vec::new(), one, other, &mut found);
    found
}

fn walk<'a>(path: &mut Vec<&'a str>, one: &'a Value, other: &'a Value, found: &mut Vec<Unequal<'a>>) {
    match (one, other) {
        _ if one == other || (is_zero(one) && is_zero(other)) => {}
        (Value::Array(_), Value::Array(_) | Value::Null) | (Value::Null, Value::Array(_)) => {
            let length = [one, other].iter().filter_map(|it| it.as_array()).map(Vec::len).max().unwrap_or(0);
            for position in 0..length {
                walk(path, &one[position], &other[position], found);
            }
        }
        (Value::Array(block), Value::Object(_)) if block.len() <= 1 => walk(path, &one[0], other, found),
        (Value::Object(_), Value::Array(block)) if block.len() <= 1 => walk(path, one, &other[0], found),
        (Value::Object(_), Value::Object(_) | Value::Null) | (Value::Null, Value::Object(_)) => {
            let names: BTreeSet<&String> =
                [one, other].into_iter().filter_map(Value::as_object).flat_map(|it| it.keys()).collect();
            for name in names {
                path.push(name);
                walk(path, &one[name], &other[name], found);
                path.pop();
            }
        }
        _ => found.push(Unequal { path: path.iter().map(ToString::to_string).collect(), one, other }),
    }
}

/// The attributes that a plan leaves open. The stand-in marks them in the planned value, and the engine beside it.
pub(super) fn left_open(values: &Values) -> BTreeSet<Names> {
    fn gather<'a>(path: &mut Vec<&'a str>, value: &'a Value, mark: &Value, found: &mut BTreeSet<Names>) {
        match value {
            Value::Array(items) => {
                for item in items {
                    gather(path, item, mark, found);
                }
            }
            Value::Object(members) => {
                for (name, member) in members {
                    path.push(name);
                    gather(path, member, mark, found);
                    path.pop();
                }
            }
            leaf if leaf == mark => _ = found.insert(path.iter().map(ToString::to_string).collect()),
            _ => {}
        }
    }
    let mut found = BTreeSet::new();
    gather(&mut Vec::new(), &values.after, &UNKNOWN.into(), &mut found);
    gather(&mut Vec::new(), &values.after_unknown, &true.into(), &mut found);
    found
}

pub(super) fn is_among(path: &[String], all: &BTreeSet<Names>) -> bool {
    (1..=path.len()).any(|length| all.contains(&path[..length]))
}

/// The attributes that a plan gives another known value.
pub(super) fn changed(values: &Values) -> BTreeSet<Names> {
    let open = left_open(values);
    unequal(&values.before, &values.after).into_iter().map(|it| it.path).filter(|it| !is_among(it, &open)).collect()
}

/// The attributes that force a replacement.
pub(super) fn forcing(values: &Values) -> BTreeSet<Names> {
    let names = |path: &Vec<Value>| path.iter().filter_map(Value::as_str).map(str::to_owned).collect();
    values.replace_paths.iter().map(names).collect()
}

/// The value at a path, through the first item of each list.
pub(super) fn at<'a>(attributes: &'a Value, path: &[String]) -> &'a Value {
    path.iter().fold(attributes, |value, name| &value.get(0).unwrap_or(value)[name])
}

/// Whether a plan gives a value, and does not leave it out or open.
pub(super) fn is_given(value: &Value) -> bool {
    !is_zero(value) && value != UNKNOWN
}
