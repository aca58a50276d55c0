//! Brings the entries in line with a run, for the provider versions that ran and no others.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use tfconform_core::error::{Error, Fault, InputError};
use tfconform_core::input::yaml::Document;
use tfconform_core::spec::version::Version;
use tfconform_core::verdict::ScenarioResult;
use tfconform_core::verdict::fact::Fact;

use super::format::{Contents, Entry, Scenarios, id_of, is_gated, parse};
use super::renames;
use super::revise::{Runs, complete, inherit, kinship, revise};
use super::rewrite::{Revised, rewrite};
use super::scope::Scope;
use super::suite::{SuitePaths, WholeSuite};
use crate::report::replace;

pub(super) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// The folder at which the paths of a file's `suite` start.
pub(super) fn home_of(path: &Path) -> PathBuf {
    let file = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    folder_of(&file).canonicalize().unwrap_or_default()
}

pub(super) fn bless(
    named: &Path,
    results: &[ScenarioResult],
    scope: &Scope,
    suite: Option<&WholeSuite>,
) -> Result<(), Error> {
    let path = named.canonicalize().unwrap_or_else(|_| named.to_owned());
    // It is read anew, and under a lock, since a person or another shard may have changed it during the run.
    let folder = fs::File::open(folder_of(&path)).map_err(Fault::file("open the folder of", &path))?;
    folder.lock().map_err(Fault::file("lock the folder of", &path))?;
    let old = if path.exists() { tfconform_runner::files::read_bytes(&path)? } else { Vec::new() };
    let document = Document::decode(named.display().to_string(), &old)?;
    let (before, _) = parse(&document)?;

    let as_they_are = |(id, entries): (&String, &Vec<Entry>)| (id.clone(), entries.iter().cloned().map(Some).collect());
    let mut revised: Revised = before.scenarios.iter().map(as_they_are).collect();
    let mut agreed = BTreeMap::new();
    let mut conflicts = Vec::new();
    for (subject, runs) in by_subject(results) {
        match Runs::new(&runs).conflict() {
            Some([one, other]) => conflicts.push(conflict(one, other)),
            None => _ = agreed.insert(subject, runs),
        }
    }
    let home = home_of(&path);
    let mut by_id = BTreeMap::<_, Vec<_>>::new();
    for ((id, ..), runs) in &agreed {
        by_id.entry(*id).or_default().extend(runs.iter().copied());
    }
    let gone = suite.map(|suite| before.gone_from(suite, &home)).unwrap_or_default();
    renames::remove_or_follow(&mut revised, &gone, &by_id);
    for (id, entries) in &mut revised {
        for entry in entries.iter_mut().flatten() {
            let of_scenario = agreed.iter().filter(|((it, ..), _)| it == id).flat_map(|(_, runs)| runs);
            let runs: Vec<_> = of_scenario.copied().filter(|run| entry.covers_result(run)).collect();
            complete(entry, &runs);
        }
    }
    for ((id, provider, version), runs) in &agreed {
        revise(revised.entry((*id).to_owned()).or_default(), provider, version, Runs::new(runs));
    }
    let first_runs = agreed.into_iter().map(|(subject, runs)| (subject, runs[0])).collect();
    carry_reasons_over(&before.scenarios, &first_runs, &mut revised);

    let suite = suite_after(&before, &revised, suite, &home);
    if let Some(text) = rewrite(&document, &before.scope.union(scope), suite, &revised)? {
        replace(&path, saved_like(&old, &text).as_bytes()).map_err(Fault::file("write", &path))?;
    }
    if conflicts.is_empty() { Ok(()) } else { Err(Error::Input(conflicts)) }
}

/// The paths that are known to hold every scenario of the revised file, if any are.
fn suite_after(before: &Contents, revised: &Revised, run: Option<&WholeSuite>, home: &Path) -> SuitePaths {
    let listed = || revised.iter().filter(|(_, entries)| entries.iter().any(Option::is_some)).map(|(id, _)| id);
    match run {
        Some(run) if run.is_part_of(&before.suite, home) => before.suite.clone(),
        Some(run) if run.has_a_folder() && listed().all(|id| run.has(id)) => run.seen_from(home),
        // What this run has added may be from anywhere.
        _ if listed().any(|id| !before.scenarios.contains_key(id)) => SuitePaths::default(),
        _ => before.suite.clone(),
    }
}

/// A scenario's id, and the name and version of a provider, which is what an entry is matched by.
type Subject<'a> = (&'a str, &'a str, Version);

/// Where a sweep's id is gone and its cause has another, that one's entry gets the reason and the link.
fn carry_reasons_over(before: &Scenarios, runs: &BTreeMap<Subject<'_>, &ScenarioResult>, revised: &mut Revised) {
    for ((id, provider, version), _) in runs.iter().filter(|(_, run)| run.findings.is_empty()) {
        for gone in before.get(*id).into_iter().flatten().filter(|entry| entry.covers(provider, version)) {
            let peers = runs.iter().filter(|((_, name, other), _)| (name, other) == (provider, version));
            let heirs = peers.filter_map(|((heir_id, ..), heir)| Some((kinship(id, gone, heir)?, *heir_id, *heir)));
            let Some((_, heir_id, heir)) = heirs.max_by_key(|(kinship, ..)| *kinship) else { continue };
            let Some(first) = heir.findings.first() else { continue };
            let lead = Fact::Finding(first.signature());
            let mut entries = revised.get_mut(heir_id).into_iter().flatten().flatten();
            if let Some(entry) = entries.find(|it| it.covers(provider, version) && it.facts.contains(&lead)) {
                inherit(entry, gone, &first.message);
            }
        }
    }
}

/// The text with the byte-order mark and the line ends of the file that it replaces.
fn saved_like(old: &[u8], text: &str) -> String {
    let old = String::from_utf8_lossy(old);
    let mark = if old.starts_with('\u{feff}') { "\u{feff}" } else { "" };
    let line_end = ["\r\n", "\n", "\r"].into_iter().find(|end| old.contains(end)).unwrap_or("\n");
    format!("{mark}{}", text.replace('\n', line_end))
}

fn by_subject(results: &[ScenarioResult]) -> BTreeMap<Subject<'_>, Vec<&ScenarioResult>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for result in results.iter().filter(|result| is_gated(result)) {
        if let Some((provider, version)) = result.subject() {
            groups.entry((id_of(result), provider, version)).or_default().push(result);
        }
    }
    groups
}

fn conflict(one: &ScenarioResult, other: &ScenarioResult) -> InputError {
    let [one_on, other_on] = [one, other].map(|result| result.key()[1..].join(" "));
    InputError::new(format!("`{}` was not blessed: its findings on {one_on} are not those on {other_on}", one.scenario))
        .hint("keep a known-failures file for each, or narrow the scenario with `requires`")
}
