//! `expect`: what the scenario's author asked for.

use serde_json::{Value, json};

use super::check::{Check, Report, StepContext};
use super::errors;
use crate::invariant::Invariant;
use crate::object::diff::missing;
use crate::object::{ObjectId, leaves};
use crate::observation::{Call, Diagnostic, PlanKind, PlannedChange, Severity};
use crate::plan::attribute::forcing;
use crate::scenario::Live;
use crate::verdict::{Finding, Kind};

pub(super) const CHECK: Check = Check { judge_step, judge_destroy: None };

fn judge_step(context: &StepContext<'_>, report: &mut Report) {
    if errors::end_the_scenario(context) {
        return;
    }
    let (step, observed, number) = (context.step, context.observed, context.index + 1);
    let expect = &step.expect;
    let mut found = Vec::new();
    let of_calls = [expect.plan.is_some(), expect.error.is_some(), expect.warning.is_some()].map(usize::from);
    let of_objects =
        expect.live.iter().map(|it| it.lacks.len() + it.has.as_ref().map_or(0, |has| leaves(&json!(has)).len()));
    report.count(Invariant::Expect, observed.asked.len(), of_calls.into_iter().chain(of_objects).sum());
    if let Some(wanted) = expect.plan {
        let mut plans: Vec<_> = observed.plan.iter().collect();
        if plans.is_empty() {
            plans.extend(&observed.replans);
        }
        // A step with no state to plan has an empty plan, and one that failed has none.
        let kinds = plans.iter().map(|plan| (plan.succeeded().then(|| plan.kind()), describe(plan)));
        let nothing = plans.is_empty().then(|| (observed.change.is_none().then_some(PlanKind::None), None));
        if let Some((kind, detail)) = kinds.chain(nothing).find(|(kind, _)| *kind != Some(wanted)) {
            let was = kind.map_or_else(|| "planning did not finish".to_owned(), |kind| format!("it was `{kind}`"));
            let finding = Finding::new(
                Invariant::Expect,
                number,
                "other-plan",
                format!("the plan should be `{wanted}`, and {was}"),
            );
            found.push(Finding {
                path: Some("plan".into()),
                expected: json!(wanted),
                actual: json!(kind),
                detail,
                ..finding
            });
        }
    }
    for (name, severity, pattern) in
        [("error", Severity::Error, &expect.error), ("warning", Severity::Warning, &expect.warning)]
    {
        let Some(pattern) = pattern else { continue };
        let diagnostics = observed.calls().flat_map(|call| &call.diagnostics).filter(|said| said.severity == severity);
        let said: Vec<_> = diagnostics.map(Diagnostic::text).collect();
        if !said.iter().any(|text| pattern.is_match(text)) {
            let finding = Finding::new(
                Invariant::Expect,
                number,
                "not-said",
                format!("no {name} matches `{}`", pattern.as_str()),
            );
            let detail = (!said.is_empty()).then(|| said.join("\n\n"));
            found.push(Finding { path: Some(name.into()), expected: pattern.as_str().into(), detail, ..finding });
        }
    }
    found.extend(live(&expect.live, &observed.asked, number));
    for finding in &mut found {
        let owner = observed.owners.iter().find(|(id, _)| Some(id.to_string()) == finding.object);
        finding.resource = owner.map(|(_, address)| address.clone());
    }
    report.findings.extend(found);
}

/// A line for each planned change.
fn describe(plan: &Call) -> Option<String> {
    let line = |change: &PlannedChange| {
        let values = plan.values.iter().filter(|values| values.address == change.address);
        let forcing: Vec<_> = values.flat_map(|values| forcing(&values.change)).collect();
        let cause = if forcing.is_empty() { String::new() } else { format!(", forced by {}", forcing.join(", ")) };
        format!("It would {} {}{cause}.", change.kind, change.address)
    };
    plan.changes.iter().map(line).reduce(|all, line| format!("{all}\n{line}"))
}

/// Where the objects that `expect.live` names are not as it says.
pub(super) fn live(wanted: &[Live], objects: &[Option<Value>], number: usize) -> Vec<Finding> {
    let mut found = Vec::new();
    for (live, object) in wanted.iter().zip(objects) {
        let name = object.as_ref().map_or_else(|| live.object.to_string(), |object| ObjectId::of(object).to_string());
        let finding = |kind: Kind, message: String| Finding {
            object: Some(name.clone()),
            ..Finding::new(Invariant::Expect, number, kind, message)
        };
        match object {
            None if live.absent => {}
            None => found.push(finding(Kind::MISSING_OBJECT, format!("{name} does not exist"))),
            Some(_) if live.absent => found.push(finding(Kind::EXTRA_OBJECT, format!("{name} exists"))),
            Some(object) => {
                for difference in live.has.iter().flat_map(|part| missing(object, &part.clone().into())) {
                    let (actual, expected) =
                        (difference.actual.unwrap_or_default(), difference.expected.unwrap_or_default());
                    let message = format!("{name} does not have the value that `has` expects");
                    found.push(Finding {
                        path: Some(difference.path.into()),
                        actual,
                        expected,
                        ..finding(Kind::WRONG_VALUE, message)
                    });
                }
                for (pointer, actual) in
                    live.lacks.iter().filter_map(|at| Some((&at.0, object.pointer(&at.0)?.clone())))
                {
                    let message = format!("{name} has a value that `lacks` forbids");
                    found.push(Finding {
                        path: Some(pointer.as_str().into()),
                        actual,
                        ..finding(Kind::WRONG_VALUE, message)
                    });
                }
            }
        }
    }
    found
}
