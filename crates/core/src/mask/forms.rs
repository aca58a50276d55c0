//! The forms in which an engine, a provider or the API server may write a secret, and how they are found in a text.
//!
//! Quoting nests without end: HCL in JSON in a Go string in a line of a JSON log. So the forms are not listed. The
//! text and the secret are both reduced to what no quoting changes, and compared like that.

use std::ops::Range;

use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD, Engine};

/// A part of a value's base64 that is shorter than this could be in any other.
const SHORTEST_BASE64_PART: usize = 8;
/// A line of a log is cut long before a longer value would end, in the forms that take several characters for a byte.
const LONGEST_SPELT_OUT: usize = 400;

/// The encodings of a secret that are more than quoting.
pub(super) fn encodings(secret: &str) -> Vec<String> {
    let mut all = vec![BASE64_STANDARD.encode(secret)];
    // Inside a longer text it starts at one of three places in a group of bytes, and its ends mix with its neighbours.
    for offset in 0..3 {
        let encoded = BASE64_STANDARD_NO_PAD.encode([&[0; 2][..offset], secret.as_bytes()].concat());
        let own = encoded.get((offset * 8).div_ceil(6)..(offset + secret.len()) * 8 / 6);
        all.extend(own.filter(|own| own.len() >= SHORTEST_BASE64_PART).map(str::to_owned));
    }
    let bytes = || secret.bytes().take(LONGEST_SPELT_OUT);
    let in_url = |kept: &[u8], space: &str| -> String {
        let one = |byte: u8| match byte {
            b' ' => space.to_owned(),
            _ if byte.is_ascii_alphanumeric() || kept.contains(&byte) => char::from(byte).to_string(),
            _ => format!("%{byte:02X}"),
        };
        bytes().map(one).collect()
    };
    all.extend([
        // Go's `QueryEscape` and `PathEscape`.
        in_url(b"-_.~", "+"),
        in_url(b"-_.~$&+=:@", "%20"),
        // Go's `%#v` and `%v` of a slice of bytes, as providers log a Secret's data.
        bytes().map(|byte| format!("{byte:#x}")).collect::<Vec<_>>().join(", "),
        bytes().map(|byte| byte.to_string()).collect::<Vec<_>>().join(" "),
    ]);
    all
}

/// A text with its escapes read, and without the characters that quoting adds, doubles or moves.
pub(super) struct Unquoted {
    pub text: String,
    /// For each byte of `text`, the bytes of the original that its character came from.
    origins: Vec<Range<usize>>,
}

impl Unquoted {
    pub fn of(original: &str) -> Self {
        let (mut unquoted, mut at) = (Self { text: String::new(), origins: Vec::new() }, 0);
        while let Some((character, length)) = next_character(&original[at..]) {
            let is_dropped = character.is_whitespace() || character.is_control() || matches!(character, '\\' | '\'');
            // HCL doubles these two before a brace.
            let is_doubled = matches!(character, '$' | '%') && unquoted.text.ends_with(character);
            if !is_dropped && !is_doubled {
                unquoted.text.push(character);
                unquoted.origins.resize(unquoted.text.len(), at..at + length);
            }
            at += length;
        }
        unquoted
    }

    /// Where the original has `wanted`, which has to be the `text` of another.
    pub fn find<'a>(&'a self, wanted: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
        self.text.match_indices(wanted).filter_map(|(start, found)| {
            let origins = self.origins.get(start..start + found.len())?;
            Some(origins.first()?.start..origins.last()?.end)
        })
    }
}

/// The first character of a text, or the one that its first escape stands for, with the bytes that it takes up.
fn next_character(text: &str) -> Option<(char, usize)> {
    let first = text.chars().next()?;
    let escape = text.trim_start_matches('\\');
    let backslashes = text.len() - escape.len();
    let digits = match escape.chars().next() {
        _ if backslashes == 0 => return Some((first, first.len_utf8())),
        Some('a' | 'b' | 'e' | 'f' | 'n' | 'r' | 't' | 'v') => return Some((' ', backslashes + 1)),
        Some('x') => 2,
        Some('u') => 4,
        Some('U') => 8,
        _ => return Some((first, backslashes)),
    };
    let code = escape.get(1..=digits).and_then(|hex| u32::from_str_radix(hex, 16).ok()).and_then(char::from_u32);
    Some(code.map_or((first, backslashes), |character| (character, backslashes + 1 + digits)))
}
