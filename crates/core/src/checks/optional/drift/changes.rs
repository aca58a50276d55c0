//! What `drift` does to the objects, for each kind of configured value.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::checks::check::Report;
use crate::checks::optional::created::{Created, LiveChange};
use crate::checks::optional::shape;
use crate::fields::Mapped;
use crate::hcl::Path;
use crate::invariant::Invariant;
use crate::object::diff::{ancestors, is_within, keys, overlaps, put};
use crate::object::{ObjectId, is_zero, items};
use crate::observation::FieldValue;
use crate::plan::attribute::{ResourceValues, covers};
use crate::scenario::Scenario;
use crate::verdict::excuse::{Rule, Unchecked};

/// The changes of one way go together, and each way has its own applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Way {
    /// A value gets another. So does one that is configured as `false`, `0` or empty, and that the object leaves out.
    Value,
    Removal,
    /// An item of a list gets another key.
    Key,
    /// A whole block or list, or the last item of a list, is taken out. The field's value is what the configuration sets in it.
    Block,
}

#[derive(Clone, Debug)]
pub struct DriftChange {
    pub way: Way,
    pub change: LiveChange,
}

/// The changes to try.
pub fn changes(created: &Created, scenario: &Scenario, is_shared: bool) -> Vec<DriftChange> {
    noting_the_rest(created, scenario, is_shared, &mut Report::default())
}

/// Leaves out the changes that are tried on an earlier configuration, which has the same value or the same shape.
///
/// `earlier` has the index of each such step, with its resources.
pub fn without_the_tried(
    mut changes: Vec<DriftChange>,
    created: &Created,
    scenario: &Scenario,
    earlier: &[(usize, Vec<ResourceValues>)],
) -> Vec<DriftChange> {
    let configured = |resource: &ResourceValues| {
        let mapping = created.mapper().map(resource, &resource.config).unwrap_or_default();
        mapping.values.into_iter().chain(mapping.empty).map(|it| it.field).collect::<Vec<_>>()
    };
    if earlier.is_empty() {
        return changes;
    }
    let mut new = Vec::new();
    for resource in &created.resources {
        let ignored = |index| scenario.ignore_changes(index, &resource.address);
        let not_compared = |it: &ResourceValues| created.rules.ignored_fields(&it.resource_type, &it.config);
        let shapes = |it: &ResourceValues| shape::of_resources(std::slice::from_ref(it));
        let mut untried = configured(resource);
        for (index, resources) in earlier {
            let Some(was) = resources.iter().find(|it| it.address == resource.address) else { continue };
            if ignored(*index) != ignored(created.index) || not_compared(was) != not_compared(resource) {
                continue;
            }
            // A flag such as `immutable` changes what can be tried, so with another shape only an equal value counts.
            if shapes(was) == shapes(resource) {
                untried.clear();
            }
            let tried = configured(was);
            untried.retain(|field| !tried.iter().any(|it| it.pointer == field.pointer && it.value == field.value));
        }
        new.extend(untried);
    }
    changes.retain(|DriftChange { change: LiveChange { field, .. }, .. }| {
        new.iter().any(|it| it.resource == field.resource && overlaps(&it.pointer, &field.pointer))
    });
    changes
}

/// The same as [`changes`]. Each configured value that gets none is noted as excused or as unchecked.
pub(super) fn noting_the_rest(
    created: &Created,
    scenario: &Scenario,
    is_shared: bool,
    report: &mut Report,
) -> Vec<DriftChange> {
    let mut all = Vec::new();
    for (resource, configured) in created.configured(Invariant::Drift, report) {
        let ignored = scenario.ignore_changes(created.index, &resource.address);
        let subject = Subject { created, resource, ignored, is_shared, is_manifest: configured.has_manifests };
        let (mut tried, mut left_alone) = (Vec::new(), Vec::new());
        for mapped in configured.values.iter().chain(&configured.empty) {
            if subject.may_touch(mapped, report) {
                all.extend(subject.of_value(mapped, report));
                tried.push(mapped);
            } else {
                left_alone.push(&mapped.field);
            }
        }
        all.extend(subject.of_blocks(&tried, &left_alone));
    }
    all
}

/// Changes to the configured values that a resource leaves to others, as by `ignore_changes`.
pub fn disowned(created: &Created, scenario: &Scenario, index: usize, is_shared: bool) -> Vec<LiveChange> {
    let mut all = Vec::new();
    for (resource, configured) in created.configured(Invariant::Drift, &mut Report::default()) {
        let ignored = scenario.ignore_changes(index, &resource.address);
        let listed = created.rules.disowned_fields(&resource.resource_type, &resource.config);
        for mapped @ Mapped { field, .. } in
            configured.values.iter().filter(|it| it.is_live && !it.is_key && !it.is_guess)
        {
            let is_disowned = ignored.iter().any(|path| is_ignored(path, &field.attribute))
                || listed.iter().any(|(path, _)| covers(path.segments(), &field.pointer));
            if is_disowned
                && !is_identity(&field.pointer)
                && created.rules.no_drift(&field.object, &field.pointer, is_shared).is_none()
            {
                all.push(LiveChange {
                    field: field.clone(),
                    options: other_values(&field.value, mapped).into_iter().map(Some).collect(),
                });
            }
        }
    }
    all
}

/// One resource of a fresh create.
struct Subject<'a> {
    created: &'a Created,
    resource: &'a ResourceValues,
    ignored: Vec<Path>,
    is_shared: bool,
    /// The provider of a manifest leaves alone what others add, so nothing is added to its object.
    is_manifest: bool,
}

impl Subject<'_> {
    fn object(&self, id: &ObjectId) -> &Value {
        self.created.objects.get(id).unwrap_or(&Value::Null)
    }

    fn may_touch(&self, Mapped { field, .. }: &Mapped, report: &mut Report) -> bool {
        let Self { created, resource, .. } = self;
        let excuse =
            |rule, reason: &str| created.excuse(rule, &field.object, &field.pointer, format!("drift: {reason}"));
        let not_compared = created.rules.ignored_fields(&resource.resource_type, &resource.config);
        if is_identity(&field.pointer) {
            report.unchecked.push(passed_over(field, "it is a part of the object's identity"));
        } else if self.ignored.iter().any(|path| is_ignored(path, &field.attribute)) {
            report.excused.push(excuse(Rule::IgnoreChanges, "`ignore_changes` covers it."));
        } else if resource.planned[field.top_attribute()].is_null() && !is_zero(&field.value) {
            report
                .excused
                .push(excuse(Rule::NotClaimed, "The value is write-only, so the state has nothing to compare."));
        } else if let Some((_, reason)) = not_compared.iter().find(|(path, _)| covers(path.segments(), &field.pointer))
        {
            report.excused.push(excuse(Rule::NotClaimed, reason));
        } else if let Some(reason) = created.rules.no_drift(&field.object, &field.pointer, false) {
            report.unchecked.push(passed_over(field, reason));
        } else if let Some(reason) = created.rules.no_drift(&field.object, &field.pointer, self.is_shared) {
            report
                .unchecked
                .push(Unchecked::at(Invariant::Drift, &field.resource, &field.pointer, reason).by_cluster());
        } else {
            return true;
        }
        false
    }

    fn of_value(&self, mapped: &Mapped, report: &mut Report) -> Vec<DriftChange> {
        let (field, object) = (&mapped.field, self.object(&mapped.field.object));
        let change = |way, field: FieldValue, options: Vec<Option<Value>>| DriftChange {
            way,
            change: LiveChange { field, options },
        };
        let to_others = |way, field: FieldValue| {
            let options = other_values(&field.value, mapped).into_iter().map(Some).collect();
            change(way, field, options)
        };
        let may_add = self.has_made(&field.object) && !self.is_manifest;
        let why_not = match (&field.value, object.pointer(&field.pointer)) {
            _ if mapped.is_guess => "its field is known only by its value",
            (_, Some(_)) if mapped.is_key && mapped.is_live && may_add => {
                return vec![to_others(Way::Key, field.clone())];
            }
            _ if mapped.is_key => "with another key, its item would be someone else's",
            (Value::Object(_), live) if may_add && !mapped.choices.is_empty() => {
                // The choices are members to add.
                let members = mapped.choices.iter().filter_map(Value::as_object).flatten();
                let (key, _) = members.clone().next().unzip();
                let Some(key) = key.filter(|key| live.is_none_or(|live| live.get(key).is_none())) else {
                    return Vec::new();
                };
                let added =
                    FieldValue { pointer: format!("{}/{key}", field.pointer), value: Value::Null, ..field.clone() };
                return vec![change(Way::Value, added, members.map(|(_, value)| Some(value.clone())).collect())];
            }
            (Value::Array(_), None) if may_add => return vec![to_others(Way::Value, field.clone())],
            // It is tried along with the block that it makes.
            (Value::Object(_), Some(_)) if !self.means_nothing(field) => return Vec::new(),
            (Value::Object(_) | Value::Array(_), _) => "it is empty, and only an addition could change it",
            (value, None) if is_zero(value) => return vec![to_others(Way::Value, field.clone())],
            // The server may spell a text its own way, as it does a quantity.
            (_, Some(live)) if mapped.is_live || (live.is_string() && !is_zero(&field.value)) => {
                let field = FieldValue { value: live.clone(), ..field.clone() };
                let is_item = field
                    .pointer
                    .rsplit_once('/')
                    .and_then(|(list, _)| object.pointer(list))
                    .is_some_and(Value::is_array);
                let removal =
                    (!is_item && !self.means_nothing(&field)).then(|| change(Way::Removal, field.clone(), vec![None]));
                return [to_others(Way::Value, field)].into_iter().chain(removal).collect();
            }
            _ => "the object does not have the configured value",
        };
        report.unchecked.push(passed_over(field, why_not));
        Vec::new()
    }

    fn has_made(&self, object: &ObjectId) -> bool {
        let name = Some(object.to_string());
        self.created.requests.iter().any(|it| it.created() && it.object == name)
    }

    fn means_nothing(&self, field: &FieldValue) -> bool {
        self.created.rules.equivalent(self.object(&field.object), &field.pointer, &field.value).is_some()
    }

    /// Each block and list that has a configured value in it, the innermost first.
    fn of_blocks(&self, tried: &[&Mapped], left_alone: &[&FieldValue]) -> Vec<DriftChange> {
        let mut blocks = BTreeMap::<_, (&FieldValue, Value)>::new();
        // On an object that the provider only edits, a block also holds what is someone else's.
        let counts = |it: &&&Mapped| {
            self.has_made(&it.field.object) && it.is_live && !it.is_guess && !self.means_nothing(&it.field)
        };
        for Mapped { field, .. } in tried.iter().filter(counts).filter(|it| !is_within(&it.field.pointer, "/metadata"))
        {
            for block in ancestors(&field.pointer) {
                // Without its only item a list is gone, and without an earlier one the later ones move.
                let is_block = match item_of(block) {
                    Some((list, index)) => index > 0 && items(self.object(&field.object), list).len() == index + 1,
                    None => block != field.pointer || field.value.is_object(),
                };
                let is_free = !left_alone.iter().any(|it| it.object == field.object && is_within(&it.pointer, block));
                if is_block && is_free {
                    let key = (std::cmp::Reverse(block.matches('/').count()), &field.object, block);
                    let (_, set) = blocks.entry(key).or_insert((field, Value::Null));
                    set_within(set, &field.pointer[block.len()..], &field.value);
                }
            }
        }
        let change = |((_, _, pointer), (first, value)): ((_, _, &str), (&FieldValue, Value))| {
            let field = FieldValue { pointer: pointer.to_owned(), value, ..first.clone() };
            DriftChange { way: Way::Block, change: LiveChange { field, options: vec![None] } }
        };
        blocks.into_iter().map(change).collect()
    }
}

/// The list and the index of the item at a pointer.
fn item_of(pointer: &str) -> Option<(&str, usize)> {
    pointer.rsplit_once('/').and_then(|(list, key)| Some((list, key.parse().ok()?)))
}

/// Like `put`, but each item keeps its index whatever order the values come in. The items between are null.
fn set_within(whole: &mut Value, pointer: &str, value: &Value) {
    for item in ancestors(pointer) {
        let Some((list, index)) = item_of(item) else { continue };
        if whole.pointer(list).is_none_or(Value::is_null) {
            put(whole, list, json!([]));
        }
        if let Some(items) = whole.pointer_mut(list).and_then(Value::as_array_mut) {
            items.resize(items.len().max(index + 1), Value::Null);
        }
    }
    put(whole, pointer, value.clone());
}

pub(super) fn passed_over(field: &FieldValue, reason: &str) -> Unchecked {
    Unchecked::at(Invariant::Drift, &field.resource, &field.pointer, reason).inherent()
}

/// The changed value on `object`. It is given as the field's own if the object is, in that place, as it was configured.
pub(super) fn value_on(object: &Value, DriftChange { way, change }: &DriftChange) -> Value {
    let (field, live) = (&change.field, object.pointer(&change.field.pointer).unwrap_or(&Value::Null));
    let is_back = match way {
        Way::Value | Way::Removal => live.is_null() && is_zero(&field.value) && *way == Way::Value,
        Way::Block => match item_of(&field.pointer) {
            Some((list, index)) => {
                items(object, list).len() > index && items(object, list).iter().any(|it| includes(it, &field.value))
            }
            None => includes(live, &field.value),
        },
        // Its item may have moved.
        Way::Key => match field.pointer.rsplitn(3, '/').collect::<Vec<_>>()[..] {
            [key, _, list] => object.pointer(list).is_some_and(|it| includes(it, &json!([{key: field.value}]))),
            _ => false,
        },
    };
    if is_back { field.value.clone() } else { live.clone() }
}

/// Whether all of `part` is in `whole`. The items of a list may be in any order, and null asks for nothing.
fn includes(whole: &Value, part: &Value) -> bool {
    match (whole, part) {
        (_, Value::Null) => true,
        (Value::Object(_), Value::Object(members)) => members.iter().all(|(key, it)| includes(&whole[key], it)),
        (Value::Array(all), Value::Array(items)) => items.iter().all(|item| all.iter().any(|it| includes(it, item))),
        _ => whole == part,
    }
}

/// With another name it would be another object.
fn is_identity(pointer: &str) -> bool {
    match &keys(pointer)[..] {
        [only] => matches!(only.as_str(), "apiVersion" | "kind" | "metadata"),
        [first, second, ..] => first == "metadata" && !matches!(second.as_str(), "labels" | "annotations"),
        [] => true,
    }
}

/// A manifest in text is covered only as a whole, and one that is a value by its parts too.
fn is_ignored(ignored: &Path, attribute: &str) -> bool {
    attribute.parse::<Path>().is_ok_and(|attribute| is_within(&attribute.pointer(), &ignored.pointer()))
}

/// Values that the API server may accept in place of this one.
fn other_values(value: &Value, Mapped { choices, is_base64, .. }: &Mapped) -> Vec<Value> {
    match value {
        _ if !choices.is_empty() => choices.iter().filter(|it| *it != value && *it != "").cloned().collect(),
        Value::Bool(flag) => vec![(!flag).into()],
        Value::Number(number) => {
            [1, -1].into_iter().filter_map(|step| number.as_i64()?.checked_add(step)).map(Value::from).collect()
        }
        Value::String(text) if *is_base64 => {
            let longer = [BASE64_STANDARD.decode(text).unwrap_or_default(), b" ".to_vec()].concat();
            vec![BASE64_STANDARD.encode(longer).into()]
        }
        Value::String(text) => {
            // A quantity, a percentage, an address or a schedule stays valid if only its number changes.
            let (digits, rest) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
            let counted = [1, -1].into_iter().filter_map(|step| digits.parse::<u32>().ok()?.checked_add_signed(step));
            [format!("{text}x")]
                .into_iter()
                .chain(counted.map(|number| format!("{number}{rest}")))
                .map(Value::from)
                .collect()
        }
        _ => Vec::new(),
    }
}
