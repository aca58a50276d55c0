//! Saves a sweep's scenarios and pages, without the secrets that the user's hints put into them.

use std::cell::{Ref, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;
use tfconform_core::error::Fault;
use tfconform_core::input::yaml::Document;
use tfconform_core::mask::{Mask, scalars};
use tfconform_core::scenario::Scenario;
use tfconform_core::spec::ProviderSpec;
use tfconform_core::verdict::{Coverage, ScenarioResult};
use tfconform_runner::run::{Evidence, Finished, JobReport};
use tfconform_sweep::{Confirmation, FIXTURES, ScenarioFile};

use super::folder;
use crate::report::{FINDINGS, Kind, OutFolder};

pub(crate) struct Store {
    out: Arc<OutFolder>,
    /// The values in the user's hints. The values that a sweep makes up are no secrets, even in a Secret.
    given: BTreeSet<String>,
    /// Those of them that a run has shown to be secret.
    mask: RefCell<Mask>,
}

impl Store {
    pub fn new(out: Arc<OutFolder>, hints: &[Document]) -> Self {
        let values = hints.iter().filter_map(|document| document.parse::<Value>().ok());
        Self { out, given: values.flat_map(|value| scalars(&value)).collect(), mask: RefCell::default() }
    }

    /// Takes in those secrets of one run that the user's hints gave, and says whether there are any.
    pub fn learn(&self, of_run: &Mask) -> bool {
        let given: Vec<_> = self.given.iter().flat_map(|value| of_run.secrets_in(value)).collect();
        for secret in &given {
            self.mask.borrow_mut().learn(secret);
        }
        !given.is_empty()
    }

    pub fn has_given_values(&self) -> bool {
        !self.given.is_empty()
    }

    pub fn finished(&self, result: ScenarioResult, evidence: Evidence) -> Finished {
        JobReport { evidence, mask: self.mask().clone(), ..JobReport::of(result) }.masked(false)
    }

    pub fn mask(&self) -> Ref<'_, Mask> {
        self.mask.borrow()
    }

    pub fn masked_coverage(&self, mut coverage: Coverage) -> Coverage {
        for skipped in &mut coverage.skipped {
            skipped.reason = self.mask().text(&skipped.reason);
        }
        coverage
    }

    /// The scenario as `run` would read it, were it saved.
    pub fn scenario(&self, file: &ScenarioFile) -> Result<Scenario, Fault> {
        let findings = self.out.path().join(FINDINGS);
        let (path, fixtures) = (findings.join(name_of(file)), findings.join(&file.id).join(FIXTURES));
        let source: BTreeMap<_, _> =
            file.files.iter().map(|(name, text)| (fixtures.join(name), text.clone().into_bytes())).collect();
        let document = Document::new(path.display().to_string(), &file.text);
        let scenario = Scenario::from_document(&source, &path, &document).map_err(Fault::doing("make a scenario"))?;
        Ok(Scenario { has_own_values: self.given.is_empty(), ..scenario })
    }

    /// Writes a finding's folder and scenario, or writes them again with a `result` that says more.
    pub fn save(
        &self,
        confirmation: &Confirmation,
        result: &ScenarioResult,
        provider: &ProviderSpec,
    ) -> Result<(), Fault> {
        self.save_with(&confirmation.file, folder::files(confirmation, result, provider))
    }

    /// Writes a scenario that no finding stands for.
    pub fn save_scenario(&self, file: &ScenarioFile) -> Result<(), Fault> {
        self.save_with(file, folder::fixtures(file).collect())
    }

    /// `folder` has the files of the folder that is named after the scenario.
    fn save_with(&self, file: &ScenarioFile, folder: Vec<(String, String)>) -> Result<(), Fault> {
        let files = folder.into_iter().map(|(name, text)| (Path::new(&file.id).join(name), text));
        let files = files.chain([(name_of(file), file.text.clone())]);
        let files = Vec::from_iter(files.map(|(path, text)| (path, self.mask().numbered(&text).into_bytes())));
        self.out.save_finding(Kind::SweepFinding, &files).map(drop)
    }

    /// Returns the page's path.
    pub fn summarise(&self, text: &str) -> Result<PathBuf, Fault> {
        self.out.write_sweep(&self.mask().text(text))
    }
}

fn name_of(file: &ScenarioFile) -> PathBuf {
    format!("{}.yaml", file.id).into()
}
