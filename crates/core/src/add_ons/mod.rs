//! What is worked out from the run of a user's module: the order that it needs, and what has to be stood in for.

pub mod foreign_kinds;
pub mod order;
pub mod stand_ins;
