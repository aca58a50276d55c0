//! Converts a resource's attributes between the real provider's shapes and those of 4.0.
//!
//! To the real provider each block is a list, which is empty where the attribute is null.

use bytes::Bytes;
use prost::Message;
use rmpv::Value as Packed;
use serde_json::{Value, json};
use tfconform_runner::protobuf;

use super::changes::{Changes, Shape};
use super::message::edited;
use crate::relay::DynamicValue;

/// The message with a change to the value in each field at `tags`.
pub fn with_values(message: Bytes, tags: &[u32], edit: impl Fn(&mut Packed)) -> Bytes {
    edited(message, tags, |dynamic| {
        let mut value = DynamicValue::decode(dynamic).unwrap().unpack();
        edit(&mut value);
        DynamicValue::of(&value).encode_to_vec().into()
    })
}

pub fn as_blocks(message: Bytes, tags: &[u32], changes: Changes) -> Bytes {
    with_values(message, tags, |value| convert(value, changes, block_of))
}

pub fn as_attributes(message: Bytes, tags: &[u32], changes: Changes) -> Bytes {
    with_values(message, tags, |value| convert(value, changes, attribute_of))
}

fn convert(value: &mut Packed, changes: Changes, converted: fn(Packed, Shape) -> Packed) {
    match value {
        Packed::Array(items) => {
            for item in items {
                convert(item, changes, converted);
            }
        }
        Packed::Map(members) => {
            for (name, member) in members {
                let Some(field) = changes.field(name.as_str().unwrap()) else { continue };
                convert(member, field.inner, converted);
                if let Some(shape) = field.shape {
                    *member = converted(member.clone(), shape);
                }
            }
        }
        _ => {}
    }
}

/// An unknown value stays unknown.
fn block_of(attribute: Packed, _: Shape) -> Packed {
    match attribute {
        Packed::Nil => Packed::Array(Vec::new()),
        Packed::Map(_) => Packed::Array(vec![attribute]),
        other => other,
    }
}

fn attribute_of(block: Packed, shape: Shape) -> Packed {
    match block {
        Packed::Array(items) if items.is_empty() => Packed::Nil,
        Packed::Array(mut items) if shape == Shape::Object => items.remove(0),
        other => other,
    }
}

/// The same for a stored state, which is JSON.
pub fn json_as_blocks(text: &[u8], changes: Changes) -> Bytes {
    fn convert(value: &mut Value, changes: Changes) {
        let Value::Object(members) = value else { return };
        for (name, member) in members {
            let Some(field) = changes.field(name) else { continue };
            let mut blocks = match member.take() {
                Value::Null => Vec::new(),
                Value::Array(items) => items,
                object => vec![object],
            };
            for block in &mut blocks {
                convert(block, field.inner);
            }
            *member = json!(blocks);
        }
    }
    let mut state = serde_json::from_slice(text).unwrap();
    convert(&mut state, changes);
    state.to_string().into()
}

/// An attribute path without the position that follows each block which is now an object.
pub fn path_in_attributes(path: &Bytes, changes: Changes) -> Bytes {
    const ATTRIBUTE_NAME: u32 = 1;
    let mut kept = Vec::new();
    let mut inside = Some(changes);
    let mut is_in_an_object = false;
    for step in protobuf::fields(path.clone()).unwrap() {
        let name = protobuf::text(&step.value, ATTRIBUTE_NAME);
        if !name.is_empty() {
            let field = inside.and_then(|changes| changes.field(&name));
            inside = field.map(|field| field.inner);
            is_in_an_object = field.is_some_and(|field| field.shape == Some(Shape::Object));
        } else if is_in_an_object {
            continue;
        }
        kept.extend(step.whole);
    }
    kept.into()
}
