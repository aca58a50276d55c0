//! Decides which cases a field gets.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::case_type::CaseType;
use crate::cases::build::State;
use crate::cases::case::{Case, CaseKind};
use crate::cases::target::Target;
use crate::schema::field::{Field, Shape, Syntax, Type};

/// Makes the cases of one sweep, field by field.
///
/// The types with a pod spec hold many copies of each field. Only ordinary values are tried in every copy, since those
/// cases share objects. The other cases go to the first copy that this is asked for, and the checks of a create to the
/// copies in the first type.
pub(crate) struct Generator<'a> {
    types: &'a BTreeSet<CaseType>,
    tried: BTreeSet<(CaseType, String, Vec<String>)>,
    /// The label of the first target with each field of a shared block, by the names of the field and its siblings.
    first_seen: BTreeMap<(String, Vec<String>), String>,
}

impl<'a> Generator<'a> {
    pub(crate) fn new(types: &'a BTreeSet<CaseType>) -> Self {
        Self { types, tried: BTreeSet::new(), first_seen: BTreeMap::new() }
    }

    /// The cases for the optional field at `path`.
    pub(crate) fn cases(&mut self, target: &Target, path: &[String]) -> Vec<Case> {
        let chain = target.chain(path);
        let ([.., parent, field], None) = (chain.as_slice(), target.skipped(path)) else { return Vec::new() };
        let can_be_empty = field.block().is_some()
            && field.hint.never_empty != Some(true)
            && !field.children().iter().any(|child| child.required);
        let mut kinds = vec![CaseKind::Values];
        if target.zero_values {
            kinds.extend(can_be_empty.then_some(CaseKind::Edge(State::Empty)));
            kinds.extend(zero(field).into_iter().chain([Value::Null]).map(|it| CaseKind::Edge(State::Literal(it))));
        } else {
            let can_be_omitted = parent.hint.valid_without.iter().flatten().any(|name| *name == field.name);
            // Each of these is known by the field's name and by the children of one block.
            let others = [
                (CaseType::Empty, field, can_be_empty.then_some(CaseKind::Edge(State::Empty))),
                (CaseType::Zero, parent, scalar_zero(field).map(|it| CaseKind::Edge(State::Literal(it)))),
                (CaseType::Order, parent, can_be_inherited(parent, field).then_some(CaseKind::Order)),
                (CaseType::Omitted, parent, can_be_omitted.then_some(CaseKind::Omitted)),
            ];
            for (r#type, block, kind) in
                others.into_iter().filter(|(it, _, kind)| kind.is_some() && self.types.contains(it))
            {
                if !target.is_packed() || self.tried.insert((r#type, field.name.clone(), child_names(block))) {
                    kinds.extend(kind);
                }
            }
        }
        let is_copy = target.shared_depth(path).is_some() && {
            let first = self.first_seen.entry((field.name.clone(), child_names(parent)));
            *first.or_insert_with(|| target.label.clone()) != target.label
        };
        kinds
            .into_iter()
            .map(|kind| Case { is_copy: is_copy && kind == CaseKind::Values, ..Case::new(path, kind) })
            .collect()
    }
}

fn child_names(block: &Field) -> Vec<String> {
    block.children().iter().map(|child| child.name.clone()).collect()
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
