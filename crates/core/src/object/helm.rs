//! What Helm's own marks and records say about the objects of a release.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::read::GzDecoder;
use serde_json::Value;

use super::{ObjectId, items, text};
use crate::input::yaml::Document;

fn annotation<'a>(object: &'a Value, name: &str) -> &'a str {
    object["metadata"]["annotations"][name].as_str().unwrap_or_default()
}

pub fn is_hook(object: &Value) -> bool {
    !annotation(object, "helm.sh/hook").is_empty()
}

/// Whether Helm creates an object only when the rest of its release is there.
pub fn runs_after_install(object: &Value) -> bool {
    annotation(object, "helm.sh/hook").split(',').any(|event| event.trim() == "post-install")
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

/// What tells a release from the others.
#[derive(Clone, Copy)]
pub struct ReleaseName<'a> {
    pub name: &'a str,
    pub namespace: &'a str,
}

impl ReleaseName<'_> {
    /// Whether it is that of a `helm_release` with these attributes.
    pub fn is_of(self, attributes: &Value) -> bool {
        attributes["name"] == self.name && attributes["namespace"] == self.namespace
    }
}

/// The release that an object belongs to, or that it is the record of. Hooks and a `crds` folder's objects do not say.
pub fn release_name(object: &Value) -> Option<ReleaseName<'_>> {
    let [name, namespace] = if is_record(object) {
        ["/metadata/labels/name", "/metadata/namespace"].map(|pointer| text(object, pointer))
    } else {
        ["meta.helm.sh/release-name", "meta.helm.sh/release-namespace"].map(|key| annotation(object, key))
    };
    (!name.is_empty()).then_some(ReleaseName { name, namespace })
}

/// Helm's record of one revision of a release.
pub struct Release(Value);

impl Release {
    /// The latest revision of the release that `object` belongs to, if its record is among `objects`.
    pub fn of(object: &Value, objects: &BTreeMap<ObjectId, Value>) -> Option<Self> {
        if is_record(object) { None } else { Self::latest(release_name(object)?, objects) }
    }

    pub fn latest(release: ReleaseName<'_>, objects: &BTreeMap<ObjectId, Value>) -> Option<Self> {
        let is_its_record = |it: &&Value| {
            is_record(it)
                && text(it, "/metadata/labels/name") == release.name
                && text(it, "/metadata/namespace") == release.namespace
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

    /// Whether an object is one of its hooks, or is in its chart's `crds` folder.
    pub fn brings(&self, id: &ObjectId) -> bool {
        let is_it = |object: &Value| object["kind"] == *id.kind && object["metadata"]["name"] == *id.name;
        let has_it = |file: &Value| {
            let bytes = BASE64_STANDARD.decode(text(file, "/data")).unwrap_or_default();
            Document::decode(String::new(), &bytes).and_then(|it| it.parse_all()).is_ok_and(|all| all.iter().any(is_it))
        };
        let mut definitions = items(&self.0, "/chart/files").iter().filter(|it| text(it, "/name").starts_with("crds/"));
        items(&self.0, "/hooks").iter().any(|hook| hook["kind"] == *id.kind && hook["name"] == *id.name)
            || (id.is_crd() && definitions.any(has_it))
    }

    /// Whether its chart names other charts that it has inside.
    pub fn has_dependencies(&self) -> bool {
        !items(&self.0, "/chart/metadata/dependencies").is_empty()
    }

    /// Whether its install ends only when a program has, which may wait for the release's pods.
    pub fn runs_a_task_after_install(&self) -> bool {
        let is_one = |hook: &Value| {
            matches!(text(hook, "/kind"), "Job" | "Pod") && items(hook, "/events").iter().any(|it| it == "post-install")
        };
        items(&self.0, "/hooks").iter().any(is_one)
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
