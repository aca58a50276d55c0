//! Tells a user's module from a folder of scenarios, and makes its scenarios.

use std::path::{Path, PathBuf};

use serde_json::Value;
use tfconform_core::error::{Error, InputError};
use tfconform_core::hcl::is_configuration;
use tfconform_core::input::yaml::Document;
use tfconform_core::scenario::Source;
use tfconform_module::{Earlier, EarlierRevision, MockFile, Module, ModuleTrial, Request};
use tfconform_runner::files::{Disk, is_hidden};

use super::git::GitRevision;
use crate::suite::remote::WithRemotes;

/// Whether `path` is a configuration file, or a folder that has some and no scenario that could be their user.
pub(crate) fn is_module(path: &Path) -> bool {
    let configurations = Disk.files(path, &|file| !is_configuration(file)).unwrap_or_default();
    let is_skipped = |file: &Path| is_hidden(file) || file.ends_with("tfconform-out");
    configurations.iter().any(|file| is_configuration(file))
        && !Disk.files(path, &is_skipped).unwrap_or_default().iter().any(|file| may_be_scenario(file))
}

/// A file that is not valid YAML may be a template or a scenario with a mistake, whose message must not be lost.
fn may_be_scenario(file: &Path) -> bool {
    let has_steps = |document: Document| match document.parse::<Value>() {
        Ok(value) => value.get("steps").is_some(),
        Err(_) => document.text.lines().any(|line| line.starts_with("steps")),
    };
    file.extension().is_some_and(|it| it.eq_ignore_ascii_case("yaml") || it.eq_ignore_ascii_case("yml"))
        && Disk.document(file).is_ok_and(has_steps)
}

/// The trials of the folder or the single file at `path`. `options` has the inputs.
pub(crate) fn load(path: &Path, options: &Request) -> Result<Vec<ModuleTrial>, Error> {
    let unreadable = |error| InputError::new(format!("cannot read {}: {error}", path.display()));
    let (folder, only_file) = match path.metadata().map_err(unreadable)?.is_dir() {
        true => (path, None),
        false if is_configuration(path) => (path.parent().unwrap_or(path), path.file_name().map(PathBuf::from)),
        false => {
            return Err(
                InputError::new(format!("{} is neither a module's folder nor a .tf file", path.display())).into()
            );
        }
    };
    let absolute = Path::new(".").join(folder).canonicalize().map_err(unreadable)?;
    let mocks = options.mocks_file.as_ref().map(|path| MockFile::read(&Disk, path, &absolute)).transpose()?;
    let mocks = mocks.unwrap_or_default();
    let request =
        Request { folder: folder.to_owned(), absolute: absolute.clone(), only_file, mocks, ..options.clone() };
    let present = WithRemotes::new(&Disk, &request);
    match &request.from {
        None => Module::read(&present, &request, None),
        Some(_) if request.only_file.is_some() => {
            Err(InputError::new("--from is for a module's folder, not for a single file").into())
        }
        Some(EarlierRevision::Folder(folder)) => {
            let unreadable = |error| {
                InputError::new(format!("cannot read {}: {error}", folder.display()))
                    .hint("for a revision, write --from git:REVISION")
            };
            let absolute = folder.canonicalize().map_err(unreadable)?;
            let its_request = Request { absolute: absolute.clone(), ..request.clone() };
            Module::read(
                &present,
                &request,
                Some(&Earlier { source: &WithRemotes::new(&Disk, &its_request), folder: folder.clone(), absolute }),
            )
        }
        Some(EarlierRevision::Git(revision)) => {
            let source = GitRevision::open(&absolute, revision)?;
            // A pull request that adds the module has no users to break.
            let is_new = !source.entries(&absolute).iter().any(|file| is_configuration(file));
            let earlier = Earlier {
                source: &WithRemotes::new(&source, &request),
                folder: Path::new(&format!("git:{revision}")).join(folder.strip_prefix("/").unwrap_or(folder)),
                absolute,
            };
            Module::read(&present, &request, Some(&earlier).filter(|_| !is_new))
        }
    }
}
