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
            let root = Field::new(
                &name,
                true,
                Shape::Block(Block { fields: block.fields(Which::Settable), ..Block::default() }),
            );
            (name, Declared { root, deprecated: block.deprecated })
        })
        .collect())
}

/// Reads each resource type, `data.NAME`, `ephemeral.NAME`, `function.NAME` and the `provider` block, with their
/// computed attributes.
pub(crate) fn declarations(json: &Value) -> Result<BTreeMap<String, Field>, serde_json::Error> {
    let Provider { provider, resource_schemas, data_source_schemas, ephemeral_resource_schemas, functions } =
        Provider::deserialize(json)?;
    let data_sources = data_source_schemas.into_iter().map(|(name, it)| (format!("data.{name}"), it));
    let ephemeral = ephemeral_resource_schemas.into_iter().map(|(name, it)| (format!("ephemeral.{name}"), it));
    let functions = functions.into_iter().map(|(name, it)| (format!("function.{name}"), it.into_resource()));
    let provider = provider.map(|it| ("provider".to_owned(), it));
    let all = resource_schemas.into_iter().chain(data_sources).chain(ephemeral).chain(functions).chain(provider);
    let mut roots = BTreeMap::new();
    for (name, Resource { block }) in all {
        let shape = Shape::Block(Block { fields: block.fields(Which::All), ..Block::default() });
        roots.insert(name.clone(), Field::new(&name, true, shape));
    }
    Ok(roots)
}

/// Which attributes to read.
#[derive(Clone, Copy, PartialEq)]
enum Which {
    Settable,
    All,
}

#[derive(Deserialize)]
struct Provider {
    provider: Option<Resource>,
    #[serde(default)]
    data_source_schemas: BTreeMap<String, Resource>,
    #[serde(default)]
    resource_schemas: BTreeMap<String, Resource>,
    #[serde(default)]
    ephemeral_resource_schemas: BTreeMap<String, Resource>,
    #[serde(default)]
    functions: BTreeMap<String, Function>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Function {
    parameters: Vec<RawAttribute>,
    variadic_parameter: Option<RawAttribute>,
    return_type: Value,
}

impl Function {
    /// Its parameters and its result as attributes. A caller knows a parameter only by its position.
    fn into_resource(self) -> Resource {
        let mut attributes = BTreeMap::new();
        for (index, parameter) in self.parameters.into_iter().enumerate() {
            attributes.insert(format!("parameter_{}", index + 1), RawAttribute { required: true, ..parameter });
        }
        if let Some(parameter) = self.variadic_parameter {
            attributes.insert("variadic_parameter".to_owned(), RawAttribute { optional: true, ..parameter });
        }
        let result = RawAttribute { r#type: self.return_type, computed: true, ..RawAttribute::default() };
        attributes.insert("result".to_owned(), result);
        Resource { block: RawBlock { attributes, ..RawBlock::default() } }
    }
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
    fn fields(&self, which: Which) -> Vec<Field> {
        let blocks = self.block_types.iter().map(|(name, nested)| {
            Field::new(name, nested.min_items > 0, nested.shape(nested.block.fields(which), Syntax::Block))
        });
        attributes(&self.attributes, which).into_iter().chain(blocks).collect()
    }
}

fn attributes(raw: &BTreeMap<String, RawAttribute>, which: Which) -> Vec<Field> {
    let wanted = raw.iter().filter(|(_, attribute)| attribute.required || attribute.optional || which == Which::All);
    wanted
        .map(|(name, attribute)| {
            let shape = match &attribute.nested_type {
                Some(nested) if nested.nesting_mode != Nesting::Map => {
                    let syntax = if nested.is_collection() { Syntax::Objects } else { Syntax::Object };
                    nested.shape(attributes(&nested.attributes, which), syntax)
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
