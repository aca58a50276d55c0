//! Reads from one candidate which field is at fault, and what tells its cause from others with that symptom.

use tfconform_core::invariant::Invariant;
use tfconform_core::verdict::Finding;

use crate::cases::target::Target;
use crate::schema::field::Field;
use crate::schema::path::{names, stem};
use crate::search::candidate::{Candidate, identity, normalized_message};
use crate::symptom::Symptom;

/// The path of the field that the candidate's finding points at. It need not be the field of its case: every case
/// inside a block shows the defect of a sibling that is wrong whenever the block is there.
pub(crate) fn blamed_field(target: &Target, candidate: &Candidate) -> Vec<String> {
    let own = &candidate.built.case.path;
    let path = candidate.finding.path.as_deref().unwrap_or_default();
    let found_at = names(path);
    let in_schema = || longest_match(&target.root, &found_at, |a, b| a == b).0;
    // A finding at a block around the field says no more than the case does.
    let says_more = |field: &Vec<String>| !own.starts_with(field);
    let blamed = match candidate.symptom {
        Symptom::NeverSettles => Some(in_schema()),
        symptom if symptom.is_live() || (symptom.names_a_value() && path.starts_with('/')) => {
            live_field(target, &found_at).filter(says_more)
        }
        symptom if symptom.names_a_value() => Some(in_schema()).filter(says_more),
        _ => None,
    };
    blamed.filter(|path| !path.is_empty()).unwrap_or_else(|| own.clone())
}

/// The innermost field that the names of a path lead to, whether that is in a resource or in its object.
pub(crate) fn named_field(target: &Target, names: &[String]) -> Option<Vec<String>> {
    let (exact, is_whole) = longest_match(&target.root, names, |a, b| a == b);
    let found = match live_field(target, names) {
        Some(field) if !is_whole => field,
        _ if is_whole => exact,
        // The API may have another name for the field itself, and the blocks around it would take the blame.
        _ => return None,
    };
    (!found.is_empty()).then_some(found)
}

/// The field behind a path in the live object, if the names are alike all the way.
pub(super) fn live_field(target: &Target, names: &[String]) -> Option<Vec<String>> {
    // The `manifest` of a custom resource is the object itself.
    let manifest = target.root.child("manifest").filter(|field| field.block().is_some());
    let (path, is_whole) = longest_match(manifest.unwrap_or(&target.root), names, |a, b| stem(a) == stem(b));
    is_whole.then(|| manifest.map(|field| field.name.clone()).into_iter().chain(path).collect())
}

/// Like [`live_field`], where the provider has put a block that the API lacks around the case's field.
pub(super) fn wrapped_field(target: &Target, candidate: &Candidate) -> Option<Vec<String>> {
    let path = &candidate.built.case.path;
    let depth = target.chain(path).iter().skip(1).position(|field| field.is_renamed && field.block().is_some())?;
    let mut found_at = names(candidate.finding.path.as_deref()?);
    (depth <= found_at.len()).then(|| found_at.insert(depth, path[depth].clone()))?;
    live_field(target, &found_at)
}

/// Follows `names` down from `root`. The match is whole if it used them all, or ended in an attribute.
fn longest_match(root: &Field, names: &[String], is_same: impl Fn(&str, &str) -> bool) -> (Vec<String>, bool) {
    let (mut at, mut path) = (root, Vec::new());
    for name in names {
        match at.children().iter().find(|child| is_same(&child.name, name)) {
            Some(child) => at = child,
            None => return (path, at.block().is_none()),
        }
        path.push(at.name.clone());
    }
    (path, true)
}

/// Candidates of one symptom have one cause only if this is equal: the site of a panic, or the error.
pub(crate) fn fingerprint(candidate: &Candidate) -> String {
    let finding = &candidate.finding;
    match candidate.symptom {
        Symptom::Crash => crash_site(finding).map_or_else(|| normalized_message(&finding.message), str::to_owned),
        Symptom::Inconsistent | Symptom::FailedCreate | Symptom::FailedUpdate | Symptom::Survives => {
            normalized_message(&finding.message)
        }
        Symptom::Optional(Invariant::Neighbours | Invariant::Recovery) => identity(finding).1,
        symptom if symptom.optional_check().is_some() && finding.path.is_none() => identity(finding).1,
        _ => String::new(),
    }
}

/// The top frame of a panic, as `file.go:line`. Panics in many places have one message.
pub(super) fn crash_site(finding: &Finding) -> Option<&str> {
    finding.detail.as_deref()?.split_whitespace().find(|word| word.contains(".go:") && !word.contains("runtime/"))
}
