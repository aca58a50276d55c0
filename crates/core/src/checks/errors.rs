//! Whose fault each error of an engine call is. `applies`, `consistent` and `destroy` share this.

use super::check::StepContext;
use crate::error::Fault;
use crate::hcl::instance;
use crate::invariant::Invariant;
use crate::observation::{Call, Diagnostic, Held, PlanKind, Request, StepObservation, WantedKind};
use crate::scenario::{Action, Expect};
use crate::verdict::{Finding, Kind, Situation};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Blame {
    /// The step's `expect.error` foresees it, or an earlier step's did and the configuration is still the same.
    Expected,
    /// The provider reports a request that the step's `fault` failed.
    Injected,
    /// The resource waited for an object that the cluster held back.
    Stalled,
    /// The step's `meanwhile` took the object from under an update, or made it conflict.
    Overtaken,
    /// The provider answered a call with it.
    Provider,
    /// The engine found that an answer of the provider's breaks the plugin protocol.
    Protocol,
    /// The engine raised it about the configuration or the machine, or it is about a kind that nobody defined.
    Engine,
}

/// The errors of a step's own calls. A call in which the provider died has none, since they follow from the crash.
pub(super) fn of_step<'a>(context: &StepContext<'a>) -> Vec<(&'a Diagnostic, Blame)> {
    let calls = context.observed.calls().filter(|call| call.crash.is_none());
    calls
        .flat_map(|call| call.errors().map(move |error| (call, error)))
        .map(|(call, error)| (error, blame(context, call, error)))
        .collect()
}

fn blame(context: &StepContext<'_>, call: &Call, error: &Diagnostic) -> Blame {
    if error.is_protocol_violation() {
        Blame::Protocol
    } else if is_expected(&context.step.expect, context.observed, call, error) || was_expected(context, error) {
        Blame::Expected
    } else if error.from_provider && is_injected(context, error) {
        Blame::Injected
    } else if error.from_provider && is_stalled(context.observed, call, error) {
        Blame::Stalled
    } else if error.from_provider && is_overtaken(context, error) {
        Blame::Overtaken
    } else if undefined_kind(context, error).is_some() {
        Blame::Engine
    } else if error.from_provider || (error.from_utility.is_none() && is_rejected_by_new_schema(context, error)) {
        Blame::Provider
    } else {
        Blame::Engine
    }
}

fn undefined_kind<'a>(context: &StepContext<'a>, error: &Diagnostic) -> Option<&'a WantedKind> {
    context.observed.undefined_kinds.iter().find(|kind| error.from_provider && kind.is_named_in(error))
}

fn is_stalled(observed: &StepObservation, call: &Call, error: &Diagnostic) -> bool {
    let Some(address) = error.address.as_ref().filter(|address| call.unfinished.contains(address)) else {
        return false;
    };
    let is_its = |held: &Held| held.resource.as_ref().is_none_or(|it| it == address && held.told_by.is_some());
    let mut refusals = observed.requests.iter().filter_map(|request| request.refusal.as_ref());
    observed.stall.iter().flat_map(|stall| &stall.held).any(is_its) && !refusals.any(|it| error.text().contains(it))
}

fn is_overtaken(context: &StepContext<'_>, error: &Diagnostic) -> bool {
    let StepObservation { hit_meanwhile: Some(id), plan: Some(plan), requests, .. } = context.observed else {
        return false;
    };
    let Some(owner) = context.earlier().next().and_then(|earlier| earlier.observed.owners.get(id)) else {
        return false;
    };
    let is_gone = matches!(context.step.meanwhile, Some(Action::Delete(_)));
    let conflicts = requests.iter().any(|it| it.status == 409 && it.object == Some(id.to_string()));
    error.address.as_ref() == Some(owner) && plan.kind_of(owner) == PlanKind::Update && (is_gone || conflicts)
}

/// The engine gives no address with an error about a provider's answer, and names the resource only in its text.
pub(super) fn resource_of(context: &StepContext<'_>, error: &Diagnostic) -> Option<String> {
    error.address.clone().or_else(|| instance::first_in(&error.detail, &context.scenario.resource_types()))
}

fn is_injected(context: &StepContext<'_>, error: &Diagnostic) -> bool {
    let owners = || context.all.steps.iter().take(context.index + 1).flat_map(|step| &step.owners);
    // A create or a list has no owner yet, and a data source may read another resource's object.
    let may_be_about = |request: &Request| {
        let mut of_object = owners().filter(|(id, _)| request.object == Some(id.to_string())).peekable();
        request.method == "GET"
            || of_object.peek().is_none()
            || of_object.any(|(_, owner)| error.address.as_ref().is_none_or(|it| it == owner))
    };
    let (injected, real): (Vec<_>, Vec<_>) = context.observed.requests.iter().partition(|request| request.injected);
    let tells_a_real_refusal = real.iter().filter_map(|it| it.refusal.as_ref()).any(|it| error.text().contains(it));
    injected.into_iter().any(may_be_about) && !tells_a_real_refusal
}

fn is_expected(expect: &Expect, observed: &StepObservation, call: &Call, error: &Diagnostic) -> bool {
    let Some(pattern) = &expect.error else { return false };
    // A provider may report one refused request as several errors about the resource.
    let tells_the_same_refusal = |other: &Diagnostic| {
        error.address.is_some()
            && (&other.address, other.from_provider) == (&error.address, error.from_provider)
            && observed.requests.iter().any(|request| !request.succeeded())
    };
    call.errors().any(|other| pattern.is_match(&other.text()) && (other == error || tells_the_same_refusal(other)))
}

/// Whether a step that only plans repeats an error that was expected of this very configuration.
fn was_expected(context: &StepContext<'_>, error: &Diagnostic) -> bool {
    let mut same_config = context.earlier().take_while(|earlier| earlier.step.config == context.step.config);
    !context.step.action.sets_config()
        && same_config.any(|earlier| {
            let had_it = |call: &Call| {
                call.errors().any(|it| it == error && is_expected(&earlier.step.expect, earlier.observed, call, it))
            };
            earlier.observed.calls().any(had_it)
        })
}

/// After a `provider` step only the provider has changed, so a configuration that no longer fits is its doing.
fn is_rejected_by_new_schema(context: &StepContext<'_>, error: &Diagnostic) -> bool {
    let last_calls = context.earlier().find(|earlier| earlier.observed.calls().next().is_some());
    matches!(context.step.action, Action::Provider(_))
        && error.has_range
        && last_calls.is_some_and(|earlier| earlier.observed.calls().all(Call::succeeded))
}

pub(super) fn finding(context: &StepContext<'_>, invariant: Invariant, error: &Diagnostic) -> Finding {
    Finding {
        resource: error.address.clone(),
        detail: Some(error.text()).filter(|text| text.contains('\n')),
        ..Finding::of_error(invariant, context.index + 1, error.text().lines().next().unwrap_or_default())
    }
}

/// The crash, or else each error that is the provider's, in a call that an optional check made.
pub(super) fn of_provider(
    context: &StepContext<'_>,
    invariant: Invariant,
    situation: &Situation,
    call: &Call,
) -> Vec<Finding> {
    let found = match &call.crash {
        Some(crash) => {
            vec![Finding {
                detail: Some(crash.clone()),
                ..context.finding(invariant, Kind::CRASH, "the provider crashed")
            }]
        }
        None => once_each(call.errors().filter(|it| it.blames_provider()).map(|error| {
            let named = resource_of(context, error).filter(|_| error.is_protocol_violation());
            Finding { resource: error.address.clone().or(named), ..finding(context, invariant, error) }
        })),
    };
    found.into_iter().map(|finding| finding.within(situation)).collect()
}

/// Keeps one finding for each resource and attribute. The engine reports in the order in which resources finish.
pub(super) fn once_each(findings: impl IntoIterator<Item = Finding>) -> Vec<Finding> {
    let mut found = Vec::from_iter(findings);
    found.sort_by_key(|finding| (finding.resource.clone(), finding.path.clone(), finding.message.clone()));
    found.dedup_by(|a, b| (&a.resource, &a.path) == (&b.resource, &b.path));
    found
}

pub(super) fn on_twin() -> Situation {
    Situation::new("fresh-create", "on a fresh create of this step's configuration: ")
}

pub(super) fn on_destroy() -> Situation {
    Situation::new(Kind::ON_DESTROY, "during destroy: ")
}

/// Why there is no verdict on a step in which `create_before_destroy` had a resource make its own object again.
pub(super) fn clash_with_itself(context: &StepContext<'_>) -> Option<Fault> {
    let (observed, earlier) = (context.observed, context.earlier().next()?.observed);
    let clashes = |address: &&String| {
        let own: Vec<_> = earlier.objects_of(address).map(ToString::to_string).collect();
        let is_about_own = |request: &&Request| request.object.as_ref().is_some_and(|object| own.contains(object));
        let has_failed = observed.change.iter().flat_map(Call::errors).any(|it| it.address.as_ref() == Some(address));
        match observed.requests.iter().find(is_about_own) {
            Some(first) => first.method != "DELETE" && (first.succeeded() || first.status == 409),
            // The provider has looked, and has found the name taken.
            None => has_failed && observed.requests.iter().all(Request::succeeded),
        }
    };
    let replaced =
        observed.plan.iter().flat_map(|plan| &plan.values).filter(|it| it.change.actions == ["create", "delete"]);
    let address = replaced.map(|it| &it.address).find(clashes).filter(|_| context.step.expect.error.is_none())?;
    Some(Fault::Scenario(format!(
        "at {}, create_before_destroy makes the new {address} while the old one still has its name, which no provider can do",
        context.step.place
    )))
}

/// Why there is no verdict after an error that no provider under test gave.
pub(super) fn not_the_provider_s(context: &StepContext<'_>, error: &Diagnostic) -> Fault {
    let text = error.line();
    if let Some(kind) = undefined_kind(context, error) {
        Fault::Scenario(format!(
            "the step at {} needs {kind}, which the cluster does not serve; correct it, or give its definition under `setup:`",
            context.step.place
        ))
    } else if let Some(provider) = &error.from_utility {
        Fault::Utility { provider: provider.clone(), error: text }
    } else if error.has_range {
        Fault::Configuration { place: context.step.place.to_string(), error: text }
    } else {
        Fault::Engine(text)
    }
}

/// Whether a call of the step failed in a way that the step neither expects nor waives.
pub(super) fn end_the_scenario(context: &StepContext<'_>) -> bool {
    let counts = |invariant| !context.step.waive.contains_key(&invariant);
    let errors = of_step(context);
    let has = |wanted| errors.iter().any(|(_, blame)| *blame == wanted);
    clash_with_itself(context).is_some()
        || (context.observed.calls().any(|call| call.crash.is_some()) && counts(Invariant::NoCrash))
        || (has(Blame::Protocol) && counts(Invariant::Consistent))
        || (has(Blame::Provider) && counts(Invariant::Applies))
        || (has(Blame::Engine) && !has(Blame::Provider) && !has(Blame::Protocol))
}
