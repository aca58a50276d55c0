//! Reads resource types from the engine's `providers schema -json`.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;
use tfconform_core::verdict::triage::SchemaFlags;

use crate::schema::field::{Block, Field, Shape, Syntax, Type};

/// A resource type as its provider declares it.
#[derive(Clone, Debug)]
pub(crate) struct Declared {
    /// The resource's body, named after the type.
    pub(crate) root: Field,
    pub(crate) deprecated: bool,
}

/// Reads the resource types out of one provider's entry in `providers schema -json`.
pub(crate) fn resource_types(json: &Value) -> Result<BTreeMap<String, Declared>, serde_json::Error> {
    let types = Provider::deserialize(json)?.resource_schemas.into_iter();
    Ok(types
        .map(|(name, Resource { block })| {
            let root = Field::new(&name, true, Shape::Block(Block { fields: block.fields(), ..Block::default() }));
            (name, Declared { root, deprecated: block.deprecated })
        })
        .collect())
}

#[derive(Deserialize)]
struct Provider {
    #[serde(default)]
    resource_schemas: BTreeMap<String, Resource>,
}

#[derive(Deserialize)]
struct Resource {
    block: RawBlock,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RawBlock {
    attributes: BTreeMap<String, RawAttribute>,
    block_types: BTreeMap<String, RawNesting>,
    deprecated: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RawAttribute {
    r#type: Value,
    nested_type: Option<RawNesting>,
    required: bool,
    optional: bool,
    computed: bool,
    sensitive: bool,
    write_only: bool,
}

/// A nested block, or the type of a nested attribute.
#[derive(Default, Deserialize)]
#[serde(default)]
struct RawNesting {
    nesting_mode: Nesting,
    block: RawBlock,
    attributes: BTreeMap<String, RawAttribute>,
    min_items: u64,
    max_items: u64,
}

#[derive(Clone, Copy, Default, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Nesting {
    #[default]
    Single,
    Group,
    List,
    Set,
    Map,
}

impl RawNesting {
    fn is_collection(&self) -> bool {
        matches!(self.nesting_mode, Nesting::List | Nesting::Set)
    }

    fn shape(&self, fields: Vec<Field>, syntax: Syntax) -> Shape {
        Shape::Block(Block { fields, syntax, repeats: self.is_collection() && self.max_items != 1 })
    }
}

impl RawBlock {
    fn fields(&self) -> Vec<Field> {
        let blocks = self.block_types.iter().map(|(name, nested)| {
            Field::new(name, nested.min_items > 0, nested.shape(nested.block.fields(), Syntax::Block))
        });
        attributes(&self.attributes).into_iter().chain(blocks).collect()
    }
}

fn attributes(raw: &BTreeMap<String, RawAttribute>) -> Vec<Field> {
    let settable = raw.iter().filter(|(_, attribute)| attribute.required || attribute.optional);
    settable
        .map(|(name, attribute)| {
            let shape = match &attribute.nested_type {
                Some(nested) if nested.nesting_mode != Nesting::Map => {
                    let syntax = if nested.is_collection() { Syntax::Objects } else { Syntax::Object };
                    nested.shape(attributes(&nested.attributes), syntax)
                }
                _ => Shape::Attribute(type_of(&attribute.r#type)),
            };
            let RawAttribute { optional, computed, sensitive, write_only, .. } = *attribute;
            Field {
                flags: SchemaFlags { optional, computed, sensitive, write_only },
                ..Field::new(name, attribute.required, shape)
            }
        })
        .collect()
}

fn type_of(json: &Value) -> Type {
    match (json.as_str(), json[0].as_str()) {
        (Some("string"), _) => Type::String,
        (Some("number"), _) => Type::Number,
        (Some("bool"), _) => Type::Bool,
        (_, Some("list" | "set")) => Type::List(Box::new(type_of(&json[1]))),
        (_, Some("map")) => Type::Map(Box::new(type_of(&json[1]))),
        _ => Type::Any,
    }
}
