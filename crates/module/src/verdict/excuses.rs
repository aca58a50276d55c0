//! The findings of a module's scenario that its change did not cause.

use tfconform_core::executor::JobReport;
use tfconform_core::hcl::{Address, Node};
use tfconform_core::invariant::Invariant;
use tfconform_core::modules::fate::Fate;
use tfconform_core::verdict::excuse::{Excuse, Rule};
use tfconform_core::verdict::fact::Fact;
use tfconform_core::verdict::outcome::Ending;
use tfconform_core::verdict::{Finding, ScenarioResult};

use super::Case;
use crate::TrialKind;
use crate::locate::{behind, locate};

/// Moves the findings that `is_excused` accepts to the result's excuses.
pub(super) fn excuse(result: &mut ScenarioResult, rule: Rule, reason: &str, is_excused: impl Fn(&Finding) -> bool) {
    result.excused.extend(result.findings.extract_if(.., |finding| is_excused(finding)).map(|finding| Excuse {
        step: finding.step,
        object: finding.object.or(finding.resource),
        path: finding.path,
        rule,
        reason: format!("{}: {reason}", finding.invariant),
    }));
}

/// What a run found with inputs that have not been seen to work says nothing about the provider.
pub(super) fn unproven(result: &mut ScenarioResult) {
    // A breach of order is found only in a module that was whole.
    let is_unproven = |finding: &Finding| finding.invariant != Invariant::Order;
    excuse(result, Rule::InputsRefused, "The module has not been seen to work with these inputs.", is_unproven);
}

/// Sets aside the provider's faults that no module can avoid. A gate that lists one keeps its entry.
pub(super) fn unavoidable(result: &mut ScenarioResult) {
    let unavoidable = |finding: &Finding| finding.defect.clone().filter(|defect| defect.remedy.is_none());
    let untried = result.findings.iter().filter(|it| unavoidable(it).is_some());
    result.untried.extend(untried.map(|it| Fact::Finding(it.signature())));
    while let Some(defect) = result.findings.iter().find_map(unavoidable) {
        let reason = format!("{} No module can avoid that.", defect.cause);
        excuse(result, Rule::Unavoidable, &reason, |finding| finding.defect.as_ref() == Some(&defect));
    }
}

/// The step, from 1, at which two resources raced for one object.
pub(super) fn race(result: &ScenarioResult) -> Option<usize> {
    let is_found = |object: &String| {
        result.findings.iter().any(|it| it.invariant == Invariant::Keeps && it.object.as_ref() == Some(object))
    };
    let rows = result.objects.iter().filter(|row| row.fate == Fate::DeletedAndMadeAgain && is_found(&row.object));
    rows.map(|row| row.step).min()
}

/// All that follows a race is chance, so that a gate could hold none of it.
pub(super) fn after_a_race(result: &mut ScenarioResult, step: usize) {
    let is_certain = |it: &Finding| {
        it.step < step || it.invariant == Invariant::NoCrash || (it.step == step && it.invariant == Invariant::Keeps)
    };
    excuse(result, Rule::Race, "It may follow from two resources racing for one object.", |it| !is_certain(it));
    result.objects.retain(|row| row.step <= step);
    (result.ending, result.progress) = (Ending::Finished, Default::default());
}

impl Case<'_> {
    pub(super) fn excuse_what_was_there(&self, result: &mut ScenarioResult, control: Option<&JobReport>) {
        let reason = match self.trial.kind {
            TrialKind::Fresh => return,
            TrialKind::Revision | TrialKind::Switches => "It does not come from the change of revision.".to_owned(),
            // No other trial has several switches on.
            _ if self.trial.switches.len() > 1 => return,
            _ if let [switch] = &self.trial.switches[..] => {
                format!("It comes with `{switch}`, whose scenario reports it.")
            }
            _ => format!("It is so before any input changes, which the scenario `{}` reports.", self.trial.base),
        };
        let key = |it: &Finding| (it.invariant, it.resource.clone(), it.object.clone(), it.path.clone());
        let at_first: Vec<_> = result.findings.iter().filter(|it| it.step == 1).map(key).collect();
        let of_control = control.map(|control| control.result.signatures()).unwrap_or_default();
        excuse(result, Rule::BeforeTheChange, &reason, |it| match it.invariant {
            Invariant::Destroy => of_control.contains(&it.signature()),
            // An error is a finding of its own at whichever step it comes.
            other => !other.is_fatal() && at_first.contains(&key(it)),
        });
    }

    /// The copy has no `destroy = false`, with which OpenTofu would have forgotten the object and not deleted it.
    pub(super) fn excuse_what_is_never_destroyed(&self, result: &mut ScenarioResult) {
        let is_never_destroyed = |address: &str| {
            let Some(address) = Address::parse(address) else { return false };
            let editions = self.module.earlier.iter().chain([&self.module.present]);
            let mut files =
                editions.filter_map(|it| it.as_written.folder_at(&address.modules)).flat_map(|it| &it.files);
            files.any(|(_, file)| {
                let setting = file.config.resource(&address).and_then(|it| it.child("lifecycle")?.child("destroy"));
                setting.and_then(Node::reference) == Some("false")
            })
        };
        let mut kept = Vec::new();
        for row in &mut result.objects {
            if row.fate == Fate::Deleted && row.resource.as_deref().is_some_and(is_never_destroyed) {
                row.fate = Fate::Left;
                kept.push(Some(row.object.clone()));
            }
        }
        let reason = "Its resource has destroy = false.";
        excuse(result, Rule::Forgotten, reason, |it| it.invariant == Invariant::Keeps && kept.contains(&it.object));
    }

    /// A made-up name replaces what it names, which nobody would do by mistake.
    pub(super) fn excuse_what_a_guess_asks_for(&self, result: &mut ScenarioResult) {
        if matches!(self.trial.kind, TrialKind::MadeUp | TrialKind::Emptied) {
            let reason = "The value that asks for it is generated.";
            excuse(result, Rule::AskedFor, reason, |it| it.invariant == Invariant::Keeps);
        }
        let Some(earlier) = self.module.earlier.as_ref().filter(|_| self.trial.is_of_revisions()) else { return };
        let tree = &self.module.present.tree;
        let new_guess_behind = |finding: &Finding| {
            let address =
                Address::parse(finding.resource.as_deref().filter(|_| finding.invariant == Invariant::Keeps)?)?;
            let forcing = locate(tree, &address, finding.path.as_deref()?, &[])?.setting;
            let is_new = |name: &String| self.trial.set.made_up.contains(name) && !earlier.variables.contains_key(name);
            behind(tree, &forcing.file, forcing.line).inputs.into_iter().find(is_new)
        };
        if let Some(name) = result.findings.iter().find_map(new_guess_behind) {
            let reason = "The value of a new input asks for it, and that value is generated.";
            excuse(result, Rule::AskedFor, reason, |finding| new_guess_behind(finding).is_some());
            let reason =
                format!("a generated value of the new input `{name}` replaces objects; give --var {name}=VALUE");
            result.ending = Ending::NotApplicable(reason);
        }
    }
}
