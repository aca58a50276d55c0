//! How each case of a sweep ended.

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
}
