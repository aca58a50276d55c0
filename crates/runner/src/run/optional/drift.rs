//! Runs the rounds of `drift`. Each round takes one group of values from each resource.

use std::collections::{BTreeMap, VecDeque};

use serde_json::Value;
use tfconform_core::checks::{LiveChange, drift};
use tfconform_core::error::Fault;
use tfconform_core::invariant::Invariant;
use tfconform_core::observation::{Drift, DriftRound, FieldValue, OptionalObservations, Snapshot};

use super::OptionalChecks;
use super::baseline::Baseline;
use super::live_changes::Ownership;
use crate::engine::Mode;

const MOST_ROUNDS: usize = 100;

/// An attribute, and whether its value is taken out. Unlike a generated name, it stays the same in a new baseline.
type Key = (String, bool);

fn key(change: &LiveChange) -> Key {
    (change.field.attribute.clone(), change.options == [None])
}

fn value_in(objects: &Snapshot, field: &FieldValue) -> Value {
    objects.get(&field.object).and_then(|object| object.pointer(&field.pointer)).cloned().unwrap_or_default()
}

impl OptionalChecks<'_, '_> {
    pub(super) async fn drift(&mut self, baseline: &mut Baseline) -> Result<(), Fault> {
        let (index, mut notes) = (baseline.created.index, OptionalObservations::default());
        let mut changes = self.drift_changes(baseline, &mut notes);
        self.notes(index).excused.append(&mut notes.excused);
        self.notes(index).unchecked.append(&mut notes.unchecked);
        let identity =
            |it: &LiveChange| [it.field.resource.clone(), it.field.pointer.clone(), it.field.value.to_string()];
        changes.retain(|change| !self.drifted.contains(&identity(change)));
        self.drifted.extend(changes.iter().map(identity));

        let mut queues: BTreeMap<String, VecDeque<Vec<Key>>> = BTreeMap::new();
        for change in &changes {
            let groups = queues.entry(change.field.resource.clone()).or_insert_with(|| vec![Vec::new(); 2].into());
            groups[usize::from(key(change).1)].push(key(change));
        }
        let mut resources_at_once = usize::MAX;
        for _ in 0..MOST_ROUNDS {
            queues.values_mut().for_each(|groups| groups.retain(|group| !group.is_empty()));
            let next = queues.iter_mut().filter_map(|(resource, groups)| Some((resource.clone(), groups.pop_front()?)));
            let groups: BTreeMap<_, _> = next.take(resources_at_once).collect();
            if groups.is_empty() {
                return Ok(());
            }
            self.restore(baseline).await?;
            let mut changes = self.drift_changes(baseline, &mut notes);
            changes.retain(|it| groups.get(&it.field.resource).is_some_and(|group| group.contains(&key(it))));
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
                let again: Vec<_> = unsettled.map(|it| (it.field.attribute.clone(), it.is_removal)).collect();
                match again.len() < tried.len() {
                    true => queue.push_back(again),
                    false => queue.extend(again.into_iter().map(|one| vec![one])),
                }
            }
            self.notes(index).drifts.push(round);
        }
        self.could_not(
            index,
            [Invariant::Drift],
            &format!("some values were left after the limit of {MOST_ROUNDS} applies"),
        );
        Ok(())
    }

    fn drift_changes(&self, baseline: &Baseline, notes: &mut OptionalObservations) -> Vec<LiveChange> {
        drift::changes(&baseline.created, self.testbed.scenario, self.testbed.cluster.foreign().is_some(), notes)
    }

    /// `None` if the API server accepts none of the changes.
    async fn drift_round(&mut self, baseline: &Baseline, changes: &[LiveChange]) -> Result<Option<DriftRound>, Fault> {
        let written = self.change_live(changes, Ownership::Left).await?;
        if written.is_empty() {
            return Ok(None);
        }
        let drifted = self.testbed.wire.snapshot().await?;
        let applied = self.apply(&Mode::Normal).await?;
        let (requests, after) = (self.testbed.wire.take_requests(), self.testbed.wire.snapshot().await?);
        let (updates, mapper) = (self.testbed.workspace.applied_values()?, baseline.created.mapper());
        let shown: Vec<_> = updates.iter().flat_map(|it| mapper.changes(it, &it.prior, &it.planned)).collect();
        let owners = self.owners(&self.testbed.workspace.state()?, &after);

        let (mut drifts, mut way_back) = (Vec::new(), Vec::new());
        for (field, value) in written {
            // A replacement may have another generated name.
            let successor = owners.iter().find(|(id, owner)| **owner == field.resource && id.kind == field.object.kind);
            let object =
                successor.filter(|_| !after.contains_key(&field.object)).map_or(&field.object, |(id, _)| id).clone();
            let (live, back) = (value_in(&after, &FieldValue { object, ..field.clone() }), Some(field.value.clone()));
            let is_reversible = match after.get(&field.object).filter(|_| live != field.value) {
                Some(object) => {
                    self.try_change(&field.object, object, &[(field.clone(), back.clone())]).await?.is_some()
                }
                None => true,
            };
            let is_shown =
                shown.iter().any(|it| (&it.field.object, &it.field.pointer) == (&field.object, &field.pointer));
            way_back.extend((live != field.value).then(|| LiveChange { field: field.clone(), options: vec![back] }));
            drifts.push(Drift {
                to: value_in(&drifted, &field),
                field,
                is_removal: value.is_none(),
                live,
                is_shown,
                is_reversible,
            });
        }
        // That is quicker than a new baseline.
        self.change_live(&way_back, Ownership::Left).await?;
        Ok(Some(DriftRound { drifts, applied, requests }))
    }
}
