//! Results and errors as plain text, which every report builds on.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use tfconform_core::error::{InputError, Place};
use tfconform_core::invariant::Invariant;
use tfconform_core::verdict::Defect;
use tfconform_core::verdict::excuse::{Excuse, Unchecked};
use tfconform_core::verdict::outcome::{Compared, Count};
use tfconform_core::verdict::{Change, Direction};
use tfconform_core::verdict::{Coverage, Exit, Finding, Outcome, Results, ScenarioResult};

/// Values are cut here. `results.json` has them whole.
const LONGEST_VALUE: usize = 2000;
const MOST_FIELDS: usize = 5;

/// Every outcome, the most pressing first.
pub(super) const OUTCOMES: [Outcome; 6] =
    [Outcome::Error, Outcome::Fail, Outcome::UnexpectedPass, Outcome::KnownFailure, Outcome::Pass, Outcome::Skip];

const DIRECTIONS: [Direction; 4] =
    [Direction::Regressed, Direction::Fixed, Direction::NotCompared, Direction::Unchanged];

/// Spells out what a terminal would obey, XML forbids, or would reorder the text around it. Lines and tabs stay.
pub(super) fn escape_controls(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.replace("\r\n", "\n").chars() {
        match c {
            '\n' | '\t' => safe.push(c),
            '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}' => {
                safe.extend(c.escape_unicode())
            }
            _ if c.is_control() => safe.extend(c.escape_unicode()),
            _ => safe.push(c),
        }
    }
    safe
}

/// Like [`escape_controls`], for text that has to stay on its line.
pub(super) fn one_line(text: &str) -> String {
    escape_controls(text).replace(['\n', '\t'], " ")
}

pub(super) fn indent(text: &str, spaces: usize) -> String {
    text.lines().map(|line| format!("{:spaces$}{line}", "").trim_end().to_owned() + "\n").collect()
}

/// Whether a text is a web address, which a page may link to.
pub(super) fn is_web_link(text: &str) -> bool {
    let is_plain = !text.contains(|c: char| c.is_whitespace() || c.is_control() || "<>".contains(c));
    is_plain && (text.starts_with("https://") || text.starts_with("http://"))
}

pub(super) fn truncate(text: &str, longest: usize) -> String {
    match text.char_indices().nth(longest) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

pub(crate) fn needs_attention(outcome: Outcome) -> bool {
    matches!(outcome, Outcome::Fail | Outcome::UnexpectedPass | Outcome::Error)
}

pub(super) fn label(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::Pass => "PASS",
        Outcome::Fail => "FAIL",
        Outcome::KnownFailure => "KNOWN",
        Outcome::UnexpectedPass => "FIXED",
        Outcome::Skip => "SKIP",
        Outcome::Error => "ERROR",
    }
}

/// A count with its outcome in words, such as `3 failed`.
pub(super) fn counted(outcome: Outcome, count: usize) -> String {
    let words = match outcome {
        Outcome::Pass => "passed",
        Outcome::Fail => "failed",
        Outcome::KnownFailure => "failed as known",
        Outcome::UnexpectedPass => "passed unexpectedly",
        Outcome::Skip => "skipped",
        Outcome::Error => "without a verdict",
    };
    format!("{count} {words}")
}

/// Such as `1 value` or `2 values`.
pub(super) fn plural(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A comparison as titled lists of scenarios, each with what changed.
pub(super) fn changes(results: &Results) -> Vec<(String, Vec<(String, String)>)> {
    let all = &results.changes;
    let is_matrix = all.iter().any(|one| (&one.engine, &one.cluster) != (&all[0].engine, &all[0].cluster));
    let item = |one: &Change| {
        let on = if is_matrix { format!(" on {} {}", one.engine, one.cluster) } else { String::new() };
        (one_line(&format!("{}{on}", one.scenario)), one_line(&one.detail))
    };
    let list = |direction| {
        let items: Vec<_> = all.iter().filter(|one| one.change == direction).map(item).collect();
        (!items.is_empty()).then(|| (format!("{direction}: {}", items.len()), items))
    };
    DIRECTIONS.into_iter().filter_map(list).collect()
}

/// The catalogue's defects that are known although the run has no gate, each once and with its check.
pub(super) fn known_defects(results: &Results) -> Option<(String, Vec<(String, String)>)> {
    if results.known_failures.is_some() || !results.changes.is_empty() {
        return None;
    }
    let mut defects = BTreeSet::new();
    for finding in results.results.iter().flat_map(|result| &result.findings) {
        if let Some(defect) = &finding.defect
            && finding.known.is_some()
        {
            defects.insert((finding.invariant.to_string(), one_line(&defect.cause)));
        }
    }
    let title = "Known defects, which fail a run only if it asks for their check";
    (!defects.is_empty()).then(|| (title.to_owned(), defects.into_iter().collect()))
}

pub(super) fn coverage(coverage: &Coverage) -> String {
    let Coverage { fields, exercised, skipped } = coverage;
    let percent = (exercised.saturating_mul(100)).checked_div(*fields).unwrap_or(0);
    format!("Coverage: {exercised} of {fields} fields exercised ({percent}%), {} skipped", skipped.len())
}

/// The provider, engine and cluster that a result ran on.
pub(super) fn setting(result: &ScenarioResult) -> String {
    one_line(&format!("{} {} {}", result.provider, result.engine, result.cluster))
}

pub(super) fn title(finding: &Finding) -> String {
    one_line(&format!("{}: {}", finding.invariant, finding.message))
}

/// The title of a result's first new finding, or else the reason for its outcome.
pub(super) fn short_message(result: &ScenarioResult) -> String {
    let new = result.findings.iter().find(|finding| finding.known.is_none()).map(title);
    let known = || result.findings.iter().find_map(|finding| finding.known.as_deref());
    let reason = result.reason();
    new.unwrap_or_else(|| one_line(reason.as_deref().or_else(known).unwrap_or_default()))
}

/// A finding's `actual` and `expected`, each with a label that says what it is. Returns `None` if it has neither.
pub(super) fn actual_and_expected(finding: &Finding) -> Option<[(&'static str, &Value); 2]> {
    let [actual, expected] = finding.invariant.sides();
    let any = !finding.actual.is_null() || !finding.expected.is_null();
    any.then_some([(actual, &finding.actual), (expected, &finding.expected)])
}

fn value(value: &Value) -> String {
    if value.is_null() { "absent".to_owned() } else { truncate(&value.to_string(), LONGEST_VALUE) }
}

pub(super) fn snippet(place: &Place) -> String {
    let (name, number) = (one_line(&place.to_string()), place.line.to_string());
    if place.line == 0 || place.text.is_empty() {
        return format!("in {name}\n");
    }
    let margin = " ".repeat(number.len());
    format!(" {margin} ╭─[{name}]\n {number} │ {}\n {margin} ╰────\n", one_line(&place.text))
}

/// The resource and the object that a finding is about, unless its message names them.
fn subject(finding: &Finding) -> Option<String> {
    let names = [&finding.resource, &finding.object].into_iter().flatten();
    let unnamed: Vec<_> = names.filter(|name| !finding.message.contains(*name)).map(String::as_str).collect();
    (!unnamed.is_empty()).then(|| unnamed.join(", "))
}

/// A result's findings, with those together that differ only in their paths and values.
pub(super) fn groups(result: &ScenarioResult) -> impl Iterator<Item = &[Finding]> {
    fn shared(finding: &Finding) -> Option<impl PartialEq> {
        let Finding { invariant, step, resource, object, detail, known, field, inputs, defect, .. } = finding;
        finding
            .path
            .as_ref()
            .and(actual_and_expected(finding))
            .map(|_| (invariant, step, resource, object, detail, known, field, inputs, defect))
    }
    result.findings.chunk_by(|one, next| shared(one).is_some() && shared(one) == shared(next))
}

/// The title of a group of findings.
pub(super) fn heading(findings: &[&Finding]) -> String {
    match findings {
        [] => String::new(),
        [only] => title(only),
        [first, rest @ ..] => format!("{} (and {} more)", title(first), rest.len()),
    }
}

/// Where a group of findings is, and what was seen.
pub(super) fn evidence(findings: &[&Finding]) -> String {
    let Some(finding) = findings.first() else { return String::new() };
    let mut lines = vec![finding.place.as_ref().map_or_else(|| format!("in step {}", finding.step), snippet)];
    lines.extend(subject(finding).map(|subject| format!("About {subject}")));
    for finding in findings {
        lines.extend(finding.path.as_ref().map(ToString::to_string));
        if let Some(sides) = actual_and_expected(finding) {
            let width = sides[0].0.len().max(sides[1].0.len());
            lines.extend(sides.map(|(name, side)| format!("  {name:width$}  {}", value(side))));
        }
    }
    lines.extend(finding.detail.clone());
    lines.extend(finding.notes.clone());
    lines.extend(finding.field.as_ref().map(|field| format!("Field: {field}")));
    if let Some(fields) = finding.same_cause.as_ref().filter(|fields| !fields.is_empty()) {
        let (shown, more) = fields.split_at(fields.len().min(MOST_FIELDS));
        let more = if more.is_empty() { String::new() } else { format!(" and {} more", more.len()) };
        lines.push(format!("Same cause: {}{more}", shown.join(", ")));
    }
    escape_controls(&lines.iter().map(|line| format!("{}\n", line.trim_end())).collect::<String>())
}

/// What the catalogue of defects says about a finding.
pub(super) fn advice(Defect { cause, link, remedy, .. }: &Defect) -> String {
    let link = link.as_ref().map(|link| format!(" ({link})")).unwrap_or_default();
    let remedy = remedy.as_ref().map(|remedy| format!("Remedy: {remedy}\n")).unwrap_or_default();
    escape_controls(&format!("Likely cause: {cause}{link}\n{remedy}"))
}

pub(super) fn group(findings: &[Finding]) -> String {
    let Some(first) = findings.first() else { return String::new() };
    let findings: Vec<_> = findings.iter().collect();
    let mut text = format!("{}\n{}", heading(&findings), evidence(&findings));
    text.extend(first.defect.as_ref().map(advice));
    text.extend(first.known.as_ref().map(|reason| escape_controls(&format!("Known: {reason}\n"))));
    text
}

/// The text below a result's heading: its findings and its reason.
pub(super) fn body(result: &ScenarioResult) -> String {
    let mut body: String = groups(result).map(group).collect();
    if let Some(reason) = result.reason() {
        let lead = if result.outcome() == Outcome::Fail && result.gate.is_none() { "Cut short: " } else { "" };
        body += &escape_controls(&format!("{lead}{}\n", reason.trim_end()));
    }
    body
}

/// How far a result's verdict goes: what was compared, what was not checked, and what was ignored.
pub(super) fn extent(result: &ScenarioResult) -> String {
    let unchecked = unchecked(&result.unchecked).into_iter().map(|line| format!("Not checked: {line}"));
    let lines = compared(result).into_iter().chain(unchecked).chain(result.excused.iter().map(excuse));
    lines.map(|line| line + "\n").collect()
}

/// One difference that was set aside, on one line.
pub(super) fn excuse(Excuse { step, object, path, rule, reason }: &Excuse) -> String {
    let location: String =
        [object.as_deref(), path.as_deref()].into_iter().flatten().map(|part| format!(" {part}")).collect();
    one_line(&format!("Ignored as {rule} in step {step}{location}: {reason}"))
}

/// What the checks looked at, on one line, and how many configured values they skipped.
pub(super) fn compared(result: &ScenarioResult) -> Option<String> {
    let one = |(check, Count { objects, values })| match values {
        0 => format!("{check} {}", plural(objects, "object")),
        _ => format!("{check} {}", plural(values, "value")),
    };
    let counts: Vec<_> = result.compared.iter().flat_map(Compared::iter).map(one).collect();
    let passed_over =
        BTreeSet::from_iter(result.unchecked.iter().filter_map(|it| Some((&it.resource, it.path.as_ref()?))));
    let rest = match passed_over.len() {
        0 => String::new(),
        count => format!("; a check skipped {}", plural(count, "configured value")),
    };
    (!counts.is_empty()).then(|| format!("Compared: {}{rest}", counts.join(", ")))
}

/// A line for each reason why a check could not be run, with the checks, resources and values that it concerns.
pub(super) fn unchecked<'a>(unchecked: impl IntoIterator<Item = &'a Unchecked>) -> Vec<String> {
    let mut subjects = BTreeMap::<_, BTreeSet<_>>::new();
    for Unchecked { check, resource, path, reason, .. } in unchecked {
        let at = path.as_ref().map(|path| format!(" at {path}")).unwrap_or_default();
        subjects.entry((check, reason)).or_default().extend(resource.as_ref().map(|it| format!("{it}{at}")));
    }
    let mut gaps: Vec<(_, Vec<&Invariant>)> = Vec::new();
    for ((check, reason), subjects) in subjects {
        let cause = (reason, subjects);
        match gaps.iter_mut().find(|(other, _)| *other == cause) {
            Some((_, checks)) => checks.push(check),
            None => gaps.push((cause, vec![check])),
        }
    }
    let mut lines = Vec::new();
    for ((reason, subjects), checks) in gaps {
        let of = if subjects.is_empty() { String::new() } else { format!(" of {}", joined(subjects)) };
        lines.push(one_line(&format!("{}{of}: {reason}", joined(checks))));
    }
    lines
}

fn joined(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// The names of the checks that should have run in these results, and did not or only in part.
pub(super) fn gaps<'a>(results: impl IntoIterator<Item = &'a ScenarioResult>) -> String {
    let gaps = results.into_iter().flat_map(|result| &result.unchecked).filter_map(Unchecked::gap);
    joined(gaps.map(|gap| gap.check).collect::<BTreeSet<_>>())
}

/// A sentence on the checks that should have run and did not, if there are any.
pub(super) fn gap_warning(results: &Results) -> Option<String> {
    let partly = results.results.iter().filter(|result| !gaps([*result]).is_empty()).count();
    let all = plural(results.results.len(), "result");
    (partly > 0).then(|| format!("Not fully checked in {partly} of {all}: {}", gaps(&results.results)))
}

/// A sentence on the checks that a cluster could not make, which turn no gate red.
pub(super) fn cluster_warning(results: &Results) -> Option<String> {
    let gaps = results.results.iter().flat_map(|result| &result.unchecked).filter(|it| it.is_by_cluster);
    let checks: BTreeSet<_> = gaps.map(|it| it.check).collect();
    (!checks.is_empty()).then(|| format!("Not fully checked on this cluster: {}", joined(checks)))
}

/// A sentence on the checks that were off. `upgrade` alone is not worth one, since it is off unless it is asked for.
pub(super) fn left_out(results: &Results) -> Option<String> {
    let has_fewer = results.left_out.iter().any(|check| *check != Invariant::Upgrade);
    has_fewer.then(|| format!("Checks left out: {} (see --check)", joined(&results.left_out)))
}

pub(super) fn bundle_warning(results: &Results) -> Option<String> {
    results
        .bundle
        .then(|| "With --bundle, this folder has unmasked evidence, and copies of any module and its inputs".to_owned())
}

/// What to do about a red gate, beside mending it.
pub(super) fn way_out(results: &Results) -> Option<String> {
    let file = results.known_failures.as_ref()?;
    let is_red = results.exit() == Exit::Broken;
    is_red.then(|| one_line(&format!("If these changes are intended, run the gate with --bless and commit {file}")))
}

pub(super) fn input_error(error: &InputError) -> String {
    let place = error.place.as_deref().map(snippet).unwrap_or_default();
    let hint = error.hint.as_ref().map(|hint| format!("hint: {hint}")).unwrap_or_default();
    escape_controls(&format!("{}\n{}", error.message, indent(&(place + &hint), 2)))
}
