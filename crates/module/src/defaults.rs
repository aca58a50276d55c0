//! `defaults`: without an optional input the module applies, or refuses by a `validation` or precondition of its own.
//!
//! An error that may come from a made-up value, or from what the test cluster lacks, is no finding.

use std::collections::{BTreeMap, BTreeSet};

use super::excuses::end_unproven;
use super::{ModuleTrial, TrialKind, locate};
use tfconform_core::address::is_instance_of;
use tfconform_core::hcl::{Address, quote};
use tfconform_core::invariant::Invariant;
use tfconform_core::made_up::MadeUp;
use tfconform_core::observation::Diagnostic;
use tfconform_core::outcome::Ending;
use tfconform_core::verdict::{Finding, ScenarioResult, Whose};

/// The engine gives these errors no code. Neither a provider nor a configuration can choose their summaries.
const OWN_REFUSALS: [&str; 4] = [
    "Invalid value for variable",
    "Resource precondition failed",
    "Resource postcondition failed",
    "Module output value precondition failed",
];

pub(crate) fn is_own_refusal(error: &Diagnostic) -> bool {
    OWN_REFUSALS.contains(&error.summary.as_str())
}

/// Why a set of inputs does not work from no state.
pub(crate) struct Refusal<'a> {
    pub error: &'a Diagnostic,
    pub made_up: &'a [MadeUp],
    /// Whether the API server called an object invalid.
    pub is_invalid: bool,
}

impl ModuleTrial {
    /// The inputs and the mocked blocks that the line of an error depends on.
    fn behind(&self, error: &Diagnostic) -> BTreeSet<String> {
        self.module.place_of(error).map(|it| locate::behind(&self.module.tree, &it.file, it.line)).unwrap_or_default()
    }

    /// The lines for `--mocks`, if the error may come from a value of the mock's.
    pub(crate) fn mock_advice(&self, Refusal { error, made_up, .. }: &Refusal<'_>) -> Option<String> {
        let text = error.text();
        let quoted = Vec::from_iter(made_up.iter().filter(|it| it.value.len() >= 8 && text.contains(&it.value)));
        let mut blocks = BTreeSet::from_iter(quoted.iter().map(|it| it.block.clone()));
        if blocks.is_empty() {
            blocks.extend(self.behind(error).into_iter().filter(|it| it.contains('.')));
        }
        let line = self.module.place_of(error).map(|it| it.text).unwrap_or_default();
        let lines = |block: &String| {
            let is_meant = |it: &&MadeUp| {
                is_instance_of(&it.block, block)
                    && (quoted.contains(it) || line.contains(&format!(".{}", it.attribute)))
            };
            let values =
                BTreeMap::from_iter(made_up.iter().filter(is_meant).map(|it| (&it.attribute, quote(&it.value))));
            let values = String::from_iter(values.iter().map(|(name, value)| format!("    {name} = {value}\n")));
            let (kind, setting) = match Address::parse(block) {
                Some(Address { is_data: true, .. }) => ("data", "values"),
                Some(_) => ("resource", "values"),
                None => ("module", "outputs"),
            };
            format!("\noverride_{kind} {{\n  target = {block}\n  {setting} = {{\n{values}  }}\n}}")
        };
        let lead = "\nThat may come from a value that the mock made up. Give the right one in a file for --mocks:";
        (!blocks.is_empty()).then(|| format!("{lead}{}", String::from_iter(blocks.iter().map(lines))))
    }

    /// The finding, if the module's own defaults are to blame.
    pub(crate) fn of_defaults(&self, refusal: &Refusal<'_>) -> Option<Finding> {
        let (Refusal { error, is_invalid, .. }, trial) = (refusal, &self.trial);
        let is_the_module_s = if error.from_provider {
            error.is_from_validation || *is_invalid
        } else {
            error.has_range && error.from_utility.is_none()
        };
        let behind = self.behind(error);
        let has_guess = behind.iter().any(|it| trial.made_up.contains(it)) || self.mock_advice(refusal).is_some();
        if !is_the_module_s || has_guess || is_own_refusal(error) || self.is_about_the_schema(error) {
            return None;
        }
        let is_left_out = |name: &String| {
            self.module.variables.get(name).is_some_and(|it| it.default.is_some())
                && trial.steps.iter().all(|it| !it.contains_key(name))
        };
        let inputs = match trial.kind {
            TrialKind::Fresh if !trial.is_found && !is_invalid => behind.into_iter().filter(is_left_out).collect(),
            _ if trial.left_out.len() > 1 && trial.left_out.iter().any(|it| behind.contains(it)) => {
                trial.left_out.iter().filter(|it| behind.contains(*it)).cloned().collect()
            }
            _ => trial.left_out.clone(),
        };
        let names = Vec::from_iter(inputs.iter().map(|name| format!("`{name}`"))).join(", ");
        let finding =
            self.finding_of(Invariant::Defaults, if trial.kind == TrialKind::Fresh { 1 } else { 2 }, "", error);
        (!inputs.is_empty()).then(|| Finding {
            message: format!("without {names} the module cannot be applied: {}", finding.message),
            notes: vec!["Give it a default that works, make it required, or refuse it with a validation.".to_owned()],
            whose: Some(Whose::Module),
            inputs,
            ..finding
        })
    }

    /// Whether the module is written for another version of a provider. The engine gives these errors no code either.
    pub(crate) fn is_about_the_schema(&self, error: &Diagnostic) -> bool {
        [
            "Unsupported argument",
            "Unsupported block type",
            "Invalid resource type",
            "Invalid data source",
            "Missing required argument",
        ]
        .contains(&error.summary.as_str())
            && !error.from_provider
    }

    /// Ends a trial whose second inputs do not work even from no state.
    pub(crate) fn refuse_inputs(&self, result: &mut ScenarioResult, refusal: &Refusal<'_>) {
        let (error, finding) = (refusal.error, self.of_defaults(refusal));
        let why = format!(
            "the module does not take the changed inputs even from no state: {}{}",
            self.module.describe(error),
            self.mock_advice(refusal).unwrap_or_default()
        );
        end_unproven(result, if finding.is_some() { Ending::Finished } else { Ending::Refused(error.refuser(), why) });
        result.findings.extend(finding);
    }
}
