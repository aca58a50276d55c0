//! Spreads tasks over workers, each with a cluster of its own.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::ops::ControlFlow;
use std::sync::Arc;

use futures::future::join_all;
use tfconform_core::error::Fault;
use tfconform_core::event::Event;
use tokio::sync::Notify;

use super::{Context, Depth, Finished, Job, JobReport, Worker, evidence};

/// Work for one worker, which gives results or further tasks.
pub trait Task: Sized {
    /// A job on the cluster that it and its further tasks need.
    fn job(&self) -> &Job;

    /// The scenarios for which they give results.
    fn ids(&self) -> Vec<&str>;

    fn work(self, worker: &mut Worker<'_>) -> impl Future<Output = Worked<Self>>;
}

pub struct Worked<T> {
    pub reports: Vec<JobReport>,
    pub next: Vec<T>,
}

impl Task for Job {
    fn job(&self) -> &Job {
        self
    }

    fn ids(&self) -> Vec<&str> {
        vec![&self.scenario.id]
    }

    async fn work(self, worker: &mut Worker<'_>) -> Worked<Self> {
        Worked { reports: vec![worker.run(&self, Depth::Confirm).await], next: Vec::new() }
    }
}

/// Hands each result to `take`, until that breaks off or the run is interrupted. Returns how many never came.
pub async fn run_tasks<T: Task>(
    context: &Context,
    mut tasks: Vec<T>,
    take: impl FnMut(Finished) -> ControlFlow<()>,
) -> usize {
    let total: usize = tasks.iter().map(|task| task.ids().len()).sum();
    let (done, is_stopped, take) = (Cell::new(0), Cell::new(false), RefCell::new(take));
    while let Some(cluster_config) = tasks.first().map(|task| task.job().target.cluster_config.clone()) {
        let is_for_it = |task: &mut T| Arc::ptr_eq(&task.job().target.cluster_config, &cluster_config);
        let waiting: VecDeque<_> = tasks.extract_if(.., is_for_it).collect();
        let size = waiting.iter().map(|task| task.ids().len()).sum();
        let workers = if context.settings.keep { 1 } else { cluster_config.workers(context.settings.jobs, size) };
        let queue = Queue { waiting: RefCell::new(waiting), under_way: Cell::new(0), changed: Notify::new() };
        let work = async |_| {
            let mut worker = Worker::new(context);
            while let Some(task) = queue.next(|| is_stopped.get() || context.cancel.is_cancelled()).await {
                let doing = task.ids().first().copied().unwrap_or_default();
                context.events.send(Event::Progress { done: done.get(), total, doing });
                let Worked { reports, next } = task.work(&mut worker).await;
                for mut report in reports.into_iter().filter(|report| report.fault != Some(Fault::Interrupted)) {
                    done.set(done.get() + 1);
                    // A task may have given it another verdict than its run had.
                    if !evidence::has_evidence(&report.result) {
                        report.evidence.clear();
                    }
                    if take.borrow_mut()(report.masked(context.settings.bundle)).is_break() {
                        is_stopped.set(true);
                    }
                }
                queue.finish(next);
            }
            worker.close().await;
        };
        join_all((0..workers).map(work)).await;
    }
    total.saturating_sub(done.get())
}

struct Queue<T> {
    waiting: RefCell<VecDeque<T>>,
    under_way: Cell<usize>,
    changed: Notify,
}

impl<T> Queue<T> {
    /// Waits for as long as a task that is under way may give further ones.
    async fn next(&self, is_stopped: impl Fn() -> bool) -> Option<T> {
        while !is_stopped() {
            let task = self.waiting.borrow_mut().pop_front();
            if task.is_some() {
                self.under_way.set(self.under_way.get() + 1);
                return task;
            }
            if self.under_way.get() == 0 {
                break;
            }
            self.changed.notified().await;
        }
        None
    }

    fn finish(&self, next: Vec<T>) {
        self.waiting.borrow_mut().extend(next);
        self.under_way.set(self.under_way.get() - 1);
        self.changed.notify_waiters();
    }
}
