//! The `cluster` step says what the cluster does with pods, claims and load balancers from now on.

use schemars::JsonSchema;
use serde::Deserialize;

use super::draft::{Draft, StepKind};
use crate::error::InputError;
use crate::policy::{Pods, Policy, Supply};
use crate::scenario::Action;
use crate::scenario::action::Plans;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Cluster {
    /// What becomes of new pods. They `run` by default.
    pods: Option<Pods>,
    /// Whether claims are bound. They `stall` by default.
    claims: Option<Supply>,
    /// Whether Services and Ingresses get an address. They `stall` by default.
    load_balancers: Option<Supply>,
}

impl StepKind for Cluster {
    fn load(self, draft: &mut Draft<'_>) -> Result<(Action, Plans), InputError> {
        let (Self { pods, claims, load_balancers }, now) = (self, draft.policy);
        if pods.is_none() && claims.is_none() && load_balancers.is_none() {
            return Err(InputError::new("`cluster` needs pods, claims or load_balancers"));
        }
        draft.policy = Policy {
            pods: pods.unwrap_or(now.pods),
            claims: claims.unwrap_or(now.claims),
            load_balancers: load_balancers.unwrap_or(now.load_balancers),
        };
        Ok((Action::Cluster, Plans::IfExpected))
    }
}
