//! Puts independent cases into one object, and objects into one root module.

use serde_json::Value;

use super::case::{Aim, Rhythm, Script};
use super::config::Body;
use super::hints::Room;

/// Beyond this, one bad case costs more in reruns than sharing saves.
const CASES_PER_OBJECT: usize = 32;

/// Objects in a root module, for types with shared objects and for others. A failure reruns the module, so a module
/// holds just enough to outweigh the engine's fixed cost.
const LARGE_OBJECTS: usize = 8;
const SMALL_OBJECTS: usize = 32;

/// The cases that share one object.
#[derive(Clone, Debug)]
pub(crate) struct Pack {
    pub(crate) scripts: Vec<Script>,
    /// The merged resource at each step.
    pub(crate) bodies: Vec<Body>,
}

impl Pack {
    pub(crate) fn of(script: Script) -> Self {
        Self { bodies: script.bodies.clone(), scripts: vec![script] }
    }

    /// Scripts that shared an object before, in one object again.
    pub(crate) fn together(scripts: Vec<Script>) -> Option<Self> {
        let mut scripts = scripts.into_iter();
        let mut pack = Self::of(scripts.next()?);
        scripts.for_each(|script| pack.add(script));
        Some(pack)
    }

    fn rhythm(&self) -> Option<Rhythm> {
        self.scripts.first().map(|script| script.rhythm)
    }

    fn needs_cluster(&self) -> bool {
        self.scripts.iter().any(|script| script.own == Some(Room::Cluster))
    }

    fn has_room_for(&self, script: &Script) -> bool {
        self.scripts.len() < CASES_PER_OBJECT
            && self.rhythm() == Some(script.rhythm)
            && self
                .scripts
                .iter()
                .all(|other| other.group == script.group && keeps_out(script, other) && keeps_out(other, script))
            && self.bodies.iter().zip(&script.bodies).all(|(ours, theirs)| ours.agrees_with(theirs))
    }

    fn add(&mut self, script: Script) {
        self.bodies.iter_mut().zip(&script.bodies).for_each(|(ours, theirs)| ours.merge(theirs));
        self.scripts.push(script);
    }
}

/// Whether `script` leaves alone what `owner` claims. A lane is safe, because no two cases have the same.
fn keeps_out(script: &Script, owner: &Script) -> bool {
    owner
        .claim
        .as_ref()
        .is_some_and(|claim| claim.lane.is_some() || script.bodies.iter().all(|it| it.get(&claim.path).is_none()))
}

/// Shares objects among the cases as far as their claims allow.
pub(crate) fn pack(mut scripts: Vec<Script>) -> Vec<Pack> {
    // Cases with a lane fit almost anywhere, so they go last and fill the gaps.
    scripts.sort_by_key(|script| script.claim.as_ref().map(|claim| claim.lane.is_some()));
    let mut packs: Vec<Pack> = Vec::new();
    for script in scripts {
        match packs.iter_mut().find(|pack| pack.has_room_for(&script)) {
            Some(pack) => pack.add(script),
            None => packs.push(Pack::of(script)),
        }
    }
    packs
}

/// The objects of one root module.
#[derive(Clone, Debug)]
pub(crate) struct Batch(pub(crate) Vec<Pack>);

impl Batch {
    /// Groups objects into batches of even sizes.
    pub(crate) fn group(packs: Vec<Pack>, large: bool) -> Vec<Self> {
        let size = if large { LARGE_OBJECTS } else { SMALL_OBJECTS };
        let (alone, mut rest): (Vec<_>, Vec<_>) = packs.into_iter().partition(Pack::needs_cluster);
        // Edge cases fail often, and would make ordinary ones run again.
        let is_edge = |pack: &Pack| pack.scripts.iter().any(|script| matches!(script.case.aim, Aim::Edge(_)));
        let likeness = |pack: &Pack| (pack.bodies.len(), is_edge(pack), pack.rhythm(), pack.scripts.len() > 1);
        rest.sort_by_key(likeness);
        let groups = rest.chunk_by(|a, b| likeness(a) == likeness(b));
        let shared = groups.flat_map(|group| group.chunks(group.len().div_ceil(group.len().div_ceil(size))));
        shared.map(|packs| Self(packs.to_vec())).chain(alone.into_iter().map(|pack| Self(vec![pack]))).collect()
    }

    pub(crate) fn cases(&self) -> usize {
        self.0.iter().map(|pack| pack.scripts.len()).sum()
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
        for object in self.0.iter().flat_map(|pack| &pack.scripts).flat_map(|script| &script.setup) {
            if !setup.contains(object) {
                setup.push(object.clone());
            }
        }
        setup
    }
}
