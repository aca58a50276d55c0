//! What came of one scenario.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::excuse::{Excuse, Unchecked};
use super::fact::Fact;
use super::finding::{Finding, with_signatures};
use super::outcome::{Compared, Ending, Gate, Grounds, Outcome};
use super::signature::Signature;
use crate::invariant::Checks;
use crate::modules::fate::{ObjectFate, Revision};
use crate::modules::moves::Moves;
use crate::observation::{Observations, PlanKind};
use crate::spec::Label;
use crate::spec::version::Version;

/// What came of one scenario with one provider, engine and cluster. Its outcome follows from its fields.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct ScenarioResult {
    pub scenario: String,
    /// `NAME@VERSION` of each provider that it used, joined by `+`, the one under test first.
    pub provider: String,
    pub engine: String,
    pub cluster: String,
    #[serde(skip)]
    pub ending: Ending,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gate: Option<Gate>,
    /// `None` where nothing was counted, as in a scenario that did not run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub compared: Option<Compared>,
    pub seconds: f64,
    #[serde(default, serialize_with = "with_signatures")]
    pub findings: Vec<Finding>,
    /// In a sweep, each type and field that showed its cause, by the id that it would have alone.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub members: BTreeSet<String>,
    /// What a known-failures file may list although it cannot show: a sweep of only some types or fields did not get to
    /// it, or it is excused as unavoidable.
    #[serde(skip)]
    pub untried: BTreeSet<Fact>,
    /// Findings that a step's `waive` set aside.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub waived: Vec<Finding>,
    /// Every difference that was set aside.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub excused: Vec<Excuse>,
    /// The optional checks that were turned on, by the run or by the scenario.
    #[serde(default, skip_serializing_if = "Checks::is_empty")]
    pub checks: Checks,
    /// Those that the scenario is about: it names them, or for `recovery` has a step with a `fault`.
    #[serde(skip)]
    pub own_checks: Checks,
    #[serde(flatten)]
    pub progress: Progress,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unchecked: Vec<Unchecked>,
    /// What the provider under test plans for each resource that an earlier provider created.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub upgrades: Vec<UpgradePlan>,
    /// What the changes of a user's module do to its objects. A change of inputs lists only those that it destroys.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub objects: Vec<ObjectFate>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub revision: Option<Revision>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exercised: Option<crate::modules::fate::Exercised>,
    #[serde(skip)]
    pub moves: Moves,
    /// The warnings of the provider, such as deprecations, each once.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Warning>,
    #[serde(default)]
    pub file: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub links: Vec<String>,
    /// The folder with its evidence, from the folder of `results.json`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub folder: Option<String>,
    /// For a result that fails the run, the command that runs it again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub again: Option<String>,
}

impl ScenarioResult {
    /// What tells it from the other results of a matrix.
    pub fn key(&self) -> [&str; 4] {
        [&self.scenario, &self.provider, &self.engine, &self.cluster]
    }

    /// The name and version of the provider under test.
    pub fn subject(&self) -> Option<(&str, Version)> {
        Label::all(&self.provider).next().map(|label| (label.name, label.version))
    }

    pub fn signatures(&self) -> BTreeSet<Signature> {
        self.findings.iter().map(Finding::signature).collect()
    }

    pub fn outcome(&self) -> Outcome {
        let has = |is_known: bool| self.findings.iter().any(|finding| finding.known.is_some() == is_known);
        let grounds = Grounds {
            has_new_finding: has(false),
            has_known_finding: has(true),
            has_evidence: self.has_evidence(),
            ending: &self.ending,
            gate: self.gate.as_ref(),
        };
        grounds.outcome()
    }

    fn has_evidence(&self) -> bool {
        !self.compared.as_ref().is_some_and(Compared::is_empty) || !self.waived.is_empty() || !self.findings.is_empty()
    }

    /// What explains its outcome, beside its findings.
    pub fn reason(&self) -> Option<String> {
        let unproven = (!self.has_evidence()).then_some("nothing was compared, since the provider made no object");
        let lines: Vec<_> = self.gate.iter().map(Gate::reason).chain(self.ending.reason().or(unproven)).collect();
        (!lines.is_empty()).then(|| lines.join("\n"))
    }

    /// Whether every step ran and was judged.
    pub fn is_whole(&self) -> bool {
        self.ending == Ending::Finished && self.has_evidence()
    }
}

/// How far a scenario got. The default is one that ran as far as its destroy.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Progress {
    /// The step that ended the scenario. No later step ran, and neither did the destroy.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ended_at: Option<usize>,
    /// The steps whose twin could not be created.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub without_twin: Vec<usize>,
}

impl Progress {
    pub fn of(observed: &Observations) -> Self {
        let numbered = (1..).zip(&observed.steps);
        Self {
            ended_at: observed.destroy.is_none().then_some(observed.steps.len()),
            without_twin: numbered.filter(|(_, step)| step.failed_twin.is_some()).map(|(number, _)| number).collect(),
        }
    }
}

/// What the provider under test plans for a resource in state that an earlier provider made.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct UpgradePlan {
    /// `NAME@VERSION` of the earlier provider.
    pub from: String,
    pub resource: String,
    pub action: PlanKind,
    /// The attributes that change, or those that force the replacement.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub why: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Warning {
    pub resource: Option<String>,
    pub summary: String,
    pub detail: String,
}
