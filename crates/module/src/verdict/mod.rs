//! The verdict on one trial, from its run and its control alone.

mod attribution;
mod excuses;
mod failure;
mod findings;
mod mock_advice;
pub(crate) mod order;
pub(crate) mod stand_ins;
mod table;

use tfconform_core::add_ons::order::block_of;
use tfconform_core::error::Fault;
use tfconform_core::executor::JobReport;
use tfconform_core::invariant::Invariant;
use tfconform_core::observation::{Call, Observations, StepObservation};
use tfconform_core::verdict::outcome::Ending;
use tfconform_core::verdict::{Finding, ScenarioResult};

use crate::inputs::SetKind;
use crate::{Module, Trial, TrialKind, listed};
use failure::{Failure, Stage};
use table::{Cause, Chooser, Moment, Ruling};

pub(crate) const MAKES_NOTHING: &str = "the module makes no object with these inputs, so there is nothing to compare";

/// A trial, with all that its verdict depends on beside its runs.
pub(crate) struct Case<'a> {
    pub module: &'a Module,
    pub trial: &'a Trial,
    /// The labels of the providers of `--upgrade-from`.
    pub earlier_providers: Option<&'a str>,
    pub excuses_unavoidable: bool,
}

/// A second run, which shows what is to blame for the first.
#[derive(Debug)]
pub(crate) enum Control {
    /// One step, counted from 0, from no state.
    Alone(usize),
    /// The first step with the providers of `--upgrade-from`.
    EarlierProviders,
    /// The plan of another trial's first step.
    Planned(Box<Trial>),
}

/// How a first step went.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Start {
    Works,
    MakesNothing,
    Fails,
}

impl Start {
    /// `None` if the run does not tell.
    pub fn of(run: &JobReport) -> Option<Self> {
        let is_stuck =
            matches!(run.fault, Some(Fault::Timeout { .. } | Fault::Scenario(_) | Fault::PodsRefused { .. }));
        match run.observed.steps.first() {
            Some(step) if !step.applied() || !step.calls().all(Call::succeeded) => Some(Self::Fails),
            Some(step) if is_idle(step) => Some(Self::MakesNothing),
            Some(_) => Some(Self::Works),
            None => is_stuck.then_some(Self::Fails),
        }
    }
}

fn is_idle(step: &StepObservation) -> bool {
    step.requests.is_empty() && step.owners.is_empty()
}

/// Whether the second step planned anything that the first did not leave over.
pub(crate) fn has_changed_a_plan(observed: &Observations) -> bool {
    let [first, second, ..] = &observed.steps[..] else { return false };
    let left_over = |change| first.replans.iter().any(|plan| plan.changes.contains(change));
    second.plan.iter().flat_map(|plan| &plan.changes).any(|change| !left_over(change))
}

/// A crash and a breach of the protocol are the provider's fault whatever the inputs are.
fn is_the_provider_s(run: &JobReport) -> bool {
    run.result.findings.iter().any(|it| matches!(it.invariant, Invariant::NoCrash | Invariant::Consistent))
}

/// The control that [`verdict`] needs for this run, if any.
pub(crate) fn control(case: &Case<'_>, run: &JobReport) -> Option<Control> {
    let trial = case.trial;
    if is_the_provider_s(run) || excuses::race(&run.result).is_some() {
        return None;
    }
    let Some(failure) = Failure::of(run, trial.steps.len()) else {
        let has_bad_destroy = run.result.findings.iter().any(|it| it.invariant == Invariant::Destroy);
        let unchanged = usize::from(trial.is_of_revisions());
        return (has_bad_destroy && trial.kind != TrialKind::Fresh).then_some(Control::Alone(unchanged));
    };
    match (&trial.kind, failure.step) {
        (TrialKind::Fresh, _) if case.earlier_providers.is_some() => Some(Control::EarlierProviders),
        (TrialKind::Fresh, _) if case.chooser(&failure) == Chooser::User && case.cause(&failure) == Cause::Module => {
            case.with_defaults_made_up(&failure).map(|trial| Control::Planned(trial.into()))
        }
        // A twin that failed has not kept the API server's answers.
        (_, 1) => Some(Control::Alone(1)),
        _ => None,
    }
}

/// The result of a trial in the module's terms. It quotes the module and the engine, so masking comes after it.
pub(crate) fn verdict(case: &Case<'_>, run: &JobReport, control: Option<&JobReport>) -> ScenarioResult {
    let mut result = run.result.clone();
    let race = excuses::race(&result);
    case.excuse_what_was_there(&mut result, control);
    match race {
        Some(step) => excuses::after_a_race(&mut result, step),
        None => case.excuse_what_a_guess_asks_for(&mut result),
    }
    if case.excuses_unavoidable {
        excuses::unavoidable(&mut result);
    }
    case.excuse_what_is_never_destroyed(&mut result);
    case.restate(&mut result, &run.observed);
    if race.is_none() {
        case.settle(&mut result, run, control);
    }
    stand_ins::account_for(&mut result, &run.observed);
    result.findings.extend(case.findings_of_stale_arguments());
    result
}

impl Case<'_> {
    /// Gives the result its ending, and the finding that a failure is.
    fn settle(&self, result: &mut ScenarioResult, run: &JobReport, control: Option<&JobReport>) {
        let is_base = self.trial.kind == TrialKind::Fresh;
        let own = Failure::of(run, self.trial.steps.len());
        // A control of the second step speaks for that step, also where the trial did not run.
        let is_of_second_step = own.as_ref().map_or(run.observed.steps.is_empty(), |it| it.step == 1);
        let alone = control.filter(|it| is_of_second_step && !is_base && !is_the_provider_s(it));
        let (moment, failure) = match (alone.and_then(|it| Failure::of(it, 1)), own) {
            (Some(mut failure), _) => {
                failure.step = 1;
                (Moment::FromNoState, failure)
            }
            (None, Some(failure)) => (self.moment(&failure), failure),
            (None, None) => return self.refuse_an_empty_pass(result, &run.observed),
        };
        // A single file is a scenario like any other, whose author vouches for it.
        let is_vouched_for = self.module.request.only_file.is_some() && failure.error.blames_provider();
        if moment != Moment::Start && (is_the_provider_s(run) || is_vouched_for) {
            return;
        }
        if let Some(reason) = alone.and_then(|it| it.result.ending.reason()).filter(|_| moment == Moment::Change) {
            excuses::unproven(result);
            result.ending = Ending::CutShort(format!("the changed inputs could not be tried from no state: {reason}"));
            return;
        }
        let control_works = control.is_some_and(|it| it.fault.is_none() && Failure::of(it, 1).is_none());
        if let Some(earlier) =
            self.earlier_providers.filter(|_| is_base && control_works && moment == Moment::FromNoState)
        {
            return self.blame_the_upgrade(result, run, earlier);
        }
        let cause = match self.cause(&failure) {
            _ if moment != Moment::FromNoState && failure.error.blames_provider() => Cause::Provider,
            Cause::Module if is_base && control_works => Cause::Default,
            cause => cause,
        };
        // Neither the module nor a provider under test is to blame for a utility's or the machine's trouble.
        let is_outside =
            failure.error.from_utility.is_some() || !(failure.error.has_range || self.trial.is_of_revisions());
        if moment == Moment::Change && cause != Cause::Provider && failure.workload.is_none() && is_outside {
            return;
        }
        if moment == Moment::FromNoState && self.settle_as_order(result, &failure, cause) {
            return;
        }
        let ruling = table::ruling(moment, self.chooser(&failure), cause);
        if ruling == Ruling::AsJudged {
            return;
        }
        if moment != Moment::Change {
            excuses::unproven(result);
        }
        result.ending = match ruling {
            Ruling::AsJudged | Ruling::Finding => {
                result.findings.extend(self.findings_of(moment, &failure, alone));
                Ending::Finished
            }
            Ruling::Skip if moment == Moment::Start => self.without_its_start(),
            Ruling::Skip => Ending::Refused(failure.error.refuser(), self.reason(moment, &failure)),
            Ruling::NoVerdict => Ending::Rejected(failure.error.refuser(), self.reason(moment, &failure)),
        };
    }

    /// Ends a result whose failure from no state is a matter of `order`. Returns whether it is one.
    fn settle_as_order(&self, result: &mut ScenarioResult, failure: &Failure<'_>, cause: Cause) -> bool {
        let is_about_it = |it: &Finding| {
            it.invariant == Invariant::Order
                && it.resource.as_deref().map(block_of) == failure.error.address.as_deref().map(block_of)
        };
        if failure.error.is_about_unknown_instances() {
            if cause == Cause::Guess || self.chooser(failure) == Chooser::Harness {
                return false;
            }
            result.findings.push(self.of_unknown_instances(failure));
        } else if !result.findings.iter().any(is_about_it) {
            return false;
        }
        excuses::unproven(result);
        result.ending = Ending::Finished;
        true
    }

    fn moment(&self, failure: &Failure<'_>) -> Moment {
        match (&self.trial.kind, failure.step, failure.stage) {
            (TrialKind::Fresh, _, Stage::NextPlan) => Moment::NextPlan,
            (TrialKind::Fresh, ..) | (_, 1.., Stage::Twin) => Moment::FromNoState,
            (TrialKind::Revision | TrialKind::Switches, 0, _) => Moment::Earlier,
            (_, 0, _) => Moment::Start,
            _ => Moment::Change,
        }
    }

    fn chooser(&self, failure: &Failure<'_>) -> Chooser {
        let (trial, set) = (self.trial, &self.trial.set);
        let has_given = set.values.keys().any(|name| !set.made_up.contains(name));
        let is_beside_files = set.kind == SetKind::Defaults && !self.module.request.var_files.is_empty();
        match (&trial.kind, set.kind) {
            (TrialKind::Change(_), _) => Chooser::Harness,
            (TrialKind::MadeUp | TrialKind::Emptied, _) => Chooser::Module,
            (TrialKind::Revision, _) if failure.step > 0 || is_beside_files => Chooser::Harness,
            (TrialKind::Without, _) if trial.changed(2).iter().any(|it| trial.guessed.contains(*it)) => {
                Chooser::Harness
            }
            (TrialKind::Without | TrialKind::Flip { .. } | TrialKind::Switches, _) => Chooser::Module,
            (_, SetKind::Found) => Chooser::Example,
            (_, SetKind::Given) => Chooser::User,
            (_, SetKind::Defaults) if has_given || self.module.request.only_file.is_some() => Chooser::User,
            (_, SetKind::Defaults) if trial.made_up().next().is_none() => Chooser::Defaults,
            (_, SetKind::Defaults) => Chooser::Module,
        }
    }

    /// The trial with a value for each optional input that an error's line uses.
    fn with_defaults_made_up(&self, failure: &Failure<'_>) -> Option<Trial> {
        let (mut trial, variables) = (self.trial.clone(), &self.module.present.variables);
        let edits = trial.steps.first_mut()?;
        for name in self.defaults_behind(failure) {
            let variable = variables.get(&name)?;
            let value = variable.flipped().map_or_else(|| variable.made_up(&name), |to| to.to_string());
            edits.insert(name, Some(value.into()));
        }
        (!edits.is_empty()).then_some(trial)
    }

    fn reason(&self, moment: Moment, failure: &Failure<'_>) -> String {
        let lead = match moment {
            Moment::Earlier => "the earlier revision cannot be applied",
            Moment::NextPlan => "the module cannot be planned again after its first apply",
            _ if failure.step == 0 => "the module cannot be applied",
            _ if self.trial.is_of_revisions() => "this revision does not take the inputs even from no state",
            _ => "the module does not take the changed inputs even from no state",
        };
        format!("{lead}: {}{}", self.describe(failure), self.advice(failure))
    }

    pub(crate) fn without_its_start(&self) -> Ending {
        Ending::NotApplicable(match &self.trial.switches[..] {
            [] => format!("it starts as the scenario `{}` does, and that could not be applied", self.trial.base),
            switches => format!("it matters only with {} switched on, and that could not be applied", listed(switches)),
        })
    }

    /// Otherwise a module of which nothing real was tested would be green.
    fn refuse_an_empty_pass(&self, result: &mut ScenarioResult, observed: &Observations) {
        if result.ending != Ending::Finished || !result.findings.is_empty() {
            return;
        }
        let is_a_guess = !self.trial.guessed.is_empty() && !self.trial.is_of_revisions();
        let starts_idle = observed.steps.first().is_some_and(is_idle);
        if observed.writers.is_empty() && observed.steps.iter().all(is_idle) {
            result.ending = Ending::NotApplicable(MAKES_NOTHING.into());
        } else if is_a_guess && starts_idle {
            let reason = "only a generated value makes an object; give a real one with --var-file";
            result.ending = Ending::NotApplicable(reason.into());
        }
    }
}
