//! What a comparison came to: its verdicts, and how far it got in each type.

use std::collections::BTreeSet;

use tfconform_core::verdict::outcome::Ending;
use tfconform_core::verdict::{Coverage, Direction, ScenarioResult, SkippedField};

use super::agenda::Agenda;
use super::verdict::Verdict;
use crate::cases::target::Target;
use crate::result::SweepResult;
use crate::search::coverage::TargetCoverage;
use crate::search::ending::CaseEnding;

const NOT_REACHED: &str = "the budget ended before the quick pass had covered every type; give a larger --budget";

#[derive(Default)]
pub struct Compared {
    /// The regressions first, then the fixes, then the types that have neither.
    pub verdicts: Vec<Verdict>,
    pub types: Vec<ComparedType>,
    pub coverage: Coverage,
    /// Each field in which the builds differ with no verdict following, and in what.
    pub harmless: BTreeSet<(String, String)>,
    /// The cases with a difference that was not looked into, since there was a regression and the time was up.
    pub open_leads: usize,
    /// The aliases, deprecated types, ephemeral resources and functions, of which only the declarations were compared.
    pub not_run: Vec<String>,
}

/// How far the comparison of one type got.
pub struct ComparedType {
    pub label: String,
    pub fields: usize,
    pub compared: usize,
    pub cases_run: usize,
    pub cases_left: usize,
    /// Whether it has been through the quick pass.
    pub is_reached: bool,
    ending: Ending,
}

impl ComparedType {
    fn new(target: &Target, coverage: &TargetCoverage, is_reached: bool) -> Self {
        let ending = match (coverage.faults.first(), &coverage.base_failure) {
            (Some((field, fault)), _) => Ending::CutShort(format!("{field}: {fault}")),
            (_, Some(failure)) => Ending::CutShort(failure.reason.clone()),
            _ if !is_reached => Ending::CutShort(NOT_REACHED.to_owned()),
            _ if coverage.exercised() > 0 => Ending::Finished,
            _ => Ending::NotApplicable(coverage.main_reason().unwrap_or(NOT_REACHED).to_owned()),
        };
        let label = target.label.clone();
        let compared = coverage.exercised();
        Self { label, fields: coverage.fields.len(), compared, cases_run: 0, cases_left: 0, is_reached, ending }
    }

    /// Adds the fields that only the new build has.
    fn join(&mut self, other: Self) {
        self.fields += other.fields;
        self.compared += other.compared;
        self.cases_run += other.cases_run;
        self.cases_left += other.cases_left;
        self.is_reached &= other.is_reached;
        if matches!(other.ending, Ending::CutShort(_)) {
            self.ending = other.ending;
        }
    }

    /// `None` if the type's regressions say all that there is to say.
    fn verdict(&self, blanks: &[ScenarioResult; 2], suffix: &str, verdicts: &[Verdict]) -> Option<Verdict> {
        let has_regressed = verdicts.iter().any(|verdict| verdict.is_in(&self.label) && verdict.fails());
        let direction = match &self.ending {
            _ if has_regressed && self.is_reached => return None,
            Ending::Finished => Direction::Unchanged,
            _ => Direction::NotCompared,
        };
        let description = format!("{} of {} optional fields compared", self.compared, self.fields);
        let [old, new] = blanks.clone().map(|blank| ScenarioResult {
            scenario: format!("{}{suffix}", self.label),
            description: Some(format!("{description}.")),
            ..blank
        });
        let old_ending = if let Ending::CutShort(_) = self.ending {
            Ending::NotApplicable("the comparison gave no verdict".to_owned())
        } else {
            self.ending.clone()
        };
        let results =
            [ScenarioResult { ending: old_ending, ..old }, ScenarioResult { ending: self.ending.clone(), ..new }];
        let detail = self.ending.reason().map_or(description, str::to_owned);
        Some(Verdict::plain(results, self.label.clone(), direction, detail))
    }
}

impl Compared {
    /// `additions` is the sweep of what only the new build has, and `unswept` the labels that it did not get to.
    pub(super) fn new(
        agenda: Agenda<'_>,
        additions: Option<&SweepResult>,
        unswept: &[String],
        blanks: &[ScenarioResult; 2],
        suffix: &str,
    ) -> Self {
        let mut compared = Self { open_leads: agenda.open_leads(), ..Self::default() };
        for (index, queue) in agenda.queues.iter().enumerate() {
            let progress = &queue.progress;
            let is_untouched = progress.coverage.exercised() == 0 && queue.trials_left() > 0;
            let is_reached = agenda.is_reached(index) && !is_untouched;
            let mut own = ComparedType::new(&progress.subject.target, &progress.coverage, is_reached);
            own.cases_run = queue.trials_run;
            own.cases_left = queue.trials_left();
            compared.add(own, &progress.subject.target, &progress.coverage);
        }
        for (target, coverage) in additions.iter().flat_map(|sweep| &sweep.parts) {
            let endings = || coverage.endings.values().copied();
            let cases_left = endings().filter(|ending| *ending == CaseEnding::NotReached).count();
            // The ordinary values of a new field are its quick pass.
            let mut ordinary = coverage
                .endings
                .iter()
                .filter(|(case, _)| case.is_ordinary && coverage.fields.contains_key(&case.path));
            let is_reached = ordinary.all(|(_, ending)| *ending != CaseEnding::NotReached);
            let own = ComparedType::new(target, coverage, is_reached);
            compared.add(
                ComparedType { cases_run: endings().count() - cases_left, cases_left, ..own },
                target,
                coverage,
            );
        }
        for label in unswept {
            let ending = Ending::CutShort(NOT_REACHED.to_owned());
            let label = label.clone();
            compared.join(ComparedType {
                label,
                fields: 0,
                compared: 0,
                cases_run: 0,
                cases_left: 0,
                is_reached: false,
                ending,
            });
        }
        let mut verdicts = agenda.causes.verdicts;
        verdicts.sort_by_key(|verdict| (!verdict.fails(), verdict.change.change, verdict.is_breaking()));
        let of_types: Vec<Verdict> =
            compared.types.iter().filter_map(|it| it.verdict(blanks, suffix, &verdicts)).collect();
        verdicts.extend(of_types);
        Self { verdicts, harmless: agenda.harmless, ..compared }
    }

    fn add(&mut self, own: ComparedType, target: &Target, coverage: &TargetCoverage) {
        if coverage.fields.is_empty() {
            return;
        }
        self.coverage.fields += own.fields;
        self.coverage.exercised += own.compared;
        for (path, reason) in coverage.skipped() {
            self.coverage.skipped.push(SkippedField { field: target.field_name(path), reason: reason.to_owned() });
        }
        self.join(own);
    }

    fn join(&mut self, own: ComparedType) {
        match self.types.iter_mut().find(|earlier| earlier.label == own.label) {
            Some(earlier) => earlier.join(own),
            None => self.types.push(own),
        }
    }
}
