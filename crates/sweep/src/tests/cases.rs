//! From a schema to configurations, objects and scenario files.

use std::path::Path;

use proptest::prelude::*;
use rstest::rstest;
use serde_json::json;
use tfconform_core::invariant::Invariant;
use tfconform_core::scenario::Scenario;
use tfconform_core::verdict::Finding;

use super::{built, hints, path, toy};
use crate::case_type::CaseType;
use crate::cases::batch::{Batch, PackedObject, pack};
use crate::cases::build::State;
use crate::cases::case::{Case, CaseKind};
use crate::cases::config::{Body, Item};
use crate::cases::file_name::file_safe;
use crate::cases::generate::Generator;
use crate::cases::scenario_file::ScenarioFile;
use crate::causes::reduce::reproductions;
use crate::schema::hint::Isolation;
use crate::search::candidate::Candidate;
use crate::search::rejection::{Correction, RejectionParser};
use crate::symptom::Symptom;

/// The `spec` of each configuration, on one line.
pub(super) fn specs(bodies: &[Body]) -> Vec<String> {
    let spec = |body: &Body| {
        let hcl = body.resource("toy_pod", "x").split_whitespace().collect::<Vec<_>>().join(" ");
        hcl.split_once("spec ").unwrap().1.strip_suffix(" }").unwrap().replace('"', "")
    };
    bodies.iter().map(spec).collect()
}

#[test]
fn every_optional_field_counts_and_no_other() {
    let paths: Vec<_> = toy().root.optional_paths().iter().map(|path| path.join(".")).collect();
    assert_eq!(
        paths.join(" "),
        "id spec.debug spec.grace spec.labels spec.policy spec.volume spec.volume.disk spec.volume.nfs"
    );
}

#[rstest]
#[case::attribute("spec.debug", ["{ debug = true }", "{}", "{ debug = true }", "{ debug = false }"])]
#[case::sibling_stays("spec.grace", [
    "{ grace = 2 policy = Slow }", "{ policy = Slow }", "{ grace = 2 policy = Slow }", "{ grace = 3 policy = Slow }",
])]
#[case::map("spec.labels", [
    "{ labels = { one = a1 } }", "{}", "{ labels = { one = b1, two = b1 } }", "{ labels = { one = a1 } }",
])]
#[case::last_block_and_one_of_two("spec.volume", [
    "{ volume { disk = a1 name = a1 } }",
    "{}",
    "{ volume { disk = b1 name = b1 } volume { disk = a1 name = a1 } }",
    "{ volume { disk = a1 name = a1 } }",
])]
#[case::alternative_is_swapped("spec.volume.nfs", [
    "{ volume { name = a1 nfs = a1 } }",
    "{ volume { disk = a1 name = a1 } }",
    "{ volume { name = a1 nfs = a1 } }",
    "{ volume { name = a1 nfs = b1 } }",
])]
fn a_field_is_added_changed_and_removed(#[case] field: &str, #[case] expected: [&str; 4]) {
    assert_eq!(specs(&built(field, 1).bodies), expected);
}

#[test]
fn a_revision_goes_up_with_each_change_to_its_attribute() {
    let mut target = toy();
    let hint = &mut target.root.descendant_mut(&path("spec.policy")).unwrap().hint;
    (hint.revised_by, hint.keep) = (Some("grace".to_owned()), Some(true));
    let bodies = Case::new(&path("spec.policy"), CaseKind::Values).build(&target, 1).bodies;
    let first = "{ grace = 1 policy = a1 }";
    assert_eq!(specs(&bodies), [first, first, first, "{ grace = 2 policy = b1 }"]);
}

#[rstest]
#[case::independent(&["spec.debug", "spec.policy"], 1)]
#[case::a_block_each(&["spec.volume.disk", "spec.volume.nfs"], 1)]
#[case::one_needs_the_other(&["spec.grace", "spec.policy"], 2)]
#[case::one_removes_the_others_block(&["spec.volume", "spec.volume.nfs"], 2)]
fn cases_share_an_object_only_if_they_cannot_meet(#[case] fields: &[&str], #[case] objects: usize) {
    assert_eq!(pack(fields.iter().zip(1..).map(|(field, serial)| built(field, serial)).collect()).len(), objects);
}

#[test]
fn a_case_that_affects_the_cluster_runs_alone() {
    let mut cases = vec![built("spec.debug", 1), built("spec.grace", 2), built("spec.policy", 3)];
    let sizes = |cases: &[_]| {
        let batches = Batch::group(cases.iter().cloned().map(PackedObject::of).collect(), false);
        batches.iter().map(Batch::cases).collect::<Vec<_>>()
    };
    assert_eq!(sizes(&cases), [3]);
    cases[0].own = Some(Isolation::Cluster);
    assert_eq!(sizes(&cases), [2, 1]);
}

#[rstest]
#[case::last_block(2, "toy_pod.subject.spec.volume")]
#[case::one_of_two(4, "toy_pod.subject.spec.volume[0]")]
fn a_removal_is_reduced_to_a_create_and_a_remove_step(#[case] step: usize, #[case] removed: &str) {
    let finding = Finding::of_error(Invariant::Removal, step, "");
    let candidate = Candidate { built: built("spec.volume", 9), finding, symptom: Symptom::SilentNonRemoval };
    let shortest = reproductions(&toy(), &path("spec.volume"), &candidate).remove(0).file;
    assert!(shortest.text.ends_with(&format!("  - remove: \"{removed}\"\n")), "{}", shortest.text);
    let scenario = Scenario::parse(Path::new("any.yaml"), &shortest.text).unwrap();
    assert_eq!((scenario.id.as_str(), scenario.steps.len()), ("toy_pod.spec.volume.not-removed", 2));
}

#[rstest]
#[case::server(r#"spec.policy: Unsupported value: "a1": supported values: "Fast", "Slow""#, "spec.policy", json!(["Fast", "Slow"]))]
#[case::provider(r#"expected spec.0.policy to be one of ["Fast" "Slow"], got a1"#, "spec.policy", json!(["Fast", "Slow"]))]
#[case::bound("spec.grace: Invalid value: 2: must be greater than or equal to 600", "spec.grace", json!([601, 600]))]
fn a_rejection_teaches_values(#[case] message: &str, #[case] field: &str, #[case] values: serde_json::Value) {
    let corrections =
        RejectionParser::new().unwrap().corrections(message, &built("spec.grace", 1).bodies[0], &toy().root, &hints());
    assert_eq!(corrections, [Correction::Values { path: path(field), values: values.as_array().unwrap().clone() }]);
}

#[test]
fn a_rejection_teaches_a_missing_sibling() {
    let (mut target, case) = (toy(), Case::new(&path("spec.debug"), CaseKind::Values));
    let body = &case.build(&target, 1).bodies[0];
    for correction in
        RejectionParser::new().unwrap().corrections("spec.policy: Required value", body, &target.root, &hints())
    {
        correction.apply(&mut target.root);
    }
    assert_eq!(specs(&case.build(&target, 1).bodies)[0], "{ debug = true policy = a0 }");
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn any_text_stays_text_in_a_scenario_file(text in r#"([$%{}"\\#:\n\r\t a/]|\u{85}|\u{7f}|\u{2028}|\u{feff}|\PC){0,12}"#) {
        let mut built = built("spec.policy", 1);
        built.bodies = vec![Body([("name".to_owned(), Item::Value(json!({ &text: &text })))].into())];
        let file = ScenarioFile::of_batch(&toy(), &Batch(vec![PackedObject::of(built)]));
        let written = Scenario::parse(Path::new("any.yaml"), &file.text).unwrap().steps.remove(0).written.unwrap();
        let body = hcl_edit::parser::parse_body(&written).unwrap();
        let object = body.blocks().next().unwrap().body.get_attribute("name").unwrap().value.as_object().unwrap();
        prop_assert_eq!(object.iter().next().unwrap().1.expr().as_str(), Some(text.as_str()));
    }

    #[test]
    fn file_names_are_plain_and_distinct(a in "[a./ é]{0,4}", b in "[a./ é]{0,4}") {
        prop_assert!(file_safe(&a).chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c)));
        prop_assert_eq!(file_safe(&a) == file_safe(&b), a == b);
    }
}

#[test]
fn the_first_of_two_blocks_is_removed_and_then_moved_to_the_end() {
    let mut target = toy();
    target.root.descendant_mut(&path("spec.volume")).unwrap().hint.one_of = Some(Vec::new());
    let (with, without) = ("volume { name = a1 nfs = a1 }", "volume { name = b1 }");
    let expected = [vec![with, without], vec![without], vec![with, without], vec![without, with]];
    let built = Case::new(&path("spec.volume.nfs"), CaseKind::Order).build(&target, 1);
    assert_eq!(specs(&built.bodies), expected.map(|blocks| format!("{{ {} }}", blocks.join(" "))));
}

#[test]
fn a_zero_value_is_tried_only_if_asked_for_and_in_one_copy_of_its_field() {
    let kinds = |generator: &mut Generator, case_types: &[CaseType]| {
        let mut target = toy();
        target.case_types.extend(case_types);
        Vec::from_iter(generator.cases(&target, &path("spec.grace")).into_iter().map(|case| case.kind))
    };
    let mut generator = Generator::default();
    assert_eq!(kinds(&mut generator, &[CaseType::Zero]), [CaseKind::Values, CaseKind::Edge(State::Literal(json!(0)))]);
    assert_eq!(kinds(&mut generator, &[CaseType::Zero]), [CaseKind::Values]);
    assert_eq!(kinds(&mut Generator::default(), &[]), [CaseKind::Values]);
}

#[test]
fn a_required_field_that_is_varied_is_never_taken_out() {
    let (mut target, field) = (toy(), path("spec.volume.name"));
    target.root.descendant_mut(&field).unwrap().hint.vary = Some(true);
    assert!(target.root.optional_paths().contains(&field));
    let names = ["a1", "a1", "a1", "b1"].map(|name| format!("{{ volume {{ disk = a1 name = {name} }} }}"));
    assert_eq!(specs(&Case::new(&field, CaseKind::Values).build(&target, 1).bodies), names);
}
