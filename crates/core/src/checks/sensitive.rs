//! `sensitive`: a secret that a resource is given is in none of its unmarked attributes, which plans print, and in no
//! diagnostic. Nor is the data of a Secret that it makes. A write-only value is in no attribute at all.

use crate::hcl::Path;
use std::collections::BTreeSet;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use super::check::{Check, Need, Report, StepContext, field_name};
use super::errors;
use crate::attribute::ResourceValues;
use crate::fields::manifests;
use crate::invariant::Invariant;
use crate::mask::{SHORTEST, scalars};
use crate::object::diff::{ancestors, child, is_within, keys};
use crate::object::{ObjectId, helm, leaves, plain};
use crate::observation::{Diagnostic, Exposed, Exposure, OptionalObservations, StepObservation};
use crate::outcome::Count;
use crate::verdict::Finding;

pub(super) const CHECK: Check =
    Check { invariants: &[Invariant::Sensitive], needs: &[Need::Exposures], judge_step, judge_destroy: None };

/// A shorter text may be a part of another by chance. It counts only as a whole value under the same key.
const TELLING: usize = 8;

/// One resource after an apply.
pub struct Handled<'a> {
    pub values: &'a ResourceValues,
    pub stored: &'a Value,
    /// The pointers that the state marks as sensitive.
    pub marked: &'a [String],
    /// The paths that the schema calls sensitive or write-only.
    pub by_schema: &'a [Vec<String>],
    /// The live objects that it stands for.
    pub objects: Vec<&'a Value>,
}

/// A secret of one resource.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Secret {
    /// Whether it is a secret only as the data of a live Secret, in base64. These sort last, as the others say more.
    is_stored_data: bool,
    text: String,
    resource: String,
    pointer: String,
    source: String,
    is_write_only: bool,
}

impl Handled<'_> {
    fn is_hidden(&self, pointer: &str) -> bool {
        self.is_secret_by_schema(pointer) || self.marked.iter().any(|it| is_within(pointer, it))
    }

    fn is_secret_by_schema(&self, pointer: &str) -> bool {
        let names = Vec::from_iter(keys(pointer).into_iter().filter(|key| key.parse::<usize>().is_err()));
        self.by_schema.iter().any(|path| names.starts_with(path))
    }

    fn is_write_only(&self, pointer: &str) -> bool {
        let is_dropped = |at: &str| self.values.planned.pointer(at).is_some_and(Value::is_null);
        self.is_secret_by_schema(pointer) && ancestors(pointer).any(is_dropped)
    }

    /// The secrets in its configuration. `known` are texts that are secret wherever they stand.
    fn secrets(&self, known: &BTreeSet<String>) -> Vec<Secret> {
        let ResourceValues { address, config, .. } = self.values;
        let (mut all, documents) = (Vec::new(), manifests(config));
        for (pointer, text) in texts(config).into_iter().filter(|(pointer, _)| self.is_hidden(pointer)) {
            let mut parts =
                Vec::from_iter(known.iter().filter(|it| it.len() >= TELLING && text.contains(*it)).cloned());
            let own = Vec::from_iter(documents.iter().filter(|(name, _)| child("", name) == pointer).map(|(_, it)| it));
            for secret in own.iter().filter(|it| it["kind"] == "Secret") {
                parts.extend([&secret["data"], &secret["stringData"]].into_iter().flat_map(scalars));
            }
            // One sensitive member marks a whole set, and a whole manifest in text.
            let in_a_set = |at: &String| {
                *at != pointer && is_within(&pointer, at) && config.pointer(at).is_some_and(Value::is_array)
            };
            let is_whole =
                self.is_secret_by_schema(&pointer) || known.contains(&text) || !self.marked.iter().any(in_a_set);
            parts.extend((is_whole && own.is_empty()).then_some(text));
            let (source, is_write_only) =
                (Path::of_pointer(&pointer, &[config]).to_string(), self.is_write_only(&pointer));
            let secret = |text| Secret {
                is_stored_data: false,
                text,
                resource: address.clone(),
                pointer: pointer.clone(),
                source: source.clone(),
                is_write_only,
            };
            all.extend(parts.into_iter().filter(|it| it.len() >= SHORTEST).map(secret));
        }
        all
    }

    /// The data of its live Secrets. Helm's record of a release is none of the user's.
    fn stored_data(&self) -> Vec<Secret> {
        let mut all = Vec::new();
        for object in self.objects.iter().filter(|it| it["kind"] == "Secret" && !helm::is_record(it)) {
            for (pointer, text) in texts(&object["data"]).into_iter().filter(|(_, text)| text.len() >= SHORTEST) {
                all.push(Secret {
                    is_stored_data: true,
                    text,
                    resource: self.values.address.clone(),
                    pointer,
                    source: ObjectId::stable(object).to_string(),
                    is_write_only: false,
                });
            }
        }
        all
    }

    /// Whether the provider, and not the configuration, puts a secret where it can be seen.
    fn exposes(&self, secret: &Secret, pointer: &str, text: &str) -> bool {
        let is_as_configured =
            secret.is_stored_data && self.values.config.pointer(pointer).is_some_and(|it| !it.is_null());
        (secret.is_write_only || !self.is_hidden(pointer)) && !is_as_configured && secret.is_in(pointer, text)
    }

    /// Whether the configuration itself gives the text where it shows, or for a write-only one where it is stored.
    fn gives_away(&self, secret: &Secret) -> bool {
        // No mark would hide the provider's copy of a Secret's manifest, so the lack of one is not the cause.
        if secret.is_stored_data && manifests(&self.values.config).iter().any(|(_, it)| it["kind"] == "Secret") {
            return false;
        }
        let is_open =
            |pointer: &str| if secret.is_write_only { !self.is_write_only(pointer) } else { !self.is_hidden(pointer) };
        texts(&self.values.config).iter().any(|(pointer, text)| is_open(pointer) && text.contains(&secret.text))
    }
}

fn texts(value: &Value) -> Vec<(String, String)> {
    leaves(value)
        .into_iter()
        .filter(|(_, it)| it.is_string() || it.is_number())
        .map(|(at, it)| (at, plain(it)))
        .collect()
}

impl Secret {
    fn is_in(&self, pointer: &str, text: &str) -> bool {
        let forms = [self.text.clone(), BASE64_STANDARD.encode(&self.text)];
        match self.text.len() >= TELLING {
            true => {
                forms.iter().any(|form| text.contains(form))
                    || text.contains(json!(self.text).to_string().trim_matches('"'))
            }
            false => forms.iter().any(|form| form == text) && field_name(pointer) == field_name(&self.pointer),
        }
    }

    fn at(&self, place: Exposed) -> Exposure {
        Exposure {
            resource: Some(self.resource.clone()),
            source: self.source.clone(),
            is_write_only: self.is_write_only,
            place,
        }
    }
}

/// Looks through one step's resources. `secrets` has those of the earlier steps, and gains this step's.
pub fn look_in_attributes(
    resources: &[Handled<'_>],
    known: &BTreeSet<String>,
    secrets: &mut BTreeSet<Secret>,
    notes: &mut OptionalObservations,
) {
    for resource in resources {
        let ResourceValues { address, planned, .. } = resource.values;
        secrets.extend(resource.secrets(known));
        secrets.extend(resource.stored_data());
        secrets.retain(|it| it.resource != *address || !resource.gives_away(it));
        let own = Vec::from_iter(secrets.iter().filter(|it| it.resource == *address));
        notes.compared.add(Invariant::Sensitive, Count { objects: usize::from(!own.is_empty()), values: own.len() });
        for attributes in [resource.stored, planned].into_iter().filter(|_| !own.is_empty()) {
            for (pointer, text) in texts(attributes) {
                let is_exposed = |it: &&&Secret| resource.exposes(it, &pointer, &text);
                let place = Exposed::Attribute(Path::of_pointer(&pointer, &[attributes]).to_string());
                let exposure = own.iter().find(is_exposed).map(|secret| secret.at(place));
                let is_new = |new: &Exposure| {
                    notes.exposures.iter().all(|it| (&it.resource, &it.place) != (&new.resource, &new.place))
                };
                let exposure = exposure.filter(is_new);
                notes.exposures.extend(exposure);
            }
        }
    }
}

/// Looks through what the providers said in a step, and in the calls that the other checks made for it.
pub fn in_diagnostics(step: &StepObservation, known: &BTreeSet<String>, secrets: &BTreeSet<Secret>) -> Vec<Exposure> {
    let faulted =
        step.optional.iter().flat_map(|it| &it.faults).flat_map(|run| &run.faulted).map(|it| it.applied.last());
    let said = step.calls().chain(faulted).flat_map(|call| &call.diagnostics).filter(|it| it.from_provider);
    let exposure = |said: &Diagnostic| {
        let text = said.text();
        let secret = secrets.iter().find(|it| it.text.len() >= TELLING && it.is_in("", &text));
        // A plan that fails shows no attribute that it came through.
        let is_known = !step.applied() && known.iter().any(|it| it.len() >= TELLING && text.contains(it));
        let source = secret.map(|it| it.source.clone()).or(is_known.then(|| "the configuration".to_owned()))?;
        Some(Exposure {
            resource: said.address.clone(),
            source,
            is_write_only: false,
            place: Exposed::Diagnostic(text),
        })
    };
    said.filter_map(exposure).collect()
}

fn judge_step(context: &StepContext<'_>, report: &mut Report) {
    let finding = |Exposure { resource, source, is_write_only, place }: &Exposure| {
        let (message, path, detail) = match place {
            Exposed::Attribute(name) if *is_write_only => {
                (format!("the state holds the write-only value of {source} in {name}"), Some(name.clone()), None)
            }
            Exposed::Attribute(name) => {
                let detail = "That attribute is not marked as sensitive, so each plan that changes it prints it.";
                (
                    format!("the sensitive value of {source} appears in {name}"),
                    Some(name.clone()),
                    Some(detail.to_owned()),
                )
            }
            Exposed::Diagnostic(text) => {
                (format!("a diagnostic prints a sensitive value of {source}"), None, Some(text.clone()))
            }
        };
        Finding { resource: resource.clone(), path, detail, ..context.finding(Invariant::Sensitive, message) }
    };
    report
        .findings
        .extend(errors::once_each(context.observed.optional.iter().flat_map(|it| &it.exposures).map(finding)));
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    const WORD: &str = "made-up-word";

    #[rstest]
    #[case::copy_of_a_manifest("manifest", "object", Some("object.data.word"))]
    #[case::rendered_by_a_chart("", "object", Some("object.data.word"))]
    #[case::hidden("manifest", "token", None)]
    fn a_secret_s_data_counts_without_a_mark(#[case] given: &str, #[case] copy: &str, #[case] exposed: Option<&str>) {
        let data = json!({"word": BASE64_STANDARD.encode(WORD)});
        let live = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}, "data": data});
        let config = if given.is_empty() { json!({}) } else { json!({given: live}) };
        let mut stored = config.clone();
        stored[copy] = live.clone();
        let values = ResourceValues { config, ..ResourceValues::default() };
        let by_schema = [vec!["token".to_owned()]];
        let handled =
            Handled { values: &values, stored: &stored, marked: &[], by_schema: &by_schema, objects: vec![&live] };
        let mut notes = OptionalObservations::default();
        look_in_attributes(&[handled], &BTreeSet::new(), &mut BTreeSet::new(), &mut notes);
        let places: Vec<_> = notes.exposures.into_iter().map(|it| it.place).collect();
        assert_eq!(places, exposed.map(|it| Exposed::Attribute(it.to_owned())).as_slice());
    }

    #[rstest]
    #[case::copied(json!({"in": WORD}), json!({"in": WORD, "out": format!("x={WORD}")}), "out")]
    #[case::in_base64(json!({"in": WORD}), json!({"in": WORD, "out": BASE64_STANDARD.encode(WORD)}), "out")]
    #[case::hidden(json!({"in": WORD}), json!({"in": WORD, "token": WORD}), "")]
    #[case::given_in_the_open(json!({"in": WORD, "name": WORD}), json!({"in": WORD, "id": WORD}), "")]
    #[case::short_by_chance(json!({"in": "Never"}), json!({"in": "Never", "policy": "Never"}), "")]
    #[case::beside_a_secret_in_a_set(json!({"set": [{"name": "a-public-name"}]}), json!({"out": "a-public-name"}), "")]
    #[case::write_only(json!({"wo": WORD}), json!({"wo": null, "token": WORD}), "token")]
    fn only_a_secret_in_the_open_counts(#[case] config: Value, #[case] stored: Value, #[case] exposed: &str) {
        let values = ResourceValues { config, planned: stored.clone(), ..ResourceValues::default() };
        let (marked, by_schema) = (["/in", "/set"].map(String::from), ["token", "wo"].map(|it| vec![it.to_owned()]));
        let (handled, mut notes) = (
            Handled { values: &values, stored: &stored, marked: &marked, by_schema: &by_schema, objects: Vec::new() },
            OptionalObservations::default(),
        );
        look_in_attributes(&[handled], &BTreeSet::new(), &mut BTreeSet::new(), &mut notes);
        let wanted = Vec::from_iter((!exposed.is_empty()).then(|| Exposed::Attribute(exposed.to_owned())));
        assert_eq!(Vec::from_iter(notes.exposures.into_iter().map(|it| it.place)), wanted);
    }
}
