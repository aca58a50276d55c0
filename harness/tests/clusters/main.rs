//! The cluster back ends: one contract for all four, and then what is special to each.
//!
//! kind and k3s need privileges and an image registry, so stand-ins (`stand-ins/`) take their place wherever a cluster
//! has to come up. Tests that need Docker are ignored where it, or busybox, is missing.

#![allow(clippy::unwrap_used, clippy::expect_used)]

mod containers;
mod contract;
mod credentials;
mod docker;
mod engine;
mod existing;
mod node;
mod rehearsal;
mod setup;
mod shared;
#[path = "../support/mod.rs"]
mod support;

use libtest_mimic::{Arguments, Completion, Trial};

use setup::{Backend, Setup, scenario};

/// The tests that `cargo test` runs, beside those of `engine`. The others are slow, and run with `.ci/slow`.
const QUICK_TESTS: [&str; 4] = [
    "contract::Kubeconfig::gives_verdicts_and_tears_down",
    "what_was_there_is_untouched",
    "containers::no_docker",
    "rehearsal::the_scenarios_that_wait_pass_the_gate",
];

fn main() -> std::process::ExitCode {
    #[allow(deprecated)]
    let _ = rustls::crypto::ring::default_provider().install_default();
    if let Some(kubeconfig) = std::env::var_os(node::KUBECONFIG_VARIABLE) {
        node::run(kubeconfig.as_ref(), &Default::default());
        return std::process::ExitCode::SUCCESS;
    }
    let mut trials = Vec::new();
    for backend in [Backend::Local, Backend::Kubeconfig, Backend::K3sStandIn, Backend::KindStandIn] {
        for (name, test) in contract::TESTS {
            let name = format!("contract::{backend:?}::{name}");
            trials.push(trial(&name, backend.needs_docker(), move || test(&Setup::new(backend))));
        }
    }
    let on_an_image: Tests = &tests![
        rehearsal::the_image_builds,
        rehearsal::a_sweep_that_was_blessed_on_local_passes_its_gate_on_k3s,
        rehearsal::the_whole_suite_passes_the_gate_on_k3s
    ];
    trials.extend(containers::TESTS.iter().chain(on_an_image).map(|(name, test)| trial(name, true, test)));
    let others = [
        shared::TESTS,
        credentials::TESTS,
        &tests![containers::no_docker, workloads_roll_out_on_local, rehearsal::the_scenarios_that_wait_pass_the_gate],
    ];
    trials.extend(others.concat().into_iter().map(|(name, test)| trial(name, false, test)));
    trials.extend(engine::TESTS.iter().map(|(name, test)| trial(name, false, test).with_ignored_flag(false)));
    assert!(QUICK_TESTS.iter().all(|name| trials.iter().any(|trial| trial.name() == *name)));
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

/// Functions, each with its name.
macro_rules! tests {
    ($($test:path),* $(,)?) => { [$((stringify!($test), $test as _)),*] };
}
use tests;

type Tests = &'static [(&'static str, fn())];

fn trial(name: &str, needs_docker: bool, test: impl FnOnce() + Send + 'static) -> Trial {
    let trial = Trial::ignorable_test(name, move || {
        if needs_docker && !docker::is_there() {
            return Ok(Completion::ignored_with("needs Docker and busybox-static"));
        }
        test();
        Ok(Completion::Completed)
    });
    trial.with_ignored_flag(!QUICK_TESTS.contains(&name))
}

fn workloads_roll_out_on_local() {
    Setup::new(Backend::Local).run(&[&scenario("rollouts.yaml")]).assert_exit(0);
}
