//! Modules in memory. The one under test is at `/repo/app`, which the user calls `app`.

mod copy;
mod findings;
mod inputs;

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::{Module, Request};

const MAP: &str = "resource \"kubernetes_config_map_v1\" \"m\" {}\n";

fn request() -> Request {
    Request { folder: "app".into(), absolute: "/repo/app".into(), ..Request::default() }
}

/// `files` have paths from the module's folder, but for variable files that the request names.
fn read_with(files: &[(&str, &str)], request: &Request) -> Result<Module, String> {
    let path = |name: &str| match request.var_files.concat().contains(&name.into()) {
        true => name.into(),
        false => tfconform_core::hcl::normalize(&request.absolute.join(name)),
    };
    let source: BTreeMap<PathBuf, Vec<u8>> = files.iter().map(|(name, text)| (path(name), (*text).into())).collect();
    Module::read(&source, request, None).map_err(|error| error.to_string())
}

fn read(files: &[(&str, &str)]) -> Result<Module, String> {
    read_with(files, &request())
}
