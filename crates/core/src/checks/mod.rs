//! The checks, one file for each. They are pure functions from observations to findings and excuses.

mod applies;
mod check;
mod conclude;
mod consistent;
mod destroy;
mod errors;
mod expect;
mod expected_diff;
mod explain;
mod history;
mod in_place;
mod judge;
mod keeps;
mod moved;
pub mod needs;
mod no_crash;
pub mod optional;
mod twin;
pub mod undefined;
mod untested;
mod zero_diff;

use check::Check;
pub use conclude::conclude;
pub use history::scope;
pub use judge::{Judgement, judge};

/// The checks that always run, in the order in which their findings are reported. Those of the optional ones follow.
const CHECKS: &[Check] = &[
    keeps::CHECK,
    no_crash::CHECK,
    applies::CHECK,
    consistent::CHECK,
    expect::CHECK,
    moved::CHECK,
    zero_diff::CHECK,
    twin::CHECK,
    in_place::CHECK,
    destroy::CHECK,
];

#[cfg(test)]
mod tests;
