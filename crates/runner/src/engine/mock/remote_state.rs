//! Answers for `terraform_remote_state`, whose outputs no schema lists. The module's copy says which ones it reads.

use bytes::Bytes;
use prost::Message;
use rmpv::Value as Packed;
use serde_json::Value;
use tfconform_core::modules::made_up::{Instance, MadeUp};
use tfconform_core::modules::mock::{ADDRESS, MockValues, OUTPUTS_READ, REMOTE_STATE};
use tfconform_core::object::text;

use super::SharedLog;
use super::values::with_its_type;
use crate::engine::messages::schema_response::Entry;
use crate::engine::messages::schema5::{Attribute, Block};
use crate::engine::messages::{DynamicValue, Schema5, SchemaResponse};
use crate::engine::protocol;
use crate::sync::lock;

const OUTPUTS: &str = "outputs";
const ATTRIBUTES: [(&str, &str); 6] = [
    ("backend", "string"),
    ("config", "dynamic"),
    ("defaults", "dynamic"),
    ("workspace", "string"),
    (OUTPUTS, "dynamic"),
    (OUTPUTS_READ, "string"),
];

/// The framed schema of a provider that has only this data source.
pub(super) fn schema() -> Bytes {
    let attribute = |(name, of): (&str, &str)| Attribute {
        name: name.to_owned(),
        r#type: Value::from(of).to_string(),
        optional: name != OUTPUTS,
        computed: name == OUTPUTS,
        ..Attribute::default()
    };
    let schema =
        Schema5 { version: 0, block: Block { attributes: ATTRIBUTES.map(attribute).into(), blocks: Vec::new() } };
    let entry = Entry { type_name: REMOTE_STATE.to_owned(), schema: schema.encode_to_vec().into() };
    let response = SchemaResponse { data_sources: vec![entry], ..SchemaResponse::default() };
    protocol::frame(&response.encode_to_vec()).unwrap_or_default()
}

/// Its outputs are those that `--mocks` gives, or else made-up ones. The block's `defaults` fill in the rest.
pub(super) fn read(config: &DynamicValue, given: &MockValues, log: &SharedLog) -> Option<DynamicValue> {
    let known = config.value().ok()?;
    let address = text(&known, &format!("/{ADDRESS}"));
    lock(log).instances.insert(address.to_owned());
    let mut outputs = known["defaults"].as_object().cloned().unwrap_or_default();
    match given.of(&format!("data.{REMOTE_STATE}"), address)[OUTPUTS].as_object() {
        Some(given) => outputs.extend(given.clone()),
        None => {
            let seed = format!("{}{}", known["config"], known["workspace"]);
            let maker = Maker { address, instance: Instance { seed: &seed, ..Instance::default() }, log };
            let read: Value = serde_json::from_str(known[OUTPUTS_READ].as_str().unwrap_or("{}")).ok()?;
            for (name, shape) in read.as_object().into_iter().flatten() {
                outputs.entry(name).or_insert_with(|| maker.make(shape, &format!("{OUTPUTS}.{name}")));
            }
        }
    }
    config.edited(|whole| {
        let Packed::Map(attributes) = whole else { return };
        if let Some((_, value)) = attributes.iter_mut().find(|(name, _)| name.as_str() == Some(OUTPUTS)) {
            *value = with_its_type(&outputs.into());
        }
    })
}

#[derive(Clone, Copy)]
struct Maker<'a> {
    address: &'a str,
    instance: Instance<'a>,
    log: &'a SharedLog,
}

impl Maker<'_> {
    /// `shape` with a text for each null, and three items in each list. `path` has the names that lead to it.
    fn make(self, shape: &Value, path: &str) -> Value {
        match shape {
            Value::Object(members) => {
                members.iter().map(|(name, it)| (name.clone(), self.make(it, &format!("{path}.{name}")))).collect()
            }
            Value::Array(_) => {
                let item = |index| Self { instance: Instance { index, ..self.instance }, ..self }.make(&shape[0], path);
                (0..3).map(item).collect()
            }
            _ => {
                let value = self.instance.text(path.rsplit('.').next().unwrap_or(path));
                let made_up =
                    MadeUp { block: self.address.to_owned(), attribute: path.to_owned(), value: value.clone() };
                lock(self.log).made_up.insert(made_up);
                value.into()
            }
        }
    }
}
