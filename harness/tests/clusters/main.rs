//! The cluster back ends: one contract for all four, and then what is special to each.
//!
//! kind and k3s need privileges and an image registry, so stand-ins (`stand-ins/`) take their place wherever a cluster
//! has to come up. Tests that need Docker are ignored where it, or busybox, is missing.

#![allow(clippy::unwrap_used, clippy::expect_used)]

mod apart;
mod bench;
mod containers;
mod contract;
mod credentials;
mod docker;
mod shared;
#[path = "../support/mod.rs"]
mod support;

use libtest_mimic::{Arguments, Trial};

use bench::{Backend, Bench, scenario};

fn main() -> std::process::ExitCode {
    #[allow(deprecated)]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let no_docker = !docker::is_there();
    let mut trials = Vec::new();
    for backend in [Backend::Local, Backend::Kubeconfig, Backend::K3sStandIn, Backend::KindStandIn] {
        for (name, test) in contract::TESTS {
            let trial = trial(&format!("contract::{backend:?}::{name}"), move || test(&Bench::new(backend)));
            trials.push(trial.with_ignored_flag(no_docker && backend.needs_docker()));
        }
    }
    trials.extend(containers::TESTS.iter().map(|(name, test)| trial(name, test).with_ignored_flag(no_docker)));
    let others = [shared::TESTS, credentials::TESTS, &tests![containers::no_docker, workloads_roll_out_on_local]];
    trials.extend(others.concat().into_iter().map(|(name, test)| trial(name, test)));
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

/// Functions, each with its name.
macro_rules! tests {
    ($($test:path),* $(,)?) => { [$((stringify!($test), $test as _)),*] };
}
use tests;

type Tests = &'static [(&'static str, fn())];

fn trial(name: &str, test: impl FnOnce() + Send + 'static) -> Trial {
    Trial::test(name, || {
        test();
        Ok(())
    })
}

fn workloads_roll_out_on_local() {
    Bench::new(Backend::Local).run(&[&scenario("rollouts.yaml")]).assert_exit(0);
}
