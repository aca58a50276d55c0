//! Reads what the engine prints.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;
use tfconform_core::error::Place;
use tfconform_core::observation::{Call, Diagnostic, OutputChange, PlanKind, PlannedChange, Severity};

use crate::host::Tail;
use crate::sync::lock;

/// More diagnostics than this in one call are a flood.
const MOST_WARNINGS: usize = 10_000;

/// A line of `-json` output.
#[derive(Deserialize)]
struct Line {
    #[serde(rename = "@message")]
    message: String,
    #[serde(rename = "type", default)]
    kind: String,
    diagnostic: Option<Printed>,
    change: Option<Change>,
    hook: Option<Change>,
    #[serde(default)]
    outputs: BTreeMap<String, Value>,
}

#[derive(Deserialize)]
struct Printed {
    #[serde(flatten)]
    diagnostic: Diagnostic,
    range: Option<Range>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Range {
    filename: String,
    start: BTreeMap<String, usize>,
}

impl Range {
    fn place(self) -> Place {
        let [line, column] = ["line", "column"].map(|key| self.start.get(key).copied().unwrap_or_default());
        Place { line, column, ..Place::file(self.filename) }
    }
}

#[derive(Deserialize)]
struct Change {
    resource: Resource,
    #[serde(default)]
    action: String,
    #[serde(default)]
    reason: String,
}

#[derive(Deserialize)]
struct Resource {
    addr: String,
}

/// One call's output so far.
#[derive(Default)]
pub(super) struct Transcript {
    /// Up to the end of planning.
    pub plan: Call,
    /// From there on.
    pub apply: Call,
    /// How many summaries came: one after planning, and one after applying.
    pub summaries: usize,
    pub log: Tail,
    pub activity: super::activity::SharedActivity,
}

impl Transcript {
    /// Says whether the line was the engine's JSON.
    pub fn take(&mut self, line: &str) -> bool {
        let Ok(line) = serde_json::from_str::<Line>(line) else { return false };
        self.log.push(&line.message);
        let call = if self.summaries == 0 { &mut self.plan } else { &mut self.apply };
        match (line.kind.as_str(), line.diagnostic, line.change.or(line.hook)) {
            ("change_summary", ..) => self.summaries += 1,
            ("planned_change", _, Some(change)) if matches!(change.action.as_str(), "remove" | "forget") => {
                call.forgotten.push(change.resource.addr)
            }
            ("planned_change", _, Some(change)) if change.action == "read" => {
                call.deferred_reads.push(change.resource.addr)
            }
            ("planned_change", _, Some(change)) => call.changes.extend(change.planned()),
            ("apply_start", _, Some(change)) if change.action != "read" => {
                call.unfinished.push(change.resource.addr);
                lock(&self.activity).unfinished.clone_from(&call.unfinished);
            }
            ("apply_errored", _, Some(change)) => lock(&self.activity).failed.push(change.resource.addr),
            ("apply_complete", _, Some(change)) if change.action != "read" => {
                call.unfinished.retain(|address| *address != change.resource.addr);
                call.finished.push(change.resource.addr);
                let mut activity = lock(&self.activity);
                (activity.unfinished, activity.finished) = (call.unfinished.clone(), call.finished.clone());
            }
            // They come after the plan's summary, and again without an action after the apply's.
            ("outputs", ..) => {
                let changed =
                    line.outputs.into_iter().filter(|(_, it)| it.get("action").is_some_and(|action| action != "noop"));
                self.plan.outputs.extend(changed.map(|(name, _)| OutputChange { name, ..OutputChange::default() }));
            }
            (_, Some(Printed { diagnostic, range }), _) => {
                diagnostic.detail.lines().for_each(|line| self.log.push(&format!("  {line}")));
                if diagnostic.severity == Severity::Error || call.diagnostics.len() < MOST_WARNINGS {
                    let place = range.map(Range::place);
                    call.diagnostics.push(Diagnostic { has_range: place.is_some(), place, ..diagnostic });
                }
            }
            _ => {}
        }
        true
    }

    /// Both phases as one.
    pub fn into_call(mut self) -> Call {
        self.plan.diagnostics.append(&mut self.apply.diagnostics);
        // The apply of a saved plan has only one summary, at its end, so all that it does comes before that.
        self.plan.finished.append(&mut self.apply.finished);
        self.plan.unfinished.append(&mut self.apply.unfinished);
        Call { crash: self.plan.crash.or(self.apply.crash), ..self.plan }
    }
}

impl Change {
    fn planned(self) -> Option<PlannedChange> {
        let kind = match self.action.as_str() {
            // These change the state alone.
            "noop" | "read" | "move" | "import" => return None,
            // An ephemeral resource is opened and closed in every command, and is never in the state.
            "open" | "renew" | "close" => return None,
            "create" => PlanKind::Create,
            "delete" => PlanKind::Delete,
            "replace" => PlanKind::Replace,
            // An action that a later engine brings is still a change.
            _ => PlanKind::Update,
        };
        let ordered = matches!(self.reason.as_str(), "tainted" | "requested" | "replace_triggered_by");
        Some(PlannedChange { address: self.resource.addr, kind, ordered })
    }
}

/// Whether the engine quotes a line of the configuration here, or the value of an expression in it.
fn is_quotation(line: &str) -> bool {
    let numbered = line.split_once(':').is_some_and(|(start, _)| start.trim_start().parse::<usize>().is_ok());
    numbered || line.trim_start().starts_with(['│', '├'])
}

/// The diagnostics of a command that has no `-json`, without the lines that they quote.
pub(super) fn diagnostics(text: &str, address: Option<&str>) -> Vec<Diagnostic> {
    let mut found: Vec<Diagnostic> = Vec::new();
    for line in text.lines().filter(|line| !is_quotation(line)) {
        let begins = [("Error: ", Severity::Error), ("Warning: ", Severity::Warning)];
        if let Some((summary, severity)) = begins.iter().find_map(|(mark, is)| Some((line.strip_prefix(mark)?, *is))) {
            let (summary, address) = (summary.to_owned(), address.map(str::to_owned));
            found.push(Diagnostic { severity, summary, address, ..Diagnostic::default() });
        } else if let Some(last) = found.last_mut() {
            // The engine wraps its sentences, and `expect` has to match across the breaks.
            last.detail = format!("{} {}", last.detail, line.trim()).trim().to_owned();
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn changes_and_errors_go_to_their_phase() {
        let change = |action: &str, reason: &str| {
            let change = json!({"resource": {"addr": action}, "action": action, "reason": reason});
            json!({"@message": "", "type": "planned_change", "change": change})
        };
        let mut transcript = Transcript::default();
        for line in [
            change("read", ""),
            change("open", ""),
            change("remove", ""),
            change("replace", "tainted"),
            change("novel", ""),
            json!({"@message": "", "type": "resource_drift", "change": change("delete", "")["change"]}),
            json!({"@message": "", "type": "change_summary"}),
            json!({"@message": "", "type": "diagnostic", "diagnostic": {"severity": "error", "summary": "no"}}),
        ] {
            assert!(transcript.take(&line.to_string()));
        }
        assert!(!transcript.take("plain text"));
        let changes: Vec<_> = transcript.plan.changes.iter().map(|change| (change.kind, change.ordered)).collect();
        assert_eq!(changes, [(PlanKind::Replace, true), (PlanKind::Update, false)]);
        assert_eq!(transcript.plan.forgotten, ["remove"]);
        assert_eq!(transcript.plan.deferred_reads, ["read"]);
        assert!(transcript.plan.succeeded() && !transcript.apply.succeeded());
    }

    #[test]
    fn wrapped_text_is_joined_and_quoted_lines_are_left_out() {
        let found =
            diagnostics("Importing...\nError: Cannot import\n\n   3: a = \"hush\"\nIt does\nnot exist.\n", None);
        assert_eq!(found.iter().map(Diagnostic::text).collect::<Vec<_>>(), ["Cannot import\nIt does not exist."]);
    }
}
