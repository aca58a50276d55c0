//! Applies while the cluster lets nothing get ready, with a short time limit for each resource that waits.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::Value;
use tfconform_core::checks::wait;
use tfconform_core::error::Fault;
use tfconform_core::excuse::Unchecked;
use tfconform_core::hcl::Config;
use tfconform_core::invariant::Invariant;
use tfconform_core::object::{ObjectId, readiness};
use tfconform_core::observation::{Applied, Call, Owners, Phase, PlanKind, Snapshot, Stall, StalledRun};
use tfconform_core::policy::{Awaited, Policy};
use tfconform_core::scenario::Expect;

use super::OptionalChecks;
use super::baseline::Baseline;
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

impl OptionalChecks<'_, '_> {
    pub(super) async fn stalled_create(&mut self, create: &FreshCreate) -> Result<(), Fault> {
        let waiting = self.waiting(create.index, &Snapshot::new());
        if self.can_stall("stalled create", create.index, &waiting) {
            self.testbed.reset(create).await?;
            self.apply_stalled(Phase::Create, create.index, &create.config, waiting).await?;
        }
        Ok(())
    }

    pub(super) async fn stalled_update(
        &mut self,
        baseline: &mut Baseline,
        next: Option<&FreshCreate>,
    ) -> Result<(), Fault> {
        let Some(&FreshCreate { index, .. }) = next else { return Ok(()) };
        let (mut waiting, updated) = (self.waiting(index, &self.observed.steps[index].before), self.updated_at(index));
        waiting.retain(|_, owner| updated.contains(owner));
        if self.can_stall("stalled update", index, &waiting) {
            self.restore(baseline).await?;
            self.await_rollouts().await?;
            self.apply_stalled(Phase::Update, index, &self.testbed.scenario.steps[index].config, waiting).await?;
        }
        Ok(())
    }

    /// The objects, by their stable ids, that a step's resources are told to wait for.
    fn waiting(&self, index: usize, before: &Snapshot) -> Owners {
        let (step, state) = (&self.observed.steps[index], &self.records[index].state);
        let owner = |(id, object): (&ObjectId, &Value)| {
            let owner = step.owners.get(id)?;
            let is_told = !self.observed.rules.waits(owner, state.attributes(owner)?, object).is_empty();
            is_told.then(|| (ObjectId::stable(object), owner.clone()))
        };
        wait::awaited(before, &step.live).filter_map(owner).collect()
    }

    fn can_stall(&mut self, situation: &'static str, index: usize, waiting: &Owners) -> bool {
        let is_due = self.is_untried(situation, waiting.values().cloned());
        if is_due && !self.testbed.cluster.simulates_nodes() {
            let unchecked = Unchecked::new(Invariant::Wait, None, wait::NEEDS_THE_SIMULATOR);
            self.notes(index).unchecked.push(unchecked.by_cluster());
        }
        is_due && self.testbed.cluster.simulates_nodes()
    }

    /// The pods of the update have to be new ones, so those of an earlier try have to be gone.
    async fn await_rollouts(&self) -> Result<(), Fault> {
        let mut backoff = Backoff::seconds(5);
        let is_rolling = |it: &Value| readiness::awaited(it) == Some(Awaited::Pods) && readiness::pending(it).is_some();
        while stalls::noticed(&self.testbed.wire).await?.values().any(is_rolling) && backoff.wait().await {}
        Ok(())
    }

    async fn apply_stalled(
        &mut self,
        phase: Phase,
        index: usize,
        config: &Config,
        waiting: Owners,
    ) -> Result<(), Fault> {
        let action = if phase == Phase::Create { PlanKind::Create } else { PlanKind::Update };
        let (mut hurried, mut limited) = (config.clone(), BTreeSet::new());
        for owner in waiting.values() {
            let attributes = self.records[index].state.attributes(owner).unwrap_or(&Value::Null);
            let limit = self.observed.rules.time_limit(owner, attributes, action, LIMIT_SECONDS);
            if let Some(config) = limit.and_then(|hcl| hurried.with_settings(owner, &hcl)) {
                hurried = config;
                limited.insert(owner.clone());
            }
        }
        self.needs_engine("a wait is to be cut short")?;
        let mut watched = self.watch(phase, &hurried, !limited.is_empty()).await?;
        // This version of the provider may not have the setting.
        if watched.applied.apply.is_none() && !limited.is_empty() {
            limited.clear();
            watched = self.watch(phase, config, false).await?;
        }
        let Watched { applied, activity, objects, next_plan } = watched;
        let (state, rules) = (&self.records[index].state, &self.observed.rules);
        let held = |object: &Value| {
            let owner = waiting.get(&ObjectId::stable(object))?;
            wait::held(rules, object, Some((owner, state.attributes(owner)?)))
        };
        let stall = Stall {
            held: objects.values().filter_map(held).collect(),
            finished: stalls::succeeded(&activity.finished, &activity.unfinished),
            overdue: activity.at_work().filter(|it| limited.contains(*it)).cloned().collect(),
            state: self.testbed.workspace.state()?.addresses(),
        };
        let (requests, notes) = (self.testbed.wire.take_requests(), self.notes(index));
        for owner in waiting.values().filter(|it| stall.held.iter().all(|held| held.resource.as_ref() != Some(it))) {
            let reason = "the stall did not reach it: it waits for another resource, or needs no new pod";
            notes.unchecked.push(Unchecked::at(Invariant::Wait, owner, &phase.to_string(), reason).inherent());
        }
        notes.stalls.push(StalledRun { phase, applied, requests, stall, next_plan });
        Ok(())
    }

    /// Applies under the stall, which ends if the apply does not.
    async fn watch(&mut self, phase: Phase, config: &Config, is_limited: bool) -> Result<Watched, Fault> {
        let (policy, ready) = (self.testbed.policy, self.testbed.orders(Policy::READY));
        self.testbed.workspace.configure(config).await?;
        self.testbed.follow(Policy::STALL).await?;
        let (cluster, wire, activity) =
            (self.testbed.cluster, self.testbed.wire.clone(), self.testbed.workspace.activity.clone());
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
            applied = self.apply(&Mode::Normal) => applied?,
            failed = release => failed?,
        };
        // After a create that failed, the engine itself plans a replacement.
        let has_given_up = at_the_end.is_none() && applied.apply.as_ref().is_some_and(|it| !it.succeeded());
        let mut next_plan = None;
        if has_given_up && phase == Phase::Update {
            next_plan = Some(self.testbed.plan("after-a-wait", &Expect::default()).await?.0);
        }
        let (activity, objects) = match at_the_end {
            Some(seen) => seen,
            None => look().await?,
        };
        self.testbed.follow(policy).await?;
        Ok(Watched { applied, activity, objects, next_plan })
    }
}

/// Returns when the providers have written something, and then nothing for so long.
async fn until_quiet(wire: &Wire, length: Duration) {
    let (mut count, mut since) = (0, std::time::Instant::now());
    while count == 0 || since.elapsed() < length {
        tokio::time::sleep(LOOK).await;
        if std::mem::replace(&mut count, wire.request_count()) != count {
            since = std::time::Instant::now();
        }
    }
}
