//! How a sweep spends a limited time.

use std::time::{Duration, Instant};

/// A stretch of time that a sweep may take.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    start: Instant,
    length: Duration,
}

impl Budget {
    pub fn new(start: Instant, length: Duration) -> Self {
        Self { start, length }
    }

    /// One of `count` equal parts, counted from 0.
    pub fn part(self, index: usize, count: usize) -> Self {
        let length = self.length.div_f64(count.max(1) as f64);
        Self { start: self.start + length.mul_f64(index as f64), length }
    }

    /// When the sweep of one provider stops searching, to confirm what it has found.
    pub(crate) fn search_until(self) -> Instant {
        self.start + self.length / 2
    }

    /// When no more work begins. What a task that has begun still takes is left free at the end.
    pub(crate) fn work_until(self) -> Instant {
        self.start + self.length.mul_f64(0.95)
    }

    /// Until when a comparison that has run out of time still names the differences that it has seen.
    pub(crate) fn overtime_until(self) -> Instant {
        self.start + self.length.mul_f64(1.2)
    }

    /// What is left from `now` on.
    pub(crate) fn rest(self, now: Instant) -> Self {
        Self { start: now, length: self.work_until().saturating_duration_since(now) }
    }
}
