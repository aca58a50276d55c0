//! The values and the groups of items that a field is tried with, beyond its two ordinary values.

use super::batch::Batch;
use super::build::Variant;
use super::case::{Case, CaseKind};
use super::target::Target;
use crate::CaseType;
use serde_json::{Value, json};
use tfconform_core::object::plain;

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

/// The largest number that most fields of the API can hold. A custom resource has its bounds among its particular values.
pub(super) fn largest(field: &Field, is_untyped: bool) -> Vec<State> {
    let is_number = matches!(
        (&field.shape, field.hint.values.as_deref()),
        (Shape::Attribute(Type::Number), _) | (Shape::Attribute(Type::String), Some([Value::Number(_), ..]))
    );
    if is_number && !is_untyped && field.hint.ordinary_only != Some(true) {
        vec![State::Particular(i32::MAX.into())]
    } else {
        Vec::new()
    }
}

/// For a number that was refused, the next lower one that the refusal names. That is most often the upper bound.
pub(crate) fn lower_bound(refused: &State, message: &str) -> Option<State> {
    let State::Particular(value) = refused else { return None };
    let refused = value.as_u64()?;
    let words = message.split(|c: char| c.is_whitespace() || "(),:;".contains(c));
    // The end of a range counts, and the end of a name does not.
    let numbers = words.filter_map(|word| {
        let parts: Option<Vec<u64>> = word.trim_end_matches('.').split('-').map(|part| part.parse().ok()).collect();
        parts?.pop()
    });
    numbers.filter(|number| (2..refused).contains(number)).max().map(|bound| State::Particular(bound.into()))
}

/// The case that sets an attribute to the default which its ordinary case showed, unless it has that value already.
pub(crate) fn of_default(target: &Target, ordinary: &Case, default: Value) -> Option<Case> {
    let field = target.chain(&ordinary.path).pop()?;
    let is_scalar = matches!(field.shape, Shape::Attribute(Type::String | Type::Number));
    let had = field.hint.values.iter().flatten().take(2).chain(field.hint.particular.iter().flatten());
    // What the API server allocates or generates differs from object to object.
    let is_new = { had }.all(|it| plain(it) != plain(&default)) && Batch::index(&plain(&default)).is_none();
    let is_first = ordinary.kind == CaseKind::Values && ordinary.first == Variant::First && !ordinary.may_share_block;
    (is_scalar && is_new && is_first && field.hint.own.is_none() && target.case_types.contains(&CaseType::Particular))
        .then(|| Case::new(&ordinary.path, CaseKind::Edge(State::Particular(default))))
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::of_the_provider("expected port to be in the range (1 - 65535), got 2147483647", Some(65535))]
    #[case::of_the_server("Invalid value: 2147483647: the timeout value must be between 1 and 30 seconds", Some(30))]
    #[case::a_range("The range of valid ports is 30000-32767", Some(32767))]
    #[case::a_name("Service case-12 is invalid: spec.ports[3]: too large", None)]
    fn a_refusal_names_the_next_number_to_try(#[case] message: &str, #[case] bound: Option<u32>) {
        let next = lower_bound(&State::Particular(i32::MAX.into()), message);
        assert_eq!(next, bound.map(|it| State::Particular(it.into())));
    }
}
