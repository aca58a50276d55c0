//! The scenarios of a user's module. They share its files.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Value, json};

use crate::{Earlier, Module, ModuleTrial, Request, TAG};
use tfconform_core::error::{Error, InputError, Place};
use tfconform_core::hcl::{Config, File};
use tfconform_core::invariant::Checks;
use tfconform_core::object::ObjectId;
use tfconform_core::object::text;
use tfconform_core::policy::Policy;
use tfconform_core::scenario::{Action, Expect, Plans, Scenario, Source, setup_objects};

use tfconform_core::scenario::{Requires, Step};
use tfconform_core::spec::ProviderName;
use tfconform_core::yaml::Document;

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

    let empty = missing.iter().map(|name| ObjectId::of_namespace(name).empty_object());
    let setup: Arc<[Value]> = empty.chain(namespaces).chain(contents).collect();
    module.keep_imports_of(&setup);
    let module = Arc::new(module);
    let trials =
        module.trials.iter().map(|it| ModuleTrial { module: module.clone(), trial: it.clone(), setup: setup.clone() });
    Ok(trials.map(ModuleTrial::outline).collect())
}

impl ModuleTrial {
    /// The scenario that is about to run.
    pub(crate) fn configured(self) -> Result<Scenario, InputError> {
        let (roots, setup) = (self.steps(), self.setup.to_vec());
        let mut scenario = Scenario { setup, ..self.outline() };
        for (step, root) in scenario.steps.iter_mut().zip(roots) {
            // The user has never seen the generated file, so an error cannot point into it.
            let parsed = File::configuration(Document::new("main.tf", &root));
            step.config = parsed.map_err(|error| InputError { place: None, ..error }.at(&step.place))?.config;
        }
        Ok(scenario)
    }

    /// The scenario without its configurations and its setup, which would cost their size again for each input.
    fn outline(self) -> Scenario {
        let (Self { module, trial, .. }, whole) = (&self, Place::file(&self.module.name));
        let step = |_| Step {
            place: whole.clone(),
            action: Action::Apply,
            plans: Plans::Always(1),
            config: Config::default(),
            policy: Policy::READY,
            meanwhile: None,
            written: None,
            expect: Expect::default(),
            fault: None,
            waive: BTreeMap::new(),
        };
        let earlier =
            self.earlier_at(0).into_iter().flat_map(|it| &it.providers).filter(|it| !module.providers.contains(it));
        let mut providers = Vec::from_iter(module.providers.iter().chain(earlier).cloned());
        providers.sort_by_key(ProviderName::is_utility);
        Scenario {
            id: trial.id.clone(),
            file: module.name.clone(),
            description: Some(trial.description.clone()),
            tags: vec![TAG.to_owned()],
            links: Vec::new(),
            requires: Requires::default(),
            checks: Default::default(),
            beside: self.beside().clone(),
            setup: Vec::new(),
            steps: trial.steps.iter().map(step).collect(),
            providers,
            has_own_values: false,
            origin: Some(Arc::new(self)),
        }
    }
}

fn file_name(origin: &ModuleTrial) -> PathBuf {
    format!("{}.yaml", origin.trial.id).into()
}

/// `ID.yaml`, which turns on `checks`, and below `fixtures/ID/` all that it refers to.
pub fn saved_files(origin: &ModuleTrial, checks: &Checks) -> BTreeMap<PathBuf, Vec<u8>> {
    let ModuleTrial { trial, setup, .. } = origin;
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
