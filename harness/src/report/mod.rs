//! Reporters: the only code that prints, and all that goes into `--out`.
//!
//! Results arrive masked, but their text is the user's or the provider's, so each format escapes it.

mod annotation;
mod console;
mod fates;
mod grid;
mod html;
mod junit;
mod markdown;
mod module;
mod out;
pub(crate) mod saved;
pub(crate) mod sweep;
mod text;

pub(crate) use self::console::{Console, explain};
pub(crate) use out::{FINDINGS, Kind, OutFolder, RESULTS, replace};

#[cfg(test)]
pub(crate) mod samples;
#[cfg(test)]
mod tests;
