//! What a comparison says about one cause or one type: a result for each build, and the change between them.

use tfconform_core::executor::{Evidence, JobReport};
use tfconform_core::invariant::Invariant;
use tfconform_core::verdict::{Change, Direction, Finding, Outcome, ScenarioResult};

use crate::cases::scenario_file::ScenarioFile;
use crate::causes::circumstances::Circumstances;
use crate::causes::groups::Confirmation;
use crate::symptom::Symptom;

const ALLOWED: &str = "--allow-breaking lets it pass";

/// Nothing in it is masked.
pub struct Verdict {
    pub change: Change,
    /// The old build's and the new one's. Only what has regressed is not marked as known.
    pub results: [ScenarioResult; 2],
    pub evidence: [Evidence; 2],
    /// The name of the field or the type that it is about.
    pub field: String,
    /// The scenario that shows it, in the new build's syntax.
    pub file: Option<ScenarioFile>,
    /// For a regression that a check found, what its report needs.
    pub(super) shown: Option<(Symptom, Circumstances)>,
}

impl Verdict {
    /// With no scenario and no evidence. `results` have the id.
    pub(super) fn plain(results: [ScenarioResult; 2], field: String, change: Direction, detail: String) -> Self {
        let ScenarioResult { scenario, engine, cluster, .. } = results[1].clone();
        let change = Change { change, scenario, engine, cluster, detail };
        Self { change, results, evidence: Default::default(), field, file: None, shown: None }
    }

    /// For findings that only the new build has, and that no run of the old build has to be shown for.
    pub(super) fn regression(blanks: &[ScenarioResult; 2], id: &str, field: &str, findings: Vec<Finding>) -> Self {
        let detail = findings.first().map_or(String::new(), |finding| finding.message.clone());
        let [old, new] = blanks.clone().map(|blank| ScenarioResult { scenario: id.to_owned(), ..blank });
        Self::plain([old, ScenarioResult { findings, ..new }], field.to_owned(), Direction::Regressed, detail)
    }

    pub(super) fn of_runs(change: Change, [old, new]: [JobReport; 2], field: String, file: ScenarioFile) -> Self {
        let evidence = [old.evidence, new.evidence];
        Self { change, results: [old.result, new.result], evidence, field, file: Some(file), shown: None }
    }

    pub fn fails(&self) -> bool {
        self.results[1].outcome() == Outcome::Fail
    }

    /// Whether it is about the type with this label, or one of its fields.
    pub(super) fn is_in(&self, label: &str) -> bool {
        self.field.strip_prefix(label).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    }

    /// Whether it is a finding of `compatible`.
    pub fn is_breaking(&self) -> bool {
        self.results[1].findings.iter().any(|finding| finding.invariant == Invariant::Compatible)
    }

    pub(super) fn allow_breaking(&mut self) {
        for finding in self.results[1].findings.iter_mut().filter(|it| it.invariant == Invariant::Compatible) {
            finding.known = Some(ALLOWED.to_owned());
            self.change.detail = format!("{} ({ALLOWED})", finding.message);
        }
    }

    /// All that the report and the script of a regression need, if a check found it.
    pub fn confirmation(&self) -> Option<Confirmation> {
        let (symptom, circumstances) = self.shown.clone()?;
        Some(Confirmation { file: self.file.clone()?, symptom, result: self.results[1].clone(), circumstances })
    }

    /// Adds a sentence to what its first finding says.
    pub(super) fn add_detail(&mut self, sentence: &str) {
        if let Some(first) = self.results[1].findings.first_mut() {
            first.detail = Some(match &first.detail {
                Some(detail) => format!("{detail}\n{sentence}"),
                None => sentence.to_owned(),
            });
        }
    }

    /// Notes another field with the same cause.
    pub(super) fn add_field(&mut self, field: String) {
        if let Some(first) = self.results[1].findings.first_mut()
            && field != self.field
        {
            let others = first.same_cause.get_or_insert_default();
            if !others.contains(&field) {
                others.push(field);
            }
        }
    }

    /// The scenario runs before its symptom is known, and so under another id.
    pub(super) fn rename(&mut self, id: &str) {
        let was = std::mem::replace(&mut self.change.scenario, id.to_owned());
        for result in &mut self.results {
            id.clone_into(&mut result.scenario);
            result.file = result.file.replace(&was, id);
            for place in result.findings.iter_mut().filter_map(|finding| finding.place.as_mut()) {
                place.file = place.file.replace(&was, id);
            }
        }
        if let Some(file) = &mut self.file {
            file.rename(id.to_owned());
        }
    }
}
