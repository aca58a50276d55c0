//! The checks that can be turned off. The runner makes experiments for them after the scenario, and they judge those.
//!
//! Each has a file with three items: `ABOUT`, the `Run` that the runner records of one experiment, and `judge`.

pub mod control;
mod created;
mod form;
pub mod shape;
pub mod vanished;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::check::{Report, StepContext};
use crate::invariant::Invariant;
use crate::observation::Observations;
use crate::verdict::excuse::Unchecked;
pub use created::{Created, LiveChange};
pub use form::{About, Needs};
use form::{Entry, Seen};

/// What the runner records of one experiment. Each check has a type of its own.
pub trait Run: Sized {
    fn entries(experiments: &mut Experiments) -> &mut Vec<Entry<Self>>;
}

macro_rules! optional_checks {
    ($($name:ident in $file:ident;)+) => {
        $(pub mod $file;)+

        /// All that the runner saw for the optional checks. Nothing in it is masked yet.
        #[derive(Clone, Debug, Default, Serialize, Deserialize)]
        #[serde(default)]
        pub struct Experiments {
            /// The fresh creates that experiments started from.
            #[serde(skip_serializing_if = "Vec::is_empty")]
            creates: Vec<Arc<Created>>,
            /// The experiments that could not be made.
            #[serde(skip_serializing_if = "Vec::is_empty")]
            missed: Vec<Entry<Unchecked>>,
            $(
                #[serde(skip_serializing_if = "Vec::is_empty")]
                pub $file: Vec<Entry<$file::Run>>,
            )+
        }

        $(impl Run for $file::Run {
            fn entries(experiments: &mut Experiments) -> &mut Vec<Entry<Self>> {
                &mut experiments.$file
            }
        })+

        impl Experiments {
            fn judge_each_check(&self, context: &StepContext<'_>, report: &mut Report) {
                $(if context.all.checks.includes(Invariant::$name) {
                    $file::judge(context, Seen::new(context.index, &self.$file, &self.creates), report);
                })+
            }
        }

        impl Invariant {
            /// `None` for a check that always runs.
            pub fn about(self) -> Option<&'static About> {
                match self {
                    $(Self::$name => Some(&$file::ABOUT),)+
                    _ => None,
                }
            }
        }
    };
}

crate::with_optional_checks!(optional_checks);

impl Invariant {
    /// Whether it is an optional check that has something to see in a change of configuration.
    pub fn looks_at_updates(self) -> bool {
        self.about().is_some_and(|about| about.looks_at_updates)
    }

    /// The words for a finding's actual and expected value.
    pub fn sides(self) -> [&'static str; 2] {
        match (self.about(), self) {
            (Some(about), _) => about.sides,
            (None, Self::Removal | Self::Update) => ["live", "fresh create"],
            (None, Self::ZeroDiff) => ["state", "planned"],
            (None, Self::Compatible) => ["new build", "old build"],
            (None, _) => ["actual", "expected"],
        }
    }
}

impl Experiments {
    /// `step` is the index of the step whose configuration was applied, here and below.
    pub fn record<R: Run>(&mut self, step: usize, run: R) {
        R::entries(self).push(Entry { step, create: None, run });
    }

    /// Records an experiment with the fresh create that it started from.
    pub fn record_on<R: Run>(&mut self, step: usize, created: &Arc<Created>, run: R) {
        let known = self.creates.iter().position(|it| Arc::ptr_eq(it, created));
        let create = known.unwrap_or(self.creates.len());
        if known.is_none() {
            self.creates.push(created.clone());
        }
        R::entries(self).push(Entry { step, create: Some(create), run });
    }

    pub fn miss(&mut self, step: usize, unchecked: Unchecked) {
        self.missed.push(Entry { step, create: None, run: unchecked });
    }

    pub(super) fn judge(&self, context: &StepContext<'_>, report: &mut Report) {
        self.judge_each_check(context, report);
        report.unchecked.extend(Seen::new(context.index, &self.missed, &[]).runs().cloned());
    }

    /// All that was seen of a run, as a file of evidence that can be judged again.
    pub fn to_json(&self, observed: &Observations) -> String {
        let mut all = serde_json::json!(observed);
        all["experiments"] = serde_json::json!(self);
        crate::object::helm::drop_packed_releases(&mut all);
        format!("{all}\n")
    }
}
