//! The differences that have been looked into, so that each cause is looked into once and gives one finding.

use tfconform_core::invariant::Invariant;
use tfconform_core::observation::Occasion;
use tfconform_core::verdict::Finding;

use super::difference::{Difference, Sign};
use super::trial::Trial;
use super::verdict::Verdict;
use crate::cases::build::State;
use crate::cases::case::CaseKind;
use crate::cases::company::are_nested;
use crate::cases::target::Target;

/// What a difference has turned out to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Standing {
    Regression,
    /// A finding of `compatible` that the user lets pass.
    Allowed,
    Fix,
    /// No check minds it.
    Harmless,
    /// It has other values in each run.
    Noise,
}

/// What came of looking into a difference.
pub(super) enum Conclusion {
    /// It did not show again.
    Vanished,
    NoVerdict(String),
    Explained(Box<Cause>, Option<Box<Verdict>>),
}

pub(super) struct Cause {
    /// The index of its type.
    pub index: usize,
    /// The path of the field that it is named after.
    pub field: Vec<String>,
    /// As it was first seen.
    pub difference: Difference,
    /// The fields that the smallest trial with it has.
    pub culprits: Vec<Vec<String>>,
    /// If only the new build fails, what each culprit then holds. Another value may fail for another reason.
    pub rejected: Vec<(Vec<String>, Option<State>)>,
    /// The ends of `field` and of the culprits, as far as other types have the same code there.
    pub shared: Vec<Vec<String>>,
    /// The kind of its trial, if that has whole configurations and so no culprits.
    pub situation: Option<CaseKind>,
    /// The block that only the old build's update sends. The update of any field in it would show the same.
    pub unsent: Option<Vec<String>>,
    pub standing: Standing,
}

/// The end of a path that is in a block which many types have: a pod spec, or their metadata.
pub(super) fn shared_end<'a>(target: &Target, path: &'a [String]) -> Option<&'a [String]> {
    let start = target.shared_depth(path).or_else(|| path.iter().rposition(|name| name == "metadata"))?;
    Some(&path[start..]).filter(|end| !end.is_empty() && *end != ["metadata"])
}

impl Cause {
    fn is_copied_at(&self, target: &Target, path: &[String]) -> bool {
        shared_end(target, path).is_some_and(|end| self.shared.iter().any(|own| are_nested(own, end)))
    }

    /// Whether a trial has to do without the field at `path` to be rid of this cause.
    pub fn concerns(&self, target: &Target, path: &[String]) -> bool {
        let mut own = self.culprits.iter().chain([&self.field]).filter(|it| !it.is_empty());
        !self.culprits.is_empty() && (own.any(|it| are_nested(it, path)) || self.is_copied_at(target, path))
    }

    /// A regression has made the comparison red already, so it may stand for whatever looks related. Any other cause
    /// stands only for the very same difference, or it could hide a regression.
    pub fn explains(&self, index: usize, target: &Target, trial: &Trial, difference: &Difference) -> bool {
        let has_culprits = self.culprits.iter().all(|path| trial.has_column_at(path));
        let is_the_same = index == self.index && self.difference.is_like(difference);
        match self.standing {
            Standing::Noise => is_the_same,
            Standing::Allowed | Standing::Fix | Standing::Harmless => {
                let is_in_its_situation = self.situation.as_ref().is_none_or(|own| trial.situation() == Some(own));
                let held = trial.states_at(difference.step);
                let has_its_values = self.rejected.iter().all(|it| held.contains(it));
                is_the_same
                    && has_culprits
                    && has_its_values
                    && is_in_its_situation
                    && self.difference.goes_the_way_of(difference)
            }
            Standing::Regression if index == self.index && self.upsets_the_type() && difference.path.is_empty() => true,
            Standing::Regression if self.is_beside(difference) => false,
            Standing::Regression if index == self.index && self.is_in_the_unsent(target, difference) => true,
            Standing::Regression if index != self.index && trial.has_settings() => false,
            Standing::Regression if is_the_same && (has_culprits || !difference.path.is_empty()) => true,
            Standing::Regression => match (difference.field(target), index == self.index) {
                (Some(field), true) => {
                    (!self.field.is_empty() && are_nested(&field, &self.field)) || self.is_of_type(difference)
                }
                (Some(field), false) => self.is_copied_at(target, &field),
                (None, true) => (has_culprits && !self.culprits.is_empty()) || self.is_of_type(difference),
                (None, false) => {
                    self.difference.sign == difference.sign
                        && trial.columns.iter().any(|column| self.is_copied_at(target, &column.path))
                }
            },
        }
    }

    fn is_in_the_unsent(&self, target: &Target, difference: &Difference) -> bool {
        let block_and_field = self.unsent.as_ref().zip(difference.field(target));
        difference.step > 0 && block_and_field.is_some_and(|(block, field)| field.starts_with(block))
    }

    /// Whether it is a fault of each create or delete, which the checks of the whole object would only show again.
    fn upsets_the_type(&self) -> bool {
        self.culprits.is_empty() && self.field.is_empty() && self.difference.sign.check().is_none()
    }

    /// Whether a difference is another fault, even in the same field: what another check finds wrong with the whole
    /// object, or with an earlier release's state although the plan after an apply is in order.
    fn is_beside(&self, difference: &Difference) -> bool {
        let ours = &self.difference.sign;
        match difference.sign.check() {
            check if check.is_none() || check == ours.check() => false,
            Some(Invariant::Upgrade) => ours.occasion() != Some(Occasion::Replan),
            _ => difference.path.is_empty(),
        }
    }

    /// Whether it is a fault of the whole type, on the same occasion or to the same check as `difference`.
    fn is_of_type(&self, difference: &Difference) -> bool {
        let [ours, theirs] = [&self.difference.sign, &difference.sign];
        let is_same_check = ours.check().is_some() && ours.check() == theirs.check();
        let is_same_occasion = !matches!(ours, Sign::Finding(..)) && ours.occasion() == theirs.occasion();
        self.field.is_empty() && (is_same_check || is_same_occasion)
    }
}

#[derive(Default)]
pub(super) struct Causes {
    /// Each with the position of its verdict, if it has one.
    all: Vec<(Cause, Option<usize>)>,
    pub verdicts: Vec<Verdict>,
}

impl Causes {
    pub fn has_a_regression(&self) -> bool {
        self.verdicts.iter().any(Verdict::fails)
    }

    /// The findings that have made a type regress.
    pub fn reported_in(&self, label: &str) -> Vec<Finding> {
        let own = self.verdicts.iter().filter(|verdict| verdict.is_in(label));
        own.flat_map(|verdict| &verdict.results[1].findings).filter(|it| it.known.is_none()).cloned().collect()
    }

    /// The cause that explains a difference. Its finding gets the difference's field as another with that cause.
    pub fn explain(&mut self, index: usize, target: &Target, trial: &Trial, difference: &Difference) -> Option<&Cause> {
        let (cause, verdict) = self.all.iter().find(|(cause, _)| cause.explains(index, target, trial, difference))?;
        if (index != cause.index || cause.is_in_the_unsent(target, difference))
            && let Some(verdict) = verdict.and_then(|position| self.verdicts.get_mut(position))
        {
            let column = trial.columns.iter().find(|column| cause.concerns(target, &column.path));
            let field = difference.field(target).or(column.map(|column| column.path.clone()));
            verdict.add_field(target.field_name(&field.unwrap_or_default()));
        }
        Some(cause)
    }

    /// A verdict on a field that has one of the same standing is the same cause, seen from another side.
    pub fn add(&mut self, cause: Cause, verdict: Option<Verdict>) {
        let is_the_same = |earlier: &Cause| {
            let is_copy = earlier.index != cause.index
                && earlier.shared.first().is_some_and(|it| Some(it) == cause.shared.first());
            let is_same_field = earlier.index == cause.index && earlier.field == cause.field && !cause.field.is_empty();
            let is_same_block =
                earlier.index == cause.index && earlier.unsent == cause.unsent && cause.unsent.is_some();
            earlier.standing == cause.standing
                && (is_copy || is_same_field || is_same_block)
                && !earlier.is_beside(&cause.difference)
        };
        let earlier = self.all.iter().filter(|(earlier, _)| is_the_same(earlier)).find_map(|(_, position)| *position);
        let position = match (verdict, earlier) {
            (None, _) => None,
            (Some(verdict), Some(position)) => {
                self.verdicts[position].add_field(verdict.field);
                Some(position)
            }
            (Some(verdict), None) => Some(self.record(verdict)),
        };
        self.all.push((cause, position));
    }

    /// Keeps a verdict, under another id if its own is taken, and returns its position.
    pub fn record(&mut self, mut verdict: Verdict) -> usize {
        let id = verdict.change.scenario.clone();
        let mut number = 1;
        while self.verdicts.iter().any(|earlier| earlier.change.scenario == verdict.change.scenario) {
            number += 1;
            verdict.rename(&format!("{id}-{number}"));
        }
        self.verdicts.push(verdict);
        self.verdicts.len() - 1
    }
}
