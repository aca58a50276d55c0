//! Puts other writers' things on a fresh create's objects, and then has the provider update them.

use std::collections::BTreeSet;

use tfconform_core::checks::drift::{self, DriftChange, Way};
use tfconform_core::checks::{self, neighbours};
use tfconform_core::error::Fault;
use tfconform_core::invariant::Invariant;
use tfconform_core::object::volatile::steady;
use tfconform_core::object::{ObjectId, text};
use tfconform_core::observation::{Added, FieldValue, NeighboursRun, OptionalObservations};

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
        if next.is_some() && self.notes(index).neighbours.is_some() {
            return Ok(());
        }
        let drifted = self.prepare_update(baseline, next).await?;
        let (created, scope) = (&baseline.created, checks::scope(self.observed));
        let is_compared =
            |id: &&ObjectId| scope.0.get(id).zip(created.objects.get(id)).and_then(|(by, it)| steady(it, by)).is_some();
        let objects: Vec<_> = created.objects.keys().filter(is_compared).cloned().collect();
        let owner = self.testbed.cluster.api.get("/api/v1/namespaces/default").await?.unwrap_or_default();
        let (nouns, changes): (Vec<_>, Vec<_>) =
            neighbours::additions(created, &objects, text(&owner, "/metadata/uid")).into_iter().unzip();
        let written = self.change_live(&changes, Ownership::Taken).await?;

        let before = self.testbed.wire.snapshot().await?;
        let applied = self.apply(&Mode::Normal).await?;
        let (requests, after) = (self.testbed.wire.take_requests(), self.testbed.wire.snapshot().await?);
        let shown = neighbours::shown_in_plan(created, &before, &self.testbed.workspace.applied_values()?);
        let added = nouns
            .into_iter()
            .zip(changes)
            .filter(|(_, change)| written.iter().any(|(field, _)| *field == change.field));
        let added = added
            .map(|(what, it)| Added { is_shown: neighbours::is_among(&it.field, &shown), field: it.field, what })
            .collect();
        let is_removed = |id: &ObjectId| {
            let is_another = after
                .get(id)
                .is_none_or(|now| Some(&now["metadata"]["uid"]) != before.get(id).map(|was| &was["metadata"]["uid"]));
            is_another && !applied.plan.changes.is_empty()
        };
        let removed: BTreeSet<_> = objects.into_iter().filter(is_removed).collect();
        if !applied.succeeded() {
            self.prepare_update(baseline, next).await?;
            if let Some(error) = self.apply(&Mode::Normal).await?.last().failure_line() {
                let reason = format!("the update of a fresh create fails without other writers too: {error}");
                self.could_not(index, [Invariant::Neighbours], &reason);
                return Ok(());
            }
        }
        self.notes(index).neighbours = Some(NeighboursRun { added, drifted, applied, removed, after, requests });
        Ok(())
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
