//! The one place that turns a user's file into text, and YAML into values.

use serde::de::DeserializeOwned;
use serde_saphyr::budget::BudgetBreach;
use serde_saphyr::{Budget, MessageFormatter, UserMessageFormatter};

use crate::error::{InputError, Place, suggest};

const MAX_DEPTH: usize = 100;

/// A user's text file, without byte-order mark and with Unix line ends.
#[derive(Clone, Debug)]
pub struct Document {
    pub name: String,
    pub text: String,
}

impl Document {
    pub fn new(name: impl Into<String>, text: &str) -> Self {
        Self { name: name.into(), text: text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n") }
    }

    pub fn decode(name: String, bytes: &[u8]) -> Result<Self, InputError> {
        // The YAML reader takes a NUL for the end of the file. UTF-16 without a byte-order mark is full of them.
        let text = bytes.utf8_chunks().next().and_then(|chunk| chunk.valid().split('\0').next()).unwrap_or_default();
        let document = Self::new(name, text);
        if text.len() < bytes.len() {
            let place =
                Place { line: document.text.matches('\n').count() + 1, column: 1, ..Place::file(document.name) };
            return Err(InputError::new("the file is not UTF-8 text").hint("save it as UTF-8").at(&place));
        }
        Ok(document)
    }

    pub fn place(&self, location: serde_saphyr::Location) -> Place {
        Place::within(&self.name, &self.text, location.line() as usize, location.column() as usize)
    }

    /// Parses a file of one YAML document.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, InputError> {
        serde_saphyr::from_str_with_options(&self.text, options()).map_err(|error| self.explain(&error))
    }

    /// Parses a file of any number of YAML documents.
    pub fn parse_all<T: DeserializeOwned>(&self) -> Result<Vec<T>, InputError> {
        serde_saphyr::from_multiple_with_options(&self.text, options()).map_err(|error| self.explain(&error))
    }

    fn explain(&self, error: &serde_saphyr::Error) -> InputError {
        let explained = match error.original_error() {
            serde_saphyr::Error::SerdeUnknownField { field, expected, .. } => {
                InputError::new(format!("unknown key `{field}`")).hint(suggest(field, expected.iter().copied()))
            }
            serde_saphyr::Error::Budget { breach, .. } => past_limit(breach),
            serde_saphyr::Error::InvalidScalar { ty: "u64" | "u32" | "usize", .. } => {
                InputError::new("expected a whole number, without quotes")
            }
            other => {
                let error = InputError::new(UserMessageFormatter.format_message(other));
                match self.text.lines().position(|line| line.contains('\u{a0}')) {
                    Some(at) => error.hint(format!("line {} has a no-break space, which is no space to YAML", at + 1)),
                    None => error,
                }
            }
        };
        explained.at(&error.location().map_or_else(|| Place::file(&self.name), |location| self.place(location)))
    }
}

fn budget() -> Budget {
    let mut budget = Budget::default();
    budget.max_depth = MAX_DEPTH;
    budget.enforce_alias_anchor_ratio = false;
    // A block that is commented out easily has more lines than the default of 32. The file's size bounds this.
    budget.max_buffered_comment_events = usize::MAX;
    budget
}

/// Names the limit that a file went past, with its number.
fn past_limit(breach: &BudgetBreach) -> InputError {
    let limits = budget();
    let (limit, what) = match breach {
        BudgetBreach::Depth { .. } => {
            return InputError::new(format!("the file nests deeper than the limit of {MAX_DEPTH}"));
        }
        BudgetBreach::Documents { .. } => (limits.max_documents, "YAML documents"),
        BudgetBreach::Aliases { .. } => (limits.max_aliases, "aliases"),
        BudgetBreach::Anchors { .. } => (limits.max_anchors, "anchors"),
        BudgetBreach::MergeKeys { .. } => (limits.max_merge_keys, "merge keys"),
        BudgetBreach::Nodes { .. } => (limits.max_nodes, "keys and values, with any aliases expanded"),
        BudgetBreach::Events { .. } => (limits.max_events, "YAML tokens, with any aliases expanded"),
        BudgetBreach::ScalarBytes { .. } => (limits.max_total_scalar_bytes, "bytes of text, with any aliases expanded"),
        BudgetBreach::RecordedAnchorEvents { .. } => (limits.max_recorded_anchor_events, "YAML tokens below anchors"),
        BudgetBreach::RecordedAnchorBytes { .. } => (limits.max_recorded_anchor_bytes, "bytes below anchors"),
        other => return InputError::new(format!("the file is past a limit of the YAML reader: {other:?}")),
    };
    InputError::new(format!("the file has more than the limit of {limit} {what}")).hint("split it")
}

/// `no` is text and `0644` is 420, which is what people who write Kubernetes objects mean by them.
fn options() -> serde_saphyr::Options {
    serde_saphyr::options! {
        strict_booleans: true,
        legacy_octal_numbers: true,
        with_snippet: false,
        budget: Some(budget()),
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::{Value, json};

    use super::*;

    #[rstest]
    #[case::clean("a: no\nb: 0644\nc: |\n  x\n")]
    #[case::windows("\u{feff}a: no\r\nb: 0644\r\nc: |\r\n  x\r\n")]
    #[case::carriage_returns("# note\ra: no\rb: 0644\rc: |\r  x\r")]
    #[case::anchors_and_comments("---\n# note\n<<: &base {a: 'no'}\n\"b\": 420 # mode\nc: \"x\\n\"\n...\n")]
    fn files_as_people_save_them_read_alike(#[case] text: &str) {
        assert_eq!(Document::new("f", text).parse::<Value>().unwrap(), json!({"a": "no", "b": 420, "c": "x\n"}));
    }

    #[test]
    fn other_encodings_are_named_with_their_line() {
        let error = Document::decode("f".into(), b"a: 1\nb: caf\xe9\n").unwrap_err();
        assert_eq!(error.to_string(), "f:2:1: the file is not UTF-8 text (save it as UTF-8)");
    }

    #[test]
    fn a_nul_is_not_taken_for_the_end_of_the_file() {
        let error = Document::decode("f".into(), b"a: 1\r\0b: 2\r").unwrap_err();
        assert_eq!(error.to_string(), "f:2:1: the file is not UTF-8 text (save it as UTF-8)");
    }

    #[test]
    fn a_long_comment_may_stand_anywhere() {
        let comment = "# - old: 1\n".repeat(100);
        let text = format!("a:\n{comment}  -\n{comment}    b:\n{comment}      1\n");
        assert_eq!(Document::new("f", &text).parse::<Value>().unwrap(), json!({"a": [{"b": 1}]}));
    }

    #[rstest]
    #[case("---\na: 1\n".repeat(1025), "the limit of 1024 YAML documents")]
    #[case("- 1\n".repeat(250_001), "the limit of 250000 keys and values")]
    #[case(format!("{}{}", "[".repeat(101), "]".repeat(101)), "the limit of 100")]
    fn a_limit_is_named_with_its_number(#[case] text: String, #[case] limit: &str) {
        let error = Document::new("f", &text).parse_all::<Value>().unwrap_err();
        assert!(error.message.contains(limit), "{error}");
    }

    #[test]
    fn deep_nesting_and_alias_bombs_are_refused() {
        let deep = format!("{}{}", "[".repeat(200), "]".repeat(200));
        let mut bomb = "a0: &a0 [x, x]\n".to_owned();
        for n in 1..40 {
            bomb += &format!("a{n}: &a{n} [*a{m}, *a{m}]\n", m = n - 1);
        }
        for text in [deep, bomb] {
            assert!(Document::new("f", &text).parse::<Value>().is_err());
        }
    }
}
