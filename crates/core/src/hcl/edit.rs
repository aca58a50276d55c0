//! The `add`, `set` and `remove` steps, as changes to the tree.

use super::path::Segment;
use super::{Config, Node, Path, Shape, SyntaxError, parse};
use crate::error::suggest;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum EditError {
    #[error("`{path}` matches nothing: `{missing}` is not in the configuration; {hint}")]
    NoMatch { path: Path, missing: Path, hint: String },
    #[error("`{path}` is ambiguous: `{at}` matches {count} blocks; choose one with [0] to [{}]", count - 1)]
    Ambiguous { path: Path, at: Path, count: usize },
    #[error("`{0}` is already set there; `set` gives it a new value")]
    AlreadySet(String),
    #[error("`{0}` is not a block, object or list, so nothing can be added to it; `set` gives it a new value")]
    NotContainer(Path),
    #[error("`{0}` is a block, which has no value to set; use `add` or `remove`")]
    NotValue(Path),
    #[error("there is nothing to add")]
    Nothing,
    #[error(transparent)]
    Syntax(#[from] SyntaxError),
}

/// The position of a node: its index among its siblings, at each level from the top.
type Position = Vec<usize>;

impl Config {
    /// Adds blocks, attributes, keys or items at `to`, or at the top.
    pub fn add(&mut self, to: Option<&Path>, hcl: &str) -> Result<(), EditError> {
        let (siblings, added) = match to {
            None => (&mut self.0, parse::body(hcl)?),
            Some(path) => {
                let mut position = self.find(path)?;
                self.enter_calls(&mut position);
                let added = match self.node(&position).map(|node| &node.shape) {
                    Some(Shape::Block { .. }) => parse::body(hcl)?,
                    Some(Shape::Object) => parse::expression(&format!("{{ {hcl}\n}}"))?.children.clone(),
                    Some(Shape::List) => parse::expression(&format!("[ {hcl}\n]"))?.children.clone(),
                    _ => return Err(EditError::NotContainer(path.clone())),
                };
                (self.children_mut(&position), added)
            }
        };
        let clashes = |new: &&Node| {
            !new.is_block()
                && !new.name.is_empty()
                && siblings.iter().any(|old| !old.is_block() && old.name == new.name)
        };
        if let Some(new) = added.iter().find(clashes) {
            return Err(EditError::AlreadySet(new.name.clone()));
        }
        if added.is_empty() {
            return Err(EditError::Nothing);
        }
        siblings.extend(added);
        Ok(())
    }

    pub fn set(&mut self, at: &Path, hcl: &str) -> Result<(), EditError> {
        let position = self.find(at)?;
        let new = parse::expression(hcl)?;
        match self.node_mut(&position) {
            Some(node) if !node.is_block() => {
                node.shape = new.shape.clone();
                node.children.clone_from(&new.children);
            }
            _ => return Err(EditError::NotValue(at.clone())),
        }
        Ok(())
    }

    /// Takes out all of `paths`, each read against the configuration as it was before any of them.
    pub fn remove(&mut self, paths: &[Path]) -> Result<(), EditError> {
        let mut positions = paths.iter().map(|path| self.find(path)).collect::<Result<Vec<_>, _>>()?;
        positions.sort();
        positions.dedup();
        for (last, parent) in positions.iter().rev().filter_map(|position| position.split_last()) {
            self.children_mut(parent).remove(*last);
        }
        Ok(())
    }

    /// Makes what stands at `path` the same as in `source`, absence included.
    pub(super) fn copy_from(&mut self, source: &Config, path: &Path) {
        let Some((last, parent)) = path.0.split_last() else { return };
        let parent = Path(parent.to_vec());
        let inside = |config: &Config| {
            let mut position = config.find(&parent).ok()?;
            config.enter_calls(&mut position);
            config.node(&position).filter(|node| node.source().is_none()).map(|_| position)
        };
        let old = inside(source).and_then(|position| source.node(&position)).map_or(&[][..], |node| &node.children);
        match (last, inside(self)) {
            (Segment::Name(name), Some(position)) => {
                let siblings = self.children_mut(&position);
                let at = siblings.iter().position(|node| node.effective_name() == name).unwrap_or(siblings.len());
                siblings.retain(|node| node.effective_name() != name);
                siblings.splice(at..at, old.iter().filter(|node| node.effective_name() == name).cloned());
            }
            _ => match (source.find(path).ok().and_then(|at| source.node(&at)), self.find(path)) {
                (Some(old), Ok(position)) => self.node_mut(&position).into_iter().for_each(|new| *new = old.clone()),
                (Some(_), Err(_)) if parent.0.len() > 2 => self.copy_from(source, &parent),
                _ => {}
            },
        }
    }

    fn node(&self, position: &[usize]) -> Option<&Node> {
        let (first, rest) = position.split_first()?;
        rest.iter().try_fold(self.0.get(*first)?, |node, index| node.children.get(*index))
    }

    pub(super) fn node_mut(&mut self, position: &[usize]) -> Option<&mut Node> {
        let (last, parent) = position.split_last()?;
        self.children_mut(parent).get_mut(*last)
    }

    fn children_mut(&mut self, position: &[usize]) -> &mut Vec<Node> {
        position.iter().fold(&mut self.0, |siblings, index| &mut siblings[*index].children)
    }

    fn enter_calls(&self, position: &mut Position) {
        while self.node(position).is_some_and(|node| matches!(node.shape, Shape::Call(_))) {
            position.push(0);
        }
    }

    fn find(&self, path: &Path) -> Result<Position, EditError> {
        let prefix = |length: usize| Path(path.0.iter().take(length).cloned().collect());
        let no_match = |length, hint| EditError::NoMatch { path: path.clone(), missing: prefix(length), hint };
        let one = |matches: &[Position], length| match matches {
            [only] => Ok(only.clone()),
            _ => Err(EditError::Ambiguous { path: path.clone(), at: prefix(length), count: matches.len() }),
        };

        let addressed = self.addresses();
        let Some((address, _)) = addressed.iter().find(|(address, _)| path.0.starts_with(&address.0)) else {
            let names: Vec<_> = addressed.iter().map(|(address, _)| address.to_string()).collect();
            return Err(no_match(2, suggest(&prefix(2).to_string(), names.iter().map(String::as_str))));
        };
        let mut matches: Vec<_> = addressed.iter().filter(|(a, _)| a == address).map(|(_, at)| at.clone()).collect();

        for (done, segment) in path.0.iter().enumerate().skip(address.0.len()) {
            let blocks = matches.iter().all(|position| self.node(position).is_some_and(Node::is_block));
            if let (Segment::Index(index), true) = (segment, blocks) {
                let hint = || format!("blocks count from 0, and there are {}", matches.len());
                matches = vec![matches.get(*index).cloned().ok_or_else(|| no_match(done + 1, hint()))?];
                continue;
            }
            let mut position = one(&matches, done)?;
            self.enter_calls(&mut position);
            let children = self.node(&position).map_or(&[][..], |node| &node.children);
            let fits = |index: usize, child: &Node| match segment {
                Segment::Name(name) => {
                    !child.spelling.is_empty() && (child.name == *name || child.effective_name() == name)
                }
                Segment::Index(wanted) => child.spelling.is_empty() && index == *wanted,
            };
            let found = children.iter().enumerate().filter(|(index, child)| fits(*index, child));
            matches = found.map(|(index, _)| [&position[..], &[index]].concat()).collect();
            if matches.is_empty() {
                let hint = match (segment, children.first()) {
                    (_, Some(first)) if first.spelling.is_empty() => {
                        format!("the list has {} items, counted from [0]", children.len())
                    }
                    (Segment::Name(name), _) => suggest(name, children.iter().map(Node::effective_name)),
                    (Segment::Index(_), _) => "there is no list at that place".to_owned(),
                };
                return Err(no_match(done + 1, hint));
            }
        }
        one(&matches, path.0.len())
    }

    /// Every address that a path can start with.
    fn addresses(&self) -> Vec<(Path, Position)> {
        let path = |names: &[&str]| Path(names.iter().map(|name| Segment::Name((*name).to_owned())).collect());
        let mut all = Vec::new();
        for (index, node) in self.0.iter().enumerate() {
            let mut names: Vec<_> = node.labels().iter().map(String::as_str).collect();
            match node.name.as_str() {
                "resource" => {}
                "variable" => all.push((path(&[&["var"], &names[..]].concat()), vec![index])),
                "locals" => {
                    let values = node.children.iter().enumerate();
                    all.extend(values.map(|(at, value)| (path(&["local", &value.name]), vec![index, at])));
                }
                _ => {}
            }
            if node.name != "resource" || names.is_empty() {
                names.insert(0, &node.name);
            }
            all.push((path(&names), vec![index]));
        }
        all
    }
}
