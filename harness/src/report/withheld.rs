//! The note that stands in a failure's folder in place of evidence that may hold a secret.

use std::path::PathBuf;

use tfconform_core::verdict::ScenarioResult;

use super::again::quote;

/// `again` is the command that repeats the result, if the run was started by one.
pub(crate) fn note(result: &ScenarioResult, again: Option<String>) -> (PathBuf, Vec<u8>) {
    let again = again.unwrap_or_else(|| format!("tfconform run {}", quote(&result.file)));
    let text = format!(
        "This scenario has secrets, or may have. So its configurations, plans, requests, live objects and logs were not \
         written.\n\nThis writes them, unmasked:\n\n    {again} --bundle\n"
    );
    ("withheld.txt".into(), text.into_bytes())
}
