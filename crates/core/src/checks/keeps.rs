//! `keeps`: a change of a user's module destroys no object that its users would expect to stay.
//!
//! It goes by the identity of the objects on the cluster, so a resource that is renamed without `moved` counts.

use std::collections::BTreeSet;

use serde_json::Value;

use super::check::{Check, Report, StepContext};
use super::{explain, history};
use crate::attribute::forcing;
use crate::excuse::Rule;
use crate::fate::{Fate, ObjectFate};
use crate::invariant::Invariant;
use crate::object::volatile::steady;
use crate::object::{ObjectId, helm, is_being_deleted};
use crate::observation::{Call, PlanKind, StepObservation};
use crate::scenario::origin::Relation;
use crate::verdict::Finding;

pub(super) const CHECK: Check = Check { invariants: &[Invariant::Keeps], needs: &[], judge_step, judge_destroy: None };

const HOLD_DATA: [&str; 4] =
    ["PersistentVolumeClaim", "PersistentVolume", "Namespace", "CustomResourceDefinition.apiextensions.k8s.io"];

/// One object that was there before a step.
struct Subject<'a> {
    id: &'a ObjectId,
    was: &'a Value,
    step: &'a StepObservation,
    plan: &'a Call,
    /// Its resource before the step, and that resource's address after any `moved`.
    owner: Option<(&'a String, &'a String)>,
}

impl<'a> Subject<'a> {
    fn planned(&self) -> PlanKind {
        self.owner.map_or(PlanKind::None, |(_, moved)| self.plan.kind_of(moved))
    }

    fn is_taken_out(&self) -> bool {
        let deletes_any = self.plan.changes.iter().any(|it| it.kind == PlanKind::Delete);
        self.planned() == PlanKind::Delete || (self.owner.is_none() && deletes_any)
    }

    fn now(&self) -> Option<&'a Value> {
        self.step.live.get(self.id).filter(|it| !is_being_deleted(it))
    }

    fn was_deleted_by_the_provider(&self, name: &str) -> bool {
        self.step
            .requests
            .iter()
            .any(|it| it.method == "DELETE" && it.succeeded() && it.object.as_deref() == Some(name))
    }

    fn went_with_its_namespace(&self) -> bool {
        self.was_deleted_by_the_provider(&format!("Namespace/{}", self.id.namespace))
    }

    /// `None` if it is still the same object. After an apply that failed, the plan says what the next would do.
    fn loss(&self) -> Option<Fate> {
        let is_same = self.now().is_some_and(|now| now["metadata"]["uid"] == self.was["metadata"]["uid"]);
        match self.planned() {
            PlanKind::None | PlanKind::Update | PlanKind::Create if is_same => None,
            _ if is_same && self.step.applied() => None,
            PlanKind::Replace => Some(Fate::Replaced),
            _ if is_same || self.now().is_none() => Some(Fate::Deleted),
            _ if self.is_taken_out() => Some(Fate::DeletedAndMadeAgain),
            _ => Some(Fate::Replaced),
        }
    }

    fn excuse(&self, earlier: &StepObservation) -> Option<explain::Explanation> {
        let is_always_replaced =
            |(owner, _): (&String, _)| earlier.replans.iter().any(|it| it.kind_of(owner) == PlanKind::Replace);
        let is_provider_s = self.was_deleted_by_the_provider(&self.id.to_string()) || self.went_with_its_namespace();
        if helm::is_hook(self.was) {
            Some((Rule::AskedFor, "Helm makes a hook anew each time that it runs."))
        } else if self.owner.is_some_and(is_always_replaced) {
            Some((Rule::BeforeTheChange, "Each apply replaces it, also without a change."))
        } else {
            (self.step.applied() && !is_provider_s && self.planned() <= PlanKind::Create)
                .then_some(explain::DELETED_BY_OTHERS)
        }
    }
}

fn judge_step(context: &StepContext<'_>, report: &mut Report) {
    let step = context.observed;
    let (Some(origin), Some(earlier), Some(plan)) = (&context.scenario.origin, context.earlier().next(), &step.plan)
    else {
        return;
    };
    if !plan.succeeded() {
        return;
    }
    let (is_revision, scope) = (origin.relation() == Relation::Revision, history::scope(context.all));
    let counts = |(id, object): &(&ObjectId, &Value)| {
        !is_being_deleted(object) && scope.0.get(*id).is_some_and(|by| steady(object, by).is_some())
    };
    let (mismatches, mut rows) = (scope.compare(&step.before, &step.live).mismatches, Vec::new());
    let row = |id: &ObjectId, resource: Option<&String>, fate, why| ObjectFate {
        step: context.index + 1,
        object: id.to_string(),
        resource: step.owners.get(id).or(resource).cloned(),
        fate,
        why,
        place: None,
    };
    for (id, was) in step.before.iter().filter(counts) {
        let moved = |owner| {
            plan.values.iter().find(|it| it.previous_address.as_ref() == Some(owner)).map_or(owner, |it| &it.address)
        };
        let subject =
            Subject { id, was, step, plan, owner: earlier.observed.owners.get(id).map(|owner| (owner, moved(owner))) };
        let resource = subject.owner.map(|(_, moved)| moved);
        report.count(Invariant::Keeps, 1, 0);
        let Some(fate) = subject.loss() else {
            let changed =
                BTreeSet::from_iter(mismatches.iter().filter(|it| it.id == *id).map(|it| it.difference.path.clone()));
            let is_due = !step.applied() && subject.planned() == PlanKind::Update;
            let fate = if changed.is_empty() && !is_due { Fate::Left } else { Fate::Updated };
            rows.push(row(id, resource, fate, changed.into_iter().collect()));
            continue;
        };
        let lost = row(id, resource, fate, resource.and_then(|it| plan.values_of(it)).map(forcing).unwrap_or_default());
        let is_protected = subject.owner.is_some_and(|(owner, moved)| origin.protects(owner) || origin.protects(moved));
        let why_it_matters = match (fate, subject.is_taken_out()) {
            (Fate::Deleted, true) => None,
            _ if HOLD_DATA.contains(&id.qualified_kind().as_str()) => Some("It holds data."),
            _ if is_protected => Some("Its resource has prevent_destroy, so the engine would refuse the plan."),
            (Fate::Deleted, false) if !subject.went_with_its_namespace() => None,
            _ => is_revision.then_some("That happens to everyone who takes the new revision."),
        };
        if let Some(why) = why_it_matters {
            report.unless_excused(finding(context, &subject, &lost, why), subject.excuse(earlier.observed));
        }
        rows.push(lost);
    }
    // An object with another name than before has taken the place of the one that is listed as replaced.
    let is_successor = |id| step.owners.get(id).is_some_and(|owner| plan.kind_of(owner) == PlanKind::Replace);
    let new = step.live.iter().filter(counts).filter(|(id, _)| !step.before.contains_key(id) && !is_successor(id));
    rows.extend(new.map(|(id, _)| row(id, None, Fate::Added, Vec::new())));
    report.fates.extend(rows.into_iter().filter(|row| is_revision || row.fate.is_loss()));
}

fn finding(context: &StepContext<'_>, subject: &Subject<'_>, lost: &ObjectFate, why_it_matters: &str) -> Finding {
    let ObjectFate { object, resource, fate, why, .. } = lost;
    let (message, advice) = match (fate, subject.owner) {
        (Fate::DeletedAndMadeAgain, Some((gone, _))) => (
            format!("{object} is deleted and made again"),
            format!(" {gone} is gone, and no moved block leads from it."),
        ),
        (Fate::Deleted, _) => (format!("{object} is deleted"), String::new()),
        _ if why.is_empty() => (format!("{object} is replaced"), String::new()),
        _ => (format!("{object} is replaced, because of {}", why.join(", ")), String::new()),
    };
    Finding {
        resource: resource.clone(),
        object: Some(object.clone()),
        path: why.first().cloned(),
        detail: Some(format!("{why_it_matters}{advice}")),
        ..context.finding(Invariant::Keeps, message)
    }
}
