//! Decides what follows from an error that stopped an object: another value, a smaller object, or a candidate.

use tfconform_core::verdict::Finding;

use super::{TargetSearch, brief};
use crate::CaseType;
use crate::cases::batch::PackedObject;
use crate::cases::build::State;
use crate::cases::case::{BuiltCase, Case, CaseKind, StepOrder};
use crate::cases::check_group::CheckGroup;
use crate::cases::particular;
use crate::search::candidate::Candidate;
use crate::search::outcome::{ObjectOutcome, Stop, StopKind};
use crate::search::rejection::MAX_CORRECTIONS;
use crate::search::review::{Settled, owns};
use crate::search::unusable;
use crate::symptom::Symptom;

impl TargetSearch<'_> {
    pub(super) fn stopped(&mut self, pack: PackedObject, observed: ObjectOutcome, stop: &Stop) {
        let [built] = pack.cases.as_slice() else { return self.single_out(pack, stop) };
        let case = &built.case;
        if case.kind == CaseKind::Base && case.checks == CheckGroup::Invariants {
            self.background.clone_from(&observed.findings);
        }
        match (&case.kind, stop.kind) {
            (CaseKind::Waiting, _) => {
                self.coverage.end(case, stop.refused);
                self.give_up(case, &brief(&stop.message));
            }
            // A provider need not move a state. Once it has agreed to, an error is a defect.
            (CaseKind::Situation(index), StopKind::UpdateFailed | StopKind::Refused)
                if self.target.situations[*index].is_move
                    && (stop.step == 0 || observed.steps.get(stop.step).is_none_or(|step| step.refuses_the_move)) =>
            {
                self.coverage.end(case, stop.refused);
            }
            // These steps worked when they first ran, so there is no verdict on them now.
            _ if case.checks != CheckGroup::Invariants => self.unjudged(case, &brief(&stop.message)),
            (CaseKind::FreshCreate(_), _) => self.decide_failed_update(built, &observed),
            (CaseKind::Omitted, _) => self.finished(pack, observed),
            (CaseKind::Values, StopKind::Refused)
                if let Some(candidate) = unusable::candidate(&self.target, self.parser, built, &observed) =>
            {
                self.settle(built, Settled::of([candidate]))
            }
            (_, StopKind::Refused) => self.rejected(built, stop),
            (_, StopKind::UpdateFailed) if built.bodies[stop.step] != built.bodies[0] => {
                let fresh_create =
                    Case { kind: CaseKind::FreshCreate(built.states[stop.step].clone()), ..case.clone() };
                let (states, bodies) = (vec![built.states[stop.step].clone()], vec![built.bodies[stop.step].clone()]);
                let fresh_create = BuiltCase {
                    case: fresh_create,
                    states,
                    bodies,
                    order: StepOrder::ChangeLast,
                    claim: None,
                    ..built.clone()
                };
                self.packs.push(PackedObject::of(fresh_create.clone()));
                self.failed_updates.push((fresh_create, built.clone(), observed));
            }
            (CaseKind::Base, _) => {
                self.record(built, &pack, &observed);
                self.give_up(case, &brief(&stop.message));
            }
            _ => {
                self.resume(
                    built,
                    stop.step + usize::from(stop.step == 0 || built.bodies[stop.step - 1] == built.bodies[stop.step]),
                );
                self.finished(pack, observed);
            }
        }
    }

    /// Has the steps of a case run that a failure hid, from a fresh create of the one with this index.
    fn resume(&mut self, built: &BuiltCase, from: usize) {
        let earlier = &built.states[..from.min(built.states.len())];
        // A create that fails would fail again.
        let is_open = |at: &usize| from > 1 || built.states[*at] != built.states[0];
        let Some(from) = (from..built.states.len()).find(is_open).filter(|it| *it > built.case.from) else { return };
        let has_more = built.states[from..].iter().any(|it| *it != built.states[from] || !earlier.contains(it));
        if has_more && built.case.kind == CaseKind::Values {
            self.packs.push(PackedObject::of(Case { from, ..built.case.clone() }.build(&self.target, built.serial)));
        }
    }

    /// Gives the cases that an error names an object each, or halves the pack if it names none.
    fn single_out(&mut self, pack: PackedObject, stop: &Stop) {
        let clauses = self.parser.clauses(&stop.message);
        let is_named = |built: &BuiltCase| clauses.iter().any(|(path, _)| owns(&pack, built, stop.step, path));
        let (named, others): (Vec<_>, Vec<_>) = pack.cases.iter().cloned().partition(is_named);
        if named.is_empty() {
            return self.halve(pack);
        }
        self.packs.extend(named.into_iter().map(PackedObject::of).chain(PackedObject::together(others)));
    }

    /// The failure of an update stands if a fresh create of the same configuration works. If that is refused, the
    /// configuration is invalid. If it breaks the provider, that is the defect.
    pub(super) fn decide_failed_update(&mut self, fresh_create: &BuiltCase, afresh: &ObjectOutcome) {
        let is_it = |it: &BuiltCase| it.case == fresh_create.case && it.bodies == fresh_create.bodies;
        let Some(index) = self.failed_updates.iter().position(|(it, ..)| is_it(it)) else { return };
        let (_, mut built, observed) = self.failed_updates.remove(index);
        if let Some((fresh, stop)) = afresh.stop.as_ref().zip(observed.stop.as_ref()) {
            if fresh.kind == StopKind::Refused {
                return self.rejected(&built, &Stop { step: stop.step, ..fresh.clone() });
            }
            built.case.fails_afresh = true;
            let candidate = |finding: &Finding| Candidate {
                built: built.clone(),
                finding: Finding { step: stop.step + 1, ..finding.clone() },
                symptom: Symptom::of(finding, afresh, fresh_create, 1),
            };
            let fatal = afresh.findings.iter().filter(|it| it.invariant.is_fatal()).max_by_key(|it| it.invariant);
            let candidate = fatal.map(candidate).filter(|_| !built.case.kind.is_whole());
            self.coverage.keep(&self.target.label, Settled::of(candidate));
        }
        if let Some(stop) = &observed.stop {
            self.resume(&built, stop.step + usize::from(built.case.fails_afresh));
        }
        self.finished(PackedObject::of(built), observed)
    }

    /// The configuration of a step was refused on a fresh create. Tries what the message suggests, or goes without it.
    fn rejected(&mut self, built: &BuiltCase, &Stop { step, ref message, refused, .. }: &Stop) {
        let (mut case, state) = (built.case.clone(), &built.states[step]);
        self.coverage.end(&case, refused);
        if case.kind.is_whole() || case.from > 0 {
            return;
        }
        if self.target.case_types.contains(&CaseType::Bounds)
            && let Some(bound) = particular::lower_bound(state, message)
        {
            return self.again(Case::new(&case.path, CaseKind::Edge(bound)));
        }
        let is_ordinary = !state.is_unusual() && !matches!(state, State::Empty | State::Literal(_) | State::Parents(_));
        if case.corrections < MAX_CORRECTIONS && is_ordinary {
            let corrections = self.parser.corrections(message, &built.bodies[step], &self.target.root, self.hints);
            corrections.iter().for_each(|correction| correction.apply(&mut self.target.root));
            case.corrections += 1;
            let rebuilt = case.build(&self.target, built.serial);
            if rebuilt.bodies != built.bodies {
                return self.packs.push(PackedObject::of(rebuilt));
            }
        }
        case.rejected.push(built.states[step].clone());
        if step == 0 {
            case.first = case.first.other();
        }
        let rebuilt = case.build(&self.target, built.serial);
        if case.rejected.contains(&rebuilt.states[0]) || rebuilt.bodies.contains(&built.bodies[step]) {
            return self.give_up(&case, &format!("rejected on a fresh create: {}", brief(message)));
        }
        self.packs.push(PackedObject::of(rebuilt));
    }
}
