//! The last stage: groups candidates by cause, and confirms one of each group alone.

pub(crate) mod assign;
pub(crate) mod blame;
pub(crate) mod circumstances;
pub(crate) mod copies;

pub(crate) mod groups;
mod origin;
pub(crate) mod reduce;
pub(crate) mod resolve;
pub(crate) mod triage;
