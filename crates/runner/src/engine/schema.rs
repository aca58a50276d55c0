//! A provider's schema, in the bytes in which the provider sent it.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use prost::Message;
use tfconform_core::hcl::secrets::SecretAttributes;

use super::protocol;
use crate::protobuf::{self, Field};
use crate::sync::lock;

/// The fields of `GetProviderSchema.Response`, which are the same in protocols 5 and 6.
const PROVIDER: u32 = 1;
const RESOURCES: u32 = 2;
const DATA_SOURCES: u32 = 3;
const CAPABILITIES: u32 = 6;

/// The schema of each provider binary of a run.
#[derive(Clone, Default)]
pub struct Schemas(Arc<Mutex<HashMap<PathBuf, Arc<Schema>>>>);

impl Schemas {
    pub(super) fn get(&self, binary: &Path) -> Option<Arc<Schema>> {
        lock(&self.0).get(binary).cloned()
    }

    pub(super) fn insert(&self, binary: &Path, schema: Arc<Schema>) {
        lock(&self.0).insert(binary.to_owned(), schema);
    }
}

#[derive(Default)]
pub(super) struct Schema {
    /// Each field of the message, with the type that it describes, if it does.
    fields: Vec<(Option<String>, Field)>,
    /// Whether the provider says that it works without having been asked for its schema.
    pub is_optional: bool,
    is_protocol_6: bool,
}

#[derive(Message)]
struct Capabilities {
    #[prost(bool, tag = "2")]
    get_provider_schema_optional: bool,
}

impl Schema {
    pub fn parse(framed: &Bytes, is_protocol_6: bool) -> Option<Self> {
        let mut schema = Self { is_protocol_6, ..Self::default() };
        for field in protobuf::fields(protocol::unframe(framed)?)? {
            if field.tag == CAPABILITIES {
                schema.is_optional = Capabilities::decode(field.value.clone()).ok()?.get_provider_schema_optional;
            }
            let name = matches!(field.tag, RESOURCES | DATA_SOURCES).then(|| protobuf::text(&field.value, 1));
            schema.fields.push((name, field));
        }
        Some(schema)
    }

    /// The framed message with only these types.
    pub fn cut(&self, types: &BTreeSet<String>) -> Option<Bytes> {
        let kept = self.fields.iter().filter(|(name, _)| name.as_ref().is_none_or(|name| types.contains(name)));
        protocol::frame(&kept.map(|(_, field)| &field.whole[..]).collect::<Vec<_>>().concat())
    }

    /// The `Schema` message of the provider's own settings.
    pub fn provider(&self) -> Option<Bytes> {
        self.fields.iter().find(|(_, field)| field.tag == PROVIDER).map(|(_, field)| field.value.clone())
    }

    /// The `Schema` message of a resource type.
    pub fn resource(&self, wanted: &str) -> Option<Bytes> {
        let entry = self.fields.iter().find(|(name, field)| field.tag == RESOURCES && name.as_deref() == Some(wanted));
        protobuf::values(&entry?.1.value, 2).next()
    }

    /// The sensitive and the write-only attributes of these types.
    pub fn secret_attributes(&self, types: &BTreeSet<String>) -> SecretAttributes {
        let mut all = SecretAttributes::new();
        for (name, entry) in &self.fields {
            if let Some(name) = name.as_ref().filter(|name| types.contains(*name)) {
                // The map entry holds a `Schema`, and that holds a `Block`.
                let blocks = protobuf::values(&entry.value, 2).flat_map(|schema| protobuf::values(&schema, 2));
                all.entry(name.clone()).or_default().extend(blocks.flat_map(|block| self.secrets_in_block(&block)));
            }
        }
        all
    }

    fn secrets_in_block(&self, block: &Bytes) -> Vec<Vec<String>> {
        let nested = protobuf::values(block, 3).flat_map(|nested| {
            below(protobuf::text(&nested, 1), protobuf::values(&nested, 2).flat_map(|it| self.secrets_in_block(&it)))
        });
        protobuf::values(block, 2).flat_map(|attribute| self.secrets_in_attribute(&attribute)).chain(nested).collect()
    }

    fn secrets_in_attribute(&self, attribute: &Bytes) -> Vec<Vec<String>> {
        const SENSITIVE: u32 = 7;
        let (write_only, nested_type) = if self.is_protocol_6 { (11, Some(10)) } else { (10, None) };
        let name = protobuf::text(attribute, 1);
        if [SENSITIVE, write_only].iter().any(|flag| protobuf::values(attribute, *flag).any(|value| value == [1][..])) {
            return vec![vec![name]];
        }
        let objects = nested_type.into_iter().flat_map(|tag| protobuf::values(attribute, tag));
        below(
            name,
            objects.flat_map(|object| protobuf::values(&object, 1)).flat_map(|it| self.secrets_in_attribute(&it)),
        )
    }
}

fn below(name: String, paths: impl Iterator<Item = Vec<String>>) -> Vec<Vec<String>> {
    paths.map(|path| [vec![name.clone()], path].concat()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_unnamed_types_are_cut() {
        let framed =
            |fields: &[&[u8]]| Bytes::from([&[0, 0, 0, 0, fields.concat().len() as u8], &fields.concat()[..]].concat());
        let (provider, capabilities): (&[u8], &[u8]) = (b"\x0a\x00", b"\x32\x02\x10\x01");
        let (pod, pod_v1, data): (&[u8], &[u8], &[u8]) =
            (b"\x12\x05\x0a\x03pod", b"\x12\x08\x0a\x06pod_v1", b"\x1a\x03\x0a\x01d");
        let schema = Schema::parse(&framed(&[provider, pod, pod_v1, data, capabilities]), false).unwrap();
        assert!(schema.is_optional);
        assert_eq!(schema.cut(&["pod_v1".to_owned()].into()).unwrap(), framed(&[provider, pod_v1, capabilities]));
        assert!(Schema::parse(&framed(&[b"\x12\x7f"]), false).is_none());
    }
}
