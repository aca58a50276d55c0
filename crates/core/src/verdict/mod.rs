//! Findings and results, and the facts about them that a gate compares.

pub mod change;
mod defects;
pub mod excuse;
pub mod fact;
mod file;
mod finding;
mod kind;
mod location;
pub mod outcome;
mod results;
mod scenario_result;
mod sentences;
mod shown;
pub mod signature;
pub mod triage;

pub use finding::{Defect, Finding, Whose};
pub use kind::{Kind, Situation};
pub use location::Location;
pub use outcome::Outcome;
pub use results::{Builds, Change, Coverage, Direction, Exit, Results, Shard, SkippedField};
pub use scenario_result::{Progress, ScenarioResult, UpgradePlan, Warning};
pub use signature::Signature;
