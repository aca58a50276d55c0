//! Finds the objects that a module's own webhook sees, and whether its pods are sure to be ready by then.
//!
//! The match with a webhook's rules only proposes. The API server decides, when the order is forced.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::applied::{AppliedModule, Made, RELEASE};
use super::graph::Resource;
use super::needs::defines;
use super::{Need, Needed, Survey};
use crate::object::{ObjectId, helm, items, text};
use crate::observation::Snapshot;
use crate::observation::order::LeftToTiming;

const ADMISSION: &str = "admissionregistration.k8s.io";
/// The types that modules use to let time pass, or to run a program that waits.
const PAUSES: [&str; 5] = ["time_sleep", "null_resource", "terraform_data", "kubernetes_job", "kubernetes_job_v1"];

/// The Service that a host name inside the cluster stands for.
pub fn service_at(host: &str) -> Option<ObjectId> {
    match host.split('.').collect::<Vec<_>>()[..] {
        [name, namespace, "svc", ..] => Some(ObjectId::in_core_group("Service", namespace, name)),
        _ => None,
    }
}

/// An admission webhook, or the conversion webhook of a definition.
struct Webhook<'a> {
    /// The configuration or the definition that has it.
    holder: &'a Value,
    entry: &'a Value,
}

impl<'a> Webhook<'a> {
    fn all_in(id: &ObjectId, holder: &'a Value) -> Vec<Self> {
        let entries = match holder.pointer("/spec/conversion/webhook") {
            Some(entry) if id.is_crd() => std::slice::from_ref(entry),
            _ if id.group == ADMISSION => items(holder, "/webhooks"),
            _ => &[],
        };
        entries.iter().map(|entry| Self { holder, entry }).collect()
    }

    fn name(&self) -> &str {
        self.entry["name"].as_str().unwrap_or(text(self.holder, "/metadata/name"))
    }

    /// Empty if it is called at a Service.
    fn host(&self) -> &str {
        let address = text(self.entry, "/clientConfig/url").trim_start_matches("https://");
        address.split(['/', ':']).next().unwrap_or_default()
    }

    fn service(&self) -> Option<ObjectId> {
        match self.entry.pointer("/clientConfig/service") {
            Some(it) => Some(ObjectId::in_core_group("Service", text(it, "/namespace"), text(it, "/name"))),
            None => service_at(self.host()),
        }
    }

    fn sees(&self, made: &Made<'_>, live: &Snapshot) -> bool {
        if ObjectId::of(self.holder).is_crd() {
            let version = text(made.object, "/apiVersion").rsplit('/').next().unwrap_or_default();
            let is_stored = |it: &Value| it["storage"] == true && it["name"] == version;
            return defines(self.holder, made.id) && !items(self.holder, "/spec/versions").iter().any(is_stored);
        }
        let namespace = if made.id.is_namespace() { &made.id.name } else { &made.id.namespace };
        let labels_of_namespace = match live.get(&ObjectId::of_namespace(namespace)) {
            Some(object) => object["metadata"]["labels"].clone(),
            None => json!({"kubernetes.io/metadata.name": namespace}),
        };
        made.id.group != ADMISSION
            && items(self.entry, "/rules").iter().any(|rule| covers_the_create(rule, made))
            && selects(&self.entry["objectSelector"], &made.object["metadata"]["labels"])
            && (namespace.is_empty() || selects(&self.entry["namespaceSelector"], &labels_of_namespace))
    }
}

fn covers_the_create(rule: &Value, made: &Made<'_>) -> bool {
    let has = |list, wanted: &str| items(rule, list).iter().any(|it| it == wanted || it == "*" || it == "*/*");
    let other_scope = if made.id.namespace.is_empty() { "Namespaced" } else { "Cluster" };
    has("/operations", "CREATE")
        && has("/apiGroups", &made.id.group)
        && has("/resources", made.plural)
        && rule["scope"] != other_scope
}

fn has_all(wanted: &Value, labels: &Value) -> bool {
    wanted.as_object().into_iter().flatten().all(|(key, value)| labels[key] == *value)
}

fn selects(selector: &Value, labels: &Value) -> bool {
    let holds = |condition: &Value| {
        let value = &labels[text(condition, "/key")];
        match text(condition, "/operator") {
            "In" => items(condition, "/values").contains(value),
            "NotIn" => !items(condition, "/values").contains(value),
            "Exists" => !value.is_null(),
            _ => value.is_null(),
        }
    };
    has_all(&selector["matchLabels"], labels) && items(selector, "/matchExpressions").iter().all(holds)
}

/// Whether a webhook answers by the time that an object is created. The best comes last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Readiness<'a> {
    /// This resource has to come first, or has to wait for its pods.
    Lacks(&'a str),
    /// This resource lets time pass, which may be enough.
    Paused(&'a str),
    Sure,
}

/// One object as one resource creates it.
#[derive(Clone, Copy)]
struct Creation<'m, 'a> {
    made: &'m Made<'a>,
    by: &'a Resource,
}

impl<'a> AppliedModule<'a> {
    /// Each webhook that the API server cannot call on a cluster without a network, with the resources that it sees.
    pub fn webhooks(&self) -> BTreeMap<String, BTreeSet<String>> {
        let mut all = BTreeMap::<_, BTreeSet<_>>::new();
        for webhook in self.live.iter().flat_map(|(id, object)| Webhook::all_in(id, object)) {
            let host = webhook.host();
            if host != "localhost" && !host.starts_with("127.") && !host.starts_with('[') {
                let seen = self.made.iter().filter(|made| webhook.sees(made, self.live));
                let resources = seen.flat_map(|made| &made.makers).map(|it| it.address.clone());
                all.entry(webhook.name().to_owned()).or_default().extend(resources);
            }
        }
        all
    }

    pub(super) fn add_webhooks(&self, survey: &mut Survey) {
        for (position, holder) in self.made.iter().enumerate() {
            for webhook in Webhook::all_in(holder.id, holder.object) {
                let Some(service) = webhook.service().and_then(|id| self.find(&id)) else { continue };
                if webhook.entry["failurePolicy"] == "Ignore" {
                    continue;
                }
                for &registrar in &holder.makers {
                    if self.readiness(service, Creation { made: holder, by: registrar }) == Readiness::Sure {
                        continue;
                    }
                    let needed = Needed::Webhook { name: webhook.name().into(), registrar: registrar.address.clone() };
                    for creation in self.exposed(&webhook, position, registrar) {
                        self.add_webhook(creation, service, &needed, survey);
                    }
                }
            }
        }
    }

    /// What a webhook sees, unless it is sure to be created before the webhook, which is at `position` among all.
    fn exposed<'m>(&'m self, webhook: &Webhook<'_>, position: usize, registrar: &Resource) -> Vec<Creation<'m, 'a>> {
        let mut exposed = Vec::new();
        for (at, made) in self.made.iter().enumerate().filter(|(_, made)| webhook.sees(made, self.live)) {
            for &by in &made.makers {
                let is_earlier =
                    if by.address == registrar.address { at < position } else { self.waits_for(registrar, by) };
                if !is_earlier {
                    exposed.push(Creation { made, by });
                }
            }
        }
        exposed
    }

    fn add_webhook(&self, creation: Creation<'_, 'a>, service: &Made<'a>, needed: &Needed, survey: &mut Survey) {
        let resource = &creation.by.address;
        match self.readiness(service, creation) {
            Readiness::Lacks(first) => {
                let resource = resource.clone();
                let first = first.to_owned();
                survey.suspects.insert(Need { resource, first, needed: needed.clone(), object: service.id.clone() });
            }
            Readiness::Paused(pause) => {
                let reason = format!("only {pause} gives the pods behind {} the time to get ready", service.id);
                survey
                    .left_to_timing
                    .insert(LeftToTiming { resource: resource.to_string(), reason: reason.to_string() });
            }
            Readiness::Sure => {}
        }
    }

    /// Where the module makes no pods for the Service, no order of its resources matters.
    fn readiness(&self, service: &Made<'a>, creation: Creation<'_, 'a>) -> Readiness<'a> {
        let selector = &service.object["spec"]["selector"];
        let is_selected = |made: &&Made<'_>| {
            let pod = if made.id.kind == "Pod" { Some(made.object) } else { made.object.pointer("/spec/template") };
            made.id.namespace == service.id.namespace
                && made.id.kind != "Job"
                && selector.is_object()
                && pod.is_some_and(|pod| has_all(selector, &pod["metadata"]["labels"]))
        };
        let workloads = self.made.iter().filter(is_selected);
        let workloads = workloads.flat_map(|made| made.makers.iter().map(move |&by| Creation { made, by }));
        let of_pods = workloads.map(|workload| self.readiness_of(workload, creation)).max();
        let is_there = |it: &&Resource| it.address == creation.by.address || self.waits_for(creation.by, it);
        match (of_pods, service.makers.first()) {
            (Some(Readiness::Sure | Readiness::Paused(_)), Some(maker)) if !service.makers.iter().any(is_there) => {
                Readiness::Lacks(&maker.address)
            }
            (of_pods, _) => of_pods.unwrap_or(Readiness::Sure),
        }
    }

    fn readiness_of(&self, workload: Creation<'_, 'a>, creation: Creation<'_, 'a>) -> Readiness<'a> {
        let is_after = match creation.by.address == workload.by.address {
            true => helm::runs_after_install(creation.made.object),
            false => self.waits_for(creation.by, workload.by),
        };
        if !is_after {
            return Readiness::Lacks(&workload.by.address);
        }
        let Resource { address, resource_type, attributes, .. } = workload.by;
        let waits = match resource_type == RELEASE {
            true => attributes["wait"] == true || attributes["atomic"] == true,
            false => !self.rules.waits(address, attributes, workload.made.object).is_empty(),
        };
        if waits {
            return Readiness::Sure;
        }
        let is_between = |it: &Resource| self.waits_for(creation.by, it) && self.waits_for(it, workload.by);
        let pause = self.resources.iter().find(|it| PAUSES.contains(&&*it.resource_type) && is_between(it));
        match pause {
            Some(pause) => Readiness::Paused(&pause.address),
            None if self.record(workload.by).is_some_and(helm::Release::runs_a_task_after_install) => {
                Readiness::Paused(address)
            }
            None => Readiness::Lacks(address),
        }
    }
}
