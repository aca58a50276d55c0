//! The executor that the sweep is handed: the runner, with a real provider and cluster.
//!
//! The search may run on the stand-in for the engine. A confirmation always runs on the real one.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;
use tfconform_runner::run::Focus;

use serde_json::Value;
use tfconform_core::error::Fault;
use tfconform_core::invariant::Invariant;
use tfconform_core::observation::{Call, Observations};
use tfconform_runner::run::{self as runner, Context, Depth, Driver, Evidence, Job, JobReport, Target};
use tfconform_runner::tools::Provider;
use tfconform_sweep::{Execution, Executor, Purpose, ScenarioFile, Worker};

use crate::report::sweep::Store;

/// Runs scenarios on one target of the matrix.
pub(super) struct RunnerExecutor<'a> {
    pub context: &'a Context,
    pub target: &'a Target,
    /// The earlier providers, for the scenarios that check `upgrade`.
    pub upgrade_from: &'a [Arc<Provider>],
    pub store: &'a Store,
    /// What to search with, where that is possible.
    pub driver: Driver,
    /// What the first batch of each type, which is its base, could be searched with.
    pub drivers: RefCell<BTreeMap<String, Driver>>,
}

impl RunnerExecutor<'_> {
    pub fn job(&self, file: &ScenarioFile) -> Result<Job, Fault> {
        Ok(Job {
            scenario: Arc::new(self.store.scenario(file)?),
            target: self.target.clone(),
            focus: file.checked.clone().map_or(Focus::Whole, |checked| Focus::OptionalChecks { checked }),
            switches: Vec::new(),
            earlier: Vec::new(),
            mocks: Vec::new(),
            upgrade_from: self
                .upgrade_from
                .iter()
                .filter(|_| file.checks.includes(Invariant::Upgrade))
                .cloned()
                .collect(),
        })
    }
}

impl<'a> Executor for &'a RunnerExecutor<'a> {
    type Worker = RunnerWorker<'a>;

    async fn provider_schema(&self) -> Result<Value, Fault> {
        let provider = self.target.providers.first().ok_or_else(|| Fault::Engine("it has no provider".to_owned()))?;
        self.context.provider_schema(&self.target.engine, provider).await
    }

    fn parallelism(&self, scenarios: usize) -> usize {
        let settings = &self.context.settings;
        if settings.keep { 1 } else { self.target.cluster_config.workers(settings.jobs, scenarios) }
    }

    fn worker(&self) -> RunnerWorker<'a> {
        RunnerWorker { executor: self, inner: runner::Worker::new(self.context) }
    }
}

pub(super) struct RunnerWorker<'a> {
    executor: &'a RunnerExecutor<'a>,
    inner: runner::Worker<'a>,
}

impl RunnerWorker<'_> {
    /// Fails if the cluster does not start, which ends the sweep.
    async fn attempt(&mut self, job: &Job, file: &ScenarioFile, depth: Depth) -> Result<JobReport, Fault> {
        let cluster = self.inner.cluster(&job.target.cluster_config).await.map_err(|failure| failure.fault)?;
        // What the stand-in does with other types is the same with them and without, so it causes no switch.
        match (depth, file.has_workloads) {
            (Depth::Search(Driver::Protocol), false) => {}
            (Depth::Search(Driver::Protocol), true) => {
                let is_base = !self.executor.drivers.borrow().contains_key(&job.scenario.id);
                cluster.run_workload_controllers(is_base || self.executor.context.settings.keep).await?;
            }
            _ => cluster.run_workload_controllers(true).await?,
        }
        let is_shared = cluster.foreign().is_some();
        let mut report = self.inner.run(job, depth).await;
        let (checks, seconds) = (Vec::from_iter(file.checks.iter().map(|it| it.to_string())), report.result.seconds);
        let objects = file.modules.first().map_or(0, |it| it.lines().filter(|it| it.starts_with("resource")).count());
        tracing::info!(
            ?depth,
            checks = checks.join(","),
            objects,
            steps = file.modules.len(),
            seconds,
            "ran {}",
            file.id
        );
        let has_a_given_secret = self.executor.store.learn(&report.mask);
        if has_a_given_secret || (is_shared && report.mask.has_secrets()) {
            report.evidence.clear();
        }
        Ok(report)
    }

    async fn search(&mut self, job: &Job, file: &ScenarioFile) -> Result<JobReport, Fault> {
        let (RunnerExecutor { driver, drivers, .. }, id) = (self.executor, &job.scenario.id);
        let known = drivers.borrow().get(id).copied();
        let mut driver = if file.needs_engine() { Driver::Engine } else { known.unwrap_or(*driver) };
        let mut report = self.attempt(job, file, Depth::Search(driver)).await?;
        // A base that fails, and a fault, are reported with no confirmation, so only the engine may show them.
        let is_final = may_be_the_cluster(&report) || (known.is_none() && has_failed_call(&report));
        if driver == Driver::Protocol && (is_final || matches!(report.fault, Some(Fault::NeedsEngine(_)))) {
            driver = Driver::Engine;
            report = self.attempt(job, file, Depth::Search(driver)).await?;
        }
        drivers.borrow_mut().entry(id.clone()).or_insert(driver);
        Ok(report)
    }

    async fn run_for(&mut self, job: &Job, file: &ScenarioFile, purpose: Purpose) -> Result<JobReport, Fault> {
        match purpose {
            Purpose::Search => self.search(job, file).await,
            Purpose::Confirm => self.attempt(job, file, Depth::Confirm).await,
        }
    }
}

impl Worker for RunnerWorker<'_> {
    type Evidence = Evidence;

    async fn openapi(&mut self, path: &str) -> Result<Option<Value>, Fault> {
        let RunnerExecutor { context, target, .. } = self.executor;
        let cluster = self.inner.cluster(&target.cluster_config).await.map_err(|failure| failure.fault)?;
        context.interruptible(cluster.api.get(path)).await
    }

    async fn run(&mut self, file: &ScenarioFile, purpose: Purpose) -> Result<Execution<Evidence>, Fault> {
        let (context, job) = (self.executor.context, self.executor.job(file)?);
        let mut report = self.run_for(&job, file, purpose).await?;
        if may_be_the_cluster(&report) && !context.settings.keep {
            self.inner.close().await;
            report = self.run_for(&job, file, purpose).await?;
        }
        if context.cancel.is_cancelled() {
            return Err(Fault::Interrupted);
        }
        if is_environment_fault(&report) {
            // An error of a call must not be read as the rejection of a value.
            report.observed = Observations::default();
        }
        Ok(Execution {
            result: report.result,
            observed: report.observed,
            experiments: report.experiments,
            evidence: report.evidence,
        })
    }

    async fn close(mut self) {
        self.inner.close().await;
    }
}

fn has_failed_call(report: &JobReport) -> bool {
    report.observed.steps.iter().any(|step| step.failed_twin.is_some() || !step.calls().all(Call::succeeded))
}

/// Whether the run had a fault that a new cluster might not have, such as an earlier case's leftover.
fn may_be_the_cluster(report: &JobReport) -> bool {
    is_environment_fault(report)
        || !(has_failed_call(report) || matches!(report.fault, None | Some(Fault::Interrupted | Fault::Timeout { .. })))
}

/// An error that the engine raises about a place in the configuration is not one: it rejects a value, as a provider may.
fn is_environment_fault(report: &JobReport) -> bool {
    matches!(report.fault, Some(Fault::Cluster(_) | Fault::Io { .. } | Fault::Engine(_)))
}
