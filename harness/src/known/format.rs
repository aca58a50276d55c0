//! Reads a known-failures file of any format into what it means today.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_saphyr::Spanned;
use tfconform_core::error::InputError;
use tfconform_core::input::yaml::Document;
use tfconform_core::invariant::{Checks, Invariant};
use tfconform_core::spec::version::{Range, Version};
use tfconform_core::verdict::fact::{Fact, Gap};
use tfconform_core::verdict::outcome::Ending;
use tfconform_core::verdict::{ScenarioResult, Signature};

use super::engines::Engines;
use super::migration::{migrate, with_kind};
use super::scope::{EarlierProvider, Scope};
use super::suite::{SuitePaths, WholeSuite};

/// The format that `--bless` writes.
pub(super) const FORMAT: u32 = 4;

/// Entries by scenario id.
pub(super) type Scenarios = BTreeMap<String, Vec<Entry>>;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Contents {
    pub scope: Scope,
    pub suite: SuitePaths,
    pub scenarios: Scenarios,
}

impl Contents {
    /// The listed scenarios that a suite lacks, if all of it is run.
    pub(super) fn missing_from(&self, suite: &WholeSuite) -> Vec<&str> {
        if suite.is_sampled {
            return Vec::new();
        }
        let listed = self.scenarios.iter().filter(|(_, entries)| !entries.is_empty());
        listed.map(|(id, _)| id.as_str()).filter(|id| !suite.has(id)).collect()
    }

    /// The same, but only if the suite has all that the file in the folder `home` was blessed on.
    pub(super) fn gone_from(&self, suite: &WholeSuite, home: &Path) -> Vec<&str> {
        if suite.spans(&self.suite, home) { self.missing_from(suite) } else { Vec::new() }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(rename = "format")]
    _format: IgnoredAny,
    checks: Option<Checks>,
    #[serde(default)]
    upgrade_from: Vec<EarlierProvider>,
    #[serde(default)]
    sweep_cases: BTreeSet<String>,
    #[serde(default)]
    suite: SuitePaths,
    scenarios: Option<BTreeMap<String, Vec<Spanned<Entry>>>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(from = "WrittenEntry")]
pub(super) struct Entry {
    pub provider: String,
    pub versions: Range,
    pub engines: Engines,
    pub reason: String,
    pub link: Option<String>,
    pub facts: BTreeSet<Fact>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenEntry {
    provider: String,
    versions: Range,
    #[serde(default)]
    engines: Engines,
    reason: String,
    link: Option<String>,
    #[serde(default)]
    findings: Vec<Signature>,
    #[serde(default)]
    members: Vec<String>,
    #[serde(default)]
    unchecked: Vec<Gap>,
    #[serde(default)]
    refused: bool,
}

impl From<WrittenEntry> for Entry {
    fn from(written: WrittenEntry) -> Self {
        let WrittenEntry { provider, versions, engines, reason, link, findings, members, unchecked, refused } = written;
        let facts = (findings.into_iter().map(Fact::Finding))
            .chain(members.into_iter().map(Fact::Member))
            .chain(unchecked.into_iter().map(Fact::Unchecked))
            .chain(refused.then_some(Fact::Refused));
        Self { provider, versions, engines, reason, link, facts: facts.collect() }
    }
}

impl Entry {
    pub(super) fn new(provider: &str, versions: Range) -> Self {
        Self {
            provider: provider.to_owned(),
            versions,
            engines: Engines::default(),
            reason: String::new(),
            link: None,
            facts: BTreeSet::new(),
        }
    }

    /// Whether it is for this version of a provider, under any engine.
    pub(super) fn covers(&self, provider: &str, version: &Version) -> bool {
        self.provider == provider && self.versions.contains(version)
    }

    pub(super) fn covers_result(&self, result: &ScenarioResult) -> bool {
        result.subject().is_some_and(|(name, version)| self.covers(name, &version)) && self.engines.covers(result)
    }

    fn check(&self) -> Result<(), InputError> {
        self.provider.parse::<tfconform_core::spec::ProviderName>()?;
        if self.facts.is_empty() {
            return Err(InputError::new("the entry lists no findings").hint("--bless fills them in"));
        }
        Ok(())
    }

    pub(super) fn explanation(&self) -> String {
        let link = self.link.as_ref().map(|link| format!(" ({link})")).unwrap_or_default();
        format!("{}{link}", self.reason.trim())
    }
}

/// The id under which a file lists a result. A sweep's result for a whole type also names its shard.
pub(super) fn id_of(result: &ScenarioResult) -> &str {
    match result.scenario.split_once(" (shard ") {
        Some((label, _)) if result.file.is_empty() => label,
        _ => &result.scenario,
    }
}

/// Whether a result's facts are all in, so that a file can be held against it and blessed with it.
pub(super) fn is_gated(result: &ScenarioResult) -> bool {
    result.is_whole() || matches!(result.ending, Ending::Refused(..))
}

/// Whether a listed signature covers one of a result's that has other words in its error.
pub(super) fn stands_for(result: &ScenarioResult, listed: &Signature, found: &Signature) -> bool {
    // The id of a sweep's finding names its field and its symptom, so the words of the provider's error add nothing.
    let is_reworded = result.tags.iter().any(|tag| tag == tfconform_sweep::TAG)
        && listed.invariant != Invariant::NoCrash
        && listed.error.is_some()
        && *found == Signature { error: found.error.clone(), ..listed.clone() };
    is_reworded || listed.is_start_of(found)
}

/// Reads the format alone, so that a newer file is refused for its format and not for one of its keys.
fn format_of(document: &Document) -> Result<u32, InputError> {
    #[derive(Deserialize)]
    struct Start {
        format: Spanned<u32>,
    }
    let Start { format } = document.parse()?;
    if !(1..=FORMAT).contains(&format.value) {
        let message = format!("this tfconform reads formats 1 to {FORMAT}, not {}", format.value);
        return Err(InputError::new(message).at(&document.place(format.referenced)));
    }
    Ok(format.value)
}

/// The contents as they are written, and the file's format.
pub(super) fn parse_as_written(document: &Document) -> Result<(Contents, u32), InputError> {
    if document.text.lines().map(str::trim).all(|line| line.is_empty() || line.starts_with('#')) {
        return Ok((Contents::default(), FORMAT));
    }
    let format = format_of(document)?;
    let File { checks, upgrade_from, sweep_cases, suite, scenarios: listed, .. } = document.parse()?;
    let mut scenarios = Scenarios::new();
    for (id, entries) in listed.unwrap_or_default() {
        for entry in &entries {
            entry.value.check().map_err(|error| error.at(&document.place(entry.referenced)))?;
        }
        scenarios.insert(id, entries.into_iter().map(|entry| entry.value).collect());
    }
    let scope = Scope::default().union(&Scope { checks, upgrade_from, sweep_cases });
    Ok((Contents { scope, suite, scenarios }, format))
}

/// The contents, and the format that the file is in.
pub(super) fn parse(document: &Document) -> Result<(Contents, u32), InputError> {
    let (mut contents, format) = parse_as_written(document)?;
    for entry in contents.scenarios.values_mut().flatten() {
        entry.facts = std::mem::take(&mut entry.facts).into_iter().map(with_kind).collect();
    }
    let ranges = contents.scenarios.values_mut().flatten().map(|entry| &mut entry.versions).collect();
    migrate(&mut contents.scope, ranges, format);
    Ok((contents, format))
}
