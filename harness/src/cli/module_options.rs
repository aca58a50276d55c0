//! The options for a user's module, which every command that takes scenarios has.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tfconform_core::error::{Error, Fault, InputError};
use tfconform_core::spec::{DEFAULT_ENGINE, EngineSpec, ProviderSpec};
use tfconform_module::{Assignment, EarlierRevision, Engines, Request};

use crate::suite::{self, Loaded, Trials, module};

const HEADING: &str = "Module";
const DEFAULT_OUT: &str = "tfconform-out";

#[derive(Clone, Debug, Default, clap::Args)]
pub(crate) struct ModuleOptions {
    /// A file of the module's inputs, in HCL or JSON, or several as A,B; repeat to change from each set to the next and back
    #[arg(long, value_name = "FILE", help_heading = HEADING)]
    var_file: Vec<PathBuf>,
    /// One input, on top of each variable file; repeat for more
    #[arg(long, value_name = "NAME=VALUE", help_heading = HEADING)]
    var: Vec<Assignment>,
    /// A YAML file of objects that the module expects to exist, such as CRDs; repeat for more
    #[arg(long, value_name = "FILE", help_heading = HEADING)]
    setup: Vec<PathBuf>,
    /// Apply this earlier revision of the module first, and say what the present one does to each object
    #[arg(long, value_name = "DIR|git:REVISION", help_heading = HEADING)]
    from: Option<EarlierRevision>,
    /// Values for the mock, in the mock_resource, mock_data and override_ blocks of Terraform's test files
    #[arg(long, value_name = "FILE", help_heading = HEADING)]
    mocks: Option<PathBuf>,
    /// Take a folder for the remote module or the chart repository at an address; repeat for more
    #[arg(long, value_name = "ADDRESS=DIR", value_parser = source, help_heading = HEADING)]
    source: Vec<(String, PathBuf)>,
    /// The value of terraform.workspace
    #[arg(long, value_name = "NAME", value_parser = workspace, help_heading = HEADING)]
    workspace: Option<String>,
    /// Let the module's provisioners, `external` data sources and post-renderers run on this machine
    #[arg(long, help_heading = HEADING)]
    allow_code: bool,
    /// Write the evidence of scenarios with secrets to --out, and copies of a module and its inputs, all unmasked
    #[arg(long, help_heading = super::help::REPORTS)]
    pub bundle: bool,
    /// Take each folder for a module, even if it has YAML files that look like scenarios
    #[arg(long = "module", help_heading = HEADING)]
    pub is_certain: bool,
    #[arg(skip)]
    engines: Vec<EngineSpec>,
    #[arg(skip)]
    is_offline: bool,
}

fn source(text: &str) -> Result<(String, PathBuf), String> {
    let (address, folder) = text.rsplit_once('=').ok_or("write ADDRESS=DIR")?;
    Ok((
        address.to_owned(),
        Path::new(folder).canonicalize().map_err(|error| format!("cannot read {folder}: {error}"))?,
    ))
}

fn workspace(name: &str) -> Result<String, &'static str> {
    let is_sound =
        name.starts_with(char::is_alphanumeric) && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    is_sound.then(|| name.to_owned()).ok_or("a workspace's name has letters, digits, `-`, `_` and `.`")
}

/// The files of one `--var-file`, whose own name may have a comma.
fn layers(path: &Path) -> Vec<PathBuf> {
    match path.to_str().filter(|_| !path.exists()) {
        Some(names) => names.split(',').map(PathBuf::from).collect(),
        None => vec![path.to_owned()],
    }
}

fn engines(specs: &[EngineSpec]) -> Engines {
    let is_terraform = |spec: &&EngineSpec| match spec {
        EngineSpec::Program(path) => path.file_name().is_some_and(|name| name.to_string_lossy().contains("terraform")),
        other => matches!(other, EngineSpec::Terraform(_)),
    };
    match specs.iter().filter(is_terraform).count() {
        0 => Engines::Tofu,
        count if count == specs.len() => Engines::Terraform,
        _ => Engines::Both,
    }
}

impl ModuleOptions {
    /// Says which engines the run has, and whether they may fetch anything.
    pub fn for_engines(&mut self, specs: &[EngineSpec], is_offline: bool) {
        (self.engines, self.is_offline) = (specs.to_vec(), is_offline);
    }

    /// The scenarios at `paths`, each of which may be a module. `providers` are those that the user has named.
    pub fn load(&self, paths: &[PathBuf], providers: &[ProviderSpec]) -> Result<Loaded, Error> {
        let (modules, others): (Vec<_>, Vec<_>) =
            paths.iter().cloned().partition(|path| self.is_certain || module::is_module(path));
        let from_environment = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
            Some(Assignment {
                name: name.to_str()?.strip_prefix("TF_VAR_")?.to_owned(),
                value: value.into_string().ok()?,
            })
        };
        let request = Request {
            var_files: self.var_file.iter().map(|path| layers(path)).collect(),
            environment: std::env::vars_os().filter_map(from_environment).collect(),
            mocks_file: self.mocks.clone(),
            sources: self.source.clone(),
            workspace: self.workspace.clone(),
            engines: engines(&self.engines),
            fetcher: self.engines.first().cloned().or(DEFAULT_ENGINE.parse().ok()).filter(|_| !self.is_offline),
            vars: self.var.clone(),
            setup: self.setup.clone(),
            allow_code: self.allow_code,
            bundle: self.bundle,
            from: self.from.clone(),
            providers: providers.iter().map(|spec| spec.name.clone()).collect(),
            ..Request::default()
        };
        let mut loaded =
            if others.is_empty() && !modules.is_empty() { Loaded::default() } else { suite::load(&others, &request)? };
        // A saved finding takes `--var` for the values that were not saved.
        let has_stray_var = !self.var.is_empty() && loaded.trials.is_empty();
        if modules.is_empty() && (has_stray_var || self.from.is_some() || self.var_file.len() + self.setup.len() > 0) {
            let error = InputError::new("--var-file, --var, --setup and --from are for a module, and no path is one");
            return Err(error
                .hint("give a .tf file, or a module's folder; add --module if that has scenarios too")
                .into());
        }
        let mut files: BTreeMap<_, _> = loaded.scenarios.iter().map(|it| (it.id.clone(), it.file.clone())).collect();
        for path in &modules {
            for trial in module::load(path, &request)? {
                let scenario = trial.outline();
                if let Some(other) = files.insert(scenario.id.clone(), scenario.file.clone()) {
                    let message =
                        format!("{other} and {} both give a scenario the id `{}`", scenario.file, scenario.id);
                    return Err(InputError::new(message).hint("test them one at a time").into());
                }
                loaded.trials.insert(scenario.id.clone(), trial);
                loaded.scenarios.push(Arc::new(scenario));
            }
        }
        Ok(loaded)
    }
}

/// Moves the default `--out` to a new temporary folder if it would be inside the folder of a module under test.
pub(super) fn keep_outside(out: &mut PathBuf, trials: &Trials) -> Result<(), Fault> {
    let here = Path::new(".").canonicalize().unwrap_or_default();
    let mut modules = trials.values().map(|trial| &trial.module);
    if out == Path::new(DEFAULT_OUT) && modules.any(|module| here.starts_with(module.folder())) {
        let folder = tempfile::Builder::new().prefix(&format!("{DEFAULT_OUT}-")).tempdir();
        *out = folder.map_err(Fault::doing("make a folder for the reports"))?.keep();
    }
    Ok(())
}
