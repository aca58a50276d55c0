//! The rules by which the fields of one block share a cause, which is then named after the first of them.

use tfconform_core::invariant::Invariant;

use crate::cases::case::CaseKind;
use crate::cases::target::{Target, UPDATED_WHOLE};
use crate::causes::blame::{blamed_field, fingerprint, live_field};
use crate::causes::resolve::{Cause, Missing, Resolver, Searched};
use crate::schema::field::{Field, Shape, Type};
use crate::schema::path::{names, prefixes};
use crate::search::candidate::Candidate;
use crate::symptom::Symptom;

impl Resolver<'_> {
    /// The children of a block that fail with the same error go through the same code.
    pub(super) fn first_sibling(&self, cause: &Cause) -> Result<Option<Cause>, Missing> {
        let Some((_, block)) = cause.field.split_last() else { return Ok(None) };
        let siblings = self.0[cause.target].target.children_of(block);
        let showing = self.showing(cause.target, &siblings, &cause.candidate.built.case.kind, &cause.candidate)?;
        showing.first().map(|first| self.own_cause(cause.target, first)).transpose()
    }

    /// So do the fields anywhere in a block that is updated in one piece, also if the error names each field.
    pub(super) fn first_in_updated_block(&self, cause: &Cause) -> Result<Option<Cause>, Missing> {
        let target = self.0[cause.target].target;
        let Some(block @ [.., name]) = cause.field.get(..UPDATED_WHOLE) else { return Ok(None) };
        let mut inside = target.root.optional_paths();
        // A pod spec is a cause by itself.
        inside.retain(|path| {
            path.starts_with(block) && target.chain(path).iter().all(|field| field.hint.independent != Some(true))
        });
        if !inside.contains(&cause.field) {
            return Ok(None);
        }
        let error = |it: &Candidate| {
            Vec::from_iter(fingerprint(it).split(' ').filter(|word| !word.contains(name)).map(str::to_owned))
        };
        let mut all = self.candidates(cause.target, &inside, &CaseKind::Values)?;
        if cause.candidate.symptom == Symptom::IgnoredChange {
            // An update that is refused was sent, so the blocks around its field are not ignored as a whole.
            let is_sent = |block: &[String]| {
                all.iter().any(|it| it.symptom == Symptom::FailedUpdate && it.built.case.path.starts_with(block))
            };
            let mut around = prefixes(&cause.field).into_iter().skip(UPDATED_WHOLE - 1);
            let Some(ignored) = around.find(|it| !is_sent(it)) else { return Ok(None) };
            all.retain(|it| it.built.case.path.starts_with(&ignored));
        }
        all.retain(|it| it.symptom == cause.candidate.symptom && error(it) == error(&cause.candidate));
        let first = all.first().map(|first| self.own_cause(cause.target, first)).transpose()?;
        Ok(first.filter(|first| first.id != cause.id))
    }

    /// A type that keeps a failed update in its state does so for each field that it does not read back.
    pub(super) fn first_forgotten_update(&self, cause: &Cause) -> Result<Option<Cause>, Missing> {
        let is_forgotten = |it: &Candidate| {
            it.symptom == Symptom::Optional(Invariant::Recovery) && it.finding.step > 1 && it.finding.path.is_some()
        };
        if !is_forgotten(&cause.candidate) {
            return Ok(None);
        }
        let fields = self.0[cause.target].target.fields_with_update_checks();
        let all = self.candidates(cause.target, &fields, &CaseKind::Values)?;
        all.iter().find(|it| is_forgotten(it)).map(|first| self.own_cause(cause.target, first)).transpose()
    }

    /// A conversion that takes a zero for no value, or the reverse, does so for the children of its block alike.
    pub(super) fn first_zero(&self, cause: &Cause) -> Result<Option<Cause>, Missing> {
        let (target, candidate) = (self.0[cause.target].target, &cause.candidate);
        let Some((_, block)) = cause.field.split_last() else { return Ok(None) };
        if block.is_empty() || !confuses_zero_and_none(candidate) || !target.independent_fields(block).is_empty() {
            return Ok(None);
        }
        let siblings = target.children_of(block);
        let paths = [siblings.clone(), vec![block.to_vec()]].concat();
        let mut showing = self.showing(cause.target, &paths, &candidate.built.case.kind, candidate)?;
        showing.retain(|it| confuses_zero_and_none(it) && it.finding.actual == candidate.finding.actual);
        let mut earlier = siblings.iter().take_while(|sibling| **sibling != cause.field);
        let first = earlier.find_map(|sibling| showing.iter().find(|it| blamed_field(target, it) == *sibling));
        let first = first.map(|first| self.own_cause(cause.target, first)).transpose()?;
        // Only a step towards the start of the block is sure to end.
        let is_earlier =
            |first: &Cause| siblings.iter().take_while(|it| **it != cause.field).any(|it| *it == first.field);
        first.filter(is_earlier).map(|first| self.origin(&first)).transpose()
    }

    /// Sibling blocks with the same children come from one definition.
    pub(super) fn first_like_block(&self, cause: &Cause) -> Result<Option<Cause>, Missing> {
        let (target, case) = (self.0[cause.target].target, &cause.candidate.built.case);
        let children = |path: &[String]| {
            Vec::from_iter(target.chain(path).pop().map_or(&[][..], Field::children).iter().map(|child| &child.name))
        };
        let Some((_, block)) = cause.field.split_last().filter(|_| cause.field == case.path) else { return Ok(None) };
        let mut like = Vec::from_iter(target.children_of(block).into_iter().take_while(|it| *it != cause.field));
        like.retain(|sibling| children(sibling).len() > 1 && children(sibling) == children(&cause.field));
        for other in self.showing(cause.target, &like, &case.kind, &cause.candidate)? {
            let theirs = self.own_cause(cause.target, other)?;
            if like.contains(&theirs.field) {
                return self.origin(&theirs).map(Some);
            }
        }
        Ok(None)
    }

    /// The maps of every type lose a value that is unknown at plan in the same code, which is the SDK's.
    pub(super) fn first_dropped_unknown(&self, cause: &Cause) -> Result<Option<Cause>, Missing> {
        let is_map = |target: &Target, path: &[String]| {
            target.chain(path).pop().is_some_and(|it| matches!(it.shape, Shape::Attribute(Type::Map(_))))
        };
        let is_dropped =
            |it: &Candidate| it.symptom == Symptom::Optional(Invariant::Unknown) && it.finding.path.is_some();
        if !is_dropped(&cause.candidate) || !is_map(self.0[cause.target].target, &cause.field) {
            return Ok(None);
        }
        for (index, Searched { target, .. }) in self.0.iter().enumerate().take(cause.target + 1) {
            let mut maps = target.fields_with_update_checks();
            maps.retain(|it| is_map(target, it));
            if let Some(first) = self.candidates(index, &maps, &CaseKind::Values)?.into_iter().find(|it| is_dropped(it))
            {
                return self.own_cause(index, first).map(Some);
            }
        }
        Ok(None)
    }

    /// The maps of one block, in any type, that are overwritten by the same kind of request share the code that does it.
    pub(super) fn first_overwritten_map(&self, cause: &Cause) -> Result<Option<Cause>, Missing> {
        let method = |it: &Candidate| it.finding.requests.first().map(|request| request.method.clone());
        let is_overwritten = overwrites_its_map(self.0[cause.target].target, &cause.candidate);
        let Some((_, block)) = cause.field.split_last().filter(|_| is_overwritten) else { return Ok(None) };
        for (index, searched) in self.0.iter().enumerate().take(cause.target + 1) {
            let mut maps = searched.target.children_of(block);
            maps.retain(|it| {
                searched.target.chain(it).pop().is_some_and(|it| matches!(it.shape, Shape::Attribute(Type::Map(_))))
            });
            let mut all = self.candidates(index, &maps, &CaseKind::Values)?;
            all.retain(|it| overwrites_its_map(searched.target, it) && method(it) == method(&cause.candidate));
            if let Some(first) = all.first() {
                return self.own_cause(index, first).map(Some);
            }
        }
        Ok(None)
    }
}

/// Whether a create sends a zero for no value, or a refresh takes no value for a zero.
fn confuses_zero_and_none(candidate: &Candidate) -> bool {
    let sides = [&candidate.finding.actual, &candidate.finding.expected];
    matches!(candidate.symptom, Symptom::Optional(Invariant::Faithful | Invariant::Drift))
        && sides.iter().any(|side| side.is_null())
        && sides.iter().any(|side| **side == 0 || **side == false)
}

/// Whether a change of a map took someone else's key out of that map.
fn overwrites_its_map(target: &Target, candidate: &Candidate) -> bool {
    let found_at = names(candidate.finding.path.as_deref().unwrap_or_default());
    let path = &candidate.built.case.path;
    candidate.symptom == Symptom::Optional(Invariant::Neighbours)
        && found_at.len() > path.len()
        && live_field(target, &found_at).as_ref() == Some(path)
}
