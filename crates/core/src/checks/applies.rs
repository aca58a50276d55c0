//! `applies`: the provider answers no call of a plan, an apply or an import with an error.

use super::check::{Check, Report, StepContext};
use super::errors;
use super::errors::Blame;
use crate::invariant::Invariant;
use crate::scenario::Action;
use crate::verdict::excuse::{Rule, Unchecked};

pub(super) const CHECK: Check = Check { judge_step, judge_destroy: None };

fn judge_step(context: &StepContext<'_>, report: &mut Report) {
    report.count(Invariant::Applies, context.objects_written(), 0);
    let (all, mut found) = (errors::of_step(context), Vec::new());
    // An error of the engine's may follow from one of the provider's, as a failed postcondition does.
    let is_provider_to_blame = all.iter().any(|(_, blame)| matches!(blame, Blame::Provider | Blame::Protocol));
    for (error, blame) in all {
        let finding = errors::finding(context, Invariant::Applies, error);
        match blame {
            Blame::Provider => found.push(finding),
            Blame::Expected => {
                let reason = format!("`expect.error` foresees this: {}", finding.message);
                report.excuse(finding, Rule::ExpectedError, reason);
            }
            Blame::Injected => {
                let reason = format!("The step's `fault` caused this: {}", finding.message);
                report.excuse(finding, Rule::InjectedFault, reason);
            }
            Blame::Stalled => {
                let reason = format!("The cluster let the object never get ready: {}", finding.message);
                let unapplied = "the cluster held its object back, so the step ended before its next plan";
                let is_asked = context.earlier().any(|it| matches!(it.step.action, Action::Cluster));
                let gap = Unchecked::new(Invariant::ZeroDiff, finding.resource.as_deref(), unapplied);
                report.unchecked.extend((!is_asked).then_some(gap));
                report.excuse(finding, Rule::Stalled, reason);
            }
            Blame::Overtaken => {
                let reason = format!("The step's `meanwhile` caused this: {}", finding.message);
                report.excuse(finding, Rule::OtherWriter, reason);
            }
            Blame::Engine if !is_provider_to_blame => {
                _ = report.inconclusive.get_or_insert(errors::not_the_provider_s(context, error))
            }
            Blame::Engine | Blame::Protocol => {}
        }
    }
    report.findings.extend(errors::once_each(found));
}
