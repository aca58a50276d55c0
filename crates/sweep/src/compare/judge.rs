//! Decides what a difference is, from what the real engine showed with both builds. This does no I/O.

use std::collections::BTreeMap;

use serde_json::json;
use tfconform_core::executor::JobReport;
use tfconform_core::invariant::{Checks, Invariant};
use tfconform_core::object::diff::overlaps;
use tfconform_core::object::{items, text};
use tfconform_core::observation::{Call, Diagnostic, Observations, Occasion, PlanKind, StepObservation};
use tfconform_core::verdict::{Finding, Kind, Location, ScenarioResult};

use super::difference::{Difference, Sign, in_words, is_same_fault, is_same_finding, path_of};
use super::trial::Trial;
use crate::schema::path::stem;

/// A difference in the smallest trial that shows it.
pub(super) struct Shown<'a> {
    pub trial: &'a Trial,
    pub difference: &'a Difference,
}

impl Shown<'_> {
    /// The optional checks that judge it. Only `faithful` can tell that the old build's create was wrong.
    pub fn checks(&self) -> Checks {
        self.difference.sign.check().into_iter().chain(self.is_of_a_create().then_some(Invariant::Faithful)).collect()
    }

    /// Whether it may follow from what the builds send in a create.
    fn is_of_a_create(&self) -> bool {
        matches!(self.difference.sign, Sign::Objects(Occasion::Apply) | Sign::Unfilled | Sign::Plan(Occasion::Handover))
    }

    /// Whether the provider of a run said that it cannot make the move.
    pub fn refuses_the_move(&self, run: &Observations) -> bool {
        let step = self.difference.step;
        let plan = run.steps.get(step).and_then(|step| step.plan.as_ref());
        self.trial.moves_at(step) && plan.is_some_and(Call::refuses_the_move)
    }

    /// A move that only the new build makes is like a new field, so its findings are regressions unless the old build
    /// has them before the move. Returns the message of the first.
    pub fn blame_the_move(&self, old: &ScenarioResult, new: &mut ScenarioResult) -> Option<String> {
        let step = self.difference.step;
        let mut first = None;
        for finding in new.findings.iter_mut().filter(|it| it.step > step) {
            if !old.findings.iter().any(|it| it.step <= step && is_same_fault(it, finding)) {
                finding.known = None;
                first.get_or_insert_with(|| finding.message.clone());
            }
        }
        first
    }

    /// Whether a finding is about this difference, and not about something else that its trial shows.
    pub fn is_about(&self, finding: &Finding) -> bool {
        let found_at = path_of(finding);
        if found_at.is_empty() {
            return self.is_at_the_same_moment(finding);
        }
        let is_alike = |path: &[String]| {
            let is_nested = path.iter().zip(&found_at).all(|(one, other)| stem(one) == stem(other));
            !path.is_empty() && (is_nested || path.last().map(|it| stem(it)) == found_at.last().map(|it| stem(it)))
        };
        // What the base has wrong shows at the first step, so a later one is about the change.
        let is_of_the_change = self.difference.step > 0 && finding.step == self.difference.step + 1;
        let is_of_a_field = self.trial.columns.iter().any(|column| is_alike(&column.path));
        is_alike(&self.difference.path)
            || (is_of_the_change && !finding.invariant.is_optional())
            || (is_of_a_field && !matches!(self.difference.sign, Sign::Objects(_)) && !self.is_of_a_create())
    }

    /// A finding with no path is about the whole object, so only its moment ties it to the difference.
    fn is_at_the_same_moment(&self, finding: &Finding) -> bool {
        let Some(occasion) = self.difference.sign.occasion() else { return true };
        // Only the checks that judge the difference have run.
        if finding.invariant.is_optional() {
            return true;
        }
        let is_of_the_destroy = finding.invariant == Invariant::Destroy || finding.kind.is_of_the_destroy();
        match occasion {
            Occasion::Destroy | Occasion::FailedDestroy | Occasion::Deleted => is_of_the_destroy,
            _ => !is_of_the_destroy && finding.step == self.difference.step + 1,
        }
    }

    /// Whether the old build has a finding about the difference that the new one lacks.
    pub fn mends(&self, old: &ScenarioResult, new: &ScenarioResult) -> bool {
        // No repair calls for a crash, or for an error on the old build's state.
        let rejects_old_state =
            self.difference.sign == Sign::Failure(Occasion::Handover) && self.difference.old.is_null();
        if self.difference.is_a_new_crash() || rejects_old_state {
            return false;
        }
        let is_gone = |finding: &&Finding| !new.findings.iter().any(|other| is_same_finding(finding, other));
        old.findings.iter().filter(is_gone).any(|finding| self.is_about(finding))
    }

    /// The finding, if the old build reports that the API server rejects a write, and the new build reports success.
    pub fn swallowed_error(&self, old: &Observations, new: &JobReport) -> Option<Finding> {
        let Difference { step, sign, old: failure, new: success, .. } = self.difference;
        if *sign != Sign::Failure(Occasion::Apply) || *failure != json!(Kind::ERROR) || !success.is_null() {
            return None;
        }
        let before = old.steps.get(*step)?;
        let now = new.observed.steps.get(*step)?;
        if lasting_refusal(before).is_none() || !now.change.as_ref()?.succeeded() {
            return None;
        }
        let refusal = lasting_refusal(now)?;
        // A provider is right to pass over an error if the object is then as it was configured.
        let shows_harm = |it: &&Finding| it.invariant == Invariant::ZeroDiff || it.invariant.uses_twin();
        let unsettled = new.result.findings.iter().filter(shows_harm).find(|it| it.step == step + 1)?;
        let message = "an apply succeeds although the API server rejects its request, which the old build reports";
        let mut finding = Finding::new(Invariant::Applies, step + 1, "error-swallowed", message);
        finding.resource.clone_from(&unsettled.resource);
        finding.detail = Some(refusal.clone());
        Some(finding)
    }

    /// The pointer that the old build's update patches, if the new build plans the same and patches nothing there.
    pub fn unsent(&self, old: &Observations, new: &Observations) -> Option<String> {
        let Difference { step, sign, place, .. } = self.difference;
        if *sign != Sign::Objects(Occasion::Apply) {
            return None;
        }
        let (_, pointer) = place.as_ref()?;
        let [before, now] = [old.steps.get(*step)?, new.steps.get(*step)?];
        let writes_otherwise = now.requests.iter().any(|it| it.method != "GET" && !it.body.is_array());
        let is_patched = patched(now).any(|path| overlaps(path, pointer));
        if now.plan.as_ref()?.kind() != PlanKind::Update || writes_otherwise || is_patched {
            return None;
        }
        patched(before).find(|path| overlaps(path, pointer)).map(str::to_owned)
    }

    /// Whether the new build only trades the old one's error for a wrong result, which is no fix.
    pub fn is_wrong_in_another_way(&self, old: &ScenarioResult, new: &ScenarioResult) -> bool {
        let is_new = |finding: &&Finding| !old.findings.iter().any(|other| is_same_finding(finding, other));
        let is_at_the_error = |finding: &Finding| old.progress.ended_at == Some(finding.step) && self.is_about(finding);
        new.findings.iter().filter(is_new).any(is_at_the_error)
    }

    /// Takes out of the new build's findings those that are not to make it a regression by themselves.
    pub fn narrow(&self, new: &mut ScenarioResult, enabled: &Checks) {
        // A value that a build sends unasked is a default, and a change of default is for `compatible` to report.
        let is_a_default = |it: &Finding| it.invariant == Invariant::Faithful && it.expected.is_null();
        let is_of_objects = matches!(self.difference.sign, Sign::Objects(_)) || self.is_of_a_create();
        new.findings.retain(|it| enabled.includes(it.invariant) && !(is_of_objects && is_a_default(it)));
    }

    /// Whether the new build's validation rejects a configuration that the old build applies.
    pub fn is_newly_invalid(&self, new: &Observations) -> bool {
        let is_of_validation = |error: &Diagnostic| error.is_from_validation || !error.blames_provider();
        let plan = new.steps.get(self.difference.step).and_then(|step| step.plan.as_ref());
        self.difference.sign == Sign::Failure(Occasion::Apply)
            && self.difference.old.is_null()
            && plan.is_some_and(|plan| plan.crash.is_none() && !plan.succeeded() && plan.errors().all(is_of_validation))
    }

    /// The finding of `compatible` or `no-crash`, if the difference is one that a user of the old build would meet.
    pub fn incompatibility(&self, resource: &str) -> Option<Finding> {
        let Difference { step, sign, path, place, old, new, error, is_only_read } = self.difference;
        let occasion = sign.occasion()?;
        let is_promised = match occasion {
            Occasion::Apply | Occasion::Destroy | Occasion::Handover => true,
            // A plan that is no longer empty is a finding of `zero-diff`, and one that now is needs no report.
            Occasion::Replan => matches!(sign, Sign::Failure(_)),
            Occasion::Deleted => matches!(sign, Sign::Failure(_)) || *old == json!(PlanKind::Create),
            // Elsewhere `drift` says which of the builds is right. It does not know what a setting asks for.
            Occasion::Drift => self.trial.has_settings(),
            // A value that the old build lacked breaks nobody.
            Occasion::DataSource => *is_only_read && !old.is_null(),
            _ => false,
        };
        let when = in_words(occasion);
        let [old_action, new_action] = [old, new].map(|action| action.as_str().unwrap_or("none"));
        let first_line = error.as_deref().and_then(|text| text.lines().next()).unwrap_or_default();
        let is_crash = self.difference.is_a_new_crash();
        let (kind, message) = match (sign, place) {
            _ if is_crash => (Kind::CRASH, format!("the provider died in {when}: {first_line}")),
            _ if !is_promised => return None,
            (Sign::Unfilled, _) => {
                ("unfilled".into(), format!("a create leaves {} empty, which the old build fills", path.join(".")))
            }
            (Sign::State(_), _) if *is_only_read => {
                (Kind::WRONG_VALUE, format!("{when} gives other {} than with the old build", path.join(".")))
            }
            (Sign::Failure(_), _) if old.is_null() => {
                (Kind::ERROR, format!("{when} fails, and does not with the old build: {first_line}"))
            }
            (Sign::Plan(Occasion::Handover), _) => {
                ("old-state".into(), format!("the old build's state gives a plan that is not empty: {new_action}"))
            }
            (Sign::Plan(_), _) if old != new => {
                ("other-action".into(), format!("{when} plans {new_action}, where the old build plans {old_action}"))
            }
            (Sign::Objects(_), Some((object, _))) => {
                let what = path.last().map_or("objects".to_owned(), |name| format!("{name} on {object}"));
                (Kind::WRONG_VALUE, format!("{when} leaves other {what} than with the old build"))
            }
            _ => return None,
        };
        let invariant = if is_crash { Invariant::NoCrash } else { Invariant::Compatible };
        let mut finding = Finding::new(invariant, step + 1, kind, message);
        finding.resource = Some(resource.to_owned());
        finding.detail.clone_from(error);
        finding.path = Location::of(&path.join("."));
        if let Some((object, pointer)) = place {
            finding.object = Some(object.clone());
            finding.path = Location::of(pointer);
        }
        if place.is_some() || *is_only_read {
            finding.expected = old.clone();
            finding.actual = new.clone();
        }
        Some(finding)
    }
}

/// The API server's answer to a write that it rejected, and that no later write to the same object made up for.
fn lasting_refusal(step: &StepObservation) -> Option<&String> {
    let mut last_writes = BTreeMap::new();
    for request in step.requests.iter().filter(|request| request.method != "GET") {
        last_writes.insert(request.object.as_deref().or(request.url.split('?').next()), request);
    }
    last_writes.into_values().find_map(|request| request.refusal.as_ref())
}

/// The pointers in the JSON patches of a step.
fn patched(step: &StepObservation) -> impl Iterator<Item = &str> {
    step.requests.iter().flat_map(|request| items(&request.body, "")).map(|operation| text(operation, "/path"))
}
