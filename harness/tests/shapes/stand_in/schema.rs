//! Gives the real provider's schema the shapes of 4.0.

use bytes::Bytes;
use tfconform_runner::protobuf;

use super::VERSION_STEP;
use super::changes::{Changes, Field, Shape};
use super::message::{bytes, edited, number, with_bytes, with_number};

const RESOURCES: u32 = 2;
/// Of an entry among the resources, of an attribute and of a nested block.
const NAME: u32 = 1;
const SCHEMA_OF_ENTRY: u32 = 2;
const VERSION: u32 = 1;
/// Of a schema and of a nested block.
const BLOCK: u32 = 2;
const ATTRIBUTES_OF_BLOCK: u32 = 2;
const BLOCKS_OF_BLOCK: u32 = 3;
const ATTRIBUTES_OF_OBJECT: u32 = 1;
const NESTING: u32 = 3;
const OPTIONAL: u32 = 5;
const COMPUTED: u32 = 6;
const NESTED_TYPE: u32 = 10;
const SINGLE: u64 = 1;
const LIST: u64 = 2;

pub fn reshaped(answer: Bytes) -> Bytes {
    edited(answer, &[RESOURCES], |entry| match Changes::of(&protobuf::text(&entry, NAME)) {
        Some(changes) => edited(entry, &[SCHEMA_OF_ENTRY], |schema| of_type(schema, changes)),
        None => entry,
    })
}

fn of_type(schema: Bytes, changes: Changes) -> Bytes {
    let version = number(&schema, VERSION) + VERSION_STEP;
    with_number(edited(schema, &[BLOCK], |block| of_block(block, changes)), VERSION, version)
}

fn of_block(block: Bytes, changes: Changes) -> Bytes {
    let mut parts = Vec::new();
    for part in protobuf::fields(block).unwrap() {
        let field = match part.tag {
            BLOCKS_OF_BLOCK => changes.field(&protobuf::text(&part.value, NAME)),
            _ => None,
        };
        parts.push(match field {
            None => part.whole,
            Some(Field { shape: None, inner, .. }) => edited(part.whole, &[BLOCKS_OF_BLOCK], |nested| {
                edited(nested, &[BLOCK], |block| of_block(block, *inner))
            }),
            Some(field) => with_bytes(Bytes::new(), ATTRIBUTES_OF_BLOCK, attribute(&part.value, field)),
        });
    }
    parts.concat().into()
}

/// The attribute that takes the place of a nested block.
fn attribute(nested: &Bytes, field: &Field) -> Bytes {
    let block = of_block(bytes(nested, BLOCK), field.inner);
    assert_eq!(protobuf::values(&block, BLOCKS_OF_BLOCK).count(), 0, "an attribute cannot hold a block");
    let mut object = with_number(Bytes::new(), NESTING, if field.shape == Some(Shape::Object) { SINGLE } else { LIST });
    for member in protobuf::values(&block, ATTRIBUTES_OF_BLOCK) {
        object = with_bytes(object, ATTRIBUTES_OF_OBJECT, member);
    }
    let attribute = with_bytes(with_bytes(Bytes::new(), NAME, field.name), NESTED_TYPE, object);
    // The schema cannot say so of a block, but the real provider computes all of the others.
    let is_computed = field.name != "match_expressions";
    with_number(with_number(attribute, OPTIONAL, 1), COMPUTED, is_computed.into())
}
