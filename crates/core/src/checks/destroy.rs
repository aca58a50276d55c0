//! `destroy`: the destroy succeeds, and nothing that the provider created outlives it.

use super::check::{Check, Report, StepContext};
use super::errors;
use super::explain::left_on_purpose;
use super::history::{self, FORGOTTEN};
use crate::invariant::Invariant;
use crate::observation::DestroyObservation;
use crate::verdict::Finding;
use crate::verdict::excuse::Rule;

pub(super) const CHECK: Check = Check { judge_step: |_, _| {}, judge_destroy: Some(judge_destroy) };

fn judge_destroy(context: &StepContext<'_>, destroy: &DestroyObservation, report: &mut Report) {
    let call = &destroy.call;
    if call.crash.is_some() {
        return;
    }
    if let Some(error) = call.errors().next() {
        let answered = call.errors().filter(|error| error.from_provider && !error.is_protocol_violation());
        let found =
            answered.map(|error| errors::finding(context, Invariant::Destroy, error).within(&errors::on_destroy()));
        report.findings.extend(errors::once_each(found));
        if !call.errors().any(|error| error.blames_provider()) {
            report.inconclusive.get_or_insert(errors::not_the_provider_s(context, error));
        }
        return;
    }
    let forgotten = history::forgotten(context, &call.forgotten);
    let lost_replies =
        || context.all.steps.iter().flat_map(|step| &step.requests).filter(|it| it.injected && it.status == 0);
    report.count(
        Invariant::Destroy,
        context.observed.live.keys().filter(|id| context.all.writers.contains_key(id)).count(),
        0,
    );
    for (id, object) in &destroy.survivors {
        let finding = Finding {
            resource: history::owner(context, id),
            object: Some(id.to_string()),
            ..context.finding(Invariant::Destroy, "survives", format!("{id} is still there after destroy"))
        };
        if forgotten.contains(id) {
            report.excuse(finding, Rule::Forgotten, FORGOTTEN)
        } else if let Some((rule, reason)) = left_on_purpose(context, id, object) {
            report.excuse(finding, rule, reason)
        } else if finding.resource.is_none() && lost_replies().any(|request| request.object == finding.object) {
            report.excuse(finding, Rule::InjectedFault, "The reply to its create was lost, which `recovery` judges.")
        } else {
            report.findings.push(finding)
        }
    }
}
