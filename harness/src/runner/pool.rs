//! Spreads jobs over workers, each with a cluster of its own.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::ops::ControlFlow;
use std::sync::Arc;

use futures::future::join_all;

use super::{Context, Depth, Job, Lab, Trial};
use crate::error::Fault;
use crate::event::Event;

/// Hands each finished trial to `take`, until that breaks off or the run is interrupted. Returns how many never ended.
pub(crate) async fn run_all(
    context: &Context,
    mut jobs: Vec<Job>,
    take: impl FnMut(Trial) -> ControlFlow<()>,
) -> usize {
    let (total, done, stopped, take) = (jobs.len(), Cell::new(0), Cell::new(false), RefCell::new(take));
    while let Some(recipe) = jobs.first().map(|job| job.target.recipe.clone()) {
        let queue: VecDeque<_> = jobs.extract_if(.., |job| Arc::ptr_eq(&job.target.recipe, &recipe)).collect();
        let workers = if context.settings.keep { 1 } else { recipe.workers(context.settings.jobs, queue.len()) };
        let queue = RefCell::new(queue);
        let next = || queue.borrow_mut().pop_front().filter(|_| !stopped.get() && !context.cancel.is_cancelled());
        let work = async |_| {
            let mut lab = Lab::new(context);
            while let Some(job) = next() {
                context.events.send(Event::Progress { done: done.get(), total, doing: &job.scenario.id });
                let trial = lab.trial(&job, Depth::Confirm).await;
                if trial.fault != Some(Fault::Interrupted) {
                    done.set(done.get() + 1);
                    stopped.set(take.borrow_mut()(trial).is_break() || stopped.get());
                }
            }
            lab.close().await;
        };
        join_all((0..workers).map(work)).await;
    }
    total - done.get()
}
