//! Reads a fresh create's objects through the configuration's data sources, and through those that can be added.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use tfconform_core::checks::data_source;
use tfconform_core::checks::data_source::Around;
use tfconform_core::error::Fault;
use tfconform_core::excuse::Unchecked;
use tfconform_core::invariant::Invariant;
use tfconform_core::object::{ObjectId, items, readiness, text};
use tfconform_core::observation::ReadRun;
use tfconform_core::observation::Snapshot;
use tfconform_core::policy::{Awaited, Policy, Supply};

use super::OptionalChecks;
use super::baseline::Baseline;
use crate::engine::Mode;
use crate::sync::Backoff;

const ADDRESS_SECONDS: u64 = 5;

impl OptionalChecks<'_, '_> {
    pub(super) async fn data_sources(&mut self, baseline: &mut Baseline) -> Result<(), Fault> {
        let readers = |checks: &Self, baseline: &Baseline| {
            data_source::readers(&baseline.created, |name| checks.testbed.workspace.has_data_source(name))
        };
        if readers(self, baseline).is_empty() && baseline.state.data_sources().is_empty() {
            return Ok(());
        }
        self.needs_engine("data sources are to be read")?;
        self.restore(baseline).await?;
        let (readers, before) = (readers(self, baseline), self.with_addresses(baseline.created.index).await?);
        self.testbed.workspace.set_readers(&String::from_iter(readers.iter().map(|it| it.hcl.as_str())))?;
        self.testbed.wire.take_reads();
        let applied = self.apply(&Mode::RefreshOnly).await?;
        self.testbed.workspace.set_readers("")?;

        let (mut after, created) = (self.testbed.wire.snapshot().await?, &mut baseline.created);
        let read = if applied.succeeded() { self.testbed.workspace.state()?.data_sources() } else { Vec::new() };
        if read.len() > readers.len() {
            after = self.read_by_providers().await?.into_iter().chain(after).collect();
        }
        for api_version in BTreeSet::from_iter(after.values().map(|it| text(it, "/apiVersion"))) {
            if !created.schemas.contains_key(api_version) {
                created.schemas.extend(
                    self.testbed.api_schema(self.job, api_version).await?.map(|it| (api_version.to_owned(), it)),
                );
            }
        }
        let added = BTreeMap::from_iter(readers.into_iter().map(|it| (it.address, it.object)));
        let (around, notes) = (Around { created, before: &before, after: &after }, self.notes(created.index));
        let misreads =
            read.iter().flat_map(|(address, it)| around.misreads((address, it), added.get(address), notes)).collect();
        notes.reads.push(ReadRun { added, applied, misreads });
        Ok(())
    }

    /// The objects once each load balancer has its address, which is what many read a Service for.
    async fn with_addresses(&mut self, index: usize) -> Result<Snapshot, Fault> {
        let (mut objects, mut backoff) = (self.testbed.wire.snapshot().await?, Backoff::seconds(ADDRESS_SECONDS));
        let lacks_one =
            |it: &Value| readiness::awaited(it) == Some(Awaited::Address) && readiness::pending(it).is_some();
        while self.testbed.cluster.foreign().is_none() && objects.values().any(lacks_one) && backoff.wait().await {
            self.testbed.follow(Policy { load_balancers: Supply::Ready, ..self.testbed.policy }).await?;
            objects = self.testbed.wire.snapshot().await?;
        }
        if self.testbed.cluster.foreign().is_some() && objects.values().any(lacks_one) {
            let reason = "the address of a load balancer, which this cluster has not given it";
            let gap = Unchecked::new(Invariant::DataSource, None, reason).by_cluster();
            self.notes(index).unchecked.push(Unchecked { path: Some("/status/loadBalancer".to_owned()), ..gap });
        }
        Ok(objects)
    }

    async fn read_by_providers(&self) -> Result<Snapshot, Fault> {
        let mut objects = Snapshot::new();
        for path in self.testbed.wire.take_reads() {
            let body = self.testbed.cluster.api.get(&path).await?.unwrap_or_default();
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
}
