//! Moves the entries of a scenario that is gone to the one that it has become.

use std::collections::BTreeMap;

use tfconform_core::verdict::ScenarioResult;
use tfconform_core::verdict::fact::Fact;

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
        let mut listed = revised.get(*new_id).into_iter().flatten().flatten();
        if listed.any(|entry| !has_a_generated_reason(entry, results)) {
            continue;
        }
        for (old_id, entries) in &old {
            if lists_findings_of(entries, results) {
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

/// Whether the entries that cover a run list one of its findings.
fn lists_findings_of(entries: &[Entry], results: &[&ScenarioResult]) -> bool {
    results.iter().any(|result| {
        let covering = entries.iter().filter(|entry| entry.covers_result(result));
        let found = result.facts();
        covering.flat_map(|entry| &entry.facts).any(|fact| matches!(fact, Fact::Finding(_)) && found.contains(fact))
    })
}

/// Whether nobody has touched an entry since a blessing of a part of the suite made it.
fn has_a_generated_reason(entry: &Entry, results: &[&ScenarioResult]) -> bool {
    results.iter().filter(|result| entry.covers_result(result)).any(|result| {
        let messages = result.findings.iter().map(|finding| finding.message.as_str());
        let gaps = result.unchecked.iter().filter_map(|unchecked| unchecked.reason.lines().next());
        messages.chain(gaps).any(|reason| reason == entry.reason)
    })
}
