//! Which refused creates are the provider's fault.

use rstest::rstest;
use serde_json::{Value, json};
use tfconform_core::invariant::Invariant;
use tfconform_core::verdict::Finding;

use super::{path, toy};
use crate::case_type::CaseType;
use crate::cases::case::{Case, CaseKind};
use crate::cases::target::Target;
use crate::search::outcome::ObjectOutcome;
use crate::search::rejection::RejectionParser;
use crate::search::unusable;

fn target() -> Target {
    let mut target = toy();
    target.case_types.extend(CaseType::ALL);
    target
}

fn is_unusable(target: &Target, field: &str, status: u16, named: &str, spec: &Value) -> bool {
    let refusal = format!("Toy \"subject\" is invalid: {named}: no");
    let request = json!({"method": "POST", "url": "/", "status": status, "body": {"spec": spec}, "refusal": refusal});
    let requests = vec![serde_json::from_value(request).unwrap()];
    let findings = vec![Finding { requests, ..Finding::of_error(Invariant::Applies, 1, "") }];
    let built = Case::new(&path(field), CaseKind::Values).build(target, 1);
    let observed = ObjectOutcome { findings, ..ObjectOutcome::default() };
    unusable::candidate(target, &RejectionParser::new().unwrap(), &built, &observed).is_some()
}

#[rstest]
#[case::the_value_is_dropped(422, "spec.policy", json!({}), true)]
#[case::the_value_is_emptied(422, "spec.policy", json!({"policy": ""}), true)]
#[case::the_value_is_sent(422, "spec.policy", json!({"policy": "a1"}), false)]
#[case::the_configuration_lacks_it_too(422, "spec.grace", json!({"policy": "a1"}), false)]
#[case::the_request_has_no_such_place(422, "spec.policy", json!(null), false)]
#[case::the_object_is_not_what_is_refused(403, "spec.policy", json!({}), false)]
fn a_refusal_counts_only_for_a_value_that_was_not_sent(
    #[case] status: u16,
    #[case] named: &str,
    #[case] spec: Value,
    #[case] expected: bool,
) {
    assert_eq!(is_unusable(&target(), "spec.policy", status, named, &spec), expected);
}

#[test]
fn it_is_a_skip_in_a_sweep_without_that_kind_of_case() {
    assert!(!is_unusable(&toy(), "spec.policy", 422, "spec.policy", &json!({})));
}

#[rstest]
fn an_alternative_to_a_required_field_cannot_be_used(#[values(true, false)] is_required: bool) {
    let mut target = target();
    target.root.descendant_mut(&path("spec.volume.disk")).unwrap().required = is_required;
    assert_eq!(is_unusable(&target, "spec.volume.nfs", 422, "spec.volumes[0]", &json!({})), is_required);
}
