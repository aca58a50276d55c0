//! Applies a configuration whose values the engine learns only at the apply.

use std::collections::{BTreeMap, VecDeque};

use tfconform_core::checks::{control, unknown};
use tfconform_core::error::Fault;
use tfconform_core::excuse::Unchecked;
use tfconform_core::hcl::Config;
use tfconform_core::hcl::settings::{Setting, Unknown};
use tfconform_core::invariant::Invariant;
use tfconform_core::observation::{Applied, Call, Controlled, Diagnostic, Phase, UnknownRun};
use tfconform_core::scenario::Expect;

use super::OptionalChecks;
use super::baseline::Baseline;
use crate::engine::Mode;
use crate::run::fresh_create::FreshCreate;

/// How often the settings are halved to find those that give no plan.
const MOST_HALVINGS: usize = 6;
/// How many more applies follow one that failed.
const MOST_TRIES_APART: usize = 4;

/// Where an apply starts.
enum Start<'a> {
    Nothing(&'a FreshCreate),
    Update(&'a mut Baseline, &'a FreshCreate),
}

impl Start<'_> {
    fn phase_and_step(&self) -> (Phase, usize) {
        match self {
            Start::Nothing(create) => (Phase::Create, create.index),
            Start::Update(_, next) => (Phase::Update, next.index),
        }
    }
}

fn name(setting: &Setting) -> String {
    setting.names.join(".")
}

fn by_block(settings: &[Setting]) -> BTreeMap<String, Vec<String>> {
    let mut names = BTreeMap::<_, Vec<_>>::new();
    settings.iter().for_each(|it| names.entry(it.block.clone()).or_default().push(name(it)));
    names
}

impl OptionalChecks<'_, '_> {
    pub(super) async fn unknown_create(&mut self, create: &FreshCreate) -> Result<(), Fault> {
        let (values, project) = (self.values_at(create.index), &self.testbed.scenario.steps[create.index].project);
        let root = project.as_ref().and_then(|project| project.root_module()).map(|root| root.changeable.clone());
        let config: Config = root.into_iter().chain([create.config.clone()]).collect();
        let settings =
            if project.is_some() { unknown::of_inputs(&config, &values) } else { unknown::on_create(&config, &values) };
        match self.is_untried("unknown in a create", settings.iter().map(|it| format!("{}.{}", it.block, name(it)))) {
            true => self.apply_unknown(Start::Nothing(create), &config, settings).await,
            false => Ok(()),
        }
    }

    pub(super) async fn unknown_update(
        &mut self,
        baseline: &mut Baseline,
        next: Option<&FreshCreate>,
    ) -> Result<(), Fault> {
        let Some(next) = next else { return Ok(()) };
        let (config, updated) = (&self.testbed.scenario.steps[next.index].config, self.updated_at(next.index));
        let mut after = self.values_at(next.index);
        let replaced = self.replaced_at(next.index);
        after.retain(|it| updated.contains(&it.address) || replaced.contains(&it.address));
        let settings = unknown::on_update(config, [&baseline.created.resources, &after], &replaced);
        match self.is_untried("unknown in an update", settings.iter().map(|it| format!("{}.{}", it.block, name(it)))) {
            true => self.apply_unknown(Start::Update(baseline, next), config, settings).await,
            false => Ok(()),
        }
    }

    async fn go_to(&mut self, start: &mut Start<'_>, config: &Config) -> Result<(), Fault> {
        match start {
            Start::Nothing(create) => self.testbed.reset(create).await.map(drop)?,
            Start::Update(baseline, _) => self.restore(baseline).await?,
        }
        self.testbed.workspace.configure(config).await
    }

    async fn apply_unknown(
        &mut self,
        mut start: Start<'_>,
        config: &Config,
        mut settings: Vec<Setting>,
    ) -> Result<(), Fault> {
        self.needs_engine("values are to be unknown")?;
        let (phase, index) = start.phase_and_step();
        for how in unknown::ways(&settings, &self.values_at(index)) {
            self.go_to(&mut start, &config.with_unknown(&settings, how)).await?;
            let mut applied = self.apply(&Mode::Normal).await?;
            // One value that cannot be planned must not keep the others from being tried.
            if applied.apply.is_none()
                && (how == Unknown::Typed || is_rejected(&applied.plan))
                && self.can_plan(config).await?
            {
                settings = self.accepted_as_unknown((phase, index), config, settings, how).await?;
                if settings.is_empty() {
                    break;
                }
                self.testbed.workspace.configure(&config.with_unknown(&settings, how)).await?;
                applied = self.apply(&Mode::Normal).await?;
            }
            let has_failed = !applied.succeeded();
            let mut parts = self.note_unknown(&mut start, config, &settings, how, applied).await?;
            for _ in 0..MOST_TRIES_APART {
                let Some(part) = parts.pop_front() else { break };
                self.go_to(&mut start, &config.with_unknown(&part, how)).await?;
                let applied = self.apply(&Mode::Normal).await?;
                parts.extend(self.note_unknown(&mut start, config, &part, how, applied).await?);
            }
            if has_failed {
                break;
            }
        }
        Ok(())
    }

    /// Records the last apply. If it failed, returns the parts of `settings` to try apart, since it says nothing about most.
    async fn note_unknown(
        &mut self,
        start: &mut Start<'_>,
        config: &Config,
        settings: &[Setting],
        how: Unknown,
        applied: Applied,
    ) -> Result<VecDeque<Vec<Setting>>, Fault> {
        let (phase, index) = start.phase_and_step();
        let requests = self.testbed.wire.take_requests();
        let objects = self.testbed.wire.snapshot().await?;
        let owners = self.owners(&self.testbed.workspace.state()?, &objects);
        let mut end = Controlled { objects, expected: self.observed.steps[index].live.clone(), controls: Vec::new() };
        while control::is_needed(self.observed, &applied, &end) {
            self.go_to(start, config).await?;
            end.controls.push(self.control(&Mode::Normal).await?);
        }
        let parts = match &applied.apply {
            Some(apply) if !apply.succeeded() && end.controls.iter().all(Option::is_some) => {
                unknown::apart(settings, &apply.failed_resources())
            }
            _ => Vec::new(),
        };
        let attributes = by_block(settings);
        self.notes(index).unknowns.push(UnknownRun { phase, how, attributes, applied, requests, owners, end });
        Ok(parts.into())
    }

    async fn can_plan(&mut self, config: &Config) -> Result<bool, Fault> {
        Ok(self.plan(config).await?.succeeded())
    }

    async fn plan(&mut self, config: &Config) -> Result<Call, Fault> {
        self.testbed.workspace.configure(config).await?;
        Ok(self.testbed.plan("unknown", &Expect::default()).await?.0)
    }

    /// Halves the settings until there is a plan with them, and records why the others give none.
    async fn accepted_as_unknown(
        &mut self,
        (phase, index): (Phase, usize),
        config: &Config,
        mut all: Vec<Setting>,
        how: Unknown,
    ) -> Result<Vec<Setting>, Fault> {
        let mut batches = vec![all.split_off(all.len() / 2), all];
        let (mut accepted, mut plans) = (Vec::new(), 0..MOST_HALVINGS);
        while let Some(mut batch) = batches.pop() {
            if batch.is_empty() {
                continue;
            }
            let plan = self.plan(&config.with_unknown(&[&accepted[..], &batch].concat(), how)).await?;
            if plan.succeeded() {
                accepted.extend(batch);
            } else if batch.len() > 1 && plans.next().is_some() {
                batches.extend([batch.split_off(batch.len() / 2), batch]);
            } else if is_rejected(&plan) {
                let reason = "the engine has to know it at plan, as for `count`";
                let note = |it: &Setting| Unchecked::at(Invariant::Unknown, &it.block, &name(it), reason).inherent();
                self.notes(index).unchecked.extend(batch.iter().map(note));
            } else {
                let (attributes, applied) = (by_block(&batch), Applied { plan, apply: None });
                let (requests, owners, end) = Default::default();
                self.notes(index).unknowns.push(UnknownRun { phase, how, attributes, applied, requests, owners, end });
            }
        }
        Ok(accepted)
    }
}

fn is_rejected(plan: &Call) -> bool {
    plan.crash.is_none() && !plan.succeeded() && !plan.errors().any(Diagnostic::blames_provider)
}
