//! The fresh create that an optional check starts from, and the way back to it.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;
use tfconform_core::checks;
use tfconform_core::checks::optional::Created;
use tfconform_core::error::Fault;
use tfconform_core::fields::ApiSchemas;
use tfconform_core::object::text;
use tfconform_core::observation::{Request, Snapshot};
use tfconform_core::plan::attribute::ResourceValues;

use super::lab::Lab;
use crate::engine::State;
use crate::run::fresh_create::FreshCreate;

pub(super) struct Baseline {
    pub create: FreshCreate,
    pub created: Arc<Created>,
    pub state: State,
}

impl Lab<'_, '_> {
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
        let objects = self.testbed.wire.snapshot().await?;
        let state = self.testbed.workspace.state()?;
        let owners = self.owners(&state, &objects);
        let written = objects.iter().filter(|(id, _)| self.observed.writers.contains_key(id));
        let schemas = self.schemas_of(written.map(|(_, object)| object).collect()).await?;
        let rules = self.observed.rules.clone();
        let created = Created { index: create.index, rules, schemas, resources, objects, owners, requests };
        Ok(Baseline { create: create.clone(), created: Arc::new(created), state })
    }

    pub(super) async fn schemas_of(&self, objects: Vec<&Value>) -> Result<ApiSchemas, Fault> {
        let mut by_version = BTreeMap::<_, Vec<_>>::new();
        for object in objects {
            by_version.entry(text(object, "/apiVersion")).or_default().push(object);
        }
        let mut schemas = ApiSchemas::new();
        for (api_version, objects) in by_version {
            if let Some(whole) = self.testbed.api_schema(self.job, api_version).await? {
                schemas.insert(api_version.to_owned(), Arc::new(whole.cut_to(&objects)));
            }
        }
        Ok(schemas)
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
        if is_back(&are) || uids(were) != uids(&are) || !self.takes_short_cuts() {
            return Ok(is_back(&are));
        }
        self.roll_back(were, &are).await?;
        Ok(is_back(&self.testbed.wire.snapshot().await?))
    }
}
