//! Finds the cause behind a cause: one mistake often shows in several kinds of case, and to several checks.

use crate::cases::build::State;
use crate::cases::case::CaseKind;
use crate::cases::target::Target;
use crate::causes::blame::{blamed_field, live_field};
use crate::causes::resolve::{Cause, Missing, Resolver, WHOLE_BLOCK};
use crate::schema::path::names;
use crate::search::candidate::{Candidate, identity};
use crate::symptom::Symptom;

/// Gives the origin of a cause, if it applies.
type Rule<'a> = fn(&Resolver<'a>, &Cause) -> Result<Option<Cause>, Missing>;

impl<'a> Resolver<'a> {
    /// The cause that this one follows from, which may be itself.
    pub(crate) fn origin(&self, cause: &Cause) -> Result<Cause, Missing> {
        let rules: &[Rule<'a>] = match cause.candidate.symptom {
            Symptom::NeedsOptional | Symptom::FailedUpdate => &[Self::first_sibling],
            Symptom::Neighbours => &[Self::first_overwritten_map],
            _ => &[Self::unread_type, Self::ordinary_case, Self::empty_parent, Self::same_value],
        };
        let found = rules.iter().find_map(|rule| rule(self, cause).transpose());
        found.unwrap_or_else(|| Ok(cause.clone()))
    }

    /// The children of a block that fail with the same error go through the same code.
    fn first_sibling(&self, cause: &Cause) -> Result<Option<Cause>, Missing> {
        let Some((_, block)) = cause.field.split_last() else { return Ok(None) };
        let siblings = self.0[cause.target].target.children_of(block);
        let showing = self.showing(cause.target, &siblings, &cause.candidate.built.case.kind, &cause.candidate)?;
        showing.first().map(|first| self.own_cause(cause.target, first)).transpose()
    }

    /// A type that overlooks a change to many values of its base does not read its object back.
    fn unread_type(&self, cause: &Cause) -> Result<Option<Cause>, Missing> {
        let mut of_base = self.candidates(cause.target, &[Vec::new()], &CaseKind::Base)?;
        of_base.retain(|it| it.symptom == Symptom::Drift && cause.candidate.symptom == Symptom::Drift);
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
        if blamed != *path {
            // A value that was planned comes from the case's own field, whatever the object calls it.
            let is_unplanned = candidate.symptom == Symptom::Faithful && candidate.finding.expected.is_null();
            return Ok(is_unplanned.then(|| Cause::new(cause.target, target, &blamed, candidate)));
        }
        // The schema has no field of that value's name, so the outermost block that shows it stands for it.
        let around: Vec<_> = (1..path.len()).map(|depth| path[..depth].to_vec()).collect();
        let mut showing = self.showing(cause.target, &around, &CaseKind::Values, candidate)?;
        showing.retain(|it| identity(&it.finding) == identity(&candidate.finding));
        showing.first().map(|outermost| self.own_cause(cause.target, outermost)).transpose()
    }

    /// Types that overwrite the same map with the same kind of request share the code that does it.
    fn first_overwritten_map(&self, cause: &Cause) -> Result<Option<Cause>, Missing> {
        let method = |it: &Candidate| it.finding.requests.first().map(|request| request.method.clone());
        if !overwrites_its_map(self.0[cause.target].target, &cause.candidate) {
            return Ok(None);
        }
        for (index, searched) in self.0.iter().enumerate().take(cause.target) {
            let mut all = self.candidates(index, std::slice::from_ref(&cause.field), &CaseKind::Values)?;
            all.retain(|it| overwrites_its_map(searched.target, it) && method(it) == method(&cause.candidate));
            if let Some(first) = all.first() {
                return self.own_cause(index, first).map(Some);
            }
        }
        Ok(None)
    }

    /// What the field shows with ordinary values, if that accounts for this.
    fn ordinary_case(&self, cause: &Cause) -> Result<Option<Cause>, Missing> {
        let candidate = &cause.candidate;
        let is_edge = matches!(candidate.built.case.kind, CaseKind::Edge(_));
        if !candidate.symptom.names_a_value() || !(is_edge || candidate.finding.invariant.is_optional()) {
            return Ok(None);
        }
        let mut all = self.candidates(cause.target, std::slice::from_ref(&cause.field), &CaseKind::Values)?;
        all.retain(|ordinary| accounts_for(ordinary.symptom, candidate));
        for ordinary in all {
            let theirs = self.own_cause(cause.target, ordinary)?;
            if theirs.field == cause.field
                || (theirs.candidate.symptom == Symptom::IgnoredChange && cause.field.starts_with(&theirs.field))
            {
                return Ok(Some(theirs));
            }
        }
        Ok(None)
    }

    /// A block that holds only an empty block or a zero is read back as empty, and fails as an empty one does.
    fn empty_parent(&self, cause: &Cause) -> Result<Option<Cause>, Missing> {
        let (target, candidate) = (self.0[cause.target].target, &cause.candidate);
        let (case, empty) = (&candidate.built.case, CaseKind::Edge(State::Empty));
        let is_lost_with_its_block =
            matches!(case.kind, CaseKind::Edge(_)) && blamed_field(target, candidate).len() < case.path.len();
        let Some((_, parent)) = case.path.split_last() else { return Ok(None) };
        if candidate.symptom != Symptom::NeverSettles || !is_lost_with_its_block {
            return Ok(None);
        }
        let showing = self.showing(cause.target, &[parent.to_vec()], &empty, candidate)?;
        showing.first().map(|it| self.origin(&self.own_cause(cause.target, it)?)).transpose()
    }
}

/// Whether a change of a map took someone else's key out of that map.
fn overwrites_its_map(target: &Target, candidate: &Candidate) -> bool {
    let found_at = names(candidate.finding.path.as_deref().unwrap_or_default());
    let path = &candidate.built.case.path;
    candidate.symptom == Symptom::Neighbours
        && found_at.len() > path.len()
        && live_field(target, &found_at).as_ref() == Some(path)
}

/// Whether a field's symptom with ordinary values leads to what an edge value or an optional check showed of it.
fn accounts_for(ordinary: Symptom, candidate: &Candidate) -> bool {
    let state = candidate.built.states.get(candidate.finding.step.saturating_sub(1));
    match candidate.symptom {
        Symptom::Upgrade => false,
        // What no update changes cannot be put right.
        Symptom::Drift if ordinary == Symptom::IgnoredChange => true,
        // The value is not sent as it is, or is not read back.
        Symptom::Faithful | Symptom::Drift | Symptom::Import => {
            matches!(ordinary, Symptom::NeverSettles | Symptom::StrayValue)
        }
        Symptom::NeverSettles if !matches!(state, Some(State::One(_))) => ordinary == Symptom::NeverSettles,
        _ => ordinary.is_live() || ordinary == Symptom::NeverSettles,
    }
}
