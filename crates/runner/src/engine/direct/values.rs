//! The values that an engine works out from a block's schema before it calls the provider.

use serde_json::{Map, Value, json};
use tfconform_core::object::items;

use crate::engine::messages::{Attribute, Block, NestedBlock, Nesting};

impl Block {
    /// A literal body as the provider gets it: with every attribute and block, and each value in its type.
    /// `None` if the body does not fit the schema.
    pub fn config(&self, body: &Value) -> Option<Value> {
        let attribute = |it: &Attribute| match &body[&it.name] {
            Value::Null => (!it.required).then_some(Value::Null),
            _ if !it.required && !it.optional => None,
            given => convert(given, &serde_json::from_str(&it.r#type).ok()?),
        };
        let blocks = |it: &NestedBlock| {
            let all: Vec<_> =
                items(&body[&it.name], "").iter().map(|one| it.block.config(one)).collect::<Option<_>>()?;
            let count = all.len() as u64;
            match it.nesting() {
                _ if count < it.min_items || (count > it.max_items && it.max_items > 0) => None,
                Nesting::Single if count <= 1 => Some(all.into_iter().next().into()),
                Nesting::List => Some(all.into()),
                Nesting::Set => Some(distinct(all)),
                Nesting::Single | Nesting::Other => None,
            }
        };
        let attributes = self.attributes.iter().map(|it| Some((it.name.clone(), attribute(it)?)));
        let all = attributes.chain(self.blocks.iter().map(|it| Some((it.name.clone(), blocks(it)?))));
        let config: Map<_, _> = all.collect::<Option<_>>()?;
        body.as_object()?.keys().all(|name| config.contains_key(name)).then(|| config.into())
    }

    /// The state that the engine proposes: the configuration, with the prior value of each computed attribute that it
    /// leaves out. The blocks of a list go by position.
    pub fn proposed(&self, prior: &Value, config: &Value) -> Value {
        let attributes = self.attributes.iter().map(|it| {
            let source = if it.computed && config[&it.name].is_null() { prior } else { config };
            (it.name.clone(), source[&it.name].clone())
        });
        let blocks = self.blocks.iter().map(|it| (it.name.clone(), it.proposed(&prior[&it.name], &config[&it.name])));
        attributes.chain(blocks).collect()
    }

    /// Whether `prior` is `config` with computed values filled in.
    fn may_come_from(&self, prior: &Value, config: &Value) -> bool {
        let attribute = |it: &Attribute| match (&prior[&it.name], &config[&it.name]) {
            (_, Value::Null) if it.computed && !it.is_set() => true,
            (prior, config) => prior == config || (it.is_set() && is_same_set(prior, config)),
        };
        let blocks = |it: &NestedBlock| match (it.nesting(), &prior[&it.name], &config[&it.name]) {
            (Nesting::Set, prior, config) => is_same_set(prior, config),
            (_, Value::Array(prior), Value::Array(config)) => {
                prior.len() <= config.len() && prior.iter().zip(config).all(|(a, b)| it.block.may_come_from(a, b))
            }
            (_, prior, config) => prior.is_null() || (!config.is_null() && it.block.may_come_from(prior, config)),
        };
        self.attributes.iter().all(attribute) && self.blocks.iter().all(blocks)
    }

    /// The legacy SDK may give null for a list of blocks, where the engine stores an empty one.
    pub fn normalize(&self, state: &mut Value) {
        for nested in &self.blocks {
            match state.get_mut(&nested.name) {
                Some(absent @ Value::Null) if nested.nesting() != Nesting::Single => *absent = json!([]),
                Some(Value::Array(all)) => all.iter_mut().for_each(|one| nested.block.normalize(one)),
                Some(one) => nested.block.normalize(one),
                None => {}
            }
        }
    }
}

impl Attribute {
    fn is_set(&self) -> bool {
        self.r#type.starts_with(r#"["set""#)
    }
}

impl NestedBlock {
    fn proposed(&self, prior: &Value, config: &Value) -> Value {
        match (self.nesting(), config) {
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
}

fn is_same_set(one: &Value, other: &Value) -> bool {
    one.as_array().zip(other.as_array()).is_some_and(|(a, b)| a.len() == b.len() && a.iter().all(|it| b.contains(it)))
}

fn distinct(all: Vec<Value>) -> Value {
    all.iter().enumerate().filter(|(at, it)| !all[..*at].contains(it)).map(|(_, it)| it.clone()).collect()
}

/// HCL's conversions between the types that the legacy SDK has.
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

    /// A block of ports, each with a number and a computed node port.
    fn service(nesting: Nesting) -> Block {
        let number = |name: &str, computed: bool| Attribute {
            name: name.into(),
            r#type: r#""number""#.into(),
            required: !computed,
            optional: computed,
            computed,
        };
        let block = Block { attributes: vec![number("number", false), number("node", true)], blocks: Vec::new() };
        let ports = NestedBlock { name: "port".into(), block, nesting: nesting.into(), min_items: 0, max_items: 2 };
        Block { attributes: Vec::new(), blocks: vec![ports] }
    }

    #[rstest]
    #[case::by_position(Nesting::List, 31)]
    #[case::by_what_is_configured(Nesting::Set, 32)]
    fn a_block_keeps_the_computed_values_of_its_match(#[case] nesting: Nesting, #[case] node: u16) {
        let (schema, prior) =
            (service(nesting), json!({"port": [{"number": 1, "node": 31}, {"number": 2, "node": 32}]}));
        let config = schema.config(&json!({"port": [{"number": "2"}]})).unwrap();
        assert_eq!(schema.proposed(&prior, &config), json!({"port": [{"number": 2, "node": node}]}));
    }

    #[rstest]
    #[case::unknown_name(json!({"count": 2}))]
    #[case::required_is_missing(json!({"port": [{}]}))]
    #[case::wrong_type(json!({"port": [{"number": "http"}]}))]
    #[case::too_many(json!({"port": [{"number": 1}, {"number": 2}, {"number": 3}]}))]
    fn what_does_not_fit_has_no_value(#[case] body: Value) {
        assert_eq!(service(Nesting::List).config(&body), None);
    }
}
