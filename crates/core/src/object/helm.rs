//! What Helm's own marks and records say about the objects of a release.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::read::GzDecoder;
use serde_json::Value;

use super::{ObjectId, text};
use crate::input::yaml::Document;

fn annotation<'a>(object: &'a Value, name: &str) -> &'a str {
    object["metadata"]["annotations"][name].as_str().unwrap_or_default()
}

pub fn is_hook(object: &Value) -> bool {
    !annotation(object, "helm.sh/hook").is_empty()
}

/// Whether an object is Helm's record of a release, which holds its chart and its values.
pub fn is_record(object: &Value) -> bool {
    object["kind"] == "Secret" && text(object, "/type").starts_with("helm.sh/release.")
}

/// Helm uninstalls only what a release's templates made. It leaves the namespace of `create_namespace`, the chart's
/// `crds` folder, its hooks, and what the chart tells it to keep.
pub fn outlives_its_release(object: &Value) -> bool {
    annotation(object, "helm.sh/resource-policy") == "keep"
        || is_hook(object)
        || (matches!(text(object, "/kind"), "Namespace" | "CustomResourceDefinition")
            && annotation(object, "meta.helm.sh/release-name").is_empty())
}

/// Helm's record of one revision of a release.
pub struct Release(Value);

impl Release {
    /// The latest revision of the release that `object` belongs to, if its record is among `objects`.
    pub fn of(object: &Value, objects: &BTreeMap<ObjectId, Value>) -> Option<Self> {
        let is_its_record = |it: &&Value| {
            is_record(it)
                && text(it, "/metadata/labels/name") == annotation(object, "meta.helm.sh/release-name")
                && text(it, "/metadata/namespace") == annotation(object, "meta.helm.sh/release-namespace")
        };
        let revision = |it: &&Value| text(it, "/metadata/labels/version").parse::<u64>().ok();
        let record = objects.values().filter(is_its_record).max_by_key(revision)?;
        // Helm encodes it once, and the Secret again.
        let packed = BASE64_STANDARD.decode(BASE64_STANDARD.decode(text(record, "/data/release")).ok()?).ok()?;
        serde_json::from_reader(std::io::BufReader::new(GzDecoder::new(&packed[..]))).ok().map(Self)
    }

    /// Whether the provider gave Helm the same chart and the same values for both.
    pub fn has_inputs_of(&self, other: &Self) -> bool {
        let inputs = ["/config", "/chart/metadata", "/chart/values", "/chart/templates"];
        let given = |release: &Self, at| release.0.pointer(at).filter(|it| !super::is_zero(it)).cloned();
        inputs.into_iter().all(|at| given(self, at) == given(other, at))
    }

    /// An object as the chart's templates gave it.
    pub fn rendered(&self, id: &ObjectId) -> Option<Value> {
        let all: Vec<Value> = Document::new("", text(&self.0, "/manifest")).parse_all().ok()?;
        all.into_iter().find(|it| it["kind"] == *id.kind && it["metadata"]["name"] == *id.name)
    }
}

/// Takes the packed chart out of each of Helm's records. Nobody can read it, and it has the chart's own default values.
pub fn drop_packed_releases(value: &mut Value) {
    if is_record(value) {
        value["data"] = Value::Null;
    }
    match value {
        Value::Object(members) => members.values_mut().for_each(drop_packed_releases),
        Value::Array(items) => items.iter_mut().for_each(drop_packed_releases),
        _ => {}
    }
}
