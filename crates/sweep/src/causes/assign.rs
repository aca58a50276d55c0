//! Decides which candidates of a target go into groups, and puts them there.

use std::rc::Rc;

use crate::cases::case::CaseKind;
use crate::causes::groups::{Groups, SeparateIds};
use crate::causes::reduce;
use crate::causes::resolve::{Cause, Missing, Resolver};
use crate::schema::hints::Hints;
use crate::search::candidate::Candidate;
use crate::search::coverage::{Note, TargetCoverage};
use crate::symptom::Symptom;

/// All that decides the groups, apart from what the search found.
#[derive(Clone, Copy)]
pub(crate) struct Assignment<'a> {
    pub(crate) hints: &'a Hints,
    pub(crate) separate: &'a SeparateIds,
}

impl Assignment<'_> {
    /// Groups the candidates of the resolver's last target, and returns the path and a note for each that a rule excuses.
    /// If it returns cases that have to run first, it has changed nothing.
    pub(crate) fn assign(
        &self,
        resolver: &Resolver<'_>,
        coverage: &TargetCoverage,
        groups: &mut Groups,
    ) -> Result<Vec<(Vec<String>, Note)>, Vec<Missing>> {
        let Some(searched) = resolver.0.last() else { return Ok(Vec::new()) };
        let (index, target) = (resolver.0.len() - 1, searched.target);
        let is_selected = |it: &Candidate| {
            let case = &it.built.case;
            coverage.is_selected(&case.path) || case.fields().iter().any(|path| target.added.contains(path))
        };
        let mut notes = Vec::new();
        let mut candidates = searched.candidates.to_vec();
        candidates.retain(|candidate| {
            let path = &candidate.built.case.path;
            let is_known = self.separate.known.contains(&reduce::id(target, path, candidate));
            let field = target.field_name(path);
            let reason = self.refusal(&field, candidate).filter(|_| !is_known);
            notes.extend(reason.map(|reason| (path.clone(), Note { field, reason: reason.to_owned() })));
            reason.is_none()
        });
        // An ordinary value at the shortest path comes first, whichever round it was settled in.
        candidates.sort_by_cached_key(|it| {
            let case = &it.built.case;
            (case.kind != CaseKind::Values, case.path.len(), case.path.clone(), it.symptom)
        });
        // A case that was not selected counts only where it stands for a known failure that this sweep has to judge.
        let may_be_known = |it: &Candidate| coverage.known.keys().any(|id| it.symptom.ends(id));
        let resolve = |candidate: &Rc<Candidate>| {
            let is_known = |cause: &Cause| self.separate.known.contains(&cause.id);
            let own = resolver.own_cause(index, candidate)?;
            let origin = resolver.origin(&own)?;
            let counts = is_selected(candidate) || [&own, &origin].iter().any(|it| coverage.known.contains_key(&it.id));
            if !counts || (candidate.is_unproven() && !is_known(&own)) {
                return Ok(None);
            }
            // A known failure keeps its id, also where it has become the repeat of another.
            let head = if is_known(&origin) && !is_known(&own) { origin } else { resolver.first_copy(&origin)? };
            Ok(Some([own, head]))
        };
        let (mut resolved, mut missing) = (Vec::new(), Vec::new());
        for candidate in candidates.iter().filter(|it| is_selected(it) || may_be_known(it)) {
            match resolve(candidate) {
                Ok(causes) => resolved.extend(causes.map(|causes| (candidate, causes))),
                Err(cases) => missing.push(cases),
            }
        }
        if !missing.is_empty() {
            return Err(missing);
        }

        let targets: Vec<_> = resolver.0.iter().map(|searched| searched.target).collect();
        resolved.into_iter().for_each(|(candidate, causes)| groups.admit(&targets, candidate, causes, self.separate));
        Ok(notes)
    }

    /// Why a failed update is no finding, if the API server refused it and a rule expects that.
    fn refusal(&self, field: &str, candidate: &Candidate) -> Option<&str> {
        let was_refused = candidate.finding.requests.iter().any(|request| matches!(request.status, 403 | 422));
        let name: Vec<_> = field.split('.').collect();
        let rule = self.hints.refused.iter().find(|rule| rule.at.matches(&name))?;
        (candidate.symptom == Symptom::FailedUpdate && was_refused).then_some(rule.reason.as_str())
    }
}
