//! Moves the entries of a scenario that is gone to the one that it has become.

use std::collections::BTreeMap;

use tfconform_core::spec::version::Range;
use tfconform_core::verdict::ScenarioResult;

use super::format::Entry;
use super::rewrite::Revised;

/// Takes out the entries of each scenario that is `gone`. Those of one that was renamed go, whole, to its new id.
///
/// `runs` has each scenario's results.
pub(super) fn remove_or_follow(revised: &mut Revised, gone: &[&str], runs: &BTreeMap<&str, Vec<&ScenarioResult>>) {
    let mut old = BTreeMap::new();
    for id in gone {
        let entries = revised.entry((*id).to_owned()).or_default();
        old.insert(*id, entries.iter_mut().filter_map(Option::take).collect::<Vec<_>>());
    }
    let mut pairs = Vec::new();
    for (new_id, results) in runs {
        let listed: Vec<_> = revised.get(*new_id).into_iter().flatten().flatten().collect();
        for (old_id, entries) in &old {
            let is_replaceable = |entry: &&Entry| is_as_generated(entry, results) && is_part_of(entry, entries);
            if listed.iter().all(is_replaceable) && lists_a_fact_of(entries, results) {
                pairs.push((*old_id, *new_id));
            }
        }
    }
    // Two scenarios can have the same findings, and then only their names tell which is which.
    pairs.sort_by_key(|(old_id, new_id)| strsim::levenshtein(old_id, new_id));
    let mut heirs = Vec::new();
    for (old_id, new_id) in pairs {
        if heirs.contains(&new_id) {
            continue;
        }
        let Some(entries) = old.remove(old_id) else { continue };
        let listed = revised.entry(new_id.to_owned()).or_default();
        listed.fill(None);
        listed.extend(entries.into_iter().map(Some));
        heirs.push(new_id);
    }
}

/// Whether the entries list something that a run shows, for any version of its provider.
fn lists_a_fact_of(entries: &[Entry], results: &[&ScenarioResult]) -> bool {
    results.iter().any(|result| {
        let provider = result.subject().map(|(name, _)| name);
        let found = result.facts();
        entries.iter().any(|entry| Some(entry.provider.as_str()) == provider && !entry.facts.is_disjoint(&found))
    })
}

/// Whether an entry is as a blessing of these results would have made it, so that nobody has touched it.
fn is_as_generated(entry: &Entry, results: &[&ScenarioResult]) -> bool {
    results.iter().any(|result| {
        let messages = result.findings.iter().map(|finding| finding.message.as_str());
        let gaps = result.unchecked.iter().filter_map(|unchecked| unchecked.reason.lines().next());
        let of_defects = result.findings.iter().filter_map(|finding| finding.defect.as_ref()?.link.as_ref());
        result.subject().is_some_and(|(_, version)| entry.versions == Range::only(&version))
            && messages.chain(gaps).any(|reason| reason == entry.reason)
            && entry.link.as_ref().is_none_or(|link| of_defects.chain(&result.links).any(|it| it == link))
    })
}

fn is_part_of(entry: &Entry, others: &[Entry]) -> bool {
    entry.facts.iter().all(|fact| others.iter().any(|other| other.facts.contains(fact)))
}
