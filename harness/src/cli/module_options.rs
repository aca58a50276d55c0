//! The options for a user's module, which every command that takes scenarios has.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tfconform_core::error::{Error, Fault, InputError};
use tfconform_core::module::{Assignment, EarlierRevision, Request};
use tfconform_core::scenario::Scenario;
use tfconform_core::spec::ProviderSpec;

use crate::suite::{self, module};

const HEADING: &str = "Module";
const DEFAULT_OUT: &str = "tfconform-out";

#[derive(Clone, Debug, Default, clap::Args)]
pub(crate) struct ModuleOptions {
    /// A file of the module's inputs, in HCL or JSON; repeat to change from each to the next and back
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
    /// Let the module's provisioners, `external` data sources and post-renderers run on this machine
    #[arg(long, help_heading = HEADING)]
    allow_code: bool,
    /// Put unmasked copies of the module, its inputs and its setup files in --out, for a bug report
    #[arg(long, help_heading = HEADING)]
    bundle: bool,
    /// Take each folder for a module, even if it has YAML files that look like scenarios
    #[arg(long = "module", help_heading = HEADING)]
    pub is_certain: bool,
}

impl ModuleOptions {
    /// The scenarios at `paths`, each of which may be a module. `providers` are those that the user has named.
    pub fn load(&self, paths: &[PathBuf], providers: &[ProviderSpec]) -> Result<Vec<Arc<Scenario>>, Error> {
        let (modules, others): (Vec<_>, Vec<_>) =
            paths.iter().cloned().partition(|path| self.is_certain || module::is_module(path));
        let request = Request {
            var_files: self.var_file.clone(),
            vars: self.var.clone(),
            setup: self.setup.clone(),
            allow_code: self.allow_code,
            bundle: self.bundle,
            from: self.from.clone(),
            providers: providers.iter().map(|spec| spec.name.clone()).collect(),
            ..Request::default()
        };
        let mut scenarios =
            if others.is_empty() && !modules.is_empty() { Vec::new() } else { suite::load(&others, &request)? };
        // A saved finding takes `--var` for the values that were not saved.
        let has_stray_var = !self.var.is_empty() && scenarios.iter().all(|scenario| scenario.origin.is_none());
        if modules.is_empty() && (has_stray_var || self.from.is_some() || self.var_file.len() + self.setup.len() > 0) {
            let error = InputError::new("--var-file, --var, --setup and --from are for a module, and no path is one");
            return Err(error
                .hint("give a .tf file, or a module's folder; add --module if that has scenarios too")
                .into());
        }
        for path in &modules {
            for scenario in module::load(path, &request)? {
                if let Some(other) = scenarios.iter().find(|other| other.id == scenario.id) {
                    let message =
                        format!("{} and {} both give a scenario the id `{}`", other.file, scenario.file, scenario.id);
                    return Err(InputError::new(message).hint("test them one at a time").into());
                }
                scenarios.push(Arc::new(scenario));
            }
        }
        Ok(scenarios)
    }
}

/// Moves the default `--out` to a new temporary folder if it would be inside the folder of a module under test.
pub(super) fn keep_outside(out: &mut PathBuf, scenarios: &[Arc<Scenario>]) -> Result<(), Fault> {
    let here = Path::new(".").canonicalize().unwrap_or_default();
    let mut modules = scenarios.iter().filter_map(|scenario| scenario.origin.as_ref()).map(|origin| &origin.module);
    if out == Path::new(DEFAULT_OUT) && modules.any(|module| here.starts_with(module.folder())) {
        let folder = tempfile::Builder::new().prefix(&format!("{DEFAULT_OUT}-")).tempdir();
        *out = folder.map_err(Fault::doing("make a folder for the reports"))?.keep();
    }
    Ok(())
}
