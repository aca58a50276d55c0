//! The types that `build.rs` generates from `proto/plugin.proto`.

// The definition has a few values that no code names.
#![allow(dead_code)]

include!(concat!(env!("OUT_DIR"), "/plugin.rs"));
