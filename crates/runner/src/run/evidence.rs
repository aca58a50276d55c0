//! Masks a result, and gathers the files that go with a failure.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::{Value, json};
use tfconform_core::error::Fault;
use tfconform_core::mask::Mask;
use tfconform_core::observation::{Call, Request, Snapshot};
use tfconform_core::scenario::Expect;
use tfconform_core::verdict::{Outcome, ScenarioResult};

use super::scenario_run::ScenarioRun;
use super::{Depth, Evidence};
use crate::cluster::Logs;
use crate::engine::State;

const PLANS_LIMIT: Duration = Duration::from_secs(60);
/// Set to keep the evidence of a pass too, from which the fixtures of the core's tests are recorded.
const RECORD_VARIABLE: &str = "TFCONFORM_RECORD";

pub(super) fn of_cluster(logs: Logs, mask: &Mask) -> Evidence {
    let masked = |bytes: Vec<u8>| mask.log(&String::from_utf8_lossy(&bytes)).into_bytes();
    logs.into_iter().map(|(name, bytes)| (Path::new("cluster").join(name), masked(bytes))).collect()
}

/// Masks `result`, and returns its files. `has_ended` is whether the run got to its end, so that the engine still works.
pub(super) async fn collect(
    run: &mut ScenarioRun<'_>,
    result: &mut ScenarioResult,
    depth: Depth,
    has_ended: bool,
) -> Result<(Evidence, Mask), Fault> {
    let is_red = !matches!(result.outcome(), Outcome::Pass | Outcome::Skip);
    let has_files = depth == Depth::Confirm && (is_red || std::env::var_os(RECORD_VARIABLE).is_some());
    let logs = [run.testbed.workspace.take_log(), run.testbed.workspace.provider_log()];
    let state = run.testbed.workspace.state().unwrap_or_default();
    if has_ended && depth == Depth::Confirm && (is_red || !result.waived.is_empty()) {
        // The verdict stands without them.
        let context = run.testbed.context;
        let _ = tokio::time::timeout(PLANS_LIMIT, context.interruptible(read_plans(run))).await;
    }
    let mask = mask(run, &state)?;
    mask.result(result);
    Ok((if has_files { files(run, &mask, &logs, has_ended) } else { Vec::new() }, mask))
}

/// Reads the values of each applied plan, which say what is sensitive.
async fn read_plans(run: &mut ScenarioRun<'_>) -> Result<(), Fault> {
    let testbed = &mut run.testbed;
    let types = testbed.scenario.resource_types();
    let (secret_attributes, _) = testbed.workspace.secrets(&types)?;
    let has_secrets = secret_attributes.iter().any(|(name, paths)| types.contains(name) && !paths.is_empty());
    let may_skip_show = !testbed.context.settings.fresh_provider && !has_secrets;
    let steps = testbed.scenario.steps.iter().zip(&mut run.observed.steps).zip(&run.records);
    for (index, ((step, observed), record)) in steps.enumerate() {
        let Some(plan) = observed.plan.as_mut().filter(|plan| plan.succeeded() && plan.values.is_empty()) else {
            continue;
        };
        let applied = record.applied.as_ref().filter(|_| may_skip_show);
        if let Some(values) = applied.and_then(|applied| applied.values(plan, &step.config.resources())) {
            plan.values = values;
            continue;
        }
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

/// Learns every secret of the scenario, from its files, the provider's schema, the state, the plans and the objects.
fn mask(run: &ScenarioRun<'_>, state: &State) -> Result<Mask, Fault> {
    let (scenario, steps, mut mask) = (run.testbed.scenario, &run.observed.steps, Mask::default());
    let has_planned = |index: &usize| {
        steps.get(*index).is_some_and(|step| step.plan.iter().chain(&step.replans).all(Call::succeeded))
    };
    let reached = scenario.steps.iter().enumerate().take(steps.len() + 1);
    let unplanned: Vec<_> = reached.filter(|(index, _)| !has_planned(index)).map(|(_, step)| &step.config).collect();
    let (attributes, sent) = run.testbed.workspace.secrets(&scenario.resource_types())?;
    let written = scenario.secret_strings(&unplanned, &attributes);
    let stored = run.records.iter().flat_map(|record| &record.state.sensitive).chain(&state.sensitive);
    written.iter().chain(&sent).chain(stored).for_each(|secret| mask.learn(secret));

    scenario.setup.iter().chain(&run.testbed.wire.secrets()).for_each(|object| mask.learn_secrets(object));
    for step in steps {
        step.calls().for_each(|call| mask.learn_plan(&call.values));
        let bodies = step.requests.iter().map(|request| &request.body);
        step.live.values().chain(step.asked.iter().flatten()).chain(bodies).for_each(|it| mask.learn_secrets(it));
    }
    run.observed.writers.keys().for_each(|id| mask.spare(&id.namespace));
    Ok(mask)
}

fn files(run: &ScenarioRun<'_>, mask: &Mask, [last_log, provider_log]: &[String; 2], has_ended: bool) -> Evidence {
    let mut files: Vec<(PathBuf, String)> = Vec::new();
    let objects = |objects: &Snapshot| mask.value(&objects.values().cloned().collect());
    let requests =
        |requests: &[Request]| requests.iter().map(|request| json!(mask.request(request))).collect::<Value>();
    let plan = |call: Option<&Call>| json!(call.map(|call| mask.plan(&call.values)));
    let mut add_json = |path: PathBuf, value: Value| {
        if value.as_array().is_some_and(|items| !items.is_empty()) {
            files.push((path, format!("{value:#}\n")));
        }
    };
    for (index, observed) in run.observed.steps.iter().enumerate() {
        let folder = PathBuf::from(format!("step-{}", index + 1));
        add_json(folder.join("plan.json"), plan(observed.plan.as_ref()));
        add_json(folder.join("replan.json"), plan(observed.replans.iter().find(|call| !call.values.is_empty())));
        add_json(folder.join("requests.json"), requests(&observed.requests));
        add_json(folder.join("live.json"), objects(&observed.live));
        add_json(folder.join("twin.json"), json!(observed.twins.last().map(|twin| objects(&twin.objects))));
    }
    add_json("destroy-requests.json".into(), json!(run.observed.destroy.as_ref().map(|it| requests(&it.requests))));
    add_json("last-requests.json".into(), requests(&run.testbed.wire.take_requests()));
    files.push(("observations.json".into(), format!("{}\n", mask.observations(&run.observed))));

    // A module's generated root has nothing but the user's inputs.
    let scenario = run.testbed.scenario;
    let reached = if scenario.origin.is_some() { 0 } else { run.records.len() + usize::from(!has_ended) };
    for (index, step) in scenario.steps.iter().enumerate().take(reached) {
        let config = step.written.clone().unwrap_or_else(|| step.config.to_string());
        files.push((format!("step-{}/main.tf", index + 1).into(), mask.configuration(&config)));
    }
    let logs = run.records.iter().enumerate().map(|(index, record)| format!("# step {}\n{}", index + 1, record.log));
    files.push(("engine.log".into(), mask.log(&format!("{}# afterwards\n{last_log}", logs.collect::<String>()))));
    files.push(("provider.log".into(), mask.log(provider_log)));
    files.into_iter().filter(|(_, text)| !text.is_empty()).map(|(path, text)| (path, text.into_bytes())).collect()
}
