//! What only a sweep writes: `sweep.md`, and a scenario and a folder for each finding.

mod comparison;
mod folder;
mod markdown;
mod script;
mod store;
mod summary;

pub(crate) use comparison::ComparisonPage;
pub(crate) use store::Store;
pub(crate) use summary::Summary;
