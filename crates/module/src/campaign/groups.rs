//! Tries together the inputs that touch different resources. Only a clean pass counts for all of them, and anything
//! else splits the group, so that each finding comes from a run of its own trial.

use std::collections::{BTreeMap, BTreeSet};

use tfconform_core::error::Fault;
use tfconform_core::executor::{Executor, JobReport, Purpose};
use tfconform_core::hcl::Address;
use tfconform_core::observation::PlanKind;
use tfconform_core::verdict::{Finding, Outcome};

use super::expected::Lacking;
use super::sketch::{Block, Sketch};
use super::{Campaign, Progress, Task, Work, named};
use crate::verdict::{Start, has_changed_a_plan};
use crate::{Trial, TrialKind};

/// A trial whose steps have been planned.
pub(super) struct Member {
    pub trial: Trial,
    /// The blocks of its first step that its second has not, and the other way round.
    removed: BTreeMap<u64, Block>,
    added: BTreeMap<u64, Block>,
    expected: Lacking,
    /// Whether its plans show all that it does to them: it changes known values of resources that stay.
    can_share: bool,
}

impl Member {
    pub fn new(trial: Trial, from: &Sketch, to: &Sketch, expected: Lacking) -> Self {
        let (removed, added) = (from.beyond(to), to.beyond(from));
        let keeps_its_objects = removed.values().map(|it| &it.name).collect::<BTreeSet<_>>()
            == added.values().map(|it| &it.name).collect::<BTreeSet<_>>();
        let can_share = to.call.succeeded()
            && from.addresses == to.addresses
            && keeps_its_objects
            && !from.has_an_editor
            && !removed.values().chain(added.values()).any(|block| block.has_unknowns)
            && !matches!(trial.kind, TrialKind::Change(_));
        Self { trial, removed, added, expected, can_share }
    }

    fn goes_with(&self, other: &Self) -> bool {
        let (own, theirs) = (&self.trial, &other.trial);
        self.can_share
            && other.can_share
            && (own.steps.len(), own.steps.first()) == (theirs.steps.len(), theirs.steps.first())
            && self.removed.is_empty() == other.removed.is_empty()
            && self.removed.keys().all(|block| !other.removed.contains_key(block))
            && own.changed(2).iter().all(|input| !theirs.changed(2).contains(input))
    }

    fn may_have_caused(&self, finding: &Finding) -> bool {
        let resource_type = finding.resource.as_deref().and_then(Address::parse).map(|it| it.resource_type);
        let name = finding.object.as_deref().and_then(|object| object.rsplit('/').next());
        self.removed.values().any(|it| Some(&it.resource_type) == resource_type.as_ref() && Some(&*it.name) == name)
    }
}

pub(super) fn form(members: Vec<Member>) -> Vec<Vec<Member>> {
    let mut groups: Vec<Vec<Member>> = Vec::new();
    for member in members {
        match groups.iter_mut().find(|group| group.iter().all(|other| member.goes_with(other))) {
            Some(group) => group.push(member),
            None => groups.push(vec![member]),
        }
    }
    groups
}

/// Each member that a finding points to alone, and the others together. Without such a member, two halves.
fn split(mut members: Vec<Member>, findings: &[Finding]) -> Progress {
    let suspects = members.extract_if(.., |member| findings.iter().any(|it| member.may_have_caused(it)));
    let mut groups: Vec<_> = suspects.map(|member| vec![member]).collect();
    if groups.is_empty() {
        groups.push(members.split_off(members.len() / 2));
    }
    groups.push(members);
    groups.retain(|group| !group.is_empty());
    Progress { reports: Vec::new(), next: groups.into_iter().map(|group| Task(Work::Apply(group))).collect() }
}

impl Campaign {
    pub(super) async fn apply(&self, members: Vec<Member>, executor: &mut impl Executor) -> Result<Progress, Fault> {
        let all_without_their_start = || Progress {
            reports: members.iter().map(|member| self.without_its_start(&member.trial)).collect(),
            next: Vec::new(),
        };
        let first = match &members[..] {
            [] => return Ok(Progress::default()),
            [first, ..] if self.known_start(&first.trial) == Some(Start::Fails) => return Ok(all_without_their_start()),
            [only] => {
                let mut report = self.run(&only.trial, &only.expected, Purpose::Confirm, executor).await?;
                note_exercised(&mut report, only);
                return Ok(Progress::of(report));
            }
            [first, ..] => first,
        };
        let mut together = first.trial.clone();
        for (edits, step) in together.steps.iter_mut().zip(0..) {
            edits.extend(members.iter().flat_map(|member| member.trial.steps.get(step)).flat_map(Clone::clone));
        }
        if !self.is_their_sum(&together, &members, executor).await? {
            return Ok(split(members, &[]));
        }
        let expected = members.iter().fold(Lacking::default(), |all, member| all.join(&member.expected));
        let run = self.run(&together, &expected, Purpose::Search, executor).await?;
        if self.known_start(&together) == Some(Start::Fails) {
            return Ok(all_without_their_start());
        }
        // A replacement would hide what another input leaves behind, and no plan tells whose an unseen effect is.
        let mut plans = run.observed.steps.iter().flat_map(|step| &step.plan);
        let is_clean = run.result.outcome() == Outcome::Pass
            && plans.all(|plan| plan.kind() != PlanKind::Replace)
            && !(first.removed.is_empty() && has_changed_a_plan(&run.observed));
        if !is_clean {
            return Ok(split(members, &run.result.findings));
        }
        let report = |member: &Member| {
            let result = named(run.result.clone(), &member.trial);
            let mut report = JobReport { mask: run.mask.clone(), ..JobReport::of(result) };
            note_exercised(&mut report, member);
            report
        };
        Ok(Progress { reports: members.iter().map(report).collect(), next: Vec::new() })
    }

    /// Whether the inputs together change what they change alone, and nothing else.
    async fn is_their_sum(
        &self,
        together: &Trial,
        members: &[Member],
        executor: &mut impl Executor,
    ) -> Result<bool, Fault> {
        let [from, to] = &self.sketch(&[(together, 0), (together, 1)], executor).await?[..] else { return Ok(false) };
        let removed: BTreeMap<_, _> = members.iter().flat_map(|member| member.removed.clone()).collect();
        let added: BTreeMap<_, _> = members.iter().flat_map(|member| member.added.clone()).collect();
        Ok(to.can_be_applied()
            && from.addresses == to.addresses
            && from.beyond(to) == removed
            && to.beyond(from) == added)
    }
}

/// An input is exercised where its own change altered a plan, and was applied.
fn note_exercised(report: &mut JobReport, member: &Member) {
    let (changed, steps) = (member.trial.changed(2), &report.observed.steps);
    // A member of a group has no observations of its own.
    let was_applied = if steps.is_empty() { report.result.outcome() == Outcome::Pass } else { steps.len() > 1 };
    let has_altered = member.removed.len() + member.added.len() > 0 || has_changed_a_plan(&report.observed);
    if let ([input], Some(exercised), true) = (&changed[..], &mut report.result.exercised, was_applied && has_altered) {
        exercised.inputs.insert((*input).to_owned());
    }
}
