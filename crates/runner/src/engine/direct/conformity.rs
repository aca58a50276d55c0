//! What the engine demands of the plans and the results of a resource that is not built with the legacy SDK.
//!
//! These tests are at least as strict as the engine's. What fails one goes to the engine, which has the last word.

use serde_json::Value;
use tfconform_core::object::strings;
use tfconform_core::plan::attribute::UNKNOWN;

use super::schema::{Attribute, Block, Nested, Nesting};

impl Block {
    /// Whether a plan has what the configuration sets, and chooses values only for computed attributes.
    pub fn is_valid_plan(&self, prior: &Value, config: &Value, planned: &Value) -> bool {
        let attributes_hold =
            self.attributes.iter().all(|it| it.is_valid_plan(&prior[&it.name], &config[&it.name], &planned[&it.name]));
        let blocks_hold = self
            .blocks
            .iter()
            .all(|it| it.nested.is_valid_plan(&prior[&it.name], &config[&it.name], &planned[&it.name]));
        planned.is_object() && attributes_hold && blocks_hold
    }

    /// Whether the result of an apply has each value that the plan knew.
    pub fn is_as_planned(&self, planned: &Value, result: &Value) -> bool {
        let attribute_holds = |it: &Attribute| match &it.nested {
            Some(nested) => nested.is_as_planned(&planned[&it.name], &result[&it.name]),
            None => it.is_same(&planned[&it.name], &result[&it.name], fulfils),
        };
        result.is_object()
            && self.attributes.iter().all(attribute_holds)
            && self.blocks.iter().all(|it| it.nested.is_as_planned(&planned[&it.name], &result[&it.name]))
    }

    /// Whether a plan changes nothing. The order of a set does not count.
    pub fn is_unchanged(&self, prior: &Value, planned: &Value) -> bool {
        prior == planned || (!strings(planned).contains(&UNKNOWN) && self.is_as_planned(planned, prior))
    }
}

impl Attribute {
    fn is_valid_plan(&self, prior: &Value, config: &Value, planned: &Value) -> bool {
        if self.write_only {
            return planned.is_null();
        }
        if config.is_null() {
            return planned.is_null() || self.computed;
        }
        match &self.nested {
            Some(nested) => nested.is_valid_plan(prior, config, planned),
            // A provider may keep the prior value, to say that the configured one means the same.
            None => self.is_same(config, planned, Value::eq) || (!prior.is_null() && prior == planned),
        }
    }

    fn is_same(&self, one: &Value, other: &Value, are_alike: fn(&Value, &Value) -> bool) -> bool {
        match (one, other) {
            (Value::Array(one), Value::Array(other)) if self.is_set() => pair_up(one, other, are_alike),
            _ => are_alike(one, other),
        }
    }
}

impl Nested {
    fn is_valid_plan(&self, prior: &Value, config: &Value, planned: &Value) -> bool {
        match (self.nesting, config, planned) {
            (_, Value::Null, _) => planned.is_null(),
            (Nesting::Single, ..) => self.block.is_valid_plan(prior, config, planned),
            (Nesting::List, Value::Array(config), Value::Array(planned)) => {
                let holds = |at: usize| self.block.is_valid_plan(&prior[at], &config[at], &planned[at]);
                config.len() == planned.len() && (0..config.len()).all(holds)
            }
            (Nesting::Set, Value::Array(config), Value::Array(planned)) => {
                pair_up(config, planned, |config, planned| self.block.is_valid_plan(&Value::Null, config, planned))
            }
            _ => false,
        }
    }

    fn is_as_planned(&self, planned: &Value, result: &Value) -> bool {
        let holds = |planned: &Value, result: &Value| planned == UNKNOWN || self.block.is_as_planned(planned, result);
        match (self.nesting, planned, result) {
            (Nesting::Single, Value::Object(_), _) => holds(planned, result),
            (Nesting::List, Value::Array(planned), Value::Array(result)) => {
                planned.len() == result.len() && planned.iter().zip(result).all(|(one, other)| holds(one, other))
            }
            (Nesting::Set, Value::Array(planned), Value::Array(result)) => pair_up(planned, result, holds),
            _ => fulfils(planned, result),
        }
    }
}

fn fulfils(planned: &Value, result: &Value) -> bool {
    match (planned, result) {
        _ if planned == UNKNOWN => true,
        (Value::Array(planned), Value::Array(result)) => {
            planned.len() == result.len() && planned.iter().zip(result).all(|(one, other)| fulfils(one, other))
        }
        (Value::Object(planned), Value::Object(result)) => {
            let has = |(key, value): (&String, &Value)| result.get(key).is_some_and(|it| fulfils(value, it));
            planned.len() == result.len() && planned.iter().all(has)
        }
        _ => planned == result,
    }
}

/// Whether each item of one set has a partner of its own in the other.
fn pair_up(one: &[Value], other: &[Value], are_alike: impl Fn(&Value, &Value) -> bool) -> bool {
    let mut free: Vec<&Value> = other.iter().collect();
    for item in one {
        let Some(partner) = free.iter().position(|it| are_alike(item, it)) else { return false };
        free.remove(partner);
    }
    free.is_empty()
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::json;

    use super::*;

    /// A set of tags, a write-only token, and a list of limits, each with a name and a computed size.
    fn schema() -> Block {
        let attribute =
            |name: &str, r#type: Value| Attribute { name: name.into(), r#type, optional: true, ..Attribute::default() };
        let size = Attribute { computed: true, ..attribute("size", json!("number")) };
        let block = Block { attributes: vec![attribute("name", json!("string")), size], blocks: Vec::new() };
        let nested = Some(Nested { nesting: Nesting::List, block });
        let attributes = vec![
            attribute("tags", json!(["set", "string"])),
            Attribute { write_only: true, ..attribute("token", json!("string")) },
            Attribute { nested, ..attribute("limits", Value::Null) },
        ];
        Block { attributes, blocks: Vec::new() }
    }

    #[rstest]
    #[case::computed(json!({"limits": [{"name": "a"}]}), json!({"limits": [{"name": "a", "size": UNKNOWN}]}), true)]
    #[case::set_in_another_order(json!({"tags": ["a", "b"]}), json!({"tags": ["b", "a"]}), true)]
    #[case::write_only_left_out(json!({"token": "a"}), json!({}), true)]
    #[case::write_only_kept(json!({"token": "a"}), json!({"token": "a"}), false)]
    #[case::made_up(json!({}), json!({"tags": ["a"]}), false)]
    #[case::changed(json!({"limits": [{"name": "a"}]}), json!({"limits": [{"name": "b"}]}), false)]
    #[case::item_lost(json!({"limits": [{"name": "a"}]}), json!({"limits": []}), false)]
    #[case::empty_for_null(json!({}), json!({"limits": []}), false)]
    fn a_plan_keeps_to_its_configuration(#[case] config: Value, #[case] planned: Value, #[case] is_valid: bool) {
        assert_eq!(schema().is_valid_plan(&Value::Null, &config, &planned), is_valid);
    }

    #[rstest]
    #[case::filled_in(json!({"limits": [{"size": UNKNOWN}]}), json!({"limits": [{"size": 1}]}), true)]
    #[case::set_in_another_order(json!({"tags": ["a", "b"]}), json!({"tags": ["b", "a"]}), true)]
    #[case::list_in_another_order(
        json!({"limits": [{"name": "a"}, {"name": "b"}]}),
        json!({"limits": [{"name": "b"}, {"name": "a"}]}),
        false
    )]
    #[case::null_for_empty(json!({"tags": []}), json!({}), false)]
    #[case::changed(json!({"limits": [{"size": 1}]}), json!({"limits": [{"size": 2}]}), false)]
    fn a_result_keeps_to_its_plan(#[case] planned: Value, #[case] result: Value, #[case] holds: bool) {
        assert_eq!(schema().is_as_planned(&planned, &result), holds);
    }

    #[test]
    fn a_plan_that_leaves_a_value_open_is_a_change() {
        let prior = json!({"tags": ["a", "b"], "limits": [{"size": 1}]});
        assert!(schema().is_unchanged(&prior, &json!({"tags": ["b", "a"], "limits": [{"size": 1}]})));
        assert!(!schema().is_unchanged(&prior, &json!({"tags": ["a", "b"], "limits": [{"size": UNKNOWN}]})));
    }
}
