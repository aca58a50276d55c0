//! What a fresh create of a step's configuration starts from.

use tfconform_core::hcl::Config;
use tfconform_core::hcl::instance::is_instance_of;
use tfconform_core::object::ObjectId;
use tfconform_core::observation::{Call, Observations, PlanKind, Request};
use tfconform_core::plan::attribute::ResourceValues;
use tfconform_core::scenario::Scenario;

use super::step_environment::{StepEnvironment, StepRecord};
use crate::wire::Wire;

/// All that decides what a fresh create of one step leaves.
#[derive(Clone)]
pub(super) struct FreshCreate {
    /// The step's index.
    pub index: usize,
    pub config: Config,
    pub environment: StepEnvironment,
    /// The setup objects that the configuration has taken over, and so has to make itself.
    pub unwanted: Vec<ObjectId>,
    /// The `patch` and `delete` steps that hit the other setup objects.
    pub external_changes: Vec<usize>,
}

/// A twin whose objects and state nothing has touched since it was made.
pub(super) struct LiveTwin {
    pub create: FreshCreate,
    pub resources: Vec<ResourceValues>,
    pub requests: Vec<Request>,
}

impl FreshCreate {
    /// The state of nothing, in the environment of a scenario's first step.
    pub fn of_nothing(environment: StepEnvironment) -> Self {
        Self { index: 0, config: Config::default(), environment, unwanted: Vec::new(), external_changes: Vec::new() }
    }

    /// Whether the two start from the same setup objects.
    pub fn has_setup_of(&self, other: &Self) -> bool {
        (&self.unwanted, &self.external_changes) == (&other.unwanted, &other.external_changes)
    }

    /// One for each step whose apply or import succeeded.
    pub fn of_steps(scenario: &Scenario, wire: &Wire, all: &Observations, records: &[StepRecord]) -> Vec<Self> {
        let (mut creates, mut config) = (Vec::new(), Config::default());
        for (index, ((step, observed), record)) in scenario.steps.iter().zip(&all.steps).zip(records).enumerate() {
            if !observed.change.as_ref().is_some_and(Call::succeeded) {
                continue;
            }
            let is_remade = |address: &str| {
                let mut changes = observed.plan.iter().flat_map(|plan| &plan.changes);
                changes.any(|it| {
                    is_instance_of(&it.address, address) && matches!(it.kind, PlanKind::Create | PlanKind::Replace)
                })
            };
            config = step.config.with_ignored_from(&config, |address| !is_remade(address));
            let gone = wire.claimed().into_iter().filter(|id| !observed.live.contains_key(id));
            let unwanted: Vec<_> = record.environment.imported.iter().cloned().chain(gone).collect();
            let is_replayed = |earlier: &usize| {
                records[*earlier].changed_externally.as_ref().is_some_and(|id| !unwanted.contains(id))
            };
            let external_changes = (0..index).filter(is_replayed).collect();
            creates.push(Self {
                index,
                config: config.without_history(),
                environment: record.environment.clone(),
                unwanted,
                external_changes,
            });
        }
        creates
    }

    /// Whether two steps have the same twin.
    pub fn is_like(&self, other: &Self) -> bool {
        let key = |it: &Self| {
            let providers: Vec<_> = it.environment.providers.iter().map(|provider| provider.binary.clone()).collect();
            (
                providers,
                it.environment.webhooks,
                it.environment.policy,
                it.environment.is_earlier,
                it.unwanted.clone(),
                it.external_changes.clone(),
            )
        };
        self.config == other.config && key(self) == key(other)
    }
}
