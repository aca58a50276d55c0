//! Works out what became of each value that a round of `drift` changed.

use std::collections::BTreeSet;

use serde_json::Value;

use super::Drift;
use super::changes::{DriftChange, value_on};
use crate::checks::optional::created::Created;
use crate::fields::Mapped;
use crate::object::diff::{is_within, put};
use crate::object::managed;
use crate::observation::{FieldValue, Owners, Snapshot};
use crate::plan::attribute::ResourceValues;

/// What the runner saw in one round.
pub struct Observed<'a> {
    pub created: &'a Created,
    /// The objects after the changes, and after the apply.
    pub drifted: &'a Snapshot,
    pub after: &'a Snapshot,
    pub owners: &'a Owners,
    /// The resources that the apply changed.
    pub updates: &'a [ResourceValues],
    pub field_managers: &'a BTreeSet<String>,
}

impl Observed<'_> {
    /// One for each change, which comes with whether it took the value out. Each is taken to be reversible.
    pub fn drifts(&self, changes: &[(&DriftChange, bool)]) -> Vec<Drift> {
        let mapper = self.created.mapper();
        let mut shown = Vec::new();
        let mut varied = Vec::new();
        for update in self.updates {
            shown.extend(mapper.changes(update, &update.prior, &update.planned));
            if let Some(first) = self.created.resources.iter().find(|it| it.address == update.address) {
                varied.extend(mapper.changes(update, &first.config, &update.config));
            }
        }
        let drift = |(change, is_removal): &(&DriftChange, bool)| {
            let field = &change.change.field;
            let now = self.object_of(field);
            Drift {
                field: field.clone(),
                is_removal: *is_removal,
                to: self.drifted.get(&field.object).and_then(|it| it.pointer(&field.pointer)).cloned().into(),
                live: value_on(&self.as_at_first(now.unwrap_or(&Value::Null), field, &varied), change),
                is_shown: shown.iter().any(|it| is_in(it, field)),
                is_reversible: true,
                is_scaled: now.is_some_and(|it| managed::is_scaled(it, &field.pointer, self.field_managers)),
            }
        };
        changes.iter().map(drift).collect()
    }

    /// A replacement may have another generated name.
    fn object_of(&self, field: &FieldValue) -> Option<&Value> {
        self.after.get(&field.object).or_else(|| {
            let mut own = self.owners.iter().filter(|(_, owner)| **owner == field.resource);
            self.after.get(own.find(|(id, _)| id.kind == field.object.kind)?.0)
        })
    }

    /// The configuration may have other values by now, as it does with `timestamp()`. This puts the first ones back.
    fn as_at_first(&self, object: &Value, field: &FieldValue, varied: &[Mapped]) -> Value {
        let mut object = object.clone();
        for FieldValue { pointer, value, .. } in varied.iter().filter(|it| is_in(it, field)).map(|it| &it.field) {
            if let Some(first) = self.created.objects.get(&field.object).and_then(|it| it.pointer(pointer))
                && object.pointer(pointer) == Some(value)
            {
                put(&mut object, pointer, first.clone());
            }
        }
        object
    }
}

fn is_in(part: &Mapped, whole: &FieldValue) -> bool {
    part.field.object == whole.object && is_within(&part.field.pointer, &whole.pointer)
}
