//! One thing that a check found.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::kind::{Kind, Situation};
use super::location::Location;
use super::signature::{Signature, stable_error};
use crate::error::Place;
use crate::invariant::Invariant;
use crate::observation::Request;

/// What the catalogue of known defects says about a finding.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Defect {
    pub id: String,
    pub cause: String,
    pub link: Option<String>,
    /// What a module can do about it. With `None`, no configuration avoids it.
    pub remedy: Option<String>,
}

/// Who has to fix a finding of a user's module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Whose {
    Module,
    Provider,
}

/// One way in which a provider, or a user's module, broke an invariant.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub invariant: Invariant,
    /// A results file may lack it. It is then read from `message`.
    #[serde(default)]
    pub kind: Kind,
    /// Counts from 1. What `destroy` shows belongs to the last step.
    pub step: usize,
    pub resource: Option<String>,
    pub object: Option<String>,
    /// The object with `*` for each part of its name that differs from run to run, if any does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stable_object: Option<String>,
    pub path: Option<Location>,
    /// Null stands for absence, here and in `actual`.
    #[serde(default)]
    pub expected: Value,
    #[serde(default)]
    pub actual: Value,
    /// For a reader. Nothing depends on its words.
    pub message: String,
    /// The first line of what the provider or the engine said, if that is what went wrong.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// The engine's full text, a panic's top frames, or what the provider planned and sent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub place: Option<Place>,
    /// The provider's writes to the object during the step.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub requests: Vec<Request>,
    /// The reason that the known-failures file gives for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub known: Option<String>,
    /// The entry that the catalogue of known defects has for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub defect: Option<Defect>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub whose: Option<Whose>,
    /// In a user's module, the inputs whose change gave it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inputs: Vec<String>,
    /// In a user's module, the other places that have to do with it, each in a sentence.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// In a sweep, the schema field that gave it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
    /// In a sweep, the other fields folded into it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub same_cause: Option<Vec<String>>,
    /// In a sweep, its class, impact and the like.
    #[serde(flatten)]
    pub triage: Option<crate::verdict::triage::Triage>,
}

impl Finding {
    pub fn new(invariant: Invariant, step: usize, kind: impl Into<Kind>, message: impl Into<String>) -> Self {
        Self {
            invariant,
            kind: kind.into(),
            step,
            resource: None,
            object: None,
            stable_object: None,
            path: None,
            expected: Value::Null,
            actual: Value::Null,
            message: message.into(),
            error: None,
            detail: None,
            place: None,
            requests: Vec::new(),
            known: None,
            defect: None,
            whose: None,
            inputs: Vec::new(),
            notes: Vec::new(),
            field: None,
            same_cause: None,
            triage: None,
        }
    }

    /// A finding that is told by a line of the provider's or the engine's own.
    pub fn of_error(invariant: Invariant, step: usize, error: impl Into<String>) -> Self {
        let error = error.into();
        Self { error: Some(error.clone()), ..Self::new(invariant, step, Kind::ERROR, error) }
    }

    /// The same finding in a situation that is not that of its step.
    pub fn within(self, situation: &Situation) -> Self {
        Self { kind: self.kind.within(&situation.name), message: format!("{}{}", situation.lead, self.message), ..self }
    }

    /// What makes it the same failure in another run.
    pub fn signature(&self) -> Signature {
        // When a provider dies, which resources the engine names depends on the engine and on timing.
        let resource = if self.invariant == Invariant::NoCrash { None } else { self.resource.clone() };
        let object = self.stable_object.clone().or_else(|| self.object.clone());
        let mut signature =
            Signature { invariant: self.invariant, path: self.path.clone(), resource, object, kind: None, error: None };
        if self.path.is_none() {
            let detail = self.detail.as_deref().unwrap_or_default();
            signature.kind = Some(self.kind.clone());
            signature.error = self.error.as_ref().map(|error| stable_error(self.invariant, error, detail));
        }
        signature
    }
}

/// Writes each finding with its `signature`, which is worked out again when the file is read.
pub(super) fn with_signatures<S: serde::Serializer>(findings: &[Finding], serializer: S) -> Result<S::Ok, S::Error> {
    #[derive(Serialize)]
    struct Signed<'a> {
        #[serde(flatten)]
        finding: &'a Finding,
        signature: Signature,
    }
    serializer.collect_seq(findings.iter().map(|finding| Signed { finding, signature: finding.signature() }))
}
