//! Puts other writers' things on a fresh create's objects, and then has the provider update them.

use std::collections::BTreeSet;

use tfconform_core::checks::optional::LiveChange;
use tfconform_core::checks::optional::drift::{self, DriftChange, Way};
use tfconform_core::checks::optional::neighbours::{self, Added, Conflict, Run};
use tfconform_core::error::Fault;
use tfconform_core::invariant::Invariant;
use tfconform_core::object::text;
use tfconform_core::observation::{Applied, FieldValue, PlanKind};
use tfconform_core::scenario::Expect;

use super::baseline::Baseline;
use super::experiment::Start;
use super::lab::Lab;
use super::live_changes::Ownership;
use super::stage::Stage;
use crate::engine::Mode;
use crate::run::fresh_create::FreshCreate;

/// In which applies a finalizer holds an object that is being replaced.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Hold {
    /// A replacement that fails for it is applied again, which can hide what the updates of other resources did.
    IfAlone,
    Always,
}

/// The update is the change to the next configuration. With none, it is the one that puts a changed value back.
pub(super) async fn run(lab: &mut Lab<'_, '_>, stage: &mut Stage<'_>) -> Result<(), Fault> {
    let Stage::Update(task, baseline) = stage else { return Ok(()) };
    if task.next.is_none() && !task.needs_an_update {
        return Ok(());
    }
    let next = task.next;
    let index = task.next.unwrap_or(task.create).index;
    // The last step may have had its turn, with an update that was brought about since its own change is none.
    let has_had_its_turn = next.is_some() && lab.experiments.neighbours.iter().any(|entry| entry.step == index);
    if has_had_its_turn && lab.replaced_at(index).is_empty() {
        return Ok(());
    }
    let together = update_beside_others(lab, baseline, next, Hold::IfAlone, |_, _| true).await?;
    let created = baseline.created.clone();
    if !together.applied.succeeded() {
        prepare_update(lab, baseline, next).await?;
        if let Some(error) = lab.apply(&Mode::Normal).await?.last().failure_line() {
            let reason = format!("the update of a fresh create fails without other writers too: {error}");
            lab.could_not(index, Invariant::Neighbours, &reason);
            return Ok(());
        }
    }
    lab.experiments.record_on(index, &created, together.clone());
    if !together.applied.succeeded() {
        try_apart(lab, baseline, next, &together).await?;
    }
    let plan = &together.applied.plan;
    if plan.kind() == PlanKind::Replace && plan.changes.len() > 1 {
        let is_wanted =
            |field: &FieldValue, is_late: bool| !is_late && plan.kind_of(&field.resource) == PlanKind::Replace;
        let held = update_beside_others(lab, baseline, next, Hold::Always, is_wanted).await?;
        lab.experiments.record_on(index, &baseline.created, held);
    }
    Ok(())
}

/// An update that fails says nothing about the other things that came with the one that made it fail.
///
/// So the resources that failed go without what came after the plan. If that does not help, they get only that, and then
/// each earlier thing alone.
async fn try_apart(
    lab: &mut Lab<'_, '_>,
    baseline: &mut Baseline,
    next: Option<&FreshCreate>,
    together: &Run,
) -> Result<(), Fault> {
    let index = next.unwrap_or(&baseline.create).index;
    let mut failed = together.applied.last().failed_resources();
    let is_spared = |failed: &[String], field: &FieldValue| !failed.is_empty() && !failed.contains(&field.resource);
    if together.added.iter().any(|it| it.is_late) {
        let is_early = |field: &FieldValue, is_late: bool| !is_late || is_spared(&failed, field);
        let run = update_beside_others(lab, baseline, next, Hold::IfAlone, is_early).await?;
        let has_helped = run.applied.succeeded();
        failed.extend(run.applied.last().failed_resources());
        lab.experiments.record_on(index, &baseline.created, run);
        if has_helped {
            return Ok(());
        }
        let is_late = |field: &FieldValue, is_late: bool| is_late || is_spared(&failed, field);
        let run = update_beside_others(lab, baseline, next, Hold::IfAlone, is_late).await?;
        lab.experiments.record_on(index, &baseline.created, run);
    }
    let suspects = together.added.iter().filter(|it| !it.is_late && !is_spared(&failed, &it.field));
    let pointers: BTreeSet<_> = suspects.map(|it| &it.field.pointer).collect();
    for pointer in pointers {
        let is_wanted = |field: &FieldValue, _| field.pointer == *pointer || is_spared(&failed, field);
        let run = update_beside_others(lab, baseline, next, Hold::IfAlone, is_wanted).await?;
        lab.experiments.record_on(index, &baseline.created, run);
    }
    Ok(())
}

/// `is_wanted` chooses among the things to add, and is told whether one comes after the plan.
async fn update_beside_others(
    lab: &mut Lab<'_, '_>,
    baseline: &mut Baseline,
    next: Option<&FreshCreate>,
    hold: Hold,
    is_wanted: impl Fn(&FieldValue, bool) -> bool,
) -> Result<Run, Fault> {
    let index = next.unwrap_or(&baseline.create).index;
    let drifted = prepare_update(lab, baseline, next).await?;
    let created = &baseline.created;
    let objects = neighbours::subjects(created, lab.observed);
    let owner = lab.testbed.cluster.api.get("/api/v1/namespaces/default").await?.unwrap_or_default();
    let additions = |meanwhile| neighbours::additions(created, &objects, text(&owner, "/metadata/uid"), meanwhile);
    let disowned = drift::disowned(created, lab.testbed.scenario, index, lab.testbed.cluster.foreign().is_some());
    let disowned = disowned.into_iter().map(|change| ("disowned field".to_owned(), change));
    let early = additions(false).into_iter().chain(disowned).filter(|(_, it)| is_wanted(&it.field, false));
    let mut added = add(lab, early.collect(), false).await?;
    let before = lab.testbed.wire.snapshot().await?;
    lab.testbed.wire.take_incidents();
    lab.testbed.wire.take_requests();
    let (plan, saved) = lab.testbed.plan("beside-others", &Expect::default()).await?;
    let mut applied = Applied { plan, apply: None };
    if applied.succeeded() {
        let late = additions(true).into_iter().filter(|(_, it)| is_wanted(&it.field, true));
        added.extend(add(lab, late.collect(), true).await?);
        let may_hold = hold == Hold::Always || applied.plan.changes.len() == 1;
        let is_held = may_hold && applied.plan.kind() == PlanKind::Replace;
        let wire = lab.testbed.wire.clone();
        let expect = Expect::default();
        let apply = lab.testbed.apply(&saved, &expect);
        applied.apply = Some(if is_held { wire.with_slow_finalizers(apply).await? } else { apply.await? });
        lab.testbed.note_writers(lab.observed);
    }
    let mut requests = lab.testbed.wire.take_requests();
    let mut conflict = None;
    if requests.iter().any(|it| it.status == 409) && !applied.succeeded() && applied.last().crash.is_none() {
        conflict = Some(Conflict { call: applied.into_last(), requests });
        applied = lab.apply(&Mode::Normal).await?;
        requests = lab.testbed.wire.take_requests();
    }
    let updates = lab.testbed.workspace.applied_values()?;
    let after = lab.testbed.wire.snapshot().await?;
    Ok(Run { added, drifted, conflict, applied, updates, before, after, requests })
}

/// Writes as another writer what the API server accepts of these things, each of which has its noun.
async fn add(lab: &Lab<'_, '_>, things: Vec<(String, LiveChange)>, is_late: bool) -> Result<Vec<Added>, Fault> {
    let written = lab.change_live(&Vec::from_iter(things.iter().map(|(_, it)| it.clone())), Ownership::Taken).await?;
    let added = |(what, LiveChange { field, .. }): (String, LiveChange)| {
        let value = written.iter().find(|(it, _)| *it == field)?.1.clone()?;
        Some(Added { field: FieldValue { value, ..field }, what, is_late })
    };
    Ok(things.into_iter().filter_map(added).collect())
}

/// Returns the values that it changed on the objects, which is one for each resource if there is no `next`.
async fn prepare_update(
    lab: &mut Lab<'_, '_>,
    baseline: &mut Baseline,
    next: Option<&FreshCreate>,
) -> Result<Vec<FieldValue>, Fault> {
    if let Some(next) = next {
        lab.go_to(&mut Start::Update(baseline, next)).await?;
        return Ok(Vec::new());
    }
    lab.restore(baseline).await?;
    let changes = drift::changes(&baseline.created, lab.testbed.scenario, lab.testbed.cluster.foreign().is_some());
    let mut changed: Vec<FieldValue> = Vec::new();
    let is_there = |it: &FieldValue| {
        baseline.created.objects.get(&it.object).is_some_and(|object| object.pointer(&it.pointer).is_some())
    };
    for DriftChange { change, .. } in
        changes.into_iter().filter(|it| it.way == Way::Value && is_there(&it.change.field))
    {
        if changed.iter().all(|it| it.resource != change.field.resource) {
            let written = lab.change_live(&[change], Ownership::Left).await?;
            changed.extend(written.into_iter().map(|(field, value)| FieldValue { value: value.into(), ..field }));
        }
    }
    Ok(changed)
}
