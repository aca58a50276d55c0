//! The sequences of inputs with which a module is tried.

use super::Request;
use super::inputs::{InputSet, Inputs, Values};

#[derive(Clone, Debug)]
pub struct Trial {
    /// The id of its scenario. It does not depend on where the module is, so a known-failures file can name it.
    pub id: String,
    pub description: String,
    pub kind: TrialKind,
    /// The id of the trial that applies this one's first step fresh, which may be its own.
    pub base: String,
    pub(super) steps: Vec<Values>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TrialKind {
    /// One set of inputs, applied once.
    Fresh,
    /// One set of inputs changed to the set with this name, and back.
    Change(String),
    /// One optional input taken out.
    Without,
    /// One boolean set the other way, and back.
    Flip { to: bool },
    /// One set of inputs with the earlier revision, and then with this one.
    Revision,
    /// One step of another trial, applied from no state.
    Control,
}

impl Trial {
    /// The inputs that differ between a step, counted from 1, and the step before it.
    pub(super) fn changed(&self, step: usize) -> Vec<&str> {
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
}

pub(super) fn of(inputs: &Inputs, request: &Request) -> Vec<Trial> {
    let mut trials = Vec::new();
    for (index, set) in inputs.sets.iter().enumerate() {
        let base = request.only_file.as_deref().filter(|_| set.file.is_none()).map_or_else(
            || set.name.clone(),
            |file| file.to_string_lossy().trim_end_matches(".json").rsplit_once('.').unwrap_or_default().0.to_owned(),
        );
        let mut add = |suffix: String, description: String, kind, later: &[&Values]| {
            let steps = std::iter::once(&set.values).chain(later.iter().copied()).cloned().collect();
            trials.push(Trial { id: format!("{base}{suffix}"), description, kind, base: base.clone(), steps });
        };
        add(
            String::new(),
            format!("The module applies with {} and then has nothing left to change.", set.title()),
            TrialKind::Fresh,
            &[],
        );
        if request.only_file.is_some() {
            continue;
        }
        if let Some(next) = inputs.sets.get(index + 1).filter(|next| next.values != set.values) {
            let description = format!("The module can be changed from {} to {} and back.", set.title(), next.title());
            add(
                format!("-to-{}", next.name),
                description,
                TrialKind::Change(next.name.clone()),
                &[&next.values, &set.values],
            );
        }
        for (name, variable) in &inputs.variables {
            let (Some(default), mut changed) = (&variable.default, set.values.clone()) else { continue };
            if changed.remove(name).is_some_and(|value| value != *default) {
                let description =
                    format!("Taking `{name}` out of {} leaves what a fresh apply without it makes.", set.title());
                add(format!("-without-{name}"), description, TrialKind::Without, &[&changed]);
            } else if set.file.is_none() && variable.is_bool() {
                let other = !matches!(default.as_str(), "true" | "\"true\"");
                changed.insert(name.clone(), other.to_string());
                let description = format!("`{name}` can be set to {other} and back.");
                add(
                    format!("-with-{name}-{other}"),
                    description,
                    TrialKind::Flip { to: other },
                    &[&changed, &set.values],
                );
            }
        }
    }
    trials
}

impl InputSet {
    fn title(&self) -> &str {
        self.file.as_deref().unwrap_or(if self.values.is_empty() { "its defaults" } else { "the given inputs" })
    }
}
