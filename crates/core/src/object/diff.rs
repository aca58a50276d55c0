//! The differences between two JSON values.

use std::collections::BTreeSet;

use jsonptr::{Pointer, Token};
use serde_json::{Map, Value};

/// One place where two values differ. `None` is absence, which is not the same as null or empty.
#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    /// A JSON pointer. A list index is that of `actual`, or of `expected` where `actual` lacks the item.
    pub path: String,
    pub actual: Option<Value>,
    pub expected: Option<Value>,
}

pub fn child(pointer: &str, key: &str) -> String {
    format!("{pointer}/{}", Token::new(key).encoded())
}

/// The keys and indexes of a JSON pointer.
pub fn keys(pointer: &str) -> Vec<String> {
    let tokens = Pointer::parse(pointer).unwrap_or(Pointer::root()).tokens();
    tokens.map(|token| token.decoded().into_owned()).collect()
}

/// Whether one of two pointers is at or below the other.
pub fn overlaps(one: &str, other: &str) -> bool {
    is_within(one, other) || is_within(other, one)
}

/// Whether one pointer is at or below the other.
pub fn is_within(pointer: &str, ancestor: &str) -> bool {
    pointer.strip_prefix(ancestor).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// Puts a value at a pointer, and makes the maps and lists on the way. `-`, or an index past the end, appends.
pub fn put(whole: &mut Value, pointer: &str, value: Value) {
    let mut at = whole;
    for key in keys(pointer) {
        let index = if key == "-" { Some(usize::MAX) } else { key.parse().ok() };
        if !at.is_object() && !at.is_array() {
            *at = if matches!(index, Some(0 | usize::MAX)) { Value::Array(Vec::new()) } else { Map::new().into() };
        }
        at = match (at, index) {
            (Value::Object(members), _) => members.entry(key).or_insert(Value::Null),
            (Value::Array(items), Some(index)) => {
                let index = index.min(items.len());
                items.resize(items.len().max(index + 1), Value::Null);
                &mut items[index]
            }
            _ => return,
        };
    }
    *at = value;
}

/// Takes out what is at a pointer, if anything is.
pub fn take(whole: &mut Value, pointer: &str) {
    let Some(((parent, _), key)) = pointer.rsplit_once('/').zip(keys(pointer).pop()) else { return };
    match (whole.pointer_mut(parent), key.parse::<usize>()) {
        (Some(Value::Object(members)), _) => _ = members.remove(&key),
        (Some(Value::Array(items)), Ok(index)) if index < items.len() => _ = items.remove(index),
        _ => {}
    }
}

/// A pointer and the pointers above it, the shortest first. The empty one is not among them.
pub fn ancestors(pointer: &str) -> impl Iterator<Item = &str> {
    pointer.match_indices('/').skip(1).map(|(end, _)| &pointer[..end]).chain([pointer])
}

/// Empty exactly when the values are equal.
pub fn differences(actual: &Value, expected: &Value) -> Vec<Difference> {
    let mut found = Vec::new();
    walk(String::new(), Some(actual), Some(expected), &mut found);
    found
}

fn walk(path: String, actual: Option<&Value>, expected: Option<&Value>, found: &mut Vec<Difference>) {
    match (actual, expected) {
        _ if actual == expected => {}
        (Some(Value::Object(a)), Some(Value::Object(e))) => {
            for key in a.keys().chain(e.keys()).collect::<BTreeSet<_>>() {
                walk(child(&path, key), a.get(key), e.get(key), found);
            }
        }
        (Some(Value::Array(a)), Some(Value::Array(e))) if let Some(pairs) = align(a, e) => {
            for (in_a, in_e) in pairs {
                let index = in_a.or(in_e).unwrap_or_default();
                walk(format!("{path}/{index}"), in_a.map(|i| &a[i]), in_e.map(|i| &e[i]), found);
            }
        }
        _ => found.push(Difference { path, actual: actual.cloned(), expected: expected.cloned() }),
    }
}

type Pair = (Option<usize>, Option<usize>);

/// Pairs the items of two lists, so that one extra item is one difference. `None` if their order differs.
fn align(actual: &[Value], expected: &[Value]) -> Option<Vec<Pair>> {
    if let ([_], [_]) = (actual, expected) {
        return Some(vec![(Some(0), Some(0))]);
    }
    let mut free: Vec<usize> = (0..expected.len()).collect();
    let mut partner: Vec<Option<usize>> = vec![None; actual.len()];
    let equal = |a: &Value, e: &Value| a == e;
    let same_name = |a: &Value, e: &Value| a.get("name").is_some() && a.get("name") == e.get("name");
    let nameless = |a: &Value, e: &Value| a.get("name").is_none() && e.get("name").is_none();
    for alike in [equal, same_name, nameless] {
        for (item, slot) in actual.iter().zip(&mut partner).filter(|(_, slot)| slot.is_none()) {
            *slot = free.iter().position(|index| alike(item, &expected[*index])).map(|at| free.remove(at));
        }
    }
    let in_order = partner.iter().flatten().is_sorted();
    let pairs = partner.into_iter().enumerate().map(|(index, slot)| (Some(index), slot));
    in_order.then(|| pairs.chain(free.into_iter().map(|index| (None, Some(index)))).collect())
}

/// Where `whole` departs from the subtree `part`. Lists match item by item, and null asks for no value.
pub fn missing(whole: &Value, part: &Value) -> Vec<Difference> {
    fn walk(path: String, whole: Option<&Value>, part: &Value, found: &mut Vec<Difference>) {
        match (whole, part) {
            (Some(Value::Object(w)), Value::Object(p)) => {
                p.iter().for_each(|(key, part)| walk(child(&path, key), w.get(key), part, found));
            }
            (Some(Value::Array(w)), Value::Array(p)) if w.len() == p.len() => {
                p.iter().enumerate().for_each(|(i, part)| walk(format!("{path}/{i}"), w.get(i), part, found));
            }
            (Some(Value::Number(w)), Value::Number(p)) if (w.is_f64() || p.is_f64()) && w.as_f64() == p.as_f64() => {}
            _ if whole.unwrap_or(&Value::Null) == part => {}
            _ => found.push(Difference { path, actual: whole.cloned(), expected: Some(part.clone()) }),
        }
    }
    let mut found = Vec::new();
    walk(String::new(), Some(whole), part, &mut found);
    found
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use rstest::rstest;
    use serde_json::json;

    use super::*;

    #[rstest]
    #[case::empty_is_not_absent(json!({"selector": {}}), json!({}), &["/selector"])]
    #[case::null_is_not_absent(json!({"a": null}), json!({}), &["/a"])]
    #[case::odd_keys(json!({"a/b~": 1}), json!({"a/b~": 2}), &["/a~1b~0"])]
    #[case::extra_item(json!([{"name": "a"}, {"name": "b"}]), json!([{"name": "b"}]), &["/0"])]
    #[case::inside_item(json!([{"name": "a"}, {"name": "b", "x": 1}]), json!([{"name": "b"}]), &["/0", "/1/x"])]
    #[case::only_item(json!([{"name": "a"}]), json!([{"name": "b"}]), &["/0/name"])]
    #[case::order(json!({"args": ["a", "b"]}), json!({"args": ["b", "a"]}), &["/args"])]
    fn each_difference_has_its_own_path(#[case] actual: Value, #[case] expected: Value, #[case] paths: &[&str]) {
        assert_eq!(differences(&actual, &expected).iter().map(|d| d.path.as_str()).collect::<Vec<_>>(), paths);
    }

    #[rstest]
    #[case(json!({"a": {"b": 1.0}}), true)]
    #[case(json!({"none": null}), true)]
    #[case(json!({"l": [{"x": 1}, {}]}), true)]
    #[case(json!({"l": [{"x": 1}]}), false)]
    #[case(json!({"none": ""}), false)]
    #[case(json!({"none": {}}), false)]
    #[case(json!({"a": {"b": "1"}}), false)]
    fn subtrees(#[case] part: Value, #[case] holds: bool) {
        assert_eq!(missing(&json!({"a": {"b": 1, "c": 2}, "l": [{"x": 1, "y": 2}, {}]}), &part).is_empty(), holds);
    }

    fn values() -> impl Strategy<Value = Value> {
        let leaf = prop_oneof![Just(Value::Null), (0..2).prop_map(Value::from), "[ab]?".prop_map(Value::from)];
        leaf.prop_recursive(3, 24, 3, |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
                prop::collection::vec(("name|x|a/b", inner), 0..3).prop_map(Value::from_iter),
            ]
        })
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn no_difference_means_equal_and_each_difference_is_real(a in values(), b in values()) {
            let found = differences(&a, &b);
            prop_assert_eq!(found.is_empty(), a == b);
            prop_assert!(differences(&a, &a).is_empty() && missing(&a, &a).is_empty());
            for difference in found {
                prop_assert_ne!(&difference.actual, &difference.expected);
                if let Some(actual) = &difference.actual {
                    prop_assert_eq!(a.pointer(&difference.path), Some(actual));
                }
            }
        }
    }
}
