//! Puts the results of a sweep's findings into the session, and in a comparison pairs them up first.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;
use tfconform_core::error::Fault;
use tfconform_runner::run::{Context, Job, run_tasks};

use tfconform_core::verdict::{Direction, ScenarioResult};
use tfconform_runner::run::Finished;

use crate::cli::session::Session;
use crate::gate::compare::ProviderPair;

pub(super) struct Recorder<'a> {
    pub session: &'a mut Session,
    comparison: Option<&'a ProviderPair>,
    /// In a comparison, whether a result is red is known only once the other provider's is in.
    held: Vec<Finished>,
}

impl<'a> Recorder<'a> {
    pub fn new(session: &'a mut Session, comparison: Option<&'a ProviderPair>) -> Self {
        Self { session, comparison, held: Vec::new() }
    }

    pub fn take(&mut self, report: Finished) {
        match self.comparison {
            Some(_) => self.held.push(report),
            None => _ = self.session.record(report),
        }
    }

    /// Runs the jobs, and takes their reports.
    pub async fn run(&mut self, context: &Context, jobs: Vec<Job>) -> Result<(), Fault> {
        let take = |report| {
            self.take(report);
            ControlFlow::Continue(())
        };
        if run_tasks(context, jobs, take).await > 0 { Err(Fault::Interrupted) } else { Ok(()) }
    }

    pub fn results(&mut self) -> impl Iterator<Item = &mut ScenarioResult> {
        self.session.results.results.iter_mut().chain(self.held.iter_mut().map(|report| &mut *report.result))
    }

    /// The ids of the scenarios that have regressed so far.
    pub fn regressed(&self) -> BTreeSet<String> {
        let Some(comparison) = self.comparison else { return BTreeSet::new() };
        let results = self.held.iter().map(|it| it.result.clone().into_inner());
        let changes = pairs(comparison, results, |it| it)
            .filter_map(|mut pair| comparison.compare(pair.each_mut().map(Option::as_mut)));
        changes.filter(|it| it.change == Direction::Regressed).map(|it| it.scenario).collect()
    }

    pub fn release(self) {
        let Some(comparison) = self.comparison else { return };
        for mut pair in pairs(comparison, self.held, |it| &it.result) {
            let change =
                comparison.compare(pair.each_mut().map(|report| report.as_mut().map(|report| &mut *report.result)));
            self.session.results.changes.extend(change);
            pair.into_iter().flatten().for_each(|report| _ = self.session.record(report));
        }
    }
}

/// The old provider's and the new one's of each scenario.
fn pairs<T>(
    comparison: &ProviderPair,
    all: impl IntoIterator<Item = T>,
    result: fn(&T) -> &ScenarioResult,
) -> impl Iterator<Item = [Option<T>; 2]> {
    let mut pairs: BTreeMap<_, [Option<T>; 2]> = BTreeMap::new();
    for one in all {
        if let Some((key, side)) = comparison.side_of(result(&one)) {
            pairs.entry(key).or_default()[side] = Some(one);
        }
    }
    pairs.into_values()
}
