//! Runs the sweep of one provider on as many workers as the executor allows.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use futures::future::join_all;
use tfconform_core::error::{Error, Fault};
use tfconform_core::event::{Event, Events};
use tfconform_core::verdict::Shard;
use tokio::sync::Notify;

use crate::Budget;
use crate::causes::assign::Assignment;
use crate::causes::groups::{Confirmation, SeparateIds};
use crate::executor::{Execution, Executor, Worker};
use crate::result::SweepResult;
use crate::scheduler::{End, Scheduler, Task};
use crate::schema::{openapi, provider};
use crate::search::rejection::RejectionParser;
use crate::selection::{Selection, TargetPlan};

/// About this many cases take as long as one written scenario.
const CASES_PER_SCENARIO: usize = 8;

/// Older providers list every definition at each call for a custom resource, and allow themselves 5 requests a second in
/// each process. Such cases mostly wait, so they are worth more workers.
const CUSTOM_WEIGHT: usize = 256;

/// The sweep of one provider.
pub struct Sweep<'a> {
    pub selection: &'a Selection,
    pub shard: Option<Shard>,
    pub separate: &'a SeparateIds,
    pub events: &'a Events,
    pub budget: Option<Budget>,
}

impl Sweep<'_> {
    /// Sweeps the executor's provider, and hands each finding to `found` as soon as it is confirmed.
    ///
    /// Once the work has begun there is a result, and with it the fault that ended the sweep early, if one did.
    pub async fn run<E: Executor>(
        &self,
        executor: &E,
        found: impl FnMut(&Confirmation, <E::Worker as Worker>::Evidence) -> Result<(), Fault>,
    ) -> Result<(SweepResult, Option<Fault>), Error> {
        let parser = RejectionParser::new().map_err(Fault::doing("compile a pattern"))?;
        let mut first = executor.worker();
        let plans = match self.plan(executor, &mut first).await {
            Ok(plans) => plans,
            Err(error) => {
                first.close().await;
                return Err(error);
            }
        };
        let weight = |plan: &TargetPlan| plan.cases.len() * if plan.target.zero_values { CUSTOM_WEIGHT } else { 1 };
        let scenarios = plans.iter().map(weight).sum::<usize>().div_ceil(CASES_PER_SCENARIO);
        let assignment = Assignment { hints: &self.selection.hints, separate: self.separate };
        let pool = WorkerPool {
            events: self.events,
            scheduler: RefCell::new(Scheduler::new(plans, &parser, assignment, self.budget)),
            found: RefCell::new(found),
            busy: Cell::new(0),
            done: Cell::new(0),
            returned: Notify::new(),
            fault: RefCell::new(None),
        };
        let workers = std::iter::once(first).chain((1..executor.parallelism(scenarios)).map(|_| executor.worker()));
        let end = |index| if index == 1 { End::Last } else { End::First };
        join_all(workers.enumerate().map(|(index, worker)| pool.work(worker, end(index)))).await;
        Ok((pool.scheduler.into_inner().close(), pool.fault.into_inner()))
    }

    /// The names that the user gave are checked against the provider's schema before a cluster starts.
    async fn plan<E: Executor>(&self, executor: &E, worker: &mut E::Worker) -> Result<Vec<TargetPlan>, Error> {
        let Self { selection, shard, .. } = self;
        let declared = provider::resource_types(&executor.provider_schema().await?)
            .map_err(Fault::doing("read the provider's schema"))?;
        let mut documents = BTreeMap::new();
        let mut targets = Vec::new();
        for name in selection.types(&declared)? {
            let path = selection.openapi_path(&name);
            if let Some(path) = path.as_ref().filter(|path| !documents.contains_key(*path)) {
                let document = worker.openapi(path).await?.map(serde_json::from_value::<openapi::Document>).transpose();
                documents.insert(path.clone(), document.map_err(Fault::doing("read the API server's OpenAPI"))?);
            }
            let api = path.and_then(|path| documents.get(&path)?.as_ref());
            let mut target = selection.target(&name, &declared[&name], api);
            target.beside = selection.beside(&name, &declared);
            targets.push(target);
        }
        Ok(selection.plans(targets, |digest| shard.is_none_or(|shard| shard.takes(digest as u32 as usize))))
    }
}

/// What the workers of one sweep share. They take turns on one thread.
struct WorkerPool<'a, F> {
    events: &'a Events,
    scheduler: RefCell<Scheduler<'a>>,
    found: RefCell<F>,
    /// How many tasks are running.
    busy: Cell<usize>,
    /// The most progress so far. A case that has to run again does not take it back.
    done: Cell<usize>,
    returned: Notify,
    fault: RefCell<Option<Fault>>,
}

impl<F> WorkerPool<'_, F> {
    async fn work<W: Worker>(&self, mut worker: W, end: End)
    where
        F: FnMut(&Confirmation, W::Evidence) -> Result<(), Fault>,
    {
        while let Some(task) = self.next(end).await {
            self.busy.update(|busy| busy + 1);
            self.report_progress(&task);
            let ended = worker.run(&task.file, task.purpose()).await.and_then(|execution| {
                let Execution { result, observed, experiments, evidence } = execution;
                let mut scheduler = self.scheduler.borrow_mut();
                let confirmation = scheduler.absorb(task, result, &observed, &experiments);
                confirmation.map_or(Ok(()), |confirmation| self.found.borrow_mut()(confirmation, evidence))
            });
            if let Err(fault) = ended {
                self.fault.borrow_mut().get_or_insert(fault);
            }
            self.busy.update(|busy| busy - 1);
            self.returned.notify_waiters();
        }
        worker.close().await;
    }

    async fn next(&self, end: End) -> Option<Task> {
        while self.fault.borrow().is_none() {
            let task = self.scheduler.borrow_mut().take(end, std::time::Instant::now());
            if task.is_some() || self.busy.get() == 0 {
                return task;
            }
            self.returned.notified().await;
        }
        None
    }

    fn report_progress(&self, task: &Task) {
        let (done, total) = self.scheduler.borrow().progress();
        self.done.update(|most| most.max(done));
        self.events.send(Event::Progress { done: self.done.get(), total, doing: &task.file.id });
    }
}
