//! Runs the comparison of two builds with each engine and cluster, and puts its verdicts into the session and the reports.

use tfconform_core::error::{Error, Fault};
use tfconform_core::verdict::Change;
use tfconform_sweep::{Bench, Cell, Compared, Comparison, Verdict};

use super::bench::RunnerBench;
use crate::cli::session::Session;
use crate::report::sweep::ComparisonPage;

/// The bench has the old build's cells first, and then the new one's in the same order. `whole` has the whole budget.
pub(super) async fn run(bench: &RunnerBench<'_>, whole: Comparison<'_>, session: &mut Session) -> Result<(), Error> {
    let pairs = bench.targets.len() / 2;
    let mut pages = Vec::new();
    for index in 0..pairs {
        let cells = [Cell(index), Cell(pairs + index)];
        let budget = whole.budget.map(|budget| budget.part(index, pairs));
        let (mut compared, error) = Comparison { cells, budget, ..whole }.run(bench).await?;
        let [old, new] = cells.map(|cell| bench.blank(cell));
        let title = format!("{} against {}, {}, {}", new.provider, old.provider, new.engine, new.cluster);
        pages.push(ComparisonPage { title: &title, compared: &compared }.to_string());
        let page = bench.store.summarise(&pages.join("\n"))?;
        let notes = notes(&compared);
        for verdict in std::mem::take(&mut compared.verdicts) {
            record(bench, cells[1], verdict, session)?;
        }
        session.results.coverage = Some(bench.store.masked_coverage(compared.coverage));
        for note in notes {
            bench.say(&note);
        }
        bench.say(&format!("Differences and coverage by type: {}", page.display()));
        if let Some(error) = error {
            return Err(error);
        }
    }
    Ok(())
}

fn record(bench: &RunnerBench<'_>, new: Cell, verdict: Verdict, session: &mut Session) -> Result<(), Fault> {
    let store = bench.store;
    if let Some(confirmation) = verdict.confirmation() {
        let result = store.mask().result(confirmation.result.clone());
        store.save(&confirmation, &result, &bench.provider(new)?.spec)?;
    } else if let Some(file) = &verdict.file {
        store.save_scenario(file)?;
    }
    let detail = store.mask().text(&verdict.change.detail);
    session.results.changes.push(Change { detail, ..verdict.change });
    for (result, evidence) in verdict.results.into_iter().zip(verdict.evidence) {
        session.record(store.finished(result, evidence));
    }
    Ok(())
}

fn notes(compared: &Compared) -> Vec<String> {
    let mut notes = Vec::new();
    for allowed in compared.verdicts.iter().filter(|verdict| verdict.is_breaking() && !verdict.fails()) {
        notes.push(format!("Breaking: {}: {}", allowed.change.scenario, allowed.change.detail));
    }
    let types = &compared.types;
    let reached = types.iter().filter(|it| it.is_reached).count();
    let run: usize = types.iter().map(|it| it.cases_run).sum();
    let left: usize = types.iter().map(|it| it.cases_left).sum();
    notes.push(format!(
        "Types reached: {reached} of {}. Cases: {run} run on both builds, {left} not reached",
        types.len()
    ));
    if !compared.not_run.is_empty() {
        notes.push(format!(
            "Aliases, deprecated types, ephemeral resources and functions that were not run, and of which only the schemas were compared: {}",
            compared.not_run.len()
        ));
    }
    if compared.open_leads > 0 {
        notes.push(format!("Cases that differ and were not looked into, for lack of time: {}", compared.open_leads));
    }
    notes
}
