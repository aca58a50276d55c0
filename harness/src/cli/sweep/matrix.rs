//! Runs the sweep of each provider, engine and cluster, and puts what it gives into the session and the reports.

use std::collections::BTreeMap;

use tfconform_core::error::{Error, Fault};
use tfconform_core::verdict::ScenarioResult;
use tfconform_core::verdict::fact::Fact;
use tfconform_runner::run::Matrix;
use tfconform_sweep::{Bench, CaseEnding, Cell, Early, MatrixSweep, SweepFinding, Swept, Symptom};

use super::bench::RunnerBench;
use super::trace::{self, FirstVersions};
use crate::cli::session::Session;
use crate::report::sweep::Summary;

pub(super) struct Recorder<'a> {
    pub bench: &'a RunnerBench<'a>,
    pub session: &'a mut Session,
    /// Whether the findings are about to become known failures.
    pub is_blessing: bool,
    /// Where the published versions come from, if findings are to be traced.
    pub traced_in: Option<&'a Matrix>,
}

impl Recorder<'_> {
    /// Whatever way it ends, the session and `sweep.md` have all that was confirmed. The coverage is the last cell's.
    pub async fn run(mut self, mut sweep: MatrixSweep<'_>) -> Result<(), Error> {
        let bench = self.bench;
        for cell in (0..bench.targets.len()).map(Cell) {
            let blank = bench.blank(cell);
            let listed = self.session.known.as_ref().zip(blank.subject()).map(|(known, it)| known.ids_for(it.0, &it.1));
            sweep.known.push(listed.into_iter().flatten().map(str::to_owned).collect());
        }
        let (all, mut ended) = sweep.run(bench, |early| self.record_early(early)).await;
        bench.close().await;
        let mut since = FirstVersions::new();
        if let (Ok(()), Some(matrix)) = (&ended, self.traced_in) {
            ended = trace::all(bench, matrix, &all, &mut since).await;
        }
        let recorded = self.record_the_rest(&all, &since);
        ended.and(recorded)
    }

    fn record_early(&mut self, early: Early<'_>) -> Result<(), Fault> {
        let store = self.bench.store;
        let finished = match early {
            Early::Tried(report) => store.finished(report.result, report.evidence),
            Early::Finding(cell, confirmation, evidence) => {
                let mut finished = store.finished(confirmation.result.clone(), evidence);
                store.save(confirmation, &finished.result, &self.bench.provider(cell)?.spec)?;
                // Which other members its cause has is known only at the end.
                if let Some(known) = &self.session.known {
                    finished.result.untried = known.facts_for(&finished.result);
                    finished.result.untried.retain(|fact| matches!(fact, Fact::Member(_)));
                }
                finished
            }
        };
        self.session.record(finished);
        Ok(())
    }

    /// Adds to the result of a finding what only the end of the sweep knows, and returns it.
    fn complete(&mut self, swept: &Swept, found: &SweepFinding<'_>, since: &FirstVersions) -> ScenarioResult {
        let id = &found.confirmation.file.id;
        let mut own = found.confirmation.result.clone();
        let recorded = self.session.results.results.iter_mut().filter(|it| it.scenario == *id && swept.owns(it));
        for result in recorded.chain([&mut own]) {
            found.describe(result);
            if let Some(triage) = result.findings.first_mut().and_then(|first| first.triage.as_mut()) {
                triage.since = since.get(&(swept.cell, id.clone())).cloned();
            }
        }
        self.bench.store.mask().result(own).into_inner()
    }

    fn record_the_rest(&mut self, all: &[Swept], since: &FirstVersions) -> Result<(), Error> {
        let store = self.bench.store;
        let mut saved = Ok(());
        let mut ranks = BTreeMap::new();
        let mut pages = Vec::new();
        // Of several cells with one finding, the last gives it its rank and its files.
        for swept in all.iter().rev() {
            let mut findings: Vec<(Symptom, ScenarioResult)> = Vec::new();
            for found in swept.sweep.findings() {
                let result = self.complete(swept, &found, since);
                if !ranks.contains_key(&result.scenario) {
                    ranks.insert(result.scenario.clone(), (found.rank(), ranks.len()));
                    saved = saved.and(store.save(found.confirmation, &result, &self.bench.provider(swept.cell)?.spec));
                }
                findings.push((found.confirmation.symptom, result));
            }
            let ScenarioResult { provider, engine, cluster, .. } = &swept.blank;
            let title = format!("{provider}, {engine}, {cluster}{}", swept.suffix);
            pages.insert(0, Summary { title: &title, findings: &findings, sweep: &swept.sweep }.to_string());
        }
        self.session.judge_again(|known, result| {
            if let Some(swept) = all.iter().find(|swept| swept.owns(result) && !result.findings.is_empty()) {
                result.untried = swept.untried(result, known.facts_for(result));
            }
        });
        for swept in all {
            for mut result in swept.other_results(&self.session.results.results, self.is_blessing) {
                if let Some(known) = &self.session.known {
                    result.untried = swept.untried(&result, known.facts_for(&result));
                }
                self.session.record(store.finished(result, Vec::new()));
            }
        }
        self.session.results.results.sort_by_cached_key(|result| {
            let rank = ranks.get(&result.scenario).copied();
            (rank.is_none(), rank, result.key().map(str::to_owned))
        });
        if let Some(last) = all.last() {
            self.session.results.coverage = Some(store.masked_coverage(last.sweep.coverage()));
            self.bench.say(&format!("Cases with {}: {}", last.blank.provider, endings_in_words(last)));
            let page = store.summarise(&pages.join("\n"))?;
            self.bench.say(&format!("Findings by rank and coverage by type: {}", page.display()));
        }
        Ok(saved?)
    }
}

fn endings_in_words(swept: &Swept) -> String {
    let mut words = Vec::new();
    for (position, ending) in CaseEnding::ALL.into_iter().enumerate() {
        let count: usize = swept.sweep.endings().map(|(_, counts)| counts[position]).sum();
        if count > 0 {
            words.push(format!("{count} {}", ending.describe()));
        }
    }
    words.join(", ")
}
