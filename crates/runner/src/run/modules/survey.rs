//! Reads from a step's objects and state what its resources need, and which stand-ins they met.

use tfconform_core::add_ons::order::AppliedModule;
use tfconform_core::add_ons::stand_ins;
use tfconform_core::error::Fault;
use tfconform_core::observation::StepObservation;

use crate::engine::State;
use crate::run::testbed::Testbed;

impl Testbed<'_> {
    /// Does nothing for a written scenario.
    pub(in crate::run) fn survey(&self, observed: &mut StepObservation, state: &State) -> Result<(), Fault> {
        let Some(around) = &self.scenario.surroundings else { return Ok(()) };
        let resources = state.resources();
        let readers = state.readers();
        let written = self.wire.written();
        let live = &observed.live;
        let module =
            AppliedModule::new(&resources, &readers, &written, live, &observed.owners, &self.context.settings.rules);
        let mut stand_ins = stand_ins::among_objects(live, &module);
        stand_ins.extend(stand_ins::of_repositories(&resources, &around.chart_sources));
        if self.cluster.services().is_some() {
            stand_ins.extend(stand_ins::without_containers(live, &resources, &module));
        }
        let survey = if observed.applied() { Some(module.survey(self.retrying_types()?)) } else { None };
        observed.order = survey;
        observed.stand_ins = stand_ins;
        Ok(())
    }

    /// The resource types whose provider is set to try an apply more often than it does by default.
    pub(super) fn retrying_types(&self) -> Result<&'static [&'static str], Fault> {
        let given = self.workspace.given_blocks()?;
        let retries = given.iter().any(|block| block["apply_retry_count"].as_f64().is_some_and(|count| count > 1.0));
        Ok(if retries { &["kubectl_manifest"] } else { &[] })
    }
}
