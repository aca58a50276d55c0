//! Tells tfconform's reports by their contents, for a folder that has come without its ledger, as from an artifact.

use std::fs::{self, File};
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use tfconform_core::verdict::Results;

use super::{JUNIT, RESULTS, SUMMARY, SWEEP, ledger};
use crate::report::{html, markdown};

/// Whether tfconform wrote the report of this name. An empty file counts too, since replacing it loses nothing.
pub(super) fn is_report(out: &Path, name: &str) -> bool {
    let mut start = Vec::new();
    let read = File::open(out.join(name)).and_then(|file| file.take(4096).read_to_end(&mut start));
    let start = String::from_utf8_lossy(&start);
    let is_marked = || match name {
        // An empty list could be anyone's, so it counts only beside the report that was written just before it.
        RESULTS => results(out).is_some_and(|it| !it.results.is_empty() || is_report(out, JUNIT)),
        JUNIT => start.contains("package=\"tfconform\""),
        SUMMARY => start.starts_with(markdown::MARK),
        SWEEP => start.starts_with(markdown::SWEEP_MARK),
        _ => start.contains(html::MARK),
    };
    read.is_ok() && !out.join(name).is_symlink() && (start.is_empty() || is_marked())
}

fn results(out: &Path) -> Option<Results> {
    serde_json::from_reader(BufReader::new(File::open(out.join(RESULTS)).ok()?)).ok()
}

/// The files in each folder of evidence whose own marker says that the next run removes it. They may hold secrets.
pub(super) fn marked_evidence(out: &Path) -> Vec<PathBuf> {
    let is_marked = |name: &String| {
        let marker = fs::read_to_string(out.join(name).join(ledger::NAME));
        marker.is_ok_and(|text| text.ends_with(&format!("removes this folder, as long as it is named {name}.\n")))
    };
    let folders = results(out).into_iter().flat_map(|it| it.results).filter_map(|it| it.folder).filter(is_marked);
    let entries = folders.flat_map(|name| walkdir::WalkDir::new(out.join(name))).flatten();
    entries.filter_map(|entry| Some(entry.path().strip_prefix(out).ok()?.to_owned())).collect()
}
