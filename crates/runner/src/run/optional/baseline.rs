//! The fresh create that an optional check starts from, and the way back to it.

use std::collections::BTreeSet;

use tfconform_core::attribute::ResourceValues;
use tfconform_core::checks::{self, Created};
use tfconform_core::error::Fault;
use tfconform_core::object::text;
use tfconform_core::observation::{Owners, Request, Snapshot};

use super::OptionalChecks;
use crate::engine::State;
use crate::run::fresh_create::FreshCreate;

pub(super) struct Baseline {
    pub create: FreshCreate,
    pub created: Created,
    pub state: State,
}

impl OptionalChecks<'_, '_> {
    /// Makes a baseline, or returns the error of the apply.
    pub(super) async fn create(&mut self, create: &FreshCreate) -> Result<Result<Baseline, String>, Fault> {
        let made = self.testbed.create_afresh(create).await?;
        let requests = self.testbed.wire.take_requests();
        self.testbed.note_writers(self.observed);
        match made.call.failure_line() {
            Some(error) => Ok(Err(error)),
            None => self.baseline(create, made.resources, requests).await.map(Ok),
        }
    }

    /// Takes the objects and the state as they are now for a baseline.
    pub(super) async fn baseline(
        &mut self,
        create: &FreshCreate,
        mut resources: Vec<ResourceValues>,
        requests: Vec<Request>,
    ) -> Result<Baseline, Fault> {
        resources.retain(|resource| !resource.is_utility());
        let (objects, state) = (self.testbed.wire.snapshot().await?, self.testbed.workspace.state()?);
        let owners = self.owners(&state, &objects);
        let mut created = Created {
            index: create.index,
            rules: self.observed.rules.clone(),
            resources,
            owners,
            requests,
            ..Created::default()
        };
        let written = objects.iter().filter(|(id, _)| self.observed.writers.contains_key(id));
        for api_version in written.map(|(_, object)| text(object, "/apiVersion")).collect::<BTreeSet<_>>() {
            created.schemas.extend(
                self.testbed.api_schema(self.job, api_version).await?.map(|schema| (api_version.to_owned(), schema)),
            );
        }
        Ok(Baseline { create: create.clone(), created: Created { objects, ..created }, state })
    }

    pub(super) fn owners(&self, state: &State, objects: &Snapshot) -> Owners {
        let mut owners = state.owners(objects);
        owners.retain(|id, _| self.observed.writers.contains_key(id));
        owners
    }

    /// Brings back the baseline's configuration, state and objects. It creates them again if they cannot be put back.
    pub(super) async fn restore(&mut self, baseline: &mut Baseline) -> Result<(), Fault> {
        if self.restore_objects(&baseline.created.objects).await? {
            self.testbed.switch_to(&baseline.create).await?;
            return self.testbed.workspace.set_state(&baseline.state);
        }
        let step = baseline.create.index + 1;
        let failed = |error| {
            Fault::Scenario(format!("step {step}'s configuration could be applied alone once, and not again: {error}"))
        };
        *baseline = self.create(&baseline.create).await?.map_err(failed)?;
        Ok(())
    }

    /// Whether the very objects that `were` there are now as they were.
    async fn restore_objects(&self, were: &Snapshot) -> Result<bool, Fault> {
        let uids = |objects: &Snapshot| objects.values().map(|it| it["metadata"]["uid"].clone()).collect::<Vec<_>>();
        let scope = checks::scope(self.observed);
        let is_back = |are: &Snapshot| uids(were) == uids(are) && scope.compare(are, were).mismatches.is_empty();
        let are = self.testbed.wire.snapshot().await?;
        if is_back(&are) || uids(were) != uids(&are) || self.testbed.context.settings.fresh_provider {
            return Ok(is_back(&are));
        }
        self.roll_back(were, &are).await?;
        Ok(is_back(&self.testbed.wire.snapshot().await?))
    }

    /// Takes on the configuration of a later step, with its `moved` and `removed` blocks.
    pub(super) async fn configure_for(&mut self, next: &FreshCreate) -> Result<(), Fault> {
        self.testbed.workspace.configure(&self.testbed.scenario.steps[next.index].config).await
    }
}
