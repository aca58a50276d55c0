//! A user's own module: reading it, the copy that the engine gets, the trials of its inputs, and their verdicts. Nothing
//! here does I/O: files come from a `Source`, and scenarios go to an `Executor`.
//!
//! This crate is a part of tfconform and has no stable API of its own. Depend on `tfconform`.

mod bundle;
mod campaign;
mod code;
mod connection;
mod constants;
mod copy;
mod edition;
mod examples;
mod files;
mod inputs;
mod locate;
mod mock_file;
mod mocks;
mod module;
mod moved;
mod providers;
mod refusals;
mod request;
mod revision;
mod scenarios;
mod switches;
mod tree;
mod trials;
mod types;
mod variables;
mod verdict;
mod versions;

use tfconform_core::error::{Error, InputError};

pub use bundle::Bundle;
pub use campaign::{Campaign, Progress, Task};
pub use mock_file::MockFile;
pub use module::{Module, ModuleTrial};
pub use request::{Assignment, EarlierRevision, Engines, Request};
pub use revision::Earlier;
pub use trials::{Trial, TrialKind};

/// The tag of every scenario that is generated from a module.
pub const TAG: &str = "module";

fn all_or_errors(errors: Vec<InputError>) -> Result<(), Error> {
    if errors.is_empty() { Ok(()) } else { Err(Error::Input(errors)) }
}

/// Such as `` `a`, `b` ``.
fn listed<T: std::fmt::Display>(names: impl IntoIterator<Item = T>) -> String {
    names.into_iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests;
