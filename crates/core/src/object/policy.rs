//! What a test cluster does with the objects that need a node, a volume or a load balancer.

use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Policy {
    pub pods: Pods,
    pub claims: Supply,
    pub load_balancers: Supply,
}

/// What becomes of a new pod. One that runs already goes on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Pods {
    #[default]
    Run,
    Stall,
    Fail,
}

/// Whether a claim gets a volume, or a load balancer an address.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Supply {
    #[default]
    Stall,
    Ready,
}

/// What an object needs from the cluster to get ready.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Awaited {
    Pods,
    Volume,
    Address,
}

impl Policy {
    pub const READY: Self = Self { pods: Pods::Run, claims: Supply::Ready, load_balancers: Supply::Ready };
    pub const STALL: Self = Self { pods: Pods::Stall, claims: Supply::Stall, load_balancers: Supply::Stall };

    pub fn withholds(self, awaited: Awaited) -> bool {
        match awaited {
            Awaited::Pods => self.pods != Pods::Run,
            Awaited::Volume => self.claims == Supply::Stall,
            Awaited::Address => self.load_balancers == Supply::Stall,
        }
    }
}
