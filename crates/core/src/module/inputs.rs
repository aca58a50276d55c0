//! A module's variables, and the values that variable files and `--var` give them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use super::tree::Tree;
use super::{Request, all_or_errors};
use crate::error::{Error, InputError, Place, suggest};
use crate::hcl::{File, Node, normalize, quote};
use crate::source::Source;
use crate::yaml::Document;

/// `NAME=VALUE`, as `--var` takes it.
#[derive(Clone, Debug)]
pub struct Assignment {
    pub name: String,
    pub value: String,
}

impl FromStr for Assignment {
    type Err = InputError;

    fn from_str(text: &str) -> Result<Self, InputError> {
        let (name, value) = text.split_once('=').ok_or_else(|| InputError::new("write NAME=VALUE"))?;
        Ok(Self { name: name.trim().to_owned(), value: value.to_owned() })
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Variable {
    pub place: Place,
    /// An expression, here and in `type_constraint`.
    pub default: Option<String>,
    type_constraint: Option<String>,
    description: Option<String>,
    pub is_sensitive: bool,
}

impl Variable {
    pub fn is_bool(&self) -> bool {
        match &self.type_constraint {
            Some(constraint) => constraint == "bool",
            None => matches!(self.default.as_deref(), Some("true" | "false")),
        }
    }

    /// The lines for it in a variable file that the user is to fill in.
    fn blank(&self, name: &str) -> String {
        let constraint = self.type_constraint.as_deref().unwrap_or("string");
        let value = match constraint.split('(').next().unwrap_or_default().trim() {
            "number" => "0",
            "bool" => "false",
            "list" | "set" | "tuple" => "[]",
            "map" | "object" => "{}",
            _ => "\"\"",
        };
        let about = self.description.iter().flat_map(|text| text.trim().lines()).chain(constraint.lines());
        about.map(|line| format!("# {line}\n")).chain([format!("{name} = {value}\n")]).collect()
    }
}

pub(super) type Variables = BTreeMap<String, Variable>;

/// The expression for each input that is set.
pub(super) type Values = BTreeMap<String, String>;

/// The variables of the module under test. A later block of one name is an override of the earlier.
pub(super) fn variables(tree: &Tree) -> Variables {
    let mut variables = Variables::new();
    for (file, block) in tree.root().blocks("variable") {
        let new = || Variable { place: file.place(block), ..Variable::default() };
        let variable = variables.entry(block.labels().join(".")).or_insert_with(new);
        for setting in &block.children {
            match setting.name.as_str() {
                "default" => variable.default = Some(setting.expression()),
                "type" => {
                    variable.type_constraint =
                        Some(setting.string().map_or_else(|| setting.expression(), str::to_owned))
                }
                "description" => variable.description = setting.string().map(str::to_owned),
                "sensitive" => variable.is_sensitive = setting.reference() == Some("true"),
                _ => {}
            }
        }
    }
    variables
}

/// One complete choice of inputs.
pub(super) struct InputSet {
    pub name: String,
    /// Its variable file, as messages name it.
    pub file: Option<String>,
    pub values: Values,
}

pub(super) struct Inputs {
    /// The variables that the copy of the module still has.
    pub variables: Variables,
    /// One for each variable file, or one for the defaults.
    pub sets: Vec<InputSet>,
    pub notes: Vec<String>,
}

impl Inputs {
    /// Layers the values as the engine does: the files that it loads by itself, then a named file, then `--var`.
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
        let mut automatic = Values::new();
        for path in automatic_files(source, &request.absolute) {
            let shown = normalize(&request.folder.join(path.file_name().unwrap_or_default()));
            automatic.extend(inputs.read_file(source, &path, &shown, declared)?);
            inputs.notes.push(format!("Using the values in {}, as the engine would", shown.display()));
        }
        let assigned = request.vars.iter().map(|assignment| assign(assignment, declared));
        let assigned: Values = assigned.collect::<Result<_, _>>()?;

        let mut layers = Vec::new();
        for (path, name) in request.var_files.iter().zip(set_names(&request.var_files)) {
            layers.push((name, Some(path.display().to_string()), inputs.read_file(given, path, path, declared)?));
        }
        if layers.is_empty() {
            layers.push(("defaults".to_owned(), None, Values::new()));
        }
        for (name, file, own) in layers {
            let mut values: Values = automatic.clone().into_iter().chain(own).chain(assigned.clone()).collect();
            values.retain(|name, _| inputs.variables.contains_key(name));
            inputs.sets.push(InputSet { name, file, values });
        }
        all_or_errors(inputs.sets.iter().filter_map(|set| inputs.missing(set)).collect())?;
        Ok(inputs)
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
            values.insert(node.name.clone(), node.expression());
        }
        Ok(values)
    }

    fn missing(&self, set: &InputSet) -> Option<InputError> {
        let is_missing =
            |(name, variable): &(&String, &Variable)| variable.default.is_none() && !set.values.contains_key(*name);
        let missing: Vec<_> = self.variables.iter().filter(is_missing).collect();
        let (_, first) = missing.first()?;
        let names = missing.iter().map(|(name, _)| format!("`{name}`")).collect::<Vec<_>>().join(", ");
        let blanks = missing.iter().map(|(name, variable)| variable.blank(name)).collect::<Vec<_>>().join("\n");
        let inputs = if missing.len() == 1 { "input" } else { "inputs" };
        let (message, advice) = match &set.file {
            Some(file) => (
                format!("{file} has no value for the required {inputs} {names}"),
                "add these lines to it and fill them in",
            ),
            None => (
                format!("there is no value for the required {inputs} {names}"),
                "save these lines as inputs.tfvars, fill them in, and give --var-file inputs.tfvars",
            ),
        };
        Some(InputError::new(message).hint(format!("{advice}:\n\n{blanks}")).at(&first.place))
    }
}

fn unknown(name: &str, declared: &Variables) -> InputError {
    let error = InputError::new(format!("the module has no input `{name}`"));
    if declared.is_empty() { error } else { error.hint(suggest(name, declared.keys().map(String::as_str))) }
}

/// As with the engine's `-var`, the value is an expression only if the variable's type is not a primitive one.
fn assign(Assignment { name, value }: &Assignment, declared: &Variables) -> Result<(String, String), InputError> {
    let variable = declared.get(name).ok_or_else(|| unknown(name, declared))?;
    let expression = match variable.type_constraint.as_deref() {
        _ if variable.is_bool() && matches!(value.as_str(), "true" | "false") => value.clone(),
        None | Some("string" | "number" | "bool") => quote(value),
        Some(_) => {
            let file = File::values(Document::new(format!("--var {name}"), &format!("{name} = {value}")))?;
            file.config.nodes().first().map(Node::expression).unwrap_or_default()
        }
    };
    Ok((name.clone(), expression))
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
