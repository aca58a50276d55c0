//! `recovery`: a provider retries or reports a failed request, the state forgets no live object, and once the faults
//! stop, one apply gives the objects that it would have given without them.

use std::collections::BTreeSet;

use super::control::{self, Controlled};
use super::form::{About, Needs, Seen};
use super::vanished::{self, VanishedRun};
use crate::checks::check::{Report, StepContext};
use crate::checks::{errors, explain, history};
use crate::error::Fault;
use crate::invariant::Invariant;
use crate::object::ObjectId;
use crate::observation::{Applied, Owners, Phase, PlanKind, Request, StepObservation};
use crate::rules::Ask;
use crate::scenario::{Response, Scenario};
use crate::verdict::{Finding, Situation};
use serde::{Deserialize, Serialize};

pub(super) const ABOUT: About = About {
    symptom: "does not recover from a failed request",
    sides: ["live", "without the fault"],
    needs: Needs::Update,
    looks_at_updates: true,
};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Run {
    Faulted(FaultedRun),
    Vanished(VanishedRun),
}

/// Engine calls during which requests failed, and then one during which none did.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FaultedRun {
    pub phase: Phase,
    pub faulted: Vec<Attempt>,
    /// `None` after refreshes that left the state whole.
    pub recovery: Option<Attempt>,
    pub owners: Owners,
    #[serde(flatten)]
    pub end: Controlled,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Attempt {
    pub applied: Applied,
    pub requests: Vec<Request>,
    /// The live objects whose resource left the state.
    pub forgotten: BTreeSet<ObjectId>,
    /// The resources in the state afterwards.
    pub state: Vec<String>,
}

const MOST_REQUESTS_TOLD: usize = 3;

/// Whether a step's apply met its own `fault`, or was refused by one of the scenario's webhooks.
pub fn met_a_fault(scenario: &Scenario, observed: &StepObservation) -> bool {
    let is_denial = |refusal: &String| {
        scenario
            .webhooks()
            .any(|it| matches!(&it.response, Response::Deny(message) if refusal.contains(message.trim())))
    };
    observed.plan.is_some()
        && observed.requests.iter().any(|it| it.injected || it.refusal.as_ref().is_some_and(is_denial))
}

pub(super) fn judge(context: &StepContext<'_>, seen: Seen<'_, Run>, report: &mut Report) {
    if context.step.fault.is_some() && !context.observed.requests.iter().any(|request| request.injected) {
        let cause = format!("no request met the `fault` at {}, so it tested nothing", context.step.place);
        report.inconclusive.get_or_insert(Fault::Scenario(cause));
    }
    for run in seen.runs() {
        let run = match run {
            Run::Faulted(run) => run,
            Run::Vanished(run) => {
                vanished::judge(context, Invariant::Recovery, run, report);
                continue;
            }
        };
        let hit = run.faulted.iter().flat_map(failed).map(|request| request.object.as_ref().unwrap_or(&request.url));
        report.count(Invariant::Recovery, BTreeSet::from_iter(hit).len(), 0);
        let mut found: Vec<_> = run.faulted.iter().flat_map(|attempt| during(context, run, attempt)).collect();
        // A refresh is followed by an apply only to show what comes of a resource that it forgot.
        let mut later = if run.phase == Phase::Refresh && !found.is_empty() {
            Vec::new()
        } else {
            afterwards(context, run, report)
        };
        later.extend(run.faulted.iter().enumerate().flat_map(|(at, attempt)| unreported(context, run, attempt, at)));
        // What goes wrong for a resource later follows from what went wrong first.
        for finding in later {
            let is_first =
                |it: &Finding| it.resource != finding.resource || (it.path.is_some() && finding.path.is_some());
            if found.iter().all(is_first) {
                found.push(finding);
            }
        }
        report.findings.extend(found.into_iter().map(|finding| with_story(run, finding)));
    }
}

fn owner<'a>(run: &'a FaultedRun, request: &Request) -> Option<&'a String> {
    run.owners.iter().find(|(id, _)| request.object == Some(id.to_string())).map(|(_, owner)| owner)
}

fn failed(attempt: &Attempt) -> impl Iterator<Item = &Request> {
    attempt.requests.iter().filter(|request| !request.succeeded())
}

/// A crash, or a resource that left the state although its object is there.
fn during(context: &StepContext<'_>, run: &FaultedRun, attempt: &Attempt) -> Vec<Finding> {
    let (call, phase) = (attempt.applied.last(), run.phase);
    let situation = Situation::new(format!("failed-{phase}"), format!("when a request of the {phase} fails, "));
    if call.crash.is_some() {
        return errors::of_provider(context, Invariant::Recovery, &situation, call);
    }
    let mut found = Vec::new();
    for (id, resource) in run.owners.iter().filter(|(id, _)| attempt.forgotten.contains(id)) {
        let was_hit = failed(attempt).any(|request| owner(run, request) == Some(resource));
        let stays = context.all.steps.iter().any(|step| step.asks_for(resource, Ask::Stay));
        let is_left = run
            .end
            .expected
            .get(id)
            .or(run.end.objects.get(id))
            .is_some_and(|it| explain::left_on_purpose(context, id, it).is_some());
        if (stays || is_left) && attempt.applied.plan.kind_of(resource) >= PlanKind::Delete {
            continue;
        }
        if was_hit || attempt.applied.plan.kind_of(resource) != PlanKind::Delete {
            let message = format!("{resource} is dropped from the state although its object still exists");
            let whole = context.finding(Invariant::Recovery, "not-in-state", message).within(&situation);
            found.push(Finding { resource: Some(resource.clone()), object: Some(id.to_string()), ..whole });
        }
    }
    // The provider had the answer to its create, so it knew of the object.
    let own = |id: &ObjectId| Vec::from_iter(attempt.requests.iter().filter(|it| it.object == Some(id.to_string())));
    for (id, resource) in run.owners.iter().filter(|(_, resource)| !attempt.state.contains(resource)) {
        if matches!(own(id)[..], [first, .., last] if first.created() && last.injected && last.method == "GET") {
            let message = format!(
                "when a read after the create fails, {resource} is missing from the state although its object exists"
            );
            let whole = context.finding(Invariant::Recovery, "failed-read-back/not-in-state", message);
            found.push(Finding { resource: Some(resource.clone()), object: Some(id.to_string()), ..whole });
        }
    }
    errors::once_each(found)
}

/// The apply after the faults fails, or leaves other objects than it would have without them.
fn afterwards(context: &StepContext<'_>, run: &FaultedRun, report: &mut Report) -> Vec<Finding> {
    let (Some(recovery), phase) = (&run.recovery, run.phase) else { return Vec::new() };
    if run.end.controls.iter().any(Option::is_none) {
        report.could_not(Invariant::Recovery, None, format!("the {phase} fails without a fault too"));
        return Vec::new();
    }
    let situation = |rest: &str| {
        Situation::new(format!("after-failed-{phase}"), format!("after a failed {phase}, the next apply {rest}"))
    };
    if let Some(error) = recovery.applied.last().failure() {
        let found =
            errors::of_provider(context, Invariant::Recovery, &situation("fails too: "), recovery.applied.last());
        if found.is_empty() {
            report.could_not(
                Invariant::Recovery,
                None,
                format!("the engine rejects the apply after a failed {phase}: {error}"),
            );
        }
        return found;
    }
    report.count(
        Invariant::Recovery,
        0,
        history::scope(context.all).compare(&run.end.objects, &run.end.expected).values,
    );
    control::differences(context, Invariant::Recovery, &situation(""), &run.end, &run.owners, report)
}

/// A failed request that the provider neither tried again nor reported.
fn unreported(context: &StepContext<'_>, run: &FaultedRun, attempt: &Attempt, at: usize) -> Vec<Finding> {
    let (call, next) = (attempt.applied.last(), run.faulted.get(at + 1).or(run.recovery.as_ref()));
    let is_silent = |request: &Request, resource: &String| match run.phase {
        Phase::Refresh => call.succeeded(),
        _ => {
            let was_retried = attempt.requests.iter().any(|it| it.object == request.object && it.succeeded());
            let is_still_to_do = next.is_some_and(|next| next.applied.plan.kind_of(resource) != PlanKind::None);
            // Of a replacement, one half may be finished and the other not.
            let is_done = call.finished.contains(resource) && !call.unfinished.contains(resource);
            request.method != "GET" && is_done && !was_retried && is_still_to_do
        }
    };
    let hit = failed(attempt).filter_map(|request| Some((request, owner(run, request)?)));
    let silent: BTreeSet<_> =
        hit.filter(|(it, resource)| is_silent(it, resource)).map(|(it, resource)| (resource, &it.object)).collect();
    let finding = |(resource, object): (&String, &Option<String>)| {
        let message =
            format!("the {} of {resource} succeeds, although a request failed and was not retried", run.phase);
        Finding {
            resource: Some(resource.clone()),
            object: object.clone(),
            ..context.finding(Invariant::Recovery, format!("failed-{}/unreported", run.phase), message)
        }
    };
    silent.into_iter().map(finding).collect()
}

/// Tells which request failed, what the provider said, what the state held and what the next plan showed.
fn with_story(run: &FaultedRun, finding: Finding) -> Finding {
    let resource = finding.resource.as_ref();
    let is_about_it = |request: &Request| resource.is_some() && owner(run, request) == resource;
    let was_hit = |it: &Attempt| {
        failed(it).any(is_about_it)
            || it.forgotten.iter().any(|id| run.owners.get(id) == resource)
            || it.applied.last().errors().any(|error| resource.is_some() && error.address.as_ref() == resource)
    };
    // An attempt that wrote nothing leaves nothing for a later one to fail on.
    let is_stuck = run.recovery.as_ref().is_some_and(|it| !it.applied.succeeded());
    let has_written = |it: &Attempt| it.requests.iter().any(|it| it.method != "GET" && it.succeeded());
    let half_done = run.faulted.iter().position(|it| is_stuck && was_hit(it) && has_written(it));
    let at = half_done.or_else(|| run.faulted.iter().position(was_hit)).unwrap_or_default();
    let Some(attempt) = run.faulted.get(at) else { return finding };
    // A list, or a create that never succeeded, is about no object that the state could name.
    let has_own = failed(attempt).any(is_about_it);
    let concerns = |request: &&Request| if has_own { is_about_it(request) } else { owner(run, request).is_none() };
    let mut lines = Vec::from_iter(BTreeSet::from_iter(failed(attempt).filter(concerns).map(|it| match it.status {
        0 => format!("The reply to {} {} was lost.", it.method, it.url),
        status => format!("{} {} was answered with {status}.", it.method, it.url),
    })));
    lines.truncate(MOST_REQUESTS_TOLD);
    let said = attempt
        .applied
        .last()
        .errors()
        .filter(|it| it.from_provider)
        .find(|it| resource.is_none() || it.address.is_none() || it.address.as_ref() == resource);
    lines.push(
        said.map_or("The provider reported no error.".to_owned(), |it| format!("The provider said: {}", it.line())),
    );
    if let Some(resource) = resource {
        let is_held = attempt.state.contains(resource)
            && !attempt.forgotten.iter().any(|id| run.owners.get(id) == Some(resource));
        lines.push(format!("The state then {} {resource}.", if is_held { "held" } else { "did not hold" }));
        let next = run.faulted.get(at + 1).filter(|_| run.phase != Phase::Refresh).or(run.recovery.as_ref());
        lines.extend(next.map(|next| match next.applied.plan.kind_of(resource) {
            _ if !next.applied.plan.succeeded() => "The next plan failed.".to_owned(),
            PlanKind::None => "The next plan showed no change to it.".to_owned(),
            kind => format!("The next plan was to {kind} it."),
        }));
    }
    lines.extend(finding.detail.clone());
    let requests = attempt.requests.iter().filter(concerns);
    Finding { detail: Some(lines.join("\n")), requests: requests.cloned().collect(), ..finding }
}
