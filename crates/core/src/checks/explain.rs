//! The differences between two sets of objects that the cluster or the configuration accounts for.
//!
//! Every check that compares objects asks here, so a scenario and a module are excused the same things.

use serde_json::Value;

use super::check::StepContext;
use crate::object::compare::Mismatch;
use crate::object::diff::{differences, keys, overlaps};
use crate::object::helm::{self, Release};
use crate::object::{ObjectId, items, leaves, managed};
use crate::observation::{Request, Snapshot};
use crate::rules::Ask;
use crate::verdict::excuse::Rule;

pub(super) type Explanation = (Rule, &'static str);

/// The annotation by which the LimitRange admission plugin says that it has filled in a pod.
const LIMIT_RANGER: &str = "/metadata/annotations/kubernetes.io~1limit-ranger";

/// `sides` are the actual and the expected objects, between which there is this mismatch.
pub(super) fn mismatch(context: &StepContext<'_>, mismatch: &Mismatch, sides: [&Snapshot; 2]) -> Option<Explanation> {
    let (path, clients) = (mismatch.difference.path.as_str(), &context.all.field_managers);
    let [actual, expected] = sides.map(|side| mismatch.object_in(side));
    let objects = || [actual, expected].into_iter().flatten();
    if let (Some(left), None) = (actual, expected)
        && let Some(explanation) = left_on_purpose(context, &mismatch.id, left)
    {
        return Some(explanation);
    }
    let is_nobody_else_s = |it: &Value| it.pointer(path).is_none() || managed::is_by_controllers(it, path, clients);
    if !path.is_empty() && objects().any(|it| managed::is_scaled(it, path, clients)) {
        Some((Rule::OtherWriter, "An autoscaler set it."))
    } else if objects().any(|it| managed::is_by_controllers(it, path, clients)) && objects().all(is_nobody_else_s) {
        Some((Rule::OtherWriter, "The object's managedFields give it to a controller."))
    } else if objects().any(|it| it.pointer(LIMIT_RANGER).is_some()) && is_limit_range_s(context, mismatch) {
        Some((Rule::OtherWriter, "A LimitRange's default was filled in when the pod was created."))
    } else if objects().next().is_some_and(|object| is_rendered_so(mismatch, object, sides)) {
        Some((Rule::RenderedByChart, "Helm got the same chart and values both times, and rendered it differently."))
    } else {
        None
    }
}

/// Why an object is meant to outlive its resource, if it is.
pub(super) fn left_on_purpose(context: &StepContext<'_>, id: &ObjectId, object: &Value) -> Option<Explanation> {
    let is_helm_s = context.all.writers.get(id).is_some_and(|writers| writers.iter().eq(["helm"]));
    if is_helm_s && helm::outlives_its_release(object) {
        return Some((Rule::NotClaimed, "Helm does not uninstall such an object with its release."));
    }
    let steps = context.all.steps.iter().take(context.index + 1);
    let (step, owner) = steps.rev().find_map(|step| Some((step, step.owners.get(id)?)))?;
    step.asks_for(owner, Ask::Stay)
        .then_some((Rule::AskedFor, "A setting of the resource asks for the object to stay."))
}

/// Whether an object that was there before these requests, or that one of them made, went without the provider's delete.
pub(super) fn was_deleted_by_others(object: &str, was_there: bool, requests: &[Request]) -> bool {
    let own = || requests.iter().filter(|it| it.succeeded() && it.object.as_deref() == Some(object));
    (was_there || own().any(Request::created)) && own().next_back().is_none_or(|last| last.method != "DELETE")
}

pub(super) const DELETED_BY_OTHERS: Explanation =
    (Rule::OtherWriter, "Someone other than the provider deleted the object.");

/// Whether the difference is only in the plugin's note, or in values that a LimitRange has had as its defaults.
fn is_limit_range_s(context: &StepContext<'_>, Mismatch { id, difference, .. }: &Mismatch) -> bool {
    let ranges = context
        .all
        .steps
        .iter()
        .flat_map(|step| &step.live)
        .filter(|(it, _)| it.kind == "LimitRange" && it.namespace == id.namespace);
    let limits: Vec<_> = ranges.flat_map(|(_, range)| items(range, "/spec/limits")).collect();
    let is_default = |pointer: String, value: &Value| match &keys(&pointer)[..] {
        [.., resources, part, name] if resources == "resources" => limits
            .iter()
            .any(|it| it["default"][name] == *value || (part == "requests" && it["defaultRequest"][name] == *value)),
        _ => pointer == LIMIT_RANGER,
    };
    let mut inside = [&difference.actual, &difference.expected].into_iter().flatten().flat_map(leaves);
    inside.all(|(below, value)| is_default(format!("{}{below}", difference.path), value))
}

/// Whether the difference is one between two renderings of the same inputs, each of which was applied as it is.
fn is_rendered_so(mismatch: &Mismatch, object: &Value, sides: [&Snapshot; 2]) -> bool {
    let [Some(actual), Some(expected)] = sides.map(|side| Release::of(object, side)) else { return false };
    let (path, has_same_inputs) = (&mismatch.difference.path, actual.has_inputs_of(&expected));
    has_same_inputs
        && match [actual, expected].map(|release| release.rendered(&mismatch.id)) {
            [Some(one), Some(other)] => {
                differences(&one, &other).iter().any(|it| overlaps(&it.path, path))
                    && one.pointer(path) == mismatch.difference.actual.as_ref()
            }
            [one, other] => {
                path.is_empty()
                    && one.is_some() != other.is_some()
                    && one.is_some() == mismatch.difference.actual.is_some()
            }
        }
}
