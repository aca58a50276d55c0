//! Hands `sensitive` what each step sent and stored. It makes no call of its own.

use std::collections::BTreeSet;

use serde_json::Value;
use tfconform_core::checks::sensitive;
use tfconform_core::checks::sensitive::Handled;
use tfconform_core::error::Fault;

use super::OptionalChecks;

impl OptionalChecks<'_, '_> {
    pub(super) fn sensitive(&mut self) -> Result<(), Fault> {
        let (scenario, mut secrets) = (self.testbed.scenario, BTreeSet::new());
        let by_schema = self.testbed.workspace.secret_attributes(&scenario.resource_types())?;
        let mut known = scenario.secret_strings();
        for (index, record) in self.records.iter().enumerate() {
            known.extend(record.environment.utilities.sensitive.iter().cloned());
            let live = self.observed.steps[index].live.clone();
            let owners = self.observed.steps[index].owners.clone();
            let resources = record.values.iter().filter(|it| !it.is_utility()).map(|values| Handled {
                values,
                stored: record.state.attributes(&values.address).unwrap_or(&Value::Null),
                marked: record.state.marked(&values.address),
                by_schema: by_schema.get(&values.resource_type).map_or(&[], Vec::as_slice),
                objects: live
                    .iter()
                    .filter(|(id, _)| owners.get(id) == Some(&values.address))
                    .map(|(_, it)| it)
                    .collect(),
            });
            sensitive::look_in_attributes(&Vec::from_iter(resources), &known, &mut secrets, self.notes(index));
            let said = sensitive::in_diagnostics(&self.observed.steps[index], &known, &secrets);
            self.notes(index).exposures.extend(said);
        }
        Ok(())
    }
}
