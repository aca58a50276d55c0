//! Decides what may leave the machine. In a scenario with secrets, that is only what is known to be public.
//!
//! A [`Mask`] holds what is known of one scenario's values. It is the only way to get a [`Masked`] result, which is
//! what the reports take.

mod forms;
mod learn;
mod parts;
mod providers;
mod result;
mod sieve;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use serde_json::Value;

use crate::object::{leaves, plain};
pub use crate::plan::marks::HIDDEN;
pub use learn::{Seen, Stored};
pub use result::Masked;
use sieve::Sieve;

/// A shorter value would blot out parts of any text. As a finding's value it is still hidden.
pub(crate) const SHORTEST: usize = 4;

/// What is known of one scenario's values. The default is that of a scenario without secrets.
#[derive(Clone, Debug, Default)]
pub struct Mask {
    has_secrets: bool,
    /// Marked values and the data of Secrets. They are hidden even where something else prints them.
    secrets: BTreeSet<String>,
    /// The values of the sensitive variables and of `sensitive()`, which are among `secrets` too.
    declared: BTreeSet<String>,
    /// What the engine, a provider or the API server was given, and so may quote. It is hidden unless it is public.
    quotable: BTreeSet<String>,
    /// The lines of the engine's errors that may quote any result of any function.
    left_out: BTreeSet<String>,
    /// What a plan prints unmarked, what the configuration writes in the open, and what the API's schema supplies.
    public: BTreeSet<String>,
    /// The kinds, namespaces and names of objects. A secret that happens to be equal leaves them as they are.
    names: BTreeSet<String>,
    /// The names and map keys that are themselves marked.
    secret_names: BTreeSet<String>,
    /// The words of the configuration's identifiers, in lower case.
    identifiers: BTreeSet<String>,
}

/// The strings and numbers at or below a value, as text.
pub fn scalars(value: &Value) -> Vec<String> {
    let all = leaves(value).into_iter().map(|(_, leaf)| leaf);
    all.filter(|leaf| leaf.is_string() || leaf.is_number()).map(plain).collect()
}

impl Mask {
    /// Whether a secret is in play, or may be. No configuration, plan, request, object or log is then written.
    pub fn has_secrets(&self) -> bool {
        self.has_secrets
    }

    /// Hides one more text. By itself that leaves all other values as they are, as a sweep's own should be.
    pub fn learn(&mut self, secret: &str) {
        self.secrets.insert(secret.to_owned());
    }

    /// Takes in the mask of another run whose result goes into the same report.
    pub fn absorb(&mut self, other: Self) {
        self.has_secrets |= other.has_secrets;
        self.secrets.extend(other.secrets);
        self.declared.extend(other.declared);
        self.quotable.extend(other.quotable);
        self.left_out.extend(other.left_out);
        self.public.extend(other.public);
        self.names.extend(other.names);
        self.secret_names.extend(other.secret_names);
        self.identifiers.extend(other.identifiers);
    }

    /// The secrets that a text holds as they are.
    pub fn secrets_in<'a>(&'a self, text: &'a str) -> impl Iterator<Item = &'a str> {
        self.secrets.iter().map(String::as_str).filter(move |secret| secret.len() >= SHORTEST && text.contains(secret))
    }

    /// An error or a note, without the secrets, their parts, and the values that are not known to be public.
    pub fn text(&self, text: &str) -> String {
        Sieve::new(self).text(text)
    }

    /// Like [`Self::text`], with another word for each secret, so that a sweep's saved steps still differ where they did.
    pub fn numbered(&self, text: &str) -> String {
        Sieve::new(self).replace(text, |index| format!("sensitive-{}", index + 1))
    }

    /// Whether an input's value may be saved. Beside secrets only a switch may, since a chart can make one of any text.
    pub fn is_public_input(&self, value: &str) -> bool {
        !self.has_secrets || matches!(value, "true" | "false")
    }
}
