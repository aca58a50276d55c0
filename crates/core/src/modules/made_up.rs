//! Plausible values for what nobody has given: a cloud's attributes, and a module's inputs.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use crate::input::pattern::Pattern;
use crate::input::yaml::Document;

/// A unit test parses the file, so the fallback is never taken.
static SHAPES: LazyLock<Vec<Shape>> =
    LazyLock::new(|| Document::new("shapes.yaml", include_str!("../../data/shapes.yaml")).parse().unwrap_or_default());

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Shape {
    name: Pattern,
    text: String,
}

/// A value that the mock has given.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct MadeUp {
    /// The address of its resource or data source.
    pub block: String,
    pub attribute: String,
    pub value: String,
}

/// Whose values are made up. They are the same on every run, and another instance gets others.
#[derive(Clone, Copy, Default)]
pub struct Instance<'a> {
    pub resource_type: &'a str,
    /// Anything that tells it from the others.
    pub seed: &'a str,
    pub name: Option<&'a str>,
    /// For an item of a list.
    pub index: usize,
}

impl Instance<'_> {
    pub fn text(self, attribute: &str) -> String {
        // FNV-1a, since the standard library's hash may change between releases.
        let seed = format!("{}/{attribute}/{}", self.seed, self.index);
        let hash = seed
            .bytes()
            .fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3));
        let (hex, whole) = (
            format!("{:012x}", (hash ^ (hash >> 16)) & 0xffff_ffff_ffff),
            format!("{}.{attribute}", self.resource_type),
        );
        let is_for_its_type = |it: &&Shape| it.name.as_str().contains(self.resource_type) && it.name.is_match(&whole);
        let own = SHAPES.iter().find(is_for_its_type).filter(|_| !self.resource_type.is_empty());
        let shape = own.or_else(|| SHAPES.iter().find(|it| it.name.is_match(attribute))).map_or("", |it| &it.text);
        let named = shape
            .replace("{index}", &(self.index + 1).to_string())
            .replace("{name}", self.name.unwrap_or("made-up-{hex}"));
        named.replace("{hex}", &hex)
    }

    pub fn number(self, attribute: &str) -> i64 {
        self.text(attribute).parse().unwrap_or(1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_has_its_name_s_shape_and_differs_between_instances() {
        let of = |resource_type, seed| Instance { resource_type, seed, ..Instance::default() };
        let arns = ["a", "b", "a"].map(|seed| of("aws_iam_role", seed).text("arn"));
        assert!(arns[0].starts_with("arn:aws:iam::") && arns[0] != arns[1] && arns[0] == arns[2], "{arns:?}");
        assert_eq!(of("aws_region", "").text("name"), "us-east-1");
        assert!(of("aws_iam_role", "").text("name").starts_with("made-up-"));
    }
}
