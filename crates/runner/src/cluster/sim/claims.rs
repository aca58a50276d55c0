//! A volume provisioner. The cluster's own controller binds each volume to its claim.

use std::time::Duration;

use serde_json::{Value, json};
use tfconform_core::object::policy::Supply;
use tfconform_core::object::{is_being_deleted, text};

use super::Write;

const PROVISIONER: &str = "tfconform.invalid/simulator";
/// The configuration may be about to make the volume that a claim names.
const FOR_A_NAMED_VOLUME: Duration = Duration::from_secs(2);

pub(super) fn provide(claim: &Value, policy: Supply) -> Option<Write> {
    if policy == Supply::Stall || text(claim, "/status/phase") != "Pending" || is_being_deleted(claim) {
        return None;
    }
    let (metadata, spec) = (&claim["metadata"], &claim["spec"]);
    let (name, after) = match text(spec, "/volumeName") {
        "" => (format!("pvc-{}", text(metadata, "/uid")), Duration::ZERO),
        own if own.starts_with("pvc-") => return None,
        named => (named.to_owned(), FOR_A_NAMED_VOLUME),
    };
    let object = json!({
        "metadata": {"name": name, "annotations": {"pv.kubernetes.io/provisioned-by": PROVISIONER}},
        "spec": {
            "claimRef": {"namespace": metadata["namespace"], "name": metadata["name"], "uid": metadata["uid"]},
            "capacity": spec["resources"]["requests"],
            "accessModes": spec["accessModes"],
            "volumeMode": spec["volumeMode"],
            "storageClassName": spec["storageClassName"],
            "hostPath": {"path": format!("/var/lib/tfconform/{name}"), "type": "DirectoryOrCreate"},
        },
    });
    Some(Write::Create { collection: "/api/v1/persistentvolumes".to_owned(), object, after })
}

pub(super) fn reclaim(volume: &Value) -> Option<Write> {
    let is_own = volume["metadata"]["annotations"]["pv.kubernetes.io/provisioned-by"] == PROVISIONER;
    (is_own && text(volume, "/status/phase") == "Released" && !is_being_deleted(volume))
        .then_some(Write::Delete { after: Duration::ZERO })
}
