//! Puts other writers' things on a fresh create's objects, and then has the provider update them.

use std::collections::BTreeSet;

use tfconform_core::checks;
use tfconform_core::checks::drift::{DriftChange, Way};
use tfconform_core::checks::{LiveChange, drift, neighbours};
use tfconform_core::error::Fault;
use tfconform_core::invariant::Invariant;
use tfconform_core::object::volatile::steady;
use tfconform_core::object::{ObjectId, text};
use tfconform_core::observation::{Added, Applied, FieldValue, NeighboursRun, OptionalObservations, PlanKind};
use tfconform_core::scenario::Expect;

use super::OptionalChecks;
use super::baseline::Baseline;
use super::live_changes::Ownership;
use crate::engine::Mode;
use crate::run::fresh_create::FreshCreate;

impl OptionalChecks<'_, '_> {
    /// The update is the change to `next`. With none, it is the one that puts a changed value back.
    pub(super) async fn neighbours(
        &mut self,
        baseline: &mut Baseline,
        next: Option<&FreshCreate>,
    ) -> Result<(), Fault> {
        let index = next.unwrap_or(&baseline.create).index;
        // The last step may have had its turn, with an update that was brought about since its own change is none.
        let has_had_its_turn = next.is_some() && self.notes(index).neighbours.is_some();
        if has_had_its_turn && self.replaced_at(index).is_empty() {
            return Ok(());
        }
        let run = self.update_beside_others(baseline, next, |_, _| true).await?;
        if !run.applied.succeeded() {
            self.prepare_update(baseline, next).await?;
            if let Some(error) = self.apply(&Mode::Normal).await?.last().failure_line() {
                let reason = format!("the update of a fresh create fails without other writers too: {error}");
                self.could_not(index, [Invariant::Neighbours], &reason);
                return Ok(());
            }
            let apart = self.try_apart(baseline, next, &run).await?;
            self.notes(index).neighbours_apart.extend(apart);
        }
        let notes = self.notes(index);
        let replacement = if has_had_its_turn { Some(run) } else { notes.neighbours.replace(run) };
        notes.neighbours_apart.extend(replacement);
        Ok(())
    }

    /// An update that fails says nothing about the other things that came with the one that made it fail.
    ///
    /// So the resources that failed go without what came after the plan, and then get each earlier thing alone.
    async fn try_apart(
        &mut self,
        baseline: &mut Baseline,
        next: Option<&FreshCreate>,
        together: &NeighboursRun,
    ) -> Result<Vec<NeighboursRun>, Fault> {
        let mut failed = together.applied.last().failed_resources();
        let is_spared = |failed: &[String], field: &FieldValue| !failed.is_empty() && !failed.contains(&field.resource);
        let mut runs = Vec::new();
        if together.added.iter().any(|it| it.is_late) {
            let is_wanted = |field: &FieldValue, is_late: bool| !is_late || is_spared(&failed, field);
            let run = self.update_beside_others(baseline, next, is_wanted).await?;
            if run.applied.succeeded() {
                return Ok(vec![run]);
            }
            failed.extend(run.applied.last().failed_resources());
            runs.push(run);
        }
        let suspects = together.added.iter().filter(|it| !it.is_late && !is_spared(&failed, &it.field));
        let pointers: BTreeSet<_> = suspects.map(|it| &it.field.pointer).collect();
        for pointer in pointers {
            let is_wanted = |field: &FieldValue, _| field.pointer == *pointer || is_spared(&failed, field);
            runs.push(self.update_beside_others(baseline, next, is_wanted).await?);
        }
        Ok(runs)
    }

    /// `is_wanted` chooses among the things to add, and is told whether one comes after the plan.
    async fn update_beside_others(
        &mut self,
        baseline: &mut Baseline,
        next: Option<&FreshCreate>,
        is_wanted: impl Fn(&FieldValue, bool) -> bool,
    ) -> Result<NeighboursRun, Fault> {
        let index = next.unwrap_or(&baseline.create).index;
        let drifted = self.prepare_update(baseline, next).await?;
        let (created, scope) = (&baseline.created, checks::scope(self.observed));
        let is_compared =
            |id: &&ObjectId| scope.0.get(id).zip(created.objects.get(id)).and_then(|(by, it)| steady(it, by)).is_some();
        let objects: Vec<_> = created.objects.keys().filter(is_compared).cloned().collect();
        let owner = self.testbed.cluster.api.get("/api/v1/namespaces/default").await?.unwrap_or_default();
        let additions = |meanwhile| neighbours::additions(created, &objects, text(&owner, "/metadata/uid"), meanwhile);
        let disowned = drift::disowned(created, self.testbed.scenario, index, self.testbed.cluster.foreign().is_some());
        let disowned = disowned.into_iter().map(|change| ("disowned field".to_owned(), change));
        let early = additions(false).into_iter().chain(disowned).filter(|(_, it)| is_wanted(&it.field, false));
        let mut added = self.add(early.collect(), false).await?;
        let before = self.testbed.wire.snapshot().await?;
        self.testbed.wire.take_incidents();
        self.testbed.wire.take_requests();
        let (plan, saved) = self.testbed.plan("beside-others", &Expect::default()).await?;
        let mut applied = Applied { plan, apply: None };
        if applied.succeeded() {
            let late = additions(true).into_iter().filter(|(_, it)| is_wanted(&it.field, true));
            added.extend(self.add(late.collect(), true).await?);
            // The stand-in for the engine runs too many replacements to wait for each.
            let is_held = applied.plan.kind() == PlanKind::Replace && self.testbed.workspace.has_engine();
            let wire = self.testbed.wire.clone();
            let expect = Expect::default();
            let apply = self.testbed.apply(&saved, &expect);
            applied.apply = Some(if is_held { wire.with_slow_finalizers(apply).await? } else { apply.await? });
            self.testbed.note_writers(self.observed);
        }
        // A provider may rightly refuse to write over a change that its plan did not see.
        if !applied.succeeded()
            && applied.last().crash.is_none()
            && self.testbed.wire.take_requests().iter().any(|it| it.status == 409)
        {
            applied = self.apply(&Mode::Normal).await?;
        }
        let (requests, after) = (self.testbed.wire.take_requests(), self.testbed.wire.snapshot().await?);
        let shown = neighbours::shown_in_plan(created, &before, &self.testbed.workspace.applied_values()?);
        added.iter_mut().for_each(|it| it.is_shown = !it.is_late && neighbours::is_among(&it.field, &shown));
        let is_removed = |id: &ObjectId| {
            let is_another = after
                .get(id)
                .is_none_or(|now| Some(&now["metadata"]["uid"]) != before.get(id).map(|was| &was["metadata"]["uid"]));
            is_another && !applied.plan.changes.is_empty()
        };
        let removed: BTreeSet<_> = objects.into_iter().filter(is_removed).collect();
        Ok(NeighboursRun { added, drifted, applied, removed, after, requests })
    }

    /// Writes as another writer what the API server accepts of these things, each of which has its noun.
    async fn add(&self, things: Vec<(String, LiveChange)>, is_late: bool) -> Result<Vec<Added>, Fault> {
        let written =
            self.change_live(&Vec::from_iter(things.iter().map(|(_, it)| it.clone())), Ownership::Taken).await?;
        let added = |(what, LiveChange { field, .. }): (String, LiveChange)| {
            let value = written.iter().find(|(it, _)| *it == field)?.1.clone()?;
            Some(Added { field: FieldValue { value, ..field }, what, is_late, is_shown: false })
        };
        Ok(things.into_iter().filter_map(added).collect())
    }

    /// Returns the values that it changed on the objects, which is one for each resource if there is no `next`.
    async fn prepare_update(
        &mut self,
        baseline: &mut Baseline,
        next: Option<&FreshCreate>,
    ) -> Result<Vec<FieldValue>, Fault> {
        self.restore(baseline).await?;
        if let Some(next) = next {
            return self.configure_for(next).await.map(|()| Vec::new());
        }
        let is_shared = self.testbed.cluster.foreign().is_some();
        let changes =
            drift::changes(&baseline.created, self.testbed.scenario, is_shared, &mut OptionalObservations::default());
        let mut changed: Vec<FieldValue> = Vec::new();
        let is_there = |it: &FieldValue| {
            baseline.created.objects.get(&it.object).is_some_and(|object| object.pointer(&it.pointer).is_some())
        };
        for DriftChange { change, .. } in
            changes.into_iter().filter(|it| it.way == Way::Value && is_there(&it.change.field))
        {
            if changed.iter().all(|it| it.resource != change.field.resource) {
                let written = self.change_live(&[change], Ownership::Left).await?;
                changed.extend(written.into_iter().map(|(field, value)| FieldValue { value: value.into(), ..field }));
            }
        }
        Ok(changed)
    }
}
