//! The values of one change, as a saved plan has them.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A key that is missing from `after` may be in `after_unknown`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Values {
    pub actions: Vec<String>,
    pub before: Value,
    pub after: Value,
    pub after_unknown: Value,
    pub before_sensitive: Value,
    pub after_sensitive: Value,
    pub replace_paths: Vec<Vec<Value>>,
}
