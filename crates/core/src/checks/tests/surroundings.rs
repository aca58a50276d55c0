//! A leftover that is planted in a recorded healthy run is found whatever surrounds it, and nothing else is.

use proptest::prelude::*;
use serde_json::{Value, json};

use super::recorded;
use super::recorded::judge_steps;
use crate::invariant::Invariant;
use crate::object::foreign::Edit;
use crate::observation::{Observations, Snapshot};
use crate::scenario::Scenario;

/// Its second step updates a Deployment and has a twin.
const HEALTHY: &str = "healthy-update";
const VALUE: &str = "registry";

/// Something that has nothing to do with the leftover, although it may name its field or its value.
#[derive(Clone, Debug)]
enum Surrounding {
    /// Someone else writes the live object in one of the steps.
    Patch {
        step: usize,
        patch: Value,
    },
    /// A webhook writes the live object and the twin.
    Webhook(Value),
    /// The configuration has an annotation, which the twin has too.
    Annotation(&'static str, &'static str),
    Waiver {
        step: usize,
        invariant: Invariant,
    },
    Comment,
}

fn patches() -> impl Strategy<Value = Value> {
    prop::sample::select(vec![
        json!({"metadata": {"labels": {"imagePullSecrets": VALUE}}}),
        json!({"metadata": {"finalizers": ["test.example/hold"]}}),
        json!({"spec": {"paused": true}}),
        json!({"spec": {"template": {"spec": {"schedulerName": VALUE}}}}),
        json!({"spec": {"template": {"spec": {"tolerations": [{"key": VALUE}]}}}}),
        json!({"spec": {"template": {"metadata": {"annotations": {"nodePort": "30080"}}}}}),
    ])
}

fn surroundings() -> impl Strategy<Value = Vec<Surrounding>> {
    let annotations = vec![("helm.sh/hook", "test"), ("note", VALUE), ("deployment.kubernetes.io/revision", "7")];
    let waivable = vec![Invariant::ZeroDiff, Invariant::InPlace, Invariant::Destroy, Invariant::Applies];
    let one = prop_oneof![
        (0..2_usize, patches()).prop_map(|(step, patch)| Surrounding::Patch { step, patch }),
        patches().prop_map(Surrounding::Webhook),
        prop::sample::select(annotations).prop_map(|(key, value)| Surrounding::Annotation(key, value)),
        (0..2_usize, prop::sample::select(waivable))
            .prop_map(|(step, invariant)| Surrounding::Waiver { step, invariant }),
        prop::sample::select(vec![Invariant::Removal, Invariant::Update])
            .prop_map(|invariant| Surrounding::Waiver { step: 0, invariant }),
        Just(Surrounding::Comment),
    ];
    prop::collection::vec(one, 0..6)
}

fn leftovers() -> impl Strategy<Value = (&'static str, Value)> {
    prop::sample::select(vec![
        (
            "/spec/template/spec/imagePullSecrets",
            json!({"spec": {"template": {"spec": {"imagePullSecrets": [{"name": VALUE}]}}}}),
        ),
        ("/spec/template/spec/hostPID", json!({"spec": {"template": {"spec": {"hostPID": true}}}})),
        ("/spec/template/spec/affinity", json!({"spec": {"template": {"spec": {"affinity": {}}}}})),
        ("/spec/selector/matchLabels/old", json!({"spec": {"selector": {"matchLabels": {"old": VALUE}}}})),
    ])
}

/// Merges a patch into the only object, and returns that as an edit.
fn merge(objects: &mut Snapshot, patch: &Value) -> Edit {
    let object = objects.values_mut().next().unwrap();
    let before = object.clone();
    json_patch::merge(object, patch);
    Edit { before, after: object.clone() }
}

fn surround(surroundings: &[Surrounding], observed: &mut Observations) -> Scenario {
    let has_comment = surroundings.iter().any(|it| matches!(it, Surrounding::Comment));
    let comment = if has_comment {
        format!("# imagePullSecrets {VALUE} hostPID true finalizers helm.sh/hook\n")
    } else {
        String::new()
    };
    let mut scenario = recorded::scenario(&(comment + &recorded::text(HEALTHY)));
    let [first, second] = &mut observed.steps[..] else { panic!("the recorded run should have two steps") };
    for surrounding in surroundings {
        match surrounding {
            Surrounding::Patch { step, patch } => {
                let edit = merge(&mut second.live, patch);
                if *step == 0 { first.edits.push(merge(&mut first.live, patch)) } else { second.edits.push(edit) }
            }
            Surrounding::Webhook(patch) => {
                second.edits.push(merge(&mut second.live, patch));
                second.twins.iter_mut().for_each(|twin| twin.edits.push(merge(&mut twin.objects, patch)));
            }
            Surrounding::Annotation(key, value) => {
                let all =
                    second.twins.iter_mut().map(|twin| &mut twin.objects).chain([&mut first.live, &mut second.live]);
                all.for_each(|objects| _ = merge(objects, &json!({"metadata": {"annotations": {*key: value}}})));
            }
            Surrounding::Waiver { step, invariant } => {
                _ = scenario.steps[*step].waive.insert(*invariant, VALUE.to_owned())
            }
            Surrounding::Comment => {}
        }
    }
    scenario
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 96, ..crate::seeded() })]

    #[test]
    fn a_healthy_run_stays_healthy(surroundings in surroundings()) {
        let mut observed = recorded::observations(HEALTHY);
        let judgement = judge_steps(&surround(&surroundings, &mut observed), &observed);
        prop_assert!(judgement.findings.is_empty() && judgement.inconclusive.is_none(), "{judgement:#?}");
    }

    #[test]
    fn a_planted_leftover_is_found(surroundings in surroundings(), (path, leftover) in leftovers(), comes_first: bool) {
        let mut observed = recorded::observations(HEALTHY);
        if comes_first {
            observed.steps.iter_mut().for_each(|step| _ = merge(&mut step.live, &leftover));
        }
        let scenario = surround(&surroundings, &mut observed);
        merge(&mut observed.steps[1].live, &leftover);
        let found: Vec<_> = judge_steps(&scenario, &observed).findings.into_iter().map(|it| (it.step, it.path.map(String::from))).collect();
        prop_assert_eq!(found, [(2, Some(path.to_owned()))]);
    }
}
