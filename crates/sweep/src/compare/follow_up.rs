//! Decides which trials follow from one that has run: its parts, its harder cases, or another try.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::plan;
use super::records::{Outcome, Stop};
use super::trial::{Column, Method, Role, Stage, Trial};
use super::types::SharedType;
use super::values::{self, Names};
use crate::cases::build::State;
use crate::cases::case::{Case, CaseKind};
use crate::cases::company::are_nested;
use crate::cases::particular;
use crate::cases::target::Target;
use crate::schema::hints::Hints;
use crate::schema::path::{prefixes, stem};
use crate::search::coverage::{BaseFailure, TargetCoverage};
use crate::search::rejection::{MAX_CORRECTIONS, RejectionParser};
use crate::search::rounds::brief;

/// A full object is created, changed and emptied. Its last step removes whole blocks.
const STEPS_BEFORE_THE_BASE: usize = 3;

/// One type, and how far its comparison has got.
pub(super) struct Progress {
    pub subject: Rc<SharedType>,
    pub coverage: TargetCoverage,
    /// The cases that a sweep of one build would run.
    pub cases: Vec<Case>,
}

impl Progress {
    pub fn after(&mut self, trial: &Trial, outcome: &Outcome, parser: &RejectionParser, hints: &Hints) -> Vec<Trial> {
        if matches!(trial.method, Method::Check(_)) || trial.whole.is_some() {
            return Vec::new();
        }
        let Some(stop) = &outcome.stop else {
            self.credit(trial);
            return self.after_success(trial, outcome);
        };
        if stop.is_on_both && trial.columns.len() <= 1 && self.corrects(trial, stop, parser, hints) {
            return vec![Trial { corrections: trial.corrections + 1, ..trial.clone() }];
        }
        let target = &self.subject.target;
        match trial.role {
            Role::Base if stop.is_on_both => {
                let reason = format!("the base does not apply: {}", brief(&stop.message));
                self.coverage.skip_all(&reason);
                self.coverage.base_failure = Some(BaseFailure { reason, findings: Vec::new() });
                Vec::new()
            }
            Role::Base => {
                self.coverage.skip_all("only one of the builds creates the base");
                Vec::new()
            }
            _ if stop.step == 0 && trial.columns.len() > 1 => parts(trial, stop),
            _ if trial.varying().count() > 1 => after_a_failed_update(target, trial, stop),
            _ => {
                let next = without_the_step(trial, stop);
                if let Some(column) = trial.subject() {
                    let reason = format!("rejected by the old build or by both: {}", brief(&stop.message));
                    self.coverage.skip(target.optional_part(&column.path), &reason);
                }
                if stop.step > 0 {
                    self.credit(trial);
                }
                next
            }
        }
    }

    fn credit(&mut self, trial: &Trial) {
        for path in trial.columns.iter().flat_map(|column| prefixes(&column.path)) {
            self.coverage.credit(&path);
        }
    }

    /// Takes on what a rejection teaches, and returns whether that changes the configuration that was rejected.
    fn corrects(&mut self, trial: &Trial, stop: &Stop, parser: &RejectionParser, hints: &Hints) -> bool {
        let is_ordinary = trial.subject().is_none_or(|column| column.kind == CaseKind::Values);
        let target = &self.subject.target;
        let Some(body) = trial.bodies(target).into_iter().nth(stop.step) else { return false };
        if !is_ordinary || trial.corrections >= MAX_CORRECTIONS {
            return false;
        }
        let corrections = parser.corrections(&stop.message, &body, &target.root, hints);
        if corrections.is_empty() {
            return false;
        }
        let target = &mut Rc::make_mut(&mut self.subject).target;
        for correction in corrections {
            correction.apply(&mut target.root);
        }
        trial.bodies(target).get(stop.step) != Some(&body)
    }

    fn after_success(&self, trial: &Trial, outcome: &Outcome) -> Vec<Trial> {
        let target = &self.subject.target;
        match trial.role {
            Role::Base => plan::of_type(&self.subject, &self.cases, self.coverage.owns_base),
            Role::Full => {
                let mut next = plan::each_alone(target, trial);
                next.extend(plan::checks_of(target, trial));
                next.extend(defaults(target, trial, outcome));
                next.extend(plan::before_a_bare_block(target, trial));
                // A replacement hides what an update would have done, so the fields that force one have to hold still.
                let in_place =
                    without_replacements(trial, &outcome.forcing[..outcome.forcing.len().min(STEPS_BEFORE_THE_BASE)]);
                let updated = in_place.as_ref().unwrap_or(trial);
                next.extend(plan::in_parts(target, updated));
                next.extend(plan::sequence(target, updated));
                next.extend(in_place.filter(|it| it.varying().next().is_some()));
                next
            }
            Role::Case => {
                let mut next = plan::checks_of(target, trial);
                next.extend(without_replacements(trial, &outcome.forcing).filter(|it| it.varying().next().is_some()));
                next
            }
            Role::Last => Vec::new(),
        }
    }
}

/// The fields that the error names, each alone, and the others together. If it names none or all, two halves.
fn parts(trial: &Trial, stop: &Stop) -> Vec<Trial> {
    let words: Vec<String> = stop.message.split(|c: char| !c.is_alphanumeric() && c != '_').map(stem).collect();
    let is_named = |column: &Column| column.path.iter().rev().take(2).all(|name| words.contains(&stem(name)));
    let [named, others] = trial.split(is_named);
    if named.columns.is_empty() || named.columns.len() > others.columns.len() {
        return trial.halves().into();
    }
    let stage = trial.stage.max(Stage::Fields);
    let alone = named.columns.into_iter().map(|column| Trial { stage, ..trial.with_columns(vec![column]) });
    alone.chain([others]).collect()
}

fn after_a_failed_update(target: &Target, trial: &Trial, stop: &Stop) -> Vec<Trial> {
    let mut next = Vec::new();
    if trial.role == Role::Full {
        next.extend(plan::each_alone(target, trial));
        next.extend(plan::checks_of(target, trial));
    }
    let [varying, _] = trial.split(Column::varies);
    // The quick pass is over only when most of a full object has been changed. Further halves can wait.
    let stage = if trial.role == Role::Full && stop.step == 1 { trial.stage } else { trial.stage.next() };
    let role = if trial.role == Role::Case { Role::Case } else { Role::Last };
    next.extend(parts(&Trial { stage, role, ..varying }, stop));
    next
}

/// Another try with a number that the error gives as a bound, and the steps that the failure hid.
fn without_the_step(trial: &Trial, stop: &Stop) -> Vec<Trial> {
    let Some(subject) = trial.subject() else { return Vec::new() };
    let Some(failed) = subject.states.get(stop.step) else { return Vec::new() };
    if let Some(bound) = failed.as_ref().and_then(|state| particular::lower_bound(state, &stop.message)) {
        let replaced = |state: &Option<State>| if state == failed { Some(bound.clone()) } else { state.clone() };
        let column = Column { states: subject.states.iter().map(replaced).collect(), ..subject.clone() };
        return vec![trial.with_columns(vec![column])];
    }
    let later = (stop.step + 1..subject.states.len()).filter(|step| subject.states[*step] != *failed);
    let mut steps: Vec<usize> = stop.step.checked_sub(1).into_iter().chain(later).collect();
    steps.dedup_by_key(|step| &subject.states[*step]);
    if steps.len() < 2 {
        return Vec::new();
    }
    let stage = trial.stage.max(Stage::Fields);
    vec![Trial { stage, method: Method::Steps, role: Role::Last, ..trial.with_steps(&steps) }]
}

/// The trial with those fields held that forced a replacement at one of some steps. `None` if none did.
fn without_replacements(trial: &Trial, by_step: &[BTreeSet<Names>]) -> Option<Trial> {
    let forcing: Vec<&Names> = by_step.iter().flatten().collect();
    let forces = |column: &Column| column.varies() && forcing.iter().any(|path| are_nested(path, &column.path));
    if !trial.columns.iter().any(forces) {
        return None;
    }
    let columns = trial.columns.iter().map(|it| if forces(it) { it.held(trial.steps()) } else { it.clone() });
    Some(Trial { role: Role::Last, ..trial.with_columns(columns.collect()) })
}

/// Sets each attribute to the value that either build plans for it when it is left out.
fn defaults(target: &Target, full: &Trial, outcome: &Outcome) -> Vec<Trial> {
    let [_, changed, removed, ..] = &outcome.planned[..] else { return Vec::new() };
    let mut cases: Vec<Case> = Vec::new();
    for column in full.columns.iter().filter(|column| column.states.get(2) == Some(&Some(State::Absent))) {
        for (before, after) in changed.iter().zip(removed) {
            let default = values::at(after, &column.path);
            let is_default = values::is_given(default) && default != values::at(before, &column.path);
            let case = particular::of_default(target, &Case::new(&column.path, CaseKind::Values), default.clone());
            cases.extend(case.filter(|case| is_default && !cases.contains(case)));
        }
    }
    cases.iter().map(|case| Trial::new(Stage::Edges, Role::Last, vec![plan::column_of(target, case)])).collect()
}
