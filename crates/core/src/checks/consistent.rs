//! `consistent`: the engine finds no plan or result of the provider's invalid or inconsistent.

use super::check::{Check, Report, StepContext};
use super::errors;
use crate::invariant::Invariant;
use crate::observation::{Call, DestroyObservation, Diagnostic};
use crate::verdict::{Finding, Location};

pub(super) const CHECK: Check = Check { judge_step, judge_destroy: Some(judge_destroy) };

fn judge_step(context: &StepContext<'_>, report: &mut Report) {
    report.count(Invariant::Consistent, context.objects_written(), 0);
    report.findings.extend(context.observed.calls().flat_map(|call| violations(context, call)));
    let on_twin = context.observed.failed_twin.iter().flat_map(|call| violations(context, call));
    report.findings.extend(on_twin.map(|finding| finding.within(&errors::on_twin())));
}

fn judge_destroy(context: &StepContext<'_>, destroy: &DestroyObservation, report: &mut Report) {
    report
        .findings
        .extend(violations(context, &destroy.call).into_iter().map(|finding| finding.within(&errors::on_destroy())));
}

fn violations(context: &StepContext<'_>, call: &Call) -> Vec<Finding> {
    let finding = |error: &Diagnostic| Finding {
        resource: errors::resource_of(context, error),
        path: named_attribute(&error.detail),
        ..errors::finding(context, Invariant::Consistent, error)
    };
    errors::once_each(call.errors().filter(|error| call.crash.is_none() && error.is_protocol_violation()).map(finding))
}

/// Reads `... value: .object.spec.tags: was ...`. The engine gives the attribute nowhere but in this text.
fn named_attribute(detail: &str) -> Option<Location> {
    let (_, rest) = ["value: .", "value for ."].iter().find_map(|mark| detail.split_once(mark))?;
    Some(Location::Attribute(rest.split_once(": ")?.0.to_owned()))
}
