//! The values that an engine works out from a block's schema before it calls the provider.

use serde_json::{Map, Value, json};
use tfconform_core::object::items;

use super::schema::{Attribute, Block, Nested, NestedBlock, Nesting};

impl Block {
    /// A literal body as the provider gets it: with every attribute and block, and each value in its type.
    /// `None` if the body does not fit the schema.
    pub fn config(&self, body: &Value) -> Option<Value> {
        let mut config = Map::new();
        for attribute in &self.attributes {
            config.insert(attribute.name.clone(), attribute.config(&body[&attribute.name])?);
        }
        for block in &self.blocks {
            config.insert(block.name.clone(), block.config(&body[&block.name])?);
        }
        body.as_object()?.keys().all(|name| config.contains_key(name)).then(|| config.into())
    }

    /// The state that the engine proposes: the configuration, with the prior value of each computed attribute that it
    /// leaves out. The items of a list go by position.
    pub fn proposed(&self, prior: &Value, config: &Value) -> Value {
        let attributes =
            self.attributes.iter().map(|it| (it.name.clone(), it.proposed(&prior[&it.name], &config[&it.name])));
        let blocks =
            self.blocks.iter().map(|it| (it.name.clone(), it.nested.proposed(&prior[&it.name], &config[&it.name])));
        attributes.chain(blocks).collect()
    }

    /// Whether `prior` is `config` with computed values filled in.
    fn may_come_from(&self, prior: &Value, config: &Value) -> bool {
        let attribute = |it: &Attribute| match (&prior[&it.name], &config[&it.name], &it.nested) {
            (_, Value::Null, _) if it.computed && !it.is_set() => true,
            (prior, config, Some(nested)) => nested.may_come_from(prior, config),
            (prior, config, None) => prior == config || (it.is_set() && is_same_set(prior, config)),
        };
        self.attributes.iter().all(attribute)
            && self.blocks.iter().all(|it| it.nested.may_come_from(&prior[&it.name], &config[&it.name]))
    }

    /// Whether a value has an attribute that only a configuration can have given it.
    fn has_configured(&self, value: &Value) -> bool {
        self.attributes.iter().any(|it| {
            let own = &value[&it.name];
            !own.is_null() && (!it.computed || it.nested.as_ref().is_some_and(|nested| nested.has_configured(own)))
        })
    }

    /// The legacy SDK may give null for a list of blocks, where the engine stores an empty one.
    pub fn normalize(&self, state: &mut Value) {
        for NestedBlock { name, nested, .. } in &self.blocks {
            match state.get_mut(name) {
                Some(absent @ Value::Null) if nested.nesting != Nesting::Single => *absent = json!([]),
                Some(Value::Array(all)) => all.iter_mut().for_each(|one| nested.block.normalize(one)),
                Some(one) => nested.block.normalize(one),
                None => {}
            }
        }
    }
}

impl Attribute {
    fn config(&self, given: &Value) -> Option<Value> {
        if given.is_null() {
            return (!self.required).then_some(Value::Null);
        }
        if !self.required && !self.optional {
            return None;
        }
        match &self.nested {
            None => convert(given, &self.r#type),
            Some(Nested { nesting: Nesting::Single, block }) => block.config(given),
            Some(nested) => nested.collection(given.as_array()?),
        }
    }

    fn proposed(&self, prior: &Value, config: &Value) -> Value {
        match (&self.nested, config) {
            (Some(nested), Value::Null) if self.optional && nested.has_configured(prior) => Value::Null,
            (_, Value::Null) if self.computed => prior.clone(),
            (Some(nested), _) => nested.proposed(prior, config),
            (None, _) => config.clone(),
        }
    }
}

impl NestedBlock {
    fn config(&self, given: &Value) -> Option<Value> {
        // An object is an attribute where the schema has a block.
        let bodies = if given.is_null() { &[][..] } else { given.as_array()? };
        let count = bodies.len() as u64;
        if count < self.min_items || (count > self.max_items && self.max_items > 0) {
            return None;
        }
        match (self.nested.nesting, bodies) {
            (Nesting::Single, []) => Some(Value::Null),
            (Nesting::Single, [body]) => self.nested.block.config(body),
            _ => self.nested.collection(bodies),
        }
    }
}

impl Nested {
    fn collection(&self, bodies: &[Value]) -> Option<Value> {
        let all: Vec<Value> = bodies.iter().map(|body| self.block.config(body)).collect::<Option<_>>()?;
        match self.nesting {
            Nesting::List => Some(all.into()),
            Nesting::Set => Some(distinct(all)),
            Nesting::Single | Nesting::Other => None,
        }
    }

    fn proposed(&self, prior: &Value, config: &Value) -> Value {
        match (self.nesting, config) {
            (_, Value::Null) => Value::Null,
            (Nesting::Set, Value::Array(all)) => {
                let mut unused: Vec<_> = items(prior, "").iter().collect();
                let one = |config| {
                    let found = unused.iter().position(|prior| self.block.may_come_from(prior, config));
                    self.block.proposed(found.map_or(&Value::Null, |at| unused.remove(at)), config)
                };
                all.iter().map(one).collect()
            }
            (_, Value::Array(all)) => {
                all.iter().enumerate().map(|(at, it)| self.block.proposed(&prior[at], it)).collect()
            }
            _ => self.block.proposed(prior, config),
        }
    }

    fn may_come_from(&self, prior: &Value, config: &Value) -> bool {
        match (self.nesting, prior, config) {
            (_, Value::Null, Value::Null) => true,
            (Nesting::Set, ..) => is_same_set(prior, config),
            (_, Value::Array(prior), Value::Array(config)) => {
                prior.len() <= config.len() && prior.iter().zip(config).all(|(a, b)| self.block.may_come_from(a, b))
            }
            _ => prior.is_null() || (!config.is_null() && self.block.may_come_from(prior, config)),
        }
    }

    fn has_configured(&self, value: &Value) -> bool {
        match value {
            Value::Array(all) => all.iter().any(|one| self.block.has_configured(one)),
            one => self.block.has_configured(one),
        }
    }
}

fn is_same_set(one: &Value, other: &Value) -> bool {
    one.as_array().zip(other.as_array()).is_some_and(|(a, b)| a.len() == b.len() && a.iter().all(|it| b.contains(it)))
}

fn distinct(all: Vec<Value>) -> Value {
    all.iter().enumerate().filter(|(at, it)| !all[..*at].contains(it)).map(|(_, it)| it.clone()).collect()
}

/// HCL's conversions between primitive types and collections of them.
fn convert(value: &Value, r#type: &Value) -> Option<Value> {
    let each = |all: &[Value]| all.iter().map(|it| convert(it, &r#type[1])).collect::<Option<Vec<_>>>();
    match (r#type.as_str().or(r#type[0].as_str())?, value) {
        ("string", Value::String(_)) | ("number", Value::Number(_)) | ("bool", Value::Bool(_)) => Some(value.clone()),
        ("string", Value::Number(_) | Value::Bool(_)) => Some(value.to_string().into()),
        ("number", Value::String(text)) => text.parse().ok().map(Value::Number),
        ("bool", Value::String(text)) => text.parse().ok().map(Value::Bool),
        ("list", Value::Array(all)) => each(all).map(Value::Array),
        ("set", Value::Array(all)) => each(all).map(distinct),
        ("map", Value::Object(all)) => all.iter().map(|(key, it)| Some((key, convert(it, &r#type[1])?))).collect(),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    /// Ports, each with a number and a computed node port.
    fn ports(nesting: Nesting) -> Nested {
        let number = |name: &str, computed: bool| Attribute {
            name: name.into(),
            r#type: json!("number"),
            required: !computed,
            optional: computed,
            computed,
            ..Attribute::default()
        };
        let attributes = vec![number("number", false), number("node", true)];
        Nested { nesting, block: Block { attributes, blocks: Vec::new() } }
    }

    fn with_blocks(nesting: Nesting) -> Block {
        let ports = NestedBlock { name: "port".into(), nested: ports(nesting), min_items: 0, max_items: 2 };
        Block { attributes: Vec::new(), blocks: vec![ports] }
    }

    fn with_an_attribute(nesting: Nesting) -> Block {
        let nested = Some(ports(nesting));
        let ports = Attribute { name: "port".into(), nested, optional: true, computed: true, ..Attribute::default() };
        Block { attributes: vec![ports], blocks: Vec::new() }
    }

    #[rstest]
    #[case::by_position(Nesting::List, 31)]
    #[case::by_what_is_configured(Nesting::Set, 32)]
    fn an_item_keeps_the_computed_values_of_its_match(#[case] nesting: Nesting, #[case] node: u16) {
        let prior = json!({"port": [{"number": 1, "node": 31}, {"number": 2, "node": 32}]});
        for schema in [with_blocks(nesting), with_an_attribute(nesting)] {
            let config = schema.config(&json!({"port": [{"number": "2"}]})).unwrap();
            assert_eq!(schema.proposed(&prior, &config), json!({"port": [{"number": 2, "node": node}]}));
        }
    }

    #[rstest]
    #[case::only_computed(json!({"node": 31}), json!({"node": 31}))]
    #[case::once_configured(json!({"number": 1, "node": 31}), Value::Null)]
    fn a_computed_object_that_is_left_out_stays_unless_it_was_configured(#[case] prior: Value, #[case] kept: Value) {
        let proposed = with_an_attribute(Nesting::Single).proposed(&json!({"port": prior}), &json!({}));
        assert_eq!(proposed, json!({"port": kept}));
    }

    #[rstest]
    #[case::unknown_name(json!({"count": 2}))]
    #[case::required_is_missing(json!({"port": [{}]}))]
    #[case::wrong_type(json!({"port": [{"number": "http"}]}))]
    #[case::too_many(json!({"port": [{"number": 1}, {"number": 2}, {"number": 3}]}))]
    #[case::an_object_for_a_block(json!({"port": {"number": 1}}))]
    fn what_does_not_fit_has_no_value(#[case] body: Value) {
        assert_eq!(with_blocks(Nesting::List).config(&body), None);
    }
}
