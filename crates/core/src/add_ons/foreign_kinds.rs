//! The kinds that a module uses and nobody defines, and the definitions that stand in for them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value, json};

use crate::fields::manifests;
use crate::modules::stand_in;
use crate::object::{ObjectId, text};
use crate::observation::{Diagnostic, WantedKind};
use crate::plan::attribute::UNKNOWN;

/// A quoted kind, and then a quoted group with its version. Only an error tells what a chart asks for.
static QUOTED_KIND: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#""([A-Z][A-Za-z0-9]*)"[^"]*"([a-z0-9.-]+/v\d+[a-z0-9]*)""#).ok());

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ForeignKind {
    pub group: String,
    pub kind: String,
    versions: BTreeSet<String>,
    is_namespaced: bool,
    /// The top-level fields of its objects. Without them a provider takes the kind for one that has no schema.
    fields: BTreeSet<String>,
}

/// By `Kind.group`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ForeignKinds(BTreeMap<String, ForeignKind>);

impl ForeignKinds {
    /// The kinds that these errors name or that are `known`, as the blocks that the providers were `given` use them.
    /// The cluster may still serve them.
    pub fn suspects(given: &[Value], errors: &[&Diagnostic], known: &Self) -> Self {
        let mut all = Self::default();
        for block in given {
            for (_, manifest) in manifests(block) {
                let api_version = text(&manifest, "/apiVersion");
                let id = ObjectId::of(&manifest);
                let wanted = WantedKind { api_version: api_version.to_owned(), kind: id.kind.clone() };
                if known.0.contains_key(&id.qualified_kind()) || errors.iter().any(|it| wanted.is_named_in(it)) {
                    let is_namespaced = !id.namespace.is_empty() || !text(block, "/override_namespace").is_empty();
                    let fields = manifest.as_object().into_iter().flat_map(Map::keys).cloned().collect();
                    all.add(api_version, ForeignKind { kind: id.kind, is_namespaced, fields, ..Default::default() });
                }
            }
        }
        for said in errors.iter().map(|error| error.text()) {
            for found in QUOTED_KIND.iter().flat_map(|pattern| pattern.captures_iter(&said)) {
                let (_, [kind, api_version]) = found.extract();
                // A manifest has said more. Helm takes either scope, and gives the object a namespace if it can.
                let is_namespaced = !kind.starts_with("Cluster") && !all.iter().any(|it| it.kind == kind);
                all.add(api_version, ForeignKind { kind: kind.to_owned(), is_namespaced, ..Default::default() });
            }
        }
        all
    }

    /// A definition's group has a dot. One without is Kubernetes' own, so a version that it lacks stays an error.
    fn add(&mut self, api_version: &str, kind: ForeignKind) {
        let Some((group, version)) = api_version.split_once('/') else { return };
        if group.contains('.') && !api_version.contains(UNKNOWN) && kind.kind != UNKNOWN {
            self.insert(ForeignKind { group: group.to_owned(), versions: [version.to_owned()].into(), ..kind });
        }
    }

    pub fn insert(&mut self, new: ForeignKind) {
        let known = self.0.entry(new.name()).or_insert_with(|| new.clone());
        known.is_namespaced |= new.is_namespaced;
        known.versions.extend(new.versions);
        known.fields.extend(new.fields);
    }

    pub fn remove(&mut self, kind: &ForeignKind) {
        self.0.remove(&kind.name());
    }

    pub fn iter(&self) -> impl Iterator<Item = &ForeignKind> {
        self.0.values()
    }

    pub fn has(&self, kind: &ForeignKind) -> bool {
        self.0.contains_key(&kind.name())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl ForeignKind {
    pub fn name(&self) -> String {
        format!("{}.{}", self.kind, self.group)
    }

    /// Whether an object is a definition of it.
    pub fn is_defined_by(&self, object: &Value) -> bool {
        text(object, "/spec/group") == self.group && text(object, "/spec/names/kind") == self.kind
    }

    /// A definition that takes any content.
    pub fn definition(&self) -> Value {
        let anything = json!({"x-kubernetes-preserve-unknown-fields": true});
        let fields = self.fields.iter().map(String::as_str).chain(["spec", "status"]);
        let fields = fields.filter(|name| !matches!(*name, "apiVersion" | "kind" | "metadata"));
        let properties: Map<_, _> = fields.map(|name| (name.to_owned(), anything.clone())).collect();
        let schema = json!({"type": "object", "properties": properties, "x-kubernetes-preserve-unknown-fields": true});
        let version = |(index, name)| json!({"name": name, "served": true, "storage": index == 0, "schema": {"openAPIV3Schema": schema}});
        let plural = plural(&self.kind);
        // The API server asks for the second in the groups of the Kubernetes project, such as the Gateway API's.
        let annotations = json!({stand_in::MARK: "true", "api-approved.kubernetes.io": "unapproved, a stand-in"});
        json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": format!("{plural}.{}", self.group), "annotations": annotations},
            "spec": {
                "group": self.group,
                "scope": if self.is_namespaced { "Namespaced" } else { "Cluster" },
                "names": {"kind": self.kind, "plural": plural},
                "versions": self.versions.iter().enumerate().map(version).collect::<Vec<_>>(),
            },
        })
    }
}

/// The name that the collection of a kind has by custom.
pub fn plural(kind: &str) -> String {
    let name = kind.to_lowercase();
    match name.strip_suffix('y') {
        Some(stem) if !stem.ends_with(['a', 'e', 'o', 'u']) => format!("{stem}ies"),
        _ if name.ends_with(['s', 'x']) || name.ends_with("ch") || name.ends_with("sh") => format!("{name}es"),
        _ => format!("{name}s"),
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    fn definitions(given: &[Value], said: &str) -> Vec<String> {
        let error = Diagnostic { summary: said.to_owned(), ..Diagnostic::default() };
        let kinds = ForeignKinds::suspects(given, &[&error], &ForeignKinds::default());
        let line = |it: Value| format!("{} {}", text(&it, "/metadata/name"), text(&it, "/spec/scope"));
        kinds.iter().map(ForeignKind::definition).map(line).collect()
    }

    fn manifest(api_version: &str, kind: &str, metadata: Value) -> Value {
        json!({"manifest": {"apiVersion": api_version, "kind": kind, "metadata": metadata}})
    }

    #[rstest]
    #[case(manifest("a.example/v1", "Policy", json!({"namespace": "n"})), Some("policies.a.example Namespaced"))]
    #[case(manifest("a.example/v1", "Policy", json!({})), Some("policies.a.example Cluster"))]
    #[case(json!({"yaml_body": "apiVersion: a.example/v1\nkind: Policy\nmetadata: {}", "override_namespace": "n"}),
        Some("policies.a.example Namespaced"))]
    #[case::not_in_the_error(manifest("a.example/v1", "Gateway", json!({})), None)]
    #[case::no_longer_built_in(manifest("policy/v1beta1", "Policy", json!({})), None)]
    fn a_manifest_gives_the_scope_of_its_kind(#[case] block: Value, #[case] expected: Option<&str>) {
        assert_eq!(definitions(&[block], "no Policy").first().map(String::as_str), expected);
    }

    #[test]
    fn the_kinds_of_a_chart_are_read_from_the_error() {
        let said = r#"name: "a" from "": kind "Gateway" in version "a.example/v1", kind "ClusterClass" in "b.io/v2""#;
        assert_eq!(definitions(&[], said), ["clusterclasses.b.io Cluster", "gateways.a.example Namespaced"]);
    }
}
