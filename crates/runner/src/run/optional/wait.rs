//! Applies while the cluster lets nothing get ready, with a short time limit for each resource that waits.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::Value;
use tfconform_core::checks::optional::wait::{self, Run};
use tfconform_core::error::Fault;
use tfconform_core::hcl::Config;
use tfconform_core::invariant::Invariant;
use tfconform_core::object::policy::{Awaited, Policy};
use tfconform_core::object::{ObjectId, readiness};
use tfconform_core::observation::{Applied, Call, Owners, Phase, PlanKind, Snapshot, Stall};
use tfconform_core::scenario::Expect;
use tfconform_core::verdict::excuse::Unchecked;

use super::baseline::Baseline;
use super::experiment::Start;
use super::lab::Lab;
use super::stage::{Stage, Task};
use crate::engine::{Activity, Mode};
use crate::run::fresh_create::FreshCreate;
use crate::run::stalls;
use crate::sync::{Backoff, lock};
use crate::wire::Wire;

const LIMIT_SECONDS: u64 = 2;
/// A resource that is still at work this long after the apply's last write has passed its limit, however slow the machine.
const OVERDUE: Duration = Duration::from_secs(15);
/// How long the stall lasts where no limit can be set, as inside a module. A wait that is left out shows at once.
const WITHOUT_A_LIMIT: Duration = Duration::from_secs(2);
const LOOK: Duration = Duration::from_millis(100);

/// An apply under a stall, with how far it had got and what the objects were when the stall ended.
struct Watched {
    applied: Applied,
    activity: Activity,
    objects: Snapshot,
    next_plan: Option<Call>,
}

pub(super) async fn run(lab: &mut Lab<'_, '_>, stage: &mut Stage<'_>) -> Result<(), Fault> {
    match stage {
        Stage::Update(Task { next: Some(next), .. }, baseline) => stalled_update(lab, baseline, next).await,
        Stage::Empty(create) => stalled_create(lab, create).await,
        _ => Ok(()),
    }
}

async fn stalled_create(lab: &mut Lab<'_, '_>, create: &FreshCreate) -> Result<(), Fault> {
    let waiting = waiting(lab, create.index, &Snapshot::new());
    if can_stall(lab, "stalled create", create.index, &waiting) {
        lab.go_to(&mut Start::Create(create)).await?;
        apply_stalled(lab, Phase::Create, create.index, &create.config, waiting).await?;
    }
    Ok(())
}

async fn stalled_update(lab: &mut Lab<'_, '_>, baseline: &mut Baseline, next: &FreshCreate) -> Result<(), Fault> {
    let index = next.index;
    let updated = lab.updated_at(index);
    let mut waiting = waiting(lab, index, &lab.observed.steps[index].before);
    waiting.retain(|_, owner| updated.contains(owner));
    if can_stall(lab, "stalled update", index, &waiting) {
        lab.go_to(&mut Start::Update(baseline, next)).await?;
        await_rollouts(lab).await?;
        apply_stalled(lab, Phase::Update, index, &lab.testbed.scenario.steps[index].config, waiting).await?;
    }
    Ok(())
}

/// The objects, by their stable ids, that a step's resources are told to wait for.
fn waiting(lab: &Lab<'_, '_>, index: usize, before: &Snapshot) -> Owners {
    let step = &lab.observed.steps[index];
    let state = &lab.records[index].state;
    let owner = |(id, object): (&ObjectId, &Value)| {
        let owner = step.owners.get(id)?;
        let is_told = !lab.observed.rules.waits(owner, state.attributes(owner)?, object).is_empty();
        is_told.then(|| (ObjectId::stable(object), owner.clone()))
    };
    wait::awaited(before, &step.live).filter_map(owner).collect()
}

fn can_stall(lab: &mut Lab<'_, '_>, situation: &'static str, index: usize, waiting: &Owners) -> bool {
    let is_due = lab.note_as_tried(situation, waiting.values().cloned());
    if is_due && !lab.testbed.cluster.simulates_nodes() {
        let unchecked = Unchecked::new(Invariant::Wait, None, wait::NEEDS_THE_SIMULATOR);
        lab.experiments.miss(index, unchecked.by_cluster());
    }
    is_due && lab.testbed.cluster.simulates_nodes()
}

/// The pods of the update have to be new ones, so those of an earlier try have to be gone.
async fn await_rollouts(lab: &Lab<'_, '_>) -> Result<(), Fault> {
    let mut backoff = Backoff::seconds(5);
    let is_rolling = |it: &Value| readiness::awaited(it) == Some(Awaited::Pods) && readiness::pending(it).is_some();
    while stalls::noticed(&lab.testbed.wire).await?.values().any(is_rolling) && backoff.wait().await {}
    Ok(())
}

async fn apply_stalled(
    lab: &mut Lab<'_, '_>,
    phase: Phase,
    index: usize,
    config: &Config,
    waiting: Owners,
) -> Result<(), Fault> {
    let action = if phase == Phase::Create { PlanKind::Create } else { PlanKind::Update };
    let mut hurried = config.clone();
    let mut limited = BTreeSet::new();
    for owner in waiting.values() {
        let attributes = lab.records[index].state.attributes(owner).unwrap_or(&Value::Null);
        let limit = lab.observed.rules.time_limit(owner, attributes, action, LIMIT_SECONDS);
        if let Some(config) = limit.and_then(|hcl| hurried.with_settings(owner, &hcl)) {
            hurried = config;
            limited.insert(owner.clone());
        }
    }
    lab.needs_engine("a wait is to be cut short")?;
    let mut watched = watch(lab, phase, &hurried, !limited.is_empty()).await?;
    // This version of the provider may not have the setting.
    if watched.applied.apply.is_none() && !limited.is_empty() {
        limited.clear();
        watched = watch(lab, phase, config, false).await?;
    }
    let Watched { applied, activity, objects, next_plan } = watched;
    let state = &lab.records[index].state;
    let rules = &lab.observed.rules;
    let held = |object: &Value| {
        let owner = waiting.get(&ObjectId::stable(object))?;
        wait::held(rules, object, Some((owner, state.attributes(owner)?)))
    };
    let stall = Stall {
        held: objects.values().filter_map(held).collect(),
        finished: stalls::succeeded(&activity.finished, &activity.unfinished),
        overdue: activity.at_work().filter(|it| limited.contains(*it)).cloned().collect(),
        state: lab.testbed.workspace.state()?.addresses(),
    };
    for owner in waiting.values() {
        let is_reached = stall.held.iter().any(|held| held.resource.as_ref() == Some(owner));
        let reason = if !is_reached {
            "the stall did not reach it: it waits for another resource, or needs no new pod"
        } else if activity.at_work().any(|it| it == owner) && !limited.contains(owner) {
            "it waited, but no time limit can be set for it, so its wait was not seen to fail"
        } else if phase == Phase::Update && next_plan.is_none() && activity.failed.contains(owner) {
            "its wait failed, but another resource outlasted the stall, so no plan followed"
        } else {
            continue;
        };
        lab.experiments.miss(index, Unchecked::at(Invariant::Wait, owner, &phase.to_string(), reason).inherent());
    }
    let requests = lab.testbed.wire.take_requests();
    lab.experiments.record(index, Run { phase, applied, requests, stall, next_plan });
    Ok(())
}

/// Applies under the stall, which ends if the apply does not.
async fn watch(lab: &mut Lab<'_, '_>, phase: Phase, config: &Config, is_limited: bool) -> Result<Watched, Fault> {
    let policy = lab.testbed.policy;
    let ready = lab.testbed.orders(Policy::READY);
    lab.testbed.workspace.configure(config).await?;
    lab.testbed.follow(Policy::STALL).await?;
    let (cluster, wire, activity) =
        (lab.testbed.cluster, lab.testbed.wire.clone(), lab.testbed.workspace.activity.clone());
    let look = async || {
        let activity = lock(&activity).clone();
        stalls::noticed(&wire).await.map(|objects| (activity, objects))
    };
    let mut at_the_end = None;
    let release = async {
        until_quiet(&wire, if is_limited { OVERDUE } else { WITHOUT_A_LIMIT }).await;
        at_the_end = Some(look().await?);
        cluster.follow(ready).await?;
        std::future::pending::<Result<Applied, Fault>>().await
    };
    let applied = tokio::select! {
        applied = lab.apply(&Mode::Normal) => applied?,
        failed = release => failed?,
    };
    // After a create that failed, the engine itself plans a replacement.
    let has_given_up = at_the_end.is_none() && applied.apply.as_ref().is_some_and(|it| !it.succeeded());
    let mut next_plan = None;
    if has_given_up && phase == Phase::Update {
        next_plan = Some(lab.testbed.plan("after-a-wait", &Expect::default()).await?.0);
    }
    let (activity, objects) = match at_the_end {
        Some(seen) => seen,
        None => look().await?,
    };
    lab.testbed.follow(policy).await?;
    Ok(Watched { applied, activity, objects, next_plan })
}

/// Returns when the providers have written something, and then nothing for so long.
async fn until_quiet(wire: &Wire, length: Duration) {
    let mut count = 0;
    let mut since = std::time::Instant::now();
    while count == 0 || since.elapsed() < length {
        tokio::time::sleep(LOOK).await;
        let now = wire.request_count();
        if now != count {
            count = now;
            since = std::time::Instant::now();
        }
    }
}
