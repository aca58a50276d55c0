//! From a scenario's file to a checked [`Scenario`]: everything but its steps.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;
use serde_saphyr::Spanned;

use super::{Action, Scenario, format};
use crate::error::{InputError, Place};
use crate::hcl::secrets::may_have_a_secret;
use crate::hcl::{Config, File, is_configuration};
use crate::input::source::Source;
use crate::input::yaml::Document;
use crate::object::{exported, text};
use crate::scenario::Beside;
use crate::spec::ProviderName;

const MAX_FILES_BYTES: usize = 64 << 20;

/// Reads one scenario and the files that it refers to.
pub(super) struct Loader<'a> {
    pub source: &'a dyn Source,
    pub document: &'a Document,
    pub folder: &'a Path,
}

impl Scenario {
    /// Parses `text` as if it were the file at `path`. It cannot name other files.
    pub fn parse(path: &Path, text: &str) -> Result<Self, InputError> {
        Self::from_document(&BTreeMap::new(), path, &Document::new(path.display().to_string(), text))
    }

    pub fn from_document(source: &dyn Source, path: &Path, document: &Document) -> Result<Self, InputError> {
        let folder = path.parent().unwrap_or(Path::new(""));
        let stem = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let loader = Loader { source, document, folder };
        loader.scenario(stem).map_err(|error| {
            let error = error.at(&Place::file(&document.name));
            // A file that cannot be read does not say which of its lines has a secret.
            if may_have_a_secret(&document.text) { error.without_text() } else { error }
        })
    }
}

impl Loader<'_> {
    fn scenario(self, stem: String) -> Result<Scenario, InputError> {
        let Some(file) = self.document.parse::<Option<format::File>>()? else {
            return Err(InputError::new("the file is empty").hint("a scenario needs `steps`"));
        };
        let id = match &file.name {
            Some(name) if name.value.trim().is_empty() => {
                return Err(InputError::new("`name` is empty").at(&self.place(name)));
            }
            Some(name) => name.value.clone(),
            None => stem,
        };
        let checks = file.checks();
        let mut files = BTreeMap::new();
        for entry in &file.files {
            self.copy(&entry.value, &mut files).map_err(|error| error.at(&self.place(entry)))?;
        }
        check_modules(&files)?;
        let beside = Beside::new(files)?;
        let mut setup = Vec::new();
        for entry in &file.setup {
            setup.extend(self.objects(&entry.value).map_err(|error| error.at(&self.place(entry)))?);
        }
        let has_tfvars = beside.files.keys().any(|path| path.to_string_lossy().contains(".tfvars"));
        let policy = file.cluster.map(|it| it.over(Default::default())).unwrap_or_default();
        let steps = super::steps::load(file.steps, self.source, self.document, self.folder, has_tfvars, policy)?;

        let mut providers: Vec<ProviderName> = Vec::new();
        for (_, name) in
            steps.iter().map(|step| &step.config).chain(beside.modules.values()).flat_map(Config::providers)
        {
            let name = name.parse()?;
            if !providers.contains(&name) {
                providers.push(name);
            }
        }
        providers.sort_by_key(ProviderName::is_utility);
        if providers.is_empty() {
            return Err(InputError::new("no step has a provider's resource in it, so there is nothing to judge"));
        }
        let unused = |name: &str| !providers.iter().any(|used| used.as_str() == name);
        let not_used = |name: &str| InputError::new(format!("the scenario does not use the provider `{name}`"));
        for step in &steps {
            if let Action::Provider(Some(spec)) = &step.action
                && unused(spec.name.as_str())
            {
                return Err(not_used(spec.name.as_str()).at(&step.place));
            }
        }
        if let Some(requires) = &file.requires
            && let Some(name) = requires.value.providers.keys().find(|name| unused(name))
        {
            return Err(not_used(name).at(&self.place(requires)));
        }
        Ok(Scenario {
            id,
            file: self.document.name.clone(),
            description: file.description,
            tags: file.tags,
            links: file.links,
            checks,
            requires: file.requires.map(|requires| requires.value).unwrap_or_default(),
            beside: Arc::new(beside),
            setup,
            steps,
            providers,
            has_own_values: false,
            only_checks: None,
            surroundings: None,
        })
    }

    pub fn place<T>(&self, spanned: &Spanned<T>) -> Place {
        self.document.place(spanned.referenced)
    }

    fn read(&self, file: &str) -> Result<Document, InputError> {
        self.source.document(&self.folder.join(file))
    }

    /// Reads one entry of `files`. Only its last name is kept, so nothing can land outside the work folder.
    fn copy(&self, entry: &str, files: &mut BTreeMap<PathBuf, Vec<u8>>) -> Result<(), InputError> {
        let Some(name) = Path::new(entry).file_name() else {
            return Err(InputError::new(format!("`{entry}` does not end in a name to copy it under")));
        };
        let shown = name.to_string_lossy();
        if is_configuration(Path::new(name)) || shown.starts_with(".terraform") || shown.contains(".tfstate") {
            let error = InputError::new(format!("`{shown}` would become part of the root module or its state"));
            return Err(error.hint("give the configuration with `apply: { file: ... }`"));
        }
        if files.keys().any(|path| path.starts_with(name)) {
            return Err(InputError::new(format!("two entries of `files` are both named `{shown}`")));
        }
        let root = self.folder.join(entry);
        let mut size: usize = files.values().map(Vec::len).sum();
        for path in self.source.files(&root, &|path| path.ends_with(".git") || path.ends_with(".terraform"))? {
            let bytes = self.source.bytes(&path)?;
            size += bytes.len();
            if size > MAX_FILES_BYTES {
                return Err(InputError::new(format!(
                    "`files` holds more than the limit of {} MiB",
                    MAX_FILES_BYTES >> 20
                )));
            }
            let below = path.strip_prefix(&root).unwrap_or(Path::new(""));
            files.insert(Path::new(name).iter().chain(below).collect(), bytes);
        }
        Ok(())
    }

    fn objects(&self, entry: &Value) -> Result<Vec<Value>, InputError> {
        match entry.as_object() {
            Some(map) if map.len() == 1 && !text(entry, "/file").is_empty() => {
                setup_objects(self.read(text(entry, "/file"))?.parse_all().map_err(InputError::without_text)?)
            }
            _ => setup_objects(vec![entry.clone()]),
        }
    }
}

/// Checks the configurations among `files` as the root module is checked.
fn check_modules(files: &BTreeMap<PathBuf, Vec<u8>>) -> Result<(), InputError> {
    for path in files.keys().filter(|path| is_configuration(path)) {
        let file = File::configuration(files.document(path)?)?;
        file.config.check(false).map_err(|error| InputError::new(error).at(&Place::file(file.name())))?;
    }
    Ok(())
}

/// The objects in some YAML documents, each of which may be a `List`.
pub fn setup_objects(documents: Vec<Value>) -> Result<Vec<Value>, InputError> {
    let unlisted = |object: Value| match object.get("items") {
        Some(Value::Array(items)) if text(&object, "/kind") == "List" => items.clone(),
        _ => vec![object],
    };
    let mut objects: Vec<_> = documents.into_iter().filter(|it| !it.is_null()).flat_map(unlisted).collect();
    for object in &mut objects {
        exported::make_portable(object);
        if let Some(key) = ["/apiVersion", "/kind", "/metadata/name"].iter().find(|key| text(object, key).is_empty()) {
            let error = InputError::new(format!("a setup object has no `{}`", key[1..].replace('/', ".")));
            return Err(error.hint("an entry is a Kubernetes object, or `file: PATH`"));
        }
    }
    Ok(objects)
}
