//! Puts a result together from what was observed and from how the run ended.

use super::judge::{Judgement, judge, judge_before};
use super::optional::Experiments;
use crate::error::Fault;
use crate::observation::Observations;
use crate::scenario::Scenario;
use crate::verdict::Defect;
use crate::verdict::outcome::{Ending, Refuser};
use crate::verdict::{Progress, ScenarioResult};

/// Fills in `blank`, and returns beside it the fault that keeps it from being whole. Nothing is masked yet.
pub fn conclude(
    blank: ScenarioResult,
    scenario: &Scenario,
    observed: &Observations,
    experiments: &Experiments,
    fault: Option<Fault>,
) -> (ScenarioResult, Option<Fault>) {
    // After these the steps that did run were observed soundly.
    let is_sound = matches!(fault, None | Some(Fault::Scenario(_) | Fault::PodsRefused { .. } | Fault::Timeout { .. }));
    let Judgement { mut findings, waived, excused, unchecked, compared, upgrades, fates, warnings, inconclusive } =
        if is_sound {
            judge(scenario, observed, experiments)
        } else {
            judge_before(fault.as_ref(), scenario, observed)
        };
    for finding in &mut findings {
        // No entry of the catalogue is about a crash, whichever check met it.
        let detail = finding.detail.as_deref().unwrap_or_default();
        if !observed.crashes.iter().any(|crash| detail.contains(crash)) {
            finding.defect = Defect::behind(finding, &blank.provider);
        }
    }
    let fault = fault.or(inconclusive);
    let ending = match &fault {
        None => Ending::Finished,
        Some(fault @ Fault::Configuration { .. }) => Ending::Rejected(Refuser::Engine, fault.to_string()),
        Some(fault @ Fault::NotApplicable(_)) => Ending::NotApplicable(fault.to_string()),
        Some(fault) => Ending::CutShort(fault.to_string()),
    };
    let (checks, progress, compared) = (observed.checks.clone(), Progress::of(observed), Some(compared));
    let result = ScenarioResult {
        ending,
        findings,
        waived,
        excused,
        unchecked,
        compared,
        upgrades,
        objects: fates,
        warnings,
        checks,
        progress,
        ..blank
    };
    (result, fault)
}
