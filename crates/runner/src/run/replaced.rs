//! The resources that a step replaced. A replacement ends in a fresh create, so a search need not make their twins.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use tfconform_core::object::ObjectId;
use tfconform_core::observation::{PlanKind, Snapshot, StepObservation};

#[derive(Default)]
pub(super) struct Replaced {
    pub addresses: Vec<String>,
    pub objects: Snapshot,
}

impl Replaced {
    /// Leaves out a resource that may have kept something from before the step, since only a twin can show that.
    pub fn of(step: &StepObservation, writers: &BTreeMap<ObjectId, BTreeSet<String>>) -> Self {
        let mut replaced = Self::default();
        if step.live.keys().any(|id| writers.contains_key(id) && !step.owners.contains_key(id)) {
            return replaced;
        }
        let is_new =
            |object: &Value| step.before.values().all(|old| old["metadata"]["uid"] != object["metadata"]["uid"]);
        for change in step.plan.iter().flat_map(|plan| &plan.changes).filter(|it| it.kind == PlanKind::Replace) {
            let own: Vec<_> = step.live.iter().filter(|(id, _)| step.owners.get(id) == Some(&change.address)).collect();
            if !own.is_empty() && own.iter().all(|(_, object)| is_new(object)) {
                replaced.addresses.push(change.address.clone());
                replaced.objects.extend(own.into_iter().map(|(id, object)| (id.clone(), object.clone())));
            }
        }
        replaced
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::json;
    use tfconform_core::observation::{Call, PlannedChange};

    use super::*;

    /// Each live object is its name, its uid and its owner. Only the uid `old` was there before.
    #[rstest]
    #[case::made_anew(PlanKind::Replace, &[("a", "new", Some("x.a")), ("b", "old", Some("x.b"))], &["a"])]
    #[case::by_an_update(PlanKind::Update, &[("a", "new", Some("x.a"))], &[])]
    #[case::one_of_two_kept(PlanKind::Replace, &[("a", "new", Some("x.a")), ("b", "old", Some("x.a"))], &[])]
    #[case::beside_a_leftover(PlanKind::Replace, &[("a", "new", Some("x.a")), ("b", "old", None)], &[])]
    #[case::without_an_object(PlanKind::Replace, &[], &[])]
    fn only_a_resource_with_nothing_old_is_its_own_twin(
        #[case] kind: PlanKind,
        #[case] live: &[(&str, &str, Option<&str>)],
        #[case] expected: &[&str],
    ) {
        let entry = |name: &str, uid: &str| {
            let object = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "uid": uid}});
            (ObjectId::of(&object), object)
        };
        let changes = vec![PlannedChange { address: "x.a".to_owned(), kind, ordered: false }];
        let step = StepObservation {
            before: [entry("b", "old")].into(),
            live: live.iter().map(|(name, uid, _)| entry(name, uid)).collect(),
            owners: live.iter().filter_map(|(name, uid, by)| Some((entry(name, uid).0, (*by)?.to_owned()))).collect(),
            plan: Some(Call { changes, ..Call::default() }),
            ..StepObservation::default()
        };
        let replaced = Replaced::of(&step, &step.live.keys().map(|id| (id.clone(), BTreeSet::new())).collect());
        assert_eq!(replaced.objects.keys().map(|id| &id.name).collect::<Vec<_>>(), expected);
        assert_eq!(replaced.addresses.len(), expected.len());
    }
}
