//! Sorts what a case showed into symptoms, and tells which differences are excused.

use serde_json::Value;
use tfconform_core::invariant::Invariant;
use tfconform_core::object::diff::overlaps;
use tfconform_core::observation::PlanKind;
use tfconform_core::verdict::{Finding, Kind};

use crate::cases::case::{BuiltCase, CaseKind};
use crate::schema::hints::Equivalence;
use crate::schema::path::names;
use crate::search::outcome::ObjectOutcome;
use crate::symptom::Symptom;

impl Symptom {
    /// `number` is the step of the case that the finding is about, which in a reduced scenario is not the finding's own.
    pub(crate) fn of(finding: &Finding, observed: &ObjectOutcome, built: &BuiltCase, number: usize) -> Self {
        // A step of a batch does many things at once, so the finding's invariant does not tell this.
        let removing = built.removes(number);
        let step = observed.steps.get(finding.step.saturating_sub(1));
        let path = finding.path.as_deref().unwrap_or_default();
        let stayed = step.is_some_and(|step| !step.changed.iter().any(|changed| overlaps(&changed.path, path)));
        let unplanned = step.is_some_and(|step| step.plan == PlanKind::None);
        // In a shared object the plan is never empty, but a change that was planned and not made is planned again.
        let is_replanned = |other: &Finding| other.invariant == Invariant::ZeroDiff && other.step == finding.step;
        let silent = stayed && (unplanned || !observed.findings.iter().any(is_replanned));
        match finding.invariant {
            Invariant::Applies if built.case.kind == CaseKind::Omitted => Self::NeedsOptional,
            // A value that moves with its block may stay at one index, so only the next plan tells an ignored change.
            Invariant::Removal | Invariant::Update
                if built.case.kind == CaseKind::Order && !observed.findings.iter().any(is_replanned) =>
            {
                Self::Inherited
            }
            Invariant::Removal | Invariant::Update if silent && removing => Self::SilentNonRemoval,
            Invariant::Removal | Invariant::Update if silent => Self::SilentNonUpdate,
            Invariant::Removal | Invariant::Update if stayed => Self::IgnoredChange,
            Invariant::Removal | Invariant::Update => Self::StrayValue,
            Invariant::NoCrash => Self::Crash,
            Invariant::Consistent => Self::Inconsistent,
            Invariant::Applies if finding.step == 1 => Self::FailedCreate,
            Invariant::Applies | Invariant::Expect => Self::FailedUpdate,
            Invariant::ZeroDiff if finding.kind == Kind::CHANGED_BY_MOVE => Self::ChangedByMove,
            Invariant::ZeroDiff => Self::NeverSettles,
            Invariant::InPlace => Self::NeedlessReplacement,
            Invariant::Destroy => Self::Survives,
            check => Self::of_optional_check(check).unwrap_or(Self::StrayValue),
        }
    }
}

/// A finding on one case, not yet confirmed alone.
#[derive(Clone, Debug)]
pub(crate) struct Candidate {
    pub(crate) built: BuiltCase,
    pub(crate) finding: Finding,
    pub(crate) symptom: Symptom,
}

impl Candidate {
    /// Whether it is a failed update to a configuration that cannot be created either, so that the update is not
    /// shown to be at fault.
    pub(crate) fn is_unproven(&self) -> bool {
        self.built.case.fails_afresh && self.symptom == Symptom::FailedUpdate
    }
}

/// The rule by which the two sides of a finding mean the same, if there is one.
pub(crate) fn excuse<'a>(finding: &Finding, rules: &'a [Equivalence]) -> Option<&'a Equivalence> {
    if !matches!(finding.invariant, Invariant::Removal | Invariant::Update | Invariant::Faithful | Invariant::Drift) {
        return None;
    }
    let mut used = None;
    let mut path = names(finding.path.as_deref()?);
    let [actual, expected] = [&finding.actual, &finding.expected]
        .map(|side| strip(Some(side.clone()).filter(|it| !it.is_null())?, &mut path, rules, &mut used));
    used.filter(|_| actual == expected)
}

/// `value` without the parts that mean the same as absence. `used` gets the first rule that applies.
fn strip<'a>(
    value: Value,
    path: &mut Vec<String>,
    rules: &'a [Equivalence],
    used: &mut Option<&'a Equivalence>,
) -> Option<Value> {
    let value = match value {
        Value::Object(entries) => {
            let kept = entries.into_iter().filter_map(|(key, inner)| {
                path.push(key);
                let inner = strip(inner, path, rules, used);
                path.pop().zip(inner)
            });
            kept.collect()
        }
        other => other,
    };
    match rules.iter().find(|rule| rule.value == value && rule.at.matches(path)) {
        Some(rule) => {
            used.get_or_insert(rule);
            None
        }
        None => Some(value),
    }
}

/// What a finding has in common with the same one on another object: its invariant, and its path without indices.
/// An optional check can fail in many ways without a path, so there the provider's error stands in for it, or else
/// the finding's kind.
pub(crate) fn identity(finding: &Finding) -> (Invariant, String) {
    let text = match &finding.path {
        None if finding.invariant.is_optional() => {
            finding.error.as_deref().map_or_else(|| finding.kind.to_string(), normalized_message)
        }
        path => names(path.as_deref().unwrap_or_default()).join("."),
    };
    (finding.invariant, text)
}

/// A message without what differs from case to case: quoted text, JSON, addresses and numbers.
pub(crate) fn normalized_message(message: &str) -> String {
    let before_json = message.split('{').next().unwrap_or_default();
    let unquoted: String = before_json.split('"').step_by(2).collect();
    let words = unquoted.split_whitespace().filter(|word| !word.contains("case-") && !word.contains("0x"));
    words.collect::<Vec<_>>().join(" ").replace(|c: char| c.is_ascii_digit(), "")
}
