//! Reads `show -json` of a saved plan. The output of `plan -json` has no values.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;
use tfconform_core::hcl::Path;
use tfconform_core::hcl::instance::is_instance_of;
use tfconform_core::object::strings;
use tfconform_core::observation::{Call, RefreshedValue, ResourceChange, Values};
use tfconform_core::plan::attribute::{ResourceValues, UNKNOWN, pointer};

use super::state::State;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct ShownPlan {
    /// It lists no-ops too.
    resource_changes: Vec<ResourceChange>,
    output_changes: BTreeMap<String, Values>,
    /// The attributes on which the changed resources and outputs depend, through locals and modules.
    relevant_attributes: Vec<Relevant>,
}

#[derive(Deserialize)]
struct Relevant {
    resource: String,
    attribute: Option<Vec<Value>>,
}

impl ShownPlan {
    /// Gives the values to the call that made the plan from `state`.
    ///
    /// `resource_drift` does not say what the refresh changed: it lists healthy resources, and leaves out computed values.
    pub fn fill_in(mut self, plan: &mut Call, state: &State, applied: &[ResourceValues]) {
        for output in &mut plan.outputs {
            output.values = self.output_changes.remove(&output.name).unwrap_or_default();
        }
        for Relevant { resource, attribute } in &self.relevant_attributes {
            let at = pointer(attribute.as_deref().unwrap_or_default());
            for ResourceChange { address, change, .. } in &self.resource_changes {
                let Some(stored) = state.attributes(address) else { continue };
                // An output keeps its planned value, even if the provider's apply returns another.
                let planned = applied.iter().find(|it| it.address == *address).and_then(|it| it.planned.pointer(&at));
                let is_known = |value: &&Value| !value.is_null() && !strings(value).contains(&UNKNOWN);
                let now = change.before.pointer(&at);
                let has_changed =
                    stored.pointer(&at) != now || planned.filter(is_known).is_some_and(|it| Some(it) != now);
                if is_instance_of(address, resource) && has_changed {
                    let attribute = Path::of_pointer(&at, &[stored, &change.before]).to_string();
                    plan.refreshed.push(RefreshedValue { address: address.clone(), attribute });
                }
            }
        }
        plan.values = self.resource_changes;
    }
}
