//! The sequences of inputs with which a module is tried.

use std::collections::BTreeSet;

use super::Request;
use super::constants::node_of;
use super::inputs::{InputSet, Inputs, SetKind};
use super::types::Type;
use super::variables::Values;
use tfconform_core::hcl::{Node, quote};

/// Of one input in one set.
const MOST_FIELDS: usize = 50;

#[derive(Clone, Debug)]
pub struct Trial {
    /// The id of its scenario. It does not depend on where the module is, so a known-failures file can name it.
    pub id: String,
    pub description: String,
    pub kind: TrialKind,
    /// The id of the trial that applies this one's first step fresh, which may be its own.
    pub base: String,
    pub(crate) steps: Vec<Values>,
    /// The optional inputs or fields that its second step does without.
    pub(crate) left_out: Vec<String>,
    /// The inputs whose values are made up.
    pub(crate) made_up: BTreeSet<String>,
    /// Whether its inputs are those of an example or a test.
    pub(crate) is_found: bool,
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
    /// One set of inputs with the earlier revision, and then with this one.
    Revision,
    /// One step of another trial, applied from no state.
    Control,
}

impl Trial {
    /// The inputs that differ between a step, counted from 1, and the step before it.
    pub(crate) fn changed(&self, step: usize) -> Vec<&str> {
        let Some([before, after]) = step
            .checked_sub(2)
            .filter(|_| self.kind != TrialKind::Revision)
            .and_then(|from| self.steps.get(from..step))
        else {
            return Vec::new();
        };
        let added = after.keys().filter(|name| !before.contains_key(*name));
        before.keys().filter(|name| before.get(*name) != after.get(*name)).chain(added).map(String::as_str).collect()
    }

    /// A trial that starts as this one does.
    fn then(&self, suffix: &str, kind: TrialKind, description: String, later: &[&Values]) -> Self {
        let steps = self.steps.iter().chain(later.iter().copied()).cloned().collect();
        Self { id: format!("{}-{suffix}", self.base), description, kind, steps, ..self.clone() }
    }
}

pub(crate) fn of(inputs: &Inputs, request: &Request) -> Vec<Trial> {
    let mut trials = Vec::new();
    // Examples repeat each other, so each input or field of theirs is taken out once.
    let mut tried = BTreeSet::new();
    for (index, set) in inputs.sets.iter().enumerate() {
        let base = request.only_file.as_deref().filter(|_| set.kind == SetKind::Defaults).map_or_else(
            || set.name.clone(),
            |file| file.to_string_lossy().trim_end_matches(".json").rsplit_once('.').unwrap_or_default().0.to_owned(),
        );
        let fresh = Trial {
            id: base.clone(),
            description: format!("The module applies with {} and then has nothing left to change.", set.title),
            kind: TrialKind::Fresh,
            base,
            steps: vec![set.values.clone()],
            left_out: Vec::new(),
            made_up: set.made_up.clone(),
            is_found: set.kind == SetKind::Found,
        };
        trials.push(fresh.clone());
        if request.only_file.is_some() {
            continue;
        }
        if let Some(next) =
            inputs.sets.get(index + 1).filter(|next| next.kind == SetKind::Given && next.values != set.values)
        {
            let description = format!("The module can be changed from {} to {} and back.", set.title, next.title);
            trials.push(fresh.then(
                &format!("to-{}", next.name),
                TrialKind::Change(next.name.clone()),
                description,
                &[&next.values, &set.values],
            ));
        }
        let own = removals(inputs, set, &fresh).into_iter();
        trials.extend(own.filter(|it| !it.is_found || tried.insert(it.id[it.base.len()..].to_owned())));
        if set.kind == SetKind::Defaults {
            trials.extend(additions(inputs, set, &fresh));
        }
    }
    trials
}

fn removals(inputs: &Inputs, set: &InputSet, fresh: &Trial) -> Vec<Trial> {
    let without = |suffix: &str, what: &str, left_out: Vec<String>, values: &Values| {
        let description = format!("Taking {what} out of {} leaves what a fresh apply without it makes.", set.title);
        Trial { left_out, ..fresh.then(suffix, TrialKind::Without, description, &[values]) }
    };
    let (mut trials, mut optional) = (Vec::new(), Vec::new());
    for (name, (value, variable)) in
        set.values.iter().filter_map(|(name, value)| Some((name, (value, inputs.variables.get(name)?))))
    {
        let mut changed = set.values.clone();
        if variable.default.as_ref().is_some_and(|default| **default != **value) {
            changed.remove(name);
            optional.push(name.clone());
            trials.push(without(&format!("without-{name}"), &format!("`{name}`"), vec![name.clone()], &changed));
        }
        let fields = node_of(value)
            .filter(|_| !variable.is_sensitive)
            .map(|node| without_each_field(&node, &variable.of))
            .unwrap_or_default();
        for (below, is_promised, node) in fields.into_iter().take(MOST_FIELDS) {
            let path = format!("{name}{below}");
            changed.insert(name.clone(), node.expression().into());
            let suffix = format!("without-{}", path.replace(|c: char| !c.is_alphanumeric() && !"._-".contains(c), "_"));
            let trial = without(&suffix, &format!("`{path}`"), vec![path], &changed);
            // Only a type says that a field is optional. Without one, an error is the module's way to say that it is not.
            let made_up = trial.made_up.iter().cloned().chain((!is_promised).then(|| name.clone())).collect();
            trials.extend(trials.iter().all(|it: &Trial| it.id != trial.id).then_some(Trial { made_up, ..trial }));
        }
    }
    if optional.len() > 1 {
        let required = set.values.clone().into_iter().filter(|(name, _)| !optional.contains(name)).collect();
        trials.push(without("to-required-only", "every optional input", optional, &required));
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

/// Each boolean the other way, and a made-up value for each empty input and field to which no set gives one.
fn additions(inputs: &Inputs, set: &InputSet, fresh: &Trial) -> Vec<Trial> {
    let mut trials = Vec::new();
    for (name, variable) in &inputs.variables {
        let with =
            |value: String| Values::from_iter(set.values.clone().into_iter().chain([(name.clone(), value.into())]));
        let made_up = |path: &str, value: String| {
            let description = format!("`{path}` can be given a made-up value and taken out again.");
            let mut trial =
                fresh.then(&format!("with-{path}"), TrialKind::MadeUp, description, &[&with(value), &set.values]);
            trial.made_up.insert(name.clone());
            trial
        };
        let is_given = |it: &InputSet| it.values.contains_key(name);
        match (&variable.default, set.values.get(name)) {
            (Some(default), value) if variable.is_bool() && value.is_none_or(|it| **it == **default) => {
                let other = !matches!(default.as_str(), "true" | "\"true\"");
                let description = format!("`{name}` can be set to {other} and back.");
                let later = [&with(other.to_string()), &set.values];
                trials.push(fresh.then(
                    &format!("with-{name}-{other}"),
                    TrialKind::Flip { to: other },
                    description,
                    &later,
                ));
            }
            (Some(default), None)
                if matches!(default.as_str(), "null" | "\"\"" | "[]" | "{}") && !inputs.sets.iter().any(is_given) =>
            {
                trials.push(made_up(name, variable.made_up(name)));
            }
            _ => {}
        }
        let current = set
            .values
            .get(name)
            .map(|it| &**it)
            .or(variable.default.as_deref())
            .and_then(node_of)
            .filter(Node::is_object);
        let (Some(current), Type::Object(fields)) = (current, &variable.of) else { continue };
        let is_open =
            |it: &&super::types::Field| it.is_optional && current.child(&it.name).is_none() && it.of != Type::Bool;
        for field in fields.iter().filter(is_open).take(MOST_FIELDS) {
            let mut whole = current.clone();
            whole.children.extend(
                node_of(&format!("{{ {} = {} }}", quote(&field.name), field.of.made_up(&field.name, &[])))
                    .into_iter()
                    .flat_map(|it| it.children),
            );
            trials.push(made_up(&format!("{name}.{}", field.name), whole.expression()));
        }
    }
    trials
}
