//! From what happened to an object to coverage, candidates and findings.

use rstest::rstest;
use serde_json::{Value, json};
use tfconform_core::invariant::Invariant;
use tfconform_core::observation::PlanKind;
use tfconform_core::verdict::Finding;

use super::{built, hints, path, toy};
use crate::cases::batch::{Batch, PackedObject};
use crate::cases::case::{Case, CaseKind};
use crate::search::candidate::excuse;
use crate::search::coverage::{FieldStatus, TargetCoverage};
use crate::search::outcome::{BatchOutcome, Change, ObjectOutcome, Step, Stop, StopKind};
use crate::search::rejection::RejectionParser;
use crate::search::review::{Review, review};
use crate::search::rounds::TargetSearch;
use crate::symptom::Symptom;

/// Four updates, each of which changed the live object at these paths.
fn changing(paths: &[&str]) -> ObjectOutcome {
    let changed =
        paths.iter().map(|path| Change { path: path.to_string(), had_value: true, value: Some(true.into()) }).collect();
    ObjectOutcome {
        steps: vec![Step { plan: PlanKind::Update, refuses_the_move: false, forced: Vec::new(), changed }; 4],
        ..ObjectOutcome::default()
    }
}

fn leftover(path: &str, actual: Value) -> Finding {
    Finding { path: Some(path.into()), actual, ..Finding::of_error(Invariant::Removal, 2, "") }
}

fn stopped(step: usize, kind: StopKind) -> BatchOutcome {
    BatchOutcome::Stopped(vec![ObjectOutcome {
        findings: vec![Finding::of_error(Invariant::Applies, step + 1, "no")],
        stop: Some(Stop { step, kind, message: "no".to_owned(), refused: crate::CaseEnding::RefusedByProvider }),
        ..changing(&[])
    }])
}

/// Explores `fields` of the toy, whose base is healthy, with `run` in the place of the runner.
fn explore(fields: &[&str], run: impl Fn(&Batch) -> BatchOutcome) -> TargetCoverage {
    let (hints, parser) = (hints(), RejectionParser::new().unwrap());
    let paths: Vec<_> = fields.iter().map(|field| path(field)).collect();
    let cases = paths.iter().map(|path| Case::new(path, CaseKind::Values)).collect();
    let mut search =
        TargetSearch::new(toy(), TargetCoverage::new(&toy(), &paths, true), cases, Vec::new(), &hints, &parser);
    while let round @ [_, ..] = search.round(usize::MAX).as_slice() {
        for batch in round {
            let is_base = batch.0[0].cases[0].case.kind == CaseKind::Base;
            search
                .absorb(batch.clone(), if is_base { BatchOutcome::Finished(vec![changing(&[])]) } else { run(batch) });
        }
    }
    search.coverage
}

fn holds(batch: &Batch, text: &str) -> bool {
    batch.modules("toy_pod").concat().contains(text)
}

#[test]
fn a_field_is_not_credited_with_its_neighbours_effect() {
    let coverage = explore(&["spec.debug", "spec.policy"], |batch| {
        let paths: &[&str] = if holds(batch, "debug") { &["/spec/debug"] } else { &[] };
        BatchOutcome::Finished(vec![changing(paths); batch.0.len()])
    });
    assert_eq!(coverage.fields[&path("spec.debug")], FieldStatus::Exercised);
    assert_eq!(coverage.main_reason(), Some("applied, but the live object did not change"));
}

#[test]
fn a_fault_costs_its_own_case_and_is_no_candidate() {
    let coverage = explore(&["spec.debug", "spec.grace", "spec.labels"], |batch| match holds(batch, "grace") {
        true => BatchOutcome::Unexplained("timed out".to_owned()),
        false => BatchOutcome::Finished(vec![changing(&["/spec/debug", "/spec/labels/one"]); batch.0.len()]),
    });
    assert_eq!((coverage.exercised(), coverage.candidates.len()), (2, 0));
    assert_eq!(coverage.faults, [("toy_pod.spec.grace".to_owned(), "timed out".to_owned())]);
}

#[test]
fn a_value_refused_on_a_fresh_create_is_a_skip() {
    let coverage = explore(&["spec.policy"], |_| stopped(0, StopKind::Refused));
    assert_eq!((coverage.main_reason(), coverage.candidates.len()), (Some("rejected on a fresh create: no"), 0));
}

#[rstest]
#[case::valid(true, &[Symptom::FailedUpdate])]
#[case::invalid(false, &[])]
fn a_failed_update_counts_only_if_a_fresh_create_works(#[case] is_valid: bool, #[case] expected: &[Symptom]) {
    let coverage = explore(&["spec.grace"], |batch| {
        let modules = batch.modules("toy_pod");
        match modules.iter().position(|module| module.contains("grace = 3")) {
            Some(0) if !is_valid => stopped(0, StopKind::Refused),
            Some(step @ 1..) => stopped(step, StopKind::UpdateFailed),
            _ => BatchOutcome::Finished(vec![changing(&["/spec/grace"])]),
        }
    });
    assert_eq!(coverage.candidates.iter().map(|it| it.symptom).collect::<Vec<_>>(), expected);
}

#[test]
fn a_failed_update_whose_fresh_create_fails_too_proves_only_that() {
    let coverage = explore(&["spec.grace"], |batch| match batch.modules("toy_pod").len() {
        1 => stopped(0, StopKind::Broke),
        _ => stopped(3, StopKind::UpdateFailed),
    });
    let found = coverage.candidates.iter().map(|it| (it.symptom, it.finding.step, it.is_unproven()));
    assert_eq!(Vec::from_iter(found), [(Symptom::FailedCreate, 4, false), (Symptom::FailedUpdate, 4, true)]);
}

#[test]
fn in_a_shared_object_a_finding_goes_to_its_owner_or_splits_the_object() {
    let pack = PackedObject::together(vec![built("spec.volume.disk", 1), built("spec.volume.nfs", 2)]).unwrap();
    let candidates = |at: &str| {
        let observed = ObjectOutcome { findings: vec![leftover(at, json!("a"))], ..changing(&[]) };
        let count = |review| if let Review::Settled(settled) = review { settled.candidates.len() } else { 0 };
        review(&pack, &observed, &[]).map(|reviews| reviews.into_iter().map(count).collect::<Vec<_>>())
    };
    assert_eq!(candidates("/spec/volumes/1/nfs"), Some(vec![0, 1]));
    assert_eq!(candidates("/spec/elsewhere"), None);
}

#[test]
fn a_neighbours_replacement_proves_nothing_about_an_update() {
    let pack = PackedObject::together(vec![built("spec.debug", 1), built("spec.policy", 2)]).unwrap();
    let mut observed = changing(&["/spec/debug", "/spec/policy"]);
    (observed.steps[1].plan, observed.steps[1].forced) = (PlanKind::Replace, vec!["spec.0.policy".to_owned()]);
    assert!(matches!(review(&pack, &observed, &[]).unwrap()[..], [Review::Hidden(_), Review::Settled(_)]));
}

#[rstest]
#[case::the_rules_value("/spec/debug", json!(false), true)]
#[case::another_value("/spec/debug", json!(true), false)]
#[case::another_place("/spec/other", json!(false), false)]
#[case::more_than_the_rule_covers("/spec", json!({"debug": false, "grace": 2}), false)]
fn a_leftover_is_excused_only_by_its_rule(#[case] at: &str, #[case] actual: Value, #[case] expected: bool) {
    assert_eq!(excuse(&leftover(at, actual), &hints().equivalent).is_some(), expected);
}
