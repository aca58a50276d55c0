//! What a sweep needs from whoever runs its scenarios.

use serde_json::Value;
use tfconform_core::checks::optional::Experiments;
use tfconform_core::error::Fault;
pub use tfconform_core::executor::Purpose;
use tfconform_core::observation::Observations;
use tfconform_core::verdict::ScenarioResult;

use crate::cases::scenario_file::ScenarioFile;

/// Runs scenarios with one provider, on one kind of cluster.
pub trait Executor {
    type Worker: Worker;

    /// The provider's entry in the engine's `providers schema -json`. This starts no cluster.
    fn provider_schema(&self) -> impl Future<Output = Result<Value, Fault>>;

    /// How many workers to use for about as much work as this many written scenarios.
    fn parallelism(&self, scenarios: usize) -> usize;

    fn worker(&self) -> Self::Worker;
}

/// Runs one scenario at a time, on a cluster of its own that it starts when it is first needed.
pub trait Worker {
    /// What the caller wants to have back with each confirmed finding. The sweep does not look at it.
    type Evidence;

    /// The API server's OpenAPI document at `path`, if it serves one.
    fn openapi(&mut self, path: &str) -> impl Future<Output = Result<Option<Value>, Fault>>;

    /// An error ends the sweep. A fault that concerns only this scenario belongs in its result.
    fn run(
        &mut self,
        scenario: &ScenarioFile,
        purpose: Purpose,
    ) -> impl Future<Output = Result<Execution<Self::Evidence>, Fault>>;

    /// Stops the cluster.
    fn close(self) -> impl Future<Output = ()>;
}

/// One run of a scenario.
pub struct Execution<E> {
    pub result: ScenarioResult,
    pub observed: Observations,
    pub experiments: Experiments,
    pub evidence: E,
}
