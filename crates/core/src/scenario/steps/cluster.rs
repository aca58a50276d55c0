//! The `cluster` step says what the cluster does with pods, claims and load balancers from now on.

use schemars::JsonSchema;
use serde::Deserialize;

use super::draft::{Draft, StepKind};
use crate::error::InputError;
use crate::object::policy::{Pods, Policy, Supply};
use crate::scenario::Action;
use crate::scenario::action::Plans;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(in crate::scenario) struct Cluster {
    /// What becomes of new pods. They `run` by default.
    pods: Option<Pods>,
    /// Whether claims are bound. They `stall` by default.
    claims: Option<Supply>,
    /// Whether Services and Ingresses get an address. They `stall` by default.
    load_balancers: Option<Supply>,
}

impl Cluster {
    pub(in crate::scenario) fn over(&self, now: Policy) -> Policy {
        Policy {
            pods: self.pods.unwrap_or(now.pods),
            claims: self.claims.unwrap_or(now.claims),
            load_balancers: self.load_balancers.unwrap_or(now.load_balancers),
        }
    }
}

impl StepKind for Cluster {
    fn load(self, draft: &mut Draft<'_>) -> Result<(Action, Plans), InputError> {
        if self.pods.is_none() && self.claims.is_none() && self.load_balancers.is_none() {
            return Err(InputError::new("`cluster` needs pods, claims or load_balancers"));
        }
        draft.policy = self.over(draft.policy);
        Ok((Action::Cluster, Plans::IfExpected))
    }
}
