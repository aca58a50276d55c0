//! What the file of `--mocks` gives. `mocks/file.rs` reads it.

use tfconform_core::error::Place;
use tfconform_core::modules::target::Target;

#[derive(Clone, Debug, Default)]
pub struct MockFile {
    /// No two have the same subject.
    pub(crate) entries: Vec<Entry>,
}

#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub subject: Subject,
    /// An expression for an object. It refers to nothing, and may call functions.
    pub values: String,
    pub place: Place,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Subject {
    /// `TYPE` or `data.TYPE`.
    Type(String),
    /// A resource or a data source.
    Block(Target),
    Module(Target),
}
