//! What a sweep runs its scenarios on, and how it keeps several clusters busy.

use std::cell::{self, RefCell};

use futures::future::join_all;
use serde_json::Value;
use tfconform_core::error::Fault;
use tfconform_core::executor::{JobReport, Purpose};
use tfconform_core::observation::{Behaviour, Probes};
use tfconform_core::verdict::ScenarioResult;
use tokio::sync::Notify;

use crate::cases::scenario_file::ScenarioFile;

/// One provider with one engine and one kind of cluster, by its position in the bench's matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cell(pub usize);

/// One of the clusters that run side by side. It starts when it is first needed, and runs one scenario at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Seat(pub usize);

/// The engines, providers and clusters of a sweep. An error of a method ends the sweep. A fault that concerns only
/// one scenario belongs in what the method returns.
pub trait Bench {
    /// A result with the cell's labels and nothing else.
    fn blank(&self, cell: Cell) -> ScenarioResult;

    fn simulates_nodes(&self, cell: Cell) -> bool;

    /// How many seats to use for about as much work as this many written scenarios.
    fn seats(&self, cell: Cell, scenarios: usize) -> usize;

    /// Tells the user something that is no verdict.
    fn say(&self, note: &str);

    /// The provider's entry in the engine's `providers schema -json`. This starts no cluster.
    fn provider_schema(&self, cell: Cell) -> impl Future<Output = Result<Value, Fault>>;

    /// The API server's OpenAPI document at `path`, if it serves one.
    fn openapi(&self, cell: Cell, path: &str) -> impl Future<Output = Result<Option<Value>, Fault>>;

    fn run(
        &self,
        seat: Seat,
        cell: Cell,
        scenario: &ScenarioFile,
        purpose: Purpose,
    ) -> impl Future<Output = Result<JobReport, Fault>>;

    /// Records what an old build and a new one do with their scenarios, which differ at most in syntax.
    fn observe(
        &self,
        seat: Seat,
        builds: [(Cell, &ScenarioFile); 2],
        probes: &Probes,
        purpose: Purpose,
    ) -> impl Future<Output = Result<[Behaviour; 2], Fault>>;
}

/// Has each seat `work` on what it can `take`, until there is nothing to take and no work under way that may give more.
/// The seats take turns on one thread. The first fault ends the taking, and is returned.
pub(crate) async fn share_out<T>(
    seats: usize,
    take: impl Fn(Seat) -> Option<T>,
    work: impl AsyncFn(Seat, T) -> Result<(), Fault>,
) -> Result<(), Fault> {
    let busy = cell::Cell::new(0_usize);
    let returned = Notify::new();
    let ended = RefCell::new(Ok(()));
    let occupy = async |seat: Seat| {
        while ended.borrow().is_ok() {
            let Some(task) = take(seat) else {
                if busy.get() == 0 {
                    return;
                }
                returned.notified().await;
                continue;
            };
            busy.set(busy.get() + 1);
            let worked = work(seat, task).await;
            if ended.borrow().is_ok() {
                ended.replace(worked).ok();
            }
            busy.set(busy.get() - 1);
            returned.notify_waiters();
        }
    };
    join_all((0..seats.max(1)).map(Seat).map(occupy)).await;
    ended.into_inner()
}
