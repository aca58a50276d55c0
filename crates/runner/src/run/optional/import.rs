//! Takes a fresh create's resources out of the state, and applies with an `import` block for each.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use http::Method;
use tfconform_core::checks::optional::import::{self, Import, Run};
use tfconform_core::checks::optional::{Created, LiveChange};
use tfconform_core::error::Fault;
use tfconform_core::object::diff::take;
use tfconform_core::observation::{FieldValue, PlanKind, Snapshot};
use tfconform_core::scenario::Expect;

use super::baseline::Baseline;
use super::lab::Lab;
use super::live_changes::Ownership;
use super::stage::Stage;
use crate::cluster::api::JSON;
use crate::engine::Mode;
use crate::wire::{Actor, Clearing};

pub(super) async fn run(lab: &mut Lab<'_, '_>, stage: &mut Stage<'_>) -> Result<(), Fault> {
    let Stage::Created(task, baseline) = stage else { return Ok(()) };
    if lab.repeats_a_shape(task.earlier, task.create, &baseline.created) {
        return Ok(());
    }
    let index = task.create.index;
    let (with_id, without_id): (Vec<_>, Vec<_>) = imports(baseline).into_iter().partition(|it| it.id.is_some());
    let without_id = without_id.into_iter().map(|it| it.address).collect();
    lab.experiments.record_on(index, &baseline.created, Run { without_id, ..Run::default() });
    let types: BTreeSet<_> = with_id.into_iter().map(|it| it.resource_type).collect();
    if types.is_empty() {
        return Ok(());
    }

    let defaults = import::needless_defaults(&baseline.created);
    let is_new =
        lab.note_as_tried("another client's", defaults.iter().map(|it| format!("{}{}", it.resource, it.pointer)));
    let mut stripped = None;
    if is_new {
        let (created, run) = import_types(lab, baseline, &types, &defaults).await?;
        if lab.takes_short_cuts() && import::is_flawless(&created, lab.observed, &run) {
            lab.experiments.record_on(index, &created, run);
            return Ok(());
        }
        stripped = Some((created, run));
    }
    let (created, run) = import_types(lab, baseline, &types, &[]).await?;
    if let Some((created, stripped)) = stripped
        && run.applied.succeeded()
    {
        lab.experiments.record_on(index, &created, stripped);
    }
    if run.applied.apply.is_some() || types.len() == 1 {
        lab.experiments.record_on(index, &created, run);
        return Ok(());
    }
    // One import that fails blocks the whole plan, and its error may name no resource.
    for resource_type in types {
        let (created, run) = import_types(lab, baseline, &[resource_type].into(), &[]).await?;
        lab.experiments.record_on(index, &created, run);
    }
    Ok(())
}

fn imports(Baseline { created, state, .. }: &Baseline) -> Vec<Import> {
    import::imports(created, |address| state.attributes(address))
}

/// The objects lose `defaults` first. It returns the fresh create that it started from too.
async fn import_types(
    lab: &mut Lab<'_, '_>,
    baseline: &mut Baseline,
    types: &BTreeSet<String>,
    defaults: &[FieldValue],
) -> Result<(Arc<Created>, Run), Fault> {
    let ids = prepare_import(lab, baseline, types).await?;
    let created = baseline.created.clone();
    let (before, stripped) = strip(lab, baseline, defaults).await?;
    let mut applied = lab.apply(&Mode::Normal).await?;
    lab.testbed.workspace.set_imports(BTreeMap::new())?;
    let requests = lab.testbed.wire.take_requests();
    let is_not_found = lab.testbed.workspace.has_read_as_gone();
    let mut updates = lab.testbed.workspace.applied_values()?;
    updates.retain(|it| ids.contains_key(&it.address) && applied.plan.kind_of(&it.address) == PlanKind::Update);
    let after = lab.testbed.wire.snapshot().await?;
    // Only a saved plan says what forces a replacement.
    if applied.plan.kind() == PlanKind::Replace {
        prepare_import(lab, baseline, types).await?;
        strip(lab, baseline, defaults).await?;
        applied.plan.values = lab.testbed.plan_with_values(&Expect::default()).await?.values;
        lab.testbed.workspace.set_imports(BTreeMap::new())?;
    }
    Ok((
        created,
        Run { ids, without_id: Vec::new(), is_not_found, stripped, applied, updates, before, after, requests },
    ))
}

/// Makes the objects as a client would have that does not send `defaults`. Returns them, and what they then lack.
async fn strip(
    lab: &Lab<'_, '_>,
    Baseline { created, .. }: &Baseline,
    defaults: &[FieldValue],
) -> Result<(Snapshot, Vec<FieldValue>), Fault> {
    if defaults.is_empty() {
        return Ok((created.objects.clone(), Vec::new()));
    }
    let removals = defaults.iter().map(|field| LiveChange { field: field.clone(), options: vec![None] });
    let wire = &lab.testbed.wire;
    let written = lab.change_live(&Vec::from_iter(removals), Ownership::Left).await?;
    // The pod spec of these cannot be changed.
    let fixed = defaults.iter().map(|it| &it.object).filter(|id| matches!(id.kind.as_str(), "Pod" | "Job"));
    for id in BTreeSet::from_iter(fixed).into_iter().filter(|id| written.iter().all(|(it, _)| it.object != **id)) {
        let create = created.requests.iter().find(|it| it.created() && it.object == Some(id.to_string()));
        let Some(mut body) = create.map(|it| it.body.clone()) else { continue };
        for default in defaults.iter().filter(|it| it.object == *id) {
            take(&mut body, &default.pointer);
        }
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
    lab: &mut Lab<'_, '_>,
    baseline: &mut Baseline,
    types: &BTreeSet<String>,
) -> Result<BTreeMap<String, String>, Fault> {
    lab.restore(baseline).await?;
    let wanted = imports(baseline).into_iter().filter(|it| types.contains(&it.resource_type));
    let ids: BTreeMap<_, _> = wanted.filter_map(|it| Some((it.address, it.id?))).collect();
    lab.testbed.workspace.set_imports(ids.clone())?;
    lab.testbed.workspace.set_state(&baseline.state.without(&Vec::from_iter(ids.keys().cloned())))?;
    Ok(ids)
}
