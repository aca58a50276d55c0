//! Objects as `kubectl get -o yaml` writes them.

use serde_json::Value;

use super::diff::{child, take};
use super::{ObjectId, text};

const STAMPS: [&str; 9] = [
    "uid",
    "resourceVersion",
    "generation",
    "creationTimestamp",
    "deletionTimestamp",
    "deletionGracePeriodSeconds",
    "managedFields",
    "selfLink",
    // The garbage collector would delete the object, since no owner here has that uid.
    "ownerReferences",
];

/// Removes what belongs to the cluster that an object was read from, so that another can create it.
pub fn make_portable(object: &mut Value) {
    if text(object, "/metadata/uid").is_empty() && text(object, "/metadata/resourceVersion").is_empty() {
        return;
    }
    let mut pointers: Vec<_> = STAMPS.iter().map(|key| child("/metadata", key)).collect();
    let bound_by_controller = child("/metadata/annotations", "pv.kubernetes.io/bound-by-controller");
    match ObjectId::of(object).qualified_kind().as_str() {
        "Service" if text(object, "/spec/clusterIP") != "None" => {
            pointers.extend(["/spec/clusterIP", "/spec/clusterIPs"].map(String::from));
        }
        "Job.batch" if object["spec"]["manualSelector"] != true => {
            pointers.push("/spec/selector".to_owned());
            for labels in ["/metadata/labels", "/spec/template/metadata/labels"] {
                pointers.extend(["controller-uid", "batch.kubernetes.io/controller-uid"].map(|key| child(labels, key)));
            }
        }
        // The controller deletes a token that names another account's uid, and fills in a missing one.
        "Secret" if text(object, "/type") == "kubernetes.io/service-account-token" => {
            pointers.push(child("/metadata/annotations", "kubernetes.io/service-account.uid"));
            pointers.extend(["/data/token", "/data/ca.crt"].map(String::from));
        }
        "PersistentVolume" => {
            pointers.extend(["/spec/claimRef/uid", "/spec/claimRef/resourceVersion"].map(String::from))
        }
        "PersistentVolumeClaim" => {
            pointers.push(child("/metadata/annotations", "pv.kubernetes.io/bind-completed"));
            if object.pointer(&bound_by_controller).is_some() {
                pointers.extend([bound_by_controller, "/spec/volumeName".to_owned()]);
            }
        }
        _ => {}
    }
    for pointer in pointers {
        take(object, &pointer);
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::json;

    use super::*;

    #[test]
    fn a_token_is_left_for_this_cluster_to_fill_in() {
        let annotations = json!({"kubernetes.io/service-account.uid": "2"});
        let mut object = json!({
            "apiVersion": "v1", "kind": "Secret", "type": "kubernetes.io/service-account-token",
            "metadata": {"name": "a", "uid": "1", "annotations": annotations}, "data": {"token": "eA=="},
        });
        make_portable(&mut object);
        assert_eq!((&object["metadata"]["annotations"], &object["data"]), (&json!({}), &json!({})));
    }

    #[rstest]
    #[case::exported(json!({"name": "a", "uid": "1", "ownerReferences": [{}]}), "10.0.0.1", json!({}))]
    #[case::headless(json!({"name": "a", "resourceVersion": "1"}), "None", json!({"clusterIP": "None"}))]
    #[case::written_by_hand(json!({"name": "a"}), "10.0.0.1", json!({"clusterIP": "10.0.0.1"}))]
    fn only_what_another_cluster_gave_it_is_removed(
        #[case] metadata: Value,
        #[case] address: &str,
        #[case] spec: Value,
    ) {
        let mut object =
            json!({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": {"clusterIP": address}});
        make_portable(&mut object);
        assert_eq!((&object["metadata"], &object["spec"]), (&json!({"name": "a"}), &spec));
    }
}
