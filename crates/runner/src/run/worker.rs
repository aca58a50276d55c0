//! A worker: one cluster at a time, on which scenarios run one after another.

use std::sync::Arc;
use std::time::Instant;

use tfconform_core::checks;
use tfconform_core::error::Fault;
use tfconform_core::event::Event;
use tfconform_core::module::{Origin, TrialKind};
use tfconform_core::object::items;
use tfconform_core::outcome::Ending;
use tfconform_core::verdict::Outcome;
use tracing::Instrument;

use super::scenario_run::ScenarioRun;
use super::testbed::Spare;
use super::{Context, Depth, Driver, Job, JobReport, Target, evidence, module};
use crate::cluster::{Cluster, ClusterConfig, Failure};
use crate::sync::lock;

pub struct Worker<'a> {
    context: &'a Context,
    current: Option<(Arc<ClusterConfig>, Cluster)>,
    spare: Option<Box<Spare>>,
}

/// Whether the next scenario can have the cluster.
enum Afterwards {
    Reuse(Option<Box<Spare>>),
    Discard,
}

impl<'a> Worker<'a> {
    pub fn new(context: &'a Context) -> Self {
        Self { context, current: None, spare: None }
    }

    /// The cluster for a recipe, started if need be.
    pub async fn cluster(&mut self, cluster_config: &Arc<ClusterConfig>) -> Result<&Cluster, Failure> {
        let context = self.context;
        let current = match self.current.take() {
            Some((running, cluster)) if Arc::ptr_eq(&running, cluster_config) => (running, cluster),
            other => {
                self.current = other;
                self.close().await;
                if let Some(failure) = lock(&context.unstartable).get(&cluster_config.label) {
                    return Err(failure.fault.clone().into());
                }
                let began = Instant::now();
                let started = context.interruptible(cluster_config.start(&context.host)).await;
                let cluster = started.inspect_err(|failure| {
                    lock(&context.unstartable).insert(cluster_config.label.clone(), failure.clone());
                })?;
                context.events.send(Event::ClusterReady {
                    cluster: &cluster_config.label,
                    seconds: began.elapsed().as_secs_f64(),
                });
                (cluster_config.clone(), cluster)
            }
        };
        Ok(&self.current.insert(current).1)
    }

    pub async fn run(&mut self, job: &Job, depth: Depth) -> JobReport {
        let (context, spare) = (self.context, self.spare.take_if(|_| depth.driver() == Driver::Protocol));
        let (report, afterwards) = match self.cluster(&job.target.cluster_config).await {
            Ok(cluster) => {
                let began = Instant::now();
                let (mut report, afterwards) = attempt_prepared(context, cluster, job, depth, spare)
                    .instrument(tracing::info_span!("scenario", id = job.scenario.id))
                    .await
                    .unwrap_or_else(|fault| (without_verdict(job, fault.into()), Afterwards::Discard));
                report.result.seconds = (began.elapsed().as_secs_f64() * 100.0).round() / 100.0;
                (report, afterwards)
            }
            Err(failure) => (without_verdict(job, failure), Afterwards::Discard),
        };
        match afterwards {
            Afterwards::Reuse(spare) => self.spare = spare.or(self.spare.take()),
            Afterwards::Discard => {
                self.spare = None;
                if let Some((_, cluster)) = self.current.take() {
                    self.note(cluster.stop().await);
                }
            }
        }
        report
    }

    /// Stops the cluster, or with `--keep` says how to reach it.
    pub async fn close(&mut self) {
        self.spare = None;
        let Some((cluster_config, cluster)) = self.current.take() else { return };
        if !self.context.settings.keep {
            return self.note(cluster.stop().await);
        }
        if let Some(kubeconfig) = cluster.keep() {
            self.note(self.context.host.keep());
            self.context.events.send(Event::ClusterKept { cluster: &cluster_config.label, kubeconfig });
        }
    }

    fn note(&self, result: Result<(), Fault>) {
        if let Err(fault) = result {
            self.context.events.send(Event::Note(&format!("{fault}; `tfconform clean` removes what is left")));
        }
    }
}

fn without_verdict(job: &Job, Failure { fault, logs }: Failure) -> JobReport {
    let (mut result, mask) = (job.result(Ending::CutShort(fault.to_string())), evidence::mask_of_files(&job.scenario));
    mask.result(&mut result);
    JobReport { evidence: evidence::of_cluster(logs, &mask), fault: Some(fault), mask, ..JobReport::of(result) }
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

/// Like [`attempt`], with what a user's module needs before and after.
async fn attempt_prepared(
    context: &Context,
    cluster: &Cluster,
    job: &Job,
    depth: Depth,
    spare: Option<Box<Spare>>,
) -> Result<(JobReport, Afterwards), Fault> {
    let Some(origin) = &job.scenario.origin else { return attempt(context, cluster, job, depth, spare).await };
    attempt_module(context, cluster, job, origin, depth).await
}

async fn attempt_module(
    context: &Context,
    cluster: &Cluster,
    job: &Job,
    origin: &Origin,
    depth: Depth,
) -> Result<(JobReport, Afterwards), Fault> {
    let unprepared = job;
    let job = match module::prepare(context, cluster, job, origin).await? {
        module::Prepared::Ended(report) => return Ok((*report, Afterwards::Reuse(None))),
        module::Prepared::Ready(job) => job,
    };
    let (mut report, mut afterwards) = attempt(context, cluster, &job, depth, None).await?;
    let control = job.scenario.origin.as_ref().and_then(|origin| origin.control(&report.result));
    if let Some(control) = control.filter(|_| matches!(afterwards, Afterwards::Reuse(_))) {
        let control_report;
        (control_report, afterwards) =
            attempt(context, cluster, &module::with_origin(&job, control)?, Depth::Search(Driver::Engine), None)
                .await?;
        origin.compare_with_control(&mut report.result, control_report.result);
        report.fault = control_report.fault.filter(|fault| *fault == Fault::Interrupted).or(report.fault);
    }
    let is_rejected = origin.trial.kind == TrialKind::Fresh && matches!(report.result.ending, Ending::Rejected(..));
    if is_rejected && !job.upgrade_from.is_empty() && matches!(afterwards, Afterwards::Reuse(_)) {
        // If the earlier providers take the module, the rejection is what the upgrade does to it.
        let target = Target { providers: job.earlier_providers(), ..job.target.clone() };
        let earlier = Job { target, upgrade_from: Vec::new(), ..unprepared.clone() };
        let earlier = module::with_origin(&earlier, origin.step_alone(0))?;
        if let module::Prepared::Ready(earlier) =
            module::prepare(context, cluster, &earlier, &origin.step_alone(0)).await?
        {
            let control;
            (control, afterwards) = attempt(context, cluster, &earlier, Depth::Search(Driver::Engine), None).await?;
            if control.observed.steps.first().is_some_and(|step| step.applied()) {
                origin.blame_the_upgrade(&control.result.provider, &mut report.result, &report.observed);
                report.mask.result(&mut report.result);
            }
        }
    }
    module::conclude(context, &job, &mut report);
    Ok((report, afterwards))
}

async fn attempt(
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
    let wire = run.testbed.wire.clone();
    let ended = tokio::select! {
        ended = run.execute() => ended,
        fault = cluster.died() => Err(fault),
        fault = wire.release_finalizers() => Err(fault),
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
    run.observed.made_up = run.testbed.workspace.made_up();
    let (mut result, fault) = checks::conclude(job.result(Ending::Finished), &job.scenario, &run.observed, fault);
    let collected = evidence::collect(&mut run, &mut result, depth, has_ended).await;

    let own = cluster.foreign().is_none();
    let (observed, clearing) = (run.observed, run.testbed.tear_down(job, has_ended));
    let cleared = match own {
        true if broken => Err(Fault::Interrupted),
        true if !context.settings.keep => context.interruptible(clearing).await,
        _ => clearing.await,
    };
    let (mut evidence, mask) = collected?;
    if broken || (result.outcome() == Outcome::Error && matches!(fault, Some(Fault::Cluster(_)))) {
        evidence.extend(evidence::of_cluster(cluster.logs().await, &mask));
    }
    match &cleared {
        Err(left) if !own => {
            let reason =
                result.reason().into_iter().chain([mask.text(&format!("{left}; `tfconform clean` tries again"))]);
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
    Ok((JobReport { result, observed, evidence, fault, mask, origin: None }, afterwards))
}
