//! Deletes a baseline's objects behind the provider's back: before a plan, and between a plan and its apply.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::Value;
use tfconform_core::checks;
use tfconform_core::checks::optional::vanished::{Moment, VanishedRun};
use tfconform_core::error::Fault;
use tfconform_core::hcl::Address;
use tfconform_core::invariant::Invariant;
use tfconform_core::object::volatile::steady;
use tfconform_core::object::{ObjectId, is_zero, leaves, text};
use tfconform_core::observation::{Applied, Call, Owners};
use tfconform_core::plan::attribute::ResourceValues;
use tfconform_core::scenario::Expect;

use super::baseline::Baseline;
use super::experiment::Start;
use super::lab::Lab;
use crate::engine::{Mode, SavedPlan, State};
use crate::run::fresh_create::FreshCreate;
use crate::wire::{Actor, Clearing};

/// A destroy that is planned and not yet applied.
pub(super) struct PlannedDestroy {
    plan: Call,
    saved: SavedPlan,
    state: State,
    deleted: Owners,
}

/// The attributes that a resource sets, down to those of its `spec`.
fn outer_attributes(resource: &ResourceValues) -> Vec<String> {
    let set =
        leaves(&resource.config).into_iter().filter(|(at, value)| !is_zero(value) && at.matches('/').count() <= 3);
    set.map(|(at, _)| format!("{}{at}", resource.address)).collect()
}

impl Lab<'_, '_> {
    /// The objects that the provider made and that can go without taking another's, or being held by one.
    fn deletable(&self, Baseline { created, .. }: &Baseline, is_wanted: impl Fn(&String) -> bool) -> Owners {
        let scope = checks::scope(self.observed);
        let is_own = |id: &ObjectId, object: &Value| {
            self.testbed.wire.is_made_by(Actor::Provider, object)
                && scope.0.get(id).is_some_and(|by| steady(object, by).is_some())
        };
        let mut all = created.owners.clone();
        all.retain(|id, owner| {
            is_wanted(owner) && !id.extends_api() && created.objects.get(id).is_some_and(|it| is_own(id, it))
        });
        let has_rest = created.objects.keys().any(|id| !all.contains_key(id) && !id.is_namespace());
        all.retain(|id, _| match id.kind.as_str() {
            "PersistentVolume" | "PersistentVolumeClaim" => !has_rest,
            _ => !id.is_namespace() || created.objects.keys().all(|other| other.namespace != id.name),
        });
        all
    }

    fn claims_drift(&self, address: &str) -> bool {
        Address::parse(address)
            .is_some_and(|it| self.observed.rules.not_claimed(Invariant::Drift, &it.resource_type).is_none())
    }

    async fn delete(&self, baseline: &Baseline, deleted: &Owners) -> Result<(), Fault> {
        let objects = baseline.created.objects.iter().filter(|(id, _)| deleted.contains_key(id));
        self.testbed.wire.clear(Clearing::Only(&Vec::from_iter(objects.map(|(_, it)| ObjectId::stable(it))))).await
    }

    async fn as_run(&self, moment: Moment, deleted: Owners, applied: Applied) -> Result<VanishedRun, Fault> {
        let requests = self.testbed.wire.take_requests();
        let after = self.testbed.wire.snapshot().await?;
        let is_back = |(id, owner): (&ObjectId, &String)| after.contains_key(id).then(|| owner.clone());
        let mut with_object = BTreeSet::from_iter(deleted.iter().filter_map(is_back));
        with_object.extend(
            self.owners(&self.testbed.workspace.state()?, &after)
                .into_iter()
                .filter(|(id, _)| deleted.keys().any(|it| it.kind == id.kind))
                .map(|(_, owner)| owner),
        );
        Ok(VanishedRun { moment, deleted, applied, with_object, requests })
    }

    /// `earlier` has the resources of the configurations that get their own turn.
    pub(super) async fn delete_before_plan(
        &mut self,
        baseline: &mut Baseline,
        earlier: &[(usize, Vec<ResourceValues>)],
    ) -> Result<Vec<VanishedRun>, Fault> {
        let mut left: BTreeSet<_> =
            baseline.created.owners.values().filter(|it| self.claims_drift(it)).cloned().collect();
        // A Job's time to live changes what its absence means, so a resource is tried again with other attributes.
        let tried: BTreeSet<_> =
            earlier.iter().flat_map(|(_, resources)| resources).flat_map(outer_attributes).collect();
        let subjects = baseline.created.resources.iter().filter(|it| left.contains(&it.address));
        let mut runs = Vec::new();
        if subjects.flat_map(outer_attributes).all(|it| tried.contains(&it)) {
            return Ok(runs);
        }
        loop {
            self.restore(baseline).await?;
            let mut deleted = self.deletable(baseline, |owner| left.contains(owner));
            if deleted.is_empty() {
                return Ok(runs);
            }
            self.delete(baseline, &deleted).await?;
            let applied = self.apply(&Mode::Normal).await?;
            let has_succeeded = applied.succeeded();
            // One resource that fails blocks the plan for all, so the others are tried again without it.
            let failed: Vec<_> =
                applied.plan.errors().filter_map(|it| it.address.clone()).filter(|it| left.contains(it)).collect();
            deleted.retain(|_, owner| failed.is_empty() || failed.contains(owner));
            runs.push(self.as_run(Moment::BeforePlan, deleted, applied).await?);
            if has_succeeded {
                self.adopt(baseline).await?;
            }
            left.retain(|it| !failed.contains(it));
            if failed.is_empty() || left.is_empty() {
                return Ok(runs);
            }
        }
    }

    /// Objects that were made again serve as the baseline, if they are the same.
    async fn adopt(&mut self, baseline: &mut Baseline) -> Result<(), Fault> {
        let now = self.testbed.wire.snapshot().await?;
        let was = &baseline.created.objects;
        if now.keys().eq(was.keys()) && checks::scope(self.observed).compare(&now, was).mismatches.is_empty() {
            Arc::make_mut(&mut baseline.created).objects = now;
            baseline.state = self.testbed.workspace.state()?;
        }
        Ok(())
    }

    pub(super) async fn delete_before_update(
        &mut self,
        baseline: &mut Baseline,
        next: &FreshCreate,
        updated: &[String],
    ) -> Result<Option<VanishedRun>, Fault> {
        if !updated.iter().any(|it| self.claims_drift(it)) {
            return Ok(None);
        }
        self.go_to(&mut Start::Update(baseline, next)).await?;
        let deleted = self.deletable(baseline, |owner| updated.contains(owner) && self.claims_drift(owner));
        let (plan, saved) = self.testbed.plan("overtaken", &Expect::default()).await?;
        if deleted.is_empty() || !plan.succeeded() {
            return Ok(None);
        }
        self.delete(baseline, &deleted).await?;
        let update = self.testbed.apply(&saved, &Expect::default()).await?;
        let applied = if update.crash.is_some() {
            Applied { plan, apply: Some(update) }
        } else {
            self.apply(&Mode::Normal).await?
        };
        self.as_run(Moment::BeforeUpdate, deleted, applied).await.map(Some)
    }

    pub(super) async fn plan_destroy(&mut self, baseline: &Baseline) -> Result<PlannedDestroy, Fault> {
        let (plan, saved) = self.testbed.plan_for(&Mode::Destroy, "overtaken", &Expect::default()).await?;
        // A kind that is no longer served is another matter than an object that is gone.
        let defined = baseline
            .created
            .objects
            .iter()
            .filter(|(id, it)| id.is_crd() && self.testbed.wire.is_made_by(Actor::Provider, it));
        let groups = Vec::from_iter(defined.map(|(_, it)| text(it, "/spec/group")));
        let mut deleted = self.deletable(baseline, |_| true);
        deleted.retain(|id, _| !groups.contains(&id.group.as_str()));
        Ok(PlannedDestroy { plan, saved, state: baseline.state.clone(), deleted })
    }

    pub(super) async fn destroy_what_is_gone(&mut self, planned: PlannedDestroy) -> Result<Option<VanishedRun>, Fault> {
        let PlannedDestroy { plan, saved, state, mut deleted } = planned;
        let left = self.testbed.wire.snapshot().await?;
        deleted.retain(|id, _| !left.contains_key(id));
        if deleted.is_empty() || !plan.succeeded() {
            return Ok(None);
        }
        self.testbed.workspace.set_state(&state)?;
        self.testbed.wire.take_requests();
        let apply = Some(self.testbed.apply(&saved, &Expect::default()).await?);
        self.as_run(Moment::BeforeDestroy, deleted, Applied { plan, apply }).await.map(Some)
    }
}
