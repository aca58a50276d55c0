//! Masks a result.
//!
//! Each struct is taken apart without `..`, so that a new field does not compile until it has been thought about.

use std::ops::{Deref, DerefMut};

use serde::{Deserialize, Serialize};

use super::Mask;
use super::sieve::Sieve;
use crate::error::Place;
use crate::modules::fate::{ChangedValue, ObjectFate};
use crate::modules::stand_in::StandIn;
use crate::plan::marks::hide_in_secret;
use crate::verdict::excuse::{Excuse, Unchecked};
use crate::verdict::{Finding, Location, ScenarioResult, UpgradePlan, Warning};

/// A result that may leave the machine. Only a [`Mask`] makes one, and `results.json` is read as such.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Masked(ScenarioResult);

impl Deref for Masked {
    type Target = ScenarioResult;

    fn deref(&self) -> &ScenarioResult {
        &self.0
    }
}

/// A gate adds its verdict, which it makes from masked results alone.
impl DerefMut for Masked {
    fn deref_mut(&mut self) -> &mut ScenarioResult {
        &mut self.0
    }
}

impl Masked {
    pub fn into_inner(self) -> ScenarioResult {
        self.0
    }
}

impl Mask {
    pub fn result(&self, mut result: ScenarioResult) -> Masked {
        let masker = Masker { sieve: Sieve::new(self), has_secrets: self.has_secrets };
        masker.result(&mut result);
        Masked(result)
    }
}

struct Masker<'a> {
    sieve: Sieve<'a>,
    has_secrets: bool,
}

impl Masker<'_> {
    fn texts<'t>(&self, texts: impl IntoIterator<Item = &'t mut String>) {
        for text in texts {
            *text = self.sieve.text(text);
        }
    }

    fn names<'t>(&self, names: impl IntoIterator<Item = &'t mut String>) {
        for name in names {
            *name = self.sieve.name(name);
        }
    }

    fn location(&self, location: &mut Option<Location>) {
        if let Some(location) = location {
            *location = self.sieve.name(location).into();
        }
    }

    fn result(&self, result: &mut ScenarioResult) {
        let ScenarioResult {
            ending,
            findings,
            waived,
            excused,
            unchecked,
            upgrades,
            objects,
            exercised,
            warnings,
            // These are the harness's own, or say which scenario it is.
            scenario: _,
            provider: _,
            engine: _,
            cluster: _,
            gate: _,
            compared: _,
            seconds: _,
            members: _,
            untried: _,
            checks: _,
            own_checks: _,
            progress: _,
            revision: _,
            moves: _,
            file: _,
            description: _,
            tags: _,
            links: _,
            folder: _,
            again: _,
        } = result;
        self.texts(ending.reason_mut());
        for finding in findings.iter_mut().chain(waived) {
            self.finding(finding);
        }
        for Excuse { object, path, reason, step: _, rule: _ } in excused {
            self.names(object);
            self.location(path);
            self.texts([reason]);
        }
        for Unchecked { resource, path, reason, .. } in unchecked {
            self.names(resource);
            self.location(path);
            self.texts([reason]);
        }
        for Warning { resource, summary, detail } in warnings {
            self.names(resource);
            self.texts([summary, detail]);
        }
        for UpgradePlan { resource, why, from: _, action: _ } in upgrades {
            self.names(why.iter_mut().chain([resource]));
        }
        for ObjectFate { object, resource, why, place, values, step: _, fate: _, restarts_pods: _ } in objects {
            for ChangedValue { path, before, after } in values {
                for value in [before, after] {
                    if object.starts_with("Secret/") {
                        hide_in_secret(path, value);
                    }
                    *value = self.sieve.value(value);
                }
                self.names([path]);
            }
            self.names(why.iter_mut().chain(resource).chain([object]));
            self.place(place);
        }
        for made_up in exercised.iter_mut().flat_map(|it| &mut it.made_up) {
            self.names([&mut made_up.block]);
            self.texts([&mut made_up.value]);
        }
        if let Some(exercised) = exercised {
            exercised.stand_ins = exercised.stand_ins.iter().map(|it| self.stand_in(it)).collect();
        }
    }

    fn stand_in(&self, StandIn { of, name, resources }: &StandIn) -> StandIn {
        let resources = resources.iter().map(|address| self.sieve.name(address)).collect();
        StandIn { of: *of, name: self.sieve.name(name), resources }
    }

    fn finding(&self, finding: &mut Finding) {
        let Finding {
            resource,
            object,
            stable_object,
            path,
            expected,
            actual,
            message,
            error,
            detail,
            place,
            requests,
            notes,
            triage,
            // These come from the harness's own data, from a schema, or from a known-failures file.
            invariant: _,
            kind: _,
            step: _,
            known: _,
            defect: _,
            whose: _,
            inputs: _,
            field: _,
            same_cause: _,
        } = finding;
        let is_of_a_secret = object.as_deref().is_some_and(|object| object.starts_with("Secret/"));
        for value in [actual, expected] {
            if is_of_a_secret && let Some(path) = path {
                hide_in_secret(path, value);
            }
            *value = self.sieve.value(value);
        }
        self.names([resource, object, stable_object].into_iter().flatten());
        self.location(path);
        let change = triage.iter_mut().map(|triage| &mut triage.change);
        self.texts(detail.iter_mut().chain(notes).chain(change).chain(error).chain([message]));
        self.place(place);
        if self.has_secrets {
            requests.clear();
        }
        for request in requests {
            if request.url.split(['/', '?']).any(|part| part == "secrets") {
                request.body = serde_json::Value::Null;
            }
            request.body = self.sieve.value(&request.body);
            self.texts(request.refusal.iter_mut().chain(&mut request.object).chain([&mut request.url]));
        }
    }

    fn place(&self, place: &mut Option<Place>) {
        let Some(Place { text, .. }) = place else { return };
        if !self.sieve.may_show_line(text) {
            text.clear();
        }
        text.truncate(text.floor_char_boundary(Place::LONGEST_TEXT));
    }
}
