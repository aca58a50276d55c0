//! One attempt at a job on a cluster: its run, its verdict, and the clearing up.

use super::scenario_run::ScenarioRun;
use super::testbed::Spare;
use super::{Context, Depth, Job, JobReport, evidence};
use crate::cluster::Cluster;
use crate::wire::Wire;
use tfconform_core::checks;
use tfconform_core::error::Fault;
use tfconform_core::event::Event;
use tfconform_core::object::items;
use tfconform_core::verdict::Outcome;
use tfconform_core::verdict::outcome::Ending;

/// Whether the next scenario can have the cluster.
pub(super) enum Afterwards {
    Reuse(Option<Box<Spare>>),
    Discard,
}

/// Brings the workload controllers back as soon as a provider waits for an object. It returns only with a fault.
pub(super) async fn serve_a_wait(cluster: &Cluster, wire: &Wire) -> Fault {
    while !cluster.has_workload_controllers() && !wire.is_polled() {
        tokio::time::sleep(std::time::Duration::from_millis(100)).await;
    }
    match cluster.run_workload_controllers(true).await {
        Ok(()) => std::future::pending().await,
        Err(fault) => fault,
    }
}

/// Why this cluster cannot run the scenario.
async fn obstacle(cluster: &Cluster, job: &Job) -> Result<Option<String>, Fault> {
    let requires = &job.scenario.requires;
    if let Some(reason) = requires.kubernetes.as_ref().and_then(|range| range.rules_out("Kubernetes", &cluster.version))
    {
        return Ok(Some(reason));
    }
    if requires.nodes.is_some() {
        let nodes = cluster.api.get("/api/v1/nodes?limit=1").await?.unwrap_or_default();
        // Only a kubelet names its container runtime.
        if !items(&nodes, "/items").iter().any(|node| node["status"]["nodeInfo"]["containerRuntimeVersion"] != "") {
            return Ok(Some("it requires real nodes".to_owned()));
        }
    }
    Ok(None)
}

pub(super) async fn attempt(
    context: &Context,
    cluster: &Cluster,
    job: &Job,
    depth: Depth,
    spare: Option<Box<Spare>>,
) -> Result<(JobReport, Afterwards), Fault> {
    if let Some(reason) = obstacle(cluster, job).await? {
        return Ok((JobReport::of(job.result(Ending::NotApplicable(reason))), Afterwards::Reuse(None)));
    }
    let mut run = ScenarioRun::new(context, cluster, job, depth, spare.map(|spare| *spare)).await?;
    run.testbed.prepare_for(depth);
    let wire = run.testbed.wire.clone();
    let ended = tokio::select! {
        ended = run.execute() => ended,
        fault = cluster.died() => Err(fault),
        fault = wire.release_finalizers() => Err(fault),
        fault = serve_a_wait(cluster, &wire) => Err(fault),
        fault = super::stuck::end_a_long_wait(&wire), if depth.driver() == super::Driver::Protocol => Err(fault),
        Some(fault) = super::stuck::end_a_vain_wait(cluster, &wire), if job.scenario.surroundings.is_some() => Err(fault),
        () = context.cancel.cancelled() => Err(Fault::Interrupted),
    };
    let fault = ended.err();
    // Nothing that was seen on a failing cluster counts.
    let health = context.interruptible(cluster.check_health()).await;
    let broken = health.as_ref().is_err_and(|fault| *fault != Fault::Interrupted);
    let fault = health.err().or(fault);

    let has_ended = fault.is_none();
    let fault = fault.map(|fault| match fault {
        Fault::WebhookUnreachable(_) if cluster.foreign().is_some() => Fault::NotApplicable(fault.to_string()),
        other => other,
    });
    run.observed.crashes = std::mem::take(&mut run.testbed.crashes);
    run.observed.made_up = run.testbed.workspace.made_up();
    let (mut result, fault) =
        checks::conclude(job.result(Ending::Finished), &job.scenario, &run.observed, &run.experiments, fault);
    let collected = evidence::collect(&mut run, &result, depth, has_ended).await;

    let own = cluster.foreign().is_none();
    let ScenarioRun { testbed, observed, experiments, .. } = run;
    let clearing = testbed.tear_down(job, has_ended);
    let cleared = match own {
        true if broken => Err(Fault::Interrupted),
        true if !context.settings.keep => context.interruptible(clearing).await,
        _ => clearing.await,
    };
    let (mut evidence, mask) = collected?;
    if broken || (result.outcome() == Outcome::Error && matches!(fault, Some(Fault::Cluster(_)))) {
        evidence.extend(evidence::of_cluster(cluster.logs().await));
    }
    match &cleared {
        Err(left) if !own => {
            let reason = result.reason().into_iter().chain([format!("{left}; `tfconform clean` tries again")]);
            result.ending = Ending::CutShort(reason.collect::<Vec<_>>().join("\n"));
        }
        Err(Fault::Interrupted) | Ok(_) => {}
        Err(left) => {
            context.events.send(Event::Note(&mask.text(&format!("{left}; the next scenario gets a new cluster"))))
        }
    }
    let afterwards = match cleared {
        Ok(spare) if !broken => Afterwards::Reuse(spare.map(Box::new)),
        _ => Afterwards::Discard,
    };
    Ok((JobReport { result, observed, experiments, evidence, fault, mask }, afterwards))
}
