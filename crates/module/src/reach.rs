//! Which resources a change of inputs can reach. In a large module the others need not be applied again for each input.

use std::collections::BTreeSet;

use tfconform_core::scenario::origin::FreshPlan;

use crate::tree::Tree;

/// With fewer resources than this, all of them cost little more than one.
const MANY: usize = 20;

/// The resources whose plans from no state differ between the steps, or that may differ where they are unknown.
pub(crate) fn of(tree: &Tree, plans: &[FreshPlan]) -> Option<Vec<String>> {
    let steps: Vec<_> = plans.iter().map(|plan| plan.as_ref().ok().map(|it| &it.resources)).collect::<Option<_>>()?;
    let all = BTreeSet::from_iter(steps.iter().flat_map(|step| step.keys()));
    let is_steady = |address: &String| {
        let first = steps.first().and_then(|step| *step.get(address)?);
        first.is_some() && steps.iter().all(|step| step.get(address) == Some(&first))
    };
    let reached = Vec::from_iter(all.iter().copied().filter(|it| !is_steady(it)).cloned());
    // No plan from no state shows what such a setting replaces.
    let has_trigger = || {
        let mut blocks = tree.folders.values().flat_map(|folder| folder.blocks("resource"));
        blocks.any(|(_, it)| it.descendants().iter().any(|it| it.name == "replace_triggered_by"))
    };
    (all.len() >= MANY && (1..=all.len() / 2).contains(&reached.len()) && !has_trigger()).then_some(reached)
}
