//! Kubernetes objects as plain JSON: their identity, and how two of them are compared.

pub mod compare;
pub mod diff;
pub mod exported;
pub mod finalizers;
pub mod foreign;
pub mod helm;
pub mod managed;
pub mod policy;
pub mod readiness;
pub mod volatile;

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The string at a JSON pointer, or the empty string.
pub fn text<'a>(value: &'a Value, pointer: &str) -> &'a str {
    value.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
}

/// The list at a JSON pointer, or the empty list.
pub fn items<'a>(value: &'a Value, pointer: &str) -> &'a [Value] {
    value.pointer(pointer).and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

/// Every string at or below a value.
pub fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(list) => list.iter().flat_map(strings).collect(),
        Value::Object(map) => map.values().flat_map(strings).collect(),
        _ => Vec::new(),
    }
}

/// Every value that holds no other at or below a value, with its JSON pointer. An empty list or map is one too.
pub fn leaves(value: &Value) -> Vec<(String, &Value)> {
    let below = |key: &str, member| {
        let at = diff::child("", key);
        leaves(member).into_iter().map(move |(rest, leaf)| (format!("{at}{rest}"), leaf))
    };
    match value {
        Value::Array(list) if !list.is_empty() => {
            list.iter().enumerate().flat_map(|(at, item)| below(&at.to_string(), item)).collect()
        }
        Value::Object(map) if !map.is_empty() => map.iter().flat_map(|(key, member)| below(key, member)).collect(),
        _ => vec![(String::new(), value)],
    }
}

/// A string without its quotes, or any other value as JSON.
pub fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// Whether a value is null, empty, false or 0.
pub fn is_zero(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) => true,
        Value::String(text) => text.is_empty(),
        Value::Array(list) => list.is_empty(),
        Value::Object(map) => map.is_empty(),
        other => *other == 0,
    }
}

pub fn is_being_deleted(object: &Value) -> bool {
    object.pointer("/metadata/deletionTimestamp").is_some()
}

/// Which object something is, whatever API version it was read through.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct ObjectId {
    pub group: String,
    pub kind: String,
    /// Empty for an object outside namespaces.
    pub namespace: String,
    pub name: String,
}

impl ObjectId {
    pub fn in_core_group(kind: &str, namespace: &str, name: &str) -> Self {
        Self { group: String::new(), kind: kind.to_owned(), namespace: namespace.to_owned(), name: name.to_owned() }
    }

    pub fn of_namespace(name: &str) -> Self {
        Self::in_core_group("Namespace", "", name)
    }

    /// An object of the core group with nothing in it.
    pub fn empty_object(&self) -> Value {
        let mut object = serde_json::json!({"apiVersion": "v1", "kind": self.kind, "metadata": {"name": self.name}});
        if !self.namespace.is_empty() {
            object["metadata"]["namespace"] = self.namespace.as_str().into();
        }
        object
    }
    pub fn of(object: &Value) -> Self {
        Self {
            group: text(object, "/apiVersion").rsplit_once('/').map_or("", |(group, _)| group).to_owned(),
            kind: text(object, "/kind").to_owned(),
            namespace: text(object, "/metadata/namespace").to_owned(),
            name: text(object, "/metadata/name").to_owned(),
        }
    }

    /// The identity that two creations share: a generated name is cut to its prefix.
    pub fn stable(object: &Value) -> Self {
        let mut id = Self::of(object);
        let prefix = text(object, "/metadata/generateName");
        if !prefix.is_empty() && (id.name.is_empty() || id.name.starts_with(prefix)) {
            id.name = format!("{prefix}*");
        }
        id
    }

    /// `Kind` or `Kind.group`, as data files name it.
    pub fn qualified_kind(&self) -> String {
        if self.group.is_empty() { self.kind.clone() } else { format!("{}.{}", self.kind, self.group) }
    }

    pub fn is_namespace(&self) -> bool {
        self.group.is_empty() && self.kind == "Namespace"
    }

    pub fn is_crd(&self) -> bool {
        self.group == "apiextensions.k8s.io" && self.kind == "CustomResourceDefinition"
    }

    /// Whether a change to this object changes which kinds the API server serves.
    pub fn extends_api(&self) -> bool {
        self.is_crd() || (self.group == "apiregistration.k8s.io" && self.kind == "APIService")
    }
}

/// Saved observations spell it `GROUP/KIND/NAMESPACE/NAME`, so that it can be a key in JSON.
impl From<ObjectId> for String {
    fn from(id: ObjectId) -> Self {
        [id.group, id.kind, id.namespace, id.name].join("/")
    }
}

impl TryFrom<String> for ObjectId {
    type Error = NameError;

    fn try_from(text: String) -> Result<Self, NameError> {
        let parts: Vec<_> = text.splitn(4, '/').map(str::to_owned).collect();
        let [group, kind, namespace, name] = parts.try_into().or(Err(NameError::Object(text)))?;
        Ok(Self { group, kind, namespace, name })
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.namespace.as_str() {
            "" => write!(f, "{}/{}", self.kind, self.name),
            namespace => write!(f, "{}/{namespace}/{}", self.kind, self.name),
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum NameError {
    #[error("`{0}` is not a kind: write Kind or Kind.group")]
    Kind(String),
    #[error("`{0}` is not an object: write Kind/name or Kind/namespace/name")]
    Object(String),
}

/// A kind as a scenario names it: `Kind` or `Kind.group`.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct KindName {
    pub kind: String,
    pub group: Option<String>,
}

impl TryFrom<String> for KindName {
    type Error = NameError;

    fn try_from(text: String) -> Result<Self, NameError> {
        let (kind, group) = text.split_once('.').map_or((text.as_str(), None), |(kind, group)| (kind, Some(group)));
        if kind.is_empty() || !text.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '.' | '-')) {
            return Err(NameError::Kind(text));
        }
        // The core group has no name of its own to write.
        let group = group.map(|group| if group == "core" { "" } else { group }.to_owned());
        Ok(Self { kind: kind.to_owned(), group })
    }
}

impl fmt::Display for KindName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.kind)?;
        self.group.iter().filter(|group| !group.is_empty()).try_for_each(|group| write!(f, ".{group}"))
    }
}

/// An object as a scenario names it: `Kind/name` or `Kind/namespace/name`.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct ObjectName {
    pub kind: KindName,
    pub namespace: Option<String>,
    pub name: String,
}

impl TryFrom<String> for ObjectName {
    type Error = NameError;

    fn try_from(text: String) -> Result<Self, NameError> {
        let parts: Vec<_> = text.split('/').collect();
        let sound = |part: &&str| !matches!(*part, "" | "." | "..") && !part.contains(['?', '#', '%', ' ']);
        let (kind, namespace, name) = match parts[..] {
            [kind, name] if parts.iter().all(sound) => (kind, None, name),
            [kind, namespace, name] if parts.iter().all(sound) => (kind, Some(namespace.to_owned()), name),
            _ => return Err(NameError::Object(text)),
        };
        Ok(Self { kind: kind.to_owned().try_into()?, namespace, name: name.to_owned() })
    }
}

impl fmt::Display for ObjectName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/", self.kind)?;
        self.namespace.iter().try_for_each(|namespace| write!(f, "{namespace}/"))?;
        f.write_str(&self.name)
    }
}
