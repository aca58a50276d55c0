//! Reads what users write: their files, YAML and regular expressions.

pub mod pattern;
pub mod source;
pub mod yaml;
