//! Makes an expression stand alone, by putting in the variables and local values that it refers to.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};

use hcl_edit::expr::Expression;

use super::tree::Folder;
use tfconform_core::hcl::{File, Node, expression, quote};
use tfconform_core::input::yaml::Document;
use tfconform_core::modules::made_up::Instance;

const DEEPEST: usize = 8;
const LONGEST: usize = 1 << 20;

/// One value as a node. `None` if it is not one expression.
pub(crate) fn node_of(expression: &str) -> Option<Node> {
    File::values(Document::new("", &format!("x = {expression}"))).ok()?.config.nodes().first().cloned()
}

/// An object with a new value for one of its fields.
pub(crate) fn with_field(object: &Node, name: &str, value: &str) -> Node {
    let mut whole = object.clone();
    whole.children.retain(|field| field.name != name);
    whole
        .children
        .extend(node_of(&format!("{{\n{} = {value}\n}}", quote(name))).into_iter().flat_map(|it| it.children.clone()));
    whole
}

pub(crate) struct Constants {
    definitions: BTreeMap<String, String>,
    /// The resources, data sources and modules, whose attributes are made up.
    blocks: BTreeSet<String>,
    /// Set whenever such an attribute is put in.
    pub has_made_up: Cell<bool>,
}

impl Constants {
    pub fn of(folder: &Folder, values: &super::variables::Values) -> Self {
        let defaults =
            folder.blocks("variable").filter_map(|(_, it)| Some((it.symbol(), it.child("default")?.expression())));
        let locals = folder
            .blocks("locals")
            .flat_map(|(_, it)| &it.children)
            .map(|it| (format!("local.{}", it.name), it.expression()));
        let given = values.iter().map(|(name, value)| (format!("var.{name}"), value.to_string()));
        let blocks = folder.nodes().filter(|(_, it)| matches!(&*it.name, "resource" | "data" | "module" | "ephemeral"));
        Self {
            definitions: defaults.chain(locals).chain(given).collect(),
            blocks: blocks.map(|(_, it)| it.symbol()).collect(),
            has_made_up: Cell::new(false),
        }
    }

    /// For expressions that the engine is to work out in the folder of the root module.
    pub fn in_the_working_folder(mut self) -> Self {
        self.definitions.extend(["path.module", "path.root", "path.cwd"].map(|name| (name.to_owned(), quote("."))));
        self
    }

    pub fn map(mut self, edit: impl Fn(&str) -> String) -> Self {
        self.definitions.values_mut().for_each(|text| *text = edit(text));
        self
    }

    /// `None` if a part of it has no value.
    pub fn expression(&self, written: &str) -> Option<String> {
        self.at_depth(written, 0)
    }

    fn at_depth(&self, written: &str, depth: usize) -> Option<String> {
        let mut text = written.to_owned();
        for symbol in node_of(written).filter(|_| depth < DEEPEST)?.references() {
            let whole = |tail: &str| regex::Regex::new(&format!(r"\b{}{tail}", regex::escape(&symbol))).ok();
            if let Some(definition) = self.definitions.get(&symbol) {
                let value = self.at_depth(definition, depth + 1)?;
                let is_bare = !value.starts_with("<<")
                    && node_of(&value).is_some_and(|it| it.is_collection() || it.literal().is_some());
                let value = if is_bare { value } else { format!("({value}\n)") };
                text = whole(r"($|[^\w-])")?
                    .replace_all(&text, |found: &regex::Captures<'_>| format!("{value}{}", &found[1]))
                    .into_owned();
            } else if self.blocks.contains(&symbol) {
                self.has_made_up.set(true);
                text = whole(r"((?:\.[\w*]+|\[[^\]]*\])*)")?
                    .replace_all(&text, |found: &regex::Captures<'_>| attribute(&found[0]))
                    .into_owned();
            } else if matches!(
                symbol.split('.').next(),
                Some("var" | "local" | "each" | "count" | "path" | "terraform" | "run")
            ) {
                return None;
            }
        }
        Some(text).filter(|it| it.len() <= LONGEST)
    }

    /// The text that an expression comes to, if it is a string or a template of strings.
    pub fn text(&self, written: &str) -> Option<String> {
        fn of(expression: &Expression) -> Option<String> {
            match expression {
                Expression::Parenthesis(inside) => of(inside.inner()),
                Expression::StringTemplate(template) => template
                    .iter()
                    .map(|it| it.as_literal().map(|text| text.to_string()).or_else(|| of(&it.as_interpolation()?.expr)))
                    .collect(),
                other => other.as_str().map(str::to_owned),
            }
        }
        of(&expression::parse(&self.expression(written)?)?)
    }
}

/// A made-up value for a reference to another block's attribute.
fn attribute(reference: &str) -> String {
    let name = reference.rsplit('.').next().unwrap_or_default();
    let text = quote(&Instance { seed: reference, ..Instance::default() }.text(name.split('[').next().unwrap_or(name)));
    if reference.contains('*') || (name.ends_with('s') && !name.ends_with("ss")) { format!("[{text}]") } else { text }
}
