//! Restates the result of a generated scenario in the terms of the user's module.

use std::collections::BTreeSet;

use tfconform_core::add_ons::order::block_of;
use tfconform_core::error::Place;
use tfconform_core::hcl::Address;
use tfconform_core::invariant::Invariant;
use tfconform_core::modules::fate::{Exercised, Fate};
use tfconform_core::modules::made_up::MadeUp;
use tfconform_core::object::strings;
use tfconform_core::observation::Observations;
use tfconform_core::spec::{Label, Role};
use tfconform_core::verdict::{Finding, ScenarioResult, Situation, Warning, Whose};

use super::Case;
use crate::locate::locate;
use crate::{TrialKind, listed, versions};

impl Case<'_> {
    pub(super) fn restate(&self, result: &mut ScenarioResult, observed: &Observations) {
        self.note_what_was_exercised(result, observed);
        result.findings.iter_mut().for_each(|finding| self.place(finding));
        for row in result.objects.iter_mut().filter(|row| row.fate == Fate::Replaced) {
            let address = row.resource.as_deref().and_then(Address::parse);
            let location =
                address.zip(row.why.first()).and_then(|(it, path)| locate(&self.module.present.tree, &it, path, &[]));
            row.place = location.map(|it| Place { text: String::new(), ..it.setting });
        }
        result.revision = self.trial.is_of_revisions().then(|| self.module.revision.clone());
        result.moves = self.module.moves.clone();

        let constraints = versions::constraints(&self.module.present.as_written);
        for label in Label::all(&result.provider).chain(Label::all(&result.engine)) {
            for constraint in constraints.iter().filter(|constraint| constraint.excludes(&label)) {
                result.warnings.push(Warning {
                    resource: None,
                    summary: format!(
                        "The module's version constraint \"{}\" at {} excludes {label}",
                        constraint.range, constraint.place
                    ),
                    detail: "It was tested as if the constraint were not there.".to_owned(),
                });
            }
        }
    }

    fn note_what_was_exercised(&self, result: &mut ScenarioResult, observed: &Observations) {
        let applied = || observed.steps.iter().take_while(|step| step.applied());
        let mut exercised = Exercised {
            resources: applied()
                .flat_map(|step| &step.plan)
                .flat_map(|plan| &plan.changes)
                .map(|it| block_of(&it.address))
                .collect(),
            stand_ins: super::stand_ins::of(observed),
            ..Exercised::default()
        };
        if self.trial.kind == TrialKind::Fresh {
            let live = BTreeSet::from_iter(applied().flat_map(|step| step.live.values()).flat_map(strings));
            let has_arrived = |it: &&MadeUp| it.value.len() >= 8 && live.iter().any(|text| text.contains(&it.value));
            exercised.made_up = observed.made_up.iter().filter(has_arrived).cloned().collect();
            exercised.all_inputs = self
                .module
                .present
                .variables
                .iter()
                .filter(|(_, it)| it.default.is_some())
                .map(|(name, _)| name.clone())
                .collect();
            let outline = self.module.outline(self.trial);
            for folder in self.module.present.tree.folders.values() {
                let own = folder.blocks("resource").map(|(_, it)| it.symbol());
                let own = own.filter(|symbol| outline.role_of(symbol) == Role::UnderTest);
                exercised.all_resources.extend(own.map(|symbol| folder.address(&symbol)));
            }
        }
        result.exercised = Some(exercised);
    }

    pub(super) fn place(&self, finding: &mut Finding) {
        let role = finding.resource.as_deref().map(|address| self.module.outline(self.trial).role_of(address));
        // Helm sends what the chart renders, so no provider can make the API server take that.
        let is_the_chart_s = finding.invariant == Invariant::Applies
            && finding
                .resource
                .as_deref()
                .and_then(Address::parse)
                .is_some_and(|it| it.resource_type == "helm_release")
            && finding.requests.iter().any(|request| request.status == 422);
        let is_the_module_s =
            is_the_chart_s || finding.invariant == Invariant::Keeps || role.is_some_and(|it| it != Role::UnderTest);
        finding.whose.get_or_insert(if is_the_module_s { Whose::Module } else { Whose::Provider });
        // The optional checks and the final destroy would find the same whichever input had changed.
        let is_about_change = !finding.invariant.is_optional() && finding.invariant != Invariant::Destroy;
        let changed = if is_about_change { self.trial.changed(finding.step) } else { Vec::new() };
        let address = finding.resource.as_deref().and_then(Address::parse);
        let path = finding.path.as_deref().unwrap_or_default();
        let location = address.and_then(|address| locate(&self.module.present.tree, &address, path, &changed));
        let used = location.iter().flat_map(|location| location.inputs.iter().cloned()).collect::<Vec<_>>();
        finding.inputs = if used.is_empty() { changed.iter().map(|name| (*name).to_owned()).collect() } else { used };

        if self.trial.left_out.iter().any(|it| it.contains(['.', '['])) && !finding.inputs.is_empty() {
            finding.inputs.clone_from(&self.trial.left_out);
        }
        let declaration =
            |name: &String| Some(self.module.present.variables.get(name.split(['.', '[']).next()?)?.place.clone());
        let block = finding.resource.iter().zip(&location).map(|(name, it)| format!("{name} starts at {}", it.block));
        let inputs = finding.inputs.iter();
        let inputs =
            inputs.filter_map(|name| Some(format!("The input `{name}` is declared at {}", declaration(name)?)));
        finding.notes = block.chain(inputs).collect();
        if !self.trial.switches.is_empty() && !self.trial.is_of_revisions() {
            finding.notes.push(format!("It was tried with {} switched on.", listed(&self.trial.switches)));
        }
        let place = location.map(|location| location.setting).or_else(|| declaration(finding.inputs.first()?));
        finding.place = Some(place.unwrap_or_else(|| Place::file(&self.module.name)));
        if !finding.inputs.is_empty() {
            *finding = finding.clone().within(&self.situation(finding));
        }
    }

    /// What was done to the inputs at the finding's step.
    fn situation(&self, finding: &Finding) -> Situation {
        let inputs = listed(&finding.inputs);
        let (name, change) = match (&self.trial.kind, finding.step) {
            (TrialKind::Change(next), 2) => ("changed", format!("changed from {} to {next}", self.trial.base)),
            (TrialKind::Change(next), _) => {
                ("changed-back", format!("changed from {next} back to {}", self.trial.base))
            }
            (TrialKind::Flip { to }, 2) => ("set", format!("set to {to}")),
            (TrialKind::Flip { to }, _) => ("set-back", format!("set back from {to}")),
            (TrialKind::MadeUp, 2) => ("given", "given a value".to_owned()),
            (TrialKind::Emptied, 2) => ("emptied", "emptied".to_owned()),
            (TrialKind::Emptied, _) => ("default-again", "given its default again".to_owned()),
            _ => ("taken-out", "removed".to_owned()),
        };
        let lead = match finding.invariant {
            Invariant::Removal | Invariant::Update | Invariant::Applies => format!("{inputs} cannot be {change}: "),
            _ => format!("with {inputs} {change}: "),
        };
        Situation::new(name, lead)
    }
}
