//! A module after an apply, with the resource that made each of its objects.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use serde_json::Value;

use super::graph::{Graph, Resource};
use crate::object::helm::{self, Release};
use crate::object::{ObjectId, text};
use crate::observation::{Owners, Snapshot};
use crate::rules::Rules;

/// The types that edit an object which they did not make, with the kind of that object if the type fixes it.
pub(super) const EDITORS: [(&str, Option<&str>); 6] = [
    ("kubernetes_annotations", None),
    ("kubernetes_config_map_v1_data", Some("ConfigMap")),
    ("kubernetes_env", None),
    ("kubernetes_labels", None),
    ("kubernetes_node_taint", Some("Node")),
    ("kubernetes_secret_v1_data", Some("Secret")),
];

pub fn is_an_editor(resource_type: &str) -> bool {
    EDITORS.iter().any(|(name, _)| *name == resource_type)
}

pub(super) const RELEASE: &str = "helm_release";

/// An object that a provider created.
#[derive(Clone, Debug)]
pub struct Written {
    pub id: ObjectId,
    /// The name of its collection, by which a webhook's rules go.
    pub plural: String,
    pub is_by_helm: bool,
}

pub(super) struct Made<'a> {
    pub id: &'a ObjectId,
    pub object: &'a Value,
    pub plural: &'a str,
    /// There are several only where Helm leaves no mark of the release. Forcing an order then tells them apart.
    pub makers: Vec<&'a Resource>,
}

pub struct AppliedModule<'a> {
    pub graph: Graph,
    pub(super) resources: &'a [Resource],
    pub(super) data_sources: &'a [Resource],
    pub(super) live: &'a Snapshot,
    pub(super) rules: &'a Rules,
    /// In the order of their creation.
    pub(super) made: Vec<Made<'a>>,
    /// Each release with its record, which is unpacked only if it is needed.
    releases: Vec<(&'a Resource, OnceCell<Option<Release>>)>,
}

impl<'a> AppliedModule<'a> {
    pub fn new(
        resources: &'a [Resource],
        data_sources: &'a [Resource],
        written: &'a [Written],
        live: &'a Snapshot,
        owners: &Owners,
        rules: &'a Rules,
    ) -> Self {
        let releases = resources.iter().filter(|it| it.resource_type == RELEASE).map(|it| (it, OnceCell::new()));
        let graph = Graph::of(resources.iter().chain(data_sources));
        let mut module =
            Self { graph, resources, data_sources, live, rules, made: Vec::new(), releases: releases.collect() };
        for Written { id, plural, is_by_helm } in written {
            let Some(object) = live.get(id) else { continue };
            let makers = if *is_by_helm { module.releases_of(id, object) } else { module.resources_of(id, owners) };
            module.made.push(Made { id, object, plural, makers });
        }
        module
    }

    fn resources_of(&self, id: &ObjectId, owners: &Owners) -> Vec<&'a Resource> {
        let mut candidates: Vec<_> = self.resources.iter().collect();
        candidates.retain(|it| it.resource_type != RELEASE && !is_an_editor(&it.resource_type));
        if let Some(owner) = candidates.iter().find(|it| owners.get(id) == Some(&it.address)) {
            return vec![owner];
        }
        // A resource that edits the object looks as much like its owner as a manifest does.
        candidates.retain(|it| {
            let manifest = ObjectId::of(&it.attributes["manifest"]);
            (&manifest.kind, &manifest.namespace, &manifest.name) == (&id.kind, &id.namespace, &id.name)
        });
        candidates
    }

    /// The resources that may have sent the create of an object, also if that was refused since it existed.
    pub fn senders_of(&self, object: &Value) -> Vec<String> {
        let id = ObjectId::of(object);
        let senders = match self.find(&id) {
            Some(made) => made.makers.clone(),
            None => self.releases_of(&id, object),
        };
        senders.into_iter().map(|it| it.address.clone()).collect()
    }

    fn releases_of(&self, id: &ObjectId, object: &Value) -> Vec<&'a Resource> {
        let all = || self.releases.iter().map(|(resource, _)| *resource);
        if let Some(name) = helm::release_name(object) {
            return all().filter(|it| name.is_of(&it.attributes)).collect();
        }
        if id.is_namespace() {
            return self.releases_that_make(&id.name);
        }
        if self.releases.len() == 1 {
            return all().collect();
        }
        let sure: Vec<_> = all().filter(|it| self.record(it).is_some_and(|record| record.brings(id))).collect();
        if !sure.is_empty() {
            return sure;
        }
        // A record has the files of its chart, and not those of the charts inside that.
        let with_parts: Vec<_> = all().filter(|it| self.record(it).is_none_or(Release::has_dependencies)).collect();
        if with_parts.is_empty() { all().collect() } else { with_parts }
    }

    /// The releases that make a namespace if it is missing.
    pub(super) fn releases_that_make(&self, namespace: &str) -> Vec<&'a Resource> {
        let makes_it = |it: &&Resource| {
            it.attributes["create_namespace"] == true && text(&it.attributes, "/namespace") == namespace
        };
        self.releases.iter().map(|(resource, _)| *resource).filter(makes_it).collect()
    }

    pub(super) fn record(&self, release: &Resource) -> Option<&Release> {
        let (_, record) = self.releases.iter().find(|(it, _)| it.address == release.address)?;
        let [name, namespace] = ["/name", "/namespace"].map(|at| text(&release.attributes, at));
        record.get_or_init(|| Release::latest(helm::ReleaseName { name, namespace }, self.live)).as_ref()
    }

    /// The resources that make objects of a `Kind.group`.
    pub fn makers_of_kind(&self, name: &str) -> BTreeSet<String> {
        let objects = self.made.iter().filter(|made| made.id.qualified_kind() == name);
        objects.flat_map(|made| &made.makers).map(|it| it.address.clone()).collect()
    }

    pub(super) fn find(&self, id: &ObjectId) -> Option<&Made<'a>> {
        self.made.iter().find(|made| made.id == id)
    }

    pub(super) fn waits_for(&self, later: &Resource, earlier: &Resource) -> bool {
        self.graph.waits_for(&later.address, &earlier.address)
    }
}
