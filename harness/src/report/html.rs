//! `index.html`: one page that needs no other file and no network.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use minijinja::Environment;
use minijinja::value::Serde;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use tfconform_core::error::Fault;
use tfconform_core::verdict::{Coverage, Defect, Exit, Finding, Results, ScenarioResult};

use super::causes::{Cause, Kind};
use super::grid::Grid;
use super::headline::headline;
use super::legend::Legend;
use super::{fates, module, text};

pub(super) const MARK: &str = r#"<meta name="generator" content="tfconform">"#;
const LONGEST_JSON: usize = 20_000;
/// So many causes stand above the table, which starts with the results of the others.
const MOST_CAUSES: usize = 20;
/// With more causes than this, only the first is unfolded.
const MOST_OPEN: usize = 3;
/// So many titles of findings stand in a row of the table.
const MOST_TITLES: usize = 3;
/// The files of a sweep's finding that the page links to.
const SWEEP_FILES: [&str; 2] = ["report.md", "reproduce.sh"];
const ESCAPED_IN_A_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// What every part of the page needs.
struct Page<'a> {
    results: &'a [ScenarioResult],
    legend: Legend,
    /// The files that the page links to for a sweep's finding, by its id.
    sweep_files: BTreeMap<&'a str, Vec<&'a Path>>,
}

/// The verdict, what is new, a revision's table, and the rest folded.
///
/// `sweep_files` are those that a sweep has written, from the page's folder.
pub(super) fn render(results: &Results, sweep_files: &[PathBuf]) -> Result<String, Fault> {
    let all = &results.results;
    let mut page = Page { results: all, legend: Legend::of(results), sweep_files: BTreeMap::new() };
    for file in sweep_files.iter().filter(|file| SWEEP_FILES.iter().any(|name| file.ends_with(name))) {
        if let Some(id) = file.parent().and_then(Path::file_name).and_then(|name| name.to_str()) {
            page.sweep_files.entry(id).or_default().push(file);
        }
    }
    let causes = Cause::all(results);
    let headline = headline(results, &causes);
    let outcomes =
        text::OUTCOMES.iter().map(|outcome| (outcome, results.count(*outcome))).filter(|(_, count)| *count > 0);
    let outcomes = outcomes.map(|(outcome, count)| json!({"name": outcome, "label": text::counted(*outcome, count)}));
    let findings = all.iter().flat_map(|result| &result.findings);
    let warnings = [
        text::gap_warning(results),
        text::cluster_warning(results),
        text::bundle_warning(results),
        text::left_out(results),
    ];
    let page = json!({
        "headline": headline.counts,
        "skipped": headline.skipped,
        "legend": page.legend.parts(),
        "passed": results.exit() == Exit::Passed,
        "incomplete": results.incomplete,
        "causes": causes.iter().take(MOST_CAUSES).map(|cause| page.cause(cause)).collect::<Vec<_>>(),
        "are_causes_open": causes.len() <= MOST_OPEN,
        "more_causes": causes.len().saturating_sub(MOST_CAUSES),
        "way_out": text::way_out(results),
        "warnings": warnings.iter().flatten().collect::<Vec<_>>(),
        "lists": ([text::changes(results), module::lists(results), text::known_defects(results).into_iter().collect()].concat()),
        "fates": fates::tables(results),
        "count": all.len(),
        "outcomes": outcomes.collect::<Vec<_>>(),
        "invariants": findings.map(|finding| finding.invariant).collect::<BTreeSet<_>>(),
        "tags": all.iter().flat_map(|result| &result.tags).collect::<BTreeSet<_>>(),
        "tables": Grid::all(all).iter().map(|(name, grid)| page.table(name, grid)).collect::<Vec<_>>(),
        "facets": facet_choices(all),
        "coverage": results.coverage.as_ref().map(coverage),
    });
    // The name's ending is what turns escaping on.
    let html = Environment::new().render_named_str("index.html", include_str!("page.html"), Serde(&page));
    html.map(|html| text::escape_controls(&html)).map_err(Fault::doing("write index.html"))
}

/// The resource type, class and impact of a sweep's finding, by which the page filters.
fn facets(result: &ScenarioResult) -> Option<[String; 3]> {
    let finding = result.findings.first()?;
    let (r#type, triage) = (finding.field.as_deref()?.split('.').next()?, finding.triage.as_ref()?);
    Some([r#type.to_owned(), triage.class.to_string(), triage.impact.to_string()])
}

fn facet_choices(all: &[ScenarioResult]) -> Vec<(&'static str, BTreeSet<String>)> {
    let choices = |at: usize| all.iter().filter_map(facets).map(|facets| facets[at].clone()).collect();
    ["type", "class", "impact"].into_iter().enumerate().map(|(at, name)| (name, choices(at))).collect()
}

impl Page<'_> {
    fn cause(&self, cause: &Cause<'_>) -> Value {
        json!({
            "label": cause.kind.label(),
            "class": if cause.kind == Kind::Error { "error" } else { "fail" },
            "title": cause.title(),
            "places": cause.places(&self.legend),
            "findings": cause.findings.iter().map(|one| finding(one)).collect::<Vec<_>>(),
            "defect": cause.defect.map(defect),
            "reason": (cause.kind != Kind::Finding).then(|| cause.evidence()),
            "again": cause.result.again,
            "files": self.files(cause.result),
        })
    }

    /// Links to a result's evidence, each with its name.
    fn files(&self, result: &ScenarioResult) -> Vec<Value> {
        let link = |name: &str, path: &str| json!({"name": name, "href": format!("./{}", utf8_percent_encode(path, ESCAPED_IN_A_PATH))});
        let mut links = Vec::new();
        if result.findings.iter().any(|finding| finding.field.is_some()) {
            for file in self.sweep_files.get(result.scenario.as_str()).into_iter().flatten() {
                links.push(link(&file.file_name().unwrap_or_default().to_string_lossy(), &file.to_string_lossy()));
            }
        }
        links.extend(result.folder.iter().map(|folder| link("files", &format!("{folder}/"))));
        links
    }

    fn table(&self, name: &str, grid: &Grid<'_>) -> Value {
        let columns = grid.columns.iter().map(|column| column.title(&self.legend));
        let rows = grid.rows().filter_map(|(scenario, cells)| {
            let own: Vec<_> = cells.iter().copied().flatten().map(|at| &self.results[*at]).collect();
            let first = own.first()?;
            let cell = |cell: &&[usize]| cell.iter().map(|at| self.result(*at)).collect::<Vec<_>>();
            Some(json!({
                "scenario": scenario,
                "description": first.description,
                "titles": titles(&own),
                "file": first.file,
                "tags": first.tags,
                "facets": own.iter().find_map(|result| facets(result)),
                "links": first.links.iter().filter(|link| text::is_web_link(link)).collect::<Vec<_>>(),
                "cells": cells.iter().map(cell).collect::<Vec<_>>(),
            }))
        });
        json!({"name": name, "columns": columns.collect::<Vec<_>>(), "rows": rows.collect::<Vec<_>>()})
    }

    fn result(&self, position: usize) -> Value {
        let result = &self.results[position];
        let mut findings: Vec<_> = result.findings.iter().collect();
        findings.sort_by_key(|finding| finding.known.is_some());
        json!({
            "id": position,
            "outcome": result.outcome(),
            "setting": self.legend.setting(result),
            "seconds": format!("{:.1}", result.seconds),
            "invariants": result.findings.iter().map(|finding| finding.invariant).collect::<BTreeSet<_>>(),
            "findings": findings.into_iter().map(finding).collect::<Vec<_>>(),
            "waived": result.waived.iter().map(text::title).collect::<Vec<_>>(),
            "excused": result.excused,
            "gaps": text::gaps([result]),
            "unchecked": text::unchecked(&result.unchecked),
            "compared": text::compared(result),
            "reason": result.reason(),
            "again": result.again,
            "files": self.files(result),
        })
    }
}

/// The first few messages of these results' findings, the new ones first.
fn titles<'a>(results: &[&'a ScenarioResult]) -> Vec<&'a str> {
    let mut findings: Vec<_> = results.iter().flat_map(|result| &result.findings).collect();
    findings.sort_by_key(|finding| finding.known.is_some());
    let mut titles = Vec::new();
    for finding in findings {
        if titles.len() < MOST_TITLES && !titles.contains(&finding.message.as_str()) {
            titles.push(finding.message.as_str());
        }
    }
    titles
}

fn defect(Defect { cause, link, remedy, .. }: &Defect) -> Value {
    json!({"cause": cause, "remedy": remedy, "link": link.as_ref().filter(|link| text::is_web_link(link))})
}

fn finding(finding: &Finding) -> Value {
    let sides = text::actual_and_expected(finding)
        .into_iter()
        .flatten()
        .map(|(name, value)| json!({"name": name, "value": pretty(value)}));
    let requests = finding.requests.iter().map(|request| {
        let line = format!("{} {} → {}", request.method, request.url, request.status);
        json!({"line": line, "body": pretty(&request.body), "refusal": request.refusal})
    });
    json!({
        "invariant": finding.invariant,
        "message": finding.message,
        "step": finding.step,
        "place": finding.place.as_ref().map(|place| json!({"name": place.to_string(), "text": place.text.trim()})),
        "about": ([finding.resource.as_deref(), finding.object.as_deref(), finding.path.as_deref()].into_iter().flatten().collect::<Vec<_>>()),
        "sides": sides.collect::<Vec<_>>(),
        "detail": finding.detail,
        "notes": finding.notes,
        "defect": finding.defect.as_ref().map(defect),
        "requests": requests.collect::<Vec<_>>(),
        "known": finding.known,
        "field": finding.field,
        "same_cause": finding.same_cause,
        "triage": finding.triage,
        "schema": finding.triage.as_ref().map(|triage| triage.schema.to_string()),
    })
}

fn pretty(value: &Value) -> Option<String> {
    (!value.is_null()).then(|| text::truncate(&format!("{value:#}"), LONGEST_JSON))
}

fn coverage(coverage: &Coverage) -> Value {
    let mut by_type = BTreeMap::<_, Vec<_>>::new();
    for skipped in &coverage.skipped {
        by_type.entry(skipped.field.split('.').next().unwrap_or_default()).or_default().push(skipped);
    }
    json!({"line": text::coverage(coverage), "types": by_type.into_iter().collect::<Vec<_>>()})
}
