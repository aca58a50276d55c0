//! Sweeps of a stand-in provider in which one mistake shows in several kinds of case, checks or types.

use rstest::rstest;
use serde_json::{Value, json};
use tfconform_core::input::yaml::Document;
use tfconform_core::invariant::{Checks, Invariant};
use tfconform_core::verdict::Finding;
use tfconform_core::verdict::excuse::Unchecked;

use super::stand_in::{StandIn, blank, ids, optional, single};
use crate::causes::groups::SeparateIds;
use crate::{CaseType, Selection, SweepResult};

const HINTS: &str = r#"
resources:
  - { type: toy_pod, base: &base { spec: { name: "{name}" } } }
  - { type: toy_job, base: *base }
fields:
  - { at: spec, independent: true }
  - { at: windows, needs: [account, domain], valid_without: [account, domain] }
"#;

fn schema() -> Value {
    let attributes =
        |names: [&str; 2]| json!({"attributes": {names[0]: optional("string"), names[1]: optional("string")}});
    let blocks = json!({
        "inner": single(0, attributes(["left", "right"])),
        "fixed": single(0, attributes(["class", "driver"])), "disk": single(0, attributes(["kind", "uri"])),
        "windows": single(0, attributes(["account", "domain"])),
    });
    let attributes = json!({
        "name": {"type": "string", "required": true}, "host": {"type": "string", "optional": true, "computed": true},
        "indexed": optional("bool"), "retries": optional("number"),
        "paused": optional("bool"), "legacy": optional("string"), "recent": optional("string"),
    });
    let spec = single(1, json!({"attributes": attributes, "block_types": blocks}));
    let r#type =
        json!({"block": {"attributes": {"labels": optional(json!(["map", "string"]))}, "block_types": {"spec": spec}}});
    json!({"toy_pod": r#type, "toy_job": r#type})
}

fn findings(checks: &Checks, before: Option<&str>, after: &str) -> Vec<Finding> {
    let at = |invariant, path: &str| Finding { path: Some(path.into()), ..Finding::of_error(invariant, 0, "") };
    let (has, had) = (|text: &str| after.contains(text), |text: &str| before.is_some_and(|it| it.contains(text)));
    let all = [
        // A computed value stays, whether it is taken out or made empty. A create does not send an empty one.
        (had("host = \"a") && (!has("host") || has("host = \"\"")), at(Invariant::Removal, "/spec/host")),
        (has("host = \"\""), at(Invariant::Faithful, "/spec/host")),
        // It is never read back.
        (has("paused = true"), at(Invariant::ZeroDiff, "spec[0].paused")),
        (has("paused = false"), at(Invariant::Drift, "/spec/paused")),
        // A block with no value in it is read back as absent.
        (
            has("inner") && has("left = \"\"") || has("inner {\n    }") || has("inner {}"),
            at(Invariant::ZeroDiff, "spec[0].inner[0]"),
        ),
        (has("windows") && !(has("account") && has("domain")), Finding::of_error(Invariant::Applies, 0, "")),
        (before.is_some() && !had("labels") && has("labels"), at(Invariant::Neighbours, "/labels/theirs")),
        // No update can change what is in it.
        (
            before.is_some_and(|it| it != after) && has("fixed") && had("fixed"),
            Finding::of_error(Invariant::Applies, 0, "no update"),
        ),
        // The object has it under another name.
        (has("disk"), at(Invariant::Faithful, "/spec/volume/format")),
        // Either makes the provider send a third.
        (has("indexed") || has("retries"), at(Invariant::Faithful, "/spec/recent")),
        (has("legacy"), at(Invariant::Upgrade, "spec[0].legacy")),
    ];
    let is_on = |check: Invariant| !check.is_optional() || checks.includes(check);
    // An earlier provider that cannot apply a configuration leaves nothing to upgrade.
    let is_made = |check| check != Invariant::Upgrade || !has("recent");
    all.into_iter()
        .filter(|(shows, it)| *shows && is_on(it.invariant) && is_made(it.invariant))
        .map(|it| it.1)
        .collect()
}

const PROVIDER: StandIn = StandIn {
    workers: 1,
    schema,
    findings,
    unchecked: |_, text| {
        let reason = "the earlier provider lacks it".to_owned();
        text.contains("recent").then_some(Unchecked::new(Invariant::Upgrade, None, reason))
    },
};

fn sweep(field: &str, known: &[&str]) -> SweepResult {
    let mut selection = Selection::parse(&[], &[], &[Document::new("hints", HINTS)]).unwrap();
    selection.fields.push(field.to_owned().try_into().unwrap());
    (selection.case_types, selection.checks) =
        (CaseType::ALL.into(), Checks::all().iter().chain([Invariant::Upgrade]).collect());
    PROVIDER.sweep(
        &selection,
        None,
        &SeparateIds { known: known.iter().map(ToString::to_string).collect(), ..Default::default() },
    )
}

#[rstest]
#[case::a_zero_and_another_cause("host", &["toy_pod.spec.host.zero-faithful", "toy_pod.spec.host.not-removed"])]
#[case::an_optional_check("paused", &["toy_pod.spec.paused.never-settles"])]
#[case::a_zero_in_an_empty_block("inner.left", &["toy_pod.spec.inner.empty-never-settles"])]
#[case::the_children_of_one_block("domain", &["toy_pod.spec.windows.account.needs-optional"])]
#[case::one_error("toy_pod.**.driver", &["toy_pod.spec.fixed.update-fails"])]
#[case::a_value_with_no_field("disk.uri", &["toy_pod.spec.disk.faithful"])]
#[case::the_value_of_a_third_field("toy_pod.spec.indexed|retries", &["toy_pod.spec.recent.faithful"])]
#[case::a_map_of_every_type("labels", &["toy_pod.labels.neighbours"])]
#[case::that_map_in_a_later_type("toy_job.labels", &["toy_pod.labels.neighbours"])]
fn what_follows_from_a_cause_is_no_finding_of_its_own(#[case] field: &str, #[case] expected: &[&str]) {
    assert_eq!(ids(&sweep(field, &[])), expected);
}

#[rstest]
#[case("paused", "toy_pod.spec.paused.zero-drift")]
#[case("recent", "toy_pod.spec.recent.faithful")]
#[case("labels", "toy_job.labels.neighbours")]
#[case("legacy", "toy_job.spec.legacy.upgrade")]
fn a_known_failure_keeps_its_id(#[case] field: &str, #[case] id: &str) {
    let result = sweep(field, &[id]);
    assert!(ids(&result).contains(&id), "{:?}", ids(&result));
    assert_eq!(result.fixed(&blank()), []);
}

#[test]
fn a_field_that_an_earlier_provider_lacks_costs_only_its_own_check() {
    let result = sweep("toy_pod.spec.legacy|recent", &[]);
    assert_eq!(ids(&result), ["toy_pod.spec.legacy.upgrade"]);
    let reasons = Vec::from_iter(result.unchecked().map(|it| it.reason));
    assert_eq!(reasons, ["for toy_pod.spec.recent: the earlier provider lacks it"]);
}

#[test]
fn the_checks_of_a_create_are_made_on_the_first_type_that_is_asked_for() {
    let left_out = |field| Vec::from_iter(sweep(field, &[]).unchecked().filter_map(|it| it.resource));
    assert_eq!(left_out("legacy"), ["toy_job"; 5]);
    assert_eq!(left_out("toy_job.spec.legacy"), [""; 0]);
}

#[rstest]
#[case(4, 5)]
#[case(5, 1)]
fn a_type_that_reads_nothing_back_has_one_finding(#[case] required: usize, #[case] findings: usize) {
    const NAMES: [&str; 6] = ["aa", "bb", "cc", "dd", "ee", "extra"];
    let provider = StandIn {
        schema: || json!({"toy": {"block": {"attributes": Value::from_iter(NAMES.map(|it| (it, optional("string"))))}}}),
        findings: |checks, _, text| {
            let unread = NAMES.iter().filter(|name| checks.includes(Invariant::Drift) && text.contains(*name));
            unread
                .map(|name| Finding {
                    path: Some(format!("/{name}").into()),
                    ..Finding::of_error(Invariant::Drift, 0, "")
                })
                .collect()
        },
        ..PROVIDER
    };
    let base = Value::from_iter(NAMES[..required].iter().map(|name| (*name, "x")));
    let hints = json!({"resources": [{"type": "toy", "base": base}]}).to_string();
    let mut selection = Selection::parse(&[], &[], &[Document::new("hints", &hints)]).unwrap();
    (selection.fields, selection.checks) = (vec!["extra".to_owned().try_into().unwrap()], Checks::all());
    let result = provider.sweep(&selection, None, &SeparateIds::default());
    assert_eq!(ids(&result).len(), findings, "{:?}", ids(&result));
}
