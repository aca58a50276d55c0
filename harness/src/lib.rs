//! A conformance harness for Terraform's Kubernetes providers.

mod cluster;
mod error;
mod event;
mod hcl;
mod host;
mod object;
mod observation;
mod scenario;
mod sync;
mod tls;
mod tools;
mod verdict;
mod version;
mod wire;
mod yaml;

/// Property tests give the same cases on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
