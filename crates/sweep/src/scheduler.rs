//! Hands out the work of one sweep, and takes in what came of it. This does no I/O.
//!
//! Batches are taken in by their position in their round, and candidates by the order of their targets, so the findings do
//! not depend on how many workers there are or which is faster.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::mem::take;
use std::time::Instant;

use tfconform_core::checks::optional::Experiments;
use tfconform_core::executor::Purpose;
use tfconform_core::observation::Observations;
use tfconform_core::verdict::ScenarioResult;

use crate::cases::batch::Batch;
use crate::cases::scenario_file::ScenarioFile;
use crate::cases::target::Target;
use crate::causes::assign::Assignment;
use crate::causes::copies::Copies;
use crate::causes::groups::{Confirmation, Groups, Member};
use crate::causes::reduce;
use crate::causes::resolve::{Missing, Resolver, Searched, possible_cases};
use crate::result::SweepResult;
use crate::search::coverage::TargetCoverage;
use crate::search::outcome;
use crate::search::outcome::{BatchOutcome, ObjectOutcome};
use crate::search::rejection::RejectionParser;
use crate::search::rounds::TargetSearch;
use crate::selection::TargetPlan;
use crate::{Budget, CaseType};

const NO_TIME_TO_CONFIRM: &str = "the budget ran out before what it showed could be confirmed";

/// Whether a member of a target would make the run red, if it were confirmed and not known.
pub(crate) type Counts<'a> = &'a dyn Fn(&Target, &TargetCoverage, &Member) -> bool;

/// A scenario to run.
pub(crate) struct Task {
    pub(crate) file: ScenarioFile,
    work: Work,
}

enum Work {
    Search { target: usize, position: usize, batch: Batch },
    Confirm { group: usize },
}

/// Where in the list of targets a worker looks for work.
#[derive(Clone, Copy)]
pub(crate) enum End {
    First,
    /// The types that mostly wait for the cluster come last, and cost nothing while others keep the cores busy.
    Last,
}

impl Task {
    pub(crate) fn purpose(&self) -> Purpose {
        match self.work {
            Work::Search { .. } => Purpose::Search,
            Work::Confirm { .. } => Purpose::Confirm,
        }
    }
}

/// The search of one target, with its current round.
struct TargetQueue<'a> {
    search: TargetSearch<'a>,
    copies: Copies,
    cases: usize,
    queued: VecDeque<(usize, Batch)>,
    /// The number of cases in each batch that is out, by position.
    running: BTreeMap<usize, usize>,
    returned: BTreeMap<usize, (Batch, BatchOutcome)>,
    is_over: bool,
}

impl TargetQueue<'_> {
    /// Starts the next round if the last one is back.
    fn advance(&mut self, tier: usize) {
        if self.is_over || !self.queued.is_empty() || !self.running.is_empty() {
            return;
        }
        self.collect();
        self.queued = self.search.round(tier).into_iter().enumerate().collect();
        self.is_over = self.queued.is_empty() && self.search.waiting() == 0;
    }

    /// The next batch of the round. `target` is this queue's index.
    fn take(&mut self, target: usize) -> Option<Task> {
        let (position, batch) = self.queued.pop_front()?;
        self.running.insert(position, batch.cases());
        let file = ScenarioFile::of_batch(&self.search.target, &batch);
        Some(Task { file, work: Work::Search { target, position, batch } })
    }

    fn collect(&mut self) {
        take(&mut self.returned).into_values().for_each(|(batch, outcome)| self.search.absorb(batch, outcome));
    }

    fn unsettled(&self) -> usize {
        let failed = self.returned.values().filter(|(_, outcome)| !matches!(outcome, BatchOutcome::Finished(_)));
        let batches = self.queued.iter().map(|(_, batch)| batch).chain(failed.map(|(batch, _)| batch));
        let out: usize = batches.map(Batch::cases).chain(self.running.values().copied()).sum();
        self.cases.min(out + self.search.waiting())
    }
}

/// The sweep of one provider.
pub(crate) struct Scheduler<'a> {
    queues: Vec<TargetQueue<'a>>,
    /// How many targets, from the first on, have had their candidates grouped.
    grouped: usize,
    groups: Groups,
    assignment: Assignment<'a>,
    budget: Option<Budget>,
    /// The cases of a higher tier wait.
    tier: usize,
}

impl<'a> Scheduler<'a> {
    pub(crate) fn new(
        plans: Vec<TargetPlan>,
        parser: &'a RejectionParser,
        assignment: Assignment<'a>,
        budget: Option<Budget>,
    ) -> Self {
        let queue = |TargetPlan { target, mut coverage, mut cases, mut unselected }| {
            // A sequence that was found with one seed says nothing of a run with another.
            let repeats_sequences =
                target.seed == 0 && CaseType::SEQUENCES.iter().any(|it| target.case_types.contains(it));
            let known = assignment.separate.known.iter().filter(|id| repeats_sequences || !reduce::is_of_sequence(id));
            let known = known.filter_map(|id| Some((id.clone(), target.field_of_id(id)?)));
            coverage.known = known.filter(|(_, field)| coverage.is_selected(target.optional_part(field))).collect();
            // A known failure is fixed only if none of the cases that could stand for it shows it.
            let needed: Vec<_> =
                coverage.known.iter().flat_map(|(id, field)| possible_cases(&target, id, field)).collect();
            for case in cases.iter_mut().chain(&mut unselected).filter(|case| needed.contains(&case.path)) {
                case.is_promoted = case.is_shallow;
                (case.is_copy, case.is_shallow) = (false, false);
            }
            let (copies, selected) = (Copies::new(&target), Vec::len(&cases));
            let mut search = TargetSearch::new(target, coverage, cases, unselected, assignment.hints, parser);
            TargetQueue {
                cases: selected + search.select(|case| needed.contains(&case.path)),
                search,
                copies,
                queued: VecDeque::new(),
                running: BTreeMap::new(),
                returned: BTreeMap::new(),
                is_over: false,
            }
        };
        let tier = if budget.is_some() { 0 } else { usize::MAX };
        Self {
            queues: plans.into_iter().map(queue).collect(),
            grouped: 0,
            groups: Groups::default(),
            assignment,
            budget,
            tier,
        }
    }

    /// Work for an idle worker. If there is none and no task is out, the sweep is over.
    pub(crate) fn take(&mut self, end: End, now: Instant) -> Option<Task> {
        let Some(budget) = self.budget else { return self.next(end, true) };
        let confirms = now < budget.work_until();
        if now >= budget.search_until() {
            for queue in self.queues.iter_mut().filter(|queue| !(confirms && queue.search.is_cut())) {
                queue.search.cut(queue.queued.drain(..).map(|(_, batch)| batch), confirms);
            }
            self.tier = usize::MAX;
            return self.next(end, confirms);
        }
        loop {
            let task = self.next(end, confirms);
            let is_held = |queue: &TargetQueue<'_>| !queue.is_over && queue.running.is_empty();
            match task {
                None if self.queues.iter().any(is_held) => self.tier += 1,
                task => return task,
            }
        }
    }

    fn next(&mut self, end: End, confirms: bool) -> Option<Task> {
        let tier = self.tier;
        if let End::Last = end
            && let Some(task) = self.queues.iter_mut().enumerate().rev().find_map(|(target, queue)| {
                queue.advance(tier);
                queue.take(target)
            })
        {
            return Some(task);
        }
        let mut target = 0;
        while target < self.queues.len() {
            self.queues[target].advance(tier);
            if self.group_finished_targets() {
                target = 0;
                continue;
            }
            // Confirming comes first, so that an interrupted sweep has findings to show. Under a budget it comes last, since
            // until every cause has its name, a gate cannot tell which are new.
            let confirmation = (confirms && self.budget.is_none()).then(|| self.confirmation()).flatten();
            if let Some(task) = confirmation.or_else(|| self.queues[target].take(target)) {
                return Some(task);
            }
            target += 1;
        }
        confirms.then(|| self.confirmation()).flatten()
    }

    fn confirmation(&mut self) -> Option<Task> {
        let targets: Vec<_> = self.queues.iter().map(|queue| &queue.search.target).collect();
        // What is not known yet decides the gate, so under a budget it goes first.
        let known = &self.assignment.separate.known;
        let news = self.budget.and_then(|_| self.groups.take(&targets, |group| !group.is_among(known)));
        news.or_else(|| self.groups.take(&targets, |_| true))
            .map(|(group, file)| Task { file, work: Work::Confirm { group } })
    }

    /// Groups the candidates of the next targets whose searches are over. Returns whether that reopened a search.
    fn group_finished_targets(&mut self) -> bool {
        while self.queues.get(..=self.grouped).is_some_and(|queues| queues.iter().all(|queue| queue.is_over)) {
            let missing = self.group_next_target();
            for Missing { target, cases } in &missing {
                let queue = &mut self.queues[*target];
                queue.cases += queue.search.select(|case| cases.contains(case));
                queue.is_over = false;
            }
            if !missing.is_empty() {
                return true;
            }
        }
        false
    }

    /// Returns the cases that have to run first, if there are any.
    fn group_next_target(&mut self) -> Vec<Missing> {
        let searched = self.queues[..=self.grouped].iter().map(|TargetQueue { search, copies, .. }| Searched {
            target: &search.target,
            copies,
            candidates: &search.coverage.candidates,
            unselected: &search.unselected,
        });
        let coverage = &self.queues[self.grouped].search.coverage;
        match self.assignment.assign(&Resolver(searched.collect()), coverage, &mut self.groups) {
            Ok(notes) => {
                notes.into_iter().for_each(|(path, note)| self.queues[self.grouped].search.coverage.excuse(&path, note))
            }
            Err(missing) => return missing,
        }
        self.grouped += 1;
        Vec::new()
    }

    /// Takes in the run of a task, and returns the confirmation of a finding if it gave one.
    pub(crate) fn absorb(
        &mut self,
        task: Task,
        result: ScenarioResult,
        observed: &Observations,
        experiments: &Experiments,
    ) -> Option<&Confirmation> {
        match task.work {
            Work::Search { target, position, batch } => {
                let outcome = outcome::of_batch(batch.0.len(), &task.file.modules, &result, observed);
                let queue = &mut self.queues[target];
                if let Some(compared) = &result.compared {
                    queue.search.coverage.compared.extend(compared);
                }
                queue.running.remove(&position);
                queue.returned.insert(position, (batch, outcome));
                None
            }
            Work::Confirm { group } => {
                let member = self.groups.being_confirmed(group)?;
                let search = &mut self.queues[member.cause.target].search;
                let (result, outcome) = match outcome::of_batch(1, &task.file.modules, &result, observed) {
                    BatchOutcome::Finished(mut parts) | BatchOutcome::Stopped(mut parts) => (result, parts.pop()?),
                    BatchOutcome::Unexplained(fault) => {
                        search.coverage.faults.push((member.field.clone(), fault));
                        (ScenarioResult { findings: Vec::new(), ..result }, ObjectOutcome::default())
                    }
                };
                self.groups.absorb(
                    group,
                    &search.target,
                    result,
                    (&outcome, observed, experiments),
                    self.assignment.hints,
                )
            }
        }
    }

    /// The cases and confirmations that are over, and all that are known of.
    pub(crate) fn progress(&self) -> (usize, usize) {
        let total = self.queues.iter().map(|queue| queue.cases).sum::<usize>() + self.groups.all.len();
        (total - self.queues.iter().map(TargetQueue::unsettled).sum::<usize>() - self.groups.open().count(), total)
    }

    /// What is known by now, whether or not the sweep is over.
    pub(crate) fn close(mut self, counts: Counts<'_>) -> SweepResult {
        while let Some(queue) = self.queues.get_mut(self.grouped) {
            queue.collect();
            if !self.group_next_target().is_empty() {
                // No more cases will run, so the causes have to do without them.
                self.queues[self.grouped].is_over = false;
                self.queues.iter_mut().for_each(|queue| queue.search.unselected.clear());
            }
        }
        let open = self.groups.open().flat_map(|group| &group.members);
        let unconfirmed: BTreeSet<_> = open.map(|member| member.cause.target).collect();
        if self.budget.is_some() {
            self.refuse_the_unconfirmed(counts);
        }
        let parts = self.queues.into_iter().enumerate().map(|(index, TargetQueue { search, is_over, .. })| {
            let is_cut = search.coverage.is_cut || (self.budget.is_some() && is_over && unconfirmed.contains(&index));
            let is_complete = is_over && !is_cut && !unconfirmed.contains(&index);
            (search.target, TargetCoverage { is_complete, is_cut, ..search.coverage })
        });
        SweepResult::new(parts.collect(), self.groups)
    }

    /// A gate must not be green for lack of the time to confirm what is new.
    fn refuse_the_unconfirmed(&mut self, counts: Counts<'_>) {
        let known = &self.assignment.separate.known;
        let counts = |member: &&Member| {
            let search = &self.queues[member.cause.target].search;
            counts(&search.target, &search.coverage, member)
        };
        let new = self.groups.all.iter().filter(|group| !group.is_among(known));
        let is_red = new.filter_map(|group| group.confirmed().first()).any(|member| counts(&member));
        if is_red {
            return;
        }
        let open = self.groups.open().filter(|group| !group.is_among(known));
        let members: Vec<&Member> = open.filter_map(|group| group.members.iter().find(counts)).collect();
        for member in members {
            let fault = (member.field.clone(), NO_TIME_TO_CONFIRM.to_owned());
            self.queues[member.cause.target].search.coverage.faults.push(fault);
        }
    }
}
