//! `upgrade`: state that an earlier provider made gives an empty plan, unless it gave the same plan on the earlier one.

use super::check::{Check, Need, Report, StepContext};
use super::{errors, zero_diff};
use crate::attribute;
use crate::excuse::Rule;
use crate::invariant::Invariant;
use crate::observation::{Call, UpgradeRun};
use crate::verdict::{Finding, UpgradePlan};

pub(super) const CHECK: Check =
    Check { invariants: &[Invariant::Upgrade], needs: &[Need::Upgrade], judge_step, judge_destroy: None };

fn judge_step(context: &StepContext<'_>, report: &mut Report) {
    for run in context.observed.optional.iter().flat_map(|optional| &optional.upgrades) {
        let earlier = run.earlier_plan.iter().flat_map(|plan| findings(context, run, plan)).collect::<Vec<_>>();
        for finding in findings(context, run, &run.plan) {
            if earlier.iter().any(|it| (&it.resource, &it.message) == (&finding.resource, &finding.message)) {
                report.excuse(finding, Rule::SameAsEarlier, format!("{} plans the same for its own state.", run.from));
            } else {
                report.findings.push(finding);
            }
        }
        match run.plan.failure() {
            None => {
                report.count(Invariant::Upgrade, run.resources.len(), 0);
                report.upgrades.extend(run.resources.iter().map(|resource| plan_for(run, resource)));
            }
            Some(error) => {
                report.could_not(Invariant::Upgrade, None, format!("the state of {} gives no plan: {error}", run.from))
            }
        }
    }
}

fn findings(context: &StepContext<'_>, run: &UpgradeRun, plan: &Call) -> Vec<Finding> {
    if !plan.succeeded() {
        return errors::of_provider(
            context,
            Invariant::Upgrade,
            &format!("after an upgrade from {}: ", run.from),
            plan,
        );
    }
    let subject = format!("the plan after an upgrade from {}", run.from);
    let mut found: Vec<_> = plan
        .changes
        .iter()
        .filter(|change| context.scenario.role_of(&change.address) == crate::spec::Role::UnderTest)
        .flat_map(|change| zero_diff::of_change(context, Invariant::Upgrade, &subject, plan, change))
        .collect();
    found.sort_by_key(|finding| finding.resource.clone());
    found
}

fn plan_for(run: &UpgradeRun, resource: &str) -> UpgradePlan {
    let changes = run.plan.values_of(resource).map(attribute::changes).unwrap_or_default();
    let why = changes.into_iter().map(|change| change.attribute).collect();
    UpgradePlan { from: run.from.clone(), resource: resource.to_owned(), action: run.plan.kind_of(resource), why }
}
