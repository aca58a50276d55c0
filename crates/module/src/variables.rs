//! A module's variables, as its blocks declare them and its expressions use them.

use std::collections::{BTreeMap, BTreeSet};

use super::tree::Tree;
use super::types::Type;
use tfconform_core::error::Place;
use tfconform_core::hcl::{Node, quote};

#[derive(Clone, Debug, Default)]
pub(crate) struct Variable {
    pub place: Place,
    /// An expression, here and in `type_constraint`.
    pub default: Option<String>,
    pub type_constraint: Option<String>,
    pub of: Type,
    /// The conditions of its validations.
    conditions: Vec<String>,
    pub is_sensitive: bool,
    /// The texts that the module compares it with, or that its validation lists, each in quotes.
    pub choices: BTreeSet<String>,
    /// Whether the module has another way to go where it is the empty text.
    pub may_be_empty: bool,
    /// The keys that the module reads from it with no fallback, each with whether it is used as a condition.
    keys: BTreeMap<String, bool>,
    /// If a `dynamic` block takes its items for objects, the keys that it reads from each with no fallback.
    item_keys: Option<BTreeSet<String>>,
}

impl Variable {
    pub fn is_bool(&self) -> bool {
        match &self.type_constraint {
            Some(constraint) => constraint == "bool",
            None => matches!(self.default.as_deref(), Some("true" | "false")),
        }
    }

    /// For a boolean with a default, the other value.
    pub fn flipped(&self) -> Option<bool> {
        self.default.as_deref().filter(|_| self.is_bool()).map(|default| !matches!(default, "true" | "\"true\""))
    }

    pub fn is_empty_by_default(&self) -> bool {
        matches!(self.default.as_deref(), Some("null" | "\"\"" | "[]" | "{}"))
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
            (Type::Any, Some("[]")) if let Some(keys) = &self.item_keys => {
                let members = keys.iter().map(|key| format!("{} = {}", quote(key), Type::Any.made_up(key, &[])));
                format!("[{{ {} }}]", Vec::from_iter(members).join(", "))
            }
            (Type::Any, Some("[]")) => Type::List(any()).made_up(name, &self.conditions),
            (Type::Any, Some("{}")) => Type::Map(any()).made_up(name, &self.conditions),
            // Only the default shows what shape it has.
            (Type::Any, Some(default)) if default.starts_with(['{', '[']) => default.to_owned(),
            (of, _) => of.made_up(name, &self.conditions),
        }
    }
}

pub(crate) type Variables = BTreeMap<String, Variable>;

/// The expression for each input that is set. Each trial has nearly all of them, so they are shared.
pub(crate) type Values = BTreeMap<String, std::sync::Arc<str>>;

/// The variables of the module under test. A later block of one name is an override of the earlier.
pub(crate) fn variables(tree: &Tree) -> Variables {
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
    for block in tree.root().nodes().flat_map(|(_, it)| it.descendants()).filter(|it| it.name == "dynamic") {
        let references = block.child("for_each").map(Node::references).unwrap_or_default();
        let variable = references.first().filter(|_| references.len() == 1).and_then(|it| it.strip_prefix("var."));
        if let Some((variable, keys)) = variable.and_then(|it| variables.get_mut(it)).zip(item_keys(block)) {
            variable.item_keys.get_or_insert_default().extend(keys);
        }
    }
    note_comparisons(tree, &mut variables);
    variables
}

fn note_comparisons(tree: &Tree, variables: &mut Variables) {
    let patterns = [
        r#"\bvar\.(?<name>[\w-]+)\s*[!=]=\s*(?<texts>"[^"\\$]*")"#,
        r"\bcontains\(\s*\[(?<texts>[^\]\\$]*)\],\s*var\.(?<name>[\w-]+)\s*\)",
        r"\blength\(var\.(?<name>[\w-]+)\)\s*(?:>|[!=]=)\s*0",
    ];
    let patterns: Vec<_> = patterns.iter().filter_map(|pattern| regex::Regex::new(pattern).ok()).collect();
    for node in tree.root().nodes().flat_map(|(_, block)| block.descendants()) {
        for found in patterns.iter().flat_map(|pattern| pattern.captures_iter(node.source().unwrap_or_default())) {
            let Some(variable) = variables.get_mut(&found["name"]) else { continue };
            let texts: Vec<_> =
                found.name("texts").map_or(vec![""], |it| it.as_str().split('"').skip(1).step_by(2).collect());
            variable.may_be_empty |= texts.contains(&"") && node.name != "condition";
            variable.choices.extend(texts.into_iter().filter(|text| !text.is_empty()).map(quote));
        }
    }
}

/// `None` if the block takes no item for an object.
fn item_keys(block: &Node) -> Option<BTreeSet<String>> {
    let item = regex::escape(block.child("iterator").and_then(Node::reference).unwrap_or(block.effective_name()));
    let read =
        regex::Regex::new(&format!(r#"\b{item}\.value(?:\.([\w-]+)|\["([^"]+)"\])|(?:lookup|keys)\({item}\.value\b"#))
            .ok()?;
    let uses = Vec::from_iter(block.descendants().into_iter().filter_map(Node::source).filter(|it| read.is_match(it)));
    let certain = uses.iter().filter(|it| !["contains(", "try(", "can("].iter().any(|guard| it.contains(guard)));
    let keys = certain
        .flat_map(|it| read.captures_iter(it))
        .filter_map(|it| Some(it.get(1).or(it.get(2))?.as_str().to_owned()));
    (!uses.is_empty()).then(|| keys.collect())
}
