//! The checks, one file for each. They are pure functions from observations to findings and excuses.

mod applies;
mod check;
mod conclude;
mod consistent;
pub mod control;
mod created;
pub mod data_source;
mod destroy;
pub mod drift;
mod errors;
mod expect;
mod expected_diff;
mod explain;
pub mod faithful;
mod history;
pub mod import;
mod in_place;
mod judge;
mod keeps;
pub mod needs;
pub mod neighbours;
mod no_crash;
pub mod recovery;
pub mod sensitive;
mod twin;
pub mod undefined;
pub mod unknown;
mod untested;
mod upgrade;
mod vanished;
pub mod wait;
mod zero_diff;

use check::Check;
pub use check::Need;
pub use conclude::conclude;
pub use created::{Created, LiveChange};
pub use history::scope;
pub use judge::{Judgement, judge};

macro_rules! checks {
    ($($name:ident in $file:ident, on $subject:ident: $actual:literal against $expected:literal;)+) => {
        /// Every check, in the order in which their findings are reported.
        const CHECKS: &[Check] = &[
            keeps::CHECK,
            no_crash::CHECK,
            applies::CHECK,
            consistent::CHECK,
            expect::CHECK,
            zero_diff::CHECK,
            twin::CHECK,
            in_place::CHECK,
            destroy::CHECK,
            $($file::CHECK,)+
        ];
    };
}

crate::check_list::with_optional_checks!(checks);

/// The checks that run when the optional ones in `checks` are turned on.
fn enabled(checks: &crate::invariant::Checks) -> impl Iterator<Item = &'static Check> {
    CHECKS.iter().filter(|check| check.invariants.iter().any(|invariant| checks.includes(*invariant)))
}

#[cfg(test)]
mod tests;
