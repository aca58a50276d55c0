//! What an OpenAPI schema says about valid values: enums, formats, bounds and required properties.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;
use tfconform_core::object::is_zero;

use crate::schema::field::{Field, Shape, Type};
use crate::schema::hints::Hints;
use crate::schema::path::stem;

/// The part of an OpenAPI v3 schema that bears on values.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Schema {
    pub(crate) r#type: Option<JsonType>,
    pub(crate) properties: BTreeMap<String, Schema>,
    pub(crate) required: Vec<String>,
    pub(crate) items: Option<Box<Schema>>,
    pub(crate) additional_properties: Option<Additional>,
    pub(crate) max_items: Option<u64>,
    #[serde(rename = "x-kubernetes-int-or-string")]
    pub(crate) int_or_string: bool,
    #[serde(rename = "$ref")]
    reference: Option<String>,
    all_of: Vec<Schema>,
    r#enum: Vec<Value>,
    format: Option<String>,
    default: Option<Value>,
    example: Option<Value>,
    pattern: Option<String>,
    minimum: Option<f64>,
    maximum: Option<f64>,
    exclusive_minimum: bool,
    exclusive_maximum: bool,
    multiple_of: Option<f64>,
    min_length: Option<usize>,
    max_length: Option<usize>,
    #[serde(rename = "x-kubernetes-group-version-kind")]
    kinds: Vec<Kind>,
}

/// The `type` of a schema.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "lowercase")]
pub(crate) enum JsonType {
    Object,
    Array,
    String,
    Integer,
    Number,
    Boolean,
}

/// The `additionalProperties` of a schema.
#[derive(Debug, Deserialize)]
#[serde(untagged)]
pub(crate) enum Additional {
    Schema(Box<Schema>),
    Other(serde::de::IgnoredAny),
}

#[derive(Debug, Deserialize)]
struct Kind {
    kind: String,
}

fn number(value: f64) -> Value {
    if value.fract() == 0.0 { (value as i64).into() } else { value.into() }
}

/// The longest string made to satisfy a `minLength`.
const LONGEST: usize = 4096;

impl Schema {
    /// The schema of the elements of a list or map.
    pub(crate) fn element(&self) -> Option<&Self> {
        match &self.additional_properties {
            Some(Additional::Schema(schema)) => Some(schema),
            _ => self.items.as_deref(),
        }
    }

    /// Valid scalars, with the default last, or none if the schema does not narrow them down.
    pub(crate) fn values(&self, hints: &Hints) -> Option<Vec<Value>> {
        let mut values: Vec<Value> = self.r#enum.iter().filter(|it| !it.is_null() && *it != "").cloned().collect();
        if values.is_empty() {
            values = match self.r#type {
                Some(JsonType::Boolean) => vec![true.into(), false.into()],
                Some(JsonType::Integer | JsonType::Number) => self.numbers()?,
                _ => self.format.as_ref().and_then(|it| hints.formats.get(it).cloned()).or_else(|| self.strings())?,
            };
        }
        values.sort_by_key(|value| Some(value) == self.default.as_ref());
        (!values.is_empty()).then_some(values)
    }

    /// The members of its enum, its default, its bounds, and what the hints have for its format or for the type `name`.
    pub(crate) fn particular(&self, name: Option<&str>, hints: &Hints) -> Vec<Value> {
        let bounds = [(self.minimum, self.exclusive_minimum), (self.maximum, self.exclusive_maximum)];
        let bounds = bounds.into_iter().filter_map(|(bound, is_exclusive)| bound.filter(|_| !is_exclusive).map(number));
        let is_fraction = self.r#type == Some(JsonType::Number);
        let keys = [
            name,
            self.format.as_deref(),
            self.int_or_string.then_some("IntOrString"),
            is_fraction.then_some("number"),
        ];
        let hinted = keys.into_iter().flatten().find_map(|key| hints.particular.get(key));
        let own = self.r#enum.iter().chain(&self.default).chain(hinted.into_iter().flatten()).filter(|it| !is_zero(it));
        let sample = self.pattern.as_deref().and_then(tfconform_core::input::pattern::sample).map(Value::from);
        let mut all = Vec::new();
        for value in own.cloned().chain(bounds).chain(sample) {
            all.extend((!all.contains(&value)).then_some(value));
        }
        all
    }

    fn numbers(&self) -> Option<Vec<Value>> {
        self.minimum.or(self.maximum).or(self.multiple_of)?;
        let (low, high) = (self.minimum.unwrap_or(f64::MIN), self.maximum.unwrap_or(f64::MAX));
        let fractions = self.r#type == Some(JsonType::Number) && high - low <= 2.0;
        let step = self.multiple_of.unwrap_or(if fractions { (high - low) / 4.0 } else { 1.0 });
        let start = (2.0_f64.max(low).min(high) / step).round();
        let near = [0.0, 1.0, -1.0, 2.0, -2.0].into_iter().map(|offset| (start + offset) * step);
        let valid = near.filter(|&it| {
            (it > low || (it == low && !self.exclusive_minimum))
                && (it < high || (it == high && !self.exclusive_maximum))
        });
        Some(valid.take(2).map(number).collect())
    }

    /// Strings within the length bounds. A pattern is met by trying common shapes, the example and the default.
    fn strings(&self) -> Option<Vec<Value>> {
        if self.pattern.is_none() && self.min_length.is_none() && self.max_length.is_none() {
            return None;
        }
        let length = self.min_length.unwrap_or(0).max(2).min(self.max_length.unwrap_or(LONGEST)).min(LONGEST);
        let filled = ["a", "b", "A", "B", "1", "2"].map(|letter| letter.repeat(length));
        let common = ["10s", "20s", "1Gi", "2Gi", "/a", "/b", "a.invalid", "b.invalid", "v1.0.0", "v2.0.0"];
        let given = self.example.iter().chain(&self.default).filter_map(Value::as_str);
        let pattern = self.pattern.as_deref().and_then(|it| regex::Regex::new(it).ok());
        let sample = self.pattern.as_deref().and_then(tfconform_core::input::pattern::sample);
        let valid =
            filled.iter().map(String::as_str).chain(common).chain(given).chain(sample.as_deref()).filter(|text| {
                (self.min_length.unwrap_or(0)..=self.max_length.unwrap_or(usize::MAX)).contains(&text.len())
                    && pattern.as_ref().is_none_or(|pattern| pattern.is_match(text))
            });
        Some(valid.take(2).map(Value::from).collect())
    }
}

/// The API server's OpenAPI document for one group and version.
#[derive(Debug, Deserialize)]
pub(crate) struct Document {
    components: Components,
}

#[derive(Debug, Deserialize)]
struct Components {
    schemas: BTreeMap<String, Schema>,
}

/// Where the API server serves the document for `GROUP/VERSION/Kind` or `VERSION/Kind`, and the kind's name.
pub(crate) fn locate(kind: &str) -> Option<(String, &str)> {
    let (version, name) = kind.rsplit_once('/')?;
    Some((format!("/openapi/v3/{}/{version}", if version.contains('/') { "apis" } else { "api" }), name))
}

impl Document {
    /// Gives the fields below `root` what the schema of `kind` knows about their namesakes.
    pub(crate) fn annotate(&self, kind: &str, root: &mut Field, hints: &Hints) {
        if let Some(schema) = self.schema_of(kind) {
            self.annotate_block(schema, root, hints);
            self.add_particular(schema, root, hints);
        }
    }

    pub(crate) fn schema_of(&self, kind: &str) -> Option<&Schema> {
        self.components.schemas.values().find(|schema| schema.kinds.iter().any(|it| it.kind == kind))
    }

    /// Follows a reference, and gives the short name of the type that it leads to.
    fn resolve<'a>(&'a self, schema: &'a Schema) -> (&'a Schema, Option<&'a str>) {
        let reference = schema.all_of.first().unwrap_or(schema).reference.as_deref();
        let target = reference.and_then(|it| self.components.schemas.get(it.rsplit('/').next()?));
        (target.unwrap_or(schema), reference.and_then(|it| it.rsplit('.').next()))
    }

    /// A wrong guess costs only a refused case here, so a property also counts if its name just ends like the field's.
    fn add_particular(&self, schema: &Schema, block: &mut Field, hints: &Hints) {
        for child in block.children_mut() {
            let wanted = stem(&child.name);
            let alike = schema.properties.iter().filter(|(name, _)| stem(name).ends_with(&wanted));
            let Some((_, property)) = alike.min_by_key(|(name, _)| name.len()) else {
                self.add_particular(schema, child, hints);
                continue;
            };
            let outer = self.resolve(property);
            let (inner, name) = outer.0.element().map_or(outer, |it| self.resolve(it));
            child.hint.particular = Some(inner.particular(name, hints));
            child.hint.members = Some(inner.r#enum.clone());
            child.hint.nearly_equal = name.and_then(|name| hints.nearly_equal.get(name)).cloned();
            self.add_particular(inner, child, hints);
        }
    }

    fn annotate_block(&self, schema: &Schema, block: &mut Field, hints: &Hints) {
        let mut needs = Vec::new();
        for child in block.children_mut() {
            let wanted = stem(&child.name);
            let Some((name, property)) = schema.properties.iter().find(|(name, _)| stem(name) == wanted) else {
                child.is_renamed = true;
                // The provider may group fields in a block that the API does not have.
                self.annotate_block(schema, child, hints);
                continue;
            };
            if schema.required.contains(name) {
                needs.push(child.name.clone());
            }
            let (outer, outer_name) = self.resolve(property);
            let (inner, inner_name) = outer.element().map_or((outer, outer_name), |it| self.resolve(it));
            match &child.shape {
                Shape::Block(_) => {
                    child.hint.single = Some(outer.r#type != Some(JsonType::Array));
                    self.annotate_block(inner, child, hints);
                }
                Shape::Attribute(r#type) => {
                    let named = inner_name.and_then(|name| hints.formats.get(name).cloned());
                    let number_as_text = *r#type.element() == Type::String && inner.r#type == Some(JsonType::Integer);
                    let digits = number_as_text.then(|| vec![2.into(), 3.into()]);
                    child.hint.values = named.or_else(|| inner.values(hints)).or(digits);
                }
            }
        }
        block.hint.needs = Some(needs);
    }
}
