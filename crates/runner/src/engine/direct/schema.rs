//! The schema of a resource type, as far as the stand-in needs it, from either version of the protocol.

use bytes::Bytes;
use prost::Message;
use serde_json::Value;

use crate::engine::messages::{self, Schema5, Schema6, schema5, schema6};

pub(super) struct Schema {
    pub version: i64,
    pub block: Block,
}

/// The members of a resource, of a nested block or of a nested attribute.
#[derive(Default)]
pub(super) struct Block {
    pub attributes: Vec<Attribute>,
    pub blocks: Vec<NestedBlock>,
}

#[derive(Default)]
pub(super) struct Attribute {
    pub name: String,
    /// Null for an attribute that has attributes of its own.
    pub r#type: Value,
    pub nested: Option<Nested>,
    pub required: bool,
    pub optional: bool,
    pub computed: bool,
    pub write_only: bool,
}

pub(super) struct NestedBlock {
    pub name: String,
    pub nested: Nested,
    pub min_items: u64,
    /// 0 is no limit.
    pub max_items: u64,
}

/// One or more objects with the same members.
pub(super) struct Nested {
    pub nesting: Nesting,
    pub block: Block,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Nesting {
    Single,
    List,
    Set,
    /// A map or a group, which the stand-in leaves to the engine.
    Other,
}

impl Schema {
    pub fn decode(message: Bytes, protocol: u8) -> Option<Self> {
        if protocol == 5 {
            let Schema5 { version, block } = Schema5::decode(message).ok()?;
            Some(Self { version, block: block_5(block) })
        } else {
            let Schema6 { version, block } = Schema6::decode(message).ok()?;
            Some(Self { version, block: block_6(block) })
        }
    }
}

impl Attribute {
    pub fn is_set(&self) -> bool {
        self.r#type[0] == "set"
    }
}

fn nesting(number: i32) -> Nesting {
    match messages::Nesting::try_from(number) {
        Ok(messages::Nesting::Single) => Nesting::Single,
        Ok(messages::Nesting::List) => Nesting::List,
        Ok(messages::Nesting::Set) => Nesting::Set,
        Ok(messages::Nesting::Other) | Err(_) => Nesting::Other,
    }
}

/// A type that cannot be read is null, which no value fits.
fn type_of(json: &str) -> Value {
    serde_json::from_str(json).unwrap_or(Value::Null)
}

fn block_5(block: schema5::Block) -> Block {
    let attribute = |it: schema5::Attribute| {
        let schema5::Attribute { name, r#type, required, optional, computed, write_only, .. } = it;
        Attribute { name, r#type: type_of(&r#type), nested: None, required, optional, computed, write_only }
    };
    let nested_block = |it: schema5::Nested| {
        let nested = Nested { nesting: nesting(it.nesting), block: block_5(it.block) };
        NestedBlock { name: it.name, nested, min_items: it.min_items, max_items: it.max_items }
    };
    Block {
        attributes: block.attributes.into_iter().map(attribute).collect(),
        blocks: block.blocks.into_iter().map(nested_block).collect(),
    }
}

fn block_6(block: schema6::Block) -> Block {
    let mut members = attributes_6(block.attributes);
    for schema6::Nested { name, block, nesting: number, min_items, max_items } in block.blocks {
        let nested = Nested { nesting: nesting(number), block: block_6(block) };
        members.blocks.push(NestedBlock { name, nested, min_items, max_items });
    }
    members
}

fn attributes_6(all: Vec<schema6::Attribute>) -> Block {
    let mut attributes = Vec::new();
    for schema6::Attribute { name, r#type, nested_type, required, optional, computed, write_only, .. } in all {
        let nested = nested_type.map(|it| Nested { nesting: nesting(it.nesting), block: attributes_6(it.attributes) });
        attributes.push(Attribute { name, r#type: type_of(&r#type), nested, required, optional, computed, write_only });
    }
    Block { attributes, blocks: Vec::new() }
}
