//! The part of the API server's OpenAPI 3 documents that says which fields a kind has, and of what type.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;

use crate::object::text;

/// The document of each `apiVersion`.
pub type ApiSchemas = BTreeMap<String, Arc<OpenApi>>;

#[derive(Debug, Default, Deserialize)]
pub struct OpenApi {
    components: Components,
}

#[derive(Debug, Default, Deserialize)]
struct Components {
    schemas: BTreeMap<String, Schema>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Type {
    Object,
    Array,
    String,
    Integer,
    Number,
    Boolean,
    /// A quantity, a port that may be a name, or anything at all.
    #[default]
    #[serde(other)]
    Any,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Schema {
    pub r#type: Type,
    pub format: String,
    pub r#enum: Vec<Value>,
    default: Value,
    pub properties: BTreeMap<String, Schema>,
    pub items: Option<Box<Schema>>,
    additional_properties: Option<Members>,
    all_of: Vec<Schema>,
    #[serde(rename = "$ref")]
    reference: String,
    #[serde(rename = "x-kubernetes-list-map-keys")]
    list_keys: Vec<String>,
    #[serde(rename = "x-kubernetes-patch-merge-key")]
    merge_key: Option<String>,
    #[serde(rename = "x-kubernetes-group-version-kind")]
    kinds: Vec<Value>,
}

#[derive(Debug, Deserialize)]
#[serde(untagged)]
enum Members {
    Schema(Box<Schema>),
    Any(serde::de::IgnoredAny),
}

impl Schema {
    /// The schema of a map's values.
    pub fn members(&self) -> Option<&Self> {
        if let Some(Members::Schema(schema)) = &self.additional_properties { Some(schema) } else { None }
    }

    /// The fields by which the items of this list are told apart.
    pub fn keys(&self) -> Vec<&str> {
        self.list_keys.iter().chain(&self.merge_key).map(String::as_str).collect()
    }
}

impl OpenApi {
    /// Whether it describes only Kubernetes' own kinds, which stay the same for as long as a cluster runs.
    pub fn is_built_in(&self) -> bool {
        self.components.schemas.keys().all(|name| name.starts_with("io.k8s.api") || name.starts_with("io.k8s.kube-"))
    }

    /// The names of all fields, and the values that it lists for them or gives them by default.
    pub(crate) fn vocabulary(&self) -> (Vec<&str>, Vec<&Value>) {
        let mut names = Vec::new();
        let mut values = Vec::new();
        let mut unread: Vec<_> = self.components.schemas.values().collect();
        while let Some(schema) = unread.pop() {
            names.extend(schema.properties.keys().map(String::as_str));
            values.extend(schema.r#enum.iter().chain([&schema.default]));
            unread.extend(schema.properties.values().chain(schema.items.as_deref()).chain(schema.members()));
        }
        (names, values)
    }

    pub(super) fn of_object(&self, object: &Value) -> Option<&Schema> {
        let is_it = |kind: &Value| {
            kind["kind"] == object["kind"] && text(object, "/apiVersion").ends_with(text(kind, "/version"))
        };
        self.components.schemas.values().find(|schema| schema.kinds.iter().any(is_it))
    }

    /// Follows a reference, which stands alone or as the only item of `allOf`.
    pub(super) fn resolve<'a>(&'a self, schema: &'a Schema) -> &'a Schema {
        let reference = &schema.all_of.first().unwrap_or(schema).reference;
        reference.rsplit('/').next().and_then(|name| self.components.schemas.get(name)).unwrap_or(schema)
    }
}
