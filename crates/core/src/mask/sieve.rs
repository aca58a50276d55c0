//! Applies a mask to texts, names, values and source lines.

use std::collections::BTreeSet;
use std::ops::Range;

use serde_json::Value;

use super::forms::{self, Unquoted};
use super::parts::{document_leaves, is_plain_word, is_prose, parts, word_ranges, words};
use super::{HIDDEN, Mask, SHORTEST};
use crate::object::plain;

const LEFT_OUT: &str = "(left out, since it may quote a secret)";
/// Lines of messages are cut here, after they have been masked.
const LONGEST_LINE: usize = 2000;
/// A shorter word may be in a secret by chance.
const SHORTEST_FRAGMENT: usize = 6;

/// Why a text is looked for. The reason decides what else can account for it where it stands.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reason {
    /// It may stand only in an object's name.
    Secret,
    /// A part of a secret. It may also stand in a public value.
    Part,
    /// It is not known to be public. As a plain word it counts only in quotes, since any sentence may have the word.
    Unknown,
}

/// What to look for in place of one text, all in lower case.
struct Needle {
    reason: Reason,
    is_plain_word: bool,
    /// The text itself, if it is a short word in capitals.
    capitals: Option<String>,
    /// In a text as it is.
    exact: BTreeSet<String>,
    /// In a text without its quoting.
    unquoted: Option<String>,
}

impl Needle {
    fn new(text: &str, reason: Reason) -> Self {
        let is_in_capitals = text.chars().all(|it| it.is_ascii_uppercase()) && is_plain_word(&text.to_lowercase());
        let is_plain_word = is_plain_word(text);
        let quoted = Value::from(text).to_string();
        let mut exact = vec![text.to_owned(), text.trim().to_owned(), quoted[1..quoted.len() - 1].to_owned()];
        exact.extend(forms::encodings(text));
        let unquoted = Unquoted::of(text).text.to_ascii_lowercase();
        let is_telling = !is_plain_word && unquoted.chars().count() >= SHORTEST;
        Self {
            reason,
            is_plain_word,
            capitals: is_in_capitals.then(|| text.to_owned()),
            exact: exact.iter().map(|form| form.to_ascii_lowercase()).collect(),
            unquoted: is_telling.then_some(unquoted),
        }
    }
}

pub(super) struct Sieve<'a> {
    mask: &'a Mask,
    needles: Vec<Needle>,
    names: Vec<&'a str>,
    secret_names: Vec<&'a str>,
    /// The words of the identifiers, the names and the public values.
    open_words: BTreeSet<String>,
    /// All that is hidden, in lower case, to tell a word that is cut out of it.
    hidden_text: String,
}

impl<'a> Sieve<'a> {
    pub fn new(mask: &'a Mask) -> Self {
        let is_identifier = |text: &str| words(text).all(|word| mask.identifiers.contains(&word));
        // A name may be equal to a word that is secret by chance, and to a password only by design.
        let passwords = mask.declared.iter().filter(|it| it.len() >= SHORTEST && !is_plain_word(it));
        let passwords = passwords.filter(|it| !is_a_known_path(it, is_identifier));
        let passwords = passwords.filter(|secret| !mask.public.iter().any(|public| public.contains(*secret)));
        let marked = mask.secret_names.iter().filter(|it| *it != "default" && !is_identifier(it));
        let secret_names: Vec<_> = passwords.chain(marked).map(String::as_str).collect();
        let is_open = |name: &&str| !name.is_empty() && !secret_names.iter().any(|secret| name.contains(secret));
        let names: Vec<_> = mask.names.iter().map(String::as_str).filter(is_open).collect();

        let mut wanted: Vec<_> = mask.secrets.iter().map(|it| (it.clone(), Reason::Secret)).collect();
        wanted.extend(secret_names.iter().map(|it| ((*it).to_owned(), Reason::Secret)));
        let secret_parts: BTreeSet<_> = mask.secrets.iter().flat_map(|it| parts(it)).collect();
        let unknown = mask.quotable.iter().filter(|it| !mask.public.contains(*it) && !mask.secrets.contains(*it));
        let unknown: BTreeSet<_> = unknown.flat_map(|it| parts(it).into_iter().chain([it.clone()])).collect();
        for (texts, reason) in [(secret_parts, Reason::Part), (unknown, Reason::Unknown)] {
            let is_hidden = |text: &String| !mask.public.contains(text) && !is_a_known_path(text, is_identifier);
            wanted.extend(texts.into_iter().filter(is_hidden).map(|text| (text, reason)));
        }
        wanted.retain(|(text, _)| text.trim().chars().count() >= SHORTEST);
        wanted.retain(|(text, _)| !(is_plain_word(text) && is_identifier(text)));

        let open = mask.public.iter().map(String::as_str).chain(names.iter().copied());
        let leaves = wanted.iter().map(|(text, _)| text).filter(|text| document_leaves(text).is_empty());
        Self {
            mask,
            needles: wanted.iter().map(|(text, reason)| Needle::new(text, *reason)).collect(),
            open_words: open.flat_map(words).chain(mask.identifiers.iter().cloned()).collect(),
            hidden_text: leaves.map(|text| text.to_ascii_lowercase() + "\n").collect(),
            names,
            secret_names,
        }
    }

    /// Long lines are shortened only afterwards, since the start of a secret might no longer be recognised.
    pub fn text(&self, text: &str) -> String {
        let mut text = text.to_owned();
        let mut left_out: Vec<_> = self.mask.left_out.iter().collect();
        left_out.sort_by_key(|line| std::cmp::Reverse(line.len()));
        for line in left_out {
            text = text.replace(line, LEFT_OUT);
        }
        let masked = self.replace(&text, |_| HIDDEN.to_owned());
        let mut lines: Vec<_> = masked.split('\n').map(|it| &it[..it.floor_char_boundary(LONGEST_LINE)]).collect();
        lines.dedup_by(|one, other| *one == LEFT_OUT && *other == LEFT_OUT);
        lines.join("\n")
    }

    /// `word` is given the position of the secret among all. Secrets that overlap go as one.
    pub fn replace(&self, text: &str, word: impl Fn(usize) -> String) -> String {
        let mut found = self.find(text);
        found.sort_by_key(|(range, _)| (range.start, std::cmp::Reverse(range.end)));
        let mut masked = String::new();
        let mut end = 0;
        for (range, index) in found {
            if let Some(between) = text.get(end..range.start) {
                masked.extend([between, &word(index)]);
            }
            end = end.max(range.end);
        }
        masked + &text[end..]
    }

    fn find(&self, text: &str) -> Vec<(Range<usize>, usize)> {
        if self.needles.is_empty() || text.len() < SHORTEST {
            return Vec::new();
        }
        let lower = text.to_ascii_lowercase();
        let mut unquoted = Unquoted::of(text);
        unquoted.text.make_ascii_lowercase();
        let mut found = Vec::new();
        for (index, needle) in self.needles.iter().enumerate() {
            let mut ranges: Vec<_> = needle.exact.iter().flat_map(|form| occurrences(&lower, form)).collect();
            ranges.extend(needle.unquoted.iter().flat_map(|form| unquoted.find(form)));
            ranges.retain(|range| self.counts(needle, text, range));
            found.extend(ranges.into_iter().map(|range| (range, index)));
        }
        let fragments = word_ranges(text).into_iter().filter(|range| self.is_fragment(text, range));
        found.extend(fragments.map(|range| (range, self.needles.len())));
        found
    }

    /// Whether nothing else accounts for a needle where it was found.
    fn counts(&self, needle: &Needle, text: &str, range: &Range<usize>) -> bool {
        let found = &text[range.clone()];
        let neighbours = [text[..range.start].chars().next_back(), text[range.end..].chars().next()];
        let is_quoted = neighbours.iter().flatten().any(|it| matches!(it, '"' | '\'' | '`' | '\\'));
        // The value `REQUIRED` is not the first word of `Required value`.
        if needle.capitals.as_ref().is_some_and(|it| it.eq_ignore_ascii_case(found) && it != found) && !is_quoted {
            return false;
        }
        if needle.is_plain_word && is_prose(&found.to_ascii_lowercase()) {
            let is_in_a_word = neighbours.iter().flatten().any(|it| it.is_alphanumeric());
            if is_in_a_word || (needle.reason == Reason::Unknown && !is_quoted) {
                return false;
            }
        }
        let surrounds_it = |open: &str| {
            open.contains(found) && occurrences(text, open).any(|it| it.start <= range.start && range.end <= it.end)
        };
        let is_in_a_public_value = || self.mask.public.iter().any(|it| surrounds_it(it));
        !self.names.iter().any(|it| surrounds_it(it)) && (needle.reason == Reason::Secret || !is_in_a_public_value())
    }

    /// Whether a word is a piece of a hidden text, as where an error shortens a value.
    fn is_fragment(&self, text: &str, range: &Range<usize>) -> bool {
        let word = &text[range.clone()];
        let is_cut = text[range.end..].starts_with("...") || text[range.end..].starts_with('…');
        let lower = word.to_ascii_lowercase();
        word.len() >= SHORTEST_FRAGMENT
            && (is_cut || !is_prose(word))
            && !self.open_words.contains(&lower)
            && self.hidden_text.contains(&lower)
    }

    /// An object's name, a resource's address or a path. Only a name that is itself secret changes it.
    pub fn name(&self, name: &str) -> String {
        // With `for_each` over the documents of a file, an instance's key is a whole manifest.
        let mut name = match name.split_once("[\"").filter(|(_, key)| key.contains([' ', '\\', '{'])) {
            Some((block, key)) => format!("{block}[\"{}", self.replace(key, |_| HIDDEN.to_owned())),
            None => name.to_owned(),
        };
        for secret in self.secret_names.iter().filter(|it| it.len() >= SHORTEST) {
            let in_a_pointer = secret.replace('~', "~0").replace('/', "~1");
            name = name.replace(secret, HIDDEN).replace(&in_a_pointer, HIDDEN);
        }
        name
    }

    pub fn value(&self, value: &Value) -> Value {
        match value {
            Value::Null => Value::Null,
            Value::Array(items) => items.iter().map(|item| self.value(item)).collect(),
            Value::Object(members) => members.iter().map(|(key, it)| (self.text(key), self.value(it))).collect(),
            leaf if self.may_show(leaf) => leaf.clone(),
            _ => HIDDEN.into(),
        }
    }

    fn may_show(&self, leaf: &Value) -> bool {
        let text = plain(leaf);
        if text.is_empty() || self.names.contains(&text.as_str()) {
            return true;
        }
        let is_public = !self.mask.has_secrets || leaf.is_boolean() || self.mask.public.contains(&text);
        is_public && !self.mask.secrets.contains(&text) && self.find(&text).is_empty()
    }

    /// Whether a line of the user's file may be shown: it has only identifiers and public values.
    pub fn may_show_line(&self, line: &str) -> bool {
        let is_open = !self.mask.has_secrets || words(line).all(|word| self.open_words.contains(&word));
        is_open && self.find(line).is_empty()
    }
}

fn occurrences<'a>(text: &'a str, wanted: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
    let fits = !wanted.is_empty() && wanted.len() <= text.len();
    let all = fits.then(|| text.match_indices(wanted)).into_iter().flatten();
    all.map(|(start, found)| start..start + found.len())
}

/// Whether a text is an attribute's name or path, as the engine's errors quote one.
fn is_a_known_path(text: &str, is_identifier: impl Fn(&str) -> bool) -> bool {
    text.chars().all(|c| c.is_alphanumeric() || "_-.[]".contains(c)) && is_identifier(text)
}
