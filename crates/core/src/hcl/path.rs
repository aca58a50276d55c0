//! Paths into a configuration: `kubernetes_pod.web.spec.container[1].env`, `a.b.metadata.labels["x.y/z"]`.

use std::fmt;
use std::str::FromStr;

use jsonptr::{Pointer, Token};
use serde::Deserialize;

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Path(pub(super) Vec<Segment>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Segment {
    Name(String),
    Index(usize),
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{path}` is not a path: expected {expected} at character {at}")]
pub struct PathError {
    path: String,
    expected: &'static str,
    at: usize,
}

fn is_name(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '-')
}

impl FromStr for Path {
    type Err = PathError;

    fn from_str(text: &str) -> Result<Self, PathError> {
        let text = text.trim();
        let mut segments = Vec::new();
        let mut rest = text;
        while !rest.is_empty() || segments.is_empty() {
            let at = text[..text.len() - rest.len()].chars().count() + 1;
            let fail = |expected| PathError { path: text.to_owned(), expected, at };
            if let Some(inside) = rest.strip_prefix('[').filter(|_| !segments.is_empty()) {
                let (segment, after) = bracket(inside.trim_start()).ok_or_else(|| fail("[1] or [\"key\"]"))?;
                segments.push(segment);
                rest = after.trim_start().strip_prefix(']').ok_or_else(|| fail("[1] or [\"key\"]"))?;
                continue;
            }
            if !segments.is_empty() {
                rest = rest.strip_prefix('.').ok_or_else(|| fail("`.` or `[`"))?;
            }
            let (name, after) = rest.split_at(rest.find(|c| !is_name(c)).unwrap_or(rest.len()));
            if name.is_empty() {
                return Err(fail("a name"));
            }
            segments.push(Segment::Name(name.to_owned()));
            rest = after;
        }
        Ok(Self(segments))
    }
}

/// Reads the index or quoted key that follows a `[`.
fn bracket(text: &str) -> Option<(Segment, &str)> {
    if let Some(quoted) = text.strip_prefix('\'') {
        let (key, rest) = quoted.split_once('\'')?;
        return Some((Segment::Name(key.to_owned()), rest));
    }
    if text.starts_with('"') {
        let mut strings = serde_json::Deserializer::from_str(text).into_iter::<String>();
        return Some((Segment::Name(strings.next()?.ok()?), text.get(strings.byte_offset()..)?));
    }
    let (digits, rest) = text.split_at(text.find(|c: char| !c.is_ascii_digit())?);
    Some((Segment::Index(digits.parse().ok()?), rest))
}

impl Segment {
    /// As a JSON pointer has it. Terraform takes `data["0"]` and `data.0` alike.
    pub fn key(&self) -> String {
        match self {
            Self::Name(name) => Token::new(name).encoded().to_owned(),
            Self::Index(index) => index.to_string(),
        }
    }
}

impl TryFrom<String> for Path {
    type Error = PathError;

    fn try_from(text: String) -> Result<Self, PathError> {
        text.parse()
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().enumerate().try_for_each(|(position, segment)| match segment {
            Segment::Index(index) => write!(f, "[{index}]"),
            Segment::Name(name) if name.is_empty() || !name.chars().all(is_name) => {
                write!(f, "[{}]", serde_json::Value::from(name.as_str()))
            }
            Segment::Name(name) if position == 0 => f.write_str(name),
            Segment::Name(name) => write!(f, ".{name}"),
        })
    }
}

impl Path {
    pub fn segments(&self) -> &[Segment] {
        &self.0
    }

    /// As a JSON pointer into a resource's attributes.
    pub fn pointer(&self) -> String {
        self.0.iter().map(|segment| format!("/{}", segment.key())).collect()
    }

    /// The path that a JSON pointer into `roots` (a resource's attributes) stands for.
    pub fn of_pointer(pointer: &str, roots: &[&serde_json::Value]) -> Self {
        let mut parent = String::new();
        let segment = |token: Token<'_>| {
            let in_list = roots.iter().any(|root| root.pointer(&parent).is_some_and(serde_json::Value::is_array));
            parent = format!("{parent}/{}", token.encoded());
            match token.encoded().parse() {
                Ok(index) if in_list => Segment::Index(index),
                _ => Segment::Name(token.decoded().into_owned()),
            }
        };
        Self(Pointer::parse(pointer).unwrap_or(Pointer::root()).tokens().map(segment).collect())
    }
}
