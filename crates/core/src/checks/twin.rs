//! `removal` and `update`: the live objects are as on a fresh twin. The step's edit decides which name a difference gets.

use serde_json::Value;

use super::check::{Check, Report, StepContext, field_name};
use super::history::FORGOTTEN;
use super::{expected_diff, explain, history};
use crate::error::Fault;
use crate::hcl::Config;
use crate::hcl::change::Change;
use crate::invariant::Invariant;
use crate::object::compare::{Comparison, Mismatch, without_edits};
use crate::object::diff::Difference;
use crate::object::leaves;
use crate::object::policy::Pods;
use crate::observation::{Call, PlanKind, StepObservation, Twin};
use crate::plan::attribute::covers;
use crate::verdict::excuse::{Excuse, Rule};
use crate::verdict::{Finding, Kind, Location};

pub(super) const CHECK: Check = Check { judge_step, judge_destroy: None };

fn judge_step(context: &StepContext<'_>, report: &mut Report) {
    if let Some(error) = context.observed.failed_twin.as_ref().and_then(Call::failure) {
        let cause = format!(
            "step {}'s configuration cannot be applied alone, so there is no fresh create to compare with: {error}",
            context.index + 1
        );
        if context.step.policy.pods == Pods::Run {
            report.inconclusive.get_or_insert(Fault::Scenario(cause));
        } else {
            report.could_not(Invariant::Removal, None, &cause);
            report.could_not(Invariant::Update, None, cause);
        }
    }
    let earlier = context.earlier().find(|earlier| earlier.observed.change.as_ref().is_some_and(Call::succeeded));
    let is_revised = earlier.as_ref().is_some_and(|it| it.step.is_earlier);
    let earlier = earlier.map(|it| it.step.config.clone()).unwrap_or_default();
    let change = if is_revised { Change::Mixed } else { Change::between(&earlier, &context.step.config) };
    report.excused.extend(ignored_in_twin(context, &earlier));
    if let Some(twin) = context.observed.twins.last() {
        let Comparison { objects, values, .. } =
            history::scope(context.all).compare(&context.observed.live, &twin.objects);
        for (check, other) in [(Invariant::Removal, Change::Addition), (Invariant::Update, Change::Removal)] {
            if change != other {
                report.count(check, objects, values);
            }
        }
    }
    let found = mismatches(context, &mut report.excused);
    report.findings.extend(found.into_iter().map(|mismatch| finding(context, change, mismatch)));
}

/// The twin is made with the earlier values where `ignore_changes` covers a change, so no difference shows there.
fn ignored_in_twin(context: &StepContext<'_>, earlier: &Config) -> Vec<Excuse> {
    let config = &context.step.config;
    let has_ignored_change = |address: &String| config.with_ignored_from(earlier, |it| it == address) != *config;
    let excuse = |address: String| {
        let paths: Vec<_> =
            context.scenario.ignore_changes(context.index, &address).iter().map(ToString::to_string).collect();
        let reason = "`ignore_changes` covers this step's change, so the fresh create has the earlier value.";
        context.excuse(Rule::IgnoreChanges, address, &paths.join(", "), reason)
    };
    let addresses = config.resources().into_iter().filter(|_| !context.observed.twins.is_empty());
    addresses.filter(has_ignored_change).map(excuse).collect()
}

/// Returns where the live objects differ from the twin by the provider's doing, and excuses every other difference.
pub(super) fn mismatches(context: &StepContext<'_>, excused: &mut Vec<Excuse>) -> Vec<Mismatch> {
    let observed = context.observed;
    let Some(twin) = observed.twins.last() else { return Vec::new() };
    let scope = history::scope_at(context.all, context.index);
    let raw = scope.compare(&observed.live, &twin.objects);
    excused.extend(raw.volatile.iter().map(|(id, it)| context.excuse(Rule::Volatile, id, &it.path, it.reason)));
    let mut found = raw.mismatches;
    if found.is_empty() {
        return found;
    }
    let mut excuse =
        |it: &Mismatch, rule, reason: &str| excused.push(context.excuse(rule, &it.id, &it.difference.path, reason));

    let edits = history::edits(context);
    if edits.len() + twin.edits.len() > 0 {
        let (live, fresh) = (without_edits(&observed.live, &edits), without_edits(&twin.objects, &twin.edits));
        let mut unexplained = scope.compare(&live, &fresh).mismatches;
        unexplained.retain(|one| found.iter().any(|raw| raw.overlaps(one)));
        for explained in found.iter().filter(|raw| !unexplained.iter().any(|one| raw.overlaps(one))) {
            excuse(
                explained,
                Rule::OtherWriter,
                "A webhook, a `patch` step or the maker of an imported object wrote it.",
            );
        }
        found = unexplained;
    }
    found.retain(|one| {
        let why = explain::mismatch(context, one, [&observed.live, &twin.objects])
            .or_else(|| of_this_step(context, twin, one));
        why.inspect(|(rule, reason)| excuse(one, *rule, reason)).is_none()
    });
    if let [first, second] = &observed.twins[..] {
        let varying = scope.compare(&first.objects, &second.objects).mismatches;
        // A block that is left over still counts if only a value inside it varies.
        for one in found.extract_if(.., |one| varying.iter().any(|other| one.is_within(other))) {
            excuse(&one, Rule::VariesBetweenTwins, "Two fresh creates of the configuration differ in it too.");
        }
    }
    let forgotten = history::forgotten(context, &[]);
    found
        .extract_if(.., |one| forgotten.contains(&one.id) && one.difference.path.is_empty())
        .for_each(|one| excuse(&one, Rule::Forgotten, FORGOTTEN));
    for one in found.extract_if(.., |one| is_ignored(context, one)) {
        excuse(&one, Rule::IgnoreChanges, "`ignore_changes` covers it, and the provider left it as it was.");
    }
    found
}

/// Explains an object that went while the step or its twin ran, and a value that is new at each apply.
fn of_this_step(context: &StepContext<'_>, twin: &Twin, mismatch: &Mismatch) -> Option<explain::Explanation> {
    let observed = context.observed;
    let (Difference { path, actual, expected }, name) = (&mismatch.difference, mismatch.id.to_string());
    if path.is_empty() {
        let (was_there, requests) = match actual {
            None => (observed.before.contains_key(&mismatch.id), &observed.requests),
            Some(_) => (false, &twin.requests),
        };
        return explain::was_deleted_by_others(&name, was_there, requests).then_some(explain::DELETED_BY_OTHERS);
    }
    let (plan, owner) = (observed.replans.first()?, observed.owners.get(&mismatch.id)?);
    let stored = &plan.values_of(owner)?.before;
    let is_it =
        |pointer: &&str| stored.pointer(pointer).is_some_and(|it| it.is_string() && Some(it) == actual.as_ref());
    (expected.is_some() && expected_diff::varying(context, plan, owner).iter().any(is_it))
        .then_some((Rule::VaryingValue, "The configuration gives it another value at each apply."))
}

fn is_ignored(context: &StepContext<'_>, Mismatch { id, difference, .. }: &Mismatch) -> bool {
    let StepContext { observed, .. } = context;
    let (Some(owner), Some(before), Some(live)) =
        (observed.owners.get(id), observed.before.get(id), observed.live.get(id))
    else {
        return false;
    };
    let ignored = context.scenario.ignore_changes(context.index, owner);
    let is_covered = |pointer: &str| {
        // A resource that takes a whole manifest has the object below one attribute.
        let covers = |path: &[_]| covers(path, pointer) || (path.len() > 1 && covers(&path[1..], pointer));
        ignored.iter().any(|path| covers(path.segments())) && before.pointer(pointer) == live.pointer(pointer)
    };
    let mut inside = [&difference.actual, &difference.expected].into_iter().flatten().flat_map(leaves);
    inside.all(|(below, _)| is_covered(&format!("{}{below}", difference.path)))
}

fn finding(context: &StepContext<'_>, change: Change, mismatch: Mismatch) -> Finding {
    let is_removal = change == Change::Removal || (change == Change::Mixed && mismatch.difference.expected.is_none());
    let found = describe(context, if is_removal { Invariant::Removal } else { Invariant::Update }, mismatch);
    let name = found.object.as_deref().unwrap_or_default();
    Finding { detail: Some(plan_and_requests(context.observed, found.resource.as_deref(), name)), ..found }
}

/// Says how an object differs from a fresh create.
pub(super) fn describe(context: &StepContext<'_>, invariant: Invariant, mismatch: Mismatch) -> Finding {
    let Mismatch { shared_id: object, id, difference: Difference { path, actual, expected } } = mismatch;
    let field = field_name(&path);
    let message = match (path.is_empty(), &actual, &expected) {
        (true, Some(_), _) => format!("{object} still exists, and a fresh create does not make it"),
        (true, None, _) => format!("{object} does not exist, and a fresh create makes it"),
        (false, Some(_), None) if invariant == Invariant::Removal => format!("{field} is still on {object}"),
        (false, Some(_), Some(Value::Null)) if invariant == Invariant::Removal => {
            format!("{object} still has its {field}")
        }
        (false, None, _) => format!("{field} is missing from {object}"),
        (false, Some(_), None) => format!("{object} has {field}, which a fresh create does not"),
        (false, ..) => format!("{field} on {object} differs from a fresh create"),
    };
    let kind = match (path.is_empty(), &actual) {
        (true, Some(_)) => Kind::EXTRA_OBJECT,
        (true, None) => Kind::MISSING_OBJECT,
        (false, _) => Kind::WRONG_VALUE,
    };
    let shown =
        |value: Option<Value>| value.map(|v| if path.is_empty() { "exists".into() } else { v }).unwrap_or_default();
    Finding {
        resource: history::owner(context, &id),
        object: Some(id.to_string()),
        actual: shown(actual),
        expected: shown(expected),
        path: Location::of(&path),
        ..context.finding(invariant, kind, message)
    }
}

/// Says what the provider planned and sent for an object.
fn plan_and_requests(observed: &StepObservation, resource: Option<&str>, object: &str) -> String {
    let changes = observed.plan.iter().flat_map(|plan| &plan.changes);
    let kind = changes
        .filter(|change| resource.is_none_or(|address| address == change.address))
        .map(|change| change.kind)
        .max();
    let plan = match kind.unwrap_or(PlanKind::None) {
        PlanKind::None => "empty".to_owned(),
        kind => format!("to {kind} it,"),
    };
    let sent = match observed.requests.iter().filter(|request| request.object.as_deref() == Some(object)).count() {
        0 => "no request".to_owned(),
        1 => "1 request".to_owned(),
        count => format!("{count} requests"),
    };
    format!("The plan was {plan} and the provider sent {sent}.")
}
