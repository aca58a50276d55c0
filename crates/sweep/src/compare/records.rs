//! Finds the differences between what two builds were recorded doing with one trial of a batch.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use tfconform_core::invariant::Invariant;
use tfconform_core::object::compare::{Mismatch, Scope};
use tfconform_core::object::volatile::Provenance;
use tfconform_core::object::{is_zero, items, leaves, plain, text};
use tfconform_core::observation::{Behaviour, Call, Diagnostic, Occasion, PlanKind, Record, Request, Snapshot, Values};
use tfconform_core::rules::Rules;
use tfconform_core::verdict::{Finding, Kind, Location};

use super::difference::{Difference, Sign};
use super::values::{self, Names};
use crate::cases::batch::Batch;
use crate::cases::config::Body;
use crate::schema::hints::Equivalence;
use crate::schema::path::{names, stem};
use crate::search::candidate::excuse;

/// The stems of the attributes that differ between any two objects, or that controllers write in their own time.
const RESTLESS: [&str; 6] = ["uid", "resourceversion", "generation", "creationtimestamp", "managedfield", "statu"];

/// What came of one trial.
#[derive(Clone, Debug, Default)]
pub(super) struct Outcome {
    /// In the order of the steps.
    pub differences: Vec<Difference>,
    pub stop: Option<Stop>,
    /// By step, the attributes that forced either build to replace the object.
    pub forcing: Vec<BTreeSet<Names>>,
    /// By step, the attributes as each build planned them.
    pub planned: Vec<[Value; 2]>,
}

/// The step that at least one of the builds did not get through.
#[derive(Clone, Debug)]
pub(super) struct Stop {
    pub step: usize,
    pub is_on_both: bool,
    pub message: String,
}

/// One trial of a batch.
pub(super) struct Part<'a> {
    /// Its position, or `None` if it is the only one.
    pub index: Option<usize>,
    pub bodies: &'a [Body],
    pub equivalent: &'a [Equivalence],
    /// The paths of the attributes that the old build computes.
    pub computed: &'a [Names],
}

/// How a call went wrong for the trial.
struct Failure {
    kind: Kind,
    message: String,
}

impl Part<'_> {
    fn owns(&self, name: Option<&str>) -> bool {
        self.index.is_none_or(|index| name.and_then(Batch::index) == Some(index))
    }

    /// `keeps_plans` fills in [`Outcome::planned`].
    pub fn outcome(&self, [old, new]: &[Behaviour; 2], keeps_plans: bool) -> Outcome {
        let mut outcome = Outcome::default();
        let mut open = BTreeSet::new();
        for (before, now) in pairs(old, new) {
            // The apply whose requests fail comes before the one that ends the trial.
            if outcome.stop.as_ref().is_some_and(|stop| stop.step != now.step || now.occasion != Occasion::FailedApply)
            {
                continue;
            }
            let failures = [before, now].map(|record| self.failure(record));
            let is_blocked = [before, now].iter().zip(&failures).any(|(it, failed)| it.is_blocked && failed.is_none());
            if is_blocked {
                continue;
            }
            let found = &mut outcome.differences;
            found.extend(of_failures(now, &failures));
            if now.occasion == Occasion::Apply {
                let plans = [before, now].map(|record| self.values(&record.plan));
                open.extend(plans.iter().flatten().flat_map(|values| values::left_open(values)));
                outcome.forcing.push(plans.iter().flatten().flat_map(|values| values::forcing(values)).collect());
                if keeps_plans {
                    outcome.planned.push(plans.map(|values| values.map_or(Value::Null, |it| it.after.clone())));
                }
            }
            match (&failures, now.occasion) {
                ([None, None], _) => {
                    found.extend(self.of_plans(before, now));
                    found.extend(self.of_objects(before, now, new));
                    found.extend(self.of_states(before, now, &open));
                    found.extend(self.unfilled(before, now));
                    found.extend(self.of_requests(before, now));
                }
                ([Some(_), Some(_)], Occasion::FailedApply | Occasion::FailedDestroy) => {
                    found.extend(self.of_states(before, now, &open));
                }
                ([Some(failure), _] | [_, Some(failure)], Occasion::Apply | Occasion::Replan) => {
                    let is_on_both = failures.iter().all(Option::is_some);
                    outcome.stop = Some(Stop { step: now.step, is_on_both, message: failure.message.clone() });
                }
                _ => {}
            }
        }
        if !outcome.differences.iter().any(|it| matches!(it.sign, Sign::Objects(_) | Sign::Failure(_))) {
            for difference in &mut outcome.differences {
                difference.is_only_read = difference.sign == Sign::State(Occasion::DataSource);
            }
        }
        // A resource that has failed is no longer there when its object is deleted.
        if outcome.stop.is_some() {
            outcome.differences.retain(|difference| difference.sign.occasion() != Some(Occasion::Deleted));
        }
        // What lasts over several steps counts where it first shows.
        let mut first: Vec<Difference> = Vec::new();
        for difference in outcome.differences {
            if !first.iter().any(|it| it.is_like(&difference) && it.goes_the_way_of(&difference)) {
                first.push(difference);
            }
        }
        Outcome { differences: first, ..outcome }
    }

    fn failure(&self, record: &Record) -> Option<Failure> {
        if let Some(crash) = record.calls().find_map(|call| call.crash.clone()) {
            return Some(Failure { kind: Kind::CRASH, message: crash });
        }
        let own = record.calls().flat_map(Call::errors).filter(|error| self.owns(error.address.as_deref()));
        let texts: Vec<String> = own.map(Diagnostic::text).collect();
        // To refuse a move is not the same as to plan it and then fail.
        let is_moved = record.occasion == Occasion::Apply && self.bodies.get(record.step).is_some_and(Body::is_moved);
        let kind = if is_moved && record.plan.refuses_the_move() { "refused".into() } else { Kind::ERROR };
        (!texts.is_empty()).then(|| Failure { kind, message: texts.join("\n") })
    }

    fn action(&self, plan: &Call) -> PlanKind {
        let own = plan.changes.iter().filter(|change| self.owns(Some(&change.address)));
        own.map(|change| change.kind).max().unwrap_or(PlanKind::None)
    }

    /// The engine also gives the values of what it leaves as it is.
    fn values<'c>(&self, plan: &'c Call) -> Option<&'c Values> {
        let change = plan.changes.iter().find(|change| self.owns(Some(&change.address)))?;
        plan.values_of(&change.address)
    }

    fn of_plans(&self, before: &Record, now: &Record) -> Vec<Difference> {
        let [old, new] = [before, now].map(|record| self.action(&record.plan));
        let paths = |of: fn(&Values) -> BTreeSet<Names>| {
            let [old, new] = [before, now].map(|record| self.values(&record.plan).map_or(BTreeSet::new(), of));
            // What the new build does with its own state is compared elsewhere.
            if now.occasion == Occasion::Handover { &new - &old } else { &old ^ &new }
        };
        let mut found = paths(values::forcing);
        // Where both apply the same action, the objects tell whether it matters what they plan.
        let is_a_refresh =
            matches!(now.occasion, Occasion::Replan | Occasion::Handover | Occasion::Import | Occasion::Drift);
        if found.is_empty() && (old != new || is_a_refresh) && old != PlanKind::Create && new != PlanKind::Create {
            found = paths(values::changed);
        }
        found.retain(|path| !is_restless(path));
        if found.is_empty() && old != new && (now.occasion != Occasion::Handover || new > old) {
            found.insert(Vec::new());
        }
        found
            .into_iter()
            .map(|path| Difference::new(now.step, Sign::Plan(now.occasion), path, json!(old), json!(new)))
            .collect()
    }

    fn of_objects(&self, before: &Record, now: &Record, new: &Behaviour) -> Vec<Difference> {
        let own = |record: &Record| -> Snapshot {
            let objects =
                record.live.iter().filter(|(id, _)| self.owns(Some(&id.name)) && new.writers.contains_key(id));
            objects.map(|(id, object)| (id.clone(), object.clone())).collect()
        };
        let [old_objects, new_objects] = [before, now].map(own);
        if old_objects.is_empty() && new_objects.is_empty() {
            return Vec::new();
        }
        let configured = self.bodies.get(now.step).map_or(Vec::new(), Body::attributes);
        let chosen: BTreeSet<String> =
            configured.iter().flat_map(|(_, it)| leaves(it)).map(|(_, it)| plain(it)).collect();
        let provenance = |id| Provenance { chosen: chosen.clone(), writers: new.writers[id].clone() };
        let scope =
            Scope(old_objects.keys().chain(new_objects.keys()).map(|id| (id.clone(), provenance(id))).collect());
        let mut found = Vec::new();
        for mismatch in scope.compare(&new_objects, &old_objects).mismatches {
            if self.means_the_same(&mismatch, mismatch.object_in(&new_objects).unwrap_or(&Value::Null)) {
                continue;
            }
            let Mismatch { shared_id, difference, .. } = mismatch;
            let [old, new] = [difference.expected, difference.actual].map(|side| side.unwrap_or(Value::Null));
            let plain = Difference::new(now.step, Sign::Objects(now.occasion), names(&difference.path), old, new);
            found.push(Difference { place: Some((shared_id.to_string(), difference.path)), ..plain });
        }
        found
    }

    /// Whether a rule says that the value which only one build sends means the same as none.
    fn means_the_same(&self, Mismatch { difference, .. }: &Mismatch, object: &Value) -> bool {
        let mut finding = Finding::new(Invariant::Update, 1, Kind::WRONG_VALUE, "");
        finding.path = Location::of(&difference.path);
        finding.actual = difference.actual.clone().unwrap_or(Value::Null);
        finding.expected = difference.expected.clone().unwrap_or(Value::Null);
        let is_as_absent = match (&difference.actual, &difference.expected) {
            (Some(value), None) | (None, Some(value)) => {
                Rules::default().equivalent(object, &difference.path, value).is_some()
            }
            _ => false,
        };
        is_as_absent || excuse(&finding, self.equivalent).is_some()
    }

    /// Of an attribute that a plan left `open`, such as an allocated address, only its presence counts.
    fn of_states(&self, before: &Record, now: &Record, open: &BTreeSet<Names>) -> Vec<Difference> {
        let sign = Sign::State(now.occasion);
        let own = |record: &'_ Record| -> Vec<String> {
            record.state.keys().filter(|address| self.owns(Some(address))).cloned().collect()
        };
        let [old, new] = [before, now].map(own);
        if old != new {
            let [old, new] =
                [old, new].map(|addresses| if addresses.is_empty() { Value::Null } else { addresses.len().into() });
            return vec![Difference::new(now.step, sign, Vec::new(), old, new)];
        }
        let mut found = Vec::new();
        for address in &new {
            for values::Unequal { path, one, other } in values::unequal(&before.state[address], &now.state[address]) {
                let is_allocated = values::is_among(&path, open) && !is_zero(one) && !is_zero(other);
                if !is_allocated && !is_restless(&path) {
                    let [old, new] = [one, other].map(|it| if is_zero(it) { Value::Null } else { it.clone() });
                    found.push(Difference::new(now.step, sign.clone(), path, old, new));
                }
            }
        }
        found
    }

    /// The computed attributes that only the old build's create fills. A `status` depends on when it is read.
    fn unfilled(&self, before: &Record, now: &Record) -> Vec<Difference> {
        let mut found = Vec::new();
        if now.step > 0 || now.occasion != Occasion::Apply {
            return found;
        }
        for (address, new) in now.state.iter().filter(|(address, _)| self.owns(Some(address))) {
            let Some(old) = before.state.get(address) else { continue };
            for path in self.computed.iter().filter(|path| !path.iter().any(|name| name == "status")) {
                if !is_zero(values::at(old, path)) && is_zero(values::at(new, path)) {
                    found.push(Difference::new(now.step, Sign::Unfilled, path.clone(), true.into(), Value::Null));
                }
            }
        }
        found
    }

    fn of_requests(&self, before: &Record, now: &Record) -> Option<Difference> {
        let own = |record: &Record| -> BTreeSet<String> {
            let requests = record.requests.iter().filter(|it| it.succeeded() && self.owns(it.object.as_deref()));
            requests.flat_map(gist).collect()
        };
        let [old, new] = [before, now].map(own);
        (old != new)
            .then(|| Difference::new(now.step, Sign::Requests(now.occasion), Vec::new(), json!(old), json!(new)))
    }
}

/// Each record of the old build with the new build's of the same step and occasion, in that order.
fn pairs<'a>(old: &'a Behaviour, new: &'a Behaviour) -> Vec<(&'a Record, &'a Record)> {
    let find = |behaviour: &'a Behaviour, step, occasion| {
        behaviour.records.iter().find(|record| record.step == step && record.occasion == occasion)
    };
    let mut pairs = Vec::new();
    for record in &old.records {
        let pair = match record.occasion {
            // It is the new build's work, and is held to what the old build plans for its own state.
            Occasion::Handover => find(old, record.step, Occasion::Replan).map(|own| (own, record)),
            occasion => find(new, record.step, occasion).map(|theirs| (record, theirs)),
        };
        pairs.extend(pair);
    }
    pairs.sort_by_key(|(_, now)| (now.step, now.occasion));
    pairs
}

fn of_failures(now: &Record, failures: &[Option<Failure>; 2]) -> Option<Difference> {
    let [old, new] = failures.each_ref().map(|failure| match failure {
        None => Value::Null,
        Some(failure) => json!(failure.kind),
    });
    let error = failures[1].as_ref().map(|failure| failure.message.clone());
    (old != new)
        .then(|| Difference { error, ..Difference::new(now.step, Sign::Failure(now.occasion), Vec::new(), old, new) })
}

fn is_restless(path: &[String]) -> bool {
    let is_at_the_top = |position: usize| path[..position].iter().all(|name| name == "metadata" || name == "object");
    path.iter().enumerate().any(|(position, name)| {
        let follows_metadata = position > 0 && path[position - 1] == "metadata";
        (follows_metadata || is_at_the_top(position)) && RESTLESS.contains(&stem(name).as_str())
    })
}

/// What a request does, apart from the values that the live object shows: how it writes, and for a patch where.
fn gist(request: &Request) -> Vec<String> {
    let Request { method, body, .. } = request;
    let mut gist =
        vec![if method == "DELETE" { format!("{method} {}", body["propagationPolicy"]) } else { method.clone() }];
    gist.extend(
        items(body, "").iter().map(|operation| format!("{} {}", text(operation, "/op"), text(operation, "/path"))),
    );
    gist
}
