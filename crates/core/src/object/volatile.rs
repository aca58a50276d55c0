//! Leaves out what differs between any two creations, by the rules in `data/volatile.yaml`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::Value;

use super::diff::{child, keys};
use super::{ObjectId, plain};
use crate::input::yaml::Document;

/// A unit test parses the file, so the fallback is never taken; with no rules every comparison would fail.
static RULES: LazyLock<Vec<Rule>> = LazyLock::new(|| rules().unwrap_or_default());

fn rules() -> Result<Vec<Rule>, crate::error::InputError> {
    Document::new("volatile.yaml", include_str!("../../data/volatile.yaml")).parse()
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Rule {
    reason: String,
    #[serde(default)]
    kinds: Vec<String>,
    #[serde(default)]
    written_by: Vec<String>,
    #[serde(default)]
    when: Tests,
    paths: Vec<String>,
    #[serde(default, rename = "where")]
    only: Tests,
    #[serde(default)]
    treat: Treatment,
}

#[derive(Clone, Copy, Default, Deserialize, PartialEq)]
#[serde(rename_all = "kebab-case")]
enum Treatment {
    #[default]
    Drop,
    DropUnlessConfigured,
    Sort,
}

/// JSON pointers, each with a pattern that its value must match.
#[derive(Default, Deserialize)]
struct Tests(BTreeMap<String, crate::input::pattern::Pattern>);

impl Tests {
    fn hold(&self, value: &Value) -> bool {
        self.0.iter().all(|(pointer, pattern)| value.pointer(pointer).is_some_and(|at| pattern.is_match(&plain(at))))
    }
}

/// What the recorded requests say about an object.
#[derive(Clone, Debug, Default)]
pub struct Provenance {
    /// The values that a provider sent before the API server had them, so that the configuration chose them.
    pub chosen: BTreeSet<String>,
    /// The names of the providers that wrote to it.
    pub writers: BTreeSet<String>,
}

/// A value that a rule left out.
#[derive(Clone, Debug, PartialEq)]
pub struct Dropped {
    pub path: String,
    pub value: Value,
    pub reason: &'static str,
}

/// The part of `object` that any two creations share, or `None` if a rule leaves it all out.
pub fn steady(object: &Value, provenance: &Provenance) -> Option<Value> {
    split(object, provenance).0
}

/// Like [`steady`], and also returns what the rules left out.
pub fn split(object: &Value, provenance: &Provenance) -> (Option<Value>, Vec<Dropped>) {
    let kind = ObjectId::of(object).qualified_kind();
    let applies = |rule: &&Rule| {
        (rule.kinds.is_empty() || rule.kinds.contains(&kind))
            && (rule.written_by.is_empty() || rule.written_by.iter().any(|name| provenance.writers.contains(name)))
            && rule.when.hold(object)
    };
    let (mut steady, mut dropped) = (object.clone(), Vec::new());
    for rule in RULES.iter().filter(applies) {
        for path in &rule.paths {
            if (Application { rule, provenance, dropped: &mut dropped }).drops(&mut steady, String::new(), &keys(path))
            {
                return (None, dropped);
            }
        }
    }
    (Some(steady), dropped)
}

/// One rule at work on one object.
struct Application<'a> {
    rule: &'static Rule,
    provenance: &'a Provenance,
    dropped: &'a mut Vec<Dropped>,
}

impl Application<'_> {
    /// Applies the rule below `value`, which stands at `path`, and says whether `value` itself goes.
    fn drops(&mut self, value: &mut Value, path: String, keys: &[String]) -> bool {
        let Some((key, rest)) = keys.split_first() else { return self.drops_whole(value, path) };
        // A map or list that held nothing else goes with its last member, as the API server stores no empty one.
        match value {
            Value::Object(map) if !map.is_empty() => {
                map.retain(|name, member| {
                    !((key == "*" || key == name) && self.drops(member, child(&path, name), rest))
                });
                rest.is_empty() && map.is_empty()
            }
            Value::Array(list) if !list.is_empty() && key == "*" => {
                let mut indexes = 0..;
                list.retain_mut(|member| !self.drops(member, format!("{path}/{}", indexes.next().unwrap_or(0)), rest));
                list.is_empty()
            }
            _ => false,
        }
    }

    fn drops_whole(&mut self, value: &mut Value, path: String) -> bool {
        let Rule { treat, only, reason, .. } = self.rule;
        let is_chosen = |value: &Value| self.provenance.chosen.contains(&plain(value.get("name").unwrap_or(value)));
        let goes = match treat {
            Treatment::Drop => only.hold(value),
            Treatment::DropUnlessConfigured => only.hold(value) && !is_chosen(value),
            Treatment::Sort => {
                value.as_array_mut().into_iter().for_each(|list| list.sort_by_key(Value::to_string));
                false
            }
        };
        self.dropped.extend(goes.then(|| Dropped { path, value: value.clone(), reason }));
        goes
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_rule_parses_and_gives_its_reason() {
        assert!(rules().unwrap().iter().all(|rule| rule.reason.len() > 20 && !rule.paths.is_empty()));
    }

    #[test]
    fn an_allocated_value_counts_only_where_the_provider_sent_it() {
        let service = json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "s", "uid": "1"},
            "spec": {"clusterIP": "10.0.0.7", "ports": [{"port": 1, "nodePort": 30001}, {"port": 2, "nodePort": 30002}]}});
        let (steady, dropped) = split(&service, &Provenance { chosen: ["30001".into()].into(), ..Default::default() });
        let steady = steady.unwrap();
        assert_eq!(steady["spec"], json!({"ports": [{"port": 1, "nodePort": 30001}, {"port": 2}]}));
        assert_eq!(steady["metadata"], json!({"name": "s"}));
        let paths: Vec<_> = dropped.iter().map(|it| it.path.as_str()).collect();
        assert_eq!(paths, ["/metadata/uid", "/spec/clusterIP", "/spec/ports/1/nodePort"]);
    }

    #[test]
    fn rules_keep_to_their_kind_condition_and_writer() {
        let by = |name: &str| Provenance { writers: [name.to_owned()].into(), ..Default::default() };
        let secret = |kind: &str| json!({"apiVersion": "v1", "kind": "Secret", "type": kind});
        assert_eq!(steady(&secret("helm.sh/release.v1"), &by("helm")), None);
        assert!(steady(&secret("helm.sh/release.v1"), &by("kubernetes")).is_some());
        assert_eq!(steady(&secret("Opaque"), &by("helm")), Some(secret("Opaque")));
        let custom =
            json!({"apiVersion": "x.example/v1", "kind": "Service", "spec": {"clusterIP": "10.0.0.7", "e": {}}});
        assert_eq!(steady(&custom, &by("helm")), Some(custom));
    }

    #[test]
    fn the_node_s_topology_labels_count_only_where_they_are_configured() {
        let labels = json!({"topology.kubernetes.io/zone": "a", "topology.kubernetes.io/region": "mine"});
        let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"labels": labels}});
        let steady = steady(&pod, &Provenance { chosen: ["mine".into()].into(), ..Default::default() }).unwrap();
        assert_eq!(steady["metadata"]["labels"], json!({"topology.kubernetes.io/region": "mine"}));
    }
}
