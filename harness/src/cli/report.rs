//! `tfconform report`

use std::fs;
use std::path::{Component, Path, PathBuf};

use tfconform_core::error::{Error, Fault, InputError, Place};
use tfconform_core::input::yaml::Document;
use tfconform_core::verdict::{Exit, Results};
use tfconform_runner::run::Evidence;

use crate::gate::merge::{Part, merge};
use crate::report::{Console, FINDINGS, Kind, Legend, OutFolder, RESULTS};

#[derive(clap::Args)]
pub(super) struct Report {
    /// The --out folders of the runs to merge
    #[arg(value_name = "DIR", required = true)]
    parts: Vec<PathBuf>,
    #[command(flatten)]
    out: super::session::Out,
}

impl Report {
    pub fn execute(self, console: &Console) -> Result<Exit, Error> {
        let parts = self.parts.iter().map(|folder| self.read(folder)).collect::<Result<Vec<_>, _>>()?;
        let (mut whole, origins) = merge(&parts)?;
        let out = OutFolder::open(&self.out.out, &Vec::from_iter(parts.iter().map(kind_of_findings)))?;
        for (result, part) in whole.results.iter_mut().zip(origins) {
            // results.json may come from a stranger's pull request, so it can name only a folder beside itself.
            let is_beside =
                |name: &String| matches!(Path::new(name).components().collect::<Vec<_>>()[..], [Component::Normal(_)]);
            let files =
                result.folder.take().filter(is_beside).map(|name| files(&part.folder.join(name))).transpose()?;
            if let Some(files) = files.filter(|files| !files.is_empty()) {
                out.save_evidence(result, &files)?;
            }
        }
        for part in &parts {
            out.save_finding(kind_of_findings(part), &files(&part.folder.join(FINDINGS))?)?;
        }
        out.write(&whole)?;
        out.remove_previous()?;
        console.begin(Legend::of(&whole));
        for result in &whole.results {
            console.result(result, &whole, false);
        }
        console.summary(&whole, out.path(), None);
        Ok(whole.exit())
    }

    fn read(&self, folder: &Path) -> Result<Part, InputError> {
        let file = folder.join(RESULTS);
        let unreadable = |error| {
            InputError::new(format!("cannot read {}: {error}", file.display())).hint("give the --out folder of a run")
        };
        let document = Document::decode(file.display().to_string(), &fs::read(&file).map_err(unreadable)?)?;
        if folder.canonicalize().ok() == self.out.out.canonicalize().ok() {
            return Err(
                InputError::new(format!("{} is both read and written", folder.display())).hint("give another --out")
            );
        }
        let results: Results = serde_json::from_str(&document.text).map_err(|error| {
            let place = Place::within(&document.name, &document.text, error.line(), error.column());
            InputError::new(format!("these are not tfconform's results: {error}")).at(&place)
        })?;
        if results.format != Results::FORMAT {
            let message = format!("this tfconform reads format {}, not {}", Results::FORMAT, results.format);
            return Err(InputError::new(message).at(&Place::file(document.name)));
        }
        Ok(Part { folder: folder.to_owned(), results })
    }
}

fn kind_of_findings(part: &Part) -> Kind {
    if part.results.coverage.is_some() { Kind::SweepFinding } else { Kind::ModuleFinding }
}

/// The files below a folder, if it is there. Links are not followed.
fn files(folder: &Path) -> Result<Evidence, Fault> {
    if !folder.symlink_metadata().is_ok_and(|metadata| metadata.is_dir()) {
        return Ok(Vec::new());
    }
    let mut files = Vec::new();
    for entry in walkdir::WalkDir::new(folder) {
        let entry = entry.map_err(Fault::doing("read the evidence"))?;
        if let Ok(name) = entry.path().strip_prefix(folder)
            && entry.file_type().is_file()
        {
            files.push((name.to_owned(), fs::read(entry.path()).map_err(Fault::file("read", entry.path()))?));
        }
    }
    Ok(files)
}
