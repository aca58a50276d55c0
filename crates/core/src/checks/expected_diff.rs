//! The changes in a plan that the configuration or the cluster accounts for, so that a provider is right to plan them.

use super::check::StepContext;
use super::explain::{DELETED_BY_OTHERS, Explanation, was_deleted_by_others};
use super::history;
use crate::attribute;
use crate::attribute::{UNKNOWN, covers};
use crate::excuse::Rule;
use crate::hcl::Path;
use crate::object::diff::{Difference, differences, is_within, keys, overlaps};
use crate::object::{leaves, managed, strings};
use crate::observation::{Call, PlanKind, PlannedChange};
use crate::verdict::Finding;

const VARIES: Explanation = (
    Rule::VaryingValue,
    "The engine gave the provider no value for it, or another than at the apply, as it does for `timestamp()`.",
);

/// `finding` is about one attribute of a change in a plan that follows the step.
pub(super) fn explain(
    context: &StepContext<'_>,
    plan: &Call,
    change: &PlannedChange,
    finding: &Finding,
) -> Option<Explanation> {
    if has_lost_its_object(context, plan, change) {
        return Some(DELETED_BY_OTHERS);
    }
    let (varying, attribute) = (varying(plan, &change.address), finding.path.as_ref()?.parse::<Path>().ok()?);
    let pointer = pointer_of(&attribute);
    // Without their positions, since an unknown value moves its item within a set.
    let names = |pointer: &str| -> String {
        keys(pointer).iter().filter(|key| key.parse::<usize>().is_err()).map(|key| format!("/{key}")).collect()
    };
    let below_top = |pointer: &str| pointer.get(1..).and_then(|rest| Some(names(&rest[rest.find('/')?..])));
    let is_in_a_set = |at: &str| {
        leaves(&finding.expected).len() + leaves(&finding.actual).len() > 2 && overlaps(&names(at), &names(&pointer))
    };
    let follows = |at: &&str| {
        overlaps(at, &pointer)
            || is_in_a_set(at)
            // What the provider computes from it: the same place in a copy, or a parsed form of a text.
            || (below_top(at).is_some() && below_top(at) == below_top(&pointer))
            || (below_top(&pointer).is_none() && pointer.starts_with(at))
    };
    let holds_a_copy =
        |at: &&str| finding.expected == UNKNOWN && copy_of(at, &pointer).is_some_and(|it| is_within(&it, &pointer));
    if varying.iter().any(follows)
        || varying.iter().any(holds_a_copy)
        || is_replaced_for(plan, &change.address, &varying)
    {
        return Some(VARIES);
    }
    // A resource that takes a whole manifest has the object below one attribute.
    let path = attribute.segments();
    let is_at = |pointer: &str| covers(path, pointer) || (path.len() > 1 && covers(&path[1..], pointer));
    if was_patched_meanwhile(context, &change.address, is_at) {
        return Some(PATCHED_MEANWHILE);
    }
    let is_scaled = |object| is_at(REPLICAS) && managed::is_scaled(object, REPLICAS, &context.all.field_managers);
    let mut objects = context.observed.objects_of(&change.address).filter_map(|id| context.observed.live.get(id));
    objects.any(is_scaled).then_some((Rule::OtherWriter, "An autoscaler changed it, and the plan puts it back."))
}

pub(super) const PATCHED_MEANWHILE: Explanation =
    (Rule::OtherWriter, "The step's `meanwhile` wrote it after the plan, and this plan puts it back.");

fn was_patched_meanwhile(context: &StepContext<'_>, address: &str, is_at: impl Fn(&str) -> bool) -> bool {
    let observed = context.observed;
    let hit = observed.hit_meanwhile.as_ref().filter(|id| observed.owners.get(id).is_some_and(|it| it == address));
    let Some((live, edit)) = hit.and_then(|id| observed.live.get(id)).zip(observed.edits.first()) else { return false };
    let stands = |it: &Difference| live.pointer(&it.path) == it.expected.as_ref();
    differences(&edit.before, &edit.after).iter().any(|it| stands(it) && is_at(&it.path))
}

/// Whether the plan leaves an attribute open beside a value that varies. It may be computed from that value or not.
pub(super) fn is_open_beside_a_varying_value(plan: &Call, address: &str, finding: &Finding) -> bool {
    finding.expected == UNKNOWN
        && !varying(plan, address).is_empty()
        && !finding.path.as_ref().is_some_and(|attribute| is_apart_from_what_varies(plan, address, attribute))
}

/// Whether an attribute is in a copy of the configuration, as a manifest's `object` is, and no varying value is copied to it.
pub(super) fn is_apart_from_what_varies(plan: &Call, address: &str, attribute: &str) -> bool {
    let (Some(values), Ok(attribute)) = (plan.values_of(address), attribute.parse::<Path>()) else { return false };
    let pointer = pointer_of(&attribute);
    let is_copied_elsewhere = |at: &&str| {
        copy_of(at, &pointer).is_some_and(|copy| values.before.pointer(&copy).is_some() && !overlaps(&copy, &pointer))
    };
    let varying = varying(plan, address);
    !varying.is_empty() && varying.iter().all(is_copied_elsewhere)
}

/// Where the value `at` one top attribute would be in the other top attribute that `beside` is in.
fn copy_of(at: &str, beside: &str) -> Option<String> {
    let (top, below) = at.strip_prefix('/')?.split_once('/')?;
    let (other_top, _) = beside.strip_prefix('/')?.split_once('/')?;
    (top != other_top).then(|| format!("/{other_top}/{below}"))
}

fn pointer_of(attribute: &Path) -> String {
    attribute.segments().iter().map(|segment| format!("/{}", segment.key())).collect()
}

const REPLICAS: &str = "/spec/replicas";

/// The pointers at which a resource's configuration does not stay the same, although nothing has changed it.
pub(super) fn varying<'a>(plan: &'a Call, address: &str) -> Vec<&'a str> {
    // A known value that follows from an attribute which was read back differently is the provider's doing.
    let own = plan.unsettled.iter().filter(|it| it.address == address && (it.is_unknown || plan.refreshed.is_empty()));
    own.map(|it| it.pointer.as_str()).collect()
}

/// Whether all that forces a resource's replacement is at one of these pointers, or is left open because of them.
pub(super) fn is_replaced_for(plan: &Call, address: &str, pointers: &[&str]) -> bool {
    let Some(values) = plan.values_of(address).filter(|it| !it.replace_paths.is_empty()) else { return false };
    let is_theirs = |forcing: String| {
        pointers.iter().any(|at| overlaps(at, &forcing))
            || values.after_unknown.pointer(&forcing).is_some_and(|is_open| *is_open == true)
    };
    !pointers.is_empty() && values.replace_paths.iter().map(|path| attribute::pointer(path)).all(is_theirs)
}

/// Whether a `delete` step or a controller took the resource's object away during this step.
fn has_lost_its_object(context: &StepContext<'_>, plan: &Call, change: &PlannedChange) -> bool {
    let observed = context.observed;
    let words = plan.values_of(&change.address).map(|values| strings(&values.after)).unwrap_or_default();
    context.all.writers.keys().filter(|id| !observed.live.contains_key(id)).any(|id| {
        let is_its = match history::owner(context, id) {
            Some(owner) => owner == change.address,
            // It went before anything could show whose it was.
            None => change.kind == PlanKind::Create && words.contains(&id.name.as_str()),
        };
        is_its && was_deleted_by_others(&id.to_string(), observed.before.contains_key(id), &observed.requests)
    })
}
