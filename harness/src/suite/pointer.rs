//! The saved finding of a module. It says where the user's files are, or where their copies are beside it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tfconform_core::error::{Error, Fault, InputError, Place};
use tfconform_core::hcl::{normalize, relative};
use tfconform_core::input::yaml::Document;
use tfconform_core::mask::Mask;
use tfconform_module::{Assignment, Bundle, EarlierRevision, ModuleTrial, Request};

use super::module;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Pointer {
    /// The id of one of the module's scenarios.
    name: String,
    module: Arguments,
}

/// What `tfconform module` was given. Paths start at the folder of the saved file.
#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Arguments {
    path: PathBuf,
    #[serde(default)]
    var_files: Vec<Layers>,
    #[serde(default)]
    vars: Vec<String>,
    /// The inputs that were given by `--var` and are secret.
    #[serde(default)]
    withheld: Vec<String>,
    #[serde(default)]
    setup: Vec<PathBuf>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    from: Option<String>,
    /// Whether the run that found it had `--allow-code`. Anyone can write this file, so it allows nothing.
    #[serde(default)]
    allow_code: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    mocks: Option<PathBuf>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    sources: BTreeMap<String, PathBuf>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    workspace: Option<String>,
}

/// The files of one set of inputs.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Layers {
    One(PathBuf),
    Several(Vec<PathBuf>),
}

impl Layers {
    fn files(&self) -> &[PathBuf] {
        match self {
            Self::One(file) => std::slice::from_ref(file),
            Self::Several(files) => files,
        }
    }
}

impl Pointer {
    /// The text of a file in the folder `below` of `out`.
    pub fn text(origin: &ModuleTrial, mask: &Mask, out: &Path, below: &str) -> Result<String, Fault> {
        let (request, from) =
            (&origin.module.request, out.canonicalize().map_err(Fault::file("find", out))?.join(below));
        let relative = |path: &PathBuf| {
            // The folder alone is resolved, since a file's name, which may be a link's, gives the scenarios their ids.
            let (folder, name) = if path.is_dir() { (Some(&**path), None) } else { (path.parent(), path.file_name()) };
            let folder =
                Path::new(".").join(folder.unwrap_or(path)).canonicalize().map_err(Fault::file("find", path))?;
            Ok::<PathBuf, Fault>(relative(&from, &folder).iter().chain(name).collect())
        };
        let (secret, public): (Vec<_>, Vec<_>) = request
            .vars
            .iter()
            .partition(|it| origin.module.is_sensitive(&it.name) || !mask.is_public_input(&it.value));
        let arguments = Arguments {
            path: relative(&request.only_file.iter().fold(request.absolute.clone(), |at, file| at.join(file)))?,
            var_files: request
                .var_files
                .iter()
                .map(|files| files.iter().map(relative).collect::<Result<_, _>>().map(Layers::Several))
                .collect::<Result<_, _>>()?,
            mocks: request.mocks_file.as_ref().map(relative).transpose()?,
            sources: request
                .sources
                .iter()
                .map(|(address, folder)| Ok((address.clone(), relative(folder)?)))
                .collect::<Result<_, Fault>>()?,
            workspace: request.workspace.clone(),
            vars: public.iter().map(|it| format!("{}={}", it.name, it.value)).collect(),
            withheld: secret.iter().map(|it| it.name.clone()).collect(),
            setup: request.setup.iter().map(relative).collect::<Result<_, _>>()?,
            from: match request.from.as_ref().filter(|_| origin.trial.is_of_revisions() || !request.vars.is_empty()) {
                Some(EarlierRevision::Folder(folder)) => Some(relative(folder)?.display().to_string()),
                other => other.map(ToString::to_string),
            },
            allow_code: request.allow_code,
        };
        Self::write(&origin.trial.id, &arguments)
    }

    /// The file `ID.yaml`, and below `fixtures/ID/` the copies that it points to.
    pub fn bundled(origin: &ModuleTrial) -> Result<Vec<(PathBuf, Vec<u8>)>, Error> {
        let (id, request) = (&origin.trial.id, &origin.module.request);
        let Bundle { mut files, module, earlier, var_files, setup } = Bundle::of(origin);
        let mocks = PathBuf::from("mocks.hcl");
        if request.mocks_file.is_some() {
            files.insert(mocks.clone(), request.mocks.text().into());
        }
        let below = |path: PathBuf| Path::new("fixtures").join(id).join(path);
        let arguments = Arguments {
            path: below(module),
            var_files: var_files.into_iter().map(below).map(Layers::One).collect(),
            setup: setup.into_iter().map(below).collect(),
            from: earlier.map(|folder| below(folder).display().to_string()),
            mocks: request.mocks_file.as_ref().map(|_| below(mocks)),
            workspace: request.workspace.clone(),
            allow_code: request.allow_code,
            ..Arguments::default()
        };
        let pointer = (format!("{id}.yaml").into(), Self::write(id, &arguments)?.into_bytes());
        Ok(files.into_iter().map(|(path, bytes)| (below(path), bytes)).chain([pointer]).collect())
    }

    fn write(id: &str, arguments: &Arguments) -> Result<String, Fault> {
        let arguments = serde_json::to_string_pretty(arguments).map_err(Fault::doing("save the finding"))?;
        Ok(format!(
            "# `tfconform run` on this file repeats the finding, with the module as it is then.\nname: {}\nmodule: {}\n",
            json!(id),
            arguments.replace('\n', "\n  ")
        ))
    }

    /// `None` if the document is something else, such as a scenario.
    pub fn parse(document: &Document) -> Option<Result<Self, InputError>> {
        let keys = document.parse::<Value>().ok()?;
        (keys.get("module").is_some() && keys.get("steps").is_none()).then(|| document.parse())
    }

    /// `file` is where it was read, and `given` has the options of this run.
    pub fn load(self, file: &Path, given: &Request) -> Result<ModuleTrial, Error> {
        let (Self { name, module: arguments }, place) = (self, Place::file(file.display().to_string()));
        let resolved = |path: &PathBuf| tfconform_core::hcl::normalize(&file.with_file_name(path));
        let mut vars = arguments.vars.iter().map(|text| text.parse()).collect::<Result<Vec<Assignment>, _>>()?;
        for input in &arguments.withheld {
            let missing = || {
                InputError::new(format!("the value of `{input}` is secret, so it was not saved"))
                    .hint(format!("give --var {input}=VALUE"))
                    .at(&place)
            };
            vars.push(given.vars.iter().rfind(|it| it.name == *input).ok_or_else(missing)?.clone());
        }
        if arguments.allow_code && !given.allow_code {
            let error = InputError::new("it was found with --allow-code, which a saved finding cannot give");
            return Err(error.hint("give --allow-code if the module's code may run here").at(&place).into());
        }
        let mocks_file = arguments.mocks.as_ref().map(resolved);
        let absolute = |path: &PathBuf| normalize(&std::path::absolute(resolved(path)).unwrap_or_default());
        let saved_sources = arguments.sources.iter().map(|(address, folder)| (address.clone(), absolute(folder)));
        let request = Request {
            var_files: arguments.var_files.iter().map(|it| it.files().iter().map(resolved).collect()).collect(),
            mocks_file,
            sources: given.sources.iter().cloned().chain(saved_sources).collect(),
            workspace: arguments.workspace,
            setup: arguments.setup.iter().map(resolved).collect(),
            vars,
            from: match arguments.from.map(|text| text.parse()).transpose()? {
                Some(EarlierRevision::Folder(folder)) => {
                    Some(EarlierRevision::Folder(Path::new(".").join(resolved(&folder))))
                }
                other => other,
            },
            is_repeat: true,
            ..given.clone()
        };
        let trials = module::load(&Path::new(".").join(resolved(&arguments.path)), &request)?;
        let gone = || InputError::new(format!("the module no longer has the scenario `{name}`")).at(&place).into();
        trials.into_iter().find(|it| it.trial.id == name).ok_or_else(gone)
    }
}
