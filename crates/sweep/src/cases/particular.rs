//! The values and the groups of items that a field is tried with, beyond its two ordinary values.

use serde_json::{Value, json};

use super::build::State;
use crate::schema::field::{Field, Shape, Type};

/// `is_untyped` says that the engine does not know the field's type, so that a wrong one reaches the provider.
pub(super) fn values(parent: &Field, field: &Field, is_untyped: bool) -> Vec<State> {
    let Shape::Attribute(r#type) = &field.shape else { return Vec::new() };
    let is_ordinary = |value: &&Value| field.hint.values.iter().flatten().take(2).any(|it| it == *value);
    let fits = |value: &&Value| is_untyped || *r#type.element() != Type::Number || value.is_number();
    let mut all =
        Vec::from_iter(field.hint.particular.iter().flatten().filter(|it| !is_ordinary(it)).filter(fits).cloned());
    let may_be_empty = !is_untyped && parent.hint.never_empty != Some(true);
    all.extend(match r#type {
        Type::List(_) => may_be_empty.then(|| json!([])),
        Type::Map(_) => may_be_empty.then(|| json!({})),
        _ => is_untyped.then(|| json!(["of the wrong type"])),
    });
    all.into_iter().map(State::Particular).collect()
}

pub(super) fn groups(parent: &Field, field: &Field) -> Vec<State> {
    let is_list = matches!(field.shape, Shape::Attribute(Type::List(_))) && field.hint.single != Some(true);
    let uneven = (parent.repeats() && !parent.offers(field)).then_some(State::Uneven);
    if field.repeats() || is_list { [State::Equal].into_iter().chain(uneven).collect() } else { Vec::new() }
}
