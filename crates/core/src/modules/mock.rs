//! The providers that a stand-in answers for, and the values that `--mocks` gives it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde_json::{Map, Value};

use super::target::Target;
use crate::spec::version::{Range, Version};

/// The namespace in a mock's source address.
pub const NAMESPACE: &str = "tfconform-mock";
/// The attribute that the mock adds to each type, since the plugin protocol does not say whose call it is.
pub const ADDRESS: &str = "tfconform_address";

/// The engine's own data source, and the name of the mock that takes its place.
pub const REMOTE_STATE: &str = "terraform_remote_state";
pub const REMOTE_STATE_MOCK: &str = "remote-state";
/// The attribute that has, as JSON, the outputs that a module reads from a remote state. Each value to make up is null.
pub const OUTPUTS_READ: &str = "tfconform_outputs";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Mock {
    pub name: String,
    /// The real provider's.
    pub source: String,
    pub ranges: Vec<Range>,
    pub locked: Option<Version>,
    /// The real provider's binary, if the module's folder has it and it may run.
    pub installed: Option<PathBuf>,
    pub types: BTreeSet<String>,
    /// Whether it serves only the earlier revision, which asks for other versions than the present one.
    pub is_earlier: bool,
}

/// What `--mocks` gives for resources and data sources. Each value is an object.
#[derive(Clone, Debug, Default)]
pub struct MockValues {
    /// By `TYPE` or `data.TYPE`.
    pub defaults: BTreeMap<String, Value>,
    pub overrides: Vec<(Target, Value)>,
}

impl MockValues {
    /// The values for the instance at `address`, whose type is `TYPE` or `data.TYPE`.
    pub fn of(&self, kind: &str, address: &str) -> Value {
        let instance = Target::parse(address);
        let mut overrides: Vec<_> = self.overrides.iter().collect();
        overrides.retain(|(target, _)| instance.as_ref().is_some_and(|instance| target.covers(instance)));
        overrides.sort_by_key(|(target, _)| target.key_count());
        let layers = self.defaults.get(kind).into_iter().chain(overrides.into_iter().map(|(_, values)| values));
        Value::Object(layers.filter_map(Value::as_object).flat_map(Map::clone).collect())
    }
}
