//! The findings of `compatible` that two builds' schemas show by themselves.

use std::collections::BTreeMap;

use tfconform_core::invariant::Invariant;
use tfconform_core::verdict::{Finding, Location};

use crate::schema::field::{Field, Shape, Syntax, Type};

/// A way in which a schema rejects or exposes what it did not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Break {
    Gone,
    ReadOnly,
    Required,
    BlockIsAttribute,
    AttributeIsBlock,
    OtherType,
    OnlyOne,
    NotSensitive,
}

impl Break {
    /// The kind of its finding, and the end of the message.
    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Gone => ("gone", "is gone"),
            Self::ReadOnly => ("read-only", "can no longer be set"),
            Self::Required => ("required", "is now required"),
            Self::BlockIsAttribute => ("block-is-attribute", "was a block, and is now an attribute"),
            Self::AttributeIsBlock => ("attribute-is-block", "was an attribute, and is now a block"),
            Self::OtherType => ("other-type", "has another type"),
            Self::OnlyOne => ("only-one", "can now be given only once"),
            Self::NotSensitive => ("not-sensitive", "is no longer sensitive"),
        }
    }
}

/// A break in a resource type, a data source or the provider's block.
#[derive(Debug, PartialEq)]
pub(super) struct Broken {
    pub label: String,
    pub path: Vec<String>,
    pub how: Break,
}

impl Broken {
    pub fn field(&self) -> String {
        [std::slice::from_ref(&self.label), &self.path].concat().join(".")
    }
}

/// `new` is `None` if the new build lacks the type.
pub(super) fn between(label: &str, old: &Field, new: Option<&Field>) -> Vec<Broken> {
    let mut found = Vec::new();
    match new {
        Some(new) => compare(&mut Vec::new(), old, new, false, &mut found),
        None => found.push((Vec::new(), Break::Gone)),
    }
    found.into_iter().map(|(path, how)| Broken { label: label.to_owned(), path, how }).collect()
}

/// `is_hidden` says that the new build marks an attribute around this field as sensitive.
fn compare(path: &mut Vec<String>, old: &Field, new: &Field, is_hidden: bool, found: &mut Vec<(Vec<String>, Break)>) {
    let is_hidden = is_hidden || new.flags.sensitive || new.flags.write_only;
    let mut breaks: Vec<Break> = of_shape(&old.shape, &new.shape).into_iter().collect();
    // The legacy SDK declares every `id` as optional, and takes no value for it.
    if is_settable(old) && !is_settable(new) && *path != ["id"] {
        breaks.push(Break::ReadOnly);
    }
    if new.required && !old.required {
        breaks.push(Break::Required);
    }
    if (old.flags.sensitive || old.flags.write_only) && !is_hidden {
        breaks.push(Break::NotSensitive);
    }
    found.extend(breaks.into_iter().map(|how| (path.clone(), how)));
    if old.block().is_none() || new.block().is_none() {
        return;
    }
    for before in old.children() {
        path.push(before.name.clone());
        match new.child(&before.name) {
            Some(now) => compare(path, before, now, is_hidden, found),
            None => found.push((path.clone(), Break::Gone)),
        }
        path.pop();
    }
    for added in new.children().iter().filter(|child| child.required && old.child(&child.name).is_none()) {
        found.push(([&path[..], std::slice::from_ref(&added.name)].concat(), Break::Required));
    }
}

fn is_settable(field: &Field) -> bool {
    field.required || field.flags.optional
}

fn of_shape(old: &Shape, new: &Shape) -> Option<Break> {
    let is_block = |shape: &Shape| matches!(shape, Shape::Block(block) if block.syntax == Syntax::Block);
    match (old, new) {
        _ if is_block(old) && !is_block(new) => Some(Break::BlockIsAttribute),
        _ if !is_block(old) && is_block(new) => Some(Break::AttributeIsBlock),
        (Shape::Block(old), Shape::Block(new)) if old.syntax != new.syntax => Some(Break::OtherType),
        (Shape::Block(old), Shape::Block(new)) if old.repeats && !new.repeats => Some(Break::OnlyOne),
        (Shape::Attribute(old), Shape::Attribute(new)) if !converts(old, new) => Some(Break::OtherType),
        _ => None,
    }
}

/// HCL converts between text, numbers and booleans, so for those only a value can show a break.
fn converts(old: &Type, new: &Type) -> bool {
    match (old, new) {
        (Type::Any, _) | (_, Type::Any) => true,
        (Type::List(old), Type::List(new)) | (Type::Map(old), Type::Map(new)) => converts(old, new),
        (Type::List(_) | Type::Map(_), _) | (_, Type::List(_) | Type::Map(_)) => false,
        _ => true,
    }
}

/// One finding for each break and its copies, named after the first. `main_name` gives the name of a type for its alias.
pub(super) fn findings(all: &[Broken], main_name: impl Fn(&str) -> String) -> Vec<Finding> {
    let mut findings: Vec<Finding> = Vec::new();
    let mut positions = BTreeMap::new();
    for broken in all {
        let names = [&[main_name(&broken.label)], &broken.path[..]].concat();
        // A field is a copy if its block has the same name. Every type has a `spec` of its own.
        let block = names.iter().rev().skip(1).position(|name| name != "spec").unwrap_or(0);
        let key = (broken.how, names[names.len().saturating_sub(block + 2)..].to_vec());
        let position = *positions.entry(key).or_insert(findings.len());
        if let Some(first) = findings.get_mut(position) {
            first.same_cause.get_or_insert_default().push(broken.field());
            continue;
        }
        let (kind, predicate) = broken.how.words();
        let mut finding = Finding::new(Invariant::Compatible, 1, kind, format!("{} {predicate}", broken.field()));
        finding.path = Location::of(&broken.path.join("."));
        finding.field = Some(broken.field());
        finding.same_cause = Some(Vec::new());
        findings.push(finding);
    }
    findings
}
