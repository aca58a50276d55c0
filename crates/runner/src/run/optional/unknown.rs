//! Applies a configuration whose values the engine learns only at the apply.

use std::collections::{BTreeMap, VecDeque};

use tfconform_core::checks::optional::unknown::{self, Run};
use tfconform_core::error::Fault;
use tfconform_core::hcl::Config;
use tfconform_core::hcl::instance::is_instance_of;
use tfconform_core::hcl::settings::{Setting, Unknown};
use tfconform_core::invariant::Invariant;
use tfconform_core::observation::{Applied, Call, Diagnostic, Phase};
use tfconform_core::scenario::Expect;
use tfconform_core::verdict::excuse::Unchecked;

use super::baseline::Baseline;
use super::experiment::Start;
use super::lab::Lab;
use super::stage::{Stage, Task};
use crate::engine::Mode;
use crate::run::fresh_create::FreshCreate;

/// How often the settings are halved to find those that give no plan.
const MOST_HALVINGS: usize = 6;
/// How many more applies follow one that failed.
const MOST_TRIES_APART: usize = 4;

fn name(setting: &Setting) -> String {
    setting.names.join(".")
}

fn by_block(settings: &[Setting]) -> BTreeMap<String, Vec<String>> {
    let mut names = BTreeMap::<_, Vec<_>>::new();
    settings.iter().for_each(|it| names.entry(it.block.clone()).or_default().push(name(it)));
    names
}

pub(super) async fn run(lab: &mut Lab<'_, '_>, stage: &mut Stage<'_>) -> Result<(), Fault> {
    match stage {
        Stage::Update(Task { next: Some(next), .. }, baseline) => unknown_update(lab, baseline, next).await,
        Stage::Empty(create) => unknown_create(lab, create).await,
        _ => Ok(()),
    }
}

async fn unknown_create(lab: &mut Lab<'_, '_>, create: &FreshCreate) -> Result<(), Fault> {
    let values = lab.values_at(create.index);
    let project = &lab.testbed.scenario.steps[create.index].project;
    let root = project.as_ref().and_then(|project| project.root_module()).map(|root| root.changeable.clone());
    let config: Config = root.into_iter().chain([create.config.clone()]).collect();
    let settings =
        if project.is_some() { unknown::of_inputs(&config, &values) } else { unknown::on_create(&config, &values) };
    let is_new =
        lab.note_as_tried("unknown in a create", settings.iter().map(|it| format!("{}.{}", it.block, name(it))));
    if is_new { apply_unknown(lab, Start::Create(create), &config, settings).await } else { Ok(()) }
}

async fn unknown_update(lab: &mut Lab<'_, '_>, baseline: &mut Baseline, next: &FreshCreate) -> Result<(), Fault> {
    let config = &lab.testbed.scenario.steps[next.index].config;
    let updated = lab.updated_at(next.index);
    let mut after = lab.values_at(next.index);
    let replaced = lab.replaced_at(next.index);
    after.retain(|it| updated.contains(&it.address) || replaced.contains(&it.address));
    let settings = unknown::on_update(config, [&baseline.created.resources, &after], &replaced);
    let subject = |it: &Setting| {
        let is_replaced = replaced.iter().any(|address| is_instance_of(address, &it.block));
        format!("{}.{} in {}", it.block, name(it), if is_replaced { "a replacement" } else { "an update" })
    };
    let is_new = lab.note_as_tried("unknown in a change", settings.iter().map(subject));
    if is_new { apply_unknown(lab, Start::Update(baseline, next), config, settings).await } else { Ok(()) }
}

async fn apply_from(lab: &mut Lab<'_, '_>, start: &mut Start<'_>, config: &Config) -> Result<Applied, Fault> {
    lab.go_to(start).await?;
    lab.testbed.workspace.configure(config).await?;
    lab.apply(&Mode::Normal).await
}

async fn apply_unknown(
    lab: &mut Lab<'_, '_>,
    mut start: Start<'_>,
    config: &Config,
    mut settings: Vec<Setting>,
) -> Result<(), Fault> {
    lab.needs_engine("values are to be unknown")?;
    let phase = start.phase();
    let index = start.index();
    for how in unknown::ways(&settings, &lab.values_at(index)) {
        let mut applied = apply_from(lab, &mut start, &config.with_unknown(&settings, how)).await?;
        // One value that cannot be planned must not keep the others from being tried.
        if applied.apply.is_none()
            && (how == Unknown::Typed || is_rejected(&applied.plan))
            && can_plan(lab, config).await?
        {
            settings = accepted_as_unknown(lab, (phase, index), config, settings, how).await?;
            if settings.is_empty() {
                break;
            }
            lab.testbed.workspace.configure(&config.with_unknown(&settings, how)).await?;
            applied = lab.apply(&Mode::Normal).await?;
        }
        let has_failed = !applied.succeeded();
        let mut parts = note_unknown(lab, &mut start, &settings, how, applied).await?;
        for _ in 0..MOST_TRIES_APART {
            let Some(part) = parts.pop_front() else { break };
            let applied = apply_from(lab, &mut start, &config.with_unknown(&part, how)).await?;
            parts.extend(note_unknown(lab, &mut start, &part, how, applied).await?);
        }
        if has_failed {
            break;
        }
    }
    Ok(())
}

/// Records the last apply. If it failed, returns the parts of `settings` to try apart, since it says nothing about most.
async fn note_unknown(
    lab: &mut Lab<'_, '_>,
    start: &mut Start<'_>,
    settings: &[Setting],
    how: Unknown,
    applied: Applied,
) -> Result<VecDeque<Vec<Setting>>, Fault> {
    let phase = start.phase();
    let index = start.index();
    let requests = lab.testbed.wire.take_requests();
    let mut end = lab.end_of(start, &applied).await?;
    let owners = lab.owners(&lab.testbed.workspace.state()?, &end.objects);
    lab.add_controls(start, &applied, &mut end).await?;
    let parts = match &applied.apply {
        Some(apply) if !apply.succeeded() && end.controls.iter().all(Option::is_some) => {
            unknown::apart(settings, &apply.failed_resources())
        }
        _ => Vec::new(),
    };
    let attributes = by_block(settings);
    lab.experiments.record(index, Run { phase, how, attributes, applied, requests, owners, end });
    Ok(parts.into())
}

async fn can_plan(lab: &mut Lab<'_, '_>, config: &Config) -> Result<bool, Fault> {
    Ok(plan(lab, config).await?.succeeded())
}

async fn plan(lab: &mut Lab<'_, '_>, config: &Config) -> Result<Call, Fault> {
    lab.testbed.workspace.configure(config).await?;
    Ok(lab.testbed.plan("unknown", &Expect::default()).await?.0)
}

/// Halves the settings until there is a plan with them, and records why the others give none.
async fn accepted_as_unknown(
    lab: &mut Lab<'_, '_>,
    (phase, index): (Phase, usize),
    config: &Config,
    mut all: Vec<Setting>,
    how: Unknown,
) -> Result<Vec<Setting>, Fault> {
    let mut batches = vec![all.split_off(all.len() / 2), all];
    let mut accepted = Vec::new();
    let mut plans = 0..MOST_HALVINGS;
    while let Some(mut batch) = batches.pop() {
        if batch.is_empty() {
            continue;
        }
        let plan = plan(lab, &config.with_unknown(&[&accepted[..], &batch].concat(), how)).await?;
        if plan.succeeded() {
            accepted.extend(batch);
        } else if batch.len() > 1 && plans.next().is_some() {
            batches.extend([batch.split_off(batch.len() / 2), batch]);
        } else if is_rejected(&plan) {
            let reason = "the engine has to know it at plan, as for `count`";
            for setting in &batch {
                let unchecked = Unchecked::at(Invariant::Unknown, &setting.block, &name(setting), reason);
                lab.experiments.miss(index, unchecked.inherent());
            }
        } else {
            let attributes = by_block(&batch);
            let applied = Applied { plan, apply: None };
            let (requests, owners, end) = Default::default();
            lab.experiments.record(index, Run { phase, how, attributes, applied, requests, owners, end });
        }
    }
    Ok(accepted)
}

fn is_rejected(plan: &Call) -> bool {
    plan.crash.is_none() && !plan.succeeded() && !plan.errors().any(Diagnostic::blames_provider)
}
