//! A module's variables, as its blocks declare them and its expressions use them.

use std::collections::BTreeMap;

use super::tree::Tree;
use super::types::Type;
use crate::error::Place;
use crate::hcl::{Node, quote};

#[derive(Clone, Debug, Default)]
pub(super) struct Variable {
    pub place: Place,
    /// An expression, here and in `type_constraint`.
    pub default: Option<String>,
    pub type_constraint: Option<String>,
    pub of: Type,
    /// The conditions of its validations.
    conditions: Vec<String>,
    pub is_sensitive: bool,
    /// The keys that the module reads from it with no fallback, each with whether it is used as a condition.
    keys: BTreeMap<String, bool>,
}

impl Variable {
    pub fn is_bool(&self) -> bool {
        match &self.type_constraint {
            Some(constraint) => constraint == "bool",
            None => matches!(self.default.as_deref(), Some("true" | "false")),
        }
    }

    pub fn made_up(&self, name: &str) -> String {
        let any = Box::default;
        match (&self.of, self.default.as_deref()) {
            (Type::Any | Type::Map(_), None) if !self.keys.is_empty() => {
                let item = if let Type::Map(item) = &self.of { item } else { &Type::Any };
                let member = |(key, is_condition): (&String, &bool)| {
                    format!(
                        "{} = {}",
                        quote(key),
                        if *is_condition { "true".to_owned() } else { item.made_up(key, &[]) }
                    )
                };
                format!("{{ {} }}", Vec::from_iter(self.keys.iter().map(member)).join(", "))
            }
            (Type::Any, Some("[]")) => Type::List(any()).made_up(name, &self.conditions),
            (Type::Any, Some("{}")) => Type::Map(any()).made_up(name, &self.conditions),
            // Only the default shows what shape it has.
            (Type::Any, Some(default)) if default.starts_with(['{', '[']) => default.to_owned(),
            (of, _) => of.made_up(name, &self.conditions),
        }
    }
}

pub(super) type Variables = BTreeMap<String, Variable>;

/// The expression for each input that is set.
pub(super) type Values = BTreeMap<String, String>;

/// The variables of the module under test. A later block of one name is an override of the earlier.
pub(super) fn variables(tree: &Tree) -> Variables {
    let mut variables = Variables::new();
    for (file, block) in tree.root().blocks("variable") {
        let new = || Variable { place: file.place(block), ..Variable::default() };
        let variable = variables.entry(block.labels().join(".")).or_insert_with(new);
        for setting in &block.children {
            match setting.name.as_str() {
                "default" => variable.default = Some(setting.expression()),
                "type" => {
                    variable.type_constraint =
                        Some(setting.string().map_or_else(|| setting.expression(), str::to_owned))
                }
                "validation" => variable.conditions.extend(setting.child("condition").map(Node::expression)),
                "sensitive" => variable.is_sensitive = setting.reference() == Some("true"),
                _ => {}
            }
        }
        variable.of = variable.type_constraint.as_deref().map(Type::parse).unwrap_or_default();
    }
    let key = regex::Regex::new(r#"\bvar\.([\w-]+)(?:\["([^"]+)"\]|\.([\w-]+))(\s*\?)?"#);
    let settings = tree.root().nodes().flat_map(|(_, it)| it.descendants()).filter_map(Node::source);
    for found in settings.flat_map(|text| key.iter().flat_map(move |it| it.captures_iter(text))) {
        if let Some((variable, name)) = variables.get_mut(&found[1]).zip(found.get(2).or(found.get(3))) {
            *variable.keys.entry(name.as_str().to_owned()).or_default() |= found.get(4).is_some();
        }
    }
    variables
}
