//! Reads a fresh create's objects through the configuration's data sources, and through those that can be added.

use serde_json::Value;
use tfconform_core::checks::optional::data_source::{self, Reads, Run};
use tfconform_core::error::Fault;
use tfconform_core::invariant::Invariant;
use tfconform_core::object::policy::{Awaited, Policy, Supply};
use tfconform_core::object::{ObjectId, items, readiness, text};
use tfconform_core::observation::Snapshot;
use tfconform_core::verdict::excuse::Unchecked;

use super::baseline::Baseline;
use super::lab::Lab;
use super::stage::Stage;
use crate::engine::Mode;
use crate::sync::Backoff;

const ADDRESS_SECONDS: u64 = 5;

pub(super) async fn run(lab: &mut Lab<'_, '_>, stage: &mut Stage<'_>) -> Result<(), Fault> {
    let Stage::Created(task, baseline) = stage else { return Ok(()) };
    let readers = |lab: &Lab<'_, '_>, baseline: &Baseline| {
        data_source::readers(&baseline.created, |name| lab.testbed.workspace.has_data_source(name))
    };
    let adds_nothing =
        readers(lab, baseline).is_empty() || lab.repeats_a_shape(task.earlier, task.create, &baseline.created);
    if adds_nothing && baseline.state.data_sources().is_empty() {
        return Ok(());
    }
    lab.restore(baseline).await?;
    let readers = readers(lab, baseline);
    let before = with_addresses(lab, task.create.index).await?;
    lab.testbed.workspace.set_readers(&readers.iter().map(|it| it.hcl.as_str()).collect::<String>())?;
    lab.testbed.wire.take_reads();
    let applied = lab.apply(&Mode::RefreshOnly).await?;
    lab.testbed.workspace.set_readers("")?;

    let mut after = lab.testbed.wire.snapshot().await?;
    let read = if applied.succeeded() { lab.testbed.workspace.state()?.data_sources() } else { Vec::new() };
    let mut schemas = None;
    if read.len() > readers.len() {
        after = read_by_providers(lab).await?.into_iter().chain(after).collect();
        schemas = Some(lab.schemas_of(after.values().collect()).await?);
    }
    let added = readers.into_iter().map(|it| (it.address, it.object)).collect();
    let is_cluster_shared = lab.testbed.cluster.foreign().is_some();
    let run = Run { added, applied, reads: Reads { given: read, before, after, schemas, is_cluster_shared } };
    lab.experiments.record_on(task.create.index, &baseline.created, run);
    Ok(())
}

/// The objects once each load balancer has its address, which is what many read a Service for.
async fn with_addresses(lab: &mut Lab<'_, '_>, index: usize) -> Result<Snapshot, Fault> {
    let mut objects = lab.testbed.wire.snapshot().await?;
    let mut backoff = Backoff::seconds(ADDRESS_SECONDS);
    let lacks_one = |it: &Value| readiness::awaited(it) == Some(Awaited::Address) && readiness::pending(it).is_some();
    while lab.testbed.cluster.foreign().is_none() && objects.values().any(lacks_one) && backoff.wait().await {
        lab.testbed.follow(Policy { load_balancers: Supply::Ready, ..lab.testbed.policy }).await?;
        objects = lab.testbed.wire.snapshot().await?;
    }
    if lab.testbed.cluster.foreign().is_some() && objects.values().any(lacks_one) {
        let reason = "the address of a load balancer, which this cluster has not given it";
        let gap = Unchecked::new(Invariant::DataSource, None, reason).by_cluster();
        lab.experiments.miss(index, Unchecked { path: Some("/status/loadBalancer".into()), ..gap });
    }
    Ok(objects)
}

async fn read_by_providers(lab: &Lab<'_, '_>) -> Result<Snapshot, Fault> {
    let mut objects = Snapshot::new();
    for path in lab.testbed.wire.take_reads() {
        let body = lab.testbed.cluster.api.get(&path).await?.unwrap_or_default();
        // The items of a list have neither a kind nor a version.
        let of_list = items(&body, "/items").iter().cloned().map(|mut item| {
            (item["apiVersion"], item["kind"]) =
                (body["apiVersion"].clone(), text(&body, "/kind").trim_end_matches("List").into());
            item
        });
        let all = of_list.chain([body.clone()]).filter(|it| it["metadata"]["uid"].is_string());
        objects.extend(all.map(|it| (ObjectId::of(&it), it)));
    }
    Ok(objects)
}
