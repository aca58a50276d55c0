//! What `drift` and `recovery` ask of a provider whose object someone else has deleted.

use std::collections::BTreeMap;

use super::check::{Report, StepContext, with_requests};
use super::errors;
use crate::excuse::Unchecked;
use crate::invariant::Invariant;
use crate::observation::{Diagnostic, Moment};
use crate::verdict::Finding;

/// Judges the runs that belong to one of the two checks.
pub(super) fn judge(context: &StepContext<'_>, invariant: Invariant, report: &mut Report) {
    let runs = context.observed.optional.iter().flat_map(|optional| &optional.vanished);
    for run in runs.filter(|run| (run.moment == Moment::BeforePlan) == (invariant == Invariant::Drift)) {
        let (when, then) = match run.moment {
            Moment::BeforePlan => {
                ("is deleted", if run.applied.apply.is_some() { "the next apply" } else { "the next plan" })
            }
            Moment::BeforeUpdate => ("is deleted just before an update is applied", "the next apply"),
            Moment::BeforeDestroy => ("is deleted just before a destroy is applied", "the destroy"),
        };
        let call = run.applied.last();
        if call.crash.is_some() {
            report.findings.extend(errors::of_provider(context, invariant, &format!("when an object {when}, "), call));
            continue;
        }
        let by_resource: BTreeMap<_, _> = run.deleted.iter().rev().map(|(id, resource)| (resource, id)).collect();
        for (resource, id) in by_resource {
            let finding = |what: &str, detail| {
                let whole = context.finding(invariant, format!("when {id} {when}, {then} {what}"));
                let about = Finding { resource: Some(resource.clone()), object: Some(id.to_string()), detail, ..whole };
                with_requests(about, &run.requests)
            };
            // The engine gives the error of a delete no address.
            let is_its = |error: &&Diagnostic| match errors::resource_of(context, error) {
                Some(about) => about == *resource,
                None => {
                    call.unfinished.contains(resource)
                        && (call.unfinished.len() == 1 || error.text().contains(&format!("\"{}\"", id.name)))
                }
            };
            match call.errors().filter(|it| it.blames_provider()).find(is_its) {
                Some(error) => report.findings.push(finding("fails", Some(error.text()))),
                None if !call.succeeded() && !call.finished.contains(resource) => {
                    let reason = format!(
                        "when its object {when}, {then} fails elsewhere: {}",
                        call.failure_line().unwrap_or_default()
                    );
                    report.unchecked.push(Unchecked::at(invariant, resource, "/", reason).inherent());
                    continue;
                }
                None if run.moment == Moment::BeforeDestroy || run.with_object.contains(resource) => {}
                // The controller deletes a Job that has ended as soon as it is made again.
                None if run.requests.iter().any(|it| it.created() && it.object == Some(id.to_string())) => {}
                None => report.findings.push(finding("does not create it again", None)),
            }
            report.count(invariant, 1, 0);
        }
    }
}
