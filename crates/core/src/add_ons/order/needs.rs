//! Finds the namespaces, definitions and other objects that a resource needs and does not wait for.

use std::collections::BTreeSet;

use serde_json::Value;

use super::applied::{AppliedModule, EDITORS, Made, RELEASE};
use super::graph::Resource;
use super::{Need, Needed, Survey};
use crate::object::{ObjectId, text};
use crate::observation::order::LeftToTiming;

/// The fields that name an object without which the cluster does not take one of this kind. A workload's controller
/// tries again until its pods are taken, so only a pod of its own is here.
const REFERENCES: [(&str, &str, &str); 4] = [
    ("Pod", "/spec/serviceAccountName", "ServiceAccount"),
    ("Pod", "/spec/priorityClassName", "PriorityClass"),
    ("Pod", "/spec/runtimeClassName", "RuntimeClass"),
    ("Secret", "/metadata/annotations/kubernetes.io~1service-account.name", "ServiceAccount"),
];

impl AppliedModule<'_> {
    /// `retrying` are the resource types whose provider is set to try a failed apply again and again.
    pub fn survey(&self, retrying: &[&str]) -> Survey {
        let mut survey = Survey { objects: self.made.len(), ..Survey::default() };
        let suspects = &mut survey.suspects;
        for made in &self.made {
            for maker in &made.makers {
                self.add_namespace(maker, &made.id.namespace, suspects);
                self.add_definition(maker, made.id, suspects);
                for (_, pointer, kind) in REFERENCES.iter().filter(|(own, ..)| *own == made.id.kind) {
                    let named = self.named(kind, &made.id.namespace, text(made.object, pointer));
                    self.add(maker, named, &Needed::Object, suspects);
                }
            }
            if made.id.is_namespace() && made.makers.iter().all(|it| it.resource_type != RELEASE) {
                for release in self.releases_that_make(&made.id.name) {
                    self.add(release, Some(made), &Needed::NamespaceMadeTwice, suspects);
                }
            }
        }
        for resource in self.resources {
            self.add(resource, self.edited_by(resource), &Needed::Object, suspects);
        }
        for source in self.data_sources {
            self.add(source, self.read_by(source), &Needed::Read, suspects);
        }
        self.add_webhooks(&mut survey);

        let retries = |need: &Need| {
            self.resources.iter().any(|it| it.address == need.resource && retrying.contains(&&*it.resource_type))
        };
        for need in survey.suspects.extract_if(.., retries) {
            let reason = format!("it does not wait for {}, and its provider is set to try again", need.first);
            survey
                .left_to_timing
                .insert(LeftToTiming { resource: need.resource.to_string(), reason: reason.to_string() });
        }
        survey
    }

    /// What the pods of each workload need. That is no suspect, since the workload's resource can wait for it.
    pub fn eventual_needs(&self) -> BTreeSet<Need> {
        let mut needs = BTreeSet::new();
        for made in &self.made {
            let Some(pod) = made.object.pointer("/spec/template") else { continue };
            for (_, pointer, kind) in REFERENCES.iter().filter(|(own, ..)| *own == "Pod") {
                for maker in &made.makers {
                    self.add(
                        maker,
                        self.named(kind, &made.id.namespace, text(pod, pointer)),
                        &Needed::Object,
                        &mut needs,
                    );
                }
            }
        }
        needs
    }

    /// The definitions that a resource needs whose plan failed from nothing.
    pub fn needs_at_plan(&self, address: &str) -> Vec<Need> {
        let own = self.made.iter().filter(|made| made.makers.iter().any(|it| it.address == address));
        let mut needed = Vec::new();
        for made in own {
            needed.extend(self.definition_of(made.id).map(|it| (it, Needed::Kind(made.id.kind.clone()))));
        }
        let mut needs = Vec::new();
        for (made, needed) in needed {
            for maker in made.makers.iter().filter(|it| it.address != address) {
                let resource = address.to_owned();
                let first = maker.address.clone();
                needs.push(Need { resource, first, needed: needed.clone(), object: made.id.clone() });
            }
        }
        needs
    }

    /// The needs of a data source that has found nothing, if its object is among those that were `missed`.
    pub fn needs_of_a_read(&self, source: &Resource, missed: &BTreeSet<ObjectId>) -> BTreeSet<Need> {
        let mut needs = BTreeSet::new();
        self.add(source, self.read_by(source).filter(|made| missed.contains(made.id)), &Needed::Read, &mut needs);
        needs
    }

    /// The kinds that the module defines, as `Kind.group`.
    pub fn own_kinds(&self) -> BTreeSet<String> {
        let name = |it: &Value| format!("{}.{}", text(it, "/spec/names/kind"), text(it, "/spec/group"));
        self.made.iter().filter(|made| made.id.is_crd()).map(|made| name(made.object)).collect()
    }

    fn add(&self, resource: &Resource, made: Option<&Made<'_>>, needed: &Needed, suspects: &mut BTreeSet<Need>) {
        let Some(made) = made else { return };
        for maker in &made.makers {
            let is_ordered = self.waits_for(resource, maker) || self.waits_for(maker, resource);
            if maker.address != resource.address && !is_ordered {
                let resource = resource.address.clone();
                let first = maker.address.clone();
                suspects.insert(Need { resource, first, needed: needed.clone(), object: made.id.clone() });
            }
        }
    }

    /// Any release with `create_namespace` serves as well as the resource that happened to make it.
    fn add_namespace(&self, resource: &Resource, name: &str, suspects: &mut BTreeSet<Need>) {
        let Some(namespace) = self.find(&ObjectId::of_namespace(name)) else { return };
        let mut makers = namespace.makers.clone();
        makers.extend(self.releases_that_make(name));
        if makers.iter().any(|it| it.address == resource.address || self.waits_for(resource, it)) {
            return;
        }
        if let Some(first) = makers.iter().find(|it| !self.waits_for(it, resource)) {
            let resource = resource.address.clone();
            let first = first.address.clone();
            suspects.insert(Need { resource, first, needed: Needed::Namespace, object: namespace.id.clone() });
        }
    }

    fn add_definition(&self, resource: &Resource, id: &ObjectId, suspects: &mut BTreeSet<Need>) {
        self.add(resource, self.definition_of(id), &Needed::Kind(id.kind.clone()), suspects);
    }

    fn definition_of(&self, id: &ObjectId) -> Option<&Made<'_>> {
        self.made.iter().find(|made| made.id.is_crd() && defines(made.object, id))
    }

    fn named(&self, kind: &str, namespace: &str, name: &str) -> Option<&Made<'_>> {
        let is_it = |id: &ObjectId| id.kind == kind && id.name == name && ["", namespace].contains(&&*id.namespace);
        self.made.iter().find(|made| is_it(made.id))
    }

    fn edited_by(&self, resource: &Resource) -> Option<&Made<'_>> {
        let (_, kind) = EDITORS.iter().find(|(name, _)| *name == resource.resource_type)?;
        self.named_in(resource, kind.unwrap_or(text(&resource.attributes, "/kind")))
    }

    /// A data source has the kind of its object as an attribute, or else in the name of its type.
    fn read_by(&self, source: &Resource) -> Option<&Made<'_>> {
        let of_type = source.resource_type.strip_prefix("kubernetes_")?.trim_end_matches("_v1").trim_end_matches("_v2");
        let spelt = source.attributes["kind"].as_str().unwrap_or(of_type).replace('_', "");
        let sample = self.made.iter().find(|made| made.id.kind.eq_ignore_ascii_case(&spelt))?;
        self.named_in(source, &sample.id.kind)
    }

    /// The object in a block's `metadata`.
    fn named_in(&self, resource: &Resource, kind: &str) -> Option<&Made<'_>> {
        let attribute = |pointer| text(&resource.attributes, pointer);
        let namespace = match attribute("/metadata/0/namespace") {
            "" => "default",
            name => name,
        };
        self.named(kind, namespace, attribute("/metadata/0/name"))
    }
}

/// Whether a custom resource definition is that of an object's kind.
pub(super) fn defines(definition: &Value, id: &ObjectId) -> bool {
    text(definition, "/spec/group") == id.group && text(definition, "/spec/names/kind") == id.kind
}
