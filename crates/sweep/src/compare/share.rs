//! Shares the time after the quick pass among the types, so that a slow one cannot use up a budget for the others.

use std::time::Duration;

use super::trial::Stage;
use crate::cases::case::Case;
use crate::cases::target::Target;

/// What each type counts for, in cases, for its create, read, update and delete.
const SIZE_OF_A_TYPE: usize = 30;
/// A whole configuration has a batch to itself, often on the real engine.
const SIZE_OF_A_SITUATION: usize = 60;
/// How many times its share a type gets in which the builds are known to differ.
const SUSPICION: u32 = 10;
/// A batch counts for this long until it is back.
const GUESS: Duration = Duration::from_secs(2);

/// How much of the time is one type's, and how much it has had.
pub(super) struct Share {
    size: u32,
    spent: Duration,
    batches_under_way: u32,
}

impl Share {
    pub fn of(target: &Target, cases: &[Case]) -> Self {
        let own_cases = cases.iter().filter(|case| !case.is_shallow && !case.is_copy).count();
        let given = target.situations.iter().filter(|situation| !situation.is_move).count();
        let situations = given + usize::from(!target.waiting.is_empty());
        Self::of_size(SIZE_OF_A_TYPE + own_cases + situations * SIZE_OF_A_SITUATION)
    }

    fn of_size(size: usize) -> Self {
        Self { size: size.try_into().unwrap_or(u32::MAX), spent: Duration::ZERO, batches_under_way: 0 }
    }

    pub fn begin_a_batch(&mut self) {
        self.batches_under_way += 1;
    }

    pub fn end_a_batch(&mut self, took: Duration) {
        self.batches_under_way -= 1;
        self.spent += took;
    }

    /// The time that it has had for each case, weighed by the price of its next stage.
    pub fn used(&self, next: Stage, is_suspect: bool) -> Duration {
        let spent = self.spent + GUESS * self.batches_under_way;
        let used = spent * next.price() / self.size;
        if is_suspect { used / SUSPICION } else { used }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The seconds that each type has had after 1,000 turns. A type is its size, its batch's seconds and whether it is suspect.
    fn seconds<const N: usize>(types: [(usize, u64, bool); N]) -> [u64; N] {
        let mut shares = types.map(|(size, ..)| Share::of_size(size));
        for _ in 0..1000 {
            let next = (0..N).min_by_key(|at| shares[*at].used(Stage::Fields, types[*at].2)).unwrap();
            shares[next].begin_a_batch();
            shares[next].end_a_batch(Duration::from_secs(types[next].1));
        }
        shares.map(|share| share.spent.as_secs())
    }

    #[test]
    fn a_type_whose_batches_are_slow_gets_no_more_time_than_another_of_its_size() {
        assert_eq!(seconds([(50, 99, false), (50, 1, false)]), [990, 990]);
    }

    #[test]
    fn a_larger_type_and_a_suspect_get_more_time() {
        assert_eq!(seconds([(150, 1, false), (50, 1, false)]), [750, 250]);
        assert_eq!(seconds([(50, 1, true), (50, 1, false)]), [909, 91]);
    }
}
