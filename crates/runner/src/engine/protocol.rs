//! Reads and writes the few parts of the plugin protocol's messages that the harness needs, in protocols 5 and 6 alike.

use bytes::{BufMut, Bytes};
use serde_json::Value;
use tfconform_core::attribute::UNKNOWN;

use crate::protobuf::{fields, text, values};

const GRPC_HEADER_BYTES: usize = 5;

/// The message in a gRPC body, unless it is compressed.
pub(super) fn unframe(framed: &Bytes) -> Option<Bytes> {
    (framed.len() >= GRPC_HEADER_BYTES && framed.first() == Some(&0)).then(|| framed.slice(GRPC_HEADER_BYTES..))
}

pub(super) fn frame(message: &[u8]) -> Option<Bytes> {
    let mut framed = vec![0];
    framed.put_u32(message.len().try_into().ok()?);
    framed.extend(message);
    Some(framed.into())
}

/// What identifies each diagnostic of a response in the engine's output: its summary, or else its detail.
///
/// Each response has them under another number, but no other field begins with a severity and goes on with a text.
pub(super) fn diagnostics(response: &Bytes) -> Vec<String> {
    let candidates = fields(response.clone()).into_iter().flatten().map(|field| field.value);
    let diagnostics = candidates.filter(|value| matches!(value[..], [0x08, 1 | 2, 0x12 | 0x1a, ..]));
    diagnostics
        .filter_map(|it| [2, 3].into_iter().map(|tag| text(&it, tag)).find(|text| !text.trim().is_empty()))
        .collect()
}

/// Whether a response to `ReadResource` has a null state and no error.
pub(super) fn says_gone(response: &Bytes) -> bool {
    const NULL: u8 = 0xc0;
    let is_null = values(response, 1).flat_map(|state| values(&state, 1)).any(|packed| packed[..] == [NULL]);
    is_null && !values(response, 2).any(|diagnostic| diagnostic.starts_with(&[0x08, 1]))
}

/// The `DynamicValue` in one field of a message, as JSON.
pub(super) fn dynamic_value(message: &Bytes, tag: u32) -> Value {
    let packed = values(message, tag).flat_map(|value| values(&value, 1)).next();
    packed.map(|packed| unpack(&packed)).unwrap_or_default()
}

pub(super) fn unpack(mut packed: &[u8]) -> Value {
    rmpv::decode::read_value(&mut packed).map(json).unwrap_or_default()
}

/// A value that has nothing unknown, and nothing of a dynamic type, as MessagePack.
pub(super) fn pack(value: &Value) -> Bytes {
    let mut packed = Vec::new();
    // Writing to a vector cannot fail.
    let _ = rmpv::encode::write_value_ref(&mut packed, &message_pack(value));
    packed.into()
}

fn message_pack(value: &Value) -> rmpv::ValueRef<'_> {
    use rmpv::ValueRef as Packed;
    match value {
        Value::Null => Packed::Nil,
        Value::Bool(flag) => Packed::Boolean(*flag),
        Value::Number(number) => {
            number.as_i64().map(Packed::from).or(number.as_f64().map(Packed::F64)).unwrap_or(Packed::Nil)
        }
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => Packed::Array(items.iter().map(message_pack).collect()),
        Value::Object(members) => {
            Packed::Map(members.iter().map(|(key, it)| (key.as_str().into(), message_pack(it))).collect())
        }
    }
}

fn json(value: rmpv::Value) -> Value {
    use rmpv::Value as Packed;
    match value {
        Packed::Nil | Packed::Binary(_) => Value::Null,
        Packed::Boolean(flag) => flag.into(),
        Packed::Integer(number) => number.as_i64().map(Value::from).or(number.as_u64().map(Value::from)).into(),
        Packed::F32(number) => number.into(),
        Packed::F64(number) => number.into(),
        Packed::String(text) => text.into_str().into(),
        // A value of a dynamic type comes after that type.
        Packed::Array(mut pair) if matches!(pair[..], [Packed::Binary(_), _]) => pair.pop().map(json).into(),
        Packed::Array(items) => items.into_iter().map(json).collect(),
        Packed::Map(members) => {
            members.into_iter().map(|(key, it)| (key.as_str().unwrap_or_default().to_owned(), json(it))).collect()
        }
        Packed::Ext(..) => UNKNOWN.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_diagnostic_is_told_from_a_value_and_from_a_deferral() {
        let (value, deferred, error): (&[u8], &[u8], &[u8]) =
            (b"\x0a\x03\x0a\x01\xc0", b"\x32\x02\x08\x01", b"\x22\x06\x08\x01\x12\x02no");
        assert_eq!(diagnostics(&[value, deferred, error].concat().into()), ["no"]);
    }

    #[test]
    fn a_dynamic_value_loses_its_type_and_keeps_what_is_unknown() {
        let packed = b"\x82\xa1a\x92\xc4\x02[]\x01\xa1b\xd4\x00\x00";
        let message = [&[0x12, packed.len() as u8 + 2, 0x0a, packed.len() as u8], &packed[..]].concat();
        assert_eq!(dynamic_value(&message.into(), 2), serde_json::json!({"a": 1, "b": UNKNOWN}));
    }
}
