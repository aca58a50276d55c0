//! How a sweep spends a limited time.

use std::time::{Duration, Instant};

/// When the sweep of one provider has to stop.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    pub(crate) search_until: Instant,
    /// `None` in a comparison, which runs only what the two searches differ in.
    pub(crate) confirm_until: Option<Instant>,
    /// Whether time that is left over goes to random sequences.
    pub(crate) fills: bool,
}

impl Budget {
    /// For one provider, from `start` on. What a task that has begun still takes is left free at the end.
    pub fn alone(start: Instant, length: Duration) -> Self {
        let at = |share| start + length.mul_f64(share);
        Self { search_until: at(0.5), confirm_until: Some(at(0.95)), fills: true }
    }

    /// For one sweep of a comparison that began at `start`. Those so far may take `length` together.
    pub fn compared(start: Instant, length: Duration, is_last: bool) -> Self {
        Self { search_until: start + length.mul_f64(0.88), confirm_until: None, fills: is_last }
    }
}
