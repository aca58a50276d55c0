//! Builds valid configurations around one field, from the schema and the hints.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use crate::cases::config::{Body, Item, Slot};
use crate::schema::field::{Field, Shape, Type};

/// Which of a field's two values to use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Variant {
    First,
    Second,
}

impl Variant {
    pub(crate) fn other(self) -> Self {
        if self == Self::First { Self::Second } else { Self::First }
    }

    /// A list of one serves both variants.
    fn pick<T>(self, values: &[T]) -> Option<&T> {
        values.get(self as usize).or(values.first())
    }
}

/// What a configuration holds for the field under test.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum State {
    Absent,
    One(Variant),
    /// Two blocks or elements, of which the given one comes last.
    Two(Variant),
    /// A block with nothing in it.
    Empty,
    Literal(Value),
    /// Absent, even if the hints say that its parent needs it.
    Omitted,
    /// The field's parent is there once for each of these: with the field if it is true, and otherwise as a second,
    /// different block without the field.
    Parents(Vec<bool>),
    /// This value, or a list or map of it, in place of an ordinary one.
    Particular(Value),
    /// The same block or element twice.
    Equal,
    /// Two of the field's parent, with one of the field in the first and two in the second.
    Uneven,
}

impl State {
    /// Whether its case only goes to an ordinary value and back.
    pub(crate) fn is_unusual(&self) -> bool {
        matches!(self, Self::Particular(_) | Self::Equal | Self::Uneven)
    }
}

/// Makes values. `serial` replaces `{n}`, which keeps names apart where cases share an object.
#[derive(Clone, Copy)]
struct ValueBuilder {
    serial: usize,
    variant: Variant,
}

impl ValueBuilder {
    const SHARED: Self = Self { serial: 0, variant: Variant::First };

    fn fill(self, value: &Value) -> Value {
        let text = |text: &str| text.replace("{n}", &self.serial.to_string());
        match value {
            Value::String(it) => text(it).into(),
            Value::Array(items) => items.iter().map(|it| self.fill(it)).collect(),
            Value::Object(entries) => entries.iter().map(|(key, it)| (text(key), self.fill(it))).collect(),
            other => other.clone(),
        }
    }

    fn value(self, field: &Field, r#type: &Type) -> Value {
        let hinted = field.hint.values.as_deref().and_then(|values| self.variant.pick(values)).map(|it| self.fill(it));
        let either =
            |first: Value, second: Value| self.fill(if self.variant == Variant::First { &first } else { &second });
        match (r#type, hinted) {
            (Type::List(_), Some(whole @ Value::Array(_))) | (Type::Map(_), Some(whole @ Value::Object(_))) => whole,
            (Type::List(inner), _) => json!([self.value(field, inner)]),
            (Type::Map(inner), _) => json!({ key(field, Variant::First): self.value(field, inner) }),
            (Type::Number, Some(Value::String(digits))) => digits.parse().map_or(digits.into(), Value::Number),
            (Type::String, Some(Value::Number(number))) => number.to_string().into(),
            (_, Some(value)) => value,
            (Type::String, None) => either("a{n}".into(), "b{n}".into()),
            (Type::Number, None) => either(2.into(), 3.into()),
            (Type::Bool, None) => either(true.into(), false.into()),
            (Type::Any, None) => either(json!({ "a": "a{n}" }), json!({ "a": "b{n}" })),
        }
    }

    fn item(self, field: &Field) -> Item {
        match &field.shape {
            Shape::Attribute(r#type) => Item::Value(self.value(field, r#type)),
            Shape::Block(block) => {
                let mut body = Body::default();
                self.complete(field, &mut body, None);
                Item::Blocks(block.syntax, BTreeMap::from([(0, body)]))
            }
        }
    }

    /// Two blocks or elements. In a map, the entry that stays also has another value.
    fn pair(self, field: &Field) -> Item {
        let other = Self { variant: self.variant.other(), ..self };
        match (other.item(field), self.item(field)) {
            (Item::Blocks(syntax, first), Item::Blocks(_, last)) => {
                Item::Blocks(syntax, first.into_values().chain(last.into_values()).enumerate().collect())
            }
            (Item::Value(Value::Array(mut first)), Item::Value(Value::Array(last))) => {
                first.retain(|element| !last.contains(element));
                Item::Value(first.into_iter().chain(last).collect())
            }
            (Item::Value(Value::Object(mut entries)), _) => {
                if let Some(value) = entries.get(key(field, Variant::First)).cloned() {
                    entries.insert(key(field, Variant::Second).to_owned(), value);
                }
                Item::Value(entries.into())
            }
            (first, _) => first,
        }
    }

    /// Adds a child and the siblings that it needs.
    fn add(self, parent: &Field, child: &Field, body: &mut Body) {
        body.0.insert(child.name.clone(), self.item(child));
        for (name, value) in child.hint.with.iter().flatten() {
            if let Some(sibling) = parent.child(name) {
                body.0.entry(name.clone()).or_insert_with(|| self.given(sibling, value));
            }
        }
    }

    /// Adds what a block lacks to be valid and not empty, without using the child named `avoid` if there is a choice.
    fn complete(self, field: &Field, body: &mut Body, avoid: Option<&str>) {
        let named = |names: &'_ Option<Vec<String>>| -> Vec<&Field> {
            names.iter().flatten().filter_map(|name| field.child(name)).collect()
        };
        let usable = |child: &&Field| Some(child.name.as_str()) != avoid && child.hint.skip.is_none();
        if !field.children().iter().any(|child| field.offers(child) && body.0.contains_key(&child.name))
            && let Some(child) = named(&field.hint.one_of).into_iter().find(usable)
        {
            self.add(field, child, body);
        }
        for child in field.children().iter().filter(|child| child.required || field.hint.needs(&child.name)) {
            if !body.0.contains_key(&child.name) {
                self.add(field, child, body);
            }
        }
        let fillers =
            if field.hint.prefer.is_some() { named(&field.hint.prefer) } else { field.children().iter().collect() };
        if body.0.is_empty()
            && let Some(child) = fillers.into_iter().find(usable)
        {
            self.add(field, child, body);
        }
    }

    /// Turns a value from a hints file into the attribute or the blocks that `field` is. Null asks for any value.
    fn given(self, field: &Field, value: &Value) -> Item {
        match (field.block(), value) {
            (_, Value::Null) => self.item(field),
            (Some(block), Value::Object(entries)) => {
                Item::Blocks(block.syntax, [(0, self.body(field, entries))].into())
            }
            (Some(block), Value::Array(items)) => {
                let bodies = items.iter().filter_map(Value::as_object).map(|entries| self.body(field, entries));
                Item::Blocks(block.syntax, bodies.enumerate().collect())
            }
            _ => Item::Value(self.fill(value)),
        }
    }

    /// Entries that the schema lacks are left out, so that one base serves many versions of a provider.
    fn body(self, field: &Field, entries: &Map<String, Value>) -> Body {
        let known = entries.iter().filter_map(|(name, it)| Some((name.clone(), self.given(field.child(name)?, it))));
        let mut body = Body(known.collect());
        self.complete(field, &mut body, None);
        body
    }
}

fn key(field: &Field, variant: Variant) -> &str {
    let hinted = field.hint.keys.as_deref().and_then(|keys| variant.pick(keys));
    hinted.map_or(if variant == Variant::First { "one" } else { "two" }, String::as_str)
}

/// The smallest valid configuration of a resource type.
pub(crate) fn base(root: &Field, given: &Map<String, Value>) -> Body {
    ValueBuilder::SHARED.body(root, given)
}

/// The way from a resource's body to the field under test.
pub(crate) struct Route<'a> {
    /// The resource's root, then each field down to the one under test.
    pub(crate) chain: &'a [&'a Field],
    /// The place in `chain` from which on fields belong to this case alone.
    pub(crate) claim: usize,
    /// The slot of the block at `claim`.
    pub(crate) slot: Slot,
    pub(crate) serial: usize,
    /// Whether the `checked_with` hints apply.
    pub(crate) is_for_create_checks: bool,
}

impl Route<'_> {
    /// The base, with the field in `state` and all that it needs around it.
    pub(crate) fn build(&self, base: &Body, state: &State) -> Body {
        let mut body = base.clone();
        self.apply(&mut body, state);
        body
    }

    /// Puts the field of `body` in `state`.
    pub(crate) fn apply(&self, body: &mut Body, state: &State) {
        self.descend(0, body, state);
        self.arrange(body, state);
    }

    /// Makes the changes to the field's parent that some states ask for.
    fn arrange(&self, body: &mut Body, state: &State) -> Option<()> {
        let [around @ .., parent, field] = self.chain else { return None };
        let path: Vec<_> = around.iter().chain([parent]).skip(1).map(|it| it.name.clone()).collect();
        match state {
            State::Omitted => _ = body.block_mut(&path)?.0.remove(&field.name),
            State::Parents(order) => {
                let with = body.block_mut(&path)?.clone();
                let mut without = Body::default();
                ValueBuilder { serial: self.serial, variant: Variant::Second }.complete(
                    parent,
                    &mut without,
                    Some(&field.name),
                );
                let blocks = order.iter().map(|has_field| if *has_field { &with } else { &without }.clone());
                let item = Item::Blocks(parent.block()?.syntax, blocks.enumerate().collect());
                body.block_mut(path.split_last()?.1)?.0.insert(parent.name.clone(), item);
            }
            State::Uneven => {
                let (builder, mut second) =
                    (ValueBuilder { serial: self.serial, variant: Variant::Second }, Body::default());
                second.0.insert(field.name.clone(), builder.pair(field));
                builder.complete(parent, &mut second, None);
                let blocks = [(0, body.block_mut(&path)?.clone()), (1, second)];
                let item = Item::Blocks(parent.block()?.syntax, blocks.into());
                body.block_mut(path.split_last()?.1)?.0.insert(parent.name.clone(), item);
            }
            _ => {}
        }
        Some(())
    }

    fn builder(&self, depth: usize) -> ValueBuilder {
        if depth < self.claim {
            ValueBuilder::SHARED
        } else {
            ValueBuilder { serial: self.serial, variant: Variant::First }
        }
    }

    fn descend(&self, depth: usize, body: &mut Body, state: &State) {
        let (Some(parent), Some(child)) = (self.chain.get(depth), self.chain.get(depth + 1)) else { return };
        let is_subject = depth + 2 == self.chain.len();
        let is_alternative = parent.offers(child);
        let swapped_out = is_subject && is_alternative && *state == State::Absent;
        if is_subject {
            body.0.remove(&child.name);
        }
        if is_alternative {
            body.0.retain(|name, _| *name == child.name || !parent.child(name).is_some_and(|it| parent.offers(it)));
        }
        if swapped_out {
            // What went with the alternative in the base must make way for what goes with its stand-in.
            child.hint.with.iter().flatten().for_each(|(name, _)| _ = body.0.remove(name));
        }
        if !swapped_out {
            self.companions(depth, body);
        }
        if is_subject {
            // The field's siblings are the same with it and without it, unless it is one of several alternatives.
            // An empty list or map is alone in its block, which a provider may then take for an empty one.
            let is_empty = matches!(state, State::Particular(it) if *it == json!({}) || *it == json!([]));
            if !is_alternative && !is_empty {
                self.builder(depth).complete(parent, body, Some(&child.name));
            }
            if let Some(item) = self.subject(child, state) {
                body.0.insert(child.name.clone(), item);
            }
        } else if let Some(block) = child.block() {
            let slot = if depth + 1 == self.claim { self.slot } else { 0 };
            if let Some(inner) = body.enter(&child.name, block.syntax, slot) {
                self.descend(depth + 1, inner, state);
            }
        }
        self.builder(depth).complete(parent, body, Some(&child.name));
    }

    fn subject(&self, field: &Field, state: &State) -> Option<Item> {
        let builder = |variant: &Variant| ValueBuilder { serial: self.serial, variant: *variant };
        match state {
            State::Absent | State::Omitted => None,
            State::Parents(_) | State::Uneven => Some(builder(&Variant::First).item(field)),
            State::Particular(value) => {
                let mut field = field.clone();
                field.hint.values = Some(vec![value.clone()]);
                Some(builder(&Variant::First).item(&field))
            }
            State::Equal => Some(match builder(&Variant::First).item(field) {
                Item::Blocks(syntax, one) => {
                    Item::Blocks(syntax, one.values().chain(one.values()).cloned().enumerate().collect())
                }
                Item::Value(Value::Array(one)) => Item::Value([&one[..], &one].concat().into()),
                other => other,
            }),
            State::One(variant) => Some(builder(variant).item(field)),
            State::Two(variant) => Some(builder(variant).pair(field)),
            State::Empty => Some(Item::Blocks(field.block()?.syntax, [(0, Body::default())].into())),
            State::Literal(value) => Some(Item::Value(value.clone())),
        }
    }

    /// Sets what the `with` hints of the fields further down ask of the block at `depth`.
    fn companions(&self, depth: usize, body: &mut Body) {
        for (below, field) in self.chain.iter().skip(depth + 1).enumerate() {
            let more = field.hint.checked_with.iter().filter(|_| self.is_for_create_checks);
            for (path, value) in field.hint.with.iter().chain(more).flatten() {
                let name = path.trim_start_matches("../");
                if (path.len() - name.len()) / "../".len() == below
                    && let Some(target) = self.chain[depth].child(name)
                {
                    body.merge(&Body([(name.to_owned(), self.builder(depth).given(target, value))].into()));
                }
            }
        }
    }
}

/// Two small valid values of a block, as JSON.
pub(crate) fn samples(field: &Field) -> [Value; 2] {
    [Variant::First, Variant::Second].map(|variant| ValueBuilder { serial: 0, variant }.item(field).to_json())
}
