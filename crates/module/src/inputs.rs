//! A module's variables, and the values that variable files and `--var` give them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::variables::{Values, Variables};
use super::{Assignment, Request};
use crate::examples;
use crate::examples::Example;
use tfconform_core::error::{Error, InputError, Place, suggest};
use tfconform_core::hcl::{File, Node, normalize, quote};
use tfconform_core::source::Source;
use tfconform_core::yaml::Document;

/// One complete choice of inputs.
pub(crate) struct InputSet {
    pub name: String,
    /// What messages call it.
    pub title: String,
    pub kind: SetKind,
    pub values: Values,
    /// The required inputs for which nothing gave a value.
    pub made_up: BTreeSet<String>,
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

pub(crate) struct Inputs {
    /// The variables that the copy of the module still has.
    pub variables: Variables,
    /// One for each variable file, or else one for the defaults and one for each example.
    pub sets: Vec<InputSet>,
    pub notes: Vec<String>,
}

impl Inputs {
    /// Layers the values as the engine does: `TF_VAR_`, the files that it loads by itself, then a named file, then `--var`.
    ///
    /// The module is in the first of the two sources, and the named files are in the second. `declared` are the variables
    /// of both revisions, if there are two.
    pub fn read(
        [source, given]: [&dyn Source; 2],
        request: &Request,
        declared: &Variables,
        variables: Variables,
    ) -> Result<Self, Error> {
        let mut inputs = Self { variables, sets: Vec::new(), notes: Vec::new() };
        let from_environment = request.environment.iter().filter(|it| declared.contains_key(&it.name));
        let mut automatic: Values = from_environment.map(|it| assign(it, declared)).collect::<Result<_, _>>()?;
        inputs.notes.extend(automatic.keys().map(|name| format!("Using TF_VAR_{name}, as the engine would")));
        for path in automatic_files(source, &request.absolute) {
            let shown = normalize(&request.folder.join(path.file_name().unwrap_or_default()));
            automatic.extend(inputs.read_file(source, &path, &shown, declared)?);
            inputs.notes.push(format!("Using the values in {}, as the engine would", shown.display()));
        }
        let assigned = request.vars.iter().map(|assignment| assign(assignment, declared));
        let assigned: Values = assigned.collect::<Result<_, _>>()?;

        let layered = |inputs: &Self, own: Values| {
            let all = automatic.clone().into_iter().chain(own).chain(assigned.clone());
            Values::from_iter(all.filter(|(name, _)| inputs.variables.contains_key(name)))
        };
        let names = set_names(&Vec::from_iter(request.var_files.iter().filter_map(|files| files.last().cloned())));
        for (files, name) in request.var_files.iter().zip(names) {
            let own = files
                .iter()
                .map(|path| inputs.read_file(given, path, path, declared))
                .collect::<Result<Vec<_>, _>>()?;
            let title = Vec::from_iter(files.iter().map(|path| path.display().to_string())).join(" and ");
            inputs.add(name, title, SetKind::Given, layered(&inputs, own.into_iter().flatten().collect()));
        }
        if request.var_files.is_empty() {
            let found =
                if request.only_file.is_none() { examples::of(source, request, &inputs.variables) } else { Vec::new() };
            let mut values = layered(&inputs, Values::new());
            let title = if values.is_empty() { "its defaults" } else { "the given inputs" };
            for (name, value) in
                found.iter().flat_map(|it| &it.values).filter(|(name, _)| inputs.variables[*name].default.is_none())
            {
                values.entry(name.clone()).or_insert_with(|| value.clone());
            }
            let borrowed = Vec::from_iter(
                values.keys().filter(|name| !automatic.contains_key(*name) && !assigned.contains_key(*name)).cloned(),
            );
            inputs.add("defaults".to_owned(), title.to_owned(), SetKind::Defaults, values);
            inputs.sets.iter_mut().for_each(|set| set.made_up.extend(borrowed.iter().cloned()));
            for Example { name, shown, values } in found {
                inputs
                    .notes
                    .push(format!("Taking inputs from {shown}: {}", Vec::from_iter(values.keys().cloned()).join(", ")));
                let is_taken = inputs.sets.iter().any(|set| set.name == name);
                let name = if is_taken { format!("{name}-{}", inputs.sets.len() + 1) } else { name };
                inputs.add(name, shown, SetKind::Found, layered(&inputs, values));
            }
        }
        Ok(inputs)
    }

    /// Adds a set, with a made-up value for each required input that it lacks.
    fn add(&mut self, name: String, title: String, kind: SetKind, mut values: Values) {
        let missing = self.variables.iter().filter(|(name, it)| it.default.is_none() && !values.contains_key(*name));
        let made_up = Values::from_iter(missing.map(|(name, it)| (name.clone(), it.made_up(name).into())));
        self.notes.extend(made_up.iter().map(|(name, value)| format!("Making up the required input {name} = {value}")));
        values.extend(made_up.clone());
        self.sets.push(InputSet { name, title, kind, values, made_up: made_up.into_keys().collect() });
    }

    fn read_file(
        &mut self,
        source: &dyn Source,
        path: &Path,
        shown: &Path,
        declared: &Variables,
    ) -> Result<Values, InputError> {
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
fn assign(
    Assignment { name, value }: &Assignment,
    declared: &Variables,
) -> Result<(String, std::sync::Arc<str>), InputError> {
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

fn automatic_files(source: &dyn Source, folder: &Path) -> Vec<PathBuf> {
    let name =
        |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().trim_end_matches(".json").to_owned();
    let is_automatic = |path: &Path| name(path) == "terraform.tfvars" || name(path).ends_with(".auto.tfvars");
    let mut files = source.files(folder, &|path| !is_automatic(path)).unwrap_or_default();
    files.sort_by_key(|path| name(path) != "terraform.tfvars");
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
