//! What a maker of scenarios needs from whoever runs them, and what it gets back.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde_json::Value;

use crate::add_ons::order::Arrangement;
use crate::checks::optional::Experiments;
use crate::error::Fault;
use crate::invariant::Checks;
use crate::mask::{Mask, Masked};
use crate::modules::made_up::MadeUp;
use crate::object::ObjectId;
use crate::observation::{Call, Observations};
use crate::scenario::Scenario;
use crate::verdict::ScenarioResult;

/// Runs one scenario at a time, with one choice of providers, engine and cluster.
pub trait Executor {
    fn run(&mut self, scenario: Scenario, purpose: Purpose) -> impl Future<Output = JobReport>;

    /// Plans each step from no state, and applies none.
    fn plan(&mut self, scenario: Scenario) -> impl Future<Output = Result<FreshPlans, Fault>>;

    /// Finds out in which order the only step of a module's scenario can be applied from nothing.
    fn explore(&mut self, scenario: Scenario) -> impl Future<Output = Result<Explored, Fault>>;

    /// The optional checks that a scenario gets unless it rules them out.
    fn checks(&self) -> Checks;

    /// Whether the cluster has an object of a built-in kind in version `v1`, before any scenario runs.
    fn has(&mut self, id: &ObjectId) -> impl Future<Output = Result<bool, Fault>>;

    /// Tells the user something, once in a run.
    fn say(&self, note: &str);

    /// Whether the user lets time be saved in ways that should change no verdict.
    fn takes_short_cuts(&self) -> bool;
}

/// Why a scenario is run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// To find candidates. The executor may take short cuts that add false ones, and gathers no evidence.
    Search,
    /// To decide whether a candidate is a finding. This must be the run that `tfconform run` would make.
    Confirm,
}

#[derive(Debug, Default)]
pub struct Explored {
    pub arrangement: Arrangement,
    /// For whatever is reported of its errors.
    pub mask: Mask,
}

#[derive(Debug, Default)]
pub struct FreshPlans {
    /// One for each step.
    pub steps: Vec<FreshPlan>,
    pub made_up: Vec<MadeUp>,
    /// The address of each instance that the mock was asked about.
    pub mocked: BTreeSet<String>,
    /// For whatever is reported of their errors.
    pub mask: Mask,
}

#[derive(Debug, Default)]
pub struct FreshPlan {
    pub call: Call,
    /// What the engine asked the real providers to plan. Unlike a saved plan, that has the write-only values too.
    pub blocks: Vec<PlannedBlock>,
    /// The namespaces without which there was no plan.
    pub namespaces: BTreeSet<String>,
    /// They are read only if the step itself has `output` blocks.
    pub outputs: BTreeMap<String, Value>,
}

/// One resource, as its provider saw it. The plugin protocol does not carry its address.
#[derive(Debug)]
pub struct PlannedBlock {
    pub resource_type: String,
    /// Without the name of the work folder, so that two runs give the same.
    pub config: Value,
    pub planned: Value,
}

/// Files by their path in a failure's folder.
pub type Evidence = Vec<(PathBuf, Vec<u8>)>;

/// What comes of one run of a scenario. Nothing in it is masked.
#[derive(Debug)]
pub struct JobReport {
    pub result: ScenarioResult,
    pub observed: Observations,
    pub experiments: Experiments,
    /// Empty after a pass.
    pub evidence: Evidence,
    /// Why the scenario did not run to its end.
    pub fault: Option<Fault>,
    pub mask: Mask,
}

/// What may be reported of a run.
#[non_exhaustive]
pub struct Finished {
    pub result: Masked,
    pub evidence: Evidence,
    /// Whether there is evidence that stays on the machine.
    pub is_withheld: bool,
    pub mask: Mask,
}

impl JobReport {
    /// For a result that has only the harness's own words.
    pub fn of(result: ScenarioResult) -> Self {
        Self {
            result,
            observed: Observations::default(),
            experiments: Experiments::default(),
            evidence: Vec::new(),
            fault: None,
            mask: Mask::default(),
        }
    }

    /// `bundle` keeps the evidence of a scenario with secrets. The result is masked either way.
    pub fn masked(self, bundle: bool) -> Finished {
        let Self { result, mut evidence, mask, .. } = self;
        let is_withheld = mask.has_secrets() && !bundle && !evidence.is_empty();
        if is_withheld {
            evidence.clear();
        }
        Finished { result: mask.result(result), evidence, is_withheld, mask }
    }
}

impl Finished {
    /// For a result that has only the harness's own words.
    pub fn of(result: ScenarioResult) -> Self {
        JobReport::of(result).masked(false)
    }
}
