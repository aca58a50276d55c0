//! `data-source`: each data source that the configuration has, or that can read an object it made, gives what is live.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use super::created::Created;
use super::form::{About, Needs, Seen};
use crate::checks::check::{Report, StepContext, field_name};
use crate::checks::errors;
use crate::fields::{ApiSchemas, Mapper, Mapping, manifests};
use crate::hcl::{Address, quote};
use crate::invariant::Invariant;
use crate::object::diff::is_within;
use crate::object::{ObjectId, is_zero, items, leaves, text};
use crate::observation::{Applied, FieldValue, Owners, Snapshot};
use crate::plan::attribute::{ResourceValues, name_distance};
use crate::verdict::excuse::{Rule, Unchecked};
use crate::verdict::{Finding, Kind, Situation};
use serde::{Deserialize, Serialize};

pub(super) const ABOUT: About = About {
    symptom: "read wrongly by the data source",
    sides: ["read", "live"],
    needs: Needs::Engine,
    looks_at_updates: false,
};

/// A refresh that reads data sources.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Run {
    /// The data sources that the harness added.
    pub added: BTreeMap<String, ObjectId>,
    pub applied: Applied,
    #[serde(default, skip_serializing_if = "Reads::may_be_of_others")]
    pub reads: Reads,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Reads {
    /// The address and the attributes of each data source.
    pub given: Vec<(String, Value)>,
    pub before: Snapshot,
    /// With every other object that a provider asked for.
    pub after: Snapshot,
    /// Those of `after`, if that has such other objects.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub schemas: Option<ApiSchemas>,
    pub is_cluster_shared: bool,
}

impl Reads {
    /// Other people's objects stay out of the evidence.
    fn may_be_of_others(&self) -> bool {
        self.is_cluster_shared
    }
}

/// A field for which a data source gives another value, or null for none.
struct Misread {
    field: FieldValue,
    live: Value,
}

/// These change with each write of a controller's, which may come between the read and the comparison.
const RESTLESS: [&str; 3] = ["/metadata/resourceVersion", "/metadata/generation", "/metadata/managedFields"];

/// A data source that the harness adds.
pub struct Reader {
    pub address: String,
    pub object: ObjectId,
    pub hcl: String,
}

/// One for each object of a fresh create for which the provider has a data source.
pub fn readers(created: &Created, has_data_source: impl Fn(&str) -> bool) -> Vec<Reader> {
    let reader = |(id, owner): (&ObjectId, &String)| {
        let (resource, object) = (Address::parse(owner)?, created.objects.get(id)?);
        let (data_type, arguments) =
            created.rules.read_by(&resource.resource_type).filter(|(it, _)| has_data_source(it))?;
        let name = format!(
            "{}_{}",
            resource.name,
            created
                .owners
                .iter()
                .filter(|(it, by)| *it < id && Address::parse(by).is_some_and(|by| by.name == resource.name))
                .count()
                + 1
        );
        let line = |name: &str, value: &str| {
            if value.is_empty() { String::new() } else { format!("{name} = {}\n", quote(value)) }
        };
        let own: String = arguments.iter().map(|(name, pointer)| line(name, text(object, pointer))).collect();
        let metadata = line("name", &id.name) + &line("namespace", &id.namespace);
        let hcl = format!("data \"{data_type}\" \"of_{name}\" {{\n{own}metadata {{\n{metadata}}}\n}}\n");
        Some(Reader { address: format!("data.{data_type}.of_{name}"), object: id.clone(), hcl })
    };
    created.owners.iter().filter_map(reader).collect()
}

/// The objects around a read of data sources.
struct Around<'a> {
    created: &'a Created,
    schemas: &'a ApiSchemas,
    before: &'a Snapshot,
    after: &'a Snapshot,
}

impl Around<'_> {
    /// Compares what one data source gives with the objects. `object` is the one that it was sent for, if that is known.
    fn misreads(
        &self,
        (address, attributes): (&str, &Value),
        object: Option<&ObjectId>,
        report: &mut Report,
    ) -> Vec<Misread> {
        let resource_type = Address::parse(address).map(|it| it.resource_type).unwrap_or_default();
        if let Some(reason) = self.created.rules.not_claimed(Invariant::DataSource, &resource_type) {
            report.excused.push(self.created.excuse(Rule::NotClaimed, address, "", format!("data-source: {reason}")));
            return Vec::new();
        }
        let metadata = &attributes["metadata"][0];
        let is_it = |(id, live): &(&ObjectId, &Value)| match (object, text(metadata, "/uid")) {
            (Some(object), _) => *id == object,
            (None, "") => {
                let namespace = Some(text(metadata, "/namespace")).filter(|it| !it.is_empty()).unwrap_or("default");
                let is_of_kind = name_distance(
                    resource_type
                        .trim_end_matches(char::is_numeric)
                        .trim_end_matches("_v")
                        .split_once('_')
                        .unwrap_or_default()
                        .1,
                    &id.kind,
                )
                .is_some();
                is_of_kind
                    && id.name == text(metadata, "/name")
                    && (id.namespace.is_empty() || id.namespace == namespace)
            }
            (None, uid) => live["metadata"]["uid"] == uid,
        };
        let owners = Owners::from_iter(self.after.iter().find(is_it).map(|(id, _)| (id.clone(), address.to_owned())));
        let mapper = Mapper { objects: self.after, owners: &owners, schemas: self.schemas, rules: &self.created.rules };
        let values = ResourceValues { address: address.to_owned(), resource_type, ..ResourceValues::default() };
        // A data source that lists objects has them as items of one attribute.
        let listed = attributes
            .as_object()
            .into_iter()
            .flatten()
            .flat_map(|(name, it)| items(it, "").iter().map(move |item| json!({name: item})));
        let parts = listed.filter(|it| !manifests(it).is_empty()).chain([attributes.clone()]);
        let mappings = Vec::from_iter(
            parts.filter_map(|part| mapper.map_with_status(&values, &part)).filter(|it| it.missing.is_empty()),
        );
        if mappings.is_empty() {
            let reason = "what it gives is no object of the cluster";
            report.unchecked.push(Unchecked::at(Invariant::DataSource, address, "id", reason).inherent());
        }
        mappings.into_iter().flat_map(|mapping| self.compare(mapping, report)).collect()
    }

    fn compare(&self, Mapping { values, omitted, .. }: Mapping, report: &mut Report) -> Vec<Misread> {
        report.count(Invariant::DataSource, 1, values.len());
        // Two attributes may stand for one field, as `data` and `binary_data` do.
        let is_given =
            |field: &FieldValue| values.iter().any(|it| it.is_live && is_within(&it.field.pointer, &field.pointer));
        let wrong = values.iter().filter(|it| !it.is_live).map(|it| &it.field);
        let mut found = Vec::new();
        for field in
            wrong.chain(&omitted).filter(|it| !is_given(it) && !RESTLESS.iter().any(|at| is_within(&it.pointer, at)))
        {
            let object = self.after.get(&field.object).unwrap_or(&Value::Null);
            let live = object.pointer(&field.pointer).unwrap_or(&Value::Null);
            let is_nothing = |value: &Value| {
                let means_nothing = |(below, leaf): &(String, &Value)| {
                    is_zero(leaf)
                        || self.created.rules.equivalent(object, &format!("{}{below}", field.pointer), leaf).is_some()
                };
                leaves(value).iter().all(means_nothing)
            };
            let has_moved = self
                .before
                .get(&field.object)
                .is_some_and(|it| it.pointer(&field.pointer) != object.pointer(&field.pointer));
            // A string of Terraform's cannot hold other bytes than text.
            let is_binary = field.object.kind == "Secret"
                && BASE64_STANDARD.decode(text(live, "")).is_ok_and(|it| str::from_utf8(&it).is_err());
            if has_moved || is_binary || (is_nothing(live) && is_nothing(&field.value)) {
                continue;
            }
            match self.created.rules.not_read(&field.object, &field.pointer, live).filter(|_| is_nothing(&field.value))
            {
                Some(reason) => report.excused.push(self.created.excuse(
                    Rule::NotClaimed,
                    &field.object,
                    &field.pointer,
                    format!("data-source: {reason}"),
                )),
                None => found.push(Misread { field: field.clone(), live: live.clone() }),
            }
        }
        found
    }
}

pub(super) fn judge(context: &StepContext<'_>, seen: Seen<'_, Run>, report: &mut Report) {
    let situation = Situation::new("read", "a read fails: ");
    for (created, run) in seen.on_creates() {
        let mut failures = errors::of_provider(context, Invariant::DataSource, &situation, run.applied.last());
        failures.retain(|it| it.resource.as_deref().and_then(Address::parse).is_none_or(|it| it.is_data));
        if let Some(error) = run.applied.last().failure_line().filter(|_| failures.is_empty()) {
            report.could_not(Invariant::DataSource, None, format!("the refresh that reads them fails: {error}"));
        }
        let object = |finding: &Finding| Some(run.added.get(finding.resource.as_ref()?)?.to_string());
        report.findings.extend(failures.into_iter().map(|it| Finding { object: object(&it), ..it }));
        let schemas = run.reads.schemas.as_ref().unwrap_or(&created.schemas);
        let around = Around { created, schemas, before: &run.reads.before, after: &run.reads.after };
        let mut misreads = Vec::new();
        for (address, attributes) in &run.reads.given {
            misreads.extend(around.misreads((address, attributes), run.added.get(address), report));
        }
        for Misread { field, live } in &misreads {
            let (FieldValue { resource, attribute, object, value, .. }, name) = (field, field_name(&field.pointer));
            let message = match value {
                Value::Null => format!("{resource} does not return {attribute}, although {object} has {name}"),
                _ => format!("{resource} returns another {attribute} than {object} has"),
            };
            let detail =
                run.added.contains_key(resource).then(|| "The data source was added to read the object.".to_owned());
            let found = context.finding_at(Invariant::DataSource, Kind::WRONG_VALUE, field, message);
            report.findings.push(Finding { actual: value.clone(), expected: live.clone(), detail, ..found });
        }
    }
}
