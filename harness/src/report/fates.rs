//! The tables of what a change of a module does to each object.

use serde::Serialize;
use serde_json::Value;
use tfconform_core::modules::fate::{ChangedValue, Fate, ObjectFate, Revision};
use tfconform_core::verdict::{Results, ScenarioResult};

use super::text::{one_line, setting};

const MOST_REASONS: usize = 3;
const LONGEST_VALUE: usize = 40;

#[derive(Serialize)]
pub(super) struct Table {
    pub title: String,
    /// Sentences to go above it.
    pub notes: Vec<String>,
    /// The first has the columns' names.
    pub rows: Vec<Vec<String>>,
}

pub(super) fn tables(results: &Results) -> Vec<Table> {
    let mut tables: Vec<_> =
        results.results.iter().filter_map(|it| Some(of_revision(it, it.revision.as_ref()?))).collect();
    let of_inputs = results.results.iter().filter(|it| it.revision.is_none());
    let mut rows: Vec<_> = of_inputs
        .flat_map(|it| it.objects.iter().map(|one| [vec![one_line(&it.scenario)], row(one)].concat()))
        .collect();
    rows.sort();
    rows.dedup();
    if !rows.is_empty() {
        rows.insert(0, ["scenario"].iter().chain(&COLUMNS).map(ToString::to_string).collect());
        tables.push(Table { title: "Objects that a change of inputs destroys".to_owned(), notes: Vec::new(), rows });
    }
    tables
}

const COLUMNS: [&str; 4] = ["object", "is", "because of", "resource"];

fn of_revision(result: &ScenarioResult, revision: &Revision) -> Table {
    let inputs = [
        ("Dropped inputs", &revision.dropped_inputs),
        ("Newly required inputs", &revision.newly_required_inputs),
        ("Dropped outputs", &revision.dropped_outputs),
    ];
    let inputs = inputs.into_iter().filter(|(_, names)| !names.is_empty());
    let mut notes: Vec<_> = inputs.map(|(what, names)| one_line(&format!("{what}: {}", names.join(", ")))).collect();
    let mut objects = Vec::from_iter(&result.objects);
    objects.sort_by_key(|it| (it.fate, &it.object));
    if objects.is_empty() {
        notes.push("There is no table, since the run did not get as far as a plan for the change".to_owned());
    }
    let header = objects.first().map(|_| Vec::from(COLUMNS.map(str::to_owned)));
    Table {
        title: one_line(&format!(
            "From {} to this revision, in {} on {}",
            revision.from,
            result.scenario,
            setting(result)
        )),
        notes,
        rows: header.into_iter().chain(objects.into_iter().map(row)).collect(),
    }
}

fn row(ObjectFate { object, resource, fate, why, place, values, restarts_pods, .. }: &ObjectFate) -> Vec<String> {
    let fate = match fate {
        Fate::DeletedAndMadeAgain => "DELETED and made again",
        Fate::Deleted => "DELETED",
        Fate::Replaced => "REPLACED",
        Fate::Updated if *restarts_pods => "updated; pods restart",
        Fate::Updated => "updated",
        Fate::Added => "added",
        Fate::Left => "left",
    };
    let (shown, more) = why.split_at(why.len().min(MOST_REASONS));
    let with_values = |path: &String| match values.iter().find(|it| it.path == *path) {
        Some(ChangedValue { before, after, .. }) => format!("{path}: {} → {}", short(before), short(after)),
        None => path.clone(),
    };
    let mut why = shown.iter().map(with_values).collect::<Vec<_>>().join(", ");
    why.extend((!more.is_empty()).then(|| format!(" and {} more", more.len())));
    why.extend(place.iter().map(|place| format!(" at {place}")));
    [object, fate, &why, resource.as_deref().unwrap_or_default()].map(one_line).into()
}

fn short(value: &Value) -> String {
    let text = if value.is_null() { "absent".to_owned() } else { value.to_string() };
    match text.char_indices().nth(LONGEST_VALUE) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text,
    }
}

impl Table {
    /// With its columns lined up.
    pub fn lines(&self) -> Vec<String> {
        let width = |column: usize| self.rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
        let line = |row: &Vec<String>| {
            let cells = row.iter().enumerate().map(|(column, cell)| format!("{cell:0$}", width(column)));
            cells.collect::<Vec<_>>().join("  ").trim_end().to_owned()
        };
        self.notes.iter().cloned().chain(self.rows.iter().map(line)).collect()
    }
}
