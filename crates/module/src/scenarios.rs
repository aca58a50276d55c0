//! The scenarios of a user's module. They share its files.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Value, json};

use super::expect::Expect;
use super::load::setup_objects;
use super::{Action, Scenario, Source};
use crate::error::{Error, InputError, Place};
use crate::hcl::File;
use crate::invariant::Checks;
use crate::module::{Earlier, Module, Origin, Request, TAG, expected};
use crate::object::text;
use crate::policy::Policy;
use crate::scenario::action::Plans;
use crate::scenario::{Requires, Step};
use crate::spec::ProviderName;
use crate::yaml::Document;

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

    let (setup, missing) =
        ([namespaces, contents].concat(), BTreeSet::from_iter(missing.iter().map(|name| expected::namespace(name))));
    module.keep_imports_of(&setup);
    let module = Arc::new(module);
    let origins =
        module.trials.iter().map(|trial| Origin { module: module.clone(), trial: trial.clone(), setup: setup.clone() });
    Ok(origins.map(|origin| Scenario::from_origin(origin.with_objects(&missing))).collect::<Result<_, _>>()?)
}

impl Scenario {
    pub fn from_origin(origin: Origin) -> Result<Self, InputError> {
        let (Origin { module, trial, setup }, whole) = (&origin, Place::file(&origin.module.name));
        let step = |root: String| {
            // The user has never seen the generated file, so an error cannot point into it.
            let parsed = File::configuration(Document::new("main.tf", &root));
            Ok(Step {
                place: whole.clone(),
                action: Action::Apply,
                plans: Plans::Always(1),
                config: parsed.map_err(|error| InputError { place: None, ..error }.at(&whole))?.config,
                policy: Policy::READY,
                meanwhile: None,
                written: None,
                expect: Expect::default(),
                fault: None,
                waive: BTreeMap::new(),
            })
        };
        let earlier =
            origin.earlier_at(0).into_iter().flat_map(|it| &it.providers).filter(|it| !module.providers.contains(it));
        let mut providers = Vec::from_iter(module.providers.iter().chain(earlier).cloned());
        providers.sort_by_key(ProviderName::is_utility);
        Ok(Self {
            id: trial.id.clone(),
            file: module.name.clone(),
            description: Some(trial.description.clone()),
            tags: vec![TAG.to_owned()],
            links: Vec::new(),
            requires: Requires::default(),
            checks: Checks::default(),
            beside: origin.beside().clone(),
            setup: setup.clone(),
            steps: origin.steps().into_iter().map(step).collect::<Result<_, InputError>>()?,
            providers,
            origin: Some(origin),
        })
    }
}

fn file_name(origin: &Origin) -> PathBuf {
    format!("{}.yaml", origin.trial.id).into()
}

/// `ID.yaml`, which turns on `checks`, and below `fixtures/ID/` all that it refers to.
pub fn saved_files(origin: &Origin, checks: &Checks) -> BTreeMap<PathBuf, Vec<u8>> {
    let Origin { trial, setup, .. } = origin;
    let folder = Path::new("fixtures").join(&trial.id);
    let quoted = |name: &Path| Value::from(folder.join(name).to_string_lossy());
    let own = &origin.beside().files;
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
    yaml += "steps:\n  - cluster: { claims: ready, load_balancers: ready }\n";
    for (index, root) in origin.steps().into_iter().enumerate() {
        let name = PathBuf::from(format!("step-{}.tf", index + 1));
        let _ = writeln!(yaml, "  - apply: {{ file: {} }}", quoted(&name));
        files.insert(folder.join(name), root.into());
    }
    files.insert(file_name(origin), yaml.into());
    files
}
