//! Has the engine create, refresh, update and destroy while the providers' requests fail.

use std::collections::BTreeSet;

use tfconform_core::checks::optional::control::Controlled;
use tfconform_core::checks::optional::recovery::{self, Attempt, FaultedRun, Run};
use tfconform_core::error::Fault;
use tfconform_core::invariant::Invariant;
use tfconform_core::object::is_being_deleted;
use tfconform_core::observation::{Applied, Owners, Phase, PlanKind, Request};

use super::baseline::Baseline;
use super::experiment::Start;
use super::lab::Lab;
use super::stage::Stage;
use crate::engine::{Mode, State};
use crate::run::fresh_create::FreshCreate;
use crate::wire::Injection;
use crate::wire::admission::Answering;

/// Each call gets one level further down the resources' dependencies.
const MOST_FAULTED_CALLS: usize = 20;

pub(super) async fn run(lab: &mut Lab<'_, '_>, stage: &mut Stage<'_>) -> Result<(), Fault> {
    match stage {
        Stage::Step(index) if recovery::met_a_fault(lab.testbed.scenario, &lab.observed.steps[*index]) => {
            recover_from_step(lab, *index).await?;
        }
        Stage::BeforeCreate(task, made) if task.is_first => **made = create_under_faults(lab, task.create).await?,
        Stage::Update(task, baseline) if task.is_first || lab.plans(task.create.index, PlanKind::Create) => {
            refresh_under_faults(lab, baseline).await?;
        }
        Stage::Delete(task, baseline) => match task.next {
            Some(next) => update_under_faults(lab, baseline, next).await?,
            None if task.is_last => destroy_under_faults(lab, baseline).await?,
            None => {}
        },
        Stage::Empty(create) => create_under_failing_reads(lab, create).await?,
        _ => {}
    }
    Ok(())
}

/// The scenario goes on from a failed step as it is written, so the apply that has to recover runs in a replay.
async fn recover_from_step(lab: &mut Lab<'_, '_>, index: usize) -> Result<(), Fault> {
    let mut start = Start::Step(index);
    lab.go_to(&mut start).await?;
    let (earlier, step) = lab.replay(index, true).await?;
    if !recovery::met_a_fault(lab.testbed.scenario, &step) {
        let reason = format!("step {} met no fault when it was run again", index + 1);
        lab.could_not(index, Invariant::Recovery, &reason);
        return Ok(());
    }
    let plan = step.plan.unwrap_or_default();
    let phase = match plan.kind() {
        _ if step.requests.iter().any(|request| request.injected && request.method == "GET") => Phase::Refresh,
        PlanKind::Create => Phase::Create,
        _ => Phase::Update,
    };
    let mut owners = lab.owners(&earlier, &step.before);
    let faulted = as_attempt(lab, Applied { plan, apply: step.change }, step.requests, &earlier, &mut owners).await?;
    lab.testbed.enforce_webhooks(lab.records[index].environment.webhooks, Answering::Mutations);
    let recovery = attempt(lab, &Mode::Normal, &mut owners).await?;
    let objects = lab.testbed.wire.snapshot().await?;
    // The scenario's own step met the fault too, so only a control can say what to expect.
    let control = lab.control(&mut start).await?;
    let end = Controlled { objects, expected: control.clone().unwrap_or_default(), controls: vec![control] };
    let run = FaultedRun { phase, faulted: vec![faulted], recovery: Some(recovery), owners, end };
    conclude(lab, &mut start, run).await
}

/// Returns a baseline if the failed calls left nothing, so that the last one was a fresh create.
async fn create_under_faults(lab: &mut Lab<'_, '_>, create: &FreshCreate) -> Result<Option<Baseline>, Fault> {
    let mut start = Start::Create(create);
    lab.go_to(&mut start).await?;
    let run = under_faults(lab, &start, Injection::each_once(false)).await?;
    let mut baseline = None;
    if let Some(last) = run.recovery.as_ref().filter(|last| last.applied.succeeded())
        && run.faulted.iter().all(|it| it.state.is_empty() && it.requests.iter().all(|request| request.injected))
    {
        baseline = Some(lab.baseline(create, lab.testbed.workspace.applied_values()?, last.requests.clone()).await?);
    }
    conclude(lab, &mut start, run).await?;
    Ok(baseline)
}

async fn create_under_failing_reads(lab: &mut Lab<'_, '_>, create: &FreshCreate) -> Result<(), Fault> {
    let owners = lab.observed.steps[create.index].owners.clone();
    let is_new = lab.note_as_tried("failing reads", owners.values().cloned());
    if !is_new {
        return Ok(());
    }
    let mut start = Start::Create(create);
    lab.go_to(&mut start).await?;
    let mut run = under_faults(lab, &start, Injection::reads_after_writes()).await?;
    // An object that stayed out of the state is known by the scenario's own run.
    for (id, owner) in owners {
        run.owners.entry(id).or_insert(owner);
    }
    conclude(lab, &mut start, run).await
}

async fn refresh_under_faults(lab: &mut Lab<'_, '_>, baseline: &mut Baseline) -> Result<(), Fault> {
    lab.restore(baseline).await?;
    let created = &baseline.created;
    let mut faulted = Vec::new();
    let mut reached = BTreeSet::new();
    lab.testbed.wire.inject(Injection::each_once(true));
    while faulted.len() < MOST_FAULTED_CALLS && created.resources.iter().any(|it| !reached.contains(&it.address)) {
        let attempt = attempt(lab, &Mode::RefreshOnly, &mut created.owners.clone()).await?;
        if !attempt.requests.iter().any(|request| request.injected) {
            break;
        }
        reached.extend(attempt.applied.last().errors().filter_map(|error| error.address.clone()));
        reached.extend(attempt.forgotten.iter().filter_map(|id| created.owners.get(id).cloned()));
        // A provider that is kept running may have cached the error of a list, such as that of the definitions.
        if attempt.requests.iter().any(|request| request.object.is_none()) {
            lab.testbed.workspace.restart_providers();
        }
        faulted.push(attempt);
    }
    lab.testbed.wire.inject(Injection::None);
    let mut owners = created.owners.clone();
    let has_forgotten = faulted.iter().any(|attempt| !attempt.forgotten.is_empty());
    let recovery = if has_forgotten { Some(attempt(lab, &Mode::Normal, &mut owners).await?) } else { None };
    let objects = lab.testbed.wire.snapshot().await?;
    let expected = created.objects.clone();
    let run = FaultedRun {
        phase: Phase::Refresh,
        faulted,
        recovery,
        owners,
        end: Controlled { objects, expected, controls: Vec::new() },
    };
    lab.experiments.record(created.index, Run::Faulted(run));
    Ok(())
}

async fn update_under_faults(lab: &mut Lab<'_, '_>, baseline: &mut Baseline, next: &FreshCreate) -> Result<(), Fault> {
    let updated = lab.updated_at(next.index);
    let is_new = lab.note_as_tried("update", updated.clone());
    let mut injections = vec![Injection::each_once(false)];
    if is_new {
        injections.push(Injection::reads_after_writes());
    }
    for injection in injections {
        let mut start = Start::Update(baseline, next);
        lab.go_to(&mut start).await?;
        let run = under_faults(lab, &start, injection).await?;
        conclude(lab, &mut start, run).await?;
    }
    if is_new && let Some(run) = lab.delete_before_update(baseline, next, &updated).await? {
        lab.experiments.record(next.index, Run::Vanished(run));
    }
    Ok(())
}

async fn destroy_under_faults(lab: &mut Lab<'_, '_>, baseline: &mut Baseline) -> Result<(), Fault> {
    lab.restore(baseline).await?;
    // Once this destroy has taken the objects away, a plan from before it meets them gone.
    let overtaken = lab.plan_destroy(baseline).await?;
    let mut start = Start::Destroy(baseline);
    let run = under_faults(lab, &start, Injection::each_once(false)).await?;
    conclude(lab, &mut start, run).await?;
    if let Some(run) = lab.destroy_what_is_gone(overtaken).await? {
        lab.experiments.record(start.index(), Run::Vanished(run));
    }
    Ok(())
}

/// Applies while each request that the injection names fails once, until an apply meets no fault.
async fn under_faults(lab: &mut Lab<'_, '_>, start: &Start<'_>, injection: Injection) -> Result<FaultedRun, Fault> {
    let mut owners = match start {
        Start::Update(baseline, _) | Start::Destroy(baseline) => baseline.created.owners.clone(),
        Start::Create(_) | Start::Step(_) => Owners::new(),
    };
    let mut faulted = Vec::new();
    lab.testbed.wire.inject(injection);
    let last = loop {
        let attempt = attempt(lab, &start.mode(), &mut owners).await?;
        if !attempt.requests.iter().any(|request| request.injected) {
            break attempt;
        }
        faulted.push(attempt);
        if faulted.len() == MOST_FAULTED_CALLS {
            lab.testbed.wire.inject(Injection::None);
        }
    };
    lab.testbed.wire.inject(Injection::None);
    let end = lab.end_of(start, &last.applied).await?;
    // With no fault before it, the last apply says nothing about recovery.
    let recovery = if faulted.is_empty() { None } else { Some(last) };
    Ok(FaultedRun { phase: start.phase(), faulted, recovery, owners, end })
}

/// Makes the controls that a run needs, and records it.
async fn conclude(lab: &mut Lab<'_, '_>, start: &mut Start<'_>, mut run: FaultedRun) -> Result<(), Fault> {
    if let Some(recovery) = &run.recovery {
        lab.add_controls(start, &recovery.applied, &mut run.end).await?;
    }
    lab.experiments.record(start.index(), Run::Faulted(run));
    Ok(())
}

/// Runs one apply, and adds to `owners` the objects that come into the state.
async fn attempt(lab: &mut Lab<'_, '_>, mode: &Mode, owners: &mut Owners) -> Result<Attempt, Fault> {
    let earlier = lab.testbed.workspace.state()?;
    let applied = lab.apply(mode).await?;
    as_attempt(lab, applied, lab.testbed.wire.take_requests(), &earlier, owners).await
}

/// Looks at what the last apply did to the state, which was `earlier` before it.
async fn as_attempt(
    lab: &Lab<'_, '_>,
    applied: Applied,
    requests: Vec<Request>,
    earlier: &State,
    owners: &mut Owners,
) -> Result<Attempt, Fault> {
    let state = lab.testbed.workspace.state()?;
    let live = lab.testbed.wire.snapshot().await?;
    let gone = lab.testbed.workspace.read_as_gone(earlier)?;
    let has_left = |address: &String| {
        (state.has_lost(address, earlier) || gone.contains(address)) && !applied.plan.forgotten.contains(address)
    };
    let is_live = |id| live.get(id).is_some_and(|object| !is_being_deleted(object));
    let forgotten =
        owners.iter().filter(|(id, address)| is_live(id) && has_left(address)).map(|(id, _)| id.clone()).collect();
    for (id, address) in lab.owners(&state, &live) {
        owners.entry(id).or_insert(address);
    }
    Ok(Attempt { applied, requests, forgotten, state: state.addresses() })
}
