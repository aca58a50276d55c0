//! A conformance harness for Terraform's Kubernetes providers.

mod cli;
mod cluster;
mod engine;
mod error;
mod event;
mod gate;
mod hcl;
mod host;
mod invariants;
mod known;
mod mask;
mod object;
mod observation;
mod report;
mod runner;
mod scenario;
mod sweep;
mod sync;
mod testing;
mod tls;
mod tools;
mod verdict;
mod version;
mod wire;
mod yaml;

#[doc(hidden)]
pub use cli::main;
pub use testing::Suite;

/// Property tests give the same cases on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
