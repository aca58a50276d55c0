//! The changes in a plan that the configuration or the cluster accounts for, so that a provider is right to plan them.

use serde_json::Value;

use super::check::StepContext;
use super::explain::{DELETED_BY_OTHERS, Explanation, was_deleted_by_others};
use super::history;
use crate::hcl::Path;
use crate::hcl::instance::is_instance_of;
use crate::object::diff::{Difference, ancestors, differences, is_within, keys, overlaps};
use crate::object::{leaves, managed, strings};
use crate::observation::{Call, PlanKind, PlannedChange, Unsettled, Values};
use crate::plan::attribute;
use crate::plan::attribute::{UNKNOWN, covers};
use crate::verdict::Finding;
use crate::verdict::excuse::Rule;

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
    let varying = varying(context, plan, &change.address);
    let attribute = finding.path.as_ref()?.parse::<Path>().ok()?;
    let pointer = attribute.pointer();
    // Without their positions, since an unknown value moves its item within a set.
    let names = |pointer: &str| -> String {
        keys(pointer).iter().filter(|key| key.parse::<usize>().is_err()).map(|key| format!("/{key}")).collect()
    };
    let values = plan.values_of(&change.address);
    let is_moved_in_a_set = |at: &str| {
        let is_compound = leaves(&finding.expected).len() + leaves(&finding.actual).len() > 2;
        is_compound && overlaps(&names(at), &names(&pointer)) && values.is_some_and(|it| keeps_its_length(it, &pointer))
    };
    // The same field of another item may be the varying one in another position, or a value of its own.
    let has_its_value = |at: &str| {
        finding.expected == UNKNOWN || values.is_some_and(|it| it.after.pointer(at) == Some(&finding.expected))
    };
    let follows = |at: &&str| {
        overlaps(at, &pointer)
            || is_moved_in_a_set(at)
            // What the provider computes from it: the same place in a copy, or a parsed form of a text.
            || copy_of(at, &pointer).is_some_and(|copy| copy == pointer)
            || (below_top(at).is_some() && below_top(at).map(names) == below_top(&pointer).map(names) && has_its_value(at))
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

/// A pointer without its first key, if it has more.
fn below_top(pointer: &str) -> Option<&str> {
    let rest = pointer.get(1..)?;
    Some(&rest[rest.find('/')?..])
}

/// Whether the innermost list at or above `pointer` has as many items after the change as before.
fn keeps_its_length(values: &Values, pointer: &str) -> bool {
    let length = |side: &Value, at: &str| Some(side.pointer(at)?.as_array()?.len());
    let list = ancestors(pointer).filter(|at| length(&values.before, at).is_some()).last();
    list.is_none_or(|at| length(&values.after, at).is_none_or(|after| Some(after) == length(&values.before, at)))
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
pub(super) fn is_open_beside_a_varying_value(
    context: &StepContext<'_>,
    plan: &Call,
    address: &str,
    finding: &Finding,
) -> bool {
    finding.expected == UNKNOWN
        && !varying(context, plan, address).is_empty()
        && !finding.path.as_ref().is_some_and(|attribute| is_apart_from_what_varies(context, plan, address, attribute))
}

/// Whether an attribute is in a copy of the configuration, as a manifest's `object` is, and no varying value is copied to it.
pub(super) fn is_apart_from_what_varies(
    context: &StepContext<'_>,
    plan: &Call,
    address: &str,
    attribute: &str,
) -> bool {
    let (Some(values), Ok(attribute)) = (plan.values_of(address), attribute.parse::<Path>()) else { return false };
    let pointer = attribute.pointer();
    let is_copied_elsewhere = |at: &&str| {
        copy_of(at, &pointer).is_some_and(|copy| values.before.pointer(&copy).is_some() && !overlaps(&copy, &pointer))
    };
    let varying = varying(context, plan, address);
    !varying.is_empty() && varying.iter().all(is_copied_elsewhere)
}

/// Where the value `at` one top attribute would be in the other top attribute that `beside` is in.
fn copy_of(at: &str, beside: &str) -> Option<String> {
    let (top, below) = at.strip_prefix('/')?.split_once('/')?;
    let (other_top, _) = beside.strip_prefix('/')?.split_once('/')?;
    (top != other_top).then(|| format!("/{other_top}/{below}"))
}

const REPLICAS: &str = "/spec/replicas";

/// The pointers at which a resource's configuration does not stay the same, although nothing has changed it.
pub(super) fn varying<'a>(context: &StepContext<'_>, plan: &'a Call, address: &str) -> Vec<&'a str> {
    // A known value that follows from an attribute which was read back differently is the provider's doing.
    let is_alone = stands_alone(context, address);
    let varies = |it: &Unsettled| it.is_unknown || is_alone || (plan.refreshed.is_empty() && !it.is_since_a_plan);
    let own = plan.unsettled.iter().filter(|it| it.address == address && varies(it));
    own.map(|it| it.pointer.as_str()).collect()
}

/// Whether a resource of the root module refers to nothing but inputs, so that nothing that a provider reads reaches it.
fn stands_alone(context: &StepContext<'_>, address: &str) -> bool {
    let block = context.step.config.blocks("resource").find(|it| is_instance_of(address, &it.symbol()));
    block.is_some_and(|block| block.references().iter().all(|name| name.starts_with("var.")))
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
