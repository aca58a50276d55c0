//! Runs a scenario so that neither chance nor what the cluster lacks decides it.
//!
//! Most modules need nothing of this, so each step is first applied as it is. Where that shows a need without a
//! dependency, or fails in a way that order or a missing kind could explain, the step is explored and the run repeated.

use std::collections::BTreeSet;
use std::sync::Arc;

use tfconform_core::add_ons::foreign_kinds::ForeignKinds;
use tfconform_core::add_ons::order::Arrangement;
use tfconform_core::error::Fault;
use tfconform_core::executor::{Executor, Explored, JobReport, Purpose};
use tfconform_core::invariant::{Checks, Invariant};
use tfconform_core::modules::mock::MockValues;
use tfconform_core::modules::stand_in::{self, DEFAULT_CLASS};
use tfconform_core::object::ObjectId;
use tfconform_core::observation::{Call, Request, StepObservation};
use tfconform_core::scenario::{Scenario, Step, Surroundings};
use tfconform_core::spec::Role;
use tfconform_core::verdict::excuse::Unchecked;
use tfconform_core::verdict::outcome::Ending;

use super::Campaign;
use super::expected::Lacking;
use crate::{Trial, code, verdict};

/// The optional checks that create or delete many objects in one apply, in whatever order the engine takes.
const LEFT_TO_CHANCE: [Invariant; 4] = [Invariant::Drift, Invariant::Recovery, Invariant::Unknown, Invariant::Wait];

impl Campaign {
    /// A trial's scenario with these steps, on a cluster that is `lacking` some objects.
    pub(super) fn scenario(&self, trial: &Trial, steps: Vec<Step>, lacking: &Lacking) -> Scenario {
        let on_demand = lacking.on_demand.clone();
        let surroundings = Surroundings { on_demand, ..Surroundings::clone(&self.module.surroundings) };
        Scenario { surroundings: Some(Arc::new(surroundings)), ..self.module.scenario(trial, steps, &lacking.sure) }
    }

    /// Gives a scenario what only the campaign knows.
    pub(super) fn surround(
        &self,
        scenario: Scenario,
        mock_values: MockValues,
        arrangements: Vec<Arrangement>,
    ) -> Scenario {
        let before = scenario.surroundings.as_ref().unwrap_or(&self.module.surroundings);
        let surroundings = Surroundings { mock_values, arrangements, ..Surroundings::clone(before) };
        Scenario { surroundings: Some(Arc::new(surroundings)), ..scenario }
    }

    /// `scenario` has these `steps` of the trial. Its report has the findings of `order` too.
    pub(super) async fn run_arranged(
        &self,
        trial: &Trial,
        steps: &[usize],
        mut scenario: Scenario,
        purpose: Purpose,
        executor: &mut impl Executor,
    ) -> Result<JobReport, Fault> {
        let on_demand = scenario.surroundings.as_ref().map(|around| around.on_demand.clone()).unwrap_or_default();
        let keys = exploration_keys(trial, steps, &on_demand);
        let mut kept = None;
        loop {
            let arrangements = self.arrangements(&keys);
            let kinds = foreign_kinds(&arrangements);
            if let Some(kind) =
                kinds.iter().find(|kind| arrangements.iter().any(|it| it.own_kinds.contains(&kind.name())))
            {
                let reason =
                    format!("the module defines {} at one step and expects that to exist at another", kind.name());
                return Ok(self.ended(trial, Ending::NotApplicable(reason)));
            }
            let (arranged, dropped) = self.arranged(&scenario, &arrangements, &executor.checks());
            let mut run = match kept.take() {
                Some(run) => run,
                None => executor.run(arranged, purpose).await,
            };
            if run.fault == Some(Fault::Interrupted) {
                return Err(Fault::Interrupted);
            }
            if let Some(class) = class_in_the_way(&run.observed.steps)
                && !scenario.setup.iter().any(|object| ObjectId::of(object) == ObjectId::of(&class))
                && !executor.has(&ObjectId::of(&class)).await?
            {
                scenario.setup.push(class);
            } else if let Some(position) = self.step_to_explore(&scenario, &run, &arrangements) {
                let found = self.explore(trial, steps[position], keys[position], &scenario, executor).await?;
                let was_stopped = run.observed.steps.iter().zip(&arrangements).any(|(step, it)| is_new(step, it));
                if !was_stopped && found.changes_nothing() && arrangements[position].changes_nothing() {
                    kept = Some(run);
                }
            } else {
                self.add_order(&keys, &mut run, &arrangements);
                run.result.unchecked.extend(dropped);
                return Ok(run);
            }
        }
    }

    /// A step that has not been explored is applied as the one before it.
    pub(super) fn arrangements(&self, keys: &[u64]) -> Vec<Arrangement> {
        let explored = self.explored.borrow();
        let mut all: Vec<Arrangement> = Vec::new();
        for key in keys {
            all.push(match (explored.get(key), all.last()) {
                (Some(own), _) => own.arrangement.clone(),
                (None, Some(before)) => Arrangement { is_explored: false, ..before.clone() },
                (None, None) => Arrangement::default(),
            });
        }
        all
    }

    /// The scenario to run, and the checks that it has to do without. The run has the checks `on`.
    fn arranged(&self, scenario: &Scenario, arrangements: &[Arrangement], on: &Checks) -> (Scenario, Vec<Unchecked>) {
        let mut arranged = self.surround(scenario.clone(), self.mock_values(), arrangements.to_vec());
        arranged.setup.splice(0..0, foreign_kinds(arrangements).iter().map(|kind| kind.definition()));
        let demanded: BTreeSet<_> = arrangements.iter().flat_map(|it| &it.expected).collect();
        arranged.setup.splice(0..0, demanded.into_iter().map(ObjectId::empty_object));
        arranged.setup.sort_by_key(|object| object["kind"] != "Namespace");
        if arrangements.iter().all(|it| it.stages.is_empty()) {
            return (arranged, Vec::new());
        }
        let allowed = scenario.only_checks.clone().unwrap_or_else(|| Invariant::OPTIONAL.into_iter().collect());
        arranged.only_checks = Some(allowed.iter().filter(|check| !LEFT_TO_CHANCE.contains(check)).collect());
        let dropped = LEFT_TO_CHANCE.into_iter().filter(|check| allowed.includes(*check) && on.includes(*check));
        let reason = "the module applies only in some orders, so chance would decide it";
        (arranged, dropped.map(|check| Unchecked::new(check, None, reason)).collect())
    }

    /// The position of a step that has not been explored, and whose run calls for that.
    fn step_to_explore(&self, scenario: &Scenario, run: &JobReport, arrangements: &[Arrangement]) -> Option<usize> {
        let mut data_sources = self.module.present.tree.folders.values().flat_map(|folder| folder.blocks("data"));
        let reads_the_cluster = data_sources.any(|(_, block)| scenario.role_of(&block.symbol()) == Role::UnderTest);
        let kinds = foreign_kinds(arrangements);
        for (position, (step, arrangement)) in run.observed.steps.iter().zip(arrangements).enumerate() {
            let mut calls = step.plan.iter().chain(&step.change).chain(&step.failed_twin);
            let has_failed = calls.any(|call| may_be_for_want_of_something(call, &step.requests, reads_the_cluster));
            let defines_a_stand_in = step.requests.iter().any(|request| defines_one_of(&kinds, request));
            if !arrangement.is_explored && (is_new(step, arrangement) || has_failed || defines_a_stand_in) {
                return Some(position);
            }
        }
        // A webhook that never answers ends a run in the middle of a step, or of a fresh create.
        let Some(Fault::Scenario(_)) = run.fault else { return None };
        let unfinished = if run.observed.steps.len() < arrangements.len() { run.observed.steps.len() } else { 0 };
        (unfinished..arrangements.len()).find(|position| !arrangements[*position].is_explored)
    }

    async fn explore(
        &self,
        trial: &Trial,
        step: usize,
        key: u64,
        scenario: &Scenario,
        executor: &mut impl Executor,
    ) -> Result<Arrangement, Fault> {
        // Only a whole plan shows whether a post-renderer would run, and exploring applies what a failed one leaves.
        let may_run_code = code::has_a_post_renderer(&self.module.edition_at(trial, step).hooks)
            && !self.sketch(&[(trial, step)], executor).await?.iter().all(|sketch| sketch.can_be_applied());
        let mut explored = Explored::default();
        if !may_run_code {
            let alone = Scenario { steps: vec![self.module.step(trial, step)?], ..scenario.clone() };
            explored = executor.explore(self.surround(alone, self.mock_values(), Vec::new())).await?;
        }
        explored.arrangement.is_explored = true;
        let arrangement = explored.arrangement.clone();
        self.explored.borrow_mut().insert(key, explored);
        Ok(arrangement)
    }

    fn add_order(&self, keys: &[u64], run: &mut JobReport, arrangements: &[Arrangement]) {
        verdict::order::add(&mut run.result, &run.observed, arrangements);
        let explored = self.explored.borrow();
        for own in keys.iter().filter_map(|key| explored.get(key)) {
            if !own.arrangement.breaches.is_empty() || own.arrangement.unexplained.is_some() {
                run.mask.absorb(own.mask.clone());
            }
        }
    }
}

/// A step needs another arrangement where other objects are created only `on_demand`.
pub(super) fn exploration_keys(trial: &Trial, steps: &[usize], on_demand: &BTreeSet<ObjectId>) -> Vec<u64> {
    let names: Vec<_> = on_demand.iter().map(ToString::to_string).collect();
    steps.iter().map(|step| super::sketch::hash((Campaign::key(trial, *step), &names))).collect()
}

/// Whether a step has a need without a dependency that its arrangement does not know.
fn is_new(step: &StepObservation, arrangement: &Arrangement) -> bool {
    step.order.as_ref().is_some_and(|survey| arrangement.lacks(survey))
}

fn foreign_kinds(arrangements: &[Arrangement]) -> ForeignKinds {
    let mut all = ForeignKinds::default();
    for kind in arrangements.iter().flat_map(|it| it.foreign_kinds.iter()) {
        all.insert(kind.clone());
    }
    all
}

/// What the API server or a provider's validation calls invalid is so in any order.
fn may_be_for_want_of_something(call: &Call, requests: &[Request], reads_the_cluster: bool) -> bool {
    let is_invalid = requests.iter().any(|request| request.status == 422);
    let may_be = call.errors().any(|error| match error.from_provider {
        true => !error.is_from_validation,
        false => reads_the_cluster && !error.is_about_unknown_instances(),
    });
    may_be && !is_invalid && call.crash.is_none()
}

fn defines_one_of(kinds: &ForeignKinds, request: &Request) -> bool {
    kinds.iter().any(|kind| kind.is_defined_by(&request.body))
}

/// A stand-in for the class of a claim that was not allowed to change, unless the scenario has that class.
fn class_in_the_way(steps: &[StepObservation]) -> Option<serde_json::Value> {
    steps.iter().find_map(|step| {
        let is_refused =
            |id: &ObjectId| step.requests.iter().any(|it| it.status == 403 && it.object == Some(id.to_string()));
        let (_, claim) = step.before.iter().find(|(id, _)| id.kind == "PersistentVolumeClaim" && is_refused(id))?;
        // The empty name says that the claim has no class, on any cluster.
        let name = claim["spec"]["storageClassName"].as_str().unwrap_or(DEFAULT_CLASS);
        let class = stand_in::storage_class(name);
        (!name.is_empty() && !step.live.contains_key(&ObjectId::of(&class))).then_some(class)
    })
}
