//! A module's variables, and the values that variable files and `--var` give them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::variables::{Values, Variables};
use super::{Assignment, Request};
use crate::examples;
use crate::examples::Example;
use tfconform_core::error::{Error, InputError, Place, suggest};
use tfconform_core::hcl::{File, Node, normalize, quote};
use tfconform_core::input::source::Source;
use tfconform_core::input::yaml::Document;

const MOST_EXAMPLES: usize = 8;

/// One complete choice of inputs.
#[derive(Clone, Debug)]
pub(crate) struct InputSet {
    pub name: String,
    /// What messages call it.
    pub title: String,
    pub kind: SetKind,
    pub values: Values,
    /// What its files, its example and `--var` give, also for inputs that the module no longer has.
    pub own: Values,
    /// The inputs whose values tfconform chose.
    pub made_up: BTreeSet<String>,
    /// What its example sets although the module has no such input.
    pub stale: Vec<(String, Place)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SetKind {
    /// By `--var-file`.
    Given,
    /// No optional input but those that the engine would load by itself, and those of `--var`.
    Defaults,
    /// In an example or a test.
    Found,
}

pub(crate) struct Inputs<'a> {
    /// The variables that the copy of the module still has.
    variables: &'a Variables,
    /// All that are written, in both revisions if there are two.
    declared: &'a Variables,
    /// The layers below and above each set's own values.
    pub automatic: Values,
    assigned: Values,
    /// One for each variable file, or else one for the defaults and one for each example.
    pub sets: Vec<Arc<InputSet>>,
    pub notes: Vec<String>,
}

impl<'a> Inputs<'a> {
    /// Layers the values as the engine does: `TF_VAR_`, the files that it loads by itself, then a named file, then `--var`.
    ///
    /// `written` are the present revision's variables, also those that its copy does not have.
    pub fn read(
        source: &dyn Source,
        request: &Request,
        declared: &'a Variables,
        [variables, written]: [&'a Variables; 2],
    ) -> Result<Self, Error> {
        let assigned = request.vars.iter().map(|assignment| assign(assignment, declared)).collect::<Result<_, _>>()?;
        let mut inputs =
            Self { variables, declared, automatic: Values::new(), assigned, sets: Vec::new(), notes: Vec::new() };
        inputs.automatic = inputs.read_automatic(source, request)?;

        let names = set_names(&Vec::from_iter(request.var_files.iter().filter_map(|files| files.last().cloned())));
        for (files, name) in request.var_files.iter().zip(names) {
            let mut own = Values::new();
            for path in files {
                own.extend(inputs.read_file(source, path, path)?);
            }
            let title = Vec::from_iter(files.iter().map(|path| path.display().to_string())).join(" and ");
            let set = inputs.set(name, title, SetKind::Given, own);
            inputs.sets.push(Arc::new(set));
        }
        if !request.var_files.is_empty() {
            return Ok(inputs);
        }
        let mut found = if request.only_file.is_none() { examples::of(source, request, written) } else { Vec::new() };
        for Example { name, shown, .. } in found.split_off(found.len().min(MOST_EXAMPLES)) {
            inputs.notes.push(format!("Skipping {name} in {shown}, since at most {MOST_EXAMPLES} examples are tried"));
        }
        let defaults = inputs.defaults(found.iter().flat_map(|it| &it.values));
        inputs.sets.push(Arc::new(defaults));
        for Example { name, shown, values, guessed, stale } in found {
            let names = Vec::from_iter(values.keys().cloned()).join(", ");
            inputs.notes.push(format!("Taking inputs from {shown}: {names}"));
            let is_taken = inputs.sets.iter().any(|set| set.name == name);
            let name = if is_taken { format!("{name}-{}", inputs.sets.len() + 1) } else { name };
            let mut set = inputs.set(name, shown, SetKind::Found, values);
            set.made_up.extend(guessed.into_iter().filter(|name| variables.contains_key(name)));
            set.stale = stale;
            inputs.sets.push(Arc::new(set));
        }
        Ok(inputs)
    }

    /// What the engine would load by itself for the module of `request`.
    pub fn read_automatic(&mut self, source: &dyn Source, request: &Request) -> Result<Values, InputError> {
        let declared = self.declared;
        let from_environment = request.environment.iter().filter(|it| declared.contains_key(&it.name));
        let mut values: Values = from_environment.map(|it| assign(it, declared)).collect::<Result<_, _>>()?;
        self.notes.extend(values.keys().map(|name| format!("Using TF_VAR_{name}, as the engine would")));
        for path in automatic_files(source, &request.absolute) {
            let shown = normalize(&request.folder.join(path.file_name().unwrap_or_default()));
            values.extend(self.read_file(source, &path, &shown)?);
            self.notes.push(format!("Using the values in {}, as the engine would", shown.display()));
        }
        Ok(values)
    }

    /// The set without optional inputs. It takes a required one from `others` before it makes one up.
    pub fn defaults<'v>(&mut self, others: impl Iterator<Item = (&'v String, &'v Arc<str>)>) -> InputSet {
        let mut borrowed = Values::new();
        for (name, value) in others {
            let is_required = self.variables.get(name).is_some_and(|it| it.default.is_none());
            if is_required && !self.automatic.contains_key(name) && !self.assigned.contains_key(name) {
                borrowed.entry(name.clone()).or_insert_with(|| value.clone());
            }
        }
        let has_given = self.automatic.keys().chain(self.assigned.keys()).any(|it| self.variables.contains_key(it));
        let title = if has_given { "the given inputs" } else { "its defaults" };
        let mut set = self.set("defaults".to_owned(), title.to_owned(), SetKind::Defaults, borrowed.clone());
        set.made_up.extend(borrowed.into_keys());
        set
    }

    /// A set with a made-up value for each required input that it lacks.
    fn set(&mut self, name: String, title: String, kind: SetKind, mut own: Values) -> InputSet {
        own.extend(self.assigned.clone());
        let mut made_up = BTreeSet::new();
        for (name, variable) in self.variables.iter().filter(|(_, it)| it.default.is_none()) {
            if !own.contains_key(name) && !self.automatic.contains_key(name) {
                let value = variable.made_up(name);
                self.notes.push(format!("Generating the required input {name} = {value}"));
                own.insert(name.clone(), value.into());
                made_up.insert(name.clone());
            }
        }
        let all = self.automatic.clone().into_iter().chain(own.clone());
        let values = all.filter(|(name, _)| self.variables.contains_key(name)).collect();
        InputSet { name, title, kind, values, own, made_up, stale: Vec::new() }
    }

    fn read_file(&mut self, source: &dyn Source, path: &Path, shown: &Path) -> Result<Values, InputError> {
        let declared = self.declared;
        let file = File::values(Document::decode(shown.display().to_string(), &source.bytes(path)?)?)?;
        let mut values = Values::new();
        for node in file.config.nodes() {
            let place = Place { text: String::new(), ..file.place(node) };
            if node.is_block() {
                let error = InputError::new(format!("a variable file cannot have a `{}` block", node.name));
                return Err(error.hint("write NAME = VALUE").at(&place));
            }
            if let Some(symbol) = node.references().first().filter(|_| !node.expression().contains("for ")) {
                return Err(InputError::new(format!("a variable file cannot refer to `{symbol}`")).at(&place));
            }
            if !declared.contains_key(&node.name) {
                // The engine only warns of this too, since one file often serves several modules.
                self.notes.push(format!("{place}: {}", unknown(&node.name, declared)));
            }
            values.insert(node.name.clone(), node.expression().into());
        }
        Ok(values)
    }
}

fn unknown(name: &str, declared: &Variables) -> InputError {
    let error = InputError::new(format!("the module has no input `{name}`"));
    if declared.is_empty() { error } else { error.hint(suggest(name, declared.keys().map(String::as_str))) }
}

/// As with the engine's `-var`, the value is an expression only if the variable's type is not a primitive one.
fn assign(Assignment { name, value }: &Assignment, declared: &Variables) -> Result<(String, Arc<str>), InputError> {
    let variable = declared.get(name).ok_or_else(|| unknown(name, declared))?;
    let expression = match variable.type_constraint.as_deref() {
        _ if variable.is_bool() && matches!(value.as_str(), "true" | "false") => value.clone(),
        None | Some("string" | "number" | "bool") => quote(value),
        Some(_) => {
            let file = File::values(Document::new(format!("--var {name}"), &format!("{name} = {value}")))?;
            file.config.nodes().first().map(Node::expression).unwrap_or_default()
        }
    };
    Ok((name.clone(), expression.into()))
}

fn stem(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().trim_end_matches(".json").to_owned()
}

/// Whether the engine loads a file by itself, if it is in the root module's folder.
pub(crate) fn is_automatic(path: &Path) -> bool {
    stem(path) == "terraform.tfvars" || stem(path).ends_with(".auto.tfvars")
}

pub(crate) fn automatic_files(source: &dyn Source, folder: &Path) -> Vec<PathBuf> {
    let mut files = source.files(folder, &|path| !is_automatic(path)).unwrap_or_default();
    files.sort_by_key(|path| stem(path) != "terraform.tfvars");
    files
}

/// Each file's stem, with its folder's name where stems are equal, and with a number where those are equal too.
fn set_names(files: &[PathBuf]) -> Vec<String> {
    let last = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let stem = |path: &Path| last(path).trim_end_matches(".json").trim_end_matches(".tfvars").to_owned();
    let mut names: Vec<String> = Vec::new();
    for file in files {
        let is_unique = !stem(file).is_empty() && files.iter().filter(|other| stem(other) == stem(file)).count() == 1;
        let name =
            if is_unique { stem(file) } else { format!("{}-{}", last(file.parent().unwrap_or(file)), stem(file)) };
        names.push(if names.contains(&name) { format!("{name}-{}", names.len() + 1) } else { name });
    }
    names
}
