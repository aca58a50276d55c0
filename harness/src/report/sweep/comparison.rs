//! Writes `sweep.md` for a comparison: the regressions, the fixes, the other differences, and how far each type got.

use std::fmt;

use tfconform_core::verdict::Direction;
use tfconform_sweep::{Compared, Verdict};

use super::markdown::{code, plain};
use super::summary::table;
use crate::report::markdown::SWEEP_MARK;

pub(crate) struct ComparisonPage<'a> {
    pub(crate) title: &'a str,
    pub(crate) compared: &'a Compared,
}

impl fmt::Display for ComparisonPage<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{SWEEP_MARK} {}", self.title)?;
        let Compared { verdicts, types, harmless, .. } = self.compared;
        for (title, direction) in [("Regressions", Direction::Regressed), ("Fixes", Direction::Fixed)] {
            let rows = verdicts.iter().filter(|verdict| verdict.change.change == direction).map(row);
            table(f, title, ["finding", "what", "other fields"], rows.collect())?;
        }
        let rows = harmless.iter().map(|(field, what)| [code(field), plain(what)]);
        table(f, "Differences that break no check", ["field", "in what"], rows.collect())?;
        let rows = types.iter().map(|it| {
            let [fields, compared, run, left] =
                [it.fields, it.compared, it.cases_run, it.cases_left].map(|n| n.to_string());
            [code(&it.label), if it.is_reached { "yes" } else { "no" }.to_owned(), fields, compared, run, left]
        });
        let head = ["resource type", "quick pass", "optional fields", "compared", "cases run", "not reached"];
        table(f, "Coverage", head, rows.collect())
    }
}

fn row(verdict: &Verdict) -> [String; 3] {
    let first = verdict.results[1].findings.first();
    let what = match first {
        Some(finding) if verdict.fails() => &finding.message,
        _ => &verdict.change.detail,
    };
    let others = first.and_then(|finding| finding.same_cause.as_ref()).map_or(0, Vec::len);
    [code(&verdict.change.scenario), plain(what), others.to_string()]
}
