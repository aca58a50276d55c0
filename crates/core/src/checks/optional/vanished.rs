//! What `drift` and `recovery` ask of a provider whose object someone else has deleted.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::checks::check::{Report, StepContext, with_requests};
use crate::checks::errors;
use crate::invariant::Invariant;
use crate::observation::{Applied, Diagnostic, Owners, Request};
use crate::verdict::excuse::Unchecked;
use crate::verdict::{Finding, Kind, Situation};

/// When the objects of a [`VanishedRun`] went.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Moment {
    BeforePlan,
    /// Between the plan and the apply, here and in the next.
    BeforeUpdate,
    BeforeDestroy,
}

/// An apply after someone else has deleted objects.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct VanishedRun {
    pub moment: Moment,
    pub deleted: Owners,
    /// For an update, which may fail, the apply after it. Only if it crashed is it the update's own.
    pub applied: Applied,
    /// The resources that have an object afterwards.
    pub with_object: BTreeSet<String>,
    pub requests: Vec<Request>,
}

pub(super) fn judge(context: &StepContext<'_>, invariant: Invariant, run: &VanishedRun, report: &mut Report) {
    let has_plan = run.applied.apply.is_some();
    let (situation, when, then) = match run.moment {
        Moment::BeforePlan => ("deleted", "is deleted", if has_plan { "the next apply" } else { "the next plan" }),
        Moment::BeforeUpdate => {
            ("deleted-before-update", "is deleted just before an update is applied", "the next apply")
        }
        Moment::BeforeDestroy => {
            ("deleted-before-destroy", "is deleted just before a destroy is applied", "the destroy")
        }
    };
    let failure = if run.moment == Moment::BeforePlan && !has_plan { "plan-fails" } else { "apply-fails" };
    let call = run.applied.last();
    if call.crash.is_some() {
        let situation = Situation::new(situation, format!("when an object {when}, "));
        report.findings.extend(errors::of_provider(context, invariant, &situation, call));
        return;
    }
    let by_resource: BTreeMap<_, _> = run.deleted.iter().rev().map(|(id, resource)| (resource, id)).collect();
    for (resource, id) in by_resource {
        let finding = |kind: &'static str, what: &str, detail| {
            let kind = Kind::from(kind).within(situation);
            let whole = context.finding(invariant, kind, format!("when {id} {when}, {then} {what}"));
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
            Some(error) => report.findings.push(finding(failure, "fails", Some(error.text()))),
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
            None => report.findings.push(finding("not-created-again", "does not create it again", None)),
        }
        report.count(invariant, 1, 0);
    }
}
