//! What only a run of a user's module does: it looks at the order of its resources, and defines other people's kinds.

mod bench;
mod claims;
mod explore;
mod force;
mod foreign_kinds;
mod settle;
mod stages;
mod survey;

pub(super) use explore::explore;
