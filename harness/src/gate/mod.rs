//! Compares, bisects and merges the results of several runs. The commands in `cli` make those runs.

pub(crate) mod bisect;
pub(crate) mod compare;
pub(crate) mod halving;
pub(crate) mod merge;
pub(crate) mod types;
