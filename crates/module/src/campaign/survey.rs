//! Plans each change of inputs from no state, to learn whether and how it has to be applied.

use std::rc::Rc;

use tfconform_core::error::Fault;
use tfconform_core::executor::{Executor, JobReport};
use tfconform_core::verdict::excuse::{Excuse, Rule};
use tfconform_core::verdict::outcome::Ending;

use super::groups::{self, Member};
use super::sketch::Sketch;
use super::{Campaign, Progress, Task, Work};
use crate::switches::{Switch, Wiring};
use crate::verdict::{Control, Start};
use crate::{Trial, TrialKind, listed};

/// So many switches are tried one by one for an input, before all are tried at once.
const MOST_SINGLE_SWITCHES: usize = 3;

impl Campaign {
    /// All `trials` start from one set.
    pub(super) async fn survey(&self, trials: Vec<Trial>, executor: &mut impl Executor) -> Result<Progress, Fault> {
        let trials = self.evaluate(trials, executor).await?;
        let mut progress = Progress::default();
        let Some(first) = trials.first() else { return Ok(progress) };
        let mut points = vec![(first, 0)];
        if self.known_start(first) != Some(Start::Fails) {
            points.extend(trials.iter().map(|trial| (trial, 1)));
        }
        let sketches = self.sketch(&points, executor).await?;
        let Some((base, changed)) = sketches.split_first().filter(|(it, rest)| !it.is_refused() && !rest.is_empty())
        else {
            progress.reports = trials.iter().map(|trial| self.without_its_start(trial)).collect();
            return Ok(progress);
        };

        let mut planned: Vec<_> =
            trials.into_iter().zip(changed).map(|(it, to)| (it, [base.clone(), to.clone()])).collect();
        self.switch_on(&mut planned, executor).await?;
        let (mut members, mut idle) = (Vec::new(), Vec::new());
        for (trial, sketches) in planned {
            let [from, to] = &sketches;
            match self.expectation(&trial, &sketches) {
                _ if to.is_refused() => progress.reports.push(self.refused(&trial, to)),
                Err(ending) => progress.reports.push(self.ended_by_plans(&trial, ending, &sketches)),
                Ok(_) if from.is_like(to) && !from.is_opaque && executor.takes_short_cuts() => idle.push(trial),
                Ok(expected) => members.push(Member::new(trial, from, to, expected)),
            }
        }
        let groups = match executor.takes_short_cuts() {
            true => groups::form(members),
            false => members.into_iter().map(|member| vec![member]).collect(),
        };
        progress.next.extend(groups.into_iter().map(|group| Task(Work::Apply(group))));
        progress.next.extend((!idle.is_empty()).then_some(Task(Work::Idle(idle))));
        Ok(progress)
    }

    /// Gives each trial whose change alters no plan the first choice of switches with which it does.
    async fn switch_on(
        &self,
        planned: &mut [(Trial, [Rc<Sketch>; 2])],
        executor: &mut impl Executor,
    ) -> Result<(), Fault> {
        let is_of_one_input =
            |trial: &Trial| !matches!(trial.kind, TrialKind::Change(_)) && trial.changed(2).len() == 1;
        let mut open: Vec<_> =
            planned.iter_mut().filter(|(it, [from, to])| is_of_one_input(it) && from.is_like(to)).collect();
        if open.is_empty() {
            return Ok(());
        }
        let wiring = Wiring::of(&self.module.present);
        for round in 0.. {
            let mut tried = Vec::new();
            open.retain(|(trial, _)| {
                let choice = choices(wiring.related(&trial.changed(2), &trial.set.values)).into_iter().nth(round);
                tried.extend(choice.as_ref().map(|switches| trial.with_switches(switches)));
                choice.is_some()
            });
            if tried.is_empty() {
                break;
            }
            let points: Vec<_> = tried.iter().flat_map(|trial| [(trial, 0), (trial, 1)]).collect();
            let sketches = self.sketch(&points, executor).await?;
            let mut results = tried.into_iter().zip(sketches.chunks(2));
            open.retain_mut(|entry| match results.next() {
                Some((trial, [from, to])) if from.can_be_applied() && !from.is_like(to) => {
                    **entry = (trial, [from.clone(), to.clone()]);
                    false
                }
                _ => true,
            });
        }
        Ok(())
    }

    pub(super) fn known_start(&self, trial: &Trial) -> Option<Start> {
        self.starts.borrow().get(&Self::key(trial, 0)).copied()
    }

    pub(super) fn without_its_start(&self, trial: &Trial) -> JobReport {
        self.ended(trial, self.case(trial).without_its_start())
    }

    /// Such trials have nothing to apply. They pass only if the step that they start from works and makes something.
    pub(super) async fn pass_idle(&self, trials: Vec<Trial>, executor: &mut impl Executor) -> Result<Progress, Fault> {
        let Some(first) = trials.first() else { return Ok(Progress::default()) };
        let mut start = self.known_start(first);
        if start.is_none() {
            let sketches = self.sketch(&[(first, 0)], executor).await?;
            let mut expected = self.expectation(first, &sketches).unwrap_or_default();
            expected = self.missing(&expected, executor).await?;
            start = Start::of(&self.run_control(first, Control::Alone(0), &expected, executor).await?);
        }
        let report = |trial: &Trial| match start {
            Some(Start::Works) => self.without_effect(trial),
            Some(Start::MakesNothing) => self.ended(trial, Ending::NotApplicable(crate::verdict::MAKES_NOTHING.into())),
            Some(Start::Fails) | None => self.without_its_start(trial),
        };
        Ok(Progress { reports: trials.iter().map(report).collect(), next: Vec::new() })
    }

    pub(super) fn without_effect(&self, trial: &Trial) -> JobReport {
        let reason = match &trial.changed(2)[..] {
            [] => "No switch changes the plan, so nothing was applied.".to_owned(),
            inputs => format!("The change of {} alters no plan, so it was not applied.", listed(inputs)),
        };
        let mut report = self.ended(trial, Ending::Finished);
        report.result.excused.push(Excuse { step: 2, object: None, path: None, rule: Rule::NoEffect, reason });
        report
    }
}

/// The first few switches alone, then all that are set to true, then those with the made-up ones.
fn choices(switches: Vec<Switch>) -> Vec<Vec<Switch>> {
    let mut choices: Vec<_> = switches.iter().take(MOST_SINGLE_SWITCHES).map(|it| vec![it.clone()]).collect();
    for with_made_up in [false, true] {
        let is_on = |it: &&Switch| it.is_true || (with_made_up && it.is_made_up);
        let together: Vec<_> = switches.iter().filter(is_on).cloned().collect();
        if !together.is_empty() && !choices.contains(&together) {
            choices.push(together);
        }
    }
    choices
}
