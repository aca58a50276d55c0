//! Runs the checks over a scenario's observations, applies waivers, and reports a lasting difference once.

use std::collections::{BTreeMap, BTreeSet};

use super::check::{Report, StepContext};
use super::optional::{Experiments, wait};
use super::{CHECKS, errors, history, untested};
use crate::error::Fault;
use crate::invariant::Invariant;
use crate::observation::{Call, Observations, Request, Severity};
use crate::scenario::Scenario;
use crate::verdict::excuse::{Excuse, Rule, Unchecked};
use crate::verdict::outcome::Compared;
use crate::verdict::{Finding, Location, UpgradePlan, Warning};

const MOST_REQUESTS: usize = 10;

#[derive(Debug, Default)]
pub struct Judgement {
    pub findings: Vec<Finding>,
    /// Those that a step's `waive` set aside, each with the reason as `known`.
    pub waived: Vec<Finding>,
    pub excused: Vec<Excuse>,
    pub unchecked: Vec<Unchecked>,
    pub compared: Compared,
    pub upgrades: Vec<UpgradePlan>,
    pub fates: Vec<crate::modules::fate::ObjectFate>,
    pub warnings: Vec<Warning>,
    /// Why the scenario cannot pass, although the provider is not to blame.
    pub inconclusive: Option<Fault>,
}

pub fn judge(scenario: &Scenario, observed: &Observations, experiments: &Experiments) -> Judgement {
    let contexts: Vec<_> = (0..).map_while(|index| StepContext::at(scenario, observed, index)).collect();
    let (mut judgement, mut lasting) = (Judgement::default(), Lasting::default());
    for context in &contexts {
        if let Some(fault) = errors::clash_with_itself(context) {
            judgement.inconclusive.get_or_insert(fault);
            break;
        }
        let mut report = Report::default();
        for check in CHECKS {
            (check.judge_step)(context, &mut report);
        }
        experiments.judge(context, &mut report);
        history::name_objects(observed, report.findings.iter_mut().chain(&mut report.foreseen));
        lasting.sift(context, &mut report);
        judgement.enter(context, report, &context.observed.requests, |invariant| context.step.waive.get(&invariant));
    }
    if let (Some(destroy), Some(last)) = (&observed.destroy, contexts.last()) {
        let mut report = Report::default();
        for judge in CHECKS.iter().filter_map(|check| check.judge_destroy) {
            judge(last, destroy, &mut report);
        }
        history::name_objects(observed, report.findings.iter_mut());
        // The destroy belongs to no step, so any step can waive `destroy`.
        judgement.enter(last, report, &destroy.requests, |invariant| match invariant {
            Invariant::Destroy => scenario.steps.iter().find_map(|step| step.waive.get(&invariant)),
            _ => last.step.waive.get(&invariant),
        });
        // A finding may be the very reason why a webhook was not called.
        if judgement.findings.is_empty() && judgement.waived.is_empty() {
            judgement.inconclusive = judgement.inconclusive.or_else(|| untested::find(scenario, observed));
        }
    }
    judgement.findings.extend(observed.hangs.iter().filter_map(|hang| wait::of_hang(scenario, hang)));
    // Of the plans for one resource in several configurations, the most drastic counts.
    judgement.upgrades.sort_by_key(|it| (it.from.clone(), it.resource.clone(), std::cmp::Reverse(it.action)));
    judgement.upgrades.dedup_by(|one, other| (&one.from, &one.resource) == (&other.from, &other.resource));
    judgement.warnings = warnings(observed);
    judgement.excused = BTreeSet::from_iter(judgement.excused).into_iter().collect();
    judgement.unchecked = BTreeSet::from_iter(judgement.unchecked).into_iter().collect();
    judgement
}

/// What can be judged of a run that trouble ended. If that came in an optional check, the steps still count.
pub(super) fn judge_before(fault: Option<&Fault>, scenario: &Scenario, observed: &Observations) -> Judgement {
    if !observed.are_steps_sound || matches!(fault, Some(Fault::Interrupted | Fault::NeedsEngine(_))) {
        return Judgement::default();
    }
    judge(scenario, observed, &Experiments::default())
}

impl Judgement {
    fn enter<'a>(
        &mut self,
        context: &StepContext<'_>,
        mut report: Report,
        requests: &[Request],
        waiver: impl Fn(Invariant) -> Option<&'a String>,
    ) {
        for mut finding in std::mem::take(&mut report.findings) {
            let concerns = |request: &&Request| match &finding.object {
                Some(_) => request.object == finding.object,
                None => finding.invariant.is_fatal(),
            };
            // An optional check brings the requests of its own engine calls.
            if !finding.invariant.is_optional() {
                finding.requests = requests.iter().filter(concerns).cloned().collect();
            }
            keep_the_telling(&mut finding.requests);
            finding.place = Some(context.step.place.clone());
            finding.known = waiver(finding.invariant).cloned();
            match finding.known.clone() {
                Some(reason) => {
                    self.waived.push(finding.clone());
                    report.excuse(finding, Rule::Waiver, reason);
                }
                None => self.findings.push(finding),
            }
        }
        self.excused.extend(report.excused);
        self.unchecked.extend(report.unchecked);
        self.compared.extend(&report.compared);
        self.upgrades.extend(report.upgrades);
        self.fates.extend(report.fates);
        self.inconclusive = self.inconclusive.take().or(report.inconclusive);
    }
}

fn warnings(observed: &Observations) -> Vec<Warning> {
    let diagnostics = observed.steps.iter().flat_map(|step| step.calls()).flat_map(|call| &call.diagnostics);
    let warnings = diagnostics.filter(|it| it.severity == Severity::Warning && it.from_provider);
    let warnings = warnings.map(|it| Warning {
        resource: it.address.clone(),
        summary: it.summary.clone(),
        detail: it.detail.clone(),
    });
    BTreeSet::from_iter(warnings).into_iter().collect()
}

/// One value at one place, as one check sees it. `removal` and `update` count as one check.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Identity {
    check: Invariant,
    subject: Option<String>,
    path: Option<Location>,
    value: String,
}

impl Identity {
    fn of(finding: &Finding) -> Option<Self> {
        let (check, subject, value) = match finding.invariant {
            Invariant::ZeroDiff => (Invariant::ZeroDiff, &finding.resource, finding.expected.to_string()),
            Invariant::Removal | Invariant::Update => (Invariant::Update, &finding.object, finding.actual.to_string()),
            check if check.is_optional() && finding.path.is_some() => {
                (check, &finding.resource, finding.signature().object.unwrap_or_default())
            }
            check if check.is_optional() => (check, &finding.resource, format!("{:#}", finding.signature())),
            _ => return None,
        };
        Some(Self { check, subject: subject.clone(), path: finding.path.clone(), value })
    }
}

/// How a difference was dealt with at the step where it first showed.
#[derive(Clone)]
struct FirstShown {
    excuse: Option<(Rule, String)>,
    /// Whether that step only planned, so that the next apply has to end the difference.
    awaits_apply: bool,
}

/// The differences that have shown at every step since their first. One that goes and comes back is a new one.
#[derive(Default)]
struct Lasting(BTreeMap<Identity, FirstShown>);

impl Lasting {
    /// Takes out of a step's findings those that last from an earlier step.
    fn sift(&mut self, context: &StepContext<'_>, report: &mut Report) {
        let (observed, number) = (context.observed, context.index + 1);
        let present: BTreeSet<_> = report.findings.iter().chain(&report.foreseen).filter_map(Identity::of).collect();
        self.0.retain(|identity, first| {
            let was_looked_for = match identity.check {
                Invariant::ZeroDiff => observed.replans.iter().any(Call::succeeded),
                Invariant::Update => observed.applied(),
                _ => first.excuse.is_some(),
            };
            let has_expired = observed.applied() && first.awaits_apply && first.excuse.is_some();
            !has_expired && (present.contains(identity) || !was_looked_for)
        });

        let awaits_apply = observed.plan.is_none();
        for finding in std::mem::take(&mut report.foreseen) {
            let excuse =
                Some((Rule::Pending, format!("Step {number} expects this plan, and nothing has applied it since.")));
            self.0.extend(Identity::of(&finding).map(|identity| (identity, FirstShown { excuse, awaits_apply })));
        }
        for finding in std::mem::take(&mut report.findings) {
            let identity = Identity::of(&finding);
            match identity.as_ref().and_then(|identity| self.0.get(identity)).cloned() {
                Some(FirstShown { excuse: Some((rule, reason)), .. }) => report.excuse(finding, rule, reason),
                Some(_) => {}
                None => {
                    let waiver = context.step.waive.get(&finding.invariant);
                    let excuse = waiver.map(|reason| (Rule::Waiver, format!("It lasts from step {number}: {reason}")));
                    self.0.extend(identity.map(|identity| (identity, FirstShown { excuse, awaits_apply })));
                    report.findings.push(finding);
                }
            }
        }
    }
}

/// Cuts a finding's requests down to the latest. One that failed goes last, since it may be all that explains an error.
fn keep_the_telling(requests: &mut Vec<Request>) {
    let excess = requests.len().saturating_sub(MOST_REQUESTS);
    requests.extract_if(.., |request| request.succeeded()).take(excess).for_each(drop);
    requests.drain(..requests.len().saturating_sub(MOST_REQUESTS));
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_refusal_is_kept_among_many_requests() {
        let request =
            |status| serde_json::from_value(json!({"method": "PATCH", "url": "/", "status": status})).unwrap();
        let mut requests: Vec<Request> = [422].into_iter().chain([200; MOST_REQUESTS + 1]).map(request).collect();
        keep_the_telling(&mut requests);
        assert_eq!((requests.len(), requests[0].status), (MOST_REQUESTS, 422));
    }
}
