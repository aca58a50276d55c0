//! `upgrade`: state that an earlier provider made gives an empty plan, unless it gave the same plan on the earlier one.

use super::form::{About, Needs, Seen};
use crate::checks::check::{Report, StepContext};
use crate::checks::{errors, zero_diff};
use crate::invariant::Invariant;
use crate::observation::Call;
use crate::plan::attribute;
use crate::verdict::excuse::Rule;
use crate::verdict::{Finding, Situation, UpgradePlan};
use serde::{Deserialize, Serialize};

pub(super) const ABOUT: About = About {
    symptom: "changes after an upgrade of the provider",
    sides: ["state", "planned"],
    needs: Needs::EarlierProvider,
    looks_at_updates: false,
};

/// The plan for a state that an earlier provider made.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Run {
    /// `NAME@VERSION` of the earlier provider.
    pub from: String,
    pub resources: Vec<String>,
    pub plan: Call,
    /// The earlier provider's own plan. It is made only if the other is not empty.
    pub earlier_plan: Option<Call>,
}

pub(super) fn judge(context: &StepContext<'_>, seen: Seen<'_, Run>, report: &mut Report) {
    for run in seen.runs() {
        let earlier = run.earlier_plan.iter().flat_map(|plan| findings(context, run, plan)).collect::<Vec<_>>();
        for finding in findings(context, run, &run.plan) {
            if earlier.iter().any(|it| it.signature() == finding.signature() && it.kind == finding.kind) {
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

fn findings(context: &StepContext<'_>, run: &Run, plan: &Call) -> Vec<Finding> {
    let name = format!("upgrade-from-{}", run.from);
    if !plan.succeeded() {
        return errors::of_provider(
            context,
            Invariant::Upgrade,
            &Situation::new(name, format!("after an upgrade from {}: ", run.from)),
            plan,
        );
    }
    let subject = format!("the plan after an upgrade from {}", run.from);
    let mut found: Vec<_> = plan
        .changes
        .iter()
        .filter(|change| context.scenario.role_of(&change.address) == crate::spec::Role::UnderTest)
        .flat_map(|change| zero_diff::of_change(context, Invariant::Upgrade, &subject, plan, change))
        .map(|finding| Finding { kind: finding.kind.within(&name), ..finding })
        .collect();
    found.sort_by_key(|finding| finding.resource.clone());
    found
}

fn plan_for(run: &Run, resource: &str) -> UpgradePlan {
    let changes = run.plan.values_of(resource).map(attribute::changes).unwrap_or_default();
    let why = changes.into_iter().map(|change| change.attribute).collect();
    UpgradePlan { from: run.from.clone(), resource: resource.to_owned(), action: run.plan.kind_of(resource), why }
}
