//! Runs the jobs of a command. A written scenario goes to the runner as it is, and a module drives the runner itself.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;
use std::rc::Rc;
use std::sync::Arc;

use tfconform_core::add_ons::foreign_kinds::plural;
use tfconform_core::error::Fault;
use tfconform_core::event::Event;
use tfconform_core::executor::{Executor, Explored, FreshPlans, JobReport, Purpose};
use tfconform_core::invariant::Checks;
use tfconform_core::object::ObjectId;
use tfconform_core::scenario::Scenario;
use tfconform_core::verdict::outcome::Ending;
use tfconform_module::{Campaign, Progress};
use tfconform_runner::run::{self as runner, Context, Depth, Driver, Finished, Job, Worked, Worker, run_tasks};

use crate::suite::Trials;

/// Whether a module's finding counts if it is a known fault of the provider that no module can avoid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unavoidable {
    Excused,
    /// As where two providers are compared.
    Counts,
}

/// Hands each result to `take`, until that breaks off or the run is interrupted. Returns how many never came.
pub(crate) async fn run_all(
    context: &Context,
    jobs: Vec<Job>,
    trials: &Trials,
    unavoidable: Unavoidable,
    take: impl FnMut(Finished) -> ControlFlow<()>,
) -> usize {
    run_tasks(context, tasks(jobs, trials, unavoidable), take).await
}

/// Runs one job on a worker that the caller keeps.
pub(crate) async fn run_one(worker: &mut Worker<'_>, job: Job, trials: &Trials) -> Option<JobReport> {
    let mut open = tasks(vec![job], trials, Unavoidable::Counts);
    while let Some(task) = open.pop() {
        let Worked { mut reports, next } = runner::Task::work(task, worker).await;
        if let Some(report) = reports.pop() {
            return Some(report);
        }
        open.extend(next);
    }
    None
}

enum Task {
    Written(Job),
    OfModule(Rc<Cell>, tfconform_module::Task),
}

/// The jobs of one module in one cell of the matrix.
struct Cell {
    campaign: Campaign,
    /// They differ only in their scenarios.
    first: Job,
    /// The notes that the user has had from any cell.
    said: Rc<RefCell<BTreeSet<String>>>,
}

fn tasks(jobs: Vec<Job>, trials: &Trials, unavoidable: Unavoidable) -> Vec<Task> {
    let (mut tasks, mut cells) = (Vec::new(), BTreeMap::new());
    for job in jobs {
        let Some(of_module) = trials.get(&job.scenario.id) else {
            tasks.push(Task::Written(job));
            continue;
        };
        let blank = job.result(Ending::Finished);
        let key = (Arc::as_ptr(&of_module.module), blank.provider, blank.engine, blank.cluster);
        let (_, _, own) = cells.entry(key).or_insert_with(|| (&of_module.module, job, Vec::new()));
        own.push(of_module.trial.clone());
    }
    let said = Rc::new(RefCell::new(BTreeSet::new()));
    for (module, first, own) in cells.into_values() {
        let labels: Vec<_> = first.earlier_providers().iter().map(|provider| provider.label.clone()).collect();
        let earlier = (!first.upgrade_from.is_empty()).then(|| labels.join("+"));
        let blank = first.result(Ending::Finished);
        let campaign = Campaign::new(module.clone(), blank, earlier, unavoidable == Unavoidable::Excused);
        let cell = Rc::new(Cell { campaign, first, said: said.clone() });
        tasks.extend(Campaign::tasks(own).into_iter().map(|task| Task::OfModule(cell.clone(), task)));
    }
    tasks
}

impl runner::Task for Task {
    fn job(&self) -> &Job {
        match self {
            Self::Written(job) => job,
            Self::OfModule(cell, _) => &cell.first,
        }
    }

    fn ids(&self) -> Vec<&str> {
        match self {
            Self::Written(job) => job.ids(),
            Self::OfModule(_, task) => task.ids(),
        }
    }

    async fn work(self, worker: &mut Worker<'_>) -> Worked<Self> {
        match self {
            Self::Written(job) => Worked { reports: job.work(worker).await.reports, next: Vec::new() },
            Self::OfModule(cell, task) => {
                let Progress { reports, next } =
                    cell.campaign.work(task, &mut CellExecutor { cell: &cell, worker }).await;
                Worked { reports, next: next.into_iter().map(|task| Self::OfModule(cell.clone(), task)).collect() }
            }
        }
    }
}

struct CellExecutor<'a, 'c> {
    cell: &'a Cell,
    worker: &'a mut Worker<'c>,
}

impl CellExecutor<'_, '_> {
    fn job(&self, scenario: Scenario) -> Job {
        Job { scenario: Arc::new(scenario), ..self.cell.first.clone() }
    }
}

impl Executor for CellExecutor<'_, '_> {
    async fn run(&mut self, scenario: Scenario, purpose: Purpose) -> JobReport {
        let depth = match purpose {
            Purpose::Search => Depth::Search(Driver::Engine),
            Purpose::Confirm => Depth::Confirm,
        };
        self.worker.run(&self.job(scenario), depth).await
    }

    async fn plan(&mut self, scenario: Scenario) -> Result<FreshPlans, Fault> {
        self.worker.plan(&self.job(scenario)).await
    }

    async fn explore(&mut self, scenario: Scenario) -> Result<Explored, Fault> {
        self.worker.explore(&self.job(scenario)).await
    }

    fn checks(&self) -> Checks {
        self.worker.context().settings.checks.clone()
    }

    async fn has(&mut self, id: &ObjectId) -> Result<bool, Fault> {
        let cluster = self.worker.cluster(&self.cell.first.target.cluster_config).await.map_err(|it| it.fault)?;
        let root = if id.group.is_empty() { "/api".to_owned() } else { format!("/apis/{}", id.group) };
        let scope = if id.namespace.is_empty() { String::new() } else { format!("/namespaces/{}", id.namespace) };
        Ok(cluster.api.get(&format!("{root}/v1{scope}/{}/{}", plural(&id.kind), id.name)).await?.is_some())
    }

    fn say(&self, note: &str) {
        if self.cell.said.borrow_mut().insert(note.to_owned()) {
            self.worker.context().events.send(Event::Note(note));
        }
    }

    fn takes_short_cuts(&self) -> bool {
        !self.worker.context().settings.fresh_provider
    }
}
