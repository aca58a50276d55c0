//! The data files that say how to build a valid object: bases, hints per field, and values per format.
//!
//! Nothing here can change a verdict, except that a rule under `equivalent` or `refused` turns a finding into a note.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use regex::Regex;
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};
use tfconform_core::verdict::triage::Impact;

use crate::case_type::CaseType;
use crate::schema::field::Field;
use crate::schema::hint::Hint;
use crate::schema::pattern::Pattern;
use crate::symptom::Symptom;

/// The files that ship in the binary, in the order in which they apply.
pub(crate) const BUILT_IN: [(&str, &str); 11] = [
    ("formats.yaml", include_str!("../../data/formats.yaml")),
    ("bases.yaml", include_str!("../../data/bases.yaml")),
    ("pod-spec.yaml", include_str!("../../data/pod-spec.yaml")),
    ("fields.yaml", include_str!("../../data/fields.yaml")),
    ("edits.yaml", include_str!("../../data/edits.yaml")),
    ("manifests.yaml", include_str!("../../data/manifests.yaml")),
    ("requests.yaml", include_str!("../../data/requests.yaml")),
    ("particular.yaml", include_str!("../../data/particular.yaml")),
    ("situations.yaml", include_str!("../../data/situations.yaml")),
    ("impact.yaml", include_str!("../../data/impact.yaml")),
    ("equivalent.yaml", include_str!("../../data/equivalent.yaml")),
];

/// One hints file, or several merged.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Hints {
    pub(crate) resources: Vec<Base>,
    pub(crate) fields: Vec<Hint>,
    /// Values by OpenAPI format, or by the name of an OpenAPI type.
    pub(crate) formats: BTreeMap<String, Vec<Value>>,
    /// By the same keys, the values that each get a case of their own.
    pub(crate) particular: BTreeMap<String, Vec<Value>>,
    /// By the same keys, values that are nearly equal.
    pub(crate) nearly_equal: BTreeMap<String, Vec<Value>>,
    pub(crate) situations: Vec<GivenSituation>,
    /// By type, a create and perhaps an update for which the provider is told to wait.
    pub(crate) waiting: BTreeMap<String, Vec<Map<String, Value>>>,
    pub(crate) shared: Vec<SharedObject>,
    pub(crate) messages: Vec<Message>,
    pub(crate) equivalent: Vec<Equivalence>,
    pub(crate) refused: Vec<Refusal>,
    /// The first rule that matches decides.
    pub(crate) impact: Vec<ImpactRule>,
}

/// The least that makes a valid resource of one type, beyond what its schema requires.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Base {
    pub(crate) r#type: String,
    /// Other names of the type, to which its base and hints apply too.
    #[serde(default)]
    pub(crate) aliases: Vec<String>,
    /// The object that it manages, as `GROUP/VERSION/Kind`, whose OpenAPI schema supplies values.
    pub(crate) kind: Option<String>,
    #[serde(default)]
    pub(crate) base: Map<String, Value>,
    /// The kind of case without which the type is skipped, so that a gate made before it was swept stays green.
    pub(crate) case: Option<CaseType>,
    #[serde(default, deserialize_with = "files")]
    pub(crate) files: Files,
}

/// Configurations of one type that are applied in order.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct GivenSituation {
    pub(crate) r#type: String,
    /// It becomes a part of the ids of its findings.
    pub(crate) name: String,
    /// The attributes of the provider's block.
    pub(crate) settings: Option<Map<String, Value>>,
    #[serde(default)]
    pub(crate) setup: Vec<Value>,
    pub(crate) steps: Vec<Map<String, Value>>,
}

/// An object that several types can edit, with a base for each that does.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SharedObject {
    pub(crate) object: Value,
    pub(crate) editors: BTreeMap<String, Map<String, Value>>,
}

/// Text files to put beside the configuration, such as a chart, by their paths from there.
pub type Files = BTreeMap<PathBuf, String>;

fn files<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Files, D::Error> {
    let files = Files::deserialize(deserializer)?;
    let is_inside =
        |path: &Path| path.file_name().is_some() && path.components().all(|it| matches!(it, Component::Normal(_)));
    match files.keys().find(|path| !is_inside(path)) {
        Some(path) => Err(serde::de::Error::custom(format!(
            "`{}` must be a relative path without `.` or `..`, such as `chart/Chart.yaml`",
            path.display()
        ))),
        None => Ok(files),
    }
}

/// Values to try for a field that was rejected with a matching message.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Message {
    #[serde(deserialize_with = "regex")]
    pub(crate) matches: Regex,
    pub(crate) values: Vec<Value>,
}

/// A live value that means the same as no value.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Equivalence {
    /// The keys that lead to it in the live object, list indices left out.
    pub(crate) at: Pattern,
    pub(crate) value: Value,
    pub(crate) reason: String,
}

/// A field whose update the API server refuses only because of how the sweep's objects are set up.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Refusal {
    pub(crate) at: Pattern,
    pub(crate) reason: String,
}

/// The impact of the findings at some fields, with some symptoms. What a rule leaves out matches any.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ImpactRule {
    pub(crate) at: Option<Pattern>,
    pub(crate) symptoms: Option<Vec<Symptom>>,
    pub(crate) impact: Impact,
    pub(crate) reason: String,
}

fn regex<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Regex, D::Error> {
    Regex::new(&String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
}

impl Hints {
    /// Adds a later file. Its base for a type replaces an earlier one.
    pub(crate) fn extend(&mut self, later: Self) {
        for base in later.resources {
            match self.resources.iter_mut().find(|known| known.r#type == base.r#type) {
                Some(known) => *known = base,
                None => self.resources.push(base),
            }
        }
        self.fields.extend(later.fields);
        self.formats.extend(later.formats);
        self.particular.extend(later.particular);
        self.nearly_equal.extend(later.nearly_equal);
        self.situations.extend(later.situations);
        self.waiting.extend(later.waiting);
        self.shared.extend(later.shared);
        self.messages.splice(0..0, later.messages);
        self.equivalent.extend(later.equivalent);
        self.refused.extend(later.refused);
        self.impact.splice(0..0, later.impact);
    }

    /// The base of a resource type, and its place in the order of the sweep.
    pub(crate) fn base(&self, name: &str) -> Option<(usize, &Base)> {
        let mut bases = self.resources.iter().enumerate();
        bases.find(|(_, base)| base.r#type == name || base.aliases.iter().any(|alias| alias == name))
    }

    /// Lays the hints over the fields of a resource type that the patterns know as `name`.
    pub(crate) fn annotate(&self, name: &str, root: &mut Field) {
        self.annotate_at(&mut vec![name.to_owned()], root);
    }

    fn annotate_at(&self, path: &mut Vec<String>, field: &mut Field) {
        for hint in self.fields.iter().filter(|hint| hint.at.matches(path)) {
            field.hint.overlay(hint);
        }
        for child in field.children_mut() {
            path.push(child.name.clone());
            self.annotate_at(path, child);
            path.pop();
        }
    }
}
