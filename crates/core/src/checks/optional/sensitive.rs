//! `sensitive`: a secret that a resource is given is in none of its unmarked attributes, which plans print, and in no
//! diagnostic. Nor is the data of a Secret that it makes. A write-only value is in no attribute at all.

use std::collections::BTreeSet;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use super::form::{About, Needs, Seen};
use crate::checks::check::{Report, StepContext, field_name};
use crate::checks::errors;
use crate::fields::manifests;
use crate::hcl::Path;
use crate::invariant::Invariant;
use crate::mask::{SHORTEST, scalars};
use crate::object::diff::{ancestors, child, is_within, keys};
use crate::object::{ObjectId, helm, leaves, plain};
use crate::observation::Diagnostic;
use crate::plan::attribute::ResourceValues;
use crate::verdict::{Finding, Location};
use serde::{Deserialize, Serialize};

pub(super) const ABOUT: About =
    About { symptom: "shows a secret", sides: ["actual", "expected"], needs: Needs::Steps, looks_at_updates: true };

/// What one step of the scenario sent and stored.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Run {
    pub resources: Vec<Stored>,
    /// The texts that are secret wherever they stand.
    pub known: BTreeSet<String>,
    /// What the providers said in the calls that other checks made for the step.
    pub said: Vec<Diagnostic>,
}

/// One resource after an apply.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Stored {
    pub values: ResourceValues,
    pub attributes: Value,
    /// The pointers that the state marks as sensitive.
    pub marked: Vec<String>,
    /// The paths that the schema calls sensitive or write-only.
    pub by_schema: Vec<Vec<String>>,
    /// The live Secrets that it stands for.
    pub secrets: Vec<Value>,
}

/// A shorter text may be a part of another by chance. It counts only as a whole value under the same key.
const TELLING: usize = 8;

/// A secret of one resource.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Secret {
    /// Whether it is a secret only as the data of a live Secret, in base64. These sort last, as the others say more.
    is_stored_data: bool,
    text: String,
    resource: String,
    pointer: String,
    source: String,
    is_write_only: bool,
}

impl Stored {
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
    fn given_secrets(&self, known: &BTreeSet<String>) -> Vec<Secret> {
        let ResourceValues { address, config, .. } = &self.values;
        let mut all = Vec::new();
        let documents = manifests(config);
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
        for object in self.secrets.iter().filter(|it| !helm::is_record(it)) {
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

    /// Each attribute, in the state or in the plan, that shows one of its secrets.
    fn exposures<'s>(&self, secrets: &[&'s Secret]) -> Vec<(&'s Secret, String)> {
        let mut all: Vec<(&Secret, String)> = Vec::new();
        if secrets.is_empty() {
            return all;
        }
        for attributes in [&self.attributes, &self.values.planned] {
            for (pointer, text) in texts(attributes) {
                let Some(secret) = secrets.iter().find(|it| self.exposes(it, &pointer, &text)) else { continue };
                let name = Path::of_pointer(&pointer, &[attributes]).to_string();
                if all.iter().all(|(_, other)| *other != name) {
                    all.push((secret, name));
                }
            }
        }
        all
    }

    /// Whether the provider, and not the configuration, puts a secret where it can be seen.
    fn exposes(&self, secret: &Secret, pointer: &str, text: &str) -> bool {
        // An attribute that exists to hold a Secret's data has to be sensitive by its schema.
        if secret.is_stored_data
            && pointer == format!("/data{}", secret.pointer)
            && BASE64_STANDARD.encode(text) == secret.text
        {
            return !self.is_hidden(pointer);
        }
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
}

/// Adds the secrets that a step's resources were given to those of the earlier steps.
fn learn(run: &Run, secrets: &mut BTreeSet<Secret>) {
    for resource in &run.resources {
        secrets.extend(resource.given_secrets(&run.known));
        secrets.extend(resource.stored_data());
        secrets.retain(|it| it.resource != resource.values.address || !resource.gives_away(it));
    }
}

pub(super) fn judge(context: &StepContext<'_>, seen: Seen<'_, Run>, report: &mut Report) {
    let mut secrets = BTreeSet::new();
    for run in seen.earlier() {
        learn(run, &mut secrets);
    }
    let mut found = Vec::new();
    for run in seen.runs() {
        learn(run, &mut secrets);
        for resource in &run.resources {
            let own: Vec<_> = secrets.iter().filter(|it| it.resource == resource.values.address).collect();
            report.count(Invariant::Sensitive, usize::from(!own.is_empty()), own.len());
            found
                .extend(resource.exposures(&own).into_iter().map(|(secret, name)| in_attribute(context, secret, name)));
        }
        let said = context.observed.calls().flat_map(|call| &call.diagnostics).chain(&run.said);
        found.extend(said.filter_map(|said| in_diagnostic(context, said, &run.known, &secrets)));
    }
    report.findings.extend(errors::once_each(found));
}

fn in_attribute(context: &StepContext<'_>, secret: &Secret, name: String) -> Finding {
    let source = &secret.source;
    let finding = |kind: &'static str, message: String| Finding {
        resource: Some(secret.resource.clone()),
        path: Some(Location::Attribute(name.clone())),
        ..context.finding(Invariant::Sensitive, kind, message)
    };
    if secret.is_write_only {
        return finding("write-only-in-state", format!("the state holds the write-only value of {source} in {name}"));
    }
    let kind = if secret.is_stored_data { "secret-data-in-attribute" } else { "in-attribute" };
    let detail = "That attribute is not marked as sensitive, so each plan that changes it prints it.";
    Finding {
        detail: Some(detail.to_owned()),
        ..finding(kind, format!("the sensitive value of {source} appears in {name}"))
    }
}

fn in_diagnostic(
    context: &StepContext<'_>,
    said: &Diagnostic,
    known: &BTreeSet<String>,
    secrets: &BTreeSet<Secret>,
) -> Option<Finding> {
    let text = said.text();
    // A plan that fails shows no attribute that a value came through.
    let is_known = !context.observed.applied() && known.iter().any(|it| it.len() >= TELLING && text.contains(it));
    let source = match secrets.iter().find(|it| it.text.len() >= TELLING && it.is_in("", &text)) {
        _ if !said.from_provider => return None,
        Some(secret) => &secret.source,
        None if is_known => "the configuration",
        None => return None,
    };
    let message = format!("a diagnostic prints a sensitive value of {source}");
    let found = context.finding(Invariant::Sensitive, "in-diagnostic", message);
    Some(Finding { resource: said.address.clone(), detail: Some(text), ..found })
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    const WORD: &str = "made-up-word";

    /// The attributes in which a resource shows a secret.
    fn exposed(resource: Stored) -> Vec<String> {
        let run = Run { resources: vec![resource], known: BTreeSet::new(), said: Vec::new() };
        let mut secrets = BTreeSet::new();
        learn(&run, &mut secrets);
        let secrets: Vec<_> = secrets.iter().collect();
        run.resources[0].exposures(&secrets).into_iter().map(|(_, name)| name).collect()
    }

    fn live_secret() -> Value {
        let data = json!({"word": BASE64_STANDARD.encode(WORD)});
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}, "data": data})
    }

    #[rstest]
    #[case::copy_of_a_manifest(json!({"manifest": live_secret()}), "object", Some("object.data.word"))]
    #[case::rendered_by_a_chart(json!({}), "object", Some("object.data.word"))]
    #[case::hidden(json!({"manifest": live_secret()}), "token", None)]
    #[case::attribute_for_the_data(json!({"data": {"word": WORD}}), "token", Some("data.word"))]
    #[case::given_to_a_chart(json!({"set": [{"value": WORD}]}), "token", None)]
    fn a_secret_s_data_counts_without_a_mark(#[case] config: Value, #[case] copy: &str, #[case] shown: Option<&str>) {
        let mut attributes = config.clone();
        attributes[copy] = live_secret();
        let resource = Stored {
            values: ResourceValues { config, ..ResourceValues::default() },
            attributes,
            by_schema: vec![vec!["token".to_owned()]],
            secrets: vec![live_secret()],
            ..Stored::default()
        };
        assert_eq!(exposed(resource), shown.as_slice());
    }

    #[rstest]
    #[case::copied(json!({"in": WORD}), json!({"in": WORD, "out": format!("x={WORD}")}), Some("out"))]
    #[case::in_base64(json!({"in": WORD}), json!({"in": WORD, "out": BASE64_STANDARD.encode(WORD)}), Some("out"))]
    #[case::hidden(json!({"in": WORD}), json!({"in": WORD, "token": WORD}), None)]
    #[case::given_in_the_open(json!({"in": WORD, "name": WORD}), json!({"in": WORD, "id": WORD}), None)]
    #[case::short_by_chance(json!({"in": "Never"}), json!({"in": "Never", "policy": "Never"}), None)]
    #[case::beside_a_secret_in_a_set(json!({"set": [{"name": "a-public-name"}]}), json!({"out": "a-public-name"}), None)]
    #[case::write_only(json!({"wo": WORD}), json!({"wo": null, "token": WORD}), Some("token"))]
    fn only_a_secret_in_the_open_counts(#[case] config: Value, #[case] attributes: Value, #[case] shown: Option<&str>) {
        let resource = Stored {
            values: ResourceValues { config, planned: attributes.clone(), ..ResourceValues::default() },
            attributes,
            marked: vec!["/in".to_owned(), "/set".to_owned()],
            by_schema: vec![vec!["token".to_owned()], vec!["wo".to_owned()]],
            secrets: Vec::new(),
        };
        assert_eq!(exposed(resource), shown.as_slice());
    }
}
