//! The findings of `order`, each with what mends it.

use tfconform_core::add_ons::order::{Arrangement, Breach, Flaw, Need, Needed};
use tfconform_core::hcl::Address;
use tfconform_core::invariant::Invariant;
use tfconform_core::modules::target::Target;
use tfconform_core::observation::{Diagnostic, Observations};
use tfconform_core::verdict::excuse::Unchecked;
use tfconform_core::verdict::outcome::Count;
use tfconform_core::verdict::{Finding, ScenarioResult, Whose};

/// `arrangements` has one for each step. A breach is a finding at the first step that has it.
pub(crate) fn add(result: &mut ScenarioResult, observed: &Observations, arrangements: &[Arrangement]) {
    let mut reported: Vec<&Need> = Vec::new();
    let mut has_unexplained = false;
    let mut unchecked = std::collections::BTreeSet::new();
    for (index, (step, arrangement)) in observed.steps.iter().zip(arrangements).enumerate() {
        for breach in &arrangement.breaches {
            if !reported.iter().any(|need| need.is_like(&breach.need)) {
                reported.push(&breach.need);
                result.findings.push(finding(breach, index + 1));
            }
        }
        if !has_unexplained && let Some(error) = &arrangement.unexplained {
            has_unexplained = true;
            result.findings.push(of_a_second_apply(error, index + 1));
        }
        unchecked.extend(arrangement.unchecked.iter().cloned());
        if let Some(survey) = &step.order {
            for need in &survey.left_to_timing {
                unchecked
                    .insert(Unchecked::at(Invariant::Order, &need.resource, "depends_on", &need.reason).inherent());
            }
            if let Some(compared) = &mut result.compared {
                compared.add(Invariant::Order, Count { objects: survey.objects, values: 0 });
            }
        }
    }
    result.unchecked.extend(unchecked);
}

fn of_a_second_apply(error: &Diagnostic, step: usize) -> Finding {
    let subject = error.address.as_deref().unwrap_or("the module");
    let message =
        format!("{subject} fails in the first apply and works in a later one. Make it wait for what its error names");
    Finding {
        resource: error.address.clone(),
        detail: Some(format!("The first apply failed twice in two tries: {}", error.text())),
        whose: Some(Whose::Module),
        ..Finding::new(Invariant::Order, step, "second-apply", message)
    }
}

/// `first` cannot come before the resource, so a further dependency would not help.
fn of_a_circle(need: &Need) -> (&'static str, String) {
    let Need { resource, first, needed, object } = need;
    let (kind, lacking) = match needed {
        Needed::Kind(kind) => ("definition", format!("the definition of the kind {kind}")),
        Needed::Namespace => ("namespace", format!("the namespace {}", object.name)),
        _ => ("object", object.to_string()),
    };
    let message = if resource == first {
        format!(
            "{resource} needs {lacking} before it has made that itself. Make it in a resource that this one depends on"
        )
    } else {
        format!(
            "{resource} needs {lacking}, and {first} makes that only after what needs it, so no apply gets through. \
             Take that dependency off {first}. {}",
            missing_dependency(resource, first)
        )
    };
    (kind, message)
}

fn finding(breach: &Breach, step: usize) -> Finding {
    let Need { resource, first, needed, object } = &breach.need;
    let dependency = missing_dependency(resource, first);
    let (kind, message) = match needed {
        _ if breach.flaw == Flaw::Circle => of_a_circle(&breach.need),
        Needed::Kind(kind) if breach.flaw == Flaw::AtPlan => (
            "two-stages",
            format!(
                "{resource} cannot be planned until {first} has defined the kind {kind}, whatever depends_on says. \
                 Apply in two stages, the first with -target={first}, or make the object with a chart or kubectl_manifest"
            ),
        ),
        _ if breach.flaw == Flaw::AtPlan => (
            "read-too-early",
            format!("{resource} reads {object} in the plan, before {first} has made it. {dependency}"),
        ),
        Needed::Read => {
            ("read-too-early", format!("{resource} can read {object} before {first} has made it. {dependency}"))
        }
        Needed::Namespace => (
            "namespace",
            format!("{resource} fails if {first} has not made the namespace {} yet. {dependency}", object.name),
        ),
        Needed::NamespaceMadeTwice => (
            "namespace-made-twice",
            format!("{first} fails if {resource} has made the namespace {} before it. {dependency}", object.name),
        ),
        Needed::Kind(kind) => {
            ("definition", format!("{resource} fails if {first} has not defined the kind {kind} yet. {dependency}"))
        }
        Needed::Object => ("object", format!("{resource} fails if {first} has not made {object} yet. {dependency}")),
        Needed::Webhook { name, .. } => {
            let remedy = if resource == first {
                "Make the objects that the webhook sees in a post-install hook, or in a resource that depends on this one".to_owned()
            } else if breach.flaw == Flaw::NoWait {
                format!("It depends on {first}, which does not wait for them. Turn on that resource's wait")
            } else {
                dependency
            };
            (
                "webhook",
                format!(
                    "{resource} fails if the webhook {name} is in force before the pods of {first} are ready. {remedy}"
                ),
            )
        }
    };
    let lead = match breach.flaw {
        Flaw::AtPlan => "The first plan failed",
        Flaw::Circle => "Each apply failed",
        Flaw::NoDependency | Flaw::NoWait => "In that order, the apply failed",
    };
    Finding {
        resource: Some(resource.clone()),
        detail: Some(format!("{lead}: {}", breach.error)),
        whose: Some(Whose::Module),
        ..Finding::new(Invariant::Order, step, kind, message)
    }
}

/// What to write, in the innermost module that has both resources in it.
fn missing_dependency(later: &str, earlier: &str) -> String {
    let shared =
        Target::parse(later).zip(Target::parse(earlier)).map_or(0, |(one, other)| one.calls_shared_with(&other));
    let local = |address: &str| match Address::parse(address) {
        Some(parsed) if parsed.modules.len() > shared => format!("module.{}", parsed.modules[shared]),
        Some(parsed) => Address { modules: Vec::new(), ..parsed }.to_string(),
        None => address.to_owned(),
    };
    let later = local(later);
    let earlier = local(earlier);
    if later == earlier {
        format!("The instances of {later} cannot wait for each other, so split it in two and add a depends_on")
    } else {
        format!("Add depends_on = [{earlier}] to {later}")
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    #[rstest]
    #[case("k.a[0]", "k.b", "Add depends_on = [k.b] to k.a")]
    #[case("module.x.k.a", "k.b", "Add depends_on = [k.b] to module.x")]
    #[case("module.x[0].data.k.a", "module.x[0].module.y.k.b", "Add depends_on = [module.y] to data.k.a")]
    #[case("module.x[0].k.a", "module.x[1].k.b", "The instances of module.x cannot")]
    #[case("k.a[0]", "k.a[1]", "The instances of k.a cannot")]
    fn the_dependency_is_one_that_can_be_written(#[case] later: &str, #[case] earlier: &str, #[case] start: &str) {
        let advice = super::missing_dependency(later, earlier);
        assert!(advice.starts_with(start), "{advice}");
    }
}
