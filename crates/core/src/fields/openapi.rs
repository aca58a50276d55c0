//! The part of the API server's OpenAPI 3 documents that says which fields a kind has, and which values they take.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::object::text;

/// The document of each `apiVersion`.
pub type ApiSchemas = BTreeMap<String, Arc<OpenApi>>;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct OpenApi {
    components: Components,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Components {
    schemas: BTreeMap<String, Schema>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Type {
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

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Schema {
    pub r#type: Type,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub format: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub r#enum: Vec<Value>,
    #[serde(skip_serializing_if = "Value::is_null")]
    pub default: Value,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub properties: BTreeMap<String, Schema>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub items: Option<Box<Schema>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    additional_properties: Option<Members>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    all_of: Vec<Schema>,
    #[serde(rename = "$ref", skip_serializing_if = "String::is_empty")]
    reference: String,
    #[serde(rename = "x-kubernetes-list-map-keys", skip_serializing_if = "Vec::is_empty")]
    list_keys: Vec<String>,
    #[serde(rename = "x-kubernetes-patch-merge-key", skip_serializing_if = "Option::is_none")]
    merge_key: Option<String>,
    #[serde(rename = "x-kubernetes-group-version-kind", skip_serializing_if = "Vec::is_empty")]
    kinds: Vec<Value>,
    // Only a sweep needs what follows, to make valid values, so it is left out of a run's evidence.
    #[serde(skip_serializing)]
    pub required: Vec<String>,
    #[serde(rename = "x-kubernetes-int-or-string", skip_serializing)]
    pub int_or_string: bool,
    #[serde(skip_serializing)]
    pub example: Value,
    #[serde(skip_serializing)]
    pub pattern: Option<String>,
    #[serde(skip_serializing)]
    pub minimum: Option<f64>,
    #[serde(skip_serializing)]
    pub maximum: Option<f64>,
    #[serde(skip_serializing)]
    pub exclusive_minimum: bool,
    #[serde(skip_serializing)]
    pub exclusive_maximum: bool,
    #[serde(skip_serializing)]
    pub multiple_of: Option<f64>,
    #[serde(skip_serializing)]
    pub min_length: Option<i64>,
    #[serde(skip_serializing)]
    pub max_length: Option<i64>,
    #[serde(skip_serializing)]
    pub max_items: Option<i64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged)]
enum Members {
    Schema(Box<Schema>),
    Any(Value),
}

impl Schema {
    /// The schema of a map's values.
    pub fn members(&self) -> Option<&Self> {
        if let Some(Members::Schema(schema)) = &self.additional_properties { Some(schema) } else { None }
    }

    /// The schema of the elements of a list or a map.
    pub fn element(&self) -> Option<&Self> {
        self.members().or(self.items.as_deref())
    }

    /// The full name of the type that it refers to. A reference stands alone or as the only item of `allOf`.
    fn referred(&self) -> Option<&str> {
        let (_, name) = self.all_of.first().unwrap_or(self).reference.rsplit_once('/')?;
        Some(name)
    }

    /// The short name of the type that it refers to, such as `Quantity`.
    pub fn type_name(&self) -> Option<&str> {
        self.referred()?.rsplit('.').next()
    }

    fn describes(&self, object: &Value) -> bool {
        self.kinds
            .iter()
            .any(|kind| kind["kind"] == object["kind"] && text(object, "/apiVersion").ends_with(text(kind, "/version")))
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

    /// The part that describes these objects.
    pub fn cut_to(&self, objects: &[&Value]) -> Self {
        let all = &self.components.schemas;
        let mut schemas = BTreeMap::new();
        let mut unread = Vec::new();
        for (name, schema) in all.iter().filter(|(_, it)| objects.iter().any(|object| it.describes(object))) {
            schemas.insert(name.clone(), schema.clone());
            unread.push(schema);
        }
        while let Some(schema) = unread.pop() {
            unread.extend(schema.properties.values().chain(schema.items.as_deref()).chain(schema.members()));
            unread.extend(&schema.all_of);
            let referred = schema.reference.rsplit('/').next().and_then(|name| all.get_key_value(name));
            if let Some((name, referred)) = referred.filter(|(name, _)| !schemas.contains_key(*name)) {
                schemas.insert(name.clone(), referred.clone());
                unread.push(referred);
            }
        }
        Self { components: Components { schemas } }
    }

    pub(super) fn of_object(&self, object: &Value) -> Option<&Schema> {
        self.components.schemas.values().find(|schema| schema.describes(object))
    }

    pub fn of_kind(&self, kind: &str) -> Option<&Schema> {
        self.components.schemas.values().find(|schema| schema.kinds.iter().any(|it| it["kind"] == kind))
    }

    /// Follows a reference.
    pub fn resolve<'a>(&'a self, schema: &'a Schema) -> &'a Schema {
        schema.referred().and_then(|name| self.components.schemas.get(name)).unwrap_or(schema)
    }
}

/// Where the API server serves the document of an `apiVersion`.
pub fn url_of(api_version: &str) -> String {
    let root = if api_version.contains('/') { "apis" } else { "api" };
    format!("/openapi/v3/{root}/{api_version}")
}
