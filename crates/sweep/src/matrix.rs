//! Sweeps each cell of a matrix, tries each cell's findings in the others, and completes the results for a gate.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, VecDeque};

use tfconform_core::checks::optional::wait::NEEDS_THE_SIMULATOR;
use tfconform_core::error::{Error, Fault};
use tfconform_core::event::Events;
use tfconform_core::executor::{Evidence, JobReport, Purpose};
use tfconform_core::invariant::Invariant;
use tfconform_core::verdict::excuse::Unchecked;
use tfconform_core::verdict::fact::Fact;
use tfconform_core::verdict::outcome::Ending;
use tfconform_core::verdict::{Outcome, ScenarioResult, Shard, SkippedField};

use crate::bench::{Bench, Cell, share_out};
use crate::budget::Budget;
use crate::cases::scenario_file::ScenarioFile;
use crate::causes::groups::{Confirmation, SeparateIds};
use crate::result::{SweepFinding, SweepResult};
use crate::selection::Selection;
use crate::workers::Sweep;

/// The sweeps of all providers, engines and clusters of one command.
pub struct MatrixSweep<'a> {
    pub selection: &'a Selection,
    pub shard: Option<Shard>,
    pub budget: Option<Budget>,
    pub events: &'a Events,
    /// For each cell, in order, the ids of its known failures.
    pub known: Vec<BTreeSet<String>>,
}

/// A result that is ready before the sweeps are over.
pub enum Early<'a> {
    /// The members of its cause are known only at the end.
    Finding(Cell, &'a Confirmation, Evidence),
    /// Another cell's finding, as it fares in this one.
    Tried(Box<JobReport>),
}

/// The sweep of one cell.
pub struct Swept {
    pub cell: Cell,
    /// What each of the cell's results starts from.
    pub blank: ScenarioResult,
    pub sweep: SweepResult,
    /// What tells this shard's types from another's.
    pub suffix: String,
    /// Whether it took only some of the fields of its types.
    is_partial: bool,
}

impl MatrixSweep<'_> {
    /// Returns all that was swept, whatever way it ended.
    pub async fn run(
        &self,
        bench: &impl Bench,
        mut take: impl FnMut(Early<'_>) -> Result<(), Fault>,
    ) -> (Vec<Swept>, Result<(), Error>) {
        let mut all = Vec::new();
        let mut ended = self.sweep_each(bench, &mut all, &mut take).await;
        if ended.is_ok() {
            ended = cross_check(bench, &all, take).await.map_err(Error::from);
        }
        (all, ended)
    }

    async fn sweep_each(
        &self,
        bench: &impl Bench,
        all: &mut Vec<Swept>,
        take: &mut impl FnMut(Early<'_>) -> Result<(), Fault>,
    ) -> Result<(), Error> {
        let Self { shard, events, .. } = *self;
        for (index, known) in self.known.iter().enumerate() {
            let cell = Cell(index);
            let earlier = all.last().map(|swept| swept.sweep.candidate_ids().clone()).unwrap_or_default();
            let separate = &SeparateIds { known: known.clone(), earlier };
            let budget = self.budget.map(|whole| whole.part(index, self.known.len()));
            let mut selection = selection_for(bench, cell, self.selection);
            selection.known.clone_from(known);
            if selection.is_gated && budget.is_some() {
                selection.leave_out_sequences();
            }
            let found = |confirmation: &Confirmation, evidence| take(Early::Finding(cell, confirmation, evidence));
            let sweep = Sweep { selection: &selection, shard, budget, separate, events, counts: &|_, _, _| true };
            let (sweep, fault) = sweep.run(bench, cell, found).await?;
            let is_partial = shard.is_some() || budget.is_some() || !selection.fields.is_empty();
            let swept = Swept {
                cell,
                blank: blank_for(bench, cell, self.selection),
                sweep,
                suffix: shard_suffix(shard),
                is_partial,
            };
            if fault.is_none()
                && budget.is_none()
                && let Some(note) = all.last().and_then(|earlier| swept.loss_since(earlier))
            {
                bench.say(&note);
            }
            all.push(swept);
            if let Some(fault) = fault {
                return Err(fault.into());
            }
        }
        Ok(())
    }
}

pub(crate) fn shard_suffix(shard: Option<Shard>) -> String {
    shard.map_or(String::new(), |shard| format!(" (shard {}/{})", shard.index, shard.count))
}

/// The cases of `wait` have pods that only the simulator can hold back, or run.
pub(crate) fn selection_for(bench: &impl Bench, cell: Cell, selection: &Selection) -> Selection {
    let mut selection = selection.clone();
    if selection.checks.includes(Invariant::Wait) && !bench.simulates_nodes(cell) {
        selection.checks = selection.checks.iter().filter(|check| *check != Invariant::Wait).collect();
        bench.say(&format!("Not checked on {}: wait: {NEEDS_THE_SIMULATOR}", bench.blank(cell).cluster));
    }
    selection
}

/// A result with a cell's labels, which says so if the cell's cluster cannot make `wait`.
pub(crate) fn blank_for(bench: &impl Bench, cell: Cell, selection: &Selection) -> ScenarioResult {
    let mut blank = bench.blank(cell);
    if selection.checks.includes(Invariant::Wait) && !bench.simulates_nodes(cell) {
        blank.unchecked.push(Unchecked::new(Invariant::Wait, None, NEEDS_THE_SIMULATOR).by_cluster());
    }
    blank
}

/// Gives every finding a verdict in every cell that has its field.
async fn cross_check(
    bench: &impl Bench,
    all: &[Swept],
    mut take: impl FnMut(Early<'_>) -> Result<(), Fault>,
) -> Result<(), Fault> {
    let mut by_id = BTreeMap::new();
    for source in all {
        for found in source.sweep.findings() {
            by_id.insert(&found.confirmation.file.id, (source, found));
        }
    }
    for swept in all {
        let own: BTreeSet<&String> = swept.sweep.findings().iter().map(|it| &it.confirmation.file.id).collect();
        let mut files: VecDeque<&ScenarioFile> = VecDeque::new();
        for (source, found) in by_id.values().filter(|(_, it)| !own.contains(&it.confirmation.file.id)) {
            let file = &found.confirmation.file;
            let obstacle = if file.checks.includes(Invariant::Wait) && !bench.simulates_nodes(swept.cell) {
                NEEDS_THE_SIMULATOR
            } else if !swept.sweep.can_try(&source.sweep, found) {
                "its field was not exercised"
            } else {
                files.push_back(file);
                continue;
            };
            let ending = Ending::NotApplicable(obstacle.to_owned());
            let skipped = ScenarioResult { scenario: file.id.clone(), ending, ..swept.blank.clone() };
            take(Early::Tried(JobReport::of(skipped).into()))?;
        }
        let seats = bench.seats(swept.cell, files.len());
        let files = RefCell::new(files);
        let take = RefCell::new(&mut take);
        let work = async |seat, file: &ScenarioFile| {
            let report = bench.run(seat, swept.cell, file, Purpose::Confirm).await?;
            take.borrow_mut()(Early::Tried(report.into()))
        };
        share_out(seats, |_| files.borrow_mut().pop_front(), work).await?;
    }
    Ok(())
}

impl SweepFinding<'_> {
    /// Adds to the finding's result what only the end of the sweep knows.
    pub fn describe(&self, result: &mut ScenarioResult) {
        result.members = self.ids();
        if let Some(first) = result.findings.first_mut() {
            first.same_cause = Some(self.same_cause.iter().map(ToString::to_string).collect());
        }
    }
}

impl Swept {
    pub fn owns(&self, result: &ScenarioResult) -> bool {
        let ScenarioResult { provider, engine, cluster, .. } = &self.blank;
        result.provider == *provider && result.engine == *engine && result.cluster == *cluster
    }

    /// Those of the facts `listed` for a result in a known-failures file that this sweep could not have shown.
    pub fn untried(&self, result: &ScenarioResult, mut listed: BTreeSet<Fact>) -> BTreeSet<Fact> {
        listed.retain(|fact| match fact {
            Fact::Member(id) => !result.findings.is_empty() && !self.sweep.has_ruled_out(id),
            Fact::Unchecked(_) => result.findings.is_empty() && self.is_partial,
            _ => false,
        });
        listed
    }

    /// The results that no scenario stands for: known failures that are fixed, and whole types.
    pub fn other_results(&self, recorded: &[ScenarioResult], is_blessing: bool) -> Vec<ScenarioResult> {
        let mut others = self.sweep.fixed(&self.blank);
        others.extend(self.sweep.without_findings(&self.blank, &self.suffix));
        others.retain(|new| recorded.iter().all(|old| old.key() != new.key()));
        if is_blessing {
            return others;
        }
        // The finding of a base that crashes the provider already fails the run, and says more than the type's error.
        for (label, _) in self.sweep.base_failures() {
            let is_of_base = |id: &str| id.rsplit_once('.').is_some_and(|(subject, _)| subject == label);
            if recorded.iter().any(|it| self.owns(it) && it.outcome() == Outcome::Fail && is_of_base(&it.scenario)) {
                others.retain(|it| it.scenario != format!("{label}{}", self.suffix));
            }
        }
        others
    }

    fn loss_since(&self, earlier: &Self) -> Option<String> {
        let lost = self.sweep.lost_since(&earlier.sweep);
        let SkippedField { field, reason } = lost.first()?;
        let [before, now] = [earlier, self].map(|swept| &swept.blank.provider);
        Some(format!("Fields exercised with {before} and not with {now}: {}, such as {field} ({reason})", lost.len()))
    }
}
