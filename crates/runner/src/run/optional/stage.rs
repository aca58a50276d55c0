//! The moments at which a check can make an experiment, and the configurations that get them.

use tfconform_core::object::policy::Pods;
use tfconform_core::observation::PlanKind;

use super::baseline::Baseline;
use super::lab::Lab;
use crate::run::fresh_create::FreshCreate;

/// In the order in which they come. Those with a task come for each configuration.
pub(super) enum Stage<'s> {
    /// For each of the scenario's own steps, by its index.
    Step(usize),
    /// There is no baseline yet. An experiment that ends in a plain create can leave one here.
    BeforeCreate(&'s Task<'s>, &'s mut Option<Baseline>),
    /// For experiments on a fresh create. It does not come again for a configuration that the scenario repeats.
    Created(&'s Task<'s>, &'s mut Baseline),
    /// For experiments with the change to the next configuration.
    Update(&'s Task<'s>, &'s mut Baseline),
    /// For experiments that take the baseline's objects away, since it costs a create to get those back.
    Delete(&'s Task<'s>, &'s mut Baseline),
    /// For experiments that create a configuration in their own way.
    Empty(&'s FreshCreate),
    /// The same, after all the work on baselines, and whether or not the providers under test can make one.
    Apart(&'s FreshCreate),
    End,
}

/// One configuration, and its place in the scenario.
pub(super) struct Task<'c> {
    pub create: &'c FreshCreate,
    /// The configurations before it.
    pub earlier: &'c [FreshCreate],
    /// Whether no earlier step had this configuration.
    pub is_new: bool,
    /// Whether no update leads to it, so that only a create can.
    pub is_first: bool,
    pub is_last: bool,
    /// The configuration that the scenario changes it to, unless it has made that change before.
    pub next: Option<&'c FreshCreate>,
    /// Whether it is the last, and the scenario has no update at all.
    pub needs_an_update: bool,
}

/// The configurations that the scenario applied, in order.
pub(super) fn creates(lab: &Lab<'_, '_>) -> Vec<FreshCreate> {
    let mut creates = FreshCreate::of_steps(lab.testbed.scenario, &lab.testbed.wire, lab.observed, lab.records);
    for create in &mut creates {
        create.environment.webhooks = 0;
        create.environment.providers.clone_from(&lab.job.target.providers);
        create.environment.policy.pods = Pods::Run;
    }
    creates.dedup_by(|later, earlier| later.is_like(earlier));
    creates
}

pub(super) fn tasks<'c>(lab: &Lab<'_, '_>, creates: &'c [FreshCreate]) -> Vec<Task<'c>> {
    let leads_to = |at: usize| creates.get(at + 1).filter(|next| next.has_setup_of(&creates[at]));
    let has_update = (0..creates.len()).filter_map(leads_to).any(|next| lab.plans(next.index, PlanKind::Update));
    let mut tasks = Vec::new();
    for (at, create) in creates.iter().enumerate() {
        let was_made =
            |next: &FreshCreate| creates[..=at].windows(2).any(|pair| pair[0].is_like(create) && pair[1].is_like(next));
        let is_last = at + 1 == creates.len();
        tasks.push(Task {
            create,
            earlier: &creates[..at],
            is_new: !creates[..at].iter().any(|earlier| earlier.is_like(create)),
            is_first: at.checked_sub(1).and_then(leads_to).is_none(),
            is_last,
            next: leads_to(at).filter(|next| !was_made(next)),
            needs_an_update: is_last && !has_update,
        });
    }
    tasks
}
