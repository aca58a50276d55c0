//! `tfconform bisect`

use std::path::PathBuf;
use std::slice::from_ref;
use std::sync::Arc;

use tfconform_core::error::{Error, Fault, InputError, suggest};
use tfconform_core::event::Event;
use tfconform_core::invariant::Checks;
use tfconform_core::scenario::Scenario;
use tfconform_core::spec::version::Version;
use tfconform_core::spec::{Origin, ProviderName, ProviderSpec};
use tfconform_core::verdict::{Exit, Outcome, ScenarioResult};
use tfconform_runner::run::{Context, Finished, Matrix, Planned, Worker};
use tokio_util::sync::CancellationToken;

use super::checks::CheckOptions;
use super::help::TOOLS;
use super::jobs;
use super::options::Setup;
use super::session::{Out, Session};
use crate::gate::bisect::Search;
use crate::report::Console;
use crate::suite::{self, Loaded};

#[derive(clap::Args)]
#[command(mut_arg("named", |check| {
    check.help("Beside the core checks, also run this one, such as drift, or `all`; repeat for more")
}))]
pub(super) struct Bisect {
    /// A scenario file
    file: PathBuf,
    /// The published version to start from
    #[arg(long, value_name = "VERSION", help_heading = TOOLS)]
    from: Version,
    /// A published version with another verdict
    #[arg(long, value_name = "VERSION", help_heading = TOOLS)]
    to: Version,
    /// The provider whose versions are searched [default: the first that the scenario uses]
    #[arg(long, value_name = "NAME", help_heading = TOOLS)]
    provider: Option<ProviderName>,
    #[command(flatten)]
    out: Out,
    #[command(flatten)]
    setup: Setup,
    #[command(flatten)]
    checks: CheckOptions,
}

impl Bisect {
    pub async fn execute(self, console: &Console, cancel: CancellationToken) -> Result<Exit, Error> {
        let Loaded { scenarios, trials } = suite::load(from_ref(&self.file), &Default::default())?;
        let (scenario, name) = self.subject(scenarios)?;
        let mut session = self.out.session(trials, console)?;
        let searched = async {
            let context = session.context(&self.setup, &self.checks, Checks::default(), cancel)?;
            let versions = self.versions(&name, context.interruptible(context.tools.published(&name)).await?)?;
            let matrix = self.setup.matrix(&context).await?;
            let mut bisection = Bisection {
                context: &context,
                matrix,
                worker: Worker::new(&context),
                scenario,
                name,
                session: &mut session,
            };
            let searched = bisection.search(&self.from, &self.to, versions).await;
            bisection.worker.close().await;
            searched
        };
        let searched = searched.await;
        session.close(searched.as_ref().map(drop).map_err(Error::clone))?;
        searched?.iter().for_each(|line| console.line(line));
        Ok(Exit::Passed)
    }

    fn subject(&self, scenarios: Vec<Arc<Scenario>>) -> Result<(Arc<Scenario>, ProviderName), Error> {
        if self.setup.engine.len() > 1 || self.setup.cluster.len() > 1 {
            return Err(InputError::new("bisect takes one --engine and one --cluster").into());
        }
        let Ok([scenario]) = <[_; 1]>::try_from(scenarios) else {
            return Err(InputError::new(format!(
                "{} holds several scenarios, and bisect takes one",
                self.file.display()
            ))
            .into());
        };
        let name =
            scenario.providers.iter().find(|used| self.provider.as_ref().is_none_or(|name| name == *used)).cloned();
        let unused = || {
            let hint = suggest(
                self.provider.as_ref().map_or("", ProviderName::as_str),
                scenario.providers.iter().map(ProviderName::as_str),
            );
            InputError::new("the scenario does not use that --provider").hint(hint)
        };
        let name = name.ok_or_else(unused)?;
        Ok((scenario, name))
    }

    /// The published versions from `--from` to `--to`, in that order.
    fn versions(&self, name: &ProviderName, mut published: Vec<Version>) -> Result<Vec<Version>, InputError> {
        published.sort();
        published.dedup();
        if let Some(unknown) = [&self.from, &self.to].into_iter().find(|end| !published.contains(end)) {
            let at = published.partition_point(|version| version < unknown);
            let near: Vec<_> = published.iter().skip(at.saturating_sub(1)).take(2).map(ToString::to_string).collect();
            return Err(InputError::new(format!("{name} {unknown} is not published"))
                .hint(format!("try {}", near.join(" or "))));
        }
        if self.from == self.to {
            return Err(InputError::new("--from and --to are the same version"));
        }
        published.retain(|version| ((&self.from).min(&self.to)..=(&self.from).max(&self.to)).contains(&version));
        if self.from > self.to {
            published.reverse();
        }
        Ok(published)
    }
}

/// Runs the scenario with one version after another, on one cluster.
struct Bisection<'a> {
    context: &'a Context,
    matrix: Matrix,
    worker: Worker<'a>,
    scenario: Arc<Scenario>,
    name: ProviderName,
    session: &'a mut Session,
}

impl Bisection<'_> {
    /// The answer in words. Its last line is the version alone, for scripts.
    async fn search(&mut self, from: &Version, to: &Version, versions: Vec<Version>) -> Result<Vec<String>, Error> {
        // Both ends are fetched first, so that a refusal comes before the last run's reports are replaced.
        let mut ends = Vec::new();
        for end in [from, to] {
            ends.push(self.plan(end).await?.jobs.into_iter().next().ok_or_else(|| skipped_on(end))?);
        }
        self.session.refuse_unused_upgrade(from_ref(&self.scenario))?;
        self.session.begin(ends.iter().map(|job| &job.target), &[]);

        let (first, last) = (self.end(from).await?, self.end(to).await?);
        let alike = || {
            InputError::new(format!("{from} and {to} have the same verdict on the checks that could run on both"))
                .hint("give versions that differ")
        };
        let mut search = Search::new(versions, [&first, &last]).ok_or_else(alike)?;
        while let Some(version) = search.next() {
            let done = self.session.results.results.len();
            self.context.events.send(Event::Progress {
                done,
                total: done + search.runs_left(),
                doing: &version.to_string(),
            });
            let result = self.run(version).await?;
            search.record(result.as_ref());
        }
        let (before, found) = search.found().ok_or_else(alike)?;
        let runs = self.session.results.results.len();
        let undecided = search
            .undecided()
            .into_iter()
            .map(|version| format!("It may be {version}, where the scenario was skipped or not checked."));
        let answer = format!("After {runs} runs: the verdict on {from} holds as far as {before}, and changes in");
        Ok(undecided.chain([answer, found.to_string()]).collect())
    }

    async fn end(&mut self, version: &Version) -> Result<ScenarioResult, Error> {
        Ok(self.run(version).await?.ok_or_else(|| skipped_on(version))?)
    }

    async fn plan(&self, version: &Version) -> Result<Planned, Error> {
        let spec = ProviderSpec { name: self.name.clone(), version: version.clone(), origin: Origin::Channel };
        self.matrix.plan(self.context, &[spec], from_ref(&self.scenario)).await
    }

    /// Returns `None` if the scenario is skipped on this version.
    async fn run(&mut self, version: &Version) -> Result<Option<ScenarioResult>, Error> {
        let planned = self.plan(version).await?;
        let Some(job) = planned.jobs.first() else {
            planned.not_run.into_iter().for_each(|result| _ = self.session.record(Finished::of(result)));
            return Ok(None);
        };
        let report = jobs::run_one(&mut self.worker, job.clone(), &self.session.trials).await;
        let report = report.filter(|it| it.fault != Some(Fault::Interrupted)).ok_or(Fault::Interrupted)?;
        let report = report.masked(false);
        let result = report.result.clone().into_inner();
        match self.session.record(report) {
            Outcome::Skip => Ok(None),
            _ if result.is_whole() => Ok(Some(result)),
            // A guess here would send the search into the wrong half.
            _ => Err(Fault::NoVerdict(result.reason().unwrap_or_default()).into()),
        }
    }
}

fn skipped_on(version: &Version) -> InputError {
    InputError::new(format!("the scenario is skipped on {version}")).hint("give versions on which it runs")
}
