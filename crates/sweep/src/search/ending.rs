//! How each case of a sweep ended.

use crate::cases::build::State;
use crate::cases::case::CaseKey;
use crate::cases::scenario_file::ScenarioFile;

/// Each case has exactly one of these. Of a case that ran more than once, the first in this order counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum CaseEnding {
    Run,
    /// It was applied, and the live object stayed as it was.
    WithoutEffect,
    RefusedByEngine,
    RefusedByProvider,
    RefusedByApiServer,
    NoVerdict,
    /// The budget ran out, or the base does not apply.
    NotReached,
}

impl CaseEnding {
    pub const ALL: [Self; 7] = [
        Self::Run,
        Self::WithoutEffect,
        Self::RefusedByEngine,
        Self::RefusedByProvider,
        Self::RefusedByApiServer,
        Self::NoVerdict,
        Self::NotReached,
    ];

    pub fn describe(self) -> &'static str {
        match self {
            Self::Run => "run",
            Self::WithoutEffect => "without effect",
            Self::RefusedByEngine => "refused by the engine",
            Self::RefusedByProvider => "refused by the provider",
            Self::RefusedByApiServer => "refused by the API server",
            Self::NoVerdict => "no verdict",
            Self::NotReached => "not reached",
        }
    }

    pub(crate) fn has_run(self) -> bool {
        self <= Self::WithoutEffect
    }
}

/// A configuration that was refused on a fresh create.
#[derive(Debug)]
pub(crate) struct Refusal {
    pub(crate) case: CaseKey,
    pub(crate) state: State,
    /// It applies that configuration alone.
    pub(crate) file: ScenarioFile,
}
