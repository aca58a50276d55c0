//! Brings the entries of one scenario in line with what a run showed.
//!
//! Entries keep their positions: one that is removed leaves `None`, and new ones come last.

use std::collections::BTreeSet;

use tfconform_core::spec::version::{Range, Version};
use tfconform_core::verdict::fact::Fact;
use tfconform_core::verdict::{Finding, ScenarioResult};

use super::engines::Engines;
use super::format::{Entry, stands_for};

/// Follows a module's `moved` blocks, completes the signatures that lack a part, and adds the members of a cause that has none, for all of an entry's
/// versions. `runs` are the results that the entry covers.
pub(super) fn complete(entry: &mut Entry, runs: &[&ScenarioResult]) {
    if let Some(run) = runs.first() {
        entry.facts = std::mem::take(&mut entry.facts).into_iter().map(|fact| fact.moved(&run.moves)).collect();
    }
    let found: Vec<_> = runs.iter().map(|run| run.signatures()).collect();
    let whole = |fact: Fact| match &fact {
        Fact::Finding(listed) if !found.iter().any(|all| all.contains(listed)) => {
            let mut wholes = runs.iter().zip(&found).map(|(run, all)| {
                all.iter().filter(|it| listed.is_part_of(it) || stands_for(run, listed, it)).collect::<Vec<_>>()
            });
            match wholes.find(|wholes| !wholes.is_empty()) {
                Some(wholes) => wholes.into_iter().cloned().map(Fact::Finding).collect(),
                None => vec![fact],
            }
        }
        _ => vec![fact],
    };
    entry.facts = std::mem::take(&mut entry.facts).into_iter().flat_map(whole).collect();
    let leads = |run: &&&ScenarioResult| {
        run.findings.first().is_some_and(|first| entry.facts.contains(&Fact::Finding(first.signature())))
    };
    if !entry.facts.iter().any(|fact| matches!(fact, Fact::Member(_)))
        && let Some(run) = runs.iter().find(leads)
    {
        entry.facts.extend(run.members.iter().cloned().map(Fact::Member));
    }
}

/// A scenario's results with one provider version, on each engine and cluster of a run.
pub(super) struct Runs<'a>(Vec<Run<'a>>);

struct Run<'a> {
    result: &'a ScenarioResult,
    found: BTreeSet<Fact>,
    /// Those of the facts that no entry has been found for yet.
    unlisted: BTreeSet<Fact>,
}

impl Run<'_> {
    fn disproves(&self, fact: &Fact) -> bool {
        !self.found.contains(fact) && self.result.would_show(fact)
    }
}

impl<'a> Runs<'a> {
    pub fn new(results: &[&'a ScenarioResult]) -> Self {
        Self(results.iter().map(|result| Run { result, found: result.facts(), unlisted: result.facts() }).collect())
    }

    /// Two results that differ although no entry could tell them apart, as on two clusters.
    pub fn conflict(&self) -> Option<[&'a ScenarioResult; 2]> {
        for one in &self.0 {
            let engine = Engines::of([one.result]);
            if let Some(other) = self.on(&engine).find(|other| one.found.iter().any(|fact| other.disproves(fact))) {
                return Some([one.result, other.result]);
            }
        }
        None
    }

    fn on(&self, engines: &Engines) -> impl Iterator<Item = &Run<'a>> {
        self.0.iter().filter(|run| engines.covers(run.result))
    }

    /// Whether an entry for these engines may list a fact.
    fn allow(&self, engines: &Engines, fact: &Fact) -> bool {
        !self.on(engines).any(|run| run.disproves(fact))
    }

    /// Whether an entry for these engines may list a fact that none lists yet.
    fn need(&self, engines: &Engines, fact: &Fact) -> bool {
        self.allow(engines, fact) && self.on(engines).any(|run| run.unlisted.contains(fact))
    }

    fn need_anywhere(&self, fact: &Fact) -> bool {
        self.0.iter().any(|run| run.unlisted.contains(fact))
    }

    fn note_as_listed(&mut self, entry: &Entry) {
        for run in self.0.iter_mut().filter(|run| entry.engines.covers(run.result)) {
            run.unlisted.retain(|fact| !entry.facts.contains(fact));
        }
    }

    /// All engines, unless one of them shows that a fact does not hold on it.
    fn engines_for(&self, fact: &Fact) -> Engines {
        if self.allow(&Engines::default(), fact) {
            return Engines::default();
        }
        Engines::of(self.0.iter().filter(|run| run.unlisted.contains(fact)).map(|run| run.result))
    }
}

/// Updates the entries to what one provider version showed.
pub(super) fn revise(entries: &mut Vec<Option<Entry>>, provider: &str, version: &Version, mut runs: Runs<'_>) {
    let versions = Range::only(version);
    keep_for_engines_that_did_not_run(entries, provider, version, &runs);
    let mut outdated = Vec::new();
    for entry in entries.iter_mut().flatten().filter(|entry| entry.covers(provider, version)) {
        if entry.versions == versions {
            entry.facts.retain(|fact| runs.allow(&entry.engines, fact) || runs.need_anywhere(fact));
        }
        if entry.facts.iter().all(|fact| runs.allow(&entry.engines, fact)) {
            runs.note_as_listed(entry);
        } else {
            outdated.push(entry.clone());
            entry.versions.remove(version);
        }
    }
    for entry in entries.iter_mut() {
        entry.take_if(|entry| entry.facts.is_empty());
    }
    for entry in entries.iter_mut().flatten().filter(|entry| entry.provider == provider) {
        if entry.facts.iter().all(|fact| runs.need(&entry.engines, fact)) {
            entry.versions.insert(version);
            runs.note_as_listed(entry);
        }
    }
    for entry in entries.iter_mut() {
        entry.take_if(|entry| entry.versions.is_empty());
    }
    for old in outdated {
        // What is left of it keeps its reason, also where only some engines still show it.
        let mut parts = Vec::new();
        for fact in &old.facts {
            let is_untested = runs.on(&old.engines).all(|run| !run.found.contains(fact) && !run.disproves(fact));
            if is_untested || runs.need(&old.engines, fact) {
                part_for(&mut parts, old.engines.clone()).insert(fact.clone());
            } else if runs.need_anywhere(fact) {
                part_for(&mut parts, runs.engines_for(fact)).insert(fact.clone());
            }
        }
        for (engines, facts) in parts {
            let entry = Entry { versions: versions.clone(), engines, facts, ..old.clone() };
            runs.note_as_listed(&entry);
            entries.push(Some(entry));
        }
    }
    for index in 0..runs.0.len() {
        follow_to_another_version_of_the_engine(entries, provider, version, &mut runs, index);
        let mut parts = Vec::new();
        for fact in &runs.0[index].unlisted {
            part_for(&mut parts, runs.engines_for(fact)).insert(fact.clone());
        }
        for (engines, facts) in parts {
            let new = Entry { engines, facts, ..Entry::new(provider, versions.clone()) };
            runs.note_as_listed(&new);
            add(entries, new, runs.0[index].result);
        }
    }
}

/// Splits each entry that a run disproves, if it also names an engine, or a version of one, that did not run.
fn keep_for_engines_that_did_not_run(
    entries: &mut Vec<Option<Entry>>,
    provider: &str,
    version: &Version,
    runs: &Runs<'_>,
) {
    let mut parts = Vec::new();
    for entry in entries.iter_mut().flatten().filter(|entry| entry.covers(provider, version)) {
        let ran = || runs.on(&entry.engines).map(|run| run.result);
        if let Some(rest) = entry.engines.without(ran())
            && !entry.facts.iter().all(|fact| runs.allow(&entry.engines, fact))
        {
            parts.push(Some(Entry { engines: Engines::of(ran()), ..entry.clone() }));
            entry.engines = rest;
        }
    }
    entries.extend(parts);
}

/// What an entry lists for other versions of a run's engine gets its reason, and stays for that engine alone.
fn follow_to_another_version_of_the_engine(
    entries: &mut Vec<Option<Entry>>,
    provider: &str,
    version: &Version,
    runs: &mut Runs<'_>,
    index: usize,
) {
    let result = runs.0[index].result;
    for old in Vec::from_iter(entries.iter().flatten().filter(|it| it.covers(provider, version)).cloned()) {
        let facts = &old.facts & &runs.0[index].unlisted;
        if old.engines.names_that_of(result) && !facts.is_empty() {
            let new = Entry { versions: Range::only(version), engines: Engines::of([result]), facts, ..old };
            runs.note_as_listed(&new);
            entries.push(Some(new));
        }
    }
}

/// The facts under a key, in a list that keeps its keys in the order in which they came.
fn part_for<K: PartialEq>(parts: &mut Vec<(K, BTreeSet<Fact>)>, key: K) -> &mut BTreeSet<Fact> {
    let index = parts.iter().position(|(other, _)| *other == key).unwrap_or(parts.len());
    if index == parts.len() {
        parts.push((key, BTreeSet::new()));
    }
    &mut parts[index].1
}

/// Lists the facts of `new`, which has no reason yet. Each cause gets an entry, and so does what could not be checked.
fn add(entries: &mut Vec<Option<Entry>>, new: Entry, result: &ScenarioResult) {
    let (causes, gaps): (BTreeSet<_>, BTreeSet<_>) =
        new.facts.iter().cloned().partition(|fact| matches!(fact, Fact::Finding(_) | Fact::Member(_)));
    let findings: Vec<_> =
        result.findings.iter().filter(|it| causes.contains(&Fact::Finding(it.signature()))).collect();
    match findings.first() {
        Some(_) if result.members.is_empty() => add_findings(entries, &new, &findings, result),
        // A sweep's result is one cause.
        Some(first) => {
            let link = result.links.first().cloned();
            entries.push(Some(Entry { reason: first.message.clone(), link, facts: causes, ..new.clone() }));
        }
        None if causes.is_empty() => {}
        None => add_members(entries, Entry { facts: causes, ..new.clone() }, result),
    }
    if !gaps.is_empty() {
        let first = result.unchecked.iter().find(|it| it.gap().is_some_and(|gap| gaps.contains(&Fact::Unchecked(gap))));
        let why = first.map(|it| it.reason.as_str()).or(result.ending.reason());
        let reason = why.and_then(|why| why.lines().next()).unwrap_or_default().to_owned();
        entries.push(Some(Entry { reason, facts: gaps, ..new }));
    }
}

/// The findings that a scenario is about share an entry, with its link. Those of each other check get their own.
fn add_findings(entries: &mut Vec<Option<Entry>>, new: &Entry, findings: &[&Finding], result: &ScenarioResult) {
    let cause = |finding: &Finding| {
        // A scenario that names an optional check is about that one.
        let is_own = result.own_checks.includes(finding.invariant)
            && (finding.invariant.is_optional() || result.own_checks.is_empty());
        let other_check = (!is_own).then_some(finding.invariant);
        (other_check, finding.defect.clone())
    };
    let mut parts = Vec::new();
    for finding in findings {
        part_for(&mut parts, cause(finding)).insert(Fact::Finding(finding.signature()));
    }
    for (key, facts) in parts {
        let Some(first) = findings.iter().find(|finding| cause(finding) == key) else { continue };
        let (other_check, defect) = key;
        // A link that explains a listed finding which still shows is not about a second one.
        let is_taken = |link: &String| {
            entries.iter().flatten().any(|entry| entry.link.as_ref() == Some(link) && entry.covers_result(result))
        };
        let own_link = result.links.first().filter(|link| other_check.is_none() && !is_taken(link));
        let link = defect.and_then(|defect| defect.link).or(own_link.cloned());
        entries.push(Some(Entry { reason: first.message.clone(), link, facts, ..new.clone() }));
    }
}

/// A sweep's known cause has new members.
fn add_members(entries: &mut Vec<Option<Entry>>, new: Entry, result: &ScenarioResult) {
    let Some(lead) = result.findings.first().map(|first| Fact::Finding(first.signature())) else { return };
    let is_for_the_same = |entry: &Entry| entry.versions == new.versions && entry.engines == new.engines;
    let of_the_cause =
        entries.iter_mut().flatten().filter(|it| it.provider == new.provider && it.facts.contains(&lead));
    match of_the_cause.max_by_key(|entry| is_for_the_same(entry)) {
        Some(entry) if is_for_the_same(entry) => entry.facts.extend(new.facts),
        Some(entry) => {
            let sibling = Entry { reason: entry.reason.clone(), link: entry.link.clone(), ..new };
            entries.push(Some(sibling));
        }
        None => {}
    }
}

/// How surely a sweep's finding stands for a cause that a file lists. A greater one is surer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kinship {
    /// So many names at the start of their fields are the same.
    SharedNames(usize),
    SameCause,
}

/// The kinship of a finding with the cause that a file lists as `id`, if they have any.
pub(super) fn kinship(id: &str, gone: &Entry, heir: &ScenarioResult) -> Option<Kinship> {
    let (field, symptom) = id.rsplit_once('.')?;
    let is_same_finding = |fact: &Fact| match fact {
        Fact::Finding(old) => heir.signatures().iter().any(|new| {
            (old.invariant, &old.path) == (new.invariant, &new.path)
                && old.kind.iter().all(|it| new.kind.as_ref() == Some(it))
                && old.error.iter().all(|it| new.error.as_ref() == Some(it))
        }),
        _ => false,
    };
    let closeness = |member: &String| {
        let (other, its_symptom) = member.rsplit_once('.')?;
        let shared = field.split('.').zip(other.split('.')).take_while(|(one, other)| one == other).count();
        let is_nested = [field, other].iter().any(|name| name.split('.').count() == shared);
        let was_member = gone.facts.contains(&Fact::Member(member.clone()));
        let is_alike = shared > 0 && ((is_nested && symptom == its_symptom) || gone.facts.iter().any(is_same_finding));
        (was_member || is_alike).then_some(shared)
    };
    // The sweep has seen that the entry's field has the heir's cause, which says more than a likeness of names.
    let mut same_cause = heir.findings.iter().filter_map(|finding| finding.same_cause.as_ref()).flatten();
    if same_cause.any(|other| other == field) && heir.scenario.rsplit('.').next() == Some(symptom) {
        return Some(Kinship::SameCause);
    }
    heir.members.iter().filter_map(closeness).max().map(Kinship::SharedNames)
}

/// Gives an entry the reason and the link of one that has gone. `own` is the reason that a blessing made up for it.
pub(super) fn inherit(entry: &mut Entry, gone: &Entry, own: &str) {
    if entry.reason == own {
        entry.reason.clone_from(&gone.reason);
    } else if !entry.reason.contains(gone.reason.trim()) {
        entry.reason = format!("{} / {}", entry.reason.trim(), gone.reason.trim());
    }
    match (&entry.link, &gone.link) {
        (Some(kept), Some(other)) if kept != other => entry.reason = format!("{} ({other})", entry.reason.trim()),
        (None, link) => entry.link.clone_from(link),
        _ => {}
    }
}
