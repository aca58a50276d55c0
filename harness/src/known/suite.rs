//! Where the scenarios of a known-failures file are, by which a gate tells one that is gone from one that it did not run.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;
use tfconform_core::hcl::{normalize, relative};
use tfconform_core::scenario::Scenario;
use tfconform_runner::files::is_hidden;

const BUILT_IN: &str = "built-in";

/// Every scenario at the paths of a run.
#[derive(Clone, Debug)]
pub(crate) struct WholeSuite {
    /// Canonical. There is none for the built-in suite.
    paths: Vec<PathBuf>,
    ids: BTreeSet<String>,
    /// Whether the run takes only some of them, and so has nothing to say about those that are gone.
    pub(super) is_sampled: bool,
}

impl WholeSuite {
    /// `None` if there is a module among them, since the ids of its scenarios depend on the options.
    pub fn of(paths: &[PathBuf], scenarios: &[Arc<Scenario>]) -> Option<Self> {
        if scenarios.iter().any(|scenario| scenario.surroundings.is_some()) {
            return None;
        }
        let paths = paths.iter().map(|path| path.canonicalize().ok()).collect::<Option<_>>()?;
        Some(Self { paths, ids: scenarios.iter().map(|scenario| scenario.id.clone()).collect(), is_sampled: false })
    }

    pub fn sampled(self) -> Self {
        Self { is_sampled: true, ..self }
    }

    pub(super) fn has(&self, id: &str) -> bool {
        self.ids.contains(id)
    }

    /// Whether it is the built-in suite or has a folder, and is not just a few files that someone picked.
    pub(super) fn has_a_folder(&self) -> bool {
        self.paths.is_empty() || self.paths.iter().any(|path| path.is_dir())
    }

    /// As a file in `folder` records it.
    pub(super) fn seen_from(&self, folder: &Path) -> SuitePaths {
        if self.paths.is_empty() {
            return SuitePaths(vec![BUILT_IN.to_owned()]);
        }
        let written = |path: &PathBuf| match relative(folder, path).to_string_lossy().as_ref() {
            "" => ".".to_owned(),
            BUILT_IN => format!("./{BUILT_IN}"),
            other => other.to_owned(),
        };
        SuitePaths(self.paths.iter().map(written).collect())
    }

    /// Whether it has all that is at the recorded paths.
    pub(super) fn spans(&self, recorded: &SuitePaths, folder: &Path) -> bool {
        match recorded.resolved(folder) {
            Some(paths) => is_inside(&paths, &self.paths),
            None => false,
        }
    }

    /// Whether all of it is at the recorded paths.
    pub(super) fn is_part_of(&self, recorded: &SuitePaths, folder: &Path) -> bool {
        match recorded.resolved(folder) {
            Some(paths) => is_inside(&self.paths, &paths),
            None => false,
        }
    }
}

fn is_inside(inner: &[PathBuf], outer: &[PathBuf]) -> bool {
    if inner.is_empty() {
        return outer.is_empty();
    }
    // The search for scenarios does not go into these.
    let is_passed_over = |below: &Path| below.iter().map(Path::new).any(|it| it.ends_with("fixtures") || is_hidden(it));
    inner.iter().all(|path| outer.iter().any(|folder| path.strip_prefix(folder).is_ok_and(|it| !is_passed_over(it))))
}

/// A file's `suite`: `built-in`, or paths that start at the file's own folder. Empty if the file does not say.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
pub(super) struct SuitePaths(pub Vec<String>);

impl SuitePaths {
    /// As [`WholeSuite`] has its paths. `None` if the file does not say.
    fn resolved(&self, folder: &Path) -> Option<Vec<PathBuf>> {
        match &self.0[..] {
            [] => None,
            [only] if only == BUILT_IN => Some(Vec::new()),
            paths => {
                // A folder that is gone was still inside the one above it.
                let resolved = |path: PathBuf| path.canonicalize().unwrap_or_else(|_| normalize(&path));
                Some(paths.iter().map(|path| resolved(folder.join(path))).collect())
            }
        }
    }
}
