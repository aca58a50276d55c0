//! Makes the sequences of one target, and shrinks each that fails for as long as it fails in the same way.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;
use std::rc::Rc;

use fastrand::Rng;

use super::candidate::{Candidate, identity};
use crate::CaseType;
use crate::cases::case::{Case, CaseKind};
use crate::cases::file_name::digest;
use crate::cases::sequence::{Sequence, SoundField};
use crate::cases::target::Target;
use crate::cases::transitions;

/// As many as one root module holds of a large type.
const AT_ONCE: usize = 8;

pub(crate) struct Sequences {
    rng: Rng,
    pub(super) sound: Vec<SoundField>,
    /// The paths of those that also get transitions.
    pub(super) with_transitions: BTreeSet<Vec<String>>,
    /// Whether they are yet to be made, as soon as nothing else is left to do.
    is_due: bool,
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
        Self {
            rng: Rng::with_seed(target.seed ^ digest(&target.label)),
            sound: Vec::new(),
            with_transitions: BTreeSet::new(),
            is_due: true,
            shrinking: BTreeMap::new(),
            shown: Vec::new(),
        }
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
    pub(super) fn next(&mut self, target: &Target, known: &[Rc<Candidate>]) -> (Vec<Case>, Vec<Candidate>) {
        let mut done = self.take_in(known);
        let mut next = Vec::from_iter(self.shrinking.values().filter_map(of).flat_map(Sequence::shorter));
        if next.is_empty() {
            done.append(&mut self.shrinking);
        }
        if self.is_due {
            self.is_due = false;
            next.extend(self.make(target));
        }
        (next.into_iter().map(case).collect(), done.into_values().collect())
    }

    fn make(&mut self, target: &Target) -> Vec<Sequence> {
        self.sound.sort_by(|a, b| a.0.cmp(&b.0));
        self.sound.dedup_by(|a, b| a.0 == b.0);
        let mut all = Vec::new();
        if target.case_types.contains(&CaseType::Sequence) {
            let numbers = 0..AT_ONCE.min(self.sound.len() / 2);
            all.extend(numbers.filter_map(|number| Sequence::random(number, &self.sound, &mut self.rng)));
        }
        let mut planned = Vec::new();
        if target.case_types.contains(&CaseType::Siblings) {
            planned.extend(self.sound.iter().filter_map(|field| Sequence::among_siblings(target, field, &self.sound)));
            // The first sequence with a fault stands for it, and a new field is not to blame for what an old one does too.
            planned.sort_by_key(|it| it.fields.first().is_some_and(|path| target.added.contains(path)));
        }
        if target.case_types.contains(&CaseType::Transitions) {
            for path in &self.with_transitions {
                let walks = target.chain(path).pop().map_or(Vec::new(), transitions::of);
                planned.extend(walks.into_iter().map(|states| Sequence::of_one_field(path, states)));
            }
        }
        all.extend(planned.into_iter().zip(AT_ONCE..).map(|(sequence, number)| Sequence { number, ..sequence }));
        all
    }
}
