//! An address with its instance keys, as the `target` of an override has it.

use std::fmt;

use serde_json::Value;

use crate::hcl::Address;

/// Such as `module.a["x"].data.http.b[0]`, or `module.a`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target(Vec<Part>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Part {
    name: String,
    key: Option<Value>,
}

impl Target {
    pub fn parse(text: &str) -> Option<Self> {
        let mut parts = Vec::new();
        let mut rest = text.trim();
        loop {
            let end = rest.find(|it: char| !it.is_alphanumeric() && !"_-".contains(it)).unwrap_or(rest.len());
            let mut part = Part { name: rest[..end].to_owned(), key: None };
            rest = rest[end..].trim_start();
            if let Some(inside) = rest.strip_prefix('[') {
                let mut values = serde_json::Deserializer::from_str(inside).into_iter();
                part.key = Some(values.next()?.ok()?);
                rest = inside[values.byte_offset()..].trim_start().strip_prefix(']')?;
            }
            if part.name.is_empty() {
                return None;
            }
            parts.push(part);
            if rest.is_empty() {
                return Some(Self(parts));
            }
            rest = rest.strip_prefix('.')?;
        }
    }

    /// The address without its keys.
    pub fn block(&self) -> String {
        self.0.iter().map(|part| part.name.as_str()).collect::<Vec<_>>().join(".")
    }

    pub fn is_of_a_data_source(&self) -> bool {
        Address::parse(&self.block()).is_some_and(|address| address.is_data)
    }

    /// Of two targets that cover an instance, the one with more keys counts.
    pub fn key_count(&self) -> usize {
        self.0.iter().filter(|part| part.key.is_some()).count()
    }

    /// Where it has no key, it stands for each instance.
    pub fn covers(&self, instance: &Self) -> bool {
        let fits = |(own, other): (&Part, &Part)| own.name == other.name && (own.key.is_none() || own.key == other.key);
        self.0.len() == instance.0.len() && self.0.iter().zip(&instance.0).all(fits)
    }

    /// How many calls lead to the innermost instance of a module that has both in it.
    pub fn calls_shared_with(&self, other: &Self) -> usize {
        let pairs = self.0.chunks(2).zip(other.0.chunks(2));
        pairs.take_while(|(own, theirs)| own == theirs && own[0].name == "module").count()
    }

    /// Whether the two are in different instances of one module.
    pub fn is_in_a_sibling_of(&self, other: &Self) -> bool {
        let [own, theirs] = [self, other].map(Self::calls);
        own != theirs && own.iter().map(|part| &part.name).eq(theirs.iter().map(|part| &part.name))
    }

    /// The parts that name the instance of its module.
    fn calls(&self) -> Vec<&Part> {
        self.0.chunks(2).take_while(|call| call[0].name == "module").flatten().collect()
    }

    /// A regular expression for the addresses that it covers.
    pub fn pattern(&self) -> String {
        let part = |Part { name, key }: &Part| match key {
            Some(key) => regex::escape(&format!("{name}[{key}]")),
            None => format!(r#"{name}(?:\[(?:\d+|"(?:[^"\\]|\\.)*")\])?"#),
        };
        self.0.iter().map(part).collect::<Vec<_>>().join(r"\.")
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, Part { name, key }) in self.0.iter().enumerate() {
            write!(f, "{}{name}", if index == 0 { "" } else { "." })?;
            if let Some(key) = key {
                write!(f, "[{key}]")?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("module.a.data.http.b", true)]
    #[case(r#"module.a[ "x.]" ].data.http.b"#, true)]
    #[case("module.a.data.http.b[1]", true)]
    #[case("module.a.data.http.b[0]", false)]
    #[case(r#"module.a["y"].data.http.b[1]"#, false)]
    #[case("module.other.data.http.b", false)]
    #[case("module.a", false)]
    fn a_target_without_a_key_covers_each_instance(#[case] target: &str, #[case] covers: bool) {
        let instance = r#"module.a["x.]"].data.http.b[1]"#;
        let target = Target::parse(target).unwrap();
        assert_eq!(target.covers(&Target::parse(instance).unwrap()), covers);
        assert_eq!(regex::Regex::new(&format!("^{}$", target.pattern())).unwrap().is_match(instance), covers);
    }

    #[rstest]
    #[case("")]
    #[case("a..b")]
    #[case("a.b[count.index]")]
    #[case("a.b[0")]
    fn what_is_no_address_is_refused(#[case] text: &str) {
        assert_eq!(Target::parse(text), None);
    }
}
