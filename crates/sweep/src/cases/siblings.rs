//! Lets the cases of sibling fields share their block, where an earlier copy of each is tried in a block of its own.
//!
//! The legacy SDK's time for an update grows with each nested block that changes, and by a factor for each level.

use crate::cases::case::{BuiltCase, Case, StepOrder};
use crate::cases::config::Body;
use crate::cases::target::Target;

/// All that a case brings beside its own field. Cases that agree on it differ in nothing but their fields.
#[derive(PartialEq)]
struct Surroundings {
    block: Vec<String>,
    order: StepOrder,
    group: Option<String>,
    bodies: Vec<Body>,
}

impl Surroundings {
    /// `None` if the case needs its block to itself.
    fn of(target: &Target, case: &Case) -> Option<Self> {
        let BuiltCase { claim, order, group, mut bodies, has_stand_in, own, .. } =
            case.may_share_block.then(|| case.build(target, 1))?;
        let (name, block) = case.path.split_last()?;
        // What happens to a field that the API calls otherwise cannot be told from what happens to its siblings.
        let inner = target.chain(&case.path).split_off(claim?.path.len() + 1);
        let parent = target.chain(block).pop()?;
        if has_stand_in || own.is_some() || inner.is_empty() || inner.iter().any(|field| field.is_renamed) {
            return None;
        }
        // A child that the block needs is there in every case, and may take any value unless this field asks for one.
        let asked_for = inner.last()?.hint.with.clone().unwrap_or_default();
        let may_vary = |child: &String| child == name || (parent.hint.needs(child) && !asked_for.contains_key(child));
        for body in &mut bodies {
            body.block_mut(block)?.0.retain(|child, _| !may_vary(child));
        }
        Some(Self { block: block.to_vec(), order, group, bodies })
    }
}

/// Builds cases that are to be packed together. Those that can share a block get one serial.
pub(crate) fn build_all(target: &Target, cases: &[Case]) -> Vec<BuiltCase> {
    let all: Vec<_> = cases.iter().map(|case| Surroundings::of(target, case)).collect();
    let build = |(index, case): (usize, &Case)| {
        let sharing: Vec<_> =
            (0..all.len()).filter(|other| all[index].is_some() && all[*other] == all[index]).collect();
        let [first, _, ..] = sharing[..] else { return case.build(target, index + 1) };
        let mut built = case.build(target, first + 1);
        if let Some(claim) = &mut built.claim {
            claim.field = case.path[claim.path.len()..].to_vec();
        }
        built
    };
    cases.iter().enumerate().map(build).collect()
}
