//! A part of `zero-diff`: to move a state to another type, with the same values, plans no change.

use super::check::{Check, Report, StepContext};
use super::zero_diff;
use crate::hcl::Retyped;
use crate::hcl::instance::is_instance_of;
use crate::invariant::Invariant;
use crate::observation::{PlanKind, PlannedChange};
use crate::spec::Role;
use crate::verdict::{Finding, Kind};

pub(super) const CHECK: Check = Check { judge_step, judge_destroy: None };

fn judge_step(context: &StepContext<'_>, report: &mut Report) {
    let (Some(plan), Some(earlier)) = (&context.observed.plan, context.earlier().next()) else { return };
    if !plan.has_moved || !plan.succeeded() {
        return;
    }
    // The provider's new settings may call for a change, and a scenario may say that it expects one.
    let has_other_settings = context.step.config.provider_settings() != earlier.step.config.provider_settings();
    if has_other_settings || context.step.expect.plan.is_some() {
        return;
    }
    for Retyped { from, to } in context.step.config.retyped_since(&earlier.step.config) {
        // A change that was due before the move is not its doing.
        let last_plan = earlier.observed.replans.last();
        let was_due = |change: &PlannedChange| is_instance_of(&change.address, &from) && change.kind != PlanKind::None;
        let was_settled = last_plan.is_some_and(|it| it.succeeded() && !it.changes.iter().any(was_due));
        if !was_settled || context.scenario.role_of(&to) != Role::UnderTest {
            continue;
        }
        report.count(Invariant::ZeroDiff, 1, 0);
        for change in plan.changes.iter().filter(|change| is_instance_of(&change.address, &to) && !change.ordered) {
            for finding in zero_diff::of_change(context, Invariant::ZeroDiff, "the move", plan, change) {
                report.findings.push(Finding { kind: Kind::CHANGED_BY_MOVE, ..finding });
            }
        }
    }
}
