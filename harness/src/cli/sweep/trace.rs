//! `--trace`: finds the first published version of a provider that has a finding.

use std::collections::BTreeMap;
use std::slice::from_ref;
use std::sync::Arc;

use tfconform_core::error::{Error, Fault};
use tfconform_core::event::Event;
use tfconform_core::invariant::Invariant;
use tfconform_core::observation::Call;
use tfconform_core::scenario::Scenario;
use tfconform_core::spec::version::Version;
use tfconform_core::spec::{Origin, ProviderSpec};
use tfconform_core::verdict::{Finding, Outcome};
use tfconform_runner::run::{Context, Depth, Job, Matrix, Target, Worker};
use tfconform_sweep::{Bench, Cell, Confirmation, Swept};

use super::bench::RunnerBench;
use crate::gate::halving::{Halving, Tried};

/// By the cell and the id of a finding.
pub(super) type FirstVersions = BTreeMap<(Cell, String), String>;

/// A finding that cannot be traced goes without a version, and its verdict stands.
pub(super) async fn all(
    bench: &RunnerBench<'_>,
    matrix: &Matrix,
    all: &[Swept],
    since: &mut FirstVersions,
) -> Result<(), Error> {
    let context = bench.context;
    for Swept { cell, sweep, .. } in all {
        let findings = sweep.findings();
        let mut tracer = Tracer::new(context, matrix, &bench.targets[cell.0], &bench.provider(*cell)?.spec).await?;
        for (done, found) in findings.iter().enumerate() {
            let Confirmation { file, result, .. } = found.confirmation;
            // A finding of `upgrade` lies between two versions that the user chose.
            if context.cancel.is_cancelled() || file.checks.includes(Invariant::Upgrade) {
                continue;
            }
            let (Ok(scenario), Some(finding)) = (bench.store.scenario(file), result.findings.first()) else { continue };
            context.events.send(Event::Progress { done, total: findings.len(), doing: &file.id });
            match tracer.since(Arc::new(scenario), finding).await {
                Ok(version) => _ = since.insert((*cell, file.id.clone()), version.to_string()),
                Err(error) => bench.say(&format!("Could not trace {}: {error}", file.id)),
            }
        }
        tracer.close().await;
    }
    if context.cancel.is_cancelled() { Err(Fault::Interrupted.into()) } else { Ok(()) }
}

/// Runs scenarios with the published versions of one provider, on one cluster.
struct Tracer<'a> {
    context: &'a Context,
    matrix: &'a Matrix,
    target: &'a Target,
    worker: Worker<'a>,
    swept: &'a ProviderSpec,
    /// In rising order, up to the swept one.
    versions: Vec<Version>,
}

impl<'a> Tracer<'a> {
    async fn new(
        context: &'a Context,
        matrix: &'a Matrix,
        target: &'a Target,
        swept: &'a ProviderSpec,
    ) -> Result<Self, Error> {
        let mut versions = context.interruptible(context.tools.published(&swept.name)).await?;
        versions.retain(|version| *version <= swept.version);
        versions.sort();
        versions.dedup();
        Ok(Self { context, matrix, target, worker: Worker::new(context), swept, versions })
    }

    /// The first of the versions that have `finding`. It is the swept version itself if no published one has it.
    async fn since(&mut self, scenario: Arc<Scenario>, finding: &Finding) -> Result<Version, Error> {
        // `None` stands for the time before the first release.
        let published = self.versions.iter().cloned().map(Some);
        let mut search =
            Halving::new([None].into_iter().chain(published).chain([Some(self.swept.version.clone())]).collect());
        while let Some(Some(version)) = search.next() {
            let has_it = self.has(version, &scenario, finding).await?;
            search.record(if has_it { Tried::Different } else { Tried::LikeTheFirst });
        }
        let first = search.found().and_then(|(_, first)| first.as_ref());
        Ok(first.unwrap_or(&self.swept.version).clone())
    }

    async fn has(&mut self, version: &Version, scenario: &Arc<Scenario>, finding: &Finding) -> Result<bool, Error> {
        let spec = ProviderSpec { name: self.swept.name.clone(), version: version.clone(), origin: Origin::Channel };
        if spec == *self.swept {
            return Ok(true);
        }
        let planned = self.matrix.plan(self.context, &[spec], from_ref(scenario)).await?;
        let is_ours = |job: &&Job| {
            let Target { engine, cluster_config, .. } = &job.target;
            Arc::ptr_eq(engine, &self.target.engine) && Arc::ptr_eq(cluster_config, &self.target.cluster_config)
        };
        let Some(job) = planned.jobs.iter().find(is_ours) else { return Ok(false) };
        let report = self.worker.run(job, Depth::Confirm).await;
        let is_same = |other: &Finding| {
            (other.step, other.invariant, &other.path) == (finding.step, finding.invariant, &finding.path)
        };
        // A version that lacks the type or the field refuses the configuration, and so does not have the finding.
        let was_refused =
            report.observed.steps.iter().any(|step| step.failed_twin.is_some() || !step.calls().all(Call::succeeded));
        match report.fault {
            Some(Fault::Interrupted) => Err(Fault::Interrupted.into()),
            // A guess here would send the search into the wrong half.
            Some(_) if report.result.outcome() == Outcome::Error && !was_refused => {
                Err(Fault::NoVerdict(report.mask.result(report.result).reason().unwrap_or_default()).into())
            }
            _ => Ok(report.result.findings.iter().any(is_same)),
        }
    }

    async fn close(mut self) {
        self.worker.close().await;
    }
}
