//! A step's `expect`, as it is written. The doc comments become the JSON Schema's descriptions.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::input::pattern::Pattern;
use crate::object::ObjectName;
use crate::observation::PlanKind;

/// What must hold after the step, beside the invariants.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Expect {
    /// The most drastic action in the step's plan. On a step that only plans, it stands in for zero-diff.
    pub plan: Option<PlanKind>,
    /// A regular expression that an error must match.
    #[schemars(with = "Option<String>")]
    pub error: Option<Pattern>,
    /// A regular expression that a warning must match.
    #[schemars(with = "Option<String>")]
    pub warning: Option<Pattern>,
    #[serde(default)]
    pub live: Vec<Live>,
}

impl Expect {
    /// Whether it asks about something that only an engine call can show.
    pub fn needs_engine(&self) -> bool {
        self.plan.is_some() || self.error.is_some() || self.warning.is_some()
    }
}

/// What must be true of a live object. With no other key, that it exists.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Live {
    /// Kind/name or Kind/namespace/name.
    #[schemars(with = "String")]
    pub object: ObjectName,
    /// A subtree of the object. Lists match item by item.
    pub has: Option<serde_json::Map<String, Value>>,
    /// JSON pointers at which the object has nothing.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    pub lacks: Vec<Pointer>,
    /// The object does not exist.
    #[serde(default)]
    pub absent: bool,
}

/// A JSON pointer. It is checked, since one that can match nothing would make `lacks` pass.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Pointer(pub String);

impl TryFrom<String> for Pointer {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match json_patch::jsonptr::Pointer::parse(&text) {
            Ok(_) if !text.ends_with('/') && !text.contains('[') => Ok(Self(text)),
            _ => Err(format!("`{text}` is not a JSON pointer such as /spec/containers/0/env")),
        }
    }
}
