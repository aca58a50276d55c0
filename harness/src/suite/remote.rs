//! Finds the remote modules that a user's module calls: in its own `.terraform`, or through the engine's `get`.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;
use tempfile::TempDir;
use tfconform_core::error::{Error, Fault, InputError};
use tfconform_core::event::Events;
use tfconform_core::hcl::{normalize, quote};
use tfconform_core::input::source::{Entry, ModuleCall, ModuleFolder, Source};
use tfconform_core::spec::EngineSpec;
use tfconform_core::spec::version::{Range, Version};
use tfconform_module::Request;
use tfconform_runner::files::Disk;
use tfconform_runner::host;
use tfconform_runner::host::Host;
use tfconform_runner::tools::{Cache, Tools};

/// The name of the one call in a root module that is written to fetch it.
const CALL: &str = "fetched";

/// An entry of the engine's `modules.json`.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Installed {
    key: String,
    source: String,
    dir: PathBuf,
    /// Only a registry's module has one.
    version: Option<String>,
}

impl Installed {
    fn has_a_version_within(&self, limit: &str) -> bool {
        let version = self.version.as_ref().and_then(|version| version.parse::<Version>().ok());
        version.zip(Range::try_from(limit.to_owned()).ok()).is_some_and(|(version, range)| range.contains(&version))
    }
}

/// The module's own files, and beside them those that it takes from elsewhere.
pub(super) struct WithRemotes<'a> {
    own: &'a dyn Source,
    request: &'a Request,
    /// The downloads, each by the source and the version that were asked for. They go when the module has been read.
    fetched: RefCell<BTreeMap<[Option<String>; 2], TempDir>>,
}

impl<'a> WithRemotes<'a> {
    pub fn new(own: &'a dyn Source, request: &'a Request) -> Self {
        Self { own, request, fetched: RefCell::default() }
    }

    fn holder(&self, path: &Path) -> &dyn Source {
        let is_fetched = self.fetched.borrow().values().any(|it| path.starts_with(it.path()));
        let is_given =
            self.request.sources.iter().any(|(_, it)| path.starts_with(it) && !self.request.absolute.starts_with(it));
        if is_fetched || is_given || path.starts_with(self.request.absolute.join(".terraform")) {
            &Disk
        } else {
            self.own
        }
    }

    /// Runs `get` for the one call or, where only the engine can work out its source, for the whole module.
    fn fetch(&self, call: &ModuleCall, spec: &EngineSpec) -> Result<ModuleFolder, Error> {
        let key = [call.source.clone(), call.version.clone().filter(|_| call.source.is_some())];
        let (is_new, mut error) = (!self.fetched.borrow().contains_key(&key), None);
        let mut all = self.fetched.borrow_mut();
        let folder = match all.entry(key) {
            std::collections::btree_map::Entry::Occupied(known) => known.into_mut(),
            std::collections::btree_map::Entry::Vacant(new) => {
                new.insert(TempDir::with_prefix("tfconform-get-").map_err(Fault::doing("make a folder"))?)
            }
        };
        let (data, root) =
            (folder.path().join("data"), if call.source.is_some() { folder.path() } else { &self.request.absolute });
        if is_new {
            let mut options = Vec::new();
            if let Some(source) = &call.source {
                let version = String::from_iter(call.version.iter().map(|it| format!("  version = {}\n", quote(it))));
                host::write(
                    &root.join("main.tf"),
                    format!("module \"{CALL}\" {{\n  source = {}\n{version}}}\n", quote(source)),
                )?;
            } else {
                let files =
                    self.request.var_files.iter().take(1).flatten().filter_map(|it| std::path::absolute(it).ok());
                options.extend(files.map(|it| format!("-var-file={}", it.display())));
                options.extend(self.request.vars.iter().map(|it| format!("-var={}={}", it.name, it.value)));
            }
            error = get(spec, root, &data, &options)?;
        }
        let wanted = if call.source.is_some() { CALL } else { &call.key };
        let cause = || {
            InputError::new(format!("the engine cannot fetch module \"{}\": {}", call.key, error.unwrap_or_default()))
        };
        Ok(installed(root, &data, |it| it.key == wanted).ok_or_else(cause)?)
    }
}

/// Scenarios are loaded before the run has an engine, and outside its tasks.
fn get(spec: &EngineSpec, root: &Path, data: &Path, options: &[String]) -> Result<Option<String>, Error> {
    let work = || {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .map_err(Fault::doing("start a thread"))?;
        let tools = Tools::new(Cache::new(false, Events::new(|_| {}))?, Arc::new(Host::new()?));
        runtime.block_on(async { Ok(tools.get(&tools.engine(spec).await?, root, data, options).await?) })
    };
    std::thread::scope(|scope| scope.spawn(work).join())
        .unwrap_or_else(|_| Err(Fault::Engine("`get` did not end".to_owned()).into()))
}

/// A module that the engine has put below `data` for the module in `root`.
fn installed(root: &Path, data: &Path, is_it: impl Fn(&Installed) -> bool) -> Option<ModuleFolder> {
    let mut manifest: Value = serde_json::from_slice(&Disk.bytes(&data.join("modules/modules.json")).ok()?).ok()?;
    let found = serde_json::from_value::<Vec<Installed>>(manifest["Modules"].take()).ok()?.into_iter().find(is_it)?;
    let (folder, package) = (normalize(&root.join(found.dir)), data.join("modules").join(found.key));
    folder.is_dir().then(|| ModuleFolder { package: Some(package).filter(|it| folder.starts_with(it)), folder })
}

impl Source for WithRemotes<'_> {
    fn bytes(&self, path: &Path) -> Result<Vec<u8>, InputError> {
        self.holder(path).bytes(path)
    }

    fn files(&self, path: &Path, skip: &dyn Fn(&Path) -> bool) -> Result<Vec<PathBuf>, InputError> {
        self.holder(path).files(path, skip)
    }

    fn entries(&self, folder: &Path) -> Vec<PathBuf> {
        self.holder(folder).entries(folder)
    }

    fn entry_at(&self, path: &Path) -> Option<Entry> {
        self.holder(path).entry_at(path)
    }

    fn all_bytes(&self, path: &Path) -> Result<Vec<u8>, InputError> {
        self.holder(path).all_bytes(path)
    }

    fn module(&self, call: &ModuleCall) -> Result<ModuleFolder, InputError> {
        let root = &self.request.absolute;
        // The engine puts its registry's host, or the way to fetch, before a source.
        let is_it = |it: &Installed| {
            it.key == call.key
                && call.source.as_ref().is_some_and(|source| it.source.ends_with(source))
                && call.version.as_ref().is_none_or(|limit| it.has_a_version_within(limit))
        };
        if let Some(found) = installed(root, &root.join(".terraform"), is_it) {
            return Ok(found);
        }
        let hint = format!("give its folder with --source {}=DIR", call.source.as_deref().unwrap_or("ADDRESS"));
        let offline =
            || InputError::new(format!("module \"{}\" is remote, and the run is --offline", call.key)).hint(&hint);
        self.fetch(call, self.request.fetcher.as_ref().ok_or_else(offline)?)
            .map_err(|error| InputError::new(error).hint(hint))
    }
}
