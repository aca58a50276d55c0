//! Fills in the computed attributes of a mocked block. All that the configuration gives passes through as it is.

use std::collections::BTreeMap;

use bytes::Bytes;
use prost::Message;
use rmpv::Value as Packed;
use serde_json::{Value, json};
use tfconform_core::modules::made_up::{Instance, MadeUp};
use tfconform_core::modules::mock::{ADDRESS, MockValues};
use tfconform_core::plan::attribute::UNKNOWN;

use super::MadeUpLog;
use crate::engine::messages::{DynamicValue, Schema5, Schema6, schema5, schema6};
use crate::sync::lock;

pub(super) type Members = BTreeMap<String, Slot>;

/// An attribute or a kind of nested block.
#[derive(Debug, Default)]
pub(super) struct Slot {
    /// As the protocol spells it, such as `["list", "string"]`.
    r#type: Value,
    is_computed: bool,
    is_write_only: bool,
    inside: Members,
}

/// `None` if the schema cannot be read.
pub(super) fn members(schema: Bytes, protocol: u8) -> Option<Members> {
    Some(if protocol == 5 {
        of_block_5(&Schema5::decode(schema).ok()?.block)
    } else {
        of_block_6(&Schema6::decode(schema).ok()?.block)
    })
}

fn plain(r#type: &str, is_computed: bool, is_write_only: bool) -> Slot {
    Slot {
        r#type: serde_json::from_str(r#type).unwrap_or_default(),
        is_computed,
        is_write_only,
        inside: Members::new(),
    }
}

fn nested(inside: Members, nesting: i32, slot: Slot) -> Slot {
    let object = json!(["object", Value::from_iter(inside.iter().map(|(name, it)| (name, it.r#type.clone())))]);
    let r#type = match nesting {
        2 | 3 => json!(["list", object]),
        4 => json!(["map", object]),
        _ => object,
    };
    Slot { r#type, inside, ..slot }
}

fn of_block_5(block: &schema5::Block) -> Members {
    let attributes = block.attributes.iter().map(|it| (it.name.clone(), plain(&it.r#type, it.computed, it.write_only)));
    attributes
        .chain(
            block.blocks.iter().map(|it| (it.name.clone(), nested(of_block_5(&it.block), it.nesting, Slot::default()))),
        )
        .collect()
}

fn of_block_6(block: &schema6::Block) -> Members {
    fn attribute(it: &schema6::Attribute) -> (String, Slot) {
        let slot = plain(&it.r#type, it.computed, it.write_only);
        let object = it.nested_type.iter();
        (
            it.name.clone(),
            object.fold(slot, |slot, object| {
                nested(object.attributes.iter().map(attribute).collect(), object.nesting, slot)
            }),
        )
    }
    let blocks =
        block.blocks.iter().map(|it| (it.name.clone(), nested(of_block_6(&it.block), it.nesting, Slot::default())));
    block.attributes.iter().map(attribute).chain(blocks).collect()
}

pub(super) struct Filler<'a> {
    /// `TYPE`, `data.TYPE` or `ephemeral.TYPE`.
    pub kind: &'a str,
    pub members: &'a Members,
    pub given: &'a MockValues,
    pub log: &'a MadeUpLog,
}

impl Filler<'_> {
    /// A create leaves each computed attribute open. An update keeps what the create made up.
    pub fn planned(&self, proposed: &DynamicValue, is_create: bool) -> Option<DynamicValue> {
        proposed.edited(|whole| {
            each_slot(self.members, whole, true, &mut |_, slot, value, _| match value {
                _ if slot.is_write_only => *value = Packed::Nil,
                Packed::Nil if slot.is_computed && is_create => *value = Packed::Ext(0, vec![0]),
                _ => {}
            });
        })
    }

    /// Makes up what is open, and for a read also each computed attribute that is not set.
    pub fn complete(&self, value: &DynamicValue, is_read: bool) -> Option<DynamicValue> {
        let known = value.value().ok()?;
        let address = known[ADDRESS].as_str().unwrap_or(self.kind);
        // The same question has the same answer under any label.
        let mut seed = known.clone();
        if let Some(arguments) = seed.as_object_mut().filter(|_| is_read) {
            arguments.remove(ADDRESS);
        }
        let seed = seed.to_string();
        let name = ["name", "account_id"].into_iter().find_map(|key| known[key].as_str().filter(|it| *it != UNKNOWN));
        let instance =
            Instance { resource_type: self.kind.rsplit('.').next().unwrap_or_default(), seed: &seed, name, index: 0 };
        value.edited(|whole| {
            each_slot(self.members, whole, true, &mut |attribute, slot, value, is_top| {
                if value.is_ext() || (is_read && slot.is_computed && value.is_nil()) {
                    let given = self.given.get(self.kind, address, attribute).filter(|_| is_top);
                    *value = made_up(&slot.r#type, attribute, given, instance);
                    let text = value.as_str().filter(|_| given.is_none() && is_top).filter(|it| Some(*it) != name);
                    lock(self.log).extend(text.map(|it| MadeUp {
                        block: address.to_owned(),
                        attribute: attribute.to_owned(),
                        value: it.to_owned(),
                    }));
                }
            });
        })
    }
}

/// What a function gives for these arguments.
pub(super) fn result(r#type: &Value, name: &str, arguments: &[DynamicValue], log: &MadeUpLog) -> Option<DynamicValue> {
    let seed = Value::from(arguments.iter().map(|it| it.value().ok()).collect::<Option<Vec<_>>>()?).to_string();
    let value = made_up(r#type, name, None, Instance { seed: &seed, ..Instance::default() });
    let text = value.as_str().map(str::to_owned);
    lock(log).extend(text.map(|value| MadeUp { block: "function".to_owned(), attribute: name.to_owned(), value }));
    DynamicValue::packed(&value)
}

/// Visits each attribute of an object and of the blocks in it, with whether it is the resource's own.
fn each_slot(
    members: &Members,
    object: &mut Packed,
    is_top: bool,
    visit: &mut dyn FnMut(&str, &Slot, &mut Packed, bool),
) {
    let Packed::Map(entries) = object else { return };
    for (key, value) in entries {
        let Some((name, slot)) = members.get_key_value(key.as_str().unwrap_or_default()) else { continue };
        match (&mut *value, slot.r#type[0] == "map") {
            (Packed::Array(items), _) => items.iter_mut().for_each(|it| each_slot(&slot.inside, it, false, visit)),
            (Packed::Map(items), true) => {
                items.iter_mut().for_each(|(_, it)| each_slot(&slot.inside, it, false, visit))
            }
            (one, _) => each_slot(&slot.inside, one, false, visit),
        }
        visit(name, slot, value, is_top);
    }
}

fn made_up(r#type: &Value, name: &str, given: Option<&Value>, instance: Instance<'_>) -> Packed {
    let entry = |key: &str, value| (Packed::from(key), value);
    match (r#type.as_str().or(r#type[0].as_str()).unwrap_or_default(), given) {
        (_, Some(Value::Null)) => Packed::Nil,
        ("string", _) => given.map_or_else(|| instance.text(name), tfconform_core::object::plain).into(),
        ("number", _) => given.and_then(Value::as_f64).map_or_else(|| instance.number(name).into(), Packed::from),
        ("bool", _) => given.is_some_and(|it| *it == true || *it == "true").into(),
        ("list" | "set", Some(Value::Array(items))) => {
            items.iter().map(|it| made_up(&r#type[1], name, Some(it), instance)).collect()
        }
        // Configurations take the first few zones or subnets, and the first of any block.
        ("list", _) if r#type[1] == "string" => {
            (0..3).map(|index| made_up(&r#type[1], name, None, Instance { index, ..instance })).collect()
        }
        ("list" | "set", _) => Packed::Array(vec![made_up(&r#type[1], name, given, instance)]),
        ("map", _) => {
            let members = given.and_then(Value::as_object).into_iter().flatten();
            Packed::Map(members.map(|(key, it)| entry(key, made_up(&r#type[1], key, Some(it), instance))).collect())
        }
        ("object", _) => {
            let members = r#type[1].as_object().into_iter().flatten();
            Packed::Map(
                members
                    .map(|(key, of)| entry(key, made_up(of, key, given.and_then(|it| it.get(key)), instance)))
                    .collect(),
            )
        }
        _ => Packed::Nil,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use tfconform_core::input::yaml::Document;

    #[test]
    fn a_create_is_open_at_plan_and_then_has_the_given_or_a_made_up_value() {
        let computed = |name: &str, r#type| (name.to_owned(), plain(r#type, true, false));
        let oidc = r#"["list", ["object", {"issuer": "string"}]]"#;
        let members =
            Members::from([computed("arn", "\"string\""), computed("id", "\"string\""), computed("oidc", oidc)]);
        let given = "override_resource {\n target = a_b.c\n values = { id = \"given\" }\n}";
        let (given, log) = (MockValues::parse(Document::new("m", given)).unwrap(), MadeUpLog::default());
        let filler = Filler { kind: "a_b", members: &members, given: &given, log: &log };
        let apply = |address: &str| {
            let config = DynamicValue::of(&json!({ADDRESS: address, "arn": null, "id": null, "oidc": null}));
            let planned = filler.planned(&config, true).unwrap();
            assert_eq!(planned.value().unwrap()["arn"], UNKNOWN);
            filler.complete(&planned, false).unwrap().value().unwrap()
        };
        let [first, second, again] = ["a_b.c[0]", "a_b.c[1]", "a_b.c[0]"].map(apply);
        assert!(first["arn"] != second["arn"] && first == again && first["id"] == "given", "{first} {second}");
        assert!(first["oidc"][0]["issuer"].as_str().unwrap().starts_with("https://"));
        assert_eq!(lock(&log).len(), 2);
    }
}
