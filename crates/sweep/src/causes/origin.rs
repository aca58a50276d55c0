//! Finds the cause behind a cause: one mistake often shows in several kinds of case, and to several checks.

use crate::cases::build::State;
use crate::cases::case::CaseKind;
use crate::cases::target::Target;
use crate::causes::blame::{blamed_field, live_field};
use crate::causes::resolve::{Cause, Missing, Resolver};
use crate::schema::path::names;
use crate::search::candidate::Candidate;
use crate::symptom::Symptom;

impl Resolver<'_> {
    /// The cause that this one follows from, which may be itself.
    pub(crate) fn origin(&self, cause: &Cause) -> Result<Cause, Missing> {
        let found = match cause.candidate.symptom {
            Symptom::NeedsOptional => self.first_sibling(cause)?,
            Symptom::Neighbours => self.first_overwritten_map(cause)?,
            _ => match self.ordinary_case(cause)? {
                None => self.empty_parent(cause)?,
                found => found,
            },
        };
        Ok(found.unwrap_or_else(|| cause.clone()))
    }

    /// A provider that sends one child of a block although it is not set does the same for the others.
    fn first_sibling(&self, cause: &Cause) -> Result<Option<Cause>, Missing> {
        let Some((_, block)) = cause.field.split_last() else { return Ok(None) };
        let siblings = self.0[cause.target].target.children_of(block);
        let showing = self.showing(cause.target, &siblings, &CaseKind::Omitted, &cause.candidate)?;
        showing.first().map(|first| self.own_cause(cause.target, first)).transpose()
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
            if theirs.field == cause.field {
                return Ok(Some(theirs));
            }
        }
        Ok(None)
    }

    /// A block that holds only an empty block or a zero is read back as empty, and fails as an empty one does.
    fn empty_parent(&self, cause: &Cause) -> Result<Option<Cause>, Missing> {
        let (target, candidate) = (self.0[cause.target].target, &cause.candidate);
        let (case, empty) = (&candidate.built.case, CaseKind::Edge(State::Empty));
        let is_lost_with_its_block = case.kind == empty
            || (matches!(case.kind, CaseKind::Edge(_)) && blamed_field(target, candidate).len() < case.path.len());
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
        // The value is not sent as it is, or is not read back.
        Symptom::Faithful | Symptom::Drift | Symptom::Import => {
            matches!(ordinary, Symptom::NeverSettles | Symptom::StrayValue)
        }
        Symptom::NeverSettles if !matches!(state, Some(State::One(_))) => ordinary == Symptom::NeverSettles,
        _ => ordinary.is_live() || ordinary == Symptom::NeverSettles,
    }
}
