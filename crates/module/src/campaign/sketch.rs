//! What a plan from no state says about one choice of inputs.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::sync::Arc;

use tfconform_core::add_ons::order::is_an_editor;
use tfconform_core::executor::{FreshPlan, JobReport, PlannedBlock};
use tfconform_core::mask::Mask;
use tfconform_core::modules::made_up::MadeUp;
use tfconform_core::object::strings;
use tfconform_core::observation::{Call, Diagnostic, Observations, StepObservation};
use tfconform_core::plan::attribute::UNKNOWN;
use tfconform_core::verdict::ScenarioResult;

use super::expected::{self, Expected};
use crate::code;
use crate::edition::Edition;

#[derive(Debug)]
pub(super) struct Sketch {
    pub call: Call,
    pub addresses: BTreeSet<String>,
    /// By the hash of each one's configuration.
    pub blocks: BTreeMap<u64, Block>,
    pub expected: Expected,
    /// Why it must not be applied, if it would run code.
    pub code: Option<String>,
    /// Whether an input can act on it unseen: through a value that is unknown, or a resource of no real provider.
    pub is_opaque: bool,
    /// Whether two of its resources may write one object.
    pub has_an_editor: bool,
    pub made_up: Arc<[MadeUp]>,
    pub mask: Arc<Mask>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Block {
    pub resource_type: String,
    /// That of its object or its release, if the plan has it.
    pub name: String,
    pub has_unknowns: bool,
}

pub(super) fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

impl Sketch {
    pub fn new(plan: FreshPlan, edition: &Edition, made_up: &Arc<[MadeUp]>, mask: &Arc<Mask>) -> Self {
        let block = |PlannedBlock { resource_type, config, planned }: &PlannedBlock| {
            let name =
                ["/metadata/0/name", "/manifest/metadata/name", "/name"].iter().find_map(|it| planned.pointer(it));
            let block = Block {
                resource_type: resource_type.clone(),
                name: name.and_then(|it| it.as_str()).unwrap_or_default().to_owned(),
                has_unknowns: strings(config).contains(&UNKNOWN),
            };
            (hash((resource_type, config)), block)
        };
        let blocks: BTreeMap<_, _> = plan.blocks.iter().map(block).collect();
        Self {
            addresses: plan.call.changes.iter().map(|change| change.address.clone()).collect(),
            is_opaque: blocks.len() != plan.call.changes.len() || blocks.values().any(|it| it.has_unknowns),
            has_an_editor: blocks.values().any(|block| is_an_editor(&block.resource_type)),
            blocks,
            expected: expected::of_plan(&plan),
            code: code::in_plan(&edition.tree, &edition.hooks, &plan),
            call: plan.call,
            made_up: made_up.clone(),
            mask: mask.clone(),
        }
    }

    /// A crash and a breach of the protocol are no refusal but a finding, which a run has to meet again.
    pub fn is_refused(&self) -> bool {
        !self.call.succeeded()
            && self.call.crash.is_none()
            && !self.call.errors().any(Diagnostic::is_protocol_violation)
    }

    pub fn can_be_applied(&self) -> bool {
        self.call.succeeded() && self.code.is_none()
    }

    pub fn is_like(&self, other: &Self) -> bool {
        self.call.succeeded()
            && other.call.succeeded()
            && self.addresses == other.addresses
            && self.blocks == other.blocks
    }

    /// The blocks that it has and `other` lacks.
    pub fn beyond(&self, other: &Self) -> BTreeMap<u64, Block> {
        self.blocks
            .iter()
            .filter(|(hash, _)| !other.blocks.contains_key(hash))
            .map(|(at, it)| (*at, it.clone()))
            .collect()
    }

    /// As a run that got no further than this plan.
    pub fn as_run(&self) -> JobReport {
        let step = StepObservation { plan: Some(self.call.clone()), ..StepObservation::default() };
        JobReport {
            observed: Observations { steps: vec![step], made_up: self.made_up.to_vec(), ..Observations::default() },
            mask: Mask::clone(&self.mask),
            ..JobReport::of(ScenarioResult::default())
        }
    }
}
