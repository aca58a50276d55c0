//! Spreads jobs over workers, each with a cluster of its own.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::ops::ControlFlow;
use std::sync::Arc;

use futures::future::join_all;
use tfconform_core::error::Fault;
use tfconform_core::event::Event;

use super::{Context, Depth, Finished, Job, Worker};

/// Hands each finished trial to `take`, until that breaks off or the run is interrupted. Returns how many never ended.
pub async fn run_all(context: &Context, mut jobs: Vec<Job>, take: impl FnMut(Finished) -> ControlFlow<()>) -> usize {
    let (total, done, stopped, take) = (jobs.len(), Cell::new(0), Cell::new(false), RefCell::new(take));
    while let Some(cluster_config) = jobs.first().map(|job| job.target.cluster_config.clone()) {
        let queue: VecDeque<_> =
            jobs.extract_if(.., |job| Arc::ptr_eq(&job.target.cluster_config, &cluster_config)).collect();
        let workers =
            if context.settings.keep { 1 } else { cluster_config.workers(context.settings.jobs, queue.len()) };
        let queue = RefCell::new(queue);
        let next = || queue.borrow_mut().pop_front().filter(|_| !stopped.get() && !context.cancel.is_cancelled());
        let work = async |_| {
            let mut worker = Worker::new(context);
            while let Some(job) = next() {
                context.events.send(Event::Progress { done: done.get(), total, doing: &job.scenario.id });
                let report = worker.run(&job, Depth::Confirm).await;
                if report.fault != Some(Fault::Interrupted) {
                    done.set(done.get() + 1);
                    stopped.set(take.borrow_mut()(report.masked(context.settings.bundle)).is_break() || stopped.get());
                }
            }
            worker.close().await;
        };
        join_all((0..workers).map(work)).await;
    }
    total - done.get()
}
