//! The plugin protocol's framing, and its values as JSON.

use bytes::{BufMut, Bytes};
use prost::Message;
use prost::encoding::message;
use serde_json::Value;
use tfconform_core::error::Fault;
use tfconform_core::plan::attribute::UNKNOWN;

use super::messages::DynamicValue;
use crate::protobuf;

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

/// A framed message with a change to each of the values at `tags`.
pub(super) fn edited(framed: &Bytes, tags: &[u32], edit: impl Fn(&mut rmpv::Value)) -> Option<Bytes> {
    let mut changed = Vec::new();
    for field in protobuf::fields(unframe(framed)?)? {
        if tags.contains(&field.tag) {
            message::encode(field.tag, &DynamicValue::decode(field.value).ok()?.edited(&edit)?, &mut changed);
        } else {
            changed.extend(field.whole);
        }
    }
    frame(&changed)
}

impl DynamicValue {
    pub fn of(value: &Value) -> Self {
        Self { msgpack: pack(value), json: None }
    }

    /// As JSON, with [`UNKNOWN`] for what is left open. A message that was left out is null.
    pub fn value(&self) -> Result<Value, Fault> {
        const ACTION: &str = "read a value that passed between the engine and a provider";
        match (&self.msgpack[..], &self.json) {
            ([], Some(text)) => serde_json::from_slice(text).map_err(Fault::doing(ACTION)),
            ([], None) => Ok(Value::Null),
            (mut packed, _) => rmpv::decode::read_value(&mut packed).map(json).map_err(Fault::doing(ACTION)),
        }
    }

    pub fn packed(value: &rmpv::Value) -> Option<Self> {
        let mut packed = Vec::new();
        rmpv::encode::write_value(&mut packed, value).ok()?;
        Some(Self { msgpack: packed.into(), json: None })
    }

    /// The value with a change, and with all else as it was, what is unknown included.
    pub fn edited(&self, edit: impl FnOnce(&mut rmpv::Value)) -> Option<Self> {
        let mut whole = rmpv::decode::read_value(&mut &self.msgpack[..]).ok()?;
        edit(&mut whole);
        Self::packed(&whole)
    }

    pub fn is_null(&self) -> bool {
        const NIL: u8 = 0xc0;
        self.msgpack[..] == [NIL] || self.json.as_deref() == Some(b"null")
    }
}

/// A value that has nothing unknown, and nothing of a dynamic type, as MessagePack.
fn pack(value: &Value) -> Bytes {
    let mut packed = Vec::new();
    // Writing to a vector cannot fail.
    let _ = rmpv::encode::write_value_ref(&mut packed, &message_pack(value));
    packed.into()
}

pub(super) fn message_pack(value: &Value) -> rmpv::ValueRef<'_> {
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
    fn a_dynamic_value_loses_its_type_and_keeps_what_is_unknown() {
        let packed = DynamicValue { msgpack: b"\x82\xa1a\x92\xc4\x02[]\x01\xa1b\xd4\x00\x00"[..].into(), json: None };
        assert_eq!(packed.value(), Ok(serde_json::json!({"a": 1, "b": UNKNOWN})));
    }

    #[test]
    fn a_value_that_is_cut_short_is_not_taken_for_null() {
        assert!(DynamicValue { msgpack: b"\x82\xa1a"[..].into(), json: None }.value().is_err());
    }
}
