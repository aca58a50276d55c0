//! What only the scenarios of a user's module have. It is here since the runner, the checks or a result use it too.

pub mod charts;
pub mod fate;
pub mod made_up;
pub mod mock;
pub mod moves;
pub mod project;
pub mod stand_in;
pub mod target;
