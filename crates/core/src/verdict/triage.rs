//! What a sweep adds to a finding, so that a maintainer can decide what to do about it.

use std::fmt;

use serde::{Deserialize, Serialize};

/// In `results.json`, these keys stand beside the finding's own.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Triage {
    pub class: Class,
    pub impact: Impact,
    pub impact_reason: String,
    /// The flags of the field at fault.
    pub schema: SchemaFlags,
    /// What the last step did to the configuration, in words.
    pub change: String,
    /// Where an update and a fresh create differ, the one that lacks the configured value.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub wrong: Option<Side>,
    /// With `--trace`, the first published version that has it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub since: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Class {
    Defect,
    /// The schema announces the behaviour: a computed attribute keeps its value, or a change forces a replacement.
    Declared,
}

/// What a finding can cost a user, worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Impact {
    Data,
    Security,
    Outage,
    Blocked,
    Noise,
}

/// The engine's schema has none of these but `optional` for a block.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SchemaFlags {
    pub optional: bool,
    pub computed: bool,
    pub sensitive: bool,
    pub write_only: bool,
}

/// One of the two ways to reach a configuration.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Side {
    Create,
    Update,
}

impl fmt::Display for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Impact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for SchemaFlags {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.optional { "optional" } else { "required" })?;
        let flags = [(self.computed, "computed"), (self.sensitive, "sensitive"), (self.write_only, "write-only")];
        flags.iter().filter(|(is_set, _)| *is_set).try_for_each(|(_, name)| write!(f, ", {name}"))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::invariant::Invariant;
    use crate::verdict::Finding;

    #[test]
    fn its_keys_are_the_findings_own_and_may_be_missing() {
        let plain = Finding::of_error(Invariant::Removal, 2, "it stayed");
        let mut written = json!(plain);
        assert_eq!(serde_json::from_value::<Finding>(written.clone()).unwrap(), plain);

        let schema = json!({"optional": true, "computed": true, "sensitive": false, "write_only": false});
        let keys = json!({"class": "declared", "impact": "noise", "impact_reason": "", "schema": schema, "change": ""});
        written.as_object_mut().unwrap().extend(keys.as_object().unwrap().clone());
        assert_eq!(json!(serde_json::from_value::<Finding>(written.clone()).unwrap()), written);
    }
}
