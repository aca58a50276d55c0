//! The `set` step gives an attribute or key a new expression, and applies.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use serde_saphyr::Spanned;

use super::draft::{Draft, StepKind};
use super::snippet::{Origin, Snippet};
use crate::error::InputError;
use crate::hcl::{EditError, Path, quote};
use crate::scenario::action::{Action, Plans};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Set {
    #[schemars(with = "String")]
    at: Path,
    /// An HCL expression. A string needs quotes of its own: '"blue"'.
    #[schemars(with = "Value")]
    hcl: Spanned<Value>,
}

impl StepKind for Set {
    fn load(self, draft: &mut Draft<'_>) -> Result<(Action, Plans), InputError> {
        let origin = Origin::Inline(draft.document, draft.document.place(self.hcl.referenced));
        let snippet = Snippet { text: expression(&self.hcl.value)?, origin };
        draft.config.set(&self.at, &snippet.text).map_err(|error| match error {
            EditError::Syntax(_) if may_be_text(&snippet.text) => {
                snippet.explain_edit(error).hint(as_string(&snippet.text))
            }
            other => snippet.explain_edit(other),
        })?;
        Ok((Action::Apply, Plans::Always(1)))
    }
}

/// Whether what is no expression may be a string whose quotes YAML took off.
fn may_be_text(text: &str) -> bool {
    !text.trim_start().starts_with(['"', '{', '[', '(']) && !text.trim().contains('\n')
}

/// A hint that shows `text` as an HCL string inside a YAML string.
fn as_string(text: &str) -> String {
    format!("for a string, write hcl: '{}'", quote(text.trim()).replace('\'', "''"))
}

/// The expression that a `set` step means. YAML has read `hcl: 3` and `hcl: []` before HCL could.
fn expression(value: &Value) -> Result<String, InputError> {
    let bare_word = |text: &str| {
        let is_reference = text.contains('.') && text.starts_with(char::is_alphabetic);
        let is_literal = matches!(text, "true" | "false" | "null") || text.parse::<f64>().is_ok();
        text.chars().all(|c| c.is_alphanumeric() || matches!(c, '-' | '_' | '.')) && !is_reference && !is_literal
    };
    match value {
        Value::String(text) if bare_word(text.trim()) => {
            let error = InputError::new(format!("`{text}` is not an HCL value; YAML took any quotes off it"));
            Err(error.hint(as_string(text)))
        }
        Value::String(text) => Ok(text.clone()),
        Value::Object(map) if map.values().any(Value::is_null) => {
            Err(InputError::new("YAML read this HCL object as a mapping").hint("put it in single quotes"))
        }
        other => Ok(other.to_string()),
    }
}
