//! Runs the rounds of `drift`. Each round takes one group of values from each resource.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use serde_json::Value;
use tfconform_core::attribute::ResourceValues;
use tfconform_core::checks::LiveChange;
use tfconform_core::checks::drift::{self, DriftChange, Way};
use tfconform_core::error::Fault;
use tfconform_core::fields::Mapped;
use tfconform_core::invariant::Invariant;
use tfconform_core::object::diff::{is_within, overlaps, put};
use tfconform_core::object::managed;
use tfconform_core::observation::{Drift, DriftRound, FieldValue, OptionalObservations};

use super::OptionalChecks;
use super::baseline::Baseline;
use super::live_changes::Ownership;
use crate::engine::Mode;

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

impl OptionalChecks<'_, '_> {
    pub(super) async fn drift(&mut self, baseline: &mut Baseline) -> Result<(), Fault> {
        let (index, mut notes) = (baseline.created.index, OptionalObservations::default());
        let mut changes = self.drift_changes(baseline, &mut notes);
        self.notes(index).excused.append(&mut notes.excused);
        self.notes(index).unchecked.append(&mut notes.unchecked);
        let identity = |DriftChange { change: LiveChange { field, .. }, .. }: &DriftChange| {
            [field.resource.clone(), field.pointer.clone(), field.value.to_string()]
        };
        changes.retain(|change| !self.drifted.contains(&identity(change)));
        if let crate::run::Focus::OptionalChecks { checked } = &self.job.focus {
            let is_checked =
                |it: &mut DriftChange| it.way != Way::Block && checked.contains(&names_of(&it.change.field.attribute));
            let done = Vec::from_iter(changes.extract_if(.., is_checked).map(|it| it.change.field));
            let holds = |block: &FieldValue, it: &FieldValue| {
                it.object == block.object && is_within(&it.pointer, &block.pointer)
            };
            changes.retain(|one| !done.iter().any(|it| holds(&one.change.field, it)));
        }
        self.drifted.extend(changes.iter().map(identity));

        let of_resource = |resource: &String| groups(changes.iter().filter(|it| it.change.field.resource == *resource));
        let resources = BTreeSet::from_iter(changes.iter().map(|it| &it.change.field.resource));
        let queues = resources.into_iter().map(|resource| (resource.clone(), of_resource(resource))).collect();
        self.drift_rounds(baseline, queues).await?;

        let notes = self.notes(index);
        let tried: Vec<_> = notes.drifts.iter().flat_map(|round| &round.drifts).map(|it| &it.field).collect();
        for field in changes.iter().filter(|it| it.way != Way::Block).map(|it| &it.change.field) {
            let note = drift::passed_over(field, "the API server accepts no change of it");
            let is_tried = tried.iter().any(|it| (&it.resource, &it.pointer) == (&field.resource, &field.pointer));
            if !is_tried && !notes.unchecked.contains(&note) {
                notes.unchecked.push(note);
            }
        }
        self.delete_before_plan(baseline).await
    }

    async fn drift_rounds(
        &mut self,
        baseline: &mut Baseline,
        mut queues: BTreeMap<String, VecDeque<Vec<Key>>>,
    ) -> Result<(), Fault> {
        let (index, mut resources_at_once) = (baseline.created.index, usize::MAX);
        for _ in 0..MOST_ROUNDS {
            queues.values_mut().for_each(|groups| groups.retain(|group| !group.is_empty()));
            let next = queues.iter_mut().filter_map(|(resource, groups)| Some((resource.clone(), groups.pop_front()?)));
            let groups: BTreeMap<_, _> = next.take(resources_at_once).collect();
            if groups.is_empty() {
                return Ok(());
            }
            self.restore(baseline).await?;
            let mut changes = self.drift_changes(baseline, &mut OptionalObservations::default());
            changes.retain(|it| groups.get(&it.change.field.resource).is_some_and(|group| group.contains(&key(it))));
            let Some(round) = self.drift_round(baseline, &changes).await? else { continue };
            // A failure that names no resource can be put down to one only if it is alone.
            let call = round.applied.last();
            if call.crash.is_some()
                || call.errors().any(|it| it.address.as_ref().is_none_or(|it| !groups.contains_key(it)))
            {
                resources_at_once = 1;
            }
            for (resource, queue) in &mut queues {
                let tried: Vec<_> = round.drifts.iter().filter(|it| it.field.resource == *resource).collect();
                let unsettled = tried.iter().filter(|it| drift::is_unsettled(&round, it));
                let again: Vec<_> = unsettled
                    .filter_map(|it| changes.iter().find(|one| one.change.field == it.field))
                    .map(key)
                    .collect();
                match again.len() < tried.len() {
                    true => queue.push_back(again),
                    false => queue.extend(again.into_iter().map(|one| vec![one])),
                }
            }
            self.notes(index).drifts.push(round);
        }
        let reason = format!("some values were left after the limit of {MOST_ROUNDS} applies");
        self.could_not(index, [Invariant::Drift], &reason);
        Ok(())
    }

    fn drift_changes(&self, baseline: &Baseline, notes: &mut OptionalObservations) -> Vec<DriftChange> {
        drift::changes(&baseline.created, self.testbed.scenario, self.testbed.cluster.foreign().is_some(), notes)
    }

    /// `None` if the API server accepts none of the changes.
    async fn drift_round(&mut self, baseline: &Baseline, changes: &[DriftChange]) -> Result<Option<DriftRound>, Fault> {
        let written =
            self.change_live(&Vec::from_iter(changes.iter().map(|it| it.change.clone())), Ownership::Left).await?;
        if written.is_empty() {
            return Ok(None);
        }
        let drifted = self.testbed.wire.snapshot().await?;
        let applied = self.apply(&Mode::Normal).await?;
        let (requests, after) = (self.testbed.wire.take_requests(), self.testbed.wire.snapshot().await?);
        let (created, updates) = (&baseline.created, self.testbed.workspace.applied_values()?);
        let (mapper, owners) = (created.mapper(), self.owners(&self.testbed.workspace.state()?, &after));
        let shown: Vec<_> = updates.iter().flat_map(|it| mapper.changes(it, &it.prior, &it.planned)).collect();
        // The configuration may have another value by now, as it does with `timestamp()`.
        let at_first = |it: &ResourceValues| created.resources.iter().find(|first| first.address == it.address);
        let varied = updates.iter().filter_map(|it| Some(mapper.changes(it, &at_first(it)?.config, &it.config)));
        let varied: Vec<_> = varied.flatten().collect();

        let (mut drifts, mut way_back) = (Vec::new(), Vec::new());
        for (field, value) in written {
            let Some(change) = changes.iter().find(|it| it.change.field == field) else { continue };
            let is_here =
                |it: &&Mapped| it.field.object == field.object && is_within(&it.field.pointer, &field.pointer);
            let value_in = |object: Option<&Value>| object?.pointer(&field.pointer).cloned();
            // A replacement may have another generated name.
            let successor = owners.iter().find(|(id, owner)| **owner == field.resource && id.kind == field.object.kind);
            let now = after.get(&field.object).or_else(|| after.get(successor?.0));
            let mut as_at_first = now.cloned().unwrap_or_default();
            for Mapped { field: FieldValue { pointer, value, .. }, .. } in varied.iter().filter(is_here) {
                let first = created.objects.get(&field.object).and_then(|object| object.pointer(pointer));
                if let Some(first) = first.filter(|_| as_at_first.pointer(pointer) == Some(value)) {
                    put(&mut as_at_first, pointer, first.clone());
                }
            }
            let (live, back) = (drift::value_on(&as_at_first, change), value_in(created.objects.get(&field.object)));
            let is_reversible = match after.get(&field.object).filter(|_| live != field.value) {
                Some(object) => {
                    self.try_change(&field.object, object, &[(field.clone(), back.clone())]).await?.is_some()
                }
                None => true,
            };
            way_back.extend((live != field.value).then(|| LiveChange { field: field.clone(), options: vec![back] }));
            drifts.push(Drift {
                to: value_in(drifted.get(&field.object)).unwrap_or_default(),
                is_removal: value.is_none(),
                is_shown: shown.iter().any(|it| is_here(&it)),
                is_scaled: now.is_some_and(|it| managed::is_scaled(it, &field.pointer, &self.observed.field_managers)),
                live,
                is_reversible,
                field,
            });
        }
        // That is quicker than a new baseline.
        self.change_live(&way_back, Ownership::Left).await?;
        Ok(Some(DriftRound { drifts, applied, requests }))
    }
}
