//! What the earlier steps mean for a later one: who chose a value, who owns an object, and which edits still count.

use std::collections::BTreeSet;

use serde_json::Value;

use super::check::StepContext;
use crate::object::compare::{GeneratedNames, Scope, without_edits};
use crate::object::foreign::Edit;
use crate::object::volatile::Provenance;
use crate::object::{ObjectId, leaves, plain};
use crate::observation::{Observations, Request, Snapshot};
use crate::verdict::Finding;

pub(super) const FORGOTTEN: &str = "The configuration removed it from the state without destroying it.";

/// The objects that the providers wrote to, each with the values that the configuration chose for it.
pub fn scope(observed: &Observations) -> Scope {
    scope_at(observed, observed.steps.len())
}

/// The same as of one step. What a later step chooses does not count yet.
pub(super) fn scope_at(observed: &Observations, index: usize) -> Scope {
    let provenance = |writers: &BTreeSet<String>| Provenance { writers: writers.clone(), chosen: BTreeSet::new() };
    let mut scope = Scope(observed.writers.iter().map(|(id, writers)| (id.clone(), provenance(writers))).collect());
    for step in observed.steps.iter().take(index + 1) {
        for (id, Provenance { chosen, .. }) in &mut scope.0 {
            chosen.extend(sent_first(id, &step.requests, &step.before));
            chosen.extend(step.twins.iter().flat_map(|twin| sent_first(id, &twin.requests, &Snapshot::new())));
            if let Some((before, live)) = step.before.get(id).zip(step.live.get(id)) {
                moved_between_items(before, live, chosen);
            }
        }
    }
    scope
}

fn scalars(value: &Value) -> BTreeSet<String> {
    leaves(value).into_iter().map(|(_, leaf)| plain(leaf)).collect()
}

/// The values that the provider sent for an object and cannot have read from it, as it may an allocated address.
fn sent_first(id: &ObjectId, requests: &[Request], before: &Snapshot) -> BTreeSet<String> {
    let name = id.to_string();
    let writes: Vec<_> = requests.iter().filter(|it| it.succeeded() && it.object.as_ref() == Some(&name)).collect();
    let up_to_the_create = writes.iter().position(|request| request.created()).map_or(writes.len(), |at| at + 1);
    let sent: BTreeSet<_> = writes.iter().take(up_to_the_create).flat_map(|request| scalars(&request.body)).collect();
    &sent - &before.get(id).map(scalars).unwrap_or_default()
}

/// Finds the values that went from one named item of a list to another. The API server allocates none that way.
fn moved_between_items(before: &Value, live: &Value, moved: &mut BTreeSet<String>) {
    match (before, live) {
        (Value::Object(old), Value::Object(new)) => {
            new.iter()
                .filter_map(|(key, new)| Some((old.get(key)?, new)))
                .for_each(|(old, new)| moved_between_items(old, new, moved));
        }
        (Value::Array(old), Value::Array(new)) => {
            for item in new.iter().filter(|item| item.get("name").is_some()) {
                let Some(was) = old.iter().find(|was| was["name"] == item["name"]) else { continue };
                let changed = item.as_object().into_iter().flatten().filter(|(key, value)| was[*key] != **value);
                moved.extend(
                    changed
                        .filter(|(key, value)| old.iter().any(|other| other[*key] == **value))
                        .map(|(_, value)| plain(value)),
                );
            }
        }
        _ => {}
    }
}

/// What others have written up to this step, less the values that a configuration has taken over since.
pub(super) fn edits(context: &StepContext<'_>) -> Vec<Edit> {
    let mut edits: Vec<Edit> = Vec::new();
    for (index, step) in context.all.steps.iter().enumerate().take(context.index + 1) {
        edits.splice(0..0, step.imported_values.iter().cloned());
        edits.extend(step.edits.iter().cloned());
        if let Some(twin) = step.twins.last().filter(|_| index < context.index && !edits.is_empty()) {
            for configured in without_edits(&twin.objects, &twin.edits).values() {
                edits.iter_mut().filter(|edit| edit.is_of(configured)).for_each(|edit| edit.yield_to(configured));
            }
        }
    }
    edits
}

/// Gives each finding whose object has another name in each run the name that all runs share.
pub(super) fn name_objects<'a>(observed: &Observations, findings: impl Iterator<Item = &'a mut Finding>) {
    for finding in findings {
        let Some((kind, name)) = finding.object.as_ref().and_then(|object| object.split_once('/')) else { continue };
        let steps = || observed.steps.iter();
        let mut words: Vec<_> = steps().flat_map(|step| &step.random_words).collect();
        words.sort_by_key(|word| std::cmp::Reverse(word.len()));
        // The optional checks make their own objects, whose generated names only their prefixes can tell.
        let prefixes = steps().flat_map(|step| GeneratedNames::of(&step.live).into_prefixes());
        let generated = |part: &str| {
            let is_of =
                |prefix: &String| part.strip_prefix(prefix.trim_end_matches('*')).is_some_and(|it| it.len() == 5);
            prefixes.clone().find(is_of).unwrap_or_else(|| part.to_owned())
        };
        let stable = name.split('/').map(generated).collect::<Vec<_>>().join("/");
        let stable = words.into_iter().fold(stable, |name, word| name.replace(word, "*"));
        finding.stable_object = (stable != name).then(|| format!("{kind}/{stable}"));
    }
}

/// The resource that stands for an object, or that last did.
pub(super) fn owner(context: &StepContext<'_>, id: &ObjectId) -> Option<String> {
    context.all.steps.iter().take(context.index + 1).rev().find_map(|step| step.owners.get(id)).cloned()
}

/// The objects that the engine was told to forget up to this step, or is told to by `now`, and has not taken back.
pub(super) fn forgotten(context: &StepContext<'_>, now: &[String]) -> BTreeSet<ObjectId> {
    let (mut forgotten, mut previous) = (BTreeSet::new(), None);
    for step in context.all.steps.iter().take(context.index + 1) {
        let addresses = step.plan.iter().filter(|_| step.change.is_some()).flat_map(|plan| &plan.forgotten);
        if let Some(earlier) = previous.replace(step) {
            forgotten.extend(addresses.clone().flat_map(|address| earlier.objects_of(address)).cloned());
        }
        forgotten.retain(|id| step.live.contains_key(id) && !step.in_state.contains(id));
    }
    forgotten.extend(now.iter().flat_map(|address| context.observed.objects_of(address)).cloned());
    forgotten
}
