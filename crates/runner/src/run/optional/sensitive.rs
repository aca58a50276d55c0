//! Records for `sensitive` what each step sent and stored. It makes no call of its own.

use tfconform_core::checks::optional::recovery;
use tfconform_core::checks::optional::sensitive::{Run, Stored};
use tfconform_core::error::Fault;
use tfconform_core::observation::Diagnostic;

use super::lab::Lab;
use super::stage::Stage;

pub(super) async fn run(lab: &mut Lab<'_, '_>, stage: &mut Stage<'_>) -> Result<(), Fault> {
    let Stage::End = stage else { return Ok(()) };
    let scenario = lab.testbed.scenario;
    let by_schema = lab.testbed.workspace.secret_attributes(&scenario.resource_types())?;
    let mut known = scenario.secret_strings();
    for (index, (record, step)) in lab.records.iter().zip(&lab.observed.steps).enumerate() {
        known.extend(record.environment.utilities.sensitive.iter().cloned());
        let mut resources = Vec::new();
        for values in record.values.iter().filter(|it| !it.is_utility()) {
            let secrets = step.objects_of(&values.address).filter(|id| id.kind == "Secret");
            resources.push(Stored {
                values: values.clone(),
                attributes: record.state.attributes(&values.address).cloned().unwrap_or_default(),
                marked: record.state.marked(&values.address).to_vec(),
                by_schema: by_schema.get(&values.resource_type).cloned().unwrap_or_default(),
                secrets: secrets.filter_map(|id| step.live.get(id)).cloned().collect(),
            });
        }
        let said = said_under_faults(lab, index);
        lab.experiments.record(index, Run { resources, known: known.clone(), said });
    }
    Ok(())
}

/// An error about a failed request is the likeliest to quote what was sent.
fn said_under_faults(lab: &Lab<'_, '_>, index: usize) -> Vec<Diagnostic> {
    let mut said = Vec::new();
    for entry in lab.experiments.recovery.iter().filter(|entry| entry.step == index) {
        if let recovery::Run::Faulted(run) = &entry.run {
            said.extend(run.faulted.iter().flat_map(|attempt| &attempt.applied.last().diagnostics).cloned());
        }
    }
    said
}
