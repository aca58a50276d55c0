//! Regular expressions in scenarios and data files.

use serde::{Deserialize, Serialize};

/// A regular expression.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Pattern(regex::Regex);

impl TryFrom<String> for Pattern {
    type Error = regex::Error;

    fn try_from(text: String) -> Result<Self, regex::Error> {
        text.parse().map(Self)
    }
}

impl From<Pattern> for String {
    fn from(pattern: Pattern) -> Self {
        pattern.0.to_string()
    }
}

impl std::ops::Deref for Pattern {
    type Target = regex::Regex;

    fn deref(&self) -> &regex::Regex {
        &self.0
    }
}

/// A short text that a regular expression matches.
pub fn sample(expression: &str) -> Option<String> {
    use regex_syntax::hir::{Class, Hir, HirKind};
    fn of(hir: &Hir) -> String {
        match hir.kind() {
            HirKind::Literal(literal) => String::from_utf8_lossy(&literal.0).into_owned(),
            HirKind::Class(Class::Unicode(class)) => {
                let has = |c: &char| class.ranges().iter().any(|range| (range.start()..=range.end()).contains(c));
                String::from_iter(['a', '1', 'A'].into_iter().find(has).or(class.ranges().first().map(|it| it.start())))
            }
            HirKind::Repetition(it) => of(&it.sub).repeat(it.min.min(1000) as usize),
            HirKind::Capture(capture) => of(&capture.sub),
            HirKind::Concat(parts) => parts.iter().map(of).collect(),
            HirKind::Alternation(choices) => choices.iter().map(of).find(|it| !it.is_empty()).unwrap_or_default(),
            HirKind::Empty | HirKind::Look(_) | HirKind::Class(_) => String::new(),
        }
    }
    let text = of(&regex_syntax::parse(expression).ok()?);
    regex::Regex::new(expression).ok()?.is_match(&text).then_some(text)
}
