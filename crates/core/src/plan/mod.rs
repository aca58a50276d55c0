//! What a plan says about a resource.

pub mod attribute;
mod kind;
pub(crate) mod marks;
mod values;

pub use kind::PlanKind;
pub use values::Values;
