//! The changes from one value of an attribute to another that its two ordinary values do not bring about.

use serde_json::{Value, json};

use super::build::{State, Variant};
use crate::schema::field::{Field, Shape, Type};

/// An enum with more members than this goes only between its first member and each other.
const MOST_PAIRED_MEMBERS: usize = 4;

/// Each is a list of states to go through in order.
pub(crate) fn of(field: &Field) -> Vec<Vec<State>> {
    let Shape::Attribute(r#type) = &field.shape else { return Vec::new() };
    if field.hint.ordinary_only == Some(true) {
        return Vec::new();
    }
    let mut all = between_members(field);
    if let Some(values) = nearly_equal(field, r#type) {
        all.push(values.into_iter().map(State::Particular).collect());
    }
    match r#type {
        Type::List(_) if field.hint.single != Some(true) => {
            all.push(vec![State::Two(Variant::First), State::Two(Variant::Second)]);
        }
        Type::Map(_) if field.hint.keys.is_none() && is_free_text(field, r#type) => {
            // A JSON patch has to escape both characters.
            all.extend(["sweep.invalid/a", "a~b"].map(of_a_key));
        }
        _ => {}
    }
    all
}

fn is_free_text(field: &Field, r#type: &Type) -> bool {
    *r#type.element() == Type::String && field.hint.values.is_none()
}

fn between_members(field: &Field) -> Vec<Vec<State>> {
    let is_tried =
        |member: &&Value| field.hint.particular.iter().chain(&field.hint.values).flatten().any(|it| it == *member);
    let members: Vec<&Value> = field.hint.members.iter().flatten().filter(is_tried).collect();
    let hubs = if members.len() > MOST_PAIRED_MEMBERS { 1 } else { members.len().saturating_sub(1) };
    let mut all = Vec::new();
    for (position, hub) in members.iter().enumerate().take(hubs) {
        let mut states = vec![State::Particular((*hub).clone())];
        for other in &members[position + 1..] {
            states.extend([*other, *hub].map(|member| State::Particular(member.clone())));
        }
        all.push(states);
    }
    all
}

/// Values that a careless comparison takes for the same.
fn nearly_equal(field: &Field, r#type: &Type) -> Option<Vec<Value>> {
    if let Some(hinted) = &field.hint.nearly_equal {
        return Some(hinted.clone()).filter(|values| values.len() > 1);
    }
    if is_free_text(field, r#type) {
        return Some(vec![json!("a{n}"), json!("a{n}0"), json!("A{n}0")]);
    }
    let first = field.hint.values.as_ref()?.first()?.as_str()?;
    (first.starts_with('/') || first.contains("://")).then(|| vec![json!(first), json!(format!("{first}/"))])
}

/// Changes the value of a key, removes the key and adds it, beside one that stays.
fn of_a_key(key: &str) -> Vec<State> {
    let with = |value: &str| State::Particular(json!({ key: value, "one": "a" }));
    vec![with("a"), with("b"), State::Particular(json!({ "one": "a" })), with("a")]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_enum_goes_from_each_member_to_each_other() {
        let mut field = Field::new("type", false, Shape::Attribute(Type::String));
        let members = vec![json!("A"), json!("B"), json!("C")];
        field.hint.values = Some(members.clone());
        field.hint.members = Some(members.clone());
        let walks = of(&field);
        for from in &members {
            for to in members.iter().filter(|to| *to != from) {
                let change = [from, to].map(|it| State::Particular(it.clone()));
                assert!(walks.iter().any(|walk| walk.windows(2).any(|pair| pair == change)), "{from} to {to}");
            }
        }
    }
}
