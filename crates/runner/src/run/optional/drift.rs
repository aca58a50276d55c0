//! Runs the rounds of `drift`. Each round takes one group of values from each resource.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use tfconform_core::checks::optional::LiveChange;
use tfconform_core::checks::optional::drift::{self, Drift, DriftChange, DriftRound, Observed, Run, Way};
use tfconform_core::error::Fault;
use tfconform_core::invariant::Invariant;
use tfconform_core::object::diff::{is_within, overlaps};
use tfconform_core::observation::FieldValue;

use super::baseline::Baseline;
use super::lab::Lab;
use super::live_changes::{Ownership, Written};
use super::stage::Stage;
use crate::engine::Mode;
use crate::run::Focus;

const MOST_ROUNDS: usize = 100;

/// An attribute, its field and a way to change it. Unlike a generated name, it stays the same in a new baseline.
type Key = (String, String, Way);

fn key(DriftChange { way, change }: &DriftChange) -> Key {
    (change.field.attribute.clone(), change.field.pointer.clone(), *way)
}

/// An attribute's path without its indices and keys.
fn names_of(attribute: &str) -> String {
    attribute.split('[').map(|part| part.split_once(']').map_or(part, |(_, rest)| rest)).collect()
}

/// The groups of one resource's changes that can go together. Two blocks cannot if one is in the other.
fn groups<'c>(changes: impl Iterator<Item = &'c DriftChange>) -> VecDeque<Vec<Key>> {
    let mut groups: Vec<Vec<Key>> = Vec::new();
    for new in changes.map(key) {
        let fits = |group: &&mut Vec<Key>| {
            group.iter().all(|(_, pointer, way)| *way == new.2 && (*way != Way::Block || !overlaps(pointer, &new.1)))
        };
        match groups.iter_mut().find(fits) {
            Some(group) => group.push(new),
            None => groups.push(vec![new]),
        }
    }
    groups.sort_by_key(|group| group.first().map(|(.., way)| *way));
    groups.into()
}

pub(super) async fn run(lab: &mut Lab<'_, '_>, stage: &mut Stage<'_>) -> Result<(), Fault> {
    let Stage::Created(task, baseline) = stage else { return Ok(()) };
    let earlier = if lab.takes_short_cuts() { lab.earlier_values(task.earlier, task.create) } else { Vec::new() };
    let mut changes =
        drift::without_the_tried(all_changes(lab, baseline), &baseline.created, lab.testbed.scenario, &earlier);
    if let Focus::OptionalChecks { checked } = &lab.job.focus {
        leave_out(&mut changes, checked);
    }
    let fields = changes.iter().filter(|it| it.way != Way::Block).map(|it| it.change.field.clone()).collect();
    let is_shared = lab.testbed.cluster.foreign().is_some();
    lab.experiments.record_on(task.create.index, &baseline.created, Run::Chosen { fields, is_shared });

    let of_resource = |resource: &String| groups(changes.iter().filter(|it| it.change.field.resource == *resource));
    let resources: BTreeSet<_> = changes.iter().map(|it| &it.change.field.resource).collect();
    let queues = resources.into_iter().map(|resource| (resource.clone(), of_resource(resource))).collect();
    drift_rounds(lab, baseline, queues).await?;
    for run in lab.delete_before_plan(baseline, &earlier).await? {
        lab.experiments.record(task.create.index, Run::Vanished(run));
    }
    Ok(())
}

/// Leaves out the attributes that a sweep has `checked` before, and the blocks around them.
fn leave_out(changes: &mut Vec<DriftChange>, checked: &BTreeSet<String>) {
    let is_checked =
        |it: &mut DriftChange| it.way != Way::Block && checked.contains(&names_of(&it.change.field.attribute));
    let done: Vec<_> = changes.extract_if(.., is_checked).map(|it| it.change.field).collect();
    let holds =
        |block: &FieldValue, it: &FieldValue| it.object == block.object && is_within(&it.pointer, &block.pointer);
    changes.retain(|one| !done.iter().any(|it| holds(&one.change.field, it)));
}

async fn drift_rounds(
    lab: &mut Lab<'_, '_>,
    baseline: &mut Baseline,
    mut queues: BTreeMap<String, VecDeque<Vec<Key>>>,
) -> Result<(), Fault> {
    let index = baseline.created.index;
    let mut resources_at_once = usize::MAX;
    for _ in 0..MOST_ROUNDS {
        for groups in queues.values_mut() {
            groups.retain(|group| !group.is_empty());
        }
        let next = queues.iter_mut().filter_map(|(resource, groups)| Some((resource.clone(), groups.pop_front()?)));
        let groups: BTreeMap<_, _> = next.take(resources_at_once).collect();
        if groups.is_empty() {
            return Ok(());
        }
        lab.restore(baseline).await?;
        let mut changes = all_changes(lab, baseline);
        changes.retain(|it| groups.get(&it.change.field.resource).is_some_and(|group| group.contains(&key(it))));
        let Some(round) = drift_round(lab, baseline, &changes).await? else { continue };
        // A failure that names no resource can be put down to one only if it is alone.
        let call = round.applied.last();
        if call.crash.is_some() || call.errors().any(|it| it.address.as_ref().is_none_or(|it| !groups.contains_key(it)))
        {
            resources_at_once = 1;
        }
        for (resource, queue) in &mut queues {
            let tried: Vec<_> = round.drifts.iter().filter(|it| it.field.resource == *resource).collect();
            let unsettled = tried.iter().filter(|it| drift::is_unsettled(&round, it));
            let again: Vec<_> =
                unsettled.filter_map(|it| changes.iter().find(|one| one.change.field == it.field)).map(key).collect();
            match again.len() < tried.len() {
                true => queue.push_back(again),
                false => queue.extend(again.into_iter().map(|one| vec![one])),
            }
        }
        lab.experiments.record(index, Run::Round(round));
    }
    let reason = format!("some values were left after the limit of {MOST_ROUNDS} applies");
    lab.could_not(index, Invariant::Drift, &reason);
    Ok(())
}

fn all_changes(lab: &Lab<'_, '_>, baseline: &Baseline) -> Vec<DriftChange> {
    drift::changes(&baseline.created, lab.testbed.scenario, lab.testbed.cluster.foreign().is_some())
}

/// `None` if the API server accepts none of the changes.
async fn drift_round(
    lab: &mut Lab<'_, '_>,
    baseline: &Baseline,
    changes: &[DriftChange],
) -> Result<Option<DriftRound>, Fault> {
    let live_changes: Vec<_> = changes.iter().map(|it| it.change.clone()).collect();
    let written = lab.change_live(&live_changes, Ownership::Left).await?;
    if written.is_empty() {
        return Ok(None);
    }
    let drifted = lab.testbed.wire.snapshot().await?;
    let applied = lab.apply(&Mode::Normal).await?;
    let requests = lab.testbed.wire.take_requests();
    let after = lab.testbed.wire.snapshot().await?;
    let observed = Observed {
        created: &baseline.created,
        drifted: &drifted,
        after: &after,
        owners: &lab.owners(&lab.testbed.workspace.state()?, &after),
        updates: &lab.testbed.workspace.applied_values()?,
        field_managers: &lab.observed.field_managers,
    };
    let made = |(field, value): &Written| Some((changes.iter().find(|it| it.change.field == *field)?, value.is_none()));
    let mut drifts = observed.drifts(&written.iter().filter_map(made).collect::<Vec<_>>());

    let mut way_back = Vec::new();
    for Drift { field, is_reversible, .. } in drifts.iter_mut().filter(|it| it.live != it.field.value) {
        let first = baseline.created.objects.get(&field.object).and_then(|it| it.pointer(&field.pointer)).cloned();
        if let Some(object) = after.get(&field.object) {
            *is_reversible = lab.try_change(&field.object, object, &[(field.clone(), first.clone())]).await?.is_some();
        }
        way_back.push(LiveChange { field: field.clone(), options: vec![first] });
    }
    // That is quicker than a new baseline.
    lab.change_live(&way_back, Ownership::Left).await?;
    Ok(Some(DriftRound { drifts, applied, requests }))
}
