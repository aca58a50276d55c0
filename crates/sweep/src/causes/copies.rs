//! Finds the copies of a field. A provider builds many blocks from one definition, and one fix mends them all.

use std::collections::BTreeMap;

use crate::cases::target::Target;
use crate::schema::field::Field;

/// With fewer names than this, two blocks are easily alike by chance.
const DISTINCTIVE: usize = 3;

/// What the copies of a field have in common.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Identity {
    /// The field's name and whether it is computed. `None` for a block as such, whatever it is called.
    field: Option<(String, bool)>,
    /// The children of the field's parent, or of that block.
    children: Vec<String>,
    /// For a block with few children, its name, and the kind of its object unless it is in a shared block.
    scope: Option<(String, Option<String>)>,
}

impl Identity {
    /// The identity of the field at `path`.
    pub(crate) fn of_field(target: &Target, path: &[String]) -> Option<Self> {
        let chain = target.chain(path);
        if let Some(name) = chain.last().and_then(|field| field.hint.same_code.clone()) {
            return Some(Self { field: None, children: Vec::new(), scope: Some((name, Some(target.label.clone()))) });
        }
        let [.., parent, field] = chain.as_slice() else { return None };
        let own = Some((field.name.clone(), field.flags.computed));
        if path.len() == 1 {
            return Some(Self { field: own, children: Vec::new(), scope: Some((String::new(), target.kind.clone())) })
                .filter(|_| target.kind.is_some());
        }
        // Every type has the same `metadata`, and code of its own to send it.
        if path.len() == 2 && parent.name == "metadata" {
            return None;
        }
        Some(Self { field: own, ..Self::new(target, path, parent) })
    }

    /// The identity of the contents of the block at `path`.
    pub(crate) fn of_block(target: &Target, path: &[String]) -> Option<Self> {
        let block = target.chain(path).pop().filter(|field| !path.is_empty() && field.block().is_some())?;
        Some(Self::new(target, path, block))
    }

    fn new(target: &Target, path: &[String], block: &Field) -> Self {
        let children: Vec<_> = block.children().iter().map(|child| child.name.clone()).collect();
        let kind = target.shared_depth(path).is_none().then(|| target.kind.as_ref().unwrap_or(&target.label).clone());
        Self { field: None, scope: (children.len() < DISTINCTIVE).then(|| (block.name.clone(), kind)), children }
    }
}

/// The fields of one target by identity, each list in the order of the schema.
pub(crate) struct Copies(BTreeMap<Identity, Vec<Vec<String>>>);

impl Copies {
    pub(crate) fn new(target: &Target) -> Self {
        let mut copies: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for path in target.root.paths(&|_| true) {
            for identity in [Identity::of_field(target, &path), Identity::of_block(target, &path)].into_iter().flatten()
            {
                copies.entry(identity).or_default().push(path.clone());
            }
        }
        Self(copies)
    }

    pub(crate) fn of(&self, identity: &Identity) -> &[Vec<String>] {
        self.0.get(identity).map_or(&[], Vec::as_slice)
    }
}
