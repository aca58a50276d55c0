//! `index.html`: one page that needs no other file and no network.

use std::collections::{BTreeMap, BTreeSet};

use minijinja::Environment;
use minijinja::value::Serde;
use serde_json::{Value, json};
use tfconform_core::error::Fault;
use tfconform_core::verdict::{Coverage, Exit, Finding, Results, ScenarioResult};

use super::grid::Grid;
use super::{fates, module, text};

pub(super) const MARK: &str = r#"<meta name="generator" content="tfconform">"#;
const LONGEST_JSON: usize = 20_000;

pub(super) fn render(results: &Results) -> Result<String, Fault> {
    let all = &results.results;
    let outcomes =
        text::OUTCOMES.iter().map(|outcome| (outcome, results.count(*outcome))).filter(|(_, count)| *count > 0);
    let outcomes = outcomes.map(|(outcome, count)| json!({"name": outcome, "label": text::counted(*outcome, count)}));
    let findings = all.iter().flat_map(|result| &result.findings);
    let page = json!({
        "headline": text::headline(results),
        "passed": results.exit() == Exit::Passed,
        "incomplete": results.incomplete,
        "caveats": text::caveats(results),
        "changes": ([text::changes(results), module::lists(results)].concat()),
        "fates": fates::tables(results),
    "outcomes": outcomes.collect::<Vec<_>>(),
        "invariants": findings.map(|finding| finding.invariant).collect::<BTreeSet<_>>(),
        "tags": all.iter().flat_map(|result| &result.tags).collect::<BTreeSet<_>>(),
        "tables": Grid::all(all).iter().map(|(name, grid)| table(name, grid, all)).collect::<Vec<_>>(),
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

fn table(name: &str, grid: &Grid<'_>, all: &[ScenarioResult]) -> Value {
    let columns = grid.columns.iter().map(|column| [column.provider, column.engine, column.cluster]);
    let rows = grid.rows().filter_map(|(scenario, cells)| {
        let first = &all[**cells.iter().find_map(|cell| cell.first()).as_ref()?];
        let is_web = |link: &&String| link.starts_with("https://") || link.starts_with("http://");
        let cell = |cell: &&[usize]| cell.iter().map(|at| result(*at, &all[*at])).collect::<Vec<_>>();
        Some(json!({
            "scenario": scenario,
            "description": first.description,
            "file": first.file,
            "tags": first.tags,
            "facets": cells.iter().copied().flatten().find_map(|at| facets(&all[*at])),
            "links": first.links.iter().filter(is_web).collect::<Vec<_>>(),
            "cells": cells.iter().map(cell).collect::<Vec<_>>(),
        }))
    });
    json!({"name": name, "columns": columns.collect::<Vec<_>>(), "rows": rows.collect::<Vec<_>>()})
}

fn result(position: usize, result: &ScenarioResult) -> Value {
    json!({
        "id": position,
        "outcome": result.outcome(),
        "setting": text::setting(result),
        "seconds": format!("{:.1}", result.seconds),
        "invariants": result.findings.iter().map(|finding| finding.invariant).collect::<BTreeSet<_>>(),
        "findings": result.findings.iter().map(finding).collect::<Vec<_>>(),
        "waived": result.waived.iter().map(text::title).collect::<Vec<_>>(),
        "excused": result.excused,
        "unchecked": text::unchecked(result),
        "compared": text::compared(result),
    "reason": result.reason(),
        "folder": result.folder,
    })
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
        "about": ([&finding.resource, &finding.object, &finding.path].into_iter().flatten().collect::<Vec<_>>()),
        "sides": sides.collect::<Vec<_>>(),
        "detail": finding.detail,
        "notes": ([finding.notes.clone(), text::defect(finding)].concat()),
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
