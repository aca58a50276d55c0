//! What comes of a job, before and after masking.

use std::path::PathBuf;
use std::sync::Arc;

use tfconform_core::error::Fault;
use tfconform_core::mask::{Mask, Masked};
use tfconform_core::observation::Observations;
use tfconform_core::scenario::origin::Origin;
use tfconform_core::verdict::ScenarioResult;

/// Files by their path in a failure's folder.
pub type Evidence = Vec<(PathBuf, Vec<u8>)>;

/// Nothing in it is masked.
pub struct JobReport {
    pub result: ScenarioResult,
    pub observed: Observations,
    /// Empty after a pass.
    pub evidence: Evidence,
    /// Why the trial did not run to its end.
    pub fault: Option<Fault>,
    pub mask: Mask,
    /// The module's trial, with the namespaces that it was given.
    pub origin: Option<Arc<dyn Origin>>,
}

/// What may be reported of a job.
#[non_exhaustive]
pub struct Finished {
    pub result: Masked,
    pub evidence: Evidence,
    /// Whether there is evidence that stays on the machine.
    pub is_withheld: bool,
    pub mask: Mask,
    pub origin: Option<Arc<dyn Origin>>,
}

impl JobReport {
    /// For a result that has only the harness's own words.
    pub fn of(result: ScenarioResult) -> Self {
        Self {
            result,
            observed: Observations::default(),
            evidence: Vec::new(),
            fault: None,
            mask: Mask::default(),
            origin: None,
        }
    }

    /// `bundle` keeps the evidence of a scenario with secrets. The result is masked either way.
    pub fn masked(self, bundle: bool) -> Finished {
        let Self { result, mut evidence, mask, origin, .. } = self;
        let is_withheld = mask.has_secrets() && !bundle && !evidence.is_empty();
        if is_withheld {
            evidence.clear();
        }
        Finished { result: mask.result(result), evidence, is_withheld, mask, origin }
    }
}

impl Finished {
    /// For a result that has only the harness's own words.
    pub fn of(result: ScenarioResult) -> Self {
        JobReport::of(result).masked(false)
    }
}
