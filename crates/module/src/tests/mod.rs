//! Modules in memory. The one under test is at `/repo/app`, which the user calls `app`.

mod campaign;
mod copy;
mod findings;
mod inputs;
mod mocks;
mod recorded;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use super::{Module, ModuleTrial, Request, Trial};
use crate::verdict::Case;

const MAP: &str = "resource \"kubernetes_config_map_v1\" \"m\" {}\n";

#[derive(Debug)]
struct Read {
    module: Arc<Module>,
    trials: Vec<Trial>,
}

impl Read {
    fn of(all: Vec<ModuleTrial>) -> Self {
        Self { module: all[0].module.clone(), trials: all.into_iter().map(|it| it.trial).collect() }
    }

    fn trial(&self, id: &str) -> &Trial {
        self.trials.iter().find(|trial| trial.id == id).unwrap_or_else(|| panic!("there is no trial {id}"))
    }

    fn case(&self, id: &str) -> Case<'_> {
        Case { module: &self.module, trial: self.trial(id), earlier_providers: None, excuses_unavoidable: true }
    }
}

fn request() -> Request {
    Request { folder: "app".into(), absolute: "/repo/app".into(), ..Request::default() }
}

/// `files` have paths from the module's folder, but for variable files that the request names.
fn source(files: &[(&str, &str)], request: &Request) -> BTreeMap<PathBuf, Vec<u8>> {
    let path = |name: &str| match request.var_files.concat().contains(&name.into()) {
        true => name.into(),
        false => tfconform_core::hcl::normalize(&request.absolute.join(name)),
    };
    files.iter().map(|(name, text)| (path(name), (*text).into())).collect()
}

fn read_with(files: &[(&str, &str)], request: &Request) -> Result<Read, String> {
    Module::read(&source(files, request), request, None).map(Read::of).map_err(|error| error.to_string())
}

fn read(files: &[(&str, &str)]) -> Result<Read, String> {
    read_with(files, &request())
}
