//! Runs trials of one type on both builds.

use std::collections::BTreeSet;

use tfconform_core::error::Fault;
use tfconform_core::executor::Purpose;
use tfconform_core::invariant::{Checks, Invariant};
use tfconform_core::observation::Probes;

use super::difference;
use super::records::{Outcome, Part};
use super::trial::{Method, Role, Trial};
use super::types::SharedType;
use crate::bench::{Bench, Cell, Seat};
use crate::cases::batch::Batch;
use crate::cases::check_group::CheckGroup;
use crate::cases::config::Body;
use crate::cases::file_name::file_safe;
use crate::cases::scenario_file::{Header, ScenarioFile, Step};
use crate::causes::reduce::SUBJECT;
use crate::schema::hints::Hints;
use crate::search::outcome::{self, BatchOutcome};

/// How the run of a batch went.
pub(super) enum Ran {
    /// One outcome for each trial.
    Each(Vec<Outcome>),
    /// Something happened that no one trial can be blamed for, such as a crash.
    Unattributable,
    /// The only trial did not end on the old build, so there is nothing to hold the new one to.
    NoBaseline(String),
    /// The only trial ended on the old build, and not on the new one.
    NoVerdict(String),
}

pub(super) struct Lab<'a, B> {
    pub bench: &'a B,
    /// The old build's and the new one's.
    pub cells: [Cell; 2],
    pub seat: Seat,
    pub subject: &'a SharedType,
    pub hints: &'a Hints,
}

impl<B: Bench> Lab<'_, B> {
    /// The scenario of each build. The trials have the same number of steps.
    pub fn files(&self, trials: &[Trial], bodies: &[Vec<Body>], header: Header<'_>) -> [ScenarioFile; 2] {
        let target = &self.subject.target;
        let steps = bodies.first().map_or(0, Vec::len);
        let mut modules = [vec![String::new(); steps], vec![String::new(); steps]];
        for (index, bodies) in bodies.iter().enumerate() {
            let name = if trials.len() == 1 { SUBJECT.to_owned() } else { Batch::name(index) };
            for (step, body) in bodies.iter().enumerate() {
                for (modules, body) in modules.iter_mut().zip(self.subject.in_each_syntax(body)) {
                    modules[step].push_str(&body.resource(&target.r#type, &name));
                }
            }
        }
        let mut setup = Vec::new();
        for object in trials.iter().flat_map(|trial| trial.setup(target)) {
            if !setup.contains(&object) {
                setup.push(object);
            }
        }
        modules.map(|modules| {
            let steps: Vec<Step> = modules.iter().cloned().map(Step::Apply).collect();
            let mut file = ScenarioFile::new(target, Header { setup: &setup, ..header.clone() }, &steps, modules);
            if trials.iter().any(Trial::waits) {
                file.supply_what_is_awaited();
            }
            file
        })
    }

    /// What a method records, of what the user has turned on.
    pub fn probes(&self, method: Method) -> Probes {
        let enabled = &self.subject.target.checks;
        match method {
            Method::Life => Probes { checks: enabled.clone(), hands_over: true, destroys: true, ..Probes::default() },
            _ => Probes {
                hands_over: method == Method::Handover,
                checks: enabled.iter().filter(|it| *it == Invariant::DataSource).collect(),
                ..Probes::default()
            },
        }
    }

    /// The trials have the same method. `probes` do not apply to [`Method::Check`].
    pub async fn run(&self, trials: &[Trial], probes: &Probes, purpose: Purpose) -> Result<Ran, Fault> {
        let target = &self.subject.target;
        let bodies: Vec<Vec<Body>> = trials.iter().map(|trial| trial.bodies(target)).collect();
        let id = file_safe(&target.label);
        let header = Header { id, description: "A batch of cases.", checks: Checks::default(), setup: &[] };
        match trials.first().map(|trial| trial.method) {
            Some(Method::Check(group)) => {
                let mut files = self.files(trials, &bodies, Header { checks: group.among(&target.checks), ..header });
                if group != CheckGroup::OnStall {
                    for file in &mut files {
                        file.checked = Some(self.checked_before(trials));
                    }
                }
                self.check(trials.len(), &files).await
            }
            _ => {
                let files = self.files(trials, &bodies, header);
                self.observe(trials, &bodies, &files, probes, purpose).await
            }
        }
    }

    /// The attributes of the base that the base's own trial has had checked.
    fn checked_before(&self, trials: &[Trial]) -> BTreeSet<String> {
        let base = self.subject.target.base();
        let is_open =
            |path: &[String]| trials.iter().any(|trial| trial.columns.is_empty() || trial.has_column_at(path));
        base.attributes().into_iter().filter(|(path, _)| !is_open(path)).map(|(path, _)| path.join(".")).collect()
    }

    async fn observe(
        &self,
        trials: &[Trial],
        bodies: &[Vec<Body>],
        [old_file, new_file]: &[ScenarioFile; 2],
        probes: &Probes,
        purpose: Purpose,
    ) -> Result<Ran, Fault> {
        let is_batch = trials.len() > 1;
        let probes = Probes { has_independent_resources: is_batch, ..probes.clone() };
        let builds = [(self.cells[0], old_file), (self.cells[1], new_file)];
        let both = self.bench.observe(self.seat, builds, &probes, purpose).await?;
        match &both {
            [old, new] if is_batch && (old.is_unattributable() || new.is_unattributable()) => {
                return Ok(Ran::Unattributable);
            }
            [old, _] if let Some(fault) = &old.fault => return Ok(Ran::NoBaseline(fault.to_string())),
            [_, new] if let Some(fault) = &new.fault => return Ok(Ran::NoVerdict(fault.to_string())),
            _ => {}
        }
        let mut outcomes = Vec::new();
        for (index, (trial, bodies)) in trials.iter().zip(bodies).enumerate() {
            let part = Part {
                index: is_batch.then_some(index),
                bodies,
                equivalent: &self.hints.equivalent,
                computed: &self.subject.computed,
            };
            outcomes.push(part.outcome(&both, trial.role == Role::Full));
        }
        Ok(Ran::Each(outcomes))
    }

    async fn check(&self, trials: usize, files: &[ScenarioFile; 2]) -> Result<Ran, Fault> {
        let mut parts = Vec::new();
        for (cell, file) in self.cells.into_iter().zip(files) {
            let report = self.bench.run(self.seat, cell, file, Purpose::Search).await?;
            // One trial may be enough to keep a check from being made on the whole batch.
            let has_lost_a_check = report.result.unchecked.iter().any(|it| it.resource.is_none() && it.gap().is_some());
            match outcome::of_batch(trials, &file.modules, &report.result, &report.observed) {
                BatchOutcome::Finished(own) if !has_lost_a_check => parts.push(own),
                _ if trials > 1 => return Ok(Ran::Unattributable),
                BatchOutcome::Finished(own) | BatchOutcome::Stopped(own) => parts.push(own),
                BatchOutcome::Unexplained(reason) if parts.is_empty() => return Ok(Ran::NoBaseline(reason)),
                BatchOutcome::Unexplained(reason) => return Ok(Ran::NoVerdict(reason)),
            }
        }
        let [old, new] = &parts[..] else { return Ok(Ran::Unattributable) };
        let outcome = |(old, new): (&outcome::ObjectOutcome, &outcome::ObjectOutcome)| Outcome {
            differences: difference::of_findings(&old.findings, &new.findings),
            ..Outcome::default()
        };
        Ok(Ran::Each(old.iter().zip(new).map(outcome).collect()))
    }
}
