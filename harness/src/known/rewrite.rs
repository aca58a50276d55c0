//! Puts revised entries into the file's text. No comment is ever dropped.
//!
//! Only the lines that have to change do. Where that would not give the right file, as with flow style or an anchor
//! in an entry that changes, the file is written anew with its comments on top.
//!
//! The `yamlpatch` crate does not serve here: removing an entry with it also removes the comments inside the entry.

use std::collections::BTreeMap;

use tfconform_core::error::{InputError, Place};
use tfconform_core::input::yaml::Document;
use tfconform_core::verdict::Kind;
use tfconform_core::verdict::fact::Fact;

use super::format::{Contents, Entry, FORMAT, parse, parse_as_written};
use super::layout::{EntryLines, Layout, Position, ScenarioLines};
use super::scope::Scope;
use super::suite::SuitePaths;

/// For each scenario, what became of each of its entries, and then the new ones.
pub(super) type Revised = BTreeMap<String, Vec<Option<Entry>>>;

const HEADER: &str =
    "# Findings that tfconform expects. `--bless` updates this file, and keeps its comments and reasons.";

/// The file's new text, in the newest format. `None` if it already says what is wanted.
///
/// A text is returned only if it reads back as exactly what is wanted, so no other entry can be lost.
pub(super) fn rewrite(
    document: &Document,
    scope: &Scope,
    suite: SuitePaths,
    revised: &Revised,
) -> Result<Option<String>, InputError> {
    let kept = revised.iter().map(|(id, entries)| (id.clone(), entries.iter().flatten().cloned().collect()));
    let wanted = without_empty_lists(Contents { scope: scope.clone(), suite, scenarios: kept.collect() });
    let is_right = |text: &String| {
        parse(&Document::new("", text))
            .is_ok_and(|(read, format)| format == FORMAT && without_empty_lists(read) == wanted)
    };
    let layout = Layout::of(&document.text);
    if !layout.keys.is_empty() && is_right(&document.text) {
        return Ok(None);
    }
    let (before, _) = parse_as_written(document)?;
    let candidates =
        edited(&document.text, &layout, &before, &wanted, revised).into_iter().chain([from_scratch(&layout, &wanted)]);
    let cannot_write = || InputError::new("cannot write the blessed entries as YAML").at(&Place::file(&document.name));
    candidates.into_iter().find(is_right).map(Some).ok_or_else(cannot_write)
}

fn without_empty_lists(mut contents: Contents) -> Contents {
    contents.scenarios.retain(|_, entries| !entries.is_empty());
    contents
}

fn from_scratch(layout: &Layout, contents: &Contents) -> String {
    let comments: Vec<_> = layout.comments.iter().map(|(_, comment)| comment.as_str()).collect();
    let top = if comments.is_empty() { HEADER.to_owned() } else { comments.join("\n") };
    let scope: String = head_lines(contents).into_iter().filter_map(|(_, line)| line).collect();
    let body: String = contents.scenarios.iter().map(|(id, entries)| scenario(id, entries.iter(), "  ")).collect();
    format!("{top}\nformat: {FORMAT}\n{scope}scenarios:\n{body}")
}

/// Each key between `format` and `scenarios`, with its line if it has anything to say.
fn head_lines(Contents { scope, suite, .. }: &Contents) -> [(&'static str, Option<String>); 4] {
    let listed = |items: Vec<String>| (!items.is_empty()).then_some(items);
    let lists = [
        ("checks", scope.checks.as_ref().map(|checks| checks.iter().map(|check| check.to_string()).collect())),
        ("upgrade_from", listed(scope.upgrade_from.iter().map(|earlier| quoted(&earlier.written)).collect())),
        ("sweep_cases", listed(scope.sweep_cases.iter().map(|kind| quoted(kind)).collect())),
        ("suite", listed(suite.0.iter().map(|path| quoted(path)).collect())),
    ];
    lists.map(|(key, items)| (key, items.map(|items| format!("{key}: [{}]\n", items.join(", ")))))
}

/// The file's lines, each with its line end, and what goes in before each of them.
struct Lines<'a> {
    layout: &'a Layout,
    lines: Vec<String>,
    inserted: BTreeMap<usize, String>,
}

fn edited(text: &str, layout: &Layout, before: &Contents, wanted: &Contents, revised: &Revised) -> Option<String> {
    let lines = text.lines().map(|line| format!("{line}\n")).collect();
    let mut file = Lines { layout, lines, inserted: BTreeMap::new() };
    let (heading, format) = (layout.keys.get("scenarios")?.start, layout.keys.get("format")?);
    file.replace(layout.format.clone()?, &FORMAT.to_string())?;
    for ((key, line), (_, old)) in head_lines(wanted).into_iter().zip(head_lines(before)) {
        if line == old {
            continue;
        }
        let old_lines = layout.keys.get(key).cloned().unwrap_or(format.end..format.end);
        for number in old_lines.clone() {
            file.remove(number);
        }
        if let Some(line) = line {
            let line = file.margin(heading) + &line;
            *file.inserted.entry(old_lines.end).or_default() += &line;
        }
    }
    let before = &before.scenarios;
    let margin = layout.scenarios.first().map_or_else(|| "  ".to_owned(), |first| file.margin(first.line));
    for at in &layout.scenarios {
        file.revise(at, before.get(&at.id)?, revised.get(&at.id)?)?;
    }
    for (id, entries) in revised.iter().filter(|(id, entries)| !before.contains_key(*id) && !entries.is_empty()) {
        let previous = layout.scenarios.iter().rfind(|at| at.id < *id);
        let line = previous.map_or(heading + 1, ScenarioLines::end);
        *file.inserted.entry(line).or_default() += &scenario(id, entries.iter().flatten(), &margin);
    }
    let mut text = String::new();
    for (number, line) in file.lines.iter().chain([&String::new()]).enumerate() {
        text.extend(file.inserted.remove(&number));
        text += line;
    }
    Some(text)
}

impl Lines<'_> {
    fn revise(&mut self, at: &ScenarioLines, before: &[Entry], revised: &[Option<Entry>]) -> Option<()> {
        let margin = self.margin(at.entries.first().map_or(at.line, |first| first.lines.start));
        for ((located, old), new) in at.entries.iter().zip(before).zip(revised) {
            match new {
                None => located.lines.clone().for_each(|line| self.remove(line)),
                Some(new) => self.change(located, old, new)?,
            }
        }
        let added: String = revised.iter().skip(before.len()).flatten().map(|new| entry(new, &margin)).collect();
        *self.inserted.entry(at.end()).or_default() += &added;
        if revised.iter().all(Option::is_none) && !before.is_empty() {
            self.remove(at.line);
        }
        Some(())
    }

    /// Writes anew the keys of an entry whose values have changed.
    fn change(&mut self, at: &EntryLines, old: &Entry, new: &Entry) -> Option<()> {
        if new.versions != old.versions {
            self.replace(at.versions.clone()?, &quoted(&new.versions.to_string()))?;
        }
        let margin = self.margin(at.lines.start);
        for ((key, lines), (_, before)) in keys(new).into_iter().zip(keys(old)) {
            if lines != before && key != "versions" {
                let place = at.keys.get(key).cloned().unwrap_or(at.lines.end..at.lines.end);
                place.clone().for_each(|line| self.remove(line));
                *self.inserted.entry(place.end).or_default() +=
                    &indented(&lines, &margin, place.start == at.lines.start);
            }
        }
        Some(())
    }

    fn replace(&mut self, (line, columns): Position, value: &str) -> Option<()> {
        let line = self.lines.get_mut(line)?;
        let (start, end): (String, String) =
            (line.chars().take(columns.start).collect(), line.chars().skip(columns.end).collect());
        *line = format!("{start}{value}{end}");
        Some(())
    }

    fn margin(&self, line: usize) -> String {
        self.lines.get(line).map(|line| line.chars().take_while(|c| *c == ' ').collect()).unwrap_or_default()
    }

    /// Removes a line, but keeps its comment if it has one.
    fn remove(&mut self, line: usize) {
        let comment = self.layout.comments.iter().find(|(at, _)| *at == line);
        let rest = comment.map(|(_, comment)| format!("{}{comment}\n", self.margin(line))).unwrap_or_default();
        self.lines.get_mut(line).into_iter().for_each(|line| line.clone_from(&rest));
    }
}

fn scenario<'a>(id: &str, entries: impl Iterator<Item = &'a Entry>, margin: &str) -> String {
    let entries: String = entries.map(|one| entry(one, &format!("{margin}  "))).collect();
    format!("{margin}{}:\n{entries}", scalar(id))
}

fn entry(entry: &Entry, margin: &str) -> String {
    indented(&keys(entry).map(|(_, lines)| lines).concat(), margin, true)
}

/// Lines of an entry whose dash stands at `margin`.
fn indented(lines: &[String], margin: &str, is_start: bool) -> String {
    let line = |(at, line)| format!("{margin}{} {line}\n", if is_start && at == 0 { '-' } else { ' ' });
    lines.iter().enumerate().map(line).collect()
}

/// Each key that an entry can have, with its lines.
fn keys(entry: &Entry) -> [(&'static str, Vec<String>); 9] {
    let item = |first: String, rest: &[(&str, Option<&str>)]| {
        let rest = rest.iter().filter_map(|(key, value)| Some(format!("    {key}: {}", scalar((*value)?))));
        std::iter::once(format!("  - {first}")).chain(rest).collect::<Vec<_>>()
    };
    let (mut findings, mut members, mut unchecked) = (Vec::new(), Vec::new(), Vec::new());
    for fact in &entry.facts {
        match fact {
            Fact::Finding(it) => findings.extend(item(
                format!("invariant: {}", it.invariant),
                &[
                    ("resource", it.resource.as_deref()),
                    ("object", it.object.as_deref()),
                    ("path", it.path.as_deref()),
                    ("kind", it.kind.as_ref().map(Kind::as_str)),
                    ("error", it.error.as_deref()),
                ],
            )),
            Fact::Member(id) => members.extend(item(scalar(id), &[])),
            Fact::Unchecked(it) => unchecked.extend(item(
                format!("check: {}", it.check),
                &[("resource", it.resource.as_deref()), ("path", it.path.as_deref())],
            )),
            Fact::Refused => {}
        }
    }
    let value = |key, value: Option<String>| (key, Vec::from_iter(value.map(|value| format!("{key}: {value}"))));
    let list =
        |key, items: Vec<_>| (key, if items.is_empty() { items } else { [vec![format!("{key}:")], items].concat() });
    [
        value("provider", Some(scalar(&entry.provider))),
        value("versions", Some(quoted(&entry.versions.to_string()))),
        value("engines", (!entry.engines.is_any()).then(|| entry.engines.to_string())),
        value("reason", Some(scalar(&entry.reason))),
        value("link", entry.link.as_deref().map(scalar)),
        list("findings", findings),
        list("members", members),
        list("unchecked", unchecked),
        value("refused", entry.facts.contains(&Fact::Refused).then(|| "true".to_owned())),
    ]
}

/// Text on one line, in quotes only if it would otherwise read as something else.
fn scalar(text: &str) -> String {
    let read = Document::new("", &format!("{text}: {text}")).parse::<serde_json::Value>();
    let is_plain = !text.contains(char::is_control) && read.is_ok_and(|read| read == serde_json::json!({text: text}));
    if is_plain { text.to_owned() } else { quoted(text) }
}

fn quoted(text: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        '\n' => "\\n".to_owned(),
        _ if c.is_control() || matches!(c, '\u{feff}' | '\u{fffe}' | '\u{ffff}') => format!("\\u{:04x}", u32::from(c)),
        _ => c.to_string(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}
