//! Learns valid values from the messages with which a provider or the API server rejects a configuration.

use regex::Regex;
use serde_json::Value;

use crate::cases::config::Body;
use crate::schema::field::Field;
use crate::schema::hints::Hints;
use crate::schema::path::{Token, stem, tokens};

/// How often a case is rebuilt with the corrections that its rejections suggest.
pub(crate) const MAX_CORRECTIONS: usize = 4;

/// Something that a message says about a field.
#[derive(Debug, PartialEq)]
pub(crate) enum Correction {
    Values { path: Vec<String>, values: Vec<Value> },
    Needs { parent: Vec<String>, child: String },
}

impl Correction {
    pub(crate) fn apply(&self, root: &mut Field) {
        match self {
            Self::Values { path, values } => {
                if let Some(field) = root.descendant_mut(path) {
                    field.hint.values = Some(values.clone());
                }
            }
            Self::Needs { parent, child } => {
                if let Some(field) = root.descendant_mut(parent).filter(|field| !field.hint.needs(child)) {
                    field.hint.needs.get_or_insert_default().push(child.clone());
                }
            }
        }
    }
}

/// Reads validation messages.
pub(crate) struct RejectionParser {
    path: Regex,
    choices: Regex,
    range: Regex,
}

impl RejectionParser {
    pub(crate) fn new() -> Result<Self, regex::Error> {
        Ok(Self {
            path: Regex::new(
                r"\b(?:spec|metadata|[a-zA-Z_]+\[\d+\])(?:\.[\w-]+|\[\d+\])+|\b\w+(?:: Required value|: Invalid value|: Unsupported value)|expected \w+ to",
            )?,
            choices: Regex::new(r#"supported values: ((?:"[^"]*"(?:, )?)+)|one of:? \[([^\]]+)\]"#)?,
            range: Regex::new(r"(?:in the range \(|at least \(|between |greater than or equal to )(\d+)")?,
        })
    }

    /// The paths that a message names, each with the text that follows it up to the next.
    pub(crate) fn clauses<'a>(&self, message: &'a str) -> Vec<(Vec<Token>, &'a str)> {
        let found: Vec<_> = self.path.find_iter(message).collect();
        let ends = found.iter().skip(1).map(regex::Match::start).chain([message.len()]);
        let clause = |(it, end): (&regex::Match, usize)| {
            let path = it.as_str().trim_start_matches("expected ").split([':', ' ']).next().unwrap_or_default();
            (tokens(path), &message[it.start()..end])
        };
        found.iter().zip(ends).map(clause).collect()
    }

    /// What the rejection of `body` teaches.
    pub(crate) fn corrections(&self, message: &str, body: &Body, root: &Field, hints: &Hints) -> Vec<Correction> {
        let attributes = body.attributes();
        let correction = |(path, text): (Vec<Token>, &str)| {
            let named: Vec<_> =
                path.iter().filter_map(|it| if let Token::Name(name) = it { Some(stem(name)) } else { None }).collect();
            if text.contains("Required value") {
                return missing(&named, &attributes, root);
            }
            let (path, _) = attributes
                .iter()
                .filter(|(it, _)| shared_end(it, &named) > 0)
                .max_by_key(|(it, _)| shared_end(it, &named))?;
            Some(Correction::Values { path: path.clone(), values: self.values(text, hints)? })
        };
        self.clauses(message).into_iter().filter_map(correction).collect()
    }

    fn values(&self, text: &str, hints: &Hints) -> Option<Vec<Value>> {
        if let Some(list) = self.choices.captures(text).and_then(|it| it.get(1).or(it.get(2))) {
            let choices = list.as_str().split([',', ' ', '"']).filter(|choice| !choice.is_empty());
            return Some(choices.map(Value::from).collect());
        }
        if let Some(low) = self.range.captures(text).and_then(|it| it[1].parse::<u32>().ok()).map(u64::from) {
            return Some(vec![(low + 1).into(), low.into()]);
        }
        hints.messages.iter().find(|it| it.matches.is_match(text)).map(|it| it.values.clone())
    }
}

/// How many names at the end of `path` are like those at the end of `stems`.
fn shared_end(path: &[String], stems: &[String]) -> usize {
    path.iter().rev().zip(stems.iter().rev()).take_while(|(name, it)| stem(name) == **it).count()
}

/// The absent child, of a block that is in the configuration, whose path is most like `stems`.
fn missing(stems: &[String], attributes: &[(Vec<String>, &Value)], root: &Field) -> Option<Correction> {
    let parents = attributes.iter().flat_map(|(path, _)| (0..path.len()).map(|depth| &path[..depth]));
    let children = parents.flat_map(|parent| {
        let block = root.chain(parent).and_then(|chain| chain.last().copied()).unwrap_or(root);
        block.children().iter().map(move |child| [parent, std::slice::from_ref(&child.name)].concat())
    });
    let absent = children.filter(|path| !attributes.iter().any(|(set, _)| set.starts_with(path)));
    let mut parent = absent.filter(|path| shared_end(path, stems) > 0).max_by_key(|path| shared_end(path, stems))?;
    parent.pop().map(|child| Correction::Needs { parent, child })
}
