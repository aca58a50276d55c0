//! `tfconform sweep`

mod bench;
mod comparison;
mod matrix;
mod trace;

use std::collections::BTreeSet;
use std::mem::take;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use tfconform_core::error::{Error, InputError};
use tfconform_core::invariant::Checks;
use tfconform_core::spec::ProviderSpec;
use tfconform_core::verdict::{Exit, Shard};
use tfconform_runner::cluster::ClusterSpec;
use tfconform_runner::files::read_document;
use tfconform_runner::run::{Context, Driver, Matrix, Target};
use tfconform_runner::tools::Provider;
use tfconform_sweep::{Budget, CaseType, Cell, Comparison, MatrixSweep, Pattern, Selection};
use tokio_util::sync::CancellationToken;

use super::checks::CheckOptions;
use super::help::{RUNNING, TOOLS};
use super::options::{Reporting, Setup};
use super::session::Session;
use crate::gate::compare::ProviderPair;
use crate::report::sweep::Store;
use crate::report::{Console, Kind};
use bench::RunnerBench;
use matrix::Recorder;

#[derive(clap::Args)]
#[command(next_help_heading = "What to sweep")]
pub(super) struct Sweep {
    /// A resource type to sweep; repeat for more [default: all that are not deprecated]
    #[arg(long, value_name = "TYPE")]
    resource: Vec<String>,
    /// Only fields whose path ends like this, such as `container.resources` or `volume.**`; repeat for more
    #[arg(long, value_name = "PATTERN", value_parser = |text: &str| Pattern::try_from(text.to_owned()))]
    field: Vec<Pattern>,
    /// Beside ordinary values and empty blocks, only this kind of case: zero, order, omitted, edits, manifest,
    /// write-only, requests, unusable, retarget, particular, together, sequence, siblings, transitions, bounds,
    /// situations or read-back, or `values` for none of them; repeat for more
    /// [default: all, or those of the known-failures file]
    #[arg(long, value_name = "KIND", value_parser = case_types)]
    case: Vec<BTreeSet<CaseType>>,
    /// Run the most telling cases first and stop in this time, such as 5m
    #[arg(long, value_name = "TIME", value_parser = super::options::duration, conflicts_with_all = ["bless", "trace"])]
    budget: Option<std::time::Duration>,
    /// Draw other random sequences
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Change every copy of a pod spec down to its leaves, and not only the first
    #[arg(long)]
    deep: bool,
    /// Find the first published version that has each finding; this downloads and runs about seven versions for each
    #[arg(long, help_heading = RUNNING, conflicts_with = "old")]
    trace: bool,
    /// Search with the real engine too, and not with the faster stand-in for it; findings are always confirmed on the engine
    #[arg(long, help_heading = RUNNING)]
    engine_only: bool,
    /// A file of CustomResourceDefinitions, to sweep under kubernetes_manifest; repeat for more
    #[arg(long, value_name = "FILE")]
    crd: Vec<PathBuf>,
    /// A file of bases and hints, on top of the built-in ones; repeat for more
    #[arg(long, value_name = "FILE")]
    hints: Vec<PathBuf>,
    /// Only part I of N of the fields
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// A binary's path, NAME=PATH, or [NAMESPACE/]NAME@VERSION; repeat for a matrix
    /// [default: kubernetes@3.1.0]
    #[arg(long, value_name = "SPEC", help_heading = TOOLS)]
    provider: Vec<ProviderSpec>,
    /// A provider to compare with; only what --new does worse then fails
    #[arg(long, value_name = "SPEC", requires = "new", conflicts_with_all = ["provider", "known_failures"])]
    #[arg(help_heading = TOOLS)]
    old: Option<ProviderSpec>,
    /// The provider that must not regress from --old
    #[arg(long, value_name = "SPEC", requires = "old", conflicts_with_all = ["provider", "known_failures"])]
    #[arg(help_heading = TOOLS)]
    new: Option<ProviderSpec>,
    /// List what --new rejects, sends or plans differently from --old, and let that pass
    #[arg(long, requires = "new", help_heading = TOOLS)]
    allow_breaking: bool,
    #[command(flatten)]
    checks: CheckOptions,
    #[command(flatten)]
    setup: Setup,
    #[command(flatten)]
    reporting: Reporting,
}

impl Sweep {
    pub async fn execute(self, console: &Console, cancel: CancellationToken) -> Result<Exit, Error> {
        if self.setup.cluster.iter().any(|spec| matches!(spec, ClusterSpec::Kubeconfig(_))) {
            let error =
                InputError::new("a sweep makes objects that affect a whole cluster, so it needs one of its own");
            return Err(error.hint("give --cluster local, kind or k3s").into());
        }
        let providers = self.providers()?;
        let comparison = self.old.as_ref().zip(self.new.as_ref()).map(|(old, new)| ProviderPair::new(old, new));
        let read = |files: &[PathBuf]| files.iter().map(|file| read_document(file)).collect::<Result<Vec<_>, _>>();
        let hints = read(&self.hints)?;
        let mut selection = Selection::parse(&self.resource, &read(&self.crd)?, &hints)?;
        (selection.fields, selection.is_deep) = (self.field, self.deep);
        selection.seed = self.seed;
        selection.is_gated = self.reporting.known_failures.is_some();
        let mut session = Session::open(&self.reporting, &[Kind::SweepFinding], console)?;
        session.results.shard = self.shard;
        let ended = async {
            let store = Store::new(session.out.clone(), &hints);
            let mut context = session.context(&self.setup, &self.checks, Checks::all(), cancel)?;
            // Each scenario of the sweep names the checks that it needs.
            selection.checks = take(&mut context.settings.checks);
            let upgrade_from = earlier_versions(take(&mut context.settings.upgrade_from), &providers)?;
            selection.case_types = choose_case_types(&session.blessed().sweep_cases, &self.case)?;
            session.scope.sweep_cases = selection.case_types.iter().map(ToString::to_string).collect();
            let matrix = self.setup.matrix(&context).await?;
            session.results.matrix =
                format!("sweep {} {}", session.describe(&matrix, &providers), selection.describe());
            let targets = targets(&context, &matrix, &providers).await?;
            session.results.builds = comparison.as_ref().map(ProviderPair::builds);
            session.begin(&targets, &[]);
            if let Some(length) = self.budget {
                console.budget(length);
            }
            let driver =
                if self.engine_only || context.settings.fresh_provider { Driver::Engine } else { Driver::Protocol };
            let mut bench = RunnerBench::new(&context, &store, &targets, driver);
            for spec in &upgrade_from {
                bench.add_earlier(&matrix, spec).await?;
            }
            let budget = self.budget.map(|length| Budget::new(Instant::now(), length));
            let events = &context.events;
            let shard = self.shard;
            let selection = &selection;
            if comparison.is_none() {
                let traced_in = self.trace.then_some(&matrix);
                let recorder =
                    Recorder { bench: &bench, session: &mut session, is_blessing: self.reporting.bless, traced_in };
                return recorder.run(MatrixSweep { selection, shard, budget, events, known: Vec::new() }).await;
            }
            let cells = [Cell(0), Cell(1)];
            let whole = Comparison { selection, cells, shard, budget, allows_breaking: self.allow_breaking, events };
            let ended = comparison::run(&bench, whole, &mut session).await;
            bench.close().await;
            ended
        };
        let ended = ended.await;
        session.finish(ended)
    }

    fn providers(&self) -> Result<Vec<ProviderSpec>, InputError> {
        let given: Vec<_> = self.provider.iter().chain(&self.old).chain(&self.new).cloned().collect();
        let Some(first) = given.first() else {
            return Ok(Vec::from_iter(ProviderSpec::default_for(&"kubernetes".parse()?)));
        };
        if given.iter().any(|other| other.name != first.name) {
            return Err(InputError::new("a sweep takes versions of one provider").hint("sweep each provider apart"));
        }
        match given.iter().enumerate().find(|(at, spec)| given[..*at].contains(spec)) {
            Some((_, spec)) => Err(InputError::new(format!("{spec} is given twice"))),
            None => Ok(given),
        }
    }
}

/// What one `--case` names.
fn case_types(name: &str) -> Result<BTreeSet<CaseType>, InputError> {
    if name == "all" { Ok(CaseType::ALL.into()) } else { Ok([name.parse()?].into()) }
}

/// The options add to the kinds of case that a known-failures file was `blessed` with. If neither says, all run.
fn choose_case_types(
    blessed: &BTreeSet<String>,
    asked: &[BTreeSet<CaseType>],
) -> Result<BTreeSet<CaseType>, InputError> {
    let mut types = blessed.iter().map(|name| name.parse()).collect::<Result<BTreeSet<_>, _>>()?;
    types.extend(asked.iter().flatten());
    types.extend(if types.is_empty() { &CaseType::ALL[..] } else { &CaseType::BASIC });
    Ok(types)
}

/// Those of the providers for `upgrade` that are versions of the swept one. It is an error if that leaves out all.
fn earlier_versions(mut given: Vec<ProviderSpec>, swept: &[ProviderSpec]) -> Result<Vec<ProviderSpec>, InputError> {
    let others: Vec<_> = given.extract_if(.., |it| swept.iter().all(|spec| spec.name != it.name)).collect();
    match others.first().filter(|_| given.is_empty()) {
        Some(other) => Err(InputError::new(format!("--upgrade-from {other} is no version of the swept provider"))),
        None => Ok(given),
    }
}

/// Each provider with each engine and cluster. The second of two binaries with one label gets `#2`, as in `run`.
async fn targets(context: &Context, matrix: &Matrix, providers: &[ProviderSpec]) -> Result<Vec<Target>, Error> {
    let mut targets = Vec::new();
    for (at, spec) in providers.iter().enumerate() {
        let namesakes = providers[..at].iter().filter(|other| other.to_string() == spec.to_string()).count();
        for mut target in matrix.targets(context, spec).await? {
            for provider in target.providers.iter_mut().filter(|_| namesakes > 0) {
                let label = format!("{spec}#{}", namesakes + 1);
                *provider = Arc::new(Provider { spec: spec.clone(), label, binary: provider.binary.clone() });
            }
            targets.push(target);
        }
    }
    Ok(targets)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::by_default("", &[], "values empty zero order omitted edits manifest write-only requests unusable retarget particular together sequence siblings transitions bounds situations read-back")]
    #[case::fewer("", &["values"], "values empty")]
    #[case::beyond_the_file("values order", &["zero"], "values empty zero order")]
    fn the_options_add_to_the_file(#[case] blessed: &str, #[case] asked: &[&str], #[case] expected: &str) {
        let blessed = blessed.split_whitespace().map(str::to_owned).collect();
        let asked: Vec<_> = asked.iter().map(|name| case_types(name).unwrap()).collect();
        let expected = expected.split(' ').map(|name| name.parse().unwrap()).collect();
        assert_eq!(choose_case_types(&blessed, &asked).unwrap(), expected);
    }

    #[test]
    fn a_kind_that_this_version_lacks_is_refused() {
        let error = choose_case_types(&["zeroes".to_owned()].into(), &[]).unwrap_err();
        assert_eq!(error.hint.unwrap(), "did you mean `zero`?");
    }
}
