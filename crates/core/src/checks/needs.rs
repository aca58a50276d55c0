//! What the runner asks while a scenario runs, to learn what is left to observe. It does no judging of its own.

use serde_json::Value;

use super::check::StepContext;
use super::{errors, expect, history, twin};
use crate::observation::{Call, Observations, StepObservation, Twin};
use crate::scenario::{Expect, Scenario, Step};

/// Whether the scenario can go on after the last step that was observed.
pub fn next_step(scenario: &Scenario, observed: &Observations) -> bool {
    let last = observed.steps.len().checked_sub(1).and_then(|index| StepContext::at(scenario, observed, index));
    !last.is_some_and(|context| errors::end_the_scenario(&context))
}

/// Whether the runner has to find out if the cluster caused a call to fail.
pub fn cause_of_failure(expect: &Expect, call: &Call) -> bool {
    let is_foreseen = |text: String| expect.error.as_ref().is_some_and(|pattern| pattern.is_match(&text));
    call.crash.is_some() || call.errors().any(|error| !is_foreseen(error.text()))
}

/// Whether to read the objects that `expect.live` names. After a failure that nobody foresaw, they say nothing.
pub fn expected_objects(earlier: &Observations, step: &Step, observed: &StepObservation) -> bool {
    let may_go_on = !step.waive.is_empty()
        || step.expect.error.is_some()
        || earlier.steps.iter().any(|it| !it.calls().all(Call::succeeded));
    may_go_on || observed.calls().all(Call::succeeded)
}

/// Whether to wait for controllers, since the objects are not yet as `expect.live` says.
pub fn more_time(expect: &Expect, objects: &[Option<Value>]) -> bool {
    !expect::live(&expect.live, objects, 0).is_empty()
}

/// Whether a step's objects differ from its twins so far, so that another twin has to show what merely varies.
pub fn another_twin(scenario: &Scenario, observed: &Observations, index: usize) -> bool {
    let context = StepContext::at(scenario, observed, index);
    context.is_some_and(|context| !twin::mismatches(&context, &mut Vec::new()).is_empty())
}

/// Whether an earlier twin can serve as the second beside a new one.
pub fn twins_agree(observed: &Observations, earlier: &Twin, new: &Twin) -> bool {
    history::scope(observed).compare(&earlier.objects, &new.objects).mismatches.is_empty()
}
