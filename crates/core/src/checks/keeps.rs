//! `keeps`: a change of a user's module destroys no object that its users would expect to stay.
//!
//! It goes by the identity of the objects on the cluster, so a resource that is renamed without `moved` counts.

use serde_json::Value;

use super::check::{Check, Report, StepContext};
use super::{explain, history};
use crate::hcl::Address;
use crate::invariant::Invariant;
use crate::modules::fate::{ChangedValue, Fate, ObjectFate};
use crate::object::diff::Difference;
use crate::object::volatile::steady;
use crate::object::{ObjectId, helm, is_being_deleted, strings};
use crate::observation::{Call, PlanKind, ResourceChange, StepObservation};
use crate::plan::attribute::forcing;
use crate::spec::Role;
use crate::verdict::excuse::Rule;
use crate::verdict::{Finding, Location};

pub(super) const CHECK: Check = Check { judge_step, judge_destroy: None };

const HOLD_DATA: [&str; 4] =
    ["PersistentVolumeClaim", "PersistentVolume", "Namespace", "CustomResourceDefinition.apiextensions.k8s.io"];

/// The kinds that replace their pods when the template changes.
const ROLL_OUT: [&str; 3] = ["Deployment", "StatefulSet", "DaemonSet"];
const PROTECTED: &str = "Its resource had prevent_destroy.";

/// One object that was there before a step.
struct Subject<'a> {
    id: &'a ObjectId,
    was: &'a Value,
    step: &'a StepObservation,
    plan: &'a Call,
    /// Its resource before the step, and that resource's address after any `moved`.
    owner: Option<(&'a String, &'a String)>,
    /// The resource that the plan creates for the same object, while it deletes the one that has it now.
    successor: Option<&'a String>,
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

    /// The engine deletes one resource while it creates another, so what becomes of such an object is chance.
    fn is_handed_over(&self) -> bool {
        let name = self.id.to_string();
        let is_created = self.step.requests.iter().any(|it| it.method == "POST" && it.object.as_ref() == Some(&name));
        self.successor.is_some() || (is_created && self.planned() == PlanKind::Delete)
    }

    /// `None` if it is still the same object. After an apply that failed, the plan says what the next would do.
    fn loss(&self) -> Option<Fate> {
        let is_same = self.now().is_some_and(|now| now["metadata"]["uid"] == self.was["metadata"]["uid"]);
        match self.planned() {
            _ if self.is_handed_over() => Some(Fate::DeletedAndMadeAgain),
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

/// The resource that `plan` creates for an object, if it deletes the one, `gone`, that has it now.
fn successor<'a>(plan: &'a Call, gone: &str, id: &ObjectId, object: &Value) -> Option<&'a String> {
    if plan.kind_of(gone) != PlanKind::Delete {
        return None;
    }
    let mut creates = plan.values.iter().filter(|it| it.change.actions == ["create"]);
    creates.find(|create| takes_over(create, gone, id, object)).map(|create| &create.address)
}

fn takes_over(
    ResourceChange { address, change, .. }: &ResourceChange,
    gone: &str,
    id: &ObjectId,
    object: &Value,
) -> bool {
    let name = planned_metadata(&change.after, "name");
    if !id.namespace.is_empty() && planned_metadata(&change.after, "namespace") != Some(&id.namespace) {
        return false;
    }
    if bare_type(address) == "helmrelease" && bare_type(gone) == "helmrelease" {
        return name.is_some_and(|name| strings(&object["metadata"]["annotations"]).contains(&name));
    }
    let is_of_its_kind = match ["/manifest/kind", "/kind"].iter().find_map(|at| change.after.pointer(at)?.as_str()) {
        Some(kind) => kind == id.kind,
        None => bare_type(address) == format!("kubernetes{}", id.kind.to_lowercase()),
    };
    is_of_its_kind && name == Some(&id.name)
}

/// The name or the namespace, wherever a type of resource keeps it.
fn planned_metadata<'a>(planned: &'a Value, key: &str) -> Option<&'a str> {
    let places = [format!("/metadata/0/{key}"), format!("/manifest/metadata/{key}"), format!("/{key}")];
    places.iter().find_map(|place| planned.pointer(place)?.as_str())
}

/// A resource's type without its version and its underscores.
fn bare_type(address: &str) -> String {
    let resource_type = Address::parse(address).map(|it| it.resource_type).unwrap_or_default();
    resource_type.trim_end_matches(|it: char| it.is_ascii_digit()).trim_end_matches("_v").replace('_', "")
}

fn judge_step(context: &StepContext<'_>, report: &mut Report) {
    let step = context.observed;
    let (Some(earlier), Some(plan)) = (context.earlier().next(), &step.plan) else { return };
    if context.scenario.surroundings.is_none() || !plan.succeeded() {
        return;
    }
    let (is_revision, scope) = (earlier.step.is_earlier, history::scope(context.all));
    let is_protected =
        |address: &str| earlier.step.project.iter().chain(&context.step.project).any(|it| it.protects(address));
    let counts = |(id, object): &(&ObjectId, &Value)| {
        !is_being_deleted(object) && scope.0.get(*id).is_some_and(|by| steady(object, by).is_some())
    };
    let mismatches = scope.compare(&step.before, &step.live).mismatches;
    let row = |id: &ObjectId, resource: Option<&String>, fate| {
        blank_row(context, id.to_string(), step.owners.get(id).or(resource), fate)
    };
    let mut rows = Vec::new();
    for (id, was) in step.before.iter().filter(counts) {
        let moved = |owner| {
            plan.values.iter().find(|it| it.previous_address.as_ref() == Some(owner)).map_or(owner, |it| &it.address)
        };
        let owner = earlier.observed.owners.get(id).map(|owner| (owner, moved(owner)));
        let successor = owner.and_then(|(_, gone)| successor(plan, gone, id, was));
        let subject = Subject { id, was, step, plan, owner, successor };
        let resource = subject.owner.map(|(_, moved)| moved);
        report.count(Invariant::Keeps, 1, 0);
        let Some(fate) = subject.loss() else {
            let changed: Vec<_> = mismatches.iter().filter(|it| it.id == *id).map(|it| &it.difference).collect();
            let is_due = !step.applied() && subject.planned() == PlanKind::Update;
            let fate = if changed.is_empty() && !is_due { Fate::Left } else { Fate::Updated };
            rows.push(with_changes(row(id, resource, fate), id, was, &changed));
            continue;
        };
        let why = resource.and_then(|it| plan.values_of(it)).map(forcing).unwrap_or_default();
        let mut lost = ObjectFate { why, ..row(id, resource, fate) };
        lost.resource = subject.successor.cloned().or(lost.resource);
        let is_protected = subject.owner.is_some_and(|(owner, moved)| is_protected(owner) || is_protected(moved));
        let why_it_matters = match (fate, subject.is_taken_out()) {
            _ if subject.is_handed_over() => Some(
                "One resource deletes it while another creates it, so the apply fails with `already exists` or loses it.",
            ),
            // Whoever turns an input off has asked for that.
            (Fate::Deleted, true) if !is_revision => None,
            _ if HOLD_DATA.contains(&id.qualified_kind().as_str()) => Some("It holds data."),
            _ if is_protected => Some(PROTECTED),
            (Fate::Deleted, true) => None,
            (Fate::Deleted, false) if !subject.went_with_its_namespace() => None,
            _ => is_revision.then_some("That happens to everyone who takes the new revision."),
        };
        if let Some(why) = why_it_matters {
            let gone = if is_revision { subject.owner.map(|(gone, _)| gone) } else { None };
            report.unless_excused(finding(context, gone, &lost, why), subject.excuse(earlier.observed));
        }
        rows.push(lost);
    }
    if is_revision {
        for lost in off_the_cluster(context, plan) {
            if lost.resource.as_deref().is_some_and(is_protected) {
                report.findings.push(finding(context, None, &lost, PROTECTED));
            }
            rows.push(lost);
        }
    }
    // An object with another name than before has taken the place of the one that is listed as replaced.
    let is_successor = |id| step.owners.get(id).is_some_and(|owner| plan.kind_of(owner) == PlanKind::Replace);
    let new = step.live.iter().filter(counts).filter(|(id, _)| !step.before.contains_key(id) && !is_successor(id));
    rows.extend(new.map(|(id, _)| row(id, None, Fate::Added)));
    report.fates.extend(rows.into_iter().filter(|row| is_revision || row.fate.is_loss()));
}

fn blank_row(context: &StepContext<'_>, object: String, resource: Option<&String>, fate: Fate) -> ObjectFate {
    ObjectFate {
        step: context.index + 1,
        object,
        resource: resource.cloned(),
        fate,
        why: Vec::new(),
        place: None,
        values: Vec::new(),
        restarts_pods: false,
    }
}

fn with_changes(row: ObjectFate, id: &ObjectId, was: &Value, changed: &[&Difference]) -> ObjectFate {
    let value = |it: &&Difference| ChangedValue {
        path: it.path.clone(),
        before: it.actual.clone().unwrap_or_default(),
        after: it.expected.clone().unwrap_or_default(),
    };
    let rolls_out = ROLL_OUT.contains(&id.kind.as_str()) && was["spec"]["updateStrategy"]["type"] != "OnDelete";
    ObjectFate {
        why: changed.iter().map(|it| it.path.clone()).collect(),
        values: changed.iter().map(value).collect(),
        restarts_pods: rolls_out && changed.iter().any(|it| it.path.starts_with("/spec/template")),
        ..row
    }
}

/// The resources of the mocks and the utilities that a plan destroys.
fn off_the_cluster<'a>(context: &'a StepContext<'_>, plan: &'a Call) -> impl Iterator<Item = ObjectFate> + 'a {
    plan.changes.iter().filter_map(|change| {
        let resource_type = Address::parse(&change.address)?.resource_type;
        let object = match context.scenario.role_of(&change.address) {
            Role::UnderTest => return None,
            Role::Utility => resource_type,
            Role::Mock => format!("{resource_type} (mocked)"),
        };
        let fate = match change.kind {
            PlanKind::Delete => Fate::Deleted,
            PlanKind::Replace => Fate::Replaced,
            _ => return None,
        };
        Some(blank_row(context, object, Some(&change.address), fate))
    })
}

/// `gone` is the resource that the object had in an earlier revision.
fn finding(context: &StepContext<'_>, gone: Option<&String>, lost: &ObjectFate, why_it_matters: &str) -> Finding {
    let ObjectFate { object, resource, fate, why, .. } = lost;
    let (kind, message) = match fate {
        Fate::DeletedAndMadeAgain => ("deleted-and-made-again", format!("{object} is deleted and made again")),
        Fate::Deleted => ("deleted", format!("{object} is deleted")),
        _ if why.is_empty() => ("replaced", format!("{object} is replaced")),
        _ => ("replaced", format!("{object} is replaced, because of {}", why.join(", "))),
    };
    let advice = match (gone, fate) {
        (Some(gone), Fate::DeletedAndMadeAgain) => format!(" {gone} is gone, and no moved block leads from it."),
        _ => String::new(),
    };
    Finding {
        resource: resource.clone(),
        object: Some(object.clone()),
        path: why.first().cloned().map(Location::Attribute),
        detail: Some(format!("{why_it_matters}{advice}")),
        ..context.finding(Invariant::Keeps, kind, message)
    }
}
