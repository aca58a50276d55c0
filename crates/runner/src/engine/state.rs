//! What the engine's state says: whether there is any, and which resource stands for which object.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::{Value, json};
use tfconform_core::add_ons::order::{Resource, is_an_editor};
use tfconform_core::hcl::Address;
use tfconform_core::mask::{Stored, scalars};
use tfconform_core::object::diff::differences;
use tfconform_core::object::{ObjectId, helm, items, leaves, strings, text};
use tfconform_core::observation::Snapshot;
use tfconform_core::plan::attribute::pointer;
use tfconform_core::rules::{Ask, Rules};
use tfconform_core::spec::ProviderName;

#[derive(Clone, Debug, Default)]
pub struct State {
    file: Arc<Value>,
    instances: Arc<Vec<Instance>>,
    /// The strings that it marks as sensitive.
    pub sensitive: Vec<String>,
}

/// One instance of a managed resource.
#[derive(Clone, Debug)]
struct Instance {
    address: String,
    resource_type: String,
    attributes: Value,
    /// Every string among its attributes.
    words: BTreeSet<String>,
    /// The pointers of the attributes that are marked as sensitive.
    marked: Vec<String>,
    dependencies: BTreeSet<String>,
}

/// Whether a resource in a state file belongs to a provider such as `random`, which makes no object.
fn is_utility(resource: &Value) -> bool {
    // It is spelt `provider["HOST/NAMESPACE/NAME"]`, with a module's address before it or an alias after it.
    let source = text(resource, "/provider").split('"').nth(1).unwrap_or_default();
    source.rsplit('/').nth(1) == Some(tfconform_core::modules::mock::NAMESPACE)
        || source
            .rsplit('/')
            .next()
            .and_then(|name| name.parse::<ProviderName>().ok())
            .is_some_and(|name| name.is_utility())
}

fn address(resource: &Value, instance: &Value) -> String {
    let mut parts = ["/module", "/mode", "/type", "/name"].map(|key| text(resource, key)).to_vec();
    if resource["mode"] != "data" {
        parts.remove(1);
    }
    let key = instance.get("index_key").map(|key| format!("[{key}]")).unwrap_or_default();
    format!("{}{key}", parts.join(".").trim_start_matches('.'))
}

/// The pointers of an instance's attributes that are marked as sensitive.
fn marked(instance: &Value) -> Vec<String> {
    let keys = |path| items(path, "").iter().map(key_of).cloned().collect::<Vec<_>>();
    items(instance, "/sensitive_attributes").iter().map(|path| pointer(&keys(path))).collect()
}

impl State {
    pub(super) fn new(file: Value) -> Self {
        let (mut instances, mut sensitive) = (Vec::new(), Vec::new());
        for resource in items(&file, "/resources") {
            for instance in items(resource, "/instances") {
                let attributes = &instance["attributes"];
                for path in items(instance, "/sensitive_attributes") {
                    let marked = items(path, "").iter().try_fold(attributes, step_into);
                    sensitive.extend(marked.into_iter().flat_map(scalars));
                }
                if resource["mode"] == "managed" {
                    let words = if is_utility(resource) { Vec::new() } else { strings(attributes) };
                    let words = words.into_iter().map(str::to_owned).collect();
                    instances.push(Instance {
                        address: address(resource, instance),
                        resource_type: text(resource, "/type").to_owned(),
                        attributes: without_types(attributes),
                        words,
                        marked: marked(instance),
                        dependencies: strings(&instance["dependencies"]).into_iter().map(str::to_owned).collect(),
                    });
                }
            }
        }
        Self { file: Arc::new(file), instances: Arc::new(instances), sensitive }
    }

    pub(super) fn file(&self) -> &Value {
        &self.file
    }

    /// The attributes of a resource instance, in the form that a plan has them.
    pub fn attributes(&self, address: &str) -> Option<&Value> {
        self.instances.iter().find(|instance| instance.address == address).map(|instance| &instance.attributes)
    }

    pub fn marked(&self, address: &str) -> &[String] {
        self.instances.iter().find(|instance| instance.address == address).map_or(&[], |instance| &instance.marked)
    }

    /// The address and the attributes of each data source of a provider under test.
    pub fn data_sources(&self) -> Vec<(String, Value)> {
        let own = items(&self.file, "/resources").iter().filter(|it| it["mode"] == "data" && !is_utility(it));
        own.flat_map(|it| {
            items(it, "/instances").iter().map(move |one| (address(it, one), without_types(&one["attributes"])))
        })
        .collect()
    }

    /// The same as `order` takes them.
    pub fn readers(&self) -> Vec<Resource> {
        let reader = |(address, attributes): (String, Value)| {
            let resource_type = Address::parse(&address).map(|it| it.resource_type).unwrap_or_default();
            Resource { address, resource_type, attributes, dependencies: BTreeSet::new() }
        };
        self.data_sources().into_iter().map(reader).collect()
    }

    /// The instance of a type whose attributes are most like these.
    pub(super) fn address_of(&self, resource_type: &str, attributes: &Value) -> Option<&str> {
        let given = attributes.as_object()?;
        let of_type = self.instances.iter().filter(|instance| instance.resource_type == resource_type);
        let same_id = of_type.filter(|instance| instance.attributes["id"] == attributes["id"]);
        let closest = same_id.min_by_key(|it| {
            given.iter().map(|(name, value)| differences(value, &it.attributes[name]).len()).sum::<usize>()
        });
        closest.map(|instance| instance.address.as_str())
    }

    /// The state that a twin starts from. It keeps random names and keys, which would otherwise differ in the twin.
    pub fn only_utilities(&self) -> Self {
        let kept: Vec<_> = items(&self.file, "/resources").iter().filter(|it| is_utility(it)).cloned().collect();
        if kept.is_empty() {
            return Self::default();
        }
        let mut file = self.file().clone();
        (file["resources"], file["outputs"], file["check_results"]) = (kept.into(), json!({}), Value::Null);
        Self::new(file)
    }

    /// The state after `state rm` of these managed resources.
    pub fn without(&self, addresses: &[String]) -> Self {
        let mut file = self.file().clone();
        for resource in file.get_mut("resources").and_then(Value::as_array_mut).into_iter().flatten() {
            let is_kept = |it: &&Value| resource["mode"] != "managed" || !addresses.contains(&address(resource, it));
            resource["instances"] = items(resource, "/instances").iter().filter(is_kept).cloned().collect();
        }
        Self::new(file)
    }

    pub fn resources(&self) -> Vec<Resource> {
        let resource = |it: &Instance| Resource {
            address: it.address.clone(),
            resource_type: it.resource_type.clone(),
            attributes: it.attributes.clone(),
            dependencies: it.dependencies.clone(),
        };
        self.instances.iter().map(resource).collect()
    }

    pub fn addresses(&self) -> Vec<String> {
        self.instances.iter().map(|instance| instance.address.clone()).collect()
    }

    /// Each instance of a resource or a data source, with that resource.
    fn stored(&self) -> impl Iterator<Item = (&Value, &Value)> {
        items(&self.file, "/resources")
            .iter()
            .flat_map(|it| items(it, "/instances").iter().map(move |one| (it, &one["attributes"])))
    }

    /// The values of each resource and data source, with their marks.
    pub fn with_marks(&self) -> Vec<Stored> {
        let mut all = Vec::new();
        for resource in items(&self.file, "/resources") {
            all.extend(items(resource, "/instances").iter().map(|instance| Stored {
                resource_type: text(resource, "/type").to_owned(),
                attributes: without_types(&instance["attributes"]),
                marked: marked(instance),
                // What a failed create left may have lost its marks.
                is_printed: resource["mode"] == "managed" && instance["status"] != "tainted",
            }));
        }
        all
    }

    /// How many values it holds for the providers under test.
    pub fn values_under_test(&self) -> usize {
        let values = self.stored().filter(|(resource, _)| !is_utility(resource)).flat_map(|(_, it)| leaves(it));
        values.filter(|(_, value)| !value.is_null()).count()
    }

    /// What the settings of each resource ask for, if anything.
    pub fn asks(&self, rules: &Rules) -> BTreeMap<String, BTreeSet<Ask>> {
        let all = self.instances.iter().map(|it| (it.address.clone(), rules.asks(&it.resource_type, &it.attributes)));
        all.filter(|(_, asks)| !asks.is_empty()).collect()
    }

    /// What the `random` provider made up, as far as it is in the name or the namespace of one of `objects`.
    pub fn random_words(&self, objects: &Snapshot) -> BTreeSet<String> {
        /// A shorter word may be in a name by chance.
        const SHORTEST: usize = 3;
        let made = self.stored().filter(|(resource, _)| text(resource, "/type").starts_with("random_"));
        let words = made.flat_map(|(_, it)| ["result", "hex", "dec", "id"].map(|key| scalars(&it[key]))).flatten();
        let is_in_a_name =
            |word: &String| objects.keys().any(|id| id.name.contains(word) || id.namespace.contains(word));
        words
            .map(|word| word.to_lowercase())
            .filter(|word| word.len() >= SHORTEST && word != "none")
            .filter(is_in_a_name)
            .collect()
    }

    /// Whether a resource of `earlier` has left the state. One that a `moved` block gave a new address has not.
    pub fn has_lost(&self, address: &str, earlier: &Self) -> bool {
        let Some(was) = earlier.instances.iter().find(|instance| instance.address == address) else { return false };
        let is_it = |it: &Instance| {
            it.address == address
                || (earlier.attributes(&it.address).is_none() && it.attributes["id"] == was.attributes["id"])
        };
        !self.instances.iter().any(is_it)
    }

    /// The contents of its file.
    pub(super) fn to_text(&self) -> String {
        if self.file.is_null() { String::new() } else { self.file.to_string() }
    }

    pub fn is_empty(&self) -> bool {
        self.instances.is_empty()
    }

    /// How surely each instance stands for an object. No resource type is known here, so it goes by shared words.
    fn likeness<'a>(&'a self, object: &'a Value) -> impl Iterator<Item = (usize, &'a str)> {
        let release = helm::release_name(object);
        let is_of_a_release = |it: &Instance| it.resource_type == "helm_release";
        let is_of_a_chart = self
            .instances
            .iter()
            .any(|it| is_of_a_release(it) && release.is_some_and(|name| name.is_of(&it.attributes)));
        // A resource that only names an object of a chart, as an Ingress names its class, does not stand for it.
        let may_be_its = move |it: &&Instance| {
            !is_of_a_chart
                || is_of_a_release(it)
                || is_an_editor(&it.resource_type)
                || it.words.contains(text(object, "/metadata/uid"))
        };
        self.instances.iter().filter(may_be_its).map(|Instance { address, words, .. }| {
            let has = |pointer| usize::from(words.contains(text(object, pointer)) && !text(object, pointer).is_empty());
            let marks = [&object["metadata"]["labels"], &object["metadata"]["annotations"]];
            let shared = marks.into_iter().flat_map(strings).filter(|word| words.contains(*word)).count().min(9);
            let named = has("/metadata/name") * (100 + 100 * has("/kind") + 10 * has("/metadata/namespace"));
            (1000 * has("/metadata/uid") + named + shared, address.as_str())
        })
    }

    /// The resource behind each object, where one is likelier than all others.
    pub fn owners(&self, objects: &Snapshot) -> BTreeMap<ObjectId, String> {
        let owner = |(id, object): (&ObjectId, &Value)| {
            let mut ranked: Vec<_> = self.likeness(object).collect();
            ranked.sort_unstable();
            let (best, address) = ranked.pop()?;
            (best > ranked.last().map_or(0, |(next, _)| *next)).then(|| (id.clone(), address.to_owned()))
        };
        objects.iter().filter_map(owner).collect()
    }

    /// Whether a resource holds the object's uid, or both its kind and its name.
    pub fn holds(&self, object: &Value) -> bool {
        self.likeness(object).any(|(score, _)| score >= 200)
    }
}

/// A dynamic attribute is stored beside its type.
fn without_types(attributes: &Value) -> Value {
    let bare = |value: &Value| match value.as_object().map(|it| (it.len(), it.get("type"), it.get("value"))) {
        Some((2, Some(Value::Array(_)), Some(inside))) => inside.clone(),
        _ => value.clone(),
    };
    attributes.as_object().into_iter().flatten().map(|(name, value)| (name.clone(), bare(value))).collect()
}

fn key_of(step: &Value) -> &Value {
    step["value"].get("value").unwrap_or(&step["value"])
}

fn step_into<'a>(value: &'a Value, step: &Value) -> Option<&'a Value> {
    let key = key_of(step);
    // A dynamic attribute is stored beside its type.
    let value = if value.get("type").is_some() {
        value.get("value").filter(|v| !v.is_string()).unwrap_or(value)
    } else {
        value
    };
    match key {
        Value::String(name) => value.get(name),
        index => value.get(usize::try_from(index.as_u64()?).ok()?),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_resource_that_names_an_object_of_a_chart_does_not_own_it() {
        let resource = |of, attributes| json!({"mode": "managed", "type": of, "name": "a", "instances": [{"attributes": attributes}]});
        let release = resource("helm_release", json!({"name": "gate", "namespace": "shop"}));
        let state = State::new(json!({"resources": [release, resource("k_ingress", json!({"class": "nginx"}))]}));
        let marks = json!({"meta.helm.sh/release-name": "gate", "meta.helm.sh/release-namespace": "shop"});
        let class = json!({"kind": "IngressClass", "metadata": {"name": "nginx", "uid": "1", "annotations": marks}});
        let owners = state.owners(&[(ObjectId::of(&class), class)].into());
        assert_eq!(owners.into_values().collect::<Vec<_>>(), ["helm_release.a"]);
    }
}
