//! Fills in the computed attributes of a mocked block. All that the configuration gives passes through as it is.

use std::collections::BTreeMap;

use bytes::Bytes;
use prost::Message;
use rmpv::Value as Packed;
use serde_json::{Value, json};
use tfconform_core::modules::made_up::{Instance, MadeUp};
use tfconform_core::modules::mock::{ADDRESS, MockValues};
use tfconform_core::plan::attribute::UNKNOWN;

use super::SharedLog;
use crate::engine::messages::{DynamicValue, Schema5, Schema6, schema5, schema6};
use crate::engine::protocol::message_pack;
use crate::sync::lock;

pub(super) type Members = BTreeMap<String, Slot>;

/// An attribute or a kind of nested block.
#[derive(Debug, Default)]
pub(super) struct Slot {
    /// As the protocol spells it, such as `["list", "string"]`.
    r#type: Value,
    is_computed: bool,
    is_write_only: bool,
    is_block: bool,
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

/// Takes out of a state what only another version of the schema has.
pub(super) fn fit(state: &mut Value, members: &Members) {
    let Some(attributes) = state.as_object_mut() else { return };
    attributes.retain(|name, _| members.contains_key(name));
    for (name, slot) in members {
        if let Some(value) = attributes.get_mut(name) {
            fit_to_type(value, &slot.r#type);
        }
    }
}

fn fit_to_type(value: &mut Value, r#type: &Value) {
    let inside = &r#type[1];
    match (r#type.as_str().or(r#type[0].as_str()).unwrap_or_default(), &mut *value) {
        ("object", Value::Object(members)) => {
            members.retain(|name, _| inside.get(name).is_some());
            for (name, member) in members {
                fit_to_type(member, &inside[name]);
            }
        }
        ("map", Value::Object(members)) => {
            for member in members.values_mut() {
                fit_to_type(member, inside);
            }
        }
        ("list" | "set", Value::Array(items)) => {
            for item in items {
                fit_to_type(item, inside);
            }
        }
        ("dynamic" | "tuple", _)
        | ("string", Value::String(_))
        | ("number", Value::Number(_))
        | ("bool", Value::Bool(_)) => {}
        _ => *value = Value::Null,
    }
}

fn plain(r#type: &str, is_computed: bool, is_write_only: bool) -> Slot {
    Slot { r#type: serde_json::from_str(r#type).unwrap_or_default(), is_computed, is_write_only, ..Slot::default() }
}

fn block_slot() -> Slot {
    Slot { is_block: true, ..Slot::default() }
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
        .chain(block.blocks.iter().map(|it| (it.name.clone(), nested(of_block_5(&it.block), it.nesting, block_slot()))))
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
        block.blocks.iter().map(|it| (it.name.clone(), nested(of_block_6(&it.block), it.nesting, block_slot())));
    block.attributes.iter().map(attribute).chain(blocks).collect()
}

pub(super) struct Filler<'a> {
    /// `TYPE`, `data.TYPE` or `ephemeral.TYPE`.
    pub kind: &'a str,
    pub members: &'a Members,
    pub given: &'a MockValues,
    pub log: &'a SharedLog,
}

/// One attribute or kind of block in a value.
struct Visited<'a> {
    name: &'a str,
    slot: &'a Slot,
    /// What `--mocks` gives for it.
    given: Option<&'a Value>,
    is_top: bool,
}

impl Visited<'_> {
    /// No schema tells a block that the provider computes, so only `--mocks` fills one that the configuration lacks.
    fn is_block_to_fill(&self, value: &Packed) -> bool {
        let is_absent = value.is_nil() || value.as_array().is_some_and(Vec::is_empty);
        self.slot.is_block && is_absent && self.given.is_some_and(|given| !given.is_null())
    }
}

impl Filler<'_> {
    /// A create leaves each computed attribute open. An update keeps what the create made up.
    pub fn planned(&self, proposed: &DynamicValue, is_create: bool) -> Option<DynamicValue> {
        let known = proposed.value().ok()?;
        let address = self.address(&known);
        // The engine plans again before it applies, with more values known, and a block has to be the same then.
        let instance = Instance { seed: address, ..Instance::default() };
        proposed.edited(|whole| {
            each_slot(self.members, whole, Some(&self.given.of(self.kind, address)), true, &mut |at, value| {
                if at.slot.is_write_only {
                    *value = Packed::Nil;
                } else if at.slot.is_computed && is_create && value.is_nil() {
                    *value = Packed::Ext(0, vec![0]);
                } else if at.is_block_to_fill(value) {
                    *value = made_up(&at.slot.r#type, at.name, at.given, instance);
                }
            });
        })
    }

    /// Makes up what is open, and for a read also each computed attribute that is not set.
    pub fn complete(&self, value: &DynamicValue, is_read: bool) -> Option<DynamicValue> {
        let known = value.value().ok()?;
        let address = self.address(&known);
        // The same question has the same answer under any label.
        let mut seed = known.clone();
        if is_read && let Some(arguments) = seed.as_object_mut() {
            arguments.remove(ADDRESS);
        }
        let seed = seed.to_string();
        let name = ["name", "account_id"].into_iter().find_map(|key| known[key].as_str().filter(|it| *it != UNKNOWN));
        let instance =
            Instance { resource_type: self.kind.rsplit('.').next().unwrap_or_default(), seed: &seed, name, index: 0 };
        value.edited(|whole| {
            each_slot(self.members, whole, Some(&self.given.of(self.kind, address)), true, &mut |at, value| {
                let is_unset = (at.slot.is_computed && value.is_nil()) || at.is_block_to_fill(value);
                if !(value.is_ext() || (is_read && is_unset)) {
                    return;
                }
                *value = made_up(&at.slot.r#type, at.name, at.given, instance);
                if let Some(text) = value.as_str()
                    && at.is_top
                    && at.given.is_none()
                    && Some(text) != name
                {
                    let made_up = MadeUp { block: address.into(), attribute: at.name.into(), value: text.into() };
                    lock(self.log).made_up.insert(made_up);
                }
            });
        })
    }

    /// The address among a block's values, which goes into the log. A block that has none goes by its type.
    fn address<'v>(&'v self, values: &'v Value) -> &'v str {
        let address = values[ADDRESS].as_str().unwrap_or(self.kind);
        lock(self.log).instances.insert(address.to_owned());
        address
    }
}

/// What a function gives for these arguments.
pub(super) fn result(r#type: &Value, name: &str, arguments: &[DynamicValue], log: &SharedLog) -> Option<DynamicValue> {
    let seed = Value::from(arguments.iter().map(|it| it.value().ok()).collect::<Option<Vec<_>>>()?).to_string();
    let value = made_up(r#type, name, None, Instance { seed: &seed, ..Instance::default() });
    let text = value.as_str().map(str::to_owned);
    lock(log).made_up.extend(text.map(|value| MadeUp {
        block: "function".to_owned(),
        attribute: name.to_owned(),
        value,
    }));
    DynamicValue::packed(&value)
}

/// Visits each attribute of an object and of the blocks in it. One given object serves for each block of its name.
fn each_slot(
    members: &Members,
    object: &mut Packed,
    given: Option<&Value>,
    is_top: bool,
    visit: &mut dyn FnMut(Visited<'_>, &mut Packed),
) {
    let Packed::Map(entries) = object else { return };
    for (key, value) in entries {
        let Some((name, slot)) = members.get_key_value(key.as_str().unwrap_or_default()) else { continue };
        let given = given.and_then(|all| all.get(name));
        match &mut *value {
            Packed::Array(items) => {
                for (index, item) in items.iter_mut().enumerate() {
                    each_slot(&slot.inside, item, given.map(|it| it.get(index).unwrap_or(it)), false, visit);
                }
            }
            Packed::Map(items) if slot.r#type[0] == "map" => {
                for (key, item) in items {
                    let own = given.map(|it| it.get(key.as_str().unwrap_or_default()).unwrap_or(it));
                    each_slot(&slot.inside, item, own, false, visit);
                }
            }
            one => each_slot(&slot.inside, one, given, false, visit),
        }
        visit(Visited { name, slot, given, is_top }, value);
    }
}

/// A value for an attribute of any type, which the protocol sends after the type that it has.
pub(super) fn with_its_type(value: &Value) -> Packed {
    fn type_of(value: &Value) -> Value {
        match value {
            Value::Null | Value::String(_) => "string".into(),
            Value::Bool(_) => "bool".into(),
            Value::Number(_) => "number".into(),
            Value::Array(items) => json!(["tuple", items.iter().map(type_of).collect::<Value>()]),
            Value::Object(members) => {
                json!(["object", members.iter().map(|(key, it)| (key, type_of(it))).collect::<Value>()])
            }
        }
    }
    Packed::Array(vec![Packed::Binary(type_of(value).to_string().into()), message_pack(value).to_owned()])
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
        ("dynamic", Some(given)) => with_its_type(given),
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
    use tfconform_core::modules::target::Target;

    fn overriding(values: Value) -> MockValues {
        MockValues { overrides: vec![(Target::parse("a_b.c").unwrap(), values)], ..MockValues::default() }
    }

    #[test]
    fn given_values_fill_a_computed_block_and_the_attributes_of_a_written_one() {
        let block = || nested([("id".to_owned(), plain("\"string\"", true, false))].into(), 2, block_slot());
        let members = ["computed", "written", "absent"].map(|name| (name.to_owned(), block())).into();
        let given = overriding(json!({"computed": [{"id": "one"}], "written": {"id": "each"}}));
        let filler = Filler { kind: "a_b", members: &members, given: &given, log: &SharedLog::default() };
        let config = json!({ADDRESS: "a_b.c", "computed": [], "written": [{"id": null}, {"id": null}], "absent": []});
        let planned = filler.planned(&DynamicValue::of(&config), true).unwrap();
        let made = filler.complete(&planned, false).unwrap().value().unwrap();
        assert_eq!([&made["computed"], &made["absent"]], [&json!([{"id": "one"}]), &json!([])]);
        assert_eq!(made["written"], json!([{"id": "each"}, {"id": "each"}]));
    }

    #[test]
    fn a_create_is_open_at_plan_and_then_has_the_given_or_a_made_up_value() {
        let computed = |name: &str, r#type| (name.to_owned(), plain(r#type, true, false));
        let oidc = r#"["list", ["object", {"issuer": "string"}]]"#;
        let members =
            Members::from([computed("arn", "\"string\""), computed("id", "\"string\""), computed("oidc", oidc)]);
        let given = overriding(json!({"id": "given"}));
        let log = SharedLog::default();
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
        assert_eq!(lock(&log).made_up.len(), 2);
    }

    #[test]
    fn a_state_loses_what_the_schema_no_longer_has() {
        let rule = nested(Members::from([("port".to_owned(), plain(r#""number""#, false, false))]), 2, block_slot());
        let members =
            Members::from([("rule".to_owned(), rule), ("tag".to_owned(), plain(r#""string""#, false, false))]);
        let mut state = json!({"gone": 1, "tag": ["of another type"], "rule": [{"port": 80, "gone": 1}]});
        fit(&mut state, &members);
        assert_eq!(state, json!({"tag": null, "rule": [{"port": 80}]}));
    }
}
