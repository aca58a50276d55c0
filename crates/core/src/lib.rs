//! Scenarios, observations and the checks that judge them. Nothing here does I/O.
//!
//! This crate is a part of tfconform and has no stable API of its own. Depend on `tfconform`.

pub mod add_ons;
mod check_list;
pub mod checks;
pub mod error;
pub mod event;
pub mod executor;
pub mod fields;
pub mod hcl;
pub mod input;
pub mod invariant;
pub mod mask;
pub mod modules;
pub mod object;
pub mod observation;
pub mod plan;
pub mod rules;
pub mod scenario;
pub mod spec;
pub mod verdict;

/// Property tests give the same cases on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
