//! Takes a fresh create's resources out of the state, and applies with an `import` block for each.

use std::collections::{BTreeMap, BTreeSet};

use tfconform_core::checks::import;
use tfconform_core::error::Fault;

use tfconform_core::observation::{ImportRun, OptionalObservations, PlanKind};
use tfconform_core::scenario::Expect;

use super::OptionalChecks;
use super::baseline::Baseline;
use crate::engine::Mode;

impl OptionalChecks<'_, '_> {
    pub(super) async fn import(&mut self, baseline: &mut Baseline) -> Result<(), Fault> {
        let index = baseline.created.index;
        let imports =
            import::imports(&baseline.created, |address| baseline.state.attributes(address), self.notes(index));
        let types: BTreeSet<_> = imports.iter().map(|it| it.resource_type.clone()).collect();
        if types.is_empty() {
            return Ok(());
        }
        let run = self.import_types(baseline, &types).await?;
        if run.applied.apply.is_some() || types.len() == 1 {
            self.notes(index).imports.push(run);
            return Ok(());
        }
        // One import that fails blocks the whole plan, and its error may name no resource.
        for resource_type in types {
            let run = self.import_types(baseline, &[resource_type].into()).await?;
            self.notes(index).imports.push(run);
        }
        Ok(())
    }

    async fn import_types(&mut self, baseline: &mut Baseline, types: &BTreeSet<String>) -> Result<ImportRun, Fault> {
        let ids = self.prepare_import(baseline, types).await?;
        let resources: Vec<_> = ids.keys().cloned().collect();
        let mut applied = self.apply(&Mode::Normal).await?;
        self.testbed.workspace.set_imports(BTreeMap::new())?;
        let (created, requests) = (&baseline.created, self.testbed.wire.take_requests());
        let is_id_known = types.iter().all(|it| created.rules.knows_import_id(it));
        let is_not_found = self.testbed.workspace.has_read_as_gone();
        let mut updates = self.testbed.workspace.applied_values()?;
        updates.retain(|it| resources.contains(&it.address) && applied.plan.kind_of(&it.address) == PlanKind::Update);
        let planned_again = import::planned_again(created, &updates, self.notes(created.index));
        let (before, owners, after) =
            (created.objects.clone(), created.owners.clone(), self.testbed.wire.snapshot().await?);
        // Only a saved plan says what forces a replacement.
        if applied.plan.kind() == PlanKind::Replace {
            self.prepare_import(baseline, types).await?;
            applied.plan.values = self.testbed.plan_with_values(&Expect::default()).await?.values;
            self.testbed.workspace.set_imports(BTreeMap::new())?;
        }
        Ok(ImportRun {
            resources,
            ids,
            is_id_known,
            is_not_found,
            applied,
            planned_again,
            before,
            after,
            owners,
            requests,
        })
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
