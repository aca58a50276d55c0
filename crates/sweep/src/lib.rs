//! Makes test cases from a provider's schema, runs them on a bench, and gives one finding for each cause.
//!
//! The stages are `schema`, `cases`, `search` and `causes`, and each uses only those before it. The `scheduler` leads
//! a sweep through them, and `workers` runs its tasks on the `bench`. `matrix` does so for several providers, and
//! `compare` runs the same cases on two builds. Nothing here does I/O of its own.
//!
//! This crate is a part of tfconform and has no stable API of its own. Depend on `tfconform`.

mod bench;
mod budget;
mod case_type;
mod cases;
mod causes;
mod compare;
mod matrix;
mod result;
mod scheduler;
mod schema;
mod search;
mod selection;
mod symptom;
mod workers;

pub use bench::{Bench, Cell, Seat};
pub use budget::Budget;
pub use case_type::CaseType;
pub use cases::scenario_file::{FIXTURES, ScenarioFile};
pub use causes::circumstances::Circumstances;
pub use causes::groups::Confirmation;
pub use compare::{Compared, ComparedType, Comparison, Verdict};
pub use matrix::{Early, MatrixSweep, Swept};
pub use result::{SweepFinding, SweepResult};
pub use schema::pattern::Pattern;
pub use search::coverage::BaseFailure;
pub use search::ending::CaseEnding;
pub use selection::Selection;
pub use symptom::Symptom;

/// The tag of each scenario and result of a sweep.
pub const TAG: &str = "sweep";

#[cfg(test)]
mod tests;

/// Property tests give the same cases on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
