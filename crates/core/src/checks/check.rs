//! What a check is, what it is given, and what it gives back.

use std::collections::BTreeSet;

use crate::error::Fault;
use crate::invariant::Invariant;
use crate::observation::{DestroyObservation, FieldValue, Observations, Request, StepObservation};
use crate::scenario::{Scenario, Step};
use crate::verdict::excuse::{Excuse, Rule, Unchecked};
use crate::verdict::outcome::{Compared, Count};
use crate::verdict::{Finding, Kind, Location, UpgradePlan};

/// A check that always runs.
pub struct Check {
    pub judge_step: fn(&StepContext<'_>, &mut Report),
    /// The context is that of the last step.
    pub judge_destroy: Option<fn(&StepContext<'_>, &DestroyObservation, &mut Report)>,
}

/// One step with all that was observed of its scenario.
#[derive(Clone, Copy)]
pub struct StepContext<'a> {
    pub scenario: &'a Scenario,
    pub all: &'a Observations,

    /// Counts from 0.
    pub index: usize,
    pub step: &'a Step,
    pub observed: &'a StepObservation,
}

impl<'a> StepContext<'a> {
    pub fn at(scenario: &'a Scenario, all: &'a Observations, index: usize) -> Option<Self> {
        Some(Self { scenario, all, index, step: scenario.steps.get(index)?, observed: all.steps.get(index)? })
    }

    /// The steps before this one, the latest first.
    pub fn earlier(&self) -> impl Iterator<Item = Self> + use<'a> {
        let Self { scenario, all, .. } = *self;
        (0..self.index).rev().filter_map(move |index| Self::at(scenario, all, index))
    }

    /// How many objects the provider wrote to during the step.
    pub fn objects_written(&self) -> usize {
        let accepted = self.observed.requests.iter().filter(|request| request.succeeded());
        BTreeSet::from_iter(accepted.map(|request| request.object.as_ref().unwrap_or(&request.url))).len()
    }

    /// A message or a detail names things. A value goes in `actual` or `expected`, where masking can tell it for one.
    pub fn finding(&self, invariant: Invariant, kind: impl Into<Kind>, message: impl Into<String>) -> Finding {
        Finding::new(invariant, self.index + 1, kind, message)
    }

    /// A finding about one field of one object.
    pub fn finding_at(
        &self,
        invariant: Invariant,
        kind: impl Into<Kind>,
        field: &FieldValue,
        message: String,
    ) -> Finding {
        Finding {
            resource: Some(field.resource.clone()).filter(|it| !it.is_empty()),
            object: Some(field.object.to_string()),
            path: Location::of(&field.pointer),
            ..self.finding(invariant, kind, message)
        }
    }

    pub fn excuse(&self, rule: Rule, object: impl ToString, path: &str, reason: impl Into<String>) -> Excuse {
        Excuse::at(self.index, rule, object, path, reason)
    }
}

/// What the checks make of one step.
#[derive(Debug, Default)]
pub struct Report {
    pub findings: Vec<Finding>,
    /// Findings that the step's own `expect` foresees. Later steps excuse them for as long as they last.
    pub foreseen: Vec<Finding>,
    pub excused: Vec<Excuse>,
    pub unchecked: Vec<Unchecked>,
    pub compared: Compared,
    pub upgrades: Vec<UpgradePlan>,
    pub fates: Vec<crate::modules::fate::ObjectFate>,
    /// Why the scenario cannot pass, although the provider is not to blame.
    pub inconclusive: Option<Fault>,
}

impl Report {
    pub fn could_not(&mut self, check: Invariant, resource: Option<&str>, reason: impl Into<String>) {
        self.unchecked.push(Unchecked::new(check, resource, reason));
    }

    /// Says how much a check has looked at.
    pub fn count(&mut self, check: Invariant, objects: usize, values: usize) {
        self.compared.add(check, Count { objects, values });
    }

    /// Records a finding, or its excuse if it has one.
    pub fn unless_excused(&mut self, finding: Finding, why: Option<(Rule, &str)>) {
        match why {
            Some((rule, reason)) => self.excuse(finding, rule, reason),
            None => self.findings.push(finding),
        }
    }

    /// Records something that would have been a finding, but for `rule`.
    pub fn excuse(&mut self, finding: Finding, rule: Rule, reason: impl Into<String>) {
        let Finding { step, object, resource, path, .. } = finding;
        self.excused.push(Excuse { step, object: object.or(resource), path, rule, reason: reason.into() });
    }
}

/// The last key of a JSON pointer that is no index, for messages.
pub fn field_name(pointer: &str) -> String {
    crate::object::diff::keys(pointer).into_iter().rfind(|key| key.parse::<usize>().is_err()).unwrap_or_default()
}

/// Gives a finding those of `requests` that went to its object, or all of them if it has none.
pub fn with_requests(finding: Finding, requests: &[Request]) -> Finding {
    let concerns = |request: &&Request| finding.object.is_none() || request.object == finding.object;
    Finding { requests: requests.iter().filter(concerns).cloned().collect(), ..finding }
}
