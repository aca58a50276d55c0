//! Finds the scenarios below the given paths and loads them all, or says all that is wrong with them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Scenario;
use super::source::{BUILT_IN_ROOT, Source};
use crate::error::{Error, InputError, Place};

/// Loads the scenarios at or below `paths`, or the built-in suite if there is no path.
pub(crate) fn load(paths: &[PathBuf]) -> Result<Vec<Arc<Scenario>>, Error> {
    let built_in = [PathBuf::from(BUILT_IN_ROOT)];
    let (source, roots) = if paths.is_empty() { (Source::BuiltIn, &built_in[..]) } else { (Source::Disk, paths) };
    let (mut scenarios, mut errors) = (Vec::new(), Vec::new());
    let mut seen = BTreeSet::new();
    let mut files_by_id = BTreeMap::new();
    for root in roots {
        let files = find(source, root).unwrap_or_else(|error| {
            errors.push(error);
            Vec::new()
        });
        // A file that two of the paths lead to is one scenario.
        for file in files.iter().filter(|file| seen.insert(file.canonicalize().unwrap_or_else(|_| file.to_path_buf())))
        {
            match source.document(file).and_then(|document| Scenario::from_document(source, file, &document)) {
                Ok(scenario) => match files_by_id.insert(scenario.id.clone(), scenario.file.clone()) {
                    Some(other) => errors.push(
                        InputError::new(format!("the id `{}` is also that of {other}", scenario.id))
                            .hint("give one of them another `name`")
                            .at(&Place::file(&scenario.file)),
                    ),
                    None => scenarios.push(Arc::new(scenario)),
                },
                Err(error) => errors.push(error),
            }
        }
    }
    if errors.is_empty() { Ok(scenarios) } else { Err(Error::Input(errors)) }
}

fn find(source: Source, root: &Path) -> Result<Vec<PathBuf>, InputError> {
    let mut files = source.files(root, |path| path.ends_with("fixtures"))?;
    let is_yaml =
        |file: &Path| file.extension().is_some_and(|e| e.eq_ignore_ascii_case("yaml") || e.eq_ignore_ascii_case("yml"));
    files.retain(|file| file == root || is_yaml(file));
    if files.is_empty() {
        return Err(InputError::new(format!("there is no .yaml or .yml scenario below {}", root.display())));
    }
    Ok(files)
}
