//! `wait`: an apply that is told to wait does not succeed before the object is ready, ends within its own `timeouts`,
//! and does not hang once the object is ready. If it fails, it keeps the object in the state and the change in the plan.

use serde_json::Value;

use super::form::{About, Needs, Seen};
use crate::checks::check::{Report, StepContext, with_requests};
use crate::checks::errors;
use crate::hcl::instance::is_instance_of;
use crate::hcl::{Config, Node, Path};
use crate::invariant::Invariant;
use crate::object::{ObjectId, helm, is_being_deleted, items, plain, readiness, strings, text};
use crate::observation::{
    Applied, Call, Hang, Held, Observations, Phase, PlanKind, Request, Snapshot, Stall, StepObservation,
};
use crate::rules::{Rules, Until};
use crate::scenario::Scenario;
use crate::verdict::{Finding, Kind, Situation};
use serde::{Deserialize, Serialize};

/// Why the check is not made on any other cluster.
pub const NEEDS_THE_SIMULATOR: &str = "real nodes cannot be made to stall; use --cluster local";

pub(super) const ABOUT: About = About {
    symptom: "does not wait as it is told to",
    sides: ["actual", "expected"],
    needs: Needs::Stall,
    looks_at_updates: true,
};

/// An apply while the cluster let nothing get ready.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Run {
    pub phase: Phase,
    pub applied: Applied,
    pub requests: Vec<Request>,
    pub stall: Stall,
    /// The plan after an update that failed, while the stall lasted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next_plan: Option<Call>,
}

/// The objects that a step made, or changed so that they have to get ready again.
pub fn awaited<'a>(before: &'a Snapshot, after: &'a Snapshot) -> impl Iterator<Item = (&'a ObjectId, &'a Value)> {
    after.iter().filter(|(id, now)| {
        let was = before.get(id).filter(|was| was["metadata"]["uid"] == now["metadata"]["uid"]);
        let is_rolled_out = |was: &Value| {
            id.group == "apps"
                && (was["spec"]["template"] != now["spec"]["template"]
                    || was["spec"]["replicas"].as_i64() < now["spec"]["replicas"].as_i64())
        };
        readiness::awaited(now).is_some()
            && was.is_none_or(|was| readiness::awaited(was).is_none() || is_rolled_out(was))
    })
}

/// An object that is not ready. Its resource comes with the attributes that it has in the state.
pub fn held(rules: &Rules, object: &Value, resource: Option<(&String, &Value)>) -> Option<Held> {
    let waits = resource.map(|(address, attributes)| rules.waits(address, attributes, object)).unwrap_or_default();
    let unmet = waits.iter().find_map(|(wait, given)| Some((wait.setting(), why_unmet(wait.until, given, object)?)));
    let (told_by, why) = match unmet {
        Some((setting, why)) => (Some(setting), why),
        None => (None, readiness::pending(object)?),
    };
    Some(Held { object: ObjectId::of(object), resource: resource.map(|(address, _)| address.clone()), why, told_by })
}

fn why_unmet(until: Until, given: &Value, object: &Value) -> Option<String> {
    match until {
        Until::Ready => readiness::pending(object),
        Until::Conditions => {
            let wanted = items(given, "").iter().map(|it| (text(it, "/type"), text(it, "/status")));
            let (kind, status) = { wanted }.find(|(kind, status)| !readiness::has_condition(object, kind, status))?;
            Some(format!("its condition {kind} is not {status}"))
        }
        Until::Fields => given.as_object()?.iter().find_map(|(path, pattern)| {
            let pointer = path.parse::<Path>().ok()?.pointer();
            let fits = |live: &Value| {
                *pattern == "*" || regex::Regex::new(text(pattern, "")).map_or(true, |it| it.is_match(&plain(live)))
            };
            (!object.pointer(&pointer).is_some_and(fits)).then(|| format!("its {path} does not match {pattern}"))
        }),
    }
}

pub(super) fn judge(context: &StepContext<'_>, seen: Seen<'_, Run>, report: &mut Report) {
    let observed = context.observed;
    if let Some((stall, call)) = observed.stall.as_ref().zip(observed.change.as_ref()) {
        let found = judge_stall(context, stall, call, "apply", report);
        report.findings.extend(found.into_iter().map(|finding| with_requests(finding, &observed.requests)));
    }
    report.findings.extend(forgotten_in_a_later_step(context));
    for Run { phase, applied, requests, stall, next_plan } in seen.runs() {
        let mut found = match applied.last().crash {
            Some(_) => errors::of_provider(
                context,
                Invariant::Wait,
                &Situation::new("stalled", "when nothing gets ready, "),
                applied.last(),
            ),
            None if observed.stall.iter().flat_map(|it| &it.held).any(|it| it.told_by.is_some()) => Vec::new(),
            None => judge_stall(context, stall, applied.last(), &phase.to_string(), report),
        };
        if let Some(plan) = next_plan {
            found.extend(forgotten(context, stall.held.iter(), applied.last(), plan));
        }
        report.findings.extend(found.into_iter().map(|finding| with_requests(finding, requests)));
    }
}

/// Judges this step's first plan, if the last apply failed in a wait and the cluster still holds the object back.
fn forgotten_in_a_later_step(context: &StepContext<'_>) -> Vec<Finding> {
    let observed = context.observed;
    let last = context.earlier().find(|it| it.observed.plan.is_some() && it.step.config == context.step.config);
    let failed = last.and_then(|it| it.observed.stall.as_ref().zip(it.observed.change.as_ref()));
    let (Some((stall, apply)), Some(plan)) = (failed, observed.plan.as_ref().or(observed.replans.first())) else {
        return Vec::new();
    };
    let is_still_held = |object: &Value| {
        readiness::pending(object).is_some()
            && readiness::awaited(object).is_some_and(|it| context.step.policy.withholds(it))
    };
    let held = stall.held.iter().filter(|it| observed.live.get(&it.object).is_some_and(is_still_held));
    forgotten(context, held, apply, plan)
}

/// A finding for each resource whose wait failed in `apply`, and for which the next `plan` has nothing left to do.
fn forgotten<'a>(
    context: &StepContext<'_>,
    held: impl Iterator<Item = &'a Held>,
    apply: &Call,
    plan: &Call,
) -> Vec<Finding> {
    let finding = |Held { object, resource, why, told_by }: &Held| {
        let resource = resource.as_ref()?;
        let has_failed = told_by.is_some() && apply.unfinished.contains(resource);
        if !has_failed || !plan.succeeded() || plan.kind_of(resource) != PlanKind::None {
            return None;
        }
        let message =
            format!("when the wait of {resource} fails, the next plan is empty although {object} is not ready");
        Some(Finding {
            resource: Some(resource.clone()),
            object: Some(object.to_string()),
            detail: Some(format!("The cluster held the object back, and {why}. A second apply would succeed at once.")),
            ..context.finding(Invariant::Wait, "after-failed-wait/empty-plan", message)
        })
    };
    errors::once_each(held.filter_map(finding))
}

/// A resource that was still being applied when time ran out.
pub struct AtWork<'a> {
    pub address: &'a str,
    /// As the state has them, or for a create as they were planned.
    pub attributes: &'a Value,
    pub objects: &'a Snapshot,
    /// The providers' writes in its step.
    pub requests: &'a [Request],
}

/// Whether a resource has nothing left to wait for. `seen` has the steps before the one that does not end.
pub fn hang(scenario: &Scenario, seen: &Observations, at_work: &AtWork<'_>) -> Option<Hang> {
    let AtWork { address, attributes, objects, requests } = *at_work;
    let index = seen.steps.len();
    let no_step = StepObservation::default();
    let last = seen.steps.last().unwrap_or(&no_step);
    let is_create = last.objects_of(address).next().is_none();
    let waits = written_waits(&scenario.steps.get(index)?.config, address)?;
    // The state has the `wait` block of the step before, and the rules do not know all that other blocks wait for.
    let is_as_in_the_state = is_create
        || (written_waits(&scenario.steps.get(index - 1)?.config, address)? == waits
            && waits.iter().all(|it| it.references().is_empty()));
    if !is_as_in_the_state || waits.iter().any(|it| it.effective_name() != "wait") {
        return None;
    }
    let is_written = |id: &ObjectId| requests.iter().any(|it| it.succeeded() && it.object == Some(id.to_string()));
    let is_busy = |(id, object): (&ObjectId, &Value)| {
        let was = last.live.get(id);
        let is_another_s = was.is_some() && !is_written(id) && last.owners.get(id).is_none_or(|it| it != address);
        let is_new_hook =
            helm::is_hook(object) && was.is_none_or(|was| was["metadata"]["uid"] != object["metadata"]["uid"]);
        let is_unready = held(&seen.rules, object, Some((&address.to_owned(), attributes))).is_some();
        is_new_hook || (!is_another_s && (is_unready || readiness::is_lagging(object) || is_being_deleted(object)))
    };
    if objects.iter().any(is_busy) {
        return None;
    }
    // A rollout that is paused never ends, and a provider may rightly wait for it.
    let can_be_ready = |object: &Value| readiness::awaited(object).is_some() || object["spec"]["replicas"] == 0;
    let is_its = |id: &ObjectId, object: &Value| match last.owners.get(id) {
        Some(owner) => owner == address,
        None => is_create && is_written(id) && is_named_by(attributes, id, object),
    };
    objects.iter().filter(|(id, it)| is_its(id, it) && can_be_ready(it)).find_map(|(id, object)| {
        let told_by = seen.rules.waits(address, attributes, object).first()?.0.setting();
        Some(Hang { index, resource: address.to_owned(), object: id.clone(), told_by })
    })
}

/// Whether a create's attributes have an object's name, or that of its release.
fn is_named_by(attributes: &Value, id: &ObjectId, object: &Value) -> bool {
    let release = text(object, "/metadata/annotations/meta.helm.sh~1release-name");
    strings(attributes).iter().any(|it| it.contains(&id.name)) || (!release.is_empty() && attributes["name"] == release)
}

/// The blocks by which a resource may wait for more than readiness. `None` if the resource is in a module.
fn written_waits<'a>(config: &'a Config, resource: &str) -> Option<Vec<&'a Node>> {
    let block = config.blocks("resource").find(|it| is_instance_of(resource, &it.symbol()))?;
    let waits = block.children.iter().filter(|it| {
        matches!(it.effective_name(), "wait" | "wait_for" | "provisioner")
            && !matches!(it.source(), Some("true" | "false"))
    });
    Some(waits.collect())
}

/// The step of a hang has no observations, so this stands beside the list of checks.
pub(in crate::checks) fn of_hang(
    scenario: &Scenario,
    Hang { index, resource, object, told_by }: &Hang,
) -> Option<Finding> {
    let step = scenario.steps.get(*index).filter(|step| !step.waive.contains_key(&Invariant::Wait))?;
    Some(Finding {
        resource: Some(resource.clone()),
        object: Some(object.to_string()),
        place: Some(step.place.clone()),
        detail: Some(format!("Nothing had changed for a long time. The resource is told to wait by {told_by}.")),
        ..Finding::new(
            Invariant::Wait,
            index + 1,
            "hangs",
            format!("the apply of {resource} does not end although {object} is ready"),
        )
    })
}

fn judge_stall(
    context: &StepContext<'_>,
    stall: &Stall,
    call: &Call,
    phase: &str,
    report: &mut Report,
) -> Vec<Finding> {
    let lost = Vec::from_iter(
        call.errors()
            .filter_map(|it| it.address.as_ref())
            .filter(|it| call.unfinished.contains(it) && !stall.state.contains(it)),
    );
    let finding = |Held { object, resource, why, told_by }: &Held| {
        // An object that is not in the state has no known resource, unless only one failed.
        let resource = resource.as_ref().or(lost.first().copied().filter(|_| lost.len() == 1))?;
        let (kind, message) = match told_by {
            _ if lost.contains(&resource) => (
                "not-in-state",
                format!(
                    "when the wait of the {phase} fails, {resource} is missing from the state although {object} exists"
                ),
            ),
            Some(_) if stall.finished.contains(resource) => {
                ("ends-early", format!("the {phase} of {resource} succeeds before {object} is ready"))
            }
            Some(_) if stall.overdue.contains(resource) => {
                ("overdue", format!("the {phase} of {resource} waits for {object} past its own time limit"))
            }
            _ => return None,
        };
        let told = told_by.iter().map(|setting| format!(" The resource is told to wait by {setting}."));
        let detail = Some(format!("The cluster held the object back, and {why}.{}", String::from_iter(told)));
        Some(Finding {
            resource: Some(resource.clone()),
            object: Some(object.to_string()),
            detail,
            ..context.finding(Invariant::Wait, Kind::from(kind).within(&format!("stalled-{phase}")), message)
        })
    };
    report.count(Invariant::Wait, stall.held.iter().filter(|it| it.told_by.is_some()).count(), 0);
    errors::once_each(stall.held.iter().filter_map(finding))
}
