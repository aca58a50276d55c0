//! Hands out the work of a comparison, and takes in what came of it. This does no I/O.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::time::Duration;

use tfconform_core::observation::Occasion;

use super::causes::{Cause, Causes, Conclusion, Standing};
use super::difference::{Difference, Sign};
use super::follow_up::Progress;
use super::lab::Ran;
use super::plan;
use super::records::Outcome;
use super::share::Share;
use super::trial::{Method, Role, Stage, Trial};
use super::types::SharedType;
use crate::schema::hints::Hints;
use crate::search::coverage::BaseFailure;
use crate::search::rejection::RejectionParser;
use crate::search::rounds::brief;

/// Trials in a batch, for types with a pod spec and for others.
const LARGE_OBJECTS: usize = 10;
const SMALL_OBJECTS: usize = 30;
/// A batch on the real engine that has begun near the end of a budget must not run far over it.
const SLOW_OBJECTS: usize = 3;

const FAILS_AT_TIMES: &str = "one of the builds failed twice on a case, and not when that was looked into";

/// One type with the trials that wait for their turn.
pub(super) struct Queue {
    pub progress: Progress,
    waiting: BTreeMap<Stage, Vec<Trial>>,
    share: Share,
    /// Whether the builds differ in it in a way that no regression explains.
    pub is_suspect: bool,
    /// The trials of the required stages that are out.
    required_under_way: usize,
    investigations: usize,
    pub trials_run: usize,
}

/// The place of a type's next batch among those of the others. The least goes first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Turn {
    /// The slow types start first, so that no seat ends with one while the others idle. The hints list the large ones first.
    Required {
        stage: Stage,
        is_quick_to_run: bool,
    },
    ByShare(Duration),
}

/// A trial in which the builds differ, with the differences that are still to be looked at.
pub(super) struct Lead {
    pub index: usize,
    pub trial: Trial,
    outcome: Outcome,
}

pub(super) enum Work {
    Run { index: usize, trials: Vec<Trial> },
    Investigate(Box<Lead>, Difference),
}

/// Which work is still wanted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Wanted {
    QuickPass,
    All,
    /// The time is up, and the differences that have been seen are still worth naming.
    Leads,
    /// The overtime is up too. A comparison must not be green for lack of the time to confirm a difference.
    FirstRegression,
}

pub(super) struct Agenda<'a> {
    pub queues: Vec<Queue>,
    pub causes: Causes,
    /// The differences that led to no verdict, each by its field and in words.
    pub harmless: BTreeSet<(String, String)>,
    leads: Vec<Lead>,
    cohorts: usize,
    hints: &'a Hints,
    parser: &'a RejectionParser,
}

impl Queue {
    pub fn new(mut progress: Progress) -> Self {
        let mut waiting = BTreeMap::new();
        if !progress.subject.target.is_served {
            progress.coverage.skip_all("the cluster does not serve its kind");
        } else if !progress.cases.is_empty() {
            waiting.insert(Stage::Quick, vec![plan::base()]);
        }
        Self {
            share: Share::of(&progress.subject.target, &progress.cases),
            is_suspect: progress.subject.has_changed,
            progress,
            waiting,
            required_under_way: 0,
            investigations: 0,
            trials_run: 0,
        }
    }

    pub fn trials_left(&self) -> usize {
        self.waiting.values().map(Vec::len).sum()
    }

    fn add(&mut self, trials: impl IntoIterator<Item = Trial>) {
        for trial in trials {
            self.waiting.entry(trial.stage).or_default().push(trial);
        }
    }

    fn next_stage(&self) -> Option<Stage> {
        let first = self.waiting.keys().next().copied();
        // The fields of a manifest's resource say little about the manifest, and take as long as its situations.
        let is_slow = self.progress.subject.target.is_slow();
        if is_slow && first == Some(Stage::Fields) && self.waiting.contains_key(&Stage::Situations) {
            return Some(Stage::Situations);
        }
        first
    }

    fn turn(&self, stage: Stage) -> Turn {
        if stage.is_required() {
            Turn::Required { stage, is_quick_to_run: !self.progress.subject.target.is_slow() }
        } else {
            Turn::ByShare(self.share.used(stage, self.is_suspect))
        }
    }

    /// The first trial of a stage, and as many as can go with it.
    fn take(&mut self, stage: Stage) -> Vec<Trial> {
        let target = &self.progress.subject.target;
        let Some(waiting) = self.waiting.get_mut(&stage) else { return Vec::new() };
        let likeness = |trial: &Trial| (trial.method, trial.steps(), trial.cohort, trial.needs_own_cluster(target));
        let Some(first) = waiting.first().map(likeness) else { return Vec::new() };
        let most = match first {
            (.., true) => 1,
            _ if target.is_packed() || target.zero_values => LARGE_OBJECTS,
            _ if target.is_slow() => SLOW_OBJECTS,
            _ => SMALL_OBJECTS,
        };
        let trials: Vec<Trial> = waiting.extract_if(.., |trial| likeness(trial) == first).take(most).collect();
        self.waiting.retain(|_, trials| !trials.is_empty());
        if stage.is_required() {
            self.required_under_way += trials.len();
        } else {
            self.share.begin_a_batch();
        }
        trials
    }
}

impl<'a> Agenda<'a> {
    pub fn new(queues: Vec<Queue>, hints: &'a Hints, parser: &'a RejectionParser) -> Self {
        Self {
            queues,
            causes: Causes::default(),
            harmless: BTreeSet::new(),
            leads: Vec::new(),
            cohorts: 0,
            hints,
            parser,
        }
    }

    pub fn subject(&self, index: usize) -> Rc<SharedType> {
        self.queues[index].progress.subject.clone()
    }

    /// Whether a type has been through the quick pass.
    pub fn is_reached(&self, index: usize) -> bool {
        let queue = &self.queues[index];
        // The other trials wait until the differences in the base have been looked at.
        let is_held = self.leads.iter().any(|lead| lead.index == index && lead.trial.role == Role::Base);
        !queue.next_stage().is_some_and(Stage::is_required) && queue.required_under_way == 0 && !is_held
    }

    pub fn open_leads(&self) -> usize {
        self.leads.len()
    }

    pub fn take(&mut self, wanted: Wanted) -> Option<Work> {
        if wanted == Wanted::FirstRegression && self.causes.has_a_regression() {
            return None;
        }
        if matches!(wanted, Wanted::Leads | Wanted::FirstRegression) {
            return self.investigation().or_else(|| self.batch(|stage| stage == Stage::Again));
        }
        if let Some(work) = self.batch(|stage| stage == Stage::Quick).or_else(|| self.investigation()) {
            return Some(work);
        }
        // Closing a lead may have given the quick pass more to do.
        self.batch(|stage| wanted == Wanted::All || stage.is_required())
    }

    fn batch(&mut self, is_wanted: impl Fn(Stage) -> bool) -> Option<Work> {
        let next =
            self.queues.iter().enumerate().filter_map(|(index, queue)| Some((index, queue, queue.next_stage()?)));
        let wanted = next.filter(|(_, _, stage)| is_wanted(*stage));
        let (index, _, stage) = wanted.min_by_key(|(_, queue, stage)| queue.turn(*stage))?;
        Some(Work::Run { index, trials: self.queues[index].take(stage) })
    }

    fn investigation(&mut self) -> Option<Work> {
        loop {
            let cost = |lead: &Lead| {
                let queue = &self.queues[lead.index];
                (lead.trial.role != Role::Base, queue.investigations, queue.progress.subject.target.is_packed())
            };
            let position = (0..self.leads.len()).min_by_key(|position| cost(&self.leads[*position]))?;
            let lead = self.leads.remove(position);
            if let Some(lead) = self.sift(lead)
                && let Some(difference) = lead.outcome.differences.first().cloned()
            {
                self.queues[lead.index].investigations += 1;
                return Some(Work::Investigate(lead.into(), difference));
            }
        }
    }

    /// Takes the differences that a known cause explains off the start of a lead. It is closed if none is left.
    fn sift(&mut self, mut lead: Lead) -> Option<Lead> {
        let subject = self.subject(lead.index);
        while let Some(difference) = lead.outcome.differences.first() {
            let Some(cause) = self.causes.explain(lead.index, &subject.target, &lead.trial, difference) else {
                return Some(lead);
            };
            let [culprits, others] = lead.trial.split(|column| cause.concerns(&subject.target, &column.path));
            let is_red = cause.standing == Standing::Regression;
            let step = difference.step;
            if is_red && step > 0 && !culprits.columns.is_empty() && lead.trial.role != Role::Last {
                // Their create is in order, so its checks can still show another fault.
                self.queues[lead.index].add(plan::checks_of_the_create(&subject.target, &culprits));
            }
            if culprits.columns.is_empty() {
                lead.outcome.differences.remove(0);
            } else if others.varying().next().is_some() || (!others.columns.is_empty() && lead.trial.steps() == 1) {
                // What follows may be an echo, so the other fields run again without these.
                let parts = if is_red { vec![others] } else { vec![others, culprits] };
                let stage = if is_red { lead.trial.stage.max(Stage::Fields) } else { Stage::Again };
                self.queues[lead.index].add(parts.into_iter().map(|part| Trial { stage, ..part }));
                return None;
            } else if is_red {
                return None;
            } else {
                let explained = difference.clone();
                lead.outcome.differences.retain(|later| !later.is_in_the_place_of(&explained));
            }
        }
        self.follow_up(lead.index, &lead.trial, &lead.outcome);
        None
    }

    fn follow_up(&mut self, index: usize, trial: &Trial, outcome: &Outcome) {
        let queue = &mut self.queues[index];
        let next = queue.progress.after(trial, outcome, self.parser, self.hints);
        queue.add(next);
    }

    pub fn absorb_run(&mut self, index: usize, mut trials: Vec<Trial>, ran: Ran, took: Duration) {
        let queue = &mut self.queues[index];
        queue.required_under_way -= trials.iter().filter(|trial| trial.stage.is_required()).count();
        let Some(first) = trials.first() else { return };
        if !first.stage.is_required() {
            queue.share.end_a_batch(took);
        }
        let path = first.subject().map_or(&[][..], |column| &column.path);
        let Progress { subject, coverage, .. } = &mut queue.progress;
        match ran {
            Ran::Each(outcomes) => {
                queue.trials_run += trials.len();
                for (trial, outcome) in trials.into_iter().zip(outcomes) {
                    self.absorb_outcome(index, trial, outcome);
                }
            }
            Ran::Unattributable => {
                let half = trials.len() / 2;
                for (position, trial) in trials.iter_mut().enumerate() {
                    trial.cohort = self.cohorts + 1 + usize::from(position < half);
                }
                self.cohorts += 2;
                queue.add(trials);
            }
            Ran::NoBaseline(reason) if first.role == Role::Base => {
                let reason = format!("the base does not apply: {}", brief(&reason));
                coverage.skip_all(&reason);
                coverage.base_failure = Some(BaseFailure { reason, findings: Vec::new() });
            }
            Ran::NoBaseline(_) if first.columns.len() > 1 && !matches!(first.method, Method::Check(_)) => {
                // The old build may hang on each half too, so the budget has to be able to end them.
                let stage = if first.stage.is_required() { Stage::Quick } else { first.stage.next() };
                queue.add(first.halves().map(|half| Trial { stage, ..half }));
            }
            Ran::NoBaseline(reason) => {
                let what = format!("nothing is known, since the old build gave no verdict: {}", brief(&reason));
                self.harmless.insert((subject.target.field_name(path), what));
            }
            Ran::NoVerdict(reason) => coverage.faults.push((subject.target.field_name(path), reason)),
        }
    }

    fn absorb_outcome(&mut self, index: usize, trial: Trial, mut outcome: Outcome) {
        // What a crash has kept apart may share a batch again.
        let trial = Trial { cohort: 0, ..trial };
        let slight: Vec<Difference> = outcome.differences.extract_if(.., |it| !it.sign.is_telling()).collect();
        if !outcome.differences.is_empty() {
            return self.leads.push(Lead { index, trial, outcome });
        }
        let subject = self.subject(index);
        for difference in slight {
            let field = difference.field(&subject.target).unwrap_or_default();
            self.harmless.insert((subject.target.field_name(&field), difference.sign.describe()));
            self.queues[index].is_suspect = true;
        }
        self.follow_up(index, &trial, &outcome);
    }

    /// Takes in what came of the first difference of a lead, which then waits for the look at its others.
    pub fn absorb_conclusion(&mut self, mut lead: Lead, conclusion: Conclusion) {
        let subject = self.subject(lead.index);
        let target = &subject.target;
        let queue = &mut self.queues[lead.index];
        let difference = lead.outcome.differences.remove(0);
        match conclusion {
            Conclusion::Vanished => {
                let field = target.field_name(&difference.field(target).unwrap_or_default());
                self.harmless.insert((field.clone(), format!("{}, but not in each run", difference.sign.describe())));
                queue.is_suspect = true;
                // The failure has cut the trial short, so its other steps have not been compared.
                let ends_a_trial = matches!(difference.sign, Sign::Failure(Occasion::Apply | Occasion::Replan));
                if ends_a_trial && lead.outcome.stop.as_ref().is_some_and(|stop| !stop.is_on_both) {
                    if lead.trial.is_repeated {
                        queue.progress.coverage.faults.push((field, FAILS_AT_TIMES.to_owned()));
                    } else {
                        // Its other differences have been seen, so no budget may drop them.
                        let stage = if lead.outcome.differences.is_empty() { lead.trial.stage } else { Stage::Again };
                        queue.add([Trial { stage, is_repeated: true, ..lead.trial }]);
                    }
                    return;
                }
            }
            Conclusion::NoVerdict(reason) => {
                let field = difference.field(target).unwrap_or_default();
                queue.progress.coverage.faults.push((target.field_name(&field), reason));
                // Its other differences would end the same way.
                lead.outcome.differences.clear();
            }
            Conclusion::Explained(cause, verdict) => {
                let cause = Cause { index: lead.index, ..*cause };
                queue.is_suspect |= !matches!(cause.standing, Standing::Regression | Standing::Noise);
                if cause.standing == Standing::Harmless {
                    self.harmless.insert((target.field_name(&cause.field), difference.sign.describe()));
                }
                // With its cause known, it decides what becomes of the rest of the trial.
                let is_explained = cause.explains(lead.index, target, &lead.trial, &difference);
                self.causes.add(cause, verdict.map(|it| *it));
                if is_explained {
                    lead.outcome.differences.insert(0, difference);
                }
            }
        }
        if let Some(lead) = self.sift(lead) {
            self.leads.push(lead);
        }
    }
}
