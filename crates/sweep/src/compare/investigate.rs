//! Looks into one difference: finds the smallest trial that shows it, and runs that on the real engine.

use tfconform_core::error::Fault;
use tfconform_core::executor::{JobReport, Purpose};
use tfconform_core::invariant::Invariant;
use tfconform_core::observation::{Occasion, Probes};
use tfconform_core::verdict::outcome::Ending;
use tfconform_core::verdict::{Direction, Finding, ScenarioResult, change};

use super::causes::{Cause, Conclusion, Standing, shared_end};
use super::difference::{Difference, Sign, is_same_fault, is_same_finding, path_of};
use super::judge::Shown;
use super::lab::{Lab, Ran};
use super::trial::Trial;
use super::verdict::Verdict;
use crate::bench::Bench;
use crate::cases::build::State;
use crate::cases::case::{BuiltCase, Case, CaseKind};
use crate::cases::file_name::file_safe;
use crate::cases::scenario_file::{Header, ScenarioFile};
use crate::cases::target::Target;
use crate::causes::blame::named_field;
use crate::causes::circumstances::Circumstances;
use crate::causes::reduce::{self, Reproduction, SUBJECT};
use crate::causes::triage::triage;
use crate::schema::path::names;
use crate::search::candidate::Candidate;
use crate::search::outcome::{self, BatchOutcome, ObjectOutcome};
use crate::symptom::Symptom;

/// After so many runs a trial is small enough as it is.
const MOST_TRIES: usize = 40;

pub(super) struct Investigation<'a, B> {
    pub lab: Lab<'a, B>,
    /// As it was first seen.
    pub difference: &'a Difference,
    pub allows_breaking: bool,
    /// The new findings of the type's regressions so far.
    pub reported: Vec<Finding>,
}

/// The smallest trial, with what it shows.
#[derive(Clone)]
struct Smallest {
    trial: Trial,
    difference: Difference,
    /// The path of the field that it is named after.
    field: Vec<String>,
}

impl Smallest {
    /// A plan differs in the values inside a block. If one build does not remove that whole block, the block is at fault.
    fn named_by_what_stays(&self, target: &Target, [old, new]: [&ScenarioResult; 2]) -> Self {
        let mut field = self.field.clone();
        for (own, other) in [(old, new), (new, old)] {
            for finding in own.findings.iter().filter(|it| it.invariant == Invariant::Removal) {
                let is_shared = other.findings.iter().any(|it| is_same_finding(it, finding));
                if let Some(block) = named_field(target, &path_of(finding))
                    && field.starts_with(&block)
                    && !is_shared
                {
                    field = block;
                }
            }
        }
        Self { field, ..self.clone() }
    }
}

/// Why a run did not show the difference.
enum Unseen {
    Gone,
    /// A fault ended the run, so it says nothing.
    NoVerdict(String),
}

impl From<Unseen> for Conclusion {
    fn from(unseen: Unseen) -> Self {
        match unseen {
            Unseen::Gone => Self::Vanished,
            Unseen::NoVerdict(reason) => Self::NoVerdict(reason),
        }
    }
}

impl<B: Bench> Investigation<'_, B> {
    pub async fn conclude(&self, trial: &Trial) -> Result<Conclusion, Fault> {
        let target = &self.lab.subject.target;
        // A value that differs in each run would survive every try below.
        let first = match self.look(trial, Purpose::Search).await? {
            Ok(shown) => shown,
            Err(unseen) => return Ok(unseen.into()),
        };
        let second = match self.look(trial, Purpose::Search).await? {
            Ok(shown) => shown,
            Err(unseen) => return Ok(unseen.into()),
        };
        let is_steady = first.is_repeated_by(&second);
        let (trial, difference) =
            if is_steady { self.smallest_of(trial.clone(), first).await? } else { (trial.clone(), first) };
        // A failed request needs some change to fail in, and any field would do.
        let subject = if difference.sign.check() == Some(Invariant::Recovery) { None } else { trial.subject() };
        let field = difference.field(target).or(subject.map(|column| column.path.clone())).unwrap_or_default();
        let smallest = Smallest { trial, difference, field };
        if !is_steady {
            return Ok(self.explained(&smallest, Standing::Noise, None));
        }
        self.confirm(&smallest).await
    }

    /// Only what the difference needs is recorded.
    fn probes(&self) -> Probes {
        let occasion = self.difference.sign.occasion();
        Probes {
            checks: self.difference.sign.check().into_iter().collect(),
            hands_over: occasion == Some(Occasion::Handover),
            destroys: occasion >= Some(Occasion::Destroy),
            has_independent_resources: false,
        }
    }

    /// The difference as a trial shows it alone, if it does.
    async fn look(&self, trial: &Trial, purpose: Purpose) -> Result<Result<Difference, Unseen>, Fault> {
        let outcomes = match self.lab.run(std::slice::from_ref(trial), &self.probes(), purpose).await? {
            Ran::Each(outcomes) => outcomes,
            Ran::NoBaseline(reason) | Ran::NoVerdict(reason) => return Ok(Err(Unseen::NoVerdict(reason))),
            Ran::Unattributable => return Ok(Err(Unseen::NoVerdict("a run failed for no resource".to_owned()))),
        };
        let mut differences = outcomes.into_iter().flat_map(|outcome| outcome.differences);
        Ok(differences.find(|it| it.is_like(self.difference)).ok_or(Unseen::Gone))
    }

    async fn smallest_of(&self, trial: Trial, difference: Difference) -> Result<(Trial, Difference), Fault> {
        let (trial, difference) = self.shrink(trial, difference, Purpose::Search).await?;
        // Later steps cannot bring a difference about. They were needed only since they call for the real engine.
        if trial.steps() > difference.step + 1 {
            return self.shrink(trial, difference, Purpose::Confirm).await;
        }
        Ok((trial, difference))
    }

    async fn shrink(
        &self,
        mut trial: Trial,
        mut difference: Difference,
        purpose: Purpose,
    ) -> Result<(Trial, Difference), Fault> {
        let suspect = difference.field(&self.lab.subject.target);
        let mut refuted: Vec<Trial> = Vec::new();
        for _ in 0..MOST_TRIES {
            let mut smaller = trial.smaller(difference.step, suspect.as_deref()).into_iter();
            let Some(next) = smaller.find(|next| !refuted.iter().any(|it| it.is_same_as(next))) else { break };
            match self.look(&next, purpose).await? {
                Ok(shown) => (trial, difference) = (next, shown),
                Err(_) => refuted.push(next),
            }
        }
        Ok((trial, difference))
    }

    async fn confirm(&self, smallest: &Smallest) -> Result<Conclusion, Fault> {
        let Lab { bench, cells, seat, subject, .. } = self.lab;
        let shown = Shown { trial: &smallest.trial, difference: &smallest.difference };
        let name = subject.target.field_name(&smallest.field);
        let description = &format!("Found by a comparison of two builds. They differ in {name}.");
        let header = Header { id: self.id(smallest, "differs"), description, checks: shown.checks(), setup: &[] };
        let bodies = [smallest.trial.bodies(&subject.target)];
        let [old_file, file] = self.lab.files(std::slice::from_ref(&smallest.trial), &bodies, header);
        let mut old = bench.run(seat, cells[0], &old_file, Purpose::Confirm).await?;
        let mut new = bench.run(seat, cells[1], &file, Purpose::Confirm).await?;
        let smallest = &smallest.named_by_what_stays(&subject.target, [&old.result, &new.result]);
        let name = subject.target.field_name(&smallest.field);
        if let Some(finding) = shown.swallowed_error(&old.observed, &new) {
            return Ok(self.own_finding(smallest, finding, "error-swallowed", &new.result, file));
        }
        if let (Ending::Finished, Ending::CutShort(reason)) = (&old.result.ending, &new.result.ending) {
            return Ok(Conclusion::NoVerdict(reason.clone()));
        }
        if let Ending::CutShort(reason) = &old.result.ending {
            let is_mended = new.result.is_whole() && new.result.findings.is_empty();
            return Ok(if is_mended {
                self.explained(smallest, Standing::Harmless, None)
            } else {
                Conclusion::NoVerdict(reason.clone())
            });
        }
        let mends = shown.mends(&old.result, &new.result);
        if shown.is_newly_invalid(&new.observed) {
            // To reject what never worked is no break.
            let never_worked = old.result.findings.iter().any(|it| !it.invariant.is_optional() && shown.is_about(it));
            return Ok(match never_worked {
                true => self.explained(smallest, Standing::Harmless, None),
                false => self.incompatible(smallest, "refused", &new.result, file),
            });
        }
        shown.narrow(&mut new.result, &subject.target.checks);
        let is_reported = |finding: &Finding| {
            finding.path.is_some()
                && self.reported.iter().any(|it| is_same_fault(it, finding))
                && !old.result.findings.iter().any(|it| is_same_finding(it, finding))
        };
        let echoes: Vec<Finding> = new.result.findings.extract_if(.., |finding| is_reported(finding)).collect();
        let Some(mut change) = change::between([Some(&mut old.result), Some(&mut new.result)], is_same_finding) else {
            return Ok(Conclusion::Vanished);
        };
        if shown.refuses_the_move(&old.observed) && !shown.refuses_the_move(&new.observed) {
            let first = shown.blame_the_move(&old.result, &mut new.result);
            if let Some(message) = first {
                change.change = Direction::Regressed;
                change.detail = format!("{message}, in a move that only the new build makes");
            }
        }
        if change.change == Direction::Regressed {
            let unsent = shown.unsent(&old.observed, &new.observed);
            let mut regression = self.regression(smallest, change, [old, new], file);
            let mut cause = self.cause(smallest, Standing::Regression);
            if let Some(pointer) = unsent {
                regression
                    .add_detail(&format!("The old build's update patches {pointer}, and the new build's does not."));
                cause.unsent = named_field(&subject.target, &names(&pointer));
            }
            return Ok(Conclusion::Explained(cause.into(), Some(regression.into())));
        }
        if echoes.iter().any(|finding| shown.is_about(finding)) {
            return Ok(self.explained(smallest, Standing::Regression, None));
        }
        if mends && shown.is_wrong_in_another_way(&old.result, &new.result) {
            return Ok(self.explained(smallest, Standing::Harmless, None));
        }
        if mends {
            let is_gone = |finding: &Finding| !new.result.findings.iter().any(|now| is_same_finding(finding, now));
            let mended = old.result.findings.iter().filter(|it| shown.is_about(it) && is_gone(it));
            // It gets the id that it would have as a regression: that of its worst symptom.
            let worst = mended.map(|finding| self.symptom_id(smallest, finding, &old, &old_file)).min();
            let id = worst.map(|(_, id)| id);
            let mut fix = Verdict::of_runs(change, [old, new], name, file);
            fix.change.change = Direction::Fixed;
            fix.rename(&id.unwrap_or_else(|| self.id(smallest, "fixed")));
            return Ok(self.explained(smallest, Standing::Fix, Some(fix)));
        }
        if shown.incompatibility("").is_none() {
            return Ok(self.explained(smallest, Standing::Harmless, None));
        }
        // No check has seen this difference, so the engine has to show it by itself.
        Ok(match self.look(&smallest.trial, Purpose::Confirm).await? {
            Ok(again) if again.is_repeated_by(&smallest.difference) => {
                let end = if again.is_a_new_crash() { "crash" } else { "compatible" };
                self.incompatible(smallest, end, &new.result, file)
            }
            Ok(_) => self.explained(smallest, Standing::Noise, None),
            Err(unseen) => unseen.into(),
        })
    }

    fn id(&self, smallest: &Smallest, end: &str) -> String {
        format!("{}.{end}", file_safe(&self.lab.subject.target.field_name(&smallest.field)))
    }

    /// `run` is the new build's result of the scenario.
    fn incompatible(&self, smallest: &Smallest, end: &str, run: &ScenarioResult, file: ScenarioFile) -> Conclusion {
        let target = &self.lab.subject.target;
        let shown = Shown { trial: &smallest.trial, difference: &smallest.difference };
        match shown.incompatibility(&format!("{}.{SUBJECT}", target.r#type)) {
            Some(finding) => self.own_finding(smallest, finding, end, run, file),
            None => self.explained(smallest, Standing::Harmless, None),
        }
    }

    /// For a finding that the comparison makes, and no check. Its id ends in `end`.
    fn own_finding(
        &self,
        smallest: &Smallest,
        mut finding: Finding,
        end: &str,
        run: &ScenarioResult,
        file: ScenarioFile,
    ) -> Conclusion {
        let target = &self.lab.subject.target;
        let name = target.field_name(&smallest.field);
        let change = self.describe_change(smallest);
        finding.detail =
            Some([format!("The step: {change}.")].into_iter().chain(finding.detail).collect::<Vec<_>>().join("\n"));
        finding.field = Some(name.clone());
        finding.same_cause = Some(Vec::new());
        let blanks = self.lab.cells.map(|cell| ScenarioResult { file: run.file.clone(), ..self.lab.bench.blank(cell) });
        let mut verdict = Verdict::regression(&blanks, &file.id, &name, vec![finding]);
        verdict.file = Some(file);
        verdict.rename(&self.id(smallest, end));
        if self.allows_breaking {
            verdict.allow_breaking();
        }
        let standing = if verdict.fails() { Standing::Regression } else { Standing::Allowed };
        self.explained(smallest, standing, Some(verdict))
    }

    /// Names the regression after its worst new finding that is about the difference, and puts that finding first.
    fn regression(
        &self,
        smallest: &Smallest,
        change: tfconform_core::verdict::Change,
        [old, mut new]: [JobReport; 2],
        file: ScenarioFile,
    ) -> Verdict {
        let target = &self.lab.subject.target;
        let shown = Shown { trial: &smallest.trial, difference: &smallest.difference };
        let name = target.field_name(&smallest.field);
        let mut ranked = Vec::new();
        for (position, finding) in new.result.findings.iter().enumerate().filter(|(_, it)| it.known.is_none()) {
            let (symptom, id) = self.symptom_id(smallest, finding, &new, &file);
            ranked.push((!shown.is_about(finding), symptom, position, id));
        }
        let Some((_, symptom, position, id)) = ranked.into_iter().min() else {
            let mut verdict = Verdict::of_runs(change, [old, new], name, file);
            verdict.rename(&self.id(smallest, "not-checked"));
            return verdict;
        };
        let findings = &mut new.result.findings;
        findings[..=position].rotate_right(1);
        let bodies = smallest.trial.bodies(target);
        let configured = bodies.last().and_then(|body| body.get(&smallest.field)).map(|item| item.to_json());
        let reproduction = Reproduction { file, change: self.describe_change(smallest), configured };
        let triage = triage(target, &smallest.field, symptom, &findings[0], &reproduction, &self.lab.hints.impact);
        for finding in findings.iter_mut() {
            finding.field = Some(name.clone());
            finding.same_cause = Some(Vec::new());
            finding.triage = Some(triage.clone());
        }
        let circumstances = Circumstances::of(&findings[0], &new.observed, &new.experiments);
        let mut verdict = Verdict::of_runs(change, [old, new], name, reproduction.file);
        verdict.shown = Some((symptom, circumstances));
        verdict.rename(&id);
        verdict
    }

    /// The symptom of a finding of a run, and the id that a sweep of one build would give it in this field.
    fn symptom_id(
        &self,
        smallest: &Smallest,
        finding: &Finding,
        run: &JobReport,
        file: &ScenarioFile,
    ) -> (Symptom, String) {
        let target = &self.lab.subject.target;
        let outcome = match outcome::of_batch(1, &file.modules, &run.result, &run.observed) {
            BatchOutcome::Finished(mut parts) | BatchOutcome::Stopped(mut parts) => parts.pop(),
            BatchOutcome::Unexplained(_) => None,
        };
        let built = self.as_a_case(&smallest.trial);
        let symptom = Symptom::of(finding, &outcome.unwrap_or_else(ObjectOutcome::default), &built, finding.step);
        (symptom, reduce::id(target, &smallest.field, &Candidate { built, finding: finding.clone(), symptom }))
    }

    fn as_a_case(&self, trial: &Trial) -> BuiltCase {
        let target = &self.lab.subject.target;
        match (&trial.whole, trial.subject()) {
            (Some(whole), _) => whole.clone(),
            (None, None) => Case::new(&[], CaseKind::Base).build(target, 1),
            (None, Some(column)) => BuiltCase {
                states: column.states.iter().map(|state| state.clone().unwrap_or(State::Absent)).collect(),
                ..Case::new(&column.path, column.kind.clone()).build(target, column.serial)
            },
        }
    }

    fn describe_change(&self, Smallest { trial, difference, .. }: &Smallest) -> String {
        if trial.whole.is_some() {
            return format!("apply configuration {} of the scenario", difference.step + 1);
        }
        let bodies = trial.bodies(&self.lab.subject.target);
        let path = trial.subject().map_or(&[][..], |column| &column.path);
        reduce::describe_change(path, bodies.iter().take(difference.step + 1).collect())
    }

    fn explained(&self, smallest: &Smallest, standing: Standing, verdict: Option<Verdict>) -> Conclusion {
        Conclusion::Explained(self.cause(smallest, standing).into(), verdict.map(Box::new))
    }

    fn cause(&self, smallest: &Smallest, standing: Standing) -> Cause {
        let target = &self.lab.subject.target;
        let culprits: Vec<Vec<String>> = smallest.trial.columns.iter().map(|column| column.path.clone()).collect();
        let paths = std::iter::once(&smallest.field).chain(&culprits);
        // A check of the whole object, such as `recovery`, is about code that each type has for itself.
        let is_of_a_value =
            !matches!(smallest.difference.sign, Sign::Finding(..)) || !smallest.difference.path.is_empty();
        let shared = paths.filter_map(|path| shared_end(target, path)).map(<[String]>::to_vec);
        // The provider's settings have code of their own, whatever field they are about.
        let shared = if is_of_a_value && !smallest.trial.has_settings() { shared.collect() } else { Vec::new() };
        let Difference { step, sign, old, .. } = &smallest.difference;
        let is_a_new_failure = matches!(sign, Sign::Failure(_)) && old.is_null();
        Cause {
            index: 0,
            field: smallest.field.clone(),
            difference: self.difference.clone(),
            culprits,
            rejected: if is_a_new_failure { smallest.trial.states_at(*step) } else { Vec::new() },
            shared,
            situation: smallest.trial.situation().cloned(),
            unsent: None,
            standing,
        }
    }
}
