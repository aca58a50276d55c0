//! `import`: importing a fresh create's objects plans no replacement, and no change to a value that is already live.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::check::{Check, Need, Report, StepContext, field_name, with_requests};
use super::created::Created;
use super::{errors, explain, history, twin, zero_diff};
use crate::attribute::{ResourceValues, UNKNOWN};
use crate::excuse::{Rule, Unchecked};
use crate::invariant::Invariant;
use crate::object::diff::is_within;
use crate::object::{ObjectId, is_zero, leaves};
use crate::observation::{Diagnostic, FieldValue, ImportRun, OptionalObservations, PlanKind};
use crate::verdict::Finding;

pub(super) const CHECK: Check =
    Check { invariants: &[Invariant::Import], needs: &[Need::Import], judge_step, judge_destroy: None };

/// One resource to import.
#[derive(Clone, Debug)]
pub struct Import {
    pub address: String,
    pub resource_type: String,
    pub id: String,
}

/// `state` gives the attributes of a resource.
pub fn imports<'a>(
    created: &Created,
    state: impl Fn(&str) -> Option<&'a Value>,
    notes: &mut OptionalObservations,
) -> Vec<Import> {
    let mut all = Vec::new();
    for ResourceValues { address, resource_type, .. } in created.claiming(Invariant::Import, notes) {
        match state(address).and_then(|attributes| created.rules.import_id(resource_type, attributes)) {
            Some(id) => all.push(Import { address: address.clone(), resource_type: resource_type.clone(), id }),
            None => {
                let reason = "the state has no id; a rule can give the form of its import id";
                notes.unchecked.push(Unchecked::new(Invariant::Import, Some(address), reason));
            }
        }
    }
    all
}

/// What the provider sent by itself and that means nothing, so that another client would not have sent it.
pub fn needless_defaults(created: &Created) -> Vec<FieldValue> {
    let mut all = Vec::new();
    for (resource, configured) in created.configured(Invariant::Import, &mut OptionalObservations::default()) {
        let objects = BTreeSet::from_iter(
            configured.values.iter().filter(|_| !configured.has_manifests).map(|it| &it.field.object),
        );
        for (id, object) in
            created.objects.iter().filter(|(id, it)| objects.contains(id) && **id == ObjectId::stable(it))
        {
            for (pointer, value) in leaves(object).into_iter().filter(|(_, value)| !value.is_object()) {
                let is_configured = configured.values.iter().any(|it| it.field.pointer == pointer);
                if !is_configured && created.rules.is_needless(object, &pointer, value) {
                    let (resource, attribute) = (resource.address.clone(), String::new());
                    all.push(FieldValue { resource, attribute, object: id.clone(), pointer, value: value.clone() });
                }
            }
        }
    }
    all
}

/// The live values that the updates after an import would set. The settings that have no field are excused.
pub fn planned_again(
    created: &Created,
    updates: &[ResourceValues],
    notes: &mut OptionalObservations,
) -> Vec<FieldValue> {
    let mut all = Vec::new();
    for update in updates {
        let planned = created.mapper().map(update, &update.planned).unwrap_or_default();
        let mut again = created.mapper().changes(update, &update.prior, &update.planned);
        // An import cannot know the text of a manifest, or the inputs of a chart. What their apply does is compared.
        let has_fields =
            !planned.has_manifests && created.rules.not_claimed(Invariant::Faithful, &update.resource_type).is_none();
        again.retain(|it| has_fields && it.is_live && !is_zero(&it.field.value));
        for (name, value) in update.planned.as_object().into_iter().flatten() {
            let is_a_field = has_fields && planned.values.iter().any(|it| it.field.top_attribute() == name);
            if !is_a_field && !is_unread(created, update, name) && *value != update.prior[name] && *value != UNKNOWN {
                let reason = "The plan after an import sets it, and it exists only in Terraform.";
                notes.excused.push(created.excuse(Rule::TerraformOnly, &update.address, name, reason));
            }
        }
        all.extend(again.into_iter().map(|it| it.field));
    }
    all
}

/// The attributes of each resource that are no fields, and that the import left empty although the cluster has a record of them.
pub fn unread(created: &Created, updates: &[ResourceValues]) -> BTreeMap<String, Vec<String>> {
    let of_update = |update: &ResourceValues| {
        let names = update.planned.as_object().into_iter().flat_map(|attributes| attributes.keys());
        (update.address.clone(), names.filter(|name| is_unread(created, update, name)).cloned().collect())
    };
    updates.iter().map(of_update).collect()
}

/// An import cannot know how the text was laid out, so only one that reads nothing at all is wrong.
fn is_unread(created: &Created, update: &ResourceValues, attribute: &str) -> bool {
    created.rules.is_recorded(&update.resource_type, attribute)
        && is_zero(&update.prior[attribute])
        && !is_zero(&update.planned[attribute])
}

fn of_unread(context: &StepContext<'_>, run: &ImportRun) -> Vec<Finding> {
    let mut found = Vec::new();
    for (resource, attributes) in &run.unread {
        for attribute in attributes {
            let message = format!("the plan after an import would update {resource} because of {attribute}");
            found.push(Finding {
                resource: Some(resource.clone()),
                path: Some(attribute.clone()),
                detail: Some("The cluster has a record of it, and the import did not read it.".to_owned()),
                ..context.finding(Invariant::Import, message)
            });
        }
    }
    found
}

fn judge_step(context: &StepContext<'_>, report: &mut Report) {
    let replans =
        context.observed.replans.iter().flat_map(|plan| plan.changes.iter().map(move |change| (plan, change)));
    let never_settled: BTreeSet<_> = replans
        .flat_map(|(plan, change)| zero_diff::of_change(context, Invariant::Import, "", plan, change))
        .map(|it| (it.resource, it.path))
        .collect();
    let mut all: Vec<Finding> = Vec::new();
    for run in context.observed.optional.iter().flat_map(|optional| &optional.imports) {
        let call = run.applied.last();
        let is_broken = call.crash.is_some() || call.errors().any(|error| error.is_protocol_violation());
        if run.applied.apply.is_none() && !is_broken {
            let failures = failures(context, run);
            if failures.is_empty() {
                let reason = format!("the import failed: {}", call.failure_line().unwrap_or_default());
                run.resources.iter().for_each(|resource| report.could_not(Invariant::Import, Some(resource), &reason));
            }
            all.extend(failures.into_iter().filter(|_| run.stripped.is_empty()));
            continue;
        }
        let mut found = replacements(context, run);
        let replaced: Vec<_> =
            run.resources.iter().filter(|it| run.applied.plan.kind_of(it) == PlanKind::Replace).collect();
        found.extend(run.planned_again.iter().filter(|it| !replaced.contains(&&it.resource)).map(|field| {
            let message =
                format!("the plan after an import would update {} because of {}", field.resource, field.attribute);
            let detail = match run.stripped.iter().any(|it| it.pointer == field.pointer) {
                true => {
                    format!("Another client made {} without {}, which means the same.", field.object, field.pointer)
                }
                false => format!(
                    "{} already has this value at {}, and the import did not read it.",
                    field.object, field.pointer
                ),
            };
            let found = context.finding_at(Invariant::Import, field, message);
            Finding { expected: field.value.clone(), detail: Some(detail), ..found }
        }));
        let attribute = |it: &Finding| {
            run.planned_again
                .iter()
                .find(|field| it.path.as_ref() == Some(&field.pointer))
                .map(|it| it.attribute.clone())
        };
        found.retain(|it| !never_settled.contains(&(it.resource.clone(), attribute(it).or(it.path.clone()))));
        let mut later = errors::of_provider(context, Invariant::Import, "after an import: ", call);
        later.extend(live_changes(context, run, report));
        later.retain(|it| {
            !it.resource.as_ref().is_some_and(|resource| {
                replaced.contains(&resource) || found.iter().any(|other| other.resource == it.resource)
            })
        });
        later.extend(of_unread(context, run));
        let is_new = |it: &Finding| all.iter().all(|other| (&other.resource, &other.path) != (&it.resource, &it.path));
        let new = Vec::from_iter(found.into_iter().chain(later).filter(|it| run.stripped.is_empty() || is_new(it)));
        all.extend(new);
    }
    report.findings.extend(all);
}

/// The errors of an import's plan that are the provider's. Without a rule, it may offer no import or want another id.
fn failures(context: &StepContext<'_>, run: &ImportRun) -> Vec<Finding> {
    let finding = |error: &Diagnostic| {
        let found = errors::prefixed("the import fails: ", errors::finding(context, Invariant::Import, error));
        let named = run.resources.iter().filter(|it| run.resources.len() == 1 || error.text().contains(*it));
        Finding { resource: found.resource.clone().or(named.max_by_key(|it| it.len()).cloned()), ..found }
    };
    let is_provider_s = |error: &&Diagnostic| run.is_id_known && (error.from_provider || run.is_not_found);
    errors::once_each(run.applied.plan.errors().filter(is_provider_s).map(finding))
}

fn replacements(context: &StepContext<'_>, run: &ImportRun) -> Vec<Finding> {
    let plan = &run.applied.plan;
    let replaced: Vec<_> = plan.changes.iter().filter(|it| it.kind == PlanKind::Replace && !it.ordered).collect();
    let subject = "the plan after an import";
    let mut found: Vec<_> =
        replaced.iter().flat_map(|it| zero_diff::of_change(context, Invariant::Import, subject, plan, it)).collect();
    // A resource that refers to a replaced one is replaced for that reason alone.
    if found.iter().any(|it| it.expected != UNKNOWN) {
        found.retain(|it| it.expected != UNKNOWN);
    }
    found
}

/// What the apply after the import did to the objects.
fn live_changes(context: &StepContext<'_>, run: &ImportRun, report: &mut Report) -> Vec<Finding> {
    let scope = history::scope(context.all);
    let varying = scope.compare(&run.before, &context.observed.live).mismatches;
    let mut found = Vec::new();
    if !run.applied.succeeded() {
        return found;
    }
    let comparison = scope.compare(&run.before, &run.after);
    report.count(Invariant::Import, comparison.objects, comparison.values);
    for mismatch in comparison.mismatches {
        let message = match field_name(&mismatch.difference.path).as_str() {
            "" => format!("the apply after an import makes or deletes {}", mismatch.shared_id),
            name => format!("the apply after an import changes {name} on {}", mismatch.shared_id),
        };
        let varies = varying.iter().any(|it| mismatch.is_within(it));
        let is_put_back =
            |it: &FieldValue| it.object == mismatch.id && is_within(&it.pointer, &mismatch.difference.path);
        let is_put_back = mismatch.difference.actual.is_none() && run.stripped.iter().any(is_put_back);
        let why = explain::mismatch(context, &mismatch, [&run.before, &run.after])
            .or(is_put_back.then_some((Rule::Equivalent, "The provider sends this default, which means nothing.")))
            .or(varies.then_some((Rule::VariesBetweenTwins, "Two applies of the configuration differ in it too.")));
        let resource = run.owners.get(&mismatch.id).cloned();
        let finding = Finding { resource, message, ..twin::describe(context, Invariant::Import, mismatch) };
        match why {
            Some((rule, reason)) => report.excuse(finding, rule, reason),
            None => found.push(with_requests(finding, &run.requests)),
        }
    }
    found
}
