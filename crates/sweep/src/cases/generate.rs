//! Decides which cases a field gets.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use serde_json::{Value, json};

use crate::case_type::CaseType;
use crate::cases::build::State;
use crate::cases::case::{Case, CaseKind};
use crate::cases::target::Target;
use crate::schema::field::{Field, Shape, Syntax, Type};

/// Makes the cases of one sweep, field by field.
///
/// The types with a pod spec hold many copies of each field. Only ordinary values are tried in every copy, since those
/// cases share objects, and after the first copy also blocks. The other cases go to the first copy that this is asked
/// for, and the checks of a create to the copies in the first type.
#[derive(Default)]
pub(crate) struct Generator {
    /// The label of the target that first had a kind of case for a field, which is known by its name and by the
    /// children of one block.
    first: BTreeMap<(CaseType, String, Vec<String>), String>,
}

impl Generator {
    /// The label of the target with the first copy of a field, unless this is the first.
    fn earlier_copy(&mut self, target: &Target, r#type: CaseType, field: &Field, block: &Field) -> Option<&str> {
        let children = block.children().iter().map(|child| child.name.clone()).collect();
        match self.first.entry((r#type, field.name.clone(), children)) {
            Entry::Occupied(first) => Some(first.into_mut()),
            Entry::Vacant(first) => {
                first.insert(target.label.clone());
                None
            }
        }
    }

    /// The cases for the optional field at `path`.
    pub(crate) fn cases(&mut self, target: &Target, path: &[String]) -> Vec<Case> {
        let chain = target.chain(path);
        let ([.., parent, field], None) = (chain.as_slice(), target.skipped(path)) else { return Vec::new() };
        let can_be_empty = field.block().is_some()
            && field.hint.never_empty != Some(true)
            && !field.children().iter().any(|child| child.required);
        let mut kinds = Vec::new();
        if target.zero_values {
            kinds.extend(can_be_empty.then_some(CaseKind::Edge(State::Empty)));
            kinds.extend(zero(field).into_iter().chain([Value::Null]).map(|it| CaseKind::Edge(State::Literal(it))));
        } else {
            let can_be_omitted = parent.hint.valid_without.iter().flatten().any(|name| *name == field.name);
            let others = [
                (CaseType::Empty, field, can_be_empty.then_some(CaseKind::Edge(State::Empty))),
                (CaseType::Zero, parent, scalar_zero(field).map(|it| CaseKind::Edge(State::Literal(it)))),
                (CaseType::Order, parent, can_be_inherited(parent, field).then_some(CaseKind::Order)),
                (CaseType::Omitted, parent, can_be_omitted.then_some(CaseKind::Omitted)),
            ];
            for (r#type, block, kind) in
                others.into_iter().filter(|(it, _, kind)| kind.is_some() && target.case_types.contains(it))
            {
                if !target.is_packed() || self.earlier_copy(target, r#type, field, block).is_none() {
                    kinds.extend(kind);
                }
            }
        }
        let unusual = [
            (CaseType::Particular, super::particular::values(parent, field, target.zero_values)),
            (CaseType::Together, super::particular::groups(parent, field)),
            (CaseType::Bounds, super::particular::largest(field, target.zero_values)),
        ];
        // Elsewhere, two blocks that look alike may each have their own validation.
        let is_shared = target.shared_depth(path).is_some() || parent.name == "metadata";
        for (r#type, states) in unusual.into_iter().filter(|(it, _)| target.case_types.contains(it)) {
            if !is_shared || self.earlier_copy(target, r#type, field, parent).is_none() {
                kinds.extend(states.into_iter().map(CaseKind::Edge));
            }
        }
        let has_transitions = target.case_types.contains(&CaseType::Transitions)
            && (!is_shared || self.earlier_copy(target, CaseType::Transitions, field, parent).is_none());
        let earlier =
            target.shared_depth(path).and_then(|_| self.earlier_copy(target, CaseType::Values, field, parent));
        let is_copy = earlier.is_some_and(|label| label != target.label);
        let values = Case {
            is_copy,
            has_transitions,
            is_shallow: is_copy && !target.is_deep && parent.hint.independent != Some(true),
            may_share_block: earlier.is_some(),
            ..Case::new(path, CaseKind::Values)
        };
        [values].into_iter().chain(kinds.into_iter().map(|kind| Case::new(path, kind))).collect()
    }
}

/// A provider matches the blocks of a list by position, so a computed value can stay behind for the next block.
fn can_be_inherited(parent: &Field, field: &Field) -> bool {
    parent.repeats()
        && !parent.offers(field)
        && !parent.hint.needs(&field.name)
        && (field.flags.computed || (!field.repeats() && field.children().iter().any(|child| child.flags.computed)))
}

/// The zero of a number, a boolean or free text. Text with hinted values has a format, unless they are numbers.
fn scalar_zero(field: &Field) -> Option<Value> {
    match (&field.shape, field.hint.values.as_deref()) {
        (Shape::Attribute(Type::String), Some([Value::Number(_), ..])) => Some(json!("0")),
        (Shape::Attribute(Type::String), None) | (Shape::Attribute(Type::Number | Type::Bool), _) => zero(field),
        _ => None,
    }
}

fn zero(field: &Field) -> Option<Value> {
    match &field.shape {
        Shape::Block(block) => (block.syntax == Syntax::Objects).then(|| json!([])),
        Shape::Attribute(Type::List(_)) => Some(json!([])),
        Shape::Attribute(Type::Map(_) | Type::Any) => Some(json!({})),
        Shape::Attribute(Type::String) => Some(json!("")),
        Shape::Attribute(Type::Bool) => Some(json!(false)),
        Shape::Attribute(Type::Number) => Some(json!(0)),
    }
}
