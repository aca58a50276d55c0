//! Cuts what the runner saw of a batch into one part for each of its objects.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use tfconform_core::invariant::Invariant;
use tfconform_core::object::diff::child;
use tfconform_core::object::volatile::steady;
use tfconform_core::object::{items, leaves, text};
use tfconform_core::observation::{Call, Observations, PlanKind, Snapshot, StepObservation};
use tfconform_core::verdict::excuse::Unchecked;
use tfconform_core::verdict::{Finding, ScenarioResult};

use crate::CaseEnding;
use crate::cases::batch::Batch;

/// How the run of a batch went.
#[derive(Debug)]
pub(crate) enum BatchOutcome {
    /// Every step was judged. Holds a part for each object.
    Finished(Vec<ObjectOutcome>),
    /// The objects whose part has a `stop` kept the others from being judged.
    Stopped(Vec<ObjectOutcome>),
    /// There was a fault, or something that cannot be attributed to one object, such as a crash.
    Unexplained(String),
}

/// What happened to one object.
#[derive(Clone, Debug, Default)]
pub(crate) struct ObjectOutcome {
    pub(crate) steps: Vec<Step>,
    pub(crate) findings: Vec<Finding>,
    pub(crate) unchecked: Vec<Unchecked>,
    pub(crate) stop: Option<Stop>,
}

impl ObjectOutcome {
    /// Whether one of its configurations is invalid.
    pub(crate) fn was_refused(&self) -> bool {
        self.stop.as_ref().is_some_and(|stop| stop.kind == StopKind::Refused)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Step {
    pub(crate) plan: PlanKind,
    /// For a step with a `moved` block, whether the provider cannot make that move.
    pub(crate) refuses_the_move: bool,
    /// The attributes that forced a replacement.
    pub(crate) forced: Vec<String>,
    pub(crate) changed: Vec<Change>,
}

/// A leaf of the live object that a step changed. An empty list or map is a leaf without a value.
#[derive(Clone, Debug)]
pub(crate) struct Change {
    pub(crate) path: String,
    pub(crate) had_value: bool,
    /// Its value afterwards.
    pub(crate) value: Option<Value>,
}

/// An error that kept a step from being judged.
#[derive(Clone, Debug)]
pub(crate) struct Stop {
    /// Counts from 0.
    pub(crate) step: usize,
    pub(crate) kind: StopKind,
    pub(crate) message: String,
    /// How its case ends if this is a refusal.
    pub(crate) refused: CaseEnding,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum StopKind {
    /// The configuration was refused on a fresh create, so it is invalid.
    Refused,
    /// An update failed, which is a defect only if a fresh create works.
    UpdateFailed,
    /// A defect, whatever the configuration.
    Broke,
}

/// Reads the run of a scenario with `objects` resources, named as [`Batch::name`] names them, and these `modules`.
pub(crate) fn of_batch(
    objects: usize,
    modules: &[String],
    result: &ScenarioResult,
    observed: &Observations,
) -> BatchOutcome {
    let owner =
        |name: Option<&str>| if objects == 1 { Some(0) } else { Batch::index(name?).filter(|it| *it < objects) };
    let mut parts = vec![ObjectOutcome::default(); objects];
    for finding in &result.findings {
        let index = owner(finding.resource.as_deref()).or_else(|| owner(finding.object.as_deref()));
        match index.filter(|_| objects == 1 || finding.invariant != Invariant::NoCrash) {
            Some(index) => parts[index].findings.push(finding.clone()),
            None => return BatchOutcome::Unexplained(finding.message.clone()),
        }
    }
    for unchecked in result.unchecked.iter().filter(|it| !it.is_inherent && it.check.is_optional()) {
        let index = owner(unchecked.resource.as_deref());
        let concerned = parts.iter_mut().enumerate().filter(|(at, _)| index.is_none_or(|index| index == *at));
        concerned.for_each(|(_, part)| part.unchecked.push(unchecked.clone()));
    }
    let scope = tfconform_core::checks::scope(observed);
    for (number, step) in observed.steps.iter().take(modules.len()).enumerate() {
        for (index, part) in parts.iter_mut().enumerate() {
            let is_own = |name: &str| owner(Some(name)) == Some(index);
            part.steps.push(Step::of(&observed.steps[..number], step, &scope, is_own));
            let is_made = step.live.keys().any(|id| is_own(&id.name) && !step.before.contains_key(id));
            let stop = stop(number, step, &part.findings, is_made, |address| owner(address) == Some(index));
            part.stop = part.stop.take().or(stop);
        }
    }
    let is_judged = observed.steps.len() == modules.len()
        && observed.steps.iter().all(|step| step.calls().all(Call::succeeded) && step.failed_twin.is_none());
    match result.ending.reason() {
        _ if parts.iter().any(|part| part.stop.is_some()) => BatchOutcome::Stopped(parts),
        None if is_judged => BatchOutcome::Finished(parts),
        reason => BatchOutcome::Unexplained(reason.unwrap_or("a step failed for no resource").to_owned()),
    }
}

/// The error, if any, with which one object failed a step or its twin.
fn stop(
    number: usize,
    step: &StepObservation,
    own: &[Finding],
    is_made: bool,
    is_own: impl Fn(Option<&str>) -> bool,
) -> Option<Stop> {
    let errors = |call: &Call| {
        let texts: Vec<_> = call.errors().filter(|it| is_own(it.address.as_deref())).map(|it| it.text()).collect();
        (!texts.is_empty()).then(|| texts.join("\n"))
    };
    let fatal = own.iter().filter(|it| it.step == number + 1 && it.invariant.is_fatal()).max_by_key(|it| it.invariant);
    let failed = step.plan.iter().chain(&step.change).find_map(errors);
    let (kind, message) = match (fatal, failed) {
        (Some(fatal), Some(message)) if fatal.invariant == Invariant::Applies && !(step.fresh && is_made) => {
            (if step.fresh { StopKind::Refused } else { StopKind::UpdateFailed }, message)
        }
        (Some(fatal), message) if fatal.invariant != Invariant::Applies || !step.calls().all(Call::succeeded) => {
            (StopKind::Broke, message.unwrap_or_else(|| fatal.message.clone()))
        }
        // The engine refused the configuration before the provider saw it, which is no finding.
        (None, Some(message)) => (StopKind::Refused, message),
        _ => (StopKind::Refused, step.failed_twin.as_ref().and_then(errors)?),
    };
    let calls = || step.calls().chain(&step.failed_twin);
    let error = calls().flat_map(Call::errors).find(|it| is_own(it.address.as_deref()));
    let mut refusals = step.requests.iter().filter_map(|it| it.refusal.as_deref()).filter(|it| !it.is_empty());
    let refused = match error {
        Some(error) if !error.blames_provider() => CaseEnding::RefusedByEngine,
        _ if refusals.any(|it| message.contains(it)) => CaseEnding::RefusedByApiServer,
        _ => CaseEnding::RefusedByProvider,
    };
    Some(Stop { step: number, kind, message, refused })
}

impl Step {
    fn of(
        earlier: &[StepObservation],
        step: &StepObservation,
        scope: &tfconform_core::object::compare::Scope,
        is_own: impl Fn(&str) -> bool,
    ) -> Self {
        let planned = step.plan.iter().flat_map(|call| &call.changes).filter(|change| is_own(&change.address));
        let values = step.plan.iter().flat_map(|call| &call.values).filter(|change| is_own(&change.address));
        let dotted = |path: &Vec<Value>| {
            let names = path.iter().map(|it| it.as_str().map_or_else(|| it.to_string(), str::to_owned));
            names.collect::<Vec<_>>().join(".")
        };
        let leaves = |snapshot: &Snapshot, id| {
            let mut leaves = Leaves::new();
            if let Some(object) = snapshot.get(id)
                && let Some(steady) = steady(object, scope.0.get(id).unwrap_or(&Default::default()))
            {
                leaves = leaves_of(&steady);
                leaves.extend(appliers(object));
            }
            leaves
        };
        let ids: BTreeSet<_> = step.before.keys().chain(step.live.keys()).filter(|id| is_own(&id.name)).collect();
        let (lasting, others): (Vec<_>, Vec<_>) =
            ids.into_iter().partition(|id| step.before.contains_key(id) && step.live.contains_key(id));
        let mut changed: Vec<_> =
            lasting.into_iter().flat_map(|id| changes(&leaves(&step.before, id), &leaves(&step.live, id))).collect();
        // An object that has got another name is compared with the one that it replaces.
        let [mut before, mut after]: [Leaves; 2] =
            [&step.before, &step.live].map(|snapshot| others.iter().flat_map(|id| leaves(snapshot, id)).collect());
        if let Some(sent) = request_without_object(step, &is_own) {
            let last = earlier.iter().rev().find_map(|it| request_without_object(it, &is_own));
            before.extend(last.into_iter().flat_map(leaves_of));
            after.extend(leaves_of(sent));
        }
        changed.extend(changes(&before, &after));
        Self {
            plan: planned.map(|change| change.kind).max().unwrap_or(PlanKind::None),
            refuses_the_move: step.plan.as_ref().is_some_and(Call::refuses_the_move),
            forced: values.flat_map(|change| &change.change.replace_paths).map(dotted).collect(),
            changed,
        }
    }
}

/// The body of a create that left no object of its kind, such as a token request. It is all that shows of the fields.
fn request_without_object(step: &StepObservation, is_own: impl Fn(&str) -> bool) -> Option<&Value> {
    let bodies = step.requests.iter().filter(|request| request.created()).map(|request| &request.body);
    let is_named = |body: &&Value| ["/metadata/name", "/metadata/generateName"].iter().any(|it| is_own(text(body, it)));
    bodies.filter(is_named).find(|body| step.live.keys().all(|id| id.kind != text(body, "/kind")))
}

/// Values by JSON pointer. Lists are compared by position, because each case keeps its place in a shared list.
type Leaves = BTreeMap<String, Value>;

/// The names under which a server-side apply has written to an object. Controllers seldom write that way.
fn appliers(object: &Value) -> impl Iterator<Item = (String, Value)> {
    let entries = items(object, "/metadata/managedFields").iter().filter(|entry| entry["operation"] == "Apply");
    entries.map(|entry| (child("/metadata/managedFields", text(entry, "/manager")), true.into()))
}

fn changes(before: &Leaves, after: &Leaves) -> Vec<Change> {
    let value = |leaves: &Leaves, path| leaves.get(path).filter(|it| !it.is_array() && !it.is_object()).cloned();
    let paths = before.keys().chain(after.keys().filter(|path| !before.contains_key(*path)));
    let change = |path| Change {
        had_value: value(before, path).is_some(),
        value: value(after, path),
        path: String::clone(path),
    };
    paths.filter(|path| before.get(*path) != after.get(*path)).map(change).collect()
}

fn leaves_of(value: &Value) -> Leaves {
    leaves(value).into_iter().map(|(pointer, leaf)| (pointer, leaf.clone())).collect()
}
