//! Errors that say nothing about the provider, since the module has not been seen to work with those inputs.

use crate::defaults::is_own_refusal;
use std::collections::BTreeSet;
use tfconform_core::observation::StepObservation;
use tfconform_core::scenario::origin::{Expected, FreshPlan};

use super::excuses::end_unproven;
use super::{ModuleTrial, TrialKind};
use crate::defaults::Refusal;
use tfconform_core::excuse::Rule;
use tfconform_core::hcl::Address;
use tfconform_core::invariant::Invariant;
use tfconform_core::made_up::MadeUp;
use tfconform_core::object::ObjectId;
use tfconform_core::observation::{Call, Diagnostic, Observations};
use tfconform_core::outcome::{Ending, Refuser};
use tfconform_core::verdict::{Finding, ScenarioResult, Whose};

impl ModuleTrial {
    pub(crate) fn objects_to_create(
        &self,
        plans: &[FreshPlan],
        made_up: &[MadeUp],
        result: &mut ScenarioResult,
    ) -> Option<BTreeSet<ObjectId>> {
        let (mut steps, is_revision) = (Vec::new(), self.trial.kind == TrialKind::Revision);
        for (index, plan) in plans.iter().enumerate() {
            match plan {
                Ok(Expected { code: Some(reason), .. }) => result.ending = Ending::NotApplicable(reason.clone()),
                Ok(expected) => {
                    steps.push(expected);
                    continue;
                }
                // The run itself will show why, with the evidence.
                Err(_) if self.trial.kind == TrialKind::Fresh => continue,
                Err(_) if index == 0 && is_revision => return Some(BTreeSet::new()),
                Err(_) if index == 0 => result.ending = self.skipped_with_its_base(),
                Err(error) => self.refuse_inputs(result, &Refusal { error, made_up, is_invalid: false }),
            }
            return None;
        }
        let mut expected: BTreeSet<_> =
            steps.iter().flat_map(|step| step.used.difference(&step.made)).cloned().collect();
        // A workload can be applied without its account, which cannot be made first if the module makes its place.
        let is_made = |id: &ObjectId| steps.iter().any(|step| step.made.contains(id));
        expected.retain(|id| {
            id.kind != crate::expected::ACCOUNT || !(is_made(id) || is_made(&ObjectId::of_namespace(&id.namespace)))
        });
        if let Some(earlier) = steps.first().filter(|_| is_revision) {
            // Its users have what the earlier revision made, and the new one has to cope with that.
            expected.retain(|id| !earlier.made.contains(id));
        } else if let Some(id) = expected.iter().find(|id| is_made(id)) {
            result.ending =
                Ending::NotApplicable(format!("the module makes {id} at one step and expects it to exist at another"));
            return None;
        }
        expected.retain(|id| !self.setup.iter().any(|it| it["kind"] == *id.kind && it["metadata"]["name"] == *id.name));
        Some(expected)
    }

    /// Gives a trial that ended in such an error its ending.
    pub(crate) fn explain_failure(&self, result: &mut ScenarioResult, observed: &Observations) {
        // A crash and a breach of the protocol are the provider's fault whatever the inputs are.
        let is_provider_s =
            result.findings.iter().any(|it| matches!(it.invariant, Invariant::NoCrash | Invariant::Consistent));
        let is_judged = result.findings.iter().any(|finding| finding.invariant.is_fatal());
        let first = observed.steps.first().filter(|step| !step.applied());
        let first_error = first.and_then(|step| step.calls().flat_map(Call::errors).next());
        let is_idle = |step: &StepObservation| step.requests.is_empty() && step.owners.is_empty();
        let makes_nothing = observed.writers.is_empty() && observed.steps.iter().all(is_idle);
        let is_invalid = first.is_some_and(|step| step.requests.iter().any(|it| it.status == 422));
        let refusal = |error| Refusal { error, made_up: &observed.made_up, is_invalid };
        let ending = match (&self.trial.kind, first_error) {
            (TrialKind::Fresh | TrialKind::Control, Some(_)) if is_provider_s => return,
            // A single file is a scenario like any other, whose author vouches for it.
            (TrialKind::Fresh, Some(_)) if is_judged && self.module.request.only_file.is_some() => return,
            (TrialKind::Fresh, Some(error)) => return self.refuse_first_inputs(result, &refusal(error)),
            (TrialKind::Control, Some(error)) => return self.refuse_inputs(result, &refusal(error)),
            (TrialKind::Revision, Some(error)) => Ending::Rejected(
                error.refuser(),
                format!(
                    "the earlier revision cannot be applied: {}\nIf it is written for another version of a provider, give --upgrade-from NAME@VERSION.",
                    self.module.describe(error)
                ),
            ),
            (TrialKind::Revision, None) if !is_judged && self.add_engine_s_refusal(result, observed) => return,
            (_, Some(_)) => self.skipped_with_its_base(),
            (_, None) if !result.findings.is_empty() => return,
            (_, None) if result.ending == Ending::Finished && makes_nothing => Ending::NotApplicable(
                "the module makes no object with these inputs, so there is nothing to compare".into(),
            ),
            // Otherwise a module of which nothing real was tested, and no optional check made, would be green.
            (TrialKind::MadeUp, None)
                if result.ending == Ending::Finished && observed.steps.first().is_some_and(is_idle) =>
            {
                Ending::NotApplicable("only a made-up value makes an object; give a real one with --var-file".into())
            }
            (_, None) if result.ending == Ending::Finished => return,
            (_, None)
                if let Some(error) =
                    observed.steps.get(1).and_then(|step| step.failed_twin.as_ref()?.errors().next()) =>
            {
                return self.refuse_inputs(result, &refusal(error));
            }
            (_, None) => match later_error(observed) {
                Some((step, error)) if error.from_utility.is_none() && error.has_range && !is_own_refusal(error) => {
                    result.ending = Ending::Finished;
                    return result.findings.push(self.of_rejected_change(step, error));
                }
                Some((step, error)) => {
                    let why = format!("the engine rejects the module at step {step}: {}", self.module.describe(error));
                    Ending::Rejected(Refuser::Engine, why)
                }
                None => return,
            },
        };
        end_unproven(result, ending);
    }

    fn refuse_first_inputs(&self, result: &mut ScenarioResult, refusal: &Refusal<'_>) {
        let (error, finding) = (refusal.error, self.of_defaults(refusal));
        let why = format!("the module cannot be applied: {}{}", self.module.describe(error), self.advice(refusal));
        let ending = match finding {
            Some(_) => Ending::Finished,
            // The user has not vouched for these inputs.
            None if self.trial.is_found || !self.trial.made_up.is_empty() => Ending::Refused(error.refuser(), why),
            None => Ending::Rejected(error.refuser(), why),
        };
        end_unproven(result, ending);
        result.findings.extend(finding);
    }

    /// The new revision has been planned from no state, so an error of the engine's comes from the earlier one's state.
    fn add_engine_s_refusal(&self, result: &mut ScenarioResult, observed: &Observations) -> bool {
        let errors = observed.steps.get(1).into_iter().flat_map(|step| step.plan.iter().flat_map(Call::errors));
        let errors: Vec<_> = errors.filter(|error| !error.blames_provider() && error.from_utility.is_none()).collect();
        for error in &errors {
            let finding = self.finding_of(Invariant::Applies, 2, "the engine rejects the change of revision", error);
            result.findings.push(Finding { whose: Some(Whose::Module), ..finding });
            result.ending = Ending::Finished;
        }
        !errors.is_empty()
    }

    pub(crate) fn restate_as_upgrade(&self, earlier: &str, result: &mut ScenarioResult, observed: &Observations) {
        let errors = observed.steps.iter().take(1).flat_map(|step| step.calls()).flat_map(Call::errors);
        let lead = format!("{} rejects what {earlier} takes", result.provider);
        let finding =
            |error| Finding { whose: Some(Whose::Module), ..self.finding_of(Invariant::Upgrade, 1, &lead, error) };
        (result.findings, result.ending) = (errors.map(finding).collect(), Ending::Finished);
        result.excused.retain(|excuse| excuse.rule != Rule::InputsRefused);
        result.unchecked.retain(|unchecked| unchecked.check != Invariant::Upgrade);
    }

    /// Its message has no line and no version, which would change its signature.
    pub(crate) fn finding_of(&self, invariant: Invariant, step: usize, lead: &str, error: &Diagnostic) -> Finding {
        let own = super::own_address;
        Finding {
            resource: error.address.as_deref().map(own),
            place: self.module.place_of(error),
            detail: Some(own(&error.text())),
            notes: vec![format!("So {lead}.")],
            ..Finding::new(invariant, step, own(&error.summary))
        }
    }

    /// What to do about it, as far as its cause shows.
    fn advice(&self, refusal: &Refusal<'_>) -> String {
        let (error, made_up) =
            (refusal.error, Vec::from_iter(self.trial.made_up.iter().map(|name| format!("`{name}`"))).join(", "));
        let is_of_helm =
            error.address.as_deref().and_then(Address::parse).is_some_and(|it| it.resource_type.starts_with("helm_"));
        let cause = match self.mock_advice(refusal) {
            _ if self.is_about_the_schema(error) => {
                "\nIf the module is written for another version of a provider, give --provider NAME@VERSION.".to_owned()
            }
            Some(lines) if !is_of_helm => lines,
            _ if !error.from_provider || error.is_from_validation || refusal.is_invalid => String::new(),
            _ if is_of_helm => {
                "\nThe chart has to be reachable without a login. Give what it expects to exist with --setup."
                    .to_owned()
            }
            _ => "\nIf the module expects something to exist, such as a CRD or a Secret, give it with --setup."
                .to_owned(),
        };
        if made_up.is_empty() {
            cause
        } else {
            format!("{cause}\nThe values of {made_up} are made up; give your own with --var-file.")
        }
    }

    /// An expression can fail on what an update leaves, such as an address that only a create waits for. The control
    /// takes the finding back if the inputs do not work from no state either.
    fn of_rejected_change(&self, step: usize, error: &Diagnostic) -> Finding {
        let inputs = Vec::from_iter(self.trial.changed(step).into_iter().map(str::to_owned));
        let lead = "the engine rejects the change, and takes the same inputs from no state";
        let finding = self.finding_of(Invariant::Applies, step, lead, error);
        let names = Vec::from_iter(inputs.iter().map(|name| format!("`{name}`"))).join(", ");
        let message = format!("{names} cannot be changed: {}", finding.message);
        Finding { whose: Some(Whose::Module), message, inputs, ..finding }
    }
}

/// The first error that is not the provider's, with the number of its step.
fn later_error(observed: &Observations) -> Option<(usize, &Diagnostic)> {
    let mut steps = (1..).zip(&observed.steps);
    steps.find_map(|(number, step)| {
        Some((number, step.calls().flat_map(Call::errors).find(|it| !it.blames_provider())?))
    })
}
