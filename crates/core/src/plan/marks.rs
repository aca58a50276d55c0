//! The places that are secret whatever stands there: a Secret's data, and what a plan marks as sensitive.

use serde_json::Value;

use crate::object::diff::is_within;
use crate::plan::Values;

pub const HIDDEN: &str = "(sensitive)";
const SECRET_PLACES: [&str; 3] =
    ["/data", "/stringData", "/metadata/annotations/kubectl.kubernetes.io~1last-applied-configuration"];

/// A planned change with what is secret by its place hidden.
pub fn plan_values(values: &Values) -> Values {
    let mut masked = values.clone();
    for value in [&mut masked.before, &mut masked.after] {
        hide_secrets(value);
        // What is sensitive on one side was, or will be, on the other.
        hide_marked(value, &values.before_sensitive);
        hide_marked(value, &values.after_sensitive);
    }
    masked
}

fn hide(value: &mut Value) {
    match value {
        Value::Object(members) => members.values_mut().for_each(hide),
        Value::Array(items) => items.iter_mut().for_each(hide),
        Value::Null => {}
        leaf => *leaf = HIDDEN.into(),
    }
}

fn hide_marked(value: &mut Value, marks: &Value) {
    match (value, marks) {
        (value, Value::Bool(true)) => hide(value),
        (Value::Object(members), Value::Object(_)) => {
            for (key, member) in members {
                hide_marked(member, &marks[key]);
            }
        }
        (Value::Array(items), Value::Array(marks)) => {
            for (item, mark) in items.iter_mut().zip(marks) {
                hide_marked(item, mark);
            }
        }
        _ => {}
    }
}

/// Hides what is secret in the part of a Secret that stands at `pointer`.
pub fn hide_in_secret(pointer: &str, part: &mut Value) {
    for place in SECRET_PLACES {
        if is_within(pointer, place) {
            hide(part);
        } else if let Some(below) = place.strip_prefix(pointer).and_then(|rest| part.pointer_mut(rest)) {
            hide(below);
        }
    }
}

fn hide_secrets(value: &mut Value) {
    match value {
        Value::Object(_) if value["kind"] == "Secret" => hide_in_secret("", value),
        Value::Object(members) => members.values_mut().for_each(hide_secrets),
        Value::Array(items) => items.iter_mut().for_each(hide_secrets),
        _ => {}
    }
}
