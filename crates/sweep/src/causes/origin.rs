//! Finds the cause behind a cause: one mistake often shows in several kinds of case, and to several checks.

mod siblings;

use std::rc::Rc;

use serde_json::json;
use tfconform_core::invariant::Invariant;
use tfconform_core::object::diff::overlaps;

use crate::cases::build::State;
use crate::cases::case::CaseKind;
use crate::causes::blame::{blamed_field, crash_site, wrapped_field};
use crate::causes::copies::Identity;
use crate::causes::resolve::{Cause, Missing, Resolver, WHOLE_BLOCK, nearby_fields};
use crate::schema::path::prefixes;
use crate::search::candidate::{Candidate, identity};
use crate::symptom::Symptom;

/// Gives the origin of a cause, if it applies.
type Rule<'a> = fn(&Resolver<'a>, &Cause) -> Result<Option<Cause>, Missing>;

impl<'a> Resolver<'a> {
    /// The cause that this one follows from, which may be itself.
    pub(crate) fn origin(&self, cause: &Cause) -> Result<Cause, Missing> {
        let rules: &[Rule<'a>] = match cause.candidate.symptom {
            _ if cause.candidate.built.case.kind.is_whole() => &[],
            Symptom::Optional(Invariant::Unknown) => &[Self::first_dropped_unknown],
            Symptom::NeedsOptional => &[Self::first_sibling],
            Symptom::FailedUpdate => &[Self::first_in_updated_block, Self::first_sibling],
            Symptom::IgnoredChange => &[Self::first_in_updated_block, Self::first_like_block],
            Symptom::Optional(Invariant::Recovery) => &[Self::first_forgotten_update],
            Symptom::Optional(Invariant::Neighbours) => &[Self::first_overwritten_map],
            _ => &[
                Self::same_panic,
                Self::unread_type,
                Self::child_that_stays,
                Self::ordinary_case,
                Self::empty_parent,
                Self::unread_copy,
                Self::unimported_parent,
                Self::first_zero,
                Self::first_like_block,
                Self::same_value,
            ],
        };
        let found = rules.iter().find_map(|rule| rule(self, cause).transpose());
        found.unwrap_or_else(|| Ok(cause.clone()))
    }

    /// The cause that the candidate of a block around `inner` shows, followed for as long as that leads outwards.
    fn outer_origin(&self, inner: &Cause, candidate: Option<&&Rc<Candidate>>) -> Result<Option<Cause>, Missing> {
        let Some(candidate) = candidate else { return Ok(None) };
        let outer = self.own_cause(inner.target, candidate)?;
        if outer.field.len() < inner.field.len() { self.origin(&outer).map(Some) } else { Ok(Some(outer)) }
    }

    /// An optional check may run into the panic that ordinary values of a block around its field give.
    fn same_panic(&self, cause: &Cause) -> Result<Option<Cause>, Missing> {
        let Candidate { built, finding, .. } = &*cause.candidate;
        let Some(site) = crash_site(finding).filter(|_| finding.invariant.is_optional()) else { return Ok(None) };
        let mut showing = self.candidates(cause.target, &prefixes(&built.case.path), &CaseKind::Values)?;
        showing.retain(|it| it.symptom == Symptom::Crash && crash_site(&it.finding) == Some(site));
        self.outer_origin(cause, showing.first())
    }

    /// A child that cannot be removed also stays when a change to its block should have done away with it.
    fn child_that_stays(&self, cause: &Cause) -> Result<Option<Cause>, Missing> {
        let Candidate { finding, symptom, .. } = &*cause.candidate;
        let is_left_over = *symptom == Symptom::SilentNonUpdate && finding.expected.is_null();
        let Some(path) = finding.path.as_deref().filter(|_| is_left_over) else { return Ok(None) };
        let children = self.0[cause.target].target.children_of(&cause.field);
        let mut showing = self.candidates(cause.target, &children, &CaseKind::Values)?;
        showing.retain(|it| {
            it.symptom == Symptom::SilentNonRemoval && it.finding.path.as_deref().is_some_and(|it| overlaps(it, path))
        });
        showing.first().map(|first| self.own_cause(cause.target, first)).transpose()
    }

    /// A value that is not read back already looks removed. In a type that does update it, it never settles.
    fn unread_copy(&self, cause: &Cause) -> Result<Option<Cause>, Missing> {
        let target = self.0[cause.target].target;
        let is_computed = target.chain(&cause.field).last().is_some_and(|field| field.flags.computed);
        let identity = Identity::of_field(target, &cause.field);
        let Some(identity) = identity.filter(|_| cause.candidate.symptom == Symptom::SilentNonRemoval && !is_computed)
        else {
            return Ok(None);
        };
        for (index, searched) in self.0.iter().enumerate().take(cause.target) {
            let copies = searched.copies.of(&identity);
            for other in self.candidates(index, copies, &CaseKind::Values)? {
                let is_set =
                    matches!(other.built.states.get(other.finding.step.saturating_sub(1)), Some(State::One(_)));
                let is_unread = other.symptom == Symptom::NeverSettles && is_set;
                if is_unread && blamed_field(searched.target, other) == other.built.case.path {
                    return self.own_cause(index, other).map(Some);
                }
            }
        }
        Ok(None)
    }

    /// An import that leaves out a block leaves out the blocks inside it.
    fn unimported_parent(&self, cause: &Cause) -> Result<Option<Cause>, Missing> {
        let is_left_out =
            |it: &Candidate| it.symptom == Symptom::Optional(Invariant::Import) && it.finding.actual.is_null();
        let outer = cause.field.len().checked_sub(2).map(|depth| cause.field[..depth].to_vec());
        let Some(outer) = outer.filter(|it| !it.is_empty() && is_left_out(&cause.candidate)) else { return Ok(None) };
        let mut showing = self.candidates(cause.target, std::slice::from_ref(&outer), &CaseKind::Values)?;
        let target = self.0[cause.target].target;
        showing.retain(|it| is_left_out(it) && blamed_field(target, it).len() == outer.len() + 1);
        self.outer_origin(cause, showing.first())
    }

    /// A type that overlooks a change to many values of its base does not read its object back.
    fn unread_type(&self, cause: &Cause) -> Result<Option<Cause>, Missing> {
        let mut of_base = self.candidates(cause.target, &[Vec::new()], &CaseKind::Base)?;
        of_base.retain(|it| {
            it.symptom == Symptom::Optional(Invariant::Drift)
                && cause.candidate.symptom == Symptom::Optional(Invariant::Drift)
        });
        let first = of_base.first().filter(|_| of_base.len() >= WHOLE_BLOCK);
        Ok(first.map(|first| Cause::new(cause.target, self.0[cause.target].target, &[], first)))
    }

    /// The cases of several fields may show that one and the same live value is wrong.
    fn same_value(&self, cause: &Cause) -> Result<Option<Cause>, Missing> {
        let (target, candidate) = (self.0[cause.target].target, &cause.candidate);
        let (path, blamed) = (&candidate.built.case.path, blamed_field(target, candidate));
        if !candidate.symptom.names_a_value() || candidate.finding.path.is_none() || cause.field != *path {
            return Ok(None);
        }
        // A value that was planned comes from the case's own field, whatever the object calls it.
        let is_unplanned =
            candidate.symptom == Symptom::Optional(Invariant::Faithful) && candidate.finding.expected.is_null();
        if blamed != *path {
            return Ok(is_unplanned.then(|| Cause::new(cause.target, target, &blamed, candidate)));
        }
        if let Some(field) = wrapped_field(target, candidate).filter(|field| is_unplanned && field != path) {
            return Ok(Some(Cause::new(cause.target, target, &field, candidate)));
        }
        // The schema has no field of that value's name, so the outermost block that shows it stands for it.
        let around = prefixes(&path[..path.len().saturating_sub(1)]);
        let mut showing = self.showing(cause.target, &around, &CaseKind::Values, candidate)?;
        showing.retain(|it| identity(&it.finding) == identity(&candidate.finding));
        self.outer_origin(cause, showing.first())
    }

    /// What the field shows with ordinary values, if that accounts for this.
    fn ordinary_case(&self, cause: &Cause) -> Result<Option<Cause>, Missing> {
        let candidate = &cause.candidate;
        let is_edge = matches!(candidate.built.case.kind, CaseKind::Edge(_));
        if !candidate.symptom.names_a_value() || !(is_edge || candidate.finding.invariant.is_optional()) {
            return Ok(None);
        }
        let mut paths = vec![cause.field.clone()];
        if candidate.symptom == Symptom::Optional(Invariant::Faithful) {
            paths.extend(nearby_fields(self.0[cause.target].target, &cause.field));
        }
        let mut all = self.candidates(cause.target, &paths, &CaseKind::Values)?;
        all.retain(|ordinary| accounts_for(ordinary.symptom, candidate));
        for ordinary in all {
            let theirs = self.own_cause(cause.target, ordinary)?;
            if theirs.field == cause.field
                || (theirs.candidate.symptom == Symptom::IgnoredChange && cause.field.starts_with(&theirs.field))
            {
                return self.origin(&theirs).map(Some);
            }
        }
        Ok(None)
    }

    /// A block fails as an empty one does if its last field is taken out, or if it is read back as empty because it holds
    /// only an empty block or a zero.
    fn empty_parent(&self, cause: &Cause) -> Result<Option<Cause>, Missing> {
        let (target, candidate) = (self.0[cause.target].target, &cause.candidate);
        let (Candidate { built, finding, symptom }, empty) = (&**candidate, CaseKind::Edge(State::Empty));
        let Some((_, parent)) = built.case.path.split_last() else { return Ok(None) };
        let is_empty = match built.case.kind {
            CaseKind::Values => {
                let block = built.bodies.get(finding.step.saturating_sub(1)).and_then(|body| body.get(parent));
                block.is_some_and(|block| block.to_json() == json!({}))
            }
            CaseKind::Edge(_) if *symptom == Symptom::NeverSettles => {
                built.case.kind == empty || blamed_field(target, candidate).len() <= parent.len()
            }
            _ => false,
        };
        if !is_empty {
            return Ok(None);
        }
        let showing = self.showing(cause.target, &[parent.to_vec()], &empty, candidate)?;
        self.outer_origin(cause, showing.first())
    }
}

/// Whether a field's symptom with ordinary values leads to what an edge value or an optional check showed of it.
fn accounts_for(ordinary: Symptom, candidate: &Candidate) -> bool {
    let state = candidate.built.states.get(candidate.finding.step.saturating_sub(1));
    match candidate.symptom {
        Symptom::Optional(Invariant::Upgrade) => false,
        // What no update changes cannot be put right.
        Symptom::Optional(Invariant::Drift) if ordinary == Symptom::IgnoredChange => true,
        // The value is not sent as it is, or is not read back.
        Symptom::Optional(Invariant::Faithful | Invariant::Drift | Invariant::Import) => {
            matches!(ordinary, Symptom::NeverSettles | Symptom::StrayValue)
        }
        Symptom::NeverSettles if !matches!(state, Some(State::One(_))) => ordinary == Symptom::NeverSettles,
        _ => ordinary.is_live() || ordinary == Symptom::NeverSettles,
    }
}
