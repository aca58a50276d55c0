//! The one owner of the `--out` folder, which may also hold the user's own files.

mod ledger;
mod marks;

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};
use std::sync::Mutex;

use tfconform_core::error::{Error, Fault, InputError};
use tfconform_core::verdict::{Results, ScenarioResult};
use tfconform_runner::sync::lock;

use super::{html, junit, markdown};
pub(crate) use ledger::Kind;
use ledger::Ledger;

pub(crate) const FINDINGS: &str = "findings";
pub(crate) const RESULTS: &str = "results.json";
const JUNIT: &str = "junit.xml";
const SUMMARY: &str = "summary.md";
const PAGE: &str = "index.html";
const SWEEP: &str = "sweep.md";
const PREVIOUS: &str = "previous";
const REPORTS: [&str; 4] = [JUNIT, RESULTS, SUMMARY, PAGE];
const LONGEST_NAME: usize = 100;
const NOT_ENDED: &str = "the run has not ended";

/// Files by their paths from some folder.
pub(crate) type Files = [(PathBuf, Vec<u8>)];

#[derive(Debug)]
pub(crate) struct OutFolder {
    path: PathBuf,
    ledger: Mutex<Ledger>,
    /// The name of the folder that has the last run's files until this run has ended.
    previous: String,
    /// Those files, by the path and the kind that they had.
    set_aside: Vec<(PathBuf, Kind)>,
}

/// `stem`, `stem-2` and so on.
fn names(stem: &str) -> impl Iterator<Item = String> {
    std::iter::once(stem.to_owned()).chain((2_u64..).map(move |number| format!("{stem}-{number}")))
}

impl OutFolder {
    /// Takes the folder for a run that `replaces` these findings as well as the reports.
    ///
    /// The last run's files are set aside, and reports that say "no verdict" take their place. So whenever this run
    /// is killed, nobody can take an earlier "Passed" for its own, and nothing is lost.
    pub fn open(path: &Path, replaces: &[Kind]) -> Result<Self, Error> {
        let unusable =
            |error| InputError::new(format!("cannot write to {}: {error}", path.display())).hint("give another --out");
        fs::create_dir_all(path).map_err(unusable)?;
        let mut ledger = Ledger::open(path).map_err(unusable)?;
        let sweep = replaces.contains(&Kind::SweepFinding).then_some((SWEEP, Kind::SweepFinding));
        let pages: Vec<_> = REPORTS.map(|name| (name, Kind::Report)).into_iter().chain(sweep).collect();
        let is_foreign = |name: &str| !ledger.is_free(name.as_ref()) && !marks::is_report(path, name);
        if let Some((name, _)) = pages.iter().find(|(name, _)| is_foreign(name)) {
            let message = format!("{} is in the way, and tfconform did not write it", path.join(name).display());
            return Err(InputError::new(message).hint("move it, or give another --out").into());
        }
        let evidence = marks::marked_evidence(path).into_iter().map(|file| (file, Kind::Report));
        for (file, kind) in pages.iter().map(|(name, kind)| (name.into(), *kind)).chain(evidence) {
            ledger.adopt(&file, kind).map_err(unusable)?;
        }

        let previous = names(PREVIOUS).find(|name| path.join(name).symlink_metadata().is_err()).unwrap_or_default();
        let mut set_aside = Vec::new();
        for kind in [Kind::Report].iter().chain(replaces) {
            for file in ledger.listed(*kind) {
                // A report that was edited has to make room too. It is never removed from there.
                if ledger.owns(&file) || pages.iter().any(|(name, _)| file == Path::new(name)) {
                    ledger.rename(&file, &Path::new(&previous).join(&file), Kind::Previous).map_err(unusable)?;
                    set_aside.push((file, *kind));
                }
            }
        }
        let out = Self { path: path.to_owned(), ledger: Mutex::new(ledger), previous, set_aside };
        out.write_so_far(&mut Results::default())?;
        Ok(out)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Where the last run's files are, if it left any.
    pub fn previous(&self) -> Option<PathBuf> {
        (!self.set_aside.is_empty()).then(|| self.path.join(&self.previous))
    }

    /// Puts the folder back as it was, for a run that is refused.
    pub fn restore(&self) -> Result<(), Fault> {
        let mut ledger = lock(&self.ledger);
        ledger.remove_all(Kind::Report).map_err(Fault::file("clear", &self.path))?;
        for (file, kind) in &self.set_aside {
            ledger.rename(&Path::new(&self.previous).join(file), file, *kind).map_err(Fault::file("put back", file))?;
        }
        Ok(())
    }

    /// Removes what earlier runs left, once this one has got to its end.
    pub fn remove_previous(&self) -> Result<(), Fault> {
        lock(&self.ledger).remove_all(Kind::Previous).map_err(Fault::file("clear", &self.path))
    }

    /// Gives a result a folder of its own.
    pub fn save_evidence(&self, result: &mut ScenarioResult, files: &Files) -> Result<(), Fault> {
        let plain = |c: char| if c.is_ascii_alphanumeric() || "_.".contains(c) { c } else { '-' };
        let stem: String = result.scenario.chars().map(plain).take(LONGEST_NAME).collect();
        let stem = Some(stem.trim_matches(['.', '-'])).filter(|stem| !stem.is_empty()).unwrap_or("scenario");
        let is_reserved = |name: &str| {
            REPORTS.iter().chain(&[FINDINGS, SWEEP, PREVIOUS]).any(|reserved| name.eq_ignore_ascii_case(reserved))
        };
        let is_unused = |name: &String| !is_reserved(name) && self.path.join(name).symlink_metadata().is_err();
        let name = names(stem).find(is_unused).unwrap_or_default();
        for (file, contents) in files {
            self.put(&Path::new(&name).join(inside(file)), Kind::Report, contents)?;
        }
        result.folder = Some(name);
        Ok(())
    }

    /// Writes files that refer to one another to `findings/`, or beside it if one of the user's is in their way.
    /// Returns that folder.
    pub fn save_finding(&self, kind: Kind, files: &Files) -> Result<PathBuf, Fault> {
        let has_room = |name: &String| {
            let ledger = lock(&self.ledger);
            self.path.join(name).symlink_metadata().is_err()
                || files.iter().all(|(file, _)| ledger.is_free(&Path::new(name).join(inside(file))))
        };
        let name = names(FINDINGS).find(has_room).unwrap_or_default();
        for (file, contents) in files {
            let file = Path::new(&name).join(inside(file));
            self.put(&file, kind, contents)?;
            if contents.starts_with(b"#!") {
                let file = self.path.join(file);
                fs::set_permissions(&file, Permissions::from_mode(0o755)).map_err(Fault::file("write", &file))?;
            }
        }
        Ok(self.path.join(name))
    }

    /// Returns the page's path.
    pub fn write_sweep(&self, page: &str) -> Result<PathBuf, Fault> {
        self.put(SWEEP.as_ref(), Kind::SweepFinding, page.as_bytes()).map(|()| self.path.join(SWEEP))
    }

    /// Writes the reports of a run that goes on.
    pub fn write_so_far(&self, results: &mut Results) -> Result<(), Fault> {
        results.incomplete.push(NOT_ENDED.to_owned());
        let written = self.write(results);
        results.incomplete.pop();
        written
    }

    pub fn write(&self, results: &Results) -> Result<(), Fault> {
        let json = serde_json::to_string_pretty(results).map_err(Fault::doing("write results.json"))?;
        self.put(JUNIT.as_ref(), Kind::Report, &junit::render(results)?)?;
        self.put(RESULTS.as_ref(), Kind::Report, (json + "\n").as_bytes())?;
        self.put(SUMMARY.as_ref(), Kind::Report, markdown::render(results).as_bytes())?;
        let sweep_files = lock(&self.ledger).listed(Kind::SweepFinding);
        self.put(PAGE.as_ref(), Kind::Report, html::render(results, &sweep_files)?.as_bytes())
    }

    fn put(&self, file: &Path, kind: Kind, contents: &[u8]) -> Result<(), Fault> {
        lock(&self.ledger).write(file, kind, contents).map_err(Fault::file("write", &self.path.join(file)))
    }
}

fn inside(file: &Path) -> PathBuf {
    file.components().filter(|part| matches!(part, Component::Normal(_))).collect()
}

/// Writes a file so that a reader sees the old contents or the new, and never a part.
pub(crate) fn replace(file: &Path, contents: &[u8]) -> io::Result<()> {
    let permissions = file.metadata().map_or_else(|_| Permissions::from_mode(0o666), |old| old.permissions());
    let folder = file.parent().unwrap_or(Path::new("."));
    let mut new = tempfile::Builder::new().prefix(ledger::NAME).permissions(permissions).tempfile_in(folder)?;
    new.write_all(contents)?;
    new.persist(file)?;
    Ok(())
}

#[cfg(test)]
mod tests;
