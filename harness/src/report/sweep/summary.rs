//! Writes `sweep.md`: the findings of each class as a table, the coverage of each resource type, and the notes.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Write};

use tfconform_core::verdict::ScenarioResult;
use tfconform_core::verdict::triage::{Class, Side};
use tfconform_sweep::CaseEnding;
use tfconform_sweep::{SweepResult, Symptom};

use super::markdown::{code, plain, sides};

/// How the page begins.
use crate::report::markdown::SWEEP_MARK;

/// The page of one sweep, under a heading that names what was swept.
pub(crate) struct Summary<'a> {
    pub(crate) title: &'a str,
    /// In rank order.
    pub(crate) findings: &'a [(Symptom, ScenarioResult)],
    pub(crate) sweep: &'a SweepResult,
}

impl fmt::Display for Summary<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{SWEEP_MARK} {}", self.title)?;
        self.findings(f, Class::Defect, "Defects")?;
        self.findings(f, Class::Declared, "Behaviour that the schema declares")?;
        self.coverage(f)?;
        self.cases(f)?;
        self.notes(f)?;
        let unchecked = self
            .sweep
            .unchecked()
            .map(|it| [code(&it.resource.unwrap_or_default()), it.check.to_string(), plain(&it.reason)]);
        table(f, "Checks that could not run", ["resource type", "check", "reason"], unchecked.collect())?;
        let unconfirmed = self.sweep.unconfirmed().map(|(field, symptom)| [code(field), symptom.describe().into()]);
        table(f, "Seen in a batch, and not confirmed alone", ["field", "symptom"], unconfirmed.collect())
    }
}

impl Summary<'_> {
    fn findings(&self, f: &mut fmt::Formatter<'_>, class: Class, title: &str) -> fmt::Result {
        let rows = self.findings.iter().filter_map(|(symptom, result)| {
            let finding = result.findings.first()?;
            let triage = finding.triage.as_ref().filter(|triage| triage.class == class)?;
            let [live, expected] =
                sides(*symptom, finding).map(|sides| sides.map(|(_, value)| value)).unwrap_or_default();
            let wrong = if triage.wrong == Some(Side::Create) { ", which is the wrong one" } else { "" };
            let since = triage.since.as_ref().map(|version| format!(", since {version}")).unwrap_or_default();
            let others = finding.same_cause.as_ref().filter(|it| !it.is_empty()).map(|it| it.len().to_string());
            let symptom = format!("{}{wrong}{since}", symptom.describe());
            Some([
                triage.impact.to_string(),
                code(&result.scenario),
                symptom,
                code(&triage.change),
                live,
                expected,
                others.unwrap_or_default(),
            ])
        });
        table(f, title, ["impact", "finding", "symptom", "change", "live", "expected", "other fields"], rows.collect())
    }

    fn coverage(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let row = |name: String, fields: usize, exercised: usize| {
            [name, fields.to_string(), exercised.to_string(), format!("{}%", 100 * exercised / fields.max(1))]
        };
        let all = self.sweep.coverage();
        let types =
            self.sweep.coverage_by_target().map(|(label, fields, exercised)| row(code(label), fields, exercised));
        let served = Some(all.fields - self.sweep.unserved_fields()).filter(|served| *served < all.fields);
        let served = served.map(|fields| row("all that the cluster serves".to_owned(), fields, all.exercised));
        let rows = types.chain([row("all".to_owned(), all.fields, all.exercised)]).chain(served);
        table(f, "Coverage", ["resource type", "optional fields", "exercised", "share"], rows.collect())
    }

    fn cases(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let head: [_; CaseEnding::ALL.len() + 1] =
            std::array::from_fn(|at| at.checked_sub(1).map_or("resource type", |at| CaseEnding::ALL[at].describe()));
        let rows = self.sweep.endings().map(|(label, counts)| {
            std::array::from_fn(|at| at.checked_sub(1).map_or_else(|| code(label), |at| counts[at].to_string()))
        });
        table(f, "Cases", head, rows.collect())
    }

    fn notes(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
        for (field, reason) in self.sweep.notes() {
            fields.entry(reason).or_default().insert(field);
        }
        let rows = fields.into_iter().map(|(reason, fields)| {
            [plain(reason), fields.len().to_string(), fields.first().copied().map(code).unwrap_or_default()]
        });
        table(f, "Ignored by a rule in the hints", ["reason", "fields", "such as"], rows.collect())
    }
}

/// A section, unless it has no rows.
pub(super) fn table<const N: usize>(
    out: &mut impl Write,
    title: &str,
    head: [&str; N],
    rows: Vec<[String; N]>,
) -> fmt::Result {
    if rows.is_empty() {
        return Ok(());
    }
    writeln!(out, "\n## {title}\n\n| {} |\n|{}", head.join(" | "), "---|".repeat(N))?;
    let cell = |text: String| text.replace('|', "\\|").replace(char::is_control, " ");
    rows.into_iter().try_for_each(|row| writeln!(out, "| {} |", row.map(cell).join(" | ")))
}
