//! The verdicts are the same whether a field is a block or an attribute, and a move to a `_v1` type is judged.
//!
//! No build of the provider's 4.0 is at hand, so all of this runs on a stand-in for it.

#![allow(clippy::unwrap_used, clippy::expect_used)]

mod modules;
mod moves;
#[path = "../support/relay.rs"]
mod relay;
mod scenarios;
mod stand_in;
#[path = "../support/mod.rs"]
mod support;
mod sweeps;

use std::process::ExitCode;

use clap::ValueEnum;
use libtest_mimic::{Arguments, Trial};

use stand_in::Flaw;
use support::{Ran, Sandbox};

const REAL: &str = "kubernetes@3.1.0";

macro_rules! trials {
    ($($test:path),* $(,)?) => {
        [$(Trial::test(stringify!($test), || {
            $test();
            Ok(())
        })),*]
    };
}

fn main() -> ExitCode {
    relay::serve_if_asked(|arguments| {
        let flaw = arguments.first().map(|name| Flaw::from_str(name, false).unwrap());
        move |method: &str, request| stand_in::handle(flaw, method, request)
    });
    let quick = trials![
        scenarios::each_built_in_one_that_has_a_changed_field_takes_any_syntax,
        scenarios::a_failure_has_its_remedy_and_files_in_the_new_syntax,
        modules::one_in_the_old_syntax_is_at_fault_itself,
        moves::an_error_after_the_provider_has_agreed_is_no_refusal,
    ];
    let slow = trials![
        scenarios::the_built_in_ones_give_their_known_findings,
        scenarios::the_remedies_work,
        modules::one_in_the_new_syntax_has_the_same_finding,
        sweeps::a_changed_field_has_the_same_findings_and_an_earlier_state_is_checked,
        sweeps::a_comparison_has_one_finding_for_each_changed_shape,
        moves::one_that_the_real_provider_refuses_passes,
        moves::an_error_after_the_new_build_has_agreed_is_a_regression,
        moves::an_answer_without_a_state_is_no_pass,
        moves::each_instance_is_judged_unless_the_settings_change_too,
        moves::one_that_plans_a_replacement_is_found,
        moves::one_that_loses_a_value_is_a_regression,
    ];
    let trials = quick.into_iter().chain(slow.map(|trial| trial.with_ignored_flag(true)));
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit_code()
}

/// A sandbox in which [`relay::PROVIDER`] is the stand-in.
fn with_stand_in(flaw: Option<Flaw>) -> Sandbox {
    let sandbox = Sandbox::new();
    let flaw = flaw.and_then(|flaw| flaw.to_possible_value());
    relay::install(&sandbox, flaw.as_ref().map_or("", |flaw| flaw.get_name()));
    sandbox
}

/// `paths` follow the `words`, and may have spaces.
fn run(sandbox: &Sandbox, words: &str, paths: &[String]) -> Ran {
    let arguments = words.split_whitespace().chain(paths.iter().map(String::as_str)).chain(["--jobs", "1"]);
    sandbox.run(&arguments.collect::<Vec<_>>())
}

/// The ids of the results with this outcome, in the order of the alphabet.
fn ids<'a>(ran: &'a Ran, outcome: &str) -> Vec<&'a str> {
    let results = ran.results().iter().filter(|result| result["outcome"] == outcome);
    let mut ids: Vec<&str> = results.map(|result| result["scenario"].as_str().unwrap()).collect();
    ids.sort_unstable();
    ids
}
