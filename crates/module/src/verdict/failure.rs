//! The first plan or apply of a run that failed, and what its error may come from.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::Value;
use tfconform_core::error::{Fault, Place};
use tfconform_core::executor::JobReport;
use tfconform_core::hcl::{Address, Config, Node, normalize, relative};
use tfconform_core::modules::made_up::MadeUp;
use tfconform_core::modules::project::INPUTS_FILE;
use tfconform_core::observation::{Call, Diagnostic, Request};

use super::Case;
use super::table::Cause;
use crate::constants::node_of;
use crate::edition::Edition;
use crate::locate::{self, Behind};
use crate::{TrialKind, listed, scenarios};

/// The engine gives its errors no code. Neither a provider nor a configuration can choose their summaries.
const OWN_RULES: [&str; 4] = [
    "Invalid value for variable",
    "Resource precondition failed",
    "Resource postcondition failed",
    "Module output value precondition failed",
];
/// What the engine says of a module that is written for another version of a provider.
const ABOUT_THE_SCHEMA: [&str; 5] = [
    "Unsupported argument",
    "Unsupported block type",
    "Invalid resource type",
    "Invalid data source",
    "Missing required argument",
];
/// The fields of a Service whose valid values depend on the cluster's network.
const NETWORK_FIELDS: [&str; 3] = ["spec.ipFamilies[", "spec.ipFamilyPolicy", "spec.clusterIPs:"];
const OF_A_CHART: &str = "\nThe chart has to be reachable without a login, or be given with --source URL=DIR. \
    Give what it expects to exist with --setup.";
pub(super) const TWO_STAGES: &str =
    "Give for_each keys, or count a number, that the plan knows, or apply what gives that value first with -target";
/// A shorter made-up value may be in an error by chance.
pub(super) const SHORTEST_QUOTED: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stage {
    Apply,
    NextPlan,
    /// The step's inputs from no state.
    Twin,
}

#[derive(Debug)]
pub(super) struct Failure<'a> {
    /// The trial's step, from 0.
    pub step: usize,
    pub stage: Stage,
    pub error: Diagnostic,
    /// The object whose pods the cluster refused, if that is the error.
    pub workload: Option<&'a Value>,
    /// Whether the API server called an object invalid, or two resources made the same one.
    is_invalid: bool,
    pub made_up: &'a [MadeUp],
}

impl<'a> Failure<'a> {
    /// `steps` is how many the run was to have.
    pub fn of(run: &'a JobReport, steps: usize) -> Option<Self> {
        let (observed, made_up) = (&run.observed.steps, &run.observed.made_up);
        let failure = |step, stage, call: &Call, requests: &[Request]| {
            let error = call.errors().min_by_key(|error| (!error.blames_provider(), error.address.clone()))?.clone();
            let is_made = |refused: &Request| requests.iter().any(|it| it.created() && it.object == refused.object);
            let is_of_the_network = |it: &Request| {
                NETWORK_FIELDS.iter().any(|field| it.refusal.as_ref().is_some_and(|it| it.contains(field)))
            };
            let is_a_clash = |it: &Request| it.status == 409 && it.method == "POST" && is_made(it);
            let is_invalid = requests.iter().any(|it| (it.status == 422 && !is_of_the_network(it)) || is_a_clash(it));
            Some(Self { step, stage, error, workload: None, is_invalid, made_up })
        };
        let own = observed.iter().enumerate().find_map(|(index, step)| {
            let applies = step.plan.iter().chain(&step.change).map(|call| (Stage::Apply, call));
            let mut calls = applies.chain(step.replans.iter().map(|call| (Stage::NextPlan, call)));
            calls.find_map(|(stage, call)| failure(index, stage, call, &step.requests))
        });
        let of_a_twin = || {
            observed
                .iter()
                .enumerate()
                .find_map(|(index, step)| failure(index, Stage::Twin, step.failed_twin.as_ref()?, &[]))
        };
        let of_pods = || {
            let Some(Fault::PodsRefused { reason, workload }) = &run.fault else { return None };
            // After the last step, only a fresh create can have met it.
            let (step, stage) =
                if observed.len() < steps { (observed.len(), Stage::Apply) } else { (1.min(steps - 1), Stage::Twin) };
            let error = Diagnostic { summary: reason.clone(), ..Diagnostic::default() };
            Some(Self { step, stage, error, workload: Some(workload), is_invalid: false, made_up })
        };
        own.or_else(of_a_twin).or_else(of_pods)
    }

    fn is_about_the_schema(&self) -> bool {
        ABOUT_THE_SCHEMA.contains(&self.error.summary.as_str()) && !self.error.from_provider
    }
}

impl Case<'_> {
    pub(super) fn edition(&self, failure: &Failure<'_>) -> &Edition {
        self.module.edition_at(self.trial, failure.step)
    }

    /// The place in the user's files that the engine points at.
    pub(super) fn place_of(&self, failure: &Failure<'_>) -> Option<Place> {
        let (Place { file, line, column, .. }, edition) = (failure.error.place.as_ref()?, self.edition(failure));
        if let Some(input) = self.input_at(failure) {
            return Some(edition.variables.get(&input)?.place.clone());
        }
        let copy = &edition.copy;
        Some(copy.originals.get(&normalize(&copy.project.root.join(file)))?.place_at(*line, *column))
    }

    /// The input whose value the engine points at.
    fn input_at(&self, failure: &Failure<'_>) -> Option<String> {
        let place = failure.error.place.as_ref().filter(|place| Path::new(&place.file).ends_with(INPUTS_FILE))?;
        let text = scenarios::inputs_text(self.edition(failure), &self.trial.values(failure.step));
        let mut last_line = 0;
        let reaches_it = |node: &&Node| {
            last_line += Config::of([(*node).clone()]).to_string().lines().count();
            last_line >= place.line
        };
        scenarios::parse(&text).ok()?.nodes().iter().find(reaches_it).map(|node| node.name.clone())
    }

    pub(super) fn behind(&self, failure: &Failure<'_>) -> Behind {
        let tree = &self.edition(failure).tree;
        self.place_of(failure).map(|place| locate::behind(tree, &place.file, place.line)).unwrap_or_default()
    }

    pub(super) fn cause(&self, failure: &Failure<'_>) -> Cause {
        let (error, behind) = (&failure.error, self.behind(failure));
        let is_the_module_s = match error.from_provider {
            true => error.is_from_validation || failure.is_invalid,
            false => error.has_range && error.from_utility.is_none(),
        };
        // What the first step lacks in the provider's schema, every step lacks.
        let is_of_another_version = failure.step == 0 && failure.is_about_the_schema();
        if is_of_another_version {
            Cause::Surroundings
        } else if self.may_be_a_guess(failure, &behind) {
            Cause::Guess
        } else if error.is_about_unknown_instances() {
            Cause::Module
        } else if self.mock_advice(failure).is_some() || (behind.reads && !error.from_provider) {
            Cause::Surroundings
        } else if OWN_RULES.contains(&error.summary.as_str()) {
            Cause::OwnRule
        } else if is_the_module_s {
            Cause::Module
        } else if error.blames_provider() {
            Cause::Provider
        } else {
            Cause::Surroundings
        }
    }

    fn may_be_a_guess(&self, failure: &Failure<'_>, behind: &Behind) -> bool {
        let (text, values) = (failure.error.text(), self.trial.values(failure.step));
        let literals =
            |name: &String| values.get(name).and_then(|it| node_of(it)).map(|it| it.literals()).unwrap_or_default();
        let is_quoted =
            |name: &String| literals(name).iter().any(|it| it.len() >= SHORTEST_QUOTED && text.contains(it));
        // The API server's refusal points at a whole resource, but it quotes what it refuses after the object's name.
        let is_refused = |name: &String| {
            let words =
                |text: &str| BTreeSet::from_iter(text.split(|it: char| !it.is_alphanumeric()).map(str::to_owned));
            let said = words(text.splitn(3, '"').nth(2).unwrap_or(&text));
            literals(name).iter().any(|it| !it.is_empty() && words(it).is_subset(&said))
        };
        let has_no_place = self.place_of(failure).is_none();
        let has_worked = |name: &String| failure.step > 0 && !self.trial.guessed.contains(name);
        self.trial.made_up().any(|name| match failure.is_invalid && has_worked(name) {
            true => is_refused(name),
            false => has_no_place || behind.inputs.contains(name) || is_quoted(name),
        })
    }

    /// The optional inputs that the error's line uses, and that the step does not give.
    pub(super) fn defaults_behind(&self, failure: &Failure<'_>) -> Vec<String> {
        let (variables, given) = (&self.edition(failure).variables, self.trial.values(failure.step));
        let is_left_out =
            |name: &String| variables.get(name).is_some_and(|it| it.default.is_some()) && !given.contains_key(name);
        let behind = self.behind(failure).inputs;
        let left_out = &self.trial.left_out;
        match self.trial.kind {
            // The API server's refusal points at a whole resource, and so at every input of it.
            TrialKind::Fresh if !failure.is_invalid => behind.into_iter().filter(is_left_out).collect(),
            _ if left_out.iter().any(|it| behind.contains(it)) => {
                left_out.iter().filter(|it| behind.contains(*it)).cloned().collect()
            }
            _ => left_out.clone(),
        }
    }

    /// The error, with the user's own files in place of the copy's.
    pub(super) fn describe(&self, failure: &Failure<'_>) -> String {
        let (error, copy) = (&failure.error, &self.edition(failure).copy);
        let mut text = error.text();
        for (path, original) in &copy.originals {
            let in_the_copy = format!(" {}:", relative(&copy.project.root, path).display());
            text = text.replace(&in_the_copy, &format!(" {}:", original.name()));
        }
        let place = self.place_of(failure);
        text.extend(error.address.iter().map(|address| format!("\nAbout {address}")));
        text.extend(place.iter().map(|place| format!("\nAt {place}")));
        let line = place.iter().map(|place| place.text.trim()).filter(|line| line.len() <= Place::LONGEST_TEXT);
        text.extend(line.map(|line| format!(": {line}")));
        text
    }

    /// What to do about it, as far as its cause shows.
    pub(super) fn advice(&self, failure: &Failure<'_>) -> String {
        let error = &failure.error;
        let is_of_helm =
            error.address.as_deref().and_then(Address::parse).is_some_and(|it| it.resource_type.starts_with("helm_"));
        let mut advice = match self.mock_advice(failure) {
            _ if failure.workload.is_some() => "\nGive what they need with --setup.".to_owned(),
            _ if error.is_about_unknown_instances() => format!("\n{TWO_STAGES}."),
            _ if failure.is_about_the_schema() && failure.step == 0 => {
                let option = if self.trial.is_of_revisions() { "--upgrade-from" } else { "--provider" };
                format!("\nIf the module is written for another version of a provider, give {option} NAME@VERSION.")
            }
            Some(lines) if is_of_helm && error.from_provider => format!("{OF_A_CHART}{lines}"),
            Some(lines) => lines,
            _ if !error.from_provider || error.is_from_validation || failure.is_invalid => String::new(),
            _ if is_of_helm => OF_A_CHART.to_owned(),
            _ => "\nIf the module expects something to exist, such as a CRD or a Secret, give it with --setup."
                .to_owned(),
        };
        if self.trial.made_up().next().is_some() {
            advice += &format!(
                "\nThe values of {} are generated; give your own with --var-file.",
                listed(self.trial.made_up())
            );
        }
        advice
    }
}
