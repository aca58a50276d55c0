//! The values of a plan that was applied, read from what the engine sent to the provider. That saves a `show`.

use serde_json::Value;
use tfconform_core::attribute::{ResourceValues, UNKNOWN};
use tfconform_core::object::strings;
use tfconform_core::observation::{Call, PlanKind, ResourceChange, Values};

use super::answers;
use super::call_log::Exchange;
use super::state::State;

/// The `ApplyResourceChange` calls of one apply, and the state that it left.
#[derive(Default)]
pub struct AppliedPlan {
    pub(super) calls: Vec<Exchange>,
    pub(super) state: State,
}

impl AppliedPlan {
    /// As `show -json` has them if nothing is sensitive. `None` unless each of `addresses` was created or updated.
    pub fn values(&self, plan: &Call, addresses: &[String]) -> Option<Vec<ResourceChange>> {
        let change = |ResourceValues { address, prior, planned, .. }| {
            let kind = Some(plan.kind_of(&address)).filter(|it| matches!(it, PlanKind::Create | PlanKind::Update))?;
            let is_known = !strings(&planned).contains(&UNKNOWN);
            let change = Values {
                actions: vec![kind.to_string()],
                before_sensitive: marks(&prior, &|_| false),
                after_sensitive: marks(&planned, &|_| false),
                after_unknown: if is_known { serde_json::json!({}) } else { marks(&planned, &|it| it == UNKNOWN) },
                before: prior,
                after: without_unknown(planned),
                replace_paths: Vec::new(),
            };
            Some(ResourceChange { address, action_reason: None, previous_address: None, change })
        };
        let applied = answers::resource_values(&self.calls, &self.state).ok()?;
        let has_all = addresses.iter().all(|address| applied.iter().any(|it| it.address == *address));
        let is_whole = has_all && [applied.len(), plan.changes.len()] == [addresses.len(); 2];
        applied.into_iter().map(change).collect::<Option<_>>().filter(|_| is_whole)
    }
}

/// The value's structure, with `true` at what is marked. An object leaves out its `false` members.
fn marks(value: &Value, is_marked: &dyn Fn(&Value) -> bool) -> Value {
    match value {
        Value::Array(items) => items.iter().map(|item| marks(item, is_marked)).collect(),
        Value::Object(members) => {
            members.iter().map(|(key, it)| (key, marks(it, is_marked))).filter(|(_, mark)| *mark != false).collect()
        }
        scalar => is_marked(scalar).into(),
    }
}

fn without_unknown(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(without_unknown).collect(),
        Value::Object(members) => {
            members.into_iter().filter(|(_, it)| it != UNKNOWN).map(|(key, it)| (key, without_unknown(it))).collect()
        }
        _ if value == UNKNOWN => Value::Null,
        scalar => scalar,
    }
}
