//! Looks at the objects that the cluster's policy holds back.

use std::convert::Infallible;
use std::time::Duration;

use serde_json::Value;
use tfconform_core::checks::optional::wait;
use tfconform_core::error::Fault;
use tfconform_core::object::policy::Awaited;
use tfconform_core::object::{ObjectId, items, readiness, text};
use tfconform_core::observation::{Snapshot, Stall, StepObservation};

use super::testbed::Testbed;
use crate::engine::{SharedActivity, State};
use crate::sync::{Backoff, lock};
use crate::wire::Wire;

/// How long a controller gets to take note of a change.
const NOTICE_SECONDS: u64 = 5;

/// The objects once each one's status is about its last change.
pub(super) async fn noticed(wire: &Wire) -> Result<Snapshot, Fault> {
    let mut backoff = Backoff::seconds(NOTICE_SECONDS);
    loop {
        let objects = wire.snapshot().await?;
        if !objects.values().any(readiness::is_lagging) || !backoff.wait().await {
            return Ok(objects);
        }
    }
}

/// Resources that have long been at work while no object changed.
#[derive(Default)]
pub(super) struct Standstill {
    pub resources: Vec<String>,
    pub objects: Snapshot,
    looks: usize,
}

impl Standstill {
    const PAUSE: Duration = Duration::from_secs(4);
    /// Together they take twice the longest pause of a provider that polls.
    const LOOKS: usize = 5;

    /// Keeps itself up to date, and never returns.
    pub async fn watch(&mut self, wire: &Wire, activity: &SharedActivity) -> Infallible {
        loop {
            tokio::time::sleep(Self::PAUSE).await;
            let resources: Vec<_> = lock(activity).at_work().cloned().collect();
            if resources.is_empty() {
                *self = Self::default();
                continue;
            }
            // A cluster in trouble is noticed by whoever waits for it.
            let objects = wire.snapshot().await.unwrap_or_default();
            let is_same = resources == self.resources && objects == self.objects;
            *self = Self { resources, objects, looks: if is_same { self.looks + 1 } else { 0 } };
        }
    }

    pub fn is_long(&self) -> bool {
        self.looks >= Self::LOOKS
    }
}

impl Testbed<'_> {
    /// What a step's own apply has left waiting, if anything.
    pub(super) async fn stall(&self, observed: &StepObservation, state: &State) -> Result<Option<Stall>, Fault> {
        let is_withheld = |object: &Value| readiness::awaited(object).is_some_and(|it| self.policy.withholds(it));
        let is_written =
            |id: &ObjectId| observed.requests.iter().any(|it| it.succeeded() && it.object == Some(id.to_string()));
        let due = |after| {
            Vec::from_iter(wait::awaited(&observed.before, after).filter(|(id, it)| is_withheld(it) && is_written(id)))
        };
        let Some(call) =
            observed.change.as_ref().filter(|_| self.cluster.simulates_nodes() && !due(&observed.live).is_empty())
        else {
            return Ok(None);
        };
        let (objects, rules) = (noticed(&self.wire).await?, &self.context.settings.rules);
        let resource = |id| observed.owners.get(id).and_then(|address| Some((address, state.attributes(address)?)));
        let held = Vec::from_iter(
            due(&objects).into_iter().filter_map(|(id, object)| wait::held(rules, object, resource(id))),
        );
        let stall = Stall {
            held,
            finished: succeeded(&call.finished, &call.unfinished),
            overdue: Vec::new(),
            state: state.addresses(),
        };
        Ok(Some(stall).filter(|it| !it.held.is_empty()))
    }

    /// What was under way when time ran out, a sentence for each thing.
    pub(super) async fn under_way(&self) -> Vec<String> {
        let activity = lock(&self.workspace.activity).clone();
        let mut lines = Vec::from_iter(activity.at_work().map(|address| format!("{address} was still being applied.")));
        lines.extend(self.workspace.open_calls());
        // The cluster may be what hangs.
        let unready = tokio::time::timeout(Duration::from_secs(NOTICE_SECONDS), self.unready()).await;
        lines.extend(unready.into_iter().flatten().flatten());
        lines
    }

    async fn unready(&self) -> Result<Vec<String>, Fault> {
        const MOST_PODS: usize = 3;
        let mut lines = Vec::new();
        for (id, object) in self.wire.snapshot().await? {
            let Some(why) = readiness::pending(&object) else { continue };
            lines.push(format!("{id} is not ready: {why}."));
            let pods =
                self.cluster.api.get(&format!("/api/v1/namespaces/{}/pods", id.namespace)).await?.unwrap_or_default();
            let is_its = |pod: &&Value| {
                readiness::awaited(&object) == Some(Awaited::Pods) && text(pod, "/metadata/name").starts_with(&id.name)
            };
            for pod in items(&pods, "/items").iter().filter(is_its).take(MOST_PODS) {
                let waits = items(pod, "/status/containerStatuses")
                    .iter()
                    .find_map(|it| it["state"]["waiting"]["reason"].as_str());
                let reason = String::from_iter(waits.map(|reason| format!(", with a container in {reason}")));
                lines.push(format!(
                    "The pod {} is {}{reason}.",
                    text(pod, "/metadata/name"),
                    text(pod, "/status/phase")
                ));
            }
        }
        Ok(lines)
    }
}

/// Of a replacement, one half may be finished and the other not.
pub(super) fn succeeded(finished: &[String], unfinished: &[String]) -> Vec<String> {
    finished.iter().filter(|address| !unfinished.contains(address)).cloned().collect()
}
