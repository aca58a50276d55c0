//! The findings that a module's failed plan or apply is, once the table has ruled so.

use serde_json::Value;
use tfconform_core::error::Place;
use tfconform_core::executor::JobReport;
use tfconform_core::hcl::Address;
use tfconform_core::invariant::Invariant;
use tfconform_core::object::ObjectId;
use tfconform_core::object::diff::{Difference, differences};
use tfconform_core::observation::Call;
use tfconform_core::verdict::excuse::Rule;
use tfconform_core::verdict::outcome::Ending;
use tfconform_core::verdict::{Finding, Location, ScenarioResult, Whose};

use super::Case;
use super::failure::{Failure, TWO_STAGES};
use super::table::Moment;
use crate::inputs::SetKind;
use crate::{TrialKind, listed};

impl Case<'_> {
    /// `alone` is the run of the failed step from no state.
    pub(super) fn findings_of(&self, moment: Moment, failure: &Failure<'_>, alone: Option<&JobReport>) -> Vec<Finding> {
        if let Some(workload) = failure.workload {
            return self.of_wedged_pods(failure, workload, alone);
        }
        let changed: Vec<_> = self.trial.changed(failure.step + 1).into_iter().map(str::to_owned).collect();
        let left_out = if self.trial.kind == TrialKind::Fresh && self.trial.set.kind == SetKind::Found {
            Vec::new()
        } else {
            self.defaults_behind(failure)
        };
        let (invariant, lead, inputs) = match (moment, &self.trial.kind) {
            (Moment::NextPlan, _) => (Invariant::Applies, "the plan after the first apply fails: ".to_owned(), changed),
            (Moment::Change, TrialKind::Revision | TrialKind::Switches) => (Invariant::Applies, String::new(), changed),
            (Moment::Change, _) => (Invariant::Applies, format!("{} cannot be changed: ", listed(&changed)), changed),
            _ if !left_out.is_empty() => {
                (Invariant::Defaults, format!("without {} the module cannot be applied: ", listed(&left_out)), left_out)
            }
            (_, TrialKind::Flip { to }) => (
                Invariant::Applies,
                format!("with {} set to {to} the module cannot be applied: ", listed(&changed)),
                changed,
            ),
            (_, TrialKind::MadeUp | TrialKind::Emptied) => {
                (Invariant::Applies, format!("with {} set the module cannot be applied: ", listed(&changed)), changed)
            }
            _ => (Invariant::Applies, format!("with {} the module cannot be applied: ", self.trial.set.title), changed),
        };
        let note = match (moment, invariant) {
            (_, Invariant::Defaults) => {
                "Give it a default that works, make it required, or refuse it with a validation."
            }
            (Moment::Change, _) if self.trial.is_of_revisions() => "So the engine rejects the change of revision.",
            (Moment::Change, _) => "So the engine rejects the change, and takes the same inputs from no state.",
            (Moment::NextPlan, _) => "No input changed before that plan.",
            _ => "That happens on a fresh create, and no generated value causes it.",
        };
        let mut finding = self.finding(invariant, failure);
        if moment == Moment::NextPlan {
            finding.kind = finding.kind.within("next-plan");
        }
        vec![Finding { message: lead + &finding.message, inputs, notes: vec![note.to_owned()], ..finding }]
    }

    /// No value of a mock's mends this, since the real provider too gives its values only in the apply.
    pub(super) fn of_unknown_instances(&self, failure: &Failure<'_>) -> Finding {
        let place = self.place_of(failure);
        let subject = place.as_ref().and_then(|place| self.block_at(failure, place));
        let message = format!(
            "the instances of {} depend on a value that only an apply gives, so the module works only in two stages. {TWO_STAGES}",
            subject.as_deref().unwrap_or("a block")
        );
        Finding {
            resource: subject.filter(|address| Address::parse(address).is_some()),
            place,
            inputs: self.trial.changed(failure.step + 1).into_iter().map(str::to_owned).collect(),
            detail: Some(format!("The first plan failed: {}", failure.error.text())),
            whose: Some(Whose::Module),
            ..Finding::new(Invariant::Order, failure.step + 1, "two-stages", message)
        }
    }

    /// The address of the block that has a place in it.
    fn block_at(&self, failure: &Failure<'_>, place: &Place) -> Option<String> {
        self.edition(failure).tree.folders.values().find_map(|folder| {
            let (_, file) = folder.files.iter().find(|(_, file)| file.name() == place.file)?;
            Some(folder.address(&file.trail_at(place.line).first()?.symbol()))
        })
    }

    /// The engine would refuse an example that sets an input which the module does not have.
    pub(super) fn findings_of_stale_arguments(&self) -> Vec<Finding> {
        let stale = self.trial.set.stale.iter().filter(|_| self.trial.kind == TrialKind::Fresh);
        let finding = |(name, place): &(String, Place)| Finding {
            place: Some(place.clone()),
            path: Some(Location::Attribute(format!("var.{name}"))),
            whose: Some(Whose::Module),
            ..Finding::new(
                Invariant::Applies,
                1,
                "unknown-input",
                format!("the example sets `{name}`, and the module has no such input"),
            )
        };
        stale.map(finding).collect()
    }

    /// Its message has no line and no version, which would change its signature.
    fn finding(&self, invariant: Invariant, failure: &Failure<'_>) -> Finding {
        let error = &failure.error;
        Finding {
            resource: error.address.clone(),
            place: self.place_of(failure),
            detail: Some(error.text()),
            whose: Some(Whose::Module),
            ..Finding::of_error(invariant, failure.step + 1, &error.summary)
        }
    }

    /// The pods run from no state, so either the workload is not as a fresh one, or the module cannot roll it out.
    fn of_wedged_pods(&self, failure: &Failure<'_>, workload: &Value, alone: Option<&JobReport>) -> Vec<Finding> {
        let (id, fresh) = (ObjectId::of(workload), alone.and_then(|run| run.observed.steps.first()));
        let resource = fresh.and_then(|step| step.owners.get(&id)).cloned();
        let project = &self.module.present.copy.project;
        let ignores_changes = resource.as_deref().and_then(Address::parse).is_some_and(|address| {
            project.module_of(&address).is_some_and(|it| !it.config.ignore_changes(&address).is_empty())
        });
        let whole = Finding {
            resource,
            object: Some(id.to_string()),
            detail: Some(format!("The apply never ends: {}", failure.error.summary)),
            whose: ignores_changes.then_some(Whose::Module),
            ..Finding::new(
                Invariant::Applies,
                failure.step + 1,
                "pods-refused",
                format!("the pods of {id} are refused after the change"),
            )
        };
        const TEMPLATE: &str = "/spec/template";
        let templates = workload.pointer(TEMPLATE).zip(fresh.and_then(|step| step.live.get(&id)?.pointer(TEMPLATE)));
        let finding = |Difference { path, actual, expected }| {
            let field = path.rsplit('/').next().unwrap_or_default();
            let (invariant, message) = match expected {
                None => (Invariant::Removal, format!("{field} is still on {id}")),
                Some(_) => (Invariant::Update, format!("{field} on {id} differs from a fresh create")),
            };
            let (actual, expected) = (actual.unwrap_or_default(), expected.unwrap_or_default());
            Finding {
                invariant,
                message,
                path: Some(format!("{TEMPLATE}{path}").into()),
                actual,
                expected,
                ..whole.clone()
            }
        };
        let mut found: Vec<_> =
            templates.into_iter().flat_map(|(it, fresh)| differences(it, fresh)).map(finding).collect();
        if found.is_empty() {
            found.push(Finding { whose: Some(Whose::Module), ..whole });
        }
        found.iter_mut().for_each(|finding| self.place(finding));
        found
    }

    /// The earlier providers take the module, so its errors are what the upgrade does to it.
    pub(super) fn blame_the_upgrade(&self, result: &mut ScenarioResult, run: &JobReport, earlier: &str) {
        let note = format!("So {} rejects what {earlier} takes.", result.provider);
        let errors = run.observed.steps.iter().take(1).flat_map(|step| step.calls()).flat_map(Call::errors);
        result.findings.clear();
        for error in errors {
            if let Some(mut failure) = Failure::of(run, 1) {
                failure.error = error.clone();
                result
                    .findings
                    .push(Finding { notes: vec![note.clone()], ..self.finding(Invariant::Upgrade, &failure) });
                result.ending = Ending::Finished;
            }
        }
        result.excused.retain(|excuse| excuse.rule != Rule::InputsRefused);
        result.unchecked.retain(|unchecked| unchecked.check != Invariant::Upgrade);
    }
}
