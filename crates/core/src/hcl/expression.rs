//! What an expression refers to: other parts of its module, and files.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use hcl_edit::expr::{Expression, FuncCall, Traversal, TraversalOperator};
use hcl_edit::template::{Element, StringTemplate};
use hcl_edit::visit;
use hcl_edit::visit::Visit;
use regex::Regex;

use super::Node;

/// The folder that a path starts from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Base {
    /// `path.module`
    Module,
    /// `path.root`, `path.cwd`, or nothing, which is the working directory.
    Root,
}

/// A file or folder that an expression may read. Any plain string is one, since only the disk can tell.
#[derive(Debug, PartialEq, Eq)]
pub struct PathMention {
    pub base: Base,
    /// As much of the path as is fixed.
    pub path: String,
    /// Whether it is a mere word, such as `"secrets"`, that stands in no place where a path must.
    pub is_word: bool,
}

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

    /// The paths that this node's own value mentions.
    pub fn path_mentions(&self) -> Vec<PathMention> {
        self.mentions().paths
    }

    /// The symbols that go into a path which this node's own value reads.
    pub fn path_references(&self) -> BTreeSet<String> {
        self.mentions().references.0
    }

    fn mentions(&self) -> Mentions {
        let mut mentions = Mentions::default();
        match self.source().and_then(parse) {
            Some(expression) if self.name == "chart" => mentions.certain(&expression),
            Some(expression) => mentions.visit_expr(&expression),
            None => {}
        }
        mentions
    }

    /// This node's value with `folder` put before each path that leaves the working directory and that `exists` accepts.
    pub fn with_parent_paths_from(&self, folder: &str, exists: &dyn Fn(&str) -> bool) -> Option<String> {
        use hcl_edit::visit_mut::{self, VisitMut};
        struct Prefixer<'a>(&'a str, &'a dyn Fn(&str) -> bool, bool);
        impl VisitMut for Prefixer<'_> {
            fn visit_expr_mut(&mut self, expression: &mut Expression) {
                match mention(expression) {
                    Some(PathMention { base: Base::Root, path, .. }) if path.starts_with("..") && self.1(&path) => {
                        let mut elements = match &*expression {
                            Expression::StringTemplate(template) => template.iter().cloned().collect(),
                            plain => vec![Element::from(plain.as_str().unwrap_or_default())],
                        };
                        match elements.first().and_then(leading_base) {
                            Some(_) => elements[0] = Element::from(self.0),
                            None => elements.insert(0, Element::from(format!("{}/", self.0))),
                        }
                        (*expression, self.2) = (StringTemplate::from(elements).into(), true);
                    }
                    _ => visit_mut::visit_expr_mut(self, expression),
                }
            }
        }
        let (mut expression, mut prefixer) = (parse(self.source()?)?, Prefixer(folder, exists, false));
        prefixer.visit_expr_mut(&mut expression);
        prefixer.2.then(|| expression.to_string().trim().to_owned())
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

fn base(expression: &Expression) -> Option<Base> {
    if let Some(call) = expression.as_func_call().filter(|call| call.name.name.as_str() == "abspath") {
        return base(call.args.get(0)?);
    }
    match names(expression.as_traversal()?)[..] {
        ["path", "module"] => Some(Base::Module),
        ["path", "root" | "cwd"] => Some(Base::Root),
        _ => None,
    }
}

fn leading_base(element: &Element) -> Option<Base> {
    base(&element.as_interpolation()?.expr)
}

/// The fixed start of a string as a path. An empty path is the whole of the base folder.
fn mention(expression: &Expression) -> Option<PathMention> {
    let Expression::StringTemplate(template) = expression else {
        let plain = expression.as_str().map(|path| PathMention {
            base: Base::Root,
            path: path.to_owned(),
            is_word: !path.contains('/'),
        });
        return plain.or_else(|| Some(PathMention { base: base(expression)?, path: String::new(), is_word: false }));
    };
    let base = template.iter().next().and_then(leading_base);
    let rest: Vec<_> = template.iter().skip(usize::from(base.is_some())).collect();
    let fixed = rest.first().and_then(|element| element.as_literal()).map_or("", |literal| literal.as_str());
    let path = if rest.len() > 1 { &fixed[..fixed.rfind('/').map_or(0, |slash| slash + 1)] } else { fixed };
    let path = if base.is_some() { path.trim_start_matches('/') } else { path };
    let is_word = base.is_none() && !path.starts_with('.');
    Some(PathMention { base: base.unwrap_or(Base::Root), path: path.to_owned(), is_word })
}

#[derive(Default)]
struct Mentions {
    paths: Vec<PathMention>,
    references: References,
}

impl Mentions {
    /// Takes an expression that is a path for certain, so that even `"."` and `"${var.name}.yaml"` count.
    fn certain(&mut self, expression: &Expression) {
        self.paths.extend(mention(expression).map(|it| PathMention { is_word: false, ..it }));
        self.references.visit_expr(expression);
        self.visit_expr(expression);
    }
}

impl Visit for Mentions {
    fn visit_expr(&mut self, expression: &Expression) {
        let template = expression.as_string_template();
        let has_base = base(expression).or_else(|| leading_base(template?.iter().next()?)).is_some();
        self.paths.extend(mention(expression).filter(|it| has_base || !it.path.trim_matches(['.', '/']).is_empty()));
        match template {
            Some(template) => template.iter().skip(usize::from(has_base)).for_each(|it| self.visit_element(it)),
            None => visit::visit_expr(self, expression),
        }
    }

    fn visit_func_call(&mut self, call: &FuncCall) {
        let name = call.name.name.as_str();
        // Modules label things with `basename(path.cwd)`, which reads no file.
        if name == "basename" {
            return;
        }
        let reads_file = name.starts_with("file") || name == "templatefile";
        for (index, argument) in call.args.iter().enumerate() {
            if reads_file && index == 0 { self.certain(argument) } else { self.visit_expr(argument) }
        }
    }
}
