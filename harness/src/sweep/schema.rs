//! The shape of a resource type: its attributes and blocks, read from the engine's `providers schema -json`.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::hints::Hint;

/// The type of an attribute.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Type {
    String,
    Number,
    Bool,
    /// A list or a set.
    List(Box<Type>),
    Map(Box<Type>),
    /// Anything else. It is given maps of strings unless a hint knows better.
    Any,
}

impl Type {
    fn of(json: &Value) -> Self {
        match (json.as_str(), json[0].as_str()) {
            (Some("string"), _) => Self::String,
            (Some("number"), _) => Self::Number,
            (Some("bool"), _) => Self::Bool,
            (_, Some("list" | "set")) => Self::List(Box::new(Self::of(&json[1]))),
            (_, Some("map")) => Self::Map(Box::new(Self::of(&json[1]))),
            _ => Self::Any,
        }
    }

    /// The type of the innermost elements.
    pub(crate) fn element(&self) -> &Self {
        match self {
            Self::List(inner) | Self::Map(inner) => inner.element(),
            other => other,
        }
    }
}

/// How a block is written in HCL.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Syntax {
    /// `name { ... }`
    #[default]
    Block,
    /// `name = { ... }`
    Object,
    /// `name = [{ ... }]`
    Objects,
}

/// A group of fields: a resource's body, a nested block, or an object with known keys.
#[derive(Clone, Debug, Default)]
pub(crate) struct Block {
    pub(crate) fields: Vec<Field>,
    pub(crate) syntax: Syntax,
    /// Whether there can be more than one.
    pub(crate) repeats: bool,
}

impl Block {
    pub(crate) fn field(&self, name: &str) -> Option<&Field> {
        self.fields.iter().find(|field| field.name == name)
    }
}

/// What a field holds.
#[derive(Clone, Debug)]
pub(crate) enum Shape {
    Attribute(Type),
    Block(Block),
}

/// Something that a configuration can set, with all that is known about valid values for it.
#[derive(Clone, Debug)]
pub(crate) struct Field {
    pub(crate) name: String,
    pub(crate) required: bool,
    pub(crate) shape: Shape,
    pub(crate) hint: Hint,
}

impl Field {
    pub(crate) fn new(name: &str, required: bool, shape: Shape) -> Self {
        Self { name: name.to_owned(), required, shape, hint: Hint::default() }
    }

    pub(crate) fn block(&self) -> Option<&Block> {
        match &self.shape {
            Shape::Block(block) => Some(block),
            Shape::Attribute(_) => None,
        }
    }

    pub(crate) fn children(&self) -> &[Field] {
        self.block().map_or(&[], |block| &block.fields)
    }

    pub(crate) fn children_mut(&mut self) -> &mut [Field] {
        match &mut self.shape {
            Shape::Block(block) => &mut block.fields,
            Shape::Attribute(_) => &mut [],
        }
    }

    pub(crate) fn child(&self, name: &str) -> Option<&Field> {
        self.block()?.field(name)
    }

    /// Whether this is a block of which the live object can hold several.
    pub(crate) fn repeats(&self) -> bool {
        self.block().is_some_and(|block| block.repeats) && self.hint.single != Some(true)
    }

    /// The fields that `path` leads through, ending with the one that it names.
    pub(crate) fn chain(&self, path: &[String]) -> Option<Vec<&Field>> {
        let mut at = self;
        path.iter().map(|name| at.child(name).inspect(|child| at = child)).collect()
    }

    pub(crate) fn descendant_mut(&mut self, path: &[String]) -> Option<&mut Field> {
        path.iter().try_fold(self, |at, name| at.children_mut().iter_mut().find(|child| child.name == *name))
    }

    /// The paths of all optional fields below this one, parents first.
    pub(crate) fn optional_paths(&self) -> Vec<Vec<String>> {
        let mut paths = Vec::new();
        for child in self.children() {
            if !child.required {
                paths.push(vec![child.name.clone()]);
            }
            paths.extend(child.optional_paths().into_iter().map(|mut path| {
                path.insert(0, child.name.clone());
                path
            }));
        }
        paths
    }
}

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
                _ => Shape::Attribute(Type::of(&attribute.r#type)),
            };
            Field::new(name, attribute.required, shape)
        })
        .collect()
}
