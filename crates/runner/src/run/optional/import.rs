//! Takes a fresh create's resources out of the state, and applies with an `import` block for each.

use std::collections::{BTreeMap, BTreeSet};

use http::Method;
use tfconform_core::checks::{LiveChange, import};
use tfconform_core::error::Fault;
use tfconform_core::object::diff::take;
use tfconform_core::observation::{FieldValue, ImportRun, OptionalObservations, PlanKind, Snapshot};
use tfconform_core::scenario::Expect;

use super::OptionalChecks;
use super::baseline::Baseline;
use super::live_changes::Ownership;
use crate::cluster::api::JSON;
use crate::engine::Mode;
use crate::wire::{Actor, Clearing};

impl OptionalChecks<'_, '_> {
    pub(super) async fn import(&mut self, baseline: &mut Baseline) -> Result<(), Fault> {
        let index = baseline.created.index;
        let imports =
            import::imports(&baseline.created, |address| baseline.state.attributes(address), self.notes(index));
        let types: BTreeSet<_> = imports.iter().map(|it| it.resource_type.clone()).collect();
        if types.is_empty() {
            return Ok(());
        }
        let run = self.import_types(baseline, &types, &[]).await?;
        if run.applied.apply.is_some() || types.len() == 1 {
            let (has_worked, defaults) = (run.applied.succeeded(), import::needless_defaults(&baseline.created));
            self.notes(index).imports.push(run);
            if has_worked
                && self
                    .is_untried("another client's", defaults.iter().map(|it| format!("{}{}", it.resource, it.pointer)))
            {
                let run = self.import_types(baseline, &types, &defaults).await?;
                self.notes(index).imports.push(run);
            }
            return Ok(());
        }
        // One import that fails blocks the whole plan, and its error may name no resource.
        for resource_type in types {
            let run = self.import_types(baseline, &[resource_type].into(), &[]).await?;
            self.notes(index).imports.push(run);
        }
        Ok(())
    }

    /// The objects lose `defaults` first.
    async fn import_types(
        &mut self,
        baseline: &mut Baseline,
        types: &BTreeSet<String>,
        defaults: &[FieldValue],
    ) -> Result<ImportRun, Fault> {
        let ids = self.prepare_import(baseline, types).await?;
        let (before, stripped) = self.strip(baseline, defaults).await?;
        let resources: Vec<_> = ids.keys().cloned().collect();
        let mut applied = self.apply(&Mode::Normal).await?;
        self.testbed.workspace.set_imports(BTreeMap::new())?;
        let (created, requests) = (&baseline.created, self.testbed.wire.take_requests());
        let is_id_known = types.iter().all(|it| created.rules.knows_import_id(it));
        let is_not_found = self.testbed.workspace.has_read_as_gone();
        let mut updates = self.testbed.workspace.applied_values()?;
        updates.retain(|it| resources.contains(&it.address) && applied.plan.kind_of(&it.address) == PlanKind::Update);
        let planned_again = import::planned_again(created, &updates, self.notes(created.index));
        let unread = import::unread(created, &updates);
        let (owners, after) = (created.owners.clone(), self.testbed.wire.snapshot().await?);
        // Only a saved plan says what forces a replacement.
        if applied.plan.kind() == PlanKind::Replace {
            self.prepare_import(baseline, types).await?;
            self.strip(baseline, defaults).await?;
            applied.plan.values = self.testbed.plan_with_values(&Expect::default()).await?.values;
            self.testbed.workspace.set_imports(BTreeMap::new())?;
        }
        Ok(ImportRun {
            resources,
            ids,
            is_id_known,
            is_not_found,
            stripped,
            applied,
            planned_again,
            unread,
            before,
            after,
            owners,
            requests,
        })
    }

    /// Makes the objects as a client would have that does not send `defaults`. Returns them, and what they then lack.
    async fn strip(
        &self,
        Baseline { created, .. }: &Baseline,
        defaults: &[FieldValue],
    ) -> Result<(Snapshot, Vec<FieldValue>), Fault> {
        if defaults.is_empty() {
            return Ok((created.objects.clone(), Vec::new()));
        }
        let removals = defaults.iter().map(|field| LiveChange { field: field.clone(), options: vec![None] });
        let (wire, written) = (&self.testbed.wire, self.change_live(&Vec::from_iter(removals), Ownership::Left).await?);
        // The pod spec of these cannot be changed.
        let fixed = defaults.iter().map(|it| &it.object).filter(|id| matches!(id.kind.as_str(), "Pod" | "Job"));
        for id in BTreeSet::from_iter(fixed).into_iter().filter(|id| written.iter().all(|(it, _)| it.object != **id)) {
            let create = created.requests.iter().find(|it| it.created() && it.object == Some(id.to_string()));
            let Some(mut body) = create.map(|it| it.body.clone()) else { continue };
            defaults.iter().filter(|it| it.object == *id).for_each(|it| take(&mut body, &it.pointer));
            wire.clear(Clearing::Only(std::slice::from_ref(id))).await?;
            let made = wire.send(Actor::Step, Method::POST, &wire.route(id)?.collection(), JSON, &body).await?;
            made.accepted().map_err(|cause| Fault::Scenario(format!("cannot make {id} as another client: {cause}")))?;
        }
        let objects = wire.snapshot().await?;
        let is_gone =
            |it: &&FieldValue| objects.get(&it.object).is_some_and(|object| object.pointer(&it.pointer).is_none());
        let stripped = defaults.iter().filter(is_gone).cloned().collect();
        Ok((objects, stripped))
    }

    /// Returns the addresses that are to be imported, each with its id.
    async fn prepare_import(
        &mut self,
        baseline: &mut Baseline,
        types: &BTreeSet<String>,
    ) -> Result<BTreeMap<String, String>, Fault> {
        self.restore(baseline).await?;
        let Baseline { created, state, .. } = &*baseline;
        let mut imports =
            import::imports(created, |address| state.attributes(address), &mut OptionalObservations::default());
        imports.retain(|it| types.contains(&it.resource_type));
        let ids: BTreeMap<_, _> = imports.into_iter().map(|it| (it.address, it.id)).collect();
        self.testbed.workspace.set_imports(ids.clone())?;
        self.testbed.workspace.set_state(&state.without(&Vec::from_iter(ids.keys().cloned())))?;
        Ok(ids)
    }
}
