//! The findings of a module's scenario that its inputs did not cause.

use super::{ModuleTrial, TrialKind};
use tfconform_core::excuse::{Excuse, Rule};
use tfconform_core::fact::Fact;
use tfconform_core::invariant::Invariant;
use tfconform_core::outcome::Ending;
use tfconform_core::verdict::{Finding, ScenarioResult};

/// Moves the findings that `is_excused` accepts to the result's excuses.
fn excuse(result: &mut ScenarioResult, rule: Rule, reason: &str, is_excused: impl Fn(&Finding) -> bool) {
    result.excused.extend(result.findings.extract_if(.., |finding| is_excused(finding)).map(|finding| Excuse {
        step: finding.step,
        object: finding.object.or(finding.resource),
        path: finding.path,
        rule,
        reason: format!("{}: {reason}", finding.invariant),
    }));
}

/// Ends a trial whose inputs have not been seen to work. What it found then says nothing about the provider.
pub(crate) fn end_unproven(result: &mut ScenarioResult, ending: Ending) {
    excuse(result, Rule::InputsRefused, "The module has not been seen to work with these inputs.", |_| true);
    result.ending = ending;
}

/// Sets aside the provider's faults that no module can avoid. A gate that lists one keeps its entry.
pub(crate) fn excuse_unavoidable(result: &mut ScenarioResult) {
    let unavoidable = |finding: &Finding| finding.defect.clone().filter(|defect| defect.remedy.is_none());
    result
        .untried
        .extend(result.findings.iter().filter(|it| unavoidable(it).is_some()).map(|it| Fact::Finding(it.signature())));
    while let Some(defect) = result.findings.iter().find_map(unavoidable) {
        let reason = format!("{} No module can avoid that.", defect.cause);
        excuse(result, Rule::Unavoidable, &reason, |finding| finding.defect.as_ref() == Some(&defect));
    }
}

impl ModuleTrial {
    fn excuse_as_base(&self, result: &mut ScenarioResult, is_excused: impl Fn(&Finding) -> bool) {
        let reason = match self.trial.kind {
            TrialKind::Revision => "It does not come from the change of revision.".to_owned(),
            _ => format!("It is so before any input changes, which the scenario `{}` reports.", self.trial.base),
        };
        excuse(result, Rule::BeforeTheChange, &reason, is_excused);
    }

    /// A made-up name replaces what it names, which nobody would do by mistake.
    pub(crate) fn excuse_made_up_changes(&self, result: &mut ScenarioResult) {
        let is_excused = |it: &Finding| self.trial.kind == TrialKind::MadeUp && it.invariant == Invariant::Keeps;
        excuse(result, Rule::AskedFor, "The value that asks for it is made up.", is_excused);
    }

    /// What the first step shows on its own is no input's doing, and the trial that has only that step reports it.
    pub(crate) fn excuse_findings_of_first_step(&self, result: &mut ScenarioResult) {
        let key = |it: &Finding| (it.invariant, it.resource.clone(), it.object.clone(), it.path.clone());
        let first: Vec<_> = result.findings.iter().filter(|it| it.step == 1).map(key).collect();
        // An error is a finding of its own at whichever step it comes.
        self.excuse_as_base(result, |it| !it.invariant.is_fatal() && first.contains(&key(it)));
    }

    /// The step to apply from no state, to learn whether the change of inputs is to blame for a refused apply or for
    /// a bad destroy.
    pub(crate) fn control_step(&self, result: &ScenarioResult) -> Option<usize> {
        let has_bad_destroy = result.findings.iter().any(|it| it.invariant == Invariant::Destroy);
        match self.trial.kind {
            TrialKind::Fresh | TrialKind::Control => None,
            _ if was_change_refused(result) => Some(1),
            TrialKind::Revision => has_bad_destroy.then_some(1),
            _ => has_bad_destroy.then_some(0),
        }
    }

    pub(crate) fn excuse_as_in_control(&self, result: &mut ScenarioResult, control: ScenarioResult) {
        if !was_change_refused(result) {
            let of_control = control.signatures();
            self.excuse_as_base(result, |it| {
                it.invariant == Invariant::Destroy && of_control.contains(&it.signature())
            });
        } else if control.findings.iter().all(|it| it.invariant == Invariant::Defaults)
            && (control.ending != Ending::Finished || !control.findings.is_empty())
        {
            end_unproven(result, control.ending);
            result.findings = control.findings;
        }
    }
}

fn was_change_refused(result: &ScenarioResult) -> bool {
    let is_fatal = |finding: &&Finding| finding.invariant.is_fatal();
    let mut fatal = result.findings.iter().filter(is_fatal).peekable();
    fatal.peek().is_some() && fatal.all(|finding| finding.invariant == Invariant::Applies && finding.step == 2)
}
