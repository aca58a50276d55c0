//! What takes the place of the things that a module's real cluster would have. A result names each one.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// The annotation on an object that is a stand-in.
pub(crate) const MARK: &str = "tfconform.invalid/stand-in";
pub const SLEEP: &str = "time_sleep";
/// The name of the class that a claim without one gets.
pub const DEFAULT_CLASS: &str = "tfconform-default";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct StandIn {
    #[serde(rename = "for")]
    pub of: Replaced,
    pub name: String,
    /// The resources that rest on it.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub resources: BTreeSet<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Replaced {
    Webhook,
    Api,
    Kind,
    StorageClass,
    Sleep,
    Repository,
}

impl Replaced {
    /// What the stand-in does.
    pub fn behaviour(self) -> &'static str {
        match self {
            Self::Webhook => "admits each object unchanged once its pods are ready",
            Self::Api => "is available once its pods are ready, and serves no kind",
            Self::Kind => "takes any content; --setup gives the real definition",
            Self::StorageClass => "gives a claim any size, and lets it grow",
            Self::Sleep => "does not wait",
            Self::Repository => "has the charts in the folder of --source",
        }
    }
}

/// Such as `the webhook validate.example.com`.
impl fmt::Display for StandIn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let noun = match self.of {
            Replaced::Webhook => "webhook",
            Replaced::Api => "API",
            Replaced::Kind => "kind",
            Replaced::StorageClass => "storage class",
            Replaced::Sleep => "pause",
            Replaced::Repository => "repository",
        };
        write!(f, "the {noun} {}", self.name)
    }
}

/// A storage class that lets a claim grow. The simulator provides the volumes of any class.
pub fn storage_class(name: &str) -> Value {
    let is_default = (name == DEFAULT_CLASS).to_string();
    let annotations = json!({MARK: "true", "storageclass.kubernetes.io/is-default-class": is_default});
    json!({
        "apiVersion": "storage.k8s.io/v1",
        "kind": "StorageClass",
        "metadata": {"name": name, "annotations": annotations},
        "provisioner": "tfconform.invalid/simulator",
        "allowVolumeExpansion": true,
    })
}
