//! The second stage: the configurations that exercise each field, packed into objects and root modules.

pub(crate) mod batch;
pub(crate) mod build;
pub(crate) mod case;
pub(crate) mod check_group;
pub(crate) mod company;
pub(crate) mod config;
pub(crate) mod crd;
pub(crate) mod file_name;
pub(crate) mod generate;
pub(crate) mod particular;
pub(crate) mod scenario_file;
pub(crate) mod sequence;
pub(crate) mod siblings;
pub(crate) mod target;
pub(crate) mod transitions;
