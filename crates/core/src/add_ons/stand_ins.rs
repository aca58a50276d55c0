//! Finds the stand-ins that a step's objects rest on.

use std::collections::{BTreeMap, BTreeSet};

use super::order::{AppliedModule, Resource};
use crate::modules::charts::ChartSources;
use crate::modules::stand_in::{MARK, Replaced, SLEEP, StandIn};
use crate::object::text;
use crate::observation::Snapshot;

/// The stand-ins that are objects on the cluster.
pub fn among_objects(live: &Snapshot, module: &AppliedModule<'_>) -> Vec<StandIn> {
    let mut all = Vec::new();
    for (id, object) in live.iter().filter(|(_, object)| object["metadata"]["annotations"][MARK] == "true") {
        all.push(if id.is_crd() {
            let name = format!("{}.{}", text(object, "/spec/names/kind"), text(object, "/spec/group"));
            StandIn { of: Replaced::Kind, resources: module.makers_of_kind(&name), name }
        } else {
            StandIn { of: Replaced::StorageClass, name: id.name.clone(), resources: BTreeSet::new() }
        });
    }
    all
}

/// Those of a cluster on which no container runs.
pub fn without_containers(live: &Snapshot, resources: &[Resource], module: &AppliedModule<'_>) -> Vec<StandIn> {
    let alone = |of, name: &str| StandIn { of, name: name.to_owned(), resources: BTreeSet::new() };
    let webhooks = module.webhooks().into_iter();
    let mut all: Vec<_> =
        webhooks.map(|(name, resources)| StandIn { of: Replaced::Webhook, name, resources }).collect();
    for (id, object) in live {
        if id.extends_api() && object["spec"]["service"].is_object() {
            all.push(alone(Replaced::Api, &id.name));
        }
    }
    let sleeps = resources.iter().filter(|it| it.resource_type == SLEEP);
    all.extend(sleeps.map(|it| alone(Replaced::Sleep, &it.address)));
    all
}

pub fn of_repositories(resources: &[Resource], sources: &ChartSources) -> Vec<StandIn> {
    let mut users = BTreeMap::<_, BTreeSet<_>>::new();
    for resource in resources {
        if let Some(chart) = sources.find(&resource.attributes) {
            users.entry(chart.repository.to_owned()).or_default().insert(resource.address.clone());
        }
    }
    users.into_iter().map(|(name, resources)| StandIn { of: Replaced::Repository, name, resources }).collect()
}
