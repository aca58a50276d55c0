//! The body of a request as JSON. Typed clients send protobuf, which is read by the table in `data/protobuf-fields.txt`.

use std::collections::HashMap;
use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use k8s_openapi::jiff::Timestamp;
use serde_json::{Map, Value, json};
use tfconform_core::object::is_zero;

use crate::protobuf::{fields, text, values};

const MAGIC: &[u8] = b"k8s\0";

/// The fields of each message by number.
static MESSAGES: LazyLock<HashMap<&str, HashMap<u32, FieldType>>> = LazyLock::new(|| {
    let field = |word: &'static str| {
        let [number, name, shape, of] = word.split(':').collect::<Vec<_>>().try_into().ok()?;
        let shapes = [
            ("plain", Shape::Plain),
            ("pointer", Shape::Pointer),
            ("inline", Shape::Inline),
            ("list", Shape::List),
            ("map", Shape::Map),
        ];
        Some((
            number.parse().ok()?,
            FieldType { name, shape: shapes.into_iter().find(|(word, _)| *word == shape)?.1, of },
        ))
    };
    let message = |line: &'static str| {
        let mut words = line.split(' ');
        Some((words.next()?, words.filter_map(field).collect()))
    };
    include_str!("../../data/protobuf-fields.txt").lines().skip(1).filter_map(message).collect()
});

struct FieldType {
    name: &'static str,
    shape: Shape,
    /// A scalar's type or a message's name.
    of: &'static str,
}

#[derive(Clone, Copy)]
enum Shape {
    /// Go sends it even if it is not set, and the server cannot tell its zero value from absence.
    Plain,
    /// Go sends it only if it is set, so `false` means something.
    Pointer,
    /// Its fields stand in the parent.
    Inline,
    List,
    Map,
}

/// Null if there is no body. A field that the table lacks shows as `#NUMBER`, with its bytes in base64.
pub fn to_json(body: &Bytes) -> Value {
    if !body.starts_with(MAGIC) {
        return serde_json::from_slice(body).unwrap_or_default();
    }
    let envelope = body.slice(MAGIC.len()..);
    let type_meta = values(&envelope, 1).next().unwrap_or_default();
    let (api_version, kind) = (text(&type_meta, 1), text(&type_meta, 2));
    let (group, version) = api_version.split_once('/').unwrap_or(("core", &api_version));
    // The options of a delete come under the group of the object.
    let names = [format!("{}.{version}.{kind}", group.split('.').next().unwrap_or(group)), format!("meta.v1.{kind}")];
    let name = names
        .iter()
        .find(|name| MESSAGES.contains_key(name.as_str()))
        .map_or("meta.v1.PartialObjectMetadata", String::as_str);
    let mut object = message(name, values(&envelope, 2).next().unwrap_or_default());
    object.extend([("apiVersion".to_owned(), api_version.as_str().into()), ("kind".to_owned(), kind.into())]);
    object.into()
}

fn message(name: &str, bytes: Bytes) -> Map<String, Value> {
    let mut object = Map::new();
    for field in fields(bytes).unwrap_or_default() {
        let Some(FieldType { name, shape, of }) = MESSAGES.get(name).and_then(|types| types.get(&field.tag)) else {
            object.insert(format!("#{}", field.tag), BASE64_STANDARD.encode(&field.value).into());
            continue;
        };
        match shape {
            Shape::Inline => object.extend(message(of, field.value)),
            Shape::Plain => {
                object.extend(Some(value(of, field.value)).filter(|it| !is_zero(it)).map(|it| ((*name).to_owned(), it)))
            }
            Shape::Pointer => _ = object.insert((*name).to_owned(), value(of, field.value)),
            Shape::List => object
                .entry(*name)
                .or_insert(json!([]))
                .as_array_mut()
                .into_iter()
                .for_each(|list| list.push(value(of, field.value.clone()))),
            Shape::Map => {
                let member = value(of, values(&field.value, 2).next().unwrap_or_default());
                object.entry(*name).or_insert(json!({}))[text(&field.value, 1)] = member;
            }
        }
    }
    object
}

fn value(of: &str, mut bytes: Bytes) -> Value {
    let mut number = || prost::encoding::decode_varint(&mut bytes).unwrap_or_default().cast_signed();
    match of {
        "int" => return number().into(),
        "bool" => return (number() != 0).into(),
        "string" => return String::from_utf8_lossy(&bytes).into(),
        "bytes" => return BASE64_STANDARD.encode(&bytes).into(),
        _ => {}
    }
    // A few messages have a shorter form in JSON.
    let mut object = Value::from(message(of, bytes));
    match of.rsplit('.').next().unwrap_or_default() {
        "Quantity" => object["string"].take(),
        "IntOrString" if object["type"] == 1 => object["strVal"].as_str().unwrap_or_default().into(),
        "IntOrString" => object["intVal"].as_i64().unwrap_or_default().into(),
        "Time" | "MicroTime" => {
            object["seconds"].as_i64().and_then(|it| Timestamp::from_second(it).ok()).map(|it| it.to_string()).into()
        }
        "ExtraValue" => object["items"].take(),
        "FieldsV1" | "RawExtension" => {
            let raw = BASE64_STANDARD.decode(object["raw"].as_str().unwrap_or_default()).unwrap_or_default();
            serde_json::from_slice(&raw).unwrap_or_default()
        }
        _ => object,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn field(tag: u8, parts: &[&[u8]]) -> Vec<u8> {
        [vec![tag << 3 | 2, parts.concat().len() as u8], parts.concat()].concat()
    }

    fn request(kind: &str, object: &[&[u8]]) -> Value {
        let type_meta = field(1, &[&field(1, &[b"v1"]), &field(2, &[kind.as_bytes()])]);
        to_json(&[MAGIC, &type_meta, &field(2, object)].concat().into())
    }

    #[test]
    fn a_zero_value_shows_only_where_the_server_can_tell_it_from_absence() {
        let metadata = field(1, &[&field(1, &[b"web"]), &field(2, &[]), &field(8, &[])]);
        let data = field(2, &[&field(1, &[b"key"]), &field(2, &[b"hi"])]);
        let expected = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "web"}, "data": {"key": "aGk="}, "immutable": false, "#15": "AQ=="});
        assert_eq!(
            request("Secret", &[&metadata, &data, &field(3, &[]), b"\x28\x00", &field(15, &[b"\x01"])]),
            expected
        );
    }

    #[test]
    fn inline_fields_and_short_forms_are_as_in_json() {
        let volume = field(1, &[&field(1, &[b"v"]), &field(2, &[&field(2, &[&field(2, &[&field(1, &[b"1Gi"])])])])]);
        assert_eq!(
            request("Pod", &[&field(2, &[&volume])])["spec"],
            json!({"volumes": [{"name": "v", "emptyDir": {"sizeLimit": "1Gi"}}]})
        );
        let port = field(1, &[&field(4, &[b"\x08\x01", &field(3, &[b"http"])])]);
        assert_eq!(request("Service", &[&field(2, &[&port])])["spec"], json!({"ports": [{"targetPort": "http"}]}));
    }

    #[test]
    fn a_kind_that_the_table_lacks_still_gives_its_name() {
        assert_eq!(
            request("Novel", &[&field(1, &[&field(2, &[b"web-"])])])["metadata"],
            json!({"generateName": "web-"})
        );
    }
}
