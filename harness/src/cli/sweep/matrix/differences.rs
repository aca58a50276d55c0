//! The regressions that no finding of a sweep stands for: single steps, a type that is lost, and the schema.

use std::collections::BTreeSet;

use tfconform_core::error::Fault;
use tfconform_core::invariant::Invariant;
use tfconform_core::verdict::{Finding, ScenarioResult};
use tfconform_sweep::ScenarioFile;

use super::{MatrixSweep, Swept};
use crate::cli::sweep::recorder::Recorder;

/// Under a budget, so many differences are run at a time, until one is a regression.
const AT_ONCE: usize = 8;

/// Each sweep of the new provider, after that of the old one with the same engine and cluster.
fn pairs<'a, 'b>(all: &'a [Swept<'b>]) -> impl Iterator<Item = [&'a Swept<'b>; 2]> {
    all.iter().enumerate().filter_map(|(index, new)| Some([old_of(&all[..index], &new.blank)?, new]))
}

fn field_of(id: &str) -> &str {
    id.rsplit_once('.').map_or(id, |(field, _)| field)
}

fn old_of<'a, 'b>(earlier: &'a [Swept<'b>], new: &ScenarioResult) -> Option<&'a Swept<'b>> {
    earlier.iter().find(|old| old.blank.key()[2..] == new.key()[2..])
}

impl MatrixSweep<'_> {
    /// Runs each step in which the two searches differ with both providers, on the real engine.
    pub(super) async fn compare_steps(&self, all: &[Swept<'_>], recorder: &mut Recorder<'_>) -> Result<(), Fault> {
        for pair @ [old, new] in pairs(all) {
            let mut files = new.sweep.differences_from(&old.sweep, &recorder.regressed());
            let most = if self.budget.is_some() { AT_ONCE } else { usize::MAX };
            let mut is_first = true;
            while !files.is_empty() {
                // One regression of a field is enough, so at first each field gets one try.
                let mut fields = BTreeSet::new();
                let is_due = |file: &mut ScenarioFile| fields.insert(field_of(&file.id).to_owned()) || !is_first;
                let due = Vec::from_iter(files.extract_if(.., is_due).take(most));
                let mut jobs = Vec::new();
                for file in &due {
                    self.store.save_scenario(file)?;
                    for Swept { target, upgrade_from, .. } in pair {
                        jobs.push(self.executor(target, upgrade_from).job(file)?);
                    }
                }
                recorder.run(self.context, jobs).await?;
                let regressed = recorder.regressed();
                files.retain(|file| {
                    !regressed.iter().any(|id| self.budget.is_some() || field_of(id) == field_of(&file.id))
                });
                is_first = false;
            }
        }
        Ok(())
    }
}

/// A pair of results for a new provider that gives no schema, if the old one gave its own to the same engine.
pub(super) fn without_schema(earlier: &[Swept<'_>], new: &ScenarioResult, cause: &str) -> Option<[ScenarioResult; 2]> {
    let finding = Finding::of_error(Invariant::Applies, 1, "the provider does not give its schema");
    let (scenario, findings) = ("schema".to_owned(), vec![Finding { detail: Some(cause.to_owned()), ..finding }]);
    Some([
        ScenarioResult { scenario: scenario.clone(), ..old_of(earlier, new)?.blank.clone() },
        ScenarioResult { scenario, findings, ..new.clone() },
    ])
}

/// A pair of results for each type that the old provider creates and the new one fails to, which is a regression.
pub(super) fn newly_uncreatable(all: &[Swept<'_>], suffix: &str) -> Vec<ScenarioResult> {
    let mut results = Vec::new();
    for [old, new] in pairs(all) {
        let was_swept = |label| old.sweep.coverage_by_target().any(|(it, _, exercised)| it == label && exercised > 0);
        for (label, failure) in
            new.sweep.base_failures().filter(|(label, it)| !it.findings.is_empty() && was_swept(*label))
        {
            let (scenario, findings) = (format!("{label}{suffix}"), failure.findings.clone());
            results.push(ScenarioResult { scenario: scenario.clone(), ..old.blank.clone() });
            results.push(ScenarioResult { scenario, findings, ..new.blank.clone() });
        }
    }
    results
}
