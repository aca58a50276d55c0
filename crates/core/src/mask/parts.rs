//! The parts and the words of a text.

use std::collections::BTreeSet;
use std::ops::Range;

use serde_json::Value;

use super::{SHORTEST, scalars};
use crate::input::yaml::Document;

/// How often a leaf of a document is read as a document again.
const DEEPEST: usize = 3;
/// A longer run of letters is seldom a word of an error's own.
const LONGEST_PLAIN_WORD: usize = 10;
/// What stands between the items of a list, a URL or a line of settings.
const SEPARATORS: &[char] = &[',', ';', ':', '@', '/', '&', '=', '?', '|', '"', '\''];

/// The YAML or JSON documents in a text, if it has any that hold other values.
pub(super) fn documents(text: &str) -> Vec<Value> {
    if !text.contains([':', '[', '\n']) {
        return Vec::new();
    }
    let mut all: Vec<Value> = Document::new("", text).parse_all().unwrap_or_default();
    all.retain(|it| it.is_object() || it.is_array());
    all
}

/// The leaves of the documents in a text.
pub(super) fn document_leaves(text: &str) -> BTreeSet<String> {
    let mut all = BTreeSet::new();
    let mut unread = vec![text.to_owned()];
    for _ in 0..DEEPEST {
        unread = unread.iter().flat_map(|text| documents(text)).flat_map(|it| scalars(&it)).collect();
        all.extend(unread.iter().cloned());
    }
    all
}

/// What may be quoted of a text in place of the whole: the leaves of its documents, or else its lines and items.
pub(super) fn parts(text: &str) -> BTreeSet<String> {
    let mut all = document_leaves(text);
    let plain_texts = if all.is_empty() { vec![text.to_owned()] } else { all.iter().cloned().collect() };
    for plain_text in &plain_texts {
        let items = plain_text.split(|c: char| c.is_whitespace() || SEPARATORS.contains(&c));
        let pieces = plain_text.lines().map(str::trim).chain(items);
        all.extend(pieces.filter(|piece| !is_plain_word(piece)).map(str::to_owned));
    }
    all.retain(|part| part.trim().len() >= SHORTEST && part != text);
    all
}

/// Whether a text could be a word of any sentence.
pub(super) fn is_plain_word(text: &str) -> bool {
    text.len() <= LONGEST_PLAIN_WORD && is_prose(text)
}

/// Whether it has only letters, and no capital after the first.
pub(super) fn is_prose(word: &str) -> bool {
    let mut letters = word.chars();
    letters.next().is_none_or(|first| first.is_ascii_alphabetic()) && letters.all(|it| it.is_ascii_lowercase())
}

/// Where each run of letters and digits is.
pub(super) fn word_ranges(text: &str) -> Vec<Range<usize>> {
    let mut all: Vec<Range<usize>> = Vec::new();
    for (at, character) in text.char_indices().filter(|(_, it)| it.is_alphanumeric()) {
        let end = at + character.len_utf8();
        match all.last_mut() {
            Some(last) if last.end == at => last.end = end,
            _ => all.push(at..end),
        }
    }
    all
}

/// Each run of letters and digits, in lower case.
pub(super) fn words(text: &str) -> impl Iterator<Item = String> {
    word_ranges(text).into_iter().map(|range| text[range].to_ascii_lowercase())
}
