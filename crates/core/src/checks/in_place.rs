//! `in-place`: an object is replaced only where the API server would refuse the change in place.

use super::check::{Check, Report, StepContext};
use super::expected_diff::is_replaced_for;
use super::explain::Explanation;
use crate::error::Fault;
use crate::invariant::Invariant;
use crate::observation::InPlace;
use crate::plan::attribute::forcing;
use crate::rules::Ask;
use crate::verdict::excuse::Rule;
use crate::verdict::{Finding, Location};

pub(super) const CHECK: Check = Check { judge_step, judge_destroy: None };

fn judge_step(context: &StepContext<'_>, report: &mut Report) {
    let observed = context.observed;
    report.count(Invariant::InPlace, observed.replacements.len(), 0);
    for (id, answer) in &observed.replacements {
        match answer {
            InPlace::Accepted => {
                let resource = observed.owners.get(id).cloned();
                let planned = observed.plan.as_ref().zip(resource.as_ref()).and_then(|(plan, it)| plan.values_of(it));
                let forcing = planned.map(forcing).unwrap_or_default();
                let message = format!("{id} was replaced, although the API server accepts the change in place");
                let why = resource.as_ref().and_then(|address| asked_for(context, address));
                let finding = Finding {
                    resource,
                    object: Some(id.to_string()),
                    detail: (!forcing.is_empty())
                        .then(|| format!("The plan's reason to replace it: {}.", forcing.join(", "))),
                    path: forcing.into_iter().next().map(Location::Attribute),
                    ..context.finding(Invariant::InPlace, "replaced", message)
                };
                report.unless_excused(finding, why);
            }
            InPlace::Unknown(cause) if !context.step.waive.contains_key(&Invariant::InPlace) => {
                let cause = format!("cannot ask whether {id} had to be replaced: {cause}");
                report.inconclusive.get_or_insert(Fault::Scenario(cause));
            }
            InPlace::Refused | InPlace::Unknown(_) => {}
        }
    }
}

/// Why the configuration left the provider no choice, if it did.
fn asked_for(context: &StepContext<'_>, address: &str) -> Option<Explanation> {
    if context.observed.asks_for(address, Ask::Replace) {
        return Some((Rule::AskedFor, "A setting of the resource asks for a replacement."));
    }
    let plan = context.observed.plan.as_ref()?;
    let unknown = plan.unsettled.iter().filter(|it| it.address == address && it.is_unknown);
    let is_forced = is_replaced_for(plan, address, &Vec::from_iter(unknown.map(|it| it.pointer.as_str())));
    is_forced.then_some((Rule::VaryingValue, "What forces the replacement was unknown at plan."))
}
