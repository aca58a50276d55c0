//! A step's `fault`, as it is written. The doc comments become the JSON Schema's descriptions.

use std::num::NonZeroU32;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::object::{KindName, plain};

/// Makes the proxy fail the provider's requests during this step.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Fault")]
pub struct InjectedFault {
    pub on: Verb,
    /// Kind or Kind.group. Any object by default.
    #[schemars(with = "Option<String>")]
    pub kind: Option<KindName>,
    /// A status code from 400 to 599, or `lost`: the server acts, and the reply never comes.
    #[schemars(schema_with = "answer_schema")]
    pub answer: FaultAnswer,
    /// How many requests fail. All of them by default.
    pub times: Option<NonZeroU32>,
    /// How many matching requests succeed first.
    #[serde(default)]
    pub after: u32,
}

/// What a request does to an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Verb {
    Read,
    Create,
    Update,
    Delete,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "Value")]
pub enum FaultAnswer {
    Status(u16),
    Lost,
}

impl TryFrom<Value> for FaultAnswer {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let text = plain(&value);
        match text.parse() {
            Ok(code @ 400..600) => Ok(Self::Status(code)),
            _ if text == "lost" => Ok(Self::Lost),
            _ => Err(format!("`answer` takes a status code from 400 to 599, or `lost`, and not `{text}`")),
        }
    }
}

fn answer_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
    schemars::json_schema!({"anyOf": [{"type": "integer", "minimum": 400, "maximum": 599}, {"const": "lost"}]})
}

impl InjectedFault {
    /// Whether its answer tells the provider that the object is gone, which the provider has to believe.
    pub(super) fn says_it_is_gone(&self) -> bool {
        self.on != Verb::Create && matches!(self.answer, FaultAnswer::Status(404 | 410))
    }
}
