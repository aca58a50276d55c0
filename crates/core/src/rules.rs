//! What the optional checks cannot derive, from `data/rules.yaml` and from the user's own files.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::error::{InputError, Place};
use crate::hcl::{Address, Path};
use crate::input::pattern::Pattern;
use crate::input::yaml::Document;
use crate::invariant::Invariant;
use crate::object::{ObjectId, is_zero, leaves, plain, strings};
use crate::plan::PlanKind;

/// A unit test parses the file, so the fallback is never taken.
static BUILT_IN: LazyLock<Rules> = LazyLock::new(|| built_in().unwrap_or_default());

fn built_in() -> Result<Rules, InputError> {
    Rules::parse(&Document::new("rules.yaml", include_str!("../data/rules.yaml")))
}

/// The user's rules. Every lookup goes on to the built-in ones.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rules {
    resources: Vec<ResourceRule>,
    equivalent: Vec<Equivalent>,
    no_drift: Vec<NoDrift>,
    not_read: Vec<NotRead>,
    neighbours: Vec<Addition>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct ResourceRule {
    types: Pattern,
    reason: String,
    #[serde(default)]
    not_claimed: Vec<Invariant>,
    #[serde(default)]
    import_id: Vec<String>,
    #[serde(default)]
    fields: BTreeMap<String, String>,
    ignored_by: Option<IgnoredBy>,
    /// The flags by which a configuration asks for something that would otherwise be a finding.
    #[serde(default)]
    asks: BTreeMap<String, Ask>,
    read_by: Option<ReadBy>,
    #[serde(default)]
    waits: Vec<Wait>,
    /// For `create` and `update`, the HCL that limits its time to `{seconds}`.
    #[serde(default)]
    time_limits: BTreeMap<PlanKind, String>,
    /// Tried in place of those where the configuration has such a limit.
    #[serde(default)]
    other_time_limits: Vec<OtherTimeLimit>,
    /// The attributes that are no fields of an object, and that an import could still read from the cluster.
    #[serde(default)]
    recorded: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct OtherTimeLimit {
    action: PlanKind,
    /// A JSON pointer to an attribute that is not empty.
    when: String,
    hcl: String,
}

/// The data source that reads a resource's object. It is given the object's name and namespace in `metadata`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct ReadBy {
    /// The resource's own type by default.
    r#type: Option<String>,
    /// Further arguments, each with a JSON pointer into the object.
    #[serde(default)]
    arguments: BTreeMap<String, String>,
}

/// A setting that tells a resource to wait.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Wait {
    /// A JSON pointer to an attribute that is not false or empty.
    when: String,
    /// A second attribute, without which the first has no effect.
    with: Option<String>,
    #[serde(default)]
    pub until: Until,
    #[serde(default)]
    kinds: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Until {
    #[default]
    Ready,
    /// The setting lists conditions, each with `type` and `status`.
    Conditions,
    /// The setting maps paths to regular expressions.
    Fields,
}

impl Wait {
    pub fn setting(&self) -> String {
        self.when.trim_start_matches('/').replace("/0", "").replace('/', ".")
    }
}

/// A live value that a data source leaves out on purpose.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct NotRead {
    reason: String,
    #[serde(default)]
    kinds: Vec<String>,
    path: Pattern,
    /// What the value has to match, as JSON.
    value: Option<Pattern>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ask {
    /// The object is to outlive its resource.
    Stay,
    /// Each change is to replace the object.
    Replace,
}

/// An attribute that lists the fields that the provider does not compare.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct IgnoredBy {
    attribute: String,
    #[serde(default)]
    default: Vec<String>,
}

/// A value that means the same as none, although the API server stores it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Equivalent {
    reason: String,
    path: Pattern,
    value: Value,
    /// It does not hold for an object that has a value other than zero at such a pointer.
    unless: Option<Pattern>,
    /// Why `import` leaves it on the object that stands for another client's, if it does.
    stays_for_import: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct NoDrift {
    reason: String,
    kinds: Vec<String>,
    path: Pattern,
    #[serde(default)]
    on_shared_cluster: bool,
}

/// Something that another writer puts on an object.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Addition {
    /// A noun for messages.
    pub what: String,
    #[serde(default)]
    kinds: Vec<String>,
    /// A JSON pointer, which ends in `/-` for a new item of a list.
    pub path: String,
    pub value: Value,
    /// Whether it is written between the plan and the apply.
    #[serde(default)]
    pub meanwhile: bool,
}

fn type_at(address: &str) -> String {
    Address::parse(address).map(|it| it.resource_type).unwrap_or_default()
}

fn is_set(attributes: &Value, pointer: &str) -> bool {
    attributes.pointer(pointer).is_some_and(|value| !is_zero(value))
}

impl Addition {
    pub fn is_for(&self, id: &ObjectId) -> bool {
        self.kinds.is_empty() || self.kinds.contains(&id.qualified_kind())
    }
}

impl Rules {
    pub fn parse(document: &Document) -> Result<Self, InputError> {
        let rules: Self = document.parse::<Option<_>>()?.unwrap_or_default();
        let resources = rules.resources.iter().map(|it| &it.reason);
        let mut reasons = resources
            .chain(rules.equivalent.iter().map(|it| &it.reason))
            .chain(rules.no_drift.iter().map(|it| &it.reason))
            .chain(rules.not_read.iter().map(|it| &it.reason));
        let problem = if reasons.any(|reason| reason.trim().is_empty()) {
            "a rule needs a reason".to_owned()
        } else if let Some(check) =
            rules.resources.iter().flat_map(|it| &it.not_claimed).find(|it| !Self::CLAIMS.contains(it))
        {
            format!("`not_claimed` takes faithful, drift, import or data-source, and not {check}")
        } else if let Some(addition) = rules.neighbours.iter().find(|it| !it.path.starts_with('/')) {
            format!("`{}` is not a JSON pointer such as /metadata/labels/team", addition.path)
        } else {
            return Ok(rules);
        };
        Err(InputError::new(problem).at(&Place::file(&document.name)))
    }

    /// The checks that ask for something that a provider need not offer.
    const CLAIMS: [Invariant; 4] = [Invariant::Faithful, Invariant::Drift, Invariant::Import, Invariant::DataSource];

    pub fn extend(&mut self, other: Self) {
        self.resources.extend(other.resources);
        self.equivalent.extend(other.equivalent);
        self.no_drift.extend(other.no_drift);
        self.not_read.extend(other.not_read);
        self.neighbours.extend(other.neighbours);
    }

    pub fn is_empty(&self) -> bool {
        self.resources.len() + self.equivalent.len() + self.no_drift.len() + self.not_read.len() + self.neighbours.len()
            == 0
    }

    fn for_type(&self, resource_type: &str) -> impl Iterator<Item = &ResourceRule> {
        self.resources.iter().chain(&BUILT_IN.resources).filter(move |rule| rule.types.is_match(resource_type))
    }

    /// Why the provider does not claim what a check asks for, if it does not.
    pub fn not_claimed(&self, check: Invariant, resource_type: &str) -> Option<&str> {
        self.for_type(resource_type).find(|rule| rule.not_claimed.contains(&check)).map(|rule| rule.reason.as_str())
    }

    /// The name of the field, or the JSON pointer, that an attribute stands for.
    pub fn field(&self, resource_type: &str, attribute: &str) -> Option<&str> {
        self.for_type(resource_type).find_map(|rule| rule.fields.get(attribute)).map(String::as_str)
    }

    /// The fields that a resource's own settings tell the provider not to compare, each with the reason.
    pub fn ignored_fields(&self, resource_type: &str, config: &Value) -> Vec<(Path, &str)> {
        self.ignored(resource_type, config, true)
    }

    /// The same, as far as the configuration lists them itself.
    pub fn disowned_fields(&self, resource_type: &str, config: &Value) -> Vec<(Path, &str)> {
        self.ignored(resource_type, config, false)
    }

    fn ignored(&self, resource_type: &str, config: &Value, with_default: bool) -> Vec<(Path, &str)> {
        let mut ignored = Vec::new();
        for rule in self.for_type(resource_type) {
            let Some(IgnoredBy { attribute, default }) = &rule.ignored_by else { continue };
            let listed = match &config[attribute] {
                Value::Null if with_default => default.iter().map(String::as_str).collect(),
                given => strings(given),
            };
            ignored.extend(listed.into_iter().filter_map(|path| Some((path.parse().ok()?, rule.reason.as_str()))));
        }
        ignored
    }

    /// What a resource's attributes ask for.
    pub fn asks(&self, resource_type: &str, attributes: &Value) -> BTreeSet<Ask> {
        let flags = self.for_type(resource_type).flat_map(|rule| &rule.asks);
        flags.filter(|(flag, _)| attributes[flag] == true).map(|(_, ask)| *ask).collect()
    }

    /// Whether a rule gives the form of a type's import id, so that an import which fails is the provider's fault.
    pub fn knows_import_id(&self, resource_type: &str) -> bool {
        self.for_type(resource_type).any(|rule| !rule.import_id.is_empty())
    }

    /// Fills in the first form of import id for which the resource's state has every part.
    pub fn import_id(&self, resource_type: &str, attributes: &Value) -> Option<String> {
        let fill = |form: &str| {
            let mut pieces = form.split('{');
            let start = pieces.next()?.to_owned();
            pieces.try_fold(start, |id, piece| {
                let (name, rest) = piece.split_once('}')?;
                let value = attributes.pointer(&format!("/{}", name.replace('.', "/"))).filter(|it| !is_zero(it))?;
                Some(format!("{id}{}{rest}", plain(value)))
            })
        };
        match self.for_type(resource_type).find(|rule| !rule.import_id.is_empty()) {
            Some(rule) => rule.import_id.iter().find_map(|form| fill(form)),
            None => fill("{id}"),
        }
    }

    /// Why `value` at `pointer` of `object` means the same as no value, if it does.
    pub fn equivalent(&self, object: &Value, pointer: &str, value: &Value) -> Option<&str> {
        let is_set = |pattern: &Pattern| leaves(object).iter().any(|(at, it)| pattern.is_match(at) && !is_zero(it));
        let mut all = self.equivalent.iter().chain(&BUILT_IN.equivalent);
        all.find(|it| it.value == *value && it.path.is_match(pointer) && !it.unless.as_ref().is_some_and(is_set))
            .map(|rule| rule.reason.as_str())
    }

    /// Whether another client would not have sent a value.
    pub fn is_needless(&self, object: &Value, pointer: &str, value: &Value) -> bool {
        let stays = |it: &Equivalent| it.stays_for_import.is_some() && it.path.is_match(pointer);
        self.equivalent(object, pointer, value).is_some()
            && !self.equivalent.iter().chain(&BUILT_IN.equivalent).any(stays)
    }

    /// Why the `drift` check must not change a value, if it must not.
    pub fn no_drift(&self, id: &ObjectId, pointer: &str, is_shared: bool) -> Option<&str> {
        let mut all = self.no_drift.iter().chain(&BUILT_IN.no_drift).filter(|it| is_shared || !it.on_shared_cluster);
        all.find(|it| it.kinds.contains(&id.qualified_kind()) && it.path.is_match(pointer)).map(|it| it.reason.as_str())
    }

    /// The type of the data source that reads a resource's object, with its further arguments.
    pub fn read_by<'a>(&'a self, resource_type: &'a str) -> Option<(&'a str, &'a BTreeMap<String, String>)> {
        let ReadBy { r#type, arguments } = self.for_type(resource_type).find_map(|rule| rule.read_by.as_ref())?;
        Some((r#type.as_deref().unwrap_or(resource_type), arguments))
    }

    /// Why a data source may leave out a live value, if it may.
    pub fn not_read(&self, id: &ObjectId, pointer: &str, live: &Value) -> Option<&str> {
        let fits = |it: &&NotRead| {
            (it.kinds.is_empty() || it.kinds.contains(&id.qualified_kind()))
                && it.path.is_match(pointer)
                && it.value.as_ref().is_none_or(|pattern| pattern.is_match(&live.to_string()))
        };
        self.not_read.iter().chain(&BUILT_IN.not_read).find(fits).map(|it| it.reason.as_str())
    }

    /// The settings by which the resource at `address` waits for `object`, each with its value.
    pub fn waits<'a>(&'a self, address: &str, attributes: &'a Value, object: &Value) -> Vec<(&'a Wait, &'a Value)> {
        let (resource_type, kind) = (type_at(address), ObjectId::of(object).qualified_kind());
        let waits = self.for_type(&resource_type).flat_map(|rule| &rule.waits);
        let waits = waits.filter(|wait| wait.with.as_ref().is_none_or(|pointer| is_set(attributes, pointer)));
        let of_kind = waits.filter(|wait| wait.kinds.is_empty() || wait.kinds.contains(&kind));
        of_kind.filter_map(|wait| Some((wait, attributes.pointer(&wait.when).filter(|it| !is_zero(it))?))).collect()
    }

    /// The HCL that gives one action of the resource at `address` so many seconds.
    pub fn time_limit(&self, address: &str, attributes: &Value, action: PlanKind, seconds: u64) -> Option<String> {
        let resource_type = type_at(address);
        let mut others = self.for_type(&resource_type).flat_map(|rule| &rule.other_time_limits);
        let form = match others.find(|it| it.action == action && is_set(attributes, &it.when)) {
            Some(other) => &other.hcl,
            None => self.for_type(&resource_type).find_map(|rule| rule.time_limits.get(&action))?,
        };
        Some(form.replace("{seconds}", &seconds.to_string()))
    }

    /// Whether the cluster has a record of an attribute that is no field of an object.
    pub fn is_recorded(&self, resource_type: &str, attribute: &str) -> bool {
        self.for_type(resource_type).flat_map(|rule| &rule.recorded).any(|name| name == attribute)
    }

    pub fn additions(&self) -> impl Iterator<Item = &Addition> {
        self.neighbours.iter().chain(&BUILT_IN.neighbours)
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::json;

    use super::*;

    fn rules(text: &str) -> Result<Rules, InputError> {
        Rules::parse(&Document::new("mine.yaml", text))
    }

    #[test]
    fn the_built_in_rules_parse() {
        assert!(!built_in().unwrap().is_empty());
    }

    #[rstest]
    #[case("a_b", json!({"id": "x/y"}), Some("x/y"))]
    #[case("a_b", json!({"id": ""}), None)]
    #[case("kubectl_manifest", json!({"api_version": "v1", "kind": "Node", "name": "n", "namespace": null}), Some("v1//Node//n"))]
    #[case("helm_release", json!({"name": "web", "namespace": "a"}), Some("web@a"))]
    fn an_import_id_takes_the_first_form_that_fits(#[case] of: &str, #[case] state: Value, #[case] id: Option<&str>) {
        let mine = rules("resources: [{ types: helm, reason: A fork., import_id: ['{name}@{namespace}'] }]").unwrap();
        assert_eq!(mine.import_id(of, &state).as_deref(), id);
    }

    #[test]
    fn a_release_waits_for_its_jobs_only_if_it_waits_at_all() {
        let job = json!({"apiVersion": "batch/v1", "kind": "Job"});
        let count = |wait: bool| {
            Rules::default().waits("helm_release.a", &json!({"wait": wait, "wait_for_jobs": true}), &job).len()
        };
        assert_eq!([count(true), count(false)], [1, 0]);
    }

    #[rstest]
    #[case(json!({"timeouts": {"create": "1m"}}), "timeouts = ")]
    #[case(json!({"timeouts": {"update": "1m"}}), "timeout = 2")]
    fn the_limit_that_a_configuration_relies_on_is_the_one_that_is_tried(
        #[case] attributes: Value,
        #[case] start: &str,
    ) {
        let limit = Rules::default().time_limit("helm_release.a", &attributes, PlanKind::Create, 2).unwrap();
        assert!(limit.starts_with(start), "{limit}");
    }

    #[test]
    fn a_container_s_false_is_harmless_only_while_the_pod_does_not_say_true() {
        let is_harmless = |pod: bool| {
            let object = json!({"spec": {"securityContext": {"runAsNonRoot": pod}}});
            Rules::default()
                .equivalent(&object, "/spec/containers/0/securityContext/runAsNonRoot", &json!(false))
                .is_some()
        };
        assert_eq!([is_harmless(false), is_harmless(true)], [true, false]);
    }

    #[rstest]
    #[case("resources: [{ types: a, reason: ' ' }]", "needs a reason")]
    #[case("resources: [{ types: a, reason: b, not_claimed: [removal] }]", "and not removal")]
    #[case("resources: [{ types: '(', reason: b }]", "unclosed group")]
    #[case("neighbours: [{ what: a, path: spec.a, value: 1 }]", "not a JSON pointer")]
    #[case("resource: []", "unknown key")]
    fn a_bad_file_is_refused(#[case] text: &str, #[case] message: &str) {
        assert!(rules(text).unwrap_err().to_string().contains(message));
    }
}
