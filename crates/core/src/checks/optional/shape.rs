//! Tells the values that a provider may treat differently from those that it will treat alike.
//!
//! An experiment that has been made with `nginx:1.27` is not made again with `nginx:1.28`.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::object::{is_zero, leaves, plain};
use crate::plan::attribute::ResourceValues;

/// A value with `9` for each number in it, and `a` for each run of small letters.
///
/// Flags, empty values, common defaults and words with a capital, as the members of Kubernetes' enums are, stay as they are.
pub fn of(value: &Value) -> String {
    let text = plain(value);
    // These may be defaults, or quantities that the server spells in another unit.
    let is_special = matches!(text.as_str(), "true" | "false" | "0" | "1" | "default") || text.contains("000");
    if is_zero(value) || is_special || text.contains(char::is_uppercase) {
        return text;
    }
    let mut shape = String::new();
    for c in text.chars() {
        let class = match c {
            '0'..='9' => '9',
            'a'..='z' => 'a',
            other => other,
        };
        if !(c.is_ascii_alphanumeric() && shape.ends_with(class)) {
            shape.push(class);
        }
    }
    shape
}

/// Each value that the configurations set, by its place and its shape.
pub fn of_resources(resources: &[ResourceValues]) -> BTreeSet<String> {
    let mut all = BTreeSet::new();
    for resource in resources {
        for (pointer, value) in leaves(&resource.config) {
            all.insert(format!("{}{pointer} {}", resource.address, of(value)));
        }
    }
    all
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::json;

    use super::*;

    #[rstest]
    #[case(json!("nginx:1.27"), json!("redis:7.4"), true)]
    #[case(json!(2), json!(30), true)]
    #[case(json!(2), json!(0), false)]
    #[case(json!(3), json!(1), false)]
    #[case(json!("500m"), json!("1000m"), false)]
    #[case(json!("default"), json!("prod"), false)]
    #[case(json!("1"), json!("0"), false)]
    #[case(json!("a"), json!(""), false)]
    #[case(json!(true), json!(false), false)]
    #[case(json!("500m"), json!("0.5"), false)]
    #[case(json!("80"), json!("http"), false)]
    #[case(json!("5"), json!("5%"), false)]
    #[case(json!("Always"), json!("Never"), false)]
    #[case(json!("1Gi"), json!("1024Mi"), false)]
    fn only_plain_words_and_numbers_are_alike(#[case] one: Value, #[case] other: Value, #[case] are_alike: bool) {
        assert_eq!(of(&one) == of(&other), are_alike);
    }
}
