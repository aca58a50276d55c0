//! The options that several commands share.

use std::num::NonZero;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tfconform_core::error::{Error, InputError};
use tfconform_core::scenario::Scenario;
use tfconform_core::spec::{DEFAULT_ENGINE, EngineSpec, ProviderSpec};
use tfconform_core::verdict::Shard;
use tfconform_runner::cluster::{ClusterOptions, ClusterSpec, DEFAULT_CLUSTER};
use tfconform_runner::run::{Context, Matrix, Settings};

use super::help::{CLUSTERS, REPORTS, RUNNING, SCENARIOS, TOOLS};
use super::module_options::ModuleOptions;
use crate::known::{Scope, WholeSuite};
use crate::suite::Loaded;

// Which scenarios. (A doc comment here would become the help text of each command that takes these.)
#[derive(Clone, Debug, Default, clap::Args)]
pub(crate) struct Selection {
    /// Scenario files, folders of them, a .tf file or a module's folder; the built-in suite if there is none
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Only scenarios whose id contains this text; repeat for any of several
    #[arg(long, value_name = "TEXT", help_heading = SCENARIOS)]
    pub filter: Vec<String>,
    /// Take each --filter for a whole id
    #[arg(long, requires = "filter", help_heading = SCENARIOS)]
    pub exact: bool,
    /// Only scenarios with this tag; repeat for any of several
    #[arg(long, help_heading = SCENARIOS)]
    pub tag: Vec<String>,
    /// Only part I of N of the scenarios
    #[arg(long, value_name = "I/N", help_heading = SCENARIOS)]
    pub shard: Option<Shard>,
    #[command(flatten)]
    pub module: ModuleOptions,
}

impl Selection {
    /// Loads the chosen scenarios in the order of their ids. Only a shard can have none.
    pub fn load(&self) -> Result<Loaded, Error> {
        self.load_for(&[])
    }

    /// All the scenarios at the paths, of which the run has `loaded` all or a part. `None` with a module.
    pub fn whole_suite(&self, loaded: &[Arc<Scenario>], is_blessing: bool) -> Result<Option<WholeSuite>, Error> {
        let is_filtered = !self.filter.is_empty() || !self.tag.is_empty();
        if (!is_filtered && self.shard.is_none()) || loaded.iter().any(|scenario| scenario.surroundings.is_some()) {
            return Ok(WholeSuite::of(&self.paths, loaded));
        }
        let suite = WholeSuite::of(&self.paths, &self.module.load(&self.paths, &[])?.scenarios);
        // The first shard reports for all. None blesses for all, since a renamed scenario may be in another.
        let is_sample =
            is_filtered || self.shard.is_some_and(|shard| shard.index > 1 || (is_blessing && shard.count > 1));
        Ok(if is_sample { suite.map(WholeSuite::sampled) } else { suite })
    }

    /// Like [`Self::load`], where a module may also use these `providers`.
    pub fn load_for(&self, providers: &[ProviderSpec]) -> Result<Loaded, Error> {
        let Loaded { mut scenarios, trials } = self.module.load(&self.paths, providers)?;
        scenarios.retain(|scenario| {
            let fits = |text: &String| if self.exact { scenario.id == *text } else { scenario.id.contains(text) };
            (self.filter.is_empty() || self.filter.iter().any(fits))
                && (self.tag.is_empty() || self.tag.iter().any(|tag| scenario.tags.contains(tag)))
        });
        if scenarios.is_empty() {
            return Err(InputError::new("no scenario matches --filter and --tag")
                .hint("`tfconform list` shows them all")
                .into());
        }
        scenarios.sort_by(|a, b| a.id.cmp(&b.id));
        let taken = scenarios.into_iter().enumerate().filter(|(at, _)| self.shard.is_none_or(|shard| shard.takes(*at)));
        Ok(Loaded { scenarios: taken.map(|(_, scenario)| scenario).collect(), trials })
    }
}

// The engines and clusters to run on, and how to run.
#[derive(Clone, Debug, clap::Args)]
pub(crate) struct Setup {
    /// tofu@VERSION, terraform@VERSION, a name on PATH, or a path; repeat for a matrix
    #[arg(long, value_name = "SPEC", default_value = DEFAULT_ENGINE, help_heading = TOOLS)]
    pub engine: Vec<EngineSpec>,
    /// local[@VERSION], kind[@VERSION], k3s[@VERSION] or kubeconfig:PATH; repeat for a matrix
    #[arg(long, value_name = "SPEC", default_value = DEFAULT_CLUSTER, help_heading = CLUSTERS)]
    pub cluster: Vec<ClusterSpec>,
    /// How many clusters run at once [default: by cores and scenarios]
    #[arg(long, short, value_name = "N", help_heading = RUNNING)]
    pub jobs: Option<NonZero<usize>>,
    /// The time that each scenario may take, such as 90s or 5m; a bare number is seconds
    #[arg(long, value_name = "TIME", default_value = "5m", value_parser = duration, help_heading = RUNNING)]
    pub timeout: Duration,
    /// Leave one cluster running, and print how to reach it
    #[arg(long, help_heading = CLUSTERS)]
    pub keep: bool,
    /// Take no short cut: each call gets a new provider process and the whole schema, and no fresh create is reused
    #[arg(long, help_heading = RUNNING)]
    pub fresh_provider: bool,
    /// Use only what is in the tool cache
    #[arg(long, help_heading = RUNNING)]
    pub offline: bool,
    #[command(flatten)]
    pub cluster_options: ClusterOptions,
}

pub(super) fn duration(text: &str) -> Result<Duration, String> {
    match text.parse().map(Duration::from_secs).or_else(|_| humantime::parse_duration(text)) {
        Ok(duration) if duration.is_zero() => Err("it has to be more than 0".to_owned()),
        other => other.map_err(|error| error.to_string()),
    }
}

impl Setup {
    pub fn settings(&self, scope: &Scope) -> Settings {
        let Self { timeout, keep, fresh_provider, offline, .. } = *self;
        Settings {
            jobs: self.jobs.map(usize::from),
            timeout,
            fresh_provider,
            keep,
            offline,
            bundle: false,
            rules: Default::default(),
            checks: scope.all_checks(),
            named_checks: Default::default(),
            upgrade_from: scope.upgrade_from.iter().map(|earlier| earlier.spec.clone()).collect(),
        }
    }

    pub async fn matrix(&self, context: &Context) -> Result<Matrix, Error> {
        Matrix::new(context, &self.engine, &self.cluster, &self.cluster_options).await
    }
}

// Where results go, and what is expected of them.
#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = REPORTS)]
pub(crate) struct Reporting {
    /// The folder for reports and evidence
    #[arg(long, value_name = "DIR", default_value = "tfconform-out")]
    pub out: PathBuf,
    /// A file of failures that are expected
    #[arg(long, value_name = "FILE")]
    pub known_failures: Option<PathBuf>,
    /// Update the known-failures file to what this run shows
    #[arg(long, requires = "known_failures")]
    pub bless: bool,
}
