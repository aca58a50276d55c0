//! Runs a scenario with a real engine, provider and cluster, and records observations.
//!
//! This crate is a part of tfconform and has no stable API of its own. Depend on `tfconform`.

pub mod cluster;
mod engine;
pub mod files;
pub mod host;
pub mod protobuf;
pub mod run;
pub mod sync;
mod tls;
pub mod tools;
mod wire;
