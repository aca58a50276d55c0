//! Finds the scenarios below the given paths and loads them all, or says all that is wrong with them.

mod built_in;
mod git;
pub(crate) mod module;
pub(crate) mod pointer;
mod remote;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tfconform_core::error::{Error, InputError, Place};
use tfconform_core::scenario::{Scenario, Source};
use tfconform_module::{ModuleTrial, Request};
use tfconform_runner::files::{Disk, is_hidden};

use built_in::{BUILT_IN_ROOT, BuiltIn};
use pointer::Pointer;

/// The trial behind each scenario of a module, by the scenario's id.
pub(crate) type Trials = BTreeMap<String, ModuleTrial>;

#[derive(Debug, Default)]
pub(crate) struct Loaded {
    /// Those of a module are outlines.
    pub scenarios: Vec<Arc<Scenario>>,
    pub trials: Trials,
}

/// Loads the scenarios at or below `paths`, or the built-in suite if there is no path.
///
/// `options` are for the modules that saved findings point to.
pub(crate) fn load(paths: &[PathBuf], options: &Request) -> Result<Loaded, Error> {
    let built_in = [PathBuf::from(BUILT_IN_ROOT)];
    let (source, roots): (&dyn Source, _) = if paths.is_empty() { (&BuiltIn, &built_in[..]) } else { (&Disk, paths) };
    let (mut loaded, mut errors) = (Loaded::default(), Vec::new());
    let mut visited = BTreeSet::new();
    let mut files_by_id = BTreeMap::new();
    for root in roots {
        let files = find(source, root).unwrap_or_else(|error| {
            errors.push(error);
            Vec::new()
        });
        // A file that two of the paths lead to is one scenario.
        for file in
            files.iter().filter(|file| visited.insert(file.canonicalize().unwrap_or_else(|_| file.to_path_buf())))
        {
            match load_one(source, file, options) {
                Ok((scenario, trial)) => match files_by_id.insert(scenario.id.clone(), scenario.file.clone()) {
                    Some(other) => errors.push(
                        InputError::new(format!("the id `{}` is also that of {other}", scenario.id))
                            .hint("give one of them another `name`")
                            .at(&Place::file(&scenario.file)),
                    ),
                    None => {
                        loaded.trials.extend(trial.map(|trial| (scenario.id.clone(), trial)));
                        loaded.scenarios.push(Arc::new(Scenario { has_own_values: paths.is_empty(), ..scenario }));
                    }
                },
                Err(Error::Input(more)) => errors.extend(more),
                Err(fault) => return Err(fault),
            }
        }
    }
    if errors.is_empty() { Ok(loaded) } else { Err(Error::Input(errors)) }
}

fn load_one(source: &dyn Source, file: &Path, options: &Request) -> Result<(Scenario, Option<ModuleTrial>), Error> {
    let document = source.document(file)?;
    match Pointer::parse(&document) {
        Some(pointer) => pointer?.load(file, options).map(|trial| (trial.outline(), Some(trial))),
        None => Ok((Scenario::from_document(source, file, &document)?, None)),
    }
}

fn find(source: &dyn Source, root: &Path) -> Result<Vec<PathBuf>, InputError> {
    let mut files = source.files(root, &|path| path.ends_with("fixtures") || is_hidden(path))?;
    let is_yaml =
        |file: &Path| file.extension().is_some_and(|e| e.eq_ignore_ascii_case("yaml") || e.eq_ignore_ascii_case("yml"));
    files.retain(|file| file == root || is_yaml(file));
    if files.is_empty() {
        return Err(InputError::new(format!("there is no .yaml or .yml scenario below {}", root.display())));
    }
    Ok(files)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn load(paths: &[PathBuf]) -> Result<Vec<Arc<Scenario>>, Error> {
        super::load(paths, &Request::default()).map(|loaded| loaded.scenarios)
    }

    const APPLY: &str = "steps:\n  - apply: |\n      resource \"kubernetes_x\" \"y\" {\n        n = 1\n      }\n";

    #[test]
    fn hidden_files_are_passed_over_unless_they_are_named_or_belong_to_a_chart() {
        let folder = tempfile::Builder::new().prefix(".hidden").tempdir().unwrap();
        let at = |name: &str| folder.path().join(name);
        for (name, text) in [
            ("a.yaml", format!("files: [fixtures/]\n{APPLY}")),
            ("._a.yaml", "\0\u{5}\u{16}".to_owned()),
            (".b.yaml", APPLY.to_owned()),
            (".github/ci.yml", "on: push".to_owned()),
            ("fixtures/.helmignore", String::new()),
        ] {
            tfconform_runner::host::write(&at(name), text).unwrap();
        }
        for lock in [".#a.yaml", "fixtures/.#values.yaml"] {
            std::os::unix::fs::symlink("user@host.1234", at(lock)).unwrap();
        }
        let loaded = load(&[at(""), at(".b.yaml")]).unwrap();
        assert_eq!(loaded.iter().map(|scenario| scenario.beside.files.len()).collect::<Vec<_>>(), [1, 0]);

        std::os::unix::fs::symlink("gone.yaml", at("c.yaml")).unwrap();
        assert!(load(&[at("")]).unwrap_err().to_string().contains("c.yaml"));
    }

    #[test]
    fn a_suite_skips_fixtures_reads_windows_files_and_refuses_a_duplicate_id() {
        let folder = tempfile::tempdir().unwrap();
        let root = [folder.path().to_owned()];
        fs::create_dir_all(root[0].join("fixtures/chart")).unwrap();
        fs::write(root[0].join("fixtures/chart/Chart.yaml"), "name: x").unwrap();
        fs::write(root[0].join("fixtures/a.tf"), "\u{feff}resource \"kubernetes_x\" \"y\" {\r\n n = 1\r\n}").unwrap();
        fs::write(
            root[0].join("a.yml"),
            "\u{feff}files: [fixtures/chart/]\r\nsteps:\r\n- apply: {file: fixtures/a.tf}",
        )
        .unwrap();
        let loaded = load(&[root[0].clone(), root[0].join("a.yml")]).unwrap();
        assert_eq!(loaded.len(), 1);
        assert_eq!(loaded[0].steps[0].config, Scenario::parse(Path::new("s.yaml"), APPLY).unwrap().steps[0].config);
        assert_eq!(loaded[0].beside.files.keys().collect::<Vec<_>>(), [Path::new("chart/Chart.yaml")]);

        fs::write(root[0].join("b.yaml"), format!("name: a\n{APPLY}")).unwrap();
        assert!(load(&root).unwrap_err().to_string().contains("the id `a` is also that of"));
    }
}
