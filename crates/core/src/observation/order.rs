//! What the objects of a user's module need of one another.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::object::ObjectId;

/// One resource needs what another makes, and the engine is not told so.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Need {
    /// The instance that has to come later.
    pub resource: String,
    /// The instance that has to come first.
    pub first: String,
    pub needed: Needed,
    /// The namespace, the definition, the other object, or the webhook's Service.
    pub object: ObjectId,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Needed {
    Namespace,
    /// The resource makes the namespace if it is missing, and `first` then finds its name taken.
    NamespaceMadeTwice,
    /// The definition of this kind.
    Kind(String),
    /// An object that it refers to or edits.
    Object,
    /// The object that a data source reads.
    Read,
    /// The pods of a webhook, which `registrar` puts in force.
    Webhook {
        name: String,
        registrar: String,
    },
}

/// What one step's objects and state say about order.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Survey {
    /// How many objects were looked at.
    pub objects: usize,
    pub suspects: BTreeSet<Need>,
    pub left_to_timing: BTreeSet<LeftToTiming>,
}

/// A resource with a need that only a pause or a retry covers.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct LeftToTiming {
    pub resource: String,
    pub reason: String,
}
