//! Works out the values of `--mocks` before the first trial, and holds the keys in its targets to the module's plans.

use std::collections::BTreeSet;
use std::sync::Arc;

use tfconform_core::error::{Fault, suggest};
use tfconform_core::executor::{Executor, FreshPlan};
use tfconform_core::modules::mock::MockValues;
use tfconform_core::modules::project::Project;
use tfconform_core::modules::target::Target;
use tfconform_core::scenario::Step;

use super::Campaign;
use crate::Trial;
use crate::constants::node_of;
use crate::mocks::{STAND_IN_FILE, Subject};

const MARKER: &str = "tfconform_instance";

/// The values of `--mocks`, or why they are wrong.
pub(super) type Mocks = Result<MockValues, String>;

impl Campaign {
    /// Says why no trial can run, if `--mocks` is wrong. `trial` is any.
    pub(super) async fn prepare_mocks(
        &self,
        trial: &Trial,
        executor: &mut impl Executor,
    ) -> Result<Option<String>, Fault> {
        if self.mocks.borrow().is_none() {
            let mut mocks = self.work_out_mocks(trial, executor).await?;
            if let Ok(values) = &mocks
                && let Some(error) = self.find_a_stray_key(values, executor).await?
            {
                mocks = Err(error);
            }
            self.mocks.replace(Some(mocks));
        }
        Ok(self.mocks.borrow().as_ref().and_then(|mocks| mocks.as_ref().err().cloned()))
    }

    pub(super) fn mock_values(&self) -> MockValues {
        self.mocks.borrow().clone().and_then(Result::ok).unwrap_or_default()
    }

    async fn work_out_mocks(&self, trial: &Trial, executor: &mut impl Executor) -> Result<Mocks, Fault> {
        let literal = |expression: &str| node_of(expression).and_then(|node| node.literal());
        let mut entries: Vec<_> = self.module.request.mocks.entries.iter().collect();
        entries.retain(|entry| !matches!(entry.subject, Subject::Module(_)));
        let open: Vec<Arc<str>> =
            entries.iter().filter(|it| literal(&it.values).is_none()).map(|it| it.values.as_str().into()).collect();
        let plans = if open.is_empty() {
            Default::default()
        } else {
            executor.plan(self.scenario_of_outputs(trial, &open)?).await?
        };

        let mut all = MockValues::default();
        let mut steps = plans.steps.iter();
        for entry in entries {
            let values = match literal(&entry.values) {
                Some(values) => values,
                None => {
                    let Some(plan) = steps.next() else { continue };
                    let value = plan.outputs.get("value").and_then(|list| list.get(0));
                    let Some(values) = value.filter(|it| it.is_object()) else {
                        let why = plan
                            .call
                            .failure_line()
                            .unwrap_or_else(|| "they are no object that a plan knows".to_owned());
                        return Ok(Err(format!(
                            "{}: its values cannot be worked out: {}",
                            entry.place,
                            plans.mask.text(&why)
                        )));
                    };
                    values.clone()
                }
            };
            match &entry.subject {
                Subject::Type(name) => _ = all.defaults.insert(name.clone(), values),
                Subject::Block(target) | Subject::Module(target) => all.overrides.push((target.clone(), values)),
            }
        }
        Ok(Ok(all))
    }

    /// The copy with a resource in each module that `override_module` replaces, so that a plan shows its instances.
    fn project_with_markers(&self) -> Project {
        let copy = &self.module.present.copy;
        let mut project = Project::clone(&copy.project);
        for (path, _) in copy.originals.iter().filter(|(_, file)| file.name() == STAND_IN_FILE) {
            let marker = format!("resource \"terraform_data\" \"{MARKER}\" {{}}\n");
            project.files.insert(path.with_file_name("marker.tf"), marker.into());
        }
        project
    }

    /// A target is wrong if the sets of inputs give its block instances, and it covers none of them.
    async fn find_a_stray_key(
        &self,
        values: &MockValues,
        executor: &mut impl Executor,
    ) -> Result<Option<String>, Fault> {
        let mut keyed = Vec::new();
        for entry in &self.module.request.mocks.entries {
            if let Subject::Block(target) | Subject::Module(target) = &entry.subject
                && target.key_count() > 0
            {
                keyed.push((target, entry));
            }
        }
        if keyed.is_empty() {
            return Ok(None);
        }
        let project = Arc::new(self.project_with_markers());
        let mut steps = Vec::new();
        for base in &self.module.bases {
            for base in self.evaluate(vec![base.clone()], executor).await? {
                steps.push(Step { project: Some(project.clone()), ..self.module.step(&base, 0)? });
            }
        }
        let Some(first) = self.module.bases.first() else { return Ok(None) };
        let scenario = self.module.scenario(first, steps, &BTreeSet::new());
        let plans = executor.plan(self.surround(scenario, values.clone(), Vec::new())).await?;
        let mut addresses: BTreeSet<_> = plans.mocked.iter().map(String::as_str).collect();
        for FreshPlan { call, .. } in &plans.steps {
            addresses.extend(call.deferred_reads.iter().map(String::as_str));
            let marker = format!(".terraform_data.{MARKER}");
            addresses.extend(call.changes.iter().filter_map(|change| change.address.strip_suffix(&marker)));
        }
        let instances: Vec<_> = addresses.into_iter().filter_map(Target::parse).collect();
        for (target, entry) in keyed {
            let own: Vec<_> = instances.iter().filter(|it| it.block() == target.block()).collect();
            if !own.is_empty() && !own.iter().any(|instance| target.covers(instance)) {
                let names: Vec<_> = own.iter().map(ToString::to_string).collect();
                let hint = suggest(&target.to_string(), names.iter().map(String::as_str));
                return Ok(Some(
                    plans.mask.text(&format!("{}: there is no instance `{target}` ({hint})", entry.place)),
                ));
            }
        }
        Ok(None)
    }
}
