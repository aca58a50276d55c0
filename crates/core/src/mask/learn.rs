//! Works out whether a scenario has secrets, and which of its values are secret and which are public.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::parts::{document_leaves, documents, is_plain_word, parts, word_ranges, words};
use super::providers::{
    HIDDEN_FIELDS, MAKE_ANY_KIND, MARKS_EVERY_MANIFEST, QUOTING_ERRORS, SECRET_DATA, is_marked_wholesale,
};
use super::{HIDDEN, Mask, scalars};
use crate::fields::OpenApi;
use crate::hcl::secrets::SecretAttributes;
use crate::hcl::{Address, Config, Node};
use crate::object::diff::{is_within, keys};
use crate::object::{ObjectId, helm, is_zero, leaves, plain, strings, text};
use crate::observation::{Diagnostic, Observations, ResourceChange};
use crate::plan::attribute::UNKNOWN;
use crate::scenario::{Action, Mutation, Response, Scenario, Step};

/// The values that the checks themselves give a finding.
const OWN_VALUES: [&str; 8] = [HIDDEN, UNKNOWN, "exists", "none", "create", "update", "replace", "delete"];

/// What a run has shown beside its observations. It is there however the run ended.
#[derive(Default)]
pub struct Seen {
    /// The sensitive and write-only attributes in the providers' schemas.
    pub attributes: SecretAttributes,
    /// Those of them that a provider fills in by itself.
    pub computed: SecretAttributes,
    /// Each block that the engine gave a provider, by its type or the provider's name.
    pub given: Vec<(String, Value)>,
    pub stored: Vec<Stored>,
    /// Each Secret that the API server returned.
    pub secrets: Vec<Value>,
    /// The body of each request that the API server refused.
    pub refused: Vec<Value>,
    /// The errors and warnings that the engine put into words by itself.
    pub engine_said: Vec<Diagnostic>,
}

/// One resource or data source in a state or a plan.
pub struct Stored {
    pub resource_type: String,
    pub attributes: Value,
    /// The pointers that the engine marks as sensitive.
    pub marked: Vec<String>,
    /// Whether a plan prints its other values, as it does not those of a data source.
    pub is_printed: bool,
}

impl Mask {
    /// The mask for a scenario of which nothing has run. Whether it has secrets cannot be known, so it has.
    pub fn of_files(scenario: &Scenario) -> Self {
        let mut learner = Learner::new(scenario, &Seen::default());
        learner.mask.has_secrets = true;
        learner.learn_secrets_of_files();
        learner.learn_open_parts_of_files();
        learner.mask
    }

    pub fn of_run(scenario: &Scenario, observed: &Observations, seen: &Seen) -> Self {
        let mut learner = Learner::new(scenario, seen);
        let calls = observed.steps.iter().flat_map(|step| step.calls());
        let planned: Vec<_> = calls.flat_map(|call| &call.values).flat_map(both_sides).collect();
        let stored = || seen.stored.iter().chain(&planned);
        let objects = || observed.steps.iter().flat_map(|step| step.live.values().chain(step.asked.iter().flatten()));

        learner.learn_secrets_of_files();
        for (subject, config) in &seen.given {
            learner.learn_secrets_of_block(subject, config, &[]);
        }
        for one in stored() {
            learner.learn_secrets_of_block(&one.resource_type, &one.attributes, &one.marked);
        }
        let requests = observed.steps.iter().flat_map(|step| &step.requests).map(|request| &request.body);
        for object in objects().chain(&seen.secrets).chain(&seen.refused).chain(requests) {
            learner.learn_secrets_below(object);
        }
        let has_shown_every_object = observed.steps.iter().all(|step| step.calls().all(|call| call.succeeded()))
            && observed.steps.len() == scenario.steps.len();
        learner.mask.has_secrets |= !has_shown_every_object && may_make_a_secret(scenario);
        if !learner.mask.has_secrets {
            return Self::default();
        }

        learner.learn_open_parts_of_files();
        for (_, config) in &seen.given {
            learner.learn_given(config);
        }
        for one in stored().filter(|it| it.is_printed) {
            learner.learn_printed(one);
        }
        for id in observed.writers.keys().cloned().chain(objects().map(ObjectId::of)) {
            learner.learn_name(id);
        }
        let manifests = seen.given.iter().flat_map(|(_, config)| crate::fields::manifests(config));
        learner.learn_names_of_unmade(manifests.map(|(_, manifest)| manifest).chain(seen.refused.iter().cloned()));
        let mut mask = learner.mask;
        // A chart's templates make values that no provider was given.
        mask.quotable.extend(seen.refused.iter().flat_map(scalars).filter(|it| !is_plain_word(it)));
        let messages: Vec<_> = scenario.configs().flat_map(Config::error_messages).collect();
        for said in &seen.engine_said {
            mask.learn_error(said, &messages);
        }
        mask
    }

    /// Takes the values and the field names that the API's schema lists as public.
    pub fn learn_schema(&mut self, schema: &OpenApi) {
        let (names, values) = schema.vocabulary();
        self.identifiers.extend(names.into_iter().flat_map(words));
        self.public.extend(values.into_iter().flat_map(scalars));
    }

    /// `messages` are those of the configuration's conditions that have no value in them.
    fn learn_error(&mut self, error: &Diagnostic, messages: &[&str]) {
        if QUOTING_ERRORS.iter().any(|start| error.summary.starts_with(start)) {
            let quoted = error.detail.split('"').skip(1).step_by(2);
            // Such an error names the provider by its address.
            let values = quoted.filter(|it| !it.starts_with("registry.") && !it.starts_with("provider["));
            self.quotable.extend(values.map(str::to_owned));
        } else {
            let lines = error.detail.lines().map(str::trim);
            let lines = lines.filter(|line| !line.is_empty() && !messages.iter().any(|it| it.contains(line)));
            self.left_out.extend(lines.map(str::to_owned));
        }
    }
}

/// Whether an object that was never sent might have been a Secret.
fn may_make_a_secret(scenario: &Scenario) -> bool {
    let types = scenario.resource_types();
    let names_the_kind = |text: &str| word_ranges(text).into_iter().any(|word| &text[word] == "Secret");
    let may_hold_one = |bytes: &[u8]| str::from_utf8(bytes).map_or(true, names_the_kind);
    MAKE_ANY_KIND.iter().any(|it| types.contains(*it))
        && (scenario.configs().any(|config| names_the_kind(&config.to_string()) || config.has_remote_chart())
            || scenario.files().any(|(_, bytes)| may_hold_one(bytes)))
}

fn both_sides(ResourceChange { address, change, .. }: &ResourceChange) -> [Stored; 2] {
    let resource_type = Address::parse(address).map(|it| it.resource_type).unwrap_or_default();
    let side = |attributes: &Value, marks: &Value| Stored {
        resource_type: resource_type.clone(),
        attributes: attributes.clone(),
        marked: leaves(marks).into_iter().filter(|(_, mark)| **mark == true).map(|(pointer, _)| pointer).collect(),
        is_printed: true,
    };
    [side(&change.before, &change.before_sensitive), side(&change.after, &change.after_sensitive)]
}

/// The keys of a pointer, without the positions in lists.
fn names_of(pointer: &str) -> Vec<String> {
    keys(pointer).into_iter().filter(|key| key.parse::<usize>().is_err()).collect()
}

struct Learner<'a> {
    scenario: &'a Scenario,
    attributes: SecretAttributes,
    /// Whether anything can carry a mark into a manifest whose own mark says nothing.
    has_marks: bool,
    mask: Mask,
}

impl<'a> Learner<'a> {
    fn new(scenario: &'a Scenario, seen: &Seen) -> Self {
        let mut attributes = seen.attributes.clone();
        for (resource_type, name) in SECRET_DATA {
            attributes.entry(resource_type.to_owned()).or_default().push(vec![name.to_owned()]);
        }
        for (resource_type, paths) in &mut attributes {
            paths.retain(|path| !is_marked_wholesale(resource_type, path));
        }
        let computes_one = |(resource_type, paths): (&String, &Vec<Vec<String>>)| {
            paths.iter().any(|path| !is_marked_wholesale(resource_type, path))
        };
        let has_marks = seen.computed.iter().any(computes_one)
            || scenario.configs().any(|config| config.marks_a_value() || config.sets_any(&attributes));
        let has_secrets = has_marks || scenario.configs().any(Config::spells_out_a_secret);
        Self { scenario, attributes, has_marks, mask: Mask { has_secrets, ..Mask::default() } }
    }

    fn secret(&mut self, text: String) {
        if text.is_empty() || text == UNKNOWN {
            return;
        }
        self.mask.has_secrets = true;
        let decoded = BASE64_STANDARD.decode(&text).ok().and_then(|bytes| String::from_utf8(bytes).ok());
        self.mask.secrets.extend(decoded);
        self.mask.secrets.insert(text);
    }

    fn learn_secrets_of_files(&mut self) {
        let scenario = self.scenario;
        self.mask.declared = scenario.secret_strings();
        for text in self.mask.declared.clone() {
            self.secret(text);
        }
        for object in &scenario.setup {
            self.learn_secrets_below(object);
        }
        for (kind, value) in scenario.steps.iter().flat_map(values_of_step) {
            if kind == "Secret" {
                for text in data_of_a_patch(&value) {
                    self.secret(text);
                }
            }
        }
    }

    fn learn_open_parts_of_files(&mut self) {
        let (scenario, mask) = (self.scenario, &mut self.mask);
        mask.public.extend(OWN_VALUES.map(str::to_owned));
        mask.names.insert("default".to_owned());
        mask.identifiers.extend(crate::scenario::keywords().iter().flat_map(|it| words(it)));
        for config in scenario.configs() {
            mask.identifiers.extend(config.identifiers().iter().flat_map(|it| words(it)));
            for literal in config.open_literals(&self.attributes) {
                mask.public.extend(document_leaves(&literal));
                mask.public.insert(literal);
            }
        }
        mask.quotable.extend(scenario.input_strings());
        let secret_parts: BTreeSet<_> = mask.secrets.iter().flat_map(|it| parts(it)).collect();
        for (kind, value) in scenario.steps.iter().flat_map(values_of_step) {
            if kind != "Secret" {
                mask.public.extend(scalars(&value).into_iter().filter(|it| !secret_parts.contains(it)));
            }
        }
        for object in &scenario.setup {
            if object["kind"] != "Secret" {
                self.mask.public.extend(scalars(object));
            }
            self.learn_name(ObjectId::of(object));
        }
    }

    /// Learns the data of each Secret at or below a value, also in a text of YAML or JSON.
    fn learn_secrets_below(&mut self, value: &Value) {
        match value {
            // Helm's record of a release is Helm's own. A Secret among its objects is sent by itself too.
            Value::Object(_) if helm::is_record(value) => {}
            Value::Object(_) if value["kind"] == "Secret" => {
                for text in [&value["data"], &value["stringData"]].into_iter().flat_map(scalars) {
                    self.secret(text);
                }
            }
            Value::Object(members) => {
                for member in members.values() {
                    self.learn_secrets_below(member);
                }
            }
            Value::Array(items) => {
                for item in items {
                    self.learn_secrets_below(item);
                }
            }
            Value::String(text) if text.contains("Secret") && text.contains("kind") => {
                for document in documents(text) {
                    self.learn_secrets_below(&document);
                }
            }
            _ => {}
        }
    }

    fn is_secret_by_schema(&self, resource_type: &str, names: &[String]) -> bool {
        self.attributes.get(resource_type).is_some_and(|paths| paths.iter().any(|path| names.starts_with(path)))
    }

    fn learn_secrets_of_block(&mut self, resource_type: &str, attributes: &Value, marked: &[String]) {
        self.learn_secrets_below(attributes);
        if resource_type == MARKS_EVERY_MANIFEST {
            self.learn_hidden_fields(attributes);
        }
        if marked.is_empty() && self.attributes.get(resource_type).is_none_or(Vec::is_empty) {
            return;
        }
        for (pointer, leaf) in leaves(attributes) {
            let names = names_of(&pointer);
            let mark = marked.iter().find(|mark| is_within(&pointer, mark));
            let is_secret_by_schema = self.is_secret_by_schema(resource_type, &names);
            let is_secret = is_secret_by_schema || (mark.is_some() && !is_marked_wholesale(resource_type, &names));
            if !is_secret || (is_zero(leaf) && !leaf.is_number()) {
                continue;
            }
            self.secret(plain(leaf));
            if is_secret_by_schema {
                continue;
            }
            if is_a_name(&names) {
                self.mask.secret_names.insert(plain(leaf));
            }
            // A map with a sensitive key is marked as a whole.
            let below_the_mark = mark.map_or(0, |mark| names_of(mark).len());
            self.mask.secret_names.extend(names.into_iter().skip(below_the_mark).last());
        }
    }

    fn learn_hidden_fields(&mut self, attributes: &Value) {
        for field in strings(&attributes[HIDDEN_FIELDS]) {
            self.mask.has_secrets = true;
            for document in documents(text(attributes, "/yaml_body")) {
                let value = field.split('.').fold(&document, |value, key| &value[key]);
                for text in scalars(value) {
                    self.secret(text);
                }
            }
        }
    }

    fn learn_given(&mut self, config: &Value) {
        // A map's key may come from a secret too.
        for (pointer, leaf) in leaves(config).into_iter().filter(|(_, leaf)| !leaf.is_null()) {
            let key =
                names_of(&pointer).pop().filter(|key| !is_plain_word(key) && (leaf.is_string() || !is_zero(leaf)));
            self.mask.quotable.extend(key);
            self.mask.quotable.extend(scalars(leaf));
        }
    }

    /// No plan says whether the name of an object that was never made comes from a marked value. So beside marks it
    /// counts as a name only if the scenario's own words make it up.
    fn learn_names_of_unmade(&mut self, objects: impl Iterator<Item = Value>) {
        let (scenario, mask) = (self.scenario, &self.mask);
        let secret_words: BTreeSet<_> = mask.secrets.iter().flat_map(|it| words(it)).collect();
        let mut open: BTreeSet<_> = scenario.input_strings().iter().flat_map(|it| words(it)).collect();
        open.extend(scenario.files().filter_map(|(_, bytes)| str::from_utf8(bytes).ok()).flat_map(words));
        open.extend(
            scenario
                .configs()
                .flat_map(|config| config.nodes())
                .flat_map(Node::literals)
                .flat_map(|it| Vec::from_iter(words(&it))),
        );
        open.retain(|word| !secret_words.contains(word));
        open.extend(mask.public.iter().flat_map(|it| words(it)).chain(mask.identifiers.iter().cloned()));
        for object in objects {
            let ObjectId { group, kind, namespace, name } = ObjectId::of(&object);
            let is_open = |name: &String| !self.has_marks || words(name).all(|word| open.contains(&word));
            let names: Vec<_> = [namespace, name].into_iter().filter(is_open).collect();
            self.mask.names.extend(names.into_iter().chain([group, kind, text(&object, "/apiVersion").to_owned()]));
        }
    }

    fn learn_printed(&mut self, Stored { resource_type, attributes, marked, .. }: &Stored) {
        let marks_every_manifest = resource_type == MARKS_EVERY_MANIFEST;
        if marks_every_manifest && self.has_marks {
            return;
        }
        let is_secret = |pointer: &str| {
            let is_marked = !marks_every_manifest && marked.iter().any(|mark| is_within(pointer, mark));
            is_marked || self.is_secret_by_schema(resource_type, &names_of(pointer))
        };
        let (hidden, printed): (Vec<_>, Vec<_>) = leaves(attributes).into_iter().partition(|(at, _)| is_secret(at));
        let has_a_secret = hidden.iter().any(|(_, leaf)| !is_zero(leaf));
        for (pointer, leaf) in printed {
            let text = plain(leaf);
            let inside = document_leaves(&text);
            // What a provider computes from a marked value has no mark, such as a release's values or its notes.
            let is_computed = !self.mask.quotable.contains(&text);
            if has_a_secret && is_computed && (!inside.is_empty() || text.contains('\n')) {
                continue;
            }
            if is_a_name(&names_of(&pointer)) {
                self.mask.names.insert(text.clone());
            }
            self.mask.identifiers.extend(words(&pointer));
            self.mask.public.extend(inside);
            self.mask.public.insert(text);
        }
    }

    fn learn_name(&mut self, ObjectId { group, kind, namespace, name }: ObjectId) {
        self.mask.names.extend([group, kind, namespace, name]);
    }
}

/// Whether these attribute names lead to the name or the namespace of a resource's object.
fn is_a_name(names: &[String]) -> bool {
    let names: Vec<_> = names.iter().map(String::as_str).collect();
    let ([last] | ["metadata", last] | [_, "metadata", last]) = names[..] else { return false };
    matches!(last, "name" | "namespace" | "generate_name" | "generateName")
}

/// The values that a step writes to an object or expects of it, each with the object's kind.
fn values_of_step(step: &Step) -> Vec<(&str, Value)> {
    let mut all = Vec::new();
    for action in step.meanwhile.iter().chain([&step.action]) {
        let (kind, mutation) = match action {
            Action::Patch(object, mutation) => (&object.kind, mutation),
            Action::Webhook(webhook) if let Response::Mutate(mutation) = &webhook.response => (&webhook.kind, mutation),
            _ => continue,
        };
        match mutation {
            Mutation::Merge(patch) => all.push((kind.kind.as_str(), patch.clone())),
            Mutation::Patch(patch) => all.push((kind.kind.as_str(), json!(patch))),
            Mutation::DropEmpty(_) => {}
        }
    }
    all.extend(step.expect.live.iter().map(|live| (live.object.kind.kind.as_str(), json!(live.has))));
    all
}

/// The values of a JSON patch, or the data in a merge patch.
fn data_of_a_patch(patch: &Value) -> BTreeSet<String> {
    match patch {
        Value::Array(operations) => operations.iter().flat_map(|it| scalars(&it["value"])).collect(),
        merge => [&merge["data"], &merge["stringData"]].into_iter().flat_map(scalars).collect(),
    }
}
