//! Reads what happened to one object, and decides for each of its cases what is settled and what must run again.
//!
//! Nothing is credited to a case in a shared object, or blamed on it, unless it happened inside the case's claim.

use std::rc::Rc;

use serde_json::Value;
use tfconform_core::invariant::Invariant;
use tfconform_core::object::diff::overlaps;
use tfconform_core::object::is_zero;
use tfconform_core::observation::PlanKind;
use tfconform_core::verdict::Finding;

use crate::cases::batch::PackedObject;
use crate::cases::build::State;
use crate::cases::case::{BuiltCase, CaseKind};
use crate::cases::check_group::CheckGroup;
use crate::schema::hints::Equivalence;
use crate::schema::path::{Token, is_within, names, tokens};
use crate::search::candidate::{Candidate, excuse, identity};
use crate::search::outcome::{Change, ObjectOutcome};
use crate::symptom::Symptom;

/// What becomes of a case after a run that went through every step.
#[derive(Debug)]
pub(crate) enum Review {
    Settled(Settled),
    /// Another case forced a replacement, which hid what an update would have done. Holds the steps at which this
    /// one forced it too: cases that agree on them do not hide each other.
    Hidden(Vec<usize>),
    /// Nothing shows that it had an effect, but in an object of its own something might.
    Unclear,
    /// It shared a block with its siblings' cases, and what happened there cannot be told apart.
    Mixed,
}

/// What a case showed.
#[derive(Debug, Default)]
pub(crate) struct Settled {
    /// The steps, from 0, at which it changed the live object.
    pub(crate) effects: Vec<usize>,
    pub(crate) candidates: Vec<Rc<Candidate>>,
    /// These, and the findings that only follow from them.
    pub(crate) shown: Vec<Rc<Candidate>>,
    /// What an object has in the place of its attribute, as the provider or the API server chooses.
    pub(crate) default: Option<Value>,
    /// The reasons why its other leftovers mean the same as absence.
    pub(crate) notes: Vec<String>,
}

impl Settled {
    pub(crate) fn of(candidates: impl IntoIterator<Item = Candidate>) -> Self {
        let candidates = Vec::from_iter(candidates.into_iter().map(Rc::new));
        Self { shown: candidates.clone(), candidates, ..Self::default() }
    }
}

/// The value that came when the attribute was taken out, or that a fresh create has where the old one stayed.
fn default_of(built: &BuiltCase, share: &ObjectOutcome) -> Option<Value> {
    let step = built.states.iter().position(|it| *it == State::Absent).filter(|_| !built.has_stand_in)?;
    let stayed = share.findings.iter().find(|it| it.step == step + 1 && it.invariant.uses_twin());
    let value = match (stayed, &share.steps.get(step)?.changed[..]) {
        (Some(finding), _) => &finding.expected,
        (None, [only]) if only.had_value => only.value.as_ref()?,
        _ => return None,
    };
    (!is_zero(value) && !value.is_array() && !value.is_object()).then(|| value.clone())
}

/// One review for each case of the pack, or `None` if a finding or a replacement belongs to none of them.
pub(crate) fn review(pack: &PackedObject, observed: &ObjectOutcome, rules: &[Equivalence]) -> Option<Vec<Review>> {
    let shares: Vec<ObjectOutcome> = pack.cases.iter().map(|built| share(pack, built, observed)).collect();
    let is_owned = |finding: &Finding| {
        excuse(finding, rules).is_some() || shares.iter().any(|share| share.findings.contains(finding))
    };
    let replaced = |step: &usize| observed.steps[*step].plan == PlanKind::Replace;
    let is_explained = |step: usize| shares.iter().any(|share| !share.steps[step].forced.is_empty());
    let alone = pack.cases.len() == 1;
    let unowned: Vec<_> = observed.findings.iter().filter(|finding| !is_owned(finding)).collect();
    let is_in_its_block =
        |built: &BuiltCase, finding: &Finding| position_of_finding(pack, built, finding) == Position::SharedBlock;
    let is_clear = unowned.iter().all(|finding| pack.cases.iter().any(|built| is_in_its_block(built, finding)))
        && (0..observed.steps.len()).filter(replaced).all(is_explained);
    if !alone && !is_clear {
        return None;
    }
    let review = |(built, share): (&BuiltCase, ObjectOutcome)| {
        if built.case.checks != CheckGroup::Invariants {
            return Review::Settled(settle(built, share, Vec::new(), rules));
        }
        let moved = |step: &usize| built.bodies.get(*step) != built.bodies.get(step - 1);
        let moves: Vec<usize> = (1..share.steps.len()).filter(moved).collect();
        let forcing = |step: &usize| !share.steps[*step].forced.is_empty();
        if !alone && moves.iter().any(|step| replaced(step) && !forcing(step)) {
            return Review::Hidden(moves.into_iter().filter(forcing).collect());
        }
        if !alone && unowned.iter().any(|finding| is_in_its_block(built, finding)) {
            return Review::Mixed;
        }
        let effects = moves.into_iter().filter(|step| has_effect(built, &share, *step)).collect();
        let settled = settle(built, share, effects, rules);
        if alone || built.case.is_shallow || !settled.effects.is_empty() || !settled.candidates.is_empty() {
            Review::Settled(settled)
        } else if built.shares_block() {
            Review::Mixed
        } else {
            Review::Unclear
        }
    };
    Some(pack.cases.iter().zip(shares).map(review).collect())
}

/// Whether the field changed the live object at a step. What only its stand-in brought or took away does not count.
fn has_effect(built: &BuiltCase, share: &ObjectOutcome, step: usize) -> bool {
    let is_set = |step: usize| built.states.get(step) != Some(&State::Absent);
    let is_own = |change: &Change| (change.had_value && is_set(step - 1)) || (change.value.is_some() && is_set(step));
    share.steps[step].changed.iter().any(|change| !built.has_stand_in || is_own(change))
}

/// Where a path is, seen from one case of a shared object.
#[derive(PartialEq)]
enum Position {
    Own,
    /// In the block that the case shares with its siblings, and not in its own field.
    SharedBlock,
    /// In the blocks around that one, which each of the siblings would have had if it were alone.
    AroundSharedBlock,
    Elsewhere,
}

fn position(pack: &PackedObject, built: &BuiltCase, step: usize, path: &[Token]) -> Position {
    let Some((claim, body)) = built.claim.as_ref().zip(pack.bodies.get(step)) else { return Position::Elsewhere };
    let is_inside = |names: usize| is_within(path, &claim.location(body, names));
    match claim.field.len() {
        all if is_inside(all) => Position::Own,
        all if is_inside(all.saturating_sub(1)) => Position::SharedBlock,
        _ if is_inside(0) => Position::AroundSharedBlock,
        _ => Position::Elsewhere,
    }
}

fn position_of_finding(pack: &PackedObject, built: &BuiltCase, finding: &Finding) -> Position {
    let step = finding.step.saturating_sub(1);
    finding.path.as_deref().map_or(Position::Elsewhere, |path| position(pack, built, step, &tokens(path)))
}

/// Whether a path in a live object, a plan or a message is inside what `built` claims at a step.
pub(crate) fn owns(pack: &PackedObject, built: &BuiltCase, step: usize, path: &[Token]) -> bool {
    position(pack, built, step, path) == Position::Own
}

/// The part of what was observed that belongs to one case.
fn share(pack: &PackedObject, built: &BuiltCase, observed: &ObjectOutcome) -> ObjectOutcome {
    let mut share = observed.clone();
    if pack.cases.len() == 1 {
        return share;
    }
    for (index, step) in share.steps.iter_mut().enumerate() {
        // As `owns`, with the location worked out once for the many paths of a step.
        let claimed = built.claim.as_ref().zip(pack.bodies.get(index));
        let own = claimed.map(|(claim, body)| claim.location(body, claim.field.len()));
        let is_own = |path: &str| own.as_ref().is_some_and(|own| is_within(&tokens(path), own));
        step.changed.retain(|change| is_own(&change.path));
        step.forced.retain(|path| is_own(path));
    }
    share.findings.retain(|finding| {
        let index = finding.step.saturating_sub(1);
        match finding.invariant {
            Invariant::InPlace => share.steps.get(index).is_some_and(|step| !step.forced.is_empty()),
            _ => matches!(position_of_finding(pack, built, finding), Position::Own | Position::AroundSharedBlock),
        }
    });
    share
}

/// Keeps the first finding of each symptom, and drops those that only follow from another.
fn settle(built: &BuiltCase, share: ObjectOutcome, effects: Vec<usize>, rules: &[Equivalence]) -> Settled {
    let mut settled = Settled { effects, default: default_of(built, &share), ..Settled::default() };
    let is_edge = matches!(built.case.kind, CaseKind::Edge(_) | CaseKind::Order);
    let symptom = |finding: &Finding| Symptom::of(finding, &share, built, finding.step);
    let mut findings: Vec<_> = share.findings.iter().map(|finding| (finding, symptom(finding))).collect();
    // Once an edge value has gone wrong, the later steps start from a wrong state, and show only that.
    findings.sort_by_key(|(finding, symptom)| (is_edge.then_some(finding.step), *symptom, finding.step));
    for (finding, symptom) in findings {
        if let Some(rule) = excuse(finding, rules) {
            settled.notes.push(rule.reason.clone());
            continue;
        }
        let follows = |earlier: &Rc<Candidate>| {
            if finding.invariant.is_optional() || earlier.finding.invariant.is_optional() {
                return identity(&earlier.finding) == identity(finding);
            }
            let paths = earlier.finding.path.as_deref().zip(finding.path.as_deref());
            let is_echo =
                symptom == Symptom::NeverSettles || (symptom.is_live() && paths.is_some_and(|(a, b)| overlaps(a, b)));
            let is_same_diff = matches!(earlier.symptom, Symptom::NeverSettles | Symptom::ChangedByMove)
                && symptom == Symptom::NeedlessReplacement;
            // Each attribute that does not settle is a cause, so a sibling's must not hide the field's own.
            let is_other_attribute = symptom == Symptom::NeverSettles
                && paths.is_some_and(|(a, b)| names(a).iter().zip(names(b)).any(|(a, b)| *a != b));
            is_edge
                || is_same_diff
                || (earlier.symptom == symptom && !is_other_attribute)
                || (earlier.symptom.is_live() && is_echo)
        };
        // The stand-in has cases of its own.
        let is_stand_ins = built.has_stand_in
            && symptom == Symptom::NeverSettles
            && built.states.get(finding.step.saturating_sub(1)) == Some(&State::Absent);
        let candidate = Rc::new(Candidate { built: built.clone(), finding: finding.clone(), symptom });
        settled.shown.push(candidate.clone());
        if !is_stand_ins && !settled.candidates.iter().any(follows) {
            settled.candidates.push(candidate);
        }
    }
    settled
}
