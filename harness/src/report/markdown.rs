//! `summary.md`, for a job summary or a comment on a pull request.

use tfconform_core::verdict::{Outcome, Results, ScenarioResult};

use super::grid::Grid;
use super::{fates, module, text};

pub(super) const MARK: &str = "<!-- tfconform -->";
/// How `sweep.md` begins.
pub(super) const SWEEP_MARK: &str = "# Sweep of";
/// GitHub drops a job summary that is larger than 1 MiB, so each of its five long parts gets less than a fifth.
const LONGEST_SECTION: usize = 200_000;
const LONGEST_BODY: usize = 8000;

pub(super) fn render(results: &Results) -> String {
    let mut page = format!("{MARK}\n## tfconform\n\n**{}**\n\n", text::headline(results));
    page.extend(results.incomplete.iter().map(|why| format!("**Incomplete:** {}\n\n", escape(why))));
    page.extend(results.coverage.iter().map(|coverage| format!("{}.\n\n", text::coverage(coverage))));
    page.extend(text::caveats(results).iter().map(|caveat| format!("{caveat}.\n\n")));
    page += &within_limit(fates::tables(results).iter().flat_map(fate_table));
    page +=
        &within_limit(text::changes(results).into_iter().chain(module::lists(results)).flat_map(|(title, items)| {
            let items = items.into_iter().map(|(name, detail)| format!("- {}: {}\n", escape(&name), escape(&detail)));
            [format!("### {title}\n\n")].into_iter().chain(items).chain(["\n".to_owned()])
        }));
    page += &within_limit(results.results.iter().filter(|result| text::needs_attention(result.outcome())).map(details));
    page += &extent(results);
    let grids = Grid::all(&results.results);
    page + &within_limit(grids.iter().flat_map(|(name, grid)| table(name, grid, &results.results)))
}

/// Joins as many pieces as fit in one section.
fn within_limit(pieces: impl Iterator<Item = String>) -> String {
    let mut part = String::new();
    for piece in pieces {
        if part.len() + piece.len() > LONGEST_SECTION {
            return part + "\nThe rest is in `index.html`.\n\n";
        }
        part += &piece;
    }
    part
}

/// What each result's checks looked at, and what they did not.
fn extent(results: &Results) -> String {
    let items = within_limit(results.results.iter().filter_map(|result| {
        let unchecked = text::unchecked(result).into_iter().map(|line| format!("Not checked: {line}"));
        let lines: String =
            text::compared(result).into_iter().chain(unchecked).map(|it| format!("  - {}\n", escape(&it))).collect();
        let name = escape(&format!("{} on {}", result.scenario, text::setting(result)));
        (!lines.is_empty()).then(|| format!("- {name}\n{lines}"))
    }));
    if items.is_empty() { items } else { format!("### Compared and not checked\n\n{items}\n") }
}

fn fate_table(table: &fates::Table) -> Vec<String> {
    let row = |cells: &Vec<String>| {
        format!("| {} |\n", cells.iter().map(|cell| escape(cell)).collect::<Vec<_>>().join(" | "))
    };
    let mut rows: Vec<_> = table.rows.iter().map(row).collect();
    if let Some(header) = table.rows.first() {
        rows.insert(1, row(&vec!["---".to_owned(); header.len()]));
    }
    let notes = table.notes.iter().map(|note| format!("{}.\n\n", escape(note)));
    [format!("### {}\n\n", escape(&table.title))]
        .into_iter()
        .chain(notes)
        .chain(rows)
        .chain(["\n".to_owned()])
        .collect()
}

fn details(result: &ScenarioResult) -> String {
    let body = text::truncate(text::body(result).trim_end(), LONGEST_BODY);
    let longest_run = body.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    let (outcome, name, setting) =
        (outcome_label(result.outcome()), escape(&result.scenario), escape(&text::setting(result)));
    format!("### {outcome}: {name}\n\nOn {setting}\n\n{fence}text\n{body}\n{fence}\n\n")
}

fn table(name: &str, grid: &Grid<'_>, results: &[ScenarioResult]) -> Vec<String> {
    let row = |first: &str, rest: Vec<String>| format!("| {first} | {} |\n", rest.join(" | "));
    let titles =
        grid.columns.iter().map(|column| [column.provider, column.engine, column.cluster].map(escape).join("<br>"));
    let mut lines = vec![
        format!("### Provider {}\n\n", escape(name)),
        row("scenario", titles.collect()),
        row("---", vec!["---".to_owned(); grid.columns.len()]),
    ];
    for (scenario, cells) in grid.rows() {
        let outcomes = |cell: &[usize]| cell.iter().map(|at| verdict(&results[*at])).collect::<Vec<_>>().join("<br>");
        lines.push(row(&escape(scenario), cells.into_iter().map(outcomes).collect()));
    }
    lines.push("\n".to_owned());
    lines
}

fn verdict(result: &ScenarioResult) -> String {
    let mut invariants: Vec<_> = result.signatures().iter().map(|signature| signature.invariant.to_string()).collect();
    invariants.dedup();
    let outcome = outcome_label(result.outcome());
    if invariants.is_empty() { outcome.to_owned() } else { format!("{outcome} ({})", invariants.join(", ")) }
}

fn outcome_label(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::Pass => "✅ pass",
        Outcome::Fail => "❌ fail",
        Outcome::KnownFailure => "🟡 known failure",
        Outcome::UnexpectedPass => "❗ unexpected pass",
        Outcome::Skip => "skip",
        Outcome::Error => "⚠️ no verdict",
    }
}

/// Escapes text so that it shows as it is written in a heading, a paragraph or a table.
pub(super) fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for c in text::one_line(text).chars() {
        if r"\`*_[]<>|&~#!$:".contains(c) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped.replace("www.", r"www\.")
}
