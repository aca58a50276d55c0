//! Takes the cases of one target through rounds of batches, splitting what fails, until each is settled or skipped.
//!
//! This does no I/O. A round depends only on the outcomes of the rounds before it, so a sweep is deterministic however
//! many workers run the batches.

mod cutting;
mod stops;

use super::candidate::Candidate;
use crate::cases::particular;
use cutting::Time;
use std::collections::BTreeMap;
use std::mem::take;

use tfconform_core::verdict::Finding;

use super::sequences::Sequences;
use crate::cases::batch::{Batch, PackedObject, pack};
use crate::cases::build::{State, Variant};
use crate::cases::case::{BuiltCase, Case, CaseKind};
use crate::cases::check_group::CheckGroup;
use crate::cases::siblings;
use crate::cases::target::Target;
use crate::schema::hint::Isolation;
use crate::schema::hints::Hints;
use crate::search::candidate::identity;
use crate::search::coverage::{BaseFailure, TargetCoverage};
use crate::search::outcome::{BatchOutcome, ObjectOutcome};
use crate::search::rejection::RejectionParser;
use crate::search::review::{Review, Settled, review};
use crate::symptom::Symptom;
use crate::{CaseEnding, CaseType};

const NO_EFFECT: &str = "applied, but the live object did not change";
const ONE_STATE: &str = "only one configuration of it is valid, so there is nothing to compare";
const COPY: &str = "an earlier type has the same field, and is checked in its place";

const SHALLOW: &str = "an earlier type has the same field, so here it is only created; --deep changes it too";

/// What is known of the target's base.
#[derive(Clone, Copy, PartialEq)]
enum Base {
    Untried,
    Works,
    Fails,
}

/// The search of one target.
pub(crate) struct TargetSearch<'a> {
    pub(crate) target: Target,
    pub(crate) coverage: TargetCoverage,
    hints: &'a Hints,
    parser: &'a RejectionParser,
    /// The cases of a whole sweep that this one runs only if it needs them to name a cause.
    pub(crate) unselected: Vec<Case>,
    pub(crate) sequences: Sequences,
    time: Time,
    base: Base,
    /// Cases that wait until the base is known to work.
    held: Vec<Case>,
    /// What the base shows by itself, and so is no case's doing.
    background: Vec<Finding>,
    /// Cases to put into objects. Those under one key force a replacement at the same steps.
    loose: BTreeMap<Option<Vec<usize>>, Vec<Case>>,
    packs: Vec<PackedObject>,
    batches: Vec<Batch>,
    /// Failed updates, held until a fresh create shows whether the configuration is valid.
    failed_updates: Vec<(BuiltCase, BuiltCase, ObjectOutcome)>,
}

impl<'a> TargetSearch<'a> {
    pub(crate) fn new(
        target: Target,
        coverage: TargetCoverage,
        cases: Vec<Case>,
        unselected: Vec<Case>,
        hints: &'a Hints,
        parser: &'a RejectionParser,
    ) -> Self {
        Self {
            sequences: Sequences::new(&target),
            time: Time::Enough,
            packs: Vec::new(),
            unselected,
            base: Base::Untried,
            target,
            coverage,
            hints,
            parser,
            held: cases,
            background: Vec::new(),
            loose: BTreeMap::new(),
            batches: Vec::new(),
            failed_updates: Vec::new(),
        }
    }

    /// Adds those of the unselected cases that are `wanted` to the next round, and returns how many there are.
    pub(crate) fn select(&mut self, wanted: impl Fn(&Case) -> bool) -> usize {
        let waiting = self.held.len();
        self.held.extend(self.unselected.extract_if(.., |case| wanted(case)));
        self.held.len() - waiting
    }

    /// The batches to run next, once those of the last round are back. The cases of a higher tier wait.
    pub(crate) fn round(&mut self, tier: usize) -> Vec<Batch> {
        if self.time != Time::Enough {
            self.wind_up();
        } else if self.base == Base::Works && self.waiting() == 0 {
            let (cases, shortest) = self.sequences.next(&self.target, &self.coverage.shown);
            cases.into_iter().for_each(|case| self.again(case));
            self.coverage.keep(&self.target.label, Settled::of(shortest));
        }
        match self.base {
            Base::Untried if !self.held.is_empty() && self.packs.is_empty() => {
                self.packs.push(PackedObject::of(Case::new(&[], CaseKind::Base).build(&self.target, 1)));
            }
            Base::Untried => {}
            Base::Works => self.loose.entry(None).or_default().append(&mut self.held),
            Base::Fails => _ = self.abandon(),
        }
        if let Some(cases) = self.loose.get_mut(&None) {
            self.held.extend(cases.extract_if(.., |case| case.tier() > tier));
        }
        for cases in take(&mut self.loose).into_values() {
            self.packs.extend(pack(siblings::build_all(&self.target, &cases)));
        }
        let mut round = take(&mut self.batches);
        round.extend(Batch::group(take(&mut self.packs), self.target.is_packed()));
        round
    }

    /// How many cases wait for a later round.
    pub(crate) fn waiting(&self) -> usize {
        let packs = self.packs.iter().chain(self.batches.iter().flat_map(|batch| &batch.0));
        self.held.len() + self.loose.values().map(Vec::len).chain(packs.map(|it| it.cases.len())).sum::<usize>()
    }

    /// Takes in what happened to a batch.
    pub(crate) fn absorb(&mut self, batch: Batch, outcome: BatchOutcome) {
        match outcome {
            BatchOutcome::Finished(observed) if batch.cases() > 1 && self.has_lost_a_check(&observed) => {
                self.split(batch)
            }
            BatchOutcome::Finished(observed) => {
                batch.0.into_iter().zip(observed).for_each(|(pack, observed)| self.finished(pack, observed))
            }
            BatchOutcome::Stopped(observed) => {
                for (pack, observed) in batch.0.into_iter().zip(observed) {
                    match observed.stop.clone() {
                        Some(stop) => self.stopped(pack, observed, &stop),
                        None => self.packs.push(pack),
                    }
                }
            }
            BatchOutcome::Unexplained(_) if batch.cases() > 1 => self.split(batch),
            BatchOutcome::Unexplained(reason) => {
                batch.0.iter().flat_map(|pack| &pack.cases).for_each(|built| self.unjudged(&built.case, &reason))
            }
        }
    }

    /// Has the two halves of a batch run again, or those of its only object.
    fn split(&mut self, batch: Batch) {
        match <[PackedObject; 1]>::try_from(batch.0) {
            Ok([pack]) => self.halve(pack),
            Err(mut first) => {
                let second = first.split_off(first.len() / 2);
                self.batches.extend([Batch(first), Batch(second)]);
            }
        }
    }

    /// Whether a check that works on the base could not be made on a whole batch. One of its cases may be enough for that.
    fn has_lost_a_check(&self, observed: &[ObjectOutcome]) -> bool {
        let mut unchecked = observed.iter().flat_map(|it| &it.unchecked);
        unchecked.any(|it| it.resource.is_none() && !self.coverage.unchecked.contains_key(&(it.check, Vec::new())))
    }

    fn again(&mut self, case: Case) {
        self.loose.entry(None).or_default().push(case);
    }

    fn halve(&mut self, mut pack: PackedObject) {
        let second = pack.cases.split_off(pack.cases.len() / 2);
        self.packs.extend([pack.cases, second].into_iter().filter_map(PackedObject::together));
    }

    fn unjudged(&mut self, case: &Case, fault: &str) {
        self.coverage.faults.push((self.target.field_name(&case.path), fault.to_owned()));
        self.coverage.end(case, CaseEnding::NoVerdict);
        self.give_up(case, &format!("no verdict: {fault}"));
    }

    fn give_up(&mut self, case: &Case, reason: &str) {
        match case.kind {
            _ if case.checks != CheckGroup::Invariants => {
                self.coverage.could_not(self.target.checks_in(case.checks).iter(), &case.path, reason);
            }
            CaseKind::Base if self.target.is_served => {
                self.base = Base::Fails;
                let reason = format!("the base does not apply: {reason}");
                self.coverage.skip_all(&reason);
                self.coverage.base_failure = Some(BaseFailure { reason, findings: take(&mut self.background) });
            }
            CaseKind::Base => {
                self.base = Base::Fails;
                self.coverage.skip_all("the cluster does not serve its kind");
            }
            CaseKind::Values | CaseKind::FreshCreate(_) => self.coverage.skip(&case.path, reason),
            _ => {}
        }
    }

    /// An object went through every step.
    fn finished(&mut self, pack: PackedObject, mut observed: ObjectOutcome) {
        for built in &pack.cases {
            let path = &built.case.path;
            observed.unchecked.iter().for_each(|it| self.coverage.could_not([it.check], path, &brief(&it.reason)));
        }
        if let [built] = pack.cases.as_slice() {
            match built.case.kind {
                CaseKind::FreshCreate(_) => return self.decide_failed_update(built, &observed),
                CaseKind::Base if self.base == Base::Untried => {
                    self.base = Base::Works;
                    self.record(built, &pack, &observed);
                    self.background = observed.findings;
                    return self.queue_cases_of_the_type();
                }
                CaseKind::Base => {
                    observed.findings.retain(|finding| finding.invariant.is_optional());
                    self.record(built, &pack, &observed);
                    return self.background.extend(observed.findings);
                }
                _ => {}
            }
        }
        observed.findings.retain(|finding| self.background.iter().all(|known| identity(known) != identity(finding)));
        if pack.cases.iter().any(|built| built.case.checks != CheckGroup::Invariants) {
            // The nine invariants were judged when these steps first ran.
            observed.findings.retain(|finding| finding.invariant.is_optional());
        }
        let Some(reviews) = review(&pack, &observed, &self.hints.equivalent) else { return self.halve(pack) };
        for (built, review) in pack.cases.into_iter().zip(reviews) {
            match review {
                Review::Settled(settled) => self.settle(&built, settled),
                Review::Hidden(forcing) => self.loose.entry(Some(forcing)).or_default().push(built.case),
                Review::Mixed => self.again(Case { may_share_block: false, ..built.case }),
                Review::Unclear => self.packs.push(PackedObject::of(built)),
            }
        }
    }

    /// The cases that belong to no field.
    fn queue_cases_of_the_type(&mut self) {
        let Target { checks, waiting, .. } = &self.target;
        let with = |kind, checks| Case { checks, ..Case::new(&[], kind) };
        let mut cases = vec![with(CaseKind::Base, CheckGroup::OnEngine)];
        if self.coverage.owns_base {
            cases.extend((!waiting.is_empty()).then(|| with(CaseKind::Waiting, CheckGroup::OnStall)));
            cases.extend(self.target.whole_cases().into_iter().map(|kind| Case::new(&[], kind)));
        }
        self.held.extend(
            cases.into_iter().filter(|it| it.checks == CheckGroup::Invariants || !it.checks.among(checks).is_empty()),
        );
    }

    fn settle(&mut self, built: &BuiltCase, mut settled: Settled) {
        let case = &built.case;
        let is_idle = settled.effects.is_empty() && settled.shown.is_empty() && built.bodies.len() > 1;
        let is_idle = is_idle && case.checks == CheckGroup::Invariants;
        self.coverage.end(case, if is_idle { CaseEnding::WithoutEffect } else { CaseEnding::Run });
        if let CaseKind::Sequence(_) = case.kind {
            return self.sequences.shown.extend(settled.candidates.iter().map(|it| Candidate::clone(it)));
        }
        // A cause goes by the first run of its case, which has the earlier steps too.
        let has_symptom =
            |symptom| self.coverage.candidates.iter().any(|it| it.symptom == symptom && it.built.case.is_like(case));
        settled.candidates.retain(|it| case.from == 0 || !has_symptom(it.symptom));
        if case.checks != CheckGroup::Invariants || case.from > 0 {
            return self.coverage.keep(&self.target.field_name(&case.path), settled);
        }
        let is_free = self
            .target
            .chain(&case.path)
            .iter()
            .all(|it| it.hint.update_checks != Some(false) && it.hint.revised_by.is_none());
        if case.kind == CaseKind::Values
            && !settled.effects.is_empty()
            && settled.shown.is_empty()
            && is_free
            && !case.is_promoted
            && built.own < Some(Isolation::Cluster)
        {
            self.sequences.sound.push((case.path.clone(), built.states.clone()));
            if case.has_transitions {
                self.sequences.with_transitions.insert(case.path.clone());
            }
        }
        self.queue_optional_checks(built, &settled);
        if let Some(case) = settled.default.take().and_then(|value| particular::of_default(&self.target, case, value)) {
            self.again(case);
        }
        // A value that equals the default tests no removal, and shows by having no effect when it is taken out.
        let removal = built.states.iter().position(|state| *state == State::Absent);
        let was_default = removal.is_some_and(|step| !settled.effects.contains(&step))
            && built.states.contains(&State::One(Variant::Second))
            && case.first == Variant::First
            && !settled.effects.is_empty()
            && settled.candidates.is_empty();
        if case.kind == CaseKind::Values && was_default {
            self.again(Case { first: Variant::Second, ..case.clone() });
        }
        if !settled.effects.is_empty() {
            self.coverage.credit(&case.path);
            self.target.revision_of(&case.path).iter().for_each(|revision| self.coverage.credit(revision));
        } else if case.is_shallow {
            self.coverage.skip(&case.path, SHALLOW);
        } else if !settled.candidates.is_empty() {
            self.coverage.skip(&case.path, "what it showed was not confirmed alone");
        } else {
            self.give_up(
                case,
                if built.bodies.iter().all(|it| *it == built.bodies[0]) { ONE_STATE } else { NO_EFFECT },
            );
        }
        self.coverage.keep(&self.target.field_name(&case.path), settled);
    }

    /// Has a case run again for each group of optional checks, unless what it has shown would only show there again.
    fn queue_optional_checks(&mut self, BuiltCase { case, own, .. }: &BuiltCase, settled: &Settled) {
        let is_values = case.kind == CaseKind::Values;
        let is_read_back =
            case.kind == CaseKind::Edge(State::Uneven) && self.target.case_types.contains(&CaseType::ReadBack);
        let on_create = is_values || is_read_back || matches!(&case.kind, CaseKind::Edge(state) if !state.is_unusual());
        let on_update = is_values && self.target.has_update_checks(&case.path);
        // The fields of a manifest each have a type of their own to be unknown in.
        let on_engine = (on_update || (is_values && self.target.zero_values)) && *own < Some(Isolation::Cluster);
        let groups = [
            (CheckGroup::OnCreate, on_create),
            (CheckGroup::OnUpgrade, on_create),
            (CheckGroup::OnUpdate, on_update),
            (
                CheckGroup::OnEngine,
                on_engine && !settled.effects.is_empty() && case.first == Variant::First && !case.is_copy,
            ),
        ];
        for (group, is_due) in groups {
            if !is_due || self.target.checks_in(group).is_empty() {
                continue;
            }
            let in_its_steps = settled.candidates.iter().filter(|it| it.finding.step <= group.steps().end);
            let mut obstacles =
                in_its_steps.filter(|it| it.finding.invariant.is_fatal() || it.symptom == Symptom::NeverSettles);
            let case = Case { checks: group, ..case.clone() };
            match obstacles.next() {
                _ if case.is_copy && group != CheckGroup::OnUpdate => self.give_up(&case, COPY),
                Some(it) => self.give_up(&case, &format!("its case has another finding: {}", it.symptom.describe())),
                None if self.time != Time::Enough => self.coverage.end(&case, CaseEnding::NotReached),
                None => self.again(case),
            }
        }
    }

    /// Keeps the findings of the base.
    fn record(&mut self, built: &BuiltCase, pack: &PackedObject, observed: &ObjectOutcome) {
        self.coverage.end(&built.case, CaseEnding::Run);
        for review in review(pack, observed, &self.hints.equivalent).unwrap_or_default() {
            if let Review::Settled(settled) = review {
                self.coverage.keep(&self.target.field_name(&built.case.path), settled);
            }
        }
    }
}

/// A message on one line, cut to a length that suits a table.
pub(crate) fn brief(message: &str) -> String {
    message.split_whitespace().collect::<Vec<_>>().join(" ").chars().take(300).collect()
}
