//! Changes single fields of a protobuf message, and leaves the others as they are.

use bytes::Bytes;
use prost::encoding::{self, decode_varint};
use tfconform_runner::protobuf;

/// The message with a change to each field at `tags`. Those fields hold messages or bytes.
pub fn edited(message: Bytes, tags: &[u32], edit: impl Fn(Bytes) -> Bytes) -> Bytes {
    let mut changed = Vec::new();
    for field in protobuf::fields(message).unwrap() {
        if tags.contains(&field.tag) {
            encoding::bytes::encode(field.tag, &edit(field.value), &mut changed);
        } else {
            changed.extend(field.whole);
        }
    }
    changed.into()
}

/// A field that is left out is 0.
pub fn number(message: &Bytes, tag: u32) -> u64 {
    protobuf::values(message, tag).last().map_or(0, |mut value| decode_varint(&mut value).unwrap())
}

/// A field that is left out is empty.
pub fn bytes(message: &Bytes, tag: u32) -> Bytes {
    protobuf::values(message, tag).last().unwrap_or_default()
}

/// A number that comes again takes the place of the first.
pub fn with_number(message: Bytes, tag: u32, number: u64) -> Bytes {
    let mut message = message.to_vec();
    encoding::uint64::encode(tag, &number, &mut message);
    message.into()
}

pub fn with_bytes(message: Bytes, tag: u32, value: impl Into<Bytes>) -> Bytes {
    let mut message = message.to_vec();
    encoding::bytes::encode(tag, &value.into(), &mut message);
    message.into()
}
