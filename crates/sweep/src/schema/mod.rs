//! The first stage: the fields of a resource type, and what the provider, OpenAPI and the hints say about them.

pub(crate) mod field;
pub(crate) mod hint;
pub(crate) mod hints;
pub(crate) mod openapi;
pub(crate) mod path;
pub(crate) mod pattern;
pub(crate) mod provider;
pub(crate) mod valid_values;
