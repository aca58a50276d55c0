//! Where in an object or in a resource something is.

use std::fmt;
use std::ops::Deref;

use jsonptr::PointerBuf;
use serde::{Deserialize, Serialize};

/// Files and reports have it as text, in which only a field starts with `/`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub enum Location {
    /// A field of a live object, such as `/spec/ports/0/name`.
    Field(PointerBuf),
    /// An attribute of a resource, such as `spec[0].port[0].name`, or a key of a step's `expect`.
    Attribute(String),
}

impl Location {
    /// `None` for the empty text, which stands for the whole object or resource.
    pub fn of(text: &str) -> Option<Self> {
        if text.is_empty() { None } else { Some(text.into()) }
    }

    /// Whether it is a field at or below the other.
    pub fn is_within(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Field(own), Self::Field(other)) => own.starts_with(other),
            _ => false,
        }
    }
}

impl From<String> for Location {
    fn from(text: String) -> Self {
        match PointerBuf::parse(text.as_str()) {
            Ok(pointer) => Self::Field(pointer),
            Err(_) => Self::Attribute(text),
        }
    }
}

impl From<&str> for Location {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<Location> for String {
    fn from(location: Location) -> Self {
        location.to_string()
    }
}

impl Deref for Location {
    type Target = str;

    fn deref(&self) -> &str {
        match self {
            Self::Field(pointer) => pointer.as_str(),
            Self::Attribute(name) => name,
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self)
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("/spec/ports/0", "/spec/ports", true)]
    #[case("/spec/ports", "/spec/ports", true)]
    #[case("/spec/portsAndMore", "/spec/ports", false)]
    #[case("/data/a~1b", "/data/a", false)]
    #[case("spec[0].port", "spec", false)]
    fn only_a_field_is_within_another(#[case] inner: &str, #[case] outer: &str, #[case] is_within: bool) {
        assert_eq!(Location::from(inner).is_within(&outer.into()), is_within);
        assert_eq!(Location::from(inner).to_string(), inner);
    }
}
