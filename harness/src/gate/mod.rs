//! Questions that take more than one run to answer. All of it is pure: the commands in `cli` do the running.

pub(crate) mod bisect;
pub(crate) mod compare;
pub(crate) mod merge;
