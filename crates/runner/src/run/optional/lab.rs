//! What an experiment has to work with: the testbed, what the scenario did, and the record.

use std::collections::{BTreeMap, BTreeSet};

use tfconform_core::checks::optional::{Created, Experiments, shape};
use tfconform_core::error::Fault;
use tfconform_core::invariant::{Checks, Invariant};
use tfconform_core::observation::{Applied, Observations, Owners, PlanKind, Snapshot};
use tfconform_core::plan::attribute::ResourceValues;
use tfconform_core::scenario::Expect;
use tfconform_core::spec::Role;
use tfconform_core::verdict::excuse::Unchecked;

use crate::engine::{Mode, State};
use crate::run::Job;
use crate::run::fresh_create::FreshCreate;
use crate::run::step_environment::StepRecord;
use crate::run::testbed::Testbed;

pub(in crate::run) struct Lab<'r, 'a> {
    pub(super) testbed: &'r mut Testbed<'a>,
    pub(super) job: &'r Job,
    pub(super) observed: &'r mut Observations,
    pub(super) records: &'r [StepRecord],
    pub(super) experiments: &'r mut Experiments,
    /// The checks that the run or the scenario names.
    pub(super) asked: Checks,
    /// The one that is at work, for the log.
    pub(super) check: Option<Invariant>,
    /// What has been brought about already, by a name for the situation and for its subject.
    tried: BTreeSet<(&'static str, String)>,
}

impl<'r, 'a> Lab<'r, 'a> {
    pub fn new(
        testbed: &'r mut Testbed<'a>,
        job: &'r Job,
        observed: &'r mut Observations,
        records: &'r [StepRecord],
        experiments: &'r mut Experiments,
    ) -> Self {
        let asked = job.checks(&testbed.context.settings);
        Self { testbed, job, observed, records, experiments, asked, check: None, tried: BTreeSet::new() }
    }

    /// Plans and applies. What the harness's own requests met before it is not held against the cluster.
    pub(super) async fn apply(&mut self, mode: &Mode) -> Result<Applied, Fault> {
        if let Some(check) = self.check {
            tracing::info!("an experiment of {check}");
        }
        self.testbed.wire.take_incidents();
        self.testbed.wire.take_requests();
        let applied = self.testbed.apply_at_once(mode, &Expect::default()).await;
        self.testbed.note_writers(self.observed);
        applied
    }

    pub(super) fn could_not(&mut self, index: usize, check: Invariant, reason: &str) {
        self.experiments.miss(index, Unchecked::new(check, None, reason));
    }

    /// The stand-in for the engine takes only literal resources, so some situations need the engine itself.
    pub(super) fn needs_engine(&self, what: &str) -> Result<(), Fault> {
        if self.testbed.workspace.has_engine() { Ok(()) } else { Err(Fault::NeedsEngine(what.to_owned())) }
    }

    pub(super) fn takes_short_cuts(&self) -> bool {
        !self.testbed.context.settings.fresh_provider
    }

    /// Notes that `subjects` meet a situation, and says whether any does so for the first time.
    pub(super) fn note_as_tried(
        &mut self,
        situation: &'static str,
        subjects: impl IntoIterator<Item = String>,
    ) -> bool {
        let known = self.tried.len();
        self.tried.extend(subjects.into_iter().map(|subject| (situation, subject)));
        self.tried.len() > known
    }

    /// The resources of each earlier configuration whose experiments can stand for those of a later one, by its step.
    pub(super) fn earlier_values(
        &self,
        earlier: &[FreshCreate],
        later: &FreshCreate,
    ) -> Vec<(usize, Vec<ResourceValues>)> {
        // After an apply that failed, the last values of a resource may be those of no configuration.
        let failed = self.observed.steps.iter().position(|step| step.plan.is_some() && !step.applied());
        let counts = |it: &&FreshCreate| failed.is_none_or(|failed| it.index < failed) && it.has_setup_of(later);
        let values = |it: &FreshCreate| {
            let mut resources = self.values_at(it.index);
            resources.retain(|resource| !resource.is_utility());
            (it.index, resources)
        };
        earlier.iter().filter(counts).map(values).collect()
    }

    /// Whether an earlier configuration has a fresh create's objects, and differs only in values that have the same shape.
    pub(super) fn repeats_a_shape(&self, earlier: &[FreshCreate], later: &FreshCreate, created: &Created) -> bool {
        let shapes = shape::of_resources(&created.resources);
        let ignored =
            |index: usize, resource: &ResourceValues| self.testbed.scenario.ignore_changes(index, &resource.address);
        let is_alike = |(index, resources): &(usize, Vec<ResourceValues>)| {
            shape::of_resources(resources) == shapes
                && self.observed.steps[*index].owners == self.observed.steps[later.index].owners
                && resources.iter().all(|it| ignored(*index, it) == ignored(created.index, it))
        };
        self.takes_short_cuts() && self.earlier_values(earlier, later).iter().any(is_alike)
    }

    /// The resources as the scenario had last applied them by a step.
    pub(super) fn values_at(&self, index: usize) -> Vec<ResourceValues> {
        let applied = self.records.iter().take(index + 1).flat_map(|record| &record.values);
        let latest: BTreeMap<_, _> = applied.map(|it| (&it.address, it)).collect();
        latest.into_values().cloned().collect()
    }

    /// Whether a step's own plan had such a change.
    pub(super) fn plans(&self, index: usize, kind: PlanKind) -> bool {
        self.observed.steps[index].plan.iter().flat_map(|plan| &plan.changes).any(|it| it.kind == kind)
    }

    /// The resources under test that a step updated.
    pub(super) fn updated_at(&self, index: usize) -> Vec<String> {
        let changes = self.observed.steps[index].plan.iter().flat_map(|plan| &plan.changes);
        changes
            .filter(|it| it.kind == PlanKind::Update && self.testbed.scenario.role_of(&it.address) == Role::UnderTest)
            .map(|it| it.address.clone())
            .collect()
    }

    /// The resources that a provider chose to replace at a step.
    pub(super) fn replaced_at(&self, index: usize) -> Vec<String> {
        let changes = self.observed.steps[index].plan.iter().flat_map(|plan| &plan.changes);
        changes.filter(|it| it.kind == PlanKind::Replace && !it.ordered).map(|it| it.address.clone()).collect()
    }

    /// The resource behind each of the objects that a provider wrote to.
    pub(super) fn owners(&self, state: &State, objects: &Snapshot) -> Owners {
        let mut owners = state.owners(objects);
        owners.retain(|id, _| self.observed.writers.contains_key(id));
        owners
    }
}
