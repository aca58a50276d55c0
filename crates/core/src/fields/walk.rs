//! Goes down a resource's attributes, a live object and its schema side by side.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Map, Value, json};

use super::openapi::{OpenApi, Schema, Type};
use super::{Mapped, Mapper, Mapping, Unmapped};
use crate::hcl::Path;
use crate::object::diff::{child, keys};
use crate::object::{ObjectId, is_zero, leaves, plain, text};
use crate::observation::FieldValue;
use crate::plan::attribute::{ResourceValues, UNKNOWN, name_distance};
use crate::rules::Rules;

pub(super) struct Walk<'a> {
    rules: &'a Rules,
    resource: &'a ResourceValues,
    api: Option<&'a OpenApi>,
    object: &'a Value,
    /// Whether the values are a manifest, whose keys and spellings are the object's own.
    is_manifest: bool,
}

/// One place in the attributes and in the object.
#[derive(Clone, Default)]
struct Place<'a> {
    /// A JSON pointer into the attributes.
    attribute: String,
    pointer: String,
    live: Option<&'a Value>,
    schema: Option<&'a Schema>,
    /// For an item of a list, the fields that tell it from the others.
    keys: Vec<&'a str>,
    is_key: bool,
}

impl Place<'_> {
    fn kind(&self) -> Type {
        match (self.schema.map_or(Type::Any, |schema| schema.r#type), self.live) {
            (Type::Any, Some(Value::Array(_))) => Type::Array,
            (kind, _) => kind,
        }
    }

    fn in_attribute(&self, key: &str) -> Self {
        Self { attribute: child(&self.attribute, key), ..self.clone() }
    }
}

impl<'a> Walk<'a> {
    pub fn new(mapper: &Mapper<'a>, resource: &'a ResourceValues, object: &'a Value) -> Self {
        let api = mapper.schemas.get(text(object, "/apiVersion")).map(|api| &**api);
        Self { rules: mapper.rules, resource, api, object, is_manifest: false }
    }

    pub fn attributes(self, attributes: &Value, mapping: &mut Mapping) {
        let mut found = Mapping::default();
        self.walk(attributes, self.root(), &mut found);
        add_named(found, attributes, mapping);
    }

    /// Maps the manifest in the attribute `name`. The attributes that a rule gives a pointer override it.
    pub fn manifest(self, name: &str, manifest: &Value, attributes: &Value, mapping: &mut Mapping) {
        let (walk, mut found, mut overrides) =
            (Self { is_manifest: true, ..self }, Mapping::default(), Mapping::default());
        walk.walk(manifest, walk.root().in_attribute(name), &mut found);
        for (attribute, value) in attributes.as_object().into_iter().flatten().filter(|(_, value)| !is_zero(value)) {
            walk.by_pointer(attribute, &walk.root()).into_iter().for_each(|at| walk.walk(value, at, &mut overrides));
        }
        found.values.retain(|it| !overrides.values.iter().any(|other| other.field.pointer == it.field.pointer));
        found.values.append(&mut overrides.values);
        add_named(found, &json!({name: manifest}), mapping);
    }

    fn root(&self) -> Place<'a> {
        Place {
            live: Some(self.object),
            schema: self.api.and_then(|api| api.of_object(self.object)),
            ..Place::default()
        }
    }

    fn field(&self, at: &Place<'a>, name: &str) -> Place<'a> {
        let schema = at.schema.and_then(|schema| schema.properties.get(name).or(schema.members()));
        Place {
            attribute: at.attribute.clone(),
            pointer: child(&at.pointer, name),
            live: at.live.and_then(|live| live.get(name)),
            schema: self.api.zip(schema).map(|(api, schema)| api.resolve(schema)),
            keys: Vec::new(),
            is_key: at.keys.contains(&name),
        }
    }

    fn item(&self, list: &Place<'a>, index: usize) -> Place<'a> {
        let schema = list.schema.and_then(|schema| schema.items.as_deref());
        Place {
            attribute: list.attribute.clone(),
            pointer: format!("{}/{index}", list.pointer),
            live: list.live.and_then(|live| live.get(index)),
            schema: self.api.zip(schema).map(|(api, schema)| api.resolve(schema)),
            keys: list.schema.map_or_else(|| vec!["name"], Schema::keys),
            is_key: false,
        }
    }

    fn walk(&self, value: &Value, at: Place<'a>, found: &mut Mapping) {
        if value.is_null() || value.as_array().is_some_and(Vec::is_empty) {
            self.omit(&at, found);
        }
        match (value, at.kind()) {
            (Value::Null, _) => {}
            (Value::String(text), _) if text == UNKNOWN => {}
            // To Terraform, a block that is not there is an empty list.
            (Value::Array(items), _) if items.is_empty() => {
                if self.is_manifest {
                    found.values.push(self.mapped(json!([]), &at));
                } else if at.kind() == Type::Array {
                    let choices: Vec<_> = samples(&self.item(&at, 0)).into_iter().map(|it| json!([it])).collect();
                    found
                        .empty
                        .extend((!choices.is_empty()).then(|| Mapped { choices, ..self.mapped(json!([]), &at) }));
                }
            }
            (Value::Array(items), kind) if kind == Type::Array || self.is_manifest => self.list(items, &at, found),
            // A block is a list to Terraform, even where the object has room for only one.
            (Value::Array(blocks), Type::Object | Type::Any) if blocks.iter().all(Value::is_object) => {
                for (index, block) in blocks.iter().enumerate() {
                    self.walk(block, at.in_attribute(&index.to_string()), found);
                }
            }
            (Value::Object(members), kind) if matches!(kind, Type::Object | Type::Any) || self.is_manifest => {
                self.members(members, at, found);
            }
            (Value::Array(_) | Value::Object(_), _) => unmapped(value, &at, found),
            (_, Type::Object | Type::Array) if !self.is_manifest => unmapped(value, &at, found),
            (scalar, _) => match self.spelt(scalar, &at) {
                Some(value) => found.values.push(self.mapped(value, &at)),
                None => self.omit(&at, found),
            },
        }
    }

    fn omit(&self, at: &Place<'a>, found: &mut Mapping) {
        found.omitted.extend(at.live.filter(|live| !is_zero(live)).map(|_| self.mapped(Value::Null, at).field));
    }

    fn members(&self, members: &Map<String, Value>, at: Place<'a>, found: &mut Mapping) {
        let is_map = at.schema.is_some_and(|schema| schema.properties.is_empty());
        let count = found.values.len();
        let live_keys =
            at.live.and_then(Value::as_object).filter(|_| is_map || self.is_manifest).into_iter().flat_map(Map::keys);
        live_keys.filter(|key| !members.contains_key(*key)).for_each(|key| self.omit(&self.field(&at, key), found));
        for (name, member) in members {
            if self.is_manifest || is_map {
                self.walk(member, self.field(&at, name).in_attribute(name), found);
            } else if let Some(field) = self.by_pointer(name, &at).or_else(|| self.by_name(name, &at)) {
                self.walk(member, field, found);
            } else if let Some(block) = self.as_inline_block(member, &at) {
                self.members(block, at.in_attribute(name).in_attribute("0"), found);
            } else {
                unmapped(member, &at.in_attribute(name), found);
            }
        }
        // An empty block can mean something, as an empty selector does.
        let is_block = if self.is_manifest { members.is_empty() } else { !is_map && !at.pointer.is_empty() };
        if is_block && found.values.len() == count {
            let is_selector = at.schema.is_some_and(|schema| schema.properties.contains_key("matchLabels"));
            let choices = Vec::from_iter(is_selector.then(|| json!({"matchLabels": {SAMPLE: SAMPLE}})));
            found.values.push(Mapped { choices, ..self.mapped(json!({}), &at) });
        } else if is_map && members.is_empty() {
            let choices = samples(&self.field(&at, SAMPLE)).into_iter().map(|it| json!({SAMPLE: it})).collect();
            found.empty.push(Mapped { choices, is_live: false, ..self.mapped(json!({}), &at) });
        }
    }

    fn by_pointer(&self, attribute: &str, at: &Place<'a>) -> Option<Place<'a>> {
        let pointer = self.rules.field(&self.resource.resource_type, attribute).filter(|it| it.starts_with('/'))?;
        let field = keys(pointer).iter().fold(self.root(), |at, key| self.field(&at, key));
        at.pointer.is_empty().then(|| field.in_attribute(attribute))
    }

    fn by_name(&self, attribute: &str, at: &Place<'a>) -> Option<Place<'a>> {
        let fields: Vec<_> = match at.schema {
            Some(schema) => schema.properties.keys().collect(),
            None => at.live.and_then(Value::as_object).into_iter().flat_map(Map::keys).collect(),
        };
        let closest = |name: &str| fields.iter().filter_map(|it| Some((name_distance(name, it)?, *it))).min();
        let (_, field) =
            closest(attribute).or_else(|| closest(self.rules.field(&self.resource.resource_type, attribute)?))?;
        Some(self.field(at, field).in_attribute(attribute))
    }

    /// A block that only groups attributes whose fields stand in its parent.
    fn as_inline_block<'v>(&self, value: &'v Value, at: &Place<'a>) -> Option<&'v Map<String, Value>> {
        let [Value::Object(block)] = &value.as_array()?[..] else { return None };
        let matched = block.keys().filter(|name| self.by_name(name, at).is_some()).count();
        (matched * 2 > block.len()).then_some(block)
    }

    /// A set has no order, so each item goes with the live item that has most of its values.
    fn list(&self, items: &[Value], at: &Place<'a>, found: &mut Mapping) {
        let live_count = at.live.and_then(Value::as_array).map_or(0, Vec::len);
        let mapped = |index: usize, live_index: usize| {
            let mut one = Mapping::default();
            self.walk(&items[index], self.item(at, live_index).in_attribute(&index.to_string()), &mut one);
            one
        };
        let pairs = (0..items.len()).flat_map(|index| (0..live_count).map(move |live_index| (index, live_index)));
        let mut pairs: Vec<_> =
            pairs.map(|(index, live_index)| (index, live_index, mapped(index, live_index))).collect();
        pairs.sort_by_cached_key(|(index, live_index, one)| {
            (std::cmp::Reverse(one.values.iter().filter(|it| it.is_live).count()), index.abs_diff(*live_index))
        });
        let (mut chosen, mut is_taken): (Vec<Option<Mapping>>, _) =
            (items.iter().map(|_| None).collect(), vec![false; live_count]);
        for (index, live_index, one) in pairs {
            if chosen[index].is_none() && !is_taken[live_index] {
                (chosen[index], is_taken[live_index]) = (Some(one), true);
            }
        }
        (0..live_count).filter(|index| !is_taken[*index]).for_each(|index| self.omit(&self.item(at, index), found));
        let mut past_the_end = live_count..;
        for (index, one) in chosen.into_iter().enumerate() {
            let mut one = one.unwrap_or_else(|| mapped(index, past_the_end.next().unwrap_or_default()));
            found.values.append(&mut one.values);
            found.empty.append(&mut one.empty);
            found.omitted.append(&mut one.omitted);
            found.unmapped.append(&mut one.unmapped);
        }
    }

    /// A value as the API takes it. `None` for the empty string that stands for a number or a flag that is not set.
    fn spelt(&self, value: &Value, at: &Place<'a>) -> Option<Value> {
        let text = plain(value);
        if let Some(live) =
            at.live.filter(|live| plain(live) == text || live.as_f64().is_some_and(|it| text.parse() == Ok(it)))
        {
            return Some(live.clone());
        }
        let parsed = || serde_json::from_str(&text).unwrap_or_else(|_| value.clone());
        Some(match at.kind() {
            _ if self.is_manifest => value.clone(),
            Type::Integer | Type::Number | Type::Boolean if text.is_empty() => return None,
            // File modes are written in octal.
            Type::Integer if text.starts_with('0') => {
                i64::from_str_radix(&text, 8).map_or_else(|_| parsed(), Value::from)
            }
            Type::Integer | Type::Number | Type::Boolean => parsed(),
            Type::String if is_base64(at) => BASE64_STANDARD.encode(text).into(),
            Type::String => text.into(),
            _ => text.parse::<i64>().map_or_else(|_| value.clone(), Value::from),
        })
    }

    fn mapped(&self, value: Value, at: &Place<'a>) -> Mapped {
        let is_live = at.live.is_some_and(|live| *live == value || (live.is_object() && value.is_object()));
        let (resource, object) = (self.resource.address.clone(), ObjectId::of(self.object));
        Mapped {
            field: FieldValue { resource, attribute: at.attribute.clone(), object, pointer: at.pointer.clone(), value },
            is_live,
            is_key: at.is_key,
            is_guess: false,
            is_base64: is_base64(at),
            choices: at.schema.map(|schema| schema.r#enum.clone()).unwrap_or_default(),
        }
    }
}

/// A word that nearly every field takes as a key or a value.
const SAMPLE: &str = "tfconform";

/// Plain values of which a field may take one. There are none for a block.
fn samples(at: &Place<'_>) -> Vec<Value> {
    match at.schema {
        Some(schema) if !schema.r#enum.is_empty() => schema.r#enum.clone(),
        _ if is_base64(at) => vec![BASE64_STANDARD.encode(SAMPLE).into()],
        // The addresses are reserved for documentation.
        _ if at.kind() == Type::String => [SAMPLE, "192.0.2.1", "192.0.2.0/24"].map(Value::from).into(),
        _ if at.kind() == Type::Integer => vec![1.into()],
        _ => Vec::new(),
    }
}

fn is_base64(at: &Place<'_>) -> bool {
    at.schema.is_some_and(|schema| schema.format == "byte")
}

fn unmapped(value: &Value, at: &Place<'_>, found: &mut Mapping) {
    let set = leaves(value).into_iter().filter(|(_, leaf)| !is_zero(leaf) && *leaf != UNKNOWN);
    found.unmapped.extend(set.map(|(below, leaf)| Unmapped {
        attribute: format!("{}{below}", at.attribute),
        parent: at.pointer.clone(),
        value: leaf.clone(),
    }));
}

/// Adds what a walk found, with each attribute named as HCL names it.
fn add_named(mut found: Mapping, attributes: &Value, mapping: &mut Mapping) {
    let names = found
        .values
        .iter_mut()
        .chain(&mut found.empty)
        .map(|it| &mut it.field.attribute)
        .chain(found.omitted.iter_mut().map(|it| &mut it.attribute))
        .chain(found.unmapped.iter_mut().map(|it| &mut it.attribute));
    names.for_each(|name| *name = Path::of_pointer(name, &[attributes]).to_string());
    mapping.values.append(&mut found.values);
    mapping.empty.append(&mut found.empty);
    mapping.omitted.append(&mut found.omitted);
    mapping.unmapped.append(&mut found.unmapped);
}
