//! The sequences of inputs with which a module is tried.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use tfconform_core::hcl::Node;

use crate::Request;
use crate::constants::{node_of, with_field};
use crate::edition::Edition;
use crate::inputs::{InputSet, Inputs, SetKind};
use crate::types::{Field, Type};
use crate::variables::{Values, Variable, Variables};

/// Of one input in one set.
const MOST_FIELDS: usize = 50;

/// How a step's inputs differ from its set's. `None` takes one out.
pub(crate) type Edits = BTreeMap<String, Option<Arc<str>>>;

#[derive(Clone, Debug)]
pub struct Trial {
    /// The id of its scenario. It does not depend on where the module is, so a known-failures file can name it.
    pub id: String,
    pub description: String,
    pub kind: TrialKind,
    /// The id of the trial that applies its set alone, which may be its own.
    pub(crate) base: String,
    /// All trials of a set share it, so that each costs only what it changes.
    pub(crate) set: Arc<InputSet>,
    pub(crate) steps: Vec<Edits>,
    /// The optional inputs or fields that its second step does without.
    pub(crate) left_out: Vec<String>,
    /// The inputs whose values it makes up, beside those of its set.
    pub(crate) guessed: BTreeSet<String>,
    /// The switches that are on at each step, so that the changed input matters.
    pub(crate) switches: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TrialKind {
    /// One set of inputs, applied once.
    Fresh,
    /// One set of inputs changed to the set with this name, and back.
    Change(String),
    /// One optional input or field taken out, or all optional inputs.
    Without,
    /// One boolean set the other way, and back.
    Flip { to: bool },
    /// One optional input or field given a made-up value, and taken out again.
    MadeUp,
    /// One input whose default is not empty made empty, and back.
    Emptied,
    /// One set of inputs with the earlier revision, and then with this one.
    Revision,
    /// The same with the switches on, which only the earlier revision's plans can tell.
    Switches,
}

impl Trial {
    pub(crate) fn of_set(id: String, description: String, set: &Arc<InputSet>) -> Self {
        Self {
            base: id.clone(),
            id,
            description,
            kind: TrialKind::Fresh,
            set: set.clone(),
            steps: vec![Edits::new()],
            left_out: Vec::new(),
            guessed: BTreeSet::new(),
            switches: Vec::new(),
        }
    }

    pub fn is_of_revisions(&self) -> bool {
        matches!(self.kind, TrialKind::Revision | TrialKind::Switches)
    }

    /// The inputs of a step, which counts from 0.
    pub(crate) fn values(&self, step: usize) -> Values {
        let mut values = self.set.values.clone();
        for (name, value) in self.steps.get(step).into_iter().flatten() {
            match value {
                Some(value) => values.insert(name.clone(), value.clone()),
                None => values.remove(name),
            };
        }
        values
    }

    /// The inputs that differ between a step, counted from 1, and the step before it.
    pub(crate) fn changed(&self, step: usize) -> Vec<&str> {
        let pair = step.checked_sub(2).filter(|_| !self.is_of_revisions()).and_then(|from| self.steps.get(from..step));
        let Some([before, after]) = pair else { return Vec::new() };
        let names: BTreeSet<_> = before.keys().chain(after.keys()).collect();
        names.into_iter().filter(|name| before.get(*name) != after.get(*name)).map(String::as_str).collect()
    }

    /// The inputs whose values tfconform chose.
    pub(crate) fn made_up(&self) -> impl Iterator<Item = &String> {
        self.set.made_up.union(&self.guessed)
    }

    /// A trial that starts as this one does, makes a change and ends.
    fn then(&self, suffix: &str, kind: TrialKind, description: String, change: Edits) -> Self {
        let steps = vec![Edits::new(), change];
        Self { id: format!("{}-{suffix}", self.base), description, kind, steps, ..self.clone() }
    }

    fn and_back(mut self) -> Self {
        self.steps.push(Edits::new());
        self
    }
}

pub(crate) fn edits_between(from: &Values, to: &Values) -> Edits {
    let names = from.keys().chain(to.keys()).filter(|name| from.get(*name) != to.get(*name));
    names.map(|name| (name.clone(), to.get(name).cloned())).collect()
}

fn setting(name: &str, value: &str) -> Edits {
    [(name.to_owned(), Some(value.into()))].into()
}

/// The trials, and a note on each input that has more fields than are tried.
pub(crate) fn of(inputs: &Inputs<'_>, edition: &Edition, request: &Request) -> (Vec<Trial>, Vec<String>) {
    let mut trials = Vec::new();
    let mut too_large = BTreeSet::new();
    // Examples repeat each other, so each input or field of theirs is taken out once.
    let mut tried = BTreeSet::new();
    for (index, set) in inputs.sets.iter().enumerate() {
        let id = request.only_file.as_deref().filter(|_| set.kind == SetKind::Defaults).map_or_else(
            || set.name.clone(),
            |file| file.to_string_lossy().trim_end_matches(".json").rsplit_once('.').unwrap_or_default().0.to_owned(),
        );
        let description = format!("The module applies with {} and then has nothing left to change.", set.title);
        let fresh = Trial::of_set(id, description, set);
        trials.push(fresh.clone());
        if request.only_file.is_some() {
            continue;
        }
        let next = inputs.sets.get(index + 1).filter(|next| next.kind == SetKind::Given && next.values != set.values);
        if let Some(next) = next {
            let description = format!("The module can be changed from {} to {} and back.", set.title, next.title);
            let (kind, change) = (TrialKind::Change(next.name.clone()), edits_between(&set.values, &next.values));
            trials.push(fresh.then(&format!("to-{}", next.name), kind, description, change).and_back());
        }
        let own = removals(&edition.variables, &fresh, &mut too_large).into_iter();
        trials.extend(own.filter(|it| set.kind != SetKind::Found || tried.insert(it.id[it.base.len()..].to_owned())));
        if set.kind == SetKind::Defaults {
            trials.extend(additions(inputs, edition, &fresh, &mut too_large));
        }
    }
    let note = |name| format!("Only the first {MOST_FIELDS} fields of `{name}` are tried");
    (trials, too_large.iter().map(note).collect())
}

fn removals(variables: &Variables, fresh: &Trial, too_large: &mut BTreeSet<String>) -> Vec<Trial> {
    let without = |suffix: &str, what: &str, left_out: Vec<String>, change: Edits| {
        let title = &fresh.set.title;
        let description = format!("Removing {what} from {title} leaves the same objects as a fresh create without it.");
        Trial { left_out, ..fresh.then(suffix, TrialKind::Without, description, change) }
    };
    let (mut trials, mut optional, mut ids) = (Vec::new(), Vec::new(), BTreeSet::new());
    for (name, value) in &fresh.set.values {
        let Some(variable) = variables.get(name) else { continue };
        if variable.default.as_ref().is_some_and(|default| **default != **value) {
            optional.push(name.clone());
            let change = [(name.clone(), None)].into();
            trials.push(without(&format!("without-{name}"), &format!("`{name}`"), vec![name.clone()], change));
        }
        let node = node_of(value).filter(|_| !variable.is_sensitive);
        let fields = node.map(|node| without_each_field(&node, &variable.of)).unwrap_or_default();
        if fields.len() > MOST_FIELDS {
            too_large.insert(name.clone());
        }
        for (below, is_promised, node) in fields.into_iter().take(MOST_FIELDS) {
            let path = format!("{name}{below}");
            let suffix = format!("without-{}", path.replace(|c: char| !c.is_alphanumeric() && !"._-".contains(c), "_"));
            let mut trial = without(&suffix, &format!("`{path}`"), vec![path], setting(name, &node.expression()));
            // Only a type says that a field is optional. Without one, an error is the module's way to say that it is not.
            trial.guessed.extend((!is_promised).then(|| name.clone()));
            if ids.insert(suffix) {
                trials.push(trial);
            }
        }
    }
    if optional.len() > 1 {
        let change = optional.iter().map(|name| (name.clone(), None)).collect();
        trials.push(without("to-required-only", "every optional input", optional, change));
    }
    trials
}

/// The value without each of its fields that may be optional, with the field's path and whether its type says so.
fn without_each_field(value: &Node, of: &Type) -> Vec<(String, bool, Node)> {
    let mut all = Vec::new();
    for (index, part) in value.children.iter().enumerate().filter(|_| value.is_collection()) {
        let (inner, is_field, is_promised) = match of {
            Type::Object(fields) => match fields.iter().find(|it| it.name == part.name) {
                Some(field) => (&field.of, field.is_optional, true),
                None => continue,
            },
            Type::List(item) | Type::Map(item) if index == 0 => (&**item, false, true),
            Type::Any if value.is_object() || index == 0 => (of, value.is_object(), false),
            _ => continue,
        };
        let step = if value.is_object() { format!(".{}", part.name) } else { format!(".{index}") };
        let with = |part: Option<Node>| {
            let mut whole = value.clone();
            whole.children.splice(index..=index, part);
            whole
        };
        all.extend((is_field && part.source() != Some("null")).then(|| (step.clone(), is_promised, with(None))));
        all.extend(
            without_each_field(part, inner)
                .into_iter()
                .map(|(below, is_promised, it)| (format!("{step}{below}"), is_promised, with(Some(it)))),
        );
    }
    all
}

/// Each boolean the other way, each default that is not empty emptied, and a made-up value for each empty input and
/// field to which no set gives one.
fn additions(inputs: &Inputs<'_>, edition: &Edition, fresh: &Trial, too_large: &mut BTreeSet<String>) -> Vec<Trial> {
    let mut trials = Vec::new();
    for (name, variable) in &edition.variables {
        let guess = |suffix: &str, kind, description, value: &str| {
            let trial = fresh.then(&format!("with-{suffix}"), kind, description, setting(name, value)).and_back();
            Trial { guessed: [name.clone()].into(), ..trial }
        };
        let made_up = |path: &str, value: &str| {
            let description = format!("`{path}` can be given a generated value and removed again.");
            guess(path, TrialKind::MadeUp, description, value)
        };
        let value = fresh.set.values.get(name).map(|it| &**it);
        let has_its_default = value.is_none_or(|it| Some(it) == variable.default.as_deref());
        if let Some(to) = variable.flipped().filter(|_| has_its_default) {
            let description = format!("`{name}` can be set to {to} and back.");
            let (kind, change) = (TrialKind::Flip { to }, setting(name, &to.to_string()));
            trials.push(fresh.then(&format!("with-{name}-{to}"), kind, description, change).and_back());
        } else if variable.is_empty_by_default() {
            if inputs.sets.iter().all(|set| !set.values.contains_key(name)) {
                trials.push(made_up(name, &variable.made_up(name)));
            }
        } else if let Some(empty) = emptied(variable).filter(|_| has_its_default) {
            let description = format!("`{name}` can be set to {empty} and back.");
            trials.push(guess(&format!("{name}-empty"), TrialKind::Emptied, description, empty));
        }
        let current = value.or(variable.default.as_deref()).and_then(node_of).filter(Node::is_object);
        let (Some(current), Type::Object(fields)) = (current, &variable.of) else { continue };
        if fields.len() > MOST_FIELDS {
            too_large.insert(name.clone());
        }
        for Field { name: field, of, is_optional } in fields.iter().take(MOST_FIELDS) {
            let (path, own) = (format!("{name}.{field}"), current.child(field));
            if *of == Type::Bool {
                let to = own.and_then(Node::source) != Some("true");
                let change = setting(name, &with_field(&current, field, &to.to_string()).expression());
                let description = format!("`{path}` can be set to {to} and back.");
                trials.push(
                    fresh.then(&format!("with-{path}-{to}"), TrialKind::Flip { to }, description, change).and_back(),
                );
            } else if *is_optional && own.is_none() {
                trials.push(made_up(&path, &with_field(&current, field, &of.made_up(field, &[])).expression()));
            }
        }
    }
    trials
}

/// The empty value in place of a default. Most texts, such as a name or an image, are not meant to be empty.
fn emptied(variable: &Variable) -> Option<&'static str> {
    match (&variable.of, variable.default.as_deref()?.chars().next()?) {
        (Type::List(_) | Type::Any, '[') => Some("[]"),
        (Type::Map(_) | Type::Any, '{') => Some("{}"),
        (Type::String | Type::Any, '"') if variable.may_be_empty => Some("\"\""),
        _ => None,
    }
}
