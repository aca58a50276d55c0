//! A provider's schema, in the bytes in which the provider sent it.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use prost::{DecodeError, Message};
use tfconform_core::hcl::secrets::SecretAttributes;
use tfconform_core::hcl::syntax::Forms;

use super::messages::schema_response::Entry;
use super::messages::{Schema5, Schema6, SchemaResponse, schema5, schema6};
use super::protocol;
use crate::protobuf::{self, Field};
use crate::sync::lock;

/// The fields of `GetProviderSchema.Response`, which are the same in protocols 5 and 6.
const RESOURCES: u32 = 2;
const DATA_SOURCES: u32 = 3;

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

/// Which of the sensitive and write-only attributes are asked for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Secrets {
    All,
    /// Those that can have a value although no configuration sets them.
    Computed,
}

pub(super) struct Schema {
    /// Each field of the message, with the type that it describes, if it does.
    fields: Vec<(Option<String>, Field)>,
    message: SchemaResponse,
    is_protocol_6: bool,
}

impl Schema {
    pub fn parse(framed: &Bytes, is_protocol_6: bool) -> Option<Self> {
        let (bytes, mut fields) = (protocol::unframe(framed)?, Vec::new());
        for field in protobuf::fields(bytes.clone())? {
            let entry = matches!(field.tag, RESOURCES | DATA_SOURCES).then(|| Entry::decode(field.value.clone()));
            fields.push((entry.transpose().ok()?.map(|it| it.type_name), field));
        }
        Some(Self { fields, message: SchemaResponse::decode(bytes).ok()?, is_protocol_6 })
    }

    /// Whether the provider says that it works without having been asked for its schema.
    pub fn is_optional(&self) -> bool {
        self.message.capabilities.get_provider_schema_optional
    }

    /// The framed message with only these types. It is cut as bytes, so that fields which are unknown here stay.
    pub fn cut(&self, types: &BTreeSet<String>) -> Option<Bytes> {
        let kept = self.fields.iter().filter(|(name, _)| name.as_ref().is_none_or(|name| types.contains(name)));
        protocol::frame(&kept.map(|(_, field)| &field.whole[..]).collect::<Vec<_>>().concat())
    }

    /// The framed message for a mock: only these types, each with `addition`, and a provider that takes no settings.
    pub fn for_mock(&self, types: &BTreeSet<String>, addition: &[u8]) -> Option<Bytes> {
        let own = |entries: &[Entry]| {
            let used = entries.iter().filter(|it| types.contains(&it.type_name));
            Vec::from_iter(used.map(|it| Entry { schema: [&it.schema[..], addition].concat().into(), ..it.clone() }))
        };
        let SchemaResponse { resources, data_sources, ephemeral_resources, functions, .. } = &self.message;
        let message = SchemaResponse {
            functions: functions.clone(),
            provider: Schema5::default().encode_to_vec().into(),
            resources: own(resources),
            data_sources: own(data_sources),
            ephemeral_resources: own(ephemeral_resources),
            ..SchemaResponse::default()
        };
        protocol::frame(&message.encode_to_vec())
    }

    pub fn has_data_source(&self, name: &str) -> bool {
        self.message.data_sources.iter().any(|it| it.type_name == name)
    }

    /// The `Schema` message of the provider's own settings.
    pub fn provider(&self) -> Bytes {
        self.message.provider.clone()
    }

    /// The `Schema` message of a resource type.
    pub fn resource(&self, wanted: &str) -> Option<Bytes> {
        Some(self.message.resources.iter().find(|it| it.type_name == wanted)?.schema.clone())
    }

    pub fn forms(&self, resource_type: &str) -> Option<Forms> {
        super::syntax::forms(self.resource(resource_type)?, self.is_protocol_6)
    }

    /// The `Schema` message of a data source.
    pub fn data_source(&self, wanted: &str) -> Option<Bytes> {
        Some(self.message.data_sources.iter().find(|it| it.type_name == wanted)?.schema.clone())
    }

    /// The sensitive and the write-only attributes of these types, and under its `name` those of the provider's block.
    pub fn secret_attributes(
        &self,
        name: &str,
        types: &BTreeSet<String>,
        which: Secrets,
    ) -> Result<SecretAttributes, DecodeError> {
        let SchemaResponse { provider, resources, data_sources, ephemeral_resources, .. } = &self.message;
        let entries = [resources, data_sources, ephemeral_resources].into_iter().flatten();
        let used = entries.filter(|it| types.contains(&it.type_name)).map(|it| (it.type_name.as_str(), &it.schema));
        let mut all = SecretAttributes::new();
        for (name, schema) in used.chain([(name, provider)]) {
            all.entry(name.to_owned()).or_default().extend(match self.is_protocol_6 {
                true => secrets_6(&Schema6::decode(schema.clone())?.block, which),
                false => secrets_5(&Schema5::decode(schema.clone())?.block, which),
            });
        }
        Ok(all)
    }
}

fn secrets_5(block: &schema5::Block, which: Secrets) -> Vec<Vec<String>> {
    let secret = block.attributes.iter().filter(|it| it.sensitive || it.write_only);
    let own = secret.filter(|it| it.computed || which == Secrets::All).map(|it| vec![it.name.clone()]);
    own.chain(block.blocks.iter().flat_map(|it| below(&it.name, secrets_5(&it.block, which)))).collect()
}

fn secrets_6(block: &schema6::Block, which: Secrets) -> Vec<Vec<String>> {
    fn of_attribute(it: &schema6::Attribute, which: Secrets) -> Vec<Vec<String>> {
        if (it.sensitive || it.write_only) && (it.computed || which == Secrets::All) {
            return vec![vec![it.name.clone()]];
        }
        let inside = it.nested_type.iter().flat_map(|object| &object.attributes);
        below(&it.name, inside.flat_map(|it| of_attribute(it, which)).collect())
    }
    let nested = block.blocks.iter().flat_map(|it| below(&it.name, secrets_6(&it.block, which)));
    block.attributes.iter().flat_map(|it| of_attribute(it, which)).chain(nested).collect()
}

fn below(name: &str, paths: Vec<Vec<String>>) -> Vec<Vec<String>> {
    paths.into_iter().map(|path| [vec![name.to_owned()], path].concat()).collect()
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
        assert!(schema.is_optional());
        assert_eq!(schema.cut(&["pod_v1".to_owned()].into()).unwrap(), framed(&[provider, pod_v1, capabilities]));
        assert!(Schema::parse(&framed(&[b"\x12\x7f"]), false).is_none());
    }
}
