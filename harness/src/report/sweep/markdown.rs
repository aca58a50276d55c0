//! The pieces of Markdown that `sweep.md` and the report of a finding share. Text from outside stays text in each.

use serde_json::Value;
use tfconform_core::invariant::Invariant;
use tfconform_core::object::leaves;
use tfconform_core::verdict::Finding;
use tfconform_core::verdict::triage::Side;
use tfconform_sweep::Symptom;

const LONGEST_CODE: usize = 300;

/// A code span on one line.
pub(super) fn code(text: &str) -> String {
    let start: String = text.chars().take(LONGEST_CODE).collect();
    let more = if start.len() < text.len() { "…" } else { "" };
    format!("`{}{more}`", start.replace('`', "'").replace(char::is_control, " "))
}

/// Running text on one line.
pub(super) fn plain(text: &str) -> String {
    let escape = |c: char| match c {
        '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '&' | '#' | '~' => format!("\\{c}"),
        c if c.is_control() => " ".to_owned(),
        c => c.to_string(),
    };
    text.chars().map(escape).collect()
}

/// The value that there is and the one that there should be, each with its name, if the finding compares two.
pub(super) fn sides(symptom: Symptom, finding: &Finding) -> Option<[(&'static str, String); 2]> {
    let [actual, expected] = match symptom {
        Symptom::NeverSettles => ["Read back", "Planned again"],
        Symptom::ChangedByMove => ["After the move", "Planned"],
        Symptom::Optional(Invariant::Faithful) => ["Live", "Planned"],
        Symptom::Optional(Invariant::Import | Invariant::Upgrade) => ["In the state", "Planned"],
        Symptom::Optional(Invariant::Drift | Invariant::Neighbours | Invariant::Recovery) => {
            ["Live after the apply", "Expected"]
        }
        Symptom::Optional(Invariant::Unknown) => ["Live", "With known values"],
        Symptom::Optional(Invariant::DataSource) => ["Read", "Live"],
        _ => ["Live after the update", "After a fresh create"],
    };
    let show = |value: &Value| if value.is_null() { "absent".to_owned() } else { code(&value.to_string()) };
    (finding.actual != finding.expected).then(|| [(actual, show(&finding.actual)), (expected, show(&finding.expected))])
}

/// Whether the provider reads or writes wrongly, where the evidence shows it. `live` is the object.
pub(super) fn direction(symptom: Symptom, finding: &Finding, live: Option<&Value>) -> Option<&'static str> {
    let is_read = match symptom {
        Symptom::Optional(Invariant::Import | Invariant::DataSource) => true,
        Symptom::Optional(Invariant::Faithful | Invariant::Neighbours) | Symptom::FailedUpdate => false,
        _ if symptom.is_live() => false,
        // Only text is unlikely to be in the object by chance.
        Symptom::NeverSettles => {
            let planned = finding.expected.as_str().filter(|it| it.len() > 1)?;
            leaves(live?).iter().any(|(_, it)| **it == planned).then_some(true)?
        }
        _ => return None,
    };
    Some(match is_read {
        true => "The fault is in reading: the object is right, and what the provider makes of it is not.",
        false => "The fault is in writing: the provider does not send what it should.",
    })
}

pub(super) fn wrong_side(finding: &Finding) -> Option<&'static str> {
    Some(match finding.triage.as_ref()?.wrong? {
        Side::Create => "The fresh create is wrong: it lacks the configured value.",
        Side::Update => "The update is wrong.",
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::markdown::fenced;

    #[test]
    fn text_from_outside_stays_text() {
        assert_eq!(fenced("", "a\n```\nb"), "````\na\n```\nb\n````\n");
        assert_eq!((plain("<b>*a*\n"), code("a`\nb")), (r"\<b\>\*a\* ".to_owned(), "`a' b`".to_owned()));
    }
}
