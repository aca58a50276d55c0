//! `import`: importing a fresh create's objects plans no replacement, and no change to a value that is already live.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::created::Created;
use super::form::{About, Needs, Seen};
use crate::checks::check::{Report, StepContext, field_name, with_requests};
use crate::checks::{errors, explain, history, twin, zero_diff};
use crate::input::yaml::Document;
use crate::invariant::Invariant;
use crate::object::diff::is_within;
use crate::object::{ObjectId, is_zero, leaves};
use crate::observation::{Applied, Diagnostic, FieldValue, Observations, PlanKind, Request, Snapshot};
use crate::plan::attribute::{ResourceValues, UNKNOWN};
use crate::verdict::excuse::Rule;
use crate::verdict::{Finding, Location, Situation};
use serde::{Deserialize, Serialize};

pub(super) const ABOUT: About = About {
    symptom: "imported wrongly",
    sides: ["imported", "planned"],
    needs: Needs::Create,
    looks_at_updates: false,
};

/// An apply that imports resources into a state that lacks them. It imports none if no resource has an id.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Run {
    /// The id that each resource was imported by.
    pub ids: BTreeMap<String, String>,
    /// The resources for which the state gives none.
    pub without_id: Vec<String>,
    /// Whether the provider took an id, and then said that there is no such object.
    pub is_not_found: bool,
    /// What was taken off the objects first, so that they are as another client would have made them.
    pub stripped: Vec<FieldValue>,
    /// Its plan has values if it replaces anything.
    pub applied: Applied,
    /// The imported resources that the apply updated.
    pub updates: Vec<ResourceValues>,
    pub before: Snapshot,
    pub after: Snapshot,
    pub requests: Vec<Request>,
}

/// One resource to import.
#[derive(Clone, Debug)]
pub struct Import {
    pub address: String,
    pub resource_type: String,
    pub id: Option<String>,
}

/// `state` gives the attributes of a resource.
pub fn imports<'a>(created: &Created, state: impl Fn(&str) -> Option<&'a Value>) -> Vec<Import> {
    let import = |ResourceValues { address, resource_type, .. }: &ResourceValues| Import {
        address: address.clone(),
        resource_type: resource_type.clone(),
        id: state(address).and_then(|attributes| created.rules.import_id(resource_type, attributes)),
    };
    created.claiming(Invariant::Import, &mut Report::default()).into_iter().map(import).collect()
}

/// What the provider sent by itself and that means nothing, so that another client would not have sent it.
pub fn needless_defaults(created: &Created) -> Vec<FieldValue> {
    let mut all = Vec::new();
    for (resource, configured) in created.configured(Invariant::Import, &mut Report::default()) {
        if configured.has_manifests {
            continue;
        }
        let objects: BTreeSet<_> = configured.values.iter().map(|it| &it.field.object).collect();
        for (id, object) in
            created.objects.iter().filter(|(id, it)| objects.contains(id) && **id == ObjectId::stable(it))
        {
            for (pointer, value) in leaves(object).into_iter().filter(|(_, value)| !value.is_object()) {
                let is_configured = configured.values.iter().any(|it| it.field.pointer == pointer);
                if !is_configured && created.rules.is_needless(object, &pointer, value) {
                    let resource = resource.address.clone();
                    let attribute = String::new();
                    all.push(FieldValue { resource, attribute, object: id.clone(), pointer, value: value.clone() });
                }
            }
        }
    }
    all
}

/// The live values that the updates after an import would set. The settings that have no field are excused.
fn planned_again(created: &Created, updates: &[ResourceValues], report: &mut Report) -> Vec<FieldValue> {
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
                report.excused.push(created.excuse(Rule::TerraformOnly, &update.address, name, reason));
            }
        }
        all.extend(again.into_iter().map(|it| it.field));
    }
    all
}

/// Whether an attribute is no field, and the import left it empty although the cluster has a record of it.
///
/// An import cannot know how the values were laid out or split, so only one that reads nothing at all is wrong.
fn is_unread(created: &Created, update: &ResourceValues, attribute: &str) -> bool {
    let is_recorded = |name: &str| created.rules.is_recorded(&update.resource_type, name);
    let mut read = update.prior.as_object().into_iter().flatten();
    is_recorded(attribute)
        && !says_nothing(&update.planned[attribute])
        && !read.any(|(name, value)| is_recorded(name) && !is_zero(value))
}

/// Whether a value is empty, or a list of empty YAML documents.
fn says_nothing(value: &Value) -> bool {
    let is_empty = |text: &str| Document::new("", text).parse::<Value>().is_ok_and(|it| is_zero(&it));
    is_zero(value) || value.as_array().is_some_and(|items| items.iter().all(|it| it.as_str().is_some_and(is_empty)))
}

fn of_unread(context: &StepContext<'_>, created: &Created, run: &Run) -> Vec<Finding> {
    let mut found = Vec::new();
    for update in &run.updates {
        let names = update.planned.as_object().into_iter().flat_map(|attributes| attributes.keys());
        for attribute in names.filter(|name| is_unread(created, update, name)) {
            let message = format!("the plan after an import would update {} because of {attribute}", update.address);
            found.push(Finding {
                resource: Some(update.address.clone()),
                path: Some(Location::Attribute(attribute.clone())),
                detail: Some("The cluster has a record of it, and the import did not read it.".to_owned()),
                ..context.finding(Invariant::Import, "plans-update", message)
            });
        }
    }
    found
}

/// Whether an import of objects that lack some defaults went so well that one of the untouched objects can add nothing.
pub fn is_flawless(created: &Created, observed: &Observations, run: &Run) -> bool {
    let scope = history::scope(observed);
    let is_like = |objects: &Snapshot| scope.compare(objects, &run.after).mismatches.is_empty();
    run.applied.succeeded()
        && run.applied.plan.kind() <= PlanKind::Update
        && planned_again(created, &run.updates, &mut Report::default()).is_empty()
        && (is_like(&run.before) || is_like(&created.objects))
}

pub(super) fn judge(context: &StepContext<'_>, seen: Seen<'_, Run>, report: &mut Report) {
    let mut runs: Vec<_> = seen.on_creates().collect();
    // What the untouched objects show is not put down to what others lack.
    runs.sort_by_key(|(_, run)| !run.stripped.is_empty());
    let mut all: Vec<Finding> = Vec::new();
    for (created, run) in runs {
        created.claiming(Invariant::Import, report);
        for resource in &run.without_id {
            let reason = "the state has no id; a rule can give the form of its import id";
            report.could_not(Invariant::Import, Some(resource), reason);
        }
        if run.ids.is_empty() {
            continue;
        }
        let mut found = judge_run(context, created, run, report);
        if !run.stripped.is_empty() {
            found.retain(|it| all.iter().all(|other| (&other.resource, &other.path) != (&it.resource, &it.path)));
        }
        all.extend(found);
    }
    report.findings.extend(all);
}

fn judge_run(context: &StepContext<'_>, created: &Created, run: &Run, report: &mut Report) -> Vec<Finding> {
    let call = run.applied.last();
    let is_broken = call.crash.is_some() || call.errors().any(|error| error.is_protocol_violation());
    if run.applied.apply.is_none() && !is_broken {
        let failures = failures(context, created, run);
        if failures.is_empty() {
            let reason = format!("the import failed: {}", call.failure_line().unwrap_or_default());
            for resource in run.ids.keys() {
                report.could_not(Invariant::Import, Some(resource), &reason);
            }
        }
        return if run.stripped.is_empty() { failures } else { Vec::new() };
    }
    let is_replaced = |resource: &String| run.applied.plan.kind_of(resource) == PlanKind::Replace;
    let never_settled = never_settled(context);
    let mut found = replacements(context, run);
    found.retain(|it| !never_settled.contains(&(it.resource.clone(), it.path.clone())));
    for field in planned_again(created, &run.updates, report) {
        let place = (Some(field.resource.clone()), Location::of(&field.attribute));
        if !is_replaced(&field.resource) && !never_settled.contains(&place) {
            found.push(of_planned_again(context, run, &field));
        }
    }
    let situation = Situation::new("after-import", "after an import: ");
    let mut later = errors::of_provider(context, Invariant::Import, &situation, call);
    later.extend(live_changes(context, created, run, report));
    // These follow from what is wrong with the resource's plan.
    later.retain(|it| match &it.resource {
        Some(resource) => !is_replaced(resource) && found.iter().all(|other| other.resource != it.resource),
        None => true,
    });
    found.extend(later);
    found.extend(of_unread(context, created, run));
    found
}

/// Each resource and attribute that the step's own next plan would change too.
fn never_settled(context: &StepContext<'_>) -> BTreeSet<(Option<String>, Option<Location>)> {
    let mut all = BTreeSet::new();
    for plan in &context.observed.replans {
        for change in &plan.changes {
            let found = zero_diff::of_change(context, Invariant::Import, "", plan, change);
            all.extend(found.into_iter().map(|it| (it.resource, it.path)));
        }
    }
    all
}

fn of_planned_again(context: &StepContext<'_>, run: &Run, field: &FieldValue) -> Finding {
    let FieldValue { resource, attribute, object, pointer, value } = field;
    let message = format!("the plan after an import would update {resource} because of {attribute}");
    let detail = if run.stripped.iter().any(|it| it.pointer == *pointer) {
        format!("Another client made {object} without {pointer}, which means the same.")
    } else {
        format!("{object} already has this value at {pointer}, and the import did not read it.")
    };
    let found = context.finding_at(Invariant::Import, "plans-update", field, message);
    Finding { expected: value.clone(), detail: Some(detail), ..found }
}

/// The errors of an import's plan that are the provider's. Without a rule, it may offer no import or want another id.
fn failures(context: &StepContext<'_>, created: &Created, run: &Run) -> Vec<Finding> {
    let mut imported = created.resources.iter().filter(|it| run.ids.contains_key(&it.address));
    if !imported.all(|it| created.rules.knows_import_id(&it.resource_type)) {
        return Vec::new();
    }
    let situation = Situation::new("import", "the import fails: ");
    let finding = |error: &Diagnostic| {
        let found = errors::finding(context, Invariant::Import, error).within(&situation);
        let named = run.ids.keys().filter(|it| run.ids.len() == 1 || error.text().contains(*it));
        Finding { resource: found.resource.clone().or(named.max_by_key(|it| it.len()).cloned()), ..found }
    };
    errors::once_each(run.applied.plan.errors().filter(|it| it.from_provider || run.is_not_found).map(finding))
}

fn replacements(context: &StepContext<'_>, run: &Run) -> Vec<Finding> {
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
fn live_changes(context: &StepContext<'_>, created: &Created, run: &Run, report: &mut Report) -> Vec<Finding> {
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
        let resource = created.owners.get(&mismatch.id).cloned();
        let mut finding = Finding { resource, message, ..twin::describe(context, Invariant::Import, mismatch) };
        if finding.path.is_none() {
            finding.kind = "other-objects".into();
        }
        match why {
            Some((rule, reason)) => report.excuse(finding, rule, reason),
            None => found.push(with_requests(finding, &run.requests)),
        }
    }
    found
}
