//! HCL that a step gives, inline or in a file, and where its mistakes are in the user's file.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::error::{InputError, Place};
use crate::hcl::{EditError, SyntaxError};
use crate::input::yaml::Document;
use crate::scenario::text_or::TextOr;

pub(super) type Hcl = TextOr<String, HclFile>;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct HclFile {
    /// A file of HCL, from the scenario's folder.
    pub file: String,
}

/// HCL text, and where its lines are in the user's file.
pub(super) struct Snippet<'a> {
    pub text: String,
    pub origin: Origin<'a>,
}

pub(super) enum Origin<'a> {
    File(Document),
    Inline(&'a Document, Place),
}

impl Snippet<'_> {
    pub fn explain(&self, error: &SyntaxError) -> InputError {
        let wanted = self.text.lines().nth(error.line - 1).or(self.text.lines().last()).unwrap_or_default();
        let line = error.line.min(self.text.lines().count()).max(1);
        let place = match &self.origin {
            // A file that cannot be read does not say which of its lines has a secret.
            Origin::File(file) => Place { line, column: error.column, ..Place::file(&file.name) },
            // Only a literal block keeps its lines, and it starts on the value's line or the next.
            Origin::Inline(scenario, start) => [start.line + line - 1, start.line + line]
                .map(|line| Place::within(&scenario.name, &scenario.text, line, 1))
                .into_iter()
                .find_map(|place| {
                    let indent = place.text.strip_suffix(wanted.trim_end())?.chars().count();
                    (!wanted.trim().is_empty()).then(|| Place { column: indent + error.column, ..place.clone() })
                })
                .unwrap_or_else(|| start.clone()),
        };
        InputError::new(error).at(&place)
    }

    pub fn explain_edit(&self, error: EditError) -> InputError {
        match error {
            EditError::Syntax(error) => self.explain(&error),
            other => InputError::new(other),
        }
    }
}
