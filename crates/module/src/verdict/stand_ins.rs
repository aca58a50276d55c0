//! Keeps what rests on a stand-in from counting as checked, and from being blamed on the provider.

use std::collections::BTreeSet;

use tfconform_core::hcl::Address;
use tfconform_core::invariant::Invariant;
use tfconform_core::modules::stand_in::{Replaced, StandIn};
use tfconform_core::observation::Observations;
use tfconform_core::verdict::excuse::{Rule, Unchecked};
use tfconform_core::verdict::outcome::Ending;
use tfconform_core::verdict::{Finding, ScenarioResult, Whose};

use super::excuses::excuse;

/// Stands for every field of an object.
const WHOLE_OBJECT: &str = "/";

pub(crate) fn of(observed: &Observations) -> BTreeSet<StandIn> {
    observed.steps.iter().flat_map(|step| step.stand_ins.iter().cloned()).collect()
}

pub(super) fn account_for(result: &mut ScenarioResult, observed: &Observations) {
    let mut unchecked = BTreeSet::new();
    for stand_in in of(observed) {
        for resource in &stand_in.resources {
            match stand_in.of {
                Replaced::Webhook => {
                    let reason =
                        format!("{stand_in} is a stand-in, so what the real one refuses or changes was not tried");
                    unchecked.insert(Unchecked::at(Invariant::Applies, resource, WHOLE_OBJECT, reason).by_cluster());
                }
                Replaced::Kind => {
                    let reason =
                        format!("{stand_in} is a stand-in, so its real schema was not tried; give it with --setup");
                    unchecked.insert(Unchecked::at(Invariant::Applies, resource, WHOLE_OBJECT, &reason));
                    let checks = set_aside(result, resource, &stand_in, observed);
                    unchecked.extend(checks.into_iter().map(|check| Unchecked::new(check, Some(resource), &reason)));
                }
                Replaced::Api | Replaced::StorageClass | Replaced::Sleep | Replaced::Repository => {}
            }
        }
    }
    result.unchecked.extend(unchecked);
}

/// A provider treats a kind without a schema in other ways than the real one. Returns the checks that found something.
fn set_aside(
    result: &mut ScenarioResult,
    resource: &str,
    stand_in: &StandIn,
    observed: &Observations,
) -> BTreeSet<Invariant> {
    let rests_on_it = |it: &Finding| {
        it.resource.as_deref() == Some(resource)
            && is_about_the_kind(it, &stand_in.name, observed)
            && it.whose == Some(Whose::Provider)
            && it.invariant != Invariant::NoCrash
    };
    if let Some(fatal) = result.findings.iter().find(|it| rests_on_it(it) && it.invariant.is_fatal()) {
        let reason = format!("{resource} fails with a stand-in for {stand_in}; give the real definition with --setup");
        result.ending = Ending::NotApplicable(format!("{reason}\n{}", fatal.message));
    }
    let checks = result.findings.iter().filter(|it| rests_on_it(it)).map(|it| it.invariant).collect();
    excuse(result, Rule::StandIn, &format!("It may come from the stand-in for {stand_in}."), rests_on_it);
    checks
}

/// A release has objects of other kinds too, so only a finding that names its object can be about this `Kind.group`.
fn is_about_the_kind(finding: &Finding, name: &str, observed: &Observations) -> bool {
    let Some(object) = &finding.object else {
        return finding
            .resource
            .as_deref()
            .and_then(Address::parse)
            .is_some_and(|it| it.resource_type != "helm_release");
    };
    let mut ids = observed.steps.iter().flat_map(|step| step.live.keys()).filter(|id| id.to_string() == *object);
    // A finding names its object without the group, so the live objects have to tell two kinds of one name apart.
    object.split('/').next() == name.split('.').next() && ids.all(|id| id.qualified_kind() == name)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::json;
    use tfconform_core::verdict::Outcome;

    use super::*;

    #[rstest]
    #[case(Some("Queue/shop/q"), Outcome::Pass)]
    #[case(Some("Deployment/shop/q"), Outcome::Fail)]
    #[case(None, Outcome::Fail)]
    fn the_other_objects_of_a_release_are_judged(#[case] object: Option<&str>, #[case] outcome: Outcome) {
        let stand_in = json!({"for": "kind", "name": "Queue.a.example", "resources": ["helm_release.r"]});
        let observed = serde_json::from_value(json!({"steps": [{"stand_ins": [stand_in]}]})).unwrap();
        let finding = Finding {
            resource: Some("helm_release.r".into()),
            object: object.map(str::to_owned),
            whose: Some(Whose::Provider),
            ..Finding::of_error(Invariant::Removal, 1, "no")
        };
        let mut result = ScenarioResult { findings: vec![finding], ..ScenarioResult::default() };
        account_for(&mut result, &observed);
        assert_eq!(result.outcome(), outcome);
    }

    #[rstest]
    #[case("k.other", Invariant::Removal, Whose::Provider, Outcome::Fail)]
    #[case("k.queue", Invariant::ZeroDiff, Whose::Module, Outcome::Fail)]
    #[case("k.queue", Invariant::NoCrash, Whose::Provider, Outcome::Fail)]
    #[case("k.queue", Invariant::Removal, Whose::Provider, Outcome::Pass)]
    #[case("k.queue", Invariant::Consistent, Whose::Provider, Outcome::Skip)]
    fn only_what_a_schema_could_change_is_set_aside(
        #[case] resource: &str,
        #[case] check: Invariant,
        #[case] whose: Whose,
        #[case] outcome: Outcome,
    ) {
        let stand_in = json!({"for": "kind", "name": "Queue.a.example", "resources": ["k.queue"]});
        let observed = serde_json::from_value(json!({"steps": [{"stand_ins": [stand_in]}]})).unwrap();
        let finding =
            Finding { resource: Some(resource.into()), whose: Some(whose), ..Finding::of_error(check, 1, "no") };
        let mut result = ScenarioResult { findings: vec![finding], ..ScenarioResult::default() };
        account_for(&mut result, &observed);
        assert_eq!(result.outcome(), outcome);
        assert_eq!(result.unchecked.iter().any(|it| it.check == check), outcome != Outcome::Fail);
    }
}
