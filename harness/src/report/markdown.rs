//! `summary.md`, for a job summary or a comment on a pull request.

use tfconform_core::verdict::{Exit, Outcome, Results, ScenarioResult};

use super::causes::{Cause, Kind};
use super::grid::Grid;
use super::headline::headline;
use super::legend::Legend;
use super::{fates, module, text};

pub(super) const MARK: &str = "<!-- tfconform -->";
/// How `sweep.md` begins.
pub(super) const SWEEP_MARK: &str = "# Sweep of";
/// GitHub drops a job summary that is larger than 1 MiB, so each of its four long parts gets less than a quarter.
const LONGEST_SECTION: usize = 200_000;
const LONGEST_BODY: usize = 8000;
/// With more causes than this, each is a line that unfolds.
const MOST_OPEN: usize = 3;

/// The verdict, what is new, a revision's table, and the rest folded.
pub(super) fn render(results: &Results) -> String {
    let causes = Cause::all(results);
    let legend = Legend::of(results);
    let sign = match results.exit() {
        Exit::Passed => "✅",
        Exit::Broken => "❌",
        Exit::BadInput | Exit::NoVerdict | Exit::Interrupted => "⚠️",
    };
    let headline = headline(results, &causes);
    let mut page = format!("{MARK}\n## {sign} tfconform: {}\n\n", escape(&headline.counts));
    page.extend(headline.skipped.iter().map(|sentence| format!("**{}.**\n\n", escape(sentence))));
    if !legend.parts().is_empty() {
        page += &format!("{}\n\n", escape(&legend.parts().join(" · ")));
    }
    page.extend(results.incomplete.iter().map(|why| format!("**Incomplete:** {}\n\n", escape(why))));
    page += &within_limit(causes.iter().map(|cause| section(cause, &legend, causes.len() <= MOST_OPEN)));
    page.extend(text::way_out(results).iter().map(|sentence| paragraph(sentence)));
    page += &within_limit(fates::tables(results).iter().flat_map(fate_table));
    page.extend(
        [text::gap_warning(results), text::cluster_warning(results), text::bundle_warning(results)]
            .iter()
            .flatten()
            .map(|it| paragraph(it)),
    );

    let coverage = results.coverage.as_ref().map(text::coverage);
    let mut rest: String = [coverage, text::left_out(results)].iter().flatten().map(|it| paragraph(it)).collect();
    let lists = text::changes(results).into_iter().chain(module::lists(results)).chain(text::known_defects(results));
    rest += &within_limit(lists.flat_map(|(title, items)| {
        let items = items.into_iter().map(|(name, detail)| format!("- {}: {}\n", escape(&name), escape(&detail)));
        [format!("### {}\n\n", escape(&title))].into_iter().chain(items).chain(["\n".to_owned()])
    }));
    let grids = Grid::all(&results.results);
    rest += &within_limit(grids.iter().flat_map(|(name, grid)| table(name, grid, &results.results, &legend)));
    if rest.is_empty() { page } else { page + &fold("All results", &rest) }
}

fn paragraph(sentence: &str) -> String {
    format!("{}.\n\n", escape(sentence))
}

/// A code block, with a fence that nothing in it can close.
pub(super) fn fenced(language: &str, text: &str) -> String {
    let fence = "`".repeat(text.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}\n", text.trim_end())
}

/// Markdown does not apply in the `title`, which is HTML.
fn fold(title: &str, contents: &str) -> String {
    let title = title.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    format!("<details><summary>{title}</summary>\n\n{}\n\n</details>\n\n", contents.trim_end())
}

/// What broke, where, and what to do.
fn section(cause: &Cause<'_>, legend: &Legend, is_open: bool) -> String {
    let mut body = format!("In {}.\n\n", escape(&cause.places(legend)));
    if let Some(defect) = cause.defect {
        body.extend(defect.remedy.iter().map(|remedy| format!("**Remedy:** {}\n\n", escape(remedy))));
        let links = defect.link.iter().filter(|link| text::is_web_link(link));
        let link: String = links.map(|link| format!(" <{link}>")).collect();
        body += &format!("Likely cause: {}{link}\n\n", escape(&defect.cause));
    }
    let evidence = text::truncate(cause.evidence().trim_end(), LONGEST_BODY);
    if !evidence.is_empty() {
        body += &format!("{}\n", fenced("text", &evidence));
    }
    if let Some(command) = &cause.result.again {
        body += &format!("To repeat it:\n\n{}\n", fenced("sh", &text::one_line(command)));
    }
    let title = format!("{} {}", cause.kind.label(), text::truncate(&cause.title(), LONGEST_BODY));
    match (is_open, cause.kind) {
        (true, _) => format!("### {}\n\n{body}", escape(&title)),
        (false, Kind::Finding) => fold(&title, &body),
        (false, _) => fold(&format!("{title} ({})", legend.name(cause.result)), &body),
    }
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

fn table(name: &str, grid: &Grid<'_>, results: &[ScenarioResult], legend: &Legend) -> Vec<String> {
    let row = |first: &str, rest: Vec<String>| format!("| {first} | {} |\n", rest.join(" | "));
    let titles = grid.columns.iter().map(|column| column.title(legend).map(|part| escape(&part)).join("<br>"));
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
    // A colon before a space starts neither a link nor an emoji.
    escaped.replace("www.", r"www\.").replace(r"\: ", ": ")
}
