//! A case takes one field through a few configurations, which add it, change it and remove it.

use super::sequence::Sequence;
use super::target::{Beside, Situation};
use serde_json::Value;

use crate::case_type::CaseType;
use crate::cases::build::{Route, State, Variant};
use crate::cases::check_group::CheckGroup;
use crate::cases::config::{Body, Item, Slot};
use crate::cases::target::Target;
use crate::schema::field::{Field, Shape, Type};
use crate::schema::hint::Isolation;
use crate::schema::path::Token;

/// What a case tries.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum CaseKind {
    /// The base, as it is.
    Base,
    /// Ordinary values.
    Values,
    /// An empty block, or a zero value.
    Edge(State),
    /// Two of the field's parent, of which one has the field. That one is removed, put back, and moved to the end.
    Order,
    /// A fresh create without the field, although the hints usually add it.
    Omitted,
    /// A fresh create of one state, to learn whether it is valid.
    FreshCreate(State),
    /// The configurations that the hints give for an object that the provider waits for.
    Waiting,
    /// With a resource of another type that edits the same object. Holds an index into the target's `beside`.
    Beside(usize),
    /// Holds an index into the target's `situations`.
    Situation(usize),
    Sequence(Sequence),
    /// In a comparison, from one unusual value to another. The sweep of one build has these as sequences.
    Transition,
}

impl CaseKind {
    /// Whether its configurations are given whole, and are not those of one field.
    pub(crate) fn is_whole(&self) -> bool {
        matches!(self, Self::Waiting | Self::Beside(_) | Self::Situation(_) | Self::Sequence(_))
    }
}

impl Target {
    /// The cases that belong to no field, as far as their kinds are on.
    pub(crate) fn whole_cases(&self) -> Vec<CaseKind> {
        let mut all = Vec::new();
        if self.case_types.contains(&CaseType::Together) {
            all.extend((0..self.beside.len()).map(CaseKind::Beside));
        }
        if self.case_types.contains(&CaseType::Situations) {
            all.extend((0..self.situations.len()).map(CaseKind::Situation));
        }
        all
    }
}

/// Tells a case from the others of its target, also in the sweep of another provider.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct CaseKey {
    pub(crate) path: Vec<String>,
    kind: String,
    pub(crate) checks: CheckGroup,
    /// Whether it has the field's ordinary values, and is run for the core checks.
    pub(crate) is_ordinary: bool,
}

/// One field and what to try with it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Case {
    pub(crate) path: Vec<String>,
    pub(crate) kind: CaseKind,
    pub(crate) checks: CheckGroup,
    /// Whether an earlier type has this field in a shared block, so that the checks of a create are made there.
    pub(crate) is_copy: bool,
    /// Whether it is deep inside such a copy, and so is only created.
    pub(crate) is_shallow: bool,
    /// Whether it would be shallow, were it not for a known failure.
    pub(crate) is_promoted: bool,
    /// Whether its field also goes from one unusual value to another.
    pub(crate) has_transitions: bool,
    /// The step, from 0, that it starts with. An earlier run failed before it got past that one.
    pub(crate) from: usize,
    /// Whether the cases of the field's siblings may be in the same block.
    pub(crate) may_share_block: bool,
    /// The value to start with, which should not be the default.
    pub(crate) first: Variant,
    /// States that were rejected on a fresh create, and are left out.
    pub(crate) rejected: Vec<State>,
    /// Whether the configuration at which its update failed also makes the provider fail on a fresh create.
    pub(crate) fails_afresh: bool,
    /// How often it was rebuilt with the corrections that a rejection suggested.
    pub(crate) corrections: usize,
}

/// Which step returns to the first configuration, and so needs no twin. Cases share a batch only if they agree on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum StepOrder {
    /// Create, remove, add, change.
    ChangeLast,
    /// Create, remove, add two, remove one of the two.
    ReturnLast,
}

/// A case with its configurations built.
#[derive(Clone, Debug)]
pub(crate) struct BuiltCase {
    pub(crate) case: Case,
    pub(crate) serial: usize,
    /// Whether another field stands in for this one where it is absent.
    pub(crate) has_stand_in: bool,
    pub(crate) order: StepOrder,
    pub(crate) states: Vec<State>,
    /// The whole resource in each state.
    pub(crate) bodies: Vec<Body>,
    pub(crate) setup: Vec<Value>,
    pub(crate) own: Option<Isolation>,
    pub(crate) group: Option<String>,
    /// The part of the object that is this case's alone, if it can share one.
    pub(crate) claim: Option<Claim>,
}

impl BuiltCase {
    pub(crate) fn shares_block(&self) -> bool {
        self.claim.as_ref().is_some_and(|claim| !claim.field.is_empty())
    }

    /// Whether the step with this number, from 1, takes out the field or one of its two elements.
    pub(crate) fn removes(&self, step: usize) -> bool {
        matches!(
            self.states.get(..step),
            Some([.., _, State::Absent] | [.., State::Two(_), State::One(_)] | [.., State::One(_), State::Empty])
        )
    }
}

/// A field, or one block of a repeated field.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Claim {
    pub(crate) path: Vec<String>,
    pub(crate) slot: Option<Slot>,
    /// If siblings' cases share that, the way from there to the case's own field. Otherwise it is empty.
    pub(crate) field: Vec<String>,
}

impl Claim {
    /// Where the claim is in `body`, which may hold other cases' slots too, followed by the first names of `field`.
    pub(crate) fn location(&self, body: &Body, names: usize) -> Vec<Token> {
        let index = match (body.get(&self.path), self.slot) {
            (Some(Item::Blocks(_, slots)), Some(slot)) => slots.keys().position(|it| *it == slot),
            _ => None,
        };
        let inner = self.field.iter().take(names).cloned().map(Token::Name);
        self.path.iter().cloned().map(Token::Name).chain(index.map(Token::Index)).chain(inner).collect()
    }
}

impl Case {
    /// The paths of the fields that it changes.
    pub(crate) fn fields(&self) -> &[Vec<String>] {
        match &self.kind {
            CaseKind::Sequence(sequence) => &sequence.fields,
            _ => std::slice::from_ref(&self.path),
        }
    }

    pub(crate) fn new(path: &[String], kind: CaseKind) -> Self {
        Self {
            path: path.to_vec(),
            kind,
            checks: CheckGroup::Invariants,
            is_copy: false,
            is_shallow: false,
            is_promoted: false,
            has_transitions: false,
            from: 0,
            may_share_block: false,
            first: Variant::First,
            rejected: Vec::new(),
            fails_afresh: false,
            corrections: 0,
        }
    }

    /// Whether the two have the same [`Self::key`].
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        (&self.path, &self.kind, self.checks) == (&other.path, &other.kind, other.checks)
    }

    pub(crate) fn key(&self) -> CaseKey {
        let is_ordinary = self.kind == CaseKind::Values && self.checks == CheckGroup::Invariants;
        CaseKey { path: self.path.clone(), kind: format!("{:?}", self.kind), checks: self.checks, is_ordinary }
    }

    /// Under a budget the lower ones run first, in all types. They find the most for their time.
    pub(crate) fn tier(&self) -> usize {
        match (&self.kind, self.checks) {
            (CaseKind::Values, CheckGroup::Invariants) if !self.is_copy => 0,
            (CaseKind::Edge(state), _) if state.is_unusual() => 2,
            (_, CheckGroup::Invariants | CheckGroup::OnStall) => 1,
            (CaseKind::Base, _) | (_, CheckGroup::OnCreate | CheckGroup::OnUpgrade) => 3,
            (_, CheckGroup::OnUpdate | CheckGroup::OnEngine) => 4,
        }
    }

    fn build_whole(&self, target: &Target, serial: usize) -> BuiltCase {
        let (bodies, setup, own) = match &self.kind {
            CaseKind::Beside(index) => {
                let Beside { body, object, .. } = &target.beside[*index];
                (vec![body.clone()], vec![object.clone()], Some(Isolation::Cluster))
            }
            CaseKind::Situation(index) => {
                let Situation { bodies, setup, .. } = &target.situations[*index];
                (bodies.clone(), setup.clone(), Some(Isolation::Cluster))
            }
            CaseKind::Sequence(sequence) => {
                let fields = sequence.fields.iter().flat_map(|path| target.chain(path));
                (sequence.bodies(target), fields.flat_map(|it| it.hint.setup.iter().flatten().cloned()).collect(), None)
            }
            _ => (target.waiting.clone(), Vec::new(), None),
        };
        BuiltCase {
            case: self.clone(),
            serial,
            has_stand_in: false,
            order: StepOrder::ChangeLast,
            states: vec![State::One(Variant::First); bodies.len()],
            bodies,
            setup,
            own,
            group: None,
            claim: None,
        }
    }

    /// Builds the configurations. `serial`, from 1 up, must differ among cases that are to share an object,
    /// unless they share a block too.
    pub(crate) fn build(&self, target: &Target, serial: usize) -> BuiltCase {
        if self.kind.is_whole() {
            return self.build_whole(target, serial);
        }
        let chain = target.chain(&self.path);
        let (order, mut states) = self.states(&chain);
        if let Some(first) = states.get(self.from).cloned() {
            states[..self.from].fill(first);
        }
        let steps = if self.is_shallow { 0..1 } else { self.checks.steps() };
        states.truncate(steps.end);
        states.drain(..steps.start.min(states.len() - 1));
        let is_particular = matches!(self.kind, CaseKind::Edge(State::Particular(_)));
        let depth = claim_depth(&chain);
        let slot = depth.filter(|&depth| depth + 1 < chain.len() && chain[depth].repeats()).map(|_| serial);
        let is_for_create_checks = matches!(self.checks, CheckGroup::OnCreate | CheckGroup::OnUpgrade);
        let route =
            Route { chain: &chain, claim: depth.unwrap_or(0), slot: slot.unwrap_or(0), serial, is_for_create_checks };
        let base = target.base();
        let claim = depth.map(|depth| Claim { path: self.path[..depth].to_vec(), slot, field: Vec::new() });
        let in_base = claim.as_ref().is_some_and(|claim| base.get(&claim.path).is_some());
        let route = Route { slot: if in_base { 0 } else { route.slot }, ..route };
        let own = chain.iter().filter_map(|field| field.hint.own).max();
        // Cases that get no twin all have the same order, so that they can share objects and batches.
        let order =
            if states.len() == 1 || self.checks != CheckGroup::Invariants { StepOrder::ChangeLast } else { order };
        let mut bodies: Vec<_> = states.iter().map(|state| route.build(&base, state)).collect();
        if let Some(revision) = chain.last().and_then(|field| field.hint.revised_by.as_ref()) {
            number_revisions(&mut bodies, &self.path[..self.path.len().saturating_sub(1)], revision);
        }
        BuiltCase {
            case: self.clone(),
            serial,
            has_stand_in: matches!(chain.as_slice(), [.., parent, field] if parent.offers(field)),
            order,
            bodies,
            states,
            setup: chain.iter().flat_map(|field| field.hint.setup.iter().flatten().cloned()).collect(),
            own,
            group: chain.iter().rev().find_map(|field| field.hint.group.clone()),
            claim: claim.filter(|_| {
                own < Some(Isolation::Object)
                    && !in_base
                    && (self.kind == CaseKind::Values || is_particular)
                    && self.checks < CheckGroup::OnUpdate
            }),
        }
    }

    pub(crate) fn states(&self, chain: &[&Field]) -> (StepOrder, Vec<State>) {
        let [.., parent, field] = chain else { return (StepOrder::ChangeLast, vec![State::Absent]) };
        let one = State::One(self.first);
        let is_collection = matches!(field.shape, Shape::Attribute(Type::List(_) | Type::Map(_)));
        let (order, wanted) = match &self.kind {
            CaseKind::FreshCreate(state) => return (StepOrder::ChangeLast, vec![state.clone()]),
            CaseKind::Omitted => return (StepOrder::ChangeLast, vec![State::Omitted]),
            CaseKind::Order => {
                let orders = [vec![true, false], vec![false], vec![true, false], vec![false, true]];
                (StepOrder::ChangeLast, orders.map(State::Parents))
            }
            CaseKind::Edge(edge) if edge.is_unusual() => {
                (StepOrder::ReturnLast, [edge.clone(), one, edge.clone(), edge.clone()])
            }
            CaseKind::Edge(edge) => (StepOrder::ReturnLast, [edge.clone(), State::Absent, one, edge.clone()]),
            _ if field.repeats() || (is_collection && field.hint.single != Some(true)) => {
                (StepOrder::ReturnLast, [one.clone(), State::Absent, State::Two(self.first), one])
            }
            _ => (StepOrder::ChangeLast, [one.clone(), State::Absent, one, State::One(self.first.other())]),
        };
        let stays = field.required || field.hint.keep == Some(true) || parent.hint.needs(&field.name);
        let is_valid = |state: &State| !(self.rejected.contains(state) || (stays && *state == State::Absent));
        (order, wanted.iter().map(|state| if is_valid(state) { state } else { &wanted[0] }.clone()).collect())
    }
}

/// Sets the attribute `revision`, in the block at `parent`, to a number that goes up whenever the configuration changes.
pub(crate) fn number_revisions(bodies: &mut [Body], parent: &[String], revision: &str) {
    for (alike, number) in bodies.chunk_by_mut(|a, b| a == b).zip(1_u32..) {
        for block in alike.iter_mut().filter_map(|body| body.block_mut(parent)) {
            block.0.insert(revision.to_owned(), Item::Value(number.into()));
        }
    }
}

/// The first field in `chain` that is below independent blocks and is not one itself.
fn claim_depth(chain: &[&Field]) -> Option<usize> {
    let is_independent = |depth: usize| chain[depth].hint.independent == Some(true);
    let last = chain.len() - 1;
    let start = (0..last).find(|&depth| is_independent(depth))?;
    (start..=last).find(|&depth| depth == last || !is_independent(depth))
}
