//! Compares the objects of an apply under odd circumstances with those of plain applies.

use super::check::{Report, StepContext, field_name};
use super::{explain, history, twin};
use crate::excuse::Rule;
use crate::invariant::Invariant;
use crate::object::compare::Mismatch;
use crate::observation::{Applied, Controlled, Observations, Owners};
use crate::verdict::Finding;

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

/// A finding for each difference that nothing excuses. Its message is `lead` and then what the apply did.
pub(super) fn differences(
    context: &StepContext<'_>,
    (invariant, lead): (Invariant, &str),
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
            ("", Some(_)) => format!("{lead} leaves {object} behind"),
            ("", None) => format!("{lead} does not make {object}"),
            (name, _) => format!("{lead} leaves the wrong {name} on {object}"),
        };
        let why = explain::mismatch(context, &mismatch, [&end.objects, &end.expected])
            .or(varies.then_some((Rule::VariesBetweenTwins, "Two plain runs differ in it too.")));
        let finding = Finding { resource, message, ..twin::describe(context, invariant, mismatch) };
        match why {
            Some((rule, reason)) => report.excuse(finding, rule, reason),
            None => found.push(finding),
        }
    }
    found
}
