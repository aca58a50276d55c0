//! `faithful`: a create sends each configured value, and nothing that matters beyond its plan.
//!
//! Where the request and the plan differ, the API server decides: both go to it as dry runs.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::created::Created;
use super::form::{About, Needs, Seen};
use crate::checks::check::{Report, StepContext, field_name, with_requests};
use crate::fields::Mapped;
use crate::invariant::Invariant;
use crate::object::diff::{ancestors, differences, is_within, overlaps, put, take};
use crate::object::volatile::{Provenance, steady};
use crate::object::{ObjectId, is_zero, leaves, plain};
use crate::observation::FieldValue;
use crate::plan::attribute::ResourceValues;
use crate::rules::Rules;
use crate::verdict::excuse::{Rule, Unchecked};
use crate::verdict::{Finding, Kind};
use serde::{Deserialize, Serialize};

pub(super) const ABOUT: About = About {
    symptom: "not created as planned",
    sides: ["live", "planned"],
    needs: Needs::Create,
    looks_at_updates: false,
};

/// The dry runs for one fresh create.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Run {
    pub questions: Vec<Question>,
}

/// A place where a create differs from its plan, with what the API server says about that.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Question {
    /// Its value is the configured one, or null if the provider added something by itself.
    #[serde(flatten)]
    pub field: FieldValue,
    pub sent: Value,
    pub live: Value,
    pub answer: DryRun,
}

/// What the API server makes of the provider's request and of the request that the plan promised.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum DryRun {
    Accepted {
        as_sent: Value,
        as_planned: Value,
    },
    /// It refuses the promised request, with this message.
    Refused(String),
    /// It refuses the provider's own request too.
    Unknown(String),
}

/// The dry runs that one object needs.
pub struct Requests {
    pub object: ObjectId,
    pub as_sent: Value,
    /// Each place where the plan differs, with the request that follows the plan in that one place.
    pub as_planned: Vec<(FieldValue, Value)>,
}

/// Compares a fresh create with its plan, and returns what has to be asked.
pub fn dry_runs(created: &Created) -> Vec<Requests> {
    let mut all = Vec::new();
    for (resource, configured) in created.configured(Invariant::Faithful, &mut Report::default()) {
        let planned = created.mapper().map(resource, &resource.planned).unwrap_or_default().values;
        for (id, live) in &created.objects {
            let [configured, planned] = [&configured.values, &planned]
                .map(|all| all.iter().filter(|it| it.field.object == *id).collect::<Vec<_>>());
            let name = id.to_string();
            let writes: Vec<_> =
                created.requests.iter().filter(|it| it.succeeded() && it.object.as_ref() == Some(&name)).collect();
            let create = writes.first().filter(|it| it.created() && it.body.is_object()).map(|it| &it.body);
            // What several requests did shows only in the object.
            let as_sent = create.filter(|_| writes.len() == 1).cloned().unwrap_or_else(|| without_volatile(live, live));
            let mut as_planned = unsent(&configured, &as_sent);
            if let Some(create) = create.filter(|_| !configured.is_empty()) {
                let without = |pointer: String| {
                    let mut request = as_sent.clone();
                    take(&mut request, &pointer);
                    // It may be another way to send a configured value, as a Secret's `stringData` is.
                    for it in configured.iter().filter(|it| it.is_live && as_sent.pointer(&it.field.pointer).is_none())
                    {
                        put(&mut request, &it.field.pointer, it.field.value.clone());
                    }
                    (FieldValue { pointer, ..whole(resource, "", id) }, request)
                };
                as_planned.extend(unplanned(&configured, &planned, create).into_iter().map(without));
            }
            all.extend((!as_planned.is_empty()).then(|| Requests { object: id.clone(), as_sent, as_planned }));
        }
    }
    all
}

fn whole(resource: &ResourceValues, attribute: &str, object: &ObjectId) -> FieldValue {
    FieldValue {
        resource: resource.address.clone(),
        attribute: attribute.to_owned(),
        object: object.clone(),
        pointer: String::new(),
        value: Value::Null,
    }
}

/// Leaves out what differs between any two creations, unless it is among the values of `chosen_by`.
pub fn without_volatile(object: &Value, chosen_by: &Value) -> Value {
    let chosen = leaves(chosen_by).into_iter().map(|(_, leaf)| plain(leaf)).collect();
    steady(object, &Provenance { chosen, ..Provenance::default() }).unwrap_or_default()
}

/// The configured values that are not live. Those in a block that the request lacks make one question.
fn unsent(configured: &[&Mapped], sent: &Value) -> Vec<(FieldValue, Value)> {
    let mut groups: BTreeMap<&str, Vec<&FieldValue>> = BTreeMap::new();
    for field in configured.iter().filter(|it| !it.is_live).map(|it| &it.field) {
        let top = ancestors(&field.pointer).find(|pointer| sent.pointer(pointer).is_none());
        groups.entry(top.unwrap_or(&field.pointer)).or_default().push(field);
    }
    let question = |(top, fields): (&str, Vec<&FieldValue>)| {
        let mut request = sent.clone();
        fields.iter().for_each(|field| put(&mut request, &field.pointer, field.value.clone()));
        let field = match fields[..] {
            [only] => only.clone(),
            _ => {
                let first = *fields.iter().find(|it| !is_zero(&it.value)).or(fields.first())?;
                let value = request.pointer(top).unwrap_or(&first.value).clone();
                FieldValue { pointer: top.to_owned(), value, ..first.clone() }
            }
        };
        Some((field, request))
    };
    groups.into_iter().filter_map(question).collect()
}

/// The parts of a request that neither the configuration nor the plan accounts for.
fn unplanned(configured: &[&Mapped], planned: &[&Mapped], sent: &Value) -> Vec<String> {
    let sent_as_planned =
        planned.iter().filter(|it| it.is_live || sent.pointer(&it.field.pointer) == Some(&it.field.value));
    let shown: Vec<_> = configured.iter().chain(sent_as_planned).map(|it| &it.field).collect();
    let is_shown = |pointer: &str| shown.iter().any(|it| is_within(&it.pointer, pointer));
    let (steady, mut found) = (without_volatile(sent, sent), Vec::new());
    for (pointer, _) in leaves(&steady).into_iter().filter(|(_, leaf)| !leaf.is_null()) {
        let is_inside_a_value = shown.iter().any(|it| !it.value.is_object() && overlaps(&it.pointer, &pointer));
        let top = ancestors(&pointer).find(|above| !is_shown(above)).map(str::to_owned);
        found.extend(top.filter(|top| !is_inside_a_value && !matches!(top.as_str(), "/apiVersion" | "/kind")));
    }
    found.dedup();
    found
}

pub(super) fn judge(context: &StepContext<'_>, seen: Seen<'_, Run>, report: &mut Report) {
    for (created, run) in seen.on_creates() {
        judge_objects(context, created, report);
        judge_questions(context, created, &run.questions, report);
    }
}

/// Counts what is compared, and finds each manifest that led to no object.
fn judge_objects(context: &StepContext<'_>, created: &Created, report: &mut Report) {
    for (resource, configured) in created.configured(Invariant::Faithful, report) {
        let objects: BTreeSet<_> = configured.values.iter().map(|it| &it.field.object).collect();
        report.count(Invariant::Faithful, objects.len(), configured.values.len());
        for (attribute, id) in &configured.missing {
            let message = format!("{attribute} describes {id}, and the provider never made it");
            let field = whole(resource, attribute, id);
            let found = context.finding_at(Invariant::Faithful, Kind::MISSING_OBJECT, &field, message);
            let detail = Some("The apply succeeded without a warning, and sent no request for it.".to_owned());
            report.findings.push(Finding { detail, ..found });
        }
    }
}

fn judge_questions(context: &StepContext<'_>, created: &Created, questions: &[Question], report: &mut Report) {
    for question in questions {
        let (Question { field, answer, sent, .. }, rules) = (question, &context.all.rules);
        let finding = with_requests(finding(context, question), &created.requests);
        match answer {
            DryRun::Accepted { as_sent, as_planned } => {
                // The server may expand a value that means nothing into its documented defaults.
                let added = rules.equivalent(as_sent, &field.pointer, sent).filter(|_| field.value.is_null());
                match added.or_else(|| equivalence(rules, as_sent, as_planned)) {
                    Some(reason) => report.excuse(finding, Rule::Equivalent, reason),
                    None => report.findings.push(finding),
                }
            }
            DryRun::Refused(_) if field.value.is_null() => {
                report.excuse(finding, Rule::Equivalent, "The API server refuses the object without it.");
            }
            DryRun::Refused(_) if leaves(&field.value).iter().all(|(_, leaf)| is_zero(leaf)) => {
                report.excuse(
                    finding,
                    Rule::Equivalent,
                    "The API server refuses this empty value, so it stands for none.",
                );
            }
            DryRun::Refused(cause) | DryRun::Unknown(cause) => {
                let reason = format!("the API server refused the dry run: {cause}");
                report.unchecked.push(Unchecked::at(Invariant::Faithful, &field.resource, &field.pointer, reason));
            }
        }
    }
}

/// Why the two objects mean the same, if they do.
fn equivalence<'a>(rules: &'a Rules, one: &Value, other: &Value) -> Option<&'a str> {
    let mut reason = "The API server makes the same object of both.";
    for difference in differences(one, other) {
        let (object, extra) = match (&difference.actual, &difference.expected) {
            (Some(extra), None) => (one, extra),
            (None, Some(extra)) => (other, extra),
            _ => return None,
        };
        for (below, leaf) in leaves(extra) {
            reason = rules.equivalent(object, &format!("{}{below}", difference.path), leaf)?;
        }
    }
    Some(reason)
}

fn finding(context: &StepContext<'_>, Question { field, sent, live, .. }: &Question) -> Finding {
    let FieldValue { attribute, object, pointer, value, .. } = field;
    let message = match (value.is_null(), sent.is_null()) {
        (true, _) => format!("the provider sets {} on {object}, and the plan did not show it", field_name(pointer)),
        (false, true) => format!("{attribute} is never sent to {object}"),
        (false, false) => format!("{attribute} is sent to {object} with another value"),
    };
    let detail = "In a dry run, the API server makes another object of what was planned.".to_owned();
    let found = context.finding_at(Invariant::Faithful, Kind::WRONG_VALUE, field, message);
    Finding { actual: live.clone(), expected: value.clone(), detail: Some(detail), ..found }
}
