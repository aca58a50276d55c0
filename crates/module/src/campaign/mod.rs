//! Takes a module's trials through an executor: plans from no state first, then the applies, then any control.
//!
//! The plans show which objects the module expects, which inputs change nothing, and which can be tried together.

mod arrange;
mod evaluate;
mod expected;
mod groups;
mod mocks;
mod revisions;
mod sketch;
mod survey;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;

use tfconform_core::error::Fault;
use tfconform_core::executor::{Executor, Explored, FreshPlans, JobReport, Purpose};
use tfconform_core::invariant::Checks;
use tfconform_core::mask::Mask;
use tfconform_core::object::ObjectId;
use tfconform_core::scenario::{Scenario, Step};
use tfconform_core::verdict::ScenarioResult;
use tfconform_core::verdict::outcome::Ending;

use crate::verdict::{self, Case, Control, Start};
use crate::{Module, Trial, TrialKind};
use expected::Lacking;
use groups::Member;
use sketch::Sketch;

/// So many trials are planned in one task, and so at most are tried together.
const SURVEYED_AT_ONCE: usize = 32;

/// The trials of one module with one choice of providers, engine and cluster. Its tasks may run side by side.
pub struct Campaign {
    module: Arc<Module>,
    /// A result with nothing but the labels of that choice.
    blank: ScenarioResult,
    /// The labels of the providers of `--upgrade-from`, if there are any.
    earlier_providers: Option<String>,
    excuses_unavoidable: bool,
    /// What is known of each first step, by [`Self::key`].
    first_plans: RefCell<BTreeMap<u64, Rc<Sketch>>>,
    starts: RefCell<BTreeMap<u64, Start>>,
    /// The value of each expression that calls a function, unless it has none.
    evaluated: RefCell<BTreeMap<Arc<str>, Option<Arc<str>>>>,
    /// How to apply each step that has been explored, by [`arrange::exploration_keys`].
    explored: RefCell<BTreeMap<u64, Explored>>,
    /// `None` until the first task has worked them out.
    mocks: RefCell<Option<mocks::Mocks>>,
}

/// Some trials of one set of inputs.
pub struct Task(Work);

enum Work {
    /// Of a base or of revisions.
    Whole(Trial),
    Survey(Vec<Trial>),
    /// Trials that have been planned, and are applied together.
    Apply(Vec<Member>),
    /// Trials that change nothing, and so end as their first step does.
    Idle(Vec<Trial>),
}

#[derive(Default)]
pub struct Progress {
    pub reports: Vec<JobReport>,
    pub next: Vec<Task>,
}

impl Task {
    fn trials(&self) -> Vec<&Trial> {
        match &self.0 {
            Work::Whole(trial) => vec![trial],
            Work::Survey(trials) | Work::Idle(trials) => trials.iter().collect(),
            Work::Apply(members) => members.iter().map(|member| &member.trial).collect(),
        }
    }

    /// The ids of the scenarios for which it and its further tasks give results.
    pub fn ids(&self) -> Vec<&str> {
        self.trials().into_iter().map(|trial| trial.id.as_str()).collect()
    }
}

/// The objects to create before a trial, or why it cannot run.
type Expectation = Result<Lacking, Ending>;

impl Campaign {
    /// With `excuses_unavoidable`, the provider's known faults that no module can avoid are no findings.
    pub fn new(
        module: Arc<Module>,
        blank: ScenarioResult,
        earlier_providers: Option<String>,
        excuses_unavoidable: bool,
    ) -> Self {
        let (first_plans, starts, evaluated, explored, mocks) = Default::default();
        Self { module, blank, earlier_providers, excuses_unavoidable, first_plans, starts, evaluated, explored, mocks }
    }

    pub fn tasks(trials: Vec<Trial>) -> Vec<Task> {
        let (mut tasks, mut changes) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
        for trial in trials {
            if trial.kind == TrialKind::Fresh || trial.is_of_revisions() {
                tasks.push(Task(Work::Whole(trial)));
            } else {
                changes.entry(trial.base.clone()).or_default().push(trial);
            }
        }
        let parts = changes.values().flat_map(|trials| trials.chunks(SURVEYED_AT_ONCE));
        tasks.extend(parts.map(|trials| Task(Work::Survey(trials.to_vec()))));
        tasks
    }

    pub async fn work(&self, task: Task, executor: &mut impl Executor) -> Progress {
        self.module.notes.iter().for_each(|note| executor.say(note));
        let (began, trials) = (Instant::now(), Vec::from_iter(task.trials().into_iter().cloned()));
        let mut progress = self.carry_out(task, executor).await.unwrap_or_else(|fault| Progress {
            reports: trials.iter().map(|trial| self.cut_short(trial, &fault)).collect(),
            next: Vec::new(),
        });
        let each = began.elapsed().as_secs_f64() / progress.reports.len().max(1) as f64;
        for report in &mut progress.reports {
            report.result.seconds = (each * 100.0).round() / 100.0;
        }
        progress
    }

    async fn carry_out(&self, task: Task, executor: &mut impl Executor) -> Result<Progress, Fault> {
        let trials = task.trials();
        if let Some(first) = trials.first()
            && let Some(error) = self.prepare_mocks(first, executor).await?
        {
            let reports = trials.iter().map(|trial| self.ended(trial, Ending::NotApplicable(error.clone()))).collect();
            return Ok(Progress { reports, next: Vec::new() });
        }
        match task.0 {
            Work::Whole(trial) => self.run_whole(trial, executor).await.map(Progress::of),
            Work::Survey(trials) => self.survey(trials, executor).await,
            Work::Apply(members) => self.apply(members, executor).await,
            Work::Idle(trials) => self.pass_idle(trials, executor).await,
        }
    }

    async fn run_whole(&self, trial: Trial, executor: &mut impl Executor) -> Result<JobReport, Fault> {
        let trial = self.evaluate(vec![trial.clone()], executor).await?.pop().unwrap_or(trial);
        if trial.kind == TrialKind::Switches {
            return self.run_switches(&trial, executor).await;
        }
        self.plan_and_run(&trial, executor).await
    }

    async fn plan_and_run(&self, trial: &Trial, executor: &mut impl Executor) -> Result<JobReport, Fault> {
        let points: Vec<_> = (0..trial.steps.len()).map(|step| (trial, step)).collect();
        let sketches = self.sketch(&points, executor).await?;
        // Where the first step has no plan, the run shows why, with the evidence.
        if let [first, second] = &sketches[..]
            && !first.is_refused()
            && second.is_refused()
        {
            return Ok(self.refused(trial, second));
        }
        match self.expectation(trial, &sketches) {
            Ok(expected) => self.run(trial, &expected, Purpose::Confirm, executor).await,
            Err(ending) => Ok(self.ended_by_plans(trial, ending, &sketches)),
        }
    }

    /// Tells one step of a trial from those with other inputs.
    fn key(trial: &Trial, step: usize) -> u64 {
        sketch::hash((step == 0 && trial.is_of_revisions(), trial.values(step)))
    }

    /// Plans these steps from no state.
    async fn sketch(&self, points: &[(&Trial, usize)], executor: &mut impl Executor) -> Result<Vec<Rc<Sketch>>, Fault> {
        let keys: Vec<_> = points.iter().map(|(trial, step)| Self::key(trial, *step)).collect();
        let mut known = self.first_plans.borrow().clone();
        let new: BTreeMap<_, _> = keys.iter().zip(points).filter(|(key, _)| !known.contains_key(key)).collect();
        if let Some((first, _)) = new.values().next() {
            let steps = new.values().map(|(trial, step)| self.module.step(trial, *step)).collect::<Result<_, _>>()?;
            let scenario = self.module.scenario(first, steps, &BTreeSet::new());
            let scenario = self.surround(scenario, self.mock_values(), Vec::new());
            let FreshPlans { steps, made_up, mask, .. } = executor.plan(scenario).await?;
            let (made_up, mask) = (made_up.into(), Arc::new(mask));
            for ((key, (trial, step)), plan) in new.into_iter().zip(steps) {
                let sketch = Sketch::new(plan, self.module.edition_at(trial, *step), &made_up, &mask);
                known.insert(*key, Rc::new(sketch));
            }
        }
        let sketches: Vec<_> = keys.iter().filter_map(|key| known.get(key).cloned()).collect();
        for ((key, (_, step)), sketch) in keys.iter().zip(points).zip(&sketches) {
            if *step == 0 {
                self.first_plans.borrow_mut().insert(*key, sketch.clone());
            }
        }
        Ok(sketches)
    }

    fn expectation(&self, trial: &Trial, sketches: &[Rc<Sketch>]) -> Expectation {
        if let Some(reason) = sketches.iter().find_map(|sketch| sketch.code.clone()) {
            return Err(Ending::NotApplicable(reason));
        }
        let steps: Vec<_> = sketches.iter().map(|sketch| &sketch.expected).collect();
        let mut expected = expected::before(&steps, trial.is_of_revisions()).map_err(|id| {
            Ending::NotApplicable(format!("the module makes {id} at one step and expects it to exist at another"))
        })?;
        let is_given = |id: &ObjectId| {
            self.module.setup.iter().any(|it| it["kind"] == *id.kind && it["metadata"]["name"] == *id.name)
        };
        // A name that cannot be in an address is the module's mistake, which its apply will show.
        let is_sound = |name: &str| name.chars().all(|it| matches!(it, 'a'..='z' | '0'..='9' | '-' | '.'));
        expected.retain(|id| !is_given(id) && is_sound(&id.name) && is_sound(&id.namespace));
        Ok(expected)
    }

    /// Those of the objects that the cluster does not have from the start.
    async fn missing(&self, lacking: &Lacking, executor: &mut impl Executor) -> Result<Lacking, Fault> {
        let mut missing = lacking.clone();
        for id in lacking.sure.union(&lacking.on_demand) {
            if executor.has(id).await? {
                missing.retain(|other| other != id);
            }
        }
        Ok(missing)
    }

    /// Runs a trial and its control, and gives it its verdict.
    async fn run(
        &self,
        trial: &Trial,
        expected: &Lacking,
        purpose: Purpose,
        executor: &mut impl Executor,
    ) -> Result<JobReport, Fault> {
        let missing = self.missing(expected, executor).await?;
        let scenario = self.scenario(trial, self.module.steps(trial)?, &missing);
        let steps: Vec<_> = (0..trial.steps.len()).collect();
        let mut run = self.run_arranged(trial, &steps, scenario, purpose, executor).await?;
        let arrangements = self.arrangements(&arrange::exploration_keys(trial, &steps, &missing.on_demand));
        let demanded = missing.on_demand.iter().filter(|id| arrangements.iter().any(|it| it.expected.contains(id)));
        for id in missing.sure.iter().chain(demanded) {
            let name = if id.is_namespace() { format!("the namespace {}", id.name) } else { id.to_string() };
            executor.say(&run.mask.text(&format!("Creating {name}, which the module expects to exist")));
        }
        for stand_in in verdict::stand_ins::of(&run.observed) {
            executor.say(&run.mask.text(&format!("A stand-in for {stand_in} {}", stand_in.of.behaviour())));
        }
        self.starts.borrow_mut().extend(Start::of(&run).map(|start| (Self::key(trial, 0), start)));

        let wanted = verdict::control(&self.case(trial), &run).filter(|_| purpose == Purpose::Confirm);
        let control = match wanted {
            Some(wanted) => Some(self.run_control(trial, wanted, &missing, executor).await?),
            None => None,
        };
        run.result = verdict::verdict(&self.case(trial), &run, control.as_ref());
        if let Some(control) = control {
            run.mask.absorb(control.mask);
            run.evidence.push(("control.json".into(), control.experiments.to_json(&control.observed).into()));
        }
        Ok(run)
    }

    async fn run_control(
        &self,
        trial: &Trial,
        control: Control,
        expected: &Lacking,
        executor: &mut impl Executor,
    ) -> Result<JobReport, Fault> {
        let (index, step) = match control {
            Control::Alone(index) => (index, self.module.step(trial, index)?),
            Control::EarlierProviders => (0, Step { is_earlier: true, ..self.module.step(trial, 0)? }),
            Control::Planned(other) => {
                let sketches = self.sketch(&[(&*other, 0)], executor).await?;
                return Ok(sketches.first().map_or_else(|| JobReport::of(self.blank.clone()), |it| it.as_run()));
            }
        };
        let scenario = self.scenario(trial, vec![step], expected);
        let scenario = Scenario { only_checks: Some(Checks::default()), ..scenario };
        self.run_arranged(trial, &[index], scenario, Purpose::Search, executor).await
    }

    fn case<'a>(&'a self, trial: &'a Trial) -> Case<'a> {
        Case {
            module: &self.module,
            trial,
            earlier_providers: self.earlier_providers.as_deref(),
            excuses_unavoidable: self.excuses_unavoidable,
        }
    }

    /// A trial's result if it does not run.
    fn ended(&self, trial: &Trial, ending: Ending) -> JobReport {
        let result = ScenarioResult { ending, moves: self.module.moves.clone(), ..self.blank.clone() };
        JobReport::of(named(result, trial))
    }

    /// The same for a reason that may quote these plans.
    fn ended_by_plans(&self, trial: &Trial, ending: Ending, sketches: &[Rc<Sketch>]) -> JobReport {
        let mut report = self.ended(trial, ending);
        sketches.iter().for_each(|sketch| report.mask.absorb(Mask::clone(&sketch.mask)));
        report
    }

    /// The same where its second step has no plan from no state, which then serves as its control.
    fn refused(&self, trial: &Trial, second: &Sketch) -> JobReport {
        let (run, control) = (self.ended(trial, Ending::Finished), second.as_run());
        JobReport { result: verdict::verdict(&self.case(trial), &run, Some(&control)), mask: control.mask, ..run }
    }

    fn cut_short(&self, trial: &Trial, fault: &Fault) -> JobReport {
        let steps = self.module.step(trial, 0).into_iter().collect();
        let mask = Mask::of_files(&self.module.scenario(trial, steps, &BTreeSet::new()));
        JobReport { fault: Some(fault.clone()), mask, ..self.ended(trial, Ending::CutShort(fault.to_string())) }
    }
}

impl Progress {
    fn of(report: JobReport) -> Self {
        Self { reports: vec![report], next: Vec::new() }
    }
}

fn named(result: ScenarioResult, trial: &Trial) -> ScenarioResult {
    ScenarioResult { scenario: trial.id.clone(), description: Some(trial.description.clone()), ..result }
}
