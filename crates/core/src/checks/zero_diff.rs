//! `zero-diff`: the plan after a step changes no resource and no output.

use super::check::{Check, Report, StepContext};
use super::{expected_diff, history};
use crate::hcl::Address;
use crate::invariant::Invariant;
use crate::observation::{Call, PlanKind, PlannedChange, RefreshedValue};
use crate::plan::attribute;
use crate::plan::attribute::AttributeChange;
use crate::scenario::Action;
use crate::spec::Role;
use crate::verdict::excuse::{Rule, Unchecked};
use crate::verdict::{Finding, Location, Whose};

pub(super) const CHECK: Check = Check { judge_step, judge_destroy: None };

fn judge_step(context: &StepContext<'_>, report: &mut Report) {
    let is_foreseen = context.step.expect.plan.is_some() && context.observed.plan.is_none();
    // A step that only plans has changed nothing, so a diff under its fault is the provider's answer to the fault.
    let (invariant, subject) =
        match context.observed.plan.is_none() && context.observed.requests.iter().any(|it| it.injected) {
            true => (Invariant::Recovery, "a plan during which requests fail"),
            false => (Invariant::ZeroDiff, "the next plan"),
        };
    let mut found = Vec::new();
    for plan in context.observed.replans.iter().filter(|plan| plan.succeeded()) {
        report.count(Invariant::ZeroDiff, context.observed.owners.len(), context.observed.values_in_state);
        let (changes, of_utilities): (Vec<_>, Vec<_>) =
            plan.changes.iter().partition(|it| context.scenario.role_of(&it.address) == Role::UnderTest);
        let mut varying = Vec::new();
        for change in &changes {
            for finding in of_change(context, invariant, subject, plan, change) {
                if let Some(step) = refused_at(context, change) {
                    let reason = format!("The apply of step {step} failed before it made this change.");
                    report.excuse(finding, Rule::Pending, reason);
                } else if let Some((rule, reason)) = expected_diff::explain(context, plan, change, &finding) {
                    // The object is still gone at the next step, unless that applies.
                    if change.kind == PlanKind::Create || (rule, reason) == expected_diff::PATCHED_MEANWHILE {
                        report.foreseen.push(finding.clone());
                    }
                    match rule {
                        Rule::VaryingValue => varying.push((finding, reason)),
                        _ => report.excuse(finding, rule, reason),
                    }
                } else if expected_diff::is_open_beside_a_varying_value(context, plan, &change.address, &finding) {
                    let reason = "the plan leaves it open, and another value of the resource changes at each plan";
                    let path = finding.path.as_deref().unwrap_or_default();
                    report.unchecked.push(Unchecked::at(Invariant::ZeroDiff, &change.address, path, reason));
                } else {
                    found.push(finding);
                }
            }
        }
        if found.is_empty() {
            found.extend(stale_beside_varying_values(context, plan, &changes, &of_utilities, report));
        }
        // Where a resource changes, the outputs and the other providers' resources that depend on it follow.
        if changes.is_empty() {
            found.extend(stale_outputs(context, plan, &of_utilities, report));
        }
        // Beside a provider's diff, these may only follow from that.
        if context.scenario.surroundings.is_some() && found.is_empty() {
            let of_others = of_utilities.iter().flat_map(|change| of_change(context, invariant, subject, plan, change));
            found.extend(varying.drain(..).map(|(finding, _)| finding).chain(of_others).map(never_settles));
            report.excused.retain(|excuse| excuse.rule != Rule::NotUnderTest);
        }
        for (finding, reason) in varying {
            report.excuse(finding, Rule::VaryingValue, reason);
        }
        if matches!(context.step.action, Action::Delete(_)) && !is_foreseen {
            unseen_deletions(context, plan, report);
        }
    }
    found.sort_by_key(|finding| finding.resource.clone());
    if is_foreseen { &mut report.foreseen } else { &mut report.findings }.extend(found);
}

fn never_settles(finding: Finding) -> Finding {
    let detail = "The module asks for another value at each plan, as `timestamp()` and `bcrypt()` do. \
        Keep the value in a resource such as `time_static`, or list the attribute in `ignore_changes`.";
    Finding { whose: Some(Whose::Module), detail: Some(detail.to_owned()), ..finding }
}

/// After a `delete` step, the plan has to bring back each object that the provider had made.
fn unseen_deletions(context: &StepContext<'_>, plan: &Call, report: &mut Report) {
    for id in context.observed.before.keys().filter(|id| !context.observed.live.contains_key(id)) {
        let mut requests = context.earlier().flat_map(|earlier| &earlier.observed.requests);
        let was_made = requests.any(|it| it.created() && it.object == Some(id.to_string()));
        let is_held = |owner: &String| {
            was_made && context.earlier().next().is_some_and(|it| it.observed.owners.get(id) == Some(owner))
        };
        let Some(owner) = history::owner(context, id).filter(is_held) else { continue };
        report.count(Invariant::Drift, 1, 0);
        if plan.kind_of(&owner) == PlanKind::None {
            let rule = Address::parse(&owner)
                .and_then(|it| context.all.rules.not_claimed(Invariant::Drift, &it.resource_type));
            let message = format!("when {id} is deleted, the next plan is empty");
            let whole = context.finding(Invariant::Drift, "deleted/empty-plan", message);
            let finding = Finding { resource: Some(owner), object: Some(id.to_string()), ..whole };
            match rule {
                Some(reason) => report.excuse(finding, Rule::NotClaimed, reason),
                None => report.findings.push(finding),
            }
        }
    }
}

/// One finding for each attribute that a planned change is about, or else one for the resource.
pub(super) fn of_change(
    context: &StepContext<'_>,
    invariant: Invariant,
    subject: &str,
    plan: &Call,
    change: &PlannedChange,
) -> Vec<Finding> {
    let objects: Vec<_> = context.observed.objects_of(&change.address).collect();
    let whole = Finding {
        resource: Some(change.address.clone()),
        object: objects.first().filter(|_| objects.len() == 1).map(ToString::to_string),
        ..context.finding(
            invariant,
            format!("plans-{}", change.kind),
            format!("{subject} would {} {}", change.kind, change.address),
        )
    };
    let values =
        plan.values_of(&change.address).filter(|_| matches!(change.kind, PlanKind::Update | PlanKind::Replace));
    let forcing = values.map(attribute::forcing).unwrap_or_default();
    let finding = |AttributeChange { attribute, before, after }| Finding {
        message: format!("{} because of {attribute}", whole.message),
        path: Some(Location::Attribute(attribute)),
        actual: before,
        expected: after,
        detail: (!forcing.is_empty()).then(|| format!("Forces replacement: {}.", forcing.join(", "))),
        ..whole.clone()
    };
    let mut telling = values.map(attribute::changes).unwrap_or_default();
    // A value that is known and varies would otherwise pass for the cause of all that is left open.
    if change.kind == PlanKind::Update {
        for open in values.map(attribute::left_open).unwrap_or_default() {
            let is_new = telling.iter().all(|it| it.attribute != open.attribute);
            if is_new && expected_diff::is_apart_from_what_varies(context, plan, &change.address, &open.attribute) {
                telling.push(open);
            }
        }
    }
    let found: Vec<_> = telling.into_iter().map(finding).collect();
    if found.is_empty() { vec![whole] } else { found }
}

/// The number of the step whose failed apply left this change to be made, if no apply has run since.
fn refused_at(context: &StepContext<'_>, change: &PlannedChange) -> Option<usize> {
    let last = context
        .earlier()
        .find(|earlier| earlier.observed.plan.is_some())
        .filter(|_| context.observed.plan.is_none())?;
    let (plan, apply) = (last.observed.plan.as_ref()?, last.observed.change.as_ref());
    let was_planned = plan.changes.iter().any(|it| it.address == change.address);
    let is_left = match apply {
        Some(apply) => {
            was_planned && (apply.unfinished.contains(&change.address) || !apply.finished.contains(&change.address))
        }
        // A plan that failed does not list all that it would have changed.
        None => true,
    };
    (is_left && !last.observed.applied()).then_some(last.index + 1)
}

/// Where only varying values change the resources, those account for what the plan leaves open, and nothing else.
fn stale_beside_varying_values(
    context: &StepContext<'_>,
    plan: &Call,
    changes: &[&PlannedChange],
    of_utilities: &[&PlannedChange],
    report: &mut Report,
) -> Vec<Finding> {
    if changes.is_empty() || changes.iter().any(|it| expected_diff::varying(context, plan, &it.address).is_empty()) {
        return Vec::new();
    }
    let mut known = plan.clone();
    known.outputs.retain(|output| attribute::changes(&output.values).iter().any(|it| it.after != attribute::UNKNOWN));
    // A resource that is given an unknown value may change for that reason alone.
    let has_only_known_values =
        |change: &&&PlannedChange| !plan.unsettled.iter().any(|it| it.address == change.address && it.is_unknown);
    let of_utilities: Vec<_> = of_utilities.iter().filter(has_only_known_values).copied().collect();
    stale_outputs(context, &known, &of_utilities, report)
}

/// An output changes by the provider's doing if it reads back another value than it stored, with no write in between.
///
/// So does a resource of a provider that is not under test.
fn stale_outputs(
    context: &StepContext<'_>,
    plan: &Call,
    of_utilities: &[&PlannedChange],
    report: &mut Report,
) -> Vec<Finding> {
    let observed = context.observed;
    let is_stale = |value: &&RefreshedValue| {
        context.scenario.role_of(&value.address) == Role::UnderTest
            && !observed.objects_of(&value.address).any(|id| observed.written_by_others.contains(id))
    };
    let stale: Vec<_> = plan.refreshed.iter().filter(is_stale).collect();
    let mut names: Vec<_> = plan.outputs.iter().map(|output| format!("output.{}", output.name)).collect();
    if stale.is_empty() {
        let (rule, reason) = match plan.refreshed.is_empty() {
            true => (Rule::VaryingOutput, "It depends on no attribute that the provider read back differently."),
            false => (Rule::OtherWriter, "Someone else wrote the object after the provider did."),
        };
        report.excused.extend(names.iter().map(|name| context.excuse(rule, name, "", reason)));
        let reason = "Its change follows from nothing that a provider under test read back.";
        report
            .excused
            .extend(of_utilities.iter().map(|it| context.excuse(Rule::NotUnderTest, &it.address, "", reason)));
    }
    names.extend(of_utilities.iter().map(|change| change.address.clone()));
    // The plan does not say which of several outputs depends on which attribute.
    let only = match &plan.outputs[..] {
        [only] => attribute::changes(&only.values).into_iter().next(),
        _ => None,
    };
    let finding = |RefreshedValue { address, attribute }: &RefreshedValue| Finding {
        resource: Some(address.clone()),
        object: observed.objects_of(address).next().map(ToString::to_string),
        path: Location::of(attribute),
        actual: only.clone().map(|it| it.before).unwrap_or_default(),
        expected: only.clone().map(|it| it.after).unwrap_or_default(),
        detail: Some(
            "The provider now reads another value than it planned or stored, although nobody else wrote the object."
                .to_owned(),
        ),
        ..context.finding(
            Invariant::ZeroDiff,
            "stale-output",
            format!("the next plan would change {}", names.join(", ")),
        )
    };
    stale.into_iter().filter(|_| !names.is_empty()).map(finding).collect()
}
