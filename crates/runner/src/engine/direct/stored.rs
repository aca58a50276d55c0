//! The stand-in's state. The rest of the runner gets it in the form of the engine's file.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tfconform_core::error::Fault;
use tfconform_core::object::{items, text};

use crate::engine::State;

/// A resource of the root module, without `count` or `for_each`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Address {
    pub resource_type: String,
    pub name: String,
}

impl std::fmt::Display for Address {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}.{}", self.resource_type, self.name)
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Instance {
    pub attributes: Value,
    pub private: Vec<u8>,
    pub identity: Option<Vec<u8>>,
    pub schema_version: i64,
    /// The provider's binary. Another one has to upgrade the attributes first.
    pub written_by: PathBuf,
    pub is_tainted: bool,
}

pub(super) fn read(state: &State) -> Result<BTreeMap<Address, Instance>, Fault> {
    let instances =
        items(state.file(), "/resources").iter().filter(|it| it["mode"] == "managed").filter_map(|resource| {
            let address =
                Address { resource_type: text(resource, "/type").into(), name: text(resource, "/name").into() };
            Some(Instance::deserialize(resource.pointer("/instances/0")?).map(|instance| (address, instance)))
        });
    instances.collect::<Result<_, _>>().map_err(Fault::doing("read the state"))
}

/// `read` has the attributes of each data source.
pub(super) fn write<'a>(
    instances: impl Iterator<Item = (&'a Address, &'a Instance)>,
    read: &BTreeMap<Address, Value>,
) -> State {
    let entry = |mode: &str, address: &Address, instance: Value| {
        let mut entry = json!({"mode": mode, "type": address.resource_type, "name": address.name});
        entry["instances"] = vec![instance].into();
        entry
    };
    let mut all: Vec<Value> = instances.map(|(address, instance)| entry("managed", address, json!(instance))).collect();
    all.extend(read.iter().map(|(address, attributes)| entry("data", address, json!({"attributes": attributes}))));
    State::new([("resources", Value::from(all))].into_iter().collect())
}
