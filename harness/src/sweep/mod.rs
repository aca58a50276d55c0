//! Makes scenarios from a provider's schema, and folds what they show into findings.

mod build;
mod campaign;
mod case;
mod catalog;
mod cells;
mod config;
mod crd;
mod drive;
mod explore;
mod fold;
mod hints;
mod learn;
mod ledger;
mod openapi;
mod pack;
mod pattern;
mod place;
mod reduce;
mod review;
mod schema;
mod seen;
mod store;
mod summary;
mod symptom;
mod tally;
mod target;

pub(crate) use catalog::Selection;
pub(crate) use drive::Sweeper;
pub(crate) use pattern::Pattern;
pub(crate) use store::Store;

#[cfg(test)]
mod tests;
