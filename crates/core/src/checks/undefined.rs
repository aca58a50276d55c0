//! The kinds that a configuration asks for and that nobody defined. No provider could apply those.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::fields::manifests;
use crate::input::yaml::Document;
use crate::object::{ObjectId, items, text};
use crate::observation::{Diagnostic, WantedKind};
use crate::plan::attribute::UNKNOWN;
use crate::scenario::Scenario;

/// How Kubernetes' client library names a kind that it cannot find. Only the cluster says whether that is so.
static NO_MATCHES: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#"no matches for kind "([^"]+)" in version "([^"]+)""#).ok());

/// The kinds that `error` names and that the scenario asks for without defining them. `given` are the blocks that the
/// providers were given. The cluster may still serve them.
pub fn suspects(scenario: &Scenario, given: &[Value], error: &Diagnostic) -> Vec<WantedKind> {
    let objects: Vec<_> = given.iter().flat_map(manifests).map(|(_, manifest)| manifest).collect();
    let wanted = |it: &Value, api_version: &str| WantedKind {
        api_version: it[api_version].as_str().unwrap_or_default().to_owned(),
        kind: text(it, "/kind").to_owned(),
    };
    let mut all: Vec<_> = objects.iter().map(|it| wanted(it, "apiVersion")).collect();
    all.extend(given.iter().map(|it| wanted(it, "api_version")).filter(|it| !it.api_version.is_empty()));
    // No provider is given the objects of a chart, so only the error shows what it asks for.
    let said = error.text();
    let skips_definitions = given.iter().any(|block| block["skip_crds"] == true);
    for found in NO_MATCHES.iter().flat_map(|pattern| pattern.captures_iter(&said)) {
        let (_, [kind, api_version]) = found.extract();
        if skips_definitions || !scenario.files().any(|(path, bytes)| is_installed_first(path, bytes, kind)) {
            all.push(WantedKind { api_version: api_version.to_owned(), kind: kind.to_owned() });
        }
    }
    // The validation of a block may come before its values are known.
    all.retain(|it| !it.to_string().contains(UNKNOWN));
    all.retain(|it| it.is_named_in(error) && !scenario.setup.iter().chain(&objects).any(|object| defines(object, it)));
    all
}

/// Whether a file is one of a chart's `crds`, which Helm installs whatever the values are, and defines a kind.
fn is_installed_first(path: &Path, bytes: &[u8], kind: &str) -> bool {
    let is_it = |object: &Value| ObjectId::of(object).is_crd() && text(object, "/spec/names/kind") == kind;
    let objects = || Document::decode(String::new(), bytes)?.parse_all::<Value>();
    path.iter().any(|folder| folder == "crds") && objects().is_ok_and(|objects| objects.iter().any(is_it))
}

fn defines(object: &Value, wanted: &WantedKind) -> bool {
    let is_its =
        |version: &Value| format!("{}/{}", text(object, "/spec/group"), text(version, "/name")) == wanted.api_version;
    ObjectId::of(object).is_crd()
        && wanted.kind == text(object, "/spec/names/kind")
        && items(object, "/spec/versions").iter().any(is_its)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_kind_is_suspect_only_if_the_error_names_it_and_the_scenario_does_not_define_it() {
        let scenario = Scenario::parse(Path::new("s.yaml"), "steps: [{ apply: 'resource \"a_b\" \"c\" {}' }]").unwrap();
        let widget = json!({"manifest": {"apiVersion": "a.example/v1", "kind": "Widget", "metadata": {}}});
        let definition = json!({"manifest": {
            "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {},
            "spec": {"group": "a.example", "names": {"kind": "Widget"}, "versions": [{"name": "v1"}]},
        }});
        let count = |given: &[Value], summary: &str| {
            suspects(&scenario, given, &Diagnostic { summary: summary.to_owned(), ..Diagnostic::default() }).len()
        };
        assert_eq!(count(std::slice::from_ref(&widget), "no Widget"), 1);
        assert_eq!(count(std::slice::from_ref(&widget), "no WidgetSet in b.example/v1"), 0);
        let of_a_chart = |kind: &str| format!("no matches for kind \"{kind}\" in version \"a.example/v1\"");
        assert_eq!(count(std::slice::from_ref(&definition), &of_a_chart("Gadget")), 1);
        assert_eq!(count(std::slice::from_ref(&definition), &of_a_chart("Widget")), 0);
        assert_eq!(count(&[widget, definition], "no Widget"), 0);
    }
}
