//! Compares two builds of a provider by what they do with the same configurations.
//!
//! `plan` makes trials from what the two schemas share, and the `agenda` hands them out. The `lab` runs each on both
//! builds, and `records` finds where the builds part. Trials in which they do the same need no check. For a difference,
//! `investigate` finds the smallest trial and runs it on the real engine, and `judge` says what it is.

mod additions;
mod agenda;
mod breaks;
mod causes;
mod difference;
mod follow_up;
mod investigate;
mod judge;
mod lab;
mod plan;
mod records;
mod share;
mod summary;
mod trial;
mod types;
mod values;
mod verdict;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Instant;

use tfconform_core::error::{Error, Fault};
use tfconform_core::event::{Event, Events};
use tfconform_core::executor::Purpose;
use tfconform_core::invariant::Invariant;
use tfconform_core::verdict::{Finding, ScenarioResult, Shard};

use crate::bench::{Bench, Cell, Seat, share_out};
use crate::budget::Budget;
use crate::cases::file_name::file_safe;
use crate::causes::groups::SeparateIds;
use crate::matrix::{blank_for, selection_for, shard_suffix};
use crate::schema::field::Field;
use crate::schema::provider;
use crate::search::rejection::RejectionParser;
use crate::selection::{Selection, TargetPlan};
use crate::workers::{self, Sweep};
use agenda::{Agenda, Queue, Wanted, Work};
use follow_up::Progress;
use investigate::Investigation;
use lab::Lab;
pub use summary::{Compared, ComparedType};
use types::SharedType;
pub use verdict::Verdict;

/// The comparison of two builds with one engine on one kind of cluster.
pub struct Comparison<'a> {
    pub selection: &'a Selection,
    /// The old build's and the new one's.
    pub cells: [Cell; 2],
    pub shard: Option<Shard>,
    pub budget: Option<Budget>,
    /// Whether the findings of `compatible` are only listed.
    pub allows_breaking: bool,
    pub events: &'a Events,
}

impl Comparison<'_> {
    /// Once the work has begun there is a result, and with it the error that ended the comparison early, if one did.
    pub async fn run(&self, bench: &impl Bench) -> Result<(Compared, Option<Error>), Error> {
        let began = Instant::now();
        let blanks = self.cells.map(|cell| blank_for(bench, cell, self.selection));
        let old_schema = bench.provider_schema(self.cells[0]).await?;
        let new_schema = match bench.provider_schema(self.cells[1]).await {
            Err(Fault::NoSchema(cause)) => return Ok((without_a_schema(&blanks, cause), None)),
            other => other?,
        };
        let read = |schema| provider::resource_types(schema).map_err(Fault::doing("read the provider's schema"));
        let old = read(&old_schema)?;
        let new = read(&new_schema)?;
        let selection = &selection_for(bench, self.cells[1], self.selection);
        let names = selection.types(&types::either(&old, &new))?;
        let declare = |schema| provider::declarations(schema).map_err(Fault::doing("read the provider's schema"));
        let old_declarations = declare(&old_schema)?;
        let new_declarations = declare(&new_schema)?;
        let breaks = self.breaks([&old_declarations, &new_declarations], &names, &blanks);
        let additions = additions::selection(selection, &names, [&old, &new]);

        let targets = workers::targets(bench, self.cells[1], selection, &types::shared(&old, &new), &names).await?;
        let plans = selection.plans(targets, |digest| workers::takes(self.shard, digest));
        let seats = bench.seats(self.cells[1], workers::size_in_scenarios(&plans));
        let mut queues = Vec::new();
        for TargetPlan { target, coverage, cases, .. } in plans {
            let [before, now] = [&old_schema, &new_schema].map(|schema| &schema["resource_schemas"][&target.r#type]);
            let has_changed = before != now;
            let old_root = if target.zero_values { None } else { old.get(&target.r#type).map(|it| it.root.clone()) };
            let computed = types::computed(old_declarations.get(&target.r#type), new_declarations.get(&target.r#type));
            let subject = Rc::new(SharedType { target, old_root, computed, has_changed });
            queues.push(Queue::new(Progress { subject, coverage, cases }));
        }
        let parser = RejectionParser::new().map_err(Fault::doing("compile a pattern"))?;
        let mut agenda = Agenda::new(queues, &selection.hints, &parser);
        for verdict in breaks {
            agenda.causes.record(verdict);
        }
        let agenda = RefCell::new(agenda);

        let mut swept = None;
        let work = async {
            self.work(bench, &agenda, seats, Wanted::QuickPass).await?;
            if self.has_time() {
                bench.say(&format!("The quick pass took {} s", began.elapsed().as_secs()));
            }
            if let Some(selection) = &additions
                && self.has_time()
            {
                let budget = self.budget.map(|budget| budget.rest(Instant::now()));
                let sweep = Sweep {
                    selection,
                    shard: self.shard,
                    separate: &SeparateIds::default(),
                    events: self.events,
                    budget,
                    counts: &|target, coverage, member| additions::is_to_blame(selection, target, coverage, member),
                };
                let (verdicts, result, fault) = additions::sweep(sweep, bench, self.cells).await?;
                swept = Some(result);
                for verdict in verdicts {
                    agenda.borrow_mut().causes.record(verdict);
                }
                fault.map_or(Ok(()), Err)?;
            }
            Ok::<(), Error>(self.work(bench, &agenda, seats, Wanted::All).await?)
        };
        let ended = work.await;
        let unswept = match (&additions, &swept) {
            (Some(selection), None) => selection.types_with_additions(),
            _ => Vec::new(),
        };
        let compared = Compared::new(agenda.into_inner(), swept.as_ref(), &unswept, &blanks, &shard_suffix(self.shard));
        let is_not_run = |label: &&String| {
            let is_read_back = label.starts_with("data.");
            selection.wants_type(label) && !names.contains(label) && !is_read_back && *label != "provider"
        };
        let not_run = new_declarations.keys().filter(is_not_run).cloned().collect();
        Ok((Compared { not_run, ..compared }, ended.err()))
    }

    fn has_time(&self) -> bool {
        self.budget.is_none_or(|budget| Instant::now() < budget.work_until())
    }

    fn within_the_budget(&self, wanted: Wanted) -> Wanted {
        match self.budget {
            Some(budget) if Instant::now() >= budget.overtime_until() => Wanted::FirstRegression,
            _ if self.has_time() => wanted,
            _ => Wanted::Leads,
        }
    }

    /// The findings of `compatible` in the schemas of the selected types, of their data sources, and of all else that the provider declares.
    fn breaks(
        &self,
        [old, new]: [&BTreeMap<String, Field>; 2],
        names: &[String],
        blanks: &[ScenarioResult; 2],
    ) -> Vec<Verdict> {
        // A break is named after the type that is swept first, and not after its deprecated twin.
        let labels = names.iter().chain(old.keys().filter(|label| !names.contains(label)));
        let mut all = Vec::new();
        for (label, before) in labels.filter_map(|label| old.get_key_value(label)) {
            if self.selection.wants_type(label.trim_start_matches("data.")) {
                all.extend(breaks::between(label, before, new.get(label)));
            }
        }
        all.retain(|broken| broken.path.is_empty() || self.selection.wants_field(&broken.label, &broken.path));
        let hints = &self.selection.hints;
        let main_name = |label: &str| hints.base(label).map_or(label, |(_, base)| &base.r#type).to_owned();
        let mut verdicts = Vec::new();
        for finding in breaks::findings(&all, main_name) {
            let field = finding.field.clone().unwrap_or_default();
            let mut verdict =
                Verdict::regression(blanks, &format!("{}.compatible", file_safe(&field)), &field, vec![finding]);
            if self.allows_breaking {
                verdict.allow_breaking();
            }
            verdicts.push(verdict);
        }
        verdicts
    }

    async fn work(
        &self,
        bench: &impl Bench,
        agenda: &RefCell<Agenda<'_>>,
        seats: usize,
        wanted: Wanted,
    ) -> Result<(), Fault> {
        let take = |_| agenda.borrow_mut().take(self.within_the_budget(wanted));
        share_out(seats, take, async |seat, work| self.carry_out(bench, agenda, seat, work).await).await
    }

    async fn carry_out(
        &self,
        bench: &impl Bench,
        agenda: &RefCell<Agenda<'_>>,
        seat: Seat,
        work: Work,
    ) -> Result<(), Fault> {
        let index = match &work {
            Work::Run { index, .. } => *index,
            Work::Investigate(lead, _) => lead.index,
        };
        let subject = agenda.borrow().subject(index);
        let label = &subject.target.label;
        let done = agenda.borrow().queues.iter().map(|queue| queue.trials_run).sum();
        let total = done + agenda.borrow().queues.iter().map(Queue::trials_left).sum::<usize>();
        self.events.send(Event::Progress { done, total, doing: label });
        let lab = Lab { bench, cells: self.cells, seat, subject: &subject, hints: &self.selection.hints };
        match work {
            Work::Run { trials, .. } => {
                let Some(first) = trials.first() else { return Ok(()) };
                let began = Instant::now();
                let ran = lab.run(&trials, &lab.probes(first.method), Purpose::Search).await?;
                agenda.borrow_mut().absorb_run(index, trials, ran, began.elapsed());
            }
            Work::Investigate(lead, difference) => {
                let reported = agenda.borrow().causes.reported_in(label);
                let investigation =
                    Investigation { lab, difference: &difference, allows_breaking: self.allows_breaking, reported };
                let conclusion = investigation.conclude(&lead.trial).await?;
                agenda.borrow_mut().absorb_conclusion(*lead, conclusion);
            }
        }
        Ok(())
    }
}

/// The old build gave its schema to the same engine, so this is the new build's fault.
fn without_a_schema(blanks: &[ScenarioResult; 2], cause: String) -> Compared {
    let mut finding = Finding::of_error(Invariant::Applies, 1, "the provider does not give its schema");
    finding.detail = Some(cause);
    Compared { verdicts: vec![Verdict::regression(blanks, "schema", "schema", vec![finding])], ..Compared::default() }
}
