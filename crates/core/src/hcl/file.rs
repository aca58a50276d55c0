//! One of a user's files in either syntax, and edits to a copy of it that leave every other line where it is.

use std::ops::Range;

use super::json::{self, Contents};
use super::{Config, Node};
use crate::error::{InputError, Place};
use crate::input::yaml::Document;

#[derive(Clone, Debug)]
pub struct File {
    document: Document,
    /// Without the nodes that were removed.
    pub config: Config,
    /// The text that takes the place of some of the document's bytes.
    patches: Vec<(Range<usize>, String)>,
}

impl File {
    /// Parses a file of blocks. Its name tells the syntax.
    pub fn configuration(document: Document) -> Result<Self, InputError> {
        // Any line may feed a Secret in another file, and the parser cannot say which.
        Self::parse(document, Contents::Configuration).map_err(InputError::without_text)
    }

    /// Parses a variable file. Its name tells the syntax.
    pub fn values(document: Document) -> Result<Self, InputError> {
        Self::parse(document, Contents::Values).map_err(InputError::without_text)
    }

    fn parse(document: Document, contents: Contents) -> Result<Self, InputError> {
        let Document { name, text } = &document;
        let parsed =
            if is_json(&document) { json::parse(text, contents) } else { super::scan::nodes(text).map(Config) };
        let config =
            parsed.map_err(|error| InputError::new(&error).at(&Place::within(name, text, error.line, error.column)))?;
        Ok(Self { document, config, patches: Vec::new() })
    }

    pub fn name(&self) -> &str {
        &self.document.name
    }

    /// Where one of this file's nodes starts.
    pub fn place(&self, node: &Node) -> Place {
        let Place { line, column, .. } = self.whole_place(node);
        Place::within(&self.document.name, &self.document.text, line, column)
    }

    /// Like [`Self::place`], with the whole line, so that it can be masked before it is cut.
    pub fn whole_place(&self, node: &Node) -> Place {
        let before = self.document.text.get(..node.extent.whole.start).unwrap_or_default();
        let column = before.rsplit('\n').next().unwrap_or_default().chars().count() + 1;
        self.place_at(before.matches('\n').count() + 1, column)
    }

    /// The nodes that lead to the innermost one that has a line in it.
    pub fn trail_at(&self, line: usize) -> Vec<&Node> {
        let mut ends = self.document.text.split_inclusive('\n').take(line).map(str::len);
        let start: usize = ends.by_ref().take(line.saturating_sub(1)).sum();
        let end = start + ends.next().unwrap_or_default();
        let on_it = |nodes: &'_ [Node]| {
            Vec::from_iter(
                (0..nodes.len())
                    .filter(|at| nodes[*at].extent.whole.start < end && nodes[*at].extent.whole.end > start),
            )
        };
        let (mut trail, mut nodes) = (Vec::new(), self.config.nodes());
        while let [only] = on_it(nodes)[..] {
            trail.push(&nodes[only]);
            nodes = &nodes[only].children;
        }
        trail
    }

    pub fn place_at(&self, line: usize, column: usize) -> Place {
        Place::whole(&self.document.name, &self.document.text, line, column)
    }

    /// Removes each node for which `unwanted` accepts the trail of nodes that ends in it.
    pub fn remove(&mut self, unwanted: impl Fn(&[&Node]) -> bool) {
        let mut removed = Vec::new();
        for block in &self.config.0 {
            block.walk(&mut |trail| {
                removed.extend(trail.last().filter(|_| unwanted(trail)).map(|node| node.extent.whole.clone()));
            });
        }
        retain(&mut self.config.0, &removed);
        for range in removed {
            let rest = self.document.text.get(range.end..).unwrap_or_default();
            // An entry of an object takes its comma with it.
            let after = rest.trim_start_matches([' ', '\t']).strip_prefix(',').unwrap_or(rest);
            let range = range.start..range.end + rest.len() - after.len();
            let line_ends = self.document.text.get(range.clone()).unwrap_or_default().matches('\n').collect();
            self.patches.push((range, line_ends));
        }
    }

    /// Gives a new expression to each plain value for whose trail `replacement` has one. The tree keeps the old one.
    pub fn replace(&mut self, replacement: impl Fn(&[&Node]) -> Option<String>) {
        for block in &self.config.0 {
            block.walk(&mut |trail| {
                let leaf = trail.last().filter(|node| node.source().is_some());
                self.patches.extend(leaf.and_then(|node| Some((node.extent.value.clone(), replacement(trail)?))));
            });
        }
    }

    /// The file with its edits.
    pub fn text(&self) -> String {
        let text = &self.document.text;
        if is_json(&self.document) {
            return json::write(&self.config, text, &self.patches);
        }
        let mut patches: Vec<_> = self.patches.iter().collect();
        patches.sort_by_key(|(range, _)| (range.start, std::cmp::Reverse(range.end)));
        let (mut edited, mut at) = (String::new(), 0);
        for (range, new) in patches {
            // A patch inside an earlier one has no text before it, and is left out.
            if let Some(kept) = text.get(at..range.start) {
                edited.extend([kept, new]);
                at = range.end;
            }
        }
        edited + text.get(at..).unwrap_or_default()
    }
}

fn is_json(document: &Document) -> bool {
    document.name.to_lowercase().ends_with(".json")
}

fn retain(nodes: &mut Vec<Node>, removed: &[Range<usize>]) {
    nodes.retain(|node| !removed.contains(&node.extent.whole));
    nodes.iter_mut().for_each(|node| retain(&mut node.children, removed));
}
