//! Compares the objects of an apply under odd circumstances with those of plain applies.

use serde::{Deserialize, Serialize};

use crate::checks::check::{Report, StepContext, field_name};
use crate::checks::{explain, history, twin};
use crate::invariant::Invariant;
use crate::object::compare::Mismatch;
use crate::observation::{Applied, Observations, Owners, Snapshot};
use crate::verdict::excuse::Rule;
use crate::verdict::{Finding, Situation};

/// The objects after an apply under odd circumstances, and what they should be.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Controlled {
    pub objects: Snapshot,
    /// As the scenario itself left them.
    pub expected: Snapshot,
    /// After the same calls in plain circumstances, or `None` if those fail too. They are made only if needed.
    pub controls: Vec<Option<Snapshot>>,
}

/// Whether the same calls have to be made plainly: once to compare with, and again to see what merely varies.
pub fn is_needed(observed: &Observations, applied: &Applied, end: &Controlled) -> bool {
    match applied.succeeded() {
        _ if end.controls.iter().any(Option::is_none) => false,
        true => end.controls.len() < 2 && !mismatches(observed, end).is_empty(),
        false => end.controls.is_empty(),
    }
}

/// Where the objects are neither as the scenario left them nor as any control did.
fn mismatches(observed: &Observations, end: &Controlled) -> Vec<Mismatch> {
    let scope = history::scope(observed);
    let mut all =
        end.controls.iter().flatten().chain([&end.expected]).map(|it| scope.compare(&end.objects, it).mismatches);
    let first = all.next().unwrap_or_default();
    all.fold(first, |found, others| found.into_iter().filter(|one| others.iter().any(|it| it.overlaps(one))).collect())
}

/// A finding for each difference that nothing excuses. The lead of the situation has to end with the subject of a sentence.
pub(super) fn differences(
    context: &StepContext<'_>,
    invariant: Invariant,
    situation: &Situation,
    end: &Controlled,
    owners: &Owners,
    report: &mut Report,
) -> Vec<Finding> {
    let (scope, mut found) = (history::scope(context.all), Vec::new());
    let varying = match &end.controls[..] {
        [Some(one), Some(other)] => scope.compare(one, other).mismatches,
        _ => Vec::new(),
    };
    for mismatch in mismatches(context.all, end) {
        // Objects with random names are different objects in each run.
        let is_whole = |it: &Mismatch| it.difference.path.is_empty();
        let varies = varying.iter().any(|it| mismatch.is_within(it) || (is_whole(it) && is_whole(&mismatch)));
        let (object, resource) = (&mismatch.shared_id, owners.get(&mismatch.id).cloned());
        let message = match (field_name(&mismatch.difference.path).as_str(), &mismatch.difference.actual) {
            ("", Some(_)) => format!("leaves {object} behind"),
            ("", None) => format!("does not make {object}"),
            (name, _) => format!("leaves the wrong {name} on {object}"),
        };
        let why = explain::mismatch(context, &mismatch, [&end.objects, &end.expected])
            .or(varies.then_some((Rule::VariesBetweenTwins, "Two plain runs differ in it too.")));
        let finding = Finding { resource, message, ..twin::describe(context, invariant, mismatch) }.within(situation);
        match why {
            Some((rule, reason)) => report.excuse(finding, rule, reason),
            None => found.push(finding),
        }
    }
    found
}
