//! `drift`: when someone changes or removes a configured value, the next plan shows it and the next apply restores it.
//!
//! Many values change at once. One update can restore a value that its plan did not show, so a value is tried again,
//! in the end alone, until the round that it was in settles it.

mod changes;
mod round;

use std::collections::{BTreeMap, BTreeSet};

use super::form::{About, Needs, Seen};
use super::vanished::{self, VanishedRun};
use crate::checks::check::{Report, StepContext, field_name, with_requests};
use crate::invariant::Invariant;
use crate::observation::{Applied, FieldValue, PlanKind, Request};
use crate::verdict::Finding;
use crate::verdict::excuse::{Rule, Unchecked};
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use changes::{DriftChange, Way, changes, disowned, without_the_tried};
pub use round::Observed;

pub(super) const ABOUT: About = About {
    symptom: "a change by someone else is not undone",
    sides: ["live", "configured"],
    needs: Needs::Create,
    looks_at_updates: false,
};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Run {
    /// The values of a fresh create that were to be changed. The API server may accept no change of some.
    Chosen {
        fields: Vec<FieldValue>,
        is_shared: bool,
    },
    Round(DriftRound),
    Vanished(VanishedRun),
}

/// Changes to live objects, and the apply after them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DriftRound {
    pub drifts: Vec<Drift>,
    pub applied: Applied,
    pub requests: Vec<Request>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Drift {
    #[serde(flatten)]
    pub field: FieldValue,
    pub is_removal: bool,
    /// The live value after the change, and after the apply.
    pub to: Value,
    pub live: Value,
    /// Whether the plan's values show this very change.
    pub is_shown: bool,
    /// Whether the API server accepts the way back.
    pub is_reversible: bool,
    /// Whether an autoscaler set the value after the change.
    #[serde(default)]
    pub is_scaled: bool,
}

enum Outcome {
    Scaled,
    Restored,
    /// The plan was empty, and the value is back all the same.
    RestoredByOthers,
    Unseen,
    Unrestored,
    /// The provider failed with this text.
    Failed(String),
    /// The engine failed with this text, and the provider did not.
    Rejected(String),
    Irreversible,
    Unsettled,
}

/// Whether a value has to be tried again, with fewer beside it.
pub fn is_unsettled(round: &DriftRound, drift: &Drift) -> bool {
    matches!(outcome(round, drift), Outcome::Unsettled)
}

fn outcome(round: &DriftRound, drift: &Drift) -> Outcome {
    let (resource, call) = (&drift.field.resource, round.applied.last());
    let is_alone = round.drifts.iter().filter(|it| it.field.resource == *resource).count() == 1;
    let (is_restored, is_planned) =
        (drift.live == drift.field.value, round.applied.plan.kind_of(resource) != PlanKind::None);
    if !call.succeeded() && (round.applied.apply.is_none() || (is_planned && !call.finished.contains(resource))) {
        let own = call.errors().find(|error| error.address.as_ref() == Some(resource));
        if !is_alone || (own.is_none() && round.drifts.len() > 1) {
            return Outcome::Unsettled;
        }
        let text = call.crash.clone().or(own.map(|error| error.text())).or(call.failure()).unwrap_or_default();
        return match call.crash.is_some() || call.errors().any(|error| error.blames_provider()) {
            true if drift.is_reversible || call.crash.is_some() => Outcome::Failed(text),
            true => Outcome::Irreversible,
            false => Outcome::Rejected(text),
        };
    }
    match (is_planned, is_restored) {
        _ if drift.is_scaled => Outcome::Scaled,
        (false, true) => Outcome::RestoredByOthers,
        (false, false) => Outcome::Unseen,
        (true, true) if drift.is_shown || is_alone => Outcome::Restored,
        (true, false) if is_alone && drift.is_reversible => Outcome::Unrestored,
        (true, false) if is_alone => Outcome::Irreversible,
        (true, _) => Outcome::Unsettled,
    }
}

pub(super) fn judge(context: &StepContext<'_>, seen: Seen<'_, Run>, report: &mut Report) {
    let mut rounds = Vec::new();
    for run in seen.runs() {
        match run {
            Run::Round(round) => rounds.push(round),
            Run::Vanished(run) => vanished::judge(context, Invariant::Drift, run, report),
            Run::Chosen { .. } => {}
        }
    }
    for (created, run) in seen.on_creates() {
        if let Run::Chosen { fields, is_shared } = run {
            changes::noting_the_rest(created, context.scenario, *is_shared, report);
            note_unchangeable(fields, &rounds, report);
        }
    }
    judge_rounds(context, &rounds, report);
}

fn note_unchangeable(chosen: &[FieldValue], rounds: &[&DriftRound], report: &mut Report) {
    let changed = rounds.iter().flat_map(|round| &round.drifts);
    let changed: BTreeSet<_> = changed.map(|it| (&it.field.resource, &it.field.pointer)).collect();
    for field in chosen.iter().filter(|it| !changed.contains(&(&it.resource, &it.pointer))) {
        report.unchecked.push(changes::passed_over(field, "the API server accepts no change of it"));
    }
}

fn judge_rounds(context: &StepContext<'_>, rounds: &[&DriftRound], report: &mut Report) {
    let tried = rounds.iter().flat_map(|round| round.drifts.iter().map(move |drift| (round, drift)));
    let latest: BTreeMap<_, _> = tried
        .map(|(round, it)| ((&it.field.resource, &it.field.pointer, &it.field.attribute, it.is_removal), (round, it)))
        .collect();
    let fields = || latest.values().map(|(_, drift)| (&drift.field.resource, &drift.field.pointer));
    let objects = BTreeSet::from_iter(fields().map(|(resource, _)| resource)).len();
    report.count(Invariant::Drift, objects, BTreeSet::from_iter(fields()).len());
    let mut found = Vec::new();
    for (round, drift) in latest.into_values() {
        let field = &drift.field;
        let (attribute, name) = (&field.attribute, field_name(&field.pointer));
        let done = if drift.is_removal { "removed from" } else { "changed on" };
        let finding = |kind: &'static str, what: &str, then: &str| {
            let detail = format!("The configuration sets {attribute}. {then}");
            let message = format!("when {name} is {done} {}, {what}", field.object);
            let found = context.finding_at(Invariant::Drift, kind, field, message);
            let found =
                Finding { actual: drift.live.clone(), expected: field.value.clone(), detail: Some(detail), ..found };
            with_requests(found, &round.requests)
        };
        let unchecked = |reason| Unchecked::at(Invariant::Drift, &field.resource, &field.pointer, reason);
        let unrestored = || {
            finding(
                "not-restored",
                "the next apply does not restore it",
                "The plan was not empty, and its apply succeeded.",
            )
        };
        match outcome(round, drift) {
            Outcome::Restored => {}
            Outcome::Unsettled if drift.live == field.value => {}
            Outcome::Unseen => {
                found.push(finding("empty-plan", "the next plan is empty", "The provider planned no change."))
            }
            Outcome::Unrestored => found.push(unrestored()),
            Outcome::Failed(text) => {
                found.push(finding("apply-fails", "the next apply fails", &format!("Then:\n{text}")))
            }
            Outcome::RestoredByOthers => {
                report.excuse(unrestored(), Rule::OtherWriter, "A controller put the value back.")
            }
            Outcome::Scaled => report.excuse(unrestored(), Rule::OtherWriter, "An autoscaler set it meanwhile."),
            Outcome::Irreversible => {
                report.excuse(unrestored(), Rule::Irreversible, "The API server refuses to change it back.")
            }
            Outcome::Rejected(text) => {
                report.unchecked.push(unchecked(format!("the engine rejects its change: {text}")))
            }
            Outcome::Unsettled => report.unchecked.push(unchecked("it could not be changed alone".to_owned())),
        }
    }
    // A value that is missed when it changes is missed when it goes, or when its block does, for the same reason.
    found.dedup_by(|one, other| (&one.object, &one.path) == (&other.object, &other.path));
    let is_inside = |inner: &Finding, outer: &Finding| {
        let paths = inner.path.as_ref().zip(outer.path.as_ref());
        inner.object == outer.object && paths.is_some_and(|(inner, outer)| inner != outer && inner.is_within(outer))
    };
    report.findings.extend(found.iter().filter(|outer| !found.iter().any(|inner| is_inside(inner, outer))).cloned());
}
