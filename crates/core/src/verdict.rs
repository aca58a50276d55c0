//! Findings and results, which are also the format of `results.json`.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::error::{Error, Fault, Place};
use crate::excuse::{Excuse, Unchecked};
use crate::fact::Fact;
use crate::fate::{ObjectFate, Revision};
use crate::invariant::{Checks, Invariant};
use crate::moves::Moves;
use crate::observation::{Observations, PlanKind, Request};
pub use crate::outcome::Outcome;
use crate::outcome::{Compared, Ending, Gate, Grounds};
pub use crate::signature::Signature;
use crate::signature::stable_error;
use crate::spec::Label;
use crate::version::Version;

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
    /// Counts from 1. What `destroy` shows belongs to the last step.
    pub step: usize,
    pub resource: Option<String>,
    pub object: Option<String>,
    /// The object with `*` for each part of its name that differs from run to run, if any does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stable_object: Option<String>,
    /// A JSON pointer into the object, or an attribute path where the finding is about a plan.
    pub path: Option<String>,
    /// Null stands for absence, here and in `actual`.
    #[serde(default)]
    pub expected: Value,
    #[serde(default)]
    pub actual: Value,
    pub message: String,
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
    pub triage: Option<crate::triage::Triage>,
}

impl Finding {
    pub fn new(invariant: Invariant, step: usize, message: impl Into<String>) -> Self {
        Self {
            invariant,
            step,
            resource: None,
            object: None,
            stable_object: None,
            path: None,
            expected: Value::Null,
            actual: Value::Null,
            message: message.into(),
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

    /// What makes it the same failure in another run.
    pub fn signature(&self) -> Signature {
        let detail = self.detail.as_deref().unwrap_or_default();
        let error = self.path.is_none().then(|| stable_error(self.invariant, &self.message, detail));
        // When a provider dies, which resources the engine names depends on the engine and on timing.
        let resource = self.resource.clone().filter(|_| self.invariant != Invariant::NoCrash);
        let object = self.stable_object.clone().or_else(|| self.object.clone());
        Signature { invariant: self.invariant, path: self.path.clone(), resource, object, error }
    }
}

/// Writes each finding with its `signature`, which is worked out again when the file is read.
fn with_signatures<S: serde::Serializer>(findings: &[Finding], serializer: S) -> Result<S::Ok, S::Error> {
    #[derive(Serialize)]
    struct Signed<'a> {
        #[serde(flatten)]
        finding: &'a Finding,
        signature: Signature,
    }
    serializer.collect_seq(findings.iter().map(|finding| Signed { finding, signature: finding.signature() }))
}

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
    pub exercised: Option<crate::fate::Exercised>,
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

/// How much of a provider's schema a sweep tried.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Coverage {
    pub fields: usize,
    pub exercised: usize,
    pub skipped: Vec<SkippedField>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SkippedField {
    pub field: String,
    pub reason: String,
}

/// One of `count` parts of a run, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    pub index: usize,
    pub count: usize,
}

impl Shard {
    /// Whether the item at `position` in a sorted list is this shard's.
    pub fn takes(self, position: usize) -> bool {
        position % self.count + 1 == self.index
    }
}

impl std::str::FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers = text.split_once('/').and_then(|(index, count)| Some((index.parse().ok()?, count.parse().ok()?)));
        match numbers {
            Some((index, count)) if (1..=count).contains(&index) => Ok(Self { index, count }),
            _ => Err("write I/N with I from 1 to N, such as 1/4".to_owned()),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Direction {
    Regressed,
    Fixed,
    /// One of the two was skipped, or has no verdict.
    NotCompared,
    Unchanged,
}

impl fmt::Display for Direction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Regressed => "Regressed",
            Self::Fixed => "Fixed",
            Self::NotCompared => "Not compared",
            Self::Unchanged => "Unchanged",
        })
    }
}

/// How one scenario fares with the new provider, on one engine and cluster.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Change {
    pub change: Direction,
    pub scenario: String,
    pub engine: String,
    pub cluster: String,
    pub detail: String,
}

/// The labels of the two providers of a comparison. The second of two equal ones ends in `#2`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Builds {
    pub old: String,
    pub new: String,
}

impl Builds {
    /// `providers` is the `provider` of a result, here and below.
    pub fn is_old(&self, providers: &str) -> bool {
        providers.split('+').next() == Some(&self.old)
    }

    pub fn is_new(&self, providers: &str) -> bool {
        providers.split('+').next() == Some(&self.new)
    }

    /// The providers for a reader, such as `new kubernetes@dev`.
    pub fn name(&self, providers: &str) -> String {
        if self.is_old(providers) {
            format!("old {providers}")
        } else if self.is_new(providers) {
            format!("new {}", providers.replacen(&self.new, self.new.trim_end_matches("#2"), 1))
        } else {
            providers.to_owned()
        }
    }
}

/// All of `results.json`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Results {
    pub format: u32,
    pub results: Vec<ScenarioResult>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub coverage: Option<Coverage>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<Shard>,
    /// The options that made the matrix, by which `report` tells the shards of one run from those of another.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub matrix: String,
    /// The optional checks that the run did not turn on.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left_out: Vec<Invariant>,
    /// Why results are missing, if any are.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub incomplete: Vec<String>,
    /// Where two providers were compared, how each scenario fared with the new one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<Change>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub builds: Option<Builds>,
    /// The known-failures file that the run was held to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub known_failures: Option<String>,
    /// Whether the folder has unmasked copies of the user's module and inputs.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub bundle: bool,
}

impl Results {
    pub const FORMAT: u32 = 1;

    pub fn count(&self, outcome: Outcome) -> usize {
        self.results.iter().filter(|result| result.outcome() == outcome).count()
    }

    pub fn is_of_old_build(&self, result: &ScenarioResult) -> bool {
        self.builds.as_ref().is_some_and(|builds| builds.is_old(&result.provider))
    }

    pub fn exit(&self) -> Exit {
        let any = |outcome| self.count(outcome) > 0;
        if any(Outcome::Error) || !self.incomplete.is_empty() {
            Exit::NoVerdict
        } else if any(Outcome::Fail) || any(Outcome::UnexpectedPass) {
            Exit::Broken
        } else if !self.changes.is_empty() && self.changes.iter().all(|one| one.change == Direction::NotCompared) {
            Exit::BadInput
        } else if any(Outcome::Pass)
            || any(Outcome::KnownFailure)
            || self.coverage.as_ref().is_some_and(|c| c.exercised > 0)
        {
            Exit::Passed
        } else {
            Exit::BadInput
        }
    }
}

impl Default for Results {
    fn default() -> Self {
        Self {
            format: Self::FORMAT,
            results: Vec::new(),
            coverage: None,
            shard: None,
            matrix: String::new(),
            left_out: Vec::new(),
            incomplete: Vec::new(),
            changes: Vec::new(),
            builds: None,
            known_failures: None,
            bundle: false,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Passed = 0,
    Broken = 1,
    /// Also when nothing ran.
    BadInput = 2,
    NoVerdict = 3,
    Interrupted = 130,
}

impl Error {
    pub fn exit(&self) -> Exit {
        match self {
            Self::Input(_) => Exit::BadInput,
            Self::Fault(Fault::Interrupted) => Exit::Interrupted,
            Self::Fault(_) => Exit::NoVerdict,
        }
    }
}
