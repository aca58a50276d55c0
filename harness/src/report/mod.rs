//! Reporters: the only code that prints, and all that goes into `--out`.
//!
//! Results arrive masked, but their text is the user's or the provider's, so each format escapes it.

mod again;
mod annotation;
mod causes;
mod console;
mod fates;
mod grid;
mod headline;
mod html;
mod junit;
mod legend;
mod markdown;
mod module;
mod out;
pub(crate) mod saved;
pub(crate) mod sweep;
mod text;
mod transcript;
pub(crate) mod withheld;

pub(crate) use self::console::Console;
pub(crate) use again::Invocation;
pub(crate) use legend::Legend;
pub(crate) use out::{FINDINGS, Kind, OutFolder, RESULTS, replace};
pub(crate) use text::needs_attention;
pub(crate) use transcript::{Blessing, explain};

#[cfg(test)]
pub(crate) mod samples;
#[cfg(test)]
mod tests;
