//! The bench that the sweep is handed: the runner, with real providers and clusters.
//!
//! The search may run on the stand-in for the engine. A confirmation always runs on the real one.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use serde_json::Value;
use tfconform_core::error::{Error, Fault};
use tfconform_core::event::Event;
use tfconform_core::executor::Purpose;
use tfconform_core::invariant::Invariant;
use tfconform_core::observation::{Behaviour, Call, Observations, Probes};
use tfconform_core::spec::ProviderSpec;
use tfconform_core::verdict::ScenarioResult;
use tfconform_runner::run::{Context, Depth, Driver, Focus, Job, JobReport, Matrix, Target, Worker};
use tfconform_runner::tools::Provider;
use tfconform_sweep::{Bench, Cell, ScenarioFile, Seat};

use crate::report::sweep::Store;

pub(super) struct RunnerBench<'a> {
    pub context: &'a Context,
    pub store: &'a Store,
    /// By the position of their cells.
    pub targets: &'a [Target],
    /// For each cell, the earlier providers of the scenarios that check `upgrade`.
    upgrade_from: Vec<Vec<Arc<Provider>>>,
    /// What to search with, where that is possible.
    driver: Driver,
    /// What the first batch of each type, which is its base, could be searched with.
    drivers: RefCell<BTreeMap<(Cell, String), Driver>>,
    /// The workers that are not at work, each with the cell that it last ran.
    idle: RefCell<BTreeMap<Seat, (Cell, Worker<'a>)>>,
}

impl<'a> RunnerBench<'a> {
    pub fn new(context: &'a Context, store: &'a Store, targets: &'a [Target], driver: Driver) -> Self {
        let upgrade_from = vec![Vec::new(); targets.len()];
        Self { context, store, targets, upgrade_from, driver, drivers: RefCell::default(), idle: RefCell::default() }
    }

    /// Adds an earlier provider for `upgrade`, as the engine of each cell installs it.
    pub async fn add_earlier(&mut self, matrix: &Matrix, spec: &ProviderSpec) -> Result<(), Error> {
        let earlier = matrix.targets(self.context, spec).await?;
        for (target, providers) in self.targets.iter().zip(&mut self.upgrade_from) {
            if let Some(alike) = earlier.iter().find(|it| Arc::ptr_eq(&it.engine, &target.engine)) {
                providers.extend(alike.providers.iter().cloned());
            }
        }
        Ok(())
    }

    pub fn provider(&self, cell: Cell) -> Result<&'a Arc<Provider>, Fault> {
        self.targets[cell.0].providers.first().ok_or_else(|| Fault::Engine("it has no provider".to_owned()))
    }

    /// Stops the clusters.
    pub async fn close(&self) {
        for (_, mut worker) in self.idle.take().into_values() {
            worker.close().await;
        }
    }

    async fn with_worker<T>(&self, seat: Seat, cell: Cell, work: impl AsyncFnOnce(&mut Worker<'a>) -> T) -> T {
        let idle = self.idle.borrow_mut().remove(&seat);
        let (last, mut worker) = idle.unwrap_or_else(|| (cell, Worker::new(self.context)));
        // A worker keeps a stand-in that acts for one engine.
        if !Arc::ptr_eq(&self.targets[last.0].engine, &self.targets[cell.0].engine) {
            worker.close().await;
        }
        let done = work(&mut worker).await;
        self.idle.borrow_mut().insert(seat, (cell, worker));
        done
    }

    fn job(&self, cell: Cell, file: &ScenarioFile) -> Result<Job, Fault> {
        let checks_upgrade = file.checks.includes(Invariant::Upgrade);
        Ok(Job {
            scenario: Arc::new(self.store.scenario(file)?),
            target: self.targets[cell.0].clone(),
            focus: file.checked.clone().map_or(Focus::Whole, |checked| Focus::OptionalChecks { checked }),
            switches: Vec::new(),
            earlier: Vec::new(),
            mocks: Vec::new(),
            upgrade_from: if checks_upgrade { self.upgrade_from[cell.0].clone() } else { Vec::new() },
        })
    }

    /// `None` if the file's type has not run yet.
    fn driver_of_base(&self, cell: Cell, file: &ScenarioFile) -> Option<Driver> {
        self.drivers.borrow().get(&(cell, file.id.clone())).copied()
    }

    fn driver_for(&self, cell: Cell, file: &ScenarioFile, purpose: Purpose) -> Driver {
        if purpose == Purpose::Confirm || file.needs_engine() {
            return Driver::Engine;
        }
        self.driver_of_base(cell, file).unwrap_or(self.driver)
    }

    fn note_driver(&self, cell: Cell, file: &ScenarioFile, driver: Driver) {
        self.drivers.borrow_mut().entry((cell, file.id.clone())).or_insert(driver);
    }

    /// Fails if the cluster does not start, which ends the sweep. Returns whether others use that cluster.
    async fn prepare(
        &self,
        worker: &mut Worker<'_>,
        cell: Cell,
        file: &ScenarioFile,
        driver: Driver,
    ) -> Result<bool, Fault> {
        let cluster = worker.cluster(&self.targets[cell.0].cluster_config).await.map_err(|failure| failure.fault)?;
        // What the stand-in does with other types is the same with them and without, so it causes no switch.
        if driver == Driver::Engine || file.has_workloads {
            let is_base = self.driver_of_base(cell, file).is_none();
            cluster.run_workload_controllers(driver == Driver::Engine || is_base || self.context.settings.keep).await?;
        }
        Ok(cluster.foreign().is_some())
    }

    async fn attempt(
        &self,
        worker: &mut Worker<'_>,
        cell: Cell,
        file: &ScenarioFile,
        depth: Depth,
    ) -> Result<JobReport, Fault> {
        let driver = if let Depth::Search(driver) = depth { driver } else { Driver::Engine };
        let is_shared = self.prepare(worker, cell, file, driver).await?;
        let mut report = worker.run(&self.job(cell, file)?, depth).await;
        let checks: Vec<String> = file.checks.iter().map(|it| it.to_string()).collect();
        let seconds = report.result.seconds;
        let steps = file.modules.len();
        tracing::info!(
            ?depth,
            checks = checks.join(","),
            objects = objects_in(file),
            steps,
            seconds,
            "ran {}",
            file.id
        );
        let has_a_given_secret = self.store.learn(&report.mask);
        if has_a_given_secret || (is_shared && report.mask.has_secrets()) {
            report.evidence.clear();
        }
        Ok(report)
    }

    async fn run_once(
        &self,
        worker: &mut Worker<'_>,
        cell: Cell,
        file: &ScenarioFile,
        purpose: Purpose,
    ) -> Result<JobReport, Fault> {
        if purpose == Purpose::Confirm {
            return self.attempt(worker, cell, file, Depth::Confirm).await;
        }
        let is_base = self.driver_of_base(cell, file).is_none();
        let mut driver = self.driver_for(cell, file, purpose);
        let mut report = self.attempt(worker, cell, file, Depth::Search(driver)).await?;
        // A base that fails, and a fault, are reported with no confirmation, so only the engine may show them.
        let is_final = may_be_the_cluster(&report) || (is_base && has_failed_call(&report));
        if driver == Driver::Protocol && (is_final || matches!(report.fault, Some(Fault::NeedsEngine(_)))) {
            driver = Driver::Engine;
            report = self.attempt(worker, cell, file, Depth::Search(driver)).await?;
        }
        self.note_driver(cell, file, driver);
        Ok(report)
    }

    /// The outer error ends the sweep.
    async fn observe_with(
        &self,
        worker: &mut Worker<'_>,
        [old, new]: [(Cell, &ScenarioFile); 2],
        probes: &Probes,
        driver: Driver,
        purpose: Purpose,
    ) -> Result<Result<[Behaviour; 2], Fault>, Fault> {
        let depth = if purpose == Purpose::Confirm { Depth::Confirm } else { Depth::Search(driver) };
        let (cell, file) = new;
        self.prepare(worker, cell, file, driver).await?;
        let began = Instant::now();
        let jobs = [&self.job(old.0, old.1)?, &self.job(cell, file)?];
        let observed = worker.observe(jobs, probes, depth).await;
        let seconds = began.elapsed().as_secs_f32();
        let fault = observed.as_ref().err().map(ToString::to_string);
        let steps = file.modules.len();
        tracing::info!(?depth, objects = objects_in(file), steps, seconds, fault, "observed {}", file.id);
        if self.context.cancel.is_cancelled() { Err(Fault::Interrupted) } else { Ok(observed) }
    }
}

impl Bench for RunnerBench<'_> {
    fn blank(&self, cell: Cell) -> ScenarioResult {
        let Target { providers, engine, cluster_config } = &self.targets[cell.0];
        ScenarioResult {
            provider: providers.iter().map(|provider| provider.label.as_str()).collect::<Vec<_>>().join("+"),
            engine: engine.label.clone(),
            cluster: cluster_config.label.clone(),
            tags: vec![tfconform_sweep::TAG.to_owned()],
            ..ScenarioResult::default()
        }
    }

    fn simulates_nodes(&self, cell: Cell) -> bool {
        self.targets[cell.0].cluster_config.simulates_nodes()
    }

    fn seats(&self, cell: Cell, scenarios: usize) -> usize {
        let settings = &self.context.settings;
        if settings.keep { 1 } else { self.targets[cell.0].cluster_config.workers(settings.jobs, scenarios) }
    }

    fn say(&self, note: &str) {
        self.context.events.send(Event::Note(&self.store.mask().text(note)));
    }

    async fn provider_schema(&self, cell: Cell) -> Result<Value, Fault> {
        self.context.provider_schema(&self.targets[cell.0].engine, self.provider(cell)?).await
    }

    async fn openapi(&self, cell: Cell, path: &str) -> Result<Option<Value>, Fault> {
        let get = async |worker: &mut Worker<'_>| {
            let cluster =
                worker.cluster(&self.targets[cell.0].cluster_config).await.map_err(|failure| failure.fault)?;
            self.context.interruptible(cluster.api.get(path)).await
        };
        self.with_worker(Seat(0), cell, get).await
    }

    async fn run(&self, seat: Seat, cell: Cell, file: &ScenarioFile, purpose: Purpose) -> Result<JobReport, Fault> {
        let run = async |worker: &mut Worker<'_>| {
            let report = self.run_once(worker, cell, file, purpose).await?;
            if !may_be_the_cluster(&report) || self.context.settings.keep {
                return Ok(report);
            }
            worker.close().await;
            self.run_once(worker, cell, file, purpose).await
        };
        let mut report = self.with_worker(seat, cell, run).await?;
        if self.context.cancel.is_cancelled() {
            return Err(Fault::Interrupted);
        }
        if is_environment_fault(&report) {
            // An error of a call must not be read as the rejection of a value.
            report.observed = Observations::default();
        }
        Ok(report)
    }

    async fn observe(
        &self,
        seat: Seat,
        builds: [(Cell, &ScenarioFile); 2],
        probes: &Probes,
        purpose: Purpose,
    ) -> Result<[Behaviour; 2], Fault> {
        let (cell, file) = builds[1];
        // Only a run learns which of the values in the user's hints are secret, and an error may quote one.
        if self.store.has_given_values() {
            self.run(seat, cell, file, Purpose::Search).await?;
        }
        let observe = async |worker: &mut Worker<'_>| {
            let mut driver = self.driver_for(cell, file, purpose);
            let mut observed = self.observe_with(worker, builds, probes, driver, purpose).await?;
            if let Err(fault) = &observed {
                if matches!(fault, Fault::NeedsEngine(_)) {
                    driver = Driver::Engine;
                } else if !self.context.settings.keep {
                    worker.close().await;
                }
                observed = self.observe_with(worker, builds, probes, driver, purpose).await?;
            }
            if purpose == Purpose::Search {
                self.note_driver(cell, file, driver);
            }
            // Nothing is known of the new build, which must not read as a lack in the old one.
            Ok(observed.unwrap_or_else(|fault| {
                [Behaviour::default(), Behaviour { fault: Some(fault), ..Behaviour::default() }]
            }))
        };
        self.with_worker(seat, cell, observe).await
    }
}

fn objects_in(file: &ScenarioFile) -> usize {
    file.modules.first().map_or(0, |module| module.lines().filter(|line| line.starts_with("resource")).count())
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
