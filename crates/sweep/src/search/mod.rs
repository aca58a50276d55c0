//! The third stage: runs cases in batches, splits what fails, and finds candidates for findings.

pub(crate) mod candidate;
pub(crate) mod coverage;
pub(crate) mod ending;
pub(crate) mod outcome;
pub(crate) mod rejection;
pub(crate) mod review;
pub(crate) mod rounds;
pub(crate) mod sequences;
pub(crate) mod unusable;
