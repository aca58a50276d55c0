//! The lines of each key and entry of a known-failures file, so that a blessing can change single lines.

use std::collections::BTreeMap;
use std::ops::Range;

use serde_saphyr::granit_parser::{Event, Parser, Span};

/// Lines count from 0.
#[derive(Debug, Default)]
pub(super) struct Layout {
    /// Each comment with its line.
    pub comments: Vec<(usize, String)>,
    pub scenarios: Vec<ScenarioLines>,
    /// The lines of each key at the top level, with its value.
    pub keys: BTreeMap<String, Range<usize>>,
    /// The value of `format`.
    pub format: Option<Position>,
}

/// A line's number, and a range of characters on that line.
pub(super) type Position = (usize, Range<usize>);

#[derive(Debug)]
pub(super) struct ScenarioLines {
    pub id: String,
    pub line: usize,
    pub entries: Vec<EntryLines>,
}

#[derive(Debug)]
pub(super) struct EntryLines {
    pub lines: Range<usize>,
    /// The lines of each key, with its value.
    pub keys: BTreeMap<String, Range<usize>>,
    /// The value of `versions`.
    pub versions: Option<Position>,
}

impl ScenarioLines {
    /// The number of the line after the scenario's last line.
    pub fn end(&self) -> usize {
        self.entries.last().map_or(self.line + 1, |entry| entry.lines.end)
    }
}

/// A mapping or a list that is being read.
#[derive(Default)]
struct OpenCollection {
    is_mapping: bool,
    /// The key whose value comes next.
    key: Option<String>,
}

impl Layout {
    /// Reads text that is known to be a valid file.
    pub fn of(text: &str) -> Self {
        let lines: Vec<_> = text.lines().collect();
        let mut layout = Self::default();
        let mut open: Vec<OpenCollection> = Vec::new();
        for (event, span) in Parser::new_from_str(text).map_while(Result::ok) {
            let line = span.start.line().saturating_sub(1);
            match &event {
                Event::Comment { value, .. } => layout.comments.push((line, format!("#{value}"))),
                Event::MappingStart { .. } | Event::SequenceStart { .. } => {
                    layout.node(&open, None, line, span, line + 1);
                    open.push(OpenCollection { is_mapping: matches!(event, Event::MappingStart { .. }), key: None });
                }
                Event::MappingEnd { .. } | Event::SequenceEnd { .. } => {
                    open.pop();
                    open.last_mut().into_iter().for_each(|parent| parent.key = None);
                }
                Event::Scalar { .. } | Event::Alias { .. } => {
                    let value = if let Event::Scalar { value, .. } = &event { value.as_ref() } else { "" };
                    layout.node(&open, Some(value), line, span, line_after(span, &lines).max(line + 1));
                    if let Some(parent) = open.last_mut().filter(|parent| parent.is_mapping) {
                        parent.key = parent.key.is_none().then(|| value.to_owned());
                    }
                }
                _ => {}
            }
        }
        layout
    }

    fn node(&mut self, open: &[OpenCollection], scalar: Option<&str>, line: usize, span: Span, end: usize) {
        let keys: Vec<_> = open.iter().map(|open| open.key.as_deref()).collect();
        let position = (span.start.line() == span.end.line()).then(|| (line, span.start.col()..span.end.col()));
        if let Some(lines) = keys.first().copied().flatten().and_then(|key| self.keys.get_mut(key)) {
            lines.end = lines.end.max(end);
        }
        let scenario = self.scenarios.last_mut();
        match (&keys[..], scalar, scenario) {
            ([None], Some(key), _) => _ = self.keys.insert(key.to_owned(), line..end),
            ([Some("format")], ..) => self.format = position,
            ([Some("scenarios"), None], Some(id), _) => {
                self.scenarios.push(ScenarioLines { id: id.into(), line, entries: Vec::new() })
            }
            ([Some("scenarios"), _, _], _, Some(scenario)) => {
                scenario.entries.push(EntryLines { lines: line..end, keys: BTreeMap::new(), versions: None })
            }
            ([Some("scenarios"), _, _, rest @ ..], scalar, Some(scenario)) => {
                if let Some(entry) = scenario.entries.last_mut() {
                    entry.lines.end = entry.lines.end.max(end);
                    if let Some(key) = rest.first().and_then(|key| key.or(scalar)) {
                        let lines = entry.keys.entry(key.to_owned()).or_insert(line..end);
                        lines.end = lines.end.max(end);
                    }
                    if rest == [Some("versions")] {
                        entry.versions = position;
                    }
                }
            }
            _ => {}
        }
    }
}

/// The line after a scalar's last. The span of a block scalar reaches into the margin of what follows it.
fn line_after(span: Span, lines: &[&str]) -> usize {
    let last = span.end.line().saturating_sub(1);
    let in_margin = lines.get(last).is_none_or(|line| line.chars().take(span.end.col()).all(char::is_whitespace));
    if in_margin { last } else { last + 1 }
}
