//! Removes what controllers made for a scenario's workloads and left behind, which a later scenario would meet.

use tfconform_core::error::Fault;
use tfconform_core::object::{ObjectId, items, text};

use super::Wire;
use super::cleanup::{DELETE_SECONDS, remove};
use crate::sync::{Backoff, lock};

/// The collection that has what outlives a workload of this kind, with the kind of its items.
fn outlived_by(workload: &ObjectId) -> Option<(&'static str, &'static str)> {
    match workload.qualified_kind().as_str() {
        "StatefulSet.apps" => Some(("persistentvolumeclaims", "PersistentVolumeClaim")),
        // By default a delete of these orphans their pods.
        "Job.batch" | "ReplicationController" => Some(("pods", "Pod")),
        _ => None,
    }
}

/// Controllers name a claim `TEMPLATE-WORKLOAD-ORDINAL`, and a pod `WORKLOAD-SUFFIX`.
fn is_named_after(name: &str, workload: &ObjectId) -> bool {
    match workload.kind.as_str() {
        "StatefulSet" => {
            name.rsplit_once('-').is_some_and(|(start, _)| start.ends_with(&format!("-{}", workload.name)))
        }
        _ => name.starts_with(&format!("{}-", workload.name)),
    }
}

impl Wire {
    /// Only on a cluster that the run started. Elsewhere a claim of that name may hold someone's data.
    pub(super) async fn remove_orphans_of(&self, gone: &[ObjectId]) -> Result<(), Fault> {
        if self.connection.shared.is_some() {
            return Ok(());
        }
        for (workload, (plural, kind)) in gone.iter().filter_map(|id| Some((id, outlived_by(id)?))) {
            let (api, url) = (&self.connection.api, format!("/api/v1/namespaces/{}/{plural}", workload.namespace));
            let is_tracked = |name: &str| {
                let is_it = |id: &ObjectId| id.kind == kind && id.namespace == workload.namespace && id.name == name;
                lock(&self.inventory).objects.iter().any(|tracked| is_it(&tracked.id))
            };
            let mut backoff = Backoff::seconds(DELETE_SECONDS);
            while let Some(list) = api.get(&url).await? {
                let all =
                    items(&list, "/items").iter().map(|it| (text(it, "/metadata/name"), text(it, "/metadata/uid")));
                let left: Vec<_> =
                    all.filter(|(name, _)| is_named_after(name, workload) && !is_tracked(name)).collect();
                let Some((first, _)) = left.first() else { break };
                for (name, uid) in &left {
                    remove(api, &format!("{url}/{name}"), uid, |_| true).await?;
                }
                if !backoff.wait().await {
                    return Err(Fault::Cleanup(format!("{kind} {first} is still there after {DELETE_SECONDS} s")));
                }
            }
        }
        Ok(())
    }
}
