//! Runs the sweep of one provider on as many seats as the bench allows.

use std::cell::{self, RefCell};
use std::collections::BTreeMap;
use std::time::Instant;

use tfconform_core::error::{Error, Fault};
use tfconform_core::event::{Event, Events};
use tfconform_core::executor::{Evidence, JobReport};
use tfconform_core::fields::OpenApi;
use tfconform_core::verdict::Shard;

use crate::Budget;
use crate::bench::{Bench, Cell, Seat, share_out};
use crate::cases::target::Target;
use crate::causes::assign::Assignment;
use crate::causes::groups::{Confirmation, SeparateIds};
use crate::result::SweepResult;
use crate::scheduler::{Counts, End, Scheduler, Task};
use crate::schema::provider;
use crate::schema::provider::Declared;
use crate::search::rejection::RejectionParser;
use crate::selection::{Selection, TargetPlan};

/// About this many cases take as long as one written scenario.
const CASES_PER_SCENARIO: usize = 8;

/// Older providers list every definition at each call for a custom resource, and allow themselves 5 requests a second in
/// each process. Such cases mostly wait, so they are worth more seats.
const CUSTOM_WEIGHT: usize = 256;

/// The sweep of one provider.
pub(crate) struct Sweep<'a> {
    pub selection: &'a Selection,
    pub shard: Option<Shard>,
    pub separate: &'a SeparateIds,
    pub events: &'a Events,
    pub budget: Option<Budget>,
    pub counts: Counts<'a>,
}

impl Sweep<'_> {
    /// Sweeps a cell's provider, and hands each finding to `found` as soon as it is confirmed.
    ///
    /// Once the work has begun there is a result, and with it the fault that ended the sweep early, if one did.
    pub async fn run(
        &self,
        bench: &impl Bench,
        cell: Cell,
        found: impl FnMut(&Confirmation, Evidence) -> Result<(), Fault>,
    ) -> Result<(SweepResult, Option<Fault>), Error> {
        let parser = RejectionParser::new().map_err(Fault::doing("compile a pattern"))?;
        let plans = self.plan(bench, cell).await?;
        let seats = bench.seats(cell, size_in_scenarios(&plans));
        let assignment = Assignment { hints: &self.selection.hints, separate: self.separate };
        let scheduler = RefCell::new(Scheduler::new(plans, &parser, assignment, self.budget));
        let found = RefCell::new(found);
        // A case that has to run again does not take the progress back.
        let most_done = cell::Cell::new(0);
        let take = |seat| {
            let end = if seat == Seat(1) { End::Last } else { End::First };
            scheduler.borrow_mut().take(end, Instant::now())
        };
        let work = async |seat, task: Task| {
            let (done, total) = scheduler.borrow().progress();
            most_done.set(most_done.get().max(done));
            self.events.send(Event::Progress { done: most_done.get(), total, doing: &task.file.id });
            let JobReport { result, observed, experiments, evidence, .. } =
                bench.run(seat, cell, &task.file, task.purpose()).await?;
            match scheduler.borrow_mut().absorb(task, result, &observed, &experiments) {
                Some(confirmation) => found.borrow_mut()(confirmation, evidence),
                None => Ok(()),
            }
        };
        let ended = share_out(seats, take, work).await;
        Ok((scheduler.into_inner().close(self.counts), ended.err()))
    }

    /// The names that the user gave are checked against the provider's schema before a cluster starts.
    async fn plan(&self, bench: &impl Bench, cell: Cell) -> Result<Vec<TargetPlan>, Error> {
        let Self { selection, shard, .. } = self;
        let declared = provider::resource_types(&bench.provider_schema(cell).await?)
            .map_err(Fault::doing("read the provider's schema"))?;
        let names = selection.with_blessed_types(selection.types(&declared)?, &declared);
        let targets = targets(bench, cell, selection, &declared, &names).await?;
        Ok(selection.plans(targets, |digest| takes(*shard, digest)))
    }
}

/// Whether a family of fields with this digest falls to the shard.
pub(crate) fn takes(shard: Option<Shard>, digest: u64) -> bool {
    shard.is_none_or(|shard| shard.takes(digest as u32 as usize))
}

pub(crate) fn size_in_scenarios(plans: &[TargetPlan]) -> usize {
    let weight = |plan: &TargetPlan| plan.cases.len() * if plan.target.zero_values { CUSTOM_WEIGHT } else { 1 };
    plans.iter().map(weight).sum::<usize>().div_ceil(CASES_PER_SCENARIO)
}

/// Lays the cluster's OpenAPI and the hints over the resource types with these names.
pub(crate) async fn targets(
    bench: &impl Bench,
    cell: Cell,
    selection: &Selection,
    declared: &BTreeMap<String, Declared>,
    names: &[String],
) -> Result<Vec<Target>, Fault> {
    let mut documents = BTreeMap::new();
    let mut targets = Vec::new();
    for name in names {
        let Some(own) = declared.get(name) else { continue };
        let path = selection.openapi_path(name);
        if let Some(path) = path.as_ref().filter(|path| !documents.contains_key(*path)) {
            let document = bench.openapi(cell, path).await?.map(serde_json::from_value::<OpenApi>);
            documents
                .insert(path.clone(), document.transpose().map_err(Fault::doing("read the API server's OpenAPI"))?);
        }
        let api = path.and_then(|path| documents.get(&path)?.as_ref());
        let mut target = selection.target(name, own, api);
        target.beside = selection.beside(name, declared);
        target.situations = selection.situations(&target, declared);
        targets.push(target);
    }
    Ok(targets)
}
