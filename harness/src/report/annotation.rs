//! GitHub Actions' workflow commands, which put a message on a line of a pull request.

use std::path::{Path, PathBuf};

use tfconform_core::error::{InputError, Place};
use tfconform_core::verdict::{Outcome, ScenarioResult};

use super::legend::Legend;
use super::text;

pub(super) struct Annotator {
    /// The checkout. GitHub finds a file only by its path from there.
    pub workspace: PathBuf,
}

impl Annotator {
    pub fn from_environment() -> Option<Self> {
        std::env::var_os("GITHUB_ACTIONS").filter(|value| !value.is_empty() && value != "false")?;
        Some(Self { workspace: std::env::var_os("GITHUB_WORKSPACE").unwrap_or_default().into() })
    }

    /// One command for each group of new findings, or one for a result that fails the run without any.
    pub fn result(&self, result: &ScenarioResult, legend: &Legend) -> String {
        let title = format!("{} {} ({})", text::label(result.outcome()), result.scenario, legend.setting(result));
        let file = Place::file(&result.file);
        match result.outcome() {
            Outcome::Fail => (text::groups(result).filter(|group| group[0].known.is_none()))
                .map(|group| self.error(group[0].place.as_ref().unwrap_or(&file), &title, &text::group(group)))
                .collect(),
            Outcome::UnexpectedPass | Outcome::Error => self.error(&file, &title, &text::body(result)),
            Outcome::Pass | Outcome::KnownFailure | Outcome::Skip => String::new(),
        }
    }

    pub fn input_error(&self, error: &InputError) -> String {
        self.error(&error.place.as_deref().cloned().unwrap_or_default(), "tfconform", &text::input_error(error))
    }

    pub fn error(&self, place: &Place, title: &str, message: &str) -> String {
        let mut properties = Vec::new();
        if !place.file.is_empty() {
            properties.push(format!("file={}", property(&self.in_checkout(&place.file))));
        }
        if place.line > 0 {
            properties.push(format!("line={},col={}", place.line, place.column));
        }
        properties.push(format!("title={}", property(title)));
        format!("::error {}::{}\n", properties.join(","), data(message.trim_end()))
    }

    fn in_checkout(&self, file: &str) -> String {
        let whole = Path::new(file).canonicalize().ok().zip(self.workspace.canonicalize().ok());
        let inside = whole.and_then(|(file, workspace)| Some(file.strip_prefix(workspace).ok()?.display().to_string()));
        inside.unwrap_or_else(|| file.to_owned())
    }
}

fn data(text: &str) -> String {
    text::escape_controls(text).replace('%', "%25").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}

/// Keeps GitHub's runner from reading a line of a provider's or a user's text as a workflow command.
pub(super) fn escape_commands(text: &str) -> String {
    let line =
        |line: &str| if line.trim_start().starts_with("::") { line.replacen("::", "\\::", 1) } else { line.into() };
    text.split_inclusive('\n').map(line).collect::<String>().replace("##[", "##\\[")
}
