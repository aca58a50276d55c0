//! What the optional checks say about recorded runs, and how they judge when those are altered.

use rstest::rstest;
use serde_json::json;

use super::recorded::{experiments, judge_steps, judged, observations, scenario, text};
use crate::checks::optional::recovery::FaultedRun;
use crate::checks::optional::{Experiments, drift, recovery, upgrade, wait};
use crate::checks::{Judgement, judge};
use crate::invariant::Invariant;
use crate::object::diff::keys;
use crate::observation::{Call, Diagnostic, PlanKind, PlannedChange};
use crate::verdict::excuse::Rule;

const HEALTHY: &str = "healthy-with-every-check";

/// Judges a recorded run after an edit to what the optional checks saw.
fn altered(name: &str, edit: impl FnOnce(&mut Experiments)) -> Judgement {
    let mut observed = observations(name);
    let mut experiments = experiments(name);
    observed.checks = Invariant::OPTIONAL.into_iter().collect();
    edit(&mut experiments);
    judge(&scenario(&text(name)), &observed, &experiments)
}

fn faulted_run(experiments: &mut Experiments, step: usize) -> &mut FaultedRun {
    match &mut experiments.recovery.iter_mut().find(|entry| entry.step == step).unwrap().run {
        recovery::Run::Faulted(run) => run,
        other => panic!("{other:?}"),
    }
}

fn messages(judgement: &Judgement) -> String {
    judgement.findings.iter().map(|finding| finding.message.as_str()).collect::<Vec<_>>().join("\n")
}

#[rstest]
#[case("faithful", 0, "/containers/0/securityContext/runAsNonRoot", "makes another object")]
#[case("faithful", 1, "/spec/storageClassName", "makes another object")]
#[case("drift", 0, "/securityContext/allowPrivilegeEscalation", "planned no change")]
#[case("import", 0, "binary_data", "Forces replacement")]
#[case("import", 1, "/data/key", "did not read it")]
#[case("neighbours", 0, "/metadata/labels/neighbour.kubernetes.io~1tfconform", "did not show")]
#[case("recovery-denied", 0, "/data/one", "/configmaps/a was answered with 400.\nThe provider said: ")]
#[case("recovery-denied", 0, "/data/one", "held kubectl_manifest.a.\nThe next plan showed no change")]
#[case("recovery-refresh", 1, "", "reported no error.\nThe state then did not hold helm_release.web")]
#[case("recovery-lost-create", 0, "", "was lost")]
fn a_finding_explains_itself(#[case] name: &str, #[case] at: usize, #[case] path: &str, #[case] detail: &str) {
    let finding = &judged(name).findings[at];
    assert!(finding.path.as_deref().unwrap_or_default().ends_with(path), "{finding:#?}");
    assert!(finding.detail.as_ref().unwrap().contains(detail), "{finding:#?}");
}

#[test]
fn a_create_shows_its_protobuf_as_json() {
    let finding = &judged("faithful").findings[0];
    assert_eq!(finding.requests[0].body.pointer(finding.path.as_ref().unwrap()), Some(&json!(false)));
}

#[rstest]
#[case("faithful", Rule::Equivalent, Some("/spec/resources/requests/storage"))]
#[case(HEALTHY, Rule::TerraformOnly, Some("manifest"))]
#[case("drift", Rule::IgnoreChanges, Some("/spec/replicas"))]
#[case("faults-survived", Rule::InjectedFault, None)]
#[case("faults-survived", Rule::Pending, Some("data.two"))]
fn what_is_set_aside_has_its_rule(#[case] name: &str, #[case] rule: Rule, #[case] path: Option<&str>) {
    let excused = judged(name).excused;
    assert!(excused.iter().any(|it| (it.rule, it.path.as_deref()) == (rule, path)), "{excused:#?}");
}

#[rstest]
#[case(true, "the next apply does not restore it")]
#[case(false, "")]
fn drift_that_stays_counts_unless_the_server_refuses_the_way_back(#[case] is_reversible: bool, #[case] said: &str) {
    let judgement = altered(HEALTHY, |experiments| {
        experiments.drift.retain(|entry| matches!(entry.run, drift::Run::Round(_)));
        experiments.drift.truncate(1);
        let drift::Run::Round(drift::DriftRound { drifts, .. }) = &mut experiments.drift[0].run else { panic!() };
        drifts.truncate(1);
        (drifts[0].live, drifts[0].is_reversible) = (json!("other"), is_reversible);
    });
    assert!(messages(&judgement).ends_with(said) && judgement.findings.len() == usize::from(is_reversible));
}

#[test]
fn a_neighbour_s_value_may_go_if_the_plan_showed_it() {
    let judgement = altered("neighbours", |experiments| {
        for entry in &mut experiments.neighbours {
            entry.run.added.retain(|added| !added.is_late && added.field.pointer.starts_with("/metadata/labels/"));
            for added in &entry.run.added {
                let key = keys(&added.field.pointer).pop().unwrap();
                entry.run.updates[0].prior["metadata"][0]["labels"][key] = added.field.value.clone();
            }
        }
    });
    assert!(judgement.findings.is_empty() && judgement.excused.iter().any(|it| it.rule == Rule::Planned));
}

#[test]
fn a_failed_request_that_is_neither_retried_nor_reported_is_found() {
    let judgement = altered("faults-survived", |experiments| {
        let apply = faulted_run(experiments, 3).faulted[0].applied.apply.as_mut().unwrap();
        (apply.finished, apply.diagnostics) = (std::mem::take(&mut apply.unfinished), Vec::new());
    });
    assert!(
        messages(&judgement).ends_with("succeeds, although a request failed and was not retried"),
        "{judgement:#?}"
    );
}

#[test]
fn an_apply_that_fails_without_a_fault_too_is_not_held_against_recovery() {
    let judgement =
        altered("recovery-lost-create", |experiments| faulted_run(experiments, 0).end.controls = vec![None]);
    assert!(judgement.findings.iter().all(|it| it.invariant != Invariant::Recovery));
    assert_eq!(judgement.unchecked[0].check, Invariant::Recovery);
}

#[test]
fn a_fault_does_not_excuse_the_error_of_another_resource() {
    let mut observed = observations("faults-survived");
    let error =
        Diagnostic { summary: "no".into(), address: Some("other.b".into()), from_provider: true, ..Default::default() };
    observed.steps[3].change.as_mut().unwrap().diagnostics.push(error);
    assert_eq!(messages(&judge_steps(&scenario(&text("faults-survived")), &observed)), "no");
}

#[rstest]
#[case(PlanKind::Update, "")]
#[case(PlanKind::Replace, "the plan after an upgrade from old@1.0.0 would replace a.b")]
fn an_upgrade_is_not_blamed_for_a_plan_that_the_earlier_provider_gives_too(#[case] kind: PlanKind, #[case] said: &str) {
    let plan =
        |kind| Call { changes: vec![PlannedChange { address: "a.b".into(), kind, ordered: false }], ..Call::default() };
    let from = "old@1.0.0".to_owned();
    let resources = vec!["a.b".to_owned()];
    let run = upgrade::Run { from, resources, plan: plan(kind), earlier_plan: Some(plan(PlanKind::Update)) };
    let judgement = altered(HEALTHY, |experiments| experiments.record(0, run));
    assert_eq!((messages(&judgement).as_str(), judgement.upgrades[0].action), (said, kind));
}

#[test]
fn what_is_lost_in_an_update_without_the_thing_that_made_it_fail_is_found() {
    let judgement = altered("neighbours-apart", |experiments| {
        let [_, apart] = &mut experiments.neighbours[..] else { panic!("one more update is enough") };
        let apart = &mut apart.run;
        assert!(apart.applied.succeeded() && apart.added.iter().all(|it| !it.is_late));
        for object in apart.after.values_mut() {
            object["metadata"]["finalizers"] = json!([]);
        }
    });
    assert!(messages(&judgement).ends_with("removes the finalizer from ConfigMap/default/a"), "{judgement:#?}");
}

#[test]
fn a_plan_that_still_has_the_change_after_a_failed_wait_is_right() {
    let mut observed = observations("wait-forgotten");
    observed.steps[3].replans = observed.steps[2].plan.iter().cloned().collect();
    assert_eq!(messages(&judge_steps(&scenario(&text("wait-forgotten")), &observed)), "");
}

#[rstest]
#[case::ready(0, "", true)]
#[case::not_ready(2, "", false)]
#[case::waits_for_something_else(0, "wait_for {}", false)]
fn an_update_hangs_only_if_it_has_nothing_to_wait_for(
    #[case] objects_at: usize,
    #[case] block: &str,
    #[case] hangs: bool,
) {
    let scenario = scenario(&text("wait-forgotten").replace("timeouts {", &format!("{block}\n        timeouts {{")));
    let mut observed = observations("wait-forgotten");
    let objects = observed.steps[objects_at].live.clone();
    observed.steps.truncate(2);
    observed.destroy = None;
    let attributes = json!({"wait_for_rollout": true});
    let hang = wait::hang(
        &scenario,
        &observed,
        &wait::AtWork {
            address: "kubernetes_deployment_v1.web",
            attributes: &attributes,
            objects: &objects,
            requests: &[],
        },
    );
    observed.hangs.extend(hang);
    let found: Vec<_> = judge_steps(&scenario, &observed).findings.iter().map(|it| (it.invariant, it.step)).collect();
    assert_eq!(found, hangs.then_some((Invariant::Wait, 3)).as_slice());
}

#[rstest]
#[case::ready(0, "web", true)]
#[case::not_ready(2, "web", false)]
#[case::of_another_resource(0, "other", false)]
fn a_create_hangs_only_if_the_object_that_it_wrote_is_ready(
    #[case] at: usize,
    #[case] name: &str,
    #[case] hangs: bool,
) {
    let steps = observations("wait-forgotten").steps;
    let at_work = wait::AtWork {
        address: "kubernetes_deployment_v1.web",
        attributes: &json!({"wait_for_rollout": true, "metadata": [{"name": name}]}),
        objects: &steps[at].live,
        requests: &steps[0].requests,
    };
    assert_eq!(wait::hang(&scenario(&text("wait-forgotten")), &Default::default(), &at_work).is_some(), hangs);
}
