//! A scenario file as it is written. The doc comments become the JSON Schema's descriptions.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use serde_saphyr::Spanned;

use super::steps::WrittenStep;
use super::text_or::TextOr;
use crate::invariant::{Checks, Invariant, ScenarioChecks};
use crate::spec::version::Range;

/// A tfconform scenario.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "tfconform scenario")]
pub(super) struct File {
    /// The scenario's id. The file's stem by default.
    #[schemars(with = "Option<String>")]
    pub name: Option<Spanned<String>>,
    /// What a healthy provider does.
    pub description: Option<String>,
    /// Words for `--tag`.
    #[serde(default)]
    pub tags: Vec<String>,
    /// Bug reports and other reading.
    #[serde(default)]
    pub links: Vec<String>,
    /// The scenario is skipped unless these hold.
    #[schemars(with = "Option<Requires>")]
    pub requires: Option<Spanned<Requires>>,
    /// The checks to make in this scenario. With `core` among them it makes no others, unless `--check` asks for them.
    #[serde(default)]
    #[schemars(with = "TextOr<CheckName, Vec<CheckName>>", !default)]
    pub checks: Option<TextOr<CheckName, Vec<CheckName>>>,
    /// Files and folders, copied beside the configuration under their last name.
    #[serde(default)]
    #[schemars(with = "Vec<String>", !default)]
    pub files: Vec<Spanned<String>>,
    /// Kubernetes objects, inline or as `file: PATH`, created first and awaited.
    #[serde(default)]
    #[schemars(with = "Vec<serde_json::Map<String, Value>>", !default)]
    pub setup: Vec<Spanned<Value>>,
    /// What the cluster does with pods, claims and load balancers, until a `cluster` step says otherwise.
    pub cluster: Option<super::steps::cluster::Cluster>,
    /// What to do, in order.
    #[schemars(with = "Vec<WrittenStep>", length(min = 1))]
    pub steps: Vec<Spanned<WrittenStep>>,
}

impl File {
    pub fn checks(&self) -> ScenarioChecks {
        let names = match &self.checks {
            None => &[][..],
            Some(TextOr::Text(name)) => std::slice::from_ref(name),
            Some(TextOr::Long(names)) => names,
        };
        ScenarioChecks {
            named: names.iter().flat_map(|name| name.checks.iter()).collect(),
            is_exclusive: names.iter().any(|name| name.is_core),
        }
    }
}

/// A check, `core`, or `all` for every check that needs no further option.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub(super) struct CheckName {
    checks: Checks,
    is_core: bool,
}

impl TryFrom<String> for CheckName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let checks = Checks::named(&name).map_err(|hint| format!("`{name}` is no check: {hint}"))?;
        Ok(Self { checks, is_core: name == Checks::CORE })
    }
}

impl JsonSchema for CheckName {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Check".into()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({"anyOf": [generator.subschema_for::<Invariant>(), {"enum": [Checks::ALL, Checks::CORE]}]})
    }
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Requires {
    /// Versions of the provider of the first resource, such as ">=2.7".
    #[schemars(with = "Option<String>")]
    pub provider: Option<Range>,
    /// Versions of providers by name, for a scenario that uses several.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, String>")]
    pub providers: BTreeMap<String, Range>,
    /// Versions of Kubernetes, such as ">=1.25".
    #[schemars(with = "Option<String>")]
    pub kubernetes: Option<Range>,
    /// `real` if containers have to run.
    pub nodes: Option<Nodes>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Nodes {
    Real,
}
