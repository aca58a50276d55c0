//! The configuration of one resource as a tree, which can be merged with others and written as HCL.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde_json::Value;
use tfconform_core::hcl::quote;

use crate::schema::field::Syntax;

pub(crate) const DEPENDS_ON: &str = "depends_on";
/// No field has this name.
pub(crate) const ASIDE: &str = "";
/// The name of the resource that an [`Item::After`] stands for.
const OTHER: &str = "other";

/// Tells apart the blocks of one name. Cases that share an object share the blocks in slot 0.
pub(crate) type Slot = usize;

/// The contents of a resource or a block.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Body(pub(crate) BTreeMap<String, Item>);

/// What a body holds under one name.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Item {
    Value(Value),
    Blocks(Syntax, BTreeMap<Slot, Body>),
    /// Another resource, of this type, that is applied first.
    After(String, Body),
    Aside(Aside),
}

/// What is written around a resource, and not in it. A body has at most one, under the name [`ASIDE`].
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Aside {
    /// It is a resource of this other type.
    As(String),
    /// A `moved` block gives it the state of the resource of this other type.
    MovedFrom(String),
    /// The provider's block.
    Settings(Body),
}

impl Item {
    /// The item as the value that HCL's object syntax gives.
    pub(crate) fn to_json(&self) -> Value {
        let object = |body: &Body| body.0.iter().map(|(name, item)| (name.clone(), item.to_json())).collect::<Value>();
        match self {
            Self::Value(value) => value.clone(),
            Self::After(_, body) => object(body),
            Self::Aside(_) => Value::Null,
            Self::Blocks(Syntax::Objects, slots) => slots.values().map(object).collect(),
            Self::Blocks(_, slots) if slots.len() > 1 => slots.values().map(object).collect(),
            Self::Blocks(_, slots) => slots.values().next().map_or(Value::Null, object),
        }
    }
}

impl Body {
    /// The block of this name in this slot, added if there is none.
    pub(crate) fn enter(&mut self, name: &str, syntax: Syntax, slot: Slot) -> Option<&mut Self> {
        match self.0.entry(name.to_owned()).or_insert_with(|| Item::Blocks(syntax, BTreeMap::new())) {
            Item::Blocks(_, slots) => Some(slots.entry(slot).or_default()),
            Item::Value(_) | Item::After(..) | Item::Aside(_) => None,
        }
    }

    /// The item at `path`, through the first block of each name.
    pub(crate) fn get(&self, path: &[String]) -> Option<&Item> {
        let (name, rest) = path.split_first()?;
        match self.0.get(name)? {
            item if rest.is_empty() => Some(item),
            Item::Blocks(_, slots) => slots.values().next()?.get(rest),
            Item::Value(_) | Item::After(..) | Item::Aside(_) => None,
        }
    }

    /// The body at `path`, through the first block of each name.
    pub(crate) fn block_mut(&mut self, path: &[String]) -> Option<&mut Self> {
        path.iter().try_fold(self, |body, name| match body.0.get_mut(name)? {
            Item::Blocks(_, slots) => slots.values_mut().next(),
            Item::Value(_) | Item::After(..) | Item::Aside(_) => None,
        })
    }

    /// The item at `path` with the blocks that lead to it, and nothing else.
    pub(crate) fn only(&self, path: &[String]) -> Self {
        let found = path.split_first().and_then(|(name, rest)| Some((name, rest, self.0.get(name)?)));
        let Some((name, rest, item)) = found else { return Self::default() };
        let item = match item {
            Item::Blocks(syntax, slots) if !rest.is_empty() => {
                Item::Blocks(*syntax, slots.iter().map(|(slot, body)| (*slot, body.only(rest))).collect())
            }
            whole => whole.clone(),
        };
        Self([(name.clone(), item)].into())
    }

    /// Whether no attribute has one value here and another in `other`.
    pub(crate) fn agrees_with(&self, other: &Self) -> bool {
        other.0.iter().all(|(name, theirs)| match (self.0.get(name), theirs) {
            (Some(Item::Blocks(_, ours)), Item::Blocks(_, theirs)) => {
                theirs.iter().all(|(slot, body)| ours.get(slot).is_none_or(|ours| ours.agrees_with(body)))
            }
            (ours, _) => ours.is_none_or(|ours| ours == theirs),
        })
    }

    /// Adds all of `other`, whose values win.
    pub(crate) fn merge(&mut self, other: &Self) {
        for (name, theirs) in &other.0 {
            if let (Some(Item::Blocks(_, ours)), Item::Blocks(_, theirs)) = (self.0.get_mut(name), theirs) {
                for (slot, body) in theirs {
                    ours.entry(*slot).or_default().merge(body);
                }
            } else {
                self.0.insert(name.clone(), theirs.clone());
            }
        }
    }

    /// Every attribute with its path, list indices left out.
    pub(crate) fn attributes(&self) -> Vec<(Vec<String>, &Value)> {
        let mut found = Vec::new();
        for (name, item) in &self.0 {
            match item {
                Item::After(..) | Item::Aside(_) => {}
                Item::Value(value) => found.push((vec![name.clone()], value)),
                Item::Blocks(_, slots) => {
                    found.extend(slots.values().flat_map(Self::attributes).map(|(mut path, value)| {
                        path.insert(0, name.clone());
                        (path, value)
                    }));
                }
            }
        }
        found
    }

    pub(crate) fn has_settings(&self) -> bool {
        matches!(self.0.get(ASIDE), Some(Item::Aside(Aside::Settings(_))))
    }

    pub(crate) fn is_moved(&self) -> bool {
        matches!(self.0.get(ASIDE), Some(Item::Aside(Aside::MovedFrom(_))))
    }

    /// Writes a `resource` block, with `name` wherever a value says `{name}`.
    pub(crate) fn resource(&self, r#type: &str, name: &str) -> String {
        let block = |head: String, body: &Self| {
            let mut hcl = Writer { text: head, depth: 0, name };
            hcl.body(body);
            hcl.text + "\n"
        };
        let own = |r#type: &str| block(format!("resource {} {} ", quote(r#type), quote(name)), self);
        match self.0.get(DEPENDS_ON).or(self.0.get(ASIDE)) {
            Some(Item::After(other, body)) => own(r#type) + &body.resource(other, OTHER),
            Some(Item::Aside(Aside::As(other))) => own(other),
            Some(Item::Aside(Aside::MovedFrom(other))) => {
                format!("{}moved {{\n  from = {other}.{name}\n  to = {type}.{name}\n}}\n", own(r#type))
            }
            Some(Item::Aside(Aside::Settings(settings))) => {
                let provider = r#type.split_once('_').map_or(r#type, |(provider, _)| provider);
                own(r#type) + &block(format!("provider {} ", quote(provider)), settings)
            }
            _ => own(r#type),
        }
    }
}

struct Writer<'a> {
    text: String,
    depth: usize,
    name: &'a str,
}

impl Writer<'_> {
    fn line(&mut self, start: &str) {
        let _ = write!(self.text, "\n{:indent$}{start}", "", indent = 2 * self.depth);
    }

    fn body(&mut self, body: &Body) {
        if body.0.is_empty() {
            return self.text.push_str("{}");
        }
        self.text.push('{');
        self.depth += 1;
        let (values, blocks): (Vec<_>, Vec<_>) = body.0.iter().partition(|(_, item)| matches!(item, Item::Value(_)));
        for (name, item) in values.into_iter().chain(blocks) {
            self.item(name, item);
        }
        self.depth -= 1;
        self.line("}");
    }

    fn item(&mut self, name: &str, item: &Item) {
        match item {
            Item::Aside(_) => {}
            Item::After(other, _) => self.line(&format!("{name} = [{other}.{OTHER}]")),
            Item::Value(value) => self.line(&format!("{} = {}", key(name), self.expression(value))),
            Item::Blocks(Syntax::Objects, slots) => {
                self.line(&format!("{} = [", key(name)));
                for (index, body) in slots.values().enumerate() {
                    self.text.push_str(if index == 0 { "" } else { ", " });
                    self.body(body);
                }
                self.text.push(']');
            }
            Item::Blocks(syntax, slots) => {
                for body in slots.values() {
                    self.line(&if *syntax == Syntax::Block { format!("{name} ") } else { format!("{} = ", key(name)) });
                    self.body(body);
                }
            }
        }
    }

    fn expression(&self, value: &Value) -> String {
        match value {
            Value::String(text) => quote(&text.replace("{name}", self.name)),
            Value::Array(items) => {
                format!("[{}]", items.iter().map(|it| self.expression(it)).collect::<Vec<_>>().join(", "))
            }
            Value::Object(entries) if !entries.is_empty() => {
                let entries = entries.iter().map(|(name, it)| format!("{} = {}", key(name), self.expression(it)));
                format!("{{ {} }}", entries.collect::<Vec<_>>().join(", "))
            }
            other => other.to_string(),
        }
    }
}

/// Whether a name can stand without quotes, in HCL and in a scenario's paths.
pub(crate) fn is_plain(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        && !matches!(name, "for" | "null" | "true" | "false")
}

fn key(name: &str) -> String {
    if is_plain(name) { name.to_owned() } else { quote(name) }
}
