//! What an expression refers to.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use hcl_edit::expr::{Expression, FuncCall, Traversal, TraversalOperator};
use hcl_edit::visit;
use hcl_edit::visit::Visit;
use regex::Regex;

use super::Node;

impl Node {
    /// How expressions refer to this top-level block: `var.x`, `module.x`, `data.TYPE.x` or `TYPE.x`.
    pub fn symbol(&self) -> String {
        let labels = self.labels().join(".");
        match self.name.as_str() {
            "resource" => labels,
            "variable" => format!("var.{labels}"),
            kind => format!("{kind}.{labels}"),
        }
    }

    /// The symbols that this node's own key and value refer to, without those of its children.
    pub fn own_references(&self) -> BTreeSet<String> {
        let mut references = References::default();
        let key = Some(self.spelling.as_str()).filter(|key| key.contains(['(', '$', '.']));
        for source in key.into_iter().chain(self.source()).filter(|_| self.string().is_none() || key.is_some()) {
            match parse(source) {
                Some(expression) => references.visit_expr(&expression),
                // The engine takes a few expressions that the parser does not. Too many references do no harm.
                None => references
                    .0
                    .extend(SYMBOL.iter().flat_map(|it| it.find_iter(source)).map(|it| it.as_str().to_owned())),
            }
        }
        references.0
    }

    /// The symbols that this node and all below it refer to.
    pub fn references(&self) -> BTreeSet<String> {
        let mut all = BTreeSet::new();
        self.walk(&mut |trail| {
            // JSON syntax has the references of `depends_on` as plain strings.
            let listed =
                trail.last().and_then(|node| node.string()).filter(|_| trail.iter().any(|n| n.name == "depends_on"));
            all.extend(
                listed.map(str::to_owned).into_iter().chain(trail.last().into_iter().flat_map(|n| n.own_references())),
            );
        });
        all
    }

    /// Whether it or anything below it calls a function.
    pub fn calls_a_function(&self) -> bool {
        struct Finder(bool);
        impl Visit for Finder {
            fn visit_func_call(&mut self, _: &FuncCall) {
                self.0 = true;
            }
        }
        let mut finder = Finder(false);
        if let Some(expression) = parse(&self.expression()) {
            finder.visit_expr(&expression);
        }
        finder.0
    }
}

static SYMBOL: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"\b(data\.|ephemeral\.)?[a-z][\w-]*\.[\w-]+").ok());

pub fn parse(source: &str) -> Option<Expression> {
    match format!("({source}\n)").parse().ok()? {
        Expression::Parenthesis(inside) => Some(inside.into_inner()),
        _ => None,
    }
}

/// The names with which a traversal starts: `var`, `a` and `b` for `var.a.b[0].c`.
fn names(traversal: &Traversal) -> Vec<&str> {
    let attributes = traversal.operators.iter().map_while(|operator| match operator.value() {
        TraversalOperator::GetAttr(name) => Some(name.as_str()),
        TraversalOperator::Index(key) => key.as_str(),
        _ => None,
    });
    traversal
        .expr
        .as_variable()
        .map(|first| std::iter::once(first.as_str()).chain(attributes).collect())
        .unwrap_or_default()
}

#[derive(Default)]
struct References(BTreeSet<String>);

impl Visit for References {
    fn visit_traversal(&mut self, traversal: &Traversal) {
        let names = names(traversal);
        let length = if matches!(names.first(), Some(&("data" | "ephemeral"))) { 3 } else { 2 };
        self.0.extend(names.get(..length).map(|symbol| symbol.join(".")));
        visit::visit_traversal(self, traversal);
    }
}
