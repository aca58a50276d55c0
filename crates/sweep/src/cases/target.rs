//! One thing to sweep: a resource type, or a custom resource under `kubernetes_manifest`.

use std::collections::BTreeSet;

use serde_json::{Map, Value};
use tfconform_core::invariant::{Checks, Invariant};

use crate::case_type::CaseType;
use crate::cases::build;
use crate::cases::check_group::CheckGroup;
use crate::cases::config::Body;
use crate::cases::file_name::file_safe;
use crate::schema::field::{Field, Syntax};
use crate::schema::hint::Isolation;
use crate::schema::hints::Files;

/// A provider updates what is below this many levels in one piece.
pub(crate) const UPDATED_WHOLE: usize = 2;

/// The resource type that manages custom resources.
pub(crate) const MANIFEST: &str = "kubernetes_manifest";

/// A resource type with its hints laid over it, and its base built.
#[derive(Clone, Debug)]
pub(crate) struct Target {
    /// What the names of its fields start with.
    pub(crate) label: String,
    pub(crate) r#type: String,
    /// The kind of its objects, if the hints name it.
    pub(crate) kind: Option<String>,
    pub(crate) root: Field,
    /// Whether to try `[]`, `{}`, `false`, `""` and `null` too.
    pub(crate) zero_values: bool,
    /// False if the hints name its kind, and the API server does not serve that.
    pub(crate) is_served: bool,
    pub(crate) files: Files,
    /// The optional checks that are turned on.
    pub(crate) checks: Checks,
    pub(crate) case_types: BTreeSet<CaseType>,
    /// Whether a later copy of a shared block is changed down to its leaves.
    pub(crate) is_deep: bool,
    pub(crate) seed: u64,
    /// A create and an update for which the provider is told to wait.
    pub(crate) waiting: Vec<Body>,
    pub(crate) beside: Vec<Beside>,
    pub(crate) situations: Vec<Situation>,
    /// In a sweep of what only the new build of a comparison has, the paths of those fields.
    pub(crate) added: Vec<Vec<String>>,
    given: Option<Map<String, Value>>,
}

/// A resource that edits an object after a resource of another type has.
#[derive(Clone, Debug)]
pub(crate) struct Beside {
    pub(crate) other: String,
    pub(crate) body: Body,
    pub(crate) object: Value,
}

/// Configurations that no single field brings about.
#[derive(Clone, Debug)]
pub(crate) struct Situation {
    pub(crate) name: String,
    pub(crate) bodies: Vec<Body>,
    pub(crate) setup: Vec<Value>,
    /// Whether its last step moves the state of another type to this one.
    pub(crate) is_move: bool,
}

impl Situation {
    pub(crate) fn describe(&self) -> String {
        if self.is_move {
            "move the state from the type's other name".to_owned()
        } else {
            format!("apply {}", self.name)
        }
    }
}

impl Target {
    /// `given` is the base from the hints, if they have one.
    pub(crate) fn new(label: &str, r#type: &str, mut root: Field, given: Option<Map<String, Value>>) -> Self {
        if given.is_none() {
            // Only a base can give each object a name of its own.
            root.hint.own = Some(Isolation::Cluster);
        }
        Self {
            label: label.to_owned(),
            r#type: r#type.to_owned(),
            kind: None,
            root,
            zero_values: false,
            is_served: true,
            files: Files::new(),
            checks: Checks::default(),
            case_types: CaseType::BASIC.into(),
            is_deep: false,
            seed: 0,
            waiting: Vec::new(),
            beside: Vec::new(),
            situations: Vec::new(),
            added: Vec::new(),
            given,
        }
    }

    /// Whether its cases need the real engine, and wait for the provider's limit on requests.
    pub(crate) fn is_slow(&self) -> bool {
        self.r#type == MANIFEST
    }

    pub(crate) fn base(&self) -> Body {
        build::base(&self.root, self.given.as_ref().unwrap_or(&Map::new()))
    }

    /// The optional checks that a case is run for in a group.
    pub(crate) fn checks_in(&self, group: CheckGroup) -> Checks {
        let reads_back = group == CheckGroup::OnCreate && self.case_types.contains(&CaseType::ReadBack);
        let is_in_it =
            |check: &Invariant| CheckGroup::of(*check) == group || (reads_back && *check == Invariant::DataSource);
        self.checks.iter().filter(is_in_it).collect()
    }

    /// The root, then each field down to the one at `path`.
    pub(crate) fn chain(&self, path: &[String]) -> Vec<&Field> {
        std::iter::once(&self.root).chain(self.root.chain(path).unwrap_or_default()).collect()
    }

    /// The name of a field in reports.
    pub(crate) fn field_name(&self, path: &[String]) -> String {
        std::iter::once(&self.label).chain(path).map(String::as_str).collect::<Vec<_>>().join(".")
    }

    /// Why the hints leave out the field at `path`.
    pub(crate) fn skipped(&self, path: &[String]) -> Option<&str> {
        self.chain(path).into_iter().find_map(|field| field.hint.skip.as_deref())
    }

    /// How many names of `path` lead to the outermost block whose children are independent, such as a pod spec.
    /// Many resource types hold a copy of such a block.
    pub(crate) fn shared_depth(&self, path: &[String]) -> Option<usize> {
        self.chain(path).iter().take(path.len()).position(|field| field.hint.independent == Some(true))
    }

    /// The path of the attribute whose change makes the provider send the write-only one at `path`.
    pub(crate) fn revision_of(&self, path: &[String]) -> Option<Vec<String>> {
        let name = self.chain(path).pop()?.hint.revised_by.clone()?;
        Some([path.split_last()?.1, &[name]].concat())
    }

    /// The paths of the children of the block at `path`.
    pub(crate) fn children_of(&self, path: &[String]) -> Vec<Vec<String>> {
        let children = self.chain(path).pop().map_or(&[][..], Field::children);
        children.iter().map(|child| [path, std::slice::from_ref(&child.name)].concat()).collect()
    }

    /// If the block at `path` has independent children, their paths, and then those in such blocks among them.
    pub(crate) fn independent_fields(&self, path: &[String]) -> Vec<Vec<String>> {
        if self.chain(path).pop().is_none_or(|block| block.hint.independent != Some(true)) {
            return Vec::new();
        }
        let children = self.children_of(path);
        let inner: Vec<_> = children.iter().flat_map(|child| self.independent_fields(child)).collect();
        [children, inner].concat()
    }

    /// Whether the field at `path` gets the checks of updates. Unless a hint says otherwise, those down to
    /// [`UPDATED_WHOLE`] do.
    pub(crate) fn has_update_checks(&self, path: &[String]) -> bool {
        let hinted = self.chain(path).pop().and_then(|field| field.hint.update_checks);
        hinted.unwrap_or(path.len() <= UPDATED_WHOLE && self.shared_depth(path).is_none())
    }

    /// The paths of the fields that get the checks of updates, in the order of the schema.
    pub(crate) fn fields_with_update_checks(&self) -> Vec<Vec<String>> {
        self.root.optional_paths().into_iter().filter(|path| self.has_update_checks(path)).collect()
    }

    /// The path of the field that a finding's id names, if it is one of this target's.
    pub(crate) fn field_of_id(&self, id: &str) -> Option<Vec<String>> {
        let (name, _) = id.rsplit_once('.').filter(|_| id.starts_with(&self.r#type))?;
        self.root
            .paths(&|_| true)
            .into_iter()
            .chain([Vec::new()])
            .find(|path| file_safe(&self.field_name(path)) == name)
    }

    /// The innermost optional field that `path` leads through or ends in. It is empty if all are required.
    pub(crate) fn optional_part<'a>(&self, path: &'a [String]) -> &'a [String] {
        &path[..self.chain(path).iter().rposition(|field| field.has_cases()).unwrap_or(0)]
    }

    /// What the fields have in common that go to one shard, so that the copies of a field meet there.
    pub(crate) fn family<'a>(&'a self, path: &'a [String]) -> &'a str {
        let chain = self.chain(path);
        let inner = chain.iter().take(path.len()).rposition(|field| field.hint.independent == Some(true));
        inner.map_or(&self.label, |depth| &path[depth])
    }

    /// Whether its provider declares an attribute with fields of its own. The fields of a manifest are not declared.
    pub(crate) fn has_nested_attributes(&self) -> bool {
        fn has_one(field: &Field) -> bool {
            field.block().is_some_and(|block| block.syntax != Syntax::Block || block.fields.iter().any(has_one))
        }
        !self.zero_values && has_one(&self.root)
    }

    /// Whether the type is so large that its objects should be shared among cases.
    pub(crate) fn is_packed(&self) -> bool {
        fn has_independent(field: &Field) -> bool {
            field.hint.independent == Some(true) || field.children().iter().any(has_independent)
        }
        has_independent(&self.root)
    }
}
