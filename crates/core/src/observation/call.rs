//! What one command of the engine reported.

use serde::{Deserialize, Serialize};

use crate::plan::{PlanKind, Values};

/// One run of the engine.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Call {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub diagnostics: Vec<Diagnostic>,
    /// Planned changes to managed resources, without no-ops.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<PlannedChange>,
    /// The data sources that the plan leaves for the apply to read.
    #[serde(skip)]
    pub deferred_reads: Vec<String>,
    /// The resources that the plan takes out of the state without destroying them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub forgotten: Vec<String>,
    /// The resources whose change the engine began and did not finish.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unfinished: Vec<String>,
    /// The resources whose change the engine finished.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub finished: Vec<String>,
    /// Planned changes to outputs. They have their values if `values` were read.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub outputs: Vec<OutputChange>,
    /// The saved plan's changes with their values, if they were read.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<ResourceChange>,
    /// What the refresh changed in the state, as far as the plan's changes depend on it. It is read with `values`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub refreshed: Vec<RefreshedValue>,
    /// Where the configuration that the provider planned for was unknown, or was not the one that it last applied.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unsettled: Vec<Unsettled>,
    /// Whether a provider agreed to move a state from one resource type to another.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_moved: bool,
    /// The provider's panic or exit status, if it died.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub crash: Option<String>,
}

impl Call {
    pub fn errors(&self) -> impl Iterator<Item = &Diagnostic> {
        self.diagnostics.iter().filter(|diagnostic| diagnostic.severity == Severity::Error)
    }

    pub fn succeeded(&self) -> bool {
        self.crash.is_none() && self.errors().next().is_none()
    }

    /// For the plan of a `moved` block: whether the provider cannot make that move. An error after it agreed is no refusal.
    pub fn refuses_the_move(&self) -> bool {
        self.crash.is_none() && !self.succeeded() && !self.has_moved
    }

    /// The resources that an error is about, or whose change did not end.
    pub fn failed_resources(&self) -> Vec<String> {
        self.errors().filter_map(|error| error.address.as_ref()).chain(&self.unfinished).cloned().collect()
    }

    /// The crash or the first error, as text.
    pub fn failure(&self) -> Option<String> {
        self.crash.clone().or_else(|| self.errors().next().map(Diagnostic::text))
    }

    /// The same on one line.
    pub fn failure_line(&self) -> Option<String> {
        self.failure().as_deref().map(on_one_line)
    }

    /// The most drastic planned action.
    pub fn kind(&self) -> PlanKind {
        self.changes.iter().map(|change| change.kind).max().unwrap_or(PlanKind::None)
    }

    /// The planned action for one resource.
    pub fn kind_of(&self, address: &str) -> PlanKind {
        self.changes.iter().find(|change| change.address == address).map_or(PlanKind::None, |change| change.kind)
    }

    pub fn values_of(&self, address: &str) -> Option<&Values> {
        self.values.iter().find(|values| values.address == address).map(|values| &values.change)
    }
}

/// The two phases of a plan that is applied at once.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Applied {
    pub plan: Call,
    /// `None` if the plan failed.
    pub apply: Option<Call>,
}

impl Applied {
    /// The phase that ran last.
    pub fn last(&self) -> &Call {
        self.apply.as_ref().unwrap_or(&self.plan)
    }

    pub fn into_last(self) -> Call {
        self.apply.unwrap_or(self.plan)
    }

    pub fn succeeded(&self) -> bool {
        self.last().succeeded()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    #[default]
    Error,
    #[serde(other)]
    Warning,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Diagnostic {
    pub severity: Severity,
    pub summary: String,
    pub detail: String,
    /// The resource that it is about.
    pub address: Option<String>,
    /// Whether a provider under test gave it in answer to one of the engine's calls.
    pub from_provider: bool,
    /// Whether the provider gave it when it had seen nothing but the block's values.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_from_validation: bool,
    /// The provider such as `local` that gave it, or that it is about. With neither, the engine raised it by itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from_utility: Option<String>,
    /// Whether the engine points at a place in the configuration.
    pub has_range: bool,
    /// Where that is, in the files that the engine was given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub place: Option<crate::error::Place>,
}

impl Diagnostic {
    pub fn text(&self) -> String {
        format!("{}\n{}", self.summary, self.detail).trim().to_owned()
    }

    pub fn line(&self) -> String {
        on_one_line(&self.text())
    }

    /// Whether the engine says that a provider's answer breaks the plugin protocol.
    ///
    /// The provider answered without an error, and the engine gives such an error no code, so only its summary tells.
    /// Neither a provider nor a configuration can choose the summary of an error that the engine raises.
    pub fn is_protocol_violation(&self) -> bool {
        const SUMMARIES: [&str; 2] = ["Provider produced ", "Provider returned invalid "];
        self.from_utility.is_none() && SUMMARIES.iter().any(|start| self.summary.starts_with(start))
    }

    /// Whether the engine cannot tell how many instances a block has, since that takes a value which only an apply gives.
    ///
    /// A null or a value of the wrong type has the same summary, and the engine gives neither error a code.
    pub fn is_about_unknown_instances(&self) -> bool {
        const SUMMARIES: [&str; 3] =
            ["Invalid for_each argument", "Invalid count argument", "Invalid enabled argument"];
        !self.from_provider && SUMMARIES.contains(&self.summary.as_str()) && self.detail.contains("until apply")
    }

    pub fn refuser(&self) -> Refuser {
        if self.from_provider || self.from_utility.is_some() { Refuser::Provider } else { Refuser::Engine }
    }

    /// Whether the provider caused it, and not the configuration or the machine.
    pub fn blames_provider(&self) -> bool {
        self.from_provider || self.is_protocol_violation()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PlannedChange {
    pub address: String,
    pub kind: PlanKind,
    /// Whether a replacement is the engine's doing: the resource is tainted, or `replace_triggered_by` fired.
    pub ordered: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct OutputChange {
    pub name: String,
    pub values: Values,
}

/// An attribute that the provider read back differently from how the last apply planned or stored it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RefreshedValue {
    pub address: String,
    /// Empty if the whole resource is referred to.
    pub attribute: String,
}

/// A place in a resource's configuration, as the engine sent that to the provider for a plan.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unsettled {
    pub address: String,
    pub pointer: String,
    /// Otherwise it had another value at the last apply.
    pub is_unknown: bool,
    /// Whether it is known and differs from an earlier plan, since the last apply left its resource alone.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_since_a_plan: bool,
}

/// An entry of `resource_changes` in the engine's JSON plan.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ResourceChange {
    pub address: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub action_reason: Option<String>,
    /// Where a `moved` block took it from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub previous_address: Option<String>,
    pub change: Values,
}

/// Who turned a configuration down.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Refuser {
    /// By itself, as for a type error or a failed `validation`.
    Engine,
    /// By itself, or by passing on the API server's refusal.
    Provider,
}

fn on_one_line(text: &str) -> String {
    text.replace('\n', ": ")
}
