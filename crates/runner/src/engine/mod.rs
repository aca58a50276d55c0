//! Drives `tofu` or `terraform`, and the providers that it talks to.

mod activity;
mod answers;
mod call_log;
mod charts;
mod clock;
mod commands;
mod confine;
mod direct;
mod messages;
mod mock;
mod mode;
mod output;
mod plugin;
mod project;
mod protocol;
mod providers;
mod recall;
mod relay;
mod saved_plan;
mod schema;
mod settings;
mod state;
mod stderr;
mod substitute;
mod syntax;
mod workspace;

pub use activity::{Activity, SharedActivity};
pub use mock::MockSchema;
pub use mode::Mode;
pub use plugin::check_provider;
pub use providers::ShortCuts;
pub use schema::Schemas;
pub use state::State;
pub use substitute::Substitutes;
pub use workspace::{Driver, SavedPlan, Workspace, WorkspaceOptions};
