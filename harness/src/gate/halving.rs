//! Finds the place in a list where its items begin to differ from the first, by trying the one in the middle.

/// What trying an item showed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tried {
    LikeTheFirst,
    Different,
    Undecided,
}

pub(crate) struct Halving<T> {
    /// The last item known to be like the first, then those not yet tried, then the first known to differ.
    candidates: Vec<T>,
    undecided: Vec<T>,
}

impl<T> Halving<T> {
    /// The last of the `items` is known to differ from the first, so neither is tried.
    pub fn new(items: Vec<T>) -> Self {
        Self { candidates: items, undecided: Vec::new() }
    }

    /// The item to try next, until the answer is known.
    pub fn next(&self) -> Option<&T> {
        if self.candidates.len() > 2 { self.candidates.get(self.middle()) } else { None }
    }

    /// How many more tries it can take at most.
    pub fn tries_left(&self) -> usize {
        self.candidates.len().saturating_sub(1).next_power_of_two().ilog2() as usize
    }

    /// Takes what the item that `next` gave has shown.
    pub fn record(&mut self, tried: Tried) {
        let middle = self.middle();
        match tried {
            Tried::LikeTheFirst => _ = self.candidates.drain(..middle),
            Tried::Different => self.candidates.truncate(middle + 1),
            Tried::Undecided => self.undecided.push(self.candidates.remove(middle)),
        }
    }

    /// The last item like the first, and the first that differs.
    pub fn found(&self) -> Option<(&T, &T)> {
        self.candidates.first().zip(self.candidates.last())
    }

    pub fn undecided(&self) -> &[T] {
        &self.undecided
    }

    fn middle(&self) -> usize {
        self.candidates.len() / 2
    }
}
