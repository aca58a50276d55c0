//! `neighbours`: an apply leaves alone what others put on an object, unless its plan showed the change.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::created::{Created, LiveChange};
use super::form::{About, Needs, Seen};
use crate::checks::check::{Report, StepContext, field_name, with_requests};
use crate::checks::{errors, history};
use crate::fields::Mapper;
use crate::invariant::Invariant;
use crate::object::diff::{overlaps, put};
use crate::object::finalizers::named_in;
use crate::object::volatile::steady;
use crate::object::{ObjectId, items};
use crate::observation::{Applied, Call, FieldValue, Observations, PlanKind, Request, Snapshot};
use crate::plan::attribute::ResourceValues;
use crate::rules::Rules;
use crate::verdict::excuse::Rule;
use crate::verdict::{Finding, Situation};
use serde::{Deserialize, Serialize};

pub(super) const ABOUT: About = About {
    symptom: "an update removes what others put there",
    sides: ["live", "before"],
    needs: Needs::Update,
    looks_at_updates: true,
};

/// An update of objects on which someone else has put something.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Run {
    pub added: Vec<Added>,
    /// The values, as they were changed to, whose drift brought about the update if no step has one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub drifted: Vec<FieldValue>,
    /// An apply that failed with a conflict, and that `applied` came after.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub conflict: Option<Conflict>,
    pub applied: Applied,
    /// The resources that the apply changed.
    pub updates: Vec<ResourceValues>,
    /// The objects as the plan saw them, and after the apply.
    pub before: Snapshot,
    pub after: Snapshot,
    pub requests: Vec<Request>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Conflict {
    pub call: Call,
    pub requests: Vec<Request>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Added {
    /// Its pointer ends in `/-` for an item of a list.
    #[serde(flatten)]
    pub field: FieldValue,
    pub what: String,
    /// Whether it was written between the plan and the apply.
    #[serde(default)]
    pub is_late: bool,
}

/// Stands in the rules for the uid of an owner that is always there.
const OWNER_UID: &str = "{uid of the default namespace}";

/// The finalizers among the additions. The harness has to play their controller.
pub fn finalizers(rules: &Rules) -> BTreeSet<String> {
    let mut object = json!({});
    rules.additions().for_each(|it| put(&mut object, &it.path, it.value.clone()));
    named_in(&object)
}

/// What to put on each of `objects`, before the plan or `meanwhile`, with the noun for it.
pub fn additions(
    created: &Created,
    objects: &[ObjectId],
    owner_uid: &str,
    meanwhile: bool,
) -> Vec<(String, LiveChange)> {
    let mut all = Vec::new();
    for (id, object) in created.objects.iter().filter(|(id, _)| objects.contains(id)) {
        for addition in created
            .rules
            .additions()
            .filter(|it| it.meanwhile == meanwhile && it.is_for(id) && object.pointer(&it.path).is_none())
        {
            let mut value = addition.value.clone();
            value.get_mut("uid").into_iter().filter(|uid| *uid == OWNER_UID).for_each(|uid| *uid = owner_uid.into());
            let resource = created.owners.get(id).cloned().unwrap_or_default();
            let (object, pointer, options) = (id.clone(), addition.path.clone(), vec![Some(value.clone())]);
            let field = FieldValue { resource, attribute: String::new(), object, pointer, value };
            all.push((addition.what.clone(), LiveChange { field, options }));
        }
    }
    all
}

/// The fields that `updates` were planned to change on the objects as they were `before`.
fn shown_in_plan(created: &Created, before: &Snapshot, updates: &[ResourceValues]) -> Vec<FieldValue> {
    let mapper = Mapper { objects: before, ..created.mapper() };
    let both_ways =
        |it: &ResourceValues| [mapper.changes(it, &it.prior, &it.planned), mapper.changes(it, &it.planned, &it.prior)];
    // A map that is empty on one side says nothing about what is in it on the other.
    updates.iter().flat_map(both_ways).flatten().map(|it| it.field).filter(|it| !it.value.is_object()).collect()
}

fn is_among(field: &FieldValue, shown: &[FieldValue]) -> bool {
    shown.iter().any(|it| it.object == field.object && overlaps(&it.pointer, field.pointer.trim_end_matches("/-")))
}

pub(super) fn judge(context: &StepContext<'_>, seen: Seen<'_, Run>, report: &mut Report) {
    for (created, run) in seen.on_creates() {
        judge_run(context, created, run, report);
    }
}

/// The objects of a fresh create that are compared, and so get something put on them.
pub fn subjects(created: &Created, observed: &Observations) -> Vec<ObjectId> {
    let scope = history::scope(observed);
    let is_compared = |id: &ObjectId, object: &Value| scope.0.get(id).is_some_and(|by| steady(object, by).is_some());
    created.objects.iter().filter(|(id, object)| is_compared(id, object)).map(|(id, _)| id.clone()).collect()
}

/// The objects whose create was refused since the provider had deleted the old one, and had not waited for it to go.
fn created_too_early(requests: &[Request]) -> BTreeSet<&String> {
    let mut deleted = BTreeSet::new();
    let mut refused = BTreeSet::new();
    for request in requests {
        let Some(object) = &request.object else { continue };
        if request.method == "DELETE" && request.succeeded() {
            deleted.insert(object);
        } else if request.method == "POST" && request.status == 409 && deleted.contains(object) {
            refused.insert(object);
        }
    }
    refused
}

/// Any other conflict is with a change that the plan did not see, which a provider may refuse to write over.
fn refused_replacements(context: &StepContext<'_>, created: &Created, conflict: &Conflict) -> Vec<Finding> {
    let objects = created_too_early(&conflict.requests);
    let owners = created.owners.iter().filter(|(id, _)| objects.contains(&id.to_string()));
    let resources: Vec<_> = owners.map(|(_, owner)| owner).collect();
    let situation = Situation::new("slow-finalizer", "when a finalizer takes time, the replacement fails: ");
    let mut found = errors::of_provider(context, Invariant::Neighbours, &situation, &conflict.call);
    found.retain(|finding| finding.resource.as_ref().is_some_and(|it| resources.contains(&it)));
    found.into_iter().map(|finding| with_requests(finding, &conflict.requests)).collect()
}

fn judge_run(context: &StepContext<'_>, created: &Created, run: &Run, report: &mut Report) {
    if let Some(conflict) = &run.conflict {
        report.findings.extend(refused_replacements(context, created, conflict));
    }
    let situation = Situation::new("beside-others", "beside other writers: ");
    let failures = errors::of_provider(context, Invariant::Neighbours, &situation, run.applied.last());
    if let Some(error) = run.applied.last().failure()
        && failures.is_empty()
    {
        report.could_not(Invariant::Neighbours, None, format!("the engine rejects the update: {error}"));
    }
    report.findings.extend(failures);
    let uid = |objects: &'_ Snapshot, id: &ObjectId| objects.get(id).map(|it| it["metadata"]["uid"].clone());
    let mut removed = subjects(created, context.all);
    removed.retain(|id| {
        !run.applied.plan.changes.is_empty()
            && (!run.after.contains_key(id) || uid(&run.after, id) != uid(&run.before, id))
    });
    report.findings.extend(removed.iter().filter_map(|id| lost_in_a_replacement(context, run, id)));
    let shown = shown_in_plan(created, &run.before, &run.updates);
    let kept = || run.added.iter().map(|it| &it.field.object).filter(|id| !removed.contains(id));
    report.count(Invariant::Neighbours, BTreeSet::from_iter(kept()).len(), kept().count());
    let mut found: Vec<Finding> = Vec::new();
    for Added { field, what, is_late } in run.added.iter().filter(|it| !removed.contains(&it.field.object)) {
        let after = run.after.get(&field.object).unwrap_or(&Value::Null);
        let pointer = field.pointer.trim_end_matches("/-");
        if after.pointer(pointer) == Some(&field.value) || items(after, pointer).contains(&field.value) {
            continue;
        }
        let name = if pointer == field.pointer {
            format!("the {what} {}", field_name(pointer))
        } else {
            format!("the {what}")
        };
        let (message, when) = match (field.attribute.is_empty(), is_late) {
            (false, _) => (format!("an update overwrites {name} on {}", field.object), ""),
            (true, true) => (format!("an update removes {name} from {}", field.object), " after the plan"),
            (true, false) => (format!("an update removes {name} from {}", field.object), ""),
        };
        let finding = Finding {
            path: Some(pointer.into()),
            actual: after.pointer(pointer).cloned().unwrap_or_default(),
            expected: field.value.clone(),
            detail: Some(format!(
                "Someone else had put it there{when}, and the plan did not show that {pointer} would change."
            )),
            ..context.finding_at(Invariant::Neighbours, "overwritten", field, message)
        };
        let parent = |it: &Finding| {
            (it.object.clone(), it.path.as_ref().and_then(|path| Some(path.rsplit_once('/')?.0.to_owned())))
        };
        // What takes away a thing that the plan could see takes a later one beside it too.
        if *is_late && found.iter().any(|it| parent(it) == parent(&finding)) {
            continue;
        }
        match found.last_mut().filter(|last| {
            parent(last) == parent(&finding)
                && field.pointer.matches('/').count() > 2
                && pointer == field.pointer
                && field.attribute.is_empty()
        }) {
            _ if !is_late && is_among(field, &shown) => {
                report.excuse(finding, Rule::Planned, "The plan showed that the update would change it.")
            }
            // Two keys of one map go for one reason, and the later rule is the more particular.
            Some(last) => *last = with_requests(finding, &run.requests),
            None => found.push(with_requests(finding, &run.requests)),
        }
    }
    report.findings.extend(found);
    let reason = "The plan showed that the object would be deleted or replaced.";
    report.excused.extend(removed.iter().map(|id| context.excuse(Rule::Planned, id, "", reason)));
}

/// A provider that does not wait for the old object to go writes the new values to that one, which then takes them with it.
fn lost_in_a_replacement(context: &StepContext<'_>, run: &Run, id: &ObjectId) -> Option<Finding> {
    let resource = &run.added.iter().find(|it| it.field.object == *id)?.field.resource;
    let writes = run.requests.iter().filter(|it| it.succeeded() && it.object == Some(id.to_string()));
    let last = writes.skip_while(|it| it.method != "DELETE").last()?;
    let is_lost = run.applied.succeeded()
        && run.applied.plan.kind_of(resource) == PlanKind::Replace
        && last.method != "DELETE"
        && !last.created()
        && !run.after.contains_key(id);
    if !is_lost {
        return None;
    }
    let detail = "The provider did not wait for the old object to go, and wrote to it while it was being deleted.";
    let message = format!("when a finalizer takes time, the replacement of {id} succeeds and leaves no object");
    let finding = Finding {
        resource: Some(resource.clone()),
        object: Some(id.to_string()),
        detail: Some(detail.to_owned()),
        ..context.finding(Invariant::Neighbours, "slow-finalizer/lost", message)
    };
    Some(with_requests(finding, &run.requests))
}
