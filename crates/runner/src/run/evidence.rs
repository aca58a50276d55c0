//! Gathers the files that go with a failure, and what has to be known to mask its result.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::{Value, json};
use tfconform_core::error::Fault;
use tfconform_core::mask::{Mask, Seen};
use tfconform_core::object::{helm, text};
use tfconform_core::observation::{Call, Snapshot};
use tfconform_core::scenario::Expect;
use tfconform_core::verdict::{Outcome, ScenarioResult};

use super::scenario_run::ScenarioRun;
use super::{Depth, Evidence};
use crate::cluster::Logs;
use crate::engine::State;

pub(super) const CLUSTER_LOGS: &str = "cluster";
const PLANS_LIMIT: Duration = Duration::from_secs(60);
/// Set to keep the evidence of a pass too, from which the fixtures of the core's tests are recorded.
const RECORD_VARIABLE: &str = "TFCONFORM_RECORD";

fn is_red(result: &ScenarioResult) -> bool {
    !matches!(result.outcome(), Outcome::Pass | Outcome::Skip)
}

/// Whether a result is one whose files are kept.
pub(super) fn has_evidence(result: &ScenarioResult) -> bool {
    is_red(result) || std::env::var_os(RECORD_VARIABLE).is_some()
}

pub(super) fn of_cluster(logs: Logs) -> Evidence {
    logs.into_iter().map(|(name, bytes)| (Path::new(CLUSTER_LOGS).join(name), bytes)).collect()
}

/// A result's files and its mask. `has_ended` is whether the run got to its end, so that the engine still works.
pub(super) async fn collect(
    run: &mut ScenarioRun<'_>,
    result: &ScenarioResult,
    depth: Depth,
    has_ended: bool,
) -> Result<(Evidence, Mask), Fault> {
    let is_red = is_red(result);
    let has_files = depth == Depth::Confirm && has_evidence(result);
    let logs = [run.testbed.workspace.take_log(), run.testbed.workspace.provider_log()];
    let state = run.testbed.workspace.state().unwrap_or_default();
    let context = run.testbed.context;
    // The verdict stands without the plans and the schemas, and the mask then hides more.
    if has_ended && depth == Depth::Confirm && (is_red || !result.waived.is_empty()) {
        let _ = tokio::time::timeout(PLANS_LIMIT, context.interruptible(read_plans(run))).await;
    }
    let mut mask = mask(run, &state)?;
    if mask.has_secrets() && !(result.findings.is_empty() && result.waived.is_empty()) {
        let _ = tokio::time::timeout(PLANS_LIMIT, context.interruptible(read_schemas(run, &mut mask))).await;
    }
    Ok((if has_files { files(run, logs, has_ended) } else { Vec::new() }, mask))
}

/// Reads the values of each applied plan, which say what is public.
async fn read_plans(run: &mut ScenarioRun<'_>) -> Result<(), Fault> {
    let testbed = &mut run.testbed;
    for (index, (observed, record)) in run.observed.steps.iter_mut().zip(&run.records).enumerate() {
        let Some(plan) = observed.plan.as_mut().filter(|plan| plan.succeeded() && plan.values.is_empty()) else {
            continue;
        };
        testbed.workspace.use_providers(&record.environment.providers);
        let saved = match record.plan.clone() {
            Some(saved) => saved,
            // It was made from no state, and applied at once.
            None => {
                testbed.workspace.set_state(&State::default())?;
                testbed.configure_step(index).await?;
                match testbed.plan("again", &Expect::default()).await? {
                    (again, saved) if again.succeeded() => saved,
                    _ => continue,
                }
            }
        };
        testbed.workspace.show(&saved, plan).await?;
    }
    Ok(())
}

async fn read_schemas(run: &ScenarioRun<'_>, mask: &mut Mask) -> Result<(), Fault> {
    let steps = &run.observed.steps;
    let refused = run.testbed.wire.refused();
    let objects = steps.iter().flat_map(|step| step.live.values()).chain(&refused);
    let api_versions: BTreeSet<_> = objects.map(|it| text(it, "/apiVersion")).filter(|it| !it.is_empty()).collect();
    for api_version in api_versions {
        if let Some(schema) = run.testbed.api_schema(run.job, api_version).await? {
            mask.learn_schema(&schema);
        }
    }
    Ok(())
}

pub(super) fn mask(run: &mut ScenarioRun<'_>, last: &State) -> Result<Mask, Fault> {
    let testbed = &mut run.testbed;
    // On somebody's own cluster even our scenarios meet secrets, such as an account's token.
    if testbed.scenario.has_own_values && testbed.cluster.foreign().is_none() {
        return Ok(Mask::default());
    }
    let states = run.records.iter().map(|record| &record.state).chain([last]);
    let seen = Seen {
        stored: states.flat_map(State::with_marks).collect(),
        secrets: testbed.wire.secrets(),
        refused: testbed.wire.refused(),
        ..testbed.workspace.seen(&testbed.scenario.resource_types())?
    };
    Ok(Mask::of_run(testbed.scenario, &run.observed, &seen))
}

fn files(run: &ScenarioRun<'_>, [last_log, provider_log]: [String; 2], has_ended: bool) -> Evidence {
    let mut files: Vec<(PathBuf, String)> = Vec::new();
    let objects = |objects: &Snapshot| objects.values().cloned().collect::<Value>();
    let plan = |call: Option<&Call>| json!(call.map(|call| &call.values));
    let mut add_json = |path: PathBuf, mut value: Value| {
        if value.as_array().is_some_and(|items| !items.is_empty()) {
            helm::drop_packed_releases(&mut value);
            files.push((path, format!("{value:#}\n")));
        }
    };
    for (index, observed) in run.observed.steps.iter().enumerate() {
        let folder = PathBuf::from(format!("step-{}", index + 1));
        add_json(folder.join("plan.json"), plan(observed.plan.as_ref()));
        add_json(folder.join("replan.json"), plan(observed.replans.iter().find(|call| !call.values.is_empty())));
        add_json(folder.join("requests.json"), json!(observed.requests));
        add_json(folder.join("live.json"), objects(&observed.live));
        add_json(folder.join("twin.json"), json!(observed.twins.last().map(|twin| objects(&twin.objects))));
    }
    add_json("destroy-requests.json".into(), json!(run.observed.destroy.as_ref().map(|it| &it.requests)));
    add_json("last-requests.json".into(), json!(run.testbed.wire.take_requests()));
    files.push(("observations.json".into(), run.experiments.to_json(&run.observed)));

    let reached = run.records.len() + usize::from(!has_ended);
    for (index, step) in run.testbed.scenario.steps.iter().enumerate().take(reached) {
        // A project's files are the user's, who has them.
        if step.project.is_none() {
            let rewritten = run.records.get(index).map_or(&run.testbed.workspace.rewritten, |it| &it.rewritten);
            let config = match (rewritten, &step.written) {
                (Some(rewritten), _) => rewritten.to_string(),
                (None, Some(written)) => written.clone(),
                (None, None) => step.config.to_string(),
            };
            files.push((format!("step-{}/main.tf", index + 1).into(), config));
        }
    }
    let logs = run.records.iter().enumerate().map(|(index, record)| format!("# step {}\n{}", index + 1, record.log));
    files.push(("engine.log".into(), format!("{}# afterwards\n{last_log}", logs.collect::<String>())));
    files.push(("provider.log".into(), provider_log));
    files.into_iter().filter(|(_, text)| !text.is_empty()).map(|(path, text)| (path, text.into_bytes())).collect()
}
