//! Gives each candidate its cause: the field at fault, and the one case that stands for it.
//!
//! The answer depends on the schema and the provider, and not on which fields were asked for. It is reached by looking
//! at related cases in a fixed order. Where one of those was not selected, the answer has to wait until it has run.

use tfconform_core::invariant::Invariant;

use std::rc::Rc;

use crate::cases::build::State;
use crate::cases::case::{Case, CaseKind};
use crate::cases::target::Target;
use crate::causes::blame::{blamed_field, fingerprint};
use crate::causes::copies::{Copies, Identity};
use crate::causes::reduce;
use crate::schema::path::prefixes;
use crate::search::candidate::Candidate;
use crate::symptom::Symptom;

/// Where this many children of a shared block have one symptom, the resource type mishandles the block as a whole.
pub(crate) const WHOLE_BLOCK: usize = 5;

/// What the search of one target has come to.
pub(crate) struct Searched<'a> {
    pub(crate) target: &'a Target,
    pub(crate) copies: &'a Copies,
    pub(crate) candidates: &'a [Rc<Candidate>],
    /// The cases that a whole sweep would have run, and this one has not.
    pub(crate) unselected: &'a [Case],
}

/// A field at fault, and the candidate that shows it.
#[derive(Clone, Debug)]
pub(crate) struct Cause {
    /// The index of the target.
    pub(crate) target: usize,
    pub(crate) field: Vec<String>,
    pub(crate) candidate: Rc<Candidate>,
    pub(crate) id: String,
}

impl Cause {
    pub(crate) fn new(index: usize, target: &Target, field: &[String], candidate: &Rc<Candidate>) -> Self {
        let id = reduce::id(target, field, candidate);
        Self { target: index, field: field.to_vec(), candidate: candidate.clone(), id }
    }
}

/// Cases of one target that have to run before a cause is known.
pub(crate) struct Missing {
    pub(crate) target: usize,
    pub(crate) cases: Vec<Case>,
}

/// The targets in the order of the sweep, as far as their searches are over.
pub(crate) struct Resolver<'a>(pub(crate) Vec<Searched<'a>>);

impl Resolver<'_> {
    /// The cause within the candidate's own target, without regard to the copies of its field.
    pub(crate) fn own_cause(&self, index: usize, candidate: &Rc<Candidate>) -> Result<Cause, Missing> {
        let (target, case, symptom) = (self.0[index].target, &candidate.built.case, candidate.symptom);
        let cause = |field: &[String], candidate: &Rc<Candidate>| Ok(Cause::new(index, target, field, candidate));
        let blamed = blamed_field(target, candidate);
        if case.kind == CaseKind::Base || case.kind.is_whole() {
            return cause(&blamed, candidate);
        }
        if let (Symptom::IgnoredChange | Symptom::NeedlessReplacement, Some(depth)) =
            (symptom, target.shared_depth(&case.path))
        {
            let block = &case.path[..depth];
            let showing = self.showing(index, &target.independent_fields(block), &CaseKind::Values, candidate)?;
            if showing.len() >= WHOLE_BLOCK {
                return cause(block, showing[0]);
            }
        }
        // A block that is added before another can take over its computed values too, in an ordinary case.
        let is_in_list = blamed.len() > case.path.len()
            && target.chain(&case.path).last().is_some_and(|field| field.repeats())
            && target.chain(&blamed).last().is_some_and(|field| field.flags.computed);
        if symptom == Symptom::Inherited || (symptom.is_live() && symptom.names_a_value() && is_in_list) {
            let block = &case.path[..case.path.len() - usize::from(symptom == Symptom::Inherited)];
            let cases = self.candidates(index, &target.children_of(block), &CaseKind::Order)?;
            if let Some(first) = cases.into_iter().chain([candidate]).find(|it| it.symptom == Symptom::Inherited) {
                return cause(block, first);
            }
        }
        match symptom {
            Symptom::NeedsOptional => cause(&case.path, candidate),
            Symptom::Optional(Invariant::Neighbours | Invariant::Recovery) => {
                let showing = self.showing(index, &target.fields_with_update_checks(), &CaseKind::Values, candidate)?;
                let first = showing.first().unwrap_or(&candidate);
                cause(&first.built.case.path, first)
            }
            _ if symptom.names_a_value() && fingerprint(candidate).is_empty() => {
                // The field's own case comes first. A required field has none, so the blocks around it follow.
                for depth in (1..=blamed.len()).rev() {
                    let showing = self.showing(index, &[blamed[..depth].to_vec()], &CaseKind::Values, candidate)?;
                    if let Some(first) = showing.into_iter().find(|it| blamed_field(target, it) == blamed) {
                        // A value that stays only when a block around it is removed is that block's fault.
                        return cause(
                            if symptom == Symptom::SilentNonRemoval { &blamed[..depth] } else { &blamed },
                            first,
                        );
                    }
                }
                // A block that makes another field go wrong takes the fields inside it along.
                let innermost = case.path.len() - usize::from(case.kind == CaseKind::Values);
                let showing = self.showing(index, &prefixes(&case.path[..innermost]), &CaseKind::Values, candidate)?;
                if let Some(outermost) = showing.into_iter().find(|it| blamed_field(target, it) == blamed) {
                    return self.own_cause(index, outermost);
                }
                // An update can also leave a stray value in a block that none of its cases touches.
                let nearby = if symptom == Symptom::StrayValue { nearby_fields(target, &blamed) } else { Vec::new() };
                let showing = self.showing(index, &nearby, &CaseKind::Values, candidate)?;
                match showing.into_iter().find(|it| blamed_field(target, it) == blamed) {
                    Some(first) => cause(&blamed, first),
                    None => cause(&case.path, candidate),
                }
            }
            _ => {
                // A block that fails in this way by itself takes the fields inside it along.
                let showing = self.showing(index, &prefixes(&case.path), &CaseKind::Values, candidate)?;
                let outermost = showing.first().unwrap_or(&candidate);
                cause(&outermost.built.case.path, outermost)
            }
        }
    }

    /// The same cause in the first copy of its field that has it, which may be its own.
    pub(crate) fn first_copy(&self, cause: &Cause) -> Result<Cause, Missing> {
        let (target, candidate) = (self.0[cause.target].target, &cause.candidate);
        let case = &candidate.built.case;
        let shared = cause.field.iter().zip(&case.path).take_while(|(a, b)| a == b).count();
        let is_of_a_sibling = cause.field.len() == shared + 1 && case.path.len() == shared + 1;
        let identity = match (&case.kind, candidate.symptom) {
            (kind, _) if kind.is_whole() => None,
            (CaseKind::Base, _) | (_, Symptom::Optional(Invariant::Neighbours | Invariant::Recovery)) => None,
            (CaseKind::Edge(State::Empty), _) => Identity::of_block(target, &cause.field),
            _ if cause.field.starts_with(&case.path) || is_of_a_sibling => Identity::of_field(target, &cause.field),
            _ => None,
        };
        let Some(identity) = identity else { return Ok(cause.clone()) };
        // The case may be that of a block around the field, or of a sibling.
        let case_path = |field: &[String]| {
            [&field[..field.len().saturating_sub(cause.field.len() - shared)], &case.path[shared..]].concat()
        };
        let first_target = if candidate.symptom.spans_types() { 0 } else { cause.target };
        for (index, searched) in self.0.iter().enumerate().take(cause.target + 1).skip(first_target) {
            let mut copies: Vec<_> = searched.copies.of(&identity).iter().collect();
            if case.kind == CaseKind::Values {
                copies.sort_by_key(|path| path.len());
            }
            let earlier: Vec<_> =
                copies.into_iter().take_while(|it| index < cause.target || **it != cause.field).collect();
            let paths: Vec<_> = earlier.iter().map(|copy| case_path(copy)).collect();
            for other in self.showing(index, &paths, &case.kind, candidate)? {
                let theirs = self.own_cause(index, other)?;
                let theirs = if is_of_a_sibling { self.origin(&theirs)? } else { theirs };
                if earlier.contains(&&theirs.field) {
                    return self.first_copy(&theirs);
                }
            }
        }
        Ok(cause.clone())
    }

    /// The candidates of the cases at `paths`, in that order, that fail in the same way as `like`.
    pub(super) fn showing(
        &self,
        index: usize,
        paths: &[Vec<String>],
        kind: &CaseKind,
        like: &Candidate,
    ) -> Result<Vec<&Rc<Candidate>>, Missing> {
        let (mut all, wanted) = (self.candidates(index, paths, kind)?, fingerprint(like));
        all.retain(|it| it.symptom == like.symptom && fingerprint(it) == wanted);
        Ok(all)
    }

    pub(super) fn candidates(
        &self,
        index: usize,
        paths: &[Vec<String>],
        kind: &CaseKind,
    ) -> Result<Vec<&Rc<Candidate>>, Missing> {
        let Searched { candidates, unselected, .. } = self.0[index];
        let cases: Vec<_> =
            unselected.iter().filter(|it| it.kind == *kind && paths.contains(&it.path)).cloned().collect();
        if !cases.is_empty() {
            return Err(Missing { target: index, cases });
        }
        let at = |path: &Vec<String>| {
            let is_there = |it: &&Rc<Candidate>| it.built.case.kind == *kind && it.built.case.path == *path;
            Vec::from_iter(candidates.iter().filter(is_there).filter(|it| !it.is_unproven()))
        };
        Ok(paths.iter().flat_map(at).collect())
    }
}

/// The fields in the block around `field` and in the blocks beside that one. There are none if those are independent.
pub(super) fn nearby_fields(target: &Target, field: &[String]) -> Vec<Vec<String>> {
    let Some(outer) = field.len().checked_sub(2).map(|depth| &field[..depth]) else { return Vec::new() };
    if !target.independent_fields(outer).is_empty() {
        return Vec::new();
    }
    let blocks = target.children_of(outer).into_iter().filter(|it| target.independent_fields(it).is_empty());
    blocks.flat_map(|block| target.children_of(&block)).collect()
}

/// The paths of the cases that might stand for the cause with this `id`, which is at `field`.
pub(crate) fn possible_cases(target: &Target, id: &str, field: &[String]) -> Vec<Vec<String>> {
    let nearby = match field.split_last() {
        _ if Symptom::StrayValue.ends(id) => nearby_fields(target, field),
        // It may be sent only along with a sibling.
        Some((_, block)) if Symptom::Optional(Invariant::Faithful).ends(id) => target.children_of(block),
        _ => Vec::new(),
    };
    [prefixes(field), target.children_of(field), target.independent_fields(field), nearby].concat()
}
