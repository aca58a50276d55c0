//! `no-crash`: the provider does not panic or die, in a step, in its twin or in the destroy.

use std::collections::BTreeSet;

use super::check::{Check, Report, StepContext};
use super::errors;
use crate::invariant::Invariant;
use crate::observation::{Call, DestroyObservation};
use crate::verdict::{Finding, Kind};

pub(super) const CHECK: Check = Check { judge_step, judge_destroy: Some(judge_destroy) };

fn judge_step(context: &StepContext<'_>, report: &mut Report) {
    report.count(Invariant::NoCrash, context.objects_written(), 0);
    report.findings.extend(context.observed.calls().filter_map(|call| crash(context, call)));
    let on_twin = context.observed.failed_twin.as_ref().and_then(|call| crash(context, call));
    report.findings.extend(on_twin.map(|finding| finding.within(&errors::on_twin())));
}

fn judge_destroy(context: &StepContext<'_>, destroy: &DestroyObservation, report: &mut Report) {
    report.findings.extend(crash(context, &destroy.call).map(|finding| finding.within(&errors::on_destroy())));
}

fn crash(context: &StepContext<'_>, call: &Call) -> Option<Finding> {
    let crash = call.crash.as_ref()?;
    let addresses: BTreeSet<_> = call.errors().filter_map(|error| error.address.clone()).collect();
    let error = crash.lines().next().unwrap_or_default();
    let found = context.finding(Invariant::NoCrash, Kind::CRASH, format!("the provider died: {error}"));
    let resource = addresses.first().filter(|_| addresses.len() == 1).cloned();
    Some(Finding { resource, error: Some(error.to_owned()), detail: Some(crash.clone()), ..found })
}
