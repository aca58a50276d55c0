//! What an OpenAPI schema says about valid values: enums, formats and bounds.

use serde_json::Value;
use tfconform_core::fields::openapi::{Schema, Type};
use tfconform_core::input::pattern;
use tfconform_core::object::is_zero;

use crate::schema::hints::Hints;

/// The longest string made to satisfy a `minLength`.
const LONGEST: usize = 4096;

/// Valid scalars, with the default last, or none if the schema does not narrow them down.
pub(crate) fn ordinary(schema: &Schema, hints: &Hints) -> Option<Vec<Value>> {
    let mut values: Vec<Value> = schema.r#enum.iter().filter(|it| !it.is_null() && *it != "").cloned().collect();
    if values.is_empty() {
        values = match schema.r#type {
            Type::Boolean => vec![true.into(), false.into()],
            Type::Integer | Type::Number => numbers(schema)?,
            _ => hints.formats.get(&schema.format).cloned().or_else(|| strings(schema))?,
        };
    }
    values.sort_by_key(|value| *value == schema.default);
    (!values.is_empty()).then_some(values)
}

/// The members of its enum, its default, its bounds, and what the hints have for its format or for the type `name`.
pub(crate) fn particular(schema: &Schema, name: Option<&str>, hints: &Hints) -> Vec<Value> {
    let keys = [
        name,
        Some(schema.format.as_str()),
        schema.int_or_string.then_some("IntOrString"),
        (schema.r#type == Type::Number).then_some("number"),
    ];
    let hinted = keys.into_iter().flatten().find_map(|key| hints.particular.get(key));
    let named = schema.r#enum.iter().chain([&schema.default]).chain(hinted.into_iter().flatten());
    let mut candidates: Vec<Value> = named.filter(|it| !is_zero(it)).cloned().collect();
    if !schema.exclusive_minimum {
        candidates.extend(schema.minimum.map(number));
    }
    if !schema.exclusive_maximum {
        candidates.extend(schema.maximum.map(number));
    }
    candidates.extend(schema.pattern.as_deref().and_then(pattern::sample).map(Value::from));
    let mut all = Vec::new();
    for value in candidates {
        if !all.contains(&value) {
            all.push(value);
        }
    }
    all
}

fn number(value: f64) -> Value {
    if value.fract() == 0.0 { (value as i64).into() } else { value.into() }
}

fn numbers(schema: &Schema) -> Option<Vec<Value>> {
    schema.minimum.or(schema.maximum).or(schema.multiple_of)?;
    let low = schema.minimum.unwrap_or(f64::MIN);
    let high = schema.maximum.unwrap_or(f64::MAX);
    let fractions = schema.r#type == Type::Number && high - low <= 2.0;
    let step = schema.multiple_of.unwrap_or(if fractions { (high - low) / 4.0 } else { 1.0 });
    let start = (2.0_f64.max(low).min(high) / step).round();
    let near = [0.0, 1.0, -1.0, 2.0, -2.0].into_iter().map(|offset| (start + offset) * step);
    let valid = near.filter(|&it| {
        (it > low || (it == low && !schema.exclusive_minimum))
            && (it < high || (it == high && !schema.exclusive_maximum))
    });
    Some(valid.take(2).map(number).collect())
}

/// Strings within the length bounds. A pattern is met by trying common shapes, the example and the default.
fn strings(schema: &Schema) -> Option<Vec<Value>> {
    if schema.pattern.is_none() && schema.min_length.is_none() && schema.max_length.is_none() {
        return None;
    }
    let bound = |length: Option<i64>| usize::try_from(length?).ok();
    let lengths = bound(schema.min_length).unwrap_or(0)..=bound(schema.max_length).unwrap_or(usize::MAX);
    let length = (*lengths.start()).max(2).min(*lengths.end()).min(LONGEST);
    let filled = ["a", "b", "A", "B", "1", "2"].map(|letter| letter.repeat(length));
    let common = ["10s", "20s", "1Gi", "2Gi", "/a", "/b", "a.invalid", "b.invalid", "v1.0.0", "v2.0.0"];
    let given = [&schema.example, &schema.default].into_iter().filter_map(Value::as_str);
    let sample = schema.pattern.as_deref().and_then(pattern::sample);
    let candidates = filled.iter().map(String::as_str).chain(common).chain(given).chain(sample.as_deref());
    let regex = schema.pattern.as_deref().and_then(|it| regex::Regex::new(it).ok());
    let is_valid = |text: &&str| lengths.contains(&text.len()) && regex.as_ref().is_none_or(|it| it.is_match(text));
    Some(candidates.filter(is_valid).take(2).map(Value::from).collect())
}
