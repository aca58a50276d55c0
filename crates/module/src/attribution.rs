//! Restates the result of a generated scenario in the terms of the user's module.

use std::collections::BTreeSet;

use super::excuses::excuse_unavoidable;
use super::locate::locate;
use super::{ModuleTrial, TrialKind};
use tfconform_core::error::Place;
use tfconform_core::fate::{Exercised, Fate};
use tfconform_core::hcl::{Address, is_of_utility};
use tfconform_core::invariant::Invariant;
use tfconform_core::made_up::MadeUp;
use tfconform_core::object::strings;
use tfconform_core::observation::Observations;
use tfconform_core::verdict::{Finding, ScenarioResult, Warning, Whose};

impl ModuleTrial {
    pub(crate) fn restate(&self, result: &mut ScenarioResult, observed: &Observations) {
        self.explain_failure(result, observed);
        if !matches!(self.trial.kind, TrialKind::Fresh | TrialKind::Control) {
            self.excuse_findings_of_first_step(result);
        }

        self.excuse_made_up_changes(result);
        self.note_what_was_exercised(result, observed);
        let findings = result
            .findings
            .iter_mut()
            .flat_map(|it| it.resource.iter_mut().chain(&mut it.detail).chain([&mut it.message]));
        let texts = findings
            .chain(result.ending.reason_mut())
            .chain(result.excused.iter_mut().flat_map(|it| it.object.iter_mut().chain([&mut it.reason])))
            .chain(result.unchecked.iter_mut().flat_map(|it| it.resource.iter_mut().chain([&mut it.reason])))
            .chain(result.objects.iter_mut().flat_map(|it| &mut it.resource))
            .chain(result.upgrades.iter_mut().map(|it| &mut it.resource))
            .chain(result.warnings.iter_mut().flat_map(|it| &mut it.resource));
        texts.for_each(|text| *text = super::own_address(text));

        excuse_unavoidable(result);
        result.findings.iter_mut().filter(|it| it.whose.is_none()).for_each(|finding| self.place(finding));
        for row in result.objects.iter_mut().filter(|row| row.fate == Fate::Replaced) {
            let address = row.resource.as_deref().and_then(Address::parse);
            let location =
                address.zip(row.why.first()).and_then(|(it, path)| locate(&self.module.tree, &it, path, &[]));
            row.place = location.map(|it| Place { text: String::new(), ..it.setting });
        }
        result.revision = self.earlier_at(0).map(|_| self.module.revision.clone());
        result.moves = self.module.moves.clone();

        for label in result.provider.split('+').chain([result.engine.as_str()]) {
            for constraint in self.module.constraints.iter().filter(|constraint| constraint.excludes(label)) {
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
        let block = |address: &str| {
            let Address { modules, resource_type, name, .. } = Address::parse(address)?;
            Some(
                modules
                    .iter()
                    .skip(1)
                    .map(|call| format!("module.{call}."))
                    .chain([format!("{resource_type}.{name}")])
                    .collect(),
            )
        };
        let mut exercised = Exercised {
            resources: applied()
                .flat_map(|step| &step.plan)
                .flat_map(|plan| &plan.changes)
                .filter_map(|it| block(&it.address))
                .collect(),
            inputs: (2..=applied().count()).flat_map(|step| self.trial.changed(step)).map(str::to_owned).collect(),
            ..Exercised::default()
        };
        if self.trial.kind == TrialKind::Fresh {
            let live = BTreeSet::from_iter(applied().flat_map(|step| step.live.values()).flat_map(strings));
            let has_arrived = |it: &&MadeUp| it.value.len() >= 8 && live.iter().any(|text| text.contains(&it.value));
            exercised.made_up = observed.made_up.iter().filter(has_arrived).cloned().collect();
            exercised.all_inputs = self
                .module
                .variables
                .iter()
                .filter(|(_, it)| it.default.is_some())
                .map(|(name, _)| name.clone())
                .collect();
            for folder in self.module.tree.folders.values() {
                let own = folder
                    .blocks("resource")
                    .map(|(_, it)| it.symbol())
                    .filter(|it| !folder.mocked.contains(it) && !is_of_utility(it));
                exercised.all_resources.extend(own.map(|symbol| folder.address(&symbol)));
            }
        }
        result.exercised = Some(exercised);
    }

    fn place(&self, finding: &mut Finding) {
        finding.whose = Some(if finding.invariant == Invariant::Keeps { Whose::Module } else { Whose::Provider });
        // The optional checks and the final destroy would find the same whichever input had changed.
        let is_about_change = !finding.invariant.is_optional() && finding.invariant != Invariant::Destroy;
        let changed = if is_about_change { self.trial.changed(finding.step) } else { Vec::new() };
        let address = finding.resource.as_deref().and_then(Address::parse);
        let path = finding.path.as_deref().unwrap_or_default();
        let location = address.and_then(|address| locate(&self.module.tree, &address, path, &changed));
        let used = location.iter().flat_map(|location| location.inputs.iter().cloned()).collect::<Vec<_>>();
        finding.inputs = if used.is_empty() { changed.iter().map(|name| (*name).to_owned()).collect() } else { used };

        if self.trial.left_out.iter().any(|it| it.contains(['.', '['])) && !finding.inputs.is_empty() {
            finding.inputs.clone_from(&self.trial.left_out);
        }
        let declaration =
            |name: &String| Some(self.module.variables.get(name.split(['.', '[']).next()?)?.place.clone());
        let block = finding.resource.iter().zip(&location).map(|(name, it)| format!("{name} starts at {}", it.block));
        let inputs = finding.inputs.iter();
        let inputs =
            inputs.filter_map(|name| Some(format!("The input `{name}` is declared at {}", declaration(name)?)));
        finding.notes = block.chain(inputs).collect();
        let place = location.map(|location| location.setting).or_else(|| declaration(finding.inputs.first()?));
        finding.place = Some(place.unwrap_or_else(|| Place::file(&self.module.name)));
        if !finding.inputs.is_empty() {
            finding.message = format!("{}: {}", self.lead(finding), finding.message);
        }
    }

    /// What was done to the inputs at the finding's step.
    fn lead(&self, finding: &Finding) -> String {
        let inputs = finding.inputs.iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ");
        let change = match (&self.trial.kind, finding.step) {
            (TrialKind::Change(next), 2) => format!("changed from {} to {next}", self.trial.base),
            (TrialKind::Change(next), _) => format!("changed from {next} back to {}", self.trial.base),
            (TrialKind::Flip { to }, 2) => format!("set to {to}"),
            (TrialKind::Flip { to }, _) => format!("set back from {to}"),
            (TrialKind::MadeUp, 2) => "given a value".to_owned(),
            (
                TrialKind::Without | TrialKind::MadeUp | TrialKind::Revision | TrialKind::Fresh | TrialKind::Control,
                _,
            ) => "taken out".to_owned(),
        };
        match finding.invariant {
            Invariant::Removal | Invariant::Update | Invariant::Applies => format!("{inputs} cannot be {change}"),
            _ => format!("with {inputs} {change}"),
        }
    }
}
