//! Puts independent cases into one object, and objects into one root module.

use super::case::Case;
use std::collections::BTreeSet;

use serde_json::Value;
use std::mem::discriminant;
use tfconform_core::invariant::Checks;

use crate::cases::case::{BuiltCase, CaseKind, StepOrder};
use crate::cases::check_group::CheckGroup;
use crate::cases::config::Body;
use crate::cases::target::Target;
use crate::schema::hint::Isolation;

/// Beyond this, one bad case costs more in reruns than sharing saves. Cases that share a block count as one.
const CASES_PER_OBJECT: usize = 32;
/// `drift` may need an update of the whole object for each of its values.
const CASES_PER_CHECKED_OBJECT: usize = 10;

/// Objects in a root module, for types with shared objects and for others. A failure reruns the module, so a module
/// holds just enough to outweigh the engine's fixed cost.
const LARGE_OBJECTS: usize = 8;
const SMALL_OBJECTS: usize = 32;

/// The cases that share one object.
#[derive(Clone, Debug)]
pub(crate) struct PackedObject {
    pub(crate) cases: Vec<BuiltCase>,
    /// The merged resource at each step.
    pub(crate) bodies: Vec<Body>,
}

impl PackedObject {
    pub(crate) fn of(built: BuiltCase) -> Self {
        Self { bodies: built.bodies.clone(), cases: vec![built] }
    }

    /// Puts cases that shared an object before into one object again.
    pub(crate) fn together(cases: Vec<BuiltCase>) -> Option<Self> {
        let mut cases = cases.into_iter();
        let mut pack = Self::of(cases.next()?);
        cases.for_each(|built| pack.add(built));
        Some(pack)
    }

    fn order(&self) -> Option<StepOrder> {
        self.cases.first().map(|built| built.order)
    }

    fn check_group(&self) -> Option<CheckGroup> {
        self.cases.first().map(|built| built.case.checks)
    }

    fn needs_cluster(&self) -> bool {
        self.cases.iter().any(|built| built.own == Some(Isolation::Cluster))
    }

    fn has_block_of(&self, built: &BuiltCase) -> bool {
        built.shares_block() && self.cases.iter().any(|other| other.serial == built.serial)
    }

    /// How many blocks there are in the list in which `built` would have its slot.
    fn slots_beside(&self, built: &BuiltCase) -> usize {
        let list = built.claim.as_ref().map(|claim| &claim.path);
        let claims = self.cases.iter().filter_map(|it| it.claim.as_ref()).filter(|claim| Some(&claim.path) == list);
        claims.map(|claim| claim.slot).collect::<BTreeSet<_>>().len()
    }

    fn has_room_for(&self, built: &BuiltCase) -> bool {
        let most = if built.case.checks == CheckGroup::OnCreate { CASES_PER_CHECKED_OBJECT } else { CASES_PER_OBJECT };
        self.cases.iter().map(|it| it.serial).collect::<BTreeSet<_>>().len() < most
            && self.order() == Some(built.order)
            && self.bodies.len() == built.bodies.len()
            && self.cases.iter().all(|other| discriminant(&other.case.kind) == discriminant(&built.case.kind))
            && self.check_group() == Some(built.case.checks)
            && self
                .cases
                .iter()
                .all(|other| other.group == built.group && keeps_out(built, other) && keeps_out(other, built))
            && self.bodies.iter().zip(&built.bodies).all(|(ours, theirs)| ours.agrees_with(theirs))
    }

    fn add(&mut self, built: BuiltCase) {
        let has_block = self.has_block_of(&built);
        for (ours, theirs) in self.bodies.iter_mut().zip(&built.bodies) {
            if has_block { ours.merge(&theirs.only(&built.case.path)) } else { ours.merge(theirs) }
        }
        self.cases.push(built);
    }
}

/// Whether `built` leaves alone what `owner` claims. A slot is safe, because only cases that share a block have the same.
fn keeps_out(built: &BuiltCase, owner: &BuiltCase) -> bool {
    owner
        .claim
        .as_ref()
        .is_some_and(|claim| claim.slot.is_some() || built.bodies.iter().all(|it| it.get(&claim.path).is_none()))
}

/// Shares objects among the cases as far as their claims allow.
pub(crate) fn pack(mut cases: Vec<BuiltCase>) -> Vec<PackedObject> {
    // Cases with a slot fit almost anywhere, so they go last and fill the gaps.
    cases.sort_by_key(|built| built.claim.as_ref().map(|claim| claim.slot.is_some()));
    let mut packs: Vec<PackedObject> = Vec::new();
    for built in cases {
        let with_sibling = packs.iter().position(|pack| pack.has_block_of(&built));
        // The legacy SDK compares each block of a changed list with many of the others, so lists are kept short.
        let with_room = || {
            let open = (0..packs.len()).filter(|index| packs[*index].has_room_for(&built));
            open.min_by_key(|index| packs[*index].slots_beside(&built))
        };
        match with_sibling.or_else(with_room) {
            Some(index) => packs[index].add(built),
            None => packs.push(PackedObject::of(built)),
        }
    }
    packs
}

/// The objects of one root module.
#[derive(Clone, Debug)]
pub(crate) struct Batch(pub(crate) Vec<PackedObject>);

impl Batch {
    /// Groups objects into batches of even sizes.
    pub(crate) fn group(packs: Vec<PackedObject>, large: bool) -> Vec<Self> {
        let size = if large { LARGE_OBJECTS } else { SMALL_OBJECTS };
        let (alone, mut rest): (Vec<_>, Vec<_>) = packs.into_iter().partition(PackedObject::needs_cluster);
        // Edge cases fail often, and would make ordinary ones run again.
        let is_edge = |pack: &PackedObject| {
            pack.cases.iter().any(|built| matches!(built.case.kind, CaseKind::Edge(_) | CaseKind::Order))
        };
        let likeness = |pack: &PackedObject| {
            (pack.check_group(), pack.bodies.len(), is_edge(pack), pack.order(), pack.cases.len() > 1)
        };
        rest.sort_by_key(likeness);
        let groups = rest.chunk_by(|a, b| likeness(a) == likeness(b));
        let shared = groups.flat_map(|group| group.chunks(group.len().div_ceil(group.len().div_ceil(size))));
        shared.map(|packs| Self(packs.to_vec())).chain(alone.into_iter().map(|pack| Self(vec![pack]))).collect()
    }

    pub(crate) fn cases(&self) -> usize {
        self.0.iter().map(|pack| pack.cases.len()).sum()
    }

    /// Those of the target's optional checks that its cases are run for. The base gets all that need no engine, so
    /// that what a type does wrong whatever its fields is known before any field is tried.
    pub(crate) fn checks(&self, target: &Target) -> Checks {
        match self.0.first().and_then(|pack| pack.cases.first()).map(|built| &built.case) {
            Some(case) if case.kind != CaseKind::Base || case.checks.needs_engine() => target.checks_in(case.checks),
            _ => target.checks.iter().filter(|check| !CheckGroup::of(*check).needs_engine()).collect(),
        }
    }

    /// If its cases have run before, the attributes of `base` that are not in the field of any of them.
    pub(crate) fn checked(&self, base: &Body) -> Option<BTreeSet<String>> {
        let cases = Vec::from_iter(self.0.iter().flat_map(|pack| &pack.cases).map(|built| &built.case));
        let is_repeat = |case: &&Case| {
            case.checks != CheckGroup::Invariants && !matches!(case.kind, CaseKind::Waiting | CaseKind::FreshCreate(_))
        };
        let others =
            base.attributes().into_iter().filter(|(path, _)| cases.iter().all(|it| !path.starts_with(&it.path)));
        cases.iter().all(is_repeat).then(|| others.map(|(path, _)| path.join(".")).collect())
    }

    /// The name of the resource, and of the object, at an index.
    pub(crate) fn name(index: usize) -> String {
        format!("case-{index}")
    }

    /// The index of the object that a resource's address or an object's name belongs to.
    pub(crate) fn index(name: &str) -> Option<usize> {
        name.split_once("case-")?.1.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
    }

    /// The root module at each step, without last steps that change nothing.
    pub(crate) fn modules(&self, r#type: &str) -> Vec<String> {
        let mut modules = vec![String::new(); self.0.first().map_or(0, |pack| pack.bodies.len())];
        for (index, pack) in self.0.iter().enumerate() {
            for (module, body) in modules.iter_mut().zip(&pack.bodies) {
                module.push_str(&body.resource(r#type, &Self::name(index)));
            }
        }
        while matches!(modules.as_slice(), [.., before, last] if before == last) {
            modules.pop();
        }
        modules
    }

    /// The objects that any of the cases needs, each once.
    pub(crate) fn setup(&self) -> Vec<Value> {
        let mut setup = Vec::new();
        for object in self.0.iter().flat_map(|pack| &pack.cases).flat_map(|built| &built.setup) {
            if !setup.contains(object) {
                setup.push(object.clone());
            }
        }
        setup
    }
}
