//! Edits of one or more fields of an object, and the shorter sequences that one can be shrunk to.

use fastrand::Rng;

use super::build::{Route, State};
use super::company;
use super::config::Body;
use super::target::Target;

const FIELDS: usize = 3;
const STEPS: usize = 5;
/// The other fields come from so many on each side of the first, since fields that are near each other share code.
const NEAR: usize = 8;

/// A field in which nothing was found alone, with its valid states.
pub(crate) type SoundField = (Vec<String>, Vec<State>);

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Sequence {
    /// A sequence keeps it while it is shrunk.
    pub(crate) number: usize,
    pub(crate) fields: Vec<Vec<String>>,
    /// The state of each field at each step.
    pub(crate) steps: Vec<Vec<State>>,
}

impl Sequence {
    /// `None` if the field that it starts with has no other to go with.
    pub(crate) fn random(number: usize, sound: &[SoundField], rng: &mut Rng) -> Option<Self> {
        let first = rng.choice(0..sound.len())?;
        let mut near = Vec::from_iter(sound.iter().take(first + NEAR).skip(first.saturating_sub(NEAR)));
        rng.shuffle(&mut near);
        let mut chosen = vec![&sound[first]];
        for field in near {
            let is_apart = |other: &&SoundField| !field.0.starts_with(&other.0) && !other.0.starts_with(&field.0);
            chosen.extend((chosen.len() < FIELDS && chosen.iter().all(is_apart)).then_some(field));
        }
        let mut step = || chosen.iter().map(|(_, states)| rng.choice(states).cloned()).collect::<Option<Vec<_>>>();
        let mut steps = (0..STEPS).map(|_| step()).collect::<Option<Vec<_>>>()?;
        steps.dedup();
        (chosen.len() > 1).then(|| Self { number, fields: chosen.iter().map(|it| it.0.clone()).collect(), steps })
    }

    pub(crate) fn of_one_field(path: &[String], states: Vec<State>) -> Self {
        Self { number: 0, fields: vec![path.to_vec()], steps: states.into_iter().map(|state| vec![state]).collect() }
    }

    /// Takes a field through its states while its sound siblings hold values. `None` if it has none, or is so deep
    /// that the provider updates it along with them in any case.
    pub(crate) fn among_siblings(target: &Target, field: &SoundField, sound: &[SoundField]) -> Option<Self> {
        let (path, states) = field;
        let (_, block) = path.split_last()?;
        let is_sibling = |other: &&SoundField| other.0 != *path && other.0.split_last().is_some_and(|it| it.1 == block);
        let all: Vec<&SoundField> = std::iter::once(field).chain(sound.iter().filter(is_sibling)).collect();
        let paths: Vec<&[String]> = all.iter().map(|(path, _)| &path[..]).collect();
        let together = company::objects(target, &paths, usize::MAX).into_iter().next()?;
        if together.len() < 2 || !target.has_update_checks(path) {
            return None;
        }
        let held: Vec<State> = together[1..].iter().filter_map(|index| all[*index].1.first().cloned()).collect();
        let step = |state: &State| std::iter::once(state).chain(&held).cloned().collect();
        let fields = together.iter().map(|index| all[*index].0.clone()).collect();
        Some(Self { number: 0, fields, steps: states.iter().map(step).collect() })
    }

    pub(crate) fn size(&self) -> (usize, usize) {
        (self.steps.len(), self.fields.len())
    }

    /// Each with one step or one field fewer.
    pub(crate) fn shorter(&self) -> Vec<Self> {
        let without_step = (0..self.steps.len()).map(|at| {
            let mut it = self.clone();
            it.steps.remove(at);
            it
        });
        let without_field = (0..self.fields.len()).map(|at| {
            let mut it = self.clone();
            it.fields.remove(at);
            it.steps.iter_mut().for_each(|step| _ = step.remove(at));
            it
        });
        let mut all = Vec::from_iter(without_step.chain(without_field));
        all.iter_mut().for_each(|it| it.steps.dedup());
        all.retain(|it| !it.steps.is_empty() && !it.fields.is_empty());
        all
    }

    pub(crate) fn bodies(&self, target: &Target) -> Vec<Body> {
        let set = |body: Body, (path, state): (&Vec<String>, &State)| {
            let chain = &target.chain(path);
            Route { chain, claim: 0, slot: 0, serial: 1, is_for_create_checks: false }.build(&body, state)
        };
        self.steps.iter().map(|states| self.fields.iter().zip(states).fold(target.base(), set)).collect()
    }
}
