//! What a kind of step implements, and what it is given to work with.

use std::path::Path;

use serde_saphyr::Spanned;

use super::snippet::{Hcl, Origin, Snippet};
use crate::error::InputError;
use crate::hcl::Config;
use crate::input::source::Source;
use crate::input::yaml::Document;
use crate::object::policy::Policy;
use crate::scenario::action::{Action, Plans};
use crate::scenario::text_or::TextOr;

/// The value of one of a step's keys, such as `add`.
pub(super) trait StepKind {
    /// Edits the configuration in `draft`, and returns what the runner has to do and how often it then has to plan.
    fn load(self, draft: &mut Draft<'_>) -> Result<(Action, Plans), InputError>;
}

/// A step while it is being loaded.
pub(super) struct Draft<'a> {
    pub source: &'a dyn Source,
    /// The scenario's file and its folder.
    pub document: &'a Document,
    pub folder: &'a Path,
    /// The configuration so far.
    pub config: Config,
    pub policy: Policy,
    /// The configuration as the user wrote it, if this step gives all of it.
    pub written: Option<String>,
    /// Whether an earlier step has applied or imported.
    pub is_configured: bool,
}

impl<'a> Draft<'a> {
    pub fn snippet(&self, hcl: Spanned<Hcl>) -> Result<Snippet<'a>, InputError> {
        let start = self.document.place(hcl.defined);
        match hcl.value {
            TextOr::Text(text) if is_file_name(text.trim()) => {
                let error = InputError::new(format!("`{}` is read as HCL, and not as a file's name", text.trim()));
                Err(error.hint(format!("for a file, write {{ file: {} }} in its place", text.trim())).at(&start))
            }
            TextOr::Text(text) => Ok(Snippet { text, origin: Origin::Inline(self.document, start) }),
            TextOr::Long(long) => {
                let file = self.source.document(&self.folder.join(&long.file))?;
                Ok(Snippet { text: file.text.clone(), origin: Origin::File(file) })
            }
        }
    }

    pub fn replace_config(&mut self, hcl: Spanned<Hcl>) -> Result<(), InputError> {
        let snippet = self.snippet(hcl)?;
        self.config = Config::parse(&snippet.text).map_err(|error| snippet.explain(&error))?;
        self.written = Some(snippet.text);
        Ok(())
    }
}

/// Such as `main.tf` or `../fixtures/web.tf`.
fn is_file_name(text: &str) -> bool {
    let is_plain = text.chars().all(|c| c.is_alphanumeric() || "/._- ".contains(c)) && !text.starts_with("//");
    is_plain && [".tf", ".tofu", ".hcl", ".tf.json"].iter().any(|ending| text.ends_with(ending))
}

/// Returns the one item of `found`, or says that `what` needs exactly one of `choices`.
pub(super) fn only<T>(found: Vec<T>, what: &str, choices: &str) -> Result<T, InputError> {
    match <[T; 1]>::try_from(found) {
        Ok([one]) => Ok(one),
        Err(found) => Err(InputError::new(format!("{what} needs exactly one of {choices}, and has {}", found.len()))),
    }
}
