//! Draws the random sequences of one target, and shrinks each that fails for as long as it fails in the same way.

use std::collections::BTreeMap;
use std::mem::take;
use std::rc::Rc;

use fastrand::Rng;

use super::candidate::{Candidate, identity};
use crate::cases::case::{Case, CaseKind};
use crate::cases::file_name::digest;
use crate::cases::sequence::{Sequence, SoundField};
use crate::cases::target::Target;

/// As many as one root module holds of a large type.
const AT_ONCE: usize = 8;

pub(crate) struct Sequences {
    rng: Rng,
    pub(super) sound: Vec<SoundField>,
    drawn: usize,
    /// Whether to draw some as soon as nothing else is left to do.
    pub(crate) is_due: bool,
    /// The shortest so far of each sequence that fails, by its number.
    shrinking: BTreeMap<usize, Candidate>,
    /// What has been shown since the last call of [`Self::next`].
    pub(super) shown: Vec<Candidate>,
}

fn of(candidate: &Candidate) -> Option<&Sequence> {
    if let CaseKind::Sequence(sequence) = &candidate.built.case.kind { Some(sequence) } else { None }
}

fn case(sequence: Sequence) -> Case {
    Case::new(&sequence.fields.first().cloned().unwrap_or_default(), CaseKind::Sequence(sequence))
}

impl Sequences {
    pub(super) fn new(target: &Target) -> Self {
        let (sound, shrinking, shown) = Default::default();
        let is_due = target.case_types.contains(&crate::CaseType::Sequence);
        Self { rng: Rng::with_seed(target.seed ^ digest(&target.label)), sound, drawn: 0, is_due, shrinking, shown }
    }

    pub(crate) fn can_draw(&self) -> bool {
        self.drawn > 0 && self.sound.len() > 1
    }

    /// Takes in what has been shown, and returns the sequences that got no shorter. What `known` shows is no news.
    fn take_in(&mut self, known: &[Rc<Candidate>]) -> BTreeMap<usize, Candidate> {
        let known = if self.shown.is_empty() { &[] } else { known };
        let mut known = Vec::from_iter(known.iter().map(|it| identity(&it.finding)));
        let (mut shown, mut done) = (take(&mut self.shown), take(&mut self.shrinking));
        shown.sort_by_key(|it| of(it).map(|it| (it.size(), it.number)));
        for candidate in shown {
            let Some(number) = of(&candidate).map(|it| it.number) else { continue };
            let fault = identity(&candidate.finding);
            let is_wanted = match done.get(&number) {
                Some(longer) => identity(&longer.finding) == fault,
                None => !known.contains(&fault) && !self.shrinking.contains_key(&number),
            };
            if is_wanted {
                known.push(fault);
                done.remove(&number);
                self.shrinking.insert(number, candidate);
            }
        }
        done
    }

    /// Gives up shrinking, and returns each sequence that fails as it is by now.
    pub(super) fn finish(&mut self, known: &[Rc<Candidate>]) -> Vec<Candidate> {
        self.take_in(known).into_values().chain(take(&mut self.shrinking).into_values()).collect()
    }

    /// The cases to run next, and the candidates that cannot be made shorter.
    pub(super) fn next(&mut self, known: &[Rc<Candidate>]) -> (Vec<Case>, Vec<Candidate>) {
        let mut done = self.take_in(known);
        let mut next = Vec::from_iter(self.shrinking.values().filter_map(of).flat_map(Sequence::shorter));
        if next.is_empty() {
            done.append(&mut self.shrinking);
        }
        if take(&mut self.is_due) {
            self.sound.sort_by(|a, b| a.0.cmp(&b.0));
            self.sound.dedup_by(|a, b| a.0 == b.0);
            let numbers = self.drawn..self.drawn + AT_ONCE.min(self.sound.len() / 2);
            self.drawn = numbers.end;
            next.extend(numbers.filter_map(|number| Sequence::random(number, &self.sound, &mut self.rng)));
        }
        (next.into_iter().map(case).collect(), done.into_values().collect())
    }
}
