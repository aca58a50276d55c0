//! Which facts a result has, and which it would have shown.

use std::collections::BTreeSet;

use crate::invariant::Invariant;
use crate::verdict::excuse::Unchecked;
use crate::verdict::fact::Fact;
use crate::verdict::outcome::Ending;
use crate::verdict::{ScenarioResult, Signature};

impl ScenarioResult {
    pub fn facts(&self) -> BTreeSet<Fact> {
        let findings = self.signatures().into_iter().map(Fact::Finding);
        let members = self.members.iter().cloned().map(Fact::Member);
        let gaps = self.unchecked.iter().filter_map(Unchecked::gap).map(Fact::Unchecked);
        let refused = matches!(self.ending, Ending::Refused(..)).then_some(Fact::Refused);
        findings.chain(members).chain(gaps).chain(refused).collect()
    }

    /// Whether this run would have shown a fact if it held, so that its absence means something.
    pub fn would_show(&self, fact: &Fact) -> bool {
        let was_tried = match fact {
            Fact::Finding(signature) => self.looked_for(signature),
            Fact::Unchecked(gap) => self.checks.includes(gap.check) && !self.could_never_check(gap.check),
            Fact::Member(_) | Fact::Refused => true,
        };
        let is_it = |untried: &Fact| match (fact, untried) {
            (Fact::Finding(listed), Fact::Finding(whole)) if listed.is_part_of(whole) => true,
            _ => fact == untried,
        };
        was_tried && self.is_whole() && !self.untried.iter().any(is_it)
    }

    /// Whether a whole check was out of reach for any provider, so that the run says nothing about its gaps.
    fn could_never_check(&self, check: Invariant) -> bool {
        self.unchecked.iter().any(|it| it.check == check && it.resource.is_none() && it.gap().is_none())
    }

    /// Whether the check behind a signature was made.
    pub fn looked_for(&self, signature: &Signature) -> bool {
        let is_about_it = |unchecked: &Unchecked| {
            unchecked.check == signature.invariant
                && unchecked.resource.as_ref().zip(signature.resource.as_ref()).is_none_or(|(one, other)| one == other)
                && unchecked.covers(signature.path.as_ref())
        };
        self.checks.includes(signature.invariant) && !self.unchecked.iter().any(is_about_it)
    }
}
