//! Scenarios, observations and the checks that judge them. Nothing here does I/O.
//!
//! This crate is a part of tfconform and has no stable API of its own. Depend on `tfconform`.

pub mod address;
pub mod attribute;
mod beside;
mod check_list;
pub mod checks;
mod defects;
pub mod error;
pub mod event;
pub mod excuse;
pub mod executor;
pub mod fact;
pub mod fate;
pub mod fields;
pub mod hcl;
pub mod invariant;
pub mod made_up;
mod marks;
pub mod mask;
pub mod mock;
pub mod moves;
pub mod object;
pub mod observation;
pub mod outcome;
pub mod pattern;
mod plan_kind;
pub mod policy;
pub mod project;
pub mod rules;
pub mod scenario;
pub mod signature;
pub mod source;
pub mod spec;
pub mod triage;
pub mod verdict;
mod verdict_facts;
mod verdict_file;
pub mod version;
pub mod yaml;

/// Property tests give the same cases on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
