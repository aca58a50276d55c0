//! The scenarios of a user's module. Each is written out as files and loaded from them, so a saved one is the one that ran.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Value, json};

use super::load::setup_objects;
use super::{Scenario, Source};
use crate::error::{Error, InputError, Place};
use crate::invariant::Checks;
use crate::module::{Earlier, Module, Origin, Request, TAG};
use crate::object::text;
use crate::policy::Policy;

const BUILT_IN_NAMESPACES: [&str; 4] = ["default", "kube-node-lease", "kube-public", "kube-system"];

/// Reads a module and makes its scenarios.
pub fn of_module(
    source: &dyn Source,
    request: &Request,
    earlier: Option<&Earlier<'_>>,
) -> Result<Vec<Scenario>, Error> {
    let mut module = Module::read(source, request, earlier)?;
    let mut objects = Vec::new();
    for path in &request.setup {
        let document = source.document(path)?;
        objects.extend(
            setup_objects(document.parse_all().map_err(InputError::without_text)?)
                .map_err(|error| error.at(&Place::file(&document.name)))?,
        );
    }
    let (namespaces, contents): (Vec<_>, Vec<_>) = objects.into_iter().partition(|it| it["kind"] == "Namespace");
    let mut missing: BTreeSet<_> = contents.iter().map(|it| text(it, "/metadata/namespace").to_owned()).collect();
    missing.retain(|name| {
        !name.is_empty()
            && !BUILT_IN_NAMESPACES.contains(&name.as_str())
            && !namespaces.iter().any(|it| text(it, "/metadata/name") == name)
    });
    let created = missing.iter().map(|name| format!("Creating the namespace {name}, which the setup objects are in"));
    module.notes.extend(created);

    let (module, setup) = (Arc::new(module), [namespaces, contents].concat());
    let origins =
        module.trials.iter().map(|trial| Origin { module: module.clone(), trial: trial.clone(), setup: setup.clone() });
    Ok(origins.map(|origin| Scenario::from_origin(origin.with_namespaces(&missing))).collect::<Result<_, _>>()?)
}

impl Scenario {
    pub fn from_origin(origin: Origin) -> Result<Self, InputError> {
        let (files, path) = (files(&origin, &Checks::default(), ""), file_name(&origin));
        let whole = Place::file(&origin.module.name);
        // The user has never seen the generated file, so an error cannot point into it.
        let loaded = files.document(&path).and_then(|document| Self::from_document(&files, &path, &document));
        let mut scenario = loaded.map_err(|error| InputError { place: None, ..error }.at(&whole))?;
        scenario.steps.iter_mut().for_each(|step| (step.place, step.policy) = (whole.clone(), Policy::READY));
        Ok(Self { file: whole.file, tags: vec![TAG.to_owned()], origin: Some(origin), ..scenario })
    }
}

fn file_name(origin: &Origin) -> PathBuf {
    format!("{}.yaml", origin.trial.id).into()
}

/// `ID.yaml`, which turns on `checks`, and below `fixtures/ID/` all that it refers to.
pub fn saved_files(origin: &Origin, checks: &Checks) -> BTreeMap<PathBuf, Vec<u8>> {
    files(origin, checks, "  - cluster: { claims: ready, load_balancers: ready }\n")
}

fn files(origin: &Origin, checks: &Checks, first_step: &str) -> BTreeMap<PathBuf, Vec<u8>> {
    let Origin { module, trial, setup } = origin;
    let folder = Path::new("fixtures").join(&trial.id);
    let quoted = |name: &Path| Value::from(folder.join(name).to_string_lossy());
    let own: BTreeMap<_, _> = origin.earlier_at(0).iter().flat_map(|it| &it.files).chain(&module.files).collect();
    let mut files: BTreeMap<_, _> =
        own.iter().map(|(path, bytes)| (folder.join("files").join(path), bytes.to_vec())).collect();

    let mut yaml = format!("name: {}\ndescription: {}\n", json!(trial.id), json!(trial.description));
    if !checks.is_empty() {
        let _ = writeln!(yaml, "checks: {}", json!(checks));
    }
    yaml += "files:\n";
    for entry in own.keys().filter_map(|path| path.iter().next()).collect::<BTreeSet<_>>() {
        let _ = writeln!(yaml, "  - {}", quoted(&Path::new("files").join(entry)));
    }
    if !setup.is_empty() {
        let _ = writeln!(yaml, "setup:\n  - file: {}", quoted("setup.yaml".as_ref()));
        files.insert(
            folder.join("setup.yaml"),
            setup.iter().map(|it| format!("---\n{it:#}\n")).collect::<String>().into(),
        );
    }
    yaml.extend(["steps:\n", first_step]);
    for (index, root) in origin.steps().into_iter().enumerate() {
        let name = PathBuf::from(format!("step-{}.tf", index + 1));
        let _ = writeln!(yaml, "  - apply: {{ file: {} }}", quoted(&name));
        files.insert(folder.join(name), root.into());
    }
    files.insert(file_name(origin), yaml.into());
    files
}
