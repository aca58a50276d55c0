//! Brings the entries of one scenario in line with what a run showed.
//!
//! Entries keep their positions: one that is removed leaves `None`, and new ones come last.

use std::collections::BTreeSet;

use tfconform_core::fact::Fact;
use tfconform_core::verdict::ScenarioResult;
use tfconform_core::version::{Range, Version};

use super::format::Entry;

/// Follows a module's `moved` blocks, completes the signatures that lack a part, and adds the members of a cause that has none, for all of an entry's
/// versions. `runs` are the results that the entry covers.
pub(super) fn complete(entry: &mut Entry, runs: &[&ScenarioResult]) {
    if let Some(run) = runs.first() {
        entry.facts = std::mem::take(&mut entry.facts).into_iter().map(|fact| fact.moved(&run.moves)).collect();
    }
    let found: Vec<_> = runs.iter().map(|run| run.signatures()).collect();
    let whole = |fact: Fact| match &fact {
        Fact::Finding(listed) if !found.iter().any(|all| all.contains(listed)) => {
            let mut wholes = found.iter().map(|all| Vec::from_iter(all.iter().filter(|it| listed.is_part_of(it))));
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

/// Updates the entries to what one provider version showed.
pub(super) fn revise(entries: &mut Vec<Option<Entry>>, provider: &str, version: &Version, result: &ScenarioResult) {
    let found = result.facts();
    let stays = |listed: &Fact| found.contains(listed) || !result.would_show(listed);
    let (versions, mut unlisted, mut outdated) = (Range::only(version), found.clone(), Vec::new());
    for entry in entries.iter_mut().flatten().filter(|entry| entry.covers(provider, version)) {
        if entry.versions == versions {
            entry.facts.retain(stays);
        }
        if entry.facts.iter().all(stays) {
            unlisted.retain(|fact| !entry.facts.contains(fact));
        } else {
            outdated.push(entry.clone());
            entry.versions.remove(version);
        }
    }
    for entry in entries.iter_mut() {
        entry.take_if(|entry| entry.facts.is_empty());
    }
    for entry in entries.iter_mut().flatten().filter(|entry| entry.provider == provider) {
        if entry.facts.is_subset(&unlisted) {
            entry.versions.insert(version);
            unlisted.retain(|fact| !entry.facts.contains(fact));
        }
    }
    for entry in entries.iter_mut() {
        entry.take_if(|entry| entry.versions.is_empty());
    }
    for mut entry in outdated {
        entry.facts.retain(|fact| unlisted.remove(fact) || (!found.contains(fact) && stays(fact)));
        if !entry.facts.is_empty() {
            entries.push(Some(Entry { versions: versions.clone(), ..entry }));
        }
    }
    add(entries, unlisted, Entry::new(provider, versions), result);
}

/// `blank` names the provider and the version. A cause and what could not be checked each get an entry.
fn add(entries: &mut Vec<Option<Entry>>, facts: BTreeSet<Fact>, blank: Entry, result: &ScenarioResult) {
    let (cause, gaps): (BTreeSet<_>, BTreeSet<_>) =
        facts.into_iter().partition(|fact| matches!(fact, Fact::Finding(_) | Fact::Member(_)));
    let lead = result.findings.first().map(|first| Fact::Finding(first.signature()));
    let has_lead = |entry: &&mut Entry| {
        entry.provider == blank.provider && lead.as_ref().is_some_and(|lead| entry.facts.contains(lead))
    };
    if let Some(first) = result.findings.iter().find(|it| cause.contains(&Fact::Finding(it.signature()))) {
        let (reason, link) = (first.message.clone(), result.links.first().cloned());
        entries.push(Some(Entry { reason, link, facts: cause, ..blank.clone() }));
    } else if !cause.is_empty()
        && let Some(entry) =
            entries.iter_mut().flatten().filter(has_lead).max_by_key(|it| it.versions == blank.versions)
    {
        // A known cause has new members.
        if entry.versions == blank.versions {
            entry.facts.extend(cause);
        } else {
            let new = Entry { versions: blank.versions.clone(), facts: cause, ..entry.clone() };
            entries.push(Some(new));
        }
    }
    if !gaps.is_empty() {
        let first = result.unchecked.iter().find(|it| it.gap().is_some_and(|gap| gaps.contains(&Fact::Unchecked(gap))));
        let why = first.map(|it| it.reason.as_str()).or(result.ending.reason());
        let reason = why.and_then(|why| why.lines().next()).unwrap_or_default().to_owned();
        entries.push(Some(Entry { reason, facts: gaps, ..blank }));
    }
}

/// How surely a sweep's finding stands for the cause that a file lists as `id`, if it may at all.
pub(super) fn kinship(id: &str, gone: &Entry, heir: &ScenarioResult) -> Option<usize> {
    let (field, symptom) = id.rsplit_once('.')?;
    let is_same_finding = |fact: &Fact| match fact {
        Fact::Finding(old) => heir.signatures().iter().any(|new| {
            (old.invariant, &old.path) == (new.invariant, &new.path)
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
    heir.members.iter().filter_map(closeness).max()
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
