//! `no-crash`: the provider does not panic or die, in a step, in its twin or in the destroy.

use std::collections::BTreeSet;

use super::check::{Check, Report, StepContext};
use super::errors::{ON_DESTROY, ON_TWIN, prefixed};
use crate::invariant::Invariant;
use crate::observation::{Call, DestroyObservation};
use crate::verdict::Finding;

pub(super) const CHECK: Check =
    Check { invariants: &[Invariant::NoCrash], needs: &[], judge_step, judge_destroy: Some(judge_destroy) };

fn judge_step(context: &StepContext<'_>, report: &mut Report) {
    report.count(Invariant::NoCrash, context.objects_written(), 0);
    report.findings.extend(context.observed.calls().filter_map(|call| crash(context, call)));
    let on_twin = context.observed.failed_twin.as_ref().and_then(|call| crash(context, call));
    report.findings.extend(on_twin.map(|finding| prefixed(ON_TWIN, finding)));
}

fn judge_destroy(context: &StepContext<'_>, destroy: &DestroyObservation, report: &mut Report) {
    report.findings.extend(crash(context, &destroy.call).map(|finding| prefixed(ON_DESTROY, finding)));
}

fn crash(context: &StepContext<'_>, call: &Call) -> Option<Finding> {
    let crash = call.crash.as_ref()?;
    let addresses: BTreeSet<_> = call.errors().filter_map(|error| error.address.clone()).collect();
    let message = format!("the provider died: {}", crash.lines().next().unwrap_or_default());
    let resource = addresses.first().filter(|_| addresses.len() == 1).cloned();
    Some(Finding { resource, detail: Some(crash.clone()), ..context.finding(Invariant::NoCrash, message) })
}
