//! A worker: one cluster at a time, on which scenarios run one after another.

use std::sync::Arc;
use std::time::Instant;

use tfconform_core::error::Fault;
use tfconform_core::event::Event;
use tfconform_core::executor::{Explored, FreshPlans};
use tfconform_core::mask::Mask;
use tfconform_core::observation::{Behaviour, Probes};
use tfconform_core::verdict::outcome::Ending;
use tracing::Instrument;

use super::attempt::{Afterwards, attempt};
use super::testbed::Spare;
use super::{Context, Depth, Driver, Job, JobReport, evidence, fresh_plans, modules, observe};
use crate::cluster::{Cluster, ClusterConfig, Failure};
use crate::sync::lock;

pub struct Worker<'a> {
    context: &'a Context,
    current: Option<(Arc<ClusterConfig>, Cluster)>,
    spare: Option<Box<Spare>>,
    /// Whether the cluster has run a scenario with secrets, which its logs may quote.
    has_met_secrets: bool,
}

impl<'a> Worker<'a> {
    pub fn new(context: &'a Context) -> Self {
        Self { context, current: None, spare: None, has_met_secrets: false }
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
                self.has_met_secrets = false;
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
        let (mut report, afterwards) = match self.cluster(&job.target.cluster_config).await {
            Ok(cluster) => {
                let began = Instant::now();
                let (mut report, afterwards) = attempt(context, cluster, job, depth, spare)
                    .instrument(tracing::info_span!("scenario", id = job.scenario.id))
                    .await
                    .unwrap_or_else(|fault| (without_verdict(job, fault.into()), Afterwards::Discard));
                report.result.seconds = (began.elapsed().as_secs_f64() * 100.0).round() / 100.0;
                (report, afterwards)
            }
            Err(failure) => (without_verdict(job, failure), Afterwards::Discard),
        };
        if self.has_met_secrets && self.current.is_some() && !context.settings.bundle {
            report.evidence.retain(|(path, _)| !path.starts_with(evidence::CLUSTER_LOGS));
        }
        self.has_met_secrets |= report.mask.has_secrets();
        self.go_on(afterwards).await;
        report
    }

    /// Plans each step of a job from no state.
    pub async fn plan(&mut self, job: &Job) -> Result<FreshPlans, Fault> {
        let context = self.context;
        let cluster = self.cluster(&job.target.cluster_config).await.map_err(|failure| failure.fault)?;
        let (plans, afterwards) = fresh_plans::make(context, cluster, job).await;
        self.has_met_secrets |= plans.as_ref().map_or(true, |plans| plans.mask.has_secrets());
        self.go_on(afterwards).await;
        plans
    }

    /// Records what an old build and a new one do with their jobs, which are for one kind of cluster.
    pub async fn observe(&mut self, jobs: [&Job; 2], probes: &Probes, depth: Depth) -> Result<[Behaviour; 2], Fault> {
        let context = self.context;
        let spare = if depth.driver() == Driver::Protocol { self.spare.take() } else { None };
        let cluster = self.cluster(&jobs[0].target.cluster_config).await.map_err(|failure| failure.fault)?;
        let (observed, afterwards) = observe::both(context, cluster, jobs, probes, depth, spare).await;
        // Nothing learns the secrets of such a run, so only a scenario with values of its own is sure to have none.
        self.has_met_secrets |= !jobs[0].scenario.has_own_values;
        self.go_on(afterwards).await;
        observed
    }

    /// Finds out in which order the only step of a module's job can be applied from nothing.
    pub async fn explore(&mut self, job: &Job) -> Result<Explored, Fault> {
        let context = self.context;
        let cluster = self.cluster(&job.target.cluster_config).await.map_err(|failure| failure.fault)?;
        let (explored, afterwards) = modules::explore(context, cluster, job).await;
        self.has_met_secrets |= explored.as_ref().map_or(true, |explored| explored.mask.has_secrets());
        self.go_on(afterwards).await;
        explored
    }

    pub fn context(&self) -> &'a Context {
        self.context
    }

    async fn go_on(&mut self, afterwards: Afterwards) {
        match afterwards {
            Afterwards::Reuse(spare) => self.spare = spare.or(self.spare.take()),
            Afterwards::Discard => {
                self.spare = None;
                if let Some((_, cluster)) = self.current.take() {
                    self.note(cluster.stop().await);
                }
            }
        }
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

/// The cluster's logs are from before the scenario, so its secrets are not in them.
fn without_verdict(job: &Job, Failure { fault, logs }: Failure) -> JobReport {
    let result = job.result(Ending::CutShort(fault.to_string()));
    let mask = if logs.is_empty() { Mask::of_files(&job.scenario) } else { Mask::default() };
    JobReport { evidence: evidence::of_cluster(logs), fault: Some(fault), mask, ..JobReport::of(result) }
}
