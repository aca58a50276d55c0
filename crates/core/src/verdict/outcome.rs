//! The one place that decides a result's outcome, and what it decides from.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::invariant::Invariant;
pub use crate::observation::Refuser;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Pass,
    Fail,
    KnownFailure,
    UnexpectedPass,
    Skip,
    Error,
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// How a scenario's run ended. Each text says why.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Ending {
    /// Every step that could run did, and was judged.
    #[default]
    Finished,
    /// It is for another provider, version or cluster, so it was not run.
    NotApplicable(String),
    /// Inputs that tfconform chose to try were turned down.
    Refused(Refuser, String),
    /// A configuration that the user gave was turned down, and the provider is not known to be at fault.
    Rejected(Refuser, String),
    /// The harness or the cluster failed, or time ran out.
    CutShort(String),
}

impl Ending {
    pub fn reason(&self) -> Option<&str> {
        match self {
            Self::Finished => None,
            Self::NotApplicable(why) | Self::Refused(_, why) | Self::Rejected(_, why) | Self::CutShort(why) => {
                Some(why)
            }
        }
    }

    pub fn reason_mut(&mut self) -> Option<&mut String> {
        match self {
            Self::Finished => None,
            Self::NotApplicable(why) | Self::Refused(_, why) | Self::Rejected(_, why) | Self::CutShort(why) => {
                Some(why)
            }
        }
    }
}

/// How a result differs from a known-failures file, or from the old provider's, in more than its new findings.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Gate {
    /// Less could be checked, or a known cause shows in a new place.
    Worse(String),
    /// Something that is listed no longer shows.
    Better(String),
}

impl Gate {
    pub fn reason(&self) -> &str {
        let (Self::Worse(why) | Self::Better(why)) = self;
        why
    }
}

/// How much one check looked at. An object counts again at each step.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Count {
    pub objects: usize,
    pub values: usize,
}

/// What each check looked at. A check that looked at nothing has no entry.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Compared(BTreeMap<Invariant, Count>);

impl Compared {
    pub fn add(&mut self, check: Invariant, Count { objects, values }: Count) {
        if objects > 0 || values > 0 {
            let count = self.0.entry(check).or_default();
            count.objects = count.objects.saturating_add(objects);
            count.values = count.values.saturating_add(values);
        }
    }

    pub fn extend(&mut self, other: &Self) {
        for (check, count) in other.iter() {
            self.add(check, count);
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (Invariant, Count)> + '_ {
        self.0.iter().map(|(check, count)| (*check, *count))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// All that an outcome depends on.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Grounds<'a> {
    pub has_new_finding: bool,
    pub has_known_finding: bool,
    /// Whether a check compared anything, or found something that the scenario waives.
    pub has_evidence: bool,
    pub ending: &'a Ending,
    pub gate: Option<&'a Gate>,
}

impl Grounds<'_> {
    pub fn outcome(self) -> Outcome {
        match (self.ending, self.gate) {
            _ if self.has_new_finding => Outcome::Fail,
            (_, Some(Gate::Worse(_))) => Outcome::Fail,
            // The steps that did not run might have shown something new.
            (Ending::CutShort(_) | Ending::Rejected(..), _) => Outcome::Error,
            (Ending::NotApplicable(_) | Ending::Refused(..), _) => Outcome::Skip,
            (Ending::Finished, _) if !self.has_evidence && !self.has_known_finding => Outcome::Error,
            (Ending::Finished, Some(Gate::Better(_))) => Outcome::UnexpectedPass,
            (Ending::Finished, None) if self.has_known_finding => Outcome::KnownFailure,
            (Ending::Finished, None) => Outcome::Pass,
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::verdict::{Finding, ScenarioResult};

    /// The first row that fits decides. The columns are the findings (new, known or none), the gate (worse, better
    /// or silent), the ending (finished, skipped or broken off) and whether anything was compared. `*` is any.
    const TABLE: [(&str, Outcome); 9] = [
        ("new   *      *        *", Outcome::Fail),
        ("*     worse  *        *", Outcome::Fail),
        ("*     *      broken   *", Outcome::Error),
        ("*     *      skipped  *", Outcome::Skip),
        ("known better finished *", Outcome::UnexpectedPass),
        ("known silent finished *", Outcome::KnownFailure),
        ("none  *      finished no", Outcome::Error),
        ("none  better finished yes", Outcome::UnexpectedPass),
        ("none  silent finished yes", Outcome::Pass),
    ];

    fn endings() -> Vec<(&'static str, Ending)> {
        vec![
            ("finished", Ending::Finished),
            ("skipped", Ending::NotApplicable("why".into())),
            ("skipped", Ending::Refused(Refuser::Provider, "why".into())),
            ("broken", Ending::Rejected(Refuser::Engine, "why".into())),
            ("broken", Ending::CutShort("why".into())),
        ]
    }

    fn gates() -> Vec<(&'static str, Option<Gate>)> {
        vec![("silent", None), ("worse", Some(Gate::Worse("a".into()))), ("better", Some(Gate::Better("b".into())))]
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_result_has_the_outcome_of_the_table_and_keeps_it_when_it_is_saved(
            known in prop::collection::vec(any::<bool>(), 0..3),
            (ended, ending) in prop::sample::select(endings()),
            (gated, gate) in prop::sample::select(gates()),
            objects in 0..2_usize,
        ) {
            let finding = |is_known: &bool| Finding {
                known: is_known.then(|| "listed".to_owned()),
                ..Finding::of_error(Invariant::Removal, 2, "it stays")
            };
            let mut compared = Compared::default();
            compared.add(Invariant::ZeroDiff, Count { objects, values: 0 });
            let findings = known.iter().map(finding).collect();
            let result = ScenarioResult { findings, ending, gate, compared: Some(compared), ..Default::default() };

            let found = if known.contains(&false) { "new" } else if known.is_empty() { "none" } else { "known" };
            let row = [found, gated, ended, if objects > 0 { "yes" } else { "no" }];
            let fits = |pattern: &str| pattern.split_whitespace().zip(row).all(|(a, b)| a == "*" || a == b);
            prop_assert_eq!(Some(result.outcome()), TABLE.iter().find(|(it, _)| fits(it)).map(|(_, it)| *it));

            let read: ScenarioResult = serde_json::from_value(json!(result)).unwrap();
            prop_assert_eq!(json!(read), json!(result));
        }
    }
}
